//! The `slurm` table: its constants and functions.

use mlua::{Function, IntoLua, Lua, MultiValue, Table, Value};
use tracing::Level;

use super::call::Call;
use super::fields::{INFINITE, MAIL_TYPES, MEM_PER_CPU, NICE_OFFSET, NO_VAL, NO_VAL16, NO_VAL64};
use super::records;

const ERROR: i64 = -1;
const MOST_MESSAGES: usize = 200;

/// Scripts also return these by number, so they are Slurm's.
const ERRORS: [(&str, i64, &str); 24] = [
    ("INVALID_PARTITION_NAME", 2000, "Invalid partition name specified"),
    ("DEFAULT_PARTITION_NOT_SET", 2001, "No partition specified or system default partition"),
    ("ACCESS_DENIED", 2002, "Access/permission denied"),
    ("INVALID_NODE_COUNT", 2006, "Node count specification invalid"),
    ("USER_ID_MISSING", 2010, "Invalid user id"),
    ("REQUESTED_NODE_CONFIG_UNAVAILABLE", 2014, "Requested node configuration is not available"),
    ("REQUESTED_PART_CONFIG_UNAVAILABLE", 2015, "Requested partition configuration not available now"),
    ("INVALID_NODE_NAME", 2018, "Invalid node name specified"),
    ("BAD_TASK_COUNT", 2025, "Task count specification invalid"),
    ("INVALID_FEATURE", 2029, "Invalid feature specification"),
    ("NOT_SUPPORTED", 2036, "Requested operation not supported on this system"),
    ("DISABLED", 2037, "Requested operation is presently disabled"),
    ("DEPENDENCY", 2038, "Job dependency problem"),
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
    ("INVALID_WCKEY", 2057, "Invalid wckey specification"),
    ("INVALID_QOS", 2066, "Invalid qos specification"),
    ("INVALID_GRES", 2072, "Invalid generic resource (gres) specification"),
    ("MISSING_TIME_LIMIT", 8000, "Time limit specification required, but not provided"),
];

const NUMBERS: [(&str, i64); 16] = [
    ("SUCCESS", 0),
    ("ERROR", ERROR),
    ("FAILURE", ERROR),
    ("INFINITE", INFINITE),
    ("NO_VAL", NO_VAL),
    ("NO_VAL16", NO_VAL16),
    ("NO_VAL8", 0xfe),
    ("NICE_OFFSET", NICE_OFFSET),
    ("JOB_SHARED_NONE", 0),
    ("JOB_SHARED_OK", 1),
    ("JOB_SHARED_USER", 2),
    ("JOB_SHARED_MCS", 3),
    ("JOB_PENDING", 0),
    ("JOB_RUNNING", 1),
    ("JOB_SUSPENDED", 2),
    ("JOB_COMPLETE", 3),
];

const LOGGERS: [(&str, Level); 8] = [
    ("log_error", Level::ERROR),
    ("error", Level::ERROR),
    ("log_info", Level::INFO),
    ("log_verbose", Level::DEBUG),
    ("log_debug", Level::DEBUG),
    ("log_debug2", Level::TRACE),
    ("log_debug3", Level::TRACE),
    ("log_debug4", Level::TRACE),
];

pub(super) fn phrase(code: i64) -> &'static str {
    ERRORS.iter().find(|(_, known, _)| *known == code).map_or("Unspecified error", |(_, _, phrase)| phrase)
}

pub(super) fn install(lua: &Lua, cluster: &str) -> mlua::Result<()> {
    let slurm = lua.create_table_from(NUMBERS)?;
    for (bit, name, _) in MAIL_TYPES {
        slurm.set(name, bit)?;
    }
    slurm.set("NO_VAL64", NO_VAL64)?;
    slurm.set("INFINITE64", NO_VAL64)?;
    slurm.set("MEM_PER_CPU", MEM_PER_CPU)?;
    slurm.set("CLUSTER_NAME", cluster)?;
    slurm.set("jobs", records::Jobs)?;
    for (name, level) in LOGGERS {
        slurm.set(name, lua.create_function(move |lua, words| format(lua, words).map(|text| log(level, &text)))?)?;
    }
    let by_level = |_: &Lua, (level, text): (usize, String)| {
        log([Level::INFO, Level::DEBUG, Level::DEBUG].get(level).copied().unwrap_or(Level::TRACE), &text);
        Ok(())
    };
    slurm.set("log", lua.create_function(by_level)?)?;
    slurm.set("log_user", lua.create_function(|lua, words| format(lua, words).map(|text| tell_user(lua, &text)))?)?;
    slurm.set(
        "user_msg",
        lua.create_function(|lua, text: mlua::String| {
            tell_user(lua, &text.to_string_lossy());
            Ok(())
        })?,
    )?;
    let minutes = |_: &Lua, text: String| {
        Ok(conf::units::parse_minutes(&text).map_or(NO_VAL, |minutes| minutes.map_or(INFINITE, i64::from)))
    };
    slurm.set("time_str2mins", lua.create_function(minutes)?)?;
    slurm.set_metatable(Some(lua.create_table_from([("__index", lua.create_function(computed)?)])?))?;
    lua.globals().set("slurm", slurm)?;
    // It would end the controller.
    lua.globals().get::<Table>("os")?.set("exit", Value::Nil)?;
    // Scripts that were written for Lua 5.1 use it.
    lua.globals().set("unpack", lua.globals().get::<Table>("table")?.get::<Value>("unpack")?)
}

fn computed(lua: &Lua, (_, key): (Table, String)) -> mlua::Result<Value> {
    match key.strip_prefix("ESLURM_") {
        // An error that is not listed must still refuse; nil would agree.
        Some(name) => {
            ERRORS.iter().find(|(known, ..)| *known == name).map_or(ERROR, |(_, code, _)| *code).into_lua(lua)
        }
        None if key == "reservations" => records::reservations(lua),
        None => Ok(Value::Nil),
    }
}

fn format(lua: &Lua, mut words: MultiValue) -> mlua::Result<String> {
    // Lua 5.1 had `%u`, and scripts print ids with it.
    if let Some(Value::String(pattern)) = words.front_mut() {
        let parts: Vec<String> = pattern.to_string_lossy().split("%%").map(|part| part.replace("%u", "%d")).collect();
        *pattern = lua.create_string(parts.join("%%"))?;
    }
    let format: Function = lua.globals().get::<Table>("string")?.get("format")?;
    Ok(format.call::<mlua::String>(words)?.to_string_lossy())
}

fn log(level: Level, text: &str) {
    match level {
        Level::ERROR => tracing::error!("lua: {text}"),
        Level::INFO => tracing::info!("lua: {text}"),
        Level::DEBUG => tracing::debug!("lua: {text}"),
        _ => tracing::trace!("lua: {text}"),
    }
}

fn tell_user(lua: &Lua, text: &str) {
    if let Some(mut call) = lua.app_data_mut::<Call>() {
        let room = MOST_MESSAGES - call.messages.len();
        call.messages.extend(text.lines().take(room).map(str::to_owned));
    }
}
