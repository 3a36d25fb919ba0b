//! `sreport job`: use by the size of job.

use itertools::Itertools;
use proto::accounting::UsageRow;

use super::conditions::Scale;
use super::reports::{Kind, Report, Sheet, among, grouped, sum};
use crate::accounting::table::{Named, choose_named, field};
use crate::failure::Failure;

const DEFAULT_GROUPING: [u64; 4] = [50, 250, 500, 1000];

/// A column's heading, and its least and greatest size.
type Range = (String, u64, u64);

fn ranges(report: &Report, rows: &[&UsageRow]) -> Vec<Range> {
    let unit = if report.first_tres() == "cpu" { "CPUs" } else { "TRES" };
    if report.conditions.is_individual {
        let sizes = rows.iter().map(|row| row.cpus).sorted().dedup();
        return sizes.map(|size| (format!("{size} {unit}"), size, size)).collect();
    }
    let grouping = report.conditions.grouping.as_deref().unwrap_or(&DEFAULT_GROUPING);
    let starts: Vec<u64> = [0].into_iter().chain(grouping.iter().copied()).dedup().collect();
    let range = |(index, &least): (usize, &u64)| match starts.get(index + 1) {
        Some(next) => (format!("{least}-{} {unit}", next - 1), least, next - 1),
        None => (format!(">= {least} {unit}"), least, u64::MAX),
    };
    starts.iter().enumerate().map(range).collect()
}

pub(super) fn build(report: &Report, kind: Kind) -> Result<Sheet, Failure> {
    let wanted = report.conditions;
    let lineages = report.usage.lineages();
    // Without any condition, that is the root.
    let account_of = |row: &UsageRow| {
        let lineage = &lineages[row.account.as_str()];
        let named = lineage.iter().rposition(|name| !wanted.accounts.is_empty() && among(&wanted.accounts, name));
        let place = named.unwrap_or(0) + usize::from(wanted.lists_children);
        if wanted.is_flat {
            row.account.clone()
        } else {
            lineage.get(place).map_or(row.account.as_str(), |name| *name).to_owned()
        }
    };
    let holder = |row: &UsageRow| match kind {
        Kind::SizesByWckey => row.wckey.clone(),
        Kind::SizesByAccountAndWckey => format!("{}:{}", account_of(row), row.wckey),
        _ => account_of(row),
    };
    let (title, heading, width) = match kind {
        Kind::SizesByWckey => ("Job Sizes by Wckey", "Wckey", 9),
        Kind::SizesByAccountAndWckey => ("Job Sizes", "Account", -20),
        _ => ("Job Sizes", "Account", 9),
    };
    // Each says whether it is the holder's column.
    let all: [Named<bool>; 2] =
        [(&["Cluster"], field("Cluster", 9, false)), (&["Accounts", "WCKeys"], field(heading, width, true))];
    let chosen = choose_named(&all, wanted.format.as_deref().unwrap_or("Cluster,Account"))?;

    let all_rows = report.rows();
    let ranges = ranges(report, &all_rows);
    let mut columns: Vec<_> = chosen.iter().map(|field| (field.name.to_owned(), field.width)).collect();
    columns.extend(ranges.iter().map(|(heading, ..)| (heading.clone(), 13)));
    columns.extend([("Total Count".to_owned(), 11), ("% of cluster".to_owned(), 12)]);

    let amount = |rows: &[&UsageRow]| {
        if wanted.counts_jobs { rows.iter().map(|row| row.jobs).sum() } else { sum(rows, report.first_tres()) }
    };
    let whole = amount(&all_rows);
    let show = |part: u64| if wanted.counts_jobs { part.to_string() } else { report.scale.show(part, whole) };
    let mut lines = Vec::new();
    for (name, rows) in grouped(all_rows.iter().copied(), holder) {
        let cluster = &report.usage.cluster;
        let mut cells: Vec<String> =
            chosen.iter().map(|field| if field.read { name.clone() } else { cluster.clone() }).collect();
        for &(_, least, most) in &ranges {
            let sized: Vec<&UsageRow> = rows.iter().copied().filter(|row| (least..=most).contains(&row.cpus)).collect();
            cells.push(show(amount(&sized)));
        }
        cells.push(show(amount(&rows)));
        cells.push(Scale { unit: None, ..report.scale }.show(amount(&rows), whole));
        lines.push(cells);
    }
    Ok(Sheet { title: title.to_owned(), columns, rows: lines })
}
