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

fn wired(conf: &str) -> Cluster {
    let mut cluster = Cluster::builder().prepare();
    cluster.write("etc/slurm.conf", &format!("{SLURM_CONF}{conf}\n"));
    wire(&mut cluster);
    cluster
}

fn start_on(cluster: &mut Cluster, host: &str, name: &str, command: &str) {
    let words = format!("{}{command}", enter(cluster, host));
    cluster.spawn(name, &words.split(' ').collect::<Vec<_>>());
}

/// Gives one host an /etc/hosts in which `line` comes first.
fn resolve_on(cluster: &Cluster, host: &str, line: &str) {
    let (file, name) = (format!("etc/hosts.{host}"), line.rsplit(' ').next().unwrap());
    let others = cluster.read("etc/hosts").replace(&format!(" {name}\n"), " unused\n");
    cluster.write(&file, &format!("{line}\n{others}"));
    cluster.out(&format!("{} mount --bind $LAB_ROOT/{file} /etc/hosts", enter(cluster, host)));
}

/// Each daemon goes by its host's name. `conf` is added to slurm.conf.
pub fn boot(conf: &str) -> Cluster {
    let mut cluster = wired(conf);
    for (host, daemon) in HOSTS.into_iter().zip(["slurmctld -D", "sackd -D", "slurmd -D", "slurmd -D"]) {
        start_on(&mut cluster, host, host, daemon);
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

#[test]
fn srun_reaches_nodes_whatever_address_the_controller_sees() {
    if !have_root() || !["ip", "unshare", "nsenter"].into_iter().all(have_program) {
        return;
    }
    let mut cluster = wired("NodeName=head CPUs=1 RealMemory=1000\nNodeName=nameless CPUs=1 RealMemory=1000 Port=7001");
    cluster.add_conf("MaxNodeCount=10\nSlurmdSpoolDir=/run/slurmd.%n\nSlurmdPidFile=/run/slurmd.%n.pid");
    // The head node knows itself by a loopback address, and n1 reaches it over a network that the login host is not on.
    resolve_on(&cluster, "head", "127.0.1.1 head");
    resolve_on(&cluster, "n1", "198.51.100.1 head");
    for (host, address) in [("head", "198.51.100.1"), ("n1", "198.51.100.3")] {
        cluster.out(&format!("{} ip address add {address}/24 dev eth0", enter(&cluster, host)));
    }
    for (host, name, command) in [
        ("head", "slurmctld", "slurmctld -D"),
        ("login", "sackd", "sackd -D"),
        ("head", "head", "slurmd -D"),
        ("head", "dynamic", "slurmd -D -N dynamic -Z --conf Port=7002"),
        ("n1", "n1", "slurmd -D"),
        ("n2", "nameless", "slurmd -D -N nameless"),
    ] {
        start_on(&mut cluster, host, name, command);
    }
    let (login, nodes) = (enter(&cluster, "login"), "dynamic,head,n1,nameless");
    cluster.await_out(&format!("{login} sinfo -h -t idle -o %N"), nodes);
    let echo = format!("srun -N4 -w {nodes} sh -c 'echo $SLURMD_NODENAME $(hostname)' | sort");
    for host in ["login", "n1"] {
        let ran = cluster.out(&format!("{} {echo}", enter(&cluster, host)));
        assert_eq!(ran, "dynamic head\nhead head\nn1 n1\nnameless n2", "from {host}");
    }
}

#[test]
fn under_munge_a_command_cannot_choose_the_host_that_allocnodes_sees() {
    if !have_root() || !["ip", "unshare", "nsenter", "munge"].into_iter().all(have_program) {
        return;
    }
    let mut cluster =
        wired("AuthType=auth/munge\nAuthInfo=socket=/run/munge.sock\nPartitionName=front Nodes=ALL AllocNodes=login");
    // The munged of n2 knows only a loopback address for its host, so there the connection's address decides.
    resolve_on(&cluster, "n2", "127.0.1.1 n2");
    for host in HOSTS {
        let files = "--socket=/run/munge.sock --pid-file=/run/munge.pid --seed-file=/run/munge.seed";
        let munged = format!("/usr/sbin/munged -F -f {files} --key-file=@ROOT@/etc/slurm.key");
        start_on(&mut cluster, host, &format!("munged.{host}"), &munged);
        cluster.out(&format!("await {} test -e /run/munge.sock", enter(&cluster, host)));
    }
    start_on(&mut cluster, "head", "head", "slurmctld -D");
    let on = |host: &str, script: &str| cluster.sh(&format!("{} sh -ec '{script}'", enter(&cluster, host)));
    wait_until("the controller", || on("login", "squeue").status == 0);
    let (submit, as_login) = ("sbatch -Q -H --wrap true", "unshare --uts sh -ec \"hostname login; exec");
    on("login", &format!("{submit} -p front")).success();
    on("n2", submit).success();
    for (host, shown) in [("head", "head"), ("n1", "192.0.2.3"), ("n2", "192.0.2.4")] {
        on(host, &format!("{as_login} {submit} -p front\"")).refused(&format!("takes no jobs from host {shown}"));
    }
    assert_eq!(on("login", "squeue -h -S i -O AllocNodes:.5").success(), "login\n   n2");
}
