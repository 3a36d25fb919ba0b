//! Tokens for the REST API: JSON Web Tokens signed with HS256, with the claims that Slurm's have.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use conf::Config;
use proto::transport::NOT_AUTHENTIC;
use proto::{Caller, Refusal, Time};
use ring::hmac;
use serde_json::{Value, json};

use crate::model::Snapshot;

const OWN_KEY_FILE: &str = "trestle.token-key";
const SHORTEST_KEY: usize = 16;
const LONGEST_KEY: u64 = 1 << 20;
const DEFAULT_SECONDS: u32 = 1800;

/// The key, read on first use. The methods may block.
#[derive(Clone, Default)]
pub(crate) struct Tokens(Arc<Mutex<Option<hmac::Key>>>);

impl Tokens {
    pub fn forget_key(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub(super) fn issue(
        &self,
        snapshot: &Snapshot,
        caller: &Caller,
        user: Option<&str>,
        seconds: Option<u32>,
    ) -> Result<String, Refusal> {
        let (config, user) = (&snapshot.config, user.unwrap_or(&caller.user));
        if config.extras.http.listen.is_none() {
            return Err(Refusal::new("Requested operation not supported on this system")
                .note("there is no REST API to use a token with: trestle.toml has no listen under [http]"));
        }
        let mut longest = u32::MAX;
        if !snapshot.owns_cluster(caller) {
            let rules = &config.daemons.tokens;
            if !rules.users_may_create {
                return Err(Refusal::access_denied().note("slurm.conf has AuthAltParameters=disable_token_creation"));
            }
            if user != caller.user {
                return Err(Refusal::access_denied().note("only root and SlurmUser get tokens for other users"));
            }
            longest = rules.max_lifespan_secs.unwrap_or(longest);
        }
        if seconds.is_some_and(|seconds| seconds > longest) {
            return Err(Refusal::access_denied().note(format!("a token may last {longest} seconds at most")));
        }
        let user =
            proto::service::find_user(user).map_err(|error| Refusal::new("Invalid user id").note(error.to_string()))?;
        let now = crate::daemon::now() / 1000;
        let expiry = now + Time::from(seconds.unwrap_or(DEFAULT_SECONDS.min(longest)));
        Ok(sign(&self.key(config)?, &json!({"exp": expiry, "iat": now, "sun": user.name})))
    }

    /// The name of the token's user.
    pub(super) fn verify(&self, config: &Config, token: &str) -> Result<String, Refusal> {
        check(&self.key(config)?, token, crate::daemon::now() / 1000)
            .map_err(|cause| Refusal::new(NOT_AUTHENTIC).note(cause))
    }

    fn key(&self, config: &Config) -> Result<hmac::Key, Refusal> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(key) = &*known {
            return Ok(key.clone());
        }
        let given = config.daemons.tokens.key_file.as_deref();
        let path = given.map_or_else(|| config.daemons.state_save_location.join(OWN_KEY_FILE), Path::to_owned);
        let secret = match read_key(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && given.is_none() => create_key(&path),
            read => read,
        };
        let secret = secret.map_err(|error| {
            Refusal::new(NOT_AUTHENTIC).note(format!("the controller cannot use {}: {error}", path.display()))
        })?;
        Ok(known.insert(hmac::Key::new(hmac::HMAC_SHA256, &secret)).clone())
    }
}

fn read_key(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut secret) = (File::open(path)?, Vec::new());
    if file.metadata()?.permissions().mode() & 0o007 != 0 {
        return Err(io::Error::other("other users have access to it"));
    }
    if file.take(LONGEST_KEY).read_to_end(&mut secret)? < SHORTEST_KEY {
        return Err(io::Error::other(format!("it has fewer than {SHORTEST_KEY} bytes")));
    }
    Ok(secret)
}

fn create_key(path: &Path) -> io::Result<Vec<u8>> {
    let mut secret = vec![0; 32];
    getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
    let draft = path.with_extension("token-key-new");
    let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    file.write_all(&secret)?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    File::open(path.with_file_name("."))?.sync_all()?;
    Ok(secret)
}

fn sign(key: &hmac::Key, claims: &Value) -> String {
    let signed = [r#"{"alg":"HS256","typ":"JWT"}"#, &claims.to_string()].map(|part| BASE64.encode(part)).join(".");
    format!("{signed}.{}", BASE64.encode(hmac::sign(key, signed.as_bytes())))
}

/// The header is never read: whatever it says, only this key's HS256 signature passes.
fn check(key: &hmac::Key, token: &str, now: Time) -> Result<String, &'static str> {
    let claims = || {
        let (signed, signature) = token.rsplit_once('.')?;
        hmac::verify(key, signed.as_bytes(), &BASE64.decode(signature).ok()?).ok()?;
        serde_json::from_slice::<Value>(&BASE64.decode(signed.split_once('.')?.1).ok()?).ok()
    };
    let claims = claims().ok_or("the token is not one of this cluster's; scontrol token gives one")?;
    let now = now as f64;
    if claims["exp"].as_f64().ok_or("the token does not say when it expires")? <= now {
        return Err("the token has expired; scontrol token gives another");
    }
    if claims["nbf"].as_f64().is_some_and(|start| start > now) {
        return Err("the token is not valid yet");
    }
    claims["sun"].as_str().or(claims["username"].as_str()).map(str::to_owned).ok_or("the token names no user")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(secret: &str) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes())
    }

    #[test]
    fn a_token_holds_for_its_key_and_its_time() {
        let token = sign(&key("one"), &json!({"exp": 100, "nbf": 50, "sun": "ann"}));
        assert_eq!(check(&key("one"), &token, 99), Ok("ann".into()));
        assert!(check(&key("one"), &token, 100).unwrap_err().contains("expired"));
        assert!(check(&key("one"), &token, 49).unwrap_err().contains("not valid yet"));
        assert!(check(&key("two"), &token, 99).is_err());
        assert!(check(&key("one"), &sign(&key("one"), &json!({"sun": "ann"})), 99).is_err());
    }

    #[test]
    fn changed_or_unsigned_claims_are_refused() {
        let token = sign(&key("one"), &json!({"exp": 100, "sun": "ann"}));
        let [header, claims, signature] = token.split('.').collect::<Vec<_>>()[..] else { panic!("{token}") };
        let (root, none) = (BASE64.encode(r#"{"exp":100,"sun":"root"}"#), BASE64.encode(r#"{"alg":"none"}"#));
        for bad in [format!("{header}.{root}.{signature}"), format!("{none}.{claims}."), "..".into(), String::new()] {
            assert!(check(&key("one"), &bad, 0).is_err(), "{bad}");
        }
    }
}
