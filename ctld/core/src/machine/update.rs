//! `scontrol update` of a job or a step. All the words are applied, or none.

use std::sync::Arc;

use proto::control::Settings;
use proto::{Caller, Refusal, Time};
use select_tres::Ask;

use super::Core;
use super::actions::not_pending;
use super::settings::{self, Setting};
use super::submit::partition_list;
use super::wants::Prospect;
use crate::model::{Common, Dependency, Details, Job, Spec, Step};

/// A job while its words are being read.
struct Draft {
    details: Details,
    ask: Ask,
    /// `NumCPUs`, which is shared out once the other words have settled the tasks.
    cpus: Option<u32>,
    begin: Option<Time>,
    dependency: Option<Dependency>,
    /// Of a started job.
    time_limit: Option<u32>,
    throttle: Option<u32>,
    hold: Option<bool>,
}

/// The keys of a job's update as scontrol shows them, each with its other spellings.
const KEYS: &[&[&str]] = &[
    &["JobName", "Name"],
    &["Comment"],
    &["Extra"],
    &["WCKey"],
    &["AdminComment"],
    &["Requeue"],
    &["MailUser"],
    &["MailType"],
    &["ArrayTaskThrottle"],
    &["TimeLimit", "Time"],
    &["EndTime"],
    &["Priority"],
    &["Nice"],
    &["Deadline"],
    &["Partition"],
    &["Account"],
    &["QOS"],
    &["Reservation", "ReservationName"],
    &["Licenses"],
    &["TimeMin"],
    &["StartTime", "EligibleTime", "Begin"],
    &["Dependency"],
    &["WorkDir"],
    &["StdIn"],
    &["StdOut"],
    &["StdErr"],
    &["wait-for-switch"],
    &["NumNodes", "ReqNodes"],
    &["NumTasks", "ReqProcs"],
    &["NumCPUs"],
    &["CPUsPerTask", "CPUs/Task"],
    &["TasksPerNode", "NtasksPerNode"],
    &["MinCPUsNode"],
    &["MinMemoryNode"],
    &["MinMemoryCPU"],
    &["MinTmpDiskNode"],
    &["Gres", "TresPerNode"],
    &["TresPerJob"],
    &["TresPerSocket"],
    &["Features"],
    &["Prefer"],
    &["ReqNodeList", "NodeList"],
    &["ExcNodeList"],
    &["Contiguous"],
    &["OverSubscribe", "Shared"],
    &["Switches"],
    &["MCSLabel", "MCS_label"],
];

/// The key that a typed word stands for: in full, or as the start of just one. Letter case and a sign do not count.
pub fn job_key(typed: &str) -> Option<&'static str> {
    let typed = typed.trim_end_matches(['+', '-']);
    let begins = |name: &&str| name.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed));
    let exact = KEYS.iter().find(|names| names.iter().any(|name| name.eq_ignore_ascii_case(typed)));
    let mut abbreviated = KEYS.iter().filter(|names| names.iter().any(begins));
    exact.or_else(|| abbreviated.next().filter(|_| abbreviated.next().is_none())).map(|names| names[0])
}

fn denied(what: &str) -> Refusal {
    Refusal::access_denied().note(format!("only an operator may {what}"))
}

impl Core {
    pub(super) fn update_job(&mut self, caller: &Caller, job: &Arc<Job>, settings: &Settings) -> Result<(), Refusal> {
        let mut draft = Draft {
            details: job.details().clone(),
            ask: Ask::clone(&job.spec.ask),
            cpus: None,
            begin: job.begin,
            dependency: job.dependency.clone(),
            time_limit: job.time_limit,
            throttle: None,
            hold: None,
        };
        for mut setting in settings::read(settings) {
            setting.key = job_key(&setting.key).ok_or_else(|| setting.unknown("a job"))?.to_ascii_lowercase();
            if self.update_label(caller, &mut draft, &setting)? {
                continue;
            }
            if job.ended.is_some() {
                return Err(Refusal::coded(proto::Code::AlreadyDone, "Job has already finished"));
            }
            if !self.update_timing(caller, job, &mut draft, &setting)? {
                self.update_queueing(job, &mut draft, &setting)?;
                if !job.is_pending() {
                    return Err(not_pending());
                }
            }
        }
        let Draft { details, mut ask, cpus, begin, dependency, time_limit, throttle, hold } = draft;
        // The account decides who may lift a coordinator's hold.
        if details.account != job.details().account {
            self.check_may_lift_hold(caller, job)?;
        }
        if let Some(cpus) = cpus {
            let spec = Spec { details: details.clone(), ask: Arc::new(ask.clone()), ..Spec::clone(&job.spec) };
            let tasks = self.tasks_of(&spec);
            if cpus < tasks {
                ask.ntasks = Some(cpus);
            }
            (ask.cpus_per_task, ask.cpus_per_gpu) = (Some(cpus.div_ceil(tasks)), None);
        }
        let mut spec = Spec { details, ask: Arc::new(ask), ..Spec::clone(&job.spec) };
        if job.is_pending() {
            self.check_update(job, &mut spec, begin)?;
        }
        self.shapes.parts.share(&mut spec);
        let is_open = !job.is_over();
        self.dependents.remove(job);
        let edited = self.edit_job(job.id, |job| {
            (job.spec, job.begin, job.dependency, job.time_limit) = (Arc::new(spec), begin, dependency, time_limit)
        });
        if let Some(edited) = edited.filter(|_| is_open) {
            self.dependents.add(&edited);
            self.wake_namesakes(job);
        }
        self.unassessed.insert(job.id);
        if job.is_started() && time_limit != job.time_limit {
            self.edit_run(job.id, |run| run.warned &= time_limit.is_some_and(|new| Some(new) <= job.time_limit));
            self.end_time_changed(job.id);
        }
        if let Some(throttle) = throttle {
            self.set_array_throttle(job, throttle);
        }
        match hold {
            Some(true) => self.hold(caller, job, false)?,
            Some(false) => self.set_hold(job.id, None),
            None => {}
        }
        Ok(())
    }

    /// The tasks that were asked for or implied, or else one on each node.
    fn tasks_of(&mut self, spec: &Spec) -> u32 {
        let prospects = self.wants(spec);
        let request = prospects.iter().find_map(Prospect::usable).map(|wanted| &wanted.want.request);
        let implied = request.map(|request| request.ntasks().unwrap_or(request.node_range().0));
        implied.or(spec.ask.ntasks).or(spec.ask.min_nodes).unwrap_or(1).max(1)
    }

    /// Admits the job again if anything that admission looks at has changed.
    fn check_update(&mut self, job: &Job, spec: &mut Spec, begin: Option<Time>) -> Result<(), Refusal> {
        let admitted = |spec: &Spec| {
            let Common { partitions, account, qos, reservation, licenses, time_min, deadline, .. } =
                Common::clone(&spec.details);
            let time_limit = spec.details.asked_time_limit;
            (spec.ask.clone(), partitions, account, qos, reservation, licenses, time_limit, time_min, deadline)
        };
        if admitted(spec) == admitted(&job.spec) {
            return Ok(());
        }
        self.check_ask(&spec.ask)?;
        if spec.details.partitions != job.details().partitions {
            self.route(spec)?;
        }
        self.follow_account(&job.spec, spec)?;
        // It is checked as a new job would be, so it must not count against itself.
        self.state.ledger.retired(job.standing, job.task_count());
        let admitted = self.admit(spec, job.task_count());
        self.state.ledger.submitted(job.standing, job.task_count());
        admitted?;
        self.check_deadline(&spec.details, begin)
    }

    /// What can change at any time. False for another key.
    fn update_label(&self, caller: &Caller, draft: &mut Draft, setting: &Setting) -> Result<bool, Refusal> {
        let details = &mut draft.details;
        match setting.key.as_str() {
            "jobname" => details.name = setting.value.into(),
            "comment" => details.comment = setting.text(),
            "extra" => details.extra = setting.text(),
            "wckey" => details.wckey = setting.text(),
            "admincomment" if !self.state.is_operator(caller) => return Err(denied("set AdminComment")),
            "admincomment" => {
                let earlier = details.admin_comment.take().filter(|_| setting.sign == Some('+'));
                details.admin_comment =
                    earlier.map(|earlier| format!("{earlier},{}", setting.value)).or_else(|| setting.text());
            }
            "requeue" => details.requeue = setting.flag()?,
            "mailuser" => details.mail_user = setting.text(),
            "mailtype" => details.mail_types = mail_types(setting)?,
            "arraytaskthrottle" => draft.throttle = Some(setting.number()?),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// What can change until the job ends. False for another key.
    fn update_timing(&self, caller: &Caller, job: &Job, draft: &mut Draft, setting: &Setting) -> Result<bool, Refusal> {
        let is_operator = self.state.is_operator(caller);
        match setting.key.as_str() {
            "timelimit" | "endtime" => {
                let minutes = match (&job.run, setting.key == "endtime") {
                    (_, false) => setting.minutes(job.time_limit)?,
                    (None, true) => {
                        return Err(Refusal::new("Job is pending execution").note("set its TimeLimit instead"));
                    }
                    (Some(run), true) => {
                        let seconds = setting.time(self.now)? - run.start - run.suspended_seconds;
                        Some(u32::try_from((seconds.max(1) + 59) / 60).unwrap_or(u32::MAX))
                    }
                };
                if job.is_started() && !is_operator && minutes.unwrap_or(u32::MAX) > job.time_limit.unwrap_or(u32::MAX)
                {
                    return Err(denied("extend a job that has started"));
                }
                (draft.time_limit, draft.details.asked_time_limit) = (minutes, Some(minutes.unwrap_or(0)));
                draft.details.time_min = draft.details.time_min.map(|least| least.min(minutes.unwrap_or(least)));
            }
            "priority" => match setting.number::<u32>()? {
                0 => draft.hold = Some(true),
                _ if !is_operator => return Err(denied("set a priority; Nice lowers one")),
                priority => (draft.details.priority, draft.hold) = (Some(priority), Some(false)),
            },
            "nice" => {
                let nice = if setting.value.is_empty() { Ok(100) } else { setting.value.parse() };
                draft.details.nice = nice.map_err(|_| setting.invalid("it is not a whole number"))?;
                if draft.details.nice < job.details().nice.min(0) && !is_operator {
                    return Err(denied("raise a job's priority"));
                }
            }
            "deadline" => draft.details.deadline = setting.text().map(|_| setting.time(self.now)).transpose()?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// What can change only while the job waits.
    fn update_queueing(&self, job: &Job, draft: &mut Draft, setting: &Setting) -> Result<(), Refusal> {
        let details = &mut draft.details;
        let path = || setting.text().map(Into::into);
        match setting.key.as_str() {
            "partition" => details.partitions = partition_list(setting.value),
            "account" => details.account = setting.text(),
            "qos" => details.qos = setting.text(),
            "reservation" => details.reservation = setting.text(),
            "licenses" => details.licenses = self.read_licenses(setting.value)?,
            "timemin" => details.time_min = setting.minutes(details.time_min)?,
            "starttime" => draft.begin = Some(setting.time(self.now)?),
            "dependency" => {
                draft.dependency = self.read_dependency(setting.value, Some(job))?;
                details.dependency = setting.text();
            }
            "workdir" if !setting.value.starts_with('/') => {
                return Err(setting.invalid("the folder must be an absolute path"));
            }
            "workdir" => details.work_dir = setting.value.into(),
            "stdin" => details.stdin = path(),
            "stdout" => details.stdout = path(),
            "stderr" => details.stderr = path(),
            "wait-for-switch" => details.switch_wait = Some(setting.number()?),
            "numcpus" => draft.cpus = Some(setting.number::<u32>()?.max(1)),
            _ => return update_ask(&mut draft.ask, setting),
        }
        Ok(())
    }

    pub(super) fn update_step(&mut self, caller: &Caller, step: &Step, settings: &Settings) -> Result<(), Refusal> {
        let mut limit = step.time_limit;
        for setting in settings::read(settings) {
            limit = if setting.key == "timelimit" {
                setting.minutes(limit)?
            } else {
                return Err(setting.unknown("a step"));
            };
        }
        if limit.unwrap_or(u32::MAX) > step.time_limit.unwrap_or(u32::MAX) && !self.state.is_operator(caller) {
            return Err(denied("extend a step"));
        }
        if let Some(step) = self.edit_step(step.key, |step| step.time_limit = limit) {
            self.add_step(step);
        }
        Ok(())
    }
}

fn update_ask(ask: &mut Ask, setting: &Setting) -> Result<(), Refusal> {
    let count = || setting.number::<u32>().map(|count| (count > 0).then_some(count));
    match setting.key.as_str() {
        "numnodes" => {
            let (least, most) = setting.value.split_once('-').unwrap_or((setting.value, setting.value));
            let number =
                |text| conf::units::parse_number::<u32>(text).map(Some).map_err(|cause| setting.invalid(cause));
            (ask.min_nodes, ask.max_nodes) = (number(least)?, number(most)?);
        }
        "numtasks" => ask.ntasks = count()?,
        "cpuspertask" => ask.cpus_per_task = count()?,
        "taskspernode" => ask.ntasks_per_node = count()?,
        "mincpusnode" => ask.min_cpus_per_node = count()?,
        "minmemorynode" => {
            (ask.mem_per_node, ask.mem_per_cpu, ask.mem_per_gpu) = (Some(setting.megabytes()?), None, None)
        }
        "minmemorycpu" => {
            (ask.mem_per_node, ask.mem_per_cpu, ask.mem_per_gpu) = (None, Some(setting.megabytes()?), None)
        }
        "mintmpdisknode" => ask.tmp_disk = Some(setting.megabytes()?),
        "gres" => {
            ask.gres = setting.text().map(|text| text.replace("gres/", "").replace("gres:", "").replace('=', ":"));
            ask.gpus_per_node = None;
        }
        "tresperjob" => ask.gpus = gpu_counts(setting)?,
        "trespersocket" => ask.gpus_per_socket = gpu_counts(setting)?,
        "features" => ask.constraint = setting.text(),
        "prefer" => ask.prefer = setting.text(),
        "reqnodelist" => ask.nodelist = setting.text(),
        "excnodelist" => ask.exclude = setting.text(),
        "contiguous" => ask.contiguous = setting.flag()?,
        "oversubscribe" => ask.oversubscribe = setting.flag()?,
        "switches" => ask.switches = count()?,
        "mcslabel" => ask.mcs_label = setting.text(),
        _ => return Err(setting.unknown("a job")),
    }
    Ok(())
}

/// What `--gpus` would be given for `gres/gpu:a100:2`.
fn gpu_counts(setting: &Setting) -> Result<Option<String>, Refusal> {
    let count = |item: &str| {
        let item = item.trim_start_matches("gres/").trim_start_matches("gres:").replace('=', ":");
        let count = if item == "gpu" { Some("1") } else { item.strip_prefix("gpu:") };
        count.map(str::to_owned).ok_or_else(|| setting.invalid("the form is gres/gpu[:TYPE]:COUNT"))
    };
    setting
        .text()
        .map(|list| list.split(',').map(count).collect::<Result<Vec<_>, _>>().map(|all| all.join(",")))
        .transpose()
}

fn mail_types(setting: &Setting) -> Result<Vec<String>, Refusal> {
    const ALL: [&str; 5] = ["BEGIN", "END", "FAIL", "REQUEUE", "INVALID_DEPEND"];
    const OTHERS: [&str; 5] = ["TIME_LIMIT", "TIME_LIMIT_50", "TIME_LIMIT_80", "TIME_LIMIT_90", "ARRAY_TASKS"];
    let mut types = Vec::new();
    for word in setting.value.to_ascii_uppercase().split(',') {
        match word {
            "NONE" | "" => types.clear(),
            "ALL" => types.extend(ALL.map(String::from)),
            _ if ALL.contains(&word) || OTHERS.contains(&word) => types.push(word.into()),
            _ => return Err(setting.invalid(format!("{word} is not a type of mail"))),
        }
    }
    Ok(types)
}
