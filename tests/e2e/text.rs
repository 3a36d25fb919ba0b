//! Users' text in reports and dumps, and files that are too large.

use harness::Cluster;

fn cluster() -> Cluster {
    Cluster::builder().layout("tiny").accounting().conf("AccountingStoreFlags=job_comment").start()
}

#[test]
fn users_text_makes_no_field_in_parsable_output() {
    let cluster = cluster();
    cluster.out("sbatch -H -J 'a|b;c,d|' --comment=$'e\\n|f' --wrap true; sacctmgr -i add account x Description='g|h'");
    for (command, expected) in [
        ("sacct -nXP -o JobName,Comment,State", r"a\x7cb;c,d\x7c|e\n\x7cf|PENDING"),
        ("sacct -nXp --delimiter=';' -o JobName,State", r"a|b\x3bc,d|;PENDING;"),
        ("sacct -nXP --delimiter='||' -o JobName,State", r"a\x7cb;c,d\x7c||PENDING"),
        ("sacct -nXP --delimiter=, -o JobName,ReqTRES | cut -d, -f1-3", r"a|b;c\x2cd|,billing=1,cpu=1"),
        ("sacctmgr -nP show account x format=Description,Account", r"g\x7ch|x"),
        ("squeue -h -o '%j|%T'", r"a\x7cb;c,d\x7c|PENDING"),
        ("squeue -o %all | awk -F'|' '{ print NF }' | uniq | wc -l", "1"),
        ("squeue -h -o '%j %T'", "a|b;c,d| PENDING"),
    ] {
        assert_eq!(cluster.out(command), expected, "{command}");
    }
}

#[test]
fn a_dump_is_in_the_forms_that_slurm_loads() {
    let cluster = cluster();
    cluster.out(
        r#"sacctmgr -i add qos low GraceTime=90
        sacctmgr -i add account a Description="o'neil #1" Organization='x\y' GrpTRES=mem=1536M
        sacctmgr dump file=tree"#,
    );
    let tree = cluster.read("work/tree");
    for word in [":GraceTime=90:", r#":Description="o'neil \#1""#, r":Organization='x\\y'", ":GrpTRES='mem=1536M'"] {
        assert!(tree.contains(word), "{word} in {tree}");
    }
    cluster.out("sacctmgr -i delete account a; sacctmgr -i load tree; sacctmgr dump file=again; cmp tree again");
}

#[test]
fn a_dump_may_have_a_line_for_the_root_account() {
    let cluster = cluster();
    cluster.write("work/tree", "Parent - 'root'\nAccount - 'root':Description='top'\nAccount - 'a':Fairshare=7\n");
    cluster.out("sacctmgr -i load tree");
    assert_eq!(cluster.out("sacctmgr -nP show account format=Account,Description"), "a|a\nroot|top");
}

#[test]
fn an_apostrophe_on_standard_input_swallows_no_limit() {
    let cluster = cluster();
    cluster.out("echo \"add account a Description=o'neil GrpJobs=6 Organization=o'hara\" | sacctmgr -i");
    assert_eq!(cluster.out("sacctmgr -nP show assoc account=a format=GrpJobs"), "6");
    cluster.sh("echo \"add account b Description='lab GrpJobs=6\" | sacctmgr -i").refused("a quote is not closed");
}

#[test]
fn endless_input_is_refused_at_a_limit() {
    let cluster = cluster();
    for command in [
        "sacctmgr -i load /dev/zero",
        "sacctmgr </dev/zero",
        "scontrol </dev/zero",
        "scontrol show hostlist /dev/zero",
        "scontrol show hostlist - </dev/zero",
        "SLURM_CONF=/dev/zero sinfo",
        "truncate -s 40M big; printf '#' 1<>big; printf 'Include big\\nInclude big\\n' >twice; SLURM_CONF=twice sinfo",
    ] {
        cluster.sh(&format!("ulimit -v 2000000; {command}")).refused("over the limit of 64 MiB");
    }
    let unstarted = Cluster::builder().layout("tiny").conf("JobSubmitPlugins=lua").prepare();
    unstarted.sh("ln -s /dev/zero ../etc/job_submit.lua; ulimit -v 4000000; slurmctld -D").refused("over the limit");
}
