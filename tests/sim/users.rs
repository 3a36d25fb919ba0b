//! What users and administrators do to a [`World`].

use std::sync::Arc;

use conf::Config;
use proto::accounting::{self, Change, Edit};
use proto::control::{Entity, JobAction, Reply, Request, Target, Verb};
use proto::{Batch, Caller, Component, JobId, JobOptions, JobState, Refusal, Resources, Response, Submission};
use trestle_core::{ClientId, Input, Job, Payload};

use crate::disk::Disk;
use crate::world::World;

pub const USERS: [&str; 3] = ["root", "first", "second"];

pub fn caller(user: &str) -> Arc<Caller> {
    let uid = USERS.iter().position(|known| *known == user).unwrap() as u32;
    Arc::new(Caller { uid, gid: uid, user: user.into(), group: user.into(), ..Caller::default() })
}

/// `Key=Value` words.
pub fn words(text: &str) -> Vec<(String, String)> {
    text.split_whitespace()
        .map(|word| word.split_once('=').unwrap())
        .map(|(key, value)| (key.into(), value.into()))
        .collect()
}

/// A batch job that runs for some seconds and succeeds, with some options of sbatch as `name=value` words.
pub fn job(seconds: u32, options: &str) -> Submission {
    let (mut resources, mut job) =
        (Resources::default(), JobOptions { name: format!("{seconds}:0"), ..JobOptions::default() });
    for (name, value) in words(options) {
        let (number, text) = (value.parse::<u32>().ok(), Some(value.clone()));
        match name.as_str() {
            "nodes" => (resources.min_nodes, resources.max_nodes) = (number, number),
            "cpus" => resources.cpus_per_task = number,
            "mem" => resources.mem_per_node = number.map(Into::into),
            "gres" => resources.gres = text,
            "nodelist" => resources.nodelist = text,
            "exclusive" => resources.exclusive = Some(String::new()),
            "time" => job.time_limit = number,
            "time-min" => job.time_min = number,
            "deadline" => job.deadline = value.parse().ok(),
            "partition" => job.partition = text,
            "account" => job.account = text,
            "borrow" => job.borrow = Some(value == "1"),
            "requeue" => job.requeue = Some(value == "1"),
            "qos" => job.qos = text,
            "array" => job.array = text,
            "dependency" => job.dependency = text,
            "licenses" => job.licenses = text,
            "reservation" => job.reservation = text,
            "service" => job.service = text,
            "replicas" => job.replicas = text,
            "ready" => job.ready = text,
            "max-nodes" => resources.max_nodes = number,
            "spares" => resources.spares = number,
            "expedite" => job.expedite = true,
            "max-restarts" => job.max_restarts = number,
            "hang-timeout" => job.hang_timeout = number,
            "comment" => job.comment = text,
            "status" => job.name = format!("{seconds}:{value}"),
            _ => panic!("no option {name}"),
        }
    }
    Submission { resources, options: job, ..Submission::default() }
}

/// The same with a component for each part of `options` between ` : `.
pub fn het_job(seconds: u32, options: &str) -> Submission {
    let mut parts = options.split(" : ").map(|options| job(seconds, options));
    let first = parts.next().unwrap();
    let later = parts.map(|part| Component {
        resources: part.resources,
        options: JobOptions { name: first.options.name.clone(), ..part.options },
    });
    Submission { components: later.collect(), ..first.clone() }
}

/// A quiet cluster, on which nothing fails unless a test makes it.
pub fn cluster(slurm_conf: &str) -> World {
    let common = "SelectType=select/cons_tres\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=100\nGresTypes=gpu\nSlurmdTimeout=0";
    World::new(Config::from_text(&format!("{common}\nMinJobAge=0\n{slurm_conf}")).unwrap(), 0, Disk::default())
}

impl World {
    pub fn send_submission(&mut self, user: &str, submission: &Submission) -> ClientId {
        let (client, caller) = (self.new_id(), caller(user));
        let payload = (submission.kind == proto::JobKind::Batch).then(|| Arc::new(Payload::new(Batch::default())));
        self.send(Input::Submit { client, caller, submission: Box::new(submission.clone()), payload });
        client
    }

    pub fn send_request(&mut self, user: &str, request: Request) -> ClientId {
        let client = self.new_id();
        self.send(Input::Request { client, caller: caller(user), request });
        client
    }

    pub fn send_action(&mut self, job: JobId, action: JobAction) -> ClientId {
        let targets = vec![Target { job, ..Target::default() }];
        self.send_request("root", Request::Jobs { targets, filter: Default::default(), action })
    }

    pub fn await_response(&mut self, client: ClientId) -> Response {
        let limit = self.now + 60_000;
        while !self.responses.contains_key(&client) {
            assert!(self.step(limit), "no answer came");
        }
        self.responses.remove(&client).unwrap().remove(0)
    }

    pub fn await_reply(&mut self, client: ClientId) -> Result<Reply, Refusal> {
        match self.await_response(client) {
            Response::Control(Reply::Outcomes(outcomes)) if !outcomes.is_empty() => Err(outcomes[0].refusal.clone()),
            Response::Control(reply) => Ok(reply),
            Response::Refused(refusal) => Err(refusal),
            other => panic!("{other:?} is no reply"),
        }
    }

    pub fn try_submit(&mut self, user: &str, submission: &Submission) -> Result<JobId, Refusal> {
        let client = self.send_submission(user, submission);
        self.await_reply(client)
            .map(|reply| if let Reply::Submitted(submitted) = reply { submitted.job } else { panic!("{reply:?}") })
    }

    /// Submits a job, and lets a second go by.
    pub fn submit(&mut self, seconds: u32, options: &str) -> JobId {
        let id = self.try_submit("first", &het_job(seconds, options)).unwrap();
        self.run_for(1);
        id
    }

    pub fn act(&mut self, job: JobId, action: JobAction) -> Result<(), Refusal> {
        let client = self.send_action(job, action);
        let reply = self.await_reply(client);
        self.run_for(1);
        reply.map(drop)
    }

    pub fn administer(&mut self, verb: Verb, entity: Entity, settings: &str) -> Result<Reply, Refusal> {
        let client = self.send_request("root", Request::Admin { verb, entity, settings: words(settings) });
        let reply = self.await_reply(client);
        self.run_for(1);
        reply
    }

    /// `sacctmgr add`.
    pub fn add(&mut self, entity: accounting::Entity, settings: &str) {
        let change =
            Change { edits: vec![Edit { entity, settings: words(settings), ..Edit::default() }], dry_run: false };
        let client = self.new_id();
        self.send(Input::Accounting { client, caller: caller("root"), change: Box::new(change) });
        let response = self.await_response(client);
        assert!(matches!(response, Response::Accounting(_)), "{response:?}");
    }

    pub fn job(&self, id: JobId) -> &Job {
        &self.snapshot.jobs.by_id()[&id]
    }

    pub fn state(&self, id: JobId) -> JobState {
        self.job(id).shown_state()
    }

    pub fn reason(&self, id: JobId) -> String {
        self.snapshot.reason(self.job(id)).to_string()
    }

    pub fn nodelist(&self, id: JobId) -> &str {
        self.job(id).run().map_or("", |run| &run.placement.nodelist)
    }

    pub fn why(&mut self, job: JobId) -> String {
        let client = self.send_request("first", Request::Why(Target { job, ..Target::default() }));
        let Ok(Reply::Lines(lines)) = self.await_reply(client) else { panic!("no explanation") };
        lines.join("\n")
    }
}
