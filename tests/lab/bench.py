#!/usr/bin/env python3
"""Time workload managers side by side, through Slurm's public commands only.

    bench.py SYSTEM [SYSTEM...] [-k NAME] [--quick] [--page] [--json]

Each measure gets a fresh cluster with the same slurm.conf on every system, and fails unless
the work was really done. A ratio says how many times better a system is than the last one.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

import systems
from cluster import Cluster, free_ports, wait_until

PATIENCE = 180  # seconds that any one phase may take
QUEUE_DEPTH = 5000
WIDE_NODES = 128
JOB = '#!/bin/sh\necho "ran on GPU $CUDA_VISIBLE_DEVICES"\n'

# The advice of Slurm's High Throughput Computing Administration Guide.
CONF = """\
SelectTypeParameters=CR_Core_Memory
GresTypes=gpu
DefMemPerCPU=100
SchedulerType=sched/builtin
PriorityType=priority/basic
JobAcctGatherType=jobacct_gather/none
JobCompType=jobcomp/none
MpiDefault=none
MaxJobCount=200000
MaxArraySize=10001
MinJobAge=10
MessageTimeout=60
SlurmctldDebug=error
SlurmdDebug=error
"""
POWER_SAVING = """\
ResumeProgram=/bin/true
SuspendProgram=/bin/true
ResumeTimeout=60000
ResumeRate=0
SuspendTime=60000
"""
HARDWARE = "Sockets=2 CoresPerSocket=16 ThreadsPerCore=1 RealMemory=64000 Gres=gpu:8"

# Each measure uses the tuning that Slurm was fastest with.
EAGER = "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0"
DEFERRED = "SchedulerParameters=defer,batch_sched_delay=20,sched_min_interval=2000000"
ONE_PASS = f"{EAGER},defer,default_queue_depth=100000,max_sched_time=30"
# With no epilog to report back, Slurm refills freed GPUs only once a second.
REFILLING = f"{EAGER}\nEpilog=/bin/true"

# How many of the jobs to place have each shape: (nodes, GPUs per node).
MIX = {(1, 1): 200, (1, 2): 60, (1, 4): 60, (1, 8): 120}
MIX |= {(2, 8): 60, (4, 8): 50, (8, 8): 60, (16, 8): 40, (32, 8): 30, (64, 8): 20}

Figures = dict[str, float]  # a name that ends in "/s" is better high, any other is better low


class Failed(Exception):
    """A system did not do the work that was timed."""


def check(holds: object, complaint: str) -> None:
    if not holds:
        raise Failed(complaint)


@dataclass
class Lab:
    """A cluster with job.sh in its work folder."""

    cluster: Cluster
    quick: bool

    def size(self, full: int) -> int:
        return max(2, full // 10) if self.quick else full

    def lines(self, script: str) -> list[str]:
        done = self.cluster.sh(f"set -eo pipefail\n{script}", PATIENCE)
        check(done.returncode == 0, f"status {done.returncode} from `{script[:80]}`: {done.stderr[-300:]}")
        return done.stdout.splitlines()

    def latencies(self, command: str, count: int) -> tuple[list[float], list[str]]:
        """Run a command `count` times; returns the sorted milliseconds and all that it printed."""
        now = "${EPOCHREALTIME/[.,]/}"
        printed = self.lines(f"for i in $(seq {count}); do t={now}; {command}; echo $(({now} - t)) >&3; done 3>times")
        return sorted(int(micros) / 1000 for micros in self.lines("cat times")), printed

    def submit(self, options: list[str]) -> list[str]:
        """Submit job.sh once per line of options, from four submitters; returns the job ids."""
        (self.cluster.work / "options").write_text("".join(f"{line} job.sh\n" for line in options))
        ids = self.lines("split -n r/4 --filter='xargs -r -L1 sbatch --parsable' options")
        check(len(set(ids)) == len(options), f"{len(set(ids))} distinct ids for {len(options)} jobs")
        return ids

    def queued(self, options: str = "") -> list[str]:
        return self.lines(f"squeue -h -o %i {options}")

    def warm_up(self) -> None:
        """Run one job untimed: Slurm reads its SchedulerParameters only on its first scheduling pass."""
        check(self.lines("srun --gpus=1 ./job.sh") == ["ran on GPU 0"], "srun did not run its task on a GPU")

    def check_outputs(self, pattern: str, count: int) -> None:
        texts = [path.read_text() for path in self.cluster.work.glob(pattern)]
        good = sum(bool(re.fullmatch(r"ran on GPU [0-7]\n", text)) for text in texts)
        check(good == count, f"{good} of {count} jobs wrote their output")

    def controller_usage(self) -> tuple[float, float]:
        """CPU seconds so far and resident MiB."""
        fields = Path(f"/proc/{self.cluster.daemons['slurmctld'].pid}/stat").read_text().rpartition(")")[2].split()
        ticks, pages = int(fields[11]) + int(fields[12]), int(fields[21])
        return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGESIZE") / 2**20

    @contextmanager
    def all_gpus_taken(self) -> Iterator[None]:
        """Keep later jobs pending, behind one that fills the cluster."""
        self.lines("sbatch -J filler -N4 --gpus-per-node=8 --wrap 'touch filled; exec sleep 600'")
        wait_until((self.cluster.work / "filled").exists, "the filler job")
        try:
            yield
        finally:
            self.cluster.sh("scontrol update PartitionName=main State=DOWN; scancel -n filler")
            wait_until(lambda: not self.queued("-n filler"), "the filler job to end")


def numbers(ranges: str) -> list[int]:
    """Expand `0,2-4`."""
    spans = [span.split("-") for span in ranges.split(",")]
    return [n for span in spans for n in range(int(span[0]), int(span[-1]) + 1)]


def distinct_jobs(count: int) -> list[str]:
    return [f"-J job{i} --gpus={1 + i % 8} -c{1 + i % 3} -t{10 + i % 500}" for i in range(count)]


def floor(lab: Lab) -> Figures:
    """No workload manager at all: fork and exec the job script on every core."""
    count = lab.size(5000)
    began = time.monotonic()
    printed = lab.lines(f"seq {count} | split -n r/$(nproc) --filter='xargs -r -n1 ./job.sh'")
    check(len(printed) == count, f"{len(printed)} of {count} scripts ran")
    return {"scripts/s": count / (time.monotonic() - began)}


def srun(lab: Lab) -> Figures:
    lab.warm_up()
    times, _ = lab.latencies("srun --gpus=1 true", lab.size(100))
    return {"median ms": median(times)}


def sbatch_wait(lab: Lab) -> Figures:
    lab.warm_up()
    times, printed = lab.latencies("sbatch -W -Q --gpus=1 -o wait$i.out job.sh; cat wait$i.out", lab.size(9))
    check(len(printed) == len(times), "sbatch -W returned before its job had run")
    lab.check_outputs("wait*.out", len(times))
    return {"median ms": median(times)}


def submit(lab: Lab) -> Figures:
    with lab.all_gpus_taken():
        began = time.monotonic()
        ids = lab.submit(distinct_jobs(lab.size(2000)))
        seconds = time.monotonic() - began
        check(set(lab.queued("-t PD")) == set(ids), "the queue does not hold the submitted jobs")
    return {"sbatch/s": len(ids) / seconds}


def throughput(lab: Lab) -> Figures:
    """From the first sbatch until the queue is empty again."""
    lab.warm_up()
    count = lab.size(400)

    def rate(folder: str, options: list[str]) -> float:
        (lab.cluster.work / folder).mkdir()
        began = time.monotonic()
        lab.submit([f"--gpus=1 -o {folder}/%j.out {line}" for line in options])
        wait_until(lambda: len(os.listdir(lab.cluster.work / folder)) >= count, "the jobs to start", PATIENCE)
        wait_until(lambda: not lab.queued(), "the jobs to end", PATIENCE)
        seconds = time.monotonic() - began
        lab.check_outputs(f"{folder}/*.out", count)
        return count / seconds

    return {
        "array jobs/s": rate("array", [f"--array=1-{count}"]),
        "separate jobs/s": rate("separate", [f"-J job{i}" for i in range(count)]),
    }


def steps(lab: Lab) -> Figures:
    """One-GPU steps, four at a time, in an allocation of the whole cluster."""
    count = lab.size(400)
    launch = f"seq {count} | xargs -P4 -I@ srun --exact -N1 -n1 --gpus=1 printenv SLURM_STEP_ID"
    began, *ids, ended = lab.lines(f"salloc -N4 -n32 --gpus-per-node=8 sh -ec 'date +%s.%N; {launch}; date +%s.%N'")
    check(len(set(ids)) == count, f"{len(set(ids))} of {count} steps ran")
    return {"steps/s": count / (float(ended) - float(began))}


def wide(lab: Lab) -> Figures:
    """The launch of a large training job: a task for each GPU of WIDE_NODES nodes, each with a real daemon."""
    lab.warm_up()
    launch = f"srun -N{WIDE_NODES} --ntasks-per-node=8 --gpus-per-node=8 printenv SLURM_PROCID | sort -u | wc -l"
    times, printed = lab.latencies(launch, 5)
    check(set(printed) == {str(8 * WIDE_NODES)}, "some tasks did not run")
    return {"median ms": median(times)}


def queue(lab: Lab) -> Figures:
    depth = lab.size(QUEUE_DEPTH)
    with lab.all_gpus_taken():
        lab.submit(distinct_jobs(depth))
        listings, printed = lab.latencies("squeue -h | wc -l", 11)
        check(set(printed) == {str(depth + 1)}, "squeue did not list every job")
        _, resident = lab.controller_usage()
        with ThreadPoolExecutor() as pool:
            polls = [pool.submit(lab.lines, "until [ -e enough ]; do squeue >/dev/null; echo; done") for _ in range(4)]
            try:
                submissions, ids = lab.latencies("sbatch --parsable --gpus=1 job.sh", lab.size(200))
            finally:
                (lab.cluster.work / "enough").touch()
            check(all(poll.result() for poll in polls), "a polling loop got no answer")
        check(len(set(ids) & set(lab.queued())) == len(submissions), "jobs submitted under polling are missing")
    p99 = submissions[(len(submissions) - 1) * 99 // 100]
    return {"squeue median ms": median(listings), "controller MiB": resident, "polled sbatch p99 ms": p99}


def place(lab: Lab) -> Figures:
    """From opening the partition until 700 waiting jobs hold 77% of 40,000 GPUs."""
    shapes = [shape for shape, count in MIX.items() for _ in range(lab.size(count))]
    random.Random(1).shuffle(shapes)
    lab.lines("scontrol update PartitionName=main State=DOWN")
    ids = lab.submit([f"-N{nodes} --gpus-per-node={gpus} --ntasks-per-node={gpus} -c4 -t60" for nodes, gpus in shapes])
    check(len(lab.queued("-t PD")) == len(ids), "jobs started in a partition that is down")
    (cpu_before, _), began = lab.controller_usage(), time.monotonic()
    lab.lines("scontrol update PartitionName=main State=UP")
    # Asking about one job is cheap, so the polling adds little to the controller's time.
    wait_until(lambda: not lab.queued(f"-t PD -j {max(ids, key=int)}") and not lab.queued("-t PD"), "placement", PATIENCE)
    seconds, (cpu_after, _) = time.monotonic() - began, lab.controller_usage()
    check(set(lab.queued("-t CF,R")) == set(ids), "some jobs were not placed")
    report = "\n".join(lab.lines("scontrol -d -o show job"))
    details = re.findall(r" Nodes=n\[?([\d,-]+)\]? CPU_IDs=\S+ Mem=\d+ GRES=gpu:\d\(IDX:([\d,-]+)\)", report)
    held = [(node, gpu) for nodes, gpus in details for node in numbers(nodes) for gpu in numbers(gpus)]
    asked = sum(nodes * gpus for nodes, gpus in shapes)
    check(len(held) == len(set(held)) == asked, f"{asked} GPUs asked for, {len(held)} given, {len(set(held))} distinct")
    return {"seconds": seconds, "controller CPU seconds": cpu_after - cpu_before}


def restart(lab: Lab) -> Figures:
    """From starting the controller, after a clean stop, until squeue has listed the deep queue."""
    times = []
    with lab.all_gpus_taken():
        ids = lab.submit(distinct_jobs(lab.size(QUEUE_DEPTH)))
        for _ in range(3):
            lab.cluster.stop("slurmctld", signal.SIGTERM)
            began = time.monotonic()
            lab.cluster.spawn("slurmctld", "slurmctld", "-D")
            listed = lab.lines("until [[ $(scontrol ping) = *' is UP'* ]]; do sleep 0.005; done; squeue -h -t PD -o %i")
            times.append(1000 * (time.monotonic() - began))
            check(set(listed) == set(ids), "the queue changed over a restart")
    return {"median ms": median(times)}


def crash(lab: Lab) -> Figures:
    """Kill the controller during three bursts of submissions, then look for each job that sbatch acknowledged."""
    submitter = """for i in $(seq 20000); do
        [ ! -e stop{burst} ] || break
        if id=$(sbatch --parsable --gpus=1 -J {name}.$i job.sh); then echo $id {name}.$i; fi
    done"""
    acknowledged: list[str] = []
    with lab.all_gpus_taken(), ThreadPoolExecutor() as pool:
        # A clean stop saves the filler job. Were it lost too, jobs would run, end and look lost.
        lab.cluster.stop("slurmctld", signal.SIGTERM)
        lab.cluster.start_controller()
        for burst, seconds in enumerate([1.0] if lab.quick else [2.0, 3.5, 6.5]):
            loops = [pool.submit(lab.lines, submitter.format(burst=burst, name=f"{burst}.{n}")) for n in range(4)]
            time.sleep(seconds)
            lab.cluster.stop("slurmctld", signal.SIGKILL)
            (lab.cluster.work / f"stop{burst}").touch()
            lab.cluster.start_controller()
            acknowledged += [line for loop in loops for line in loop.result()]
        check(acknowledged, "no job was acknowledged")
        check(lab.queued("-t R -n filler"), "the running job did not survive")
        acknowledged += [f"{job} after" for job in lab.submit(["--gpus=1 -J after"] * 100)]
        lost = set(acknowledged) - set(lab.lines("squeue -h -o '%i %j'"))
    reused = len(acknowledged) - len({line.split()[0] for line in acknowledged})
    return {"jobs lost": len(lost), "% of jobs lost": 100 * len(lost) / len(acknowledged), "job ids reused": reused}


MEASURES: dict[str, tuple[Callable[[Lab], Figures], str]] = {
    "floor": (floor, EAGER),
    "srun": (srun, EAGER),
    "sbatch-wait": (sbatch_wait, EAGER),
    "submit": (submit, DEFERRED),
    "throughput": (throughput, REFILLING),
    "steps": (steps, EAGER),
    "wide": (wide, EAGER),
    "queue": (queue, DEFERRED),
    "place": (place, ONE_PASS),
    "restart": (restart, DEFERRED),
    "crash": (crash, DEFERRED),
}


@contextmanager
def page_open(port: int) -> Iterator[None]:
    """Ask for the map and the queue once a second, as open pages do."""
    closed, answers, opener = threading.Event(), [], build_opener(ProxyHandler({}))

    def poll() -> None:
        while not closed.is_set():
            for view in ("map", "queue"):
                with suppress(OSError):  # some measures restart the controller
                    answers.append(len(opener.open(f"http://127.0.0.1:{port}/data/{view}", timeout=10).read()))
            closed.wait(1)

    poller = threading.Thread(target=poll)
    poller.start()
    try:
        yield
    finally:
        closed.set()
        poller.join()
    check(answers, "the page was never answered")


def run(name: str, system: systems.System, quick: bool, page: bool) -> Figures:
    measure, tuning = MEASURES[name]
    nodes = f"NodeName=n[1-{WIDE_NODES if measure is wide else 4}] {HARDWARE}"
    if measure is place:  # cloud nodes are allocated to but never boot, so they need no daemon
        nodes = f"{POWER_SAVING}NodeName=n[1-5000] {HARDWARE} State=CLOUD NodeAddr=127.0.0.1 Port={free_ports(1)}"
    with tempfile.TemporaryDirectory() as layout:
        Path(layout, "nodes.conf").write_text(f"{nodes}\nPartitionName=main Nodes=ALL Default=YES State=UP\n")
        Path(layout, "gres.conf").write_text("Name=gpu File=@DEV@/nvidia[0-7]\n")
        port = free_ports(1) if page and isinstance(system, systems.Trestle) else None
        if port:
            Path(layout, "trestle.toml").write_text(f'[http]\nlisten = "127.0.0.1:{port}"\n')
        viewer = page_open(port) if port else nullcontext()
        with Cluster(system, layout, extra_conf=f"{CONF}{tuning}\n") as cluster, viewer:
            (cluster.work / "job.sh").write_text(JOB)
            (cluster.work / "job.sh").chmod(0o755)
            return {f"{name}: {figure}": value for figure, value in measure(Lab(cluster, quick)).items()}


def table(names: list[str], results: list[Figures]) -> str:
    def cell(figure: str, own: Figures) -> str:
        if figure not in own:
            return "failed"
        value, last = own[figure], results[-1].get(figure)
        text = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        if own is results[-1] or not value or not last:
            return text
        return f"{text} ({value / last if figure.endswith('/s') else last / value:.2f}x)"

    figures = sorted(dict.fromkeys(f for own in results for f in own), key=lambda f: list(MEASURES).index(f.split(":")[0]))
    rows = [["", *names], *([figure, *(cell(figure, own) for own in results)] for figure in figures)]
    return "\n".join(f"{label:32}" + "".join(f"{text:>20}" for text in cells) for label, *cells in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("systems", nargs="+", type=systems.find)
    parser.add_argument("-k", dest="only", action="append", choices=MEASURES, help="only this measure; may be repeated")
    parser.add_argument("--quick", action="store_true", help="a tenth of the work: for checking, not for quoting")
    parser.add_argument("--page", action="store_true", help="poll Trestle's web page meanwhile")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_intermixed_args()
    results: list[Figures] = [{} for _ in args.systems]
    failed = False
    for name in args.only or MEASURES:
        for system, own in zip(args.systems, results, strict=True):
            began, outcome = time.monotonic(), "done"
            try:
                own |= run(name, system, args.quick, args.page)
            except (Failed, RuntimeError, TimeoutError) as error:
                failed, outcome = True, f"FAILED: {error}"
            print(f"{name} on {system.name}, {time.monotonic() - began:.0f} s: {outcome}", file=sys.stderr)
    names = [system.name for system in args.systems]
    report = [{"system": name, "figures": own} for name, own in zip(names, results, strict=True)]
    print(json.dumps(report, indent=1) if args.json else table(names, results))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
