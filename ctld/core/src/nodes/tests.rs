use proto::node::Registration;
use proto::{Caller, JobKey};
use select_tres::Status;

use super::{Nodes, PowerEvent};
use crate::context::Context;
use crate::io::{Effect, PowerProgram};
use crate::model::{Power, Service};
use crate::saved::Saved;
use crate::testing::{NOW, config, context, registration, words};

/// With n1 registered.
fn nodes(more: &str) -> (Nodes, Context) {
    let mut cx = context();
    let mut nodes = Nodes::new(&mut cx, config(more), &mut Saved::default());
    nodes.register(&mut cx, 1, &registration("n1"), false).unwrap();
    (nodes, cx)
}

fn status(nodes: &Nodes, name: &str) -> Status {
    nodes.status(nodes.named(name).unwrap())
}

fn update(nodes: &mut Nodes, cx: &mut Context, text: &str) -> Result<(), proto::Refusal> {
    let (update, names) = nodes.read_update(&words(text))?;
    for (index, name) in names.iter().enumerate() {
        let node = nodes.check_update(&update, name, index)?;
        nodes.update(cx, &Caller::default(), &update, node);
    }
    Ok(())
}

#[test]
fn a_node_takes_work_while_its_daemon_is_connected() {
    let (mut nodes, mut cx) = nodes("");
    assert_eq!([status(&nodes, "n1"), status(&nodes, "n2")], [Status::Up, Status::Unavailable]);
    nodes.take_changes();
    assert_eq!(nodes.close_session(&mut cx, 1), Some(0));
    assert_eq!(status(&nodes, "n1"), Status::Unavailable);
    assert_eq!(Vec::from_iter(nodes.take_changes().status), [0]);
}

#[test]
fn a_daemon_that_slurm_conf_does_not_list_is_turned_away() {
    let (mut nodes, mut cx) = nodes("");
    assert!(nodes.register(&mut cx, 2, &registration("other"), false).is_none());
    assert!(matches!(cx.output.effects.last(), Some(Effect::Disconnect(2))));
}

#[test]
fn a_node_that_has_rebooted_unasked_is_down() {
    let (mut nodes, mut cx) = nodes("");
    let arrival = nodes.register(&mut cx, 2, &Registration { boot_time: NOW, ..registration("n1") }, false).unwrap();
    assert!(arrival.has_rebooted);
    assert_eq!(nodes.named("n1").unwrap().service, Service::Down);
}

#[test]
fn a_drain_needs_a_reason_and_lasts_until_the_node_is_resumed() {
    let (mut nodes, mut cx) = nodes("");
    assert!(update(&mut nodes, &mut cx, "NodeName=n1 State=DRAIN").is_err());
    update(&mut nodes, &mut cx, "NodeName=n1 State=DRAIN Reason=fan").unwrap();
    assert_eq!(status(&nodes, "n1"), Status::Unavailable);
    update(&mut nodes, &mut cx, "NodeName=n1 State=RESUME").unwrap();
    assert_eq!(status(&nodes, "n1"), Status::Up);
}

#[test]
fn leftovers_keep_work_away_until_the_last_is_gone() {
    let (mut nodes, mut cx) = nodes("");
    let attempts = [0, 1].map(|attempt| JobKey { job: 7, attempt });
    for attempt in attempts {
        nodes.end_leftover(&mut cx, 0, attempt);
    }
    assert!(!nodes.leftover_gone(0, attempts[0]));
    assert_eq!(status(&nodes, "n1"), Status::Unavailable);
    assert!(nodes.leftover_gone(0, attempts[1]));
    assert_eq!(status(&nodes, "n1"), Status::Up);
}

#[test]
fn idle_nodes_are_powered_down_at_the_rate_that_is_set() {
    let (mut nodes, mut cx) = nodes("SuspendProgram=/off\nResumeProgram=/on\nSuspendTime=60\nSuspendRate=1");
    for id in [0, 1] {
        assert_eq!(nodes.power_timer_fired(&mut cx, id), Some(PowerEvent::PoweringDown));
    }
    assert_eq!(nodes.named("n2").unwrap().power, Power::PoweringDown);
    for expected in ["n1", "n2"] {
        cx.output.effects.clear();
        nodes.run_power_programs(&mut cx);
        let [Effect::Power { program: PowerProgram::Suspend, nodelist, .. }] = &cx.output.effects[..] else { panic!() };
        assert_eq!(nodelist, expected);
        cx.now += 60;
    }
}

#[test]
fn energy_is_booked_at_the_power_last_reported() {
    use proto::device::{DeviceReport, LiveUse, NodeReport};

    let (nodes, _) = nodes("");
    let mut node = crate::model::Node::clone(nodes.named("n1").unwrap());
    for (seconds, watts) in [(0, 100), (10, 300), (12, 50)] {
        let card = DeviceReport {
            live: Some(LiveUse { power_watts: Some(watts), ..LiveUse::default() }),
            ..DeviceReport::default()
        };
        let report = NodeReport { devices: vec![card.clone(), card], ..NodeReport::default() };
        node.take_report(report.into(), NOW + seconds);
    }
    assert_eq!((node.energy.since, node.energy.until, node.energy.joules), (NOW, NOW + 12, 3200));
}
