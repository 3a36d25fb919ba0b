//! Which reservations a job may run in.

use proto::{Refusal, Time};
use select_tres::Scope;

use super::verdicts::{Obstacle, Verdict, barred, rejected};
use super::{Admission, Machines};
use crate::description::Spec;
use crate::model::{Demand, Guest, Partition, Reservation, reservation_names};
use crate::reason::Reason;
use crate::refusal::Refused;

impl Admission {
    /// A verdict for each way in which the job could run in the partition or, if there is none, one that says why.
    pub(super) fn verdicts_in(&mut self, spec: &Spec, partition: &str, machines: Machines) -> Vec<Verdict> {
        let mut verdicts: Vec<Verdict> = reservation_names(spec.details.reservation.as_deref())
            .map(|name| self.verdict(spec, partition, Some(name), machines))
            .collect();
        if verdicts.is_empty() {
            verdicts.push(self.verdict(spec, partition, None, machines));
            for name in machines.capacity.magnets() {
                let drawn = self.verdict(spec, partition, Some(name), machines);
                if drawn.usable().is_some() {
                    verdicts.push(drawn);
                }
            }
        }
        if verdicts.iter().any(|verdict| verdict.usable().is_some()) {
            verdicts.retain(|verdict| verdict.usable().is_some());
        } else {
            verdicts.sort_by_key(|verdict| verdict.obstacle.as_ref().map(|obstacle| obstacle.severity));
            verdicts.truncate(1);
        }
        verdicts
    }

    /// Each reservation that a job newly names must be there, and be open to it in some partition.
    pub(super) fn check_named_reservations(&self, spec: &Spec, machines: Machines) -> Result<(), Refusal> {
        for name in reservation_names(spec.details.reservation.as_deref()) {
            let reservation = machines.capacity.reservations().get(name).ok_or_else(|| missing(name))?;
            let mut outcomes = spec.details.partitions.iter().map(|own| self.check_guest(spec, own, reservation));
            if let Some(Err(refusal)) = outcomes.next()
                && outcomes.all(|outcome| outcome.is_err())
            {
                return Err(refusal);
            }
        }
        Ok(())
    }

    fn check_guest(&self, spec: &Spec, partition: &str, reservation: &Reservation) -> Result<(), Refusal> {
        let name = &reservation.name;
        if reservation.flags.lead.is_some() {
            return Err(Refused::ReservationAccess.note(format!("no job runs in {name}, which has TIME_FLOAT")));
        }
        let details = &spec.details;
        let member = self.member(&spec.owner);
        let identities = self.ledger.identities();
        let owns_cluster = member.uid == 0 || identities.is_user(&self.config.client.slurm_user, member);
        let standing = self.standing(spec, partition);
        let guest = Guest {
            member,
            is_in_account: &|listed| {
                details.account.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(listed))
                    || self.ledger.is_within(standing, listed)
            },
            has_qos: &|listed| details.qos.as_deref().unwrap_or("normal").eq_ignore_ascii_case(listed),
            partition: Some(partition),
        };
        if reservation.admits(identities, &guest) || (owns_cluster && details.reservation.is_some()) {
            return Ok(());
        }
        let user = &spec.owner.user;
        let note = format!("reservation {name} is not for user {user}, or not for the job's account, QOS or partition");
        Err(Refused::ReservationAccess.note(note))
    }

    pub(super) fn check_reservation(
        &self,
        spec: &Spec,
        demand: &Demand,
        partition: &Partition,
        name: &str,
        machines: Machines,
    ) -> Result<(), Obstacle> {
        let capacity = machines.capacity;
        let Some(reservation) = capacity.reservations().get(name) else {
            let advice = "'scontrol release' lets a job that waits for it run outside";
            return Err(barred(Reason::ReservationDeleted(name.into()))(missing(name).note(advice)));
        };
        self.check_guest(spec, &partition.config.name, reservation).map_err(barred(Reason::Reservation))?;
        let nodes = capacity.within_reservation(demand, &partition.nodes);
        capacity.cluster().could_ever_fit(&demand.request, &nodes).map_err(|rejection| {
            let mut obstacle = rejected(&rejection);
            obstacle.refusal.notes.push(format!("only the nodes of reservation {name} count"));
            obstacle
        })?;
        let fenced = capacity.fenced(Some(name), Time::MIN);
        let scope = Scope { fenced, ..Scope::new(&nodes, 0) };
        if fenced.is_confined && !capacity.cluster().could_fit_fenced(&demand.request, &scope) {
            let note = format!("it does not fit in the parts of nodes that reservation {name} has");
            return Err(barred(Reason::BadConstraints)(Refused::NodeConfiguration.note(note)));
        }
        Ok(())
    }
}

fn missing(name: &str) -> Refusal {
    Refused::Reservation.note(format!("there is no reservation {name}"))
}
