//! Licenses: reading a request for them, and counting those in use.

use proto::Refusal;

use super::Core;
use super::queue::Wake;
use super::scheduler::Stall;
use super::wants::Want;
use crate::model::{Job, Reason};

impl Core {
    pub(super) fn count_licenses(&mut self, job: &Job, change: fn(u32, u32) -> u32) {
        for (name, count) in &job.details().licenses {
            if let Some(license) = self.state.licenses.get_mut(name) {
                license.used = change(license.used, *count);
            }
            if let Some(reservation) = &job.details().reservation {
                let key = (reservation.clone(), name.clone());
                let used = change(self.tallies.reserved_licenses.remove(&key).unwrap_or(0), *count);
                self.tallies.reserved_licenses.extend((used > 0).then_some((key, used)));
            }
        }
    }

    /// Reads `NAME[:COUNT],...`.
    pub(super) fn read_licenses(&self, text: &str) -> Result<Vec<(String, u32)>, Refusal> {
        let invalid = |cause: String| Refusal::new("Invalid license specification").note(cause);
        let mut licenses: Vec<(String, u32)> = Vec::new();
        for item in text.split([',', ';']).filter(|item| !item.is_empty()) {
            let (name, count) = item.split_once([':', '=']).unwrap_or((item, "1"));
            let count: u32 = count.parse().map_err(|_| invalid(format!("'{count}' is not a number of licenses")))?;
            let license =
                self.state.licenses.get(name).ok_or_else(|| invalid(format!("there is no license {name}")))?;
            let earlier = licenses.iter().position(|(other, _)| other == name).map(|at| licenses.remove(at).1);
            let count = count.saturating_add(earlier.unwrap_or(0));
            if count > license.total {
                return Err(invalid(format!(
                    "{count} {name} licenses were requested; the cluster has {}",
                    license.total
                )));
            }
            licenses.push((name.into(), count));
        }
        Ok(licenses)
    }

    pub(super) fn license_stall(&self, want: &Want) -> Option<Stall> {
        want.licenses.iter().find_map(|(name, count)| {
            let license = self.state.licenses.get(name).copied().unwrap_or_default();
            let set_aside: u32 = (self.reservations_against(want, want.shortest_duration()))
                .filter_map(|other| {
                    let (_, reserved) = other.reservation.licenses.iter().find(|(theirs, _)| theirs == name)?;
                    let used = self.tallies.reserved_licenses.get(&(other.reservation.name.clone(), name.clone()));
                    Some(reserved.saturating_sub(used.copied().unwrap_or(0)))
                })
                .fold(0, u32::saturating_add);
            let free = license.total.saturating_sub(license.used).saturating_sub(set_aside);
            let note = || format!("it needs {count} {name} licenses, and {free} of {} are free", license.total);
            (free < *count).then(|| Stall { reason: Reason::LICENSES, note: note(), wake: Wake::AnyEnd })
        })
    }
}
