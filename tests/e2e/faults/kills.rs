//! SIGKILL at random moments under load. `TRESTLE_KILLS` sets the size, and `TRESTLE_SEED` the choices.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::Duration;

use harness::{Cluster, Random, have_program, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

const JOBS_PER_KILL: usize = 50;
const LANES: usize = 6;

/// The job of an srun that is killed while the controller is down keeps its GPU for InactiveLimit.
const CONF: &str = "GresTypes=gpu
InactiveLimit=15
DefMemPerCPU=10
MessageTimeout=80
NodeName=n[1-3] CPUs=8 RealMemory=1000 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES";

/// `task NAME STATUS SECONDS`. The lock on its GPU lasts as long as any of its processes, and so shows one left running.
const TASK: &str = r#"#!/bin/sh
echo "$1 $SLURM_JOB_ID" >>runs
if [ -n "$CUDA_VISIBLE_DEVICES" ]; then
    exec 9>"gpu.$SLURMD_NODENAME.$CUDA_VISIBLE_DEVICES"
    flock -n 9 || echo "$1" >>held-twice
fi
[ "$3" = 0 ] || sleep "$3"
echo "$1"
exit "$2"
"#;

fn pause(random: &mut Random, most_millis: usize) {
    std::thread::sleep(Duration::from_millis(random.below(most_millis) as u64));
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Batch,
    /// A batch job whose task is a step.
    Nested,
    Srun,
}

#[derive(Debug)]
struct Job {
    name: String,
    kind: Kind,
    status: usize,
    command: String,
}

impl Job {
    fn new(number: usize, random: &mut Random) -> Self {
        let (name, status) = (format!("j{number}"), random.below(4));
        let kind = [Kind::Srun, Kind::Nested].get(random.below(8)).copied().unwrap_or(Kind::Batch);
        let seconds = ["0.8", "0.2", "0.2", "0.05", "0.05"].get(random.below(20)).unwrap_or(&"0");
        let gpu = if *seconds != "0" || random.below(4) == 0 { "-G1" } else { "" };
        let (task, sbatch) = (format!("./task {name} {status} {seconds}"), "sbatch --parsable -o /dev/null");
        let command = match kind {
            Kind::Batch => format!("{sbatch} -J {name} {gpu} {task}"),
            Kind::Nested => format!("{sbatch} -J {name} {gpu} --wrap 'srun {task}'"),
            Kind::Srun => format!("srun -Q -J {name} {gpu} {task}"),
        };
        Self { name, kind, status, command }
    }
}

struct Process {
    parent: i32,
    leads_session: bool,
    name: String,
    words: Vec<String>,
}

/// Those that run this cluster's own copy of the binary.
fn processes(cluster: &Cluster) -> BTreeMap<i32, Process> {
    let read = |entry: fs::DirEntry| {
        let pid: i32 = entry.file_name().to_str()?.parse().ok()?;
        fs::read_link(entry.path().join("exe")).ok().filter(|binary| binary.starts_with(cluster.root()))?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let (name, fields) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let field = |index| fields.split(' ').nth(index)?.parse::<i32>().ok();
        let words = fs::read_to_string(entry.path().join("cmdline")).ok()?.split('\0').map(String::from).collect();
        Some((pid, Process { parent: field(1)?, leads_session: field(3)? == pid, name: name.into(), words }))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(read).collect()
}

/// What has been killed.
#[derive(Default)]
struct Toll {
    controllers: usize,
    nodes: usize,
    supervisors: usize,
    /// By the names of their jobs.
    sruns: BTreeSet<String>,
    /// Daemons that are yet to be started again.
    down: BTreeSet<String>,
}

impl Toll {
    fn count(&self) -> usize {
        self.controllers + self.nodes + self.supervisors + self.sruns.len()
    }

    /// The four kinds take turns. False if there is no such victim just now.
    fn strike(&mut self, cluster: &mut Cluster, random: &mut Random) -> bool {
        let daemon = match self.count() % 4 {
            0 => return self.strike_supervisor(cluster, random),
            1 => "slurmctld".to_owned(),
            2 => return self.strike_srun(cluster, random),
            _ => format!("slurmd.{}", cluster.nodes()[random.below(cluster.nodes().len())]),
        };
        if self.down.contains(&daemon) {
            return false;
        }
        assert!(!cluster.has_exited(&daemon), "{daemon} has ended by itself");
        cluster.kill(&daemon);
        *if daemon == "slurmctld" { &mut self.controllers } else { &mut self.nodes } += 1;
        self.down.insert(daemon)
    }

    /// Mostly one that has tasks; else one that is starting or ending.
    fn strike_supervisor(&mut self, cluster: &Cluster, random: &mut Random) -> bool {
        let all = processes(cluster);
        let parent = |process: &Process| all.get(&process.parent);
        let is_supervisor = |process: &Process| process.name == "slurmstepd" && process.leads_session;
        let is_busy =
            |pid: i32| fs::read(format!("/proc/{pid}/task/{pid}/children")).is_ok_and(|pids| !pids.is_empty());
        let any = random.below(4) == 0;
        let candidates = all.iter().filter(|(pid, process)| {
            // A task looks like its supervisor until it has started its program.
            is_supervisor(process) && !parent(process).is_some_and(is_supervisor) && (any || is_busy(**pid))
        });
        let killed = kill_one(candidates.map(|(pid, _)| (*pid, ())).collect(), random).is_some();
        self.supervisors += usize::from(killed);
        killed
    }

    fn strike_srun(&mut self, cluster: &Cluster, random: &mut Random) -> bool {
        let job_of = |process: Process| process.words.into_iter().skip_while(|word| word != "./task").nth(1);
        let sruns = processes(cluster).into_iter().filter(|(_, process)| process.name == "srun");
        let candidates = sruns.filter_map(|(pid, process)| Some((pid, job_of(process)?))).collect();
        kill_one(candidates, random).is_some_and(|job| self.sruns.insert(job))
    }

    fn revive(&mut self, cluster: &mut Cluster) {
        for daemon in std::mem::take(&mut self.down) {
            match daemon.strip_prefix("slurmd.") {
                Some(node) => cluster.start_node(node),
                None => cluster.spawn("slurmctld", &["slurmctld", "-D"]),
            }
        }
    }
}

fn kill_one<T>(mut candidates: Vec<(i32, T)>, random: &mut Random) -> Option<T> {
    let (pid, about) = (!candidates.is_empty()).then(|| candidates.swap_remove(random.below(candidates.len())))?;
    kill(Pid::from_raw(pid), Signal::SIGKILL).ok().map(|()| about)
}

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// Lines by their first word.
fn by_name(text: &str) -> BTreeMap<String, Vec<String>> {
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    for (name, rest) in text.lines().filter_map(|line| line.split_once(' ')) {
        lines.entry(name.to_owned()).or_default().push(rest.trim().to_owned());
    }
    lines
}

/// Each lane runs its commands in turn. Job N waits for the file `open.N/JOBS_PER_KILL`, so the load outlasts the kills.
fn start_lanes(cluster: &mut Cluster, jobs: &[Job]) {
    for lane in 0..LANES {
        let line = |(number, job): (usize, &Job)| {
            let gate = format!("until [ -e open.{} ]; do sleep 0.02; done", number / JOBS_PER_KILL);
            format!("{gate}; said=$({}); echo {} $? $said >>said\n", job.command, job.name)
        };
        let lines: String = jobs.iter().enumerate().skip(lane).step_by(LANES).map(line).collect();
        cluster.write(&format!("work/lane{lane}"), &format!("cd work\n{lines}"));
        cluster.spawn(&format!("lane{lane}"), &["bash", &format!("work/lane{lane}")]);
    }
}

#[test]
fn every_job_runs_once_and_is_accounted_once_whatever_is_killed() {
    if !have_program("flock") {
        return;
    }
    let (kills, seed) = (setting("TRESTLE_KILLS", 8), setting("TRESTLE_SEED", 1));
    let mut random = Random(seed as u64);
    let jobs: Vec<Job> = (0..kills * JOBS_PER_KILL).map(|number| Job::new(number, &mut random)).collect();
    let mut cluster = Cluster::builder().conf(CONF).file("gres.conf", "Name=gpu File=@DEV@/nvidia[0-1]").start();
    cluster.write("work/task", TASK);
    start_lanes(&mut cluster, &jobs);

    let mut toll = Toll::default();
    let submitted = |cluster: &Cluster| cluster.read("work/said").lines().count();
    for turn in 0..kills {
        (turn..turn + 3).for_each(|gate| cluster.write(&format!("work/open.{gate}"), ""));
        // One kill in three comes while the last one's daemon is still down.
        if toll.down.is_empty() || random.below(3) > 0 {
            pause(&mut random, 300);
            toll.revive(&mut cluster);
            let due = turn * JOBS_PER_KILL + random.below(JOBS_PER_KILL / 2);
            wait_until("more jobs", || submitted(&cluster) >= due);
        }
        pause(&mut random, 30);
        wait_until("a victim", || {
            let struck = toll.strike(&mut cluster, &mut random);
            if !struck {
                toll.revive(&mut cluster);
            }
            struck
        });
    }
    toll.revive(&mut cluster);
    wait_until("the last command", || (0..LANES).all(|lane| cluster.has_exited(&format!("lane{lane}"))));

    // A job whose srun died before its launch would be kept for minutes, in case the command was only cut off.
    let runs = by_name(&cluster.read("work/runs"));
    for name in toll.sruns.iter().filter(|name| !runs.contains_key(*name)) {
        cluster.out(&format!("scancel -Q -n {name}"));
    }
    cluster.await_out("squeue -h", "");
    cluster.await_idle();
    let failed = check(&cluster, &jobs, &toll);
    assert_eq!(cluster.read("work/held-twice"), "", "these jobs found their GPU in use");
    cluster.out("for gpu in gpu.*; do flock -n $gpu true; done");
    cluster.await_out("find ../spool -name 'job*' -o -name '*.step' -o -name '*.sock' ! -name status.sock", "");
    let Toll { controllers, nodes, supervisors, sruns, .. } = toll;
    println!(
        "seed {seed}: {} jobs; killed {controllers} controllers, {nodes} node daemons, {supervisors} supervisors and {} \
         sruns; {failed} jobs met a node failure",
        jobs.len(),
        sruns.len()
    );
}

/// Gives the number of jobs that lost a supervisor. Those, and a killed srun's, may have been stopped before they ran.
fn check(cluster: &Cluster, jobs: &[Job], toll: &Toll) -> usize {
    let (runs, said) = (by_name(&cluster.read("work/runs")), by_name(&cluster.read("work/said")));
    let sacct = |options: &str| by_name(&cluster.out(&format!("sacct -nDP -S now-1day --delimiter=' ' {options}")));
    let accounts = sacct("-X -o JobName,JobID,State,ExitCode");
    let records = sacct("-o State,JobID").remove("NODE_FAIL").unwrap_or_default();
    let failed: BTreeSet<&str> = records.iter().filter_map(|id| id.split('.').next()).collect();
    assert!(failed.len() <= toll.supervisors, "{} supervisors were killed, and {failed:?} failed", toll.supervisors);

    let mut wrong = Vec::new();
    for job in jobs {
        let [runs, said, accounts] =
            [&runs, &said, &accounts].map(|lines| lines.get(&job.name).map_or(&[][..], |it| it));
        let id = accounts.first().and_then(|line| line.split(' ').next()).unwrap_or_default();
        let state = if job.status == 0 { "COMPLETED" } else { "FAILED" };
        let answer = if job.kind == Kind::Srun { format!("{} {}", job.status, job.name) } else { format!("0 {id}") };
        let was_harmed = toll.sruns.contains(&job.name) || failed.contains(id);
        let is_right = match job.kind {
            _ if !was_harmed => {
                runs == [id] && accounts == [format!("{id} {state} {}:0", job.status)] && said == [answer]
            }
            Kind::Srun => accounts.len() <= 1 && (runs.is_empty() || runs == [id]),
            Kind::Batch | Kind::Nested => accounts.len() == 1 && (runs.is_empty() || runs == [id]) && said == [answer],
        };
        if !is_right {
            wrong.push(format!("{}: ran as {runs:?}, accounted as {accounts:?}, answered {said:?}", job.command));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    failed.len()
}
