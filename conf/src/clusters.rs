//! `[[cluster]]` in trestle.toml: the other clusters that `-M` may name.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::error::invalid;
use crate::lexer::{Files, Reader};
use crate::{Auth, ClientConfig, Controller, Error, Extras, Invalid};

/// What is left out is as in this cluster.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OtherCluster {
    /// In lower case once loaded.
    pub name: String,
    /// Hosts or addresses, the primary first.
    controllers: Vec<String>,
    port: Option<u16>,
    auth: Option<AuthKind>,
    /// Its slurm.key. Absolute once loaded.
    pub key_file: Option<PathBuf>,
    munge_socket: Option<PathBuf>,
    slurm_user: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum AuthKind {
    Munge,
    Slurm,
}

/// Checks the entries of the file at `path`, and completes their names and paths.
pub(crate) fn settle(clusters: &mut [OtherCluster], path: &Path) -> Result<(), Invalid> {
    let mut names = Vec::new();
    for cluster in clusters {
        cluster.name.make_ascii_lowercase();
        let name = &cluster.name;
        // It becomes part of a socket's name.
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        if !is_plain || ["", "all", "-1"].contains(&name.as_str()) {
            return Err(invalid!("cluster.name {name:?} must be letters, digits, _ and -, and not \"all\""));
        }
        if names.contains(name) {
            return Err(invalid!("cluster {name} is listed twice"));
        }
        names.push(name.clone());
        let has_port = |host: &String| host.contains(':') && host.parse::<std::net::Ipv6Addr>().is_err();
        if cluster.controllers.is_empty() || cluster.controllers.iter().any(|host| host.is_empty() || has_port(host)) {
            return Err(invalid!("cluster {name}: controllers must list hosts or addresses; port gives their port"));
        }
        if cluster.port == Some(0) {
            return Err(invalid!("cluster {name}: port must be at least 1"));
        }
        let of_key = cluster.key_file.as_ref().map(|_| AuthKind::Slurm);
        let of_socket = cluster.munge_socket.as_ref().map(|_| AuthKind::Munge);
        cluster.auth = cluster.auth.or(of_key).or(of_socket);
        if [of_key, of_socket].into_iter().flatten().any(|kind| Some(kind) != cluster.auth) {
            return Err(invalid!("cluster {name}: key_file is for auth = \"slurm\", and munge_socket for \"munge\""));
        }
        for file in [&mut cluster.key_file, &mut cluster.munge_socket].into_iter().flatten() {
            *file = path.with_file_name("").join(&file);
        }
    }
    Ok(())
}

impl ClientConfig {
    /// Reads trestle.toml. An entry for this cluster is left out, so that all clusters can have the same list.
    pub fn other_clusters(&self) -> Result<Vec<OtherCluster>, Error> {
        let mut clusters = Extras::read(&mut Reader::new(Files::Disk), &self.beside("trestle.toml"))?.clusters;
        clusters.retain(|cluster| cluster.name != self.cluster_name);
        Ok(clusters)
    }

    /// These settings, aimed at another cluster's controllers.
    pub fn aimed_at(&self, other: &OtherCluster) -> Self {
        let mut config = self.clone();
        config.cluster_name.clone_from(&other.name);
        config.is_other_cluster = true;
        config.controllers =
            other.controllers.iter().map(|host| Controller { host: host.clone(), address: host.clone() }).collect();
        config.slurmctld_port = other.port.unwrap_or(self.slurmctld_port);
        config.slurm_user = other.slurm_user.clone().unwrap_or(config.slurm_user);
        config.auth = match (other.auth, &self.auth) {
            (Some(AuthKind::Slurm), _) | (None, Auth::Slurm) => Auth::Slurm,
            (_, Auth::Munge { socket }) => Auth::Munge { socket: other.munge_socket.clone().or(socket.clone()) },
            (_, Auth::Slurm) => Auth::Munge { socket: other.munge_socket.clone() },
        };
        config
    }

    /// Where the daemon with this socket of its own takes commands for the cluster that these settings are aimed at.
    pub fn socket_for_cluster(&self, own: PathBuf) -> PathBuf {
        if !self.is_other_cluster {
            return own;
        }
        let mut path = own.into_os_string();
        path.push(format!("@{}", self.cluster_name));
        path.into()
    }
}
