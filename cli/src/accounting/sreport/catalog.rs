//! The names of sreport's reports.

use itertools::Itertools;

use super::reports::Kind;
use crate::failure::Failure;
use crate::text::abbreviates;

/// What a report is made from.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Usage(Kind),
    Reservations,
}

/// A name that several begin with means the earliest.
const REPORTS: [(&str, &str, Source); 14] = [
    ("cluster", "Utilization", Source::Usage(Kind::Utilization)),
    ("cluster", "AccountUtilizationByUser", Source::Usage(Kind::AccountByUser)),
    ("cluster", "AccountUtilizationByQOS", Source::Usage(Kind::AccountByQos)),
    ("cluster", "UserUtilizationByAccount", Source::Usage(Kind::UserByAccount)),
    ("cluster", "UserUtilizationByWCKey", Source::Usage(Kind::UserByWckey)),
    ("cluster", "WCKeyUtilizationByUser", Source::Usage(Kind::WckeyByUser)),
    ("cluster", "Guarantees", Source::Usage(Kind::Guarantees)),
    ("user", "TopUsage", Source::Usage(Kind::TopUsage)),
    ("user", "TopUsers", Source::Usage(Kind::TopUsage)),
    ("user", "IdleGPUs", Source::Usage(Kind::IdleGpus)),
    ("job", "SizesByAccount", Source::Usage(Kind::SizesByAccount)),
    ("job", "SizesByAccountAndWCKey", Source::Usage(Kind::SizesByAccountAndWckey)),
    ("job", "SizesByWCKey", Source::Usage(Kind::SizesByWckey)),
    ("reservation", "Utilization", Source::Reservations),
];

impl Source {
    pub fn parse(subject: &str, name: Option<&str>) -> Result<Self, Failure> {
        let subject = if subject.eq_ignore_ascii_case("resv") { "reservation" } else { subject };
        let own: Vec<_> = REPORTS.iter().filter(|kind| abbreviates(subject, kind.0, 1)).collect();
        if own.is_empty() {
            return Err(Failure::plain(format!("invalid keyword: {subject}")).note("sreport --help lists the reports"));
        }
        let valid = format!("the reports are: {}", own.iter().map(|kind| kind.1).join(", "));
        let Some(name) = name else {
            return Err(Failure::plain(format!("too few arguments for keyword:{subject}")).note(valid));
        };
        let found = own.iter().find(|kind| abbreviates(name, kind.1, 1));
        found.map(|kind| kind.2).ok_or_else(|| Failure::plain(format!("Not valid report {name}")).note(valid))
    }
}
