//! The fields of `job_desc`, under Slurm's names and with Slurm's values for "not given".

use proto::{Bytes, Submission};

pub(super) const NO_VAL16: i64 = 0xfffe;
pub(super) const NO_VAL: i64 = 0xffff_fffe;
pub(super) const INFINITE: i64 = 0xffff_ffff;
pub(super) const NICE_OFFSET: i64 = 0x8000_0000;
/// Lua's integers are signed, so these two are floats.
pub(super) const NO_VAL64: f64 = u64::MAX as f64;
pub(super) const MEM_PER_CPU: f64 = (1u64 << 63) as f64;

/// Each bit of `mail_type`, its constant, and its word of `--mail-type`.
pub(super) const MAIL_TYPES: [(i64, &str, &str); 10] = [
    (0x1, "MAIL_JOB_BEGIN", "BEGIN"),
    (0x2, "MAIL_JOB_END", "END"),
    (0x4, "MAIL_JOB_FAIL", "FAIL"),
    (0x8, "MAIL_JOB_REQUEUE", "REQUEUE"),
    (0x10, "MAIL_JOB_TIME100", "TIME_LIMIT"),
    (0x20, "MAIL_JOB_TIME90", "TIME_LIMIT_90"),
    (0x40, "MAIL_JOB_TIME80", "TIME_LIMIT_80"),
    (0x80, "MAIL_JOB_TIME50", "TIME_LIMIT_50"),
    (0x200, "MAIL_ARRAY_TASKS", "ARRAY_TASKS"),
    (0x400, "MAIL_INVALID_DEPEND", "INVALID_DEPEND"),
];

/// A field's value.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Datum {
    Nil,
    Integer(i64),
    Float(f64),
    Text(Bytes),
}

impl Datum {
    pub fn text(self) -> Option<String> {
        self.bytes().map(|bytes| bytes.lossy().into_owned())
    }

    /// An empty string clears a field, as nil does.
    fn bytes(self) -> Option<Bytes> {
        match self {
            Self::Nil => None,
            Self::Integer(number) => Some(number.to_string().into()),
            Self::Float(number) => Some(number.to_string().into()),
            Self::Text(bytes) => Some(bytes).filter(|bytes| !bytes.is_empty()),
        }
    }

    fn number(self) -> Result<Option<f64>, String> {
        match self {
            Self::Nil => Ok(None),
            Self::Integer(number) => Ok(Some(number as f64)),
            Self::Float(number) => Ok(Some(number)),
            Self::Text(text) => text.lossy().trim().parse().map(Some).map_err(|_| format!("{text:?} is not a number")),
        }
    }

    /// Nothing for nil and for `unset`.
    fn whole<T: TryFrom<i64>>(self, unset: i64) -> Result<Option<T>, String> {
        let number = self.number()?.filter(|&number| number < NO_VAL64).map(|number| number as i64);
        let number = number.filter(|&number| number != unset && number != NO_VAL);
        number.map(|number| T::try_from(number).map_err(|_| format!("{number} is out of range"))).transpose()
    }
}

impl From<Option<String>> for Datum {
    fn from(text: Option<String>) -> Self {
        text.map(Bytes::from).into()
    }
}

impl From<Option<Bytes>> for Datum {
    fn from(bytes: Option<Bytes>) -> Self {
        bytes.filter(|bytes| !bytes.is_empty()).map_or(Self::Nil, Self::Text)
    }
}

pub(super) fn count(value: Option<u32>, unset: i64) -> Datum {
    Datum::Integer(value.map_or(unset, i64::from))
}

pub(super) fn megabytes(value: Option<u64>) -> Datum {
    value.map_or(Datum::Nil, |megabytes| Datum::Integer(megabytes as i64))
}

/// `gres/gpu:2,gres/nic:1` from the values of `--gres` and of an option that counts GPUs.
pub(super) fn tres(gres: Option<&str>, gpus: Option<&str>) -> Datum {
    let gres = gres.into_iter().flat_map(|list| list.split(',')).map(|item| format!("gres/{}", bare(item)));
    let gpus = gpus.into_iter().flat_map(|list| list.split(',')).map(|item| format!("gres/gpu:{item}"));
    Some(gres.chain(gpus).collect::<Vec<_>>().join(",")).into()
}

/// `cpu=4,gres/gpu=1`.
pub(super) fn tres_per_task(tres: Option<&str>, cpus: Option<u32>, gpus: Option<&str>) -> Datum {
    let cpus = cpus.filter(|_| tres.is_none_or(|tres| !tres.contains("cpu"))).map(|cpus| format!("cpu={cpus}"));
    let gpus = gpus.into_iter().flat_map(|list| list.split(',')).map(|item| match item.rsplit_once(':') {
        Some((kind, count)) => format!("gres/gpu:{kind}={count}"),
        None => format!("gres/gpu={item}"),
    });
    Some(cpus.into_iter().chain(tres.map(str::to_owned)).chain(gpus).collect::<Vec<_>>().join(",")).into()
}

fn bare(item: &str) -> &str {
    item.strip_prefix("gres/").or_else(|| item.strip_prefix("gres:")).unwrap_or(item)
}

/// The value of an option that counts GPUs, from `gres/gpu:a100:2`.
fn gpus(value: Datum) -> Result<Option<String>, String> {
    let one = |item: &str| match bare(item) {
        "gpu" => Ok("1".to_owned()),
        item => {
            let rest = item.strip_prefix("gpu:").or_else(|| item.strip_prefix("gpu="));
            rest.map(|rest| rest.replace('=', ":")).ok_or_else(|| format!("\"{item}\" does not count GPUs"))
        }
    };
    value.text().map(|list| Ok(list.split(',').map(one).collect::<Result<Vec<_>, String>>()?.join(","))).transpose()
}

fn per_gpu<T: TryFrom<i64>>(value: Datum) -> Result<Option<T>, String> {
    Datum::from(gpus(value)?).whole(NO_VAL)
}

fn set_memory(job: &mut Submission, per_node: Option<u64>, per_cpu: Option<u64>) {
    let resources = &mut job.resources;
    (resources.mem_per_node, resources.mem_per_cpu) = (per_node, per_cpu);
    if per_node.or(per_cpu).is_some() {
        resources.mem_per_gpu = None;
    }
}

type Get = fn(&Submission) -> Datum;
type Set = fn(&mut Submission, Datum) -> Result<(), String>;

pub(super) struct Field {
    pub name: &'static str,
    pub get: Get,
    pub set: Set,
}

/// `NAME: |job| VALUE, |value| STATEMENTS`.
macro_rules! field {
    ($name:literal: |$job:ident| $get:expr, |$value:ident| $set:expr) => {
        Field {
            name: $name,
            get: |$job| $get,
            set: |$job, $value| {
                $set;
                Ok(())
            },
        }
    };
}

macro_rules! text {
    ($name:literal, $part:ident.$field:ident) => {
        field!($name: |job| job.$part.$field.clone().into(), |value| job.$part.$field = value.text())
    };
}

macro_rules! path {
    ($name:literal, $field:ident) => {
        field!($name: |job| job.options.$field.clone().into(), |value| job.options.$field = value.bytes())
    };
}

macro_rules! number {
    ($name:literal, $part:ident.$field:ident, $unset:expr) => {
        field!($name: |job| count(job.$part.$field, $unset), |value| job.$part.$field = value.whole($unset)?)
    };
}

macro_rules! time {
    ($name:literal, $field:ident) => {
        field!($name: |job| Datum::Integer(job.options.$field.unwrap_or(0)), |value| job.options.$field = value.whole(0)?)
    };
}

pub(super) fn find(name: &str) -> Option<&'static Field> {
    let name = if name == "gres" { "tres_per_node" } else { name };
    FIELDS.iter().find(|field| field.name == name)
}

static FIELDS: &[Field] = &[
    text!("account", options.account),
    text!("admin_comment", options.admin_comment),
    text!("array_inx", options.array),
    text!("comment", options.comment),
    text!("dependency", options.dependency),
    text!("exc_nodes", resources.exclude),
    text!("extra", options.extra),
    text!("features", resources.constraint),
    text!("licenses", options.licenses),
    text!("mail_user", options.mail_user),
    text!("mcs_label", resources.mcs_label),
    text!("partition", options.partition),
    text!("prefer", resources.prefer),
    text!("qos", options.qos),
    text!("req_nodes", resources.nodelist),
    text!("reservation", options.reservation),
    text!("tres_bind", resources.tres_bind),
    text!("wckey", options.wckey),
    text!("gpu_constraint", resources.gpu_constraint),
    text!("gpu_prefer", resources.gpu_prefer),
    path!("std_err", stderr),
    path!("std_in", stdin),
    path!("std_out", stdout),
    number!("cores_per_socket", resources.cores_per_socket, NO_VAL16),
    number!("cpus_per_task", resources.cpus_per_task, NO_VAL16),
    number!("max_nodes", resources.max_nodes, NO_VAL),
    number!("min_nodes", resources.min_nodes, NO_VAL),
    number!("ntasks_per_core", resources.ntasks_per_core, NO_VAL16),
    number!("ntasks_per_gpu", resources.ntasks_per_gpu, NO_VAL16),
    number!("ntasks_per_node", resources.ntasks_per_node, NO_VAL16),
    number!("ntasks_per_socket", resources.ntasks_per_socket, NO_VAL16),
    number!("ntasks_per_tres", resources.ntasks_per_gpu, NO_VAL16),
    number!("num_tasks", resources.ntasks, NO_VAL),
    number!("pn_min_cpus", resources.min_cpus_per_node, NO_VAL16),
    number!("req_switch", resources.switches, NO_VAL),
    number!("sockets_per_node", resources.sockets_per_node, NO_VAL16),
    number!("threads_per_core", resources.threads_per_core, NO_VAL16),
    number!("time_min", options.time_min, NO_VAL),
    number!("wait4switch", options.switch_wait, NO_VAL),
    time!("begin_time", begin),
    time!("deadline", deadline),
    field!("name": |job| Some(job.options.name.clone()).into(),
        |value| job.options.name = value.text().unwrap_or_default()),
    field!("work_dir": |job| Some(job.options.work_dir.clone()).into(),
        |value| job.options.work_dir = value.bytes().filter(|path| path.starts_with(b"/")).ok_or("it must be absolute")?),
    field!("script": |job| job.batch.as_ref().map(|batch| batch.script.clone()).into(),
        |value| job.batch.as_mut().ok_or("only a batch job has one")?.script = value.bytes().unwrap_or_default()),
    field!("time_limit": |job| match job.options.time_limit {
        Some(0) => Datum::Integer(INFINITE),
        minutes => count(minutes, NO_VAL),
    }, |value| job.options.time_limit = value.whole(NO_VAL)?.map(|minutes| if minutes == u32::MAX { 0 } else { minutes })),
    field!("priority": |job| count(if job.options.hold { Some(0) } else { job.options.priority }, NO_VAL), |value| {
        let priority = value.whole(NO_VAL)?;
        job.options.held_by_site = priority == Some(0);
        (job.options.hold, job.options.priority) = (priority == Some(0), priority.filter(|&priority| priority > 0));
    }),
    field!("nice": |job| Datum::Integer(if job.options.nice == 0 { NO_VAL } else { NICE_OFFSET + i64::from(job.options.nice) }),
        |value| job.options.nice = value.whole::<u32>(NO_VAL)?.map_or(0, |nice| (i64::from(nice) - NICE_OFFSET) as i32)),
    field!("requeue": |job| count(job.options.requeue.map(u32::from), NO_VAL16),
        |value| job.options.requeue = value.whole::<u32>(NO_VAL16)?.map(|requeue| requeue != 0)),
    field!("contiguous": |job| Datum::Integer(job.resources.contiguous.into()),
        |value| job.resources.contiguous = value.whole::<u32>(NO_VAL16)?.is_some_and(|wanted| wanted != 0)),
    field!("shared": |job| Datum::Integer(match job.resources.exclusive.as_deref() {
        Some("user") => 2,
        Some("mcs") => 3,
        Some(_) => 0,
        None if job.resources.oversubscribe => 1,
        None => NO_VAL16,
    }), |value| {
        let shared = value.whole::<usize>(NO_VAL16)?;
        let word = shared.and_then(|shared| *[Some(""), None, Some("user"), Some("mcs")].get(shared)?);
        (job.resources.exclusive, job.resources.oversubscribe) = (word.map(str::to_owned), shared == Some(1));
    }),
    field!("mail_type": |job| {
        let asked = MAIL_TYPES.iter().filter(|(.., word)| job.options.mail_types.iter().any(|asked| asked == word));
        Datum::Integer(asked.map(|(bit, ..)| bit).sum())
    }, |value| {
        let bits = value.whole::<i64>(NO_VAL16)?.unwrap_or(0);
        let asked = MAIL_TYPES.iter().filter(|(bit, ..)| bits & bit != 0);
        job.options.mail_types = asked.map(|(.., word)| (*word).to_owned()).collect();
    }),
    field!("pn_min_tmp_disk": |job| Datum::Integer(job.resources.tmp_disk.map_or(NO_VAL, |size| size as i64)),
        |value| job.resources.tmp_disk = value.whole(NO_VAL)?),
    field!("gpu_mem": |job| megabytes(job.resources.gpu_mem), |value| job.resources.gpu_mem = value.whole(NO_VAL)?),
    field!("min_mem_per_node": |job| megabytes(job.resources.mem_per_node), |value| match value.whole(NO_VAL)? {
        None => job.resources.mem_per_node = None,
        size => set_memory(job, size, None),
    }),
    field!("min_mem_per_cpu": |job| megabytes(job.resources.mem_per_cpu), |value| match value.whole(NO_VAL)? {
        None => job.resources.mem_per_cpu = None,
        size => set_memory(job, None, size),
    }),
    field!("pn_min_memory": |job| match (job.resources.mem_per_node, job.resources.mem_per_cpu) {
        (None, None) => Datum::Float(NO_VAL64),
        (None, Some(size)) => Datum::Float(MEM_PER_CPU + size as f64),
        (size, _) => megabytes(size),
    }, |value| match value.clone().number()? {
        Some(size) if (MEM_PER_CPU..NO_VAL64).contains(&size) => set_memory(job, None, Some((size - MEM_PER_CPU) as u64)),
        _ => set_memory(job, value.whole(NO_VAL)?, None),
    }),
    field!("tres_per_node": |job| tres(job.resources.gres.as_deref(), job.resources.gpus_per_node.as_deref()), |value| {
        job.resources.gres = value.text().map(|list| list.split(',').map(bare).collect::<Vec<_>>().join(","));
        job.resources.gpus_per_node = None;
    }),
    field!("tres_per_job": |job| tres(None, job.resources.gpus.as_deref()), |value| job.resources.gpus = gpus(value)?),
    field!("tres_per_socket": |job| tres(None, job.resources.gpus_per_socket.as_deref()),
        |value| job.resources.gpus_per_socket = gpus(value)?),
    field!("tres_per_task": |job| {
        let asked = &job.resources;
        tres_per_task(asked.tres_per_task.as_deref(), asked.cpus_per_task, asked.gpus_per_task.as_deref())
    }, |value| {
        let list = value.text().unwrap_or_default();
        let (cpus, rest): (Vec<&str>, Vec<&str>) = list.split(',').partition(|item| item.starts_with("cpu="));
        if let Some(cpus) = cpus.last() {
            job.resources.cpus_per_task = Datum::Text(cpus["cpu=".len()..].into()).whole(NO_VAL16)?;
        }
        (job.resources.tres_per_task, job.resources.gpus_per_task) = (Datum::from(Some(rest.join(","))).text(), None);
    }),
    field!("cpus_per_tres": |job| tres(None, job.resources.cpus_per_gpu.map(|cpus| cpus.to_string()).as_deref()),
        |value| job.resources.cpus_per_gpu = per_gpu(value)?),
    field!("mem_per_tres": |job| tres(None, job.resources.mem_per_gpu.map(|size| size.to_string()).as_deref()),
        |value| job.resources.mem_per_gpu = per_gpu(value)?),
    field!("tres_freq": |job| job.resources.gpu_freq.as_ref().map(|frequency| format!("gpu:{frequency}")).into(),
        |value| job.resources.gpu_freq = value.text().map(|text| text.trim_start_matches("gpu:").to_owned())),
];
