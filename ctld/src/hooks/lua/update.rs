//! Showing the words of `scontrol update` to `slurm_job_modify` as a `job_desc`, and taking its amendments back.

use std::sync::Arc;

use conf::units::{parse_megabytes, parse_minutes};
use proto::control::{Settings, Target};
use proto::{Caller, Refusal, Submission};

use super::descriptor::Descriptor;
use super::fields::{self, Datum, INFINITE, NICE_OFFSET, NO_VAL, NO_VAL16};
use super::interpreter::Interpreter;
use crate::core::job_key;
use crate::model::{Job, Snapshot};

#[derive(Clone, Copy)]
enum Form {
    Text,
    Number,
    Minutes,
    Megabytes,
    /// `@SECONDS`.
    Time,
    Nice,
    /// The two ends of `MIN-MAX`.
    Least,
    Most,
}

/// scontrol's key, the field, and how the value is written.
const KEYS: &[(&str, &str, Form)] = &[
    ("Account", "account", Form::Text),
    ("AdminComment", "admin_comment", Form::Text),
    ("Comment", "comment", Form::Text),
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
    ("MinCPUsNode", "pn_min_cpus", Form::Number),
    ("MinMemoryCPU", "min_mem_per_cpu", Form::Megabytes),
    ("MinMemoryNode", "min_mem_per_node", Form::Megabytes),
    ("MinTmpDiskNode", "pn_min_tmp_disk", Form::Megabytes),
    ("Nice", "nice", Form::Nice),
    ("NumNodes", "min_nodes", Form::Least),
    ("NumNodes", "max_nodes", Form::Most),
    ("NumTasks", "num_tasks", Form::Number),
    ("Partition", "partition", Form::Text),
    ("Prefer", "prefer", Form::Text),
    ("Priority", "priority", Form::Number),
    ("QOS", "qos", Form::Text),
    ("ReqNodeList", "req_nodes", Form::Text),
    ("Requeue", "requeue", Form::Number),
    ("ReservationName", "reservation", Form::Text),
    ("StartTime", "begin_time", Form::Time),
    ("StdErr", "std_err", Form::Text),
    ("StdIn", "std_in", Form::Text),
    ("StdOut", "std_out", Form::Text),
    ("TasksPerNode", "ntasks_per_node", Form::Number),
    ("TimeLimit", "time_limit", Form::Minutes),
    ("TimeMin", "time_min", Form::Minutes),
    ("TresPerJob", "tres_per_job", Form::Text),
    ("TresPerSocket", "tres_per_socket", Form::Text),
    ("TresPerTask", "tres_per_task", Form::Text),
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
    // A job that is not yet published is refused here, or it could be updated unseen.
    let record = |target: &Target| snapshot.records(target.job).first().copied().ok_or_else(Refusal::unknown_job);
    let mut jobs = targets.iter().map(record).collect::<Result<Vec<_>, _>>()?;
    if targets.is_empty() {
        jobs.extend(snapshot.jobs.values().filter(|job| job.uid() == caller.uid && job.ended.is_none()));
    }
    for job in jobs {
        let descriptor = Descriptor::new(describe(&settings, job), Arc::clone(caller), Some(job.id));
        interpreter.modify(snapshot, caller, &descriptor, job)?;
        let (amended, changed) = descriptor.finish();
        for name in changed {
            amend(&mut settings, &amended, name);
        }
    }
    Ok(settings)
}

fn names(typed: &str, key: &str) -> bool {
    let full = job_key(typed.trim_end_matches(['+', '-']));
    full.is_some() && full == job_key(key)
}

/// A value that cannot be read is left out, and the core refuses the update for it.
fn describe(settings: &Settings, job: &Job) -> Submission {
    let mut asked = Submission::default();
    for (typed, text) in settings {
        for &(_, name, form) in KEYS.iter().filter(|(key, ..)| names(typed, key)) {
            if let (Some(field), Some(value)) = (fields::find(name), read(form, typed, text, job)) {
                let _ = (field.set)(&mut asked, value);
            }
        }
    }
    asked
}

fn read(form: Form, typed: &str, text: &str, job: &Job) -> Option<Datum> {
    let number = match form {
        Form::Text => return Some(Datum::Text(text.into())),
        Form::Number => text.parse().ok()?,
        Form::Megabytes => parse_megabytes(text).ok()?.try_into().ok()?,
        Form::Time => text.strip_prefix('@')?.parse().ok()?,
        Form::Nice => NICE_OFFSET + i64::from(if text.is_empty() { 100 } else { text.parse::<i32>().ok()? }),
        Form::Least => text.split('-').next()?.parse().ok()?,
        Form::Most => text.rsplit('-').next()?.parse().ok()?,
        Form::Minutes => {
            let signed = text.strip_prefix(['+', '-']).filter(|_| text != "-1");
            let sign = signed.map_or(typed.chars().last(), |_| text.chars().next());
            let Some(minutes) = parse_minutes(signed.unwrap_or(text)).ok()?.map(i64::from) else {
                return Some(Datum::Integer(INFINITE));
            };
            match sign {
                Some('+') => i64::from(job.time_limit?) + minutes,
                Some('-') => i64::from(job.time_limit?) - minutes,
                _ => minutes,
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
    settings.retain(|(typed, _)| !names(typed, key));
    let asked = &amended.resources;
    let text = match (form, (field.get)(amended)) {
        (Form::Least | Form::Most, _) => {
            asked.min_nodes.map(|least| format!("{least}-{}", asked.max_nodes.unwrap_or(least)))
        }
        (Form::Text, _) if name == "tres_per_node" => asked.gres.clone(),
        (_, Datum::Integer(NO_VAL)) | (Form::Number, Datum::Integer(NO_VAL16)) | (Form::Time, Datum::Integer(0)) => {
            None
        }
        (Form::Minutes, Datum::Integer(INFINITE)) => Some("UNLIMITED".to_owned()),
        (Form::Time, Datum::Integer(seconds)) => Some(format!("@{seconds}")),
        (Form::Nice, Datum::Integer(nice)) => Some((nice - NICE_OFFSET).to_string()),
        (_, value) => value.text(),
    };
    settings.extend(text.map(|text| (key.to_owned(), text)));
}
