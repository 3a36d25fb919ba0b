//! Reading a submission's `--service`, `--replicas` and `--ready`, and refusing what makes no sense with them.

use proto::service::Probe;
use proto::{JobKind, JobOptions, Refusal, Submission};

use crate::model::EveryNode;
use crate::refusal::Refused;

const LONGEST_NAME: usize = 63;
const MOST_REPLICAS: u32 = 1000;

pub(crate) enum Replicas {
    Count(u32),
    EveryNode(EveryNode),
}

/// Nothing for an ordinary job. For a service, it leaves the submission describing one replica.
pub(crate) fn read_request(submission: &mut Submission) -> Result<Option<Replicas>, Refusal> {
    let Submission { options, resources, components, .. } = submission;
    let speaks_of_one = |it: &JobOptions| it.service.is_some() || it.replicas.is_some() || it.ready.is_some();
    if !speaks_of_one(options) && !components.iter().any(|component| speaks_of_one(&component.options)) {
        return Ok(None);
    }
    if !components.is_empty() {
        return Err(Refused::Service.note("a heterogeneous job cannot be a service"));
    }
    let Some(name) = &options.service else {
        let flag = if options.replicas.is_some() { "--replicas" } else { "--ready" };
        return Err(Refused::Service.note(format!("{flag} needs --service=NAME")));
    };
    check_name(name)?;
    if let Some(probe) = &options.ready {
        probe.parse::<Probe>().map_err(|cause| Refused::Service.note(format!("--ready={probe}: {cause}")))?;
    }
    let conflicts = [
        (submission.kind != JobKind::Batch, "only a batch job can be a service"),
        (submission.immediate, "a service waits for its resources, so it cannot be immediate"),
        (options.array.is_some(), "a service cannot be an --array; use --replicas"),
        (options.deadline.is_some(), "a service runs until it is stopped, so it has no --deadline"),
        (options.requeue == Some(false), "a service's replicas are started again, which --no-requeue forbids"),
        (submission.watch, "a service does not end, so --wait would not; use trestle service endpoints --wait"),
    ];
    if let Some((_, cause)) = conflicts.into_iter().find(|(applies, _)| *applies) {
        return Err(Refused::Service.note(cause));
    }
    options.requeue = Some(true);

    let text = options.replicas.take().unwrap_or_else(|| "1".into());
    if !text.eq_ignore_ascii_case("all") {
        let Ok(count @ 1..) = text.parse() else {
            return Err(Refused::Service.note(format!("--replicas={text} is neither a number from 1 nor all")));
        };
        check_count(count)?;
        return Ok(Some(Replicas::Count(count)));
    }
    if resources.min_nodes.is_some_and(|nodes| nodes > 1) {
        return Err(Refused::Service.note("with --replicas=all each replica has one node, so --nodes cannot be more"));
    }
    resources.min_nodes = Some(1);
    resources.max_nodes = Some(1);
    Ok(Some(Replicas::EveryNode(EveryNode { only: resources.nodelist.take(), ..EveryNode::default() })))
}

pub(crate) fn check_count(count: u32) -> Result<(), Refusal> {
    if count > MOST_REPLICAS {
        return Err(Refused::Service.note(format!("a service may have at most {MOST_REPLICAS} replicas")));
    }
    Ok(())
}

/// A name goes into URLs and command lines as it is.
fn check_name(name: &str) -> Result<(), Refusal> {
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphanumeric());
    let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter));
    if starts_well && is_plain && name.len() <= LONGEST_NAME {
        return Ok(());
    }
    Err(Refused::Service.note(format!(
        "--service={name}: a name starts with a letter or digit, goes on with those and - _ . \
         and has at most {LONGEST_NAME} characters"
    )))
}
