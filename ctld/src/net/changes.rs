//! Updates, holds and releases under job_submit.lua, which judges each target before the core acts on it.

use std::sync::Arc;

use proto::control::{JobAction, JobFilter, Outcome, Reply, Request, Settings, Target};
use proto::{Caller, Refusal, Response};
use trestle_core::Input;

use super::server::Server;
use super::users::User;
use crate::hooks::Proposal;

/// As the script sees an action, if it does. In Slurm a hold is a priority of 0, and a release one of `INFINITE`.
pub(super) fn proposal(action: &JobAction) -> Option<Proposal> {
    let priority = match action {
        JobAction::Update(settings) => return Some(Proposal { settings: settings.clone(), reaches_gang: false }),
        JobAction::Hold { .. } => 0,
        JobAction::Release => u32::MAX,
        _ => return None,
    };
    Some(Proposal { settings: vec![("Priority".to_owned(), priority.to_string())], reaches_gang: true })
}

/// One request, until it has been answered.
pub(super) struct Change<'a> {
    pub server: &'a Server,
    pub user: &'a User,
    pub caller: Arc<Caller>,
    pub filter: &'a JobFilter,
    pub action: &'a JobAction,
    /// What the script has to say.
    pub messages: &'a mut Vec<String>,
}

impl Change<'_> {
    pub async fn make(mut self, targets: &[Target], proposal: Proposal) -> Result<Response, Refusal> {
        if targets.is_empty() {
            return Err(Refusal::unknown_job().note("an update must name its jobs"));
        }
        let Server { script, hub, .. } = self.server;
        let asked = proposal.settings.clone();
        let verdicts = script.modify(hub, &self.user.script, &self.caller, targets, proposal, self.messages).await?;

        let mut outcomes = Vec::new();
        // Targets that the script has treated alike go to the core together.
        let mut groups: Vec<(Settings, Vec<Target>)> = Vec::new();
        for (target, verdict) in targets.iter().cloned().zip(verdicts) {
            match verdict {
                Err(refusal) => outcomes.push(Outcome { job: target.to_string(), refusal }),
                Ok(settings) => match groups.iter_mut().find(|(known, _)| *known == settings) {
                    Some((_, group)) => group.push(target),
                    None => groups.push((settings, vec![target])),
                },
            }
        }
        for (mut settings, mut group) in groups {
            // A hold or release goes ahead unless the script has put another priority in its place.
            let is_hold_kept = !matches!(self.action, JobAction::Update(_)) && settings.starts_with(&asked);
            if is_hold_kept {
                settings.drain(..asked.len());
            }
            if !is_hold_kept || !settings.is_empty() {
                let refused = self.ask_core(&group, JobAction::Update(settings)).await?;
                group.retain(|target| refused.iter().all(|outcome| outcome.job != target.to_string()));
                outcomes.extend(refused);
            }
            if is_hold_kept && !group.is_empty() {
                let action = self.action.clone();
                outcomes.extend(self.ask_core(&group, action).await?);
            }
        }
        Ok(Response::Control(Reply::Outcomes(outcomes)))
    }

    async fn ask_core(&mut self, targets: &[Target], action: JobAction) -> Result<Vec<Outcome>, Refusal> {
        let Server { hub, directory, closing, .. } = self.server;
        let request = Request::Jobs { targets: targets.to_vec(), filter: self.filter.clone(), action };
        directory.prepare(&self.caller, &request).await;
        let mut closing = closing.subscribe();
        let mut outbox = hub.routes.open_command();
        hub.input(Input::Request { client: outbox.id, caller: Arc::clone(&self.caller), request });
        loop {
            let response = tokio::select! {
                biased;
                response = outbox.messages.recv() => response,
                _ = closing.changed() => None,
            };
            match response.map(|response| *response) {
                Some(Response::Control(Reply::Outcomes(outcomes))) => return Ok(outcomes),
                Some(Response::Refused(refusal)) => return Err(refusal),
                Some(Response::Event(proto::control::Event::Message(text))) => self.messages.push(text),
                Some(Response::Event(_)) => {}
                Some(_) => return Ok(Vec::new()),
                None => return Err(super::server::stopping()),
            }
        }
    }
}
