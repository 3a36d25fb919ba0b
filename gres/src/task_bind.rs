//! `--cpu-bind` and `--mem-bind`.

use crate::Invalid;

/// Above any machine's count of CPUs or NUMA nodes.
const MAX_NUMBER: u32 = 8191;

/// The numbers for each task in turn, and for how many tasks in a row. [`crate::Binding::listed_for`] reads it.
pub type List = Vec<(Vec<u32>, u32)>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CpuBinding {
    None,
    Threads,
    Cores,
    Sockets,
    /// NUMA nodes, which Slurm calls locality domains.
    Domains,
    /// Task n gets the step's nth CPU.
    Rank,
    RankDomain,
    /// By the kernel's CPU numbers.
    Cpus(List),
    ListedDomains(List),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CpuBind {
    /// Unset when only `quiet` or `verbose` was said.
    pub binding: Option<CpuBinding>,
    pub verbose: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum MemBinding {
    #[default]
    None,
    /// The NUMA nodes of the task's CPUs.
    Local,
    Rank,
    Nodes(List),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemBind {
    pub binding: MemBinding,
    /// Other nodes may be used once the first chosen one is full.
    pub prefer: bool,
    pub verbose: bool,
}

fn map_entry(text: &str) -> Option<Vec<u32>> {
    let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16));
    Some(vec![number.ok().filter(|number| *number <= MAX_NUMBER)?])
}

fn mask_entry(text: &str) -> Option<Vec<u32>> {
    let digits = text.strip_prefix("0x").unwrap_or(text).trim_start_matches('0');
    if digits.is_empty() || digits.len() * 4 > MAX_NUMBER as usize + 1 {
        return None;
    }
    let mut numbers = Vec::new();
    for (place, digit) in (0..).zip(digits.chars().rev()) {
        let bits = digit.to_digit(16)?;
        numbers.extend((0..4).filter(|bit| bits >> bit & 1 == 1).map(|bit| place * 4 + bit));
    }
    Some(numbers)
}

/// The words of an option. Commas separate both words and a list's entries, so a list comes back with its word.
fn words(text: &str) -> Option<Vec<(String, Option<List>)>> {
    let text = text.trim().to_ascii_lowercase();
    let mut words: Vec<(String, Option<List>)> = Vec::new();
    for piece in text.split(',').map(str::trim).filter(|piece| !piece.is_empty()) {
        let in_list = words.last().is_some_and(|(_, list)| list.is_some());
        let entry = match piece.split_once([':', '=']) {
            Some((word, entry)) => {
                words.push((word.to_owned(), Some(Vec::new())));
                entry
            }
            None if in_list && piece.starts_with(|c: char| c.is_ascii_hexdigit()) => piece,
            None => {
                words.push((piece.to_owned(), None));
                continue;
            }
        };
        let (word, list) = words.last_mut()?;
        let (numbers, repeats) = entry.split_once('*').unwrap_or((entry, "1"));
        let numbers = if word.starts_with("mask") { mask_entry(numbers) } else { map_entry(numbers) };
        list.as_mut()?.push((numbers?, repeats.parse().ok().filter(|repeats| *repeats > 0)?));
    }
    Some(words)
}

impl CpuBind {
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        Self::read(text).ok_or_else(|| {
            Invalid::new(
                format!("unrecognized --cpu-bind argument \"{}\"", text.escape_debug()),
                "the form is [quiet|verbose,]TYPE, where TYPE is none, threads, cores, sockets, ldoms, rank, rank_ldom, \
                 map_cpu:LIST, mask_cpu:LIST, map_ldom:LIST or mask_ldom:LIST",
            )
        })
    }

    fn read(text: &str) -> Option<Self> {
        let mut bind = Self::default();
        for (word, list) in words(text)? {
            bind.binding = Some(match (word.as_str(), list) {
                ("q" | "quiet" | "v" | "verbose", None) => {
                    bind.verbose = word.starts_with('v');
                    continue;
                }
                ("no" | "none", None) => CpuBinding::None,
                ("thread" | "threads", None) => CpuBinding::Threads,
                ("core" | "cores", None) => CpuBinding::Cores,
                ("socket" | "sockets", None) => CpuBinding::Sockets,
                ("ldom" | "ldoms", None) => CpuBinding::Domains,
                ("rank", None) => CpuBinding::Rank,
                ("rank_ldom", None) => CpuBinding::RankDomain,
                ("map_cpu" | "mapcpu" | "mask_cpu" | "maskcpu", Some(list)) => CpuBinding::Cpus(list),
                ("map_ldom" | "mapldom" | "mask_ldom" | "maskldom", Some(list)) => CpuBinding::ListedDomains(list),
                _ => return None,
            });
        }
        Some(bind)
    }
}

impl MemBind {
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        Self::read(text).ok_or_else(|| {
            Invalid::new(
                format!("unrecognized --mem-bind argument \"{}\"", text.escape_debug()),
                "the form is [quiet|verbose,][prefer,]TYPE, where TYPE is none, local, rank, map_mem:LIST or mask_mem:LIST",
            )
        })
    }

    fn read(text: &str) -> Option<Self> {
        let mut bind = Self::default();
        for (word, list) in words(text)? {
            match (word.as_str(), list) {
                ("q" | "quiet" | "v" | "verbose", None) => bind.verbose = word.starts_with('v'),
                ("p" | "prefer", None) => bind.prefer = true,
                ("no" | "none", None) => bind.binding = MemBinding::None,
                ("local", None) => bind.binding = MemBinding::Local,
                ("rank", None) => bind.binding = MemBinding::Rank,
                ("map_mem" | "mapmem" | "mask_mem" | "maskmem", Some(list)) => bind.binding = MemBinding::Nodes(list),
                _ => return None,
            }
        }
        Some(bind)
    }
}

/// A set of numbers as a hexadecimal mask of any width.
pub fn mask(numbers: &[u32]) -> String {
    let digit = |place: u32| numbers.iter().filter(|n| **n / 4 == place).fold(0, |bits, n| bits | 1 << (n % 4));
    let places = (0..=numbers.iter().max().map_or(0, |highest| highest / 4)).rev();
    "0x".chars().chain(places.filter_map(|place| char::from_digit(digit(place), 16))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_end_where_a_word_begins() {
        let bind = CpuBind::parse("MASK_CPU:0xF0*2,c,0x100000000000000000000000000000000,verbose").unwrap();
        let list = vec![(vec![4, 5, 6, 7], 2), (vec![2, 3], 1), (vec![128], 1)];
        assert_eq!(bind, CpuBind { binding: Some(CpuBinding::Cpus(list)), verbose: true });
        assert_eq!(CpuBind::parse("q").unwrap(), CpuBind::default());
        let bind = MemBind::parse("prefer,map_mem:1,0").unwrap();
        assert_eq!((bind.prefer, bind.binding), (true, MemBinding::Nodes(vec![(vec![1], 1), (vec![0], 1)])));
    }

    #[test]
    fn nonsense_is_refused() {
        for text in
            ["near", "map_cpu", "map_cpu:", "map_cpu:x", "mask_cpu:0", "map_cpu:1*0", "map_cpu:99999", "cores:1"]
        {
            assert!(CpuBind::parse(text).is_err(), "{text}");
        }
        assert!(MemBind::parse("cores").is_err());
    }

    #[test]
    fn masks_have_any_width() {
        assert_eq!((mask(&[0, 1, 5]), mask(&[64])), ("0x23".to_owned(), "0x10000000000000000".to_owned()));
    }
}
