//! Reads `TRES`, `TRESPerNode` and `CoreCnt`, which say how much of its nodes a reservation has.

use proto::Refusal;
use proto::accounting::{Tres, TresName, parse_count};

use crate::settings::Setting;

/// Reads `cpu=4,gres/gpu:a100=2`. As in `--tres-per-node`, a colon may stand for the equals sign.
pub(super) fn read_tres(setting: &Setting) -> Result<Tres, Refusal> {
    let mut tres = Tres::default();
    for item in setting.text().unwrap_or_default().split(',').filter(|item| !item.is_empty()) {
        let expected = || setting.invalid("give NAME=COUNT pairs, such as cpu=8,gres/gpu=2");
        let (name, count) = item.split_once('=').or_else(|| item.rsplit_once(':')).ok_or_else(expected)?;
        let name = TresName::new(name);
        let is_of_the_whole = name == TresName::Node || name.split().0 == "license";
        let is_allowed = is_part_of_a_node(&name) || (is_of_the_whole && setting.key == "tres");
        if !is_allowed {
            return Err(Refusal::new("Invalid Trackable RESource (TRES) specification")
                .note(format!("{name} cannot be reserved so; cpu, mem and devices such as gres/gpu can")));
        }
        match parse_count(&name, count) {
            Some(count @ 1..) => tres.set(name, count),
            _ => return Err(setting.invalid(format!("\"{count}\" is not a count from 1"))),
        }
    }
    Ok(tres)
}

pub(super) fn is_part_of_a_node(name: &TresName) -> bool {
    matches!(name, TresName::Cpu | TresName::Mem) || name.gres_name().is_some()
}

/// The licenses among `TRES`, as `Licenses` would list them.
pub(super) fn license_list(setting: &Setting) -> String {
    let items = setting.value.split(',').filter_map(|item| item.split_once('/'));
    let licenses = items.filter(|(kind, _)| kind.eq_ignore_ascii_case("license"));
    licenses.map(|(_, license)| license.replace('=', ":")).collect::<Vec<_>>().join(",")
}
