//! A headless Chromium, steered through ChromeDriver.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use harness::{free_port, is_root, run, wait_until};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const ENTER: &str = "\u{e007}";
pub const RIGHT: &str = "\u{e014}";

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server \
                     --window-size=1280,900";

pub struct Browser {
    driver: Child,
    session: String,
    _home: TempDir,
}

fn curl(url: &str) -> Command {
    let mut curl = Command::new("curl");
    curl.args(["-sS", "--noproxy", "*", "-m", "120", url]);
    curl
}

impl Browser {
    pub fn start() -> Self {
        let (home, port) = (tempfile::tempdir().unwrap(), free_port());
        let mut driver = Command::new("chromedriver");
        driver.arg(format!("--port={port}")).env("HOME", home.path()).env("TMPDIR", home.path());
        let driver = driver.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn().unwrap();
        let mut flags: Vec<String> = FLAGS.split_whitespace().map(Into::into).collect();
        flags.push(format!("--user-data-dir={}", home.path().join("profile").display()));
        flags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".into());
        flags.extend(is_root().then(|| "--no-sandbox".into()));
        let mut browser = Self { driver, session: format!("http://127.0.0.1:{port}/session"), _home: home };
        wait_until("chromedriver", || run(&mut curl(&format!("http://127.0.0.1:{port}/status"))).status == 0);
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let opened = browser.post("", &json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", opened["sessionId"].as_str().unwrap());
        browser
    }

    #[track_caller]
    fn post(&self, path: &str, body: &Value) -> Value {
        let answer = run(curl(&format!("{}{path}", self.session)).args(["--json", &body.to_string()])).success();
        let value = serde_json::from_str::<Value>(&answer).unwrap()["value"].take();
        assert!(value.get("error").is_none(), "{path} {body}: {value}");
        value
    }

    pub fn open(&self, url: &str) {
        self.post("/url", &json!({"url": url}));
    }

    pub fn resize(&self, width: u32, height: u32) {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.post("/goog/cdp/execute", &json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": metrics}));
    }

    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.post("/execute/sync", &json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The text of each element that the selector finds.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let texts =
            self.eval(&format!("[...document.querySelectorAll({})].map((e) => e.textContent)", json!(selector)));
        serde_json::from_value(texts).unwrap()
    }

    #[track_caller]
    pub fn await_count(&self, selector: &str, count: usize) {
        wait_until(&format!("{count} of {selector}"), || self.texts(selector).len() == count);
    }

    #[track_caller]
    pub fn await_text(&self, selector: &str, words: &str) {
        wait_until(&format!("{words} in {selector}"), || self.texts(selector).iter().any(|text| text.contains(words)));
    }

    #[track_caller]
    pub fn focus(&self, selector: &str) {
        self.eval(&format!("document.querySelector({}).focus()", json!(selector)));
    }

    /// Presses keys, wherever the focus is.
    pub fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        self.post(
            "/actions",
            &json!({"actions": [{"type": "key", "id": "keys", "actions": strokes.collect::<Value>()}]}),
        );
    }

    /// Errors in the console, which include whatever the content policy has blocked.
    pub fn errors(&self) -> Value {
        self.post("/se/log", &json!({"type": "browser"}))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        run(curl(&self.session).args(["-X", "DELETE"]));
        let _ = killpg(Pid::from_raw(self.driver.id().cast_signed()), Signal::SIGKILL);
        let _ = self.driver.wait();
    }
}
