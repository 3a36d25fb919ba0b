use harness::{Cluster, have_program, have_root};
use serde_json::json;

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

#[test]
fn an_identity_providers_tokens_are_checked_against_its_keys() {
    if !have_root() || !have_program("curl") || !have_program("openssl") {
        return;
    }
    let (cluster, url) = tiny("AuthAltParameters=jwks=@ROOT@/work/keys.json,userclaimfield=preferred_username", "");
    let cluster = cluster.start();
    let encode = "basenc -w0 --base64url | tr -d =";
    let modulus = cluster.out(&format!(
        "openssl genrsa -out own 2048 && openssl genrsa -out other 2048
        openssl rsa -in own -noout -modulus | cut -d= -f2 | basenc -d --base16 | {encode}"
    ));
    let key = |kid: &str, purpose: &str| json!({"kty": "RSA", "kid": kid, "use": purpose, "n": modulus, "e": "AQAB"});
    let set = json!({"keys": [{"kty": "EC", "kid": "curve"}, key("sealing", "enc"), key("one", "sig")]});
    cluster.write("work/keys.json", &format!("\u{feff}{set:#}").replace('\n', "\r\n"));
    cluster.out("chmod 644 keys.json");
    let visitor = |file: &str, kid: &str, user: &str, expiry: u64| {
        let (header, claims) =
            (json!({"alg": "RS256", "kid": kid}), json!({"exp": expiry, "preferred_username": user}));
        let token = cluster.out(&format!(
            r#"signed=$(printf %s '{header}' | {encode}).$(printf %s '{claims}' | {encode})
            echo "$signed.$(printf %s "$signed" | openssl dgst -sha256 -sign {file} | {encode})""#
        ));
        bearer(&cluster, &url, &token)
    };
    let far = 9_999_999_999;
    let nobody = visitor("own", "one", "nobody", far);
    assert_eq!(nobody.get(PING)["meta"]["client"]["user"], "nobody");
    visitor("other", "one", "root", far).is_refused("GET", PING, None, 401, "does not fit");
    visitor("own", "sealing", "root", far).is_refused("GET", PING, None, 401, "names no RS256 key");
    visitor("own", "one", "root", 1).is_refused("GET", PING, None, 401, "expired");
    visitor("own", "one", "0", far).is_refused("GET", PING, None, 401, "by a number");
    cluster.out("chmod 666 keys.json");
    nobody.is_refused("GET", PING, None, 401, "may write to it");
    Visitor::signed_in(&cluster, &url, "nobody").text(PING);
    cluster.out("chmod 644 keys.json; scontrol token revoke username=nobody");
    nobody.is_refused("GET", PING, None, 401, "revoked");
    let daemon = visitor("own", "one", "daemon", far);
    daemon.text(PING);
    cluster.write("work/keys.json", r#"{"keys": []}"#);
    daemon.is_refused("GET", PING, None, 401, "names no RS256 key");
}
