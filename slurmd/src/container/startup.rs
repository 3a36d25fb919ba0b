//! An image's start-up: its login profile, /etc/rc and perhaps its entrypoint.
//!
//! They run once, with a stand-in for the command. The stand-in waits while its variables and its working folder are
//! read, and the tasks start with those.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use nix::errno::Errno;
use nix::fcntl::{OFlag, openat, readlinkat};
use nix::mount::{MntFlags, umount2};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::stat::Mode;
use proto::Environment;

use super::accounts::Login;
use super::error::{Doing, Error, Result};
use super::mounts::Mount;
use super::programs::{self, Output, SYSTEM_PATH};
use super::root::Root;
use super::{filter, namespaces};

const RC: &str = "/etc/rc";
/// /etc/rc reads it after going to the working folder, and before the entrypoint.
const RC_LOCAL: &str = "/etc/rc.local";
const STAND_IN: &str = "echo $$ >&9; read -r end <&9; exit 0";
const STAND_IN_SOCKET: i32 = 9;
const USER_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// How often to see whether the start-up has ended while a process that it left holds the socket.
const CHECK_MILLIS: u8 = 100;
const LONGEST_LOG: i64 = 1 << 20;

pub struct StartUp {
    /// The host's, since the container's may be covered.
    processes: File,
    runs_entrypoint: bool,
    covers_rc_local: bool,
    is_login: bool,
}

pub struct Started {
    pub variables: Environment,
    pub folder: PathBuf,
    pub output: String,
    /// Keeps the stand-in waiting, so that an entrypoint does not stop what it has started for the command.
    pub stand_in: Option<UnixStream>,
}

impl StartUp {
    /// Before the root changes. The image's own files stay as they are, so a later step can still run the entrypoint.
    pub fn prepare(root: &Root, folder: &Path, runs_entrypoint: bool, is_login: bool) -> Result<Self> {
        let covers_rc_local = !runs_entrypoint && root.has(RC);
        if covers_rc_local {
            let cover = folder.join("rc.local");
            fs::write(&cover, "exec \"$@\"\n").doing(format_args!("write {}", cover.display()))?;
            Mount::bind(cover, RC_LOCAL, "").apply(root)?;
        }
        Ok(Self { processes: File::open("/proc").doing("open /proc")?, runs_entrypoint, covers_rc_local, is_login })
    }

    /// Inside the container.
    pub fn run(self, login: &Login, mut variables: Environment) -> Result<Started> {
        if !programs::is_executable("/bin/sh".as_ref()) {
            return Err(Error::NoShell);
        }
        let mut folder = PathBuf::from("/");
        if self.is_login {
            suggest_login(login, &mut variables);
            folder = variables.get("HOME").unwrap_or_default().into();
        }
        std::env::set_current_dir(&folder).doing(format_args!("enter the home folder {}", folder.display()))?;
        let (ours, theirs) = UnixStream::pair().doing("make a socket")?;
        let mut command = self.command(&variables, theirs);
        let mut output = Output::of(&mut command)?;
        let mut child = command.spawn().doing("start the image's shell")?;
        drop(command);

        let Some(pid) = await_stand_in(&mut child, &ours) else {
            let what = if self.runs_entrypoint { "the image's entrypoint" } else { "the image's start-up" };
            let status = child.wait().doing("wait for the image's shell")?;
            return Err(Error::StartUp { what, status, output: output.end() });
        };
        let (variables, folder) = self.inspect(pid).doing("read what the image's start-up has set")?;
        let mut stand_in = Some(ours);
        if !self.runs_entrypoint {
            stand_in = None;
            let _ = child.wait();
        }
        if self.covers_rc_local {
            umount2(RC_LOCAL, MntFlags::MNT_DETACH).doing(format_args!("uncover {RC_LOCAL}"))?;
        }
        Ok(Started { variables, folder, output: output.last(LONGEST_LOG), stand_in })
    }

    fn command(&self, variables: &Environment, socket: UnixStream) -> Command {
        // The profile and /etc/rc are written for a Bourne shell, whichever the user has.
        let own = variables.get("SHELL").map(Path::new);
        let shell = own.filter(|shell| shell.ends_with("bash") && programs::is_executable(shell));
        let mut command = Command::new(shell.unwrap_or("/bin/sh".as_ref()));
        if self.is_login {
            command.arg("-l");
        }
        if Path::new(RC).exists() {
            command.arg(RC);
        } else {
            command.args(["-c", "exec \"$@\"", "sh"]);
        }
        command.args(["/bin/sh", "-c", STAND_IN]).env_clear().envs(variables.iter()).stdin(Stdio::null());
        let confine = move || {
            // SAFETY: neither call takes a pointer. Whatever had the number is closed at exec anyway.
            unsafe {
                Errno::result(libc::dup2(socket.as_raw_fd(), STAND_IN_SOCKET))?;
                Errno::result(libc::fcntl(STAND_IN_SOCKET, libc::F_SETFD, 0))?;
            }
            filter::install()?;
            namespaces::withhold_capabilities()
        };
        // SAFETY: this process has one thread, so its child may go on as usual.
        unsafe { command.pre_exec(confine) };
        command
    }

    fn inspect(&self, pid: u32) -> std::io::Result<(Environment, PathBuf)> {
        let file = openat(&self.processes, format!("{pid}/environ").as_str(), OFlag::O_CLOEXEC, Mode::empty())?;
        let mut variables = Environment::default();
        conf::bounded::read_from(File::from(file))?.split(|&byte| byte == 0).for_each(|entry| variables.add(entry));
        for of_the_shell in ["_", "SHLVL", "PWD", "OLDPWD"] {
            variables.remove(of_the_shell);
        }
        Ok((variables, readlinkat(&self.processes, format!("{pid}/cwd").as_str())?.into()))
    }
}

/// What a login sets, where the image and the site have not.
fn suggest_login(login: &Login, variables: &mut Environment) {
    let (key, usual) = if login.is_root { ("ENV_SUPATH", SYSTEM_PATH) } else { ("ENV_PATH", USER_PATH) };
    let definitions = conf::bounded::read_text("/etc/login.defs").unwrap_or_default();
    let defined = definitions.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next());
    variables.suggest("PATH", defined.map_or(usual, |path| path.trim_start_matches("PATH=")));
    variables.suggest("HOME", &login.home);
    variables.suggest("SHELL", &login.shell);
    variables.suggest("USER", &login.name);
    variables.suggest("LOGNAME", &login.job_user);
}

/// Gives the stand-in's pid, or nothing if the start-up has ended without running it.
fn await_stand_in(child: &mut Child, socket: &UnixStream) -> Option<u32> {
    while poll(&mut [PollFd::new(socket.as_fd(), PollFlags::POLLIN)], CHECK_MILLIS).ok()? == 0 {
        if child.try_wait().ok()?.is_some() {
            return None;
        }
    }
    let mut line = String::new();
    BufReader::new(socket).read_line(&mut line).ok()?;
    line.trim().parse().ok()
}
