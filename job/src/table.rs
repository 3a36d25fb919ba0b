//! Every option of a job, and every flag of sbatch, srun and salloc: one row each. `row.rs` says what a row can have.
//!
//! `request.rs` makes structs of the fields, `details.rs` and `ask.rs` keep them, and `options.rs` lists the rows.
//! A field travels and is stored under its name, so none is ever renamed, and a new one goes at the end of its section.

macro_rules! table {
    ($reader:ident) => {
        $reader! {
// The fields of `JobOptions`. The controller keeps a `common` one as it came, in one copy for all jobs that agree.
// A `special` one has lines of its own in `details.rs`, where it is kept and stored `as` the row says, or is left to
// the job's life cycle.
options {
    special name: String as name: String =
        value("J,job-name", "NAME", "name of the job").kind(Kind::Verbatim)
        .variables(&["*_JOB_NAME"]).carried().longest(NAME_BYTES)
        .update("JobName,Name", Ended).lua("name").rest("name");
    // One name or several, with commas.
    special partition: Option<String> as partitions: Vec<String> =
        value("p,partition", "NAMES", "partition, or several to take the first that can start the job")
        .kind(Kind::Verbatim).variables(&["*_PARTITION"]).for_jobs()
        .update("Partition", Waiting).lua("partition").rest("partition");
    common account: Option<String> = value("A,account", "NAME", "account to charge")
        .variables(&["*_ACCOUNT"]).exported("SLURM_JOB_ACCOUNT").for_jobs().carried().longest(NAME_BYTES)
        .update("Account", Waiting).shown("Account", After("Nice"), "(null)")
        .lua("account").rest("account").json("account");
    common qos: Option<String> = value("q,qos", "NAME", "quality of service")
        .variables(&["*_QOS"]).exported("SLURM_JOB_QOS").for_jobs().carried().longest(NAME_BYTES)
        .update("QOS", Started).rule(rules::qos).shown("QOS", After("Account"), "(null)")
        .lua("qos").rest("qos").json("qos");
    common wckey: Option<String> = value("wckey", "KEY", "workload key to record")
        .variables(&["*_WCKEY"]).exported("SLURM_WCKEY").for_jobs().carried().longest(NAME_BYTES)
        .update("WCKey", Ended).shown("WCKey", After("QOS"), "").lua("wckey").rest("wckey").json("wckey");
    common comment: Option<String> = value("comment", "TEXT", "a comment to keep with the job")
        .exported("SLURM_JOB_COMMENT").for_jobs().carried().longest(COMMENT_BYTES)
        .update("Comment", Ended).shown("Comment", Below("AdminComment"), "")
        .lua("comment").rest("comment").json("comment");
    common admin_comment: Option<String> = no_flag()
        .update("AdminComment", Ended).rule(rules::admin_comment).shown("AdminComment", Below("WorkDir"), "")
        .lua("admin_comment").rest("admin_comment").json("admin_comment");
    common extra: Option<String> = value("extra", "TEXT", "more text to keep with the job")
        .exported("SLURM_JOB_EXTRA").for_jobs().longest(COMMENT_BYTES)
        .update("Extra", Ended).shown("Extra", Below("Comment"), "").lua("extra").rest("extra").json("extra");
    // Zero is no limit.
    special time_limit: Option<u32> as asked_time_limit: Option<u32> =
        value("t,time", "TIME", "time limit: MIN, MIN:SEC, H:MIN:SEC, D-H, D-H:MIN or D-H:MIN:SEC")
        .kind(Kind::Minutes).variables(&["*_TIMELIMIT"]).for_launch().carried()
        .update("TimeLimit,Time", Started).rule(rules::time_limit).lua("time_limit").rest("time_limit");
    common time_min: Option<u32> =
        value("time-min", "TIME", "lowest time limit to accept in return for an earlier start")
        .kind(Kind::Minutes).for_jobs().carried().update("TimeMin", Waiting).rule(rules::time_min)
        .lua("time_min").rest("time_minimum").json_as("time_minimum", OrZero);
    special begin: Option<Time> = value("b,begin", "TIME", "start no sooner than this, such as 16:00 or now+1hour")
        .kind(Kind::Time).for_jobs().carried()
        .update("StartTime,EligibleTime,Begin", Waiting).lua("begin_time").rest("begin_time");
    common deadline: Option<Time> = value("deadline", "TIME", "drop the job once it can no longer end by this time")
        .kind(Kind::Deadline).for_jobs().carried()
        .update("Deadline", Started).lua("deadline").rest("deadline").json_as("deadline", OrZero);
    special hold: bool = flag("H,hold", "submit the job held").for_jobs().of_the_whole().rest("hold").json("hold");
    // Set by job_submit.lua: only an administrator may release the job.
    special held_by_site: bool = no_flag().kind(Kind::Flag);
    common nice: i32 = optional("nice", "N", "lower the job's priority by N (100)")
        .kind(Kind::Nice).read_by(parse::nice).for_jobs().carried().update("Nice", Started).rule(rules::nice)
        .shown("Nice", After("Priority"), "0").lua("nice").rest("nice").json("nice");
    // In place of the computed one.
    common priority: Option<u32> = value("priority", "N", "set the priority to N or TOP (operators only)")
        .kind(Kind::Number).read_by(parse::priority).for_jobs().carried()
        .update("Priority", Started).rule(rules::priority).lua("priority").rest("priority");
    // Kept with the site's default filled in, as is `kill_on_invalid_dependency`.
    special requeue: Option<bool> as requeue: bool =
        optional("requeue", "MODE", "allow the job to be requeued; expedite: at once after a fault, on its healthy nodes")
        .kind(Kind::Flag).only(&[Sbatch]).read_by_command().variables(&["SBATCH_REQUEUE"])
        .of_the_whole().rivals(&["no-requeue"]).update("Requeue", Ended)
        .shown("Requeue", Below("Dependency"), "0").lua16("requeue").rest("requeue").json("requeue");
    special dependency: Option<String> as dependency: Option<String> =
        value("d,dependency", "LIST", "wait for other jobs, such as afterok:7:8 or singleton").kind(Kind::Verbatim)
        .variables(&["SLURM_DEPENDENCY"]).exported("SLURM_JOB_DEPENDENCY").for_jobs().carried()
        .update("Dependency", Waiting).rule(rules::dependency).shown("Dependency", After("FailedNode"), "(null)")
        .lua("dependency").rest("dependency").json("dependency");
    special kill_on_invalid_dependency: Option<bool> as kill_on_invalid_dependency: bool =
        value("kill-on-invalid-dep", "yes|no", "cancel the job if its dependency can never be met")
        .kind(Kind::Flag).only(&[Sbatch]).carried();
    special array: Option<String> = value("a,array", "INDEXES", "submit an array, such as 0-99%10 or 1,4-16:4")
        .only(&[Sbatch]).read_by(parse::array).variables(&["SBATCH_ARRAY_INX"]).lua("array_inx").rest("array");
    special licenses: Option<String> as licenses: Vec<(String, u32)> =
        value("L,licenses", "LIST", "licenses, as NAME[:COUNT]").kind(Kind::Verbatim)
        .exported("SLURM_JOB_LICENSES").for_jobs().update("Licenses", Waiting).rule(rules::licenses)
        .shown("Licenses", After("Contiguous"), "(null)").lua("licenses").rest("licenses").json("licenses");
    common reservation: Option<String> = value("reservation", "NAMES", "run in one of these reservations")
        .variables(&["*_RESERVATION"]).exported("SLURM_JOB_RESERVATION").for_jobs().carried().longest(NAME_BYTES)
        .update("Reservation,ReservationName", Waiting).shown("Reservation", Below("DelayBoot"), "")
        .lua("reservation").rest("reservation").json("resv_name");
    // Stored as it is, after all the others.
    special signal: Option<WarningSignal> =
        value("signal", "[B:]SIG[@SECS]", "send a signal before the time limit (60 s); B: to the script alone")
        .read_by_command().variables(&["*_SIGNAL"]).for_jobs().carried();
    common mail_user: Option<String> = value("mail-user", "ADDRESS", "where to send mail")
        .for_jobs().longest(NAME_BYTES).update("MailUser", Ended).lua("mail_user").rest("mail_user");
    // In upper case, with `ALL` spelt out.
    common mail_types: Vec<String> =
        value("mail-type", "EVENTS", "when to send mail: BEGIN, END, FAIL, REQUEUE, TIME_LIMIT_90, ALL and more")
        .kind(Kind::MailTypes).read_by_command().for_jobs()
        .update("MailType", Ended).lua("mail_type").rest("mail_type").json("mail_type");
    common no_kill: bool = optional("k,no-kill", "off", "go on when one of the job's nodes fails")
        .kind(Kind::Flag).variables(&["*_NO_KILL"]).for_launch().carried();
    common reboot: bool = flag("reboot", "take whole nodes, and reboot them first; for administrators")
        .for_jobs().lua16("reboot").rest("reboot").json("reboot");
    // How many seconds to hold out for `--switches`.
    common switch_wait: Option<u32> = no_flag().kind(Kind::Number)
        .update("wait-for-switch", Waiting).lua("wait4switch").json("maximum_switch_wait_time");
    // Absolute.
    common work_dir: Bytes = value("D,chdir", "DIR", "working directory").kind(Kind::Verbatim).read_by_command()
        .variables(&["SLURM_REMOTE_CWD", "SLURM_WORKING_DIR"]).for_launch().of_the_script().longest(PATH_BYTES)
        .update("WorkDir", Waiting).rule(rules::work_dir).shown("WorkDir", Below("SubmitLine"), "")
        .lua("work_dir").rest("current_working_directory").json("current_working_directory");
    common submit_dir: Bytes = no_flag();
    // The script's absolute path or srun's program; empty for `--wrap` and standard input.
    common command: Bytes = no_flag().shown("Command", Below("Switches"), "(null)").json("command");
    special submit_line: Bytes as submit_line: Bytes =
        no_flag().shown("SubmitLine", Below("Command"), "").json("submit_line");
    // The file name patterns of a batch job, as typed.
    common stdin: Option<Bytes> =
        value("i,input", "FILE", "file for standard input; for srun also none, all or a task's rank")
        .only(&[Sbatch, Srun]).read_by_command().variables(&["SBATCH_INPUT", "SLURM_STDINMODE", "SRUN_INPUT"])
        .for_launch().of_the_whole().longest(PATH_BYTES)
        .update("StdIn", Waiting).lua("std_in").rest("standard_input");
    special stdout: Option<Bytes> as stdout: Option<Bytes> =
        value("o,output", "FILE", "file for standard output; patterns such as %j, %x, %A, %a, %t and %N expand")
        .only(&[Sbatch, Srun]).read_by_command().variables(&["SBATCH_OUTPUT", "SLURM_STDOUTMODE", "SRUN_OUTPUT"])
        .for_launch().of_the_script().longest(PATH_BYTES)
        .update("StdOut", Waiting).lua("std_out").rest("standard_output");
    special stderr: Option<Bytes> as stderr: Option<Bytes> =
        value("e,error", "FILE", "file for standard error")
        .only(&[Sbatch, Srun]).read_by_command().variables(&["SBATCH_ERROR", "SLURM_STDERRMODE", "SRUN_ERROR"])
        .for_launch().of_the_script().longest(PATH_BYTES)
        .update("StdErr", Waiting).lua("std_err").rest("standard_error");
    common network: Option<String> = value("network", "TYPE", "network options to record, for site scripts and the job")
        .variables(&["*_NETWORK"]).exported("SLURM_NETWORK").for_jobs().longest(NAME_BYTES)
        .update("Network", Started).shown("Network", After("LicensesAlloc"), "(null)")
        .lua("network").rest("network").json("network");
    // As typed. The other options of a container travel with the script or the step, and have no fields.
    common container_image: Option<String> =
        value("container-image", "IMAGE", "run in this .sqsh file or [USER@][REGISTRY#]IMAGE[:TAG]; as in [pyxis]")
        .variables(&["PYXIS_CONTAINER_IMAGE"]).for_launch().longest(PATH_BYTES)
        .shown("ContainerImage", Below("Extra"), "").rest("container_image").json("container_image");
    common service: Option<String> = value("service", "NAME", "keep the script running as a service of this name")
        .only(&[Sbatch]).read_by(parse::nonempty).exported("SLURM_JOB_SERVICE").longest(NAME_BYTES)
        .shown("Service", Below("Extra"), "").lua("service").rest("service");
    // The controller takes it out, so a replica does not have it.
    common replicas: Option<String> = value("replicas", "N|all", "how many replicas a service has, or one on each node")
        .only(&[Sbatch]).read_by(parse::nonempty).longest(NAME_BYTES).lua("replicas").rest("replicas");
    common ready: Option<String> = value("ready", "PROBE", "how to tell that a replica is ready: http:/PATH or tcp")
        .only(&[Sbatch]).read_by(parse::nonempty).longest(NAME_BYTES).shown("Ready", After("Service"), "").rest("ready");
    // Set by the controller.
    common service_version: u32 = no_flag().kind(Kind::Number);
    // When a job of scrontab's recurs. Set by the controller.
    common crontab: Option<String> = no_flag();
    // In seconds. Zero is none.
    common hang_timeout: Option<u32> =
        value("hang-timeout", "TIME", "end or resume a step that writes nothing and makes no GPU progress for this long")
        .kind(Kind::Number).read_by(parse::seconds).variables(&["*_HANG_TIMEOUT"]).for_launch().of_the_whole();
    // From `--requeue=expedite`.
    common expedite: bool = no_flag().kind(Kind::Flag).shown("Expedite", After("Requeue"), "")
        .lua("expedite").rest("expedite").json("expedite");
    common max_restarts: Option<u32> = value("max-restarts", "N", "most times to start again after a fault or a hang")
        .kind(Kind::Number).variables(&["SBATCH_MAX_RESTARTS"]).for_launch()
        .update("MaxRestarts", Started).shown("MaxRestarts", After("Restarts"), "")
        .lua("max_restarts").rest("max_restarts").json_as("max_restarts", OrUnset);
    // Unset, a job borrows if it can be requeued.
    common borrow: Option<bool> = flag("borrow", "run beyond the account's guarantee even if the job cannot be requeued")
        .kind(Kind::Flag).read_by_command().for_jobs().of_the_whole().rivals(&["no-borrow"])
        .update("Borrow", Waiting).lua16("borrow").rest("borrow");
    // Set by the controller: whatever here is for operators only comes from job_submit.lua, not from the user.
    special vouched_by_site: bool = no_flag().kind(Kind::Flag);
    // Unset follows TaskPluginParam.
    common oom_kill_step: Option<bool> =
        optional("oom-kill-step", "0|1", "end the whole step when one of its tasks runs out of memory")
        .kind(Kind::Flag).read_by(parse::zero_or_one).variables(&["SLURM_OOMKILLSTEP", "SLURM_OOM_KILL_STEP"])
        .exported("SLURM_OOM_KILL_STEP").for_launch().carried()
        .shown("OOMKillStep", Below("Extra"), "").lua16("oom_kill_step");
    // Added to the job's priority.
    common site_factor: i32 = no_flag().kind(Kind::Nice).update("SiteFactor", Started).rule(rules::site_factor)
        .lua("site_factor");
    // An operator has set the time limit, or the QOS, so the site's limits on that do not bind the job.
    common time_by_operator: bool = no_flag().kind(Kind::Flag);
    common qos_by_operator: bool = no_flag().kind(Kind::Flag);
    // The session of the process that submitted the job.
    common submit_session: u32 = no_flag().kind(Kind::Number);
}

// The fields of `Resources`, which the selector reads. A step has them too.
resources {
    min_nodes: Option<u32> = value("N,nodes,nnodes", "MIN[-MAX]", "number of nodes, or a list such as 1,2,4")
        .kind(Kind::NodeRange)
        .read_by_command().variables(&["SLURM_NNODES", "SLURM_JOB_NUM_NODES"])
        .update("NumNodes,ReqNodes", Waiting).rule(rules::node_range).lua("min_nodes").rest("nodes");
    max_nodes: Option<u32> = no_flag().kind(Kind::Count).lua("max_nodes").json_as("max_nodes", OrZero);
    ntasks: Option<u32> = count("n,ntasks", "number of tasks").variables(&["SLURM_NPROCS", "SLURM_NTASKS"])
        .update("NumTasks,ReqProcs", Waiting).lua("num_tasks").rest("tasks");
    ntasks_per_node: Option<u32> = count("ntasks-per-node,tasks-per-node", "tasks on each node")
        .variables(&["SLURM_NTASKS_PER_NODE"]).exported("SLURM_NTASKS_PER_NODE")
        .update("TasksPerNode,NtasksPerNode", Waiting)
        .lua16("ntasks_per_node").rest("tasks_per_node").json_as("tasks_per_node", OrZero);
    ntasks_per_socket: Option<u32> = count("ntasks-per-socket", "most tasks on each socket")
        .variables(&["SLURM_NTASKS_PER_SOCKET"]).exported("SLURM_NTASKS_PER_SOCKET")
        .lua16("ntasks_per_socket").rest("tasks_per_socket").json_as("tasks_per_socket", OrInfinite);
    ntasks_per_core: Option<u32> = count("ntasks-per-core", "most tasks on each core")
        .variables(&["SLURM_NTASKS_PER_CORE"]).exported("SLURM_NTASKS_PER_CORE")
        .lua16("ntasks_per_core").rest("tasks_per_core").json_as("tasks_per_core", OrInfinite);
    ntasks_per_gpu: Option<u32> = count("ntasks-per-gpu,ntasks-per-tres", "tasks for each GPU")
        .variables(&["SLURM_NTASKS_PER_TRES", "SLURM_NTASKS_PER_GPU"]).exported("SLURM_NTASKS_PER_GPU")
        .lua16("ntasks_per_gpu,ntasks_per_tres").rest("ntasks_per_tres").json_as("tasks_per_tres", OrZero);
    cpus_per_task: Option<u32> = count("c,cpus-per-task", "CPUs for each task")
        .variables(&["SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK"])
        .update("CPUsPerTask,CPUs/Task", Waiting).lua16("cpus_per_task").rest("cpus_per_task");
    cpus_per_gpu: Option<u32> = count("cpus-per-gpu", "CPUs for each GPU")
        .variables(&["*_CPUS_PER_GPU"]).exported("SLURM_CPUS_PER_GPU")
        .lua("cpus_per_tres").rest_as("cpus_per_tres", RestForm::Gpu);
    min_cpus_per_node: Option<u32> = count("mincpus", "fewest CPUs on each node")
        .update("MinCPUsNode", Waiting).lua16("pn_min_cpus").rest("minimum_cpus_per_node");
    sockets_per_node: Option<u32> = count("sockets-per-node", "fewest sockets on each node")
        .update("ReqSockets", Waiting)
        .lua16("sockets_per_node").rest("sockets_per_node").json_as("sockets_per_node", OrUnset);
    cores_per_socket: Option<u32> = count("cores-per-socket", "fewest cores on each socket").update("ReqCores", Waiting)
        .lua16("cores_per_socket").json_as("cores_per_socket", OrUnset);
    threads_per_core: Option<u32> = count("threads-per-core", "threads to use on each core").update("ReqThreads", Waiting)
        .variables(&["*_THREADS_PER_CORE"]).exported("SLURM_THREADS_PER_CORE")
        .lua16("threads_per_core").rest("threads_per_core").json_as("threads_per_core", OrUnset);
    hint: Option<String> = value("hint", "HINT", "compute_bound, memory_bound, multithread or nomultithread")
        .read_by_command().variables(&["*_HINT"]);
    // Zero asks for all of each node's memory.
    mem_per_node: Option<u64> = size("mem", "memory on each node; 0 is all of it")
        .variables(&["*_MEM_PER_NODE"]).carried().rivals(&["mem-per-cpu", "mem-per-gpu"])
        .update("MinMemoryNode", Waiting).rule(rules::mem_per_node).lua("min_mem_per_node").rest("memory_per_node");
    mem_per_cpu: Option<u64> = size("mem-per-cpu", "memory for each CPU").variables(&["*_MEM_PER_CPU"])
        .update("MinMemoryCPU", Waiting).rule(rules::mem_per_cpu).lua("min_mem_per_cpu").rest("memory_per_cpu");
    mem_per_gpu: Option<u64> = size("mem-per-gpu", "node memory for each GPU").variables(&["*_MEM_PER_GPU"])
        .lua("mem_per_tres").rest_as("memory_per_tres", RestForm::Gpu);
    tmp_disk: Option<u64> = size("tmp", "least temporary disk space on each node")
        .for_jobs().update("MinTmpDiskNode", Waiting)
        .lua("pn_min_tmp_disk").rest("temporary_disk_per_node").json_as("minimum_tmp_disk_per_node", OrZero);
    gres: Option<String> = value("gres", "LIST", "generic resources on each node, as NAME[:TYPE][:COUNT], or none")
        .kind(Kind::Gres).variables(&["*_GRES", "SLURM_STEP_GRES"])
        .update("Gres,TresPerNode", Waiting).rule(rules::gres).lua("tres_per_node,gres").rest("tres_per_node");
    gres_flags: Option<String> =
        value("gres-flags", "FLAGS", "enforce-binding or disable-binding, of cores to the GPUs' sockets")
        .variables(&["*_GRES_FLAGS"]);
    gpus: Option<String> = value("G,gpus", "[TYPE:]N", "GPUs in all, or a fraction of one such as 0.25")
        .kind(Kind::Gpus).variables(&["*_GPUS"]).exported("SLURM_GPUS")
        .update("TresPerJob", Waiting).lua("tres_per_job").rest("tres_per_job");
    gpus_per_node: Option<String> = value("gpus-per-node", "[TYPE:]N", "GPUs on each node")
        .variables(&["*_GPUS_PER_NODE"]).exported("SLURM_GPUS_PER_NODE");
    gpus_per_socket: Option<String> = value("gpus-per-socket", "[TYPE:]N", "GPUs on each socket")
        .kind(Kind::Gpus).variables(&["*_GPUS_PER_SOCKET"]).exported("SLURM_GPUS_PER_SOCKET")
        .update("TresPerSocket", Waiting).lua("tres_per_socket").rest("tres_per_socket");
    gpus_per_task: Option<String> = value("gpus-per-task", "[TYPE:]N", "GPUs for each task")
        .variables(&["*_GPUS_PER_TASK"]).exported("SLURM_GPUS_PER_TASK");
    tres_per_task: Option<String> = value("tres-per-task", "LIST", "resources for each task, such as cpu=4,gres/gpu=1")
        .variables(&["*_TRES_PER_TASK"]).update("TresPerTask", Waiting).rule(rules::tres_per_task)
        .lua("tres_per_task").rest("tres_per_task");
    gpu_bind: Option<String> =
        value("gpu-bind", "HOW", "closest, single:N, per_task:N, map_gpu:LIST, mask_gpu:LIST or none; verbose")
        .variables(&["*_GPU_BIND"]).exported("SLURM_GPU_BIND");
    tres_bind: Option<String> = value("tres-bind", "gres/gpu:HOW", "the same as --gpu-bind")
        .variables(&["*_TRES_BIND"]).update("TresBind", Waiting).rule(rules::tres_bind).lua("tres_bind").rest("tres_bind");
    gpu_freq: Option<String> =
        value("gpu-freq", "[memory=]CLOCK", "GPU clocks: low, medium, high, highm1 or MHz; verbose")
        .variables(&["*_GPU_FREQ"]).exported("SLURM_GPU_FREQ").update("TresFreq", Waiting).rule(rules::tres_freq)
        .lua("tres_freq").rest("gpu_frequency");
    gpu_power: Option<u32> = value("gpu-power", "WATTS", "power cap for each GPU, where the site allows it")
        .kind(Kind::Count).read_by(parse::watts).variables(&["*_GPU_POWER"]).json_as("gpu_power", OrUnset);
    gpu_mem: Option<u64> = size("gpu-mem", "least memory on each card; with a fraction, how much of it to book")
        .variables(&["*_GPU_MEM"]).lua("gpu_mem").rest("gpu_memory").json_as("gpu_memory", OrUnset);
    gpu_constraint: Option<String> =
        value("gpu-constraint", "LIST", "conditions that each card must meet, such as cc>=8.0,vendor=nvidia")
        .variables(&["*_GPU_CONSTRAINT"]).lua("gpu_constraint").rest("gpu_constraint").json("gpu_constraint");
    gpu_prefer: Option<String> = value("gpu-prefer", "LIST", "conditions that rank cards")
        .variables(&["*_GPU_PREFER"]).lua("gpu_prefer").json("gpu_prefer");
    constraint: Option<String> =
        value("C,constraint", "FEATURES", "features that nodes must have, such as 'ib&(a100|h100)'")
        .variables(&["*_CONSTRAINT"]).exported("SLURM_JOB_CONSTRAINTS").update("Features", Waiting)
        .shown("Features", Below("MinTmpDiskNode"), "(null)").lua("features").rest("constraints").json("features");
    prefer: Option<String> = value("prefer", "FEATURES", "features to use if they are free").for_jobs()
        .update("Prefer", Waiting).shown("Prefer", After("Features"), "").lua("prefer").rest("prefer").json("prefer");
    // A hostlist. Its order counts for `--distribution=arbitrary`.
    nodelist: Option<String> = value("w,nodelist", "HOSTS", "nodes to use, or a file of them if it has a slash")
        .read_by_command().update("ReqNodeList,NodeList", Waiting)
        .shown("ReqNodeList", Below("AllocNode:Sid"), "(null)")
        .lua("req_nodes").rest_as("required_nodes", RestForm::List).json("required_nodes");
    exclude: Option<String> = value("x,exclude", "HOSTS", "nodes to avoid").read_by_command().carried()
        .update("ExcNodeList", Waiting).shown("ExcNodeList", After("ReqNodeList"), "(null)")
        .lua("exc_nodes").rest_as("excluded_nodes", RestForm::List).json("excluded_nodes");
    // The word after `=`, or else empty.
    exclusive: Option<String> =
        optional("exclusive", "user|mcs|topo", "share no node with another job, user or label, or no block; a step: as --exact")
        .read_by(parse::exclusive).variables(&["*_EXCLUSIVE"]);
    oversubscribe: bool = flag("s,oversubscribe", "let other jobs share the CPUs, where the partition allows it")
        .update("OverSubscribe,Shared", Waiting).lua16("shared,oversubscribe");
    overcommit: bool = flag("O,overcommit", "allow more tasks than CPUs")
        .variables(&["*_OVERCOMMIT"]).exported("SLURM_OVERCOMMIT").rest("overcommit");
    contiguous: bool = flag("contiguous", "use consecutive nodes").for_jobs().update("Contiguous", Waiting)
        .shown("Contiguous", After("OverSubscribe"), "0").lua16("contiguous").rest("contiguous").json("contiguous");
    spread_job: bool = flag("spread-job", "spread tasks over as many nodes as possible")
        .variables(&["*_SPREAD_JOB"]).for_jobs();
    use_min_nodes: bool = flag("use-min-nodes", "prefer the low end of a range of nodes")
        .variables(&["*_USE_MIN_NODES"]).for_jobs();
    distribution: Option<String> =
        value("m,distribution", "HOW", "block, cyclic, plane=N or arbitrary, then :SOCKETS:CORES and ,Pack")
        .variables(&["*_DISTRIBUTION"]).carried().rest("distribution");
    switches: Option<u32> = value("switches", "N[@TIME]", "most leaf switches to span, and how long to wait for that")
        .kind(Kind::Count).read_by_command().variables(&["*_REQ_SWITCH"]).for_jobs()
        .update("Switches", Waiting).lua("req_switch").rest("required_switches").json("required_switches");
    segment: Option<u32> = count("segment", "nodes in each segment, on a block topology")
        .variables(&["*_SEGMENT_SIZE"]).exported("SLURM_JOB_SEGMENT_SIZE").for_jobs().update("SegmentSize", Waiting)
        .lua16("segment_size").rest("segment_size").json("segment_size");
    relative: Option<u32> = count("r,relative", "start at the job's Nth node, counting from 0")
        .kind(Kind::Number).srun_only();
    // In a job that was accepted, also the label that it was given by default.
    mcs_label: Option<String> = value("mcs-label", "LABEL", "security label, where slurm.conf has an MCSPlugin")
        .for_jobs().carried().update("MCSLabel,MCS_label", Waiting).shown("MCS_label", After("GroupId"), "N/A")
        .lua("mcs_label").rest("mcs_label").json("mcs_label");
    spread_segments: bool = flag("spread-segments", "put no two segments in one base block").for_jobs()
        .update("SpreadSegments", Waiting);
    consolidate_segments: bool =
        flag("consolidate-segments", "put all segments in one block, of the smallest size that holds them").for_jobs()
        .update("ConsolidateSegments", Waiting);
    spares: Option<u32> = value("spares", "N", "keep N more nodes as replacements; preemptible jobs may use them")
        .kind(Kind::Number).variables(&["SBATCH_SPARES"]).for_jobs()
        .update("Spares", Waiting).shown("Spares", After("ExcNodeList"), "")
        .lua("spares").rest("spares").json_as("spares", OrZero);
    // From a `--nodes` that lists its counts, the least and most of which are `min_nodes` and `max_nodes`.
    node_counts: Option<String> = no_flag();
    core_spec: Option<u32> = value("S,core-spec", "N", "take whole nodes, and leave N cores of each to the system")
        .kind(Kind::Number).variables(&["*_CORE_SPEC"]).for_jobs().lua16("core_spec");
    thread_spec: Option<u32> = value("thread-spec", "N", "the same for N threads, rounded up to whole cores")
        .kind(Kind::Number).variables(&["*_THREAD_SPEC"]).for_jobs().lua16("thread_spec");
}

// Rows without a field. The commands read their flags by name.
flags {
    no_flag().kind(Kind::EndTime).update("EndTime", Started).rule(rules::end_time).lua("time_limit").rest("end_time");
    no_flag().kind(Kind::Number).update("NumCPUs", Waiting).rule(rules::cpus).lua("min_cpus").rest("minimum_cpus");
    no_flag().kind(Kind::Number).update("ArrayTaskThrottle", Ended).rule(rules::array_throttle);
    no_flag().update("CpusPerTres", Waiting).rule(rules::cpus_per_gpu).lua("cpus_per_tres");
    no_flag().update("MemPerTres", Waiting).rule(rules::mem_per_gpu).lua("mem_per_tres");
    no_flag().update("ResetAccrueTime", Waiting).rule(rules::reset_age);

    value("acctg-freq", "task=SECS", "seconds between samples of resource use")
        .variables(&["*_ACCTG_FREQ"]).for_launch().carried();
    row(CLUSTERS).variables(&["*_CLUSTERS"]).for_launch().of_the_whole();
    flag("Q,quiet", "print only errors and warnings").for_launch().of_the_whole();
    flag("v,verbose", "list the options in force and where each came from").variables(&["*_DEBUG"]).for_launch();
    value("F,nodefile", "FILE", "file of nodes to use");
    value("B,extra-node-info", "S[:C[:T]]", "sockets on each node, cores on each socket and threads on each core");
    value("mem-bind", "HOW", "bind tasks to NUMA nodes: local, rank, map_mem:LIST, mask_mem:LIST or none")
        .variables(&["*_MEM_BIND"]).for_launch();

    value("container-mounts", "LIST", "mounts in the container, each SOURCE[:TARGET[:FLAGS]]")
        .variables(&["PYXIS_CONTAINER_MOUNTS"]).for_launch().rest_as("container_mounts", RestForm::List);
    value("container-workdir", "DIR", "working directory in the container, in place of the image's")
        .variables(&["PYXIS_CONTAINER_WORKDIR"]).for_launch().rest("container_workdir");
    value("container-name", "NAME[:MODE]", "keep, reuse or join a container; auto, create, exec or no_exec")
        .variables(&["PYXIS_CONTAINER_NAME"]).for_launch().rest("container_name");
    value("container-save", "FILE", "write the container's files as squashfs after the last task")
        .variables(&["PYXIS_CONTAINER_SAVE"]).for_launch().rest("container_save");
    value("container-env", "NAMES", "variables in which the job's value beats the image's")
        .variables(&["PYXIS_CONTAINER_ENV"]).for_launch().rest_as("container_env", RestForm::List);
    value("container-unshare", "LIST", "give the container its own net, ipc or uts namespace")
        .variables(&["PYXIS_CONTAINER_UNSHARE"]).for_launch().rest_as("container_unshare", RestForm::List);
    flag("container-mount-home", "mount the home directory in the container")
        .variables(&["PYXIS_CONTAINER_MOUNT_HOME"]).for_launch().rest("container_mount_home");
    flag("no-container-mount-home", "do not, even if the site does").for_launch();
    flag("container-remap-root", "appear as root in the container")
        .variables(&["PYXIS_CONTAINER_REMAP_ROOT"]).for_launch().rest("container_remap_root");
    flag("no-container-remap-root", "appear as oneself, even if the site remaps").for_launch();
    flag("container-writable", "let the container's files be changed")
        .variables(&["PYXIS_CONTAINER_WRITABLE"]).for_launch().rest("container_writable");
    flag("container-readonly", "keep the container's files from being changed")
        .variables(&["PYXIS_CONTAINER_READONLY"]).for_launch().rest("container_readonly");
    flag("container-entrypoint", "run the image's entrypoint before the tasks")
        .variables(&["PYXIS_CONTAINER_ENTRYPOINT"]).for_launch().rest("container_entrypoint");
    flag("no-container-entrypoint", "do not, even if the site does").for_launch();
    flag("container-entrypoint-log", "show what the entrypoint printed")
        .variables(&["PYXIS_CONTAINER_ENTRYPOINT_LOG"]).for_launch().rest("container_entrypoint_log");

    value("wrap", "COMMAND", "run a shell command instead of a script").only(&[Sbatch]);
    flag("W,wait", "wait for the job to end and exit with its status")
        .only(&[Sbatch]).variables(&["SBATCH_WAIT"]).of_the_whole();
    flag("parsable", "print only the job id").only(&[Sbatch]).of_the_whole();
    flag("no-requeue", "never requeue the job").only(&[Sbatch]).variables(&["SBATCH_NO_REQUEUE"]);
    flag("no-borrow", "wait for room in the account's guarantee, and never borrow").for_jobs();
    value("export-file", "FILE", "file, or descriptor number, of NUL-separated variables to pass on")
        .only(&[Sbatch]).of_the_whole();
    optional("get-user-env", "MODE", "start from the user's login environment")
        .only(&[Sbatch]).variables(&["SBATCH_GET_USER_ENV"]).of_the_whole();
    flag("ignore-pbs", "read no options from #PBS and #BSUB lines")
        .only(&[Sbatch]).variables(&["SBATCH_IGNORE_PBS"]);

    value("jobid", "ID", "run a step in this job").srun_only().variables(&["SLURM_JOBID", "SLURM_JOB_ID"]);
    value("het-group,pack-group", "LIST", "run in these components of a heterogeneous job, such as 0,2-3").srun_only();
    optional("auto-resume", "0|1", "start the step again on a replacement when a node or GPU fails")
        .srun_only().variables(&["SLURM_AUTO_RESUME"]).of_the_whole();
    flag("exact", "take only the CPUs that the step asks for").srun_only().variables(&["SLURM_EXACT"]);
    flag("whole", "take all of the job's resources on the step's nodes").srun_only().variables(&["SLURM_WHOLE"]);
    flag("overlap", "share CPUs, memory and GPUs with other steps").srun_only().variables(&["SLURM_OVERLAP"]);
    flag("external-launcher", "run another launcher's daemons, which see all the job's resources and hold none")
        .srun_only();
    flag("interactive", "run the job's interactive step, which holds no resources").srun_only();
    flag("E,preserve-env", "keep the job's SLURM_NTASKS and SLURM_NNODES").srun_only();
    value("cpu-bind,cpu_bind", "HOW", "cores, threads, sockets, ldoms, map_cpu:LIST, mask_cpu:LIST, none; verbose")
        .srun_only().variables(&["SLURM_CPU_BIND"]);
    value("mpi", "TYPE", "process manager interface: none, pmi2, pmix, or list")
        .srun_only().variables(&["SLURM_MPI_TYPE"]).of_the_whole();
    flag("multi-prog", "PROGRAM is a file that gives each rank its command").srun_only();
    flag("l,label", "start each line of output with the task's rank")
        .srun_only().variables(&["SLURM_LABELIO"]).of_the_whole();
    flag("u,unbuffered", "pass output on as it comes, not line by line")
        .srun_only().variables(&["SLURM_UNBUFFEREDIO"]).carried();
    optional("pty", "RANK", "give task 0 a terminal").srun_only().of_the_whole();
    optional("K,kill-on-bad-exit", "0|1", "end the step when any task fails")
        .srun_only().variables(&["SLURM_KILL_BAD_EXIT"]).of_the_whole();
    value("W,wait", "SECS", "end the step this long after its first task ends")
        .srun_only().variables(&["SLURM_WAIT"]).of_the_whole();
    flag("X,disable-status", "pass a single Ctrl-C on to the tasks, instead of showing their state")
        .srun_only().variables(&["SLURM_DISABLE_STATUS"]).of_the_whole().rivals(&["quit-on-interrupt"]);
    flag("quit-on-interrupt", "end the step at a single Ctrl-C").srun_only();
    value("ignore-signals", "LIST", "signals that srun neither acts on nor passes to the tasks")
        .srun_only().of_the_whole();
    value("prolog", "PROGRAM", "run this here before the step, in place of SrunProlog, or none")
        .srun_only().variables(&["SLURM_PROLOG"]).of_the_whole();
    value("epilog", "PROGRAM", "run this here after the step, in place of SrunEpilog, or none")
        .srun_only().variables(&["SLURM_EPILOG"]).of_the_whole();
    value("task-prolog", "PROGRAM", "run this on the node before each task")
        .srun_only().variables(&["SLURM_TASK_PROLOG"]).carried();
    value("task-epilog", "PROGRAM", "run this on the node after each task")
        .srun_only().variables(&["SLURM_TASK_EPILOG"]).carried();
    optional("bcast", "PATH", "copy the program to the step's nodes and run the copy")
        .srun_only().variables(&["SLURM_BCAST"]);
    value("msg-timeout", "SECS", "how long to wait for a node to answer").srun_only().of_the_whole();
    value("accel-bind", "LETTERS", "g: as --gpu-bind=closest; v: verbose").srun_only();
    flag("wait-for-children", "end a task that succeeds only once the processes that it leaves have ended").srun_only();
    flag("async", "in a job, print the step's id and return at once; swait waits for the step").srun_only();
    flag("parsable", "with --async, print only the step's id").srun_only();

    flag("no-shell", "exit once the allocation is granted, and leave it in place").only(&[Salloc]).of_the_whole();
    optional("K,kill-command", "SIGNAL", "signal the command when the allocation is revoked")
        .only(&[Salloc]).variables(&["SALLOC_KILL_CMD"]).of_the_whole();
    flag("bell", "ring the terminal's bell when the allocation is granted")
        .only(&[Salloc]).variables(&["SALLOC_BELL"]).of_the_whole().rivals(&["no-bell"]);
    flag("no-bell", "never ring it, even after a long wait").only(&[Salloc]).variables(&["SALLOC_NO_BELL"]);
    flag("u,usage", "show a brief usage message").only(&[Sbatch, Salloc]);

    value("open-mode", "append|truncate", "how to open the output files")
        .only(&[Sbatch, Srun]).variables(&["SBATCH_OPEN_MODE", "SLURM_OPEN_MODE"]).for_launch().of_the_script()
        .rest_as("open_mode", RestForm::List);
    value("export", "LIST", "variables to pass on: ALL, NONE, NIL, or [ALL,]NAME[=VALUE],...")
        .only(&[Sbatch, Srun]).variables(&["SBATCH_EXPORT", "SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"]).for_launch()
        .of_the_script();
    optional("propagate", "LIMITS", "resource limits to carry over: ALL, NONE or a list such as STACK,NOFILE")
        .only(&[Sbatch, Srun]).for_launch().of_the_script();
    flag("test-only", "say when the job would start, and submit nothing")
        .only(&[Sbatch, Srun]).for_launch().of_the_whole();

    value("wait-all-nodes", "0|1", "either way, work starts once every node is ready")
        .only(&[Sbatch, Salloc]).variables(&["SBATCH_WAIT_ALL_NODES", "SALLOC_WAIT_ALL_NODES"]);

    optional("I,immediate", "SECS", "give up unless resources are free now, or within SECS")
        .only(&[Srun, Salloc]).variables(&["SALLOC_IMMEDIATE", "SLURM_IMMEDIATE"]).for_launch().of_the_whole();
    optional("x11", "all|first|last", "let the tasks on these nodes (all) open windows on this display")
        .only(&[Srun, Salloc]).variables(&["SLURM_X11"]).for_launch();

    value("bb", "SPEC", "refused: there are no burst buffers").refused().variables(&["*_BURST_BUFFER"]);
    value("bbf", "FILE", "refused: there are no burst buffers").refused();
    value("container", "BUNDLE", "refused: OCI bundles are not run; see --container-image")
        .refused().variables(&["*_CONTAINER"]);
    value("container-id", "ID", "refused: OCI bundles are not run; see --container-image")
        .refused().variables(&["SBATCH_CONTAINER_ID", "SALLOC_CONTAINER_ID", "SRUN_CONTAINER_ID"]);
    value("container-type", "TYPE", "refused: OCI bundles are not run; see --container-image")
        .refused().variables(&["SBATCH_CONTAINER_TYPE", "SALLOC_CONTAINER_TYPE", "SRUN_CONTAINER_TYPE"]);
    value("uid", "USER", "refused: a job runs as whoever submits it; use sudo -u").refused();
    value("gid", "GROUP", "refused: a job runs with its submitter's group; use sg").refused();
    value("resources", "LIST", "refused: there are no hierarchical resources; see --licenses").refused();
    value("cluster-constraint", "LIST", "no effect: clusters have no features").no_effect();
    value("cpu-freq", "SPEC", "no effect: CPU clocks are left as they are")
        .no_effect().variables(&["SLURM_CPU_FREQ_REQ"]);
    value("delay-boot", "MINUTES", "no effect: nodes are not rebooted to change their features")
        .no_effect().variables(&["*_DELAY_BOOT"]);
    value("power", "FLAGS", "no effect: node power is not capped; see --gpu-power").no_effect();
    value("profile", "TYPES", "no effect: no time series are kept; see sstat and seff")
        .no_effect().variables(&["*_PROFILE"]);
    optional("resv-ports", "N", "no effect: no ports are reserved; PMI-2 and PMIx need none")
        .no_effect().variables(&["SLURM_RESV_PORTS"]);
    flag("stepmgr", "no effect: the controller manages all steps, and any job can use srun --async").no_effect();
    value("mem-update", "MARGIN@TIME", "no effect: a job keeps its memory until it ends").no_effect();

    value("batch", "FEATURES", "no effect: the script runs on the job's first node")
        .only(&[Sbatch]).no_effect().variables(&["SBATCH_BATCH"]);
    value("context", "LABEL", "refused: SELinux contexts are not set").only(&[Sbatch]).refused();

    flag("Z,no-allocate", "refused: every step runs in an allocation").only(&[Srun]).refused();
    optional("send-libs", "yes|no", "no effect: --bcast copies only the program")
        .only(&[Srun]).no_effect().variables(&["SLURM_SEND_LIBS"]);
    value("bcast-exclude", "PATHS", "no effect: --bcast copies only the program")
        .only(&[Srun]).no_effect().variables(&["SLURM_BCAST_EXCLUDE"]);
    optional("compress", "TYPE", "no effect: --bcast does not compress")
        .only(&[Srun]).no_effect().variables(&["SLURM_COMPRESS"]);
    value("slurmd-debug", "LEVEL", "no effect: a node's log is not copied to the step").only(&[Srun]).no_effect();
    value("T,threads,treewidth", "N", "no effect: srun reaches all nodes from one thread").only(&[Srun]).no_effect();
}
        }
    };
}
