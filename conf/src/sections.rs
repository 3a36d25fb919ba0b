//! Reads the cluster-wide values of slurm.conf into the types of [`crate::settings`].

use std::path::Path;

use crate::error::invalid;
use crate::power::ActionLines;
use crate::settings::tres_name;
use crate::units::{choose, choose_name, items, parse_bool, parse_indexes, parse_number, parse_seconds, spellings};
use crate::values::{Values, Words, plugin};
use crate::{
    Accounting, Daemons, Defaults, Enforce, EnforcePartLimits, Error, HealthCheck, Hooks, Invalid, Jobs, License,
    LogLevel, NodePath, Power, Preempt, PreemptMode, PreemptType, Priority, PriorityFlags, PrivateData, Scheduler,
    Select, SelectUnit, Tasks, parse_tres_weights,
};

/// The lists that more than one section draws on.
pub(crate) struct Parameters {
    scheduler: Words,
    controller: Words,
    kept: Words,
}

impl Parameters {
    pub fn read(values: &mut Values) -> Result<Self, Error> {
        let scheduler = [
            "allow_zero_lic",
            "bf_licenses",
            "bf_window",
            "disable_job_shrink",
            "disable_user_top",
            "enable_user_top",
            "ignore_constraint_validation",
            "ignore_prefer_validation",
            "kill_invalid_depend",
            "max_array_tasks",
            "max_script_size",
            "max_switch_wait",
            "nohold_on_prolog_fail",
            "preempt_youngest_first",
            "requeue_delay",
            "requeue_on_resume_failure",
        ];
        let controller = [
            "allow_user_triggers",
            "cloud_reg_addrs",
            "enable_configless",
            "enable_expedited_requeue",
            "idle_on_node_suspend",
            "node_reg_mem_percent",
            "preempt_send_user_signal",
            "reboot_from_controller",
            "user_resv_delete",
        ];
        Ok(Self {
            scheduler: values.words("SchedulerParameters", &scheduler)?,
            controller: values.words("SlurmctldParameters", &controller)?,
            kept: values.flags("ReconfigFlags", &["KeepPartInfo", "KeepPartState", "KeepPowerSaveSettings"], &[])?,
        })
    }
}

pub fn log_level(text: &str) -> Result<LogLevel, Invalid> {
    let levels = spellings();
    text.parse::<usize>().map_or_else(|_| choose(text, &levels), |number| Ok(levels[number.min(levels.len() - 1)].1))
}

pub(crate) fn daemons(values: &mut Values, parameters: &Parameters) -> Result<Daemons, Error> {
    let communication = values.words("CommunicationParameters", &["NoCtldInAddrAny", "NoInAddrAny"])?;
    let overrides = values.words("SlurmdParameters", &["config_overrides"])?.has("config_overrides");
    let tokens = values.words(
        "AuthAltParameters",
        &["jwt_key", "disable_token_creation", "max_token_lifespan", "jwks", "userclaimfield"],
    )?;
    let kept = &parameters.kept;
    Ok(Daemons {
        state_save_location: values.text("StateSaveLocation").into(),
        slurmctld_log_file: values.path("SlurmctldLogFile"),
        slurmctld_debug: values.parse("SlurmctldDebug", log_level)?,
        allow_user_triggers: parameters.controller.has("allow_user_triggers"),
        slurmd_spool_dir: NodePath(values.text("SlurmdSpoolDir")),
        slurmd_log_file: values.optional("SlurmdLogFile").map(NodePath),
        slurmd_debug: values.parse("SlurmdDebug", log_level)?,
        slurmd_timeout_secs: values.number("SlurmdTimeout")?,
        return_to_service: values.parse("ReturnToService", |text| choose(text, &[("0", 0), ("1", 1), ("2", 2)]))?,
        config_overrides: overrides,
        keep_partition_info: kept.has("KeepPartInfo"),
        keep_partition_state: kept.has("KeepPartState"),
        user_resv_delete: parameters.controller.has("user_resv_delete"),
        enable_configless: parameters.controller.has("enable_configless"),
        slurmctld_listens_on_any: !communication.has("NoCtldInAddrAny"),
        slurmd_listens_on_any: !communication.has("NoInAddrAny"),
        tmp_fs: NodePath(values.text("TmpFS")),
        max_node_count: values.limit("MaxNodeCount")?,
        cloud_reg_addrs: parameters.controller.has("cloud_reg_addrs"),
        least_memory_percent: parameters.controller.number::<u8>("node_reg_mem_percent")?.map(|it| it.min(100)),
        group_update_secs: values.number("GroupUpdateTime")?,
        tokens: crate::Tokens {
            takes_slurms_key: items(&values.text("AuthAltTypes")).any(|kind| plugin(kind).eq_ignore_ascii_case("jwt")),
            key_file: tokens.value("jwt_key").map(Into::into),
            key_set_file: tokens.value("jwks").map(Into::into),
            user_claim: tokens.value("userclaimfield").map(Into::into),
            users_may_create: !tokens.has("disable_token_creation"),
            max_lifespan_secs: tokens.number("max_token_lifespan")?,
        },
    })
}

pub(crate) fn jobs(values: &mut Values, parameters: &Parameters, prolog_flags: &Words) -> Result<Jobs, Error> {
    use EnforcePartLimits::{All, Any, No};
    let dependency = values.words("DependencyParameters", &["kill_invalid_depend"])?;
    let scrontab = values.words("ScronParameters", &["enable", "explicit_scancel"])?;
    let exit_codes = |text: &str| if text.is_empty() { Ok(Vec::new()) } else { parse_indexes(text) };
    let enforcement = |text: &str| match parse_bool(text) {
        Ok(is_enforced) => Ok(if is_enforced { Any } else { No }),
        Err(_) => choose(text, &[("NO", No), ("ANY", Any), ("ALL", All)]),
    };
    let plugins = values.text("JobSubmitPlugins");
    let has_plugin = |name: &str| items(&plugins).any(|item| plugin(item).eq_ignore_ascii_case(name));
    let jobs = Jobs {
        first_job_id: values.number("FirstJobId")?,
        max_job_id: values.number("MaxJobId")?,
        max_job_count: values.limit("MaxJobCount")?,
        max_array_size: values.number("MaxArraySize")?,
        max_array_tasks: parameters.scheduler.number("max_array_tasks")?,
        max_step_count: values.number("MaxStepCount")?,
        max_tasks_per_node: values.number("MaxTasksPerNode")?,
        allow_spec_resources: values.parse("AllowSpecResourcesUsage", parse_bool)?,
        max_script_size: parameters.scheduler.number("max_script_size")?.unwrap_or(4 << 20),
        min_job_age_secs: values.number("MinJobAge")?,
        kill_wait_secs: values.number("KillWait")?,
        over_time_limit_mins: values.limit("OverTimeLimit")?,
        requeue: values.parse("JobRequeue", parse_bool)?,
        requeue_exit: values.parse("RequeueExit", exit_codes)?,
        requeue_exit_hold: values.parse("RequeueExitHold", exit_codes)?,
        max_batch_requeue: values.number("MaxBatchRequeue")?,
        enforce_part_limits: values.parse("EnforcePartLimits", enforcement)?,
        disable_root_jobs: values.parse("DisableRootJobs", parse_bool)?,
        file_append: values.parse("JobFileAppend", parse_bool)?,
        inactive_limit_secs: values.number("InactiveLimit")?,
        kill_invalid_depend: dependency.has("kill_invalid_depend") || parameters.scheduler.has("kill_invalid_depend"),
        enable_scrontab: scrontab.has("enable"),
        explicit_scancel: scrontab.has("explicit_scancel"),
        resv_over_run_mins: values.limit("ResvOverRun")?,
        require_time_limit: has_plugin("require_timelimit"),
        default_to_all_partitions: has_plugin("all_partitions"),
        requeue_on_resume_failure: parameters.scheduler.has("requeue_on_resume_failure"),
        requeue_on_prolog_failure: prolog_flags.has("ForceRequeueOnFail"),
    };
    if jobs.first_job_id == 0 || jobs.first_job_id > jobs.max_job_id {
        let key = if values.optional("FirstJobId").is_some() { "FirstJobId" } else { "MaxJobId" };
        let cause = format!("FirstJobId must be from 1 to MaxJobId, which is {}", jobs.max_job_id);
        return Err(values.place(key).error(cause));
    }
    Ok(jobs)
}

pub(crate) fn select(values: &mut Values) -> Result<Select, Error> {
    use SelectUnit::{Core, Cpu, Socket};
    let kind = values.parse("SelectType", |text| choose_name(plugin(text), &["cons_tres", "cons_res", "linear"]))?;
    if kind == "cons_res" {
        values.warn("SelectType", "select/cons_res is obsolete; it is read as select/cons_tres");
    }
    let units = [
        ("CR_CPU", Cpu, false),
        ("CR_CPU_Memory", Cpu, true),
        ("CR_Core", Core, false),
        ("CR_Core_Memory", Core, true),
        ("CR_Socket", Socket, false),
        ("CR_Socket_Memory", Socket, true),
        ("CR_Memory", Cpu, true),
    ];
    let options = [
        "CR_LLN",
        "CR_Pack_Nodes",
        "CR_ONE_TASK_PER_CORE",
        "CR_CORE_DEFAULT_DIST_BLOCK",
        "ENFORCE_BINDING_GRES",
        "ONE_TASK_PER_SHARING_GRES",
        "MULTIPLE_SHARING_GRES_PJ",
        "LL_SHARED_GRES",
    ];
    let honoured: Vec<&str> = units.iter().map(|unit| unit.0).chain(options).collect();
    let ignored = ["OTHER_CONS_RES", "OTHER_CONS_TRES", "CR_NO_DIST_TOPO_BLOCK"];
    let words = values.flags("SelectTypeParameters", &honoured, &ignored)?;
    let whole_nodes = kind == "linear";
    let (unit, memory) = match units.iter().filter(|unit| words.has(unit.0)).collect::<Vec<_>>()[..] {
        _ if whole_nodes && values.optional("SelectTypeParameters").is_none() => (Core, false),
        [] => (Core, !whole_nodes),
        [&(_, unit, memory)] => (unit, memory),
        [first, second, ..] => {
            let cause = format!("SelectTypeParameters: give {} or {}, not both", first.0, second.0);
            return Err(values.place("SelectTypeParameters").error(cause));
        }
    };
    Ok(Select {
        unit,
        memory,
        whole_nodes,
        least_loaded: words.has("CR_LLN"),
        pack_nodes: words.has("CR_Pack_Nodes"),
        one_task_per_core: words.has("CR_ONE_TASK_PER_CORE"),
        core_default_dist_block: words.has("CR_CORE_DEFAULT_DIST_BLOCK"),
        enforce_binding_gres: words.has("ENFORCE_BINDING_GRES"),
        one_task_per_sharing_gres: words.has("ONE_TASK_PER_SHARING_GRES"),
        multiple_sharing_gres: words.has("MULTIPLE_SHARING_GRES_PJ"),
        least_loaded_shared_gres: words.has("LL_SHARED_GRES"),
    })
}

pub(crate) fn defaults(values: &mut Values) -> Result<Defaults, Error> {
    let mut defaults = Defaults::default();
    values.parse("JobDefaults", |text| defaults.set_listed(text))?;
    for key in ["DefMemPerNode", "DefMemPerCPU", "MaxMemPerNode", "MaxMemPerCPU", "DefCpuPerGPU", "DefMemPerGPU"] {
        if values.optional(key).is_some() {
            values.parse(key, |text| defaults.set(&key.to_ascii_lowercase(), text))?;
        }
    }
    for (loser, winner) in [("DefMemPerNode", "DefMemPerCPU"), ("MaxMemPerNode", "MaxMemPerCPU")] {
        if [loser, winner].iter().all(|key| values.optional(key).is_some_and(|value| value != "0")) {
            values.warn(loser, format!("{loser} gives way to {winner}"));
        }
    }
    Ok(defaults)
}

pub(crate) fn scheduler(values: &Values, parameters: &Parameters) -> Result<Scheduler, Error> {
    let words = &parameters.scheduler;
    Ok(Scheduler {
        backfill: values
            .parse("SchedulerType", |text| choose(plugin(text), &[("backfill", true), ("builtin", false)]))?,
        bf_window_mins: words.number("bf_window")?,
        requeue_delay_secs: words.number("requeue_delay")?.unwrap_or(0),
        nohold_on_prolog_fail: words.has("nohold_on_prolog_fail"),
        max_switch_wait_secs: words.number("max_switch_wait")?.unwrap_or(300),
        enable_user_top: words.has("enable_user_top") && !words.has("disable_user_top"),
        disable_job_shrink: words.has("disable_job_shrink"),
        allow_zero_lic: words.has("allow_zero_lic"),
        ignore_constraint_validation: words.has("ignore_constraint_validation"),
        ignore_prefer_validation: words.has("ignore_prefer_validation"),
    })
}

fn duration(values: &Values, key: &str) -> Result<u64, Error> {
    Ok(values.parse(key, parse_seconds)?.unwrap_or(0))
}

pub(crate) fn priority(values: &mut Values) -> Result<Priority, Error> {
    let honoured = [
        "ACCRUE_ALWAYS",
        "FAIR_TREE",
        "MAX_TRES",
        "MAX_TRES_GRES",
        "SMALL_RELATIVE_TO_TIME",
        "NO_NORMAL_ALL",
        "NO_NORMAL_ASSOC",
        "NO_NORMAL_PART",
        "NO_NORMAL_QOS",
        "NO_NORMAL_TRES",
    ];
    let words = values.flags("PriorityFlags", &honoured, &["CALCULATE_RUNNING"])?;
    let raw = |word| words.has(word) || words.has("NO_NORMAL_ALL");
    Ok(Priority {
        multifactor: values
            .parse("PriorityType", |text| choose(plugin(text), &[("multifactor", true), ("basic", false)]))?,
        weight_age: values.number("PriorityWeightAge")?,
        weight_assoc: values.number("PriorityWeightAssoc")?,
        weight_fairshare: values.number("PriorityWeightFairShare")?,
        weight_job_size: values.number("PriorityWeightJobSize")?,
        weight_partition: values.number("PriorityWeightPartition")?,
        weight_qos: values.number("PriorityWeightQOS")?,
        weight_tres: values.parse("PriorityWeightTRES", parse_tres_weights)?,
        decay_half_life_secs: duration(values, "PriorityDecayHalfLife")?,
        calc_period_secs: duration(values, "PriorityCalcPeriod")?.max(1),
        max_age_secs: duration(values, "PriorityMaxAge")?,
        favor_small: values.parse("PriorityFavorSmall", parse_bool)?,
        usage_reset_period: values.parse("PriorityUsageResetPeriod", |text| choose(text, &spellings()))?,
        flags: PriorityFlags {
            accrue_always: words.has("ACCRUE_ALWAYS"),
            max_tres: words.has("MAX_TRES"),
            max_tres_gres: words.has("MAX_TRES_GRES"),
            small_relative_to_time: words.has("SMALL_RELATIVE_TO_TIME"),
            no_normal_assoc: raw("NO_NORMAL_ASSOC"),
            no_normal_part: raw("NO_NORMAL_PART"),
            no_normal_qos: raw("NO_NORMAL_QOS"),
            no_normal_tres: raw("NO_NORMAL_TRES"),
        },
    })
}

pub(crate) fn preempt(values: &mut Values, parameters: &Parameters) -> Result<Preempt, Error> {
    let words = values.words("PreemptParameters", &["min_exempt_priority", "send_user_signal", "youngest_first"])?;
    let modes = values.text("PreemptMode");
    let has = |word: &str| items(&modes).any(|item| item.eq_ignore_ascii_case(word));
    let preempt = Preempt {
        kind: values.parse("PreemptType", |text| choose(plugin(text), &spellings()))?,
        mode: values.parse("PreemptMode", PreemptMode::parse)?,
        gang: has("GANG"),
        within: has("WITHIN"),
        by_priority: has("PRIORITY"),
        min_exempt_priority: words.number("min_exempt_priority")?,
        exempt_time_secs: duration(values, "PreemptExemptTime")?,
        send_user_signal: words.has("send_user_signal") || parameters.controller.has("preempt_send_user_signal"),
        youngest_first: words.has("youngest_first") || parameters.scheduler.has("preempt_youngest_first"),
    };
    if preempt.kind == PreemptType::None && preempt.mode != PreemptMode::Off {
        values.warn("PreemptMode", "PreemptMode has no effect without a PreemptType");
    }
    if preempt.gang && preempt.mode != PreemptMode::Suspend {
        values.unsupported("PreemptMode", "PreemptMode=GANG: jobs that share a CPU do not take turns");
    }
    Ok(preempt)
}

pub(crate) fn accounting(values: &mut Values) -> Result<Accounting, Error> {
    let honoured =
        ["none", "0", "1", "2", "all", "associations", "limits", "qos", "safe", "wckeys", "nojobs", "nosteps"];
    let enforce = values.flags("AccountingStorageEnforce", &honoured, &[])?;
    let any = |words: &[&str]| words.iter().any(|word| enforce.has(word));
    let store = values.words("AccountingStoreFlags", &["job_comment", "job_env", "job_extra", "job_script"])?;
    let honoured =
        ["none", "all", "accounts", "events", "jobs", "nodes", "partitions", "reservations", "usage", "users"];
    let private = values.flags("PrivateData", &honoured, &["cloud"])?;
    let hidden = |word| private.has(word) || private.has("all");
    let old_comment = values.optional("AccountingStoreJobComment").is_some();
    if old_comment {
        let text = "AccountingStoreJobComment is obsolete; it is read as AccountingStoreFlags=job_comment";
        values.warn("AccountingStoreJobComment", text);
    }
    let tres = |item: &str| {
        tres_name(item).ok_or_else(|| invalid!("\"{item}\" is not a TRES such as gres/gpu or license/NAME"))
    };
    let frequency = |text: &str| {
        let of_tasks =
            items(text).filter_map(|item| item.strip_prefix("task=").or((!item.contains('=')).then_some(item)));
        of_tasks.last().map_or(Ok(30), parse_number)
    };
    let kinds = [("", false), ("none", false), ("filetxt", false), ("slurmdbd", true), ("mysql", true)];
    Ok(Accounting {
        storage: values.parse("AccountingStorageType", |text| choose(plugin(text), &kinds))?,
        enforce: Enforce {
            associations: any(&["1", "2", "all", "associations", "limits", "qos", "safe", "wckeys"]),
            limits: any(&["2", "all", "limits", "safe"]),
            qos: any(&["all", "qos"]),
            safe: any(&["all", "safe"]),
            wckeys: any(&["all", "wckeys"]),
            no_jobs: any(&["nojobs"]),
            no_steps: any(&["nojobs", "nosteps"]),
        },
        tres: values.parse("AccountingStorageTRES", |text| items(text).map(tres).collect())?,
        store_job_comment: store.has("job_comment")
            || (old_comment && values.parse("AccountingStoreJobComment", parse_bool)?),
        store_job_script: store.has("job_script"),
        store_job_env: store.has("job_env"),
        track_wckey: any(&["all", "wckeys"]) || values.parse("TrackWCKey", parse_bool)?,
        gather_frequency_secs: values.parse("JobAcctGatherFrequency", frequency)?,
        private_data: PrivateData {
            accounts: hidden("accounts"),
            events: hidden("events"),
            jobs: hidden("jobs"),
            nodes: hidden("nodes"),
            partitions: hidden("partitions"),
            reservations: hidden("reservations"),
            usage: hidden("usage"),
            users: hidden("users"),
        },
    })
}

pub(crate) fn licenses(values: &Values) -> Result<Vec<License>, Error> {
    values.parse("Licenses", |text| {
        let mut licenses: Vec<License> = Vec::new();
        for item in items(&text.replace(';', ",")) {
            let (name, count) = item.split_once([':', '*']).unwrap_or((item, "1"));
            let count: u32 = parse_number(count)?;
            match licenses.iter_mut().find(|license| license.name == name) {
                Some(license) => license.count = license.count.saturating_add(count),
                None if name.is_empty() => return Err(invalid!("\"{item}\" is not NAME[:COUNT]")),
                None => licenses.push(License { name: name.to_owned(), count }),
            }
        }
        Ok(licenses)
    })
}

pub(crate) fn prolog_flags(values: &mut Values) -> Result<Words, Error> {
    values.flags("PrologFlags", &["Alloc", "Contain", "ForceRequeueOnFail", "Serial", "X11"], &["DeferBatch", "NoHold"])
}

pub(crate) fn hooks(values: &mut Values, flags: &Words, path: &Path) -> Result<Hooks, Error> {
    let plugins = values.text("JobSubmitPlugins");
    let (lua, others): (Vec<&str>, Vec<&str>) =
        items(&plugins).map(plugin).partition(|name| name.eq_ignore_ascii_case("lua"));
    let is_built_in =
        |name: &str| ["all_partitions", "require_timelimit"].iter().any(|it| it.eq_ignore_ascii_case(name));
    for name in others.into_iter().filter(|name| !is_built_in(name)) {
        let text = format!("JobSubmitPlugins={name}: it does not run; write its rule in job_submit.lua");
        values.unsupported("JobSubmitPlugins", text);
    }
    let completion = crate::Completion::read(values)?;
    let given = |key: &str| -> Vec<String> {
        values.all(key).into_iter().map(|(program, _)| program).filter(|program| !program.is_empty()).collect()
    };
    let beside = |program: &str| path.with_file_name("").join(program);
    let programs = |key| given(key).iter().map(|program| beside(program).to_string_lossy().into_owned()).collect();
    let mut scripts_beside = [given("Prolog"), given("Epilog")].concat();
    scripts_beside.extend(["TaskProlog", "TaskEpilog"].into_iter().filter_map(|key| values.optional(key)));
    scripts_beside.retain(|name| !name.contains(['/', '*', '?', '[']));
    let timeout = |key| {
        Ok::<_, Error>(values.limit(key)?.or(values.limit("PrologEpilogTimeout")?).filter(|&seconds| seconds > 0))
    };
    Ok(Hooks {
        prolog: programs("Prolog"),
        epilog: programs("Epilog"),
        prolog_slurmctld: programs("PrologSlurmctld"),
        epilog_slurmctld: programs("EpilogSlurmctld"),
        resv_prolog: values.optional("ResvProlog").as_deref().map(beside),
        resv_epilog: values.optional("ResvEpilog").as_deref().map(beside),
        task_prolog: values.optional("TaskProlog").as_deref().map(beside),
        task_epilog: values.optional("TaskEpilog").as_deref().map(beside),
        prolog_timeout_secs: timeout("PrologTimeout")?,
        epilog_timeout_secs: timeout("EpilogTimeout")?,
        serial: flags.has("Serial"),
        mail_prog: values.text("MailProg").into(),
        mail_domain: values.optional("MailDomain"),
        job_submit_lua: (!lua.is_empty()).then(|| path.with_file_name("job_submit.lua")),
        completion,
        unkillable_step_program: values.path("UnkillableStepProgram"),
        primary_on_prog: values.path("SlurmctldPrimaryOnProg"),
        primary_off_prog: values.path("SlurmctldPrimaryOffProg"),
        scripts_beside,
    })
}

pub(crate) fn power(values: &Values, parameters: &Parameters, actions: ActionLines) -> Result<Power, Error> {
    Power::read(values, &parameters.controller, &parameters.kept, actions)
}

pub(crate) fn health_check(values: &mut Values) -> Result<HealthCheck, Error> {
    let honoured = ["ANY", "ALLOC", "IDLE", "MIXED", "NONDRAINED_IDLE", "REBOOT_ONLY", "START_ONLY"];
    let states = values.flags("HealthCheckNodeState", &honoured, &["CYCLE"])?;
    if states.has("REBOOT_ONLY") {
        values.unsupported("HealthCheckNodeState", "HealthCheckNodeState=REBOOT_ONLY: it is read as START_ONLY");
    }
    let only_at_start = states.has("START_ONLY") || states.has("REBOOT_ONLY");
    let timeout_secs: u32 = values.number("HealthCheckTimeout")?;
    let any = states.has("ANY") || !honoured.iter().any(|state| states.has(state));
    Ok(HealthCheck {
        program: values.path("HealthCheckProgram"),
        interval_secs: if only_at_start { 0 } else { values.number("HealthCheckInterval")? },
        timeout_secs: if timeout_secs == 0 { 60 } else { timeout_secs },
        when_idle: any || states.has("IDLE") || states.has("NONDRAINED_IDLE"),
        when_mixed: any || states.has("MIXED"),
        when_allocated: any || states.has("ALLOC"),
    })
}

pub(crate) fn tasks(values: &mut Values) -> Result<Tasks, Error> {
    let known = ["affinity", "cgroup", "none"];
    let plugins: Vec<&str> =
        values.parse("TaskPlugin", |text| items(text).map(|item| choose_name(plugin(item), &known)).collect())?;
    let bindings = ["none", "sockets", "cores", "threads", "verbose"];
    let words = values.words("TaskPluginParam", &[&bindings[..], &["OOMKillStep"]].concat())?;
    let binding: Vec<&str> = bindings.into_iter().filter(|word| words.has(word)).collect();
    let trackers = [("cgroup", true), ("linuxproc", false), ("pgid", false)];
    Ok(Tasks {
        proctrack_cgroup: values.parse("ProctrackType", |text| choose(plugin(text), &trackers))?,
        cgroup: plugins.contains(&"cgroup"),
        affinity: plugins.contains(&"affinity"),
        cpu_bind: (!binding.is_empty()).then(|| binding.join(",")),
        oom_kill_step: words.has("OOMKillStep"),
        gpu_freq_def: values.optional("GpuFreqDef"),
        unkillable_step_timeout_secs: values.number("UnkillableStepTimeout")?,
        over_memory_kill: values.words("JobAcctGatherParams", &["OverMemoryKill"])?.has("OverMemoryKill"),
        vsize_factor: values.number("VSizeFactor")?,
    })
}
