//! `--gpu-bind` and `--tres-bind`.

use crate::Invalid;

/// Which of a step's devices on a node each of its tasks there sees.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Binding {
    None,
    Closest,
    /// One device each, for this many tasks in a row.
    Single(u32),
    /// This many devices each.
    PerTask(u32),
    /// `map_gpu` and `mask_gpu`: the devices of each task in turn, and for how many tasks in a row.
    Listed(Vec<(Vec<u32>, u32)>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GpuBind {
    pub binding: Binding,
    pub verbose: bool,
}

fn map_entry(text: &str) -> Option<Vec<u32>> {
    let index = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16));
    Some(vec![index.ok()?])
}

fn mask_entry(text: &str) -> Option<Vec<u32>> {
    let mask = u128::from_str_radix(text.strip_prefix("0x").unwrap_or(text), 16).ok().filter(|mask| *mask != 0)?;
    Some((0..u128::BITS).filter(|bit| mask >> bit & 1 == 1).collect())
}

fn listed(text: &str, entry: fn(&str) -> Option<Vec<u32>>) -> Option<Binding> {
    let entries = text.split(',').map(|text| {
        let (devices, repeats) = text.split_once('*').unwrap_or((text, "1"));
        Some((entry(devices)?, repeats.parse().ok()?))
    });
    let entries: Vec<(Vec<u32>, u32)> = entries.collect::<Option<_>>()?;
    entries.iter().any(|(_, repeats)| *repeats > 0).then_some(Binding::Listed(entries))
}

impl GpuBind {
    /// The value of `--gpu-bind`.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        Self::read(text).ok_or_else(|| Self::invalid("--gpu-bind", text))
    }

    /// The value of `--tres-bind`, `gres/NAME:BINDING[+...]`, as a binding for each GRES name.
    pub fn parse_tres(text: &str) -> Result<Vec<(String, Self)>, Invalid> {
        let entry = |entry: &str| {
            let entry = entry.trim();
            let (name, binding) = entry.strip_prefix("gres/").or(entry.strip_prefix("gres:"))?.split_once(':')?;
            Some((name.to_owned(), Self::read(binding)?))
        };
        text.split('+').map(entry).collect::<Option<_>>().ok_or_else(|| {
            let Invalid { phrase, note, .. } = Self::invalid("--tres-bind", text);
            Invalid::new("Invalid Trackable RESource (TRES) specification", format!("{phrase}; {note}"))
        })
    }

    fn invalid(option: &str, text: &str) -> Invalid {
        let prefix = if option == "--tres-bind" { "gres/NAME:" } else { "" };
        let forms = "closest, none, single:N, per_task:N, map_gpu:LIST or mask_gpu:LIST";
        Invalid::new(
            format!("Invalid {option} argument: {}", text.escape_debug()),
            format!("the form is {prefix}[verbose,]TYPE, where TYPE is {forms}"),
        )
    }

    fn read(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        let rest = text.strip_prefix("verbose,").or(text.strip_suffix(",verbose"));
        let verbose = rest.is_some() || text == "verbose";
        let rest = rest.unwrap_or(&text);
        let positive = |count: &str| count.parse().ok().filter(|count| *count > 0);
        let binding = match rest.split_once(':') {
            None if rest == "none" || rest == "verbose" => Binding::None,
            None if rest == "closest" => Binding::Closest,
            Some(("single", count)) => Binding::Single(positive(count)?),
            Some(("per_task", count)) => Binding::PerTask(positive(count)?),
            Some(("map_gpu" | "map", list)) => listed(list, map_entry)?,
            Some(("mask_gpu" | "mask", list)) => listed(list, mask_entry)?,
            _ => return None,
        };
        Some(Self { binding, verbose })
    }
}

impl Binding {
    /// What a list gives the task with this number on its node. The list starts again when it runs out.
    pub fn listed_for(entries: &[(Vec<u32>, u32)], task: u32) -> &[u32] {
        let length: u64 = entries.iter().map(|(_, repeats)| u64::from(*repeats)).sum();
        let mut position = u64::from(task) % length.max(1);
        for (devices, repeats) in entries {
            match position.checked_sub(u64::from(*repeats)) {
                Some(rest) => position = rest,
                None => return devices,
            }
        }
        &[]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_repeats_its_entries_and_then_itself() {
        let Ok(GpuBind { binding: Binding::Listed(entries), verbose: true }) =
            GpuBind::parse("verbose,mask_gpu:0x5*2,8*0,2")
        else {
            panic!("not read as a verbose list");
        };
        let seen = [0, 1, 2, 3].map(|task| Binding::listed_for(&entries, task));
        assert_eq!(seen, [&[0, 2][..], &[0, 2], &[1], &[0, 2]]);
        for text in ["nearest", "single", "per_task:0", "map_gpu:", "map_gpu:1*0", "mask_gpu:0"] {
            assert!(GpuBind::parse(text).is_err(), "{text}");
        }
        assert_eq!(GpuBind::parse_tres("gres/gpu:closest+gres/nic:single:2").unwrap()[1].1.binding, Binding::Single(2));
    }
}
