//! The stored form of what is noted of attempts and steps. The queue and the history share it.

use proto::notes::{MemoryUse, RunNotes, StepNotes, TaskFailure};

use super::record::Stores;

mirror!(RunNotesRecord of RunNotes {
    "a" preempted_for: Option<u32>,
    "b" device_fault: Option<String>,
    "c" prolog_failure: Option<String>,
    "d" first_name: Option<String>,
    "e" reason: Option<String>,
});

mirror!(StepNotesRecord of StepNotes {
    "a" first_failure: Option<(String, TaskFailureRecord)>,
    "b" launch_failure: Option<String>,
    "c" node_failure: Option<String>,
    "d" memory: Option<MemoryUseRecord>,
    "e" has_hung: bool,
});

mirror!(TaskFailureRecord of TaskFailure {
    "a" rank: u32,
    "b" exit: (u8, u8),
    "c" time_ms: i64,
});

mirror!(MemoryUseRecord of MemoryUse {
    "a" node: String,
    "b" peak: u64,
    "c" limit: u64,
});
