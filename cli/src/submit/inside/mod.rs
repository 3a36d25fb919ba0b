//! The commands that reach into a running job: `trestle shell`, `forward`, `ssh-config` and `ssh-proxy`.

mod find;
mod forward;
mod shell;
mod ssh;
mod way;

pub(crate) use forward::Forward;
pub(crate) use shell::Shell;
pub(crate) use ssh::{SshConfig, SshProxy};
