//! Runs a program and keeps what it printed.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

#[derive(Clone, Debug)]
pub struct Output {
    /// As a shell gives it: 128 plus the number of a fatal signal. A script that ran out of time has 124.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Standard output without its last newlines. Fails the test unless the status is zero.
    #[track_caller]
    pub fn success(&self) -> String {
        assert_eq!(self.status, 0, "\n--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr);
        self.stdout.trim_end_matches('\n').to_owned()
    }

    /// Fails the test unless the program failed and said `phrase` on standard error.
    #[track_caller]
    pub fn refused(&self, phrase: &str) {
        assert!(self.status != 0 && self.stderr.contains(phrase), "expected a refusal with {phrase:?}: {self:#?}");
    }
}

/// Output goes through files, so that a process left in the background does not hold the test up.
pub fn run(command: &mut Command) -> Output {
    let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().expect("a scratch file"));
    let shared = |file: &File| file.try_clone().expect("a second descriptor");
    let status = command.stdin(Stdio::null()).stdout(shared(&stdout)).stderr(shared(&stderr)).status();
    let status = status.unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    let [stdout, stderr] = [stdout, stderr].map(|mut file| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).expect("our own file");
        String::from_utf8_lossy(&bytes).into_owned()
    });
    Output { status: status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(-1), stdout, stderr }
}
