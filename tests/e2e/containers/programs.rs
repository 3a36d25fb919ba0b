//! Real MPI libraries across two nodes' containers. The image borrows the host's /usr for them.

use harness::{have_program, repository};

use super::{builder, can_run, out};

const RANKS: &str = "0 4 10 g1\n1 4 10 g1\n2 4 10 g2\n3 4 10 g2";

fn check(compiler: &str, mpi: &str, variables: &str) {
    if !can_run() || !have_program(compiler) {
        return;
    }
    let cluster = builder().start();
    let source = repository("tests/e2e/allreduce.c");
    out(
        &cluster,
        &format!("rootfs; {compiler} -o root/allreduce '{}'; ln -s usr/lib usr/lib64 root; sqsh", source.display()),
    );
    let step = format!("srun -N2 --ntasks-per-node=2 --mpi={mpi}");
    let image = "--container-image=./lab.sqsh --container-mounts=/usr,/etc/alternatives";
    let run = |script: &str| {
        out(&cluster, &format!("export {variables}; set -o pipefail; {script} | cut -d' ' -f1-4 | sort"))
    };
    assert_eq!(run(&format!("as daemon {step} {image} --container-remap-root /allreduce")), RANKS);

    let joined = format!(
        "j=$(as daemon sbatch --parsable -N2 --ntasks-per-node=2 -o held --wrap \
            'srun {image} --container-name=mpi sh -c \"echo up; exec sleep 300\"')
        is_up() {{ [ \"$(grep -cs up held)\" = 4 ]; }}; await is_up
        as daemon {step} --jobid=$j --overlap --container-name=mpi:exec /allreduce"
    );
    assert_eq!(run(&joined), RANKS, "in a container that was running before");
}

/// The two nodes share a host, so UCX would reach for another container's memory through /proc.
#[test]
fn mpich_starts_through_pmi() {
    check("mpicc.mpich", "pmi2", "UCX_TLS=posix,self UCX_POSIX_USE_PROC_LINK=n UCX_NET_DEVICES=lo UCX_LOG_LEVEL=error");
}

#[test]
fn open_mpi_starts_through_pmix() {
    check("mpicc.openmpi", "pmix", "OMPI_MCA_pml=ob1 OMPI_MCA_btl=vader,tcp,self OMPI_MCA_btl_tcp_if_include=lo");
}
