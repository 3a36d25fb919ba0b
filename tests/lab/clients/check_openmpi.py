"""Debian's Open MPI, started by srun through PMIx and by its own launcher, mpirun.

apt: openmpi-bin libopenmpi-dev
plugin: mpi_pmix
"""

import os
from pathlib import Path

from checks import check, eventually, queue, same, sh

SHAPE = "-N2 -n4 --ntasks-per-node=2 --gpus-per-node=2"
RANKS = ["0 4 10 g1 0,1", "1 4 10 g1 0,1", "2 4 10 g2 0,1", "3 4 10 g2 0,1"]
OPTIONS = {"pml": "ob1", "btl": "tcp,self", "btl_tcp_if_include": "lo", "oob_tcp_if_include": "lo"}

os.environ |= {f"OMPI_MCA_{key}": value for key, value in OPTIONS.items()}
sh(f"mpicc.openmpi -o allreduce '{Path(__file__).with_name('allreduce.c')}'")


@check
def srun_with_pmix() -> None:
    same(sorted(sh(f"srun --mpi=pmix {SHAPE} ./allreduce").splitlines()), RANKS)
    eventually(queue, [])


@check
def abort_ends_every_rank() -> None:
    said = sh(f"srun --mpi=pmix {SHAPE} ./allreduce abort 2>&1", succeeds=False)
    assert "MPI_ABORT" in said.upper(), said
    eventually(queue, [])


@check
def mpirun_inside_an_allocation() -> None:
    mpirun = "mpirun.openmpi --allow-run-as-root --bind-to none"
    same(sorted(sh(f"salloc {SHAPE} {mpirun} ./allreduce").splitlines()), RANKS)
    eventually(queue, [])
