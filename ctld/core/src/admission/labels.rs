//! Giving jobs their security labels, under `MCSPlugin`.

use conf::{McsPlugin, McsSelect};
use proto::Refusal;
use select_tres::is_exclusive_by_label;

use super::Admission;
use super::verdicts::applicant;
use crate::description::Spec;
use crate::refusal::Refused;

/// In bytes, as for a job's other names.
const LONGEST_LABEL: usize = 1024;

fn set_label(spec: &mut Spec, label: Option<String>) {
    if *spec.ask.mcs_label() != label {
        spec.edit_ask(|ask| ask.mcs_label = label);
    }
}

impl Admission {
    /// For a job whose account is settled. Gives a warning if it asks to be kept apart and will not be.
    pub(super) fn admit_label(&self, spec: &mut Spec) -> Result<Option<String>, Refusal> {
        let mcs = &self.config.mcs;
        let mut label = spec.ask.mcs_label().clone().filter(|label| !label.is_empty());
        if mcs.plugin == McsPlugin::None && (label.is_some() || is_exclusive_by_label(&spec.ask)) {
            return Err(Refused::Label.note("--mcs-label and --exclusive=mcs need an MCSPlugin in slurm.conf"));
        }
        if label.as_ref().is_some_and(|label| label.len() > LONGEST_LABEL) {
            return Err(Refused::Label.note(format!("a label has at most {LONGEST_LABEL} bytes")));
        }
        // An account is the same in any letter case, and must make one label.
        if mcs.plugin == McsPlugin::Account {
            label = label.map(|label| label.to_lowercase());
        }
        set_label(spec, label.or_else(|| self.default_label(spec)));
        self.check_label(spec)?;
        let is_ignored = mcs.select == McsSelect::Never && is_exclusive_by_label(&spec.ask);
        Ok(is_ignored.then(|| "--exclusive=mcs keeps no job away, since MCSParameters has noselect".to_owned()))
    }

    /// Holds from a job's submission until it starts.
    pub(super) fn check_label(&self, spec: &Spec) -> Result<(), Refusal> {
        let user = &spec.owner.user;
        let account = spec.details.account.as_deref();
        let note = match (self.config.mcs.plugin, spec.ask.mcs_label()) {
            (McsPlugin::Group, None) if self.needs_label(spec) => {
                format!("user {user} is in none of the groups that MCSParameters lists")
            }
            (McsPlugin::Label, None) if self.needs_label(spec) => "give the job one with --mcs-label".into(),
            (McsPlugin::Account, None) if is_exclusive_by_label(&spec.ask) => {
                "--exclusive=mcs needs an account to label the job with".into()
            }
            (McsPlugin::Account, Some(label)) if account.is_none_or(|account| account.to_lowercase() != *label) => {
                "under mcs/account, the label must be the job's account".into()
            }
            (McsPlugin::User, Some(label)) if label != user => format!("under mcs/user, the label must be {user}"),
            (McsPlugin::Group, Some(label)) if !self.is_in_label_group(self.member(&spec.owner), label) => {
                format!("the label must be a group of {user}'s that MCSParameters lists")
            }
            _ => return Ok(()),
        };
        Err(Refused::Label.note(note))
    }

    /// Under mcs/account, a label that an update leaves alone moves with the job's account.
    pub(super) fn move_label_with_account(&self, old: &Spec, spec: &mut Spec) -> Result<(), Refusal> {
        let is_left_alone = spec.ask.mcs_label().is_some() && spec.ask.mcs_label() == old.ask.mcs_label();
        if self.config.mcs.plugin == McsPlugin::Account && is_left_alone {
            let partition = spec.details.partitions.first().map_or("", String::as_str);
            let account = self.ledger.admit(&applicant(spec, partition))?.account;
            set_label(spec, account.map(|account| account.to_lowercase()));
        }
        Ok(())
    }

    fn needs_label(&self, spec: &Spec) -> bool {
        self.config.mcs.enforced || is_exclusive_by_label(&spec.ask)
    }

    /// The label that a job gets if it needs one and names none.
    pub fn default_label(&self, spec: &Spec) -> Option<String> {
        if !self.needs_label(spec) {
            return None;
        }
        match self.config.mcs.plugin {
            McsPlugin::None | McsPlugin::Label => None,
            McsPlugin::Account => spec.details.account.as_deref().map(str::to_lowercase),
            McsPlugin::User => Some(spec.owner.user.clone()),
            McsPlugin::Group => {
                let member = self.member(&spec.owner);
                self.config.mcs.groups.iter().find(|group| self.is_in_label_group(member, group)).cloned()
            }
        }
    }
}
