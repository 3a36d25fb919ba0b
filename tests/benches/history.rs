//! Times sacct on a large history, and sbatch beside it: `cargo bench -p trestle-tests --bench history [-- JOBS]`.
//!
//! The history is a year of finished jobs from 200 users, each with a batch step and an srun step. Every time is that of
//! a whole command, from its start to its exit. The status is 1 if a target is missed.

use std::process::{ExitCode, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Instant, SystemTime};

use harness::Cluster;
use proto::accounting::{JobRecord, StepRecord};
use proto::{JobState, StepId, Usage};

const USERS: u32 = 200;
const FIRST_UID: u32 = 20_000;
const YEAR: i64 = 365 * 86_400;
const RUNS: u32 = 200;

/// How much slower a submission may be and still count as the same, since no two medians are equal.
const NOISE: f64 = 1.2;

fn job(id: u32, start: i64) -> JobRecord {
    let (state, end, nodes) = (JobState::Completed, Some(start + 600), format!("n{}", id % 64));
    let counts = [("cpu", 8), ("mem", 65_536), ("node", 1), ("billing", 8), ("gres/gpu", 1), ("gres/gpu:a100", 1)];
    let allocated = counts.map(|(name, count)| (name.to_owned(), count.into())).to_vec();
    let usage = Usage { user_micros: 4_000_000_000, max_rss: 1 << 33, total_rss: 1 << 33, ..Usage::default() };
    let step = |id: StepId| StepRecord {
        id,
        name: id.to_string(),
        state,
        start,
        end,
        nodes: nodes.clone(),
        tasks: 1,
        allocated: allocated.clone(),
        measured: ctld::history::measure(&[(&nodes, &usage)], 1),
        ..StepRecord::default()
    };
    let uid = FIRST_UID + id % USERS;
    JobRecord {
        id,
        name: format!("train-{id}"),
        uid,
        user: format!("user{uid}"),
        account: format!("group{}", uid % 20),
        partition: "gpu".into(),
        qos: "normal".into(),
        state,
        submit: start - 60,
        eligible: Some(start - 60),
        start: Some(start),
        end,
        time_limit: Some(60),
        work_dir: format!("/home/user{uid}/project").into(),
        submit_line: "sbatch --gpus=a100:1 -c8 --mem=64G train.sh".into(),
        stdout: "slurm-%j.out".into(),
        steps: vec![step(StepId::Batch), step(StepId::Number(0))],
        requested: allocated.clone(),
        allocated,
        nodes,
        ..JobRecord::default()
    }
}

fn fill(cluster: &Cluster, jobs: u32) -> rusqlite::Result<()> {
    let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64);
    let mut connection = rusqlite::Connection::open(cluster.path("state/trestle.db"))?;
    for first in (1..=jobs).step_by(50_000) {
        let transaction = connection.transaction()?;
        for id in first..=jobs.min(first + 49_999) {
            ctld::history::import(&transaction, job(id, now - 600 - YEAR + YEAR * i64::from(id) / i64::from(jobs)))?;
        }
        transaction.commit()?;
    }
    Ok(())
}

/// Runs a command, and gives the milliseconds that it took and the lines that it printed.
fn run(cluster: &Cluster, line: &str) -> (f64, usize) {
    let words: Vec<&str> = line.split(' ').collect();
    let mut command = cluster.command(cluster.path("bin").join(words[0]));
    let start = Instant::now();
    let output = command.args(&words[1..]).stderr(Stdio::inherit()).output().expect("the command starts");
    let millis = start.elapsed().as_secs_f64() * 1000.0;
    assert!(output.status.success() && !output.stdout.is_empty(), "{line} failed or printed nothing");
    (millis, output.stdout.iter().filter(|&&byte| byte == b'\n').count())
}

/// Prints a row of the table, and gives the median.
fn measure(cluster: &Cluster, label: &str, line: impl Fn(u32) -> String) -> f64 {
    let mut runs: Vec<(f64, usize)> = (0..RUNS).map(|index| run(cluster, &line(index))).collect();
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let ((median, lines), (slow, _)) = (runs[runs.len() / 2], runs[runs.len() * 99 / 100 - 1]);
    println!("{label:<44}{median:>10.2}{slow:>10.2}{lines:>8}");
    median
}

fn main() -> ExitCode {
    // `cargo test --all-targets` runs this without --bench, and then only tries it out.
    let is_timed = std::env::args().any(|word| word == "--bench");
    let jobs = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(if is_timed { 1_000_000 } else { 20_000 });
    let mut cluster = Cluster::builder().layout("tiny").accounting().conf(&format!("FirstJobId={}", jobs + 1)).start();
    let submit = |_| "sbatch -H --wrap true".to_owned();
    let week = |index: u32| format!("sacct -n -u {} -S now-7days -E now", FIRST_UID + index % USERS);

    println!("{:<44}{:>10}{:>10}{:>8}", format!("{jobs} finished jobs"), "median ms", "p99 ms", "lines");
    let before = measure(&cluster, "sbatch, with no history", submit);
    cluster.stop("slurmctld");
    fill(&cluster, jobs).expect("the history is written");
    cluster.start_controller();
    let by_id = measure(&cluster, "sacct -j ID", |index| format!("sacct -n -j {}", 1 + index * 7919 % jobs));
    let by_week = measure(&cluster, "sacct -u USER -S now-7days", week);
    let quiet = measure(&cluster, "sbatch", submit);
    let is_done = AtomicBool::new(false);
    let busy = std::thread::scope(|scope| {
        scope.spawn(|| {
            for index in (0..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                run(&cluster, &week(index));
            }
        });
        let median = measure(&cluster, "sbatch, while sacct asks for week after week", submit);
        is_done.store(true, Ordering::Relaxed);
        median
    });
    let size = std::fs::metadata(cluster.path("state/trestle.db")).map_or(0, |file| file.len());
    println!("the database takes {} MB", size / 1_000_000);

    let targets = [
        ("sacct -j under 10 ms", by_id < 10.0),
        ("a user's week under 100 ms", by_week < 100.0),
        ("sbatch within 20% of its time with no history", quiet.max(busy) < before * NOISE),
    ];
    for (target, is_met) in targets {
        println!("{}: {target}", if is_met { "met" } else { "MISSED" });
    }
    ExitCode::from(u8::from(is_timed && targets.iter().any(|(_, is_met)| !is_met)))
}
