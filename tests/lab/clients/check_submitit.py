"""submitit: Python functions as jobs, arrays and multi-node jobs."""

import os
import subprocess
import time
from pathlib import Path

import submitit  # type: ignore[import-not-found]
from checks import check, eventually, queue, recorded, same, sh


def executor(**parameters: object) -> submitit.AutoExecutor:
    eventually(queue, [])
    made = submitit.AutoExecutor(folder="logs/%j", cluster="slurm")
    made.update_parameters(**{"timeout_min": 5, "slurm_partition": "gpu", "mem_gb": 1, "gpus_per_node": 1} | parameters)
    return made


def state(job: submitit.Job) -> object:
    return job.get_info(mode="force").get("State")


def square(number: int) -> tuple[int, str]:
    return number**2, os.environ["CUDA_VISIBLE_DEVICES"]


def place() -> tuple[int, int, int, int, list[str], str]:
    job = submitit.JobEnvironment()
    return job.global_rank, job.node, job.local_rank, job.num_tasks, job.hostnames, os.environ["CUDA_VISIBLE_DEVICES"]


class Training(submitit.helpers.Checkpointable):  # type: ignore[misc]
    """Waits to be interrupted on its first run, and finishes on its second."""

    runs = 0

    def __call__(self) -> tuple[int, str]:
        self.runs += 1
        print(f"run {self.runs}", flush=True)
        if self.runs == 1:
            Path("training").touch()
            time.sleep(300)
        return self.runs, os.environ["SLURM_RESTART_COUNT"]


@check
def single_job() -> None:
    job = executor(gpus_per_node=2, cpus_per_task=2).submit(square, 7)
    same(job.result(), (49, "0,1"))
    eventually(lambda: state(job), "COMPLETED")
    assert "gres/gpu=2" in recorded(job.job_id, "AllocTRES").split(",")


@check
def map_array() -> None:
    jobs = executor(slurm_array_parallelism=2).map_array(square, range(4))
    results = [job.result() for job in jobs]
    same([(value, gpu in ("0", "1", "2", "3")) for value, gpu in results], [(0, True), (1, True), (4, True), (9, True)])
    eventually(lambda: [state(job) for job in jobs], ["COMPLETED"] * 4)


@check
def two_tasks_on_each_of_two_nodes() -> None:
    job = executor(nodes=2, tasks_per_node=2, gpus_per_node=2).submit(place)
    same(job.results(), [(rank, rank // 2, rank % 2, 4, ["g1", "g2"], "0,1") for rank in range(4)])


@check
def exception_fails_the_job() -> None:
    job = executor().submit(square, "seven")
    assert "TypeError" in str(job.exception()), job.exception()
    eventually(lambda: state(job), "FAILED")


@check
def cancel_of_a_waiting_array_task_and_a_running_one() -> None:
    running, waiting = executor(slurm_array_parallelism=1).map_array(time.sleep, [300, 300])
    # Slurm's sacct can go on listing a started task among the waiting ones, so squeue is asked.
    eventually(lambda: sh("squeue -hr -t R -o %i"), running.job_id)
    eventually(lambda: state(waiting), "PENDING")
    waiting.cancel()
    eventually(lambda: sh("squeue -hr -o %i"), running.job_id)
    running.cancel()
    eventually(lambda: state(running), f"CANCELLED by {os.getuid()}")
    assert running.done(force_check=True)


@check
def checkpoint_and_requeue() -> None:
    job = executor().submit(Training())
    eventually(Path("training").exists, True)
    sh(f"scancel {job.job_id} --signal USR2")
    eventually(lambda: sh(f"squeue -h -j {job.job_id} -t PD,R,CD -O RestartCnt"), "1")
    # Slurm makes a requeued job wait two minutes; a system that does not may refuse this.
    subprocess.run(["scontrol", "update", f"JobId={job.job_id}", "StartTime=now+2"], capture_output=True, check=False)
    same(job.result(), (2, "1"))
    same([line for line in job.stdout().splitlines() if line.startswith("run ")], ["run 1", "run 2"])
