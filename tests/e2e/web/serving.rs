use harness::{Cluster, free_port, have_program, have_root, wait_until};

use super::{Visitor, signed, tiny, token};

#[test]
fn tls_with_a_required_token_and_a_sites_own_key() {
    if !have_program("curl") || !have_program("openssl") {
        return;
    }
    let keys = "tls_certificate = 'http.crt'\ntls_key = 'http.key'\nrequire_token = true";
    let (cluster, url) = tiny("AuthAltParameters=jwt_key=@ROOT@/etc/jwt.key", keys);
    let (mut cluster, url) = (cluster.prepare(), url.replace("http:", "https:"));
    cluster.sh("slurmctld -D").refused("http.crt");
    cluster.out(
        "cd $LAB_ROOT/etc; umask 077; printf 0123456789abcdef >jwt.key
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout http.key -out http.crt \
            -subj /CN=test -addext subjectAltName=IP:127.0.0.1",
    );
    cluster.set_env("CURL_CA_BUNDLE", cluster.path("etc/http.crt").to_str().unwrap());
    cluster.start_daemons();
    let stranger = Visitor::anonymous(&cluster, &url);
    assert!(stranger.text("/").contains("<title>Trestle"));
    for path in ["/metrics", "/data/map", "/data/session"] {
        stranger.is_refused("GET", path, None, 401, "scontrol token");
    }
    let made_elsewhere = signed(&cluster, "0123456789abcdef", r#""exp":9999999999,"sun":"$(id -un)""#);
    for token in [token(&cluster, ""), made_elsewhere] {
        let user = Visitor::anonymous(&cluster, &url).with(&format!("Authorization: Bearer {token}"));
        assert!(user.text("/metrics").contains("trestle_node_cpus{node=\"n1\"} 8\n"));
    }
}

#[test]
fn beyond_loopback_a_token_and_tls_are_required_unless_the_site_says_otherwise() {
    if !have_root() || !["curl", "ip", "nsenter", "unshare"].into_iter().all(have_program) {
        return;
    }
    let table = "[http]\nlisten = '0.0.0.0:6820'\n";
    let mut cluster = Cluster::builder().layout("tiny").file("trestle.toml", table).prepare();
    cluster.sh("trestle check").refused("require_tls = false");
    cluster.sh("unshare --net slurmctld -D").refused("HTTP on 0.0.0.0:6820 needs TLS");
    cluster.sh("unshare --net trestle up --virtual 1x2 --http 0.0.0.0:6820 -- true").refused("is not on loopback");

    cluster.write("etc/trestle.toml", &format!("{table}require_tls = false"));
    cluster.spawn("slurmctld", &["unshare", "--net", "sh", "-ec", "ip link set lo up; exec slurmctld -D"]);
    wait_until("the controller", || cluster.read("log/slurmctld.log").contains("serves cluster"));
    let status = format!(
        "nsenter --target={} --net curl -s --noproxy '*' -o /dev/null -w '%{{http_code}}' http://127.0.0.1:6820/data/queue",
        cluster.pid("slurmctld")
    );
    assert_eq!(cluster.out(&status), "401");
    assert_eq!(
        cluster.out(&format!("export $(scontrol token); {status} -H \"X-SLURM-USER-TOKEN: $SLURM_JWT\"")),
        "200"
    );
    cluster.write("etc/trestle.toml", &format!("{table}require_tls = false\nrequire_token = false"));
    assert_eq!(cluster.out(&format!("scontrol reconfigure; {status}")), "200");
}

#[test]
fn nothing_is_served_until_it_is_asked_for() {
    if !have_program("curl") {
        return;
    }
    let cluster = Cluster::start("tiny");
    cluster.sh("scontrol token").refused("no listen under [http]");
    assert!(!cluster.out(&format!("cat /proc/{}/task/*/comm", cluster.pid("slurmctld"))).contains("http"));
    cluster.write("etc/trestle.toml", "http.listen = '6820'");
    cluster.sh("trestle check").refused("is not ADDRESS:PORT");

    let address = format!("127.0.0.1:{}", free_port());
    let up = format!("trestle up --virtual 1x2 --http {address} --");
    let metrics = cluster.out(&format!("{up} curl -fsS --noproxy '*' http://{address}/metrics"));
    assert!(metrics.contains("state=\"free\"} 2\n"), "{metrics}");
    let _taken = std::net::TcpListener::bind(&address).unwrap();
    cluster.sh(&format!("{up} true")).refused(&format!("cannot serve HTTP on {address}"));
}
