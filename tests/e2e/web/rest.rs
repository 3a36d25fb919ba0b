use harness::{Cluster, have_program, have_root, wait_until};
use serde_json::{Value, json};

use super::{Visitor, tiny, token};

const API: &str = "/slurm/v0.0.44";
const HISTORY: &str = "/slurmdb/v0.0.44";
const SUBMIT: &str = "/slurm/v0.0.44/job/submit";

fn job(cluster: &Cluster, fields: Value) -> Value {
    let mut job = json!({
        "script": "#!/bin/sh\nexec sleep 300",
        "current_working_directory": cluster.path("work"),
        "environment": ["PATH=/bin:/usr/bin"],
    });
    job.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    json!({"job": job})
}

fn ids(answer: &Value) -> Vec<u64> {
    answer["jobs"].as_array().unwrap().iter().map(|job| job["job_id"].as_u64().unwrap()).collect()
}

#[test]
fn a_job_submitted_with_curl_runs_as_the_tokens_user() {
    if !have_root() || !have_program("curl") {
        return;
    }
    let (cluster, url) = tiny("", "");
    let cluster = cluster.start();
    let own = cluster.sh_as("nobody", "scontrol token").success().replace("SLURM_JWT=", "");
    let nobody = Visitor::anonymous(&cluster, &url).with(&format!("Authorization: Bearer {own}"));
    let fields = json!({
        "script": "#!/bin/sh\n#SBATCH -J other\necho $(id -un) $1 $WORD $CUDA_VISIBLE_DEVICES",
        "environment": {"PATH": "/bin:/usr/bin", "WORD": "two"},
        "argv": ["script", "one"],
        "name": "curled",
        "standard_output": "%x.out",
        "tres_per_job": "gres/gpu:2",
        "time_limit": {"set": true, "number": 5},
    });
    let answer = nobody.post(SUBMIT, &job(&cluster, fields));
    assert!(answer["job_id"] == 1 && answer["warnings"][0]["description"].as_str().unwrap().contains("#SBATCH"));
    cluster.out("await_state 1 COMPLETED");
    assert_eq!(cluster.read("work/curled.out"), "nobody one two 0,1\n");

    for (path, command, key) in [
        (format!("{API}/job/1"), "scontrol --json=v0.0.44 show job 1", "jobs"),
        (format!("{API}/partitions/"), "scontrol --json=v0.0.44 show partitions", "partitions"),
        (format!("{HISTORY}/job/1"), "sacct --json=v0.0.44 -j 1", "jobs"),
        (
            format!("{HISTORY}/jobs?users=nobody&start_time=1&state=completed&end_time=now"),
            "sacct --json=v0.0.44 -j 1",
            "jobs",
        ),
    ] {
        let printed: Value = serde_json::from_str(&cluster.out(command)).unwrap();
        assert_eq!(nobody.get(&path)[key], printed[key], "{path}");
    }
    assert_eq!(ids(&nobody.get(&format!("{HISTORY}/jobs?users=root"))), [0; 0]);

    let for_daemon = Visitor::signed_in(&cluster, &url, "root").with("X-SLURM-USER-NAME: daemon");
    for_daemon.post(SUBMIT, &job(&cluster, json!({"hold": true})));
    assert_eq!(cluster.out("squeue -h -o '%u %r'"), "daemon JobHeldUser");
}

#[test]
fn the_manuals_example_runs() {
    if !have_program("curl") {
        return;
    }
    let (cluster, url) = tiny("", "");
    let cluster = cluster.start();
    let manual = std::fs::read_to_string(harness::repository("docs/rest.md")).unwrap();
    let example = manual.split("\n\n").find(|part| part.starts_with("    export")).unwrap();
    let example =
        example.replace("/tmp", cluster.path("work").to_str().unwrap()).replace("http://127.0.0.1:6820", &url);
    cluster.out(&format!("export no_proxy=127.0.0.1\n{example}\nawait_state 1 COMPLETED"));
    assert_eq!(cluster.read("work/slurm-1.out"), "0,1\n");
}

#[test]
fn every_route_needs_a_token_and_answers_with_one() {
    if !have_program("curl") {
        return;
    }
    let (cluster, url) = tiny("", "");
    let mut cluster = cluster.start();
    cluster.out("submit --hold --wrap true");
    cluster.out("scontrol create reservation reservation=r users=root nodes=n1 start=now+1day duration=5");
    let header = format!("X-SLURM-USER-TOKEN: {}", token(&cluster, ""));
    cluster.restart_controller();
    let (stranger, user) = (Visitor::anonymous(&cluster, &url), Visitor::anonymous(&cluster, &url).with(&header));
    let document = stranger.get("/openapi/v3");
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.len() > 10);
    for (path, methods) in paths {
        let path = path.replace("{job_id}", "1").replace("{node_name}", "n1").replace("{partition_name}", "main");
        let path = path.replace("{reservation_name}", "r").replace("{qos}", "normal").replace("{cluster_name}", "lab");
        let path = path.replace("{account_name}", "root").replace("{name}", "root").replace("{id}", "1");
        for (method, operation) in methods.as_object().unwrap() {
            // Each version has the same handlers.
            if !path.contains("/v0.0.45/") && !path.contains("/v0.0.42/") {
                continue;
            }
            stranger.is_refused(&method.to_uppercase(), &path, None, 401, "scontrol token");
            if method == "get" && !path.ends_with("requeue") {
                let name = operation["responses"]["200"]["content"]["application/json"]["schema"]["$ref"].as_str();
                let schema = document.pointer(&name.unwrap()[1..]).unwrap()["properties"].as_object().unwrap();
                let answer = user.get(&path);
                assert!(schema.keys().all(|key| answer.get(key).is_some()) && answer["errors"] == json!([]), "{path}");
            }
        }
    }
    let ping = format!("{API}/ping");
    Visitor::anonymous(&cluster, &url).with(&format!("{header}A")).is_refused("GET", &ping, None, 401, "not one of");
    let brief = cluster.out("scontrol token lifespan=1");
    let brief = Visitor::anonymous(&cluster, &url).with(&format!("X-SLURM-USER-TOKEN: {brief}"));
    wait_until("the token to expire", || brief.send("GET", &ping, None).1.contains("has expired"));
    cluster.out("rm $LAB_ROOT/state/trestle.token-key; scontrol reconfigure");
    user.is_refused("GET", &ping, None, 401, "not one of");
}

#[test]
fn a_token_grants_only_what_its_user_may_do() {
    if !have_root() || !have_program("curl") {
        return;
    }
    let (cluster, url) = tiny("PrivateData=jobs,usage\nAuthAltParameters=max_token_lifespan=100", "");
    let cluster = cluster.start();
    cluster.out("await_state $(submit -G1 -J classified --wrap 'sleep 300') RUNNING");
    cluster.sh_as("nobody", "scontrol token username=root").refused("only root and SlurmUser");
    cluster.sh_as("nobody", "scontrol token lifespan=101").refused("100 seconds at most");
    let nobody = Visitor::signed_in(&cluster, &url, "nobody");
    let commented = job(&cluster, json!({"admin_comment": "approved"})).to_string();
    nobody.is_refused("POST", SUBMIT, Some(commented.as_str()), 403, "only an operator may set admin_comment");
    nobody.post(SUBMIT, &job(&cluster, json!({"hold": true})));
    for path in [format!("{API}/jobs"), format!("{HISTORY}/jobs")] {
        assert_eq!(ids(&nobody.get(&path)), [2]);
        assert_eq!(ids(&Visitor::signed_in(&cluster, &url, "root").get(&path)), [1, 2]);
    }
    assert_ne!(nobody.send("DELETE", &format!("{API}/job/1"), None).0, 200);
    assert_ne!(nobody.send("POST", &format!("{API}/job/1"), Some(r#"{"name": "mine"}"#)).0, 200);
    nobody.is_refused("POST", &format!("{API}/node/n1"), Some(r#"{"state": ["DRAIN"], "reason": "x"}"#), 403, "");
    assert_eq!(cluster.out("squeue -h -j 1 -o '%j %T'; sinfo -h -o %t"), "classified RUNNING\nmix");

    // Root goes first, so that its answers are in the cache.
    let (root, stranger) = (Visitor::signed_in(&cluster, &url, "root"), Visitor::anonymous(&cluster, &url));
    for path in ["/data/map", "/data/node/n1", "/data/queue", "/data/usage", "/metrics"] {
        assert!(root.text(path).contains("root"), "{path}");
        for text in [nobody.text(path), stranger.text(path)] {
            assert!(!text.contains("classified") && !text.contains("root"), "{path}: {text}");
        }
    }
    for path in ["/data/job/1", "/data/why/1", &format!("{API}/job/1"), &format!("{HISTORY}/job/1")] {
        root.text(path);
        nobody.is_refused("GET", path, None, 404, "Invalid job id specified");
    }
    stranger.is_refused("GET", "/data/job/2", None, 404, "Invalid job id specified");
    nobody.with("X-SLURM-USER-NAME: root").is_refused("GET", &format!("{API}/jobs"), None, 401, "is for nobody");

    cluster.out("echo PrivateData=nodes >>$SLURM_CONF; scontrol reconfigure");
    for path in ["/data/map", "/data/node/n1", "/data/node/none"] {
        stranger.is_refused("GET", path, None, 403, "PrivateData=nodes");
    }
    assert!(!stranger.text("/metrics").contains("n1"));
}

#[test]
fn jobs_and_nodes_are_changed_and_bad_requests_change_nothing() {
    if !have_program("curl") {
        return;
    }
    let script = "function slurm_job_submit(job)
        if job.name == 'banned' then slurm.log_user('not that name') return slurm.ERROR end
        job.comment = 'seen' slurm.log_user('welcome') return slurm.SUCCESS
    end
    function slurm_job_modify(job) job.time_limit = 7 return slurm.SUCCESS end";
    let (cluster, url) = tiny("JobSubmitPlugins=lua\nSchedulerParameters=max_script_size=200", "");
    let cluster = cluster.file("job_submit.lua", script).start();
    let user = Visitor::signed_in(&cluster, &url, "");
    for (fields, words) in [
        (json!({"name": "banned"}), "not that name"),
        (json!({"script": format!("#!/bin/sh\n{}", "#".repeat(200))}), "the limit is 200"),
        (json!({"script": "true"}), "#!"),
        (json!({"tres_per_node": "gres/gpu:5"}), "Requested node configuration is not available"),
        (json!({"required_nodes": [cluster.path("etc/slurm.conf")]}), "not in a file"),
        (json!({"current_working_directory": "work"}), "absolute"),
        (json!({"tasks": -1}), "Invalid numeric value"),
        (json!({"user_id": "daemon"}), "user_id is not supported"),
        (json!({"container": "/bundle"}), "container is not supported"),
    ] {
        user.is_refused("POST", SUBMIT, Some(&job(&cluster, fields).to_string()), 400, words);
    }
    user.is_refused("POST", SUBMIT, Some("{"), 400, "not a JSON object");
    cluster.out("head -c 17M /dev/zero >large");
    user.is_refused("POST", SUBMIT, Some("@large"), 413, "16 MiB");
    user.is_refused("GET", &format!("{HISTORY}/jobs?user=root"), None, 400, "user is not supported");
    user.is_refused("GET", &format!("{API}/job/x"), None, 400, "is no job");
    user.is_refused("GET", &format!("{API}/node/n2"), None, 404, "no node n2");
    user.is_refused("PUT", &format!("{API}/jobs"), None, 405, "PUT");
    assert_eq!(cluster.out("squeue -h -t all"), "");

    let trapping = "#!/bin/sh\ntrap 'touch signalled' USR1\ntouch begun\nwhile :; do sleep 0.1; done";
    let answer = user.post(SUBMIT, &job(&cluster, json!({"hold": true, "script": trapping})));
    assert_eq!(answer["job_submit_user_msg"], "welcome");
    let (id, path) = (&answer["job_id"], format!("{API}/job/{}", answer["job_id"]));
    user.post(&path, &json!({"name": "renamed", "time_limit": 9, "hold": false}));
    assert_eq!(cluster.out("await test -e begun; squeue -h -o '%j %l %k'"), "renamed 7:00 seen");
    assert_eq!(user.send("DELETE", &format!("{path}?signal=USR1&flags=BATCH_JOB"), None).0, 200);
    cluster.out("await test -e signalled");
    assert_eq!(user.send("DELETE", &path, None).0, 200);
    cluster.out(&format!("await_state {id} CANCELLED"));
    user.post(&format!("{API}/node/n1"), &json!({"state": ["DRAIN"], "reason": "new fans"}));
    assert_eq!(cluster.out("sinfo -h -o '%t %E'"), "drain new fans");
}

#[test]
fn a_long_listing_comes_whole() {
    if !have_program("curl") {
        return;
    }
    let (cluster, url) = tiny("", "");
    let cluster = cluster.start();
    let (user, body) = (Visitor::signed_in(&cluster, &url, ""), job(&cluster, json!({"hold": true})));
    cluster.write("work/job.json", &body.to_string());
    let urls = format!("{url}{SUBMIT} ").repeat(205);
    cluster.out(&format!("curl -fsS --noproxy '*' -Z -H '{}' -d @job.json {urls}", user.headers[0]));
    for path in [format!("{API}/jobs"), format!("{HISTORY}/jobs")] {
        assert_eq!(ids(&user.get(&path)), (1..=205).collect::<Vec<_>>());
    }
    let last = user.get("/data/queue?page=9");
    assert_eq!([&last["page"], &last["waiting"], &last["jobs"][0]["id"]], [5, 205, 201]);
}

#[test]
fn unused_fields_draw_warnings_and_the_others_count() {
    if !have_program("curl") {
        return;
    }
    let (cluster, url) = tiny("", "");
    let cluster = cluster.start();
    let user = Visitor::signed_in(&cluster, &url, "");
    let fields = json!({
        "script": "#!/bin/sh\nulimit -n", "standard_output": "out", "rlimits": {"nofile": {"set": true, "number": 77}},
        "user_id": cluster.out("id -u"), "flags": ["SPREAD_JOB"], "mail_type": ["TIME=90%"],
        "profile": ["TASK"], "cpu_frequency": "", "reserve_ports": 0, "selinux_context": "",
    });
    let answer = user.post("/slurm/v0.0.42/job/submit", &job(&cluster, fields));
    assert_eq!(answer["warnings"].as_array().unwrap().len(), 1, "{answer}");
    assert!(answer["warnings"][0]["description"].as_str().unwrap().contains("profile has no effect"));
    cluster.out("await_state 1 COMPLETED");
    assert_eq!(cluster.read("work/out"), "77\n");
    let shown = &user.get("/slurm/v0.0.42/job/1")["jobs"][0];
    assert_eq!((&shown["flags"][0], &shown["mail_type"]), (&json!("SPREAD_JOB"), &json!(["TIME=90%"])));
    assert!(shown.get("step_id").is_none() && user.get(&format!("{API}/job/1"))["jobs"][0]["step_id"].is_object());
    assert_eq!(user.get("/slurm/v0.0.45+complex/job/1")["jobs"][0]["cpus"], 1);

    let first = job(&cluster, json!({"hold": true}));
    user.post(SUBMIT, &json!({"jobs": [first["job"], {"tres_per_job": "gres/gpu:1", "hold": true}]}));
    assert_eq!(cluster.out("squeue -h -o %i"), "2+0\n2+1");
}

#[test]
fn jobs_are_requeued_and_cancelled_and_ended_ones_are_listed() {
    if !have_program("curl") {
        return;
    }
    let (cluster, url) = tiny("", "");
    let cluster = cluster.start();
    let user = Visitor::signed_in(&cluster, &url, "");
    let cancel = |path: &str, body: Option<&str>| {
        let (status, text) = user.send("DELETE", &format!("{API}/{path}"), body);
        assert_eq!(status, 200, "{text}");
        let answer: Value = serde_json::from_str(&text).unwrap();
        answer["status"].as_array().unwrap().iter().map(|job| job["error"]["code"].clone()).collect::<Vec<_>>()
    };
    cluster.out("await_state $(submit --wrap 'sleep 300') RUNNING; submit -H -J spare -a 1-2 --wrap true");
    user.get("/slurm/v0.0.45/job/1/requeue?Hold=true");
    cluster.out("await_state 1 PENDING");
    let states = user.get(&format!("{API}/jobs/state?job_id=2"));
    assert_eq!(states["jobs"][1], json!({"job_id": "2_2", "state": ["PENDING"]}));

    user.is_refused("DELETE", &format!("{API}/jobs"), Some(r#"{"jobs": []}"#), 400, "at least one");
    assert_eq!(cancel("jobs", Some(r#"{"job_name": "spare"}"#)), [0; 0]);
    assert_eq!(cluster.out("squeue -h -o %i"), "1");
    assert_eq!(cancel("job/1", None), [0; 0]);
    cluster.out("await_state 1 CANCELLED");
    assert_eq!(cancel("job/1", None), [2021]);
    assert_eq!(cancel("jobs", Some(r#"{"jobs": ["1", "99"]}"#)), [2021, 2017]);
}
