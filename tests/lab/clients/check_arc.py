"""The Slurm back end of ARC CE: its scripts that submit, watch and cancel, and its information provider.

The driver stands in for A-REX, the service that calls them: it writes a job's files in the control folder.

unpack: nordugrid-arc-arex libarccommon3v5
"""

import json
import os
import shlex
import shutil
from pathlib import Path
from typing import Any

from checks import check, eventually, queue, recorded, same, sh

ARC = Path(os.environ["LAB_UNPACKED"])
SCRIPTS = ARC / "share/arc"
HERE = Path.cwd()
CONTROL = HERE / "control"
COMMANDS = Path(shutil.which("sbatch") or "").parent

ARC_CONF = """\
[common]
hostname = ce.test
[lrms]
lrms = slurm gpu
nodename = /bin/hostname
slurm_bin_path = {commands}
slurm_wakeupperiod = 0
slurm_use_sacct = {use_sacct}
[arex]
controldir = {here}/control
sessiondir = {here}/session
[infosys]
[infosys/cluster]
[queue:gpu]
slurm_requirements = --gres=gpu:tesla:2
"""

REPORT = """
use SLURMmod; use JSON::PP;
my $options = {slurm_bin_path => shift, queues => {gpu => {users => ["root"]}}, jobs => [@ARGV]};
print encode_json(SLURMmod::get_lrms_info($options));
"""

for folder in ("control/processing", "session", "tmp"):
    (HERE / folder).mkdir(parents=True)
os.environ |= {
    "ARC_LOCATION": str(ARC),
    "PYTHONPATH": str(ARC / "lib/python3/dist-packages"),
    "TMPDIR": str(HERE / "tmp"),
}
for use_sacct in ("yes", "no"):
    Path("arc.conf").write_text(ARC_CONF.format(commands=COMMANDS, here=HERE, use_sacct=use_sacct))
    files = f"-c arc.conf -d {SCRIPTS}/arc.parser.defaults -r {HERE}/sacct-{use_sacct}.conf"
    sh(f"{ARC}/lib/arc/arcconfig-parser --save {files}")


def settings(path: Path) -> dict[str, str]:
    return dict(line.split("=", 1) for line in path.read_text().splitlines() if "=" in line)


def submit(name: str, program: str) -> str:
    """Hands a shell script to ARC as the grid job NAME, and returns its id in the queue."""
    session = HERE / "session" / name
    session.mkdir()
    (session / "run.sh").write_text(program)
    options = {
        "directory": session,
        "controldir": CONTROL,
        "gridid": name,
        "jobname": name,
        "queue": "gpu",
        "arg_0": "/bin/sh",
        "arg_1": "run.sh",
        "stdin": "/dev/null",
        "stdout": session / "out",
        "stderr": session / "err",
        "count": 2,
        "countpernode": 2,
        "memory": 200,
        "walltime": 300,
        "priority": 70,
    }
    grami = CONTROL / f"job.{name}.grami"
    grami.write_text("".join(f"joboption_{key}={shlex.quote(str(value))}\n" for key, value in options.items()))
    sh(f"{SCRIPTS}/submit-SLURM-job --config {HERE}/sacct-yes.conf {grami}")
    job = settings(grami)["joboption_jobid"]
    # Whatever else sbatch prints, even as a warning, would follow the id.
    same(grami.read_text().splitlines()[-1], f"joboption_jobid={job}")
    (CONTROL / f"job.{name}.local").write_text(f"localid={job}\nsessiondir={session}\n")
    (CONTROL / f"processing/job.{name}.status").write_text("INLRMS\n")
    return job


def scan(name: str, use_sacct: str = "yes") -> str | None:
    """One round of watching. Once the job has ended, gives its exit code and ARC's words for it."""
    sh(f"{SCRIPTS}/scan-SLURM-job --config {HERE}/sacct-{use_sacct}.conf {CONTROL}")
    done = CONTROL / f"job.{name}.lrms_done"
    if not done.exists():
        return None
    (CONTROL / f"processing/job.{name}.status").unlink()
    return done.read_text().strip()


def usage(name: str) -> dict[str, str]:
    """What A-REX would account for the job."""
    return settings(HERE / "session" / f"{name}.diag")


def report(*jobs: str) -> Any:
    return json.loads(sh(shlex.join(["perl", "-I", str(SCRIPTS), "-e", REPORT, str(COMMANDS), *jobs])))


@check
def gpu_job_is_submitted_watched_and_accounted() -> None:
    burn = "python3 -c 'import time\nwhile time.process_time() < 1.5: sum(range(99999))'"
    job = submit("train", f"echo $CUDA_VISIBLE_DEVICES $SLURM_NTASKS; {burn}; until [ -e go ]; do sleep 0.1; done")
    eventually(queue, ["RUNNING"])
    same(sh(f"squeue -h -j {job} -o '%j %l %y %m'"), "train 5:00 30 200M")
    same(scan("train"), None)
    Path("session/train/go").touch()
    eventually(lambda: recorded(f"{job}.batch") if queue() == [] else None, "COMPLETED")
    eventually(lambda: scan("train"), "0")
    same(Path("session/train/out").read_text(), "0,1 2\n")
    same(usage("train")["Processors"], "2")
    same(usage("train")["WallTime"], f"{recorded(job, 'ElapsedRaw')}s")
    assert float(usage("train")["UserTime"].removesuffix("s")) >= 1, usage("train")
    assert "gres/gpu=2" in recorded(job, "AllocTRES").split(",")


@check
def exit_code_comes_back_through_sacct_or_scontrol() -> None:
    for use_sacct in ("yes", "no"):
        name = f"fail{use_sacct}"
        job = submit(name, "exit 3")
        eventually(lambda: recorded(job), "FAILED")
        eventually(lambda: scan(name, use_sacct), "3 Job failed")
        same(usage(name)["Processors"], "2")


@check
def information_provider_sees_the_queue_and_cancel_empties_it() -> None:
    jobs = [submit(f"long{index}", "sleep 300") for index in range(5)]
    eventually(lambda: sorted(queue()), ["PENDING"] + ["RUNNING"] * 4)
    seen = report(*jobs)
    same([seen["jobs"][job]["status"] for job in jobs], ["R", "R", "R", "R", "Q"])
    same([int(seen["cluster"][key]) for key in ("totalcpus", "usedcpus", "runningjobs", "queuedjobs")], [16, 8, 4, 1])
    same(int(seen["queues"]["gpu"]["maxwalltime"]), 2 * 24 * 3600)
    same({name: node["lcpus"] for name, node in seen["nodes"].items()}, {"g1": 8, "g2": 8})
    for index in reversed(range(5)):
        sh(f"{SCRIPTS}/cancel-SLURM-job --config {HERE}/sacct-yes.conf {CONTROL}/job.long{index}.grami")
    eventually(queue, [])
    eventually(lambda: "Job was cancelled" in (scan("long0") or ""), True)
