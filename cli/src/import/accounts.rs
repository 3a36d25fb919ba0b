//! Reads the accounts, the QOS, and what each has used.

use std::collections::BTreeSet;

use proto::accounting::{Edit, Entity, Verb, get};
use proto::import::Usage;

use super::folder::{ACCOUNTS, Folder, QOS, USAGE, name_and_id};
use super::report::Part;
use crate::accounting::read_dump;
use crate::failure::Failure;

/// The QOS first. A line that cannot be read fails the import, since a limit would be lost with it.
pub(super) fn edits(folder: &Folder, qos: &mut Part) -> Result<Vec<Edit>, Failure> {
    let mut edits = qos_table(folder)?;
    if let Some(text) = folder.text(ACCOUNTS)? {
        edits.extend(read_dump(&folder.path_of(ACCOUNTS).to_string_lossy(), &text)?.0);
    }
    let of_qos = edits.iter().filter(|edit| edit.entity == Entity::Qos);
    qos.read = of_qos.map(|edit| get(&edit.settings, "Name").to_lowercase()).collect::<BTreeSet<_>>().len() as u64;
    Ok(edits)
}

/// Older releases of Slurm leave the QOS out of a dump. An empty cell clears its setting.
fn qos_table(folder: &Folder) -> Result<Vec<Edit>, Failure> {
    let Some(mut table) = folder.table(QOS, &["Name"], "Descr")? else { return Ok(Vec::new()) };
    let name = table.column("Name");
    let mut edits = Vec::new();
    while let Some(row) = table.next_row().map_err(|cause| folder.unusable(QOS, cause))? {
        let row = row.map_err(|bad| folder.unusable(QOS, format_args!("line {}: {bad}", table.line)))?;
        let cells = table.header().iter().zip(row.cells());
        let is_setting = |key: &str| !["", "Name", "ID"].iter().any(|other| key.eq_ignore_ascii_case(other));
        let mut settings = vec![("Name".to_owned(), row.text(name).to_owned())];
        settings.extend(cells.filter(|(key, _)| is_setting(key)).map(|(key, value)| (key.clone(), value.to_owned())));
        let origin = Some(format!("{}:{}", folder.path_of(QOS).display(), table.line));
        edits.push(Edit { verb: Verb::Ensure, entity: Entity::Qos, settings, origin, ..Edit::default() });
    }
    Ok(edits)
}

/// From `scontrol show assoc_mgr`, which unlike sshare has each TRES and the QOS.
pub(super) fn usage(folder: &Folder, part: &mut Part) -> Result<Vec<Usage>, Failure> {
    let Some(source) = folder.reader(USAGE)? else { return Ok(Vec::new()) };
    let text = std::io::read_to_string(source).map_err(|cause| folder.unusable(USAGE, cause))?;
    let mut records = Vec::<(usize, Vec<&str>)>::new();
    let line_end = if text.contains('\n') { '\n' } else { '\r' };
    for (line, number) in text.split(line_end).zip(1..) {
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.starts_with("ClusterName=") || line.starts_with("QOS=") {
            records.push((number, Vec::new()));
        }
        if let Some((_, words)) = records.last_mut() {
            words.extend(line.split_whitespace());
        }
    }
    if records.is_empty() && !text.contains("Association Manager") {
        return Err(folder.unusable(USAGE, "it is not what `scontrol show assoc_mgr` prints"));
    }
    let mut all = Vec::new();
    for (line, words) in records {
        part.read += 1;
        match usage_of(&words) {
            Some(usage) => all.push(usage),
            None => part.leave_out_row(USAGE, line, "unreadable UsageRaw, GrpWall or GrpTRESMins", None),
        }
    }
    Ok(all)
}

fn usage_of(words: &[&str]) -> Option<Usage> {
    let value = |key: &str| words.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='));
    let amount = |text: &str| text.parse::<f64>().ok().filter(|number| (0.0..1e30).contains(number));
    // A limit has the minutes that are used behind it, as in `N(12)` or `600(12)`.
    let used_seconds = |limit: &str| Some(amount(limit.strip_suffix(')')?.split_once('(')?.1)? * 60.0);
    let raw = value("UsageRaw/Norm/Efctv").or(value("UsageRaw"))?;
    let mut seconds = vec![("billing".to_owned(), amount(raw.split('/').next()?)?)];
    for item in value("GrpTRESMins")?.split_terminator(',') {
        let (name, limit) = item.split_once('=')?;
        if name != "billing" {
            seconds.push((name.to_owned(), used_seconds(limit)?));
        }
    }
    seconds.retain(|(_, seconds)| *seconds > 0.0);
    let name = |key: &str| name_and_id(value(key).unwrap_or_default()).0.to_owned();
    let mut usage = Usage { wall_seconds: used_seconds(value("GrpWall")?)?, seconds, ..Usage::default() };
    if words.first()?.starts_with("QOS=") {
        usage.qos = name("QOS");
    } else {
        usage.account = name("Account");
        usage.user = name("UserName");
        usage.partition = name("Partition");
    }
    Some(usage)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usage_is_in_seconds_and_billing_is_the_raw_usage() {
        let text = "ClusterName=c Account=lab UserName=ada(1000) Partition=gpu UsageRaw/Norm/Efctv=130.50/0.1/0.2 \
                    GrpWall=N(1.50) GrpTRESMins=cpu=600(2),mem=N(0),billing=N(2),gres/gpu:a100=N(1)";
        let usage = usage_of(&text.split(' ').collect::<Vec<_>>()).unwrap();
        assert_eq!((&*usage.account, &*usage.user, &*usage.partition, usage.wall_seconds), ("lab", "ada", "gpu", 90.0));
        let expected = [("billing", 130.5), ("cpu", 120.0), ("gres/gpu:a100", 60.0)];
        assert_eq!(usage.seconds, expected.map(|(name, seconds)| (name.to_owned(), seconds)));
    }
}
