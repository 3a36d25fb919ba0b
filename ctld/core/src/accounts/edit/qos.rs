//! Adds, modifies and deletes QOS.

use std::sync::Arc;

use proto::Refusal;

use super::tree::IN_USE;
use super::{Editor, Settings};
use crate::accounts::directory::{AdminLevel, Association, NORMAL_QOS, Qos, ROOT_ASSOCIATION};
use crate::accounts::keys::Word;
use crate::accounts::meters::Meter;

impl Editor<'_> {
    pub(super) fn add_qos(&mut self, mut settings: Settings<'_>, ensure: bool) -> Result<(), Refusal> {
        self.needs(AdminLevel::Operator)?;
        let names = settings.take_lower_names(&["Name", "QOS"])?;
        if names.is_empty() {
            return Err(Refusal::new("Need name of qos to add."));
        }
        let (mut added, mut existing) = (Vec::new(), Vec::new());
        for name in names {
            let id = match self.ledger.directory.qos_named(&name) {
                Some(_) if !ensure => {
                    self.warn(format!("QOS {name} exists already and was left as it is"));
                    continue;
                }
                Some(qos) => {
                    existing.push(qos.id);
                    qos.id
                }
                None => {
                    self.ledger.directory.last_qos += 1;
                    let id = self.ledger.directory.last_qos;
                    self.set_qos(
                        Qos { id, name: name.clone(), description: name.clone(), ..Qos::default() },
                        &settings.0,
                    )?;
                    added.push(name);
                    id
                }
            };
            self.ensured_qos.insert(id);
        }
        if !added.is_empty() {
            self.tell("Adding QOS(s)", added);
            self.tell_settings(&settings.0);
        }
        self.change_qos(&existing, &settings.0, false)
    }

    /// Stores the QOS with the settings applied, and says whether they changed it.
    fn set_qos(&mut self, old: Qos, words: &[Word<'_>]) -> Result<bool, Refusal> {
        let mut qos = old.clone();
        for &word in words {
            if !qos.set(word)? {
                return Err(word.misplaced("a QOS"));
            }
        }
        self.check_limits(&old.limits, &qos.limits)?;
        let changed = qos.settings() != old.settings();
        self.ledger.directory.qos.insert(qos.id, Arc::new(qos));
        Ok(changed)
    }

    pub(super) fn modify_qos(&mut self, conditions: &[Word<'_>], mut settings: Settings<'_>) -> Result<(), Refusal> {
        self.needs(AdminLevel::Operator)?;
        let ids: Vec<u32> = self.ledger.select_qos(conditions).iter().map(|qos| qos.id).collect();
        let resets = self.take_reset(&mut settings)?;
        self.change_qos(&ids, &settings.0, resets)
    }

    fn change_qos(&mut self, ids: &[u32], words: &[Word<'_>], resets: bool) -> Result<(), Refusal> {
        let mut changed = Vec::new();
        for &id in ids {
            let Some(qos) = self.ledger.directory.qos(id).cloned() else { continue };
            let name = qos.name.clone();
            if resets {
                self.ledger.meters.forget(Meter::Qos(id));
            }
            if self.set_qos(qos, words)? || resets {
                changed.push(name);
            }
        }
        self.tell("Modified qos...", changed);
        Ok(())
    }

    pub(super) fn prune_qos(&mut self) -> Result<(), Refusal> {
        let all = self.ledger.directory.qos.keys().copied();
        self.delete_qos(&all.filter(|id| *id != NORMAL_QOS && !self.ensured_qos.contains(id)).collect::<Vec<_>>())
    }

    pub(super) fn delete_qos(&mut self, ids: &[u32]) -> Result<(), Refusal> {
        self.needs(AdminLevel::Operator)?;
        let mut deleted = Vec::new();
        for &id in ids {
            let Some(name) = self.ledger.directory.qos(id).map(|qos| qos.name.clone()) else { continue };
            self.check_unused(id, &name)?;
            self.ledger.meters.forget(Meter::Qos(id));
            let directory = &mut self.ledger.directory;
            directory.qos.remove(&id);
            for (id, qos) in directory.qos.clone().into_iter().filter(|(_, qos)| qos.preempts.contains(&name)) {
                let mut qos = Qos::clone(&qos);
                qos.preempts.remove(&name);
                directory.qos.insert(id, Arc::new(qos));
            }
            for association in directory.associations.clone().values() {
                let mut list = association.qos.clone();
                if list.added.remove(&name)
                    | list.removed.remove(&name)
                    | list.own.iter_mut().any(|own| own.remove(&name))
                {
                    // With its last QOS gone, an association follows its parent again, and the root has `normal`.
                    let fallback = (association.id == ROOT_ASSOCIATION).then(|| ["normal".to_owned()].into());
                    list.own = list.own.filter(|own| !own.is_empty()).or(fallback);
                    directory.put(Association { qos: list, ..Association::clone(association) });
                }
            }
            deleted.push(name);
        }
        self.tell("Deleting QOS(s)...", deleted);
        Ok(())
    }

    fn check_unused(&self, id: u32, name: &str) -> Result<(), Refusal> {
        let ledger = &self.ledger;
        let refuse = |cause: String| Err(Refusal::new(format!("QOS {name} cannot be deleted")).note(cause));
        if id == NORMAL_QOS {
            return refuse("it is the QOS of jobs that have no other".to_owned());
        }
        if let Some(partition) =
            ledger.site.partitions.keys().find(|p| ledger.partition_qos(p).is_some_and(|q| q.id == id))
        {
            return refuse(format!("partition {partition} has QOS={name}"));
        }
        if let Some(holder) = ledger.directory.associations.values().find(|a| a.default_qos.as_deref() == Some(name)) {
            return refuse(format!("it is the DefaultQOS of {}", holder.label()));
        }
        if ledger.meters.is_in_use(Meter::Qos(id)) {
            return Err(Refusal::new(IN_USE).note(format!("squeue -q {name} lists them")));
        }
        Ok(())
    }
}
