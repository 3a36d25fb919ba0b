use proto::control::{Entity, Verb};
use proto::node::{FromNode, Registration, StepEnd, ToNode};
use proto::{Caller, JobKind, JobOptions, Resources, StepRequest, Submission};

use super::{admin, late_ends, node_messages, registration, restore, submit};
use crate::io::Effect;
use crate::owners::Owners;
use crate::saved::Saved;
use crate::testing::{self, NOW, config, words};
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

#[test]
fn a_node_is_not_left_completing_when_its_loss_ends_a_job_that_had_no_kill() {
    let core = &mut restore::build(config(""), Saved::default(), NOW * 1000).unwrap();
    for (name, session) in [("n1", 1), ("n2", 2)] {
        registration::register(core, session, testing::registration(name));
    }
    let root = Caller { user: "root".into(), ..Caller::default() };
    let srun = Submission {
        kind: JobKind::Run,
        resources: Resources { min_nodes: Some(2), ..Resources::default() },
        options: JobOptions { no_kill: true, ..JobOptions::default() },
        step: Some(Box::new(StepRequest { whole_job: true, ..StepRequest::default() })),
        ..Submission::default()
    };
    submit::submit(core, 1, &root, srun, None);
    let step = core.steps.iter().next().unwrap().key;
    late_ends::step_ended(core, 0, StepEnd { step, ..StepEnd::default() });
    admin::administer(core, &root, Verb::Update, Entity::Node, &words("NodeName=n2 State=DOWN Reason=fan")).unwrap();

    assert!(core.jobs.get(step.job.job).unwrap().has_ended());
    let node = core.nodes.named("n2").unwrap();
    assert_eq!((node.jobs.len(), node.completing), (0, 0));
}

#[test]
fn a_node_that_has_released_a_job_is_not_told_to_end_it() {
    let core = &mut restore::build(config(""), Saved::default(), NOW * 1000).unwrap();
    registration::register(core, 1, testing::registration("n1"));
    registration::register(core, 2, testing::registration("n2"));
    let root = Caller { user: "root".into(), ..Caller::default() };
    let srun = Submission {
        kind: JobKind::Run,
        resources: Resources { nodelist: Some("n1".into()), ..Resources::default() },
        step: Some(Box::new(StepRequest { whole_job: true, ..StepRequest::default() })),
        ..Submission::default()
    };
    submit::submit(core, 1, &root, srun, None);
    let step = core.steps.iter().next().unwrap().key;
    let is_told = |core: &Owners| {
        core.cx.output.effects.iter().any(|effect| matches!(effect, Effect::Node(_, ToNode::EndJob { .. })))
    };

    late_ends::step_ended(core, 0, StepEnd { step, ..StepEnd::default() });
    assert!(is_told(core));
    node_messages::receive(core, 1, FromNode::JobReleased { job: step.job, epilog_failure: None });
    assert!(!is_told(core));
}
