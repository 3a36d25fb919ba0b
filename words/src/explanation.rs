//! The lines that say how a job, its attempts or the tasks of an array have ended.

use conf::TaskSet;
use proto::Time;
use proto::access::{Cause, Ending, Explanation};
use proto::control::Target;

use crate::sentences;

const LINES_FOR_A_JOB: usize = 10;
const LINES_FOR_A_GROUP: usize = 3;
const MOST_RANGES_SHOWN: usize = 12;

/// What depends on where the lines are read.
pub trait Reader {
    fn time(&self, time: Time) -> String;

    /// At most `count` lines from the end of the attempt's log, under a heading.
    fn last_lines(&self, ending: &Ending, count: usize) -> Vec<String>;
}

/// A line that belongs to the one before is indented.
pub fn explain(target: &Target, explanation: &Explanation, reader: &impl Reader) -> Vec<String> {
    let mut lines = Vec::new();
    for ending in &explanation.endings {
        lines.extend(of_attempt(ending, reader));
    }
    if !explanation.groups.is_empty() {
        lines.extend(of_array(target, explanation, reader));
    }
    lines
}

fn of_attempt(ending: &Ending, reader: &impl Reader) -> Vec<String> {
    let time = reader.time(ending.end);
    if ending.was_requeued {
        let mut lines = vec![sentences::of_earlier_run(ending, &time)];
        lines.extend(sentences::particulars(ending).iter().map(|line| format!("  {line}")));
        return lines;
    }
    let mut lines = vec![format!("Job {} has ended: {}.", ending.job, ending.state.name())];
    lines.push(sentences::of_last_run(ending, &time));
    lines.extend(sentences::particulars(ending));
    lines.extend(reader.last_lines(ending, LINES_FOR_A_JOB));
    lines
}

fn of_array(target: &Target, explanation: &Explanation, reader: &impl Reader) -> Vec<String> {
    let groups = explanation.groups.iter().map(|(tasks, ending)| (TaskSet::from_runs(tasks.clone()), ending));
    let mut groups: Vec<(TaskSet, &Ending)> = groups.collect();
    groups.sort_by_key(|(tasks, ending)| (ending.cause != Cause::Completed, std::cmp::Reverse(tasks.len())));
    let ended: u32 = groups.iter().map(|(tasks, _)| tasks.len()).sum();
    let mut lines = vec![match explanation.unfinished {
        0 => format!("All {ended} tasks of job {target} have ended."),
        unfinished => format!("Of the {} tasks of job {target}, {ended} ended so far.", ended + unfinished),
    }];
    for (tasks, example) in &groups {
        let noun = if tasks.len() == 1 { "task" } else { "tasks" };
        lines.push(format!("{} {noun} ({}): {}.", tasks.len(), listed(tasks), sentences::summary(&example.cause)));
        if example.cause != Cause::Completed {
            let particulars = sentences::particulars(example).into_iter();
            let all = particulars.chain(reader.last_lines(example, LINES_FOR_A_GROUP));
            lines.extend(all.map(|line| format!("  {line}")));
        }
    }
    lines
}

/// The first few ranges.
pub fn listed(tasks: &TaskSet) -> String {
    match tasks.runs().split_at_checked(MOST_RANGES_SHOWN) {
        Some((first, [_, ..])) => format!("{},...", TaskSet::from_runs(first.to_vec())),
        _ => tasks.to_string(),
    }
}
