//! NVIDIA's DCGM, through its `dcgmi` command. GPUs are named by their NVML index.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use super::{Fault, one_line, program};

/// DCGM's built-in group of all GPUs.
const GROUP: &str = "0";

/// Reads as what dcgmi did, after its name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Program(#[from] program::Error),
    #[error("said: {0}")]
    NotJson(String),
    #[error("gave no {0}")]
    Missing(&'static str),
    #[error("could not run the diagnostic: {0}")]
    Diagnostic(String),
}

pub struct Dcgm {
    program: PathBuf,
    limit: Duration,
}

impl Dcgm {
    /// Nothing if the command is not installed.
    pub fn find(program: &Path, limit: Duration) -> Option<Self> {
        Some(Self { program: program::find(program)?, limit })
    }

    /// The exit status is no guide: a health check that finds a failure exits 0, and a failed diagnostic does not.
    fn json(&self, arguments: &[&str], limit: Duration) -> Result<Value, Error> {
        let output = program::run(Command::new(&self.program).args(arguments), b"", limit)?;
        let not_json = |_| Error::NotJson(one_line(&String::from_utf8_lossy(&output.stdout)));
        serde_json::from_slice(&output.stdout).map_err(not_json)
    }

    pub fn arm(&self) -> Result<(), Error> {
        program::run(Command::new(&self.program).args(["health", "-g", GROUP, "-s", "a"]), b"", self.limit)?
            .success()?;
        Ok(())
    }

    pub fn health(&self) -> Result<Vec<(u32, Fault)>, Error> {
        read_health(&self.json(&["health", "-g", GROUP, "-c", "-j"], self.limit)?)
    }

    pub fn diagnose(&self, level: u8, gpus: &[u32]) -> Result<Vec<(u32, Fault)>, Error> {
        let minutes = [2, 15, 60, 240].get(usize::from(level.saturating_sub(1))).copied().unwrap_or(240);
        let gpus = gpus.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        let limit = Duration::from_secs(minutes * 60);
        read_diagnostic(&self.json(&["diag", "-r", &level.to_string(), "-i", &gpus, "-j"], limit)?)
    }
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn read_health(reply: &Value) -> Result<Vec<(u32, Fault)>, Error> {
    let body = &reply["body"];
    body["Overall Health"]["value"].as_str().ok_or(Error::Missing("overall health"))?;
    let nested = members(&body["GPU"]["children"]).map(|(id, gpu)| (id.as_str(), gpu));
    let flat = members(body).filter_map(|(key, gpu)| Some((key.strip_prefix("GPU ID: ")?, gpu)));
    let faults = nested.chain(flat).filter_map(|(id, gpu)| {
        let failed = match gpu["value"].as_str()? {
            "Failure" => true,
            "Warning" => false,
            _ => return None,
        };
        let mut words = vec!["DCGM:"];
        details(gpu, &mut words);
        Some((id.trim().parse().ok()?, Fault { failed, ..Fault::warning(one_line(&words.join(" "))) }))
    });
    Ok(faults.collect())
}

fn details<'a>(entry: &'a Value, words: &mut Vec<&'a str>) {
    words.extend(items(&entry["overflow"]).filter_map(Value::as_str));
    for (name, child) in members(&entry["children"]) {
        words.push(name);
        details(child, words);
    }
}

fn read_diagnostic(reply: &Value) -> Result<Vec<(u32, Fault)>, Error> {
    let report = &reply["DCGM Diagnostic"];
    if let Some(error) = report["runtime_error"].as_str().or(reply["runtime_error"].as_str()) {
        return Err(Error::Diagnostic(one_line(error)));
    }
    let mut faults = Vec::new();
    let categories = report["test_categories"].as_array().ok_or(Error::Missing("test results"))?;
    let is_of_gpu = |result: &&Value| result["entity_group"].as_str().is_none_or(|group| group == "GPU");
    for test in categories.iter().flat_map(|category| items(&category["tests"])) {
        for result in items(&test["results"]).filter(is_of_gpu) {
            let Some(gpu) = result["entity_id"].as_u64().and_then(|id| u32::try_from(id).ok()) else { continue };
            let Some(status @ ("Fail" | "Warn")) = result["status"].as_str() else { continue };
            let said: Vec<&str> =
                items(&result["warnings"]).filter_map(|w| w["warning"].as_str().or(w.as_str())).collect();
            let text =
                format!("DCGM diagnostic {}: {status} {}", test["name"].as_str().unwrap_or("test"), said.join("; "));
            faults.push((gpu, Fault { failed: status == "Fail", ..Fault::warning(one_line(&text)) }));
        }
    }
    Ok(faults)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn health_names_each_gpu_and_its_cause() {
        let memory = json!({"Memory system": {"value": "Failure", "overflow": ["Detected 1 volatile", "error"]}});
        let gpus = json!({"1": {"value": "Failure", "children": memory}, "2": {"value": "Healthy"}});
        let reply = json!({"body": {"Overall Health": {"value": "Failure"}, "GPU": {"children": gpus}}});
        assert_eq!(
            read_health(&reply).unwrap(),
            [(1, Fault::failure("DCGM: Memory system Detected 1 volatile error"))]
        );
        assert!(read_health(&json!([1])).is_err());
    }

    #[test]
    fn a_diagnostic_that_did_not_run_is_no_pass() {
        let results = json!([
            {"entity_group": "GPU", "entity_id": 0, "status": "Pass"},
            {"entity_group": "GPU", "entity_id": 3, "status": "Warn", "warnings": [{"warning": "slow"}]},
        ]);
        let reply =
            json!({"DCGM Diagnostic": {"test_categories": [{"tests": [{"name": "pcie", "results": results}]}]}});
        assert_eq!(read_diagnostic(&reply).unwrap(), [(3, Fault::warning("DCGM diagnostic pcie: Warn slow"))]);
        assert!(
            read_diagnostic(&json!({"DCGM Diagnostic": {"runtime_error": "busy"}}))
                .unwrap_err()
                .to_string()
                .ends_with("busy")
        );
    }
}
