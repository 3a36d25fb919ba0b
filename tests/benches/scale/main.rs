//! The real controller and store under modelled nodes:
//! `cargo bench -p trestle-tests --bench scale [-- NODES JOBS [distinct] [guaranteed]]`.
//!
//! Nodes have 8 GPUs and jobs ask for one, so eight jobs a node run and JOBS more wait. Backfill and fair-share are on.
//! With `distinct`, no two jobs ask for the same memory. Compare the CPU per event with that of a run a tenth the size.
//! With `guaranteed`, the users are in 100 accounts, each of which is guaranteed the hundredth of the GPUs that it runs on.

mod nodes;

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use harness::Cluster;
use nodes::Fleet;
use proto::control::Request::Submit;
use proto::control::{JobFilter, Reply};
use proto::query::JobQuery;
use proto::query::Request::Jobs;
use proto::transport::{Auth, Dialer, Key, Link, Opening};
use proto::{Batch, JobOptions, Request, Resources, Response, Submission};
use tokio::task::{LocalSet, spawn_blocking, spawn_local};

const USERS: u32 = 1000;
const FIRST_UID: u32 = 20_000;
const POLLERS: u32 = 50;
const SAMPLES: usize = 300;
/// How many nodes dial at once, and how many ended jobs may be waiting for their successors.
const WAVE: u32 = 500;

struct Bench {
    cluster: Cluster,
    dialer: Dialer,
    fleet: Rc<Fleet>,
}

fn report(what: &str, figure: impl std::fmt::Display) {
    println!("{what:<56}{figure:>24}");
}

fn spread(mut times: Vec<Duration>) -> String {
    times.sort();
    let millis = |percent: usize| times[(times.len() - 1) * percent / 100].as_secs_f64() * 1000.0;
    format!("{:.1}, p99 {:.1}", millis(50), millis(99))
}

fn job(number: u32, distinct: bool) -> Request {
    let memory = if distinct { 1 + number % 900_000 } else { 1000 };
    let resources = Resources { gpus: Some("1".into()), mem_per_node: Some(memory.into()), ..Resources::default() };
    let options = JobOptions {
        name: format!("train-{number}"),
        time_limit: Some(600 + if distinct { number / 900_000 } else { 0 }),
        work_dir: "/home/project".into(),
        submit_dir: "/home/project".into(),
        command: "/home/project/train.sh".into(),
        submit_line: "sbatch --gpus=1 train.sh".into(),
        ..JobOptions::default()
    };
    let environment =
        (0..40).map(|index| format!("VARIABLE_{index}=/opt/software/version/{index}/bin").into()).collect();
    let batch = Some(Batch { script: "#!/bin/sh\nexec python train.py\n".into(), environment, ..Batch::default() });
    let submission =
        Submission { request_id: u64::from(number) + 1, resources, options, batch, ..Submission::default() };
    Request::Control(Submit(Box::new(submission)))
}

async fn connect(dialer: &Dialer, user: u32) -> Link {
    let mut link = dialer.link().await.expect("the controller answers");
    let opening = Opening::Command { uid: FIRST_UID + user, gid: FIRST_UID, host: "login".into() };
    link.writer.queue(&opening).expect("an opening fits a frame");
    link
}

async fn call(link: &mut Link, request: &Request) -> Response {
    link.writer.send(request).await.expect("the request is sent");
    link.reader.receive().await.expect("the controller replies")
}

impl Bench {
    fn start(nodes: u32, is_guaranteed: bool) -> Self {
        let policy = "GresTypes=gpu\nSelectTypeParameters=CR_Core_Memory\nSchedulerType=sched/backfill\nSlurmdTimeout=0
                      PriorityType=priority/multifactor\nPriorityWeightFairshare=10000\nPriorityWeightAge=1000\nSlurmctldDebug=error";
        let mut cluster = Cluster::builder().accounting().conf(policy).prepare();
        let layout = format!("NodeName=n[1-{nodes}] {}\nPartitionName=main Nodes=ALL Default=YES\n", nodes::HARDWARE);
        cluster.write("etc/slurm.conf", &(cluster.read("etc/slurm.conf") + &layout));
        cluster.start_controller();
        // Unless each user runs as many jobs, some would be requeued, and the starts could not be counted.
        assert!(!is_guaranteed || (nodes * 8).is_multiple_of(USERS), "with guarantees, NODES is a multiple of 125");
        let accounts = if is_guaranteed { 100 } else { 20 };
        let guarantee =
            if is_guaranteed { format!("GuaranteedTRES=gres/gpu={}", nodes * 8 / accounts) } else { String::new() };
        let users = format!("seq -s, $(({FIRST_UID} + group)) {accounts} {}", FIRST_UID + USERS - 1);
        let add =
            format!("sacctmgr -i add account g$group {guarantee}; sacctmgr -i add user $({users}) Account=g$group");
        cluster.out(&format!("for group in $(seq 0 {}); do {add}; done", accounts - 1));
        let config = conf::ClientConfig::load_from(&cluster.path("etc/slurm.conf")).expect("the configuration loads");
        let key = Key::from_file(&config.key_file()).expect("the key is readable");
        let dialer =
            Dialer::new(vec![("127.0.0.1".into(), config.slurmctld_port)], Auth::Key(key), Duration::from_secs(60));
        Self { cluster, dialer, fleet: Rc::default() }
    }

    /// The controller's CPU seconds so far, and its resident MiB.
    fn usage(&self) -> (f64, u64) {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.cluster.pid("slurmctld")))
            .expect("the controller runs");
        let fields: Vec<u64> =
            stat.rsplit(')').next().unwrap_or_default().split(' ').map(|field| field.parse().unwrap_or(0)).collect();
        ((fields[12] + fields[13]) as f64 / 100.0, fields[22] / 256)
    }

    async fn rate(&self, what: &str, work: impl Future<Output = u64>) {
        let (began, (before, _)) = (Instant::now(), self.usage());
        let count = work.await as f64;
        report(&format!("{what} a second"), format!("{:.0}", count / began.elapsed().as_secs_f64()));
        report("  controller CPU for each, microseconds", format!("{:.0}", (self.usage().0 - before) * 1e6 / count));
    }

    async fn connect_nodes(&self, count: u32) {
        for number in 1..=count {
            self.fleet.add_node(self.dialer.clone(), format!("n{number}"));
            self.fleet.until(|fleet| fleet.welcomed.get() + WAVE > number).await;
        }
        self.fleet.until(|fleet| fleet.welcomed.get() == count).await;
    }

    /// Each user sends one job after another.
    async fn submit(&self, numbers: std::ops::Range<u32>, distinct: bool) -> u64 {
        let submitter = |user| {
            let (dialer, own) = (self.dialer.clone(), numbers.clone().skip(user as usize).step_by(USERS as usize));
            spawn_local(async move {
                let mut link = connect(&dialer, user).await;
                for number in own {
                    let response = call(&mut link, &job(number, distinct)).await;
                    assert!(matches!(response, Response::Control(Reply::Submitted(_))), "{response:?}");
                }
            })
        };
        for submitter in (0..USERS).map(submitter).collect::<Vec<_>>() {
            submitter.await.expect("every job is accepted");
        }
        numbers.len() as u64
    }

    /// Ends jobs, with at most `open` of them not yet replaced.
    async fn churn(&self, count: u64, open: u64) -> u64 {
        let before = self.fleet.starts.get();
        for ended in 1..=count {
            self.fleet.finish_one();
            self.fleet.until(|fleet| fleet.starts.get() + open > before + ended).await;
        }
        self.fleet.until(|fleet| fleet.starts.get() >= before + count).await;
        count
    }

    /// From a shell, because this process has so many descriptors that starting another takes milliseconds.
    async fn time_command(&self, line: &str) -> Vec<Duration> {
        let now = "${EPOCHREALTIME/[.,]/}";
        let script =
            format!("for _ in $(seq {SAMPLES}); do began={now}; {line} >/dev/null; echo $(({now} - began)); done");
        let mut command = self.cluster.command("bash");
        command.args(["-ec", &script]);
        let output = spawn_blocking(move || command.output()).await.expect("the thread runs").expect("bash starts");
        assert!(output.status.success(), "{line} failed: {}", String::from_utf8_lossy(&output.stderr));
        let micros = |line: &str| Duration::from_micros(line.parse().expect("a number"));
        String::from_utf8_lossy(&output.stdout).lines().map(micros).collect()
    }

    /// Each poller lists its own user's jobs once a second.
    async fn time_under_polling(&self, line: &str) -> Vec<Duration> {
        let is_done = Rc::new(Cell::new(false));
        let poller = |user: u32| {
            let (dialer, is_done) = (self.dialer.clone(), is_done.clone());
            let query = JobQuery {
                filter: JobFilter { uids: vec![FIRST_UID + user], ..JobFilter::default() },
                ..JobQuery::default()
            };
            spawn_local(async move {
                let (mut link, request) = (connect(&dialer, user).await, Request::Query(Jobs(Box::new(query))));
                tokio::time::sleep(Duration::from_secs(1) * user / POLLERS).await;
                while !is_done.get() {
                    assert!(matches!(call(&mut link, &request).await, Response::Query(_)));
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            })
        };
        let pollers: Vec<_> = (0..POLLERS).map(poller).collect();
        tokio::time::sleep(Duration::from_secs(1)).await;
        let times = self.time_command(line).await;
        is_done.set(true);
        for poller in pollers {
            poller.await.expect("every poll is answered");
        }
        times
    }

    async fn run(mut self, nodes: u32, jobs: u32, distinct: bool) {
        let slots = nodes * 8;
        self.connect_nodes(nodes).await;
        self.submit(0..slots, distinct).await;
        self.fleet.until(|fleet| fleet.starts.get() == u64::from(slots)).await;
        self.rate("durable submissions", self.submit(slots..slots + jobs, distinct)).await;
        report("controller resident MiB", self.usage().1);

        let mut handovers = Vec::new();
        for _ in 0..SAMPLES {
            let began = Instant::now();
            self.churn(1, 1).await;
            handovers.push(began.elapsed());
        }
        report("a freed GPU goes to the next job, ms", spread(handovers));
        self.rate("jobs started and completed", self.churn((jobs / 20).into(), WAVE.min(slots).into())).await;
        let last = self.cluster.out("sbatch --parsable -H --wrap true");
        report("squeue -j ID, ms", spread(self.time_command(&format!("squeue -j {last}")).await));
        report(
            "sbatch while 50 clients poll, ms",
            spread(self.time_under_polling("sbatch --gpus=1 --mem=1G --wrap true").await),
        );

        self.cluster.kill("slurmctld");
        let began = Instant::now();
        self.cluster.start_controller();
        assert_eq!(self.cluster.out(&format!("squeue -h -o %i -j {last}")), last);
        report("restart after kill -9, seconds", format!("{:.1}", began.elapsed().as_secs_f64()));
        report("controller resident MiB after it", self.usage().1);
        self.cluster.kill("slurmctld");
    }
}

fn main() {
    // `cargo test --all-targets` runs this without --bench, and then only tries it out.
    let has = |wanted: &str| std::env::args().any(|word| word == wanted);
    let mut sizes = std::env::args().filter_map(|word| word.parse().ok());
    let (nodes, jobs) = if has("--bench") { (10_000, 1_000_000) } else { (10, 1000) };
    let (nodes, jobs) = (sizes.next().unwrap_or(nodes), sizes.next().unwrap_or(jobs));
    service::raise_file_limit();
    println!("{nodes} modelled nodes, {jobs} pending jobs from {USERS} users");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    LocalSet::new().block_on(&runtime, Bench::start(nodes, has("guaranteed")).run(nodes, jobs, has("distinct")));
}
