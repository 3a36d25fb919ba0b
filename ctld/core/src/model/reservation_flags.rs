//! A reservation's `Flags`.

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReservationFlags {
    pub maintenance: bool,
    pub ignore_jobs: bool,
    pub overlap: bool,
    /// Its jobs may use other nodes and times too.
    pub flex: bool,
    /// Its jobs may use any node, as for a reservation of licenses.
    pub any_nodes: bool,
    /// Seconds after which it comes again.
    pub period: Option<i64>,
    /// A daily one comes only from Monday to Friday, or only on the other two days.
    pub weekdays: bool,
    pub weekends: bool,
    /// Its nodes were named rather than counted.
    pub named_nodes: bool,
    pub all_nodes: bool,
    /// It has whatever nodes its partition has.
    pub partition_nodes: bool,
    /// It keeps a node that goes out of service.
    pub is_static: bool,
    /// It gives up a node that a job has taken for one that is idle.
    pub replace: bool,
    pub replace_down: bool,
    /// Its start is always this many seconds ahead.
    pub lead: Option<i64>,
    /// Its end moves with that start.
    pub end_floats: bool,
    /// It ends once no job has wanted it for this many seconds.
    pub purge_after: Option<i64>,
    /// Jobs that still wait for it when it ends run outside it.
    pub no_hold_jobs: bool,
    /// It takes jobs that do not name it.
    pub magnetic: bool,
    pub user_delete: bool,
    /// Its first round may be in the past.
    pub force_start: bool,
}

/// When a reservation comes again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
pub(crate) enum Repeat {
    Hourly,
    Daily,
    Weekday,
    Weekend,
    Weekly,
}

impl ReservationFlags {
    /// The flags that are set, in scontrol's order.
    pub fn words(&self) -> Vec<&'static str> {
        let all = [
            ("MAINT", self.maintenance),
            ("FLEX", self.flex),
            ("OVERLAP", self.overlap),
            ("IGNORE_JOBS", self.ignore_jobs),
            (self.repeat().map_or("", Into::into), self.period.is_some()),
            ("SPEC_NODES", self.named_nodes),
            ("ALL_NODES", self.all_nodes),
            ("ANY_NODES", self.any_nodes),
            ("STATIC", self.is_static),
            ("PART_NODES", self.partition_nodes),
            ("TIME_FLOAT", self.lead.is_some()),
            ("REPLACE", self.replace),
            ("REPLACE_DOWN", self.replace_down),
            ("PURGE_COMP", self.purge_after.is_some()),
            ("NO_HOLD_JOBS_AFTER_END", self.no_hold_jobs),
            ("MAGNETIC", self.magnetic),
            ("USER_DELETE", self.user_delete),
            ("FORCE_START", self.force_start),
        ];
        all.into_iter().filter_map(|(word, is_set)| is_set.then_some(word)).collect()
    }

    pub(crate) fn repeat(&self) -> Option<Repeat> {
        Some(match self.period? {
            HOUR => Repeat::Hourly,
            DAY if self.weekdays => Repeat::Weekday,
            DAY if self.weekends => Repeat::Weekend,
            DAY => Repeat::Daily,
            _ => Repeat::Weekly,
        })
    }

    pub(crate) fn set_repeat(&mut self, repeat: Option<Repeat>) {
        self.period = repeat.map(|repeat| match repeat {
            Repeat::Hourly => HOUR,
            Repeat::Daily | Repeat::Weekday | Repeat::Weekend => DAY,
            Repeat::Weekly => 7 * DAY,
        });
        self.weekdays = repeat == Some(Repeat::Weekday);
        self.weekends = repeat == Some(Repeat::Weekend);
    }

    pub(crate) fn may_overlap(&self) -> bool {
        self.overlap || self.maintenance
    }

    /// Whether another node takes the place of one that is down or drained.
    pub(crate) fn replaces_lost_nodes(&self) -> bool {
        !(self.named_nodes || self.is_static || self.maintenance)
    }
}
