//! cli_filter.lua. It runs in the command, as its user.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use mlua::{Function, IntoLua, IntoLuaMulti, Lua, MetaMethod, Table, UserData, UserDataMethods, UserDataRef, Value};
use proto::{JobId, StepId};
use scripting::constants::NO_VAL;
use scripting::{Host, Level};
use serde_json::json;

use super::options::Options;
use crate::failure::{self, Failure};
use crate::submit::chosen::Source;

const NAME: &str = "cli_filter.lua";
const TERMINATED: &str = "cli_filter plugin terminated with error";

pub(super) struct Script(Lua);

/// How many times `-v` was given.
struct Verbosity(usize);

/// The script's `options`.
struct Handle {
    options: Options,
    /// Of what the script sets.
    source: Source,
}

impl Script {
    pub fn load(path: &Path, cluster: &str) -> Result<Self, Failure> {
        let text = conf::bounded::read(path)
            .map_err(|cause| Failure::error(TERMINATED).note(format!("cannot read {}: {cause}", path.display())))?;
        let lua = Lua::new();
        install(&lua, cluster).and_then(|()| scripting::run(&lua, NAME, &text)).map_err(|error| failed(&error))?;
        Ok(Self(lua))
    }

    /// As in Slurm, its result does not count.
    pub fn set_up_defaults(&self, options: &mut Options) -> Result<(), Failure> {
        self.show("slurm_cli_setup_defaults", options, Source::Default(NAME.to_owned()), false).map(drop)
    }

    pub fn pre_submit(&self, options: &mut Options, offset: usize) -> Result<(), Failure> {
        let result = self.show("slurm_cli_pre_submit", options, Source::Filter, offset)?;
        if scripting::refusal(&self.0, result).is_some() { Err(Failure::error(TERMINATED)) } else { Ok(()) }
    }

    pub fn post_submit(&self, offset: usize, job: JobId, step: Option<StepId>) -> Result<(), Failure> {
        let step = if let Some(StepId::Number(number)) = step { number.into() } else { NO_VAL };
        self.call("slurm_cli_post_submit", (offset, job, step)).map(drop).map_err(|error| failed(&error))
    }

    /// Calls a function with the options and one more argument, and takes its changes.
    fn show(&self, name: &str, options: &mut Options, source: Source, other: impl IntoLua) -> Result<Value, Failure> {
        self.0.set_app_data(Verbosity(options.verbosity));
        let call = || -> mlua::Result<(Value, Options)> {
            let handle = self.0.create_userdata(Handle { options: options.clone(), source })?;
            let result = self.call(name, (&handle, other))?;
            let amended = handle.borrow::<Handle>()?.options.clone();
            Ok((result, amended))
        };
        let (result, amended) = call().map_err(|error| failed(&error))?;
        *options = amended;
        Ok(result)
    }

    /// A function that the script lacks does nothing.
    fn call(&self, name: &str, arguments: impl IntoLuaMulti) -> mlua::Result<Value> {
        match self.0.globals().get::<Option<Function>>(name)? {
            Some(function) => function.call(arguments),
            None => Ok(Value::Nil),
        }
    }
}

fn failed(error: &mlua::Error) -> Failure {
    Failure::error(TERMINATED).note(format!("the site's {NAME} failed: {}", scripting::describe(error)))
}

fn install(lua: &Lua, cluster: &str) -> mlua::Result<()> {
    let host = Host { log, tell_user: |_, text| failure::info(text), computed: |_, _| Ok(Value::Nil) };
    let slurm = scripting::install(lua, cluster, host)?;
    let stored = lua.create_table()?;
    let kept = stored.clone();
    slurm.set("cli_store", lua.create_function(move |_, (key, value): (Value, Value)| kept.set(key, value))?)?;
    slurm.set("cli_retrieve", lua.create_function(move |_, key: Value| stored.get::<Value>(key))?)?;
    slurm
        .set("json_cli_options", lua.create_function(|_, handle: UserDataRef<Handle>| Ok(as_json(&handle.options)))?)?;
    slurm.set("json_env", lua.create_function(|_, ()| Ok(environment_as_json()))?)
}

fn log(lua: &Lua, level: Level, text: &str) {
    let needed = match level {
        Level::Error => return failure::info(format_args!("error: lua: {text}")),
        Level::Info => 0,
        Level::Verbose => 1,
        Level::Debug => 2,
        Level::Trace => 3,
    };
    if lua.app_data_ref::<Verbosity>().map_or(0, |verbosity| verbosity.0) >= needed {
        failure::info(format_args!("lua: {text}"));
    }
}

/// The options that are given.
fn as_json(options: &Options) -> String {
    let names = options.chosen.in_force().map(|choice| choice.given.name);
    let given: BTreeMap<&str, Option<String>> = names.map(|name| (name, options.get(name))).collect();
    let mut document = json!(given);
    document["argv"] = options.argv.iter().map(|word| word.to_string_lossy()).collect();
    document.to_string()
}

/// Without Slurm's own variables.
fn environment_as_json() -> String {
    let is_own = |name: &str| ["SLURM_", "SPANK_", "_SLURM_SPANK_OPTION_"].iter().any(|start| name.starts_with(start));
    let variables = std::env::vars_os().map(|(name, value)| (name.display().to_string(), value.display().to_string()));
    json!(variables.filter(|(name, _)| !is_own(name)).collect::<BTreeMap<_, _>>()).to_string()
}

/// Under Slurm the options of containers are a SPANK plugin's.
fn spank(lua: &Lua, options: &Options) -> mlua::Result<Table> {
    let pyxis = lua.create_table()?;
    for choice in options.chosen.in_force().filter(|choice| choice.given.name.contains("container-")) {
        pyxis.set(choice.given.name, options.get(choice.given.name))?;
    }
    lua.create_table_from([("pyxis", pyxis)])
}

impl UserData for Handle {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::Index, |lua, Self { options, .. }, name: String| match name.as_str() {
            "type" => options.kind.into_lua(lua),
            "argv" => {
                let words = options.argv.iter().map(|word| lua.create_string(word.as_bytes()));
                words.collect::<mlua::Result<Vec<_>>>()?.into_lua(lua)
            }
            "spank" => spank(lua, options).map(Value::Table),
            name => options.get(name).into_lua(lua),
        });
        methods.add_meta_method_mut(MetaMethod::NewIndex, |_, this, (name, value): (String, Value)| {
            let text = match value {
                Value::Nil | Value::Boolean(false) => None,
                Value::Boolean(true) => Some("set".to_owned()),
                // A division gives a float even where it comes out whole.
                Value::Number(number) => Some(number.to_string()),
                Value::Integer(number) => Some(number.to_string()),
                Value::String(text) => Some(text.to_string_lossy()),
                other => return Err(mlua::Error::runtime(format!("options.{name} cannot be a {}", other.type_name()))),
            };
            if let Err(cause) = this.options.set(&name, text.as_deref(), this.source.clone()) {
                failure::warn(format!("a setting of the site's {NAME} is ignored: {cause}"));
            }
            Ok(())
        });
        // In Slurm it is an empty table that looks its fields up.
        methods.add_meta_function(MetaMethod::Pairs, |lua, _: Value| lua.create_function(|_, ()| Ok(())));
    }
}
