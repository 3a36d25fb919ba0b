//! The keys of `scontrol update`: spelling out those that were cut short, and refusing a job's bad values as Slurm does.

use job::{Change, Facts, Kind, UpdateError};
use proto::control::{Entity, Settings};

use crate::failure::Failure;
use crate::text::abbreviates;

const NODE_KEYS: &[&str] = &[
    "ActiveFeatures",
    "AvailableFeatures",
    "Comment",
    "Extra",
    "Features",
    "Gres",
    "InstanceId",
    "InstanceType",
    "NodeAddr",
    "NodeHostname",
    "Reason",
    "ResumeAfter",
    "State",
    "Weight",
];
const NODE_STATES: &[&str] = &["CANCEL_REBOOT", "DOWN", "DRAIN", "FAIL", "FUTURE", "IDLE", "RESUME", "UNDRAIN"];
/// Beside those of slurm.conf.
const PARTITION_KEYS: &[&str] = &["JobDefaults", "Priority", "Shared"];
const PARTITION_STATES: &[&str] = &["UP", "DOWN", "DRAIN", "INACTIVE"];

/// The one word that starts so, unless `typed` is a word in full.
fn spelt_out<'a>(typed: &str, words: &[&'a str]) -> Option<&'a str> {
    let starting: Vec<&str> = words.iter().copied().filter(|word| abbreviates(typed, word, 1)).collect();
    match starting[..] {
        [only] if only.len() > typed.len() => Some(only),
        _ => None,
    }
}

/// What stays unknown or ambiguous is left for the controller to refuse.
pub(super) fn spell_out(entity: Entity, settings: &mut Settings) {
    let (keys, states) = match entity {
        Entity::Node => (NODE_KEYS.to_vec(), NODE_STATES),
        Entity::Partition => ([&conf::PARTITION_KEYS[..], PARTITION_KEYS].concat(), PARTITION_STATES),
        Entity::Reservation => return,
    };
    for (key, value) in settings {
        let typed = key.trim_end_matches(['+', '-']);
        if let Some(whole) = spelt_out(typed, &keys) {
            *key = format!("{whole}{}", &key[typed.len()..]);
        }
        if key.eq_ignore_ascii_case("State")
            && let Some(state) = spelt_out(value, states)
        {
            *value = state.to_owned();
        }
    }
}

/// Checks what can be checked without the job, and gives each value a key of its own.
pub(super) fn of_a_job(settings: Settings) -> Result<Settings, Failure> {
    let mut checked = Settings::new();
    for (key, mut value) in settings {
        let Some(option) = job::with_update_key(&key) else {
            return Err(Failure::plain(format!("Update of this parameter is not supported: {key}={value}"))
                .and_plain("Request aborted")
                .note(format!("{key} is not something that can be set on a job, or is the start of several keys")));
        };
        let name = option.update_key().unwrap_or(&key);
        let invalid =
            |cause: &dyn std::fmt::Display| Failure::error(format!("Invalid {name} value: {value}")).note(cause);
        if name == "Switches"
            && let Some((count, wait)) = value.split_once('@')
        {
            let minutes = conf::units::parse_minutes(wait).map_err(|cause| invalid(&cause))?;
            let seconds = minutes.map_or(u32::MAX, |minutes| minutes.saturating_mul(60));
            checked.push(("wait-for-switch".to_owned(), seconds.to_string()));
            value = count.to_owned();
        } else if option.kind != Kind::NodeRange
            && let Err(UpdateError::Invalid(cause)) = Change::read(option.kind, &key, &value, &Facts::default())
        {
            return Err(invalid(&cause));
        }
        checked.push((key, value));
    }
    Ok(checked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_spelt_out_while_only_one_starts_so() {
        let typed = [("maxt", "5"), ("AllowAcc+", "a"), ("Max", "1"), ("Default", "no"), ("sta", "dr")];
        let mut settings: Settings = typed.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        spell_out(Entity::Partition, &mut settings);
        let words: Vec<_> = settings.iter().map(|(key, value)| format!("{key}={value}")).collect();
        assert_eq!(words, ["MaxTime=5", "AllowAccounts+=a", "Max=1", "Default=no", "State=DRAIN"]);
    }
}
