//! A job's description.

use std::sync::Arc;

use proto::{Bytes, HetPart, JobId, Time, WarningSignal};
use select_tres::Ask;
use trestle_core::{Common, Details, Owner, Spec};

use super::words::{KindWord, word};

mirror!(AskRecord of Ask {
    min_nodes: Option<u32>,
    max_nodes: Option<u32>,
    ntasks: Option<u32>,
    ntasks_per_node: Option<u32>,
    ntasks_per_socket: Option<u32>,
    ntasks_per_core: Option<u32>,
    ntasks_per_gpu: Option<u32>,
    cpus_per_task: Option<u32>,
    cpus_per_gpu: Option<u32>,
    min_cpus_per_node: Option<u32>,
    sockets_per_node: Option<u32>,
    cores_per_socket: Option<u32>,
    threads_per_core: Option<u32>,
    hint: Option<String>,
    mem_per_node: Option<u64>,
    mem_per_cpu: Option<u64>,
    mem_per_gpu: Option<u64>,
    tmp_disk: Option<u64>,
    gres: Option<String>,
    gres_flags: Option<String>,
    gpus: Option<String>,
    gpus_per_node: Option<String>,
    gpus_per_socket: Option<String>,
    gpus_per_task: Option<String>,
    tres_per_task: Option<String>,
    gpu_bind: Option<String>,
    tres_bind: Option<String>,
    gpu_freq: Option<String>,
    gpu_power: Option<u32>,
    gpu_mem: Option<u64>,
    gpu_constraint: Option<String>,
    gpu_prefer: Option<String>,
    constraint: Option<String>,
    prefer: Option<String>,
    nodelist: Option<String>,
    exclude: Option<String>,
    exclusive: Option<String>,
    oversubscribe: bool,
    overcommit: bool,
    contiguous: bool,
    spread_job: bool,
    use_min_nodes: bool,
    distribution: Option<String>,
    switches: Option<u32>,
    segment: Option<u32>,
    relative: Option<u32>,
    mcs_label: Option<String>,
});

mirror!(SignalRecord of WarningSignal { signal: i32, seconds_before: u32, batch_only: bool, });

/// One flat record holds the fields of [`Details`] and of its [`Common`].
macro_rules! details {
    ($($field:ident: $type:ty,)* ; $($own:ident)* ; $($common:ident)*) => {
        record!(DetailsRecord { $($field: $type,)* signal: Option<SignalRecord>, });

        impl From<&Details> for DetailsRecord {
            fn from(details: &Details) -> Self {
                Self { $($field: Clone::clone(&details.$field),)* signal: details.signal.as_ref().map(Into::into) }
            }
        }

        impl From<DetailsRecord> for Details {
            fn from(record: DetailsRecord) -> Self {
                let common = Common { $($common: record.$common,)* signal: record.signal.map(Into::into) };
                Self { $($own: record.$own,)* common: Arc::new(common) }
            }
        }
    };
}

details!(
    name: String,
    partitions: Vec<String>,
    account: Option<String>,
    qos: Option<String>,
    wckey: Option<String>,
    comment: Option<String>,
    admin_comment: Option<String>,
    extra: Option<String>,
    asked_time_limit: Option<u32>,
    time_min: Option<u32>,
    deadline: Option<Time>,
    nice: i32,
    priority: Option<u32>,
    requeue: bool,
    dependency: Option<String>,
    kill_on_invalid_dependency: bool,
    licenses: Vec<(String, u32)>,
    reservation: Option<String>,
    mail_user: Option<String>,
    mail_types: Vec<String>,
    no_kill: bool,
    switch_wait: Option<u32>,
    work_dir: Bytes,
    submit_dir: Bytes,
    command: Bytes,
    submit_line: Bytes,
    stdin: Option<Bytes>,
    stdout: Option<Bytes>,
    stderr: Option<Bytes>,
    ;
    name asked_time_limit dependency submit_line stdout stderr
    ;
    partitions account qos wckey comment admin_comment extra time_min deadline nice priority requeue
    kill_on_invalid_dependency licenses reservation mail_user mail_types no_kill switch_wait work_dir submit_dir command
    stdin
);

mirror!(OwnerRecord of Owner { uid: u32, gid: u32, user: String, group: String, groups: Vec<String>, });

mirror!(HetRecord of HetPart { job: JobId, offset: u32, size: u32, });

mirror!(SpecRecord of Spec {
    request_id: u64,
    submit_host: String,
    ;
    kind: KindWord = word, Into::into,
    het: Option<HetRecord> = |het: &Option<HetPart>| het.as_ref().map(Into::into),
        |het: Option<HetRecord>| het.map(Into::into),
    owner: OwnerRecord = |owner: &Arc<Owner>| owner.as_ref().into(), |owner: OwnerRecord| Arc::new(owner.into()),
    ask: AskRecord = |ask: &Arc<Ask>| ask.as_ref().into(), |ask: AskRecord| Arc::new(ask.into()),
    details: DetailsRecord = Into::into, Into::into,
});
