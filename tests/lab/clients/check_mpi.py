"""Debian's MPICH, started by srun and by its own launcher, hydra.

apt: mpich libmpich-dev
plugin: mpi_pmi2
"""

import os
from pathlib import Path

from checks import check, eventually, queue, same, sh

SHAPE = "-N2 -n4 --ntasks-per-node=2 --gpus-per-node=2"
RANKS = ["0 4 10 g1 0,1", "1 4 10 g1 0,1", "2 4 10 g2 0,1", "3 4 10 g2 0,1"]

# Shared memory, because over TCP this MPICH now and then hangs in MPI_Finalize, whoever starts it.
os.environ |= {"UCX_TLS": "posix,self", "UCX_NET_DEVICES": "lo", "UCX_LOG_LEVEL": "error", "HYDRA_IFACE": "lo"}
sh(f"mpicc.mpich -o allreduce '{Path(__file__).with_name('allreduce.c')}'")


@check
def srun_with_pmi2() -> None:
    same(sorted(sh(f"srun --mpi=pmi2 {SHAPE} ./allreduce").splitlines()), RANKS)
    eventually(queue, [])


@check
def abort_ends_every_rank() -> None:
    said = sh(f"srun --mpi=pmi2 {SHAPE} ./allreduce abort 2>&1", succeeds=False)
    assert "MPI_ABORT" in said.upper(), said
    eventually(queue, [])


@check
def hydra_inside_an_allocation() -> None:
    same(sorted(sh(f"salloc {SHAPE} mpiexec.mpich ./allreduce").splitlines()), RANKS)
    eventually(queue, [])
