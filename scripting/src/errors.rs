//! `slurm.ESLURM_*`: those of Slurm's errors that a rule about a job could mean.

use crate::constants::ERROR;

const LAST_ERRNO: i32 = 133;

/// Scripts also return these by number, and users' scripts match the phrases.
const ERRORS: &[(&str, i64, &str)] = &[
    ("INVALID_PARTITION_NAME", 2000, "Invalid partition name specified"),
    ("DEFAULT_PARTITION_NOT_SET", 2001, "No partition specified or system default partition"),
    ("ACCESS_DENIED", 2002, "Access/permission denied"),
    ("JOB_MISSING_REQUIRED_PARTITION_GROUP", 2003, "User's group not permitted to use this partition"),
    ("REQUESTED_NODES_NOT_IN_PARTITION", 2004, "Requested nodes not in this partition"),
    ("TOO_MANY_REQUESTED_CPUS", 2005, "More processors requested than permitted"),
    ("INVALID_NODE_COUNT", 2006, "Node count specification invalid"),
    ("JOB_MISSING_SIZE_SPECIFICATION", 2008, "Job size specification needs to be provided"),
    ("JOB_SCRIPT_MISSING", 2009, "Job script not specified"),
    ("USER_ID_MISSING", 2010, "Invalid user id"),
    ("PATHNAME_TOO_LONG", 2012, "Pathname of a file, directory or other parameter too long"),
    ("REQUESTED_NODE_CONFIG_UNAVAILABLE", 2014, "Requested node configuration is not available"),
    ("REQUESTED_PART_CONFIG_UNAVAILABLE", 2015, "Requested partition configuration not available now"),
    ("NODES_BUSY", 2016, "Requested nodes are busy"),
    ("INVALID_JOB_ID", 2017, "Invalid job id specified"),
    ("INVALID_NODE_NAME", 2018, "Invalid node name specified"),
    ("BAD_DIST", 2023, "Task distribution specification invalid"),
    ("BAD_TASK_COUNT", 2025, "Task count specification invalid"),
    ("INVALID_FEATURE", 2029, "Invalid feature specification"),
    ("NOT_SUPPORTED", 2036, "Requested operation not supported on this system"),
    ("DISABLED", 2037, "Requested operation is presently disabled"),
    ("DEPENDENCY", 2038, "Job dependency problem"),
    ("BATCH_ONLY", 2039, "Only batch jobs are accepted or processed"),
    ("JOB_HELD", 2042, "Job is in held state, pending scheduler release"),
    ("INVALID_TASK_MEMORY", 2044, "Memory required by task is not available"),
    ("INVALID_ACCOUNT", 2045, "Invalid account or account/partition combination specified"),
    ("INVALID_LICENSES", 2048, "Invalid license specification"),
    (
        "ACCOUNTING_POLICY",
        2050,
        "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)",
    ),
    ("INVALID_TIME_LIMIT", 2051, "Requested time limit is invalid (missing or exceeds some limit)"),
    ("RESERVATION_ACCESS", 2052, "Access denied to requested reservation"),
    ("RESERVATION_INVALID", 2053, "Requested reservation is invalid"),
    ("INVALID_TIME_VALUE", 2054, "Invalid time specified"),
    ("RESERVATION_NOT_USABLE", 2056, "Requested reservation not usable now"),
    ("INVALID_WCKEY", 2057, "Invalid wckey specification"),
    ("INVALID_QOS", 2066, "Invalid qos specification"),
    ("NODE_NOT_AVAIL", 2068, "Required node not available (down, drained or reserved)"),
    ("INVALID_CPU_COUNT", 2069, "CPU count specification invalid"),
    ("PARTITION_NOT_AVAIL", 2070, "Required partition not available (inactive or drain)"),
    ("INVALID_GRES", 2072, "Invalid generic resource (gres) specification"),
    ("JOB_NOT_PENDING", 2073, "Job is no longer pending execution"),
    ("QOS_THRES", 2074, "Requested account has breached requested QOS usage threshold"),
    ("INVALID_ARRAY", 2081, "Invalid job array specification"),
    ("INTERNAL", 2090, "Slurm internal error, contact system administrator"),
    ("INVALID_MCS_LABEL", 2099, "Invalid mcs_label specified"),
    ("PARTITION_DOWN", 2101, "Partition in DOWN state"),
    ("DUPLICATE_GRES", 2102, "Duplicate generic resource (gres) specification"),
    ("SUBMISSIONS_DISABLED", 2105, "System submissions disabled"),
    ("X11_NOT_AVAIL", 2112, "X11 forwarding not available"),
    ("GROUP_ID_MISSING", 2113, "Invalid group id"),
    ("INVALID_TRES", 2115, "Invalid Trackable RESource (TRES) specification"),
    ("INVALID_GRES_TYPE", 2119, "Invalid GRES specification (with and without type identification)"),
    ("UNSUPPORTED_GRES", 2122, "Requested GRES option unsupported by configured SelectType plugin"),
    ("INVALID_NICE", 2123, "Invalid --nice value"),
    ("INVALID_TIME_MIN_LIMIT", 2124, "Invalid time-min specification (exceeds job's time or other limits)"),
    ("INVALID_PREFER", 2133, "Invalid preferred feature specification"),
    ("INSUFFICIENT_GRES", 2134, "Insufficient GRES available in allocation"),
    ("MISSING_TIME_LIMIT", 8000, "Time limit specification required, but not provided"),
];

/// An error that is not listed must still refuse; nil would agree.
pub(crate) fn number(name: &str) -> i64 {
    ERRORS.iter().find(|(known, ..)| *known == name).map_or(ERROR, |(_, code, _)| *code)
}

/// Slurm reads a small number as the system's own error.
pub fn phrase(code: i64) -> String {
    if let Ok(errno @ 1..=LAST_ERRNO) = i32::try_from(code) {
        let text = std::io::Error::from_raw_os_error(errno).to_string();
        return text.split(" (os error").next().unwrap_or_default().to_owned();
    }
    let known = ERRORS.iter().find(|(_, known, _)| *known == code);
    known.map_or("Unspecified error", |(_, _, phrase)| phrase).to_owned()
}
