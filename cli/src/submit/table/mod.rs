//! The options of sbatch, srun and salloc, and the variables that set them.
//!
//! A help text that starts with [`NO_EFFECT`] or [`REFUSED`] is also what the user is told on using the option.

use crate::options::{CLUSTERS, Opt};

#[cfg(test)]
mod tests;

pub(super) const NO_EFFECT: &str = "no effect: ";
pub(super) const REFUSED: &str = "refused: ";

pub(super) const SBATCH: &[&[Opt]] =
    &[JOB, SIZE, GPUS, PLACE, SBATCH_ONLY, SBATCH_SRUN, SBATCH_SALLOC, UNSUPPORTED, SBATCH_UNSUPPORTED];
pub(super) const SRUN: &[&[Opt]] =
    &[JOB, SIZE, GPUS, PLACE, SRUN_ONLY, SBATCH_SRUN, SRUN_SALLOC, UNSUPPORTED, SRUN_UNSUPPORTED];
pub(super) const SALLOC: &[&[Opt]] = &[JOB, SIZE, GPUS, PLACE, SALLOC_ONLY, SBATCH_SALLOC, SRUN_SALLOC, UNSUPPORTED];

const JOB: &[Opt] = &[
    Opt::value("J,job-name", "NAME", "name of the job"),
    Opt::value("p,partition", "NAMES", "partition, or several to take the first that can start the job"),
    Opt::value("A,account", "NAME", "account to charge"),
    Opt::value("q,qos", "NAME", "quality of service"),
    Opt::value("t,time", "TIME", "time limit: MIN, MIN:SEC, H:MIN:SEC, D-H, D-H:MIN or D-H:MIN:SEC"),
    Opt::value("time-min", "TIME", "lowest time limit to accept in return for an earlier start"),
    Opt::value("b,begin", "TIME", "start no sooner than this, such as 16:00 or now+1hour"),
    Opt::value("deadline", "TIME", "drop the job once it can no longer end by this time"),
    Opt::value("d,dependency", "LIST", "wait for other jobs, such as afterok:7:8 or singleton"),
    Opt::flag("H,hold", "submit the job held"),
    Opt::optional("nice", "N", "lower the job's priority by N (100)"),
    Opt::value("priority", "N", "set the priority to N or TOP (operators only)"),
    Opt::value("L,licenses", "LIST", "licenses, as NAME[:COUNT]"),
    Opt::value("reservation", "NAME", "run in this reservation"),
    Opt::value("signal", "[B:]SIG[@SECS]", "send a signal before the time limit (60 s); B: to the script alone"),
    Opt::optional("k,no-kill", "off", "go on when one of the job's nodes fails"),
    Opt::value("mail-type", "EVENTS", "when to send mail: BEGIN, END, FAIL, REQUEUE, TIME_LIMIT_90, ALL and more"),
    Opt::value("mail-user", "ADDRESS", "where to send mail"),
    Opt::value("comment", "TEXT", "a comment to keep with the job"),
    Opt::value("extra", "TEXT", "more text to keep with the job"),
    Opt::value("wckey", "KEY", "workload key to record"),
    Opt::value("mcs-label", "LABEL", "security label, where slurm.conf has an MCSPlugin"),
    Opt::value("D,chdir", "DIR", "working directory"),
    Opt::value("acctg-freq", "task=SECS", "seconds between samples of resource use"),
    CLUSTERS,
    Opt::flag("Q,quiet", "print only errors and warnings"),
    Opt::flag("v,verbose", "list the options in force and where each came from"),
];

const SIZE: &[Opt] = &[
    Opt::value("N,nodes,nnodes", "MIN[-MAX]", "number of nodes"),
    Opt::value("n,ntasks", "N", "number of tasks"),
    Opt::value("c,cpus-per-task", "N", "CPUs for each task"),
    Opt::value("ntasks-per-node,tasks-per-node", "N", "tasks on each node"),
    Opt::value("ntasks-per-socket", "N", "most tasks on each socket"),
    Opt::value("ntasks-per-core", "N", "most tasks on each core"),
    Opt::value("mincpus", "N", "fewest CPUs on each node"),
    Opt::value("mem", "SIZE", "memory on each node; 0 is all of it"),
    Opt::value("mem-per-cpu", "SIZE", "memory for each CPU"),
    Opt::value("tmp", "SIZE", "least temporary disk space on each node"),
    Opt::value("gres", "LIST", "generic resources on each node, as NAME[:TYPE][:COUNT], or none"),
    Opt::value("tres-per-task", "LIST", "resources for each task, such as cpu=4,gres/gpu=1"),
    Opt::flag("O,overcommit", "allow more tasks than CPUs"),
];

const GPUS: &[Opt] = &[
    Opt::value("G,gpus", "[TYPE:]N", "GPUs in all, or a fraction of one such as 0.25"),
    Opt::value("gpus-per-node", "[TYPE:]N", "GPUs on each node"),
    Opt::value("gpus-per-socket", "[TYPE:]N", "GPUs on each socket"),
    Opt::value("gpus-per-task", "[TYPE:]N", "GPUs for each task"),
    Opt::value("ntasks-per-gpu,ntasks-per-tres", "N", "tasks for each GPU"),
    Opt::value("cpus-per-gpu", "N", "CPUs for each GPU"),
    Opt::value("mem-per-gpu", "SIZE", "node memory for each GPU"),
    Opt::value("gpu-mem", "SIZE", "least memory on each card; with a fraction, how much of it to book"),
    Opt::value("gpu-constraint", "LIST", "conditions that each card must meet, such as cc>=8.0,vendor=nvidia"),
    Opt::value("gpu-prefer", "LIST", "conditions that rank cards"),
    Opt::value("gpu-bind", "HOW", "closest, single:N, per_task:N, map_gpu:LIST, mask_gpu:LIST or none; verbose"),
    Opt::value("tres-bind", "gres/gpu:HOW", "the same as --gpu-bind"),
    Opt::value("gpu-freq", "[memory=]CLOCK", "GPU clocks: low, medium, high, highm1 or MHz; verbose"),
    Opt::value("gpu-power", "WATTS", "power cap for each GPU, where the site allows it"),
    Opt::value("gres-flags", "FLAGS", "enforce-binding or disable-binding, of cores to the GPUs' sockets"),
];

const PLACE: &[Opt] = &[
    Opt::value("w,nodelist", "HOSTS", "nodes to use, or a file of them if it has a slash"),
    Opt::value("F,nodefile", "FILE", "file of nodes to use"),
    Opt::value("x,exclude", "HOSTS", "nodes to avoid"),
    Opt::value("C,constraint", "FEATURES", "features that nodes must have, such as 'ib&(a100|h100)'"),
    Opt::value("prefer", "FEATURES", "features to use if they are free"),
    Opt::optional("exclusive", "user|mcs", "share the nodes with no other job, user or label; a step: as --exact"),
    Opt::flag("s,oversubscribe", "let other jobs share the CPUs, where the partition allows it"),
    Opt::flag("contiguous", "use consecutive nodes"),
    Opt::flag("spread-job", "spread tasks over as many nodes as possible"),
    Opt::flag("use-min-nodes", "prefer the low end of a range of nodes"),
    Opt::value("switches", "N[@TIME]", "most leaf switches to span, and how long to wait for that"),
    Opt::value("segment", "N", "nodes in each segment, on a block topology"),
    Opt::value("m,distribution", "HOW", "block, cyclic, plane=N or arbitrary, then :SOCKETS:CORES and ,Pack"),
    Opt::value("sockets-per-node", "N", "fewest sockets on each node"),
    Opt::value("cores-per-socket", "N", "fewest cores on each socket"),
    Opt::value("threads-per-core", "N", "threads to use on each core"),
    Opt::value("B,extra-node-info", "S[:C[:T]]", "the three options above in one"),
    Opt::value("hint", "HINT", "compute_bound, memory_bound, multithread or nomultithread"),
    Opt::value("mem-bind", "HOW", "bind tasks to NUMA nodes: local, rank, map_mem:LIST, mask_mem:LIST or none"),
];

const SBATCH_ONLY: &[Opt] = &[
    Opt::value("a,array", "INDEXES", "submit an array, such as 0-99%10 or 1,4-16:4"),
    Opt::value("wrap", "COMMAND", "run a shell command instead of a script"),
    Opt::flag("W,wait", "wait for the job to end and exit with its status"),
    Opt::flag("parsable", "print only the job id"),
    Opt::optional("requeue", "MODE", "allow the job to be requeued; a MODE changes nothing"),
    Opt::flag("no-requeue", "never requeue the job"),
    Opt::value("kill-on-invalid-dep", "yes|no", "cancel the job if its dependency can never be met"),
    Opt::value("export-file", "FILE", "file, or descriptor number, of NUL-separated variables to pass on"),
    Opt::optional("get-user-env", "MODE", "start from the user's login environment"),
    Opt::flag("ignore-pbs", "pass over #PBS and #BSUB lines without a warning"),
    Opt::flag("u,usage", "show a brief usage message"),
];

const SBATCH_SRUN: &[Opt] = &[
    Opt::value("o,output", "FILE", "file for standard output; patterns such as %j, %x, %A, %a, %t and %N expand"),
    Opt::value("e,error", "FILE", "file for standard error"),
    Opt::value("i,input", "FILE", "file for standard input; for srun also none, all or a task's rank"),
    Opt::value("open-mode", "append|truncate", "how to open the output files"),
    Opt::value("export", "LIST", "variables to pass on: ALL, NONE, NIL, or [ALL,]NAME[=VALUE],..."),
    Opt::optional("propagate", "LIMITS", "resource limits to carry over: ALL, NONE or a list such as STACK,NOFILE"),
    Opt::flag("test-only", "say when the job would start, and submit nothing"),
];

const SBATCH_SALLOC: &[Opt] =
    &[Opt::value("wait-all-nodes", "0|1", "either way, work starts once every node is ready")];

const SRUN_SALLOC: &[Opt] = &[
    Opt::optional("I,immediate", "SECS", "give up unless resources are free now, or within SECS"),
    Opt::optional("x11", "WHICH", "refused: X11 is not forwarded; use ssh -X to the node"),
];

const SALLOC_ONLY: &[Opt] = &[
    Opt::flag("no-shell", "exit once the allocation is granted, and leave it in place"),
    Opt::optional("K,kill-command", "SIGNAL", "signal the command when the allocation is revoked"),
    Opt::flag("bell", "ring the terminal's bell when the allocation is granted"),
    Opt::flag("no-bell", "never ring it, even after a long wait"),
    Opt::flag("u,usage", "show a brief usage message"),
];

const SRUN_ONLY: &[Opt] = &[
    Opt::value("jobid", "ID", "run a step in this job"),
    Opt::value("het-group,pack-group", "LIST", "run in these components of a heterogeneous job, such as 0,2-3"),
    Opt::flag("exact", "take only the CPUs that the step asks for"),
    Opt::flag("whole", "take all of the job's resources on the step's nodes"),
    Opt::flag("overlap", "share CPUs, memory and GPUs with other steps"),
    Opt::flag("external-launcher", "run another launcher's daemons, which see all the job's resources and hold none"),
    Opt::flag("interactive", "run the job's interactive step, which holds no resources"),
    Opt::value("r,relative", "N", "start at the job's Nth node, counting from 0"),
    Opt::flag("E,preserve-env", "keep the job's SLURM_NTASKS and SLURM_NNODES"),
    Opt::value(
        "cpu-bind,cpu_bind",
        "HOW",
        "cores, threads, sockets, ldoms, map_cpu:LIST, mask_cpu:LIST, none; verbose",
    ),
    Opt::value("mpi", "TYPE", "process manager interface: none, pmi2, pmix, or list"),
    Opt::flag("multi-prog", "PROGRAM is a file that gives each rank its command"),
    Opt::flag("l,label", "start each line of output with the task's rank"),
    Opt::flag("u,unbuffered", "pass output on as it comes, not line by line"),
    Opt::optional("pty", "RANK", "give task 0 a terminal"),
    Opt::optional("K,kill-on-bad-exit", "0|1", "end the step when any task fails"),
    Opt::value("W,wait", "SECS", "end the step this long after its first task ends"),
    Opt::flag("X,disable-status", "pass a single Ctrl-C on to the tasks, instead of showing their state"),
    Opt::flag("quit-on-interrupt", "end the step at a single Ctrl-C"),
    Opt::value("ignore-signals", "LIST", "signals that srun neither acts on nor passes to the tasks"),
    Opt::value("prolog", "PROGRAM", "run this here before the step, in place of SrunProlog, or none"),
    Opt::value("epilog", "PROGRAM", "run this here after the step, in place of SrunEpilog, or none"),
    Opt::value("task-prolog", "PROGRAM", "run this on the node before each task"),
    Opt::value("task-epilog", "PROGRAM", "run this on the node after each task"),
    Opt::optional("bcast", "PATH", "copy the program to the step's nodes and run the copy"),
    Opt::value("msg-timeout", "SECS", "how long to wait for a node to answer"),
];

const UNSUPPORTED: &[Opt] = &[
    Opt::value("bb", "SPEC", "refused: there are no burst buffers"),
    Opt::value("bbf", "FILE", "refused: there are no burst buffers"),
    Opt::value("container", "BUNDLE", "refused: OCI bundles are not run; start the container runtime in the job"),
    Opt::value("container-id", "ID", "refused: OCI bundles are not run; start the container runtime in the job"),
    Opt::value("container-type", "TYPE", "refused: OCI bundles are not run; start the container runtime in the job"),
    Opt::value("uid", "USER", "refused: a job runs as whoever submits it; use sudo -u"),
    Opt::value("gid", "GROUP", "refused: a job runs with its submitter's group; use sg"),
    Opt::value("resources", "LIST", "refused: there are no hierarchical resources; see --licenses"),
    Opt::flag("reboot", "refused: nodes are not rebooted for a job"),
    Opt::value("cluster-constraint", "LIST", "no effect: there is one cluster"),
    Opt::value("S,core-spec", "N", "no effect: only CoreSpecCount and CpuSpecList set cores aside"),
    Opt::value("thread-spec", "N", "no effect: only CoreSpecCount and CpuSpecList set cores aside"),
    Opt::value("cpu-freq", "SPEC", "no effect: CPU clocks are left as they are"),
    Opt::value("delay-boot", "MINUTES", "no effect: nodes are not rebooted to change their features"),
    Opt::value("network", "TYPE", "no effect: no network resources are managed"),
    Opt::value("power", "FLAGS", "no effect: node power is not capped; see --gpu-power"),
    Opt::value("profile", "TYPES", "no effect: no time series are kept; see sstat and seff"),
    Opt::optional("resv-ports", "N", "no effect: no ports are reserved; PMI-2 and PMIx need none"),
    Opt::optional("oom-kill-step", "0|1", "no effect: see --kill-on-bad-exit to end a step with its first failed task"),
    Opt::flag("stepmgr", "no effect: the controller manages all steps"),
    Opt::flag("spread-segments", "no effect: segments are placed wherever they fit"),
    Opt::flag("consolidate-segments", "no effect: segments are placed wherever they fit"),
];

const SBATCH_UNSUPPORTED: &[Opt] = &[
    Opt::value("batch", "FEATURES", "no effect: the script runs on the job's first node"),
    Opt::value("context", "LABEL", "refused: SELinux contexts are not set"),
    Opt::value("mem-update", "MARGIN@TIME", "no effect: a job keeps its memory until it ends"),
];

const SRUN_UNSUPPORTED: &[Opt] = &[
    Opt::value("accel-bind", "HOW", "no effect: see --gpu-bind=closest"),
    Opt::flag("Z,no-allocate", "refused: every step runs in an allocation"),
    Opt::flag("async", "refused: srun stays with its step; put it in the background with &"),
    Opt::optional("send-libs", "yes|no", "no effect: --bcast copies only the program"),
    Opt::value("bcast-exclude", "PATHS", "no effect: --bcast copies only the program"),
    Opt::optional("compress", "TYPE", "no effect: --bcast does not compress"),
    Opt::value("slurmd-debug", "LEVEL", "no effect: a node's log is not copied to the step"),
    Opt::value("T,threads", "N", "no effect: srun reaches all nodes from one thread"),
    Opt::flag("wait-for-children", "no effect: a task ends when its own process does"),
];

/// Variables that all three commands read, after `SBATCH_`, `SALLOC_` or `SLURM_`. Where two set one option, the
/// later wins.
const VARIABLES: &[(&str, &str)] = &[
    ("ACCOUNT", "account"),
    ("ACCTG_FREQ", "acctg-freq"),
    ("BURST_BUFFER", "bb"),
    ("CLUSTERS", "clusters"),
    ("CONSTRAINT", "constraint"),
    ("CONTAINER", "container"),
    ("CORE_SPEC", "core-spec"),
    ("CPUS_PER_GPU", "cpus-per-gpu"),
    ("DEBUG", "verbose"),
    ("DELAY_BOOT", "delay-boot"),
    ("DISTRIBUTION", "distribution"),
    ("EXCLUSIVE", "exclusive"),
    ("GPUS", "gpus"),
    ("GPUS_PER_NODE", "gpus-per-node"),
    ("GPUS_PER_SOCKET", "gpus-per-socket"),
    ("GPUS_PER_TASK", "gpus-per-task"),
    ("GPU_BIND", "gpu-bind"),
    ("GPU_CONSTRAINT", "gpu-constraint"),
    ("GPU_FREQ", "gpu-freq"),
    ("GPU_MEM", "gpu-mem"),
    ("GPU_POWER", "gpu-power"),
    ("GPU_PREFER", "gpu-prefer"),
    ("GRES", "gres"),
    ("GRES_FLAGS", "gres-flags"),
    ("HINT", "hint"),
    ("JOB_NAME", "job-name"),
    ("MEM_BIND", "mem-bind"),
    ("MEM_PER_CPU", "mem-per-cpu"),
    ("MEM_PER_GPU", "mem-per-gpu"),
    ("MEM_PER_NODE", "mem"),
    ("NETWORK", "network"),
    ("NO_KILL", "no-kill"),
    ("OVERCOMMIT", "overcommit"),
    ("PARTITION", "partition"),
    ("PROFILE", "profile"),
    ("QOS", "qos"),
    ("REQ_SWITCH", "switches"),
    ("RESERVATION", "reservation"),
    ("SEGMENT_SIZE", "segment"),
    ("SIGNAL", "signal"),
    ("SPREAD_JOB", "spread-job"),
    ("THREADS_PER_CORE", "threads-per-core"),
    ("THREAD_SPEC", "thread-spec"),
    ("TIMELIMIT", "time"),
    ("TRES_BIND", "tres-bind"),
    ("TRES_PER_TASK", "tres-per-task"),
    ("USE_MIN_NODES", "use-min-nodes"),
    ("WCKEY", "wckey"),
];

const SBATCH_VARIABLES: &[(&str, &str)] = &[
    ("SBATCH_ARRAY_INX", "array"),
    ("SBATCH_BATCH", "batch"),
    ("SBATCH_ERROR", "error"),
    ("SBATCH_EXPORT", "export"),
    ("SBATCH_GET_USER_ENV", "get-user-env"),
    ("SBATCH_IGNORE_PBS", "ignore-pbs"),
    ("SBATCH_INPUT", "input"),
    ("SBATCH_NO_REQUEUE", "no-requeue"),
    ("SBATCH_OPEN_MODE", "open-mode"),
    ("SBATCH_OUTPUT", "output"),
    ("SBATCH_REQUEUE", "requeue"),
    ("SBATCH_WAIT", "wait"),
    ("SBATCH_WAIT_ALL_NODES", "wait-all-nodes"),
];

const SALLOC_VARIABLES: &[(&str, &str)] = &[
    ("SALLOC_BELL", "bell"),
    ("SALLOC_IMMEDIATE", "immediate"),
    ("SALLOC_KILL_CMD", "kill-command"),
    ("SALLOC_NO_BELL", "no-bell"),
    ("SALLOC_WAIT_ALL_NODES", "wait-all-nodes"),
];

/// srun's names, which sbatch and salloc also read beneath their own.
const SHARED_VARIABLES: &[(&str, &str)] = &[("SLURM_CLUSTERS", "clusters"), ("SLURM_HINT", "hint")];

const SRUN_VARIABLES: &[(&str, &str)] = &[
    ("SLURM_BCAST", "bcast"),
    ("SLURM_CPUS_PER_TASK", "cpus-per-task"),
    ("SRUN_CPUS_PER_TASK", "cpus-per-task"),
    ("SLURM_CPU_BIND", "cpu-bind"),
    ("SLURM_CPU_FREQ_REQ", "cpu-freq"),
    ("SLURM_DEPENDENCY", "dependency"),
    ("SLURM_DISABLE_STATUS", "disable-status"),
    ("SLURM_EPILOG", "epilog"),
    ("SLURM_EXACT", "exact"),
    ("SLURM_EXPORT_ENV", "export"),
    ("SRUN_EXPORT_ENV", "export"),
    ("SLURM_IMMEDIATE", "immediate"),
    ("SLURM_JOBID", "jobid"),
    ("SLURM_JOB_ID", "jobid"),
    ("SLURM_NNODES", "nodes"),
    ("SLURM_JOB_NUM_NODES", "nodes"),
    ("SLURM_KILL_BAD_EXIT", "kill-on-bad-exit"),
    ("SLURM_LABELIO", "label"),
    ("SLURM_MPI_TYPE", "mpi"),
    ("SLURM_NPROCS", "ntasks"),
    ("SLURM_NTASKS", "ntasks"),
    ("SLURM_NTASKS_PER_CORE", "ntasks-per-core"),
    ("SLURM_NTASKS_PER_TRES", "ntasks-per-gpu"),
    ("SLURM_NTASKS_PER_GPU", "ntasks-per-gpu"),
    ("SLURM_NTASKS_PER_NODE", "ntasks-per-node"),
    ("SLURM_NTASKS_PER_SOCKET", "ntasks-per-socket"),
    ("SLURM_OPEN_MODE", "open-mode"),
    ("SLURM_OVERLAP", "overlap"),
    ("SLURM_PROLOG", "prolog"),
    ("SLURM_REMOTE_CWD", "chdir"),
    ("SLURM_WORKING_DIR", "chdir"),
    ("SLURM_STDERRMODE", "error"),
    ("SRUN_ERROR", "error"),
    ("SLURM_STDINMODE", "input"),
    ("SRUN_INPUT", "input"),
    ("SLURM_STDOUTMODE", "output"),
    ("SRUN_OUTPUT", "output"),
    ("SLURM_STEP_GRES", "gres"),
    ("SLURM_TASK_EPILOG", "task-epilog"),
    ("SLURM_TASK_PROLOG", "task-prolog"),
    ("SLURM_UNBUFFEREDIO", "unbuffered"),
    ("SLURM_WAIT", "wait"),
    ("SLURM_WHOLE", "whole"),
];

const SBCAST_VARIABLES: &[(&str, &str)] = &[
    ("SLURM_JOB_ID", "jobid"),
    ("SBCAST_FORCE", "force"),
    ("SBCAST_PRESERVE", "preserve"),
    ("SBCAST_TIMEOUT", "timeout"),
];

/// Each variable that `command` reads, with the option that it sets, weakest first.
pub(super) fn variables(command: &str) -> impl Iterator<Item = (String, &'static str)> + use<> {
    let (shared, prefix, prefixed, own): (&[_], _, &[_], &[_]) = match command {
        "sbatch" => (SHARED_VARIABLES, "SBATCH_", VARIABLES, SBATCH_VARIABLES),
        "salloc" => (SHARED_VARIABLES, "SALLOC_", VARIABLES, SALLOC_VARIABLES),
        "srun" => (&[], "SLURM_", VARIABLES, SRUN_VARIABLES),
        "sbcast" => (&[], "", &[], SBCAST_VARIABLES),
        _ => (&[], "", &[], &[]),
    };
    let named = |prefix: &'static str, table: &'static [(&'static str, &'static str)]| {
        table.iter().map(move |(name, option)| ([prefix, name].concat(), *option))
    };
    named("", shared).chain(named(prefix, prefixed)).chain(named("", own))
}

fn lists(table: &[Opt], name: &str) -> bool {
    table.iter().any(|option| option.is(name))
}

/// Whether an option says how srun runs a step, rather than what the step or its job asks for.
pub(super) fn steers_srun(name: &str) -> bool {
    [SRUN_ONLY, SBATCH_SRUN, SRUN_SALLOC].iter().any(|table| lists(table, name))
        || matches!(name, "time" | "no-kill" | "chdir" | "acctg-freq" | "mem-bind" | "verbose" | "quiet" | "clusters")
}

/// Whether an option means nothing to a step of a job that has started.
pub(super) fn is_for_jobs_only(name: &str) -> bool {
    lists(JOB, name) && name != "job-name" && !steers_srun(name)
        || matches!(name, "tmp" | "contiguous" | "switches" | "segment" | "prefer" | "spread-job" | "use-min-nodes")
}
