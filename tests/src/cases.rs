//! Runs the files of tests/lab/cases and tests/lab/departures.
//!
//! A file starts with `layout: NAME` and perhaps `accounting: yes`. Each case is `=== NAME`, a bash script, `---`, and
//! what the script prints. The cases of a file share a cluster; each gets an empty queue and an empty folder. A line
//! `needs: root PROGRAM...` at the start skips the file where one of those is missing.

use std::fs;

use crate::builder::set_mode;
use crate::{Cluster, have_program, have_root, is_root, repository, run, skip};

const CASE_SECONDS: u32 = 150;

struct Case<'a> {
    name: &'a str,
    script: &'a str,
    expected: &'a str,
}

impl<'a> Case<'a> {
    fn parse(block: &'a str) -> Self {
        let (name, body) = block.split_once('\n').expect("a script after the case's name");
        let (script, expected) = body.split_once("\n---\n").expect("a line of --- after the script");
        Self { name: name.trim(), script, expected: expected.trim_end_matches('\n') }
    }

    /// The cases were recorded as root.
    fn can_run(&self) -> bool {
        let mentions = |word: &&str| self.script.contains(*word) || self.expected.contains(*word);
        if !is_root() && ["root", "setpriv", "mknod"].iter().any(mentions) {
            skip(&format!("case {} needs root", self.name));
            return false;
        }
        !self.script.contains("| jq ") || have_program("jq")
    }

    /// What went wrong, if anything did.
    fn failure(&self, cluster: &Cluster) -> Option<String> {
        let folder = cluster.path("work").join(self.name);
        fs::create_dir(&folder).and_then(|()| set_mode(&folder, 0o1777)).expect("a name that no other case has");
        let output = run(cluster.bash(&[], self.script, CASE_SECONDS).current_dir(folder));
        cluster.clear();
        let printed = output.stdout.replace(&*cluster.root().to_string_lossy(), "@ROOT@");
        (printed.trim_end_matches('\n') != self.expected || output.status == 124).then(|| {
            let Self { name, expected, .. } = self;
            format!(
                "=== {name} (status {})\n--- expected\n{expected}\n--- printed\n{printed}--- stderr\n{}",
                output.status, output.stderr
            )
        })
    }
}

/// Runs a file such as `cases/batch`, or those of its cases whose names hold `TRESTLE_CASE`.
pub fn run_file(name: &str) {
    let text = fs::read_to_string(repository(&format!("tests/lab/{name}.cases"))).expect("a file of cases");
    let mut blocks = text.split("\n=== ");
    let header = blocks.next().unwrap_or_default();
    let setting = |key: &str| header.lines().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim()));
    let layout = setting("layout").expect("a layout: line");
    let cases: Vec<Case> = blocks.map(Case::parse).collect();
    assert!(!cases.is_empty(), "{name} has no cases");
    let only = std::env::var("TRESTLE_CASE").unwrap_or_default();
    let cases: Vec<Case> = cases.into_iter().filter(|case| case.name.contains(&only)).collect();
    let has_file = |name: &str| repository(&format!("tests/lab/layouts/{layout}/{name}")).exists();
    let needs_root = has_file("cgroup.conf") || has_file("job_container.conf");
    if cases.is_empty() || (needs_root && !have_root()) {
        return;
    }
    let has = |need| if need == "root" { have_root() } else { have_program(need) };
    if !setting("needs").unwrap_or_default().split_whitespace().all(has) {
        return;
    }
    let builder = Cluster::builder().layout(layout);
    let cluster = if setting("accounting") == Some("yes") { builder.accounting() } else { builder }.start();
    let failures: Vec<String> =
        cases.iter().filter(|case| case.can_run()).filter_map(|case| case.failure(&cluster)).collect();
    assert!(failures.is_empty(), "{} of {} cases failed\n{}", failures.len(), cases.len(), failures.join("\n"));
}
