"""Snakemake with snakemake-executor-plugin-slurm: GPU rules, a failing rule, an interrupt."""

import re
import signal
import subprocess
from pathlib import Path

from checks import check, eventually, recorded, same

OPTIONS = "--executor slurm --jobs 4 --default-resources mem_mb=500 runtime=5 --seconds-between-status-checks 1"
SNAKEFILE = """
localrules: report

rule report:
    input: "train.txt", "score.txt"
    output: "report.txt"
    shell: "cat {input} >{output}"

rule train:
    output: "train.txt"
    threads: 2
    resources: gpu=2, gpu_model="tesla", slurm_partition="gpu"
    shell: "echo train $CUDA_VISIBLE_DEVICES >{output}"

rule score:
    output: "score.txt"
    resources: gres="gpu:1", slurm_account="root"
    shell: "echo score $CUDA_VISIBLE_DEVICES >{output}"

rule broken:
    resources: gpu=1
    shell: "touch started; exit 3"

rule endless:
    resources: gpu=1
    shell: "touch started; sleep 300"
"""


def start(rule: str, poll_seconds: int) -> subprocess.Popen[bytes]:
    options = f"{OPTIONS} --slurm-init-seconds-before-status-checks {poll_seconds}"
    Path(rule).mkdir()
    Path(rule, "Snakefile").write_text(SNAKEFILE)
    with Path(rule, "log").open("w") as log:
        return subprocess.Popen(["snakemake", rule, *options.split()], cwd=rule, stdout=log, stderr=log)


def said(rule: str) -> str:
    return Path(rule, "log").read_text()


# Side by side, because the plugin sleeps 10 s longer after each poll that finds no job completed.
# The run to be interrupted does not poll, because an interrupt during a poll cancels nothing.
runs = {rule: start(rule, seconds) for rule, seconds in {"report": 6, "broken": 6, "endless": 300}.items()}


@check
def interrupt_cancels_the_job() -> None:
    eventually(lambda: Path("endless/started").exists() and "SLURM jobid" in said("endless"), True, seconds=60)
    runs["endless"].send_signal(signal.SIGINT)
    (job,) = re.findall(r"SLURM jobid (\d+)", said("endless"))
    eventually(lambda: recorded(job), "CANCELLED", seconds=60)


@check
def gpu_rules_feed_a_report() -> None:
    assert runs["report"].wait() == 0, said("report")
    rows = [line.split() for line in Path("report/report.txt").read_text().splitlines()]
    same([(rule, len(gpus.split(","))) for rule, gpus in rows], [("train", 2), ("score", 1)])


@check
def failing_rule_is_reported() -> None:
    eventually(lambda: "SLURM status is: 'FAILED'" in said("broken"), True, seconds=60)
    assert Path("broken/started").exists(), said("broken")


for run in runs.values():
    run.kill()
