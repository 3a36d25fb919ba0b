//! `trestle replay`, on histories whose schedules can be worked out on paper. No daemon runs, except to write one.

use std::fs;
use std::process::Command;

use harness::{Cluster, Output, binary, run};
use serde_json::{Value, json};
use tempfile::TempDir;

const COMMON: &str = "ClusterName=site\nSlurmctldHost=localhost\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=100
    GresTypes=gpu\nAccountingStorageTRES=gres/gpu\nNodeName=DEFAULT CPUs=16 RealMemory=64000 Gres=gpu:a100:4";
const ONE_NODE: &str = "NodeName=g1\nPartitionName=gpu Nodes=ALL Default=YES";
const TWO_NODES: &str = "NodeName=g[1-2]\nPartitionName=gpu Nodes=ALL Default=YES";
const HEADER: &str = "JobID|User|Partition|Submit|ElapsedRaw|Timelimit|ReqTRES|State";

/// A wide job waits for the first, and a short one fits in before it.
const THREE_JOBS: &str = "\
1|ada|gpu|2027-01-15T08:00:00|1000|00:20:00|cpu=2,gres/gpu=2,mem=4G,node=1|COMPLETED
2|bob|gpu|2027-01-15T08:01:40|500|00:20:00|cpu=4,gres/gpu=4,mem=4G,node=1|FAILED
3|ada|gpu|2027-01-15T08:03:20|300|00:10:00|cpu=2,gres/gpu=2,mem=4G,node=1|CANCELLED by 7
";

struct Site(TempDir);

impl Site {
    /// Each file is a name and a text. A `.conf` gets the common settings.
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let common = if name.ends_with(".conf") { COMMON } else { "" };
            fs::write(folder.path().join(name), format!("{common}\n{text}\n").trim_start()).unwrap();
        }
        Self(folder)
    }

    fn replay(&self, words: &str) -> Output {
        run(Command::new(binary()).arg("replay").args(words.split(' ')).current_dir(&self.0).env("TZ", "UTC"))
    }

    fn json(&self, words: &str) -> Value {
        serde_json::from_str(&self.replay(&format!("--json {words}")).success()).unwrap()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

/// The values of some keys.
fn pick(object: &Value, keys: &str) -> Value {
    keys.split(' ').map(|key| object[key].clone()).collect()
}

#[test]
fn configurations_are_compared_on_the_same_jobs() {
    let site = Site::new(&[
        ("backfill.conf", ONE_NODE),
        ("fifo.conf", &format!("SchedulerType=sched/builtin\n{ONE_NODE}")),
        ("larger.conf", TWO_NODES),
        ("jobs", &format!("{HEADER}\n{THREE_JOBS}")),
    ]);
    let all = site.json("--conf backfill.conf --conf fifo.conf --conf larger.conf --schedule list jobs");
    let keys = "name jobs mean_wait_seconds max_wait_seconds gpus gpu_use_percent recorded";
    assert_eq!(pick(&all[0], keys), json!(["backfill.conf", 3, 300, 900, 4, 65, null]));
    assert_eq!(pick(&all[1], keys), json!(["fifo.conf", 3, 733.33, 1300, 4, 50, null]));
    assert_eq!(pick(&all[2], keys), json!(["larger.conf", 3, 0, 0, 8, 57.5, null]));
    assert_eq!(all.as_array().unwrap().len(), 3);
    assert!(site.read("list").contains("\nbackfill.conf|2|root|4|1800000100|1800001000|1800001500|finished\n"));
}

#[test]
fn the_table_and_the_page_show_what_really_happened_too() {
    let rows = "\
        7|ada|gpu|1800000000|600|60|gres/gpu=4|PREEMPTED|1800000060|<b>
        7|ada|gpu|1800000660|3600|90|gres/gpu=4|COMPLETED|1800001200|<b>";
    let site = Site::new(&[("a.conf", ONE_NODE), ("jobs", &format!("{HEADER}|Start|Account\n{rows}"))]);
    let table = site.replay("--conf a.conf --html page jobs").success();
    let lines: Vec<String> = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for line in [
        "recorded a.conf",
        "Jobs run 1 1",
        "GPU use 83.3% 100.0%",
        "Preemptions 1 0",
        "2-4 GPUs 00:10:00 / 00:10:00 00:00:00 / 00:00:00",
        "<b> 00:10:00 / 00:10:00 00:00:00 / 00:00:00",
        "1 row not used: a preempted attempt, whose job is replayed once (line 2)",
    ] {
        assert!(lines.iter().any(|own| own == line), "no {line:?} in\n{table}");
    }
    let page = site.read("page");
    assert_eq!(page.matches("<polyline").count(), 6);
    assert!(page.contains("&lt;b&gt;") && !page.contains("<b>") && !page.contains("NaN"));
    site.replay("--conf a.conf --html ./jobs jobs").refused("would be overwritten");
}

#[test]
fn every_row_is_run_or_accounted_for() {
    let rows = "\
        1.batch|||1800000000|10|||COMPLETED
        4|ada|gpu|1800000000|0|10|cpu=1|CANCELLED by 7
        5|ada|gpu|01/02/2027 08:00|10|10|cpu=1|COMPLETED
        6|ada|gpu
        7|ada|gone|1800000000|10|10|cpu=1|COMPLETED
        8|ada|gpu|1800000000|10|10|gres/gpu=9|COMPLETED
        9|ada|down|1800000000|10|10|cpu=1|COMPLETED
        9|ada|down|1800000000|10|10|cpu=1|COMPLETED";
    let site = Site::new(&[
        ("a.conf", &format!("{TWO_NODES}\nPartitionName=down Nodes=ALL State=DOWN")),
        ("jobs", &format!("{HEADER}\n{THREE_JOBS}{rows}")),
        ("steps", &format!("{HEADER}\n1.0|||1800000000|10|||COMPLETED")),
        ("narrow", "JobID|User|Partition|Submit|Elapsed|State"),
    ]);
    let result = &site.json("--conf a.conf jobs")[0];
    let list =
        |key: &str, keys: &str| result[key].as_array().unwrap().iter().map(|it| pick(it, keys)).collect::<Value>();
    assert_eq!(result["jobs"], 3);
    assert_eq!(list("unused_rows", "first_line rows"), json!([[8, 1], [7, 1], [5, 1], [6, 1], [12, 1]]));
    assert_eq!(result["unused_rows"][1]["cause"], "unreadable Submit");
    assert_eq!(list("refused", "first_job jobs"), json!([["8", 1], ["7", 1]]));
    assert_eq!(list("left_waiting", "first_job cause"), json!([["9", "PartitionDown"]]));
    site.replay("--conf a.conf steps").refused("1 row not used: a step");
    site.replay("--conf a.conf narrow").refused("it lacks Timelimit, ReqTRES");
}

#[test]
fn a_job_gets_what_its_totals_say() {
    let requests = [
        ("cpu=8,gres/gpu:a100=8,gres/gpu=8,mem=100G,node=2", "8"),
        ("cpu=1,gres/gpu=6,mem=1G,node=1", "6"),
        ("cpu=5,gres/gpu=3,mem=5G,node=2", "3"),
        ("cpu=24,mem=24G,node=1", "0"),
        ("cpu=1,gres/gpu:a100=2,license/solver=2", "2"),
        ("cpu=1,gres/gpu=0.25,gres/shard=25,node=1", "0.25"),
    ];
    let row = |((tres, _), id): (&(&str, &str), i64)| format!("{id}|Ada|gpu|{}|10|10|{tres}|COMPLETED\n", id * 100);
    let rows: String = requests.iter().zip(1..).map(row).collect();
    // Nothing that needs a real host holds a job up.
    let conf = "Licenses=solver:2\nProlog=/bin/false\nPrologSlurmctld=/bin/false\nPrologFlags=Contain
        AccountingStorageEnforce=associations\nGresTypes=gpu,shard\nNodeName=g[1-2] State=CLOUD Gres=gpu:a100:4,shard:400
        PartitionName=gpu Nodes=ALL AllowGroups=staff";
    let site = Site::new(&[("a.conf", conf), ("jobs", &format!("{HEADER}\n{rows}"))]);
    let table = site.replay("--conf a.conf --schedule list jobs").success();
    let list = site.read("list");
    let held: Vec<&str> = list.lines().skip(1).filter_map(|line| line.split('|').nth(3)).collect();
    assert_eq!(held, requests.map(|(_, gpus)| gpus), "{table}");
    assert!(table.contains("2 jobs taken only with the number of nodes left open (job 2)"), "{table}");
}

#[test]
fn each_configuration_has_its_own_accounts() {
    let dump = |limit: &str| {
        format!("Cluster - old:QOS='normal,high'\nAccount - red{limit}\nParent - red\nUser - ada:DefaultAccount=red")
    };
    let rows = "1|ada|gpu|1000|100|10|gres/gpu=2|COMPLETED\n2|ada|gpu|1000|100|10|gres/gpu=2|COMPLETED";
    let site = Site::new(&[
        ("a.conf", &format!("AccountingStorageEnforce=limits,qos\n{ONE_NODE}")),
        ("free", &dump("")),
        ("capped", &dump(":GrpTRES=gres/gpu=2")),
        ("wrong", &dump(":GrpJobs=many")),
        ("jobs", &format!("{HEADER}\n{rows}")),
    ]);
    let all = site.json("--conf a.conf --accounts free --conf a.conf --accounts capped jobs");
    assert_eq!(pick(&all[0], "name mean_wait_seconds"), json!(["free", 0]));
    assert_eq!(pick(&all[1]["by_account"]["red"], "jobs mean_wait_seconds"), json!([2, 50]));
    site.replay("--conf a.conf --accounts wrong jobs").refused("wrong:2");
}

#[test]
fn a_preempted_job_runs_again_from_its_last_checkpoint() {
    let conf = |mode: &str| {
        format!(
            "PreemptType=preempt/partition_prio\nPreemptMode={mode}\nSchedulerParameters=requeue_delay=5\nNodeName=g1
            PartitionName=low Nodes=ALL GraceTime=100\nPartitionName=high Nodes=ALL PriorityTier=2"
        )
    };
    let rows = |tres: &str| format!("{HEADER}\n1|ada|low|1000|3600|120|{tres}|CD\n2|bob|high|2700|600|20|{tres}|CD");
    let site = Site::new(&[
        ("requeue.conf", &conf("REQUEUE")),
        ("cancel.conf", &conf("CANCEL")),
        ("suspend.conf", &conf("SUSPEND,GANG")),
        ("jobs", &rows("gres/gpu=4")),
        ("cpu-jobs", &rows("cpu=16")),
    ]);
    let keys = "jobs preemptions lost_gpu_hours jobs_cut_short mean_wait_seconds";
    let all = site.json("--conf requeue.conf --conf cancel.conf --schedule list jobs");
    assert_eq!(pick(&all[0], keys), json!([2, 1, 2, 0, 350]));
    assert_eq!(pick(&all[1], keys), json!([2, 1, 2, 1, 50]));
    assert!(site.read("list").contains("|2800|3400|7000|finished"));

    let saving = site.json("--conf requeue.conf --checkpoint 15 --schedule list jobs");
    assert_eq!(pick(&saving[0], keys), json!([2, 1, 0, 0, 350]));
    assert!(site.read("list").contains("|2800|3400|5200|finished"));

    let suspending = site.json("--conf suspend.conf --schedule list cpu-jobs");
    assert_eq!(pick(&suspending[0], keys), json!([2, 1, 0, 0, 0]));
    assert!(site.read("list").contains("|1000|1000|5200|finished"));
}

#[test]
fn trestles_own_history_is_replayed() {
    let cluster = Cluster::builder()
        .conf("NodeName=n1 CPUs=2 RealMemory=1000\nPartitionName=main Nodes=n1 Default=YES")
        .accounting()
        .start();
    let script = r#"
        srun true && srun -t 5 true
        fields=JobID,User,Account,QOS,Partition,Submit,Eligible,Start,ElapsedRaw,Timelimit,ReqTRES,AllocTRES,State,Constraints
        sacct -aDP -S now-60days -o $fields | trestle replay --conf "$SLURM_CONF" --json -"#;
    let all: Value = serde_json::from_str(&cluster.sh(script).success()).unwrap();
    assert_eq!(all[0]["jobs"], 2);
    assert_eq!(all[0]["recorded"]["jobs"], 2);
    assert_eq!(pick(&all[0]["unused_rows"][0], "cause rows"), json!(["a step, which is part of its job", 2]));
}
