//! A call into the script: what its functions need while it lasts, and how it fails.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use mlua::Lua;
use proto::Refusal;
use trestle_core::Snapshot;

/// What the functions that the script calls need of the call in progress.
pub(super) struct Call {
    pub deadline: Instant,
    pub snapshot: Option<Arc<Snapshot>>,
    pub messages: Vec<String>,
}

/// Nothing while the script is being loaded.
pub(super) fn snapshot(lua: &Lua) -> Option<Arc<Snapshot>> {
    lua.app_data_ref::<Call>()?.snapshot.clone()
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ScriptError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: std::io::Error },
    /// Lua's own words, without the traceback.
    #[error("{0}")]
    Lua(String),
    #[error("it does not define {0}")]
    Lacks(&'static str),
    #[error("it has not been loaded")]
    NotLoaded,
    #[error("it did not finish in time")]
    TooSlow,
    #[error("{0} earlier calls have not returned")]
    Hung(usize),
    #[error(transparent)]
    Thread(#[from] tokio::task::JoinError),
}

impl From<&mlua::Error> for ScriptError {
    fn from(error: &mlua::Error) -> Self {
        Self::Lua(scripting::describe(error))
    }
}

/// Logs the failure, and tells the user.
pub(super) fn failed(cause: impl Into<ScriptError>) -> Refusal {
    let cause = cause.into();
    tracing::error!("job_submit.lua: {cause}");
    Refusal::new("Unspecified error").note(format!("the site's job_submit.lua failed: {cause}"))
}
