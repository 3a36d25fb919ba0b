//! ssh into a job, with no sshd running: `trestle ssh-proxy` starts one in a step, for the one connection.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{env, process};

use nix::unistd::{User, geteuid};
use proto::Bytes;
use proto::stream::{Command, Launch};

use super::{find, shell};
use crate::client::Client;
use crate::command::{Outcome, print};
use crate::failure::Failure;
use crate::submit::files;
use crate::submit::relay::Rules;

const PREFIX: &str = "job-";
const SERVER: &str = include_str!("sshd.sh");
/// Beneath the user's home.
const KEY: &str = ".ssh/trestle_ed25519";

#[derive(clap::Args)]
#[command(after_help = "\
With these lines, ssh, scp, rsync and VS Code reach a running job of yours as job-ID, job-NAME or NAME.
They name a key, ~/.ssh/trestle_ed25519, which is made if it is missing and opens nothing else.

Examples:
  trestle ssh-config >>~/.ssh/config
  ssh job-7
  ssh login.example.org trestle ssh-config --via login.example.org >>~/.ssh/config")]
pub(crate) struct SshConfig {
    /// For another computer, which reaches this host as HOST and has a key in ~/.ssh/authorized_keys here
    #[arg(long, value_name = "HOST")]
    via: Option<String>,
}

impl SshConfig {
    pub fn run(self) -> Outcome {
        let user = User::from_uid(geteuid()).ok().flatten();
        let user = user.ok_or_else(|| Failure::error(format!("uid {} has no name, which ssh needs", geteuid())))?;
        // An editor starts ssh with neither the shell's PATH nor its variables.
        let mut proxy = format!("{} ssh-proxy", quoted(&env::current_exe()?)?);
        if let Some(path) = env::var_os("SLURM_CONF") {
            proxy = format!("env SLURM_CONF={} {proxy}", quoted(&std::path::absolute(path)?)?);
        }
        let common = format!(
            "    User \"{}\"
    # Trestle proves the node, and its sshd has a new key each time.
    StrictHostKeyChecking no
    UserKnownHostsFile /dev/null
    LogLevel ERROR
",
            user.name
        );
        if let Some(host) = self.via {
            let host = quoted(Path::new(&host))?;
            let command = format!("ssh -T {host} \"{proxy} -- '%n'\"");
            return print(format!("\nHost {PREFIX}*\n    ProxyCommand {command}\n{common}")).map(|()| 0);
        }
        let key = env::home_dir().unwrap_or(user.dir).join(KEY);
        let settings = format!(
            "    ProxyCommand {proxy} --key {} -- '%n'\n    IdentityFile \"{}\"\n    IdentitiesOnly yes\n{common}",
            quoted(&key.with_extension("pub"))?,
            plain(&key)?
        );
        make_key(&key)?;
        let by_name = format!("Match originalhost *,!*.*,!localhost,!{PREFIX}* exec \"{proxy} --check -- '%n'\"");
        print(format!("\nHost {PREFIX}*\n{settings}\n{by_name}\n{settings}")).map(|()| 0)
    }
}

/// As ssh_config takes it between double quotes.
fn plain(path: &Path) -> Result<String, Failure> {
    let is_unusable = |c: char| c.is_control() || "\"'\\$`".contains(c);
    match path.to_str() {
        Some(text) if !text.contains(is_unusable) => Ok(text.replace('%', "%%")),
        _ => Err(Failure::error(format!(
            "cannot write {} in ssh's configuration: it holds a special character",
            path.display()
        ))),
    }
}

/// The same, for the shell that ssh runs a command with.
fn quoted(path: &Path) -> Result<String, Failure> {
    Ok(format!("'{}'", plain(path)?))
}

fn make_key(key: &Path) -> Result<(), Failure> {
    if key.exists() {
        return Ok(());
    }
    let cannot =
        |cause: &dyn std::fmt::Display| Failure::error(format!("cannot make the key {}: {cause}", key.display()));
    DirBuilder::new().recursive(true).mode(0o700).create(key.with_file_name("")).map_err(|error| cannot(&error))?;
    let mut keygen = process::Command::new("ssh-keygen");
    keygen.args(["-q", "-t", "ed25519", "-N", "", "-C", "trestle", "-f"]).arg(key);
    let output = keygen.output().map_err(|error| cannot(&format_args!("ssh-keygen: {error}")))?;
    if output.status.success() { Ok(()) } else { Err(cannot(&String::from_utf8_lossy(&output.stderr).trim())) }
}

#[derive(clap::Args)]
pub(crate) struct SshProxy {
    /// A public key to accept, beside those in ~/.ssh/authorized_keys
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Only say by the status whether you have a job of this name
    #[arg(long)]
    check: bool,
    /// job-ID, job-NAME or NAME
    host: String,
}

impl SshProxy {
    pub fn run(self) -> Outcome {
        if self.check {
            return Ok((!has_job_named(&self.host)).into());
        }
        let key = match &self.key {
            Some(path) => files::read_text(path)
                .map_err(|error| Failure::error(format!("cannot read {}: {error}", path.display())))?,
            None => Vec::new(),
        };
        let mut client = Client::new()?;
        let is_whole_name = find::named(&mut client, &self.host)?.is_some();
        let name = if is_whole_name { &self.host } else { self.host.strip_prefix(PREFIX).unwrap_or(&self.host) };
        let job = find::started(&mut client, name)?;
        let node = find::node(&job, None)?;
        // A login sets up the rest.
        let mut variables = shell::variables(&job);
        variables.retain(|name| name == "PATH");
        let arguments = ["/bin/sh", "-c", SERVER, "trestle-sshd"].map(Bytes::from).into_iter().chain([key.into()]);
        let launch = Launch {
            commands: vec![Command { ranks: Vec::new(), arguments: arguments.collect() }],
            environment: variables.entries(),
            unbuffered: true,
            ..Launch::default()
        };
        // ssh sends it as it leaves. The end of the input ends the step in order.
        let rules = Rules { ignored_signals: 1 << libc::SIGHUP, ..Rules::default() };
        shell::enter(&mut client, &job, node, launch, rules)
    }
}

/// Every ssh to a host without a dot in its name asks this, so it says nothing and sits no outage out.
fn has_job_named(name: &str) -> bool {
    let Ok(mut client) = Client::new() else { return false };
    client.ping().is_ok() && matches!(find::named(&mut client, name), Ok(Some(_)))
}
