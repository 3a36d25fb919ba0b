//! `trestle adopt-login`, which the PAM module runs as root to decide on a login and to bring it into a job.
//!
//! It prints records that each end with a NUL: `set NAME=value`, `join FILE` with a mount namespace, `tell TEXT` for the
//! user, `log TEXT` for syslog, and last `allow`, `deny` or `ignore`.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use conf::Config;
use nix::unistd::User;
use slurmd::login::{self, OpenJob};

use crate::command::{Outcome, print};

#[derive(clap::Args)]
pub(crate) struct AdoptLogin {
    /// The process that serves the login
    pid: u32,
    user: String,
    /// The module's options, as KEY=VALUE
    #[arg(allow_hyphen_values = true)]
    options: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
enum Verdict {
    Allow,
    #[default]
    Deny,
    Ignore,
}

#[derive(Debug, Default, PartialEq)]
struct Options {
    without_jobs: Verdict,
    /// Unset for the newest job.
    with_several: Option<Verdict>,
    if_not_adopted: Verdict,
    on_error: Verdict,
    node: Option<String>,
    slurm_conf: Option<PathBuf>,
    keeps_host_folders: bool,
    is_quiet: bool,
    /// Lines for the log about options that ask for what the module cannot do.
    remarks: Vec<&'static str>,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("the module's option {0} is unknown, or has a wrong value")]
    Option(String),
    #[error("there is no user {0}")]
    User(String),
    #[error(transparent)]
    Config(#[from] conf::Error),
    #[error("{0}; name the node with nodename=")]
    Node(Box<dyn std::error::Error>),
    #[error("cannot read {0}: {1}")]
    Spool(PathBuf, std::io::Error),
}

#[derive(Default)]
struct Answer(Vec<u8>);

impl AdoptLogin {
    pub fn run(self) -> Outcome {
        let mut answer = Answer::default();
        let verdict = match Options::read(&self.options) {
            Ok(options) => match self.jobs(&options) {
                Ok(jobs) => self.decide(&options, &jobs, &mut answer),
                Err(problem) => answer.failed(options.on_error, &problem),
            },
            Err(problem) => answer.failed(Verdict::Deny, &problem),
        };
        answer.add(&verdict.to_string(), "");
        print(answer.0).map(|()| 0)
    }

    fn jobs(&self, options: &Options) -> Result<Vec<OpenJob>, Problem> {
        let user = User::from_name(&self.user).ok().flatten().ok_or_else(|| Problem::User(self.user.clone()))?;
        let config = Config::load_from(&options.slurm_conf.clone().unwrap_or_else(conf::locate))?;
        let name = options.node.as_deref();
        // A node that joined with `slurmd -Z` is not in slurm.conf.
        let node = slurmd::find_node(&config, name, None).or_else(|_| slurmd::find_node(&config, name, Some("")));
        let node = node.map_err(|error| Problem::Node(error.into()))?;
        let spool = config.daemons.slurmd_spool_dir.expand(&node.name, &node.hostname);
        login::jobs_of(user.uid.as_raw(), &spool).map_err(|error| Problem::Spool(spool, error))
    }

    fn decide(&self, options: &Options, jobs: &[OpenJob], answer: &mut Answer) -> Verdict {
        for remark in &options.remarks {
            answer.add("log", remark);
        }
        if jobs.is_empty() {
            return answer.refuse(options.without_jobs, "you have no active jobs on this node");
        }
        // A login that is frozen half way keeps one of sshd's few places for logins that are starting.
        let jobs: Vec<&OpenJob> = jobs.iter().filter(|job| !job.is_frozen()).collect();
        let Some(job) = jobs.first() else {
            return answer.refuse(options.without_jobs, "your jobs on this node are suspended");
        };
        if let Some(verdict) = options.with_several
            && jobs.len() > 1
        {
            return answer.refuse(verdict, "you have several jobs on this node; use 'trestle shell JOB'");
        }
        if let Err(cause) = job.adopt(self.pid) {
            let text = format!("the login cannot join job {}: {cause}", job.id());
            answer.add("log", &text);
            return answer.refuse(options.if_not_adopted, &text);
        }
        if !options.is_quiet {
            answer.add("log", format!("the login of {} has joined job {}", self.user, job.id()));
        }
        if !options.keeps_host_folders
            && let Some(file) = job.namespace()
        {
            answer.add("join", file.as_os_str().as_bytes());
        }
        for entry in job.variables().c_strings() {
            answer.add("set", entry.as_bytes());
        }
        Verdict::Allow
    }
}

impl Answer {
    fn add(&mut self, kind: &str, text: impl AsRef<[u8]>) {
        self.0.extend([kind.as_bytes(), b" ", text.as_ref(), b"\0"].concat());
    }

    fn refuse(&mut self, verdict: Verdict, cause: &str) -> Verdict {
        if verdict == Verdict::Deny {
            self.add("tell", format!("Access denied by pam_slurm_adopt: {cause}"));
        }
        verdict
    }

    fn failed(&mut self, verdict: Verdict, problem: &Problem) -> Verdict {
        self.add("log", problem.to_string());
        self.refuse(verdict, "this node cannot tell which jobs it has; its log says why")
    }
}

impl Options {
    fn read(words: &[String]) -> Result<Self, Problem> {
        let mut options = Self::default();
        for word in words {
            let (key, value) = word.split_once('=').unwrap_or((word, ""));
            options.set(&key.to_ascii_lowercase(), value).ok_or_else(|| Problem::Option(word.clone()))?;
        }
        Ok(options)
    }

    fn set(&mut self, key: &str, value: &str) -> Option<()> {
        match key {
            "action_no_jobs" => self.without_jobs = value.parse().ok()?,
            "action_unknown" if value.eq_ignore_ascii_case("newest") => self.with_several = None,
            "action_unknown" => self.with_several = Some(value.parse().ok()?),
            "action_adopt_failure" => self.if_not_adopted = value.parse().ok()?,
            "action_generic_failure" => self.on_error = value.parse().ok()?,
            "join_container" => self.keeps_host_folders = !conf::units::parse_bool(value).ok()?,
            "log_level" => self.is_quiet = ["quiet", "fatal", "error"].contains(&value.to_ascii_lowercase().as_str()),
            "nodename" => self.node = Some(value.to_owned()),
            "slurm_conf" => self.slurm_conf = Some(value.into()),
            "ignore_root" | "disable_x11" if value.is_empty() || conf::units::parse_bool(value).ok()? => {}
            "ignore_root" => self.remarks.push("ignore_root=0 has no effect: root is always let by"),
            "disable_x11" => self.remarks.push("disable_x11=0 has no effect: a login's display is always sshd's"),
            _ => return None,
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_option_is_refused_and_the_defaults_keep_people_out() {
        let read = |line: &str| Options::read(&line.split_whitespace().map(str::to_owned).collect::<Vec<_>>());
        let Options { without_jobs, if_not_adopted, on_error, with_several, .. } = read("").unwrap();
        assert_eq!([without_jobs, if_not_adopted, on_error], [Verdict::Deny; 3]);
        assert_eq!(with_several, None);
        assert_eq!(read("Action_No_Jobs=IGNORE").unwrap().without_jobs, Verdict::Ignore);
        assert!(read("ignore_root disable_x11=1").unwrap().remarks.is_empty());
        assert_eq!(read("ignore_root=0 disable_x11=0").unwrap().remarks.len(), 2);
        for line in ["action_no_job=deny", "action_unknown=oldest", "join_container", "disable_x11=maybe"] {
            assert!(read(line).unwrap_err().to_string().contains(line));
        }
    }
}
