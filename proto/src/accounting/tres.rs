//! Trackable resources: what limits count and what is billed.

use std::fmt;
use std::sync::{Arc, LazyLock};

use itertools::Itertools;

use super::Amount;

/// Counts by TRES name: `cpu`, `mem` (MiB), `node`, `billing`, `gres/gpu`, `gres/gpu:a100`, `license/solver`.
pub type TresCounts = Vec<(String, u64)>;

/// The same for a job or a step, which may have a fraction of a GPU.
pub type TresAmounts = Vec<(String, Amount)>;

/// Variants are in the order that Slurm numbers them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::AsRefStr, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum TresName {
    Cpu,
    /// In MiB.
    Mem,
    Energy,
    Node,
    Billing,
    /// `gres/gpu`, `gres/gpu:a100`, `license/solver` and the like, in lower case.
    #[strum(transparent)]
    Other(Arc<str>),
}

/// Those that every cluster has, in their order.
static BUILT_IN: [TresName; 5] = [TresName::Cpu, TresName::Mem, TresName::Energy, TresName::Node, TresName::Billing];

/// One copy for all the jobs that ask for GPUs.
static GPUS: LazyLock<TresName> = LazyLock::new(|| TresName::new("gres/gpu"));

impl TresName {
    pub fn gres(name: &str, kind: Option<&str>) -> Self {
        match kind {
            Some(kind) => Self::new(&format!("gres/{name}:{kind}")),
            None if name == "gpu" => GPUS.clone(),
            None => Self::new(&format!("gres/{name}")),
        }
    }

    pub fn license(name: &str) -> Self {
        Self::new(&format!("license/{name}"))
    }

    /// Reads a name in any letter case.
    pub fn new(name: &str) -> Self {
        match name.trim().to_ascii_lowercase().as_str() {
            "cpu" => Self::Cpu,
            "mem" => Self::Mem,
            "energy" => Self::Energy,
            "node" => Self::Node,
            "billing" => Self::Billing,
            other => Self::Other(other.into()),
        }
    }

    /// Its place in [`BUILT_IN`].
    fn slot(&self) -> Option<usize> {
        match self {
            Self::Cpu => Some(0),
            Self::Mem => Some(1),
            Self::Energy => Some(2),
            Self::Node => Some(3),
            Self::Billing => Some(4),
            Self::Other(_) => None,
        }
    }

    pub fn as_str(&self) -> &str {
        self.as_ref()
    }

    /// `gres` and `gpu:a100`, or `cpu` and nothing.
    pub fn split(&self) -> (&str, &str) {
        self.as_str().split_once('/').unwrap_or((self.as_str(), ""))
    }

    /// `gpu` for both `gres/gpu` and `gres/gpu:a100`.
    pub fn gres_name(&self) -> Option<&str> {
        self.as_str().strip_prefix("gres/")?.split(':').next()
    }
}

/// Amounts by name. It prints as scontrol does: `cpu=2,mem=1000M,node=1,billing=2,gres/gpu=1`.
///
/// Only GPUs and `billing` come in fractions, and a limit is always whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tres {
    /// Zero where absent.
    built_in: [Amount; 5],
    is_present: [bool; 5],
    /// By name.
    others: Vec<(TresName, Amount)>,
    /// Its shards or MPS units stand for fractions, which are among its GPUs too.
    has_fractions: bool,
}

impl Tres {
    /// Zero counts are left out.
    pub fn of(cpus: u64, memory_mb: u64, nodes: u64) -> Self {
        let mut tres = Self::default();
        tres.add(TresName::Cpu, cpus);
        tres.add(TresName::Mem, memory_mb);
        tres.add(TresName::Node, nodes);
        tres
    }

    fn place(&self, name: &TresName) -> Result<usize, usize> {
        self.others.binary_search_by(|(known, _)| known.cmp(name))
    }

    fn find_amount(&self, name: &TresName) -> Option<Amount> {
        match name.slot() {
            Some(slot) => self.is_present[slot].then_some(self.built_in[slot]),
            None => self.place(name).ok().map(|index| self.others[index].1),
        }
    }

    /// Tells an absent name from a count of zero, as a limit must.
    pub fn find(&self, name: &TresName) -> Option<u64> {
        self.find_amount(name).map(Amount::floor)
    }

    /// Without any fraction; [`Self::amount`] has that.
    pub fn get(&self, name: &TresName) -> u64 {
        self.find(name).unwrap_or(0)
    }

    pub fn amount(&self, name: &TresName) -> Amount {
        self.find_amount(name).unwrap_or_default()
    }

    pub fn set(&mut self, name: TresName, count: u64) {
        self.set_amount(name, count.into());
    }

    fn set_amount(&mut self, name: TresName, amount: Amount) {
        if let Some(slot) = name.slot() {
            self.built_in[slot] = amount;
            self.is_present[slot] = true;
            return;
        }
        match self.place(&name) {
            Ok(index) => self.others[index].1 = amount,
            Err(index) => {
                // Most jobs have just one.
                self.others.reserve_exact(usize::from(self.others.is_empty()));
                self.others.insert(index, (name, amount));
            }
        }
    }

    /// Sets each amount to what `change` gives, or drops it for nothing.
    fn change_each(&mut self, change: impl Fn(&TresName, Amount) -> Option<Amount>) {
        for (slot, name) in BUILT_IN.iter().enumerate() {
            if self.is_present[slot] {
                let changed = change(name, self.built_in[slot]);
                self.built_in[slot] = changed.unwrap_or_default();
                self.is_present[slot] = changed.is_some();
            }
        }
        self.others.retain_mut(|(name, amount)| {
            let changed = change(name, *amount);
            *amount = changed.unwrap_or_default();
            changed.is_some()
        });
    }

    pub fn remove(&mut self, name: &TresName) {
        self.change_each(|known, amount| (known != name).then_some(amount));
    }

    pub fn add(&mut self, name: TresName, count: u64) {
        self.add_amount(name, count.into());
    }

    pub fn add_amount(&mut self, name: TresName, amount: Amount) {
        if amount > Amount::ZERO {
            let sum = self.amount(&name) + amount;
            self.set_amount(name, sum);
        }
    }

    /// For GPUs that a job asked for as fractions.
    pub fn add_fraction(&mut self, name: TresName, amount: Amount) {
        self.add_amount(name, amount);
        self.has_fractions = true;
    }

    pub fn has_fractions(&self) -> bool {
        self.has_fractions
    }

    pub fn add_all(&mut self, other: &Self) {
        for (name, amount) in other.amounts() {
            self.add_amount(name.clone(), amount);
        }
    }

    pub fn subtract_all(&mut self, other: &Self) {
        self.change_each(|name, amount| {
            let left = amount.saturating_sub(other.amount(name));
            (left > Amount::ZERO).then_some(left)
        });
    }

    /// Raises each amount to at least the other's.
    pub fn raise_to(&mut self, other: &Self) {
        for (name, amount) in other.amounts() {
            self.set_amount(name.clone(), amount.max(self.amount(name)));
        }
    }

    pub fn amounts(&self) -> impl Iterator<Item = (&TresName, Amount)> {
        let present = (0..BUILT_IN.len()).filter(|&slot| self.is_present[slot]);
        let built_in = present.map(|slot| (&BUILT_IN[slot], self.built_in[slot]));
        built_in.chain(self.others.iter().map(|(name, amount)| (name, *amount)))
    }

    /// Rounded, so it is for limits, nodes and sums of seconds, and not for what jobs have.
    pub fn counts(&self) -> impl Iterator<Item = (&TresName, u64)> {
        self.amounts().map(|(name, amount)| (name, amount.round()))
    }

    pub fn is_empty(&self) -> bool {
        self.amounts().next().is_none()
    }

    #[must_use]
    pub fn filtered(&self, keep: impl Fn(&TresName) -> bool) -> Self {
        let mut kept = self.clone();
        kept.change_each(|name, amount| keep(name).then_some(amount));
        kept
    }

    pub fn to_counts(&self) -> TresCounts {
        self.counts().map(|(name, count)| (name.to_string(), count)).collect()
    }

    pub fn to_amounts(&self) -> TresAmounts {
        self.amounts().map(|(name, amount)| (name.to_string(), amount)).collect()
    }

    pub fn from_counts(counts: &[(String, impl Into<Amount> + Copy)]) -> Self {
        let mut tres = Self::default();
        for (name, count) in counts {
            tres.set_amount(TresName::new(name), (*count).into());
        }
        tres
    }

    /// The form of sacct and sacctmgr, in alphabetical order; `memory` writes a size in MiB.
    pub fn sorted_text(&self, memory: impl Fn(u64) -> String) -> String {
        self.words(memory).sorted().join(",")
    }

    fn words(&self, memory: impl Fn(u64) -> String) -> impl Iterator<Item = String> {
        self.amounts().map(move |(name, amount)| match name {
            TresName::Mem => format!("mem={}", memory(amount.floor())),
            _ => format!("{name}={amount}"),
        })
    }
}

impl fmt::Display for Tres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words(exact_size).join(","))
    }
}

/// A size in MiB, in the largest unit that holds it in wholes or halves: `1000M`, `2G`, `1.50G`.
pub fn exact_size(mebibytes: u64) -> String {
    let mut count = mebibytes;
    let mut unit = 'M';
    for larger in ['G', 'T', 'P'] {
        match count % 1024 {
            0 if count > 0 => {
                count /= 1024;
                unit = larger;
            }
            512 if count > 1024 => return format!("{}.50{larger}", count / 1024),
            _ => break,
        }
    }
    if count == 0 { "0".to_owned() } else { format!("{count}{unit}") }
}

/// Reads a count with an optional binary suffix. Memory is in MiB unless a suffix says otherwise.
pub fn parse_count(name: &TresName, text: &str) -> Option<u64> {
    let text = text.trim().trim_end_matches(['B', 'b']);
    let (digits, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    if suffix.is_empty() {
        return digits.parse().ok();
    }
    let power = ["K", "M", "G", "T", "P"].iter().position(|unit| unit.eq_ignore_ascii_case(suffix))? as i32 + 1;
    let scaled = digits.parse::<f64>().ok()? * 1024_f64.powi(if *name == TresName::Mem { power - 2 } else { power });
    (scaled < u64::MAX as f64).then(|| scaled.ceil() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Tres {
        let mut tres = Tres::of(2, 8192, 1);
        tres.add(TresName::gres("gpu", None), 3);
        tres.add(TresName::gres("gpu", Some("A100")), 3);
        tres
    }

    #[test]
    fn prints_in_both_of_slurms_orders() {
        assert_eq!(sample().to_string(), "cpu=2,mem=8G,node=1,gres/gpu=3,gres/gpu:a100=3");
        assert_eq!(sample().sorted_text(exact_size), "cpu=2,gres/gpu:a100=3,gres/gpu=3,mem=8G,node=1");
    }

    #[test]
    fn a_zero_is_kept_apart_from_an_absent_name_and_a_removed_name_leaves_nothing() {
        for name in ["cpu", "energy", "billing", "license/solver"].map(TresName::new) {
            let mut tres = Tres::default();
            tres.set(name.clone(), 0);
            assert_eq!((tres.find(&name), tres.to_string()), (Some(0), format!("{name}=0")));
            tres.add(name.clone(), 2);
            assert_eq!(tres.filtered(|known| *known != name), Tres::default());
            tres.subtract_all(&tres.clone());
            assert_eq!((tres.find(&name), tres), (None, Tres::default()));
        }
    }

    #[test]
    fn sizes_read_back_as_they_were() {
        for (mebibytes, text) in [(0, "0"), (512, "512M"), (1536, "1.50G"), (16000, "16000M"), (1 << 20, "1T")] {
            assert_eq!(exact_size(mebibytes), text);
            assert_eq!(parse_count(&TresName::Mem, text), Some(mebibytes));
        }
        assert_eq!(parse_count(&TresName::Cpu, "2k"), Some(2048));
        assert_eq!(parse_count(&TresName::Cpu, "1.5"), None);
        assert_eq!(parse_count(&TresName::Cpu, "99999999P"), None);
    }
}
