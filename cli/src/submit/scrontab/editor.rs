//! `scrontab -e`: a crontab in the user's editor.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::Command;

use crate::failure::{self, Failure};

const EXAMPLE: &str = "\
# Each entry is a batch job that runs again and again. Its #SCRON lines hold options of sbatch.
#
#   #SCRON --time=10 --job-name=report
#   30 6 * * mon-fri $HOME/report.sh
#
# The fields are the minute, hour, day of the month, month and day of the week. In their place
# can stand @hourly, @daily, @weekly, @monthly or @yearly.
";

/// Has the text edited until `install` takes the file. An edit that it never takes is left on disk.
pub(super) fn edit(
    present: Option<&str>,
    mut install: impl FnMut(&Path) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let text = present.unwrap_or(EXAMPLE);
    let template = std::env::temp_dir().join("scrontab-XXXXXX");
    let unable = |cause: io::Error| Failure::error(format!("Unable to write {}", template.display())).note(cause);
    let (file, path) = nix::unistd::mkstemp(&template).map_err(|errno| unable(errno.into()))?;
    File::from(file).write_all(text.as_bytes()).map_err(unable)?;
    loop {
        let outcome = run_editor(&path);
        let is_unchanged = fs::read(&path).is_ok_and(|edited| edited == text.as_bytes());
        if is_unchanged {
            let _ = fs::remove_file(&path);
            failure::hint("the crontab is unchanged");
            return outcome;
        }
        let Err(failure) = outcome.and_then(|()| install(&path)) else {
            let _ = fs::remove_file(&path);
            return Ok(());
        };
        failure.report();
        if !wants_to_retry() {
            return Err(Failure::silent(1).note(format!("your edit is in {}", path.display())));
        }
    }
}

fn run_editor(path: &Path) -> Result<(), Failure> {
    let named = ["VISUAL", "EDITOR"].into_iter().filter_map(std::env::var_os).find(|editor| !editor.is_empty());
    // The variable may hold arguments too.
    let mut script = named.unwrap_or_else(|| "vi".into());
    script.push(" \"$1\"");
    match Command::new("/bin/sh").arg("-c").arg(script).arg("sh").arg(path).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Failure::error("The editor failed, so the crontab is as it was").note(status)),
        Err(error) => Err(Failure::error("Unable to start the editor").note(error)),
    }
}

fn wants_to_retry() -> bool {
    if !io::stdin().is_terminal() {
        return false;
    }
    failure::say("Do you want to retry the edit? (y/n)");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok() && answer.trim_start().starts_with(['y', 'Y'])
}
