//! The state machine's face. `Core` routes each input to the owner or the flow that deals with it.
//!
//! An input changes the state at once and notes what has to be looked at again. [`Core::advance`] then does that work in
//! slices, and [`Core::take_output`] hands over what must be stored and what may be sent once it is.

use std::collections::VecDeque;
use std::sync::Arc;

use conf::Config;
use proto::control::{Entity, Reply, Request};
use proto::{Caller, Refusal};
use sha2::{Digest, Sha256};

use crate::accounts::{Draft, RestoreError};
use crate::flows::audit::{AuditError, audit};
use crate::flows::batches::Batch;
use crate::flows::chores::{Chore, Chores};
use crate::flows::settle::settle;
use crate::flows::{
    accounts, actions, admin, amend, crontabs, node_loss, node_messages, restore, schedule, services, step_requests,
    submit, time, triggers, watch, why,
};
use crate::io::{ClientId, Input, Millis, Output};
use crate::owners::Owners;
use crate::refusal::Refused;
use crate::saved::Saved;
use crate::snapshot::Snapshot;

const TIMERS_PER_SLICE: usize = 500;

pub struct Core {
    owners: Owners,
    /// Requests that take more than one slice. They take turns.
    batches: VecDeque<Batch>,
    /// Questions about the whole queue that came while it was being filled after a restart.
    postponed: VecDeque<(ClientId, Input)>,
    /// Whether the output holds a slice of a batch. The next waits until that is taken, so the core cannot run ahead of
    /// the disk and make a commit that keeps everybody waiting.
    has_sliced: bool,
    /// The same for a slice of the notices to one job's many victims.
    has_given_notice: bool,
    /// Submissions with `--immediate` that wait for backfill.
    unanswered: Vec<submit::Unanswered>,
    chores: Chores,
    token_key: [u8; 32],
    nodes_secret: [u8; 32],
}

impl Core {
    pub fn new(config: Arc<Config>, saved: Saved, now: Millis) -> Result<Self, RestoreError> {
        let token_key = Sha256::new().chain_update(&saved.secret).chain_update("tokens").finalize().into();
        let nodes_secret = crate::nodes::contact::nodes_secret(&saved.secret);
        let edited: Vec<String> = saved.partitions.iter().map(|edits| edits.name.clone()).collect();
        let mut owners = restore::build(config, saved, now)?;
        for name in edited {
            let text = format!("partition {name} is as scontrol left it; scontrol reconfigure returns to slurm.conf");
            owners.cx.log_info(text);
        }
        restore::take_up_work(&mut owners);
        Ok(Self {
            owners,
            batches: VecDeque::new(),
            postponed: VecDeque::new(),
            has_sliced: false,
            has_given_notice: false,
            unanswered: Vec::new(),
            chores: Chores::default(),
            token_key,
            nodes_secret,
        })
    }

    pub fn handle(&mut self, now: Millis, input: Input) {
        if self.owners.scheduler.is_filling()
            && let Some(client) = restore::asks_of_whole_queue(&input)
        {
            return self.postponed.push_back((client, input));
        }
        if let Input::ClientGone(gone) = input {
            self.postponed.retain(|(client, _)| *client != gone);
        }
        let core = &mut self.owners;
        time::set_clock(core, now);
        match input {
            Input::Request { client, caller, request: Request::Jobs { targets, filter, action } } => {
                match Batch::new(core, client, &caller, targets, filter, action) {
                    Ok(batch) => {
                        let unfinished = batch.go_on(core);
                        self.has_sliced |= unfinished.is_some();
                        self.batches.extend(unfinished);
                    }
                    Err(refusal) => core.cx.answer(client, Err(refusal)),
                }
            }
            Input::Request { client, caller, request: Request::Admin { verb, entity: Entity::Node, settings } } => {
                match admin::check_admin(core, &caller) {
                    Ok(()) => self.chores.add(core, Some(client), Chore::Nodes { caller, verb, settings }),
                    Err(refusal) => core.cx.answer(client, Err(refusal)),
                }
            }
            Input::Request { client, caller, request } => {
                if let Some(answer) = route(core, client, &caller, request).transpose() {
                    core.cx.answer(client, answer);
                }
            }
            Input::Submit { client, caller, submission, payload } => {
                self.unanswered.extend(submit::submit(core, client, &caller, *submission, payload))
            }
            Input::Crontab { client, owner, update, payloads } => {
                let outcome = crontabs::replace(core, &owner, *update, payloads);
                core.cx.answer(client, outcome.map(|()| Reply::Done));
            }
            Input::Accounting { client, caller, change } => accounts::request(core, client, &caller, &change, None),
            Input::Drafted { client, caller, change, drafted } => {
                accounts::request(core, client, &caller, &change, Some(*drafted))
            }
            Input::Import { client, step } => crate::flows::import::request(core, client, step),
            Input::Amend { client, caller, checked } => amend::store(core, client, &caller, *checked),
            Input::Reconfigure { client, config } => self.chores.add(core, client, Chore::Reconfigure(config)),
            Input::Identities(findings) => accounts::learn_identities(core, findings),
            Input::ClientGone(client) => {
                self.unanswered.iter_mut().for_each(|submission| submission.client_gone(client));
                watch::client_gone(core, client);
            }
            Input::Node { session, message } => node_messages::receive(core, session, message),
            Input::NodeHungUp(session) => core.nodes.hung_up(session),
            Input::NodeGone(session) => node_loss::session_gone(core, session),
            Input::PrologDone { job, failure } => node_messages::controller_prolog_done(core, job, failure),
        }
        settle(core);
    }

    /// Fires the timers that are due and schedules for one slice. True if there is more to do at once.
    pub fn advance(&mut self, now: Millis) -> bool {
        if !self.owners.scheduler.is_filling()
            && let Some((_, input)) = self.postponed.pop_front()
        {
            self.handle(now, input);
        }
        let core = &mut self.owners;
        time::set_clock(core, now);
        self.chores.go_on(core);
        for _ in 0..TIMERS_PER_SLICE {
            let Some(timer) = core.cx.timers.pop_due(core.cx.now) else { break };
            time::fire(core, timer);
        }
        time::forget_expired(core);
        if !self.has_sliced
            && let Some(batch) = self.batches.pop_front()
        {
            self.has_sliced = true;
            self.batches.extend(batch.go_on(core));
        }
        settle(core);
        let may_schedule = self.may_schedule();
        let core = &mut self.owners;
        if may_schedule {
            schedule::slice(core, !self.unanswered.is_empty());
            self.has_given_notice = core.scheduler.is_half_done();
            self.unanswered = self.unanswered.drain(..).filter_map(|submission| submission.go_on(core)).collect();
        }
        core.nodes.run_power_programs(&mut core.cx);
        settle(core);
        self.next_wakeup().is_some_and(|time| time <= now)
    }

    /// When [`Self::advance`] next has something to do, if no input comes first and no output is taken.
    pub fn next_wakeup(&self) -> Option<Millis> {
        let may_slice = !self.batches.is_empty() && !self.has_sliced;
        if may_slice || self.owners.jobs.has_work() || !self.postponed.is_empty() {
            return Some(0);
        }
        if self.chores.are_due() {
            return Some(self.owners.cx.now_ms);
        }
        let timer = self.owners.cx.timers.next().map(|time| time.saturating_mul(1000));
        let scheduling = if self.unanswered.is_empty() { self.owners.scheduler.next_work() } else { Some(0) };
        if self.may_schedule() { timer.into_iter().chain(scheduling).min() } else { timer }
    }

    /// If not, that changes only after the output has been taken.
    fn may_schedule(&self) -> bool {
        !self.has_given_notice && !self.chores.hold_up_starts()
    }

    /// Tells how long the last [`Self::advance`] took. Backfill rests in proportion.
    pub fn note_cycle(&mut self, micros: u64) {
        if self.owners.scheduler.end_slice(self.owners.cx.now_ms, micros) {
            let stats = &mut self.owners.cx.stats;
            stats.cycles += 1;
            stats.total_cycle_micros += micros;
            stats.last_cycle_micros = micros;
            stats.max_cycle_micros = stats.max_cycle_micros.max(micros);
        }
    }

    /// Follows a step of the host's clock, so that it counts as no time run, silent or idle. Times that users have
    /// named, such as `--begin` and reservations, stay. Call it before giving the core any time by the new clock.
    pub fn follow_clock(&mut self, step_ms: Millis) {
        time::follow_clock(&mut self.owners, step_ms);
    }

    /// Tells triggers that this controller has begun to serve.
    pub fn took_control(&mut self, is_primary: bool) {
        triggers::took_control(&mut self.owners, is_primary);
    }

    /// Stops planning starts that are only shown. On a virtual clock, their rest would be over at every event.
    pub fn forgo_estimates(&mut self) {
        self.owners.scheduler.forgo_estimates();
    }

    /// What a change by sacctmgr can be worked out from on another thread, to come back as [`Input::Drafted`].
    pub fn draft(&self, caller: &Caller, now: Millis) -> Draft {
        let policy = &self.owners.admission;
        policy.ledger.draft(caller, policy.owns_cluster(caller), now.div_euclid(1000))
    }

    pub fn take_output(&mut self) -> Output {
        self.chores.allow_next_slice();
        self.owners.save();
        self.has_sliced = false;
        self.has_given_notice = false;
        std::mem::take(&mut self.owners.cx.output)
    }

    pub fn snapshot(&self) -> Snapshot {
        let Owners { jobs, nodes, capacity, admission, scheduler, steps, cx, config, started, .. } = &self.owners;
        Snapshot {
            config: config.clone(),
            started: *started,
            token_key: self.token_key,
            nodes_secret: self.nodes_secret,
            jobs: (**jobs).clone(),
            steps: (**steps).clone(),
            services: (*self.owners.services).clone(),
            nodes: (**nodes).clone(),
            cluster: capacity.cluster().clone(),
            kept: capacity.publish_kept(),
            reservations: capacity.reservations().clone(),
            licenses: capacity.licenses().clone(),
            policy: (**admission).clone(),
            queue: (**scheduler).clone(),
            stats: crate::model::Stats { is_sweeping: scheduler.is_backfilling(), ..cx.stats },
            stats_at_reset: cx.stats_at_reset,
            triggers: (*self.owners.triggers).clone(),
        }
    }

    /// Names the first index that differs from a recomputation. It costs a pass over everything, so it is for tests.
    pub fn audit(&mut self) -> Result<(), AuditError> {
        if self.chores.is_under_way() { Ok(()) } else { audit(&mut self.owners) }
    }
}

/// No reply means that it has been sent, or will be later.
fn route(core: &mut Owners, client: ClientId, caller: &Caller, request: Request) -> Result<Option<Reply>, Refusal> {
    let done = |()| Some(Reply::Done);
    match request {
        Request::Watch { job } => watch::request(core, client, caller, job).map(|()| None),
        Request::Complete { job, exit } => actions::complete(core, caller, job, exit).map(Some),
        Request::CreateStep(request) => Ok(step_requests::create(core, client, caller, *request)?.map(Reply::Step)),
        Request::AttachStep { job, step } => step_requests::attach(core, caller, job, step).map(Some),
        Request::AwaitSteps { job } => step_requests::await_steps(core, client, caller, job).map(|()| None),
        Request::StepUsage { job, step } => {
            let (job, _) = actions::managed_job(core, caller, job)?;
            let step = core.steps.running(&job, step)?;
            core.steps.polls.begin(&mut core.cx, &core.nodes, client, &step);
            Ok(None)
        }
        Request::Why(target) => why::why(core, client, caller, &target),
        Request::Admin { verb, entity, settings } => admin::administer(core, caller, verb, entity, &settings).map(Some),
        Request::SuspendExclusions(settings) => admin::change_exclusions(core, caller, &settings).map(Some),
        Request::DrainDevice { node, device, reason } => {
            admin::drain_device(core, caller, &node, device, reason).map(done)
        }
        Request::Service { uid, name, action } => services::act(core, caller, (uid, name), action).map(done),
        Request::RevokeTokens { uid } => core.admission.revoke_tokens(&mut core.cx, caller, uid).map(done),
        Request::SetTrigger(trigger) => triggers::set(core, caller, *trigger).map(done),
        Request::ClearTriggers(choice) => triggers::clear(core, caller, &choice).map(done),
        Request::ResetStatistics => admin::reset_statistics(core, caller).map(done),
        Request::Shutdown { nodes } => admin::shut_down(core, client, caller, nodes).map(|()| None),
        _ => Err(Refused::UnknownRequest.note("the controller is older than this command")),
    }
}
