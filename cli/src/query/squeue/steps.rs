//! The fields of squeue's lines about steps.

use proto::StepId;
use proto::query::StepInfo;

use crate::query::cell::{Cell, NOT_APPLICABLE};
use crate::query::format::{Field, Row};

pub(super) struct StepRow(pub StepInfo);

impl StepRow {
    /// Numbered steps come before the batch and interactive ones.
    fn id_order(&self) -> Cell<'_> {
        let step = match self.0.step {
            StepId::Number(number) => number,
            StepId::Interactive => u32::MAX - 1,
            StepId::Batch => u32::MAX,
        };
        Cell::number(u64::from(self.0.job) << 31 | u64::from(step & (u32::MAX >> 1)))
    }

    fn tres_option(&self, name: &str) -> Cell<'_> {
        Cell::or(self.0.tres_option(name), NOT_APPLICABLE)
    }
}

impl Row for StepRow {
    type Tag = ();
    const NOUN: &'static str = "job step";
    const FIELDS: &'static [Field<Self>] = FIELDS;
}

const FIELDS: &[Field<StepRow>] = &[
    Field::new("i,StepID", "STEPID", (), |row: &StepRow| Cell::text(row.0.label())).sorted_by(StepRow::id_order),
    Field::new("JobID", "JOB_ID", (), |row| Cell::number(row.0.job)),
    Field::new("ArrayJobID", "ARRAY_JOB_ID", (), |row| Cell::number(row.0.array.map_or(row.0.job, |array| array.0))),
    Field::new("ArrayTaskID", "ARRAY_TASK_ID", (), |row| {
        Cell::number_or(row.0.array.map(|array| array.1), NOT_APPLICABLE)
    }),
    Field::new("j,StepName,Name", "NAME", (), |row| Cell::text(&row.0.name)),
    Field::new("StepState,State", "STATE", (), |row| Cell::text(row.0.state.name())),
    Field::new("u,UserName", "USER", (), |row| Cell::text(&row.0.user)),
    Field::new("U,UserID", "UID", (), |row| Cell::number(row.0.uid)),
    Field::new("P,Partition", "PARTITION", (), |row| Cell::text(&row.0.partition)),
    Field::new("Cluster", "CLUSTER", (), |row| Cell::text(&row.0.cluster)),
    Field::new("S,StartTime", "START_TIME", (), |row| Cell::Time(row.0.start)),
    Field::new("M,TimeUsed", "TIME", (), |row| Cell::Seconds(row.0.elapsed)),
    Field::new("l,TimeLimit", "TIME_LIMIT", (), |row| Cell::minutes_or(row.0.time_limit, "UNLIMITED")),
    Field::new("N,Nodes,NodeList", "NODELIST", (), |row| Cell::Hosts(row.0.nodelist.as_str().into())),
    Field::new("NumCPUs", "NUM_CPUS", (), |row| Cell::number(row.0.cpus)),
    Field::new("A,NumTasks", "TASKS", (), |row| Cell::number(row.0.tasks)),
    Field::new("tres-alloc", "TRES_ALLOC", (), |row| Cell::or(&row.0.tres, NOT_APPLICABLE)),
    Field::new("tres-per-step", "TRES_PER_STEP", (), |row| row.tres_option("TresPerStep")),
    Field::new("b,tres-per-node,gres", "TRES_PER_NODE", (), |row| row.tres_option("TresPerNode")),
    Field::new("tres-per-socket", "TRES_PER_SOCKET", (), |row| row.tres_option("TresPerSocket")),
    Field::new("tres-per-task", "TRES_PER_TASK", (), |row| row.tres_option("TresPerTask")),
    Field::new("cpus-per-tres", "CPUS_PER_TRES", (), |row| row.tres_option("CpusPerTres")),
    Field::new("mem-per-tres", "MEM_PER_TRES", (), |row| row.tres_option("MemPerTres")),
    Field::new("tres-bind", "TRES_BIND", (), |row| row.tres_option("TresBind")),
    Field::new("tres-freq", "TRES_FREQ", (), |row| row.tres_option("TresFreq")),
];
