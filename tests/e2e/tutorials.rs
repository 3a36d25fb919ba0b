//! Types each tutorial's commands into one shell, and compares what they print with the page.
//!
//! An `sh` block is pasted whole, and must print nothing. In a `console` block, a line that starts with `$` is a command,
//! and the lines below are its output. There `...` stands for any text, `ada` for the user, `/home/ada` for the working
//! folder, and a time for any time.

use std::fs::{self, File};
use std::io::Write;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use harness::{Cluster, PATIENCE, free_port, have_program, repository, wait_until};

use crate::manual::blocks;

/// Commands that start a shell, which reads the commands after them.
const SHELLS: [&str; 2] = ["trestle up", "salloc"];
/// Commands that change nothing. The test types faster than a reader, so it repeats these until the cluster has caught up.
const QUERIES: [&str; 8] =
    ["curl", "trestle logs", "sinfo", "squeue", "sacct ", "scontrol ping", "trestle why", "trestle gpus"];
/// The shell prints this, and an exit status, after each command.
const DONE: &str = "@done ";

struct Step {
    command: String,
    shown: String,
}

fn steps(page: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    for (language, code) in blocks(page) {
        match language {
            "sh" => steps.push(Step { command: code, shown: String::new() }),
            "console" => {
                for exchange in code.strip_prefix("$ ").expect("a command first").split("\n$ ") {
                    let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
                    steps.push(Step { command: command.to_owned(), shown: shown.to_owned() });
                }
            }
            _ => panic!("this block would not be run: {code}"),
        }
    }
    steps
}

fn is_time(word: &str) -> bool {
    let is_two_digits = |text: &str| text.len() == 2 && text.bytes().all(|byte| byte.is_ascii_digit());
    word.rsplit_once(':').is_some_and(|(_, seconds)| is_two_digits(seconds))
}

fn words_match(shown: &[&str], printed: &[&str]) -> bool {
    match (shown, printed) {
        (["...", rest @ ..], _) => (0..=printed.len()).any(|skipped| words_match(rest, &printed[skipped..])),
        ([expected, rest @ ..], [word, others @ ..]) => {
            let is_same = expected == word || *expected == "ada" || (is_time(expected) && is_time(word));
            is_same && words_match(rest, others)
        }
        _ => shown.is_empty() && printed.is_empty(),
    }
}

fn matches(shown: &str, printed: &str) -> bool {
    let shown: Vec<&str> = shown.split_whitespace().collect();
    let printed: Vec<&str> = printed.split_whitespace().collect();
    words_match(&shown, &printed)
}

struct Terminal {
    shell: Child,
    /// Runs no daemon. It gives the shell its folder and PATH, and ends whatever the tutorial leaves running.
    machine: Cluster,
}

impl Terminal {
    fn open() -> Self {
        let machine =
            Cluster::builder().env("SHELL", "/bin/bash").env("TMPDIR", "@ROOT@").env("no_proxy", "*").prepare();
        let screen = File::create(machine.path("screen")).unwrap();
        let mut bash = machine.command("bash");
        bash.env_remove("SLURM_CONF").stdin(Stdio::piped()).stdout(screen.try_clone().unwrap()).stderr(screen);
        Self { shell: bash.spawn().unwrap(), machine }
    }

    /// What the command prints, and whether it succeeds.
    fn enter(&mut self, command: &str) -> (String, bool) {
        let start = self.machine.read("screen").len();
        // srun would pass the lines after it on to its tasks.
        let input = if SHELLS.iter().any(|shell| command.starts_with(shell)) { "" } else { "</dev/null" };
        writeln!(self.shell.stdin.as_ref().unwrap(), "{{ {command}\n}} {input}\necho {DONE}$?").unwrap();
        let screen = || self.machine.read("screen").split_off(start);
        wait_until(command, || screen().contains(DONE));
        let screen = screen().replace(self.machine.path("work").to_str().unwrap(), "/home/ada");
        let (printed, status) = screen.split_once(DONE).unwrap();
        (printed.to_owned(), status.starts_with('0'))
    }

    fn follow(&mut self, Step { command, shown }: &Step) {
        let is_query = QUERIES.iter().any(|query| command.starts_with(query));
        let deadline = Instant::now() + PATIENCE;
        let (mut printed, mut succeeded) = self.enter(command);
        while is_query && !matches(shown, &printed) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(100));
            (printed, succeeded) = self.enter(command);
        }
        assert!(matches(shown, &printed), "$ {command}\n--- the page shows\n{shown}\n--- it printed\n{printed}");
        let shows_failure = shown.contains("error:") || shown.contains("is DOWN") || shown.ends_with(" FAILED");
        assert_eq!(succeeded, !shows_failure, "$ {command}\n{printed}");
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.shell.kill().and_then(|()| self.shell.wait());
    }
}

fn follow(page: &str) {
    let steps = steps(page);
    assert!(steps.len() >= 20, "only {} commands were found", steps.len());
    let mut terminal = Terminal::open();
    for step in &steps {
        terminal.follow(step);
    }
}

#[test]
fn a_user_s_first_hour_goes_as_written() {
    if !have_program("python3") || !have_program("curl") {
        return;
    }
    let page = fs::read_to_string(repository("docs/tutorial-user.md")).unwrap();
    let ports = [free_port(), free_port()].map(|port| port.to_string());
    // One port's new number must not be taken for the other's old one.
    follow(&page.replace("9000", "@PORT@").replace("8888", &ports[0]).replace("@PORT@", &ports[1]));
}

#[test]
fn an_admin_s_first_hour_goes_as_written() {
    let mut page = fs::read_to_string(repository("docs/tutorial-admin.md")).unwrap();
    for port in 7817..=7819 {
        page = page.replace(&format!("Port={port}\n"), &format!("Port={}\n", free_port()));
    }
    follow(&page);
}

#[test]
fn only_the_marked_parts_of_an_output_may_differ() {
    let shown = "JOBID USER TIME\n...\n4 ada 0:07";
    assert!(matches(shown, "JOBID  USER  TIME\n3 root 0:00\n4 root 1:00:00\n"));
    for printed in
        ["", "JOBID USER TIME\n5 root 0:07", "JOBID USER TIME\n4 root N/A", "JOBID USER TIME\n4 root 0:07 g1"]
    {
        assert!(!matches(shown, printed), "{printed}");
    }
}
