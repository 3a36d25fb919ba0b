//! RS256 tokens, checked against an identity provider's public keys in a JSON Web Key Set.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents};
use serde_json::Value;

const LONGEST_FILE: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("the controller cannot use {}: {}", .0.display(), .1)]
    Unusable(PathBuf, io::Error),
    #[error("the token's kid names no RS256 key in the jwks file")]
    UnknownKey,
    #[error("the token's signature does not fit its key in the jwks file, or that key has fewer than 2048 bits")]
    BadSignature,
}

fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64.decode(text.trim_end_matches('=')).ok()
}

/// The header is part 0, and the claims are part 1.
fn part(token: &str, place: usize) -> Option<Value> {
    serde_json::from_slice(&decode(token.split('.').nth(place)?)?).ok()
}

pub(super) fn is_rs256(token: &str) -> bool {
    part(token, 0).is_some_and(|header| header["alg"] == "RS256")
}

/// The token's claims. The file is read each time, so a key that is added or withdrawn counts at once.
pub(super) fn verify(path: &Path, token: &str) -> Result<Value, Error> {
    let keys = read_keys(path).map_err(|error| Error::Unusable(path.to_owned(), error))?;
    let header = part(token, 0).unwrap_or_default();
    let is_named = |key: &&Value| key["kid"].is_string() && key["kid"] == header["kid"];
    let public = keys.iter().filter(is_named).find_map(signing_key).ok_or(Error::UnknownKey)?;
    let (signed, signature) = token.rsplit_once('.').ok_or(Error::BadSignature)?;
    let signature = decode(signature).ok_or(Error::BadSignature)?;
    public.verify(&RSA_PKCS1_2048_8192_SHA256, signed.as_bytes(), &signature).map_err(|_| Error::BadSignature)?;
    part(signed, 1).ok_or(Error::BadSignature)
}

/// Nothing for a key of another kind or for another use, which a provider's set may also hold.
fn signing_key(key: &Value) -> Option<RsaPublicKeyComponents<Vec<u8>>> {
    let allows = |name: &str, wanted: &str| key[name].is_null() || key[name] == wanted;
    if key["kty"] != "RSA" || !allows("alg", "RS256") || !allows("use", "sig") {
        return None;
    }
    // Some providers write a leading zero, which ring refuses.
    let number = |name: &str| -> Option<Vec<u8>> {
        Some(decode(key[name].as_str()?)?.into_iter().skip_while(|byte| *byte == 0).collect())
    };
    Some(RsaPublicKeyComponents { n: number("n")?, e: number("e")? })
}

/// Whoever can write the file can be any user.
fn read_keys(path: &Path) -> io::Result<Vec<Value>> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.uid() != 0 && metadata.uid() != nix::unistd::geteuid().as_raw() {
        return Err(io::Error::other("it belongs to neither root nor SlurmUser"));
    }
    if metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("others than its owner may write to it"));
    }
    let mut text = Vec::new();
    file.take(LONGEST_FILE).read_to_end(&mut text)?;
    let mut set: Value = serde_json::from_slice(text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text))?;
    match set.get_mut("keys").map(Value::take) {
        Some(Value::Array(keys)) => Ok(keys),
        _ => Err(io::Error::other("it has no list of \"keys\"")),
    }
}
