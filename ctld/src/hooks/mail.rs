//! What MailProg is told. Subjects follow Slurm's, which mail filters and programs such as smail parse.

use conf::units::format_seconds;
use proto::{JobState, Time};
use trestle_core::{Array, Job, Snapshot};

use super::environment::{Environment, variable};
use crate::store::Mail;

#[derive(Debug, thiserror::Error)]
#[error("\"{0}\" is not a mail address")]
pub(super) struct BadAddress(String);

/// `event` is a word of `--mail-type`. The variables that only a mail program gets are added to `environment`.
pub(super) fn compose(
    snapshot: &Snapshot,
    event: &str,
    job: &Job,
    now: Time,
    environment: &mut Environment,
) -> Result<Mail, BadAddress> {
    let details = job.details();
    let happening = match event {
        "BEGIN" => "Began".to_owned(),
        "END" => "Ended".to_owned(),
        "FAIL" => "Failed".to_owned(),
        "REQUEUE" => "Requeued".to_owned(),
        "INVALID_DEPEND" => "Invalid dependency".to_owned(),
        "TIME_LIMIT" => "Reached time limit".to_owned(),
        share => format!("Reached {}% of time limit", share.trim_start_matches("TIME_LIMIT_")),
    };
    let (label, name, seconds) = if event == "BEGIN" {
        let start = job.run().map_or(now, |run| run.start);
        ("Queued time", "SLURM_JOB_QUEUED_TIME", start - job.submitted)
    } else {
        ("Run time", "SLURM_JOB_RUN_TIME", job.elapsed(now))
    };
    let time = format_seconds(seconds.try_into().unwrap_or(0));
    let state = job.state().name();
    environment.push(variable("SLURM_JOB_MAIL_TYPE", &happening));
    environment.push(variable("SLURM_JOB_STATE", state));
    environment.push(variable(name, &time));

    let is_end = matches!(event, "END" | "FAIL");
    let is_for_each_task = details.mail_types.iter().any(|word| word == "ARRAY_TASKS");
    let job_name = details.name.replace(char::is_control, " ");
    let subject = match snapshot.jobs.array(job.submitted_id()) {
        Some(array) if !is_for_each_task => {
            let outcome = if is_end { summary(snapshot, array, job) } else { String::new() };
            format!("Slurm Array Summary Job_id={id}_* ({id}) Name={job_name} {happening}{outcome}", id = array.id)
        }
        _ => {
            let id = match job.array {
                Some(_) => format!("Array Task Job_id={} ({})", job.label(), job.id),
                None => format!("Job_id={}", job.id),
            };
            let time = if event == "INVALID_DEPEND" { String::new() } else { format!(", {label} {time}") };
            let outcome = if is_end { format!(", {state}, ExitCode {}", job.exit().code) } else { String::new() };
            format!("Slurm {id} Name={job_name} {happening}{time}{outcome}")
        }
    };
    let asked = details.mail_user.as_deref().unwrap_or(&job.spec.owner.user);
    Ok(Mail { subject, recipients: recipients(asked, snapshot.config.hooks.mail_domain.as_deref())? })
}

/// How an array went, as far as its tasks are still in the queue; `last` is the one that ended it.
fn summary(snapshot: &Snapshot, array: &Array, last: &Job) -> String {
    let tasks = snapshot.jobs.records(array.id);
    let least = tasks.iter().map(|task| task.exit().code).fold(last.exit().code, u8::min);
    let hides_failure = array.any_failed && last.state() == JobState::Completed;
    let is_mixed = hides_failure || tasks.iter().any(|task| task.state() != last.state());
    format!(", {}, ExitCode [{least}-{}]", if is_mixed { "Mixed" } else { last.state().name() }, array.worst_exit.code)
}

/// Mail programs take some "addresses" for options, files or commands, and would act on them as SlurmUser.
fn recipients(asked: &str, domain: Option<&str>) -> Result<String, BadAddress> {
    let mut addresses = Vec::new();
    for word in asked.split(',').map(str::trim) {
        let is_plain = word.chars().all(|c| c.is_alphanumeric() || "@._-+=%:'".contains(c));
        if !is_plain || !word.starts_with(|c: char| c.is_alphanumeric() || c == '_') {
            return Err(BadAddress(word.to_owned()));
        }
        addresses.push(match domain {
            Some(domain) if !word.contains('@') => format!("{word}@{domain}"),
            _ => word.to_owned(),
        });
    }
    Ok(addresses.join(","))
}

#[cfg(test)]
mod tests {
    use super::recipients;

    #[test]
    fn the_domain_completes_bare_names() {
        assert_eq!(recipients("ann, b+x@lab.test", Some("site.test")).unwrap(), "ann@site.test,b+x@lab.test");
        assert_eq!(recipients("ann", None).unwrap(), "ann");
    }

    #[test]
    fn an_address_is_never_an_option_a_file_or_a_command() {
        for word in ["-Sexpandaddr", "|id", "/tmp/x", "./x", "+folder", "a b", "a,-x", "a\nb", "`id`", ""] {
            assert!(recipients(word, None).is_err(), "{word:?}");
        }
    }
}
