//! The fields of `job_desc`, with Slurm's values for "not given". The names are in the rows of `job/src/table.rs`, and
//! a field is spelt out here only if Slurm encodes it in a way of its own.

use job::{JobOption, Kind, OPTIONS, Value};
use proto::{Bytes, JobOptions, Resources, Submission};
use scripting::constants::{INFINITE, MAIL_TYPES, MEM_PER_CPU, NICE_OFFSET, NO_VAL, NO_VAL16, NO_VAL64};

#[derive(Debug, thiserror::Error)]
pub(super) enum FieldError {
    #[error("{0:?} is not a number")]
    NotANumber(Bytes),
    #[error("{0} is out of range")]
    OutOfRange(i64),
    #[error(transparent)]
    DoesNotFit(#[from] job::OutOfRange),
    #[error("\"{0}\" does not count GPUs")]
    NotGpus(String),
    #[error("it must be absolute")]
    NotAbsolute,
    #[error("only a batch job has one")]
    NotBatch,
    #[error("\"{0}\" is not task=SECONDS")]
    NotAnInterval(String),
}

/// A field's value.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Datum {
    Nil,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Text(Bytes),
}

impl Datum {
    pub fn text(self) -> Option<String> {
        self.bytes().map(|bytes| bytes.lossy().into_owned())
    }

    pub fn only_text(self) -> Self {
        if matches!(self, Self::Text(_)) { self } else { Self::Nil }
    }

    /// An empty string clears a field, as nil does.
    pub fn bytes(self) -> Option<Bytes> {
        match self {
            Self::Nil => None,
            Self::Boolean(truth) => Some(u8::from(truth).to_string().into()),
            Self::Integer(number) => Some(number.to_string().into()),
            Self::Float(number) => Some(number.to_string().into()),
            Self::Text(bytes) => Some(bytes).filter(|bytes| !bytes.is_empty()),
        }
    }

    fn number(self) -> Result<Option<f64>, FieldError> {
        match self {
            Self::Nil => Ok(None),
            Self::Boolean(truth) => Ok(Some(u8::from(truth).into())),
            Self::Integer(number) => Ok(Some(number as f64)),
            Self::Float(number) => Ok(Some(number)),
            Self::Text(text) => text.lossy().trim().parse().map(Some).map_err(|_| FieldError::NotANumber(text)),
        }
    }

    /// Nothing for nil and for `unset`.
    pub fn whole<T: TryFrom<i64>>(self, unset: i64) -> Result<Option<T>, FieldError> {
        let number = self.number()?.filter(|&number| number < NO_VAL64).map(|number| number as i64);
        let number = number.filter(|&number| number != unset && number != NO_VAL);
        number.map(|number| T::try_from(number).map_err(|_| FieldError::OutOfRange(number))).transpose()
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

pub(super) fn text(text: &str) -> Datum {
    Some(text.to_owned()).into()
}

pub(super) fn list(items: &[String]) -> Datum {
    text(&items.join(","))
}

pub(super) fn count(value: Option<u32>, unset: i64) -> Datum {
    Datum::Integer(value.map_or(unset, i64::from))
}

pub(super) fn memory(per_node: Option<u64>, per_cpu: Option<u64>) -> Datum {
    match (per_node, per_cpu) {
        (None, None) => Datum::Float(NO_VAL64),
        (None, Some(size)) => Datum::Float(MEM_PER_CPU + size as f64),
        (size, _) => megabytes(size),
    }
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
fn tres_per_task(resources: &Resources) -> Datum {
    let mut items = Vec::from_iter(resources.tres_per_task.clone());
    if let Some(cpus) = resources.cpus_per_task
        && !items.iter().any(|list| list.contains("cpu"))
    {
        items.insert(0, format!("cpu={cpus}"));
    }
    for item in resources.gpus_per_task.iter().flat_map(|list| list.split(',')) {
        items.push(match item.rsplit_once(':') {
            Some((kind, count)) => format!("gres/gpu:{kind}={count}"),
            None => format!("gres/gpu={item}"),
        });
    }
    Some(items.join(",")).into()
}

fn set_tres_per_task(resources: &mut Resources, value: Datum) -> Result<(), FieldError> {
    let list = value.text().unwrap_or_default();
    let (cpus, others): (Vec<&str>, Vec<&str>) = list.split(',').partition(|item| item.starts_with("cpu="));
    if let Some(cpus) = cpus.last() {
        resources.cpus_per_task = Datum::Text(cpus["cpu=".len()..].into()).whole(NO_VAL16)?;
    }
    resources.tres_per_task = Some(others.join(",")).filter(|list| !list.is_empty());
    resources.gpus_per_task = None;
    Ok(())
}

fn bare(item: &str) -> &str {
    item.strip_prefix("gres/").or_else(|| item.strip_prefix("gres:")).unwrap_or(item)
}

/// The value of an option that counts GPUs, from `gres/gpu:a100:2`.
fn gpus(value: Datum) -> Result<Option<String>, FieldError> {
    let Some(list) = value.text() else { return Ok(None) };
    let mut counts = Vec::new();
    for item in list.split(',').map(bare) {
        let count = if item == "gpu" { Some("1") } else { item.strip_prefix("gpu:").or(item.strip_prefix("gpu=")) };
        counts.push(count.ok_or_else(|| FieldError::NotGpus(item.to_owned()))?.replace('=', ":"));
    }
    Ok(Some(counts.join(",")))
}

fn set_memory(resources: &mut Resources, per_node: Option<u64>, per_cpu: Option<u64>) {
    resources.mem_per_node = per_node;
    resources.mem_per_cpu = per_cpu;
    if per_node.or(per_cpu).is_some() {
        resources.mem_per_gpu = None;
    }
}

pub(super) fn mail_bits(types: &[String]) -> Datum {
    let asked = MAIL_TYPES.iter().filter(|(.., word)| types.iter().any(|asked| asked == word));
    Datum::Integer(asked.map(|(bit, ..)| bit).sum())
}

/// The row whose field has this name in Lua.
pub(super) fn row(name: &str) -> Option<&'static JobOption> {
    let has_name = |names: &str| names.split(',').any(|own| own == name);
    OPTIONS.iter().find(|option| option.field.is_some() && option.lua.is_some_and(has_name))
}

/// The first name of a field that a script may set.
pub(super) fn find(name: &str) -> Option<&'static str> {
    // Both ways to ask for memory in one number.
    if name == "pn_min_memory" { Some("pn_min_memory") } else { row(name)?.lua_name() }
}

/// What a script reads for a number that was not given.
fn unset_number(option: &JobOption) -> i64 {
    match option.kind {
        Kind::Time | Kind::Deadline => 0,
        _ if option.is_short_in_lua => NO_VAL16,
        _ => NO_VAL,
    }
}

fn is_text(option: &JobOption) -> bool {
    matches!(option.kind, Kind::Text | Kind::Verbatim)
}

/// Nil for a name that is no field's.
pub(super) fn get(name: &str, resources: &Resources, options: &JobOptions) -> Datum {
    match find(name).unwrap_or_default() {
        "time_limit" if options.time_limit == Some(0) => Datum::Integer(INFINITE),
        "priority" if options.hold => Datum::Integer(0),
        "nice" if options.nice != 0 => Datum::Integer(NICE_OFFSET + i64::from(options.nice)),
        "site_factor" if options.site_factor == 0 => Datum::Integer(NO_VAL),
        "contiguous" => Datum::Integer(resources.contiguous.into()),
        "shared" => Datum::Integer(match resources.exclusive.as_deref() {
            Some("user") => 2,
            Some("mcs") => 3,
            Some("topo") => 5,
            Some(_) => 0,
            None if resources.oversubscribe => 1,
            None => NO_VAL16,
        }),
        "mail_type" => mail_bits(&options.mail_types),
        "pn_min_tmp_disk" if resources.tmp_disk.is_none() => Datum::Integer(NO_VAL),
        "pn_min_memory" => memory(resources.mem_per_node, resources.mem_per_cpu),
        "segment_size" => count(resources.segment, 0),
        // Slurm binds for `--ntasks-per-gpu` only at a step's launch.
        "tres_bind" if resources.ntasks_per_gpu.is_some() && resources.gpu_bind.is_none() => {
            resources.tres_bind.clone().into()
        }
        "tres_bind" => select_tres::tres_text(resources).bind.into(),
        "tres_per_node" => tres(resources.gres.as_deref(), resources.gpus_per_node.as_deref()),
        "tres_per_job" => tres(None, resources.gpus.as_deref()),
        "tres_per_socket" => tres(None, resources.gpus_per_socket.as_deref()),
        "tres_per_task" => tres_per_task(resources),
        "cpus_per_tres" => tres(None, resources.cpus_per_gpu.map(|cpus| cpus.to_string()).as_deref()),
        "mem_per_tres" => tres(None, resources.mem_per_gpu.map(|size| size.to_string()).as_deref()),
        "tres_freq" => resources.gpu_freq.as_ref().map(|frequency| format!("gpu:{frequency}")).into(),
        name => {
            let Some(option) = row(name) else { return Datum::Nil };
            match option.get(resources, options) {
                Value::Unset if is_text(option) || option.kind == Kind::Megabytes => Datum::Nil,
                Value::Unset => Datum::Integer(unset_number(option)),
                Value::Flag(is_on) => Datum::Integer(is_on.into()),
                Value::Number(number) => Datum::Integer(number),
                other => Some(other.bytes()).into(),
            }
        }
    }
}

/// `name` is one that [`find`] gave.
pub(super) fn set(name: &str, job: &mut Submission, value: Datum) -> Result<(), FieldError> {
    let Submission { resources, options, .. } = job;
    match name {
        "work_dir" => {
            options.work_dir = value.bytes().filter(|path| path.starts_with(b"/")).ok_or(FieldError::NotAbsolute)?;
        }
        "time_limit" => {
            options.time_limit = value.whole(NO_VAL)?.map(|minutes| if minutes == u32::MAX { 0 } else { minutes });
        }
        "priority" => {
            let priority = value.whole(NO_VAL)?;
            options.hold = priority == Some(0);
            options.held_by_site = options.hold;
            options.priority = priority.filter(|&priority| priority > 0);
        }
        "nice" => options.nice = value.whole::<u32>(NO_VAL)?.map_or(0, |nice| (i64::from(nice) - NICE_OFFSET) as i32),
        "site_factor" => options.site_factor = value.whole(NO_VAL)?.unwrap_or(0),
        "shared" => {
            let shared = value.whole::<usize>(NO_VAL16)?;
            resources.oversubscribe = shared == Some(1);
            resources.exclusive = match shared {
                Some(0) => Some(String::new()),
                Some(2) => Some("user".to_owned()),
                Some(3) => Some("mcs".to_owned()),
                Some(5) => Some("topo".to_owned()),
                _ => None,
            };
        }
        "mail_type" => {
            let bits = value.whole::<i64>(NO_VAL16)?.unwrap_or(0);
            let asked = MAIL_TYPES.iter().filter(|(bit, ..)| bits & bit != 0);
            options.mail_types = asked.map(|(.., word)| (*word).to_owned()).collect();
        }
        "min_mem_per_node" => match value.whole(NO_VAL)? {
            None => resources.mem_per_node = None,
            size => set_memory(resources, size, None),
        },
        "min_mem_per_cpu" => match value.whole(NO_VAL)? {
            None => resources.mem_per_cpu = None,
            size => set_memory(resources, None, size),
        },
        "pn_min_memory" => match value.clone().number()? {
            Some(size) if (MEM_PER_CPU..NO_VAL64).contains(&size) => {
                set_memory(resources, None, Some((size - MEM_PER_CPU) as u64));
            }
            _ => set_memory(resources, value.whole(NO_VAL)?, None),
        },
        "tres_per_node" => {
            resources.gres = value.text().map(|list| list.split(',').map(bare).collect::<Vec<_>>().join(","));
            resources.gpus_per_node = None;
        }
        "segment_size" => resources.segment = value.whole(NO_VAL16)?.filter(|&nodes| nodes > 0),
        "tres_bind" => {
            resources.tres_bind = value.text();
            resources.gpu_bind = None;
        }
        "cpus_per_task" => {
            resources.cpus_per_task = value.whole(NO_VAL16)?;
            let items = resources.tres_per_task.iter().flat_map(|list| list.split(','));
            let others: Vec<&str> = items.filter(|item| !item.starts_with("cpu=")).collect();
            resources.tres_per_task = Some(others.join(",")).filter(|list| !list.is_empty());
        }
        "tres_per_job" => resources.gpus = gpus(value)?,
        "tres_per_socket" => resources.gpus_per_socket = gpus(value)?,
        "tres_per_task" => set_tres_per_task(resources, value)?,
        "cpus_per_tres" => resources.cpus_per_gpu = Datum::from(gpus(value)?).whole(NO_VAL)?,
        "mem_per_tres" => resources.mem_per_gpu = Datum::from(gpus(value)?).whole(NO_VAL)?,
        "tres_freq" => resources.gpu_freq = value.text().map(|text| text.trim_start_matches("gpu:").to_owned()),
        _ => {
            let Some((option, field)) = row(name).and_then(|option| Some((option, option.field?))) else {
                return Ok(());
            };
            let value = match option.kind {
                _ if is_text(option) => value.bytes().map(Value::Text),
                Kind::Flag => value.whole::<u32>(unset_number(option))?.map(|number| Value::Flag(number != 0)),
                _ => value.whole(unset_number(option))?.map(Value::Number),
            };
            (field.set)(resources, options, value.unwrap_or(Value::Unset))?;
        }
    }
    Ok(())
}
