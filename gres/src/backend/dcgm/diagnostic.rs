//! The report of `dcgmi diag`, from DCGM 3 or 4.
//!
//! A test has the status Fail for a mere remark too, such as that persistence mode is off. So each of its warnings is
//! judged by its error id and its severity, which dcgm_errors.h lists.

use serde_json::Value;

use super::reply::{Error, items, numbers_after};
use crate::backend::{Fault, Remedy, one_line};

/// Errors of the host's set-up, of a user's Xid, and of links that a card may never have had.
const REMARKS: [u64; 12] = [14, 18, 25, 28, 29, 46, 48, 55, 60, 72, 101, 117];
/// The same, for versions that give only a text, in lower case.
const REMARK_WORDS: [&str; 3] = ["persistence mode", "graphics contexts", "environment variable"];
/// Errors that keep a test from running, and say nothing of the card.
const OBSTACLES: [u64; 22] = [20, 21, 22, 23, 24, 37, 44, 47, 49, 54, 56, 59, 64, 65, 66, 67, 73, 89, 90, 91, 96, 97];

const MONITOR: u64 = 1;
const ISOLATE: u64 = 2;
const CONFIG: u64 = 5;
const RESET: u64 = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tested {
    Passed,
    Failed(Fault),
    /// With the reason.
    NotRun(String),
}

pub(super) fn read(reply: &Value, gpus: &[u32]) -> Result<Vec<Tested>, Error> {
    let report = reply.get("DCGM Diagnostic").unwrap_or(&reply["DCGM GPU Diagnostic"]);
    let runtime_error = report["runtime_error"].as_str().or(reply["runtime_error"].as_str()).map(one_line);
    let mut findings: Vec<(u32, Tested)> = Vec::new();
    for test in items(&report["test_categories"]).flat_map(|category| items(&category["tests"])) {
        for result in items(&test["results"]) {
            findings.extend(read_result(test["name"].as_str().unwrap_or("test"), result, gpus));
        }
    }
    if findings.is_empty() {
        return Err(runtime_error.map_or(Error::Missing("test results"), Error::Diagnostic));
    }
    let outcome = |gpu: &u32| {
        let mut faults = Vec::new();
        let mut obstacle = runtime_error.clone();
        let mut has_passed = false;
        for (_, finding) in findings.iter().filter(|(own, _)| own == gpu) {
            match finding {
                Tested::Passed => has_passed = true,
                Tested::Failed(fault) => faults.push(fault.clone()),
                Tested::NotRun(cause) => obstacle = Some(cause.clone()),
            }
        }
        match (Fault::worst(faults), obstacle) {
            (Some(fault), _) => Tested::Failed(fault),
            (None, Some(cause)) => Tested::NotRun(cause),
            (None, None) if has_passed => Tested::Passed,
            (None, None) => Tested::NotRun("DCGM skipped every test".into()),
        }
    };
    Ok(gpus.iter().map(outcome).collect())
}

/// DCGM 4 has `entity_id`, a number. DCGM 3 has a text, and for a test of the whole host a list or nothing.
fn subjects(result: &Value, gpus: &[u32]) -> Vec<u32> {
    if result["entity_group"].as_str().is_some_and(|group| group != "GPU") {
        return Vec::new();
    }
    match ["entity_id", "gpu_id", "gpu_ids"].into_iter().find_map(|key| result.get(key)) {
        Some(Value::String(list)) => list.split(',').filter_map(|id| id.trim().parse().ok()).collect(),
        Some(id) => id.as_u64().and_then(|id| u32::try_from(id).ok()).into_iter().collect(),
        None => gpus.to_vec(),
    }
}

fn read_result(test: &str, result: &Value, gpus: &[u32]) -> Vec<(u32, Tested)> {
    let status = result["status"].as_str().unwrap_or_default().to_ascii_lowercase();
    if !["pass", "warn", "fail"].contains(&status.as_str()) {
        return Vec::new();
    }
    let subjects = subjects(result, gpus);
    let mut warnings: Vec<&Value> = items(&result["warnings"]).collect();
    if warnings.is_empty() {
        // It is one text, or missing.
        warnings.push(&result["warnings"]);
    }
    let mut findings = Vec::new();
    for warning in warnings {
        let said = warning["warning"].as_str().or(warning.as_str()).unwrap_or("it failed");
        let text = one_line(&format!("DCGM diagnostic {test}: {said}"));
        let named = numbers_after(said, "GPU ").find(|gpu| subjects.contains(gpu));
        for &gpu in &subjects {
            let finding = match judge(warning, &text, status == "fail") {
                // A result for several cards blames only the one that it names.
                Tested::Failed(_) if subjects.len() > 1 && named.is_none() => Tested::NotRun(text.clone()),
                Tested::Failed(_) if subjects.len() > 1 && named != Some(gpu) => Tested::Passed,
                finding => finding,
            };
            findings.push((gpu, finding));
        }
    }
    findings
}

fn judge(warning: &Value, text: &str, has_failed: bool) -> Tested {
    let is_among = |ids: &[u64]| warning["error_id"].as_u64().is_some_and(|id| ids.contains(&id));
    if is_among(&OBSTACLES) {
        return Tested::NotRun(text.to_owned());
    }
    if is_among(&REMARKS) {
        return Tested::Passed;
    }
    match warning["error_severity"].as_u64() {
        Some(MONITOR | CONFIG) => Tested::Passed,
        Some(ISOLATE) => Tested::Failed(Fault::failure(text).needs(Remedy::Person)),
        Some(RESET) => Tested::Failed(Fault::failure(text).needs(Remedy::Reset)),
        _ if !has_failed => Tested::Passed,
        // The card fell short of a bandwidth or a speed, which may not last.
        Some(_) => Tested::Failed(Fault::warning(text)),
        None if REMARK_WORDS.iter().any(|words| text.to_lowercase().contains(words)) => Tested::Passed,
        None => Tested::Failed(Fault::failure(text).needs(Remedy::Person)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn outcomes(top: &str, results: Value) -> Vec<Tested> {
        read(&json!({top: {"test_categories": [{"tests": [{"name": "t", "results": results}]}]}}), &[0, 3]).unwrap()
    }

    fn failed(text: &str, remedy: Remedy) -> Tested {
        Tested::Failed(Fault::failure(format!("DCGM diagnostic t: {text}")).needs(remedy))
    }

    #[test]
    fn version_4_is_judged_by_each_warnings_id_and_severity() {
        for (id, severity, expected) in [
            (29, CONFIG, Tested::Passed),
            (25, RESET, Tested::Passed),
            (40, MONITOR, Tested::Passed),
            (52, ISOLATE, failed("x", Remedy::Person)),
            (85, RESET, failed("x", Remedy::Reset)),
            (30, 4, Tested::Failed(Fault::warning("DCGM diagnostic t: x"))),
            (22, 4, Tested::NotRun("DCGM diagnostic t: x".into())),
        ] {
            let warning = json!({"error_id": id, "error_severity": severity, "warning": "x"});
            let results = json!([
                {"entity_group": "GPU", "entity_id": 0, "status": "Pass"},
                {"entity_group": "CPU", "entity_id": 0, "status": "Fail"},
                {"entity_group": "GPU", "entity_id": 3, "status": "Fail", "warnings": [warning]},
            ]);
            assert_eq!(outcomes("DCGM Diagnostic", results), [Tested::Passed, expected], "error {id}");
        }
    }

    #[test]
    fn version_3_names_gpus_in_text() {
        let outcomes = |results| outcomes("DCGM GPU Diagnostic", results);
        let of_one = json!([{"gpu_id": "0", "status": "Skip"}, {"gpu_id": "3", "status": "Fail", "warnings": "bad"}]);
        assert_eq!(outcomes(of_one), [Tested::NotRun("DCGM skipped every test".into()), failed("bad", Remedy::Person)]);
        let remark = json!([{"status": "Fail", "warnings": "Persistence mode for GPU 0 is disabled."}]);
        assert_eq!(outcomes(remark), [Tested::Passed, Tested::Passed]);
        let of_host = json!([{"gpu_ids": "0,3", "status": "FAIL", "warnings": [{"warning": "GPU 3 is bad"}]}]);
        assert_eq!(outcomes(of_host), [Tested::Passed, failed("GPU 3 is bad", Remedy::Person)]);
    }

    #[test]
    fn a_diagnostic_that_did_not_run_is_no_pass() {
        let error = read(&json!({"DCGM Diagnostic": {"runtime_error": "busy"}}), &[0]).unwrap_err();
        assert_eq!(error.to_string(), "could not run the diagnostic: busy");
    }
}
