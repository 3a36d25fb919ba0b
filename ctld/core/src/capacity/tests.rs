use proto::JobOptions;
use proto::control::Verb;

use super::{KeptLicenses, Surroundings};
use crate::description::Spec;
use crate::model::Gang;
use crate::testing::{Bench, NOW, spec, words};

fn timed(bench: &Bench, cpus: u32, minutes: u32) -> Spec {
    spec(&bench.config, cpus, JobOptions { time_limit: Some(minutes), ..JobOptions::default() })
}

fn reserve(bench: &mut Bench, text: &str) -> Result<(), proto::Refusal> {
    let around = Surroundings { jobs: &bench.jobs, nodes: &bench.nodes, policy: &bench.admission };
    bench.capacity.administer_reservation(&mut bench.cx, &around, Verb::Create, &words(text)).map(drop)
}

#[test]
fn what_a_job_holds_is_free_again_once_it_is_released() {
    let mut bench = Bench::new("");
    let whole_node = timed(&bench, 4, 10);
    let demand = bench.demand(&whole_node);
    let job = bench.run(whole_node.clone());
    bench.run(whole_node);
    assert!(bench.place(&demand).is_none());
    assert_eq!(bench.capacity.cluster().end_of(job.id.into()), Some(NOW + 600));

    let node = job.run().unwrap().node_at(0).unwrap();
    assert_eq!(bench.capacity.position(job.id, node), Some(0));
    bench.capacity.release_node(job.id, node);
    assert_eq!(bench.place(&demand).unwrap().nodes[0].node, node);
}

#[test]
fn licenses_are_counted_until_their_job_is_gone() {
    let mut bench = Bench::new("Licenses=solver:3");
    assert!(bench.capacity.read_licenses("solver:2,solver:2").is_err());
    let mut licensed = timed(&bench, 1, 10);
    licensed.details.licenses = bench.capacity.read_licenses("solver:2").unwrap();
    let gang = Gang::new(bench.demand(&licensed), &[]).unwrap();
    let job = bench.run(licensed);
    assert!(!bench.capacity.has_licenses(&gang, &KeptLicenses::default(), NOW));
    bench.capacity.vacate(&job);
    assert!(bench.capacity.has_licenses(&gang, &KeptLicenses::default(), NOW));
}

#[test]
fn a_reservation_is_in_the_way_only_of_jobs_that_reach_into_it() {
    let mut bench = Bench::new("");
    reserve(&mut bench, &format!("Name=course Nodes=n1 Users=root StartTime=@{} Duration=60", NOW + 600)).unwrap();
    for (minutes, closed) in [(10, 0), (11, 1)] {
        let demand = bench.demand(&timed(&bench, 1, minutes));
        assert_eq!(bench.capacity.reservations_against(&demand, demand.duration(), NOW).len(), closed);
    }
}

#[test]
fn reservations_share_a_node_only_if_one_allows_it() {
    let mut bench = Bench::new("");
    reserve(&mut bench, "Name=first Nodes=n1 Users=root Duration=60").unwrap();
    assert!(reserve(&mut bench, "Name=second Nodes=n1 Users=root Duration=60").is_err());
    reserve(&mut bench, "Name=second Nodes=n1 Users=root Duration=60 Flags=OVERLAP").unwrap();
    reserve(&mut bench, "Name=third NodeCnt=1 Users=root Duration=60").unwrap();
    assert_eq!(bench.capacity.reservations()["third"].nodes, ["n2".into()]);
}
