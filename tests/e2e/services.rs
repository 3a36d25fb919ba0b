//! Services on real daemons: ports, probes, discovery, updates and restarts. tests/sim/services.rs has the rest.

use harness::{Cluster, free_port, have_program, have_root};
use serde_json::{Value, json};

/// Serves the folder that it is given. `--ready=http:/up` passes while that has a file `up`.
const SERVER: &str = "#!/bin/sh\nexec python3 -m http.server -b 127.0.0.1 -d \"$1\" \"$TRESTLE_PORT\"\n";
const ASK_EACH: &str =
    "for it in $(trestle service endpoints web); do curl -s --noproxy '*' http://$it/up; done | xargs";

#[test]
fn a_service_is_probed_found_updated_and_outlasts_its_daemons() {
    if !have_program("python3") || !have_program("curl") {
        return;
    }
    let http = free_port();
    let mut cluster =
        Cluster::builder().layout("tiny").file("trestle.toml", &format!("[http]\nlisten = '127.0.0.1:{http}'")).start();
    let get = |cluster: &Cluster, path: &str| -> Value {
        serde_json::from_str(&cluster.out(&format!("curl -s --noproxy '*' \"http://127.0.0.1:{http}{path}\""))).unwrap()
    };
    cluster.write("work/serve", SERVER);
    cluster.out("mkdir one two; sbatch --service=web --replicas=2 --ready=http:/up --mem=100 serve one");
    cluster.await_out("cat slurm-*.out | grep -q 404 && trestle service endpoints web | wc -l", "0");
    cluster.out("echo one >one/up; trestle service endpoints --wait web");
    cluster.await_out(ASK_EACH, "one one");

    let endpoints: Vec<String> = cluster.out("trestle service endpoints web").lines().map(str::to_owned).collect();
    assert_ne!(endpoints[0], endpoints[1]);
    assert_eq!(get(&cluster, "/services/web?user=$(id -un)")["endpoints"], json!(endpoints));
    assert_eq!(get(&cluster, "/services")["services"][0]["replicas"][1]["job_id"], 2);
    let groups = get(&cluster, "/discovery?name=web");
    assert_eq!(groups[1]["targets"], json!([endpoints[1]]));
    assert_eq!(groups[1]["labels"]["__meta_trestle_service"], "web");
    assert_eq!(get(&cluster, "/discovery?name=other"), json!([]));

    // The second version becomes ready while no daemon is there to hear it.
    cluster.out("sbatch --service=web --ready=http:/up --mem=100 serve two");
    cluster.await_out("grep -c 404 slurm-3.out >/dev/null && echo probed", "probed");
    let node = cluster.nodes()[0].clone();
    cluster.restart_controller();
    cluster.await_out(ASK_EACH, "one one");
    cluster.kill(&format!("slurmd.{node}"));
    cluster.out("echo two >two/up");
    cluster.await_out("grep -q '\" 200' slurm-3.out && echo passed", "passed");
    cluster.start_node(&node);
    cluster.await_out(ASK_EACH, "two");
    cluster.restart_controller();
    cluster.out("trestle service scale web 2");
    cluster.await_out(ASK_EACH, "two two");
    cluster
        .await_out("trestle service list --noheader | cut -d' ' -f1 | xargs; squeue -h -o %i -S i | xargs", "web\n3 4");

    cluster.out("rm two/up");
    cluster.await_out("trestle service endpoints web | wc -l", "0");
    cluster.out("trestle service stop web");
    cluster.await_out("squeue -h | wc -l", "0");
    cluster.sh("trestle service endpoints --wait web").refused("there is no service web");
}

#[test]
fn nonsense_is_refused_and_private_data_hides_a_service() {
    let cluster = Cluster::builder().layout("tiny").conf("PrivateData=jobs").start();
    for (options, cause) in [
        ("--replicas=2", "--replicas needs --service"),
        ("--ready=tcp", "--ready needs --service"),
        ("--service=a/b", "a name starts with"),
        ("--service=", "its value is empty"),
        ("--service=a --ready=", "its value is empty"),
        ("--service=a --dependency=singleton", "no second replica or new version"),
        ("--service=a --replicas=0", "neither a number from 1 nor all"),
        ("--service=a --replicas=1001", "at most 1000"),
        ("--service=a --ready=ping", "a probe is tcp or http:/PATH"),
        ("--service=a --ready=tcp:80", "names no host or port"),
        ("--service=a --array=1-2", "cannot be an --array"),
        ("--service=a --no-requeue", "--no-requeue"),
        ("--service=a --wait", "--wait"),
        ("--service=a --deadline=now+1hour", "--deadline"),
        ("--service=a --replicas=all -N2", "--nodes"),
        ("--service=a : -n1", "heterogeneous"),
    ] {
        cluster.sh(&format!("sbatch {options} --wrap true")).refused(cause);
    }
    cluster.out("sbatch --test-only --service=a --wrap true");
    assert_eq!(cluster.out("squeue -h -t all; trestle service list --noheader"), "");

    if !have_root() {
        return;
    }
    cluster.out("sbatch --service=mine --mem=100 --wrap 'sleep 300'; trestle service endpoints --wait mine");
    assert_eq!(cluster.sh_as("nobody", "trestle service list --noheader").success(), "");
    cluster.sh_as("nobody", "trestle service endpoints --user=root mine").refused("there is no service mine");
    cluster.sh_as("nobody", "trestle service stop mine").refused("there is no service mine");
    cluster.sh_as("nobody", "trestle service stop --user=root mine").refused("only an operator");

    // Its prober is the user's process, and no child of the script.
    cluster
        .sh_as("nobody", "sbatch --service=mine --ready=tcp --mem=100 --wrap 'echo $PPID >parent; sleep 300'")
        .success();
    cluster.await_out("ps -o user=,comm= --ppid $(cat parent) | sort | xargs", "nobody slurm_script nobody slurmstepd");
    assert_eq!(cluster.out("trestle service list --noheader | wc -l"), "2");
}
