//! A report for programs: the JSON document, and the list of attempts.

use ctld::replay::{Attempt, Fate};
use serde_json::{Map, Value, json};

use super::report::{RECORDED, Report, Setback};
use super::summary::{Group, SIZES, Summary};
use crate::text::{clean, without_delimiter};

fn rounded(number: f64) -> Value {
    let hundredths = (number * 100.0).round();
    if hundredths % 100.0 == 0.0 { json!((hundredths / 100.0) as i64) } else { json!(hundredths / 100.0) }
}

fn group(group: &Group) -> Value {
    json!({
        "jobs": group.jobs(),
        "mean_wait_seconds": rounded(group.mean_wait()),
        "median_wait_seconds": group.wait_at(50),
        "p95_wait_seconds": group.wait_at(95),
        "max_wait_seconds": group.wait_at(100),
        "gpu_hours": rounded(group.gpu_hours),
        "lost_gpu_hours": rounded(group.lost_gpu_hours),
        "preemptions": group.preemptions,
    })
}

fn figures(name: &str, summary: &Summary) -> Value {
    let by_size = summary.by_size.iter().map(|(size, own)| (SIZES[*size].0.to_owned(), group(own)));
    let by_account = summary.by_account.iter().map(|(account, own)| (account.clone(), group(own)));
    let mut object = group(&summary.all);
    object["name"] = json!(name);
    object["jobs_cut_short"] = json!(summary.cut_short);
    object["gpus"] = json!(summary.gpus);
    object["gpu_use_percent"] = summary.gpu_use_percent().map_or(Value::Null, rounded);
    object["by_size"] = by_size.collect::<Map<_, _>>().into();
    object["by_account"] = by_account.collect::<Map<_, _>>().into();
    object
}

fn setbacks(setbacks: &[Setback]) -> Value {
    let object =
        |own: &Setback| json!({"cause": own.cause, "jobs": own.jobs, "first_job": own.first_job, "detail": own.detail});
    setbacks.iter().map(object).collect()
}

/// An array with an object for each configuration.
pub(super) fn document(report: &Report) -> Value {
    let history = &report.history;
    let unused = history.unused.iter().map(|(cause, rows)| {
        json!({"cause": cause.to_string(), "rows": rows.count, "first_line": rows.first_line, "detail": rows.detail})
    });
    let unused: Value = unused.collect();
    let recorded = report.recorded.as_ref().map_or(Value::Null, |summary| figures(RECORDED, summary));
    let objects = report.trials.iter().map(|trial| {
        let mut object = figures(&trial.name, &trial.summary);
        object["refused"] = setbacks(&trial.refused(&history.jobs));
        object["left_waiting"] = setbacks(&trial.stuck(&history.jobs));
        object["unused_rows"] = unused.clone();
        object["recorded"] = recorded.clone();
        object
    });
    objects.collect()
}

/// A line for each attempt under each configuration, with times in seconds since 1970.
pub(super) fn attempts(report: &Report) -> String {
    let field = |text: &str| clean(&without_delimiter(text, "|")).into_owned();
    let mut text = "Configuration|JobID|Account|GPUs|Queued|Start|End|Fate\n".to_owned();
    for trial in &report.trials {
        for Attempt { job, account, gpus, queued, start, end, fate, .. } in &trial.schedule.attempts {
            let names = [trial.name.as_str(), &report.history.jobs[*job].id, account.as_deref().unwrap_or_default()];
            let fate = match fate {
                Fate::Finished => "finished",
                Fate::Requeued => "requeued",
                Fate::CutShort => "cut short",
            };
            text += &format!("{}|{gpus}|{queued}|{start}|{end}|{fate}\n", names.map(field).join("|"));
        }
    }
    text
}
