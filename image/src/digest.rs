//! The hashes by which a registry names what it holds.

use std::fmt;

use ring::digest::{Context, SHA256, SHA512};
use serde::Deserialize;

use crate::error::{Error, Result};

/// `sha256:HEX` or `sha512:HEX`, and so safe in a URL or a file's name.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl Digest {
    pub fn parse(text: &str) -> Option<Self> {
        conf::image_name::is_digest(text).then(|| Self(text.to_owned()))
    }

    pub(crate) fn of(bytes: &[u8]) -> Self {
        let mut hasher = Context::new(&SHA256);
        hasher.update(bytes);
        Self::from_hasher(hasher)
    }

    fn from_hasher(hasher: Context) -> Self {
        let algorithm = if *hasher.algorithm() == SHA256 { "sha256" } else { "sha512" };
        let hex: String = hasher.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        Self(format!("{algorithm}:{hex}"))
    }

    pub(crate) fn hasher(&self) -> Context {
        Context::new(if self.0.starts_with("sha256") { &SHA256 } else { &SHA512 })
    }

    pub(crate) fn verify(&self, what: &'static str, hasher: Context) -> Result<()> {
        let found = Self::from_hasher(hasher);
        if found == *self {
            return Ok(());
        }
        Err(Error::WrongDigest { what, expected: self.to_string(), found: found.to_string() })
    }

    /// Without the colon, which would split an overlay's list of folders.
    pub(crate) fn file_name(&self) -> String {
        self.0.replace(':', "-")
    }
}

impl TryFrom<String> for Digest {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text).ok_or_else(|| Error::malformed(format_args!("{text:?}"), "it is not a digest"))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
