//! A node daemon's connection.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use proto::Wire;
use proto::node::{FromNode, ToNode};
use proto::transport::{Error, Link, Result};
use trestle_core::{Input, SessionId};

use super::server::Server;
use crate::hub::Message;

/// Past this many unwritten bytes, further messages wait in the outbox.
const WRITE_AHEAD: usize = 256 << 10;
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);
const PULSE: Duration = Duration::from_secs(2);
/// About as long as a lease in PostgreSQL outlives its holder.
const PULSE_TIMEOUT_MS: u32 = 5500;

/// Tells the core that the session is over, however its task ends.
struct Session<'a> {
    server: &'a Server,
    id: SessionId,
}

impl Session<'_> {
    async fn pass_on(&self, frame: &[u8], address: IpAddr) {
        let mut message = match FromNode::decode(frame) {
            Ok(message) => message,
            // A newer node may say things that this controller has no use for.
            Err(error) => return tracing::error!("the node at {address} sent a {error}"),
        };
        if let FromNode::Register(registration) = &mut message {
            // A loopback address would lead every other host to itself. The node is wherever this controller is.
            let config = self.server.hub.config();
            registration.peer_address = match config.client.controllers.get(self.server.place) {
                Some(own) if address.is_loopback() => own.address.clone(),
                _ => address.to_string(),
            };
        }
        // The semaphore is never closed.
        let place = Arc::clone(&self.server.node_backlog).acquire_owned().await.ok();
        self.server.hub.send(Message::Input(Input::Node { session: self.id, message }, place));
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.server.hub.input(Input::NodeGone(self.id));
    }
}

pub(super) async fn serve(server: &Server, link: Link, address: IpAddr) -> Result<()> {
    let Link { mut reader, mut writer, .. } = link;
    let mut closing = server.closing.subscribe();
    let mut outbox = server.hub.routes.open_node();
    let session = Session { server, id: outbox.id };
    let is_replaceable = {
        let config = server.hub.config();
        config.extras.state.postgresql.is_some() && config.client.controllers.len() > 1
    };
    let mut pulse = tokio::time::interval(PULSE);
    pulse.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let queued = writer.queued();
        tokio::select! {
            biased;
            message = outbox.messages.recv(), if queued < WRITE_AHEAD => {
                let Some(message) = message else { break };
                writer.queue(&message)?;
            }
            flushed = writer.flush(), if queued > 0 => flushed?,
            _ = pulse.tick(), if is_replaceable && queued == 0 => {
                writer.queue(&ToNode::Pulse { patience_ms: PULSE_TIMEOUT_MS })?;
            }
            frame = reader.receive_frame() => {
                if matches!(frame, Err(Error::Closed)) {
                    server.hub.input(Input::NodeHungUp(session.id));
                }
                session.pass_on(frame?, address).await;
            }
            _ = closing.changed() => break,
        }
    }
    while let Ok(message) = outbox.messages.try_recv() {
        writer.queue(&message)?;
    }
    let close = async {
        writer.flush().await?;
        // Closing with input unread would reset the connection, and the node could lose the last messages.
        writer.finish();
        while reader.receive_frame().await.is_ok() {}
        Ok(())
    };
    tokio::time::timeout(CLOSE_TIMEOUT, close).await?
}
