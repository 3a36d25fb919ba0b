//! A user's logins at registries, from enroot's `.credentials`.

use std::io;
use std::path::PathBuf;

use conf::image_name::DOCKER_HUB_NAMES;

use crate::error::{Error, Result};
use crate::settings::Settings;
use crate::tools;

pub(crate) struct Login {
    pub name: String,
    pub secret: String,
}

pub(crate) fn file(settings: &Settings) -> PathBuf {
    settings.user_folder.join(".credentials")
}

/// The first entry for the first of `hosts` that has one, under the name `wanted` if there is that.
pub(crate) fn find(settings: &Settings, hosts: &[&str], wanted: Option<&str>) -> Result<Option<Login>> {
    let file = file(settings);
    let text = match conf::bounded::read_text(&file) {
        Ok(text) => text,
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => String::new(),
        Err(error) => return Err(Error::io("read", &file)(error)),
    };
    for host in hosts {
        for (index, line) in text.lines().enumerate() {
            let Some((machine, rest)) = field("machine", line) else { continue };
            if canonical(machine) != canonical(host) {
                continue;
            }
            let Some((name, secret)) = login_in(rest) else { return Err(Error::Credentials { file, line: index + 1 }) };
            if wanted.is_none_or(|wanted| wanted == name) {
                return Ok(Some(Login { name: name.to_owned(), secret: reveal(settings, secret, host)? }));
            }
        }
    }
    match (wanted, hosts.last()) {
        (Some(login), Some(host)) => Err(Error::NoPassword { file, host: canonical(host), login: login.to_owned() }),
        _ => Ok(None),
    }
}

/// Without its port, and with one name for Docker Hub.
pub(crate) fn canonical(host: &str) -> String {
    let host = match host.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name.to_ascii_lowercase(),
        _ => host.to_ascii_lowercase(),
    };
    if DOCKER_HUB_NAMES.contains(&host.as_str()) { "docker.io".to_owned() } else { host }
}

fn word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_once(char::is_whitespace).unwrap_or((text, ""))
}

/// The word after `keyword`, and the rest.
fn field<'a>(keyword: &str, text: &'a str) -> Option<(&'a str, &'a str)> {
    let (first, rest) = word(text);
    first.eq_ignore_ascii_case(keyword).then(|| word(rest))
}

fn login_in(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = field("login", text)?;
    let (keyword, rest) = word(rest);
    let rest = rest.trim();
    // A command has blanks in it. After any other secret there may be a comment.
    let secret = if rest.starts_with('$') { rest } else { word(rest).0 };
    (keyword.eq_ignore_ascii_case("password") && !secret.is_empty()).then_some((name, secret))
}

fn reveal(settings: &Settings, secret: &str, host: &str) -> Result<String> {
    if !secret.starts_with('$') {
        return Ok(secret.to_owned());
    }
    // As an assignment, a command that fails ends the script.
    let script = format!("set -u\nsecret={secret}\nprintf %s \"$secret\"");
    let what = format!("the password for {host} in {}", file(settings).display());
    Ok(String::from_utf8_lossy(&tools::expand(&script, &settings.environment, what)?).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_found_by_host_and_login() {
        let folder = tempfile::tempdir().unwrap();
        let mut settings = crate::settings::tests::within(folder.path(), "");
        settings.environment.insert("TOKEN".into(), "from the job".into());
        assert!(find(&settings, &["head"], None).unwrap().is_none());
        let text = "\u{feff}# logins\r\nmachine head login ann password se$ame # hers\r\n\
                    \tMachine\tHEAD  login $oauthtoken password $(echo a b)\r\n\
                    machine auth.example login bob password $TOKEN\r\nmachine index.docker.io login hub password x\r\n\
                    machine failing login a password $(echo expired >&2; false)\r\nmachine short login a\r\n";
        std::fs::create_dir_all(&settings.user_folder).unwrap();
        std::fs::write(file(&settings), text).unwrap();
        let found = |hosts: &[&str], login| match find(&settings, hosts, login) {
            Ok(login) => login.map(|login| format!("{}/{}", login.name, login.secret)).unwrap_or_default(),
            Err(error) => error.to_string(),
        };
        assert_eq!(found(&["head:5000"], None), "ann/se$ame");
        assert_eq!(found(&["head"], Some("$oauthtoken")), "$oauthtoken/a b");
        assert_eq!(found(&["auth.example", "head"], None), "bob/from the job");
        assert_eq!(found(&["auth.docker.io", "registry-1.docker.io"], None), "hub/x");
        assert_eq!(found(&["other"], None), "");
        assert!(found(&["head"], Some("bob")).contains("no password for bob at head"));
        assert!(found(&["failing"], None).ends_with("expired"));
        assert!(found(&["short"], None).contains("line 7"));
    }
}
