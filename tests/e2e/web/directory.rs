//! Accounts, users, associations and QOS through the REST API.

use harness::{Cluster, have_program, have_root};
use serde_json::{Value, json};

use super::{Visitor, tiny};

fn path(route: &str) -> String {
    format!("/slurmdb/v0.0.45/{route}")
}

fn gpus(count: u32) -> Value {
    json!([{"type": "gres", "name": "gpu", "count": count}])
}

fn delete(visitor: &Visitor, route: &str) -> Value {
    let (status, text) = visitor.send("DELETE", &path(route), None);
    assert_eq!(status, 200, "{route}: {text}");
    serde_json::from_str(&text).unwrap()
}

fn column(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().to_owned()).collect()
}

fn tree(cluster: &Cluster) -> String {
    cluster.out("sacctmgr -nP show assoc format=account,user,parentname,share,grptres,maxjobs,qos | grep -v ^root")
}

#[test]
fn a_portal_enrols_changes_and_removes_users() {
    if !have_root() || !have_program("curl") {
        return;
    }
    let (cluster, url) = tiny("AccountingStorageEnforce=limits,qos\nAccountingStorageTRES=gres/gpu", "");
    let cluster = cluster.start();
    let root = Visitor::signed_in(&cluster, &url, "root");
    let limits = json!({"grace_time": 90, "max": {"tres": {"per": {"user": [{"type": "mem", "count": 2048}]}}}});
    let fast = json!({"name": "fast", "flags": ["DENY_LIMIT"], "limits": limits, "preempt": {"exempt_time": 30}});
    root.post(&path("qos"), &json!({"qos": [fast]}));
    root.post(&path("qos"), &json!({"qos": [{"name": "fast", "flags": ["ADD", "NO_DECAY"], "usage_factor": 0.5}]}));
    let shown = cluster.out("sacctmgr -nP show qos fast format=grace,preemptexempttime,maxtrespu,usagefactor,flags");
    assert_eq!(shown, "00:01:30|00:00:30|mem=2G|0.500000|DenyOnLimit,NoDecay");

    let condition = json!({"accounts": ["lab"], "association": {"grptres": gpus(2), "qoslevel": ["normal", "fast"]}});
    let added = root.post(&path("accounts_association"), &json!({"association_condition": condition}));
    assert!(added["added_accounts"].as_str().unwrap().contains("Adding Account(s)\n  lab\n"));
    let condition = json!({"accounts": ["lab"], "users": ["nobody"], "association": {"maxjobs": 3}});
    root.post(&path("users_association"), &json!({"association_condition": condition, "user": {}}));
    root.post(&path("accounts"), &json!({"accounts": [{"name": "sub", "description": "d", "organization": "o"}]}));
    root.post(&path("users"), &json!({"users": [{"name": "daemon"}]}));
    let associations = json!([
        {"account": "sub", "user": "", "parent_account": "lab"},
        {"account": "sub", "user": "daemon", "shares_raw": 5, "qos": ["normal"]},
        {"account": "lab", "max": {"tres": {"total": [{"id": 1, "count": 6}]}}},
        {"account": "lab", "user": "nobody", "max": {"jobs": {"active": {"infinite": true}}}},
    ]);
    root.post(&path("associations"), &json!({"associations": associations}));
    let expected = "lab||root|1|cpu=6||fast,normal\nlab|nobody||1|||fast,normal\n\
                    sub||lab|1|||fast,normal\nsub|daemon||5|||normal";
    assert_eq!(tree(&cluster), expected);
    cluster.sh_as("daemon", "sbatch -q fast --wrap true").refused("Invalid qos");

    for (route, command, key) in [
        ("associations?user=daemon", "sacctmgr --json show assoc user=daemon", "associations"),
        ("users?with_assocs=true", "sacctmgr --json show user withassoc", "users"),
        ("accounts?WithAssociations=true", "sacctmgr --json show account withassoc", "accounts"),
        ("qos", "sacctmgr --json show qos", "qos"),
    ] {
        let answer = root.get(&path(route));
        let printed: Value = serde_json::from_str(&cluster.out(command)).unwrap();
        assert_eq!(answer[key], printed[key], "{route}");
        assert_eq!(root.post(&path(key), &answer)["warnings"], json!([]), "{route}");
    }
    assert_eq!(tree(&cluster), expected);
    let shares = root.get("/slurm/v0.0.45/shares?accounts=sub&users=daemon");
    assert_eq!(column(&shares["shares"]["shares"], "name"), ["sub", "daemon"]);

    let half_bad = json!({"associations": [{"account": "lab", "user": "bin"}, {"account": "lab", "qos": ["none"]}]});
    root.is_refused("POST", &path("associations"), Some(&half_bad.to_string()), 400, "bad qos");
    let misspelt = json!({"associations": [{"account": "lab", "max": {"jobs": {"activ": 1}}}]});
    root.is_refused("POST", &path("associations"), Some(&misspelt.to_string()), 400, "mean max.jobs.active?");
    for (route, words) in [
        ("associations", "No conditions"),
        ("associations?account=lab&user=", "user is empty"),
        ("associations?usr=daemon", "usr is not supported"),
        ("association?account=sub", "2 associations would be deleted"),
        ("user/daemon,nobody", "not one name"),
    ] {
        root.is_refused("DELETE", &path(route), None, 400, words);
    }
    assert_eq!(tree(&cluster), expected);

    root.post(
        &path("wckeys"),
        &json!({"wckeys": [{"name": "one", "user": "nobody"}, {"name": "two", "user": "nobody"}]}),
    );
    let second = &root.get(&path("wckeys?name=two&user=nobody"))["wckeys"][0];
    assert_eq!(delete(&root, &format!("wckey/{}", second["id"]))["deleted_wckeys"], json!(["two"]));
    assert_eq!(column(&root.get(&path("user/nobody"))["users"][0]["wckeys"], "name"), ["one"]);
    cluster.out("await_state $(submit --wrap true) COMPLETED");
    let amendment = json!({"comment": {"job": "checked"}, "derived_exit_code": {"return_code": 3}});
    assert_eq!(root.post(&path("job/1"), &amendment)["results"].as_array().unwrap().len(), 1);
    assert_eq!(cluster.out("sacct -nXP -j 1 -o comment,derivedexitcode"), "checked|3:0");

    let removed = delete(&root, "association?account=sub&user=daemon");
    assert!(removed["removed_associations"][0].as_str().unwrap().ends_with("U = daemon"));
    assert_eq!(delete(&root, "user/nobody")["removed_users"], json!(["nobody"]));
    assert_eq!(delete(&root, "account/lab")["removed_accounts"], json!(["lab"]));
    assert_eq!(delete(&root, "qos/fast")["removed_qos"], json!(["fast"]));
    assert_eq!(delete(&root, "qos/fast")["removed_qos"], json!([]));
    assert_eq!(column(&root.get(&path("accounts"))["accounts"], "name"), ["root"]);
}

#[test]
fn callers_see_and_change_only_what_sacctmgr_lets_them() {
    if !have_root() || !have_program("curl") {
        return;
    }
    let (cluster, url) = tiny("PrivateData=accounts,users,usage", "");
    let cluster = cluster.start();
    cluster.out("sacctmgr -i add account lab,secret; sacctmgr -i add user nobody account=lab");
    cluster.out("sacctmgr -i add user daemon account=secret");
    let nobody = Visitor::signed_in(&cluster, &url, "nobody");
    let lists = ["accounts?WithAssociations=true", "users?with_assocs=true", "associations", "config", "user/daemon"];
    for route in lists.map(path).into_iter().chain(["/slurm/v0.0.45/shares".to_owned()]) {
        let text = nobody.text(&route);
        assert!(!text.contains("secret") && !text.contains("daemon"), "{route}: {text}");
    }
    let joining = |account: &str| json!({"associations": [{"account": account, "user": "bin"}]});
    let promotion = json!({"users": [{"name": "nobody", "administrator_level": ["Administrator"]}]}).to_string();
    nobody.is_refused("POST", &path("associations"), Some(&joining("lab").to_string()), 403, "");

    let coordinated = json!({"accounts": [{"name": "lab", "coordinators": [{"name": "nobody"}]}]});
    nobody.is_refused("POST", &path("accounts"), Some(&coordinated.to_string()), 403, "");
    Visitor::signed_in(&cluster, &url, "root").post(&path("accounts"), &coordinated);
    nobody.post(&path("associations"), &joining("lab"));
    nobody.is_refused("POST", &path("associations"), Some(&joining("secret").to_string()), 403, "");
    nobody.is_refused("POST", &path("users"), Some(&promotion), 403, "");
    nobody.is_refused("POST", &path("qos"), Some(r#"{"qos": [{"name": "mine"}]}"#), 403, "");
    nobody.is_refused("DELETE", &path("account/secret"), None, 403, "");
    let members = cluster.out("sacctmgr -nP show user format=user,defaultaccount,adminlevel | grep -v ^root");
    assert_eq!(members, "bin|lab|None\ndaemon|secret|None\nnobody|lab|None");
}

#[test]
fn a_posted_user_gains_wckeys() {
    if !have_root() || !have_program("curl") {
        return;
    }
    let (cluster, url) = tiny("AccountingStorageEnforce=wckeys", "");
    let cluster = cluster.start();
    let root = Visitor::signed_in(&cluster, &url, "root");
    for (default, key) in [(json!({"account": "root"}), "one"), (json!({"wckey": "two"}), "two")] {
        let user = json!({"name": "daemon", "default": default, "wckeys": [{"name": key}]});
        root.post(&path("users"), &json!({"users": [user]}));
    }
    let user = &root.get(&path("user/daemon"))["users"][0];
    assert_eq!(user["default"]["wckey"], "two");
    assert_eq!(column(&user["wckeys"], "name"), ["one", "two"]);
    let name = cluster.out("sacctmgr -nP show cluster format=cluster");
    assert_eq!(column(&user["wckeys"], "cluster"), [name.as_str(); 2]);
}
