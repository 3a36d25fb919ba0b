//! squeue, sinfo, scancel, scontrol, sdiag and `trestle gpus`, beyond the recorded cases.

use harness::{Cluster, have_root};
use serde_json::{Value, json};

fn document(cluster: &Cluster, command: &str) -> Value {
    serde_json::from_str(&cluster.out(command)).unwrap()
}

/// Starts a job that runs until the cluster ends.
fn running(cluster: &Cluster, options: &str) -> String {
    cluster.out(&format!("job=$(submit {options} --wrap 'exec sleep 300'); await_state $job RUNNING; echo $job"))
}

#[test]
fn users_text_forges_no_row_and_reaches_no_terminal() {
    let cluster = Cluster::start("tiny");
    let text = r"$'a\nJobId=9 \e[2J\r\xc2\x9b'";
    let job = cluster.out(&format!("submit -H -J {text} --comment={text} -o {text} --wrap true"));
    cluster.out(&format!("scontrol update NodeName=n1 State=DRAIN Reason={text} Comment={text}"));
    let why = format!("trestle why {job}");
    let listings =
        ["squeue -o %all", "squeue -O all", "scontrol show job", "scontrol show node", "sinfo -R", "sinfo -O all"];
    for command in listings.into_iter().chain(["squeue --json", "sinfo --yaml", "echo n | scancel -i --me", &why]) {
        let printed = cluster.out(command);
        assert!(!printed.contains(|c: char| c.is_control() && c != '\n'), "{command}: {printed:?}");
        assert!(!printed.contains("\nJobId=9"), "{command}: {printed:?}");
    }
    assert_eq!(cluster.out("squeue -h -o %j"), r"a\nJobId=9 \x1b[2J\r\x9b");
    assert_eq!(document(&cluster, "squeue --json")["jobs"][0]["name"], "a\nJobId=9 \x1b[2J\r\u{9b}");
}

#[test]
fn private_data_hides_other_users_jobs_and_reservations() {
    if !have_root() {
        return;
    }
    let cluster = Cluster::builder().layout("daily").conf("PrivateData=jobs,reservations").start();
    let hidden = running(&cluster, "-J secret -w g1 --gpus=1");
    cluster.out("scontrol create reservation=theirs Users=root Nodes=c1 StartTime=now Duration=5");
    cluster.out("scontrol create reservation=mine Users=nobody Nodes=c2 StartTime=now Duration=5");
    let as_nobody = |script: &str| cluster.sh_as("nobody", script);
    assert_eq!(as_nobody("sbatch -Q -H -J mine --wrap true; squeue -h -a -t all -o %j; squeue -hs").success(), "mine");
    for command in ["squeue -j", "scontrol show job", "scontrol write batch_script", "trestle why"] {
        as_nobody(&format!("{command} {hidden}")).refused("Invalid job id specified");
    }
    assert_eq!(as_nobody("trestle gpus --noheader -w g1 | awk 'NR == 1 { print $5, $6 }'").success(), "? ?");
    assert_eq!(as_nobody("sinfo -hT | cut -d' ' -f1; sinfo -hN -p cpu -o %N:%i").success(), "mine\nc1:\nc2:mine");
    assert_eq!(cluster.out("squeue -h -S j -o %j"), "mine\nsecret");
}

#[test]
fn private_data_hides_nodes_and_partitions() {
    if !have_root() {
        return;
    }
    let cluster = Cluster::builder().layout("tiny").conf("PrivateData=nodes,partitions").start();
    for command in ["sinfo", "scontrol show node", "scontrol show partition", "trestle gpus"] {
        cluster.sh_as("nobody", command).refused("Access/permission denied");
        assert!(cluster.out(command).contains("n1"), "{command}");
    }
}

#[test]
fn hidden_and_closed_partitions_are_listed_only_on_request() {
    if !have_root() {
        return;
    }
    let partitions = "PartitionName=quiet Nodes=n1 Hidden=YES\nPartitionName=closed Nodes=n1 AllowGroups=root";
    let cluster = Cluster::builder().layout("tiny").conf(partitions).start();
    cluster.out("submit -H -p quiet -J one --wrap true");
    for (command, expected) in [
        ("sinfo -h -o %R", "main"),
        ("sinfo -ah -o %R", "main\nquiet\nclosed"),
        ("sinfo -h -p quiet -o %R", "quiet"),
        ("squeue -h -o %j", ""),
        ("SQUEUE_ALL=1 squeue -h -o %j", "one"),
        ("squeue -h -p quiet -o %j", "one"),
    ] {
        assert_eq!(cluster.sh_as("nobody", command).success(), expected, "{command}");
    }
}

#[test]
fn array_tasks_are_selected_and_cancelled_by_the_ids_that_squeue_prints() {
    let cluster = Cluster::start("tiny");
    let job = cluster.out("submit -H -a 0-9%2 --wrap true");
    let ids = |options: &str| cluster.out(&format!("squeue -h -o %i {options}")).replace(&format!("{job}_"), "_");
    assert_eq!(ids(&format!("-j {job}_[1-2],{job}_8")), "_[1-2,8%2]");
    assert_eq!(ids(&format!("-r -S -i -j {job}_[0-4000000000:4]")), "_8\n_4\n_0");
    assert_eq!(ids(&format!("-j {job}_77")), "");
    cluster.sh(&format!("scontrol show job {job}_77")).refused("not found");
    cluster.out(&format!("scancel {job}_[1-9:2]"));
    assert_eq!(ids(""), "_[0,2,4,6,8%2]");
    cluster.out("scancel $(squeue -h -o %i)");
    assert_eq!(ids(""), "");
}

#[test]
fn a_listing_longer_than_one_reply_is_whole() {
    let cluster = Cluster::builder().layout("tiny").conf("MaxArraySize=3000").start();
    // Changing a task on its own gives it a record of its own.
    cluster.out("job=$(submit -H -a 1-2100 --wrap true); scontrol update JobId=$(seq -s, -f ${job}_%g 2100) Comment=x");
    assert_eq!(cluster.out("squeue -h -o '%i %k' | sort | uniq -u | grep -c ' x$'"), "2100");
}

#[test]
fn scancel_touches_nothing_on_a_slip() {
    let cluster = Cluster::start("tiny");
    let job = cluster.out("submit -H -J one --wrap true; submit -H -J two --wrap true >/dev/null");
    cluster.sh("scancel --me ''").refused("No job identification provided");
    cluster.sh("scancel --me -n ''").refused("--name needs a value");
    cluster.sh(&format!("scancel {job} 7x")).refused("Invalid job id 7x");
    cluster.sh(&format!("scancel -s NOPE {job}")).refused("Unknown job signal");
    cluster.sh("scancel -s USR1 999").refused("Kill job error on job id 999: Invalid job id specified");
    cluster.sh("scontrol hold ''").refused("Invalid job id specified");
    assert_eq!(
        cluster.out("scancel 999 999.0 2>&1; scancel -i --me </dev/null >/dev/null; squeue -h -o %j"),
        "one\ntwo"
    );
    assert_eq!(cluster.out("printf 'n\\ny\\n' | scancel -i --me >/dev/null; squeue -h -o %j"), "one");
}

#[test]
fn scontrol_reads_commands_from_its_input() {
    let cluster = Cluster::start("tiny");
    let job = cluster.out("submit -J fit --begin=now+1hour --wrap true");
    let commands =
        "hold jobname=fit\\r\\nupdate name=fit comment=\"two words\"\\nsohw job\\nquit\\nrelease jobname=fit\\n";
    cluster.sh(&format!("printf '{commands}' | scontrol")).refused("did you mean show?");
    assert_eq!(cluster.out("squeue -h -o '%k|%Q'"), "two words|0");
    assert_eq!(cluster.out(&format!("scontrol -Q write batch_script {job}; tail -1 slurm-{job}.sh")), "true");
    assert_eq!(cluster.out("printf 'show hostlist -\\na1 a2\\n' | scontrol"), "a[1-2]");
    cluster.sh("scontrol takeover").refused("takeover is not supported");
}

#[test]
fn json_describes_a_job_its_step_and_the_cluster() {
    let cluster = Cluster::builder().layout("daily").conf("Licenses=solver:3").start();
    let job = cluster.out("submit -w g2 -c2 --gpus=2 -L solver:2 -o %j.log --wrap 'srun sleep 300'");
    cluster.await_out("squeue -hs -o %j", "sleep\nbatch");
    let listed = document(&cluster, "squeue --json");
    assert_eq!(listed["meta"]["plugin"]["data_parser"], "data_parser/v0.0.45");
    let listed = &listed["jobs"][0];
    assert_eq!(listed["gres_detail"], json!(["gpu:a100:2(IDX:0-1)"]));
    assert!(listed["stdout_expanded"].as_str().unwrap().ends_with(&format!("/work/{job}.log")));
    let share = &listed["job_resources"]["nodes"]["allocation"][0];
    assert_eq!((&share["name"], &share["cpus"]["count"]), (&json!("g2"), &json!(2)));
    assert_eq!(share["sockets"].to_string().matches("\"ALLOCATED").count(), 2);
    assert_eq!(document(&cluster, "scontrol --json show step")["steps"][1]["id"], format!("{job}.0"));
    assert_eq!(
        document(&cluster, "scontrol --json show part cpu")["partitions"][0]["maximums"]["time"]["infinite"],
        true
    );
    assert_eq!(document(&cluster, "scontrol --json show licenses")["licenses"][0]["Free"], 1);
    assert_eq!(document(&cluster, "scontrol --json ping")["pings"][0]["responding"], true);
    assert_eq!(document(&cluster, "sdiag --json")["statistics"]["jobs_running"], 1);
    for (missing, key) in [("job 9", "jobs"), ("node x", "nodes"), ("part x", "partitions"), ("res x", "reservations")]
    {
        assert_eq!(document(&cluster, &format!("scontrol --json show {missing}"))[key], json!([]));
    }
    let config = &document(&cluster, "scontrol --json show config")["slurm_conf"];
    assert_eq!((&config["KillWait"], &config["Licenses"]), (&json!(2), &json!(["solver:3"])));
    assert_eq!(share["cpus"]["used"], 2);
    cluster.sh("squeue --json=v0.0.38").refused("there are v0.0.42, v0.0.43, v0.0.44, v0.0.45");
}

#[test]
fn gpus_lists_holders_and_drains_one() {
    let cluster = Cluster::start("daily");
    cluster.sh("trestle gpus drain g1:0 g1:4 --reason=typo").refused("g1 has no gpu 4");
    cluster.sh("trestle gpus drain g1:0").refused("needs --reason");
    cluster.out("trestle gpus drain g1:1 --reason='fan is loud'");
    let (job, user) = (running(&cluster, "-w g1 --gpus=2"), cluster.out("id -un"));
    let held = format!("healthy {job} {user} whole - - -");
    assert_eq!(
        cluster.out("trestle gpus -w g1 --noheader | tr -s ' ' | cut -d' ' -f2,4-"),
        format!("0 {held}\n1 drained - - - - - - fan is loud\n2 {held}\n3 healthy - - - - - -")
    );
    assert!(cluster.out("scontrol -d show node g1").contains("GresDrain=gpu:1(IDX:1)"));
    let why = cluster.out("job=$(submit -N1 -w g1 --gpus=2 --wrap true); trestle why $job; scancel $job");
    assert!(why.contains("\nDevice 1 of g1 is closed: fan is loud."), "{why}");
    cluster.out("trestle gpus resume g1:1");
    let free = document(&cluster, "trestle gpus --free --json -w g1");
    assert_eq!(free["gpus"].as_array().unwrap().iter().map(|gpu| &gpu["index"]).collect::<Vec<_>>(), [1, 3]);
}

#[test]
fn why_names_the_job_in_the_way() {
    let cluster = Cluster::start("daily");
    let holder = running(&cluster, "-w g1 --gpus=4 -t 30");
    let waiting = cluster.out("job=$(submit -w g1 --gpus=1 --wrap true); await_reason $job Resources; echo $job");
    let explanation = cluster.out(&format!("trestle why {waiting}"));
    assert!(explanation.contains(&holder) && explanation.contains("GPU"), "{explanation}");
    cluster.sh("trestle why 5").refused("Invalid job id specified for job 5");
}

#[test]
fn workflow_tools_and_portals_read_what_they_expect() {
    let cluster = Cluster::start("daily");
    let job = running(&cluster, "-J run -w g1 -c2 --mem=2G --gres=gpu:1 -t 90");
    let ended = cluster.out("job=$(submit -H -J run --wrap true); scancel $job; echo $job");
    // Nextflow, Snakemake and JupyterHub.
    assert_eq!(cluster.out("squeue --noheader -o '%i %t' -t all -p gpu -u $(id -un)"), format!("{ended} CA\n{job} R"));
    assert_eq!(
        cluster.out("squeue '--format=%i|%T' --states=all --noheader --name run"),
        format!("{ended}|CANCELLED\n{job}|RUNNING")
    );
    assert_eq!(cluster.out(&format!("squeue -h -j {job} -o '%T %B'")), "RUNNING g1");

    // Open OnDemand.
    let fields = "Account JobID BatchHost MinCpus NumCPUs MinTmpDisk NumNodes EndTime Dependency Feature ArrayJobID GroupName \
        GroupID OverSubscribe Sockets JobArrayID Cores Name Threads Comment ArrayTaskID TimeLimit TimeLeft MinMemory TimeUsed \
        ReqNodes NodeList Command Contiguous QOS Partition PriorityLong Reason StartTime StateCompact State UserName UserID \
        Reservation SubmitTime WCKey Licenses ExcNodes CoreSpec Nice SchedNodes SCT WorkDir tres-alloc tres-per-node";
    let format: String = fields.split(' ').map(|field| format!("{field}:\x1f,")).collect();
    let listing = cluster.out(&format!("squeue --all --states=all --noconvert -O '{format}' -j {job} -M all"));
    let [cluster_line, header, row] = listing.lines().collect::<Vec<_>>()[..] else { panic!("{listing}") };
    assert!(
        cluster_line.starts_with("CLUSTER: ") && header.starts_with("ACCOUNT\x1fJOBID\x1fEXEC_HOST\x1f"),
        "{listing}"
    );
    let value = |name| fields.split(' ').zip(row.split('\x1f')).find(|(field, _)| *field == name).unwrap().1;
    assert_eq!(
        ["JobID", "MinMemory", "TimeLimit", "ArrayTaskID", "SCT", "tres-per-node"].map(value),
        [&job, "2048M", "1:30:00", "N/A", "*:*:*", "gres/gpu:1"]
    );
    assert_eq!(cluster.out("sinfo -aho %F/%C"), "1/3/0/4/2/22/0/24");
    assert_eq!(
        cluster.out("sinfo -ahNO nodehost:100,gres:512,gresused:512,statelong -p gpu | awk '{ print $2, $3, $4 }'"),
        "gpu:a100:4 gpu:a100:1(IDX:0) mixed\ngpu:a100:4 gpu:a100:0(IDX:N/A) idle"
    );
    assert_eq!(cluster.out("scontrol show part -o | grep -c 'AllowAccounts=ALL AllowQos=ALL .* TRES=cpu'"), "3");

    // The Prometheus exporter.
    assert_eq!(
        cluster.out("squeue -a -r -h '-o %A,%T,%r' --states=all"),
        format!(" {ended},CANCELLED,None\n {job},RUNNING,None")
    );
    assert_eq!(cluster.out("squeue -a -r -h -o%P --states=PENDING; sinfo -h '-o %D,%T'"), " 1,mixed\n 3,idle");
    assert_eq!(cluster.out("sinfo -h -o%R,%C"), "gpu,2/14/0/16\ncpu,0/8/0/8\ndebug,2/22/0/24");
    let labels =
        "Server thread|Agent queue|DBD Agent|Last cycle:|Mean cycle|Cycles per|Depth Mean|Total backfilled jobs";
    assert_eq!(cluster.out(&format!("sdiag | grep -cE '^\\s*({labels}).* [0-9]+$'")), "11");
}

#[test]
fn an_outage_is_reported_in_the_words_that_portals_know() {
    let mut cluster = Cluster::builder().layout("tiny").conf("MessageTimeout=1").start();
    cluster.out("scontrol shutdown");
    harness::wait_until("the daemons to end", || cluster.has_exited("slurmctld") && cluster.has_exited("slurmd.n1"));
    cluster.sh("squeue -h -j 1 -o '%T %B'").refused("slurm_load_jobs error: Unable to contact slurm controller");
    let ping = cluster.sh("scontrol ping");
    assert!(ping.status == 1 && ping.stdout.ends_with(" is DOWN\n"), "{}", ping.stdout);
    assert_eq!(cluster.out("SLURM_CONF=/absent scontrol show hostnames 'n[1-2]'"), "n1\nn2");
}

#[test]
fn jobs_that_are_listed_in_groups_read_as_they_do_one_by_one() {
    let cluster = Cluster::builder().layout("tiny").start();
    let listed = cluster.out(
        "for i in 1 2; do await_state $(submit -J run$i -t $i --mem=1 --wrap 'sleep 300') RUNNING; done
         for i in 1 2 3; do submit -J held$i -t $((i * 7)) -H --wrap true; submit -J later$i -b now+1day --nice=$i --wrap true; done >/dev/null
         submit -H -a 1-3 --wrap true >/dev/null
         columns='%i %j %u %P %T %r %Q %l %D %N %R'
         squeue -h -o \"$columns\" | tee grouped
         squeue -h -o \"$columns|%a\" | cut -d'|' -f1 | diff - grouped",
    );
    assert_eq!(listed.lines().count(), 9);
}

#[test]
fn filters_mind_letter_case_where_slurms_do() {
    let cluster = Cluster::start("tiny");
    cluster.out("scontrol create reservation=Course Users=$(id -un) Nodes=n1 StartTime=now Duration=10");
    for (filter, is_listed, is_cancelled) in [
        ("--account=Vision", true, true),
        ("--account=VISION", true, true),
        ("--name=Train", true, true),
        ("--name=train", true, false),
        ("--reservation=Course", true, true),
        ("--reservation=course", false, false),
    ] {
        let job = cluster.out("submit -H -J Train -A Vision --reservation=Course --wrap true");
        assert_eq!(cluster.out(&format!("squeue -h -o %i -j {job} {filter}")) == job, is_listed, "{filter}");
        let state = cluster.out(&format!("scancel -Q {filter}; squeue -h -t all -o %T -j {job}"));
        assert_eq!(state == "CANCELLED", is_cancelled, "{filter}");
    }
}
