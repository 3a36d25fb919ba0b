//! `sacctmgr modify job`.

use json::history::Filters;
use proto::Exit;
use proto::accounting::{AmendJobs, Amendment, Entity, Verb};

use super::words::Words;
use crate::client::Client;
use crate::failure::Failure;
use crate::text::{Clock, abbreviates};

/// Each condition, the fewest letters that name it, and the option of sacct that it is. Bare words come as `Name`.
const CONDITIONS: [(&str, usize, &str); 6] = [
    ("JobIDs", 1, "jobs"),
    ("Name", 4, "jobs"),
    ("Users", 1, "user"),
    ("WCKeys", 1, "wckeys"),
    ("StartTime", 1, "starttime"),
    ("EndTime", 1, "endtime"),
];

pub(super) fn read(words: &[String]) -> Result<AmendJobs, Failure> {
    let Words { conditions, settings, .. } = Words::after_entity(Entity::default(), Some(Verb::Modify), words)?;
    let mut amendment = Amendment::default();
    for (key, value) in settings {
        set(&mut amendment, &key, value)?;
    }
    if amendment == Amendment::default() {
        return Err(Failure::plain(" You didn't give me anything to set"));
    }
    let mut filters = Vec::new();
    for (key, value) in conditions {
        if abbreviates(&key, "Clusters", 1) {
            json::history::check_clusters(&value, Client::new()?.config())?;
            continue;
        }
        // An empty list would let every job pass.
        let found = CONDITIONS.iter().find(|(name, least, _)| abbreviates(&key, name, *least));
        let Some((.., option)) = found.filter(|_| !value.trim_matches([',', ' ']).is_empty()) else {
            return Err(Failure::plain(format!(" Unknown condition: {key}={value}"))
                .note("jobs are chosen by JobID, User, WCKey, StartTime and EndTime, each with a value"));
        };
        filters.push(((*option).to_owned(), value));
    }
    if filters.is_empty() {
        return Err(Failure::error("No conditions given to modify, not executing.").note("name a job with JobID="));
    }
    // Where sacct begins at midnight, this takes the whole history.
    filters.insert(0, ("starttime".to_owned(), "@0".to_owned()));
    let mut jobs = Filters(filters).query(Clock::from_environment().now())?;
    // Reports count every attempt, so every attempt must have the new key.
    jobs.duplicates = amendment.wckey.is_some();
    Ok(AmendJobs { jobs, amendment, dry_run: false })
}

fn set(amendment: &mut Amendment, key: &str, value: String) -> Result<(), Failure> {
    let is = |name, least| abbreviates(key, name, least);
    if is("DerivedExitCode", 12) || is("DerivedEC", 9) {
        amendment.derived_exit = Some(exit(&value)?);
    } else if is("Comment", 3) || is("DerivedExitString", 12) || is("DerivedES", 9) {
        amendment.comment = Some(value);
    } else if is("AdminComment", 6) {
        amendment.admin_comment = Some(value);
    } else if is("SystemComment", 7) {
        amendment.system_comment = Some(value);
    } else if is("Extra", 2) {
        amendment.extra = Some(value);
    } else if is("NewWCKey", 4) {
        amendment.wckey = Some(value);
    } else if is("TRES", 4) {
        return Err(
            Failure::error("A job's TRES cannot be modified").note("usage and fair-share were counted from them")
        );
    } else {
        return Err(Failure::plain(format!(" Unknown option: {key}={value}"))
            .note("a job has Comment, AdminComment, SystemComment, Extra, DerivedExitCode and NewWCKey"));
    }
    Ok(())
}

/// `CODE:SIGNAL`, or one number as wait(2) gives it, which is how Slurm reads it.
fn exit(text: &str) -> Result<Exit, Failure> {
    let pair = match text.split_once(':') {
        Some((code, signal)) => code.parse().ok().zip(signal.parse().ok()),
        None => text.parse::<u16>().ok().map(u16::to_be_bytes).map(|[code, low]| (code, low & 0x7f)),
    };
    let (code, signal) = pair.ok_or_else(|| {
        Failure::error(format!("Invalid value for DerivedExitCode ({text})")).note("write CODE:SIGNAL, such as 3:0")
    })?;
    Ok(Exit { code, signal })
}
