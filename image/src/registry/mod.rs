//! A client for one repository of a registry, by the OCI distribution protocol.

mod agent;
mod challenge;
mod session;
#[cfg(test)]
mod stand_in;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use conf::image_name::Reference;
use serde::Deserialize;
use ureq::http::Method;

use self::session::{Session, read_small};
use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::settings::Settings;

/// Docker allows 127. Each is an open file while the image is unpacked.
const MOST_LAYERS: usize = 512;
const MOST_NESTED_INDEXES: usize = 4;

#[derive(Deserialize)]
pub(crate) struct Descriptor {
    pub digest: Digest,
    pub size: u64,
    platform: Option<Platform>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Platform {
    os: String,
    architecture: String,
}

/// An image's manifest or an index, in Docker's form or OCI's.
#[derive(Deserialize)]
struct Manifest {
    manifests: Option<Vec<Descriptor>>,
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
}

pub(crate) struct Registry<'a> {
    settings: &'a Settings,
    reference: &'a Reference,
    session: Session<'a>,
}

impl<'a> Registry<'a> {
    /// Nothing is sent yet.
    pub fn new(settings: &'a Settings, reference: &'a Reference) -> Result<Self> {
        Ok(Self { settings, reference, session: Session::new(settings, reference)? })
    }

    pub fn resolve(&self) -> Result<Digest> {
        if let Some(digest) = &self.reference.digest {
            return digest.clone().try_into();
        }
        let path = format!("manifests/{}", self.reference.tag);
        // Docker Hub counts a GET against the user's allowance of pulls, but not a HEAD.
        match self.session.request(Method::HEAD, &path, 0) {
            Ok(response) => {
                let header = response.headers().get("docker-content-digest");
                if let Some(digest) = header.and_then(|header| Digest::parse(header.to_str().ok()?)) {
                    return Ok(digest);
                }
            }
            // Only the answer to a GET has the registry's explanation.
            Err(Error::Status { .. }) => {}
            Err(error) => return Err(error),
        }
        Ok(Digest::of(&self.get_small(&path)?))
    }

    /// The configuration and the layers for this architecture.
    pub fn image(&self, digest: &Digest) -> Result<(Descriptor, Vec<Descriptor>)> {
        let what = format!("the manifest of {}", self.reference);
        let mut digest = digest.clone();
        for _ in 0..=MOST_NESTED_INDEXES {
            let json = self.get_verified("manifests", "the manifest", &digest)?;
            match serde_json::from_slice(&json).map_err(|error| Error::malformed(&what, error))? {
                Manifest { manifests: Some(entries), .. } => digest = self.choose(&entries)?,
                Manifest { layers: Some(layers), .. } if layers.len() > MOST_LAYERS => {
                    return Err(Error::malformed(what, format_args!("it has over {MOST_LAYERS} layers")));
                }
                Manifest { config: Some(config), layers: Some(layers), .. } => return Ok((config, layers)),
                _ => return Err(Error::malformed(what, "it is neither Docker's schema 2 nor OCI's; push it again")),
            }
        }
        Err(Error::malformed(what, "its indexes are nested too deeply"))
    }

    fn choose(&self, entries: &[Descriptor]) -> Result<Digest> {
        let suits = |platform: &Platform| platform.os == "linux" && platform.architecture == self.settings.architecture;
        let exact = entries.iter().find(|entry| entry.platform.as_ref().is_some_and(suits));
        if let Some(entry) = exact.or_else(|| entries.iter().find(|entry| entry.platform.is_none())) {
            return Ok(entry.digest.clone());
        }
        // Attestations are listed as the platform "unknown".
        let platforms = entries.iter().filter_map(|entry| entry.platform.as_ref()).filter(|it| it.os != "unknown");
        let found: Vec<String> = platforms.map(|it| format!("{}/{}", it.os, it.architecture)).collect();
        Err(self.wrong_architecture(&found))
    }

    pub fn wrong_architecture(&self, found: &[String]) -> Error {
        let wanted = self.settings.architecture.clone();
        Error::Architecture { image: self.reference.to_string(), wanted, found: found.join(", ") }
    }

    pub fn small_blob(&self, blob: &Descriptor) -> Result<Vec<u8>> {
        self.get_verified("blobs", "the configuration", &blob.digest)
    }

    fn get_verified(&self, kind: &str, what: &'static str, digest: &Digest) -> Result<Vec<u8>> {
        let bytes = self.get_small(&format!("{kind}/{digest}"))?;
        let mut hasher = digest.hasher();
        hasher.update(&bytes);
        digest.verify(what, hasher)?;
        Ok(bytes)
    }

    fn get_small(&self, path: &str) -> Result<Vec<u8>> {
        read_small(self.session.request(Method::GET, path, 0)?, &self.session.url(path))
    }

    /// A transfer that breaks goes on from where it was. `report` is told how many bytes have arrived.
    pub fn download(&self, layer: &Descriptor, path: &Path, report: impl Fn(u64)) -> Result<()> {
        let blob = format!("blobs/{}", layer.digest);
        let create = || File::create(path).map_err(Error::io("create", path));
        let mut file = create()?;
        let mut hasher = layer.digest.hasher();
        let mut done = 0;
        let mut buffer = vec![0; 1 << 17];
        let mut breaks = 0;
        loop {
            let response = self.session.request(Method::GET, &blob, done)?;
            if done > 0 && response.status() != 206 {
                file = create()?;
                hasher = layer.digest.hasher();
                done = 0;
            }
            // More than the manifest says is never read, so a registry cannot fill the disk.
            let mut body = response.into_body().into_reader().take(layer.size - done);
            let broken = loop {
                match body.read(&mut buffer) {
                    Ok(0) => return layer.digest.verify("a layer", hasher),
                    Ok(count) => {
                        file.write_all(&buffer[..count]).map_err(Error::io("write", path))?;
                        hasher.update(&buffer[..count]);
                        done += count as u64;
                        report(done);
                    }
                    Err(error) => break error,
                }
            };
            breaks += 1;
            if breaks > self.settings.retries {
                return Err(Error::Unreachable { url: self.session.url(&blob), cause: broken.to_string() });
            }
        }
    }
}
