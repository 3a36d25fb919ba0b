//! Why a request gets nothing.

use gres::Invalid;

use crate::NodeId;

pub(crate) const NOT_AVAILABLE: &str = "Requested node configuration is not available";
pub(crate) const BAD_NODE_COUNT: &str = "Node count specification invalid";
pub(crate) const BAD_FEATURE: &str = "Invalid feature specification";
pub(crate) const BAD_PREFERENCE: &str = "Invalid preferred feature specification";
pub(crate) const TOO_MANY_CPUS: &str = "More processors requested than permitted";
pub(crate) const TOO_MUCH_MEMORY: &str = "Memory required by task is not available";

/// Options that cannot hold together, each with its note.
pub(crate) enum Conflict {
    Gres(String),
    /// The same, with a line that Slurm prints first.
    GpuCounts(&'static str, String),
    NodeName(String),
    NodeCount(String),
    Memory(String),
    /// No nodes could meet them. Slurm words this differently for a step.
    Unavailable(String),
}

impl From<Conflict> for Invalid {
    fn from(conflict: Conflict) -> Self {
        match conflict {
            Conflict::Gres(note) => Self::gres(note),
            Conflict::GpuCounts(line, note) => Self::gres(note).after(line),
            Conflict::NodeName(note) => Self::new("Invalid node name specified", note),
            Conflict::NodeCount(note) => Self::new(BAD_NODE_COUNT, note),
            Conflict::Memory(note) => Self::new(TOO_MUCH_MEMORY, note),
            Conflict::Unavailable(note) => Self::new(NOT_AVAILABLE, note),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {}", self.phrase(), self.note())]
pub enum Rejection {
    /// What it needs is in use. [`Cluster::explain`](crate::Cluster::explain) has the particulars.
    Busy,
    /// It fits now, but only across more switches than it asked for.
    Switches,
    /// It needs some of these nodes, which are down or drained. `required` says that the job named them.
    Unavailable { nodes: Vec<NodeId>, required: bool },
    /// No node of the cluster has this feature.
    UnknownFeature(String),
    /// The same for `--prefer`.
    UnknownPreference(String),
    /// It would not fit even if all the candidates were idle. Slurm has a first line for some things that a node lacks.
    Never { note: String, first_line: Option<&'static str> },
    /// The partition's MinNodes or MaxNodes rules it out.
    NodeLimit { note: String },
}

impl Rejection {
    /// What Slurm says.
    pub fn phrase(&self) -> &'static str {
        match self {
            Self::Busy | Self::Switches => "Requested nodes are busy",
            Self::Unavailable { .. } => "Required node not available (down, drained or reserved)",
            Self::UnknownFeature(_) => BAD_FEATURE,
            Self::UnknownPreference(_) => BAD_PREFERENCE,
            Self::Never { .. } => NOT_AVAILABLE,
            Self::NodeLimit { .. } => BAD_NODE_COUNT,
        }
    }

    /// The cause, with its figures.
    pub fn note(&self) -> String {
        match self {
            Self::Busy => "other jobs hold what it needs".to_owned(),
            Self::Switches => "the free nodes span more switches than --switches allows".to_owned(),
            Self::Unavailable { nodes, .. } => format!("{} of the nodes it needs are down or drained", nodes.len()),
            Self::UnknownFeature(name) | Self::UnknownPreference(name) => {
                format!("no node has the feature '{}'", name.escape_debug())
            }
            Self::Never { note, .. } | Self::NodeLimit { note } => note.clone(),
        }
    }
}
