//! `sreport user IdleGPUs`: who held GPUs that did no work.

use super::conditions::Scale;
use super::reports::{Line, Report, Sheet, proper_name, sum};
use crate::accounting::table::{Named, choose_named, field};
use crate::failure::Failure;

type Read = fn(&Line<'_>, &Report<'_>) -> String;

const DEFAULT_FORMAT: &str = "Cluster,Login,Proper,Accounts,Allocated,Measured,Idle,Percent";

#[rustfmt::skip]
const FIELDS: &[Named<Read>] = &[
    (&["Cluster"], field("Cluster", 9, |_, report| report.usage.cluster.clone())),
    (&["Login"], field("Login", 9, |line, _| line.user.to_owned())),
    (&["Proper"], field("Proper Name", 15, |line, _| proper_name(line.user))),
    (&["Accounts"], field("Account", 15, |line, _| line.account.clone())),
    (&["Allocated"], field("Allocated", 14, |line, report| report.scale.show(allocated(line), allocated(line)))),
    (&["Measured"], field("Measured", 14, |line, report| report.scale.show(measured(line), allocated(line)))),
    (&["Idle"], field("Idle", 14, |line, report| if_measured(line, report.scale))),
    (&["Percent"], field("% Idle", 8, |line, report| if_measured(line, Scale { unit: None, ..report.scale }))),
];

fn allocated(line: &Line<'_>) -> u64 {
    sum(&line.rows, "gres/gpu")
}

fn measured(line: &Line<'_>) -> u64 {
    line.rows.iter().map(|row| row.measured_gpu_seconds).sum()
}

fn idle(line: &Line<'_>) -> u64 {
    line.rows.iter().map(|row| row.idle_gpu_seconds).sum()
}

/// Where nothing was measured, a zero would say that the GPUs were busy.
fn if_measured(line: &Line<'_>, scale: Scale) -> String {
    if measured(line) > 0 { scale.show(idle(line), measured(line)) } else { String::new() }
}

pub(super) fn build(report: &Report) -> Result<Sheet, Failure> {
    let wanted = report.conditions;
    let chosen = choose_named(FIELDS, wanted.format.as_deref().unwrap_or(DEFAULT_FORMAT))?;
    let mut lines = report.user_lines(false, !wanted.groups_accounts);
    lines.retain(|line| allocated(line) > 0);
    lines.sort_by_cached_key(|line| std::cmp::Reverse((idle(line), allocated(line))));
    lines.truncate(wanted.top_count.unwrap_or(usize::MAX));
    Ok(Sheet {
        title: "Idle GPUs".to_owned(),
        columns: chosen.iter().map(|field| (field.name.to_owned(), field.width)).collect(),
        rows: lines.iter().map(|line| chosen.iter().map(|field| (field.read)(line, report)).collect()).collect(),
    })
}
