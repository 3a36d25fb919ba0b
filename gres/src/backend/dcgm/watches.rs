//! The incidents of DCGM's health watches, each judged by its cause.
//!
//! DCGM's own verdicts are not used. It warns of a card at its power cap and of a user's illegal address, and fails a
//! card for links that it never had, or for one replay in its life. dcgmi prints no error codes, so causes are known by
//! the words of dcgm_errors.h.

use serde_json::Value;

use super::reply::{Error, items, members, numbers_after};
use crate::backend::{Fault, Remedy};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// DCGM remembers these until it restarts.
    Xid(u64),
    /// The count of uncorrectable errors is not zero.
    MemoryErrors,
    Other(Fault),
}

/// DCGM's words, Trestle's, and what ends the warning.
const WARNINGS: [(&str, &str, Remedy); 14] = [
    ("pending retired page", "memory pages are retired at the next reset", Remedy::Reset),
    ("Pending page retirements", "memory pages are retired at the next reset", Remedy::Reset),
    ("row remappings are pending", "a memory row is remapped at the next reset", Remedy::Reset),
    ("(GPU_RESET)", "the driver asks for a reset", Remedy::Reset),
    ("(DRAIN_AND_RESET)", "the driver asks for a drain and a reset", Remedy::Reset),
    ("(NODE_REBOOT)", "the driver asks for a reboot of the node", Remedy::Reboot),
    ("or more retired pages", "too many memory pages are retired", Remedy::Person),
    ("retired pages due to DBEs", "too many memory pages are retired", Remedy::Person),
    ("exceeded uncorrectable row remap limit", "too many memory rows are remapped", Remedy::Person),
    ("SRAM Threshold Count exceeded", "too many errors in SRAM", Remedy::Person),
    ("corrupt InfoROM", "the InfoROM is corrupt", Remedy::Person),
    ("PCIe replays per minute", "too many PCIe replays a minute", Remedy::Wait),
    ("NvLink errors found occuring per second", "too many NVLink errors a second", Remedy::Wait),
    ("exceeds minimum threshold on GPU", "the bit error rate of an NVLink is too high", Remedy::Wait),
];

pub(super) fn read(reply: &Value) -> Result<Vec<(u32, Cause)>, Error> {
    let body = &reply["body"];
    body["Overall Health"]["value"].as_str().ok_or(Error::Missing("overall health"))?;
    let nested = members(&body["GPU"]["children"]).map(|(id, gpu)| (id.as_str(), gpu));
    let flat = members(body).filter_map(|(key, gpu)| Some((key.strip_prefix("GPU ID: ")?, gpu)));
    let mut incidents = Vec::new();
    for (id, gpu) in nested.chain(flat) {
        let Ok(id) = id.trim().parse() else { continue };
        let mut lines = Vec::new();
        gather_lines(gpu, &mut lines);
        incidents.extend(causes(&lines.join(" ")).into_iter().map(|cause| (id, cause)));
    }
    Ok(incidents)
}

/// dcgmi joins the messages of one system, and breaks them into lines between words.
fn gather_lines<'a>(entry: &'a Value, lines: &mut Vec<&'a str>) {
    lines.extend(items(&entry["overflow"]).filter_map(Value::as_str).map(str::trim));
    for (_, child) in members(&entry["children"]) {
        gather_lines(child, lines);
    }
}

fn causes(text: &str) -> Vec<Cause> {
    let mut causes: Vec<Cause> = numbers_after(text, "XID ").map(|number| Cause::Xid(number.into())).collect();
    if text.contains("fallen off the bus") {
        causes.push(Cause::Xid(79));
    }
    if text.contains("had a contained error") {
        causes.push(Cause::Xid(94));
    }
    if text.contains("volatile double-bit") {
        causes.push(Cause::MemoryErrors);
    }
    if text.contains("row remapping failed") {
        causes.push(Cause::Other(Fault::failure("DCGM: a memory row could not be remapped").needs(Remedy::Person)));
    }
    for (_, meaning, remedy) in WARNINGS.into_iter().filter(|(words, ..)| text.contains(words)) {
        causes.push(Cause::Other(Fault::warning(format!("DCGM: {meaning}")).needs(remedy)));
    }
    causes
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_real_fault_is_found_among_harmless_ones_and_across_lines() {
        let systems = json!({
            "NVLINK system": {"value": "Failure", "overflow": ["GPU 1's NvLink link 0 is currently down"]},
            "Memory system": {"value": "Failure", "overflow": ["Detected XID 31 for GPU 1, Detected 1 volatile", "double-bit"]},
        });
        let gpu = json!({"value": "Failure", "children": {"Errors": {"children": systems}}});
        let reply = json!({"body": {"Overall Health": {"value": "Failure"}, "GPU": {"children": {"1": gpu}}}});
        assert_eq!(read(&reply).unwrap(), [(1, Cause::Xid(31)), (1, Cause::MemoryErrors)]);
        assert!(read(&json!([1])).is_err());
    }
}
