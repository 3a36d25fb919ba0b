//! The bugs that `plant` puts in the core. It compiles the core for each, so this only sees that they still apply.

use std::path::Path;

#[test]
fn each_bug_has_one_place_in_the_sources() {
    for bug in include_str!("bugs.txt").split("\n\n") {
        let [title, file, text, _] = bug.lines().collect::<Vec<_>>()[..] else { panic!("not four lines: {bug}") };
        let source = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(file)).unwrap();
        let places = source.matches(text.strip_prefix("- ").unwrap()).count();
        assert_eq!(places, 1, "mend \"{title}\" in tests/sim/bugs.txt, and try it with tests/sim/plant");
    }
}
