//! `trestle service`: lists services and their endpoints, and scales or stops one.

use std::time::Duration;

use itertools::Itertools;
use proto::JobState;
use proto::control::Request;
use proto::service::{ReplicaInfo, ServiceAction, ServiceInfo, ServiceQuery};

use super::controller::Controller;
use super::document::Syntax;
use super::selection;
use crate::command::{Outcome, print};
use crate::failure::Failure;
use crate::text::{aligned, clean};

const POLL_PERIOD: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub(crate) struct Service {
    #[command(subcommand)]
    action: Action,
    /// This user's services, in place of your own; list shows everyone's without it
    #[arg(short, long, value_name = "USER", global = true)]
    user: Option<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List services, with how many replicas are ready
    List {
        /// Print no header
        #[arg(long)]
        noheader: bool,
        /// Print JSON, with each replica
        #[arg(long)]
        json: bool,
    },
    /// Print host:port for each replica that is ready
    Endpoints {
        /// Wait until there is one
        #[arg(long)]
        wait: bool,
        name: String,
    },
    /// Set the number of replicas
    Scale {
        name: String,
        #[arg(value_name = "N")]
        count: u32,
    },
    /// Cancel the replicas, and forget the service
    Stop { name: String },
}

const DETAILS: &str = "\
Examples:
  sbatch --service=chat --replicas=3 --ready=http:/health -G1 serve.sh
  trestle service endpoints --wait chat
  trestle service scale chat 5";

const HEADER: [&str; 9] = ["NAME", "USER", "VERSION", "REPLICAS", "RUNNING", "READY", "RESTARTS", "JOBS", "NOTE"];

impl Service {
    pub fn run(self) -> Outcome {
        let find = |user: &String| selection::uid(user).ok_or_else(|| Failure::error(format!("Invalid user: {user}")));
        let named_uid = self.user.as_ref().map(find).transpose()?;
        let uid = named_uid.unwrap_or_else(selection::own_uid);
        let mut controller = Controller::new()?;
        match self.action {
            Action::List { noheader, json } => {
                let services = controller.services(ServiceQuery { uid: named_uid, name: None })?;
                if json {
                    print(Syntax::JSON.text(&json::services(&services)))?;
                } else {
                    let header = (!noheader).then(|| HEADER.map(str::to_owned));
                    let rows: Vec<_> = header.into_iter().chain(services.iter().map(row)).collect();
                    print(aligned(&rows).map(|line| line + "\n").collect::<String>())?;
                }
            }
            Action::Endpoints { wait, name } => print(endpoints(&mut controller, uid, name, wait)?)?,
            Action::Scale { name, count } => {
                controller.control(Request::Service { uid, name, action: ServiceAction::Scale(count) })?;
            }
            Action::Stop { name } => {
                controller.control(Request::Service { uid, name, action: ServiceAction::Stop })?;
            }
        }
        Ok(0)
    }
}

fn endpoints(controller: &mut Controller, uid: u32, name: String, wait: bool) -> Result<String, Failure> {
    let query = ServiceQuery { uid: Some(uid), name: Some(name) };
    loop {
        let services = controller.services(query.clone())?;
        let lines: String =
            services.iter().flat_map(ServiceInfo::endpoints).map(|it| format!("{}\n", clean(it))).collect();
        if !wait || !lines.is_empty() {
            return Ok(lines);
        }
        std::thread::sleep(POLL_PERIOD);
    }
}

fn row(service: &ServiceInfo) -> [String; HEADER.len()] {
    let replicas = &service.replicas;
    let count = |is_counted: &dyn Fn(&ReplicaInfo) -> bool| replicas.iter().filter(|it| is_counted(it)).count();
    let old = count(&|replica| replica.version != service.version);
    let waits = replicas.iter().filter_map(|replica| replica.reason.as_ref()).sorted().dedup_with_count();
    let mut notes: Vec<String> = waits.map(|(count, reason)| format!("{count} waiting ({reason})")).collect();
    if old > 0 {
        notes.push(format!("{old} of an earlier version"));
    }
    let jobs = conf::units::format_indexes(replicas.iter().map(|replica| replica.job));
    [
        service.name.clone(),
        service.user.clone(),
        service.version.to_string(),
        if service.is_on_every_node { "all".to_owned() } else { (replicas.len() - old).to_string() },
        count(&|replica| replica.state == JobState::Running).to_string(),
        service.endpoints().count().to_string(),
        replicas.iter().map(|replica| u64::from(replica.restarts)).sum::<u64>().to_string(),
        if jobs.is_empty() { "-".to_owned() } else { jobs },
        notes.join("; "),
    ]
}
