//! One loaded script, and the calls into it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use mlua::{Function, HookTriggers, IntoLuaMulti, Lua, Value, VmState};
use proto::{Caller, Code, Refusal, Submission};
use trestle_core::{Job, Snapshot};

use super::call::{Call, ScriptError, failed};
use super::descriptor::{Descriptor, Given, Occasion, Origin};
use super::job_record::JobRecord;
use super::library;
use super::records::partitions;

const MEMORY_LIMIT: usize = 256 << 20;
const INSTRUCTIONS_BETWEEN_CHECKS: u32 = 50_000;
const SUBMIT: &str = "slurm_job_submit";
const MODIFY: &str = "slurm_job_modify";

/// Tells one version of a file from another.
type Stamp = Option<(u64, u64, i64, i64)>;

pub(super) struct Source {
    pub path: PathBuf,
    pub text: Vec<u8>,
    /// Of the version that was looked at last, whether or not it loaded.
    pub seen: Mutex<Stamp>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, ScriptError> {
        let seen = Mutex::new(stamp(path));
        let text =
            conf::bounded::read(path).map_err(|cause| ScriptError::Unreadable { path: path.to_owned(), cause })?;
        Ok(Self { path: path.to_owned(), text, seen })
    }

    /// True once for each change of the file.
    pub fn is_newly_changed(&self) -> bool {
        let now = stamp(&self.path);
        std::mem::replace(&mut *self.seen.lock().unwrap_or_else(PoisonError::into_inner), now) != now
    }
}

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

pub(super) struct Interpreter {
    lua: Lua,
    source: Arc<Source>,
}

impl Interpreter {
    pub fn start(source: Arc<Source>, cluster: &str, deadline: Instant) -> Result<Self, ScriptError> {
        let lua = Lua::new();
        lua.set_app_data(Call { deadline, snapshot: None, messages: Vec::new() });
        let load = || {
            lua.set_memory_limit(MEMORY_LIMIT)?;
            lua.set_global_hook(HookTriggers::new().every_nth_instruction(INSTRUCTIONS_BETWEEN_CHECKS), |lua, _| {
                match lua.app_data_ref::<Call>() {
                    Some(call) if Instant::now() > call.deadline => Err(mlua::Error::runtime(ScriptError::TooSlow)),
                    _ => Ok(VmState::Continue),
                }
            })?;
            library::install(&lua, cluster)?;
            scripting::run(&lua, "job_submit.lua", &source.text)
        };
        load().map_err(|error| ScriptError::from(&error))?;
        if lua.globals().get::<Function>(SUBMIT).is_err() {
            return Err(ScriptError::Lacks(SUBMIT));
        }
        Ok(Self { lua, source })
    }

    pub fn source(&self) -> Arc<Source> {
        Arc::clone(&self.source)
    }

    pub fn begin(&self, snapshot: &Arc<Snapshot>, deadline: Instant) {
        self.lua.set_app_data(Call { deadline, snapshot: Some(Arc::clone(snapshot)), messages: Vec::new() });
    }

    /// Gives what the script had to say to the user.
    pub fn end(&self) -> Vec<String> {
        self.lua.remove_app_data::<Call>().map(|call| call.messages).unwrap_or_default()
    }

    pub fn submit(
        &self,
        snapshot: &Snapshot,
        caller: &Arc<Caller>,
        submission: Box<Submission>,
        origin: Origin,
    ) -> Result<Box<Submission>, Refusal> {
        let descriptor = Descriptor::new(*submission, Arc::clone(caller), Occasion::Submission(origin), Given::new());
        let partitions =
            partitions(&self.lua, snapshot, (&**caller).into(), caller.uid).map_err(|error| failed(&error))?;
        self.call(SUBMIT, (descriptor.clone(), partitions, caller.uid))?;
        Ok(Box::new(descriptor.finish().0))
    }

    pub fn modify(
        &self,
        snapshot: &Snapshot,
        caller: &Caller,
        asked: &Descriptor,
        job: &Arc<Job>,
    ) -> Result<(), Refusal> {
        if self.lua.globals().get::<Value>(MODIFY).is_ok_and(|function| function.is_nil()) {
            return Ok(());
        }
        let owner = snapshot.policy.member(&job.spec.owner);
        let partitions = partitions(&self.lua, snapshot, owner, caller.uid).map_err(|error| failed(&error))?;
        self.call(MODIFY, (asked.clone(), JobRecord(Arc::clone(job)), partitions, caller.uid))
    }

    fn call(&self, name: &str, arguments: impl IntoLuaMulti) -> Result<(), Refusal> {
        let verdict = self.lua.globals().get::<Function>(name).and_then(|function| function.call::<Value>(arguments));
        let verdict = verdict.map_err(|error| failed(&error))?;
        match scripting::refusal(&self.lua, verdict) {
            Some(code) => Err(Refusal::coded(Code::Scripted, scripting::phrase(code))
                .note("the site's job_submit.lua refused the request")),
            None => Ok(()),
        }
    }
}
