//! The fields of sinfo's lines.

use conf::hostlist;
use itertools::Itertools;
use proto::query::{NodeInfo, NodeState};

use super::group::Splits::{Always, IfExact, Never, Partition};
use super::group::{Group, Splits};
use super::state;
use crate::query::cell::{Cell, NOT_APPLICABLE, NULL};
use crate::query::format::{Field, Row};

impl Group {
    /// Text that all the nodes have in common, or else a word for none.
    fn shared(&self, text: fn(&NodeInfo) -> &str, absent: &'static str) -> Cell<'_> {
        Cell::or(self.nodes.first().map_or("", |node| text(node)), absent)
    }

    fn joined(&self, list: fn(&NodeInfo) -> &[String]) -> Cell<'_> {
        let list = self.nodes.first().map_or(&[][..], |node| list(node));
        if list.is_empty() { Cell::text(NULL) } else { Cell::text(list.join(",")) }
    }

    fn hosts(&self, name: fn(&NodeInfo) -> &str) -> Cell<'_> {
        Cell::Hosts(hostlist::compress_sorted(self.nodes.iter().map(|node| name(node))).into())
    }

    fn least_text(&self, figure: fn(&NodeInfo) -> u64) -> (u64, String) {
        let (least, greatest) = self.range(|node| Some(figure(node))).unwrap_or_default();
        (least, format!("{least}{}", if least == greatest { "" } else { "+" }))
    }

    /// `4`, or `4+` if some nodes have more.
    fn least(&self, figure: fn(&NodeInfo) -> u64) -> Cell<'_> {
        let (least, text) = self.least_text(figure);
        ranked(least, text)
    }

    /// `4`, or `4-8`.
    fn span(&self, figure: fn(&NodeInfo) -> Option<u64>, show: fn(u64) -> String) -> Cell<'_> {
        match self.range(figure) {
            None => Cell::last(NOT_APPLICABLE),
            Some((least, greatest)) if least == greatest => ranked(least, show(least)),
            Some((least, greatest)) => ranked(least, format!("{}-{}", show(least), show(greatest))),
        }
    }

    fn layout(&self) -> Cell<'_> {
        let figures: [fn(&NodeInfo) -> u64; 3] =
            [|node| node.sockets.into(), |node| node.cores_per_socket.into(), |node| node.threads_per_core.into()];
        Cell::text(figures.map(|figure| self.least_text(figure).1).join(":"))
    }

    fn state(&self, text: fn(&NodeState) -> String) -> Cell<'_> {
        let Some(node) = self.nodes.first() else { return Cell::Ranked(-1, "n/a".into()) };
        Cell::Ranked(state::rank(&node.state), text(&node.state).into())
    }

    fn with_reason(&self) -> Option<&NodeInfo> {
        self.nodes.first().map(|node| &**node).filter(|node| node.reason_time.is_some())
    }

    fn marked_name(&self) -> Cell<'_> {
        Cell::text([self.partition.name.as_str(), if self.partition.is_default { "*" } else { "" }].concat())
    }

    fn job_size(&self) -> Cell<'_> {
        let least = self.partition.min_nodes.max(1);
        let text = match self.partition.max_nodes {
            None => format!("{least}-infinite"),
            Some(most) if most == least => least.to_string(),
            Some(most) => format!("{least}-{most}"),
        };
        Cell::Ranked(self.partition.max_nodes.map_or(i64::MAX, i64::from), text.into())
    }
}

fn ranked(rank: u64, text: String) -> Cell<'static> {
    Cell::Ranked(rank.try_into().unwrap_or(i64::MAX), text.into())
}

fn slashed(counts: &[u64]) -> Cell<'static> {
    ranked(counts[0], counts.iter().join("/"))
}

impl Row for Group {
    type Tag = Splits;
    const NOUN: &'static str = "node";
    const DURATIONS_OVERFLOW: bool = false;
    const FIELDS: &'static [Field<Self>] = FIELDS;
}

const FIELDS: &[Field<Group>] = &[
    Field::new("P,Partition", "PARTITION", Partition, Group::marked_name)
        .sorted_by(|group| Cell::text(&group.partition.name)),
    Field::new("R,PartitionName", "PARTITION", Partition, |group| Cell::text(&group.partition.name)),
    Field::new("#P", "ORDER", Partition, |group| Cell::number(group.place)),
    Field::new("a,Available", "AVAIL", Always, |group| Cell::text(group.partition.state.to_lowercase())),
    Field::new("l,Time", "TIMELIMIT", Always, |group| Cell::minutes_or(group.partition.max_time, "infinite")),
    Field::new("L,DefaultTime", "DEFAULTTIME", Always, |group| Cell::minutes_or(group.partition.default_time, "n/a")),
    Field::new("s,Size", "JOB_SIZE", Always, Group::job_size),
    Field::new("r,Root", "ROOT", Always, |group| Cell::text(if group.partition.root_only { "yes" } else { "no" })),
    Field::new("h,OverSubscribe", "OVERSUBSCRIBE", Always, |group| Cell::text(&group.partition.oversubscribe)),
    Field::new("g,Groups", "GROUPS", Always, |group| Cell::or(&group.partition.allow_groups, "all")),
    Field::new("S,AllocNodes", "ALLOCNODES", Always, |group| Cell::or(&group.partition.alloc_nodes, "all")),
    Field::new("B,MaxCPUsPerNode", "MAX_CPUS_PER_NODE", Always, |group| {
        Cell::number_or(group.partition.max_cpus_per_node, "UNLIMITED")
    }),
    Field::new("M,PreemptMode", "PREEMPT_MODE", Always, |group| Cell::text(&group.partition.preempt_mode)),
    Field::new("I,PriorityJobFactor", "PRIO_JOB_FACTOR", Always, |group| {
        Cell::number(group.partition.priority_job_factor)
    }),
    Field::new("p,PriorityTier,Priority", "PRIO_TIER", Always, |group| Cell::number(group.partition.priority_tier)),
    Field::new("V,Cluster", "CLUSTER", Never, |group| Cell::text(&*group.cluster)),
    Field::new("N,NodeList", "NODELIST", Never, |group| group.hosts(|node| &node.name)),
    Field::new("n,NodeHost", "HOSTNAMES", Always, |group| group.hosts(|node| &node.hostname)),
    Field::new("o,NodeAddr", "NODE_ADDR", Always, |group| group.hosts(|node| &node.address)),
    Field::new("Port", "PORT", IfExact, |group| group.least(|node| node.port.into())),
    Field::new("D,Nodes", "NODES", Never, |group| Cell::number(group.nodes.len())),
    Field::new("A,NodeAI", "NODES(A/I)", Never, |group| slashed(&group.node_counts()[..2])),
    Field::new("F,NodeAIOT", "NODES(A/I/O/T)", Never, |group| slashed(&group.node_counts())),
    Field::new("t,StateCompact", "STATE", Always, |group| group.state(|own| state::text(own, true))),
    Field::new("T,StateLong", "STATE", Always, |group| group.state(|own| state::text(own, false))),
    Field::new("StateComplete", "STATECOMPLETE", Always, |group| {
        group.state(|own| own.names().join("+").to_lowercase())
    }),
    Field::new("E,Reason", "REASON", Always, |group| group.shared(|node| &node.reason, "none")),
    Field::new("H,TimeStamp", "TIMESTAMP", Always, |group| {
        Cell::time_or(group.with_reason().and_then(|node| node.reason_time), "Unknown")
    }),
    Field::new("u,User", "USER", Always, |group| group.shared(|node| &node.reason_user, "Unknown")),
    Field::new("U,UserLong", "USER", Always, |group| {
        Cell::text(
            group.with_reason().map_or("Unknown".into(), |node| format!("{}({})", node.reason_user, node.reason_uid)),
        )
    }),
    Field::new("i,Reservation", "RESERVATION", Always, |group| group.shared(|node| &node.reservation, "")),
    Field::new("Comment", "COMMENT", Always, |group| group.shared(|node| &node.comment, NULL)),
    Field::new("Extra", "EXTRA", Always, |group| group.shared(|node| &node.extra, NULL)),
    Field::new("v,Version", "VERSION", Always, |group| group.shared(|node| &node.version, NOT_APPLICABLE)),
    Field::new("c,CPUs", "CPUS", IfExact, |group| group.least(|node| node.cpus.into())),
    Field::new("C,CPUsState", "CPUS(A/I/O/T)", Never, |group| slashed(&group.cpu_counts())),
    Field::new("O,CPUsLoad", "CPU_LOAD", IfExact, |group| {
        group.span(|node| node.load.map(u64::from), |load| format!("{}.{:02}", load / 100, load % 100))
    }),
    Field::new("X,Sockets", "SOCKETS", IfExact, |group| group.least(|node| node.sockets.into())),
    Field::new("Y,Cores", "CORES", IfExact, |group| group.least(|node| node.cores_per_socket.into())),
    Field::new("Z,Threads", "THREADS", IfExact, |group| group.least(|node| node.threads_per_core.into())),
    Field::new("z,SocketCoreThread", "S:C:T", IfExact, Group::layout),
    Field::new("m,Memory", "MEMORY", IfExact, |group| group.least(|node| node.memory_mb)),
    Field::new("AllocMem", "ALLOCMEM", Always, |group| group.least(|node| node.allocated_memory_mb)),
    Field::new("e,FreeMem", "FREE_MEM", IfExact, |group| {
        group.span(|node| node.free_memory_mb, |size| size.to_string())
    }),
    Field::new("d,Disk", "TMP_DISK", IfExact, |group| group.least(|node| node.tmp_disk_mb)),
    Field::new("w,Weight", "WEIGHT", IfExact, |group| group.least(|node| node.weight.into())),
    Field::new("f,Features", "AVAIL_FEATURES", Always, |group| group.joined(|node| &node.features)),
    Field::new("b,features_act", "ACTIVE_FEATURES", Always, |group| group.joined(|node| &node.active_features)),
    Field::new("G,Gres", "GRES", Always, |group| group.shared(|node| &node.gres, NULL)),
    Field::new("GresUsed", "GRES_USED", Always, |group| group.shared(|node| &node.gres_used, NULL)),
];
