//! `-M`: commands on one cluster's host that reach another.

use harness::{Cluster, free_port, have_program, have_root, wait_until};
use nix::sys::signal::{Signal, kill};

const MUNGE: &str = "AuthType=auth/munge\nAuthInfo=socket=@ROOT@/munge.sock";

/// Each cluster has a key of its own.
fn start(name: &str, uses_munge: bool, trestle_toml: &str) -> Cluster {
    let conf = format!("ClusterName={name}\nMessageTimeout=4\nNodeName={name}1 CPUs=2 RealMemory=1000");
    let builder = Cluster::builder().conf(&conf).conf("PartitionName=main Nodes=ALL Default=YES").accounting();
    let mut cluster = builder.conf(if uses_munge { MUNGE } else { "" }).file("trestle.toml", trestle_toml).prepare();
    if uses_munge {
        cluster.out("mv $LAB_ROOT/etc/slurm.key $LAB_ROOT/munge.key");
        let files = "--socket=munge.sock --key-file=munge.key --pid-file=munge.pid --seed-file=munge.seed";
        let munged = format!("PATH=$PATH:/usr/sbin exec munged -F -f {}", files.replace('=', "=@ROOT@/"));
        cluster.spawn("munged", &["sh", "-c", &munged]);
        wait_until("munged", || cluster.path("munge.sock").exists());
    }
    cluster.start_daemons();
    cluster
}

fn entry(name: &str, other: &Cluster, more: &str) -> String {
    let port = conf::ClientConfig::load_from(&other.path("etc/slurm.conf")).unwrap().slurmctld_port;
    format!("[[cluster]]\nname = '{name}'\ncontrollers = ['127.0.0.1']\nport = {port}\n{more}\n")
}

fn key_of(cluster: &Cluster) -> String {
    format!("key_file = '{}'", cluster.path("etc/slurm.key").display())
}

#[test]
fn a_job_goes_where_it_starts_first_and_is_listed_and_cancelled_there() {
    let west = start("west", false, "");
    let east = start("east", false, &entry("West", &west, &key_of(&west)));
    let fill = "-c2 -o /dev/null --wrap 'exec sleep 300'";
    assert_eq!(east.out(&format!("sbatch -M west,east -t60 {fill}")), "Submitted batch job 1 on cluster east");
    east.await_out("squeue -h -o %T", "RUNNING");
    assert_eq!(east.out(&format!("SBATCH_CLUSTERS=all sbatch --parsable -t10 {fill}")), "1;west");
    west.await_out("squeue -h -o %T", "RUNNING");
    assert_eq!(east.out(&format!("SLURM_CLUSTERS=all sbatch --parsable -t10 {fill}")), "2;west");

    let listing = "CLUSTER: east\nJOBID NODELIST\n1 east1\n\nCLUSTER: west\nJOBID NODELIST\n1 west1";
    assert_eq!(east.out("squeue -M all -t R -o '%i %N'"), listing);
    assert_eq!(east.out("sinfo -M all -h | awk '{ print $1, $NF }'"), "east east1\nwest west1");
    assert_eq!(east.out("SLURM_CLUSTERS=west squeue -h -t PD -o %i"), "2");
    assert_eq!(east.out("sacct -L -XP -j 1 -o cluster,nodelist"), "Cluster|NodeList\neast|east1\nwest|west1");
    assert_eq!(east.out("sshare -M all | grep CLUSTER"), "CLUSTER: east\nCLUSTER: west");
    assert_eq!(east.out("scontrol -M west show job 1 | grep -o ' NodeList=.*'"), " NodeList=west1");
    east.sh("scontrol -M all ping").refused("Only one cluster can be used at a time with scontrol");
    east.sh("squeue -M east,north").refused("No cluster 'north' known by database");
    east.sh("sbatch -M all -c3 --wrap true").refused("Can't run on any of the specified clusters");

    east.out("scancel -M west 1 2");
    west.await_out("squeue -h", "");
    assert_eq!(east.out("squeue -h -o %T"), "RUNNING");
    assert_eq!(east.out("srun -Q -M all printenv SLURM_CLUSTER_NAME"), "west");
    assert_eq!(east.out("salloc -Q -M west srun printenv SLURMD_NODENAME"), "west1");
    let inside = "SLURM_CLUSTERS=all sbatch -Q -W -M west -o out --wrap 'srun printenv SLURMD_NODENAME'; cat out";
    assert_eq!(east.out(inside), "west1");
}

#[test]
fn a_cluster_that_is_away_costs_a_warning() {
    let west = start("west", false, "");
    let gone = format!("[[cluster]]\nname = 'gone'\ncontrollers = ['127.0.0.1']\nport = {}\n", free_port());
    let east = start("east", false, &(entry("west", &west, &key_of(&west)) + &gone));
    kill(west.pid("slurmctld"), Signal::SIGSTOP).unwrap();
    let submitted = east.sh("sbatch -H --parsable -M all --wrap true");
    let cancelled = east.sh("scancel -M all 1");
    kill(west.pid("slurmctld"), Signal::SIGCONT).unwrap();
    for name in ["gone", "west"] {
        assert!(submitted.stderr.contains(&format!("warning: cluster {name} is left out")), "{submitted:?}");
    }
    assert_eq!(submitted.success(), "1;east");
    cancelled.refused("cluster west is left out");
    assert_eq!(east.out("squeue -M all -h -t all -o %T"), "CANCELLED");
}

#[test]
fn the_other_cluster_is_told_who_asks_and_needs_its_own_key() {
    if !have_root() || !have_program("munge") {
        return;
    }
    for uses_munge in [false, true] {
        let west = start("west", uses_munge, "");
        let socket = format!("munge_socket = '{}'", west.path("munge.sock").display());
        let proof = if uses_munge { socket } else { key_of(&west) };
        let east = start("east", uses_munge, &(entry("west", &west, &proof) + &entry("keyless", &west, "")));
        assert_eq!(east.out("sbatch -H --parsable -M west --wrap true"), "1;west");
        assert_eq!(east.sh_as("nobody", "sbatch -H --parsable -M west --wrap true").success(), "2;west");
        assert_eq!(west.out("squeue -h -S i -o %u"), "root\nnobody");
        east.sh_as("nobody", "scancel -M west 1").refused("Access/permission denied");
        east.sh("sbatch -H -M keyless --wrap true").refused("Batch job submission failed");
        assert_eq!(west.out("squeue -h | wc -l"), "2");
    }
}

#[test]
fn sackd_or_slurmd_vouches_where_no_controller_runs() {
    let west = start("west", false, "");
    let mut east = start("east", false, &entry("west", &west, &key_of(&west)));
    east.stop("slurmctld");
    assert_eq!(east.out("sinfo -M west -h -o %N"), "west1");
    east.stop("slurmd.east1");
    east.spawn("sackd", &["sackd", "-D"]);
    east.await_out("sinfo -M west -h -o %N", "west1");
}

#[test]
fn a_faulty_entry_is_refused_with_its_cause() {
    let cluster = Cluster::builder().layout("tiny").prepare();
    let good = "[[cluster]]\nname = 'west'\ncontrollers = ['127.0.0.1']\n";
    for (text, cause) in [
        (good.repeat(2), "cluster west is listed twice"),
        (good.replace("west", "../west"), "must be letters, digits"),
        (good.replace(".1'", ".1:6817'"), "port gives their port"),
        (format!("{good}auth = 'munge'\nkey_file = 'west.key'"), "key_file is for"),
    ] {
        cluster.write("etc/trestle.toml", &text);
        cluster.sh("squeue -M west").refused(cause);
    }
}
