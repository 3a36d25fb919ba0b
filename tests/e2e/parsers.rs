//! The checks of the fuzz targets, on their seed inputs and on seeded mutations of those.

#[path = "../../fuzz/checks/mod.rs"]
mod checks;

use harness::Random;

const MUTANTS: usize = 1500;
const NUMBERS: [&str; 6] = ["0", "-1", "1.5", "2147483648", "4294967295", "18446744073709551615"];

fn mutate(seeds: &[Vec<u8>], random: &mut Random) -> Vec<u8> {
    let mut input = seeds[random.below(seeds.len())].clone();
    for _ in 0..=random.below(3) {
        let (at, other) = (random.below(input.len() + 1), &seeds[random.below(seeds.len())]);
        let piece = match random.below(5) {
            0 => Vec::new(),
            1 => vec![random.below(256) as u8],
            2 => NUMBERS[random.below(NUMBERS.len())].into(),
            _ => other.iter().skip(random.below(other.len())).take(1 + random.below(12)).copied().collect(),
        };
        input.splice(at..input.len().min(at + random.below(3)), piece);
    }
    input
}

fn shake(target: &str, check: fn(&[u8]) -> bool) {
    let folder = std::fs::read_dir(harness::repository("fuzz/seeds").join(target)).unwrap();
    let mut seeds: Vec<Vec<u8>> = folder.map(|entry| std::fs::read(entry.unwrap().path()).unwrap()).collect();
    seeds.sort();
    let accepts = |input: &[u8]| {
        std::panic::catch_unwind(|| check(input)).unwrap_or_else(|_| panic!("the input was {}", input.escape_ascii()))
    };
    for seed in &seeds {
        assert!(accepts(seed), "this seed is no longer valid: {}", seed.escape_ascii());
    }
    let mut random = Random(1);
    let accepted = (0..MUTANTS).filter(|_| accepts(&mutate(&seeds, &mut random))).count();
    assert!((20..MUTANTS).contains(&accepted), "{accepted} were accepted, so one outcome is hardly tested");
}

#[test]
fn configuration_files() {
    shake("slurm_conf", checks::slurm_conf);
}

#[test]
fn hostlists() {
    shake("hostlist", checks::hostlist);
}

#[test]
fn sizes_and_times() {
    shake("values", checks::values);
}

#[test]
fn gres_and_constraints() {
    shake("request", checks::request);
}

#[test]
fn frames() {
    shake("wire", checks::wire);
}
