//! Node states in sinfo's words, and its `--states` filter.

use proto::query::{BaseState, NodeFlag, NodeInfo, NodeState};
use strum::VariantArray;

use crate::failure::Failure;

pub(super) fn is_busy(state: &NodeState) -> bool {
    matches!(state.base, BaseState::Allocated | BaseState::Mixed) || state.has(NodeFlag::Completing)
}

/// Whether its unused CPUs count as "other" rather than as idle.
pub(super) fn is_closed(state: &NodeState) -> bool {
    state.base == BaseState::Down || state.has(NodeFlag::Drain)
}

/// The state in full and in short, such as `draining` and `drng`.
fn words(state: &NodeState) -> (&'static str, &'static str) {
    let has = |flag| state.has(flag);
    let is_due_to_reboot = has(NodeFlag::RebootRequested) || has(NodeFlag::RebootIssued);
    let has_work = matches!(state.base, BaseState::Allocated | BaseState::Mixed);
    match state.base {
        _ if is_due_to_reboot && !has_work => ("reboot", "boot"),
        _ if has(NodeFlag::Fail) && is_busy(state) => ("failing", "failg"),
        _ if has(NodeFlag::Fail) => ("fail", "fail"),
        _ if has(NodeFlag::Drain) && is_busy(state) => ("draining", "drng"),
        _ if has(NodeFlag::Drain) => ("drained", "drain"),
        BaseState::Down => ("down", "down"),
        BaseState::Allocated => ("allocated", "alloc"),
        _ if has(NodeFlag::Completing) => ("completing", "comp"),
        BaseState::Mixed => ("mixed", "mix"),
        _ if has(NodeFlag::Maintenance) => ("maint", "maint"),
        BaseState::Idle if has(NodeFlag::Reserved) => ("reserved", "resv"),
        BaseState::Idle if has(NodeFlag::Planned) => ("planned", "plnd"),
        BaseState::Idle => ("idle", "idle"),
        BaseState::Future => ("future", "futr"),
        BaseState::Unknown => ("unknown", "unk"),
    }
}

/// The word, and a mark for the first flag that the word does not tell.
pub(super) fn text(state: &NodeState, compact: bool) -> String {
    let (long, short) = words(state);
    let marks = [
        (NodeFlag::Maintenance, "$", long != "maint"),
        (NodeFlag::RebootIssued, "^", true),
        (NodeFlag::RebootRequested, "@", long != "reboot"),
        (NodeFlag::PoweringUp, "#", true),
        (NodeFlag::PoweringDown, "%", true),
        (NodeFlag::PoweredDown, "~", true),
        (NodeFlag::PowerDown, "!", true),
        (NodeFlag::NotResponding, "*", true),
        (NodeFlag::Completing, "+", long == "allocated"),
        (NodeFlag::Planned, "-", long == "mixed"),
    ];
    let mark = marks.iter().find(|(flag, _, untold)| *untold && state.has(*flag)).map_or("", |(_, mark, _)| mark);
    [if compact { short } else { long }, mark].concat()
}

/// Sorted from high to low, as sinfo does by default, states that need attention come first and `down` last.
pub(super) fn rank(state: &NodeState) -> i64 {
    use NodeFlag::*;
    let rising = [
        Reserved,
        Drain,
        Completing,
        NotResponding,
        PoweredDown,
        Fail,
        PoweringUp,
        Maintenance,
        RebootRequested,
        PoweringDown,
        RebootIssued,
        Planned,
        PowerDown,
    ];
    let flags: i64 = (0..).zip(rising).filter(|(_, flag)| state.has(*flag)).map(|(place, _)| 1 << place).sum();
    flags * BaseState::VARIANTS.len() as i64 + state.base as i64
}

type Test = fn(&NodeInfo) -> bool;

/// Each state's names, the usual one first.
const TESTS: &[(&str, Test)] = &[
    ("idle", |node| node.state.base == BaseState::Idle),
    ("mixed,mix", |node| node.state.base == BaseState::Mixed),
    ("allocated,alloc", |node| matches!(node.state.base, BaseState::Allocated | BaseState::Mixed)),
    ("completing,comp", |node| node.state.has(NodeFlag::Completing)),
    ("planned,plnd", |node| node.state.has(NodeFlag::Planned)),
    ("reserved,resv", |node| node.state.has(NodeFlag::Reserved)),
    ("maint,maintenance", |node| node.state.has(NodeFlag::Maintenance)),
    ("drain", |node| node.state.has(NodeFlag::Drain)),
    ("draining,drng", |node| node.state.has(NodeFlag::Drain) && is_busy(&node.state)),
    ("drained", |node| node.state.has(NodeFlag::Drain) && !is_busy(&node.state)),
    ("fail", |node| node.state.has(NodeFlag::Fail)),
    ("failing,failg", |node| node.state.has(NodeFlag::Fail) && is_busy(&node.state)),
    ("down", |node| node.state.base == BaseState::Down),
    ("no_respond,not_responding", |node| node.state.has(NodeFlag::NotResponding)),
    ("unknown,unk", |node| node.state.base == BaseState::Unknown),
    ("future,futr", |node| node.state.base == BaseState::Future),
    ("cloud", |node| node.state.has(NodeFlag::Cloud)),
    ("dynamic_norm,dynamic", |node| node.state.has(NodeFlag::Dynamic)),
    ("power_down", |node| node.state.has(NodeFlag::PowerDown)),
    ("powering_down", |node| node.state.has(NodeFlag::PoweringDown)),
    ("powered_down", |node| node.state.has(NodeFlag::PoweredDown)),
    ("powering_up,power_up", |node| node.state.has(NodeFlag::PoweringUp)),
    ("reboot_requested,reboot", |node| node.state.has(NodeFlag::RebootRequested)),
    ("reboot_issued,reboot^", |node| node.state.has(NodeFlag::RebootIssued)),
    ("all", |_| true),
    // Scripts name these states of Slurm's, which no node here is ever in.
    ("perfctrs,npc,blocked,inval,invalid_reg,error,err", |_| false),
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    TESTS.iter().take_while(|(names, _)| *names != "all").filter_map(|(names, _)| names.split(',').next())
}

/// Any of the groups must hold, and every test within it.
pub(super) struct Filter(Vec<Vec<(Test, bool)>>);

impl Filter {
    /// Commas separate choices, `&` or `+` joins states that must all hold, and `~` or `!` before a state negates it.
    pub fn parse(text: &str) -> Result<Self, Failure> {
        let test = |word: &str| {
            let name = word.trim().trim_start_matches(['~', '!']);
            let found = TESTS.iter().find(|(names, _)| names.split(',').any(|own| own.eq_ignore_ascii_case(name)));
            found.map(|(_, test)| (*test, !word.trim().starts_with(['~', '!']))).ok_or_else(|| {
                Failure::error(format!("Bad state string: \"{word}\""))
                    .and_error(format!("valid states: {}", names().collect::<Vec<_>>().join(",")))
            })
        };
        let groups =
            text.split(',').filter(|group| !group.is_empty()).map(|group| group.split(['&', '+']).map(test).collect());
        groups.collect::<Result<_, _>>().map(Self)
    }

    pub fn admits(&self, node: &NodeInfo) -> bool {
        self.0.is_empty() || self.0.iter().any(|group| group.iter().all(|(test, wanted)| test(node) == *wanted))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(base: BaseState, flags: &[NodeFlag]) -> NodeState {
        NodeState { base, flags: flags.to_vec() }
    }

    #[test]
    fn states_have_slurms_words_and_order() {
        use {BaseState::*, NodeFlag::*};
        let falling = [
            (state(Down, &[Drain, RebootIssued]), "reboot^", "boot^"),
            (state(Mixed, &[Drain, RebootRequested]), "draining@", "drng@"),
            (state(Mixed, &[RebootRequested]), "mixed@", "mix@"),
            (state(Idle, &[RebootRequested]), "reboot", "boot"),
            (state(Idle, &[Maintenance]), "maint", "maint"),
            (state(Idle, &[PoweringUp]), "idle#", "idle#"),
            (state(Idle, &[Cloud, PoweredDown]), "idle~", "idle~"),
            (state(Down, &[NotResponding]), "down*", "down*"),
            (state(Allocated, &[Completing]), "allocated+", "alloc+"),
            (state(Idle, &[Completing]), "completing", "comp"),
            (state(Mixed, &[Drain]), "draining", "drng"),
            (state(Idle, &[Drain]), "drained", "drain"),
            (state(Idle, &[Reserved]), "reserved", "resv"),
            (state(Mixed, &[]), "mixed", "mix"),
            (state(Allocated, &[]), "allocated", "alloc"),
            (state(Idle, &[]), "idle", "idle"),
            (state(Down, &[]), "down", "down"),
        ];
        for (state, long, short) in &falling {
            assert_eq!([text(state, false), text(state, true)], [*long, *short]);
        }
        assert!(falling.is_sorted_by(|a, b| rank(&a.0) > rank(&b.0)));
    }

    #[test]
    fn filters_combine_states() {
        let node = NodeInfo { state: state(BaseState::Idle, &[NodeFlag::Drain]), ..NodeInfo::default() };
        for (text, expected) in [
            ("", true),
            ("down,DRAINED", true),
            ("draining", false),
            ("idle&drain", true),
            ("idle+~drain", false),
            ("!down", true),
        ] {
            assert_eq!(Filter::parse(text).unwrap().admits(&node), expected, "{text}");
        }
        assert!(Filter::parse("idle,asleep").is_err());
    }
}
