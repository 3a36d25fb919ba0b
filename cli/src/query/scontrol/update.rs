//! `scontrol update`, `create`, `delete` and `power`.

use proto::control::{Entity, JobAction, JobFilter, Request, Settings, Verb};

use super::session::{Keyword, Session};
use super::settings::{Change, Subject};
use super::{keys, power, reservation, resize, steer};
use crate::command::Outcome;
use crate::failure::Failure;
use crate::query::selection;
use crate::text::Clock;

pub(super) fn change(session: &mut Session, verb: Verb, words: &[String]) -> Outcome {
    if verb == Verb::Update && words.first().is_some_and(|word| power::is_exclusion(word)) {
        return power::change_exclusions(session, words);
    }
    let Change { subject, name, mut settings } = Change::parse(words, Clock::from_environment().now())?;
    if let Subject::Other(entity) = subject {
        keys::spell_out(entity, &mut settings);
    }
    if verb == Verb::Update && settings.is_empty() {
        return Err(Failure::plain("No changes specified"));
    }
    match (subject, name) {
        (Subject::Job, Some((key, jobs))) if verb == Verb::Update => update_jobs(session, &key, &jobs, settings),
        (Subject::Job, _) => {
            let noun = if verb == Verb::Create { "creation" } else { "deletion" };
            Err(Failure::plain(format!("Invalid {noun} entity: job")).note("use sbatch and scancel"))
        }
        (Subject::Other(entity), name) => administer(session, verb, entity, name.into_iter().chain(settings).collect()),
    }
}

/// `UserID=` narrows the choice of jobs; it is no setting.
fn update_jobs(session: &mut Session, key: &str, jobs: &str, mut settings: Settings) -> Outcome {
    let user =
        settings.iter().position(|(key, _)| Keyword("UserID", 4).matches(key)).map(|place| settings.remove(place).1);
    let uid = |user: String| selection::uid(&user).ok_or_else(|| Failure::error(format!("Invalid UserID: {user}")));
    let mut filter = JobFilter { uids: user.map(uid).transpose()?.into_iter().collect(), ..JobFilter::default() };
    let targets = if key == "JobName" {
        filter.names.push(jobs.to_owned());
        steer::named_jobs(session, &filter)?
    } else if key == "StepId" {
        steer::steps(session, jobs)?
    } else {
        steer::targets(jobs)?
    };
    let settings = keys::of_a_job(settings)?;
    let is_resize = resize::is_asked_for(&settings);
    let status = steer::apply(session, targets.clone(), filter, JobAction::Update(settings))?;
    if is_resize && status == 0 {
        resize::write_scripts(session, targets)?;
    }
    Ok(status)
}

fn administer(session: &mut Session, verb: Verb, entity: Entity, settings: Settings) -> Outcome {
    if entity == Entity::Reservation {
        return reservation::change(session, verb, settings);
    }
    let noun = format!("{entity:?}").to_lowercase();
    let lead = match (verb, entity) {
        (Verb::Create, _) => format!("Error creating the {noun}"),
        (Verb::Update, _) => "slurm_update error".to_owned(),
        (Verb::Delete, _) => {
            format!("delete_{noun} {}", settings.first().map(|(key, name)| format!("{key}={name}")).unwrap_or_default())
        }
    };
    session.control(Request::Admin { verb, entity, settings }, &lead)?.into_iter().for_each(crate::failure::warn);
    Ok(0)
}
