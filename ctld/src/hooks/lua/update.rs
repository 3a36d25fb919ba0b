//! Showing the words of `scontrol update` to `slurm_job_modify` as a `job_desc`, and taking its amendments back.

use std::sync::Arc;

use job::{Change, Facts, JobOption, Kind, Value};
use proto::control::{Settings, Target};
use proto::{Caller, Component, Refusal, Submission};
use scripting::constants::{INFINITE, NICE_OFFSET, NO_VAL, NO_VAL16};
use trestle_core::{BY_SITE, Job, Snapshot};

use super::descriptor::{Descriptor, Given, Occasion};
use super::fields::{self, Datum};
use super::interpreter::Interpreter;

/// What the script may set in anyone's update, though only an operator may ask for it.
const OF_THE_SITE: [&str; 2] = ["admin_comment", "site_factor"];

/// A change that someone asks for.
pub(crate) struct Proposal {
    pub settings: Settings,
    /// It is made to all of a heterogeneous job, whichever component is named.
    pub reaches_gang: bool,
}

/// The script is called for each of the target's jobs, and the change is refused if it is for any.
pub(super) fn review(
    interpreter: &Interpreter,
    snapshot: &Snapshot,
    caller: &Arc<Caller>,
    target: &Target,
    proposal: &Proposal,
) -> Result<Settings, Refusal> {
    let mut settings = proposal.settings.clone();
    if target.step.is_some() {
        return Ok(settings);
    }
    for job in jobs_of(snapshot, target, proposal)? {
        // The script could tell the caller about the job.
        snapshot.policy.authority(caller, job).ok_or_else(Refusal::access_denied)?;
        let descriptor = describe(&settings, caller, job)?;
        interpreter.modify(snapshot, caller, &descriptor, job)?;
        let (amended, changed) = descriptor.finish();
        for name in changed {
            amend(&mut settings, &amended, name);
        }
    }
    let was_asked = |name: &str| proposal.settings.iter().any(|(key, _)| lua_name(key) == Some(name));
    let is_of_site = |key: &str| lua_name(key).is_some_and(|name| OF_THE_SITE.contains(&name) && !was_asked(name));
    let of_site: Settings = settings.extract_if(.., |(key, _)| is_of_site(key)).collect();
    if !of_site.is_empty() {
        settings.push((BY_SITE.to_owned(), String::new()));
        settings.extend(of_site);
    }
    Ok(settings)
}

fn jobs_of<'a>(snapshot: &'a Snapshot, target: &Target, proposal: &Proposal) -> Result<Vec<&'a Arc<Job>>, Refusal> {
    let jobs = &snapshot.jobs;
    let task = target.tasks.as_ref().and_then(|index| jobs.array_task(target.job, index.parse().ok()?));
    let one = target.offset.and_then(|offset| jobs.component(target.job, offset)).or(task);
    let mut records = one.map_or_else(|| jobs.records(target.job), |job| vec![job]);
    // A job that is not yet published is refused here, or it could be changed unseen.
    let first = *records.first().ok_or_else(Refusal::unknown_job)?;
    if proposal.reaches_gang && first.gang().len() > 1 {
        records = jobs.gang(first).collect();
    }
    records.dedup_by(|one, other| Arc::ptr_eq(&one.spec, &other.spec));
    Ok(records)
}

fn lua_name(key: &str) -> Option<&'static str> {
    job::with_update_key(key)?.lua_name()
}

/// A value that cannot be shown to the script is refused, lest the core take it unseen.
fn describe(settings: &Settings, caller: &Arc<Caller>, job: &Arc<Job>) -> Result<Descriptor, Refusal> {
    let facts = Facts {
        now: crate::clock::now_seconds(),
        counted_from: job.run().map(|run| run.start + run.suspended_seconds),
        ..Facts::default()
    };
    let nothing = Component::default();
    let mut asked = Submission::default();
    let mut given = Given::new();
    for (key, text) in settings {
        let Some(option) = job::with_update_key(key) else { continue };
        let Some(name) = option.lua_name() else { continue };
        let invalid = || Refusal::new("Invalid argument").note(format!("{key}={text} is not a valid setting"));
        let change = Change::read(option.kind, key, text, &facts).map_err(|_| invalid())?;
        for (name, value) in as_fields(option, name, change, job).ok_or_else(invalid)? {
            if value == Datum::Integer(NO_VAL) {
                return Err(invalid());
            }
            given.remove(name);
            // `shared` cannot hold the "no" of OverSubscribe.
            let has_field = fields::find(name).is_some() && name != "shared";
            if has_field {
                fields::set(name, &mut asked, value.clone()).map_err(|_| invalid())?;
            }
            // Clearing a setting must not look like leaving it alone.
            let unset = fields::get(name, &nothing.resources, &nothing.options);
            if !has_field || fields::get(name, &asked.resources, &asked.options) == unset {
                given.insert(name, value);
            }
        }
    }
    Ok(Descriptor::new(asked, Arc::clone(caller), Occasion::Update(Arc::clone(job)), given))
}

/// What the script is to read for a change. `name` is the option's in Lua.
fn as_fields(option: &JobOption, name: &'static str, change: Change, job: &Job) -> Option<Vec<(&'static str, Datum)>> {
    let value = match (option.kind, &change.value) {
        (_, &Value::Range(least, most)) => {
            return Some(vec![("min_nodes", Datum::Integer(least.into())), ("max_nodes", Datum::Integer(most.into()))]);
        }
        (Kind::Minutes, _) if change.sign.is_some() => {
            let present = if name == "time_min" { job.details().time_min } else { job.time_limit };
            Datum::Integer(change.minutes(present).ok()??.into())
        }
        (Kind::Minutes, Value::Unset) => Datum::Integer(INFINITE),
        (Kind::Count | Kind::Deadline, Value::Unset) => Datum::Integer(0),
        (Kind::Nice, Value::Number(nice)) if name == "nice" => Datum::Integer(NICE_OFFSET + nice),
        (Kind::Gpus, Value::Text(counts)) => fields::tres(None, Some(&counts.lossy())),
        (_, Value::List(types)) => fields::mail_bits(types),
        (_, &Value::Flag(is_on)) => Datum::Integer(is_on.into()),
        (_, &Value::Number(number)) => Datum::Integer(number),
        (_, other) => Datum::Text(other.bytes()),
    };
    Some(vec![(name, value)])
}

/// Writes a field that the script has changed back into the update. One that it has cleared is taken out.
fn amend(settings: &mut Settings, amended: &Submission, name: &str) {
    let name = if name == "max_nodes" { "min_nodes" } else { name };
    // Some fields are updated through a row of their own, which reads another form.
    let mut rows = fields::row(name).into_iter().chain(job::OPTIONS.iter().filter(|row| row.lua_name() == Some(name)));
    let Some((kind, key)) = rows.find_map(|option| Some((option.kind, option.update_key()?))) else {
        return tracing::error!("job_submit.lua: job_desc.{name} cannot be set in an update, and is left as it was");
    };
    settings.retain(|(typed, _)| lua_name(typed) != Some(name));
    let Submission { resources, options, .. } = amended;
    let text = match (kind, fields::get(name, resources, options)) {
        (Kind::NodeRange, _) => {
            resources.min_nodes.map(|least| format!("{least}-{}", resources.max_nodes.unwrap_or(least)))
        }
        (Kind::Gres, _) => resources.gres.clone(),
        (_, Datum::Integer(NO_VAL))
        | (Kind::Count | Kind::Number | Kind::Flag, Datum::Integer(NO_VAL16))
        | (Kind::Time | Kind::Deadline | Kind::MailTypes, Datum::Integer(0)) => None,
        (Kind::MailTypes, _) => Some(options.mail_types.join(",")),
        (Kind::Minutes, Datum::Integer(INFINITE)) => Some("UNLIMITED".to_owned()),
        (Kind::Time | Kind::Deadline, Datum::Integer(seconds)) => Some(format!("@{seconds}")),
        (Kind::Nice, _) if name == "nice" => Some(options.nice.to_string()),
        (_, value) => value.text(),
    };
    if let Some(text) = text {
        settings.push((key.to_owned(), text));
    }
}
