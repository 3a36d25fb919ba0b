use harness::{Cluster, have_program, have_root};

use super::{Visitor, http, signed, tiny, token};
use crate::failover::{naming, with_postgres};

const PING: &str = "/slurm/v0.0.44/ping";

fn bearer<'a>(cluster: &'a Cluster, url: &'a str, token: &str) -> Visitor<'a> {
    Visitor::anonymous(cluster, url).with(&format!("Authorization: Bearer {token}"))
}

fn write_key(cluster: &Cluster, file: &str, key: &str) {
    cluster.out(&format!("umask 077; printf {key} >$LAB_ROOT/state/{file}"));
}

#[test]
fn one_users_tokens_are_revoked_for_good() {
    if !have_root() || !have_program("curl") {
        return;
    }
    let (cluster, url) = tiny("", "");
    let mut cluster = cluster.start();
    let [nobodys, daemons] = ["nobody", "daemon"].map(|user| token(&cluster, user));
    for whose in ["username=daemon", "all"] {
        cluster.sh_as("nobody", &format!("scontrol token revoke {whose}")).refused("only an administrator");
    }
    cluster.sh_as("nobody", "scontrol token revoke").success();
    let later = token(&cluster, "nobody");
    cluster.restart_controller();
    bearer(&cluster, &url, &nobodys).is_refused("GET", PING, None, 401, "revoked");
    bearer(&cluster, &url, &daemons).text(PING);
    bearer(&cluster, &url, &later).text(PING);

    cluster.out("scontrol token revoke username=nobody");
    bearer(&cluster, &url, &later).is_refused("GET", PING, None, 401, "revoked");
    cluster.out("scontrol token revoke all");
    bearer(&cluster, &url, &daemons).is_refused("GET", PING, None, 401, "revoked");
    Visitor::signed_in(&cluster, &url, "nobody").text(PING);
}

#[test]
fn a_users_token_lasts_a_week_at_most() {
    if !have_root() || !have_program("curl") || !have_program("openssl") {
        return;
    }
    let (cluster, url) = tiny("", "");
    let cluster = cluster.start();
    let key = "the-controllers-own-key";
    write_key(&cluster, "trestle.token-key", key);
    cluster.sh_as("nobody", "scontrol token lifespan=infinite").refused("604800 seconds at most");
    cluster.sh_as("nobody", "scontrol token lifespan=604800").success();
    cluster.out("scontrol token username=nobody lifespan=infinite");

    // As a release without the bound issued them.
    let endless = |user: &str, days: u32| {
        let claims = format!(r#""exp":9999999999,"iat":$(date +%s -d '{days} days ago'),"sun":"{user}""#);
        bearer(&cluster, &url, &signed(&cluster, key, &claims))
    };
    endless("nobody", 6).text(PING);
    endless("root", 8).text(PING);
    endless("nobody", 8).is_refused("GET", PING, None, 401, "older than a user's may be");
}

#[test]
fn slurms_key_is_taken_and_earlier_tokens_still_work() {
    if !have_program("curl") || !have_program("openssl") {
        return;
    }
    let (cluster, url) = tiny("", "");
    let mut cluster = cluster.start();
    let (key, earlier) = ("the-key-that-slurm-had", token(&cluster, ""));
    write_key(&cluster, "jwt_hs256.key", key);
    let slurms = signed(&cluster, key, r#""exp":9999999999,"iat":1,"sun":"$(id -un)""#);
    cluster.out("scontrol reconfigure");
    bearer(&cluster, &url, &slurms).is_refused("GET", PING, None, 401, "not one of");
    cluster.add_conf("AuthAltTypes=auth/jwt");
    cluster.out("scontrol reconfigure");
    let later = token(&cluster, "");
    for token in [&slurms, &earlier, &later] {
        bearer(&cluster, &url, token).text(PING);
    }
    cluster.out("rm $LAB_ROOT/state/trestle.token-key; scontrol reconfigure");
    bearer(&cluster, &url, &later).text(PING);
}

#[test]
fn controllers_on_postgresql_share_tokens_and_revocations() {
    if !have_program("curl") {
        return;
    }
    let Some(mut cluster) = with_postgres() else { return };
    let (table, url) = http();
    cluster.write("etc/trestle.toml", &(naming("pg") + &table));
    cluster.start_controller();
    let revoked = token(&cluster, "");
    cluster.out("scontrol token revoke");
    let good = token(&cluster, "");
    cluster.stop("slurmctld");
    cluster.add_conf("StateSaveLocation=@ROOT@/elsewhere");
    cluster.start_controller();
    bearer(&cluster, &url, &good).text(PING);
    bearer(&cluster, &url, &revoked).is_refused("GET", PING, None, 401, "revoked");
}
