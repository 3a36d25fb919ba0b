//! NVIDIA's DCGM, through its `dcgmi` command. GPUs are named by DCGM's own ids, which stay when a card is lost.

mod diagnostic;
mod reply;
mod watches;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

pub use diagnostic::Tested;
pub use reply::Error;
use serde_json::Value;
pub use watches::Cause;

use super::{one_line, program};

/// DCGM's built-in group of all GPUs.
const GROUP: &str = "0";

pub struct Dcgm {
    program: PathBuf,
    limit: Duration,
}

impl Dcgm {
    /// Nothing if the command is not installed.
    pub fn find(program: &Path, limit: Duration) -> Option<Self> {
        Some(Self { program: program::find(program)?, limit })
    }

    fn run(&self, arguments: &[&str], limit: Duration) -> Result<program::Output, program::Error> {
        program::run(Command::new(&self.program).args(arguments), b"", limit)
    }

    /// The exit status is no guide: a health check that finds a failure exits 0, and a failed diagnostic does not.
    fn json(&self, arguments: &[&str], limit: Duration) -> Result<Value, Error> {
        let output = self.run(arguments, limit)?;
        let text = String::from_utf8_lossy(&output.stdout);
        // Notices may come before the document, and after it.
        let document = &text[text.find('{').unwrap_or(0)..];
        match serde_json::Deserializer::from_str(document).into_iter().next() {
            Some(Ok(reply)) => Ok(reply),
            _ => Err(Error::NotJson(one_line(&format!("{text} {}", output.stderr)))),
        }
    }

    /// Each GPU's UUID and id.
    pub fn ids(&self) -> Result<Vec<(String, u32)>, Error> {
        let table = self.run(&["discovery", "-l"], self.limit)?.success()?;
        Ok(read_ids(&String::from_utf8_lossy(&table)))
    }

    pub fn arm(&self) -> Result<(), Error> {
        self.run(&["health", "-g", GROUP, "-s", "a"], self.limit)?.success()?;
        Ok(())
    }

    /// Of the incidents, those that say something is wrong with a GPU.
    pub fn health(&self) -> Result<Vec<(u32, Cause)>, Error> {
        watches::read(&self.json(&["health", "-g", GROUP, "-c", "-j"], self.limit)?)
    }

    /// A result for each of the GPUs. DCGM runs one diagnostic on a host at a time.
    pub fn diagnose(&self, level: u8, gpus: &[u32]) -> Result<Vec<Tested>, Error> {
        let minutes = [2, 15, 60, 240].get(usize::from(level.saturating_sub(1))).copied().unwrap_or(240);
        let list = gpus.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        let limit = Duration::from_secs(minutes * 60);
        diagnostic::read(&self.json(&["diag", "-r", &level.to_string(), "-i", &list, "-j"], limit)?, gpus)
    }
}

/// A GPU takes three rows of the table. The first has its id, and the last its UUID.
fn read_ids(table: &str) -> Vec<(String, u32)> {
    let mut ids = Vec::new();
    let mut id = None;
    for row in table.lines() {
        let mut cells = row.split('|').skip(1).map(str::trim);
        id = cells.next().and_then(|cell| cell.parse().ok()).or(id);
        if let Some(uuid) = cells.next().and_then(|cell| cell.strip_prefix("Device UUID: ")) {
            ids.extend(id.take().map(|id| (uuid.to_owned(), id)));
        }
    }
    ids
}
