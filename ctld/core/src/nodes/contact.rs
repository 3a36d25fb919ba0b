//! How others reach a node, and the secret that all nodes share.

use std::net::IpAddr;

use conf::{Config, NodeState};
use proto::StepNode;
use sha2::{Digest, Sha256};

use crate::model::Node;

/// From the cluster's own secret. It keys the questions between nodes, and the tickets for their logs.
pub(crate) fn nodes_secret(secret: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(secret).chain_update("witnesses").finalize().into()
}

impl Node {
    /// Where its slurmd listens.
    ///
    /// The address that the node registered from may be a gateway's, or on a network that only the controller is on.
    /// So it comes first only for a node that slurm.conf does not describe, or whose address changes as it boots.
    pub fn contact(&self, config: &Config) -> StepNode {
        let configured = self.config.address.clone();
        let seen = self.daemon.as_ref().map(|daemon| daemon.address.clone()).filter(|seen| !seen.is_empty());
        let is_cloud = self.config.state == NodeState::Cloud;
        let moves = self.dynamic.is_some() || (is_cloud && config.daemons.cloud_reg_addrs);
        let (address, fallback_address) = match seen {
            Some(seen) if moves && configured == *self.name => (seen, None),
            Some(seen) if configured.parse::<IpAddr>().is_err() => (configured, Some(seen)),
            _ => (configured, None),
        };
        let port = self.daemon.as_ref().map(|daemon| daemon.port).filter(|&port| port > 0).unwrap_or(self.config.port);
        StepNode { name: self.name.to_string(), address, fallback_address, port, ranks: Vec::new() }
    }
}
