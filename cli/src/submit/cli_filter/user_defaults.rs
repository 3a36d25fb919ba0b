//! `~/.slurm/defaults`: lines of `[[COMMAND:]CLUSTER:]OPTION=VALUE`.

use std::path::PathBuf;

use nix::unistd::{User, getuid};

use super::options::Options;
use crate::failure::{self, Failure};
use crate::submit::chosen::Source;
use crate::submit::files;

const COMMANDS: [&str; 5] = ["*", "sbatch", "srun", "salloc", "scrontab"];

pub(super) fn read(options: &mut Options, cluster: &str) -> Result<(), Failure> {
    let Some(path) = locate() else { return Ok(()) };
    let name = path.display().to_string();
    let text =
        files::read_text(&path).map_err(|cause| Failure::error(format!("Unable to open file {name}")).note(cause))?;
    for (number, line) in (1..).zip(String::from_utf8_lossy(&text).lines().map(str::trim)) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let place = format!("{name}, line {number}");
        let (key, value) = line.split_once('=').unwrap_or((line, ""));
        let (command, of_cluster, option) = match key.split(':').map(str::trim).collect::<Vec<_>>()[..] {
            [option] => ("*", "*", option),
            [of_cluster, option] => ("*", of_cluster, option),
            [command, of_cluster, option] if COMMANDS.iter().any(|known| known.eq_ignore_ascii_case(command)) => {
                (command, of_cluster, option)
            }
            _ => {
                failure::warn(format!("{place} is ignored: it is not [[COMMAND:]CLUSTER:]OPTION=VALUE"));
                continue;
            }
        };
        let covers = |pattern: &str, name: &str| pattern == "*" || pattern.eq_ignore_ascii_case(name);
        if !covers(command, options.kind) || !covers(of_cluster, cluster) {
            continue;
        }
        let option = option.trim_start_matches("--").to_ascii_lowercase();
        if let Err(cause) = options.set(&option, Some(bare(value)), Source::Default(place.clone())) {
            failure::warn(format!("{place} is ignored: {cause}"));
        }
    }
    Ok(())
}

/// Without its quotes, or a comment after it.
fn bare(value: &str) -> &str {
    let value = value.trim();
    let quoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.split_once(quote));
    let commented = || value.split_once(" #").or_else(|| value.split_once("\t#"));
    quoted.or_else(commented).map_or(value, |(text, _)| text.trim_end())
}

/// In the home that the user database gives, as in Slurm, or else in `$HOME`.
fn locate() -> Option<PathBuf> {
    let listed = User::from_uid(getuid()).ok().flatten().map(|user| user.dir);
    let homes = listed.into_iter().chain(std::env::var_os("HOME").map(PathBuf::from));
    homes.map(|home| home.join(".slurm/defaults")).find(|path| path.is_absolute() && path.is_file())
}
