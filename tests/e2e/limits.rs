//! Past a stated limit, a request is refused with the cause and changes nothing.

use harness::Cluster;

const TOO_LONG: &str = "parameter too long";

#[test]
fn a_submission_past_a_limit_is_refused() {
    let cluster = Cluster::start("tiny");
    cluster.out("sbatch -H --wrap true");
    cluster.write("work/large.env", &(0..70).map(|n| format!("V{n}={}\0", "x".repeat(100_000))).collect::<String>());
    for (options, cause) in [
        ("--export-file=large.env", "the environment has"),
        ("-w 'n[1-9999999999]'", "the limit is 1048576 names"),
        ("-x 'n[1-100000]'", "there is no node n2"),
        ("-x \"n[$(yes 1 | head -600 | paste -sd,)]\"", "the list has over 512 names"),
        ("-a 0-4000000000", "MaxArraySize=1001"),
        ("-a $(yes 0-1000:2 | head -5000 | paste -sd,)", "the ranges repeat"),
        ("-d afterok$(printf ':1%.0s' {0..20000})", "a dependency may name 20000 jobs"),
        ("-C $(printf '(%.0s' {1..2000})a", "Invalid feature specification"),
        ("-O -n 2000000000", "more than any cluster has"),
        ("-N 2000000000", "more than any cluster has"),
    ] {
        cluster.sh(&format!("sbatch {options} --wrap true")).refused(cause);
    }
    assert_eq!(cluster.out("squeue -h -t all -o %i"), "1");
}

#[test]
fn updates_and_steps_have_the_limits_of_a_submission() {
    let cluster = Cluster::start("tiny");
    cluster.out("sbatch -H -J short --wrap true; salloc --no-shell -J short");
    for (key, size) in [("Name", 1025), ("mailu", 1025), ("StdOut", 4097), ("Comment", 65_537)] {
        cluster.sh(&format!("scontrol update JobId=1 {key}=$(printf %0{size}d 0)")).refused(TOO_LONG);
    }
    cluster.sh("srun --jobid=2 -J $(printf %01025d 0) true").refused(TOO_LONG);
    cluster.sh("scontrol notify 2 $(printf %065537d 0)").refused(TOO_LONG);
    assert_eq!(cluster.out("squeue -h -o '%j %k' | uniq"), "short (null)");
}

#[test]
fn a_list_of_targets_costs_no_more_than_a_few_passes_over_the_jobs() {
    let cluster = Cluster::builder().layout("tiny").conf("MaxArraySize=10001\nMessageTimeout=80").start();
    cluster.out("sbatch -H -a 1-10000 --wrap true");
    cluster.sh("scancel $(seq -f '1_[%g-10000:2]' 1000)").refused("too much work for one request");
    assert_eq!(cluster.out("squeue -h -o %i"), "1_[1-10000]");
    assert_eq!(cluster.out("scancel '1_[4-4000000000]' 1_2; squeue -h -o %i"), "1_[1,3]");
}
