//! Which component of a job each part of a step runs in, and the variables that describe that component.

use std::ffi::{OsStr, OsString};

use conf::TaskSet;
use conf::units::format_indexes;
use proto::control::Target;
use proto::{Environment, HetPart, JobId};

use crate::client::Client;
use crate::failure::Failure;
use crate::options::Args;
use crate::submit::{jobs, step};

const MOST_COMPONENTS: u32 = 128;

/// A part of a step: its command line, and the component that it runs in unless that is the job as it was named.
pub type Assigned<'a> = (&'a Args, Option<HetPart>);

/// `job` is the one that the step is for, if that exists already.
pub fn assign<'a>(lines: &'a [Args], job: Option<&Target>, is_inside: bool) -> Result<Vec<Assigned<'a>>, Failure> {
    let names_groups = lines.iter().any(|line| line.has("het-group"));
    let is_plain = !names_groups && lines.len() == 1;
    let het = match job {
        // SLURM_JOB_ID names the first component, also in a task of another.
        Some(_) if is_inside && is_plain => return Ok(vec![(&lines[0], own_component())]),
        Some(_) if is_inside => own_component(),
        Some(_) if is_plain => None,
        Some(job) => {
            let found = jobs::look_up(&mut Client::new()?, vec![job.clone()]);
            found.map_err(|refusal| step::refused(job.job, refusal))?.first().and_then(|job| job.het)
        }
        None => None,
    };
    let Some(het) = het else {
        if names_groups {
            return Err(Failure::error("--het-group expected to be used within an HetJob allocation")
                .note("to ask for one, separate its components with ':'"));
        }
        return Ok(lines.iter().map(|line| (line, None)).collect());
    };
    let mut parts = Vec::new();
    let mut next = 0;
    for line in lines {
        for offset in line.text("het-group").map_or(Ok(vec![next]), |list| groups(&list))? {
            if offset >= het.size {
                return Err(Failure::error(format!(
                    "Requested het-group offset exceeds highest hetjob index ({offset} > {})",
                    het.size - 1
                ))
                .note(format!("job {} has components {}", het.job, format_indexes(0..het.size))));
            }
            parts.push((line, Some(HetPart { offset, ..het })));
            next = offset + 1;
        }
    }
    Ok(parts)
}

fn groups(list: &str) -> Result<Vec<u32>, Failure> {
    let parsed = TaskSet::parse(list.trim().trim_matches(['[', ']']), MOST_COMPONENTS).map_err(|_| {
        Failure::error(format!("Invalid --het-group value: {list}")).note("write components' offsets as 0,2 or 1-3")
    });
    Ok(parsed?.iter().collect())
}

fn own_component() -> Option<HetPart> {
    let number = |name: &str| std::env::var(name).ok()?.parse::<JobId>().ok();
    let size = number("SLURM_HET_SIZE").filter(|&size| size > 0)?;
    Some(HetPart { job: number("SLURM_HET_JOB_ID")?, offset: number("SLURM_HET_JOB_OFFSET")?, size })
}

/// This command's variables as they would be in another component of its job.
pub fn variables_of(component: HetPart, mut variables: Environment) -> Environment {
    let Some(own) = own_component().filter(|own| own.offset != component.offset) else { return variables };
    let described = |offset: u32| -> Vec<(OsString, OsString)> {
        let suffix = format!("_HET_GROUP_{offset}");
        let plain =
            |(name, value): (&OsStr, &OsStr)| Some((name.to_str()?.strip_suffix(&suffix)?.into(), value.into()));
        variables.iter().filter_map(plain).collect()
    };
    let ours = described(own.offset);
    let theirs = described(component.offset);
    for (name, _) in ours {
        variables.remove(&name);
    }
    variables.extend(theirs);
    variables
}
