//! Xids in the kernel's log. Those of a card that has stopped answering, 79, 119 and 120, may be nowhere else.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::fcntl::OFlag;

use super::xid::Xid;

/// /dev/kmsg refuses a read that has no room for a whole record.
const LONGEST_RECORD: usize = 16 << 10;

pub struct KernelLog {
    path: PathBuf,
    reader: Option<BufReader<File>>,
    /// What has been read of a line whose end has not come.
    line: Vec<u8>,
}

/// A record of the log, with its Xid if it has one.
#[derive(Debug, PartialEq, Eq)]
pub struct Record {
    /// Rises with each record of a boot.
    pub sequence: u64,
    pub xid: Option<Xid>,
}

impl KernelLog {
    pub fn new(root: &Path) -> Self {
        Self { path: root.join("dev/kmsg"), reader: None, line: Vec::new() }
    }

    /// The records since the last call. The first call gives all that the kernel has kept. It never waits.
    pub fn read(&mut self) -> io::Result<Vec<Record>> {
        let reader = match &mut self.reader {
            Some(reader) => reader,
            None => {
                let file = File::options().read(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(&self.path)?;
                self.reader.insert(BufReader::with_capacity(LONGEST_RECORD, file))
            }
        };
        let mut records = Vec::new();
        loop {
            match reader.read_until(b'\n', &mut self.line) {
                Ok(_) if self.line.ends_with(b"\n") => {
                    records.extend(record(&String::from_utf8_lossy(&self.line)));
                    self.line.clear();
                }
                // Records were overwritten before they were read, and the next read goes on after them.
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
                _ => return Ok(records),
            }
        }
    }
}

/// `PRIORITY,SEQUENCE,TIME,FLAGS;TEXT`
fn record(line: &str) -> Option<Record> {
    let (head, text) = line.split_once(';')?;
    Some(Record { sequence: head.split(',').nth(1)?.parse().ok()?, xid: xid(text) })
}

/// `NVRM: Xid (PCI:0000:3b:00 GPU-I:05): 94, ...`. It must start the text, since other lines quote users' names for
/// their processes.
fn xid(text: &str) -> Option<Xid> {
    let (place, rest) = text.strip_prefix("NVRM: Xid (")?.split_once("): ")?;
    let mut words = place.split(' ');
    let address = words.next()?.trim_start_matches("PCI:").trim_end_matches(".0");
    Some(Xid {
        card: format!("{}.0", address.to_ascii_lowercase()),
        number: rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?,
        instance: words.find_map(|word| word.strip_prefix("GPU-I:")?.parse().ok()),
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::backend::testing::plant;

    #[test]
    fn xids_are_read_once_and_only_from_the_drivers_own_lines() {
        let root = tempfile::tempdir().unwrap();
        let mut log = KernelLog::new(root.path());
        assert!(log.read().is_err());
        let lines = "4,7,100,-;NVRM: Xid (PCI:0000:3B:00 GPU-I:05 GPU-CI:00): 94, pid=7194, Contained\n SUBSYSTEM=pci\n\
                     6,8,101,-;x[9]: segfault in NVRM: Xid (PCI:0000:3b:00): 79, x";
        plant(root.path(), &[("dev/kmsg", lines)]);
        let contained = Xid { card: "0000:3b:00.0".into(), number: 94, instance: Some(5) };
        let expected = [Record { sequence: 7, xid: Some(contained) }, Record { sequence: 8, xid: None }];
        assert_eq!(log.read().unwrap(), expected);

        let mut file = File::options().append(true).open(root.path().join("dev/kmsg")).unwrap();
        write!(file, "4,9,102,-;NVRM: Xid (0009:01:00): 11").unwrap();
        assert_eq!(log.read().unwrap(), []);
        writeln!(file, "9, Timeout").unwrap();
        let timeout = Xid { card: "0009:01:00.0".into(), number: 119, instance: None };
        assert_eq!(log.read().unwrap(), [Record { sequence: 9, xid: Some(timeout) }]);
    }
}
