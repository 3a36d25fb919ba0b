//! `job_desc`: the request, as the script reads and amends it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mlua::{FromLua, Function, IntoLua, Lua, MetaMethod, UserData, UserDataMethods, Value};
use proto::{Bytes, Caller, JobId, Submission};

use super::call::snapshot;
use super::fields::{self, Datum, FieldError, NO_VAL, NO_VAL16};

/// Fields of an update whose values a [`Submission`] cannot hold, or cannot tell from "not given".
pub(super) type Given = BTreeMap<&'static str, Datum>;

/// A handle: the script may keep its copy after the call.
#[derive(Clone)]
pub(super) struct Descriptor(Arc<Mutex<Draft>>);

struct Draft {
    submission: Submission,
    caller: Arc<Caller>,
    /// For an update, the job that it is about.
    job: Option<JobId>,
    given: Given,
    /// The fields that the script has changed.
    changed: BTreeSet<&'static str>,
}

impl Descriptor {
    /// `job` and `given` are for an update.
    pub fn new(submission: Submission, caller: Arc<Caller>, job: Option<JobId>, given: Given) -> Self {
        Self(Arc::new(Mutex::new(Draft { submission, caller, job, given, changed: BTreeSet::new() })))
    }

    /// The request as the script left it, and the fields that it changed.
    pub fn finish(self) -> (Submission, BTreeSet<&'static str>) {
        let mut draft = self.draft();
        (std::mem::take(&mut draft.submission), std::mem::take(&mut draft.changed))
    }

    fn draft(&self) -> MutexGuard<'_, Draft> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, lua: &Lua, name: &str) -> mlua::Result<Value> {
        let draft = self.draft();
        let job = &draft.submission;
        let caller = &draft.caller;
        let defaults = || {
            let defaults = |state: Arc<trestle_core::Snapshot>| {
                state.policy.ledger.defaults_of(state.policy.ledger.name_of(caller), job.options.account.as_deref())
            };
            snapshot(lua).map(defaults).unwrap_or_default()
        };
        let name = fields::find(name).unwrap_or(name);
        let datum = match name {
            name if draft.given.contains_key(name) => draft.given[name].clone(),
            "environment" => return Environment(self.clone()).into_lua(lua),
            "argv" => {
                let words: Vec<Datum> = command_line(job).map(|word| Datum::Text(word.clone())).collect();
                drop(draft);
                return lua.create_table_from((0..).zip(words)).map(Value::Table);
            }
            "argc" => Datum::Integer(command_line(job).count() as i64),
            "user_id" => Datum::Integer(caller.uid.into()),
            "group_id" => Datum::Integer(caller.gid.into()),
            "user_name" => Some(caller.user.clone()).into(),
            "alloc_node" => Some(caller.host.clone()).into(),
            "submit_line" => Some(job.options.submit_line.clone()).into(),
            "default_account" => defaults().0.into(),
            "default_qos" => defaults().1.into(),
            "job_id" => fields::count(draft.job, NO_VAL),
            "min_cpus" if draft.job.is_none() => Datum::Integer(least_cpus(job)),
            "min_cpus" | "max_cpus" | "het_job_offset" | "site_factor" => Datum::Integer(NO_VAL),
            "core_spec" => Datum::Integer(NO_VAL16),
            "bitflags" | "end_time" => Datum::Integer(0),
            "immediate" => Datum::Integer(job.immediate.into()),
            "script" => job.batch.as_ref().map(|batch| batch.script.clone()).into(),
            name => fields::get(name, &job.resources, &job.options),
        };
        drop(draft);
        datum.into_lua(lua)
    }

    fn set(&self, name: &str, value: Datum) -> Result<(), FieldError> {
        let Draft { submission, given, changed, .. } = &mut *self.draft();
        if name == "script" {
            submission.batch.as_mut().ok_or(FieldError::NotBatch)?.script = value.bytes().unwrap_or_default();
            return Ok(());
        }
        let Some(name) = fields::find(name) else {
            tracing::error!("job_submit.lua: job_desc.{name} cannot be set, and is left as it was");
            return Ok(());
        };
        if given.get(name) == Some(&value) {
            return Ok(());
        }
        let before = fields::get(name, &submission.resources, &submission.options);
        fields::set(name, submission, value)?;
        if given.remove(name).is_some() || fields::get(name, &submission.resources, &submission.options) != before {
            changed.insert(name);
        }
        Ok(())
    }
}

/// Empty for `--wrap`.
fn command_line(job: &Submission) -> impl Iterator<Item = &Bytes> {
    let arguments = job.batch.iter().flat_map(|batch| &batch.arguments);
    Some(&job.options.command).filter(|command| !command.is_empty()).into_iter().chain(arguments)
}

fn least_cpus(job: &Submission) -> i64 {
    let asked = &job.resources;
    let on_all_nodes = || asked.min_nodes.unwrap_or(1).saturating_mul(asked.ntasks_per_node.unwrap_or(1));
    asked.ntasks.unwrap_or_else(on_all_nodes).saturating_mul(asked.cpus_per_task.unwrap_or(1)).into()
}

impl UserData for Descriptor {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::Index, |lua, this, name: String| this.get(lua, &name));
        methods.add_meta_method(MetaMethod::NewIndex, |_, this, (name, value): (String, Datum)| {
            this.set(&name, value).map_err(|cause| mlua::Error::runtime(format!("job_desc.{name}: {cause}")))
        });
    }
}

/// `job_desc.environment`. Only a batch job has one here: srun gives its own to the nodes.
struct Environment(Descriptor);

impl Environment {
    fn entries(&self) -> Vec<(Datum, Datum)> {
        let draft = self.0.draft();
        let entries = draft.submission.batch.iter().flat_map(|batch| &batch.environment).map(split);
        entries.map(|(name, value)| (Datum::Text(name.into()), Datum::Text(value.into()))).collect()
    }

    fn get(&self, name: &[u8]) -> Datum {
        let draft = self.0.draft();
        let entries = draft.submission.batch.iter().flat_map(|batch| &batch.environment).map(split);
        entries.rev().find(|(known, _)| *known == name).map_or(Datum::Nil, |(_, value)| Datum::Text(value.into()))
    }

    fn set(&self, name: &[u8], value: Option<&[u8]>) {
        if let Some(batch) = &mut self.0.draft().submission.batch {
            batch.environment.retain(|entry| split(entry).0 != name);
            if let Some(value) = value {
                batch.environment.push(Bytes([name, b"=", value].concat()));
            }
        }
    }
}

fn split(entry: &Bytes) -> (&[u8], &[u8]) {
    let mut parts = entry.splitn(2, |&byte| byte == b'=');
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

impl UserData for Environment {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::Index, |_, this, name: mlua::String| Ok(this.get(&name.as_bytes())));
        methods.add_meta_method(
            MetaMethod::NewIndex,
            |_, this, (name, value): (mlua::String, Option<mlua::String>)| {
                this.set(&name.as_bytes(), value.as_ref().map(mlua::String::as_bytes).as_deref());
                Ok(())
            },
        );
        methods.add_meta_method(MetaMethod::Pairs, |lua, this, ()| {
            Ok((lua.globals().get::<Function>("next")?, lua.create_table_from(this.entries())?))
        });
    }
}

impl IntoLua for Datum {
    fn into_lua(self, lua: &Lua) -> mlua::Result<Value> {
        Ok(match self {
            Self::Nil => Value::Nil,
            Self::Integer(number) => Value::Integer(number),
            Self::Float(number) => Value::Number(number),
            Self::Text(bytes) => Value::String(lua.create_string(&bytes.0)?),
        })
    }
}

impl FromLua for Datum {
    fn from_lua(value: Value, _: &Lua) -> mlua::Result<Self> {
        Ok(match value {
            Value::Nil => Self::Nil,
            Value::Boolean(truth) => Self::Integer(truth.into()),
            Value::Integer(number) => Self::Integer(number),
            Value::Number(number) => Self::Float(number),
            Value::String(text) => Self::Text(text.as_bytes().to_vec().into()),
            other => {
                return Err(mlua::Error::runtime(format!("a field of job_desc cannot be a {}", other.type_name())));
            }
        })
    }
}
