//! What must hold of each parser for any input. The fuzz targets and the seeded tests in `tests/e2e` share these.

mod request;

use conf::{Config, hostlist, units};
use proto::node::{FromNode, ToNode};
use proto::stream::{FromStep, ToStep};
use proto::transport::{Opening, count_values};
use proto::{Request, Response, Wire};

pub use request::request;

/// Lines of `---` part slurm.conf from the files beside it. True, here and below, if the input was accepted.
pub fn slurm_conf(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let names =
        ["slurm.conf", "gres.conf", "cgroup.conf", "topology.conf", "trestle.toml", "more.conf", "topology.yaml"];
    let files: Vec<(&str, &str)> = names.into_iter().zip(text.split("---\n")).collect();
    match Config::from_texts(&files) {
        Ok(config) => config.nodes.iter().for_each(|node| assert!(config.node(&node.name).is_some())),
        Err(error) => {
            assert!(!error.cause.is_empty());
            return false;
        }
    }
    true
}

pub fn hostlist(input: &[u8]) -> bool {
    let Ok(names) = hostlist::expand(&String::from_utf8_lossy(input)) else { return false };
    assert!(names.len() <= hostlist::MAX_HOSTS);
    let names = &names[..names.len().min(1000)];
    assert_eq!(hostlist::expand(&hostlist::compress(names)).as_deref(), Ok(names));
    true
}

/// Sizes, durations, lists of indexes and points in time.
pub fn values(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let (size, seconds, indexes) =
        (units::parse_megabytes(&text), units::parse_seconds(&text), units::parse_indexes(&text));
    if let Ok(megabytes) = size {
        assert_eq!(units::parse_megabytes(&units::format_megabytes(megabytes)), size);
    }
    if let Ok(Some(number)) = seconds {
        assert_eq!(units::parse_seconds(&units::format_seconds(number)), seconds);
    }
    if let Some(list) = indexes.as_ref().ok().filter(|list| !list.is_empty()) {
        assert_eq!(units::parse_indexes(&units::format_indexes(list.iter().copied())), indexes);
    }
    let time = conf::time::parse_in(&text, 1_800_000_000, conf::time::Toward::Future, &conf::time::TimeZone::UTC);
    let others = [units::parse_count(&text).is_ok(), units::parse_minutes(&text).is_ok(), time.is_ok()];
    size.is_ok() || seconds.is_ok() || indexes.is_ok() || others.contains(&true)
}

pub fn wire(frame: &[u8]) -> bool {
    assert!(count_values(frame) <= frame.len());
    let kinds = [
        travels::<Request>,
        travels::<Response>,
        travels::<Opening>,
        travels::<FromNode>,
        travels::<ToNode>,
        travels::<FromStep>,
        travels::<ToStep>,
    ];
    kinds.map(|kind| kind(frame)).contains(&true)
}

/// What is decoded can be sent on unchanged. The bytes are compared, since a float may be unequal to itself.
fn travels<T: Wire>(frame: &[u8]) -> bool {
    let encode = |message: T| {
        let mut bytes = Vec::new();
        message.encode_into(&mut bytes).unwrap();
        bytes
    };
    let Ok(once) = T::decode(frame).map(encode) else { return false };
    assert_eq!(encode(T::decode(&once).unwrap()), once);
    true
}
