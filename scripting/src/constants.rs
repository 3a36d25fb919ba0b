//! The numbers that scripts know by name. Some write them out, so they are Slurm's.

use mlua::Table;

pub const ERROR: i64 = -1;
pub const NO_VAL16: i64 = 0xfffe;
pub const NO_VAL: i64 = 0xffff_fffe;
pub const INFINITE: i64 = 0xffff_ffff;
pub const NICE_OFFSET: i64 = 0x8000_0000;
pub const SHARED_FORCE: i64 = 0x8000;
/// Lua's integers are signed, so these two are floats.
pub const NO_VAL64: f64 = u64::MAX as f64;
pub const MEM_PER_CPU: f64 = (1u64 << 63) as f64;

// The bits of `job_desc.bitflags`.
pub const KILL_INV_DEP: i64 = 1 << 0;
pub const NO_KILL_INV_DEP: i64 = 1 << 1;
pub const GRES_ENFORCE_BIND: i64 = 1 << 4;
pub const SPREAD_JOB: i64 = 1 << 8;
pub const USE_MIN_NODES: i64 = 1 << 9;
pub const GRES_DISABLE_BIND: i64 = 1 << 19;
pub const GRES_ONE_TASK_PER_SHARING: i64 = 1 << 38;
pub const GRES_MULT_TASKS_PER_SHARING: i64 = 1 << 39;
pub const GRES_ALLOW_TASK_SHARING: i64 = 1 << 40;
pub const SPREAD_SEGMENTS: i64 = 1 << 43;
pub const CONSOLIDATE_SEGMENTS: i64 = 1 << 44;
pub const EXPEDITED_REQUEUE: i64 = 1 << 45;

/// Each bit of `mail_type`, its constant, and its word of `--mail-type`.
pub const MAIL_TYPES: [(i64, &str, &str); 10] = [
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

const NUMBERS: &[(&str, i64)] = &[
    ("SUCCESS", 0),
    ("SLURM_SUCCESS", 0),
    ("ERROR", ERROR),
    ("SLURM_ERROR", ERROR),
    ("FAILURE", ERROR),
    ("INFINITE", INFINITE),
    ("NO_VAL", NO_VAL),
    ("NO_VAL16", NO_VAL16),
    ("NO_VAL8", 0xfe),
    ("NICE_OFFSET", NICE_OFFSET),
    ("ALLOC_SID_ADMIN_HOLD", 1),
    ("ALLOC_SID_USER_HOLD", 2),
    ("JOB_SHARED_NONE", 0),
    ("JOB_SHARED_OK", 1),
    ("JOB_SHARED_USER", 2),
    ("JOB_SHARED_MCS", 3),
    ("SHARED_FORCE", SHARED_FORCE),
    ("JOB_PENDING", 0),
    ("JOB_RUNNING", 1),
    ("JOB_SUSPENDED", 2),
    ("JOB_COMPLETE", 3),
    // Slurm's spelling of MAIL_JOB_TIME90.
    ("MAIL_JOB_TIME890", 0x20),
    ("MAIL_JOB_STAGE_OUT", 0x100),
    ("KILL_INV_DEP", KILL_INV_DEP),
    ("NO_KILL_INV_DEP", NO_KILL_INV_DEP),
    ("GRES_ENFORCE_BIND", GRES_ENFORCE_BIND),
    ("SPREAD_JOB", SPREAD_JOB),
    ("USE_MIN_NODES", USE_MIN_NODES),
    ("GRES_DISABLE_BIND", GRES_DISABLE_BIND),
    ("GRES_ONE_TASK_PER_SHARING", GRES_ONE_TASK_PER_SHARING),
    ("GRES_MULT_TASKS_PER_SHARING", GRES_MULT_TASKS_PER_SHARING),
    ("GRES_ALLOW_TASK_SHARING", GRES_ALLOW_TASK_SHARING),
    ("STEPMGR_ENABLED", 1 << 41),
    ("SPREAD_SEGMENTS", SPREAD_SEGMENTS),
    ("CONSOLIDATE_SEGMENTS", CONSOLIDATE_SEGMENTS),
    ("EXPEDITED_REQUEUE", EXPEDITED_REQUEUE),
];

pub(crate) fn install(slurm: &Table) -> mlua::Result<()> {
    for &(name, number) in NUMBERS {
        slurm.set(name, number)?;
    }
    for (bit, name, _) in MAIL_TYPES {
        slurm.set(name, bit)?;
    }
    slurm.set("NO_VAL64", NO_VAL64)?;
    slurm.set("INFINITE64", NO_VAL64)?;
    slurm.set("MEM_PER_CPU", MEM_PER_CPU)
}
