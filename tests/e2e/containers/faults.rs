//! A container that is cancelled, outlives its daemon, loses its supervisor, or cannot start.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use harness::{Cluster, have_program};

use super::{builder, can_run, out};

/// Steps' folders, partial entries of the cache, mounts, and the processes of the cluster that belong to users.
const LEFT: &str = r#"find . -path '*/.steps/*' -o -name '*.partial'; grep "$LAB_ROOT/work" /proc/self/mountinfo
    grep -lsF "LAB_ROOT=$LAB_ROOT" $(find /proc -maxdepth 1 -user daemon -printf '%p/environ ') /dev/null"#;

/// A registry on loopback that names a layer, and never sends it. Gives its address.
fn stalling_registry(cluster: &Cluster) -> String {
    let digest_of = |text: &str| cluster.out(&format!("printf %s '{text}' | sha256sum | cut -d' ' -f1"));
    let config = digest_of("{}");
    let manifest = serde_json::json!({
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "config": {"mediaType": "application/vnd.oci.image.config.v1+json", "digest": format!("sha256:{config}"), "size": 2},
        "layers": [{"mediaType": "application/vnd.oci.image.layer.v1.tar", "digest": format!("sha256:{:064}", 1), "size": 9}],
    })
    .to_string();
    let digest = digest_of(&manifest);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let stalled = cluster.path("work/stalled");
    std::thread::spawn(move || {
        let mut held = Vec::new();
        for mut connection in listener.incoming().flatten() {
            let head: Vec<String> =
                BufReader::new(&connection).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let request = head.first().cloned().unwrap_or_default();
            let body = if request.contains("/manifests/") { manifest.as_str() } else { "{}" };
            if request.contains("/blobs/") && !request.contains(&config) {
                held.push(connection);
                let _ = std::fs::write(&stalled, "");
                continue;
            }
            let length = body.len();
            let head =
                format!("Content-Length: {length}\r\nDocker-Content-Digest: sha256:{digest}\r\nConnection: close");
            let _ = write!(connection, "HTTP/1.1 200 OK\r\n{head}\r\n\r\n{body}");
        }
    });
    address
}

#[test]
fn nothing_is_left_of_a_container() {
    if !can_run() {
        return;
    }
    let mut cluster = builder().env("no_proxy", "*").start();
    let registry = stalling_registry(&cluster);
    let pull = format!(
        "j=$(as daemon sbatch --parsable --container-image={registry}/tool --wrap true); await test -e stalled
        find . -name '*.partial' | grep -q .; scancel $j; await_end $j; field $j JobState"
    );
    assert_eq!(out(&cluster, &pull), "JobState=CANCELLED");
    assert_eq!(cluster.sh(LEFT).stdout, "");

    let start = "rm -f ready go; as daemon sbatch --parsable -w g1 --container-image=./lab.sqsh --container-mounts=.:/x \
        --wrap 'echo $PPID >/x/ready; until [ -e /x/go ]; do sleep 0.1; done; cat /etc/lab'; await test -s ready";
    let job = out(&cluster, &format!("sqsh; {start}"));
    cluster.kill("slurmd.g1");
    cluster.start_node("g1");
    assert_eq!(cluster.out(&format!("touch go; await_end {job}; cat slurm-{job}.out")), "the lab image");
    assert_eq!(cluster.sh(LEFT).stdout, "");

    let job = out(&cluster, start);
    cluster.out(&format!("scontrol update JobId={job} Requeue=0; kill -KILL $(cat ready); await_end {job}"));
    out(&cluster, "scontrol update NodeName=g1 State=RESUME || true; inside -w g1 true");
    assert_eq!(cluster.sh(LEFT).stdout, "");
}

#[test]
fn a_node_without_user_namespaces_says_what_to_change() {
    if !can_run() || !have_program("unshare") {
        return;
    }
    let mut cluster = builder().prepare();
    cluster.start_controller();
    // The limit is that of the daemon's own namespace, so the host's stays as it is.
    let daemon = "echo 0 >/proc/sys/user/max_user_namespaces && exec slurmd -D -N g1";
    cluster.spawn("slurmd.g1", &["unshare", "--map-root-user", "sh", "-c", daemon]);
    cluster.await_out("sinfo -h -n g1 -o %T", "idle");
    out(&cluster, "sqsh");
    cluster.sh("srun -w g1 --container-image=./lab.sqsh true").refused("user.max_user_namespaces");
    cluster.await_out("sinfo -h -n g1 -o %T", "idle");
    assert_eq!(cluster.sh(LEFT).stdout, "");
}
