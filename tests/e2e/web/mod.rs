//! The web page, the metrics and the REST API, through curl, promtool and a headless Chromium.

mod administration;
mod browser;
mod directory;
mod metrics;
mod page;
mod past;
mod present;
mod rest;
mod serving;
mod tokens;

use harness::{Builder, Cluster, free_port};
use serde_json::Value;

/// `[http]` for trestle.toml, to which more keys may be added, and the address that it serves.
fn http() -> (String, String) {
    let port = free_port();
    (format!("[http]\nlisten = '127.0.0.1:{port}'\n"), format!("http://127.0.0.1:{port}"))
}

/// One node with four GPUs.
fn tiny(conf: &str, keys: &str) -> (Builder, String) {
    let (table, url) = http();
    (Cluster::builder().layout("tiny").conf(conf).file("trestle.toml", &format!("{table}{keys}\n")), url)
}

/// Someone who uses curl, with or without a token.
struct Visitor<'a> {
    cluster: &'a Cluster,
    url: &'a str,
    headers: Vec<String>,
}

impl<'a> Visitor<'a> {
    fn anonymous(cluster: &'a Cluster, url: &'a str) -> Self {
        Self { cluster, url, headers: Vec::new() }
    }

    fn signed_in(cluster: &'a Cluster, url: &'a str, user: &str) -> Self {
        Self::anonymous(cluster, url).with(&format!("X-SLURM-USER-TOKEN: {}", token(cluster, user)))
    }

    fn with(mut self, header: &str) -> Self {
        self.headers.push(header.to_owned());
        self
    }

    /// The status and the body.
    #[track_caller]
    fn send(&self, method: &str, path: &str, body: Option<&str>) -> (u16, String) {
        let mut curl = self.cluster.command("curl");
        curl.args(["-sS", "--noproxy", "*", "-g", "-m", "90", "--compressed", "-w", "%{http_code}", "-X", method]);
        curl.args(self.headers.iter().flat_map(|header| ["-H", header]));
        curl.args(body.into_iter().flat_map(|body| ["--data-binary", body]));
        let mut text = harness::run(curl.arg(format!("{}{path}", self.url))).success();
        (text.split_off(text.len() - 3).parse().unwrap(), text)
    }

    #[track_caller]
    fn text(&self, path: &str) -> String {
        let (status, text) = self.send("GET", path, None);
        assert_eq!(status, 200, "{path}: {text}");
        text
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        serde_json::from_str(&self.text(path)).unwrap()
    }

    #[track_caller]
    fn post(&self, path: &str, body: &Value) -> Value {
        let (status, text) = self.send("POST", path, Some(&body.to_string()));
        assert_eq!(status, 200, "{path}: {text}");
        serde_json::from_str(&text).unwrap()
    }

    #[track_caller]
    fn is_refused(&self, method: &str, path: &str, body: Option<&str>, status: u16, words: &str) {
        let (given, text) = self.send(method, path, body);
        assert!(given == status && text.contains(words), "{method} {path}: {given} {text}");
    }
}

/// An empty name is the test's own user.
fn token(cluster: &Cluster, user: &str) -> String {
    let whose = if user.is_empty() { String::new() } else { format!("username={user}") };
    cluster.out(&format!("scontrol token {whose}")).strip_prefix("SLURM_JWT=").unwrap().to_owned()
}

/// A token made outside the controller. The shell expands the claims.
fn signed(cluster: &Cluster, key: &str, claims: &str) -> String {
    cluster.out(&format!(
        r#"encode() {{ tr -d '\n' | basenc -w0 --base64url | tr -d =; }}
        signed=$(printf '{{"alg":"HS256"}}' | encode).$(encode <<<"{{{}}}")
        echo "$signed.$(printf %s "$signed" | openssl dgst -sha256 -hmac {key} -binary | basenc -w0 --base64url | tr -d =)""#,
        claims.replace('"', "\\\"")
    ))
}
