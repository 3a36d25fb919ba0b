use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use conf::Config;
use proto::{Batch, Caller, Refusal, Submission};
use trestle_core::{Core, Hold};

use super::Origin;
use super::interpreter::{Interpreter, Source};
use crate::store::Store;

const TOO_SLOW: &str = "it did not finish in time";
const CLUSTER: &str = "NodeName=n1 CPUs=4\nPartitionName=cpu Nodes=n1 Default=YES MaxTime=90\n\
                       PartitionName=staff Nodes=n1 AllowGroups=staff";

fn start(script: &str, time: Duration) -> Result<Interpreter, String> {
    let source = Source { path: "job_submit.lua".into(), text: script.into(), seen: Mutex::new(None) };
    Interpreter::start(Arc::new(source), "test", Instant::now() + time).map_err(|error| error.to_string())
}

/// Runs `body` as `slurm_job_submit`, for uid 1000.
fn run_for(time: Duration, body: &str, submission: Submission) -> (Result<Submission, Refusal>, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    let saved = Store::open(folder.path()).unwrap().load().unwrap();
    let snapshot = Arc::new(Core::new(Arc::new(Config::from_text(CLUSTER).unwrap()), saved, 0).unwrap().snapshot());
    let caller = Arc::new(Caller { uid: 1000, user: "ann".into(), ..Caller::default() });
    let script = format!("function slurm_job_submit(job, parts, uid)\n{body}\nend");
    let interpreter = start(&script, Duration::from_secs(60)).unwrap();
    interpreter.begin(&snapshot, Instant::now() + time);
    (interpreter.submit(&snapshot, &caller, Box::new(submission), Origin::default()).map(|job| *job), interpreter.end())
}

fn run(body: &str, submission: Submission) -> (Result<Submission, Refusal>, Vec<String>) {
    run_for(Duration::from_secs(60), body, submission)
}

/// What the expressions print as, with blanks between.
fn show(expressions: &str, submission: Submission) -> String {
    let body = format!(
        "local seen = table.pack({expressions})
         for i = 1, seen.n do seen[i] = tostring(seen[i]) end
         slurm.log_user('%s', table.concat(seen, ' '))"
    );
    let (outcome, messages) = run(&body, submission);
    outcome.unwrap();
    messages.concat()
}

fn full() -> Submission {
    let batch = Batch { script: "#!/bin/sh".into(), environment: vec!["A=1=2".into()], ..Batch::default() };
    let mut job = Submission { batch: Some(batch), ..Submission::default() };
    job.options.time_limit = Some(30);
    job.options.nice = 5;
    job.options.hold = true;
    job.options.work_dir = "/home".into();
    job.options.mail_types = vec!["BEGIN".into(), "FAIL".into()];
    let asked = &mut job.resources;
    asked.gres = Some("gpu:a100:2,nic".into());
    asked.gpus = Some("4".into());
    asked.gpus_per_task = Some("1".into());
    asked.cpus_per_task = Some(8);
    asked.ntasks = Some(4);
    asked.mem_per_cpu = Some(500);
    asked.exclusive = Some(String::new());
    asked.mem_per_gpu = None;
    job
}

#[test]
fn what_was_not_given_reads_as_in_slurm() {
    let unset = "job.partition, job.gres, job.script, job.min_mem_per_node, job.time_limit == slurm.NO_VAL,
                 job.cpus_per_task == slurm.NO_VAL16, job.pn_min_memory == slurm.NO_VAL64, job.min_cpus, job.no_such";
    assert_eq!(show(unset, Submission::default()), "nil nil nil nil true true true 1 nil");
}

#[test]
fn a_request_reads_in_slurms_forms() {
    assert_eq!(
        show("job.gres, job.tres_per_job, job.tres_per_task, job.min_cpus, job.min_mem_per_cpu, job.shared", full()),
        "gres/gpu:a100:2,gres/nic gres/gpu:4 cpu=8,gres/gpu=1 32 500 0"
    );
    assert_eq!(
        show(
            "job.nice - slurm.NICE_OFFSET, job.priority, job.mail_type, job.environment.A, job.user_name, uid",
            full()
        ),
        "5 0 5 1=2 ann 1000"
    );
}

#[test]
fn only_partitions_that_the_user_may_use_are_listed() {
    assert_eq!(show("parts.cpu.flag_default, parts.cpu.max_time, parts.staff", full()), "1 90 nil");
}

#[test]
fn writing_back_what_was_read_changes_only_whose_hold_it_is() {
    let names = "'time_limit', 'nice', 'priority', 'shared', 'mail_type', 'gres', 'tres_per_job', 'min_mem_per_cpu',
                 'min_mem_per_node', 'num_tasks', 'max_nodes', 'begin_time', 'requeue', 'work_dir', 'mem_per_tres'";
    let body = format!("for _, name in ipairs({{{names}}}) do job[name] = job[name] end");
    // Otherwise `sbatch --hold` would turn the script's hold into one that the user can lift.
    let mut expected = full();
    expected.options.held_by_site = true;
    assert_eq!(run(&body, full()).0.unwrap(), expected);
}

#[test]
fn a_script_amends_a_job() {
    let body =
        "job.partition = 'gpu'; job.time_limit = 60.0; job.pn_min_memory = 2048; job.tres_per_node = 'gres/gpu:1'
                job.environment.A = nil; job.environment.SITE = 7; job.priority = slurm.NO_VAL; return slurm.SUCCESS";
    let mut expected = full();
    expected.options.partition = Some("gpu".into());
    expected.options.time_limit = Some(60);
    expected.resources.mem_per_node = Some(2048);
    expected.resources.mem_per_cpu = None;
    expected.resources.gres = Some("gpu:1".into());
    expected.options.hold = false;
    expected.batch.as_mut().unwrap().environment = vec!["SITE=7".into()];
    assert_eq!(run(body, full()).0.unwrap(), expected);
}

#[test]
fn a_refusal_has_slurms_phrase_and_the_scripts_words() {
    let (outcome, said) = run("slurm.log_user('uid %u: 100%%u\\nask', uid) return slurm.ESLURM_INVALID_GRES", full());
    assert_eq!(outcome.unwrap_err().phrase, "Invalid generic resource (gres) specification");
    assert_eq!(said, ["uid 1000: 100%u", "ask"]);
    assert_eq!(run("return 1", full()).0.unwrap_err().phrase, "Operation not permitted");
    for verdict in ["slurm.ERROR", "slurm.FAILURE", "slurm.ESLURM_NEVER_HEARD_OF", "999"] {
        assert_eq!(run(&format!("return {verdict}"), full()).0.unwrap_err().phrase, "Unspecified error");
    }
}

#[test]
fn a_broken_script_refuses_and_says_where() {
    let faults = [
        ("return job.partition:lower()", "job_submit.lua:2: attempt to index a nil value"),
        ("job.num_tasks = -1", "job_desc.num_tasks: -1 is out of range"),
        ("job.comment = {}", "cannot be a table"),
        ("os.exit(0)", "attempt to call a nil value"),
        ("local text = string.rep('x', 1 << 30)", "memory"),
    ];
    for (body, cause) in faults {
        let notes = run(body, full()).0.unwrap_err().notes;
        assert!(notes[0].contains(cause), "{body}: {notes:?}");
    }
}

#[test]
fn an_endless_loop_is_stopped() {
    for body in ["while true do end", "coroutine.wrap(function() while true do end end)()"] {
        assert!(run_for(Duration::ZERO, body, full()).0.unwrap_err().notes[0].contains(TOO_SLOW), "{body}");
    }
    assert!(start("while true do end", Duration::ZERO).err().unwrap().contains(TOO_SLOW));
}

#[test]
fn a_script_must_parse_and_define_its_function() {
    let time = Duration::from_secs(60);
    assert!(start("function (", time).err().unwrap().starts_with("job_submit.lua:1:"));
    assert_eq!(start("x = 1", time).err().unwrap(), "it does not define slurm_job_submit");
    assert!(start("\u{feff}#!/usr/bin/lua\r\nfunction slurm_job_submit() end\r\n", time).is_ok());
}

#[test]
fn a_hold_that_the_script_sets_is_an_administrators() {
    let hold = |body, submission| Hold::at_submission(&run(body, submission).0.unwrap().options);
    assert_eq!(hold("job.priority = 0", Submission::default()), Some(Hold::Admin));
    assert_eq!(hold("job.priority = 0", full()), Some(Hold::Admin), "--hold is no way round it");
    assert_eq!(hold("", full()), Some(Hold::User));
}

#[test]
fn a_flag_that_the_script_adds_beats_the_users_opposite() {
    let mut job = Submission::default();
    job.resources.gres_flags = Some("Disable-Binding,allow-task-sharing".into());
    job.options.kill_on_invalid_dependency = Some(true);
    let body = "job.bitflags = job.bitflags | slurm.GRES_ENFORCE_BIND | slurm.NO_KILL_INV_DEP | slurm.SPREAD_JOB";
    let amended = run(body, job.clone()).0.unwrap();
    assert_eq!(amended.resources.gres_flags.as_deref(), Some("enforce-binding,allow-task-sharing"));
    assert_eq!((amended.options.kill_on_invalid_dependency, amended.resources.spread_job), (Some(false), true));
    assert_eq!(run("job.bitflags = job.bitflags", job.clone()).0.unwrap(), job);
}

#[test]
fn what_is_only_implied_is_not_asked_for_by_writing_it_back() {
    let mut job = Submission::default();
    job.resources.gpus = Some("a100:4".into());
    job.resources.gpus_per_task = Some("2".into());
    job.resources.cpus_per_gpu = Some(3);
    job.resources.nodelist = Some("n[1-2],n1".into());
    assert_eq!(show("job.num_tasks, job.cpus_per_task, job.min_nodes", job.clone()), "2 6 2");
    let body =
        "for _, name in ipairs({'num_tasks', 'cpus_per_task', 'min_nodes', 'min_cpus'}) do job[name] = job[name] end";
    assert_eq!(run(body, job.clone()).0.unwrap(), job);
}

#[test]
fn least_cpus_are_shared_out_after_the_tasks_are_settled() {
    let cpus = |body| {
        let asked = run(body, Submission::default()).0.unwrap().resources;
        (asked.cpus_per_task, asked.min_cpus_per_node)
    };
    assert_eq!(cpus("job.min_cpus = 8; job.num_tasks = 8"), (None, None));
    assert_eq!(cpus("job.min_cpus = 8; job.num_tasks = 3"), (Some(3), None));
    assert_eq!(cpus("job.min_cpus = 8; job.min_nodes = 2"), (None, Some(4)));
}

#[test]
fn tables_become_json_and_yaml_and_come_back() {
    let json = "(slurm.to_json({b = {1, true, 0.5}, a = 'x/y', [3] = {}}):gsub('%s', ''))";
    assert_eq!(show(json, full()), r#"{"a":"x\/y","b":[1,true,0.5],"3":[]}"#);
    for form in ["json", "yaml"] {
        let back = format!("slurm.from_{form}(slurm.to_{form}({{gpus = {{'a/b', 2}}}})).gpus");
        assert_eq!(show(&format!("table.unpack({back})"), full()), "a/b 2");
    }
    for body in ["local t = {}; t.t = t; slurm.to_json(t)", "slurm.to_json(print)", "slurm.from_json('{')"] {
        assert!(run(body, full()).0.unwrap_err().notes[0].to_lowercase().contains("conver"), "{body}");
    }
}
