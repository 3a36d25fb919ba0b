//! Handing a copy of the state to `trestle backup`, a piece for each request.

use std::fs::File;
use std::io::Read;

use proto::control::Reply;
use proto::{Caller, Refusal, Response};

use super::blocking::off_thread;
use super::queries;
use super::server::Server;

const PIECE: u64 = 4 << 20;

/// A connection's copy, which has no name on disk, and how much of it has been sent.
#[derive(Default)]
pub(super) struct Backup(Option<(File, u64)>);

impl Backup {
    /// An encoded reply.
    pub async fn piece(&mut self, server: &Server, caller: &Caller, offset: u64) -> Result<Vec<u8>, Refusal> {
        if !server.hub.snapshot().policy.is_admin(caller) {
            return Err(Refusal::access_denied().note("only an administrator may back the cluster up"));
        }
        let failed = |cause: &dyn std::fmt::Display| Refusal::new("The backup failed").note(cause.to_string());
        let file = match self.0.take() {
            Some((file, sent)) if sent == offset => file,
            _ if offset > 0 => return Err(failed(&"the connection to the controller was lost; run it again")),
            _ => {
                tracing::info!("{} takes a backup of the state", caller.user);
                let reader = server.hub.reader.clone();
                off_thread(move || reader.copy()).await?.map_err(|error| failed(&error))?
            }
        };
        let read = move || {
            let mut piece = Vec::new();
            (&file).take(PIECE).read_to_end(&mut piece).map(|_| (file, piece))
        };
        let (file, piece) = off_thread(read).await?.map_err(|error| failed(&error))?;
        if !piece.is_empty() {
            self.0 = Some((file, offset + piece.len() as u64));
        }
        queries::encode(&Response::Control(Reply::Piece(piece.into())))
    }
}
