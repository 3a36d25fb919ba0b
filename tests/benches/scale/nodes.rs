//! Modelled nodes: each holds a real, authenticated connection and runs no process.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use proto::StepKey;
use proto::device::{DeviceReport, Hardware, NodeReport};
use proto::node::{FromNode, Registration, StepEnd, ToNode};
use proto::transport::{Backoff, Dialer, Link, Result};
use tokio::sync::Notify;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

pub const HARDWARE: &str = "Sockets=2 CoresPerSocket=32 ThreadsPerCore=1 RealMemory=8000000 Gres=gpu:8";

/// What all the nodes run, the oldest first.
#[derive(Default)]
pub struct Fleet {
    running: RefCell<VecDeque<(UnboundedSender<StepKey>, StepKey)>>,
    pub welcomed: Cell<u32>,
    pub starts: Cell<u64>,
    pub news: Notify,
}

impl Fleet {
    pub fn add_node(self: &Rc<Self>, dialer: Dialer, name: String) {
        let fleet = self.clone();
        tokio::task::spawn_local(async move {
            let link = dialer.node_link(&mut Backoff::up_to(std::time::Duration::from_secs(1))).await;
            // The benchmark ends by restarting the controller, and the nodes stay away then.
            let _ = fleet.serve(link, name, unbounded_channel()).await;
        });
    }

    /// Ends the job that has run longest.
    pub fn finish_one(&self) {
        let (node, step) = self.running.borrow_mut().pop_front().expect("a job runs");
        node.send(step).expect("its node is connected");
    }

    pub async fn until(&self, is_met: impl Fn(&Self) -> bool) {
        while !is_met(self) {
            self.news.notified().await;
        }
    }

    async fn serve(
        &self,
        mut link: Link,
        name: String,
        ends: (UnboundedSender<StepKey>, UnboundedReceiver<StepKey>),
    ) -> Result<()> {
        let (end, mut ended) = ends;
        link.writer
            .send(&FromNode::Register(Box::new(Registration { name, report: report(), ..Registration::default() })))
            .await?;
        loop {
            tokio::select! {
                message = link.reader.receive::<ToNode>() => match message? {
                    ToNode::Welcome { .. } => self.welcomed.set(self.welcomed.get() + 1),
                    ToNode::StartStep(start) => {
                        self.running.borrow_mut().push_back((end.clone(), start.step));
                        self.starts.set(self.starts.get() + 1);
                    }
                    ToNode::EndJob { job, .. } => link.writer.send(&FromNode::JobReleased { job, epilog_failure: None }).await?,
                    _ => continue,
                },
                Some(step) = ended.recv() => {
                    link.writer.queue(&FromNode::StepEnded(Box::new(StepEnd { step, ..StepEnd::default() })))?;
                    link.writer.send(&FromNode::JobReleased { job: step.job, epilog_failure: None }).await?;
                }
            }
            self.news.notify_one();
        }
    }
}

fn report() -> NodeReport {
    let gpu = |index| DeviceReport {
        name: "gpu".into(),
        id: format!("/dev/nvidia{index}"),
        files: vec![format!("/dev/nvidia{index}")],
        ..DeviceReport::default()
    };
    let hardware = Hardware {
        boards: 1,
        sockets: 2,
        cores_per_socket: 32,
        threads_per_core: 1,
        memory_mb: 8_000_000,
        tmp_disk_mb: 0,
    };
    NodeReport { hardware, devices: (0..8).map(gpu).collect(), ..NodeReport::default() }
}
