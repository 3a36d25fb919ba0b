//! The end of a job's log, for its owner and administrators.
//!
//! The controller opens no file. It shows the node a ticket, as `trestle logs` does, and a process of the job's user
//! reads there.

use std::time::Duration;

use hyper::StatusCode;
use json::merged;
use proto::access::{LogFiles, LogPiece, LogRead};
use proto::accounting::{Reply, Request};
use proto::transport::{self, logs};
use proto::{Bytes, Refusal};
use serde_json::json;
use tokio::sync::Semaphore;

use crate::http::context::{ANONYMOUS, Context};
use crate::http::response::{Problem, unexpected};

/// A reader that is further behind than this skips to the log's end.
const MOST_BYTES: u32 = 128 << 10;
const TIMEOUT: Duration = Duration::from_secs(3);

/// Nodes or file systems that hang must leave threads for the rest of the page.
static READERS: Semaphore = Semaphore::const_new(12);

#[derive(Debug, thiserror::Error)]
enum Unreadable {
    #[error("the node is down or off")]
    NodeIsAway,
    #[error("its slurmd cannot be reached: {0}")]
    Unreached(#[from] transport::Error),
    #[error("{0}")]
    Refused(String),
}

/// Of the latest attempt that has started. `offset` is the `end` of the answer before.
pub(super) fn read(context: &Context) -> Result<String, Problem> {
    if context.caller.uid == ANONYMOUS {
        return Err(Refusal::access_denied().note("only a job's owner and administrators may read its log").into());
    }
    let offset = context.number::<u64>("offset")?.unwrap_or(0);
    let Reply::Logs(logs) = context.history(Request::Logs(context.target()?))? else { return Err(unexpected().into()) };
    if !logs.tasks.is_empty() {
        return Err(Problem::bad("each task of an array has a log of its own"));
    }
    let Some(files) = logs.attempts.last() else {
        return Ok(json!({"failure": "The job's script has not started."}).to_string());
    };
    let path = match context.parameter("file") {
        None => files.output.as_ref().or(files.error.as_ref()),
        Some("error") => files.error.as_ref().or(files.output.as_ref()),
        Some(other) => return Err(Problem::bad(format!("file={other} is not file=error"))),
    };
    let Some(path) = path else { return Ok(json!({"failure": "The job's output goes to /dev/null."}).to_string()) };

    let busy = |_| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "Try again", "too many logs are being read");
    let _reader = READERS.try_acquire().map_err(busy)?;
    let piece = match read_end(files, path, offset) {
        Ok((start, data)) => {
            let whole = if files.is_over { &data[..] } else { without_partial_character(&data) };
            json!({"start": start, "end": start + whole.len() as u64, "text": String::from_utf8_lossy(whole)})
        }
        Err(cause) => json!({"failure": format!("Cannot read {} on {}: {cause}.", path.lossy(), files.node.name)}),
    };
    let log = json!({
        "attempt": files.attempt,
        "path": path.lossy(),
        "has_two_files": files.output.is_some() && files.error.is_some(),
        "is_over": logs.is_over,
    });
    Ok(merged(log, piece).to_string())
}

/// What follows `offset`, and where it starts. That is elsewhere if the file has grown by much, or has shrunk.
fn read_end(files: &LogFiles, path: &Bytes, offset: u64) -> Result<(u64, Vec<u8>), Unreadable> {
    if files.node.address.is_empty() {
        return Err(Unreadable::NodeIsAway);
    }
    let mut connection = logs::Connection::open(files, TIMEOUT)?;
    let mut read = |offset: u64| -> Result<LogPiece, Unreadable> {
        let mut piece = connection.read(&LogRead { path: path.clone(), offset, length: MOST_BYTES })?;
        piece.failure.take().map_or(Ok(piece), |cause| Err(Unreadable::Refused(cause)))
    };
    let piece = read(offset)?;
    let tail = piece.size.saturating_sub(MOST_BYTES.into());
    if (tail..=piece.size).contains(&offset) {
        return Ok((offset, piece.data.0));
    }
    let mut data = read(tail)?.data.0;
    // The first line is seldom whole.
    let first_line = data.iter().position(|&byte| byte == b'\n').map_or(0, |place| place + 1);
    let skipped = if tail == 0 || first_line == data.len() { 0 } else { first_line };
    Ok((tail + skipped as u64, data.split_off(skipped)))
}

/// The rest of a character may have yet to be written.
fn without_partial_character(data: &[u8]) -> &[u8] {
    let last_invalid = data.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let is_partial = str::from_utf8(last_invalid).is_err_and(|error| error.error_len().is_none());
    if is_partial { &data[..data.len() - last_invalid.len()] } else { data }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_that_is_half_written_waits_and_other_bad_bytes_do_not() {
        assert_eq!(without_partial_character(&"a€".as_bytes()[..3]), b"a");
        for whole in ["a€".as_bytes(), b"a\xff", b"\xe2\x82a", b""] {
            assert_eq!(without_partial_character(whole), whole);
        }
    }
}
