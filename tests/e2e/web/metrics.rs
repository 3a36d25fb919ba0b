use harness::{have_program, repository, wait_until};

use super::{Visitor, http};
use crate::devices::rig::{Rig, node};

#[test]
fn metrics_pass_promtool_and_have_all_that_the_dashboard_and_the_alerts_use() {
    if !have_program("curl") || !have_program("promtool") {
        return;
    }
    let (table, url) = http();
    let mut rig = Rig::prepare(node("gpu:4,shard:16", "AutoDetect=nvml", &table), 4);
    rig.set(0, &[("utilization", "70"), ("name", r#"'an "odd" \ name'"#)]);
    let rig = rig.started();
    rig.hold("-G2");
    rig.hold("--gres=shard:1");
    rig.out("trestle gpus drain g1:3 --reason=loud; submit --hold -G2 --array=1-3 --wrap true");
    rig.out("sacctmgr -i add account vision GuaranteedTRES=gres/gpu=4");
    let (visitor, mut text) = (Visitor::anonymous(&rig, &url), String::new());
    let expected = [
        r#"state="free"} 0"#,
        r#"state="allocated"} 1"#,
        r#"state="allocated_idle"} 1"#,
        r#"state="shared"} 1"#,
        r#"state="unhealthy"} 1"#,
        r#"trestle_gpu_utilization_ratio{node="g1",gpu="0"} 0.7"#,
        r#"trestle_gpu_allocated_ratio{node="g1",gpu="2"} 0.25"#,
        r#"trestle_gpu_healthy{node="g1",gpu="3"} 0"#,
        r#"trestle_jobs{partition="main",state="running"} 2"#,
        r#"trestle_pending_jobs{reason="JobHeldUser"} 3"#,
        r#"trestle_account_share{account="vision",tres="gres/gpu"} 3"#,
        r#"trestle_account_lent{account="vision",tres="gres/gpu"} 2"#,
        r#"trestle_pending_gpus{partition="main"} 6"#,
    ];
    wait_until("the metrics", || {
        text = visitor.text("/metrics");
        let lines: Vec<_> = text.lines().filter(|line| !line.starts_with("trestle_nodes")).collect();
        expected.iter().all(|end| lines.iter().any(|line| line.ends_with(end)))
    });
    rig.write("work/metrics", &text);
    let [rules, dashboard] = ["alerts.yml", "dashboard.json"].map(|name| repository("etc/monitoring").join(name));
    rig.out(&format!("promtool check metrics <metrics; promtool check rules {}", rules.display()));
    for name in rig.out(&format!("grep -oh 'trestle_[a-z_]*' {} {}", rules.display(), dashboard.display())).lines() {
        assert!(text.contains(&format!("\n{name} ")) || text.contains(&format!("\n{name}{{")), "{name}");
    }

    let dashboard: serde_json::Value = serde_json::from_str(&std::fs::read_to_string(dashboard).unwrap()).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let queries = targets.map(|target| target["expr"].as_str().unwrap().replace("$__rate_interval", "5m"));
    let as_rules: Vec<_> =
        queries.enumerate().map(|(n, expr)| serde_json::json!({"record": format!("q{n}"), "expr": expr})).collect();
    rig.write("work/queries.yml", &serde_json::json!({"groups": [{"name": "g", "rules": as_rules}]}).to_string());
    rig.out("promtool check rules queries.yml");
    assert!(!visitor.text("/metrics?gpus=totals").contains("trestle_gpu_"));
}
