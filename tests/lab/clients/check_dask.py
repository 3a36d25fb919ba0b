"""dask-jobqueue: a SLURMCluster whose workers each hold one GPU."""

import os
from pathlib import Path

from checks import check, eventually, queue, recorded, same, sh
from dask_jobqueue import SLURMCluster  # type: ignore[import-not-found]
from distributed import Client  # type: ignore[import-not-found]

LOOPBACK = "127.0.0.1"

cluster = SLURMCluster(
    queue="gpu",
    cores=2,
    processes=1,
    memory="1GB",
    walltime="00:05:00",
    nanny=False,
    log_directory="logs",
    local_directory="scratch",
    job_extra_directives=["--gres=gpu:1", "-w g1"],
    scheduler_options={"host": LOOPBACK, "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
    worker_extra_args=["--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"],
)
client = Client(cluster)


def worker_values(variable: str) -> list[str]:
    return sorted(client.run(os.getenv, variable).values())


@check
def workers_get_a_gpu_each_and_compute() -> None:
    cluster.scale(jobs=2)
    client.wait_for_workers(2, timeout=60)
    same(worker_values("CUDA_VISIBLE_DEVICES"), ["0", "1"])
    same(client.submit(sum, client.map(lambda n: n * n, range(100))).result(), 328350)
    same({path.name for path in Path("logs").glob("*.err")}, {f"dask-worker-{n}.err" for n in worker_values("SLURM_JOB_ID")})


@check
def work_survives_the_cancel_of_a_worker() -> None:
    victim, survivor = worker_values("SLURM_JOB_ID")
    squares = client.map(lambda n: n * n, range(50))
    sh(f"scancel {victim}")
    eventually(lambda: recorded(victim), "CANCELLED")
    eventually(lambda: len(client.nthreads()), 1)
    same(worker_values("SLURM_JOB_ID"), [survivor])
    same(sum(client.gather(squares)), 40425)


@check
def closing_cancels_running_and_waiting_jobs() -> None:
    cluster.scale(jobs=7)
    eventually(lambda: {"PENDING", "RUNNING"} <= set(queue()), True)
    client.close()
    cluster.close()
    eventually(queue, [])
