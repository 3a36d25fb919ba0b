//! Trackable resources: what limits count and what is billed.

use std::fmt;
use std::sync::Arc;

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

impl TresName {
    pub fn gres(name: &str, kind: Option<&str>) -> Self {
        match kind {
            Some(kind) => Self::new(&format!("gres/{name}:{kind}")),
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
    amounts: Vec<(TresName, Amount)>,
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
        self.amounts.binary_search_by(|(known, _)| known.cmp(name))
    }

    /// Tells an absent name from a count of zero, as a limit must.
    pub fn find(&self, name: &TresName) -> Option<u64> {
        self.place(name).ok().map(|index| self.amounts[index].1.floor())
    }

    /// Without any fraction; [`Self::amount`] has that.
    pub fn get(&self, name: &TresName) -> u64 {
        self.find(name).unwrap_or(0)
    }

    pub fn amount(&self, name: &TresName) -> Amount {
        self.place(name).map_or(Amount::ZERO, |index| self.amounts[index].1)
    }

    pub fn set(&mut self, name: TresName, count: u64) {
        self.set_amount(name, count.into());
    }

    fn set_amount(&mut self, name: TresName, amount: Amount) {
        match self.place(&name) {
            Ok(index) => self.amounts[index].1 = amount,
            Err(index) => self.amounts.insert(index, (name, amount)),
        }
    }

    pub fn remove(&mut self, name: &TresName) {
        self.amounts.retain(|(known, _)| known != name);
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
        self.amounts.retain_mut(|(name, amount)| {
            *amount = amount.saturating_sub(other.amount(name));
            *amount > Amount::ZERO
        });
    }

    /// Raises each amount to at least the other's.
    pub fn raise_to(&mut self, other: &Self) {
        for (name, amount) in other.amounts() {
            self.set_amount(name.clone(), amount.max(self.amount(name)));
        }
    }

    pub fn amounts(&self) -> impl Iterator<Item = (&TresName, Amount)> {
        self.amounts.iter().map(|(name, amount)| (name, *amount))
    }

    /// Rounded, so it is for limits, nodes and sums of seconds, and not for what jobs have.
    pub fn counts(&self) -> impl Iterator<Item = (&TresName, u64)> {
        self.amounts().map(|(name, amount)| (name, amount.round()))
    }

    pub fn is_empty(&self) -> bool {
        self.amounts.is_empty()
    }

    #[must_use]
    pub fn filtered(&self, keep: impl Fn(&TresName) -> bool) -> Self {
        Self { amounts: self.amounts.iter().filter(|(name, _)| keep(name)).cloned().collect(), ..*self }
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
