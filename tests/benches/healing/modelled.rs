//! One job on modelled nodes, which hold real connections, keep their leases and run no process.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use harness::Cluster;
use proto::control::{self, Reply};
use proto::device::{DeviceReport, Hardware, Health, NodeReport};
use proto::node::{FromNode, Registration, StepEnd, ToNode};
use proto::restart::Resumption;
use proto::transport::{Auth, Backoff, Dialer, Key, Link, Opening, Result};
use proto::{Request, Response, StepId, StepRequest};
use tokio::sync::Notify;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{LocalSet, spawn_blocking, spawn_local};

use crate::lease::Lease;

const SPARE_NODES: u32 = 3;

enum Fault {
    Gpu,
    Silence,
}

#[derive(Default)]
struct Fleet {
    welcomed: Cell<u32>,
    short_leases: Cell<u32>,
    /// On how many nodes each step has started.
    starts: RefCell<BTreeMap<StepId, u32>>,
    news: Notify,
}

fn report(health: Health) -> NodeReport {
    let gpu = |index| DeviceReport {
        name: "gpu".into(),
        id: format!("/dev/nvidia{index}"),
        files: vec![format!("/dev/nvidia{index}")],
        health: if index == 0 { health } else { Health::Healthy },
        ..DeviceReport::default()
    };
    let hardware = Hardware {
        boards: 1,
        sockets: 2,
        cores_per_socket: 32,
        threads_per_core: 1,
        memory_mb: 800_000,
        tmp_disk_mb: 0,
    };
    NodeReport { hardware, devices: (0..8).map(gpu).collect(), ..NodeReport::default() }
}

impl Fleet {
    async fn until(&self, is_met: impl Fn(&Self) -> bool) {
        while !is_met(self) {
            self.news.notified().await;
        }
    }

    async fn until_started(&self, step: StepId, nodes: u32) {
        self.until(|fleet| fleet.starts.borrow().get(&step) == Some(&nodes)).await;
    }

    async fn serve(&self, mut link: Link, name: String, mut faults: UnboundedReceiver<Fault>) -> Result<()> {
        let born = Instant::now();
        let now = || born.elapsed().as_millis() as i64;
        let mut lease = Lease::default();
        let mut next_beat = tokio::time::Instant::now();
        let mut is_short = false;
        let beat = Some(lease.beat(now()));
        let registration = Registration { name, beat, report: report(Health::Healthy), ..Registration::default() };
        link.writer.send(&FromNode::Register(Box::new(registration))).await?;
        loop {
            let period = Duration::from_millis(lease.last_renewal.as_ref().map_or(1000, |it| it.timing().beat_ms()));
            next_beat = next_beat.min(tokio::time::Instant::now() + period);
            tokio::select! {
                message = link.reader.receive::<ToNode>() => match message? {
                    ToNode::Welcome { .. } => self.welcomed.set(self.welcomed.get() + 1),
                    ToNode::Renew(renewal) => {
                        let wants_beat = renewal.wants_beat;
                        if renewal.timeout_secs == 20 && !std::mem::replace(&mut is_short, true) {
                            self.short_leases.set(self.short_leases.get() + 1);
                        }
                        lease.renew(now(), *renewal);
                        if wants_beat || lease.has_new_terms(now()) {
                            next_beat = tokio::time::Instant::now();
                        }
                    }
                    ToNode::StartStep(start) => *self.starts.borrow_mut().entry(start.step.step).or_default() += 1,
                    ToNode::EndStep { step, .. } => {
                        link.writer.send(&FromNode::StepEnded(Box::new(StepEnd { step, ..StepEnd::default() }))).await?;
                    }
                    ToNode::EndJob { job, .. } => link.writer.send(&FromNode::JobReleased { job, epilog_failure: None }).await?,
                    _ => continue,
                },
                () = tokio::time::sleep_until(next_beat) => {
                    next_beat = tokio::time::Instant::now() + period;
                    link.writer.send(&FromNode::Heartbeat { load: 0, free_memory_mb: 0, beat: Some(lease.beat(now())) }).await?;
                }
                Some(fault) = faults.recv() => match fault {
                    Fault::Gpu => link.writer.send(&FromNode::Report(Box::new(report(Health::Failed)))).await?,
                    Fault::Silence => std::future::pending().await,
                },
            }
            self.news.notify_one();
        }
    }
}

/// Asks for each step in turn, as srun does.
async fn srun(dialer: Dialer, job: u32) -> Result<()> {
    let mut link = dialer.link().await.expect("the controller answers");
    let user = nix::unistd::getuid().as_raw();
    link.writer.queue(&Opening::Command { uid: user, gid: nix::unistd::getgid().as_raw(), host: "login".into() })?;
    let mut request = StepRequest { job, auto_resume: true, request_id: 1, ..StepRequest::default() };
    for step in 0.. {
        link.writer.send(&Request::Control(control::Request::CreateStep(Box::new(request.clone())))).await?;
        loop {
            match link.reader.receive().await? {
                Response::Control(Reply::Step(_)) => break,
                Response::Refused(refusal) => panic!("{refusal:?}"),
                _ => {}
            }
        }
        request.request_id += 1;
        request.resumes = Some(Box::new(Resumption { step, suspicion: None }));
    }
    Ok(())
}

async fn run(nodes: u32, with_silence: bool) -> Vec<(&'static str, Duration)> {
    let all = nodes + SPARE_NODES;
    let mut cluster =
        Cluster::builder().conf("GresTypes=gpu\nSelectTypeParameters=CR_Core_Memory\nSlurmdTimeout=300").prepare();
    let layout = format!(
        "NodeName=n[1-{all}] Sockets=2 CoresPerSocket=32 RealMemory=800000 Gres=gpu:8\nPartitionName=main Nodes=ALL Default=YES\n"
    );
    cluster.write("etc/slurm.conf", &(cluster.read("etc/slurm.conf") + &layout));
    cluster.start_controller();
    let config = conf::ClientConfig::load_from(&cluster.path("etc/slurm.conf")).expect("the configuration loads");
    let key = Key::from_file(&config.key_file()).expect("the key is readable");
    let dialer =
        Dialer::new(vec![("127.0.0.1".into(), config.slurmctld_port)], Auth::Key(key), Duration::from_secs(60));

    let fleet = Rc::new(Fleet::default());
    let mut faults: Vec<UnboundedSender<Fault>> = Vec::new();
    for number in 1..=all {
        let link = dialer.node_link(&mut Backoff::up_to(Duration::from_secs(1))).await;
        let (sender, receiver) = unbounded_channel();
        let fleet = fleet.clone();
        faults.push(sender);
        spawn_local(async move { fleet.serve(link, format!("n{number}"), receiver).await });
    }
    fleet.until(|fleet| fleet.welcomed.get() == all).await;
    let job = cluster.out(&format!("sbatch --parsable -N{nodes} --ntasks-per-node=8 --gpus-per-node=8 --wrap true"));
    fleet.until_started(StepId::Batch, 1).await;
    spawn_local(srun(dialer, job.parse().expect("a job id")));
    fleet.until_started(StepId::Number(0), nodes).await;
    fleet.until(|fleet| fleet.short_leases.get() == nodes).await;

    let mut times = Vec::new();
    for (what, step) in ["State=DOWN", "a GPU fails", "silence"].into_iter().zip(1..if with_silence { 4 } else { 3 }) {
        let began = Instant::now();
        match step {
            1 => {
                let mut command = cluster.command("scontrol");
                command.args(["update", "NodeName=n2", "State=DOWN", "Reason=fault"]);
                spawn_blocking(move || command.status());
            }
            2 => faults[2].send(Fault::Gpu).expect("the node runs"),
            _ => faults[3].send(Fault::Silence).expect("the node runs"),
        }
        fleet.until_started(StepId::Number(step), nodes).await;
        times.push((what, began.elapsed()));
    }
    cluster.kill("slurmctld");
    times
}

/// From each kind of fault until every node has been told to start the next step.
pub fn measure(nodes: u32, with_silence: bool) -> Vec<(&'static str, Duration)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    LocalSet::new().block_on(&runtime, run(nodes, with_silence))
}
