//! The `slurm` table, as the controller gives it.

use mlua::{Lua, Table, Value};
use scripting::{Host, Level};

use super::call::{Call, snapshot};
use super::{job_record, records};

const MOST_MESSAGES: usize = 200;

pub(super) fn install(lua: &Lua, cluster: &str) -> mlua::Result<()> {
    let slurm = scripting::install(lua, cluster, Host { log, tell_user, computed })?;
    slurm.set("jobs", job_record::Jobs)?;
    slurm.set("get_qos_priority", lua.create_function(qos_priority)?)?;
    // It would end the controller.
    lua.globals().get::<Table>("os")?.set("exit", Value::Nil)
}

fn computed(lua: &Lua, key: &str) -> mlua::Result<Value> {
    if key == "reservations" { records::reservations(lua) } else { Ok(Value::Nil) }
}

/// Where the accounts are not enforced, a job may name any QOS, and an unknown one has no priority to give.
fn qos_priority(lua: &Lua, name: Option<String>) -> mlua::Result<Option<u32>> {
    let Some(snapshot) = snapshot(lua) else { return Ok(None) };
    let known = name.and_then(|name| snapshot.policy.ledger.qos_priority(&name));
    Ok(if snapshot.config.accounting.enforce.qos { known } else { known.or(Some(0)) })
}

fn log(_: &Lua, level: Level, text: &str) {
    match level {
        Level::Error => tracing::error!("lua: {text}"),
        Level::Info => tracing::info!("lua: {text}"),
        Level::Verbose | Level::Debug => tracing::debug!("lua: {text}"),
        Level::Trace => tracing::trace!("lua: {text}"),
    }
}

fn tell_user(lua: &Lua, text: &str) {
    if let Some(mut call) = lua.app_data_mut::<Call>() {
        let room = MOST_MESSAGES - call.messages.len();
        call.messages.extend(text.lines().take(room).map(str::to_owned));
    }
}
