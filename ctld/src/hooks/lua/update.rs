//! Showing the words of `scontrol update` to `slurm_job_modify` as a `job_desc`, and taking its amendments back.

use std::sync::Arc;

use conf::units::{parse_bool, parse_megabytes, parse_minutes, parse_number};
use proto::control::{Settings, Target};
use proto::{Caller, Refusal, Submission};
use trestle_core::{Job, Snapshot, job_key};

use super::descriptor::{Descriptor, Given};
use super::fields::{self, Datum, INFINITE, NICE_OFFSET, NO_VAL, NO_VAL16};
use super::interpreter::Interpreter;

#[derive(Clone, Copy)]
enum Form {
    Text,
    Number,
    Flag,
    /// A flag, of which `shared` cannot hold "no".
    Sharing,
    Minutes,
    Megabytes,
    /// `@SECONDS`.
    Time,
    /// A time, shown as the limit that it comes to.
    End,
    Nice,
    /// The two ends of `MIN-MAX`.
    Least,
    Most,
}

/// scontrol's key, the field, and how the value is written. A field is written back under its first key.
const KEYS: &[(&str, &str, Form)] = &[
    ("Account", "account", Form::Text),
    ("AdminComment", "admin_comment", Form::Text),
    ("Comment", "comment", Form::Text),
    ("Contiguous", "contiguous", Form::Flag),
    ("CPUsPerTask", "cpus_per_task", Form::Number),
    ("Deadline", "deadline", Form::Time),
    ("Dependency", "dependency", Form::Text),
    ("ExcNodeList", "exc_nodes", Form::Text),
    ("Extra", "extra", Form::Text),
    ("Features", "features", Form::Text),
    ("Gres", "tres_per_node", Form::Text),
    ("JobName", "name", Form::Text),
    ("Licenses", "licenses", Form::Text),
    ("MailUser", "mail_user", Form::Text),
    ("MCSLabel", "mcs_label", Form::Text),
    ("MinCPUsNode", "pn_min_cpus", Form::Number),
    ("MinMemoryCPU", "min_mem_per_cpu", Form::Megabytes),
    ("MinMemoryNode", "min_mem_per_node", Form::Megabytes),
    ("MinTmpDiskNode", "pn_min_tmp_disk", Form::Megabytes),
    ("Nice", "nice", Form::Nice),
    ("NumCPUs", "min_cpus", Form::Number),
    ("NumNodes", "min_nodes", Form::Least),
    ("NumNodes", "max_nodes", Form::Most),
    ("NumTasks", "num_tasks", Form::Number),
    ("OverSubscribe", "shared", Form::Sharing),
    ("Partition", "partition", Form::Text),
    ("Prefer", "prefer", Form::Text),
    ("Priority", "priority", Form::Number),
    ("QOS", "qos", Form::Text),
    ("ReqNodeList", "req_nodes", Form::Text),
    ("Requeue", "requeue", Form::Flag),
    ("Reservation", "reservation", Form::Text),
    ("StartTime", "begin_time", Form::Time),
    ("StdErr", "std_err", Form::Text),
    ("StdIn", "std_in", Form::Text),
    ("StdOut", "std_out", Form::Text),
    ("Switches", "req_switch", Form::Number),
    ("TasksPerNode", "ntasks_per_node", Form::Number),
    ("TimeLimit", "time_limit", Form::Minutes),
    ("EndTime", "time_limit", Form::End),
    ("TimeMin", "time_min", Form::Minutes),
    ("TresPerJob", "tres_per_job", Form::Text),
    ("TresPerSocket", "tres_per_socket", Form::Text),
    ("wait-for-switch", "wait4switch", Form::Number),
    ("WCKey", "wckey", Form::Text),
    ("WorkDir", "work_dir", Form::Text),
];

pub(super) fn review(
    interpreter: &Interpreter,
    snapshot: &Snapshot,
    caller: &Arc<Caller>,
    targets: &[Target],
    mut settings: Settings,
) -> Result<Settings, Refusal> {
    let mut jobs = Vec::new();
    for target in targets {
        let task = target.tasks.as_ref().and_then(|index| snapshot.array_task(target.job, index.parse().ok()?));
        let one = target.offset.and_then(|offset| snapshot.component(target.job, offset)).or(task);
        let mut records = one.map_or_else(|| snapshot.records(target.job), |job| vec![job]);
        // A job that is not yet published is refused here, or it could be updated unseen.
        records.first().ok_or_else(Refusal::unknown_job)?;
        records.dedup_by(|one, other| Arc::ptr_eq(&one.spec, &other.spec));
        jobs.extend(records);
    }
    if targets.is_empty() {
        return Err(Refusal::unknown_job().note("an update must name its jobs"));
    }
    for job in jobs {
        let descriptor = describe(&settings, caller, job)?;
        interpreter.modify(snapshot, caller, &descriptor, job)?;
        let (amended, changed) = descriptor.finish();
        for name in changed {
            amend(&mut settings, &amended, name);
        }
    }
    Ok(settings)
}

fn names(typed: &str, key: &str) -> bool {
    job_key(typed) == Some(key)
}

/// A value that cannot be shown to the script is refused, lest the core take it unseen.
fn describe(settings: &Settings, caller: &Arc<Caller>, job: &Job) -> Result<Descriptor, Refusal> {
    let (mut asked, mut given) = (Submission::default(), Given::new());
    for (typed, text) in settings {
        let invalid = || Refusal::new("Invalid argument").note(format!("{typed}={text} is not a valid setting"));
        for &(_, name, form) in KEYS.iter().filter(|(key, ..)| names(typed, key)) {
            let value =
                read(form, typed, text, job).filter(|value| *value != Datum::Integer(NO_VAL)).ok_or_else(invalid)?;
            given.remove(name);
            let Some(field) = fields::find(name).filter(|_| !matches!(form, Form::Sharing)) else {
                given.insert(name, value);
                continue;
            };
            (field.set)(&mut asked, value.clone()).map_err(|_| invalid())?;
            // Clearing a setting must not look like leaving it alone.
            if (field.get)(&asked) == (field.get)(&Submission::default()) {
                given.insert(name, value);
            }
        }
    }
    Ok(Descriptor::for_update(asked, Arc::clone(caller), job.id, given))
}

fn read(form: Form, typed: &str, text: &str, job: &Job) -> Option<Datum> {
    let count = |text| parse_number::<u32>(text).ok().map(i64::from);
    let time = || text.strip_prefix('@')?.parse::<u32>().ok().map(i64::from);
    let is_cleared = text.is_empty() || text == "(null)";
    let number = match form {
        Form::Text => return Some(Datum::Text(if is_cleared { "" } else { text }.into())),
        Form::Number => count(text)?,
        Form::Flag | Form::Sharing => parse_bool(text).ok()?.into(),
        Form::Megabytes => parse_megabytes(text).ok()?.try_into().ok()?,
        Form::Time if is_cleared => 0,
        Form::Time => time()?,
        Form::End => {
            let run = job.run.as_ref()?;
            ((time()? - run.start - run.suspended_seconds).max(1) + 59) / 60
        }
        Form::Nice => NICE_OFFSET + i64::from(if text.is_empty() { 100 } else { text.parse::<i32>().ok()? }),
        Form::Least => count(text.split('-').next()?)?,
        Form::Most => count(text.rsplit('-').next()?)?,
        Form::Minutes => {
            let signed = text.strip_prefix(['+', '-']).filter(|_| text != "-1");
            let sign =
                typed.chars().last().filter(|last| matches!(last, '+' | '-')).or(signed.and(text.chars().next()));
            let present = if names(typed, "TimeMin") { job.details().time_min } else { job.time_limit };
            match (sign, parse_minutes(signed.unwrap_or(text)).ok()?.map(i64::from)) {
                (None, minutes) => minutes.unwrap_or(INFINITE),
                (Some('+'), minutes) => i64::from(present?) + minutes?,
                (Some(_), minutes) => i64::from(present?) - minutes?,
            }
        }
    };
    Some(Datum::Integer(number))
}

/// A field that the script has cleared is taken out of the update.
fn amend(settings: &mut Settings, amended: &Submission, name: &str) {
    let (Some(field), Some(&(key, _, form))) = (fields::find(name), KEYS.iter().find(|(_, known, _)| *known == name))
    else {
        return tracing::error!("job_submit.lua: job_desc.{name} cannot be set in an update, and is left as it was");
    };
    settings.retain(|(typed, _)| !KEYS.iter().any(|(key, known, _)| *known == name && names(typed, key)));
    let asked = &amended.resources;
    let text = match (form, (field.get)(amended)) {
        (Form::Least | Form::Most, _) => {
            asked.min_nodes.map(|least| format!("{least}-{}", asked.max_nodes.unwrap_or(least)))
        }
        (Form::Text, _) if name == "tres_per_node" => asked.gres.clone(),
        (_, Datum::Integer(NO_VAL))
        | (Form::Number | Form::Flag | Form::Sharing, Datum::Integer(NO_VAL16))
        | (Form::Time, Datum::Integer(0)) => None,
        (Form::Minutes, Datum::Integer(INFINITE)) => Some("UNLIMITED".to_owned()),
        (Form::Time, Datum::Integer(seconds)) => Some(format!("@{seconds}")),
        (Form::Nice, Datum::Integer(nice)) => Some((nice - NICE_OFFSET).to_string()),
        (_, value) => value.text(),
    };
    settings.extend(text.map(|text| (key.to_owned(), text)));
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_key_is_spelt_as_the_core_spells_it() {
        for &(key, ..) in super::KEYS {
            assert_eq!(super::job_key(key), Some(key));
        }
    }
}
