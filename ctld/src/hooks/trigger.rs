//! Running a trigger's program, as the user who set it.

use std::ffi::CString;
use std::io;
use std::path::Path;
use std::time::Duration;

use conf::Config;
use nix::unistd::{self, Gid, Uid, User};
use tokio::process::Command;

use super::environment::variable;
use super::program;
use crate::store::TriggerRun;

const TIME_LIMIT: Duration = Duration::from_secs(300);

pub(super) async fn run(config: &Config, run: &TriggerRun) {
    let outcome = match command(config, run).await {
        Ok(command) => program::run(command, Some(TIME_LIMIT)).await.map_err(|failure| failure.to_string()),
        Err(error) => Err(format!("cannot run it as uid {}: {error}", run.uid)),
    };
    if let Err(cause) = outcome {
        tracing::error!("the program of trigger {} failed: {cause}", run.id);
    }
}

async fn command(config: &Config, run: &TriggerRun) -> io::Result<Command> {
    let uid = Uid::from_raw(run.uid);
    let (user, groups) = tokio::task::spawn_blocking(move || look_up(uid)).await??;
    let environment = [
        variable("HOME", user.dir.display()),
        variable("USER", user.name.as_str()),
        variable("LOGNAME", user.name.as_str()),
    ];
    let mut words = run.program.split_whitespace();
    let mut command = program::command(config, Path::new(words.next().unwrap_or_default()), &environment);
    command.args(words).arg(&run.argument).kill_on_drop(true);
    if uid != unistd::geteuid() {
        let gid = user.gid;
        let become_user = move || {
            unistd::setgroups(&groups)?;
            unistd::setresgid(gid, gid, gid)?;
            Ok(unistd::setresuid(uid, uid, uid)?)
        };
        // SAFETY: between fork and exec the closure makes three system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(become_user) };
    }
    Ok(command)
}

/// As the user is now, and not as they were when they set the trigger.
fn look_up(uid: Uid) -> io::Result<(User, Vec<Gid>)> {
    let user = User::from_uid(uid)?.ok_or_else(|| io::Error::other("there is no such user"))?;
    let groups = unistd::getgrouplist(&CString::new(user.name.as_str())?, user.gid)?;
    Ok((user, groups))
}
