use proto::trigger::{Trigger, TriggerEvent};

use super::Triggers;
use crate::context::Context;
use crate::io::Effect;
use crate::timers::Timer;

fn on_reconfig(offset: i32, is_permanent: bool) -> Trigger {
    Trigger {
        events: vec![TriggerEvent::Reconfig],
        offset,
        is_permanent,
        program: "/hook".into(),
        ..Trigger::default()
    }
}

fn arguments(cx: &Context) -> Vec<&str> {
    let mut arguments = Vec::new();
    for effect in &cx.output.effects {
        if let Effect::Trigger { argument, .. } = effect {
            arguments.push(argument.as_str());
        }
    }
    arguments
}

#[test]
fn news_that_comes_within_the_offset_joins_the_first() {
    let mut cx = Context::at(0);
    let mut triggers = Triggers::default();
    let id = triggers.set(&mut cx, on_reconfig(30, true));
    triggers.note(&mut cx, id, "n10", 5);
    triggers.note(&mut cx, id, "n9", 20);
    assert_eq!(cx.timers.get(Timer::Trigger(id)), Some(35));
    triggers.fire(&mut cx, id);
    assert_eq!(arguments(&cx), ["n[9-10]"]);
    assert_eq!(cx.timers.get(Timer::Trigger(id)), None);
}

#[test]
fn a_program_that_sets_its_trigger_again_misses_nothing() {
    let mut cx = Context::at(0);
    let mut triggers = Triggers::default();
    let first = triggers.set(&mut cx, on_reconfig(0, false));
    triggers.happened(&mut cx, TriggerEvent::Reconfig);
    triggers.fire(&mut cx, first);
    triggers.happened(&mut cx, TriggerEvent::Reconfig);
    let second = triggers.set(&mut cx, on_reconfig(0, false));
    assert_eq!(triggers.keys().collect::<Vec<_>>(), [&second]);
    assert_eq!(cx.timers.get(Timer::Trigger(second)), Some(0));
}
