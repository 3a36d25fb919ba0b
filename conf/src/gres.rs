//! gres.conf, and the `Gres=` of a node's line.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::error::{invalid, unknown};
use crate::lexer::Reader;
use crate::units::{choose, items, parse_count, parse_indexes, spellings};
use crate::{Error, Invalid, Note, NoteKind, Place, hostlist};

/// One item of `Gres=`: `name[:type][:no_consume][:count]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GresSpec {
    pub name: String,
    /// Slurm's "type", such as `a100`.
    pub kind: Option<String>,
    pub count: u64,
    pub no_consume: bool,
}

impl GresSpec {
    /// Reads `gpu:a100:4,shard:64`. The sockets that scontrol shows after a count, `(S:0-1)`, are skipped.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, Invalid> {
        let mut pieces = text.split('(');
        let mut plain = pieces.next().unwrap_or_default().to_owned();
        plain.extend(pieces.map(|piece| piece.split_once(')').map_or(piece, |(_, rest)| rest)));
        items(&plain).map(Self::parse).collect()
    }

    fn parse(item: &str) -> Result<Self, Invalid> {
        let mut parts: Vec<&str> = item.split(':').collect();
        let written = parts.len();
        parts.retain(|part| !part.eq_ignore_ascii_case("no_consume"));
        let no_consume = parts.len() < written;
        let (name, kind, count) = match parts[..] {
            [name] => (name, None, 1),
            [name, last] if last.starts_with('-') => (name, None, parse_count(last)?),
            [name, last] => parse_count(last).map_or((name, Some(last), 1), |count| (name, None, count)),
            [name, kind, count] => (name, Some(kind), parse_count(count)?),
            _ => ("", None, 0),
        };
        if name.is_empty() || kind == Some("") || item.contains('=') {
            return Err(invalid!("\"{item}\" is not NAME[:TYPE][:no_consume]:COUNT"));
        }
        Ok(Self { name: gres_name(name), kind: kind.map(str::to_owned), count, no_consume })
    }
}

impl std::fmt::Display for GresSpec {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)?;
        if let Some(kind) = &self.kind {
            write!(f, ":{kind}")?;
        }
        write!(f, "{}:{}", if self.no_consume { ":no_consume" } else { "" }, self.count)
    }
}

/// The built-in names are known in any case. A site's own keep theirs.
pub(crate) fn gres_name(name: &str) -> String {
    let built_in = ["gpu", "mps", "shard", "tile"].into_iter().find(|known| known.eq_ignore_ascii_case(name));
    built_in.unwrap_or(name).to_owned()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumMessage, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum AutoDetect {
    #[default]
    Off,
    Nvml,
    Nvidia,
    Rsmi,
    OneApi,
    /// `AutoDetect=full`: whichever of the others finds GPUs.
    Full,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct GresFlags {
    pub count_only: bool,
    /// An exclusive job gets it only by asking.
    pub explicit: bool,
    pub one_sharing: bool,
    pub all_sharing: bool,
    pub nvidia_env: bool,
    pub amd_env: bool,
    pub intel_env: bool,
    pub opencl_env: bool,
    pub no_gpu_env: bool,
    /// The variables name devices by UUID.
    pub env_uuid: bool,
}

/// A line with `Name=`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GresLine {
    pub name: String,
    pub kind: Option<String>,
    /// One device each, expanded.
    pub files: Vec<PathBuf>,
    /// The files of a single device. Empty if `files` is not.
    pub multiple_files: Vec<PathBuf>,
    /// As written; see [`Self::total`].
    pub count: Option<u64>,
    /// `Cores=`, else `CPUs=`. They may go beyond the node's cores, which draws a warning. Empty is all.
    pub cores: Vec<u32>,
    /// They came from `CPUs=`, where sites often list threads.
    pub cores_are_cpus: bool,
    /// To each device of this name on the node, with -1 for itself.
    pub links: Vec<i32>,
    pub flags: GresFlags,
    pub place: Place,
}

impl GresLine {
    /// `Count`, else the number of devices, else one.
    pub fn total(&self) -> u64 {
        self.count.unwrap_or(self.files.len().max(1) as u64)
    }

    fn check(&self) -> Result<(), Invalid> {
        let shared = self.name == "mps" || self.name == "shard" || self.name == "tile";
        if self.name.is_empty() {
            return Err(invalid!("the line has no Name="));
        }
        if !self.files.is_empty() && !self.multiple_files.is_empty() {
            return Err(invalid!("give File or MultipleFiles, not both"));
        }
        let files = self.files.len() as u64;
        if !shared && files > 1 && self.total() != files {
            return Err(invalid!("Count={} does not match the {files} files of File", self.total()));
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GresConfig {
    pub auto_detect: AutoDetect,
    pub(crate) lines: Vec<GresLine>,
    /// Indexes of the lines that name no node.
    everywhere: Vec<usize>,
    by_node: HashMap<String, (Option<AutoDetect>, Vec<usize>)>,
}

/// What gres.conf says of one node.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeGres<'a> {
    pub auto_detect: AutoDetect,
    /// In the file's order.
    pub lines: Vec<&'a GresLine>,
}

const KEYS: [&str; 10] =
    ["AutoDetect", "Cores", "Count", "File", "Flags", "Link", "Links", "MultipleFiles", "Name", "NodeName"];
const MAX_FILES: usize = 1024;

impl GresConfig {
    pub fn node(&self, name: &str) -> NodeGres<'_> {
        let own = self.by_node.get(name);
        let indexes = self.everywhere.iter().merge(own.into_iter().flat_map(|own| &own.1)).dedup();
        NodeGres {
            auto_detect: own.and_then(|own| own.0).unwrap_or(self.auto_detect),
            lines: indexes.map(|&index| &self.lines[index]).collect(),
        }
    }

    pub(crate) fn named_nodes(&self) -> impl Iterator<Item = &str> {
        self.by_node.keys().map(String::as_str)
    }

    pub(crate) fn read(reader: &mut Reader<'_>, path: &Path, notes: &mut Vec<Note>) -> Result<Self, Error> {
        let mut config = Self::default();
        reader.read_if_there(path, &mut |line| {
            config.add(&line.pairs()?, line.place, notes).map_err(|why| line.place.error(why))
        })?;
        Ok(config)
    }

    fn add(&mut self, pairs: &[(&str, &str)], place: &Place, notes: &mut Vec<Note>) -> Result<(), Invalid> {
        let mut nodes = None;
        let mut auto_detect = None;
        let mut line = GresLine { place: place.clone(), ..GresLine::default() };
        let empty = line.clone();
        for &(key, value) in pairs {
            let about = |why: Invalid| invalid!("{key}: {why}");
            match key.to_ascii_lowercase().as_str() {
                "nodename" => nodes = Some(hostlist::expand(value).map_err(about)?),
                "autodetect" => auto_detect = Some(parse_auto_detect(value, place, notes).map_err(about)?),
                "name" => line.name = gres_name(value),
                "type" => line.kind = Some(value.to_owned()).filter(|kind| !kind.is_empty()),
                "file" | "files" => line.files = parse_files(value).map_err(about)?,
                "multiplefiles" => line.multiple_files = parse_files(value).map_err(about)?,
                "count" => line.count = Some(parse_count(value).map_err(about)?),
                "cpus" if !line.cores.is_empty() => notes.push(place.warning("CPUs gives way to Cores")),
                "cores" | "cpus" => {
                    line.cores = parse_indexes(value).map_err(about)?;
                    line.cores_are_cpus = key.eq_ignore_ascii_case("cpus");
                }
                "link" | "links" => line.links = parse_links(value).map_err(about)?,
                "flags" => line.flags = parse_flags(value).map_err(about)?,
                _ => return Err(unknown("key", key, KEYS.into_iter().chain(["Type"]))),
            }
        }
        let mut indexes = Vec::new();
        if line != empty || auto_detect.is_none() {
            line.check()?;
            indexes.push(self.lines.len());
            self.lines.push(line);
        }
        let Some(nodes) = nodes else {
            self.auto_detect = auto_detect.unwrap_or(self.auto_detect);
            self.everywhere.extend(indexes);
            return Ok(());
        };
        for node in nodes {
            let own = self.by_node.entry(node).or_default();
            own.0 = auto_detect.or(own.0);
            own.1.extend(&indexes);
        }
        Ok(())
    }
}

fn parse_auto_detect(text: &str, place: &Place, notes: &mut Vec<Note>) -> Result<AutoDetect, Invalid> {
    if text.eq_ignore_ascii_case("nrt") {
        let text = "AutoDetect=nrt: list the devices here, or offer them by a device plugin";
        notes.push(place.note(NoteKind::Unsupported, text));
        return Ok(AutoDetect::Off);
    }
    choose(text, &spellings())
}

fn parse_files(text: &str) -> Result<Vec<PathBuf>, Invalid> {
    // A blank in a quoted path separates nothing.
    let files = hostlist::expand(&items(text).join(",").replace(' ', "\0"))?;
    if files.len() > MAX_FILES {
        return Err(invalid!("{} files are more than the limit of {MAX_FILES}", files.len()));
    }
    Ok(files.into_iter().map(|file| file.replace('\0', " ").into()).collect())
}

fn parse_links(text: &str) -> Result<Vec<i32>, Invalid> {
    let link = |item: &str| item.parse().ok().filter(|links| (-1..=1023).contains(links));
    items(text)
        .map(|item| link(item).ok_or_else(|| invalid!("\"{item}\" is neither a number of links nor -1")))
        .collect()
}

fn parse_flags(text: &str) -> Result<GresFlags, Invalid> {
    let mut flags = GresFlags::default();
    for word in items(text) {
        let mut known = [
            ("CountOnly", &mut flags.count_only),
            ("explicit", &mut flags.explicit),
            ("one_sharing", &mut flags.one_sharing),
            ("all_sharing", &mut flags.all_sharing),
            ("nvidia_gpu_env", &mut flags.nvidia_env),
            ("amd_gpu_env", &mut flags.amd_env),
            ("intel_gpu_env", &mut flags.intel_env),
            ("opencl_env", &mut flags.opencl_env),
            ("no_gpu_env", &mut flags.no_gpu_env),
            ("env_uuid", &mut flags.env_uuid),
        ];
        match known.iter_mut().find(|(name, _)| name.eq_ignore_ascii_case(word)) {
            Some((_, flag)) => **flag = true,
            None => return Err(unknown("flag", word, known.map(|(name, _)| name))),
        }
    }
    if flags.no_gpu_env && (flags.nvidia_env || flags.amd_env || flags.intel_env || flags.opencl_env) {
        return Err(invalid!("no_gpu_env contradicts the other flags"));
    }
    Ok(flags)
}
