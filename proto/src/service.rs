//! Services: what commands ask and are told of them, and what a replica's node reports.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{JobId, JobState, Refusal};

message! {
    /// Where a replica's attempt serves, on the node that runs its script.
    #[derive(Copy, Eq)]
    pub struct Endpoint {
        pub port: u16,
        pub is_ready: bool,
    }

    /// What is unset lets every service pass.
    pub struct ServiceQuery {
        pub uid: Option<u32>,
        pub name: Option<String>,
    }

    pub struct ServiceInfo {
        pub name: String,
        pub user: String,
        /// How many times the name has been submitted.
        pub version: u32,
        pub is_on_every_node: bool,
        /// By rising id, with those of earlier versions that have yet to be replaced.
        pub replicas: Vec<ReplicaInfo>,
    }

    pub struct ReplicaInfo {
        pub job: JobId,
        pub version: u32,
        pub state: JobState,
        /// Why it waits.
        pub reason: Option<String>,
        pub restarts: u32,
        /// The node that runs its script.
        pub node: Option<String>,
        /// `host:port`, while it is ready.
        pub endpoint: Option<String>,
    }
}

impl ServiceInfo {
    pub fn endpoints(&self) -> impl Iterator<Item = &str> {
        self.replicas.iter().filter_map(|replica| replica.endpoint.as_deref())
    }
}

pub fn unknown(name: &str) -> Refusal {
    Refusal::new("Invalid service name specified")
        .note(format!("there is no service {name}; names belong to their user"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ServiceAction {
    Scale(u32),
    Stop,
}

/// `--ready`. It names no host or port, since it is only ever aimed at the replica's own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Probe {
    /// The port takes a connection.
    Tcp,
    /// A GET of this path is answered with a status from 200 to 399.
    Http(String),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProbeError {
    #[error("a probe is tcp or http:/PATH")]
    Kind,
    #[error("a probe goes to the replica's own TRESTLE_PORT, so it names no host or port; write tcp or http:/PATH")]
    Address,
    #[error("the path must start with a slash, as in http:/health")]
    Relative,
    #[error("the path holds {0:?}, which must be written with a % escape")]
    Character(char),
}

impl FromStr for Probe {
    type Err = ProbeError;

    fn from_str(text: &str) -> Result<Self, ProbeError> {
        let (kind, path) = text.split_once(':').unwrap_or((text, ""));
        let names_address = path.starts_with("//") || path.starts_with(|first: char| first.is_ascii_digit());
        match kind.to_ascii_lowercase().as_str() {
            "tcp" if path.is_empty() => Ok(Self::Tcp),
            "tcp" | "http" if names_address => Err(ProbeError::Address),
            "http" if text.len() == kind.len() => Ok(Self::Http("/".into())),
            "http" if !path.starts_with('/') => Err(ProbeError::Relative),
            "http" => match path.chars().find(|letter| !letter.is_ascii_graphic()) {
                Some(odd) => Err(ProbeError::Character(odd)),
                None => Ok(Self::Http(path.into())),
            },
            _ => Err(ProbeError::Kind),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_probe_is_a_kind_and_a_path_and_never_an_address() {
        assert_eq!("TCP".parse(), Ok(Probe::Tcp));
        assert_eq!("http".parse(), Ok(Probe::Http("/".into())));
        assert_eq!("http:/v1/up?deep=a:b".parse(), Ok(Probe::Http("/v1/up?deep=a:b".into())));
        for (text, error) in [
            ("", ProbeError::Kind),
            ("https:/health", ProbeError::Kind),
            ("tcp:/health", ProbeError::Kind),
            ("tcp:22", ProbeError::Address),
            ("http:8080/health", ProbeError::Address),
            ("http://elsewhere/health", ProbeError::Address),
            ("http:health", ProbeError::Relative),
            ("http:", ProbeError::Relative),
            ("http:/a\r\nHost: b", ProbeError::Character('\r')),
        ] {
            assert_eq!(text.parse::<Probe>(), Err(error), "{text}");
        }
    }
}
