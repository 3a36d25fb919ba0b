//! Resetting and testing a card, on the controller's order.
//!
//! Nothing of it is stored. After a restart the controller gives the order again, and the card is reset once more.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use conf::Config;
use gres::backend::Remedy;
use gres::backend::program::{self, Output};
use proto::device::CardOrder;
use proto::node::FromNode;
use tokio::sync::Mutex;

use super::host::{Event, Host};
use crate::devices::Tested;

const READINESS_POLL: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
enum RepairError {
    #[error("slurmd is stopping")]
    Stopping,
    #[error("{0} {1}")]
    Reset(PathBuf, program::Error),
    #[error("the driver does not list it")]
    Unlisted,
    #[error("{0}")]
    Faulty(String),
}

/// The answer to the last order about each card. Orders are carried out one at a time, as they came, since a reset
/// takes the driver from every card.
#[derive(Clone, Default)]
pub struct Repairs(Arc<Mutex<BTreeMap<String, Answer>>>);

struct Answer {
    order: u64,
    failure: Option<String>,
}

impl Repairs {
    /// Returns at once. An order that is repeated gets the same answer.
    pub fn carry_out(&self, host: &Arc<Host>, config: &Arc<Config>, node: &str, order: CardOrder) {
        let host = Arc::clone(host);
        let repair = Repair { config: Arc::clone(config), node: node.to_owned(), order: order.clone() };
        let repairs = self.clone();
        tokio::spawn(async move {
            let mut answers = repairs.0.lock().await;
            let failure = match answers.get(&order.card) {
                Some(answer) if answer.order == order.id => answer.failure.clone(),
                _ => match host.blocking(move |host| repair.run(host)).await {
                    Ok(()) => None,
                    Err(RepairError::Stopping) => return,
                    Err(cause) => Some(cause.to_string()),
                },
            };
            tracing::info!("{}: {}", order.card, failure.as_deref().unwrap_or("nothing more is found wrong"));
            answers.insert(order.card.clone(), Answer { order: order.id, failure: failure.clone() });
            let _ = host.events.send(Event::Forward(FromNode::CardRepaired { order, failure }));
        });
    }
}

struct Repair {
    config: Arc<Config>,
    node: String,
    order: CardOrder,
}

impl Repair {
    fn run(&self, host: &Host) -> Result<(), RepairError> {
        let card = &self.order.card;
        if self.order.reset {
            self.reset(host)?;
        }
        host.with(|it| Some(it.devices.was_reset(card))).ok_or(RepairError::Stopping)?;
        if !self.order.test {
            return Ok(());
        }
        self.await_readiness(host)?;
        let level = self.config.extras.repair.test_level;
        let test = host.with(|it| Some(it.devices.test_card(card, level))).ok_or(RepairError::Stopping)?;
        match test() {
            Tested::Failed(fault) => return Err(RepairError::Faulty(fault.text)),
            Tested::NotRun(cause) => tracing::info!("{card} has had no diagnostic: {cause}"),
            Tested::Passed => {}
        }
        // The diagnostic's load may have brought the fault back.
        self.await_readiness(host)
    }

    fn time_limit(&self) -> Duration {
        Duration::from_secs(self.config.extras.repair.reset_timeout_seconds.get().into())
    }

    fn reset(&self, host: &Host) -> Result<(), RepairError> {
        let mut command = match &self.config.extras.repair.reset_program {
            Some(program) => Command::new(program),
            None => {
                let mut command = Command::new("nvidia-smi");
                command.args(["--gpu-reset", "-i"]);
                command
            }
        };
        command.arg(&self.order.card).current_dir("/");
        command.env("SLURMD_NODENAME", &self.node).env("SLURM_CONF", &self.config.path);
        let _released = host.with(|it| Some(it.devices.let_go())).ok_or(RepairError::Stopping)?;
        tracing::info!("{} is reset", self.order.card);
        let outcome = program::run(&mut command, b"", self.time_limit()).map(with_cause).and_then(Output::success);
        outcome.map(drop).map_err(|cause| RepairError::Reset(command.get_program().into(), cause))
    }

    /// Links train, and the fabric registers a card, some time after its reset.
    fn await_readiness(&self, host: &Host) -> Result<(), RepairError> {
        let deadline = Instant::now() + self.time_limit();
        loop {
            let card = &self.order.card;
            let checked = host.with(|it| Some((it.devices.check_card(card), it.devices.report())));
            let (fault, report) = checked.ok_or(RepairError::Stopping)?;
            let is_late = Instant::now() >= deadline;
            match fault {
                Some(fault) if is_late || fault.remedy != Remedy::Wait => return Err(RepairError::Faulty(fault.text)),
                None if report.devices.iter().any(|device| device.card() == card) => return Ok(()),
                None if is_late => return Err(RepairError::Unlisted),
                _ => std::thread::sleep(READINESS_POLL),
            }
        }
    }
}

/// nvidia-smi says on its standard output why it has failed.
fn with_cause(mut output: Output) -> Output {
    if output.stderr.is_empty() {
        output.stderr = gres::backend::one_line(&String::from_utf8_lossy(&output.stdout));
    }
    output
}
