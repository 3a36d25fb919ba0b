//! `slurm.to_json`, `from_json`, `to_yaml` and `from_yaml`.

use mlua::{IntoLua, Lua, Table, Value};
use serde_json::Value as Json;

/// A table that holds itself ends here.
const DEEPEST: usize = 64;
/// Tables may share parts, so a small one can stand for a huge document.
const MOST_VALUES: usize = 1 << 20;

pub(crate) fn install(lua: &Lua, slurm: &Table) -> mlua::Result<()> {
    let to_json = |_: &Lua, value: Value| {
        let text = serde_json::to_string_pretty(&document(&value)?).map_err(mlua::Error::runtime)?;
        // As Slurm writes it.
        Ok(text.replace('/', "\\/"))
    };
    let to_yaml = |_: &Lua, value: Value| serde_norway::to_string(&document(&value)?).map_err(mlua::Error::runtime);
    let from_json = |lua: &Lua, text: mlua::String| {
        to_lua(lua, serde_json::from_slice(&text.as_bytes()).map_err(|cause| unreadable("json", cause))?)
    };
    let from_yaml = |lua: &Lua, text: mlua::String| {
        to_lua(lua, serde_norway::from_slice(&text.as_bytes()).map_err(|cause| unreadable("x-yaml", cause))?)
    };
    slurm.set("to_json", lua.create_function(to_json)?)?;
    slurm.set("to_yaml", lua.create_function(to_yaml)?)?;
    slurm.set("from_json", lua.create_function(from_json)?)?;
    slurm.set("from_yaml", lua.create_function(from_yaml)?)
}

fn unreadable(kind: &str, cause: impl std::fmt::Display) -> mlua::Error {
    mlua::Error::runtime(format!("Conversion from application/{kind} failed: {cause}"))
}

fn document(value: &Value) -> mlua::Result<Json> {
    from_lua(value, 0, &mut 0)
}

/// `count` is of the values so far.
fn from_lua(value: &Value, depth: usize, count: &mut usize) -> mlua::Result<Json> {
    *count += 1;
    if depth > DEEPEST || *count > MOST_VALUES {
        return Err(mlua::Error::runtime("the table is too deep or too large to convert, or holds itself"));
    }
    Ok(match value {
        Value::Nil => Json::Null,
        Value::Boolean(truth) => Json::from(*truth),
        Value::Integer(number) => Json::from(*number),
        Value::Number(number) => Json::from(*number),
        Value::String(text) => Json::from(text.to_string_lossy()),
        Value::Table(table) => from_table(table, depth, count)?,
        // Such as `job_desc`, which in Slurm is an empty table that looks its fields up.
        Value::UserData(_) => Json::Array(Vec::new()),
        other => return Err(mlua::Error::runtime(format!("a {} cannot be converted", other.type_name()))),
    })
}

/// A table with just the keys from 1 to its length is a list. Any other has its keys sorted.
fn from_table(table: &Table, depth: usize, count: &mut usize) -> mlua::Result<Json> {
    let mut entries = Vec::new();
    for entry in table.pairs::<Value, Value>() {
        let (key, value) = entry?;
        entries.push((key.as_integer(), key.to_string()?, from_lua(&value, depth + 1, count)?));
    }
    entries.sort_by(|one, other| (one.0, &one.1).cmp(&(other.0, &other.1)));
    let is_list = entries.iter().zip(1..).all(|((index, ..), place)| *index == Some(place));
    let entries = entries.into_iter();
    Ok(if is_list {
        Json::Array(entries.map(|(.., value)| value).collect())
    } else {
        Json::Object(entries.map(|(_, key, value)| (key, value)).collect())
    })
}

fn to_lua(lua: &Lua, value: Json) -> mlua::Result<Value> {
    match value {
        Json::Null => Ok(Value::Nil),
        Json::Bool(truth) => truth.into_lua(lua),
        Json::Number(number) => match number.as_i64() {
            Some(whole) => whole.into_lua(lua),
            None => number.as_f64().into_lua(lua),
        },
        Json::String(text) => text.into_lua(lua),
        Json::Array(items) => {
            let table = lua.create_table()?;
            for (item, index) in items.into_iter().zip(1i64..) {
                table.raw_set(index, to_lua(lua, item)?)?;
            }
            Ok(Value::Table(table))
        }
        Json::Object(entries) => {
            let table = lua.create_table()?;
            for (key, item) in entries {
                table.raw_set(key, to_lua(lua, item)?)?;
            }
            Ok(Value::Table(table))
        }
    }
}
