//! The fields of squeue's lines about steps.

use proto::StepId;
use proto::query::StepInfo;

use crate::query::cell::{Cell, NOT_APPLICABLE, NULL};
use crate::query::format::{Field, Row};

/// Numbered steps come before the named ones.
fn id_order(step: &StepInfo) -> Cell<'_> {
    let number = match step.step {
        StepId::Number(number) => number,
        StepId::Interactive => u32::MAX - 2,
        StepId::Batch => u32::MAX - 1,
        StepId::Extern => u32::MAX,
    };
    Cell::number(u64::from(step.job) << 31 | u64::from(number & (u32::MAX >> 1)))
}

fn tres_option<'a>(step: &'a StepInfo, name: &str) -> Cell<'a> {
    Cell::or(step.tres_option(name), NOT_APPLICABLE)
}

impl Row for StepInfo {
    type Tag = ();
    const NOUN: &'static str = "job step";
    const FIELDS: &'static [Field<Self>] = FIELDS;
}

const FIELDS: &[Field<StepInfo>] = &[
    Field::new("i,StepID", "STEPID", (), |step: &StepInfo| Cell::text(step.label())).sorted_by(id_order),
    Field::new("JobID", "JOB_ID", (), |step| Cell::number(step.job)),
    Field::new("ArrayJobID", "ARRAY_JOB_ID", (), |step| Cell::number(step.array.map_or(step.job, |array| array.0))),
    Field::new("ArrayTaskID", "ARRAY_TASK_ID", (), |step| {
        Cell::number_or(step.array.map(|array| array.1), NOT_APPLICABLE)
    }),
    Field::new("j,StepName,Name", "NAME", (), |step| Cell::text(&step.name)),
    Field::new("StepState,State", "STATE", (), |step| Cell::text(step.state.name())),
    Field::new("u,UserName", "USER", (), |step| Cell::text(&step.user)),
    Field::new("U,UserID", "UID", (), |step| Cell::number(step.uid)),
    Field::new("P,Partition", "PARTITION", (), |step| Cell::text(&step.partition)),
    Field::new("Cluster", "CLUSTER", (), |step| Cell::text(&step.cluster)),
    Field::new("S,StartTime", "START_TIME", (), |step| Cell::Time(step.start)),
    Field::new("M,TimeUsed", "TIME", (), |step| Cell::Seconds(step.elapsed)),
    Field::new("l,TimeLimit", "TIME_LIMIT", (), |step| Cell::minutes_or(step.time_limit, "UNLIMITED")),
    Field::new("N,Nodes,NodeList", "NODELIST", (), |step| Cell::Hosts(step.nodelist.as_str().into())),
    Field::new("NumCPUs", "NUM_CPUS", (), |step| Cell::number(step.cpus)),
    Field::new("A,NumTasks", "TASKS", (), |step| Cell::number(step.tasks)),
    Field::new("tres-alloc", "TRES_ALLOC", (), |step| Cell::or(&step.tres, NOT_APPLICABLE)),
    Field::new("tres-per-step,tres-per-job", "TRES_PER_STEP", (), |step| tres_option(step, "TresPerStep")),
    Field::new("b,tres-per-node,gres", "TRES_PER_NODE", (), |step| tres_option(step, "TresPerNode")),
    Field::new("tres-per-socket", "TRES_PER_SOCKET", (), |step| tres_option(step, "TresPerSocket")),
    Field::new("tres-per-task", "TRES_PER_TASK", (), |step| tres_option(step, "TresPerTask")),
    Field::new("cpus-per-tres", "CPUS_PER_TRES", (), |step| tres_option(step, "CpusPerTres")),
    Field::new("mem-per-tres", "MEM_PER_TRES", (), |step| tres_option(step, "MemPerTres")),
    Field::new("tres-bind", "TRES_BIND", (), |step| tres_option(step, "TresBind")),
    Field::new("tres-freq", "TRES_FREQ", (), |step| tres_option(step, "TresFreq")),
    Field::new("STDIN", "STDIN", (), |step| Cell::Text(step.stdin.lossy())),
    Field::new("STDOUT", "STDOUT", (), |step| Cell::Text(step.stdout.lossy())),
    Field::new("STDERR", "STDERR", (), |step| Cell::Text(step.stderr.lossy())),
    Field::new("Network", "NETWORK", (), |step| Cell::or(&step.network, NULL)),
    // CPU clocks are left as they are, and OCI bundles are not run. Formats name these, so they print as not asked for.
    Field::new("CPUFreq", "CPU_FREQ", (), |_| Cell::text("Unknown-Unknown:Unknown")),
    Field::new("Container", "CONTAINER", (), |_| Cell::text(NULL)),
    Field::new("ContainerID", "CONTAINERID", (), |_| Cell::text(NULL)),
    Field::new("ContainerType", "CONTAINERTYPE", (), |_| Cell::text(NULL)),
];
