//! Hostlists, sizes, durations and points in time.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::time::{TimeZone, Toward, parse_in};
use crate::{hostlist, units};

#[test]
fn hostlists_expand_and_compress() {
    for (list, names) in [
        ("n[1-3]", "n1 n2 n3"),
        ("n[08-10,12],login", "n08 n09 n10 n12 login"),
        ("n[9-10]", "n9 n10"),
        ("n1", "n1"),
        ("n[1,01]", "n1 n01"),
    ] {
        assert_eq!(hostlist::expand(list).unwrap().join(" "), names);
        assert_eq!(hostlist::compress(names.split(' ')), list);
    }
    assert_eq!(hostlist::expand("r[1-2]n[0-1]-ib").unwrap(), ["r1n0-ib", "r1n1-ib", "r2n0-ib", "r2n1-ib"]);
    assert_eq!(hostlist::compress_sorted(["n10", "m", "n9", "n10"]), "m,n[9-10]");
    for bad in ["n[1", "n]", "n[]", "n[a]", "n[2-1]", "n[[1]]", "n[0-1023]x[0-1024]"] {
        assert!(hostlist::expand(bad).is_err(), "{bad}");
    }
}

#[test]
fn sizes_and_durations_take_slurm_s_forms() {
    for (text, megabytes) in [("500", 500), ("2g", 2048), ("1T", 1 << 20), ("1K", 1), ("16GB", 16_384)] {
        assert_eq!(units::parse_megabytes(text), Ok(megabytes), "{text}");
    }
    for (text, seconds) in
        [("5", 300), ("5:30", 330), ("1:00:01", 3601), ("2-3", 183_600), ("1-0:1", 86_460), ("01-00:00:01", 86_401)]
    {
        assert_eq!(units::parse_seconds(text), Ok(Some(seconds)), "{text}");
    }
    assert_eq!((units::parse_minutes("0:01"), units::parse_minutes("unlimited")), (Ok(Some(1)), Ok(None)));
    for bad in ["", "-2", "1.5G", "G", "99999999999999999999", "1:2:3:4"] {
        assert!(units::parse_megabytes(bad).is_err() && units::parse_seconds(bad).is_err(), "{bad}");
    }
}

#[test]
fn a_time_without_a_day_is_the_next_such_or_for_accounting_todays() {
    // 2024-03-10T12:00:00Z
    const NOON: i64 = 1_710_072_000;
    const HOUR: i64 = 3600;
    let hours = |text, toward| parse_in(text, NOON, toward, &TimeZone::UTC).map(|time| (time - NOON) / HOUR);
    for (text, expected) in
        [("now+2hours", 2), ("13:00", 1), ("11:00", 23), ("1:00PM", 1), ("tomorrow", 12), ("2024-03-09T12:00", -24)]
    {
        assert_eq!(hours(text, Toward::Future), Ok(expected), "{text}");
    }
    for (text, expected) in
        [("11:00", -1), ("18:00", 6), ("teatime", 4), ("03/12", 36), ("0309", -36), ("04/10", -335 * 24 - 12)]
    {
        assert_eq!(hours(text, Toward::Past), Ok(expected), "{text}");
    }
    for bad in ["", "25:00", "2024-02-30", "now+", "now+1fortnight"] {
        assert!(hours(bad, Toward::Future).is_err(), "{bad}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn compressing_names_loses_nothing(names in prop::collection::vec((0..3_usize, 0..120_u32, 0..4_usize), 0..30)) {
        let names: Vec<String> = names.iter().map(|(stem, number, width)| format!("{}{number:0width$}", ["n", "r1n", ""][*stem])).collect();
        prop_assert_eq!(hostlist::expand(&hostlist::compress(&names)).unwrap(), names);
    }

    #[test]
    fn what_is_printed_reads_back(number in 1..10_000_000_u64, indexes in prop::collection::btree_set(0..40_u32, 1..20)) {
        prop_assert_eq!(units::parse_seconds(&units::format_seconds(number)), Ok(Some(number)));
        prop_assert_eq!(units::parse_megabytes(&units::format_megabytes(number)), Ok(number));
        prop_assert_eq!(units::parse_indexes(&units::format_indexes(indexes.clone())), Ok(Vec::from_iter(indexes)));
    }
}

#[test]
fn equal_neighbours_are_counted() {
    assert_eq!(crate::units::format_repeats([4, 4, 1, 4]), "4(x2),1,4");
    assert_eq!(crate::units::format_repeats([]), "");
}
