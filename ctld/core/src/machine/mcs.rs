//! Giving jobs their security labels, under `MCSPlugin`.

use std::sync::Arc;

use conf::{McsPlugin, McsSelect};
use proto::Refusal;

use super::Core;
use super::wants::applicant;
use crate::model::{Job, Spec};

/// In bytes, as for a job's other names.
const LONGEST_LABEL: usize = 1024;

fn invalid_label(note: impl Into<String>) -> Refusal {
    Refusal::new("Invalid mcs_label specified").note(note.into())
}

impl Core {
    /// For a job whose account is settled. Returns a warning if it asks to be kept apart and will not be.
    pub(super) fn admit_label(&self, spec: &mut Spec) -> Result<Option<String>, Refusal> {
        let mcs = &self.state.config.mcs;
        if spec.ask.mcs_label.as_deref() == Some("") {
            Arc::make_mut(&mut spec.ask).mcs_label = None;
        }
        if mcs.plugin == McsPlugin::None
            && (spec.ask.mcs_label.is_some() || select_tres::is_exclusive_by_label(&spec.ask))
        {
            return Err(invalid_label("--mcs-label and --exclusive=mcs need an MCSPlugin in slurm.conf"));
        }
        if spec.ask.mcs_label.as_ref().is_some_and(|label| label.len() > LONGEST_LABEL) {
            return Err(invalid_label(format!("a label has at most {LONGEST_LABEL} bytes")));
        }
        // An account is the same in any letter case, and must make one label.
        if let (McsPlugin::Account, Some(label)) = (mcs.plugin, &spec.ask.mcs_label) {
            let label = label.to_lowercase();
            Arc::make_mut(&mut spec.ask).mcs_label = Some(label);
        }
        if let Some(label) = self.missing_label(spec) {
            Arc::make_mut(&mut spec.ask).mcs_label = Some(label);
        }
        self.check_label(spec)?;
        let is_ignored = mcs.select == McsSelect::Never && select_tres::is_exclusive_by_label(&spec.ask);
        Ok(is_ignored.then(|| "--exclusive=mcs keeps no job away, since MCSParameters has noselect".to_owned()))
    }

    /// Holds from a job's submission until it starts.
    pub(super) fn check_label(&self, spec: &Spec) -> Result<(), Refusal> {
        let mcs = &self.state.config.mcs;
        let user = &spec.owner.user;
        let Some(label) = &spec.ask.mcs_label else {
            return match mcs.plugin {
                McsPlugin::Group if self.needs_label(spec) => {
                    Err(invalid_label(format!("user {user} is in none of the groups that MCSParameters lists")))
                }
                McsPlugin::Label if self.needs_label(spec) => Err(invalid_label("give the job one with --mcs-label")),
                McsPlugin::Account if select_tres::is_exclusive_by_label(&spec.ask) => {
                    Err(invalid_label("--exclusive=mcs needs an account to label the job with"))
                }
                _ => Ok(()),
            };
        };
        let is_own_account = |account: &String| account.to_lowercase() == *label;
        match mcs.plugin {
            McsPlugin::Account if !spec.details.account.as_ref().is_some_and(is_own_account) => {
                Err(invalid_label("under mcs/account, the label must be the job's account"))
            }
            McsPlugin::User if label != user => Err(invalid_label(format!("under mcs/user, the label must be {user}"))),
            McsPlugin::Group if !self.state.is_in_label_group(self.state.member(&spec.owner), label) => {
                Err(invalid_label(format!("the label must be a group of {user}'s that MCSParameters lists")))
            }
            _ => Ok(()),
        }
    }

    /// Under mcs/account, a label that an update leaves alone moves with the job's account.
    pub(super) fn follow_account(&self, old: &Spec, spec: &mut Spec) -> Result<(), Refusal> {
        let is_left_alone = spec.ask.mcs_label.is_some() && spec.ask.mcs_label == old.ask.mcs_label;
        if self.state.config.mcs.plugin == McsPlugin::Account && is_left_alone {
            let partition = spec.details.partitions.first().map_or("", String::as_str);
            let account = self.state.ledger.admit(&applicant(spec, partition))?.account;
            Arc::make_mut(&mut spec.ask).mcs_label = account.map(|account| account.to_lowercase());
        }
        Ok(())
    }

    /// Labels a job that was already waiting when labels came to be enforced.
    pub(super) fn label_waiting_job(&mut self, job: Arc<Job>) -> Arc<Job> {
        let Some(label) = self.missing_label(&job.spec) else { return job };
        let mut spec = Spec::clone(&job.spec);
        Arc::make_mut(&mut spec.ask).mcs_label = Some(label);
        self.shapes.parts.share(&mut spec);
        self.edit_job(job.id, |job| job.spec = Arc::new(spec)).unwrap_or(job)
    }

    fn needs_label(&self, spec: &Spec) -> bool {
        self.state.config.mcs.enforced || select_tres::is_exclusive_by_label(&spec.ask)
    }

    /// The default label, for a job that needs one and has none.
    fn missing_label(&self, spec: &Spec) -> Option<String> {
        if spec.ask.mcs_label.is_some() || !self.needs_label(spec) {
            return None;
        }
        let mcs = &self.state.config.mcs;
        match mcs.plugin {
            McsPlugin::None | McsPlugin::Label => None,
            McsPlugin::Account => spec.details.account.as_deref().map(str::to_lowercase),
            McsPlugin::User => Some(spec.owner.user.clone()),
            McsPlugin::Group => {
                let member = self.state.member(&spec.owner);
                mcs.groups.iter().find(|group| self.state.is_in_label_group(member, group)).cloned()
            }
        }
    }
}
