//! A controller, a login host and two nodes, each with its own network, name and /run.

use harness::{Cluster, have_program, have_root, repository, wait_until};

const HOSTS: [&str; 4] = ["head", "login", "n1", "n2"];

/// Nothing says where hosts are or which port to use: the defaults and /etc/hosts must do.
const SLURM_CONF: &str = "ClusterName=hosts
SlurmctldHost=head
AuthType=auth/slurm
StateSaveLocation=@ROOT@/state
SlurmdSpoolDir=/run/slurmd
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
DefMemPerCPU=100
NodeName=n[1-2] CPUs=3 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES
";

pub fn enter(cluster: &Cluster, host: &str) -> String {
    format!("nsenter --target={} --net --mount --uts --wd=. ", cluster.pid(&format!("host.{host}")))
}

/// Each host is a process that holds its namespaces. They meet at a bridge in the first, and go with the cluster.
fn wire(cluster: &mut Cluster) {
    let names: String = HOSTS.iter().zip(1..).map(|(host, number)| format!("192.0.2.{number} {host}\n")).collect();
    cluster.write("etc/hosts", &format!("127.0.0.1 localhost\n{names}"));
    for (host, number) in HOSTS.into_iter().zip(1..) {
        let boot = format!(
            "hostname {host}; mount -t tmpfs none /run; mount --bind etc/hosts /etc/hosts; ip link set lo up
             touch {host}.up; exec sleep infinity"
        );
        cluster.spawn(&format!("host.{host}"), &["unshare", "--net", "--mount", "--uts", "sh", "-ec", &boot]);
        wait_until(host, || cluster.path(&format!("{host}.up")).exists());
        let (head, here, pid) = (enter(cluster, "head"), enter(cluster, host), cluster.pid(&format!("host.{host}")));
        cluster.out(&match host {
            // Without an address of its own a bridge borrows a port's, and changes it when that port leaves.
            "head" => format!("{head} ip link add eth0 address 02:00:00:00:00:01 type bridge"),
            _ => format!(
                "{head} ip link add to-{host} type veth peer name eth0 netns {pid}
                 {head} ip link set to-{host} master eth0 up"
            ),
        });
        cluster.out(&format!("{here} ip address add 192.0.2.{number}/24 dev eth0; {here} ip link set eth0 up"));
    }
}

/// Each daemon goes by its host's name. `conf` is added to slurm.conf.
pub fn boot(conf: &str) -> Cluster {
    let mut cluster = Cluster::builder().prepare();
    cluster.write("etc/slurm.conf", &format!("{SLURM_CONF}{conf}\n"));
    wire(&mut cluster);
    for (host, daemon) in HOSTS.into_iter().zip(["slurmctld", "sackd", "slurmd", "slurmd"]) {
        let words = format!("{}{daemon} -D", enter(&cluster, host));
        cluster.spawn(host, &words.split(' ').collect::<Vec<_>>());
    }
    cluster.await_out(&format!("{} sinfo -h -o '%N %T'", enter(&cluster, "login")), "n[1-2] idle");
    cluster
}

#[test]
fn an_ordinary_user_on_a_login_host_runs_mpi_across_two_nodes() {
    if !have_root() || !["ip", "unshare", "nsenter", "mpicc.mpich", "mpicc.openmpi"].into_iter().all(have_program) {
        return;
    }
    let cluster = boot("");
    let user = format!("{} setpriv --reuid=65534 --regid=65534 --clear-groups", enter(&cluster, "login"));
    assert_eq!(cluster.out(&format!("{user} srun -N2 sh -c 'echo $(hostname) $(id -u)' | sort")), "n1 65534\nn2 65534");

    // MPICH keeps to shared memory, which the nodes have in common, because over UCX's TCP it can deadlock in
    // MPI_Finalize: one rank waits to close a connection to another that has gone on to the last barrier.
    let transports = "UCX_TLS=posix,self UCX_LOG_LEVEL=error OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self";
    for (library, mpi) in [("mpich", "pmi2"), ("openmpi", "pmix")] {
        let source = repository("tests/e2e/allreduce.c");
        let ranks = cluster.out(&format!(
            "set -o pipefail; mpicc.{library} -o {library} '{}'
             {transports} {user} srun --mpi={mpi} -N2 --ntasks-per-node=2 ./{library} | cut -d' ' -f1-4 | sort",
            source.display()
        ));
        assert_eq!(ranks, "0 4 10 n1\n1 4 10 n1\n2 4 10 n2\n3 4 10 n2", "{library}");
    }
}
