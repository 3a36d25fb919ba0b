//! Tokens for the REST API: JSON Web Tokens signed with HS256 or by an identity provider, with the claims that Slurm's have.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use proto::transport::NOT_AUTHENTIC;
use proto::{Caller, Refusal, Time};
use ring::hmac;
use serde_json::{Value, json};
use service::short_hostname;
use trestle_core::Snapshot;

use super::blocking::off_thread;
use super::directory::Directory;
use super::key_set;
use crate::clock::now_seconds;
use crate::database::files;
use crate::hub::Hub;

const OWN_KEY_FILE: &str = "trestle.token-key";
const SLURMS_KEY_FILE: &str = "jwt_hs256.key";
const SHORTEST_KEY: usize = 16;
const LONGEST_KEY: u64 = 1 << 20;
const DEFAULT_SECONDS: u32 = 1800;
/// The most that an ordinary user's token lasts, unless `max_token_lifespan` says otherwise.
const LONGEST_SECONDS: u32 = 7 * 24 * 3600;

#[derive(Clone)]
struct Key {
    secret: hmac::Key,
    signer: Signer,
}

/// Who has signed a token.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Signer {
    Controller,
    /// The controller, or whoever else at the site has its key.
    Site,
    Provider,
}

/// What a token with a good signature says.
#[derive(Debug, PartialEq)]
struct Claims {
    user: String,
    /// Only in tokens that the controller issued, and not in those of releases that set no bound on a lifespan.
    uid: Option<u64>,
    issued: Option<Time>,
}

/// Why a token with a good signature is refused.
#[derive(Debug, thiserror::Error)]
enum Invalid {
    #[error("the token is for an earlier user of that name")]
    OtherUser,
    #[error("the token has been revoked; scontrol token gives another")]
    Revoked,
    #[error("the token is older than a user's may be; scontrol token gives another")]
    TooOld,
    #[error("the token does not say when it expires")]
    NoExpiry,
    #[error("the token has expired; scontrol token gives another")]
    Expired,
    #[error("the token is not valid yet")]
    NotYetValid,
    #[error("the token names no user")]
    NoUser,
    #[error("the token names its user by a number")]
    NumberedUser,
}

pub(super) struct Tokens {
    hub: Arc<Hub>,
    directory: Arc<Directory>,
    /// Read on first use. The first signs, and each is accepted.
    keys: Arc<Mutex<Vec<Key>>>,
}

fn not_authentic(cause: impl ToString) -> Refusal {
    Refusal::new(NOT_AUTHENTIC).note(cause.to_string())
}

/// What may have changed since a token was signed.
fn check_still_valid(snapshot: &Snapshot, signer: Signer, claims: &Claims, owner: &Caller) -> Result<(), Invalid> {
    // People may choose their names at a provider, and one who is called 0 is not root.
    if signer == Signer::Provider && claims.user.parse::<u32>().is_ok() && claims.user != owner.user {
        return Err(Invalid::NumberedUser);
    }
    if claims.uid.is_some_and(|uid| uid != u64::from(owner.uid)) {
        return Err(Invalid::OtherUser);
    }
    // One that does not say when it was issued may be older than any revocation.
    if let Some(revoked) = snapshot.policy.ledger.identities().tokens_revoked(owner.uid)
        && claims.issued.is_none_or(|issued| issued <= revoked)
    {
        return Err(Invalid::Revoked);
    }
    let was_unbounded = signer == Signer::Controller
        && claims.uid.is_none()
        && snapshot.config.daemons.tokens.max_lifespan_secs.is_none();
    let is_old = claims.issued.is_none_or(|issued| issued.saturating_add(LONGEST_SECONDS.into()) <= now_seconds());
    if was_unbounded && is_old && !snapshot.policy.owns_cluster(owner) {
        return Err(Invalid::TooOld);
    }
    Ok(())
}

impl Tokens {
    pub fn new(hub: Arc<Hub>, directory: Arc<Directory>) -> Self {
        Self { hub, directory, keys: Arc::default() }
    }

    pub async fn issue(
        &self,
        caller: Arc<Caller>,
        name: Option<&str>,
        seconds: Option<u32>,
    ) -> Result<String, Refusal> {
        let snapshot = self.hub.snapshot();
        if snapshot.config.extras.http.listen.is_none() {
            return Err(Refusal::new("Requested operation not supported on this system")
                .note("there is no REST API to use a token with: trestle.toml has no listen under [http]"));
        }
        let user = self.directory.identify_name(name.unwrap_or(&caller.user), "").await?;
        let mut longest = u32::MAX;
        if !snapshot.policy.owns_cluster(&caller) {
            let rules = &snapshot.config.daemons.tokens;
            if !rules.users_may_create {
                return Err(Refusal::access_denied().note("slurm.conf has AuthAltParameters=disable_token_creation"));
            }
            if user.uid != caller.uid {
                return Err(Refusal::access_denied().note("only root and SlurmUser get tokens for other users"));
            }
            longest = rules.max_lifespan_secs.unwrap_or(LONGEST_SECONDS);
        }
        if seconds.is_some_and(|seconds| seconds > longest) {
            return Err(Refusal::access_denied().note(format!("a token may last {longest} seconds at most")));
        }
        let expiry = now_seconds() + Time::from(seconds.unwrap_or(DEFAULT_SECONDS.min(longest)));
        let revoked = snapshot.policy.ledger.identities().tokens_revoked(user.uid);
        let issued = revoked.map_or(now_seconds(), |revoked| now_seconds().max(revoked + 1));
        let claims = json!({"exp": expiry, "iat": issued, "sun": user.user, "trestle_uid": user.uid});
        let keys = self.keys(snapshot).await?;
        let key = keys.first().ok_or_else(|| not_authentic("the controller has no key"))?;
        Ok(sign(&key.secret, &claims))
    }

    /// Whom a token stands for. With one of root's or SlurmUser's, `name` may choose any user.
    pub async fn identify(&self, token: &str, name: Option<&str>) -> Result<Arc<Caller>, Refusal> {
        let snapshot = self.hub.snapshot();
        let host = short_hostname();
        let (signer, claims) = self.verify(&snapshot, token).await?;
        let user_claim = snapshot.config.daemons.tokens.user_claim.as_deref();
        let claims = read_claims(&claims, user_claim, now_seconds()).map_err(not_authentic)?;
        let unknown = |refusal: Refusal| Refusal { phrase: NOT_AUTHENTIC.into(), ..refusal };
        let owner = self.directory.identify_name(&claims.user, &host).await.map_err(unknown)?;
        check_still_valid(&snapshot, signer, &claims, &owner).map_err(not_authentic)?;
        let Some(name) = name else { return Ok(owner) };
        let named = self.directory.identify_name(name, &host).await.map_err(unknown)?;
        if named.uid != owner.uid && !snapshot.policy.owns_cluster(&owner) {
            return Err(not_authentic(format!("the token is for {}, not for {name}", owner.user)));
        }
        Ok(named)
    }

    /// The claims, if a key that is trusted has signed them.
    async fn verify(&self, snapshot: &Arc<Snapshot>, token: &str) -> Result<(Signer, Value), Refusal> {
        if key_set::is_rs256(token) {
            let path = snapshot.config.daemons.tokens.key_set_file.clone();
            let path =
                path.ok_or_else(|| not_authentic("an RS256 token needs AuthAltParameters=jwks= in slurm.conf"))?;
            let token = token.to_owned();
            let claims = off_thread(move || key_set::verify(&path, &token)).await?.map_err(not_authentic)?;
            return Ok((Signer::Provider, claims));
        }
        let keys = self.keys(Arc::clone(snapshot)).await?;
        let signed = keys.iter().find_map(|key| Some((key.signer, verify(&key.secret, token)?)));
        signed.ok_or_else(|| not_authentic("the token is not one of this cluster's; scontrol token gives one"))
    }

    pub fn forget_key(&self) {
        self.keys.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    async fn keys(&self, snapshot: Arc<Snapshot>) -> Result<Vec<Key>, Refusal> {
        let keys = Arc::clone(&self.keys);
        let read = move || {
            let mut known = keys.lock().unwrap_or_else(PoisonError::into_inner);
            if known.is_empty() {
                *known = read_keys(&snapshot)?;
            }
            Ok(known.clone())
        };
        off_thread(read).await?
    }
}

fn read_keys(snapshot: &Snapshot) -> Result<Vec<Key>, Refusal> {
    let config = &snapshot.config;
    let rules = &config.daemons.tokens;
    let key = |secret: &[u8], signer| Key { secret: hmac::Key::new(hmac::HMAC_SHA256, secret), signer };
    let unusable =
        |path: &Path, error: io::Error| not_authentic(format!("the controller cannot use {}: {error}", path.display()));
    let read_if_there = |path: &Path| match read_key(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(|error| unusable(path, error)),
    };
    if let Some(path) = &rules.key_file {
        return Ok(vec![key(&read_key(path).map_err(|error| unusable(path, error))?, Signer::Site)]);
    }
    let folder = &config.daemons.state_save_location;
    let mut keys = Vec::new();
    if rules.takes_slurms_key
        && let Some(secret) = read_if_there(&folder.join(SLURMS_KEY_FILE))?
    {
        keys.push(key(&secret, Signer::Site));
    }
    // These controllers have no folder in common.
    if config.extras.state.postgresql.is_some() {
        keys.push(key(&snapshot.token_key, Signer::Controller));
    }
    let own = folder.join(OWN_KEY_FILE);
    if let Some(secret) = read_if_there(&own)? {
        keys.push(key(&secret, Signer::Controller));
    }
    if keys.is_empty() {
        keys.push(key(&create_key(&own).map_err(|error| unusable(&own, error))?, Signer::Controller));
    }
    Ok(keys)
}

fn read_key(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut secret = Vec::new();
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
    files::sync_folder_of(path)?;
    Ok(secret)
}

fn sign(key: &hmac::Key, claims: &Value) -> String {
    let signed = [r#"{"alg":"HS256","typ":"JWT"}"#, &claims.to_string()].map(|part| BASE64.encode(part)).join(".");
    format!("{signed}.{}", BASE64.encode(hmac::sign(key, signed.as_bytes())))
}

/// The header is never read: whatever it says, only this key's HS256 signature passes.
fn verify(key: &hmac::Key, token: &str) -> Option<Value> {
    let (signed, signature) = token.rsplit_once('.')?;
    hmac::verify(key, signed.as_bytes(), &BASE64.decode(signature).ok()?).ok()?;
    serde_json::from_slice(&BASE64.decode(signed.split_once('.')?.1).ok()?).ok()
}

fn read_claims(claims: &Value, user_claim: Option<&str>, now: Time) -> Result<Claims, Invalid> {
    let now = now as f64;
    if claims["exp"].as_f64().ok_or(Invalid::NoExpiry)? <= now {
        return Err(Invalid::Expired);
    }
    if claims["nbf"].as_f64().is_some_and(|start| start > now) {
        return Err(Invalid::NotYetValid);
    }
    let user = ["sun", "username"]
        .into_iter()
        .chain(user_claim)
        .find_map(|name| claims[name].as_str())
        .ok_or(Invalid::NoUser)?;
    let issued = claims["iat"].as_f64().map(|issued| issued as Time);
    Ok(Claims { user: user.to_owned(), uid: claims["trestle_uid"].as_u64(), issued })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(secret: &str) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes())
    }

    fn check(key: &hmac::Key, token: &str, now: Time) -> Result<String, String> {
        read_claims(&verify(key, token).ok_or("not signed")?, None, now)
            .map(|claims| claims.user)
            .map_err(|error| error.to_string())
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
