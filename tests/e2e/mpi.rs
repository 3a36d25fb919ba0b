//! Real MPI libraries under srun, on two nodes.

use harness::{Cluster, have_program, is_root, repository};

const SHAPE: &str = "-N2 --ntasks-per-node=2";
/// Rank, ranks, the sum of all ranks plus one, and node. A library that finds no server may run as rank 0 of 1.
const BLOCK: &str = "0 4 10 g1\n1 4 10 g1\n2 4 10 g2\n3 4 10 g2";
const CYCLIC: &str = "0 4 10 g1\n1 4 10 g2\n2 4 10 g1\n3 4 10 g2";

/// Runs allreduce.c, as an ordinary user.
fn check(compiler: &str, mpi: &str, variables: &str, more: &[&str]) {
    if !have_program(compiler) {
        return;
    }
    let cluster = Cluster::start("daily");
    cluster.out(&format!("{compiler} -o allreduce '{}'", repository("tests/e2e/allreduce.c").display()));
    let sh = |script: &str| {
        let script = format!("export {variables}; {script}");
        if is_root() { cluster.sh_as("nobody", &script) } else { cluster.sh(&script) }
    };
    let ranks = |prefix: &str, options: &str| {
        sh(&format!("set -o pipefail; {prefix} srun --mpi={mpi} {options} ./allreduce | cut -d' ' -f1-4 | sort"))
            .success()
    };
    assert_eq!(ranks("", SHAPE), BLOCK);
    assert_eq!(ranks("", &format!("{SHAPE} -m cyclic")), CYCLIC);
    assert_eq!(ranks("", "-w g1 -n1 : -w g1 -n1 : -w g2 -n2"), BLOCK, "with three components, two on one node");
    for setting in more {
        assert_eq!(ranks(setting, SHAPE), BLOCK, "with {setting}");
    }
    let aborted = sh(&format!("srun --mpi={mpi} {SHAPE} ./allreduce abort"));
    assert!(aborted.status != 0 && aborted.stderr.to_uppercase().contains("MPI_ABORT"), "{}", aborted.stderr);
    sh(&format!("srun --mpi={mpi} {SHAPE} ./allreduce crash")).refused("it ended before MPI_Finalize");
    cluster.await_out("squeue -h; find ../spool -name 'job*'", "");
}

#[test]
fn mpich_starts_through_pmi() {
    check("mpicc.mpich", "pmi2", "UCX_TLS=posix,self UCX_NET_DEVICES=lo UCX_LOG_LEVEL=error", &[]);
}

#[test]
fn open_mpi_starts_through_pmix() {
    let variables = "OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=lo";
    // Ranks then ask for each other's addresses one by one.
    let on_demand = "OMPI_MCA_pmix_base_async_modex=1 OMPI_MCA_pmix_base_collect_data=0";
    check("mpicc.openmpi", "pmix", variables, &[on_demand, "OMPI_MCA_btl=vader,tcp,self"]);
}
