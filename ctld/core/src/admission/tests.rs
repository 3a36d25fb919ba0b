use proto::control::Verb;
use proto::{JobOptions, Refusal};

use super::{Admitted, Machines};
use crate::reason::Reason;
use crate::testing::{Bench, spec, words};

fn admit(bench: &mut Bench, cpus: u32, options: JobOptions) -> Result<Admitted, Refusal> {
    let machines = Machines { nodes: &bench.nodes, capacity: &bench.capacity };
    bench.admission.admit_new(&mut spec(&bench.config, cpus, options), 1, machines)
}

fn in_short(minutes: Option<u32>, time_min: Option<u32>) -> JobOptions {
    JobOptions { partition: Some("short".into()), time_limit: minutes, time_min, ..JobOptions::default() }
}

#[test]
fn a_job_that_no_node_could_run_is_refused_with_a_partition_that_could() {
    let mut bench = Bench::new("NodeName=big CPUs=8\nPartitionName=short Nodes=n1");
    let refusal = admit(&mut bench, 8, in_short(None, None)).err().unwrap();
    assert_eq!(refusal.notes.last().unwrap(), "it would fit in partition main");
}

#[test]
fn enforce_part_limits_decides_whether_a_long_job_waits_or_is_refused() {
    let short = "PartitionName=short Nodes=ALL MaxTime=30";
    let admitted = admit(&mut Bench::new(short), 1, in_short(Some(60), None)).unwrap();
    assert_eq!(admitted.verdicts.obstacles().next().unwrap().reason, Reason::PartitionTimeLimit);
    assert_eq!(admitted.warnings.len(), 1);
    assert!(admit(&mut Bench::new(&format!("{short}\nEnforcePartLimits=ALL")), 1, in_short(Some(60), None)).is_err());
}

#[test]
fn a_time_limit_comes_from_the_partition_where_the_job_leaves_it_open() {
    let mut bench = Bench::new("PartitionName=short Nodes=ALL MaxTime=30 DefaultTime=5");
    for (options, minutes) in
        [(in_short(None, None), 5), (in_short(Some(60), Some(10)), 30), (in_short(Some(9), None), 9)]
    {
        assert_eq!(admit(&mut bench, 1, options).unwrap().leading.time_limit, Some(minutes));
    }
}

#[test]
fn a_closed_partition_sends_its_jobs_to_its_alternate() {
    let mut bench = Bench::new("PartitionName=short Nodes=ALL Alternate=main");
    let edit = words("PartitionName=short State=INACTIVE");
    bench.admission.administer_partition(&mut bench.cx, &bench.jobs, &bench.nodes, Verb::Update, &edit).unwrap();
    assert_eq!(admit(&mut bench, 1, in_short(None, None)).unwrap().leading.lane.partition, "main");
}
