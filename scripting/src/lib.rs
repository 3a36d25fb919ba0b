//! What job_submit.lua and cli_filter.lua have in common: how they are loaded, and most of the `slurm` table.

pub mod constants;
mod data;
mod errors;

use constants::{INFINITE, NO_VAL};
pub use errors::phrase;
use mlua::{Function, IntoLua, Lua, MultiValue, Table, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Error,
    Info,
    Verbose,
    Debug,
    Trace,
}

const LOGGERS: [(&str, Level); 7] = [
    ("log_error", Level::Error),
    ("log_info", Level::Info),
    ("log_verbose", Level::Verbose),
    ("log_debug", Level::Debug),
    ("log_debug2", Level::Trace),
    ("log_debug3", Level::Trace),
    ("log_debug4", Level::Trace),
];

/// The program that runs a script.
#[derive(Clone, Copy)]
pub struct Host {
    pub log: fn(&Lua, Level, &str),
    pub tell_user: fn(&Lua, &str),
    /// Gives the entries of `slurm` that are worked out at each use, and nil for other names.
    pub computed: fn(&Lua, &str) -> mlua::Result<Value>,
}

/// Makes the global `slurm`, to which the host may add.
pub fn install(lua: &Lua, cluster: &str, host: Host) -> mlua::Result<Table> {
    let slurm = lua.create_table()?;
    constants::install(&slurm)?;
    data::install(lua, &slurm)?;
    install_messages(lua, &slurm, host)?;
    slurm.set("CLUSTER_NAME", cluster)?;
    let minutes = |_: &Lua, text: String| {
        Ok(conf::units::parse_minutes(&text).map_or(NO_VAL, |minutes| minutes.map_or(INFINITE, i64::from)))
    };
    slurm.set("time_str2mins", lua.create_function(minutes)?)?;
    let computed = move |lua: &Lua, (_, key): (Table, String)| match key.strip_prefix("ESLURM_") {
        Some(name) => errors::number(name).into_lua(lua),
        None => (host.computed)(lua, &key),
    };
    slurm.set_metatable(Some(lua.create_table_from([("__index", lua.create_function(computed)?)])?))?;
    let globals = lua.globals();
    globals.set("slurm", &slurm)?;
    // Scripts that were written for Lua 5.1 use these.
    globals.set("unpack", globals.get::<Table>("table")?.get::<Value>("unpack")?)?;
    globals.set("loadstring", globals.get::<Value>("load")?)?;
    Ok(slurm)
}

fn install_messages(lua: &Lua, slurm: &Table, Host { log, tell_user, .. }: Host) -> mlua::Result<()> {
    for (name, level) in LOGGERS {
        let logger = move |lua: &Lua, words| format(lua, words).map(|text| log(lua, level, &text));
        slurm.set(name, lua.create_function(logger)?)?;
    }
    let error = move |lua: &Lua, text: mlua::String| {
        log(lua, Level::Error, &text.to_string_lossy());
        Ok(())
    };
    slurm.set("error", lua.create_function(error)?)?;
    let by_level = move |lua: &Lua, (level, text): (usize, mlua::String)| {
        let level = [Level::Info, Level::Verbose, Level::Debug].get(level).copied().unwrap_or(Level::Trace);
        log(lua, level, &text.to_string_lossy());
        Ok(())
    };
    slurm.set("log", lua.create_function(by_level)?)?;
    let log_user = move |lua: &Lua, words| format(lua, words).map(|text| tell_user(lua, &text));
    slurm.set("log_user", lua.create_function(log_user)?)?;
    let user_msg = move |lua: &Lua, text: mlua::String| {
        tell_user(lua, &text.to_string_lossy());
        Ok(())
    };
    slurm.set("user_msg", lua.create_function(user_msg)?)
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

/// Runs the text of a file. `name` starts its errors.
pub fn run(lua: &Lua, name: &str, text: &[u8]) -> mlua::Result<()> {
    // As Lua's own loader does, pass over a byte-order mark and a first line that names an interpreter.
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let text = [if text.starts_with(b"#") { &b"--"[..] } else { &[] }, text].concat();
    lua.load(text).set_name(format!("@{name}")).exec()
}

/// The error's number, if a function's result is one. Slurm takes a function that returns no number to agree.
pub fn refusal(lua: &Lua, result: Value) -> Option<i64> {
    lua.coerce_integer(result).ok().flatten().filter(|&code| code != 0)
}

/// Lua's own words, without the traceback.
pub fn describe(error: &mlua::Error) -> String {
    match error {
        mlua::Error::CallbackError { cause, .. } => describe(cause),
        mlua::Error::RuntimeError(text) | mlua::Error::SyntaxError { message: text, .. } => {
            text.split("\nstack traceback:").next().unwrap_or_default().to_owned()
        }
        other => other.to_string(),
    }
}
