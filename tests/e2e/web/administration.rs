//! Nodes, reservations and partitions through the REST API.

use harness::have_program;
use serde_json::json;

use super::{Visitor, tiny};

fn path(route: &str) -> String {
    format!("/slurm/v0.0.45/{route}")
}

#[test]
fn reservations_partitions_and_nodes_are_made_changed_and_deleted() {
    if !have_program("curl") {
        return;
    }
    let (cluster, url) = tiny("MaxNodeCount=4", "");
    let cluster = cluster.start();
    let admin = Visitor::signed_in(&cluster, &url, "");
    let delete = |route: &str| assert_eq!(admin.send("DELETE", &path(route), None).0, 200, "{route}");

    let start = 4_000_000_000_u64;
    let course = json!({
        "name": "course", "users": ["root"], "node_list": ["n1"], "start_time": start, "duration": 10, "flags": ["DAILY"],
    });
    assert_eq!(admin.post(&path("reservation"), &course)["reservations"][0]["end_time"]["number"], start + 600);
    let longer = json!({"name": "course", "duration": {"set": true, "number": 20}, "users": [], "flags": ["NO_DAILY"]});
    admin.post("/slurm/v0.0.43/reservations", &json!({"reservations": [longer]}));
    let listed = &admin.get(&path("reservation/course"))["reservations"][0];
    assert_eq!((&listed["end_time"]["number"], &listed["users"]), (&json!(start + 1200), &json!("root")));
    assert_eq!(listed["flags"], json!(["SPEC_NODES"]));
    admin.is_refused("POST", "/slurm/v0.0.42/reservation", Some("{}"), 404, "lists the routes");
    delete("reservation/course");
    admin.is_refused("GET", &path("reservation/course"), None, 404, "no reservation course");

    let short =
        json!({"name": "short", "nodes": {"configured": "n1"}, "maximums": {"time": 5}, "flags": ["ROOT_ONLY"]});
    admin.post(&path("partitions"), &json!({"partitions": [short]}));
    let mut read = admin.get(&path("partition/short"));
    read["partitions"][0]["partition"]["state"] = json!(["DRAIN"]);
    assert_eq!(admin.post(&path("partitions"), &read)["warnings"], json!([]));
    assert_eq!(cluster.out("sinfo -h -p short -o '%l %a %r %N'"), "5:00 drain yes n1");
    delete("partition/short");
    assert_eq!(cluster.out("sinfo -h -o %R"), "main");

    admin.post(&path("new/node"), &json!({"node_conf": "NodeName=n2 CPUs=2 State=FUTURE"}));
    let answer = admin.post(&path("nodes"), &json!({"name": ["n1", "n2"], "comment": "rack 4", "reason_uid": "7"}));
    assert!(answer["warnings"][0]["description"].as_str().unwrap().contains("reason_uid has no effect"));
    assert_eq!(cluster.out("scontrol show node n1,n2 | grep -c 'Comment=rack 4'"), "2");
    delete("node/n2");
    admin.is_refused("GET", &path("node/n2?flags=FUTURE"), None, 404, "no node n2");
}
