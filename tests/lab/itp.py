#!/usr/bin/env python3
"""Replay the job traces of three of Microsoft's ITP clusters.

    itp.py TRESTLE TRACES FOLDER speed|sharing [--days N] [--checkpoint TIME]

speed    times the replay of cluster04.csv on 80 nodes of 8 GPUs.
sharing  replays the three traces as three accounts: each on a cluster of its own, and then
         together under fixed caps, plain fair-share and guarantees.

TRACES holds cluster02.csv, cluster04.csv and cluster07.csv, with the columns submission_time,
duration and num_gpu. They were published with ElasticFlow (ASPLOS 2023), at
github.com/microsoft/elasticflow-traces. The histories and configurations are left in FOLDER.
"""

from __future__ import annotations

import argparse
import csv
import json
import math
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

GPUS_PER_NODE = 8
# The traces name no sizes. These leave each account's own cluster about three quarters busy.
NODES = {"cluster02": 14, "cluster04": 80, "cluster07": 42}
# What each policy sets on an account, to the size of the account's own cluster.
POLICIES = {"caps": "GrpTRES", "fair-share": None, "guarantees": "GuaranteedTRES"}
START = 1_800_000_000

CONF = """\
ClusterName=itp
SlurmctldHost=localhost
SelectTypeParameters=CR_Core_Memory
GresTypes=gpu
AccountingStorageTRES=gres/gpu
AccountingStorageEnforce=associations,limits
PriorityType=priority/multifactor
PriorityWeightFairshare=10000
PriorityWeightAge=1000
NodeName=g[1-{nodes}] CPUs=64 RealMemory=512000 Gres=gpu:8
PartitionName=gpu Nodes=ALL Default=YES TRESBillingWeights=GRES/gpu=1
"""


@dataclass(frozen=True)
class Job:
    id: str
    account: str
    submit: int
    seconds: int
    gpus: int

    def row(self) -> str:
        """The traces have no users, time limits, CPUs or memory."""
        nodes = math.ceil(self.gpus / GPUS_PER_NODE)
        tres = f"cpu={4 * self.gpus},gres/gpu={self.gpus},mem={32 * self.gpus}G,node={nodes}"
        return f"{self.id}|{self.account}|{self.account}|gpu|{self.submit}|{self.seconds}|UNLIMITED|{tres}|COMPLETED\n"


@dataclass
class Fate:
    """A job's time in the queue, and when it was over."""

    wait: int = 0
    end: int = 0


@dataclass
class Result:
    figures: dict[str, Any]
    fates: dict[str, Fate]
    seconds: float


@dataclass
class Lab:
    trestle: str
    folder: Path
    options: list[str]

    def replay(self, name: str, jobs: list[Job], nodes: int, limit: str | None = None) -> Result:
        folder = self.folder / name
        folder.mkdir(parents=True, exist_ok=True)
        header = "JobID|User|Account|Partition|Submit|ElapsedRaw|Timelimit|ReqTRES|State\n"
        (folder / "jobs.txt").write_text(header + "".join(job.row() for job in jobs))
        (folder / "slurm.conf").write_text(CONF.format(nodes=nodes))
        (folder / "accounts.cfg").write_text(dump(sorted({job.account for job in jobs}), limit))

        command = [self.trestle, "replay", "--json", *self.options, "--conf", str(folder)]
        command += ["--accounts", str(folder / "accounts.cfg"), "--schedule", str(folder / "schedule.txt")]
        began = time.monotonic()
        printed = subprocess.run([*command, str(folder / "jobs.txt")], stdout=subprocess.PIPE, check=True).stdout
        seconds = time.monotonic() - began
        figures = json.loads(printed)[0]
        if figures["jobs"] != len(jobs) or figures["jobs_cut_short"] or figures["left_waiting"]:
            raise SystemExit(f"under {name}, not every job ran to its end")
        return Result(figures, read_fates(folder / "schedule.txt"), seconds)


def read_trace(traces: Path, account: str, days: float) -> list[Job]:
    with (traces / f"{account}.csv").open(newline="") as file:
        return [
            Job(f"{account}-{number}", account, START + submit, int(row["duration"]), int(row["num_gpu"]))
            for number, row in enumerate(csv.DictReader(file), 1)
            if (submit := int(row["submission_time"])) < days * 86400
        ]


def dump(accounts: list[str], limit: str | None) -> str:
    text = ""
    for account in accounts:
        gpus = NODES[account] * GPUS_PER_NODE
        setting = f":{limit}=gres/gpu={gpus}" if limit else ""
        text += f"Parent - root\nAccount - {account}:Fairshare={gpus}{setting}\nParent - {account}\nUser - {account}\n"
    return text


def read_fates(schedule: Path) -> dict[str, Fate]:
    fates: dict[str, Fate] = {}
    with schedule.open(newline="") as file:
        for attempt in csv.DictReader(file, delimiter="|"):
            fate = fates.setdefault(attempt["JobID"], Fate())
            fate.wait += int(attempt["Start"]) - int(attempt["Queued"])
            fate.end = int(attempt["End"])
    return fates


def within_share(jobs: list[Job], fates: dict[str, Fate]) -> list[Job]:
    """Of one account's jobs, those that fit in its share beside all that it had running or waiting."""
    within = []
    present: list[Job] = []
    for job in sorted(jobs, key=lambda job: job.submit):
        present = [other for other in present if fates[other.id].end > job.submit] + [job]
        if sum(other.gpus for other in present) <= NODES[job.account] * GPUS_PER_NODE:
            within.append(job)
    return within


def minutes(jobs: list[Job], fates: dict[str, Fate]) -> str:
    return f"{statistics.fmean(fates[job.id].wait for job in jobs) / 60:,.1f}" if jobs else "-"


def speed(lab: Lab, jobs: list[Job]) -> None:
    result = lab.replay("cluster04", jobs, NODES["cluster04"])
    use, wait = result.figures["gpu_use_percent"], result.figures["mean_wait_seconds"]
    print(f"{len(jobs)} jobs in {result.seconds:.1f} s; GPU use {use}%, mean wait {wait} s")


def sharing(lab: Lab, traces: dict[str, list[Job]]) -> None:
    alone = {account: lab.replay(account, jobs, NODES[account]) for account, jobs in traces.items()}
    everyone = [job for jobs in traces.values() for job in jobs]
    shared = [lab.replay(name, everyone, sum(NODES.values()), limit) for name, limit in POLICIES.items()]

    def row(label: str, own: str, cells: list[str]) -> None:
        print("|", " | ".join([label, own, *cells]), "|")

    row("", "Own clusters", [name.capitalize() for name in POLICIES])
    print("|---" * (len(POLICIES) + 2) + "|")
    own_use = ", ".join(f"{result.figures['gpu_use_percent']:.1f}%" for result in alone.values())
    row("GPU use", own_use, [f"{result.figures['gpu_use_percent']:.1f}%" for result in shared])
    row("Preemptions", "0", [f"{result.figures['preemptions']:,}" for result in shared])
    row("GPU hours lost", "0", [f"{result.figures['lost_gpu_hours']:,.0f}" for result in shared])
    for account, jobs in traces.items():
        own = alone[account].fates
        row(f"{account}: mean wait, minutes", minutes(jobs, own), [minutes(jobs, result.fates) for result in shared])
        cells = []
        for result in shared:
            within = within_share(jobs, result.fates)
            cells.append(f"{minutes(within, result.fates)} ({minutes(within, own)})")
        row(f"{account}: jobs within its share (the same jobs alone)", "", cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trestle")
    parser.add_argument("traces", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("measurement", choices=["speed", "sharing"])
    parser.add_argument("--days", type=float, default=math.inf, help="use only the jobs of the first days")
    parser.add_argument("--checkpoint", metavar="TIME", help="as for trestle replay")
    args = parser.parse_args()

    lab = Lab(args.trestle, args.folder, ["--checkpoint", args.checkpoint] if args.checkpoint else [])
    if args.measurement == "speed":
        speed(lab, read_trace(args.traces, "cluster04", args.days))
    else:
        sharing(lab, {account: read_trace(args.traces, account, args.days) for account in NODES})


if __name__ == "__main__":
    main()
