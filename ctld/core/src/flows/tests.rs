use proto::node::Registration;

use super::{registration, restore};
use crate::owners::Owners;
use crate::saved::Saved;
use crate::testing::{self, NOW, config};
use crate::timers::Timer;

const JOINED: u32 = 2;

/// Saves power after a minute, and has a node that `slurmd -Z` made.
fn with_dynamic_node(more: &str) -> Owners {
    let config = config(&format!("SuspendProgram=/off\nResumeProgram=/on\nSuspendTime=60\nMaxNodeCount=3\n{more}"));
    let mut core = restore::build(config, Saved::default(), NOW * 1000).unwrap();
    registration::register(&mut core, 1, Registration { dynamic: Some(String::new()), ..testing::registration("d1") });
    assert_eq!(core.nodes.id_of("d1"), Some(JOINED));
    core
}

#[test]
fn a_node_that_joins_has_the_suspend_time_of_its_partition() {
    let core = with_dynamic_node("PartitionName=patient Nodes=ALL SuspendTime=600");
    assert_eq!(core.cx.timers.get(Timer::Power(JOINED)), Some(NOW + 600));
}

#[test]
fn a_node_that_joins_an_excepted_partition_stays_up() {
    let mut core = with_dynamic_node("SuspendExcParts=main");
    assert_eq!(core.nodes.power_timer_fired(&mut core.cx, JOINED), None);
}
