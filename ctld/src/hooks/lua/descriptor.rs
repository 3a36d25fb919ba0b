//! `job_desc`: the request, as the script reads and amends it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mlua::{FromLua, Function, IntoLua, Lua, MetaMethod, UserData, UserDataMethods, Value};
use proto::{Bytes, Caller, Submission};
use scripting::constants::{NO_VAL, NO_VAL16};
use trestle_core::Job;
use trestle_core::accounts::{Applicant, Membership};

use super::call::snapshot;
use super::fields::{self, Datum, FieldError, count, list, text};
use super::{bitflags, implied};

/// Fields of an update whose values a [`Submission`] cannot hold, or cannot tell from "not given".
pub(super) type Given = BTreeMap<&'static str, Datum>;

/// What a submission is part of.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin {
    /// Its place in a heterogeneous job.
    pub offset: Option<u32>,
    pub is_of_crontab: bool,
}

pub(super) enum Occasion {
    Submission(Origin),
    Update(Arc<Job>),
}

/// A handle: the script may keep its copy after the call.
#[derive(Clone)]
pub(super) struct Descriptor(Arc<Mutex<Draft>>);

struct Draft {
    submission: Submission,
    caller: Arc<Caller>,
    occasion: Occasion,
    given: Given,
    /// The fields that the script has changed.
    changed: BTreeSet<&'static str>,
    /// The script's `min_cpus`, which is shared out once it has settled the tasks and nodes.
    least_cpus: Option<u32>,
}

impl Descriptor {
    pub fn new(submission: Submission, caller: Arc<Caller>, occasion: Occasion, given: Given) -> Self {
        let draft = Draft { submission, caller, occasion, given, changed: BTreeSet::new(), least_cpus: None };
        Self(Arc::new(Mutex::new(draft)))
    }

    /// The request as the script left it, and the fields that it changed.
    pub fn finish(self) -> (Submission, BTreeSet<&'static str>) {
        let mut draft = self.draft();
        if let Some(cpus) = draft.least_cpus.take() {
            implied::raise_cpus(&mut draft.submission.resources, cpus);
        }
        (std::mem::take(&mut draft.submission), std::mem::take(&mut draft.changed))
    }

    fn draft(&self) -> MutexGuard<'_, Draft> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, lua: &Lua, name: &str) -> mlua::Result<Value> {
        match name {
            "environment" => Environment(self.clone()).into_lua(lua),
            "argv" => {
                let words: Vec<Datum> = command_line(&self.draft().submission).cloned().map(Datum::Text).collect();
                if words.is_empty() {
                    Ok(Value::Nil)
                } else {
                    lua.create_table_from((0..).zip(words)).map(Value::Table)
                }
            }
            _ => {
                let datum = self.draft().get(lua, fields::find(name).unwrap_or(name));
                datum.into_lua(lua)
            }
        }
    }
}

impl Draft {
    fn get(&self, lua: &Lua, name: &str) -> Datum {
        if let Some(given) = self.given.get(name) {
            return given.clone();
        }
        let of_occasion = match &self.occasion {
            Occasion::Submission(origin) => self.of_submission(*origin, name),
            Occasion::Update(job) => self.of_update(job, name),
        };
        if let Some(datum) = of_occasion {
            return datum;
        }
        let job = &self.submission;
        let (uid, gid, user) = self.owner();
        match name {
            "user_id" => Datum::Integer(uid.into()),
            "group_id" => Datum::Integer(gid.into()),
            "user_name" => text(user),
            "alloc_node" => text(&self.caller.host),
            "default_account" => self.membership(lua).default_account.into(),
            "default_qos" => self.membership(lua).default_qos.into(),
            "assoc_qos" => list(&self.membership(lua).qos),
            "assoc_comment" => text(&self.membership(lua).comment),
            "argc" => Datum::Integer(command_line(job).count() as i64),
            "submit_line" => Some(job.options.submit_line.clone()).into(),
            "container_image" => job.options.container_image.clone().into(),
            "immediate" => Datum::Integer(job.immediate.into()),
            "script" => job.batch.as_ref().map(|batch| batch.script.clone()).into(),
            "acctg_freq" => job
                .batch
                .as_ref()
                .and_then(|batch| batch.sample_seconds)
                .map(|seconds| format!("task={seconds}"))
                .into(),
            _ if fields::find(name).is_some() => fields::get(name, &job.resources, &job.options),
            // No job can ask for these, but scripts compare them with numbers.
            "max_cpus" | "delay_boot" | "cpu_freq_min" | "cpu_freq_max" | "cpu_freq_gov" => Datum::Integer(NO_VAL),
            "end_time" | "boards_per_node" | "sockets_per_board" | "ntasks_per_board" | "spank_job_env_size" => {
                Datum::Integer(0)
            }
            _ => Datum::Nil,
        }
    }

    fn of_submission(&self, origin: Origin, name: &str) -> Option<Datum> {
        let Submission { resources, options, batch, .. } = &self.submission;
        Some(match name {
            "job_id" => Datum::Integer(NO_VAL),
            "het_job_offset" | "pack_job_offset" => count(origin.offset, NO_VAL),
            "cron_job" => Datum::Boolean(origin.is_of_crontab),
            "bitflags" => Datum::Integer(bitflags::get(resources, options, origin.is_of_crontab)),
            "min_cpus" => Datum::Integer(self.least_cpus.unwrap_or_else(|| implied::least_cpus(resources)).into()),
            "std_in" if batch.is_some() && options.stdin.is_none() => text("/dev/null"),
            _ => Datum::Integer(implied::number(name, resources)?.into()),
        })
    }

    fn of_update(&self, job: &Job, name: &str) -> Option<Datum> {
        let Submission { resources, options, .. } = &self.submission;
        Some(match name {
            "job_id" => Datum::Integer(job.id.into()),
            "het_job_offset" | "pack_job_offset" => count(job.spec.het.map(|het| het.offset), 0),
            "cron_job" => Datum::Boolean(job.details().crontab.is_some()),
            "bitflags" => Datum::Integer(bitflags::get(resources, options, job.details().crontab.is_some())),
            "min_cpus" => Datum::Integer(NO_VAL),
            "contiguous" if !resources.contiguous => Datum::Integer(NO_VAL16),
            "mail_type" if options.mail_types.is_empty() => Datum::Integer(NO_VAL16),
            _ => return None,
        })
    }

    /// The uid, gid and name of the job's user.
    fn owner(&self) -> (u32, u32, &str) {
        match &self.occasion {
            Occasion::Submission(_) => (self.caller.uid, self.caller.gid, &self.caller.user),
            Occasion::Update(job) => (job.spec.owner.uid, job.spec.owner.gid, &job.spec.owner.user),
        }
    }

    /// For the account and the first partition that the request names so far.
    fn membership(&self, lua: &Lua) -> Membership {
        let options = &self.submission.options;
        let (uid, _, user) = self.owner();
        let partition = options.partition.as_deref().and_then(|list| list.split(',').next()).unwrap_or_default();
        let account = options.account.as_deref();
        let applicant = Applicant { uid, user, account, qos: None, qos_by_operator: false, partition };
        snapshot(lua).map(|snapshot| snapshot.policy.ledger.membership(&applicant)).unwrap_or_default()
    }

    fn set(&mut self, name: &str, value: Datum) -> Result<(), FieldError> {
        let is_submission = matches!(self.occasion, Occasion::Submission(_));
        let job = &mut self.submission;
        match (name, fields::find(name)) {
            (_, Some(name)) => self.set_option(name, value)?,
            ("script", _) => job.batch.as_mut().ok_or(FieldError::NotBatch)?.script = value.bytes().unwrap_or_default(),
            ("acctg_freq", _) if job.batch.is_some() => {
                job.batch.get_or_insert_default().sample_seconds = sample_seconds(value)?;
            }
            ("bitflags", _) if is_submission => {
                bitflags::set(&mut job.resources, &mut job.options, value.whole(NO_VAL)?.unwrap_or(0));
            }
            ("immediate", _) if is_submission => job.immediate = value.whole::<u32>(NO_VAL16)?.is_some_and(|on| on > 0),
            ("min_cpus", _) if is_submission => self.least_cpus = value.whole(NO_VAL)?,
            _ => tracing::error!("job_submit.lua: job_desc.{name} cannot be set, and is left as it was"),
        }
        Ok(())
    }

    fn set_option(&mut self, name: &'static str, value: Datum) -> Result<(), FieldError> {
        // What only follows from other options does not become one by being written back.
        let shown = match self.occasion {
            Occasion::Submission(origin) => self.of_submission(origin, name),
            Occasion::Update(_) => self.given.get(name).cloned(),
        };
        if shown.as_ref() == Some(&value) {
            return Ok(());
        }
        let job = &mut self.submission;
        let before = fields::get(name, &job.resources, &job.options);
        fields::set(name, job, value)?;
        if self.given.remove(name).is_some() || fields::get(name, &job.resources, &job.options) != before {
            self.changed.insert(name);
        }
        Ok(())
    }
}

/// From `task=30`, among intervals for what is not sampled.
fn sample_seconds(value: Datum) -> Result<Option<u32>, FieldError> {
    let list = value.text().unwrap_or_default();
    let items = list.split_terminator(',').map(|item| item.split_once('=').unwrap_or(("task", item)));
    let mut of_tasks = items.filter(|(kind, _)| kind.eq_ignore_ascii_case("task"));
    let seconds = of_tasks.next_back().map(|(_, seconds)| seconds.parse());
    seconds.transpose().map_err(|_| FieldError::NotAnInterval(list.clone()))
}

/// Empty for `--wrap`.
fn command_line(job: &Submission) -> impl Iterator<Item = &Bytes> {
    let arguments = job.batch.iter().flat_map(|batch| &batch.arguments);
    Some(&job.options.command).filter(|command| !command.is_empty()).into_iter().chain(arguments)
}

impl UserData for Descriptor {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::Index, |lua, this, name: String| this.get(lua, &name));
        methods.add_meta_method(MetaMethod::NewIndex, |_, this, (name, value): (String, Datum)| {
            this.draft().set(&name, value).map_err(|cause| mlua::Error::runtime(format!("job_desc.{name}: {cause}")))
        });
        walk_as_empty(methods);
    }
}

/// In Slurm a record is an empty table that looks its fields up, so `pairs` takes it and finds nothing.
pub(super) fn walk_as_empty<T: 'static>(methods: &mut impl UserDataMethods<T>) {
    methods.add_meta_function(MetaMethod::Pairs, |lua, _: Value| lua.create_function(|_, ()| Ok(())));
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
            Self::Boolean(truth) => Value::Boolean(truth),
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
