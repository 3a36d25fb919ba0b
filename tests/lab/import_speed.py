#!/usr/bin/env python3
"""Make the export of a large site, and time its import. It needs root.

    import_speed.py TRESTLE [--jobs N] [--steps N] [--waiting N]

It prints the time, the peak memory of the command and of the controller, and the longest that another user's
`sbatch` and `squeue` took meanwhile. The export is then imported again, which must add nothing.
"""

from __future__ import annotations

import argparse
import os
import random
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import systems
from cluster import Cluster

USERS = 500
ACCOUNTS = 50
YEAR = 365 * 86_400
HEADER = (
    "JobID|JobIDRaw|JobName|User|UID|Group|GID|Account|Partition|QOS|State|ExitCode|Priority|Submit|Eligible|Start|End|"
    "Timelimit|NodeList|ReqTRES|AllocTRES|WorkDir|SubmitLine|NTasks|UserCPU|SystemCPU|MaxRSS|MaxRSSNode|MaxRSSTask|AveRSS"
)


def write_history(path: Path, jobs: int, steps: int, now: int) -> None:
    chance = random.Random(1)
    with path.open("w") as file:
        print(HEADER, file=file)
        for job in range(1, jobs + 1):
            user = chance.randrange(USERS)
            gpus = chance.choice([1, 1, 2, 4])
            submit = now - 2 * 86_400 - YEAR + YEAR * job // jobs
            start = submit + chance.randrange(3600)
            end = start + chance.randrange(1, 36_000)
            node = f"g{job % 3 + 1}"
            tres = f"cpu={2 * gpus},gres/gpu={gpus},mem={4000 * gpus}M,node=1"
            print(
                f"{job}|{job}|train-{job % 997}|user{user}|{20_000 + user}|staff|100|team{user % ACCOUNTS}|gpu|normal|"
                f"COMPLETED|0:0|{job % 5000}|{submit}|{submit}|{start}|{end}|1-00:00:00|{node}|billing=2,{tres}|"
                f"billing=2,{tres}|/home/user{user}/project|sbatch train.sh --seed {job}|||||||",
                file=file,
            )
            for step in ["batch", *map(str, range(steps - 1))][:steps]:
                print(
                    f"{job}.{step}|{job}.{step}|python||||||||COMPLETED|0:0||{start}|{start}|{start}|{end}||{node}||"
                    f"{tres}|||1|12:34.567|00:01.234|{job * 4096}|{node}|0|{job * 4096}",
                    file=file,
                )


def write_queue(folder: Path, ids: range, now: int) -> None:
    (folder / "waiting").mkdir()
    listed = "".join(f"{job}|{job}|N/A|1|1|PENDING\n" for job in ids)
    (folder / "queue.txt").write_text("JOBID|ARRAY_JOB_ID|HET_JOB_ID|UID|GROUP|STATE\n" + listed)
    for job in ids:
        shown = f"JobId={job} JobName=train\n   JobState=PENDING SubmitTime={now - 60} Partition=gpu\n   WorkDir=/tmp\n"
        (folder / f"waiting/{job}.job").write_text(shown + "   TresPerNode=gres/gpu:1\n")
        (folder / f"waiting/{job}.script").write_text(f"#!/bin/sh\npython train.py --seed {job}\n")
        variables = "".join(f"VARIABLE_{number}={job:040}\0" for number in range(80))
        (folder / f"waiting/{job}.environment").write_text("\x50\0\0\0" + variables)


def write_export(folder: Path, jobs: int, steps: int, waiting: int) -> None:
    now = int(time.time())
    folder.mkdir()
    (folder / "config.txt").write_text(f"Configuration data as of {now}\nNEXT_JOB_ID = {jobs + waiting + 1}\n")
    lines = [f"Account - team{account}" for account in range(ACCOUNTS)]
    lines += [f"Parent - team{user % ACCOUNTS}\nUser - user{user}" for user in range(USERS)]
    (folder / "accounts.cfg").write_text("\n".join(lines))
    write_history(folder / "jobs.txt", jobs, steps, now)
    write_queue(folder, range(jobs + 1, jobs + waiting + 1), now)


def bystander(cluster: Cluster, stop: threading.Event, longest: dict[str, float]) -> None:
    while not stop.wait(0.1):
        for command in (["sbatch", "-H", "--wrap", "true"], ["squeue", "-j", "1"]):
            began = time.monotonic()
            subprocess.run(command, env=cluster.env, cwd=cluster.work, user="daemon", check=True, stdout=subprocess.DEVNULL)
            longest[command[0]] = max(longest.get(command[0], 0), time.monotonic() - began)


def timed_import(cluster: Cluster) -> None:
    stop = threading.Event()
    longest: dict[str, float] = {}
    other = threading.Thread(target=bystander, args=(cluster, stop, longest))
    other.start()
    began = time.monotonic()
    command = subprocess.Popen(["trestle", "import", "export"], env=cluster.env, cwd=cluster.work)
    _, status, usage = os.wait4(command.pid, 0)
    seconds = time.monotonic() - began
    stop.set()
    other.join()
    if status:
        raise SystemExit("the import has failed")
    peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{cluster.daemons['slurmctld'].pid}/status").read_text())[0]
    waits = ", ".join(f"{name} {wait * 1000:.0f} ms" for name, wait in longest.items())
    size = sum(path.stat().st_size for path in (cluster.root / "state").iterdir())
    print(f"{seconds:.1f} s; command {usage.ru_maxrss >> 10} MiB, controller {int(peak) >> 10} MiB; state {size >> 20} MiB")
    print(f"longest meanwhile: {waits}\n", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trestle")
    parser.add_argument("--jobs", type=int, default=1_000_000)
    parser.add_argument("--steps", type=int, default=2, help="for each job")
    parser.add_argument("--waiting", type=int, default=2000)
    args = parser.parse_args()
    with Cluster(systems.find(args.trestle), "import", accounting=True) as cluster:
        write_export(cluster.work / "export", args.jobs, args.steps, args.waiting)
        cluster.sh("sacctmgr -i add user daemon Account=root")
        timed_import(cluster)
        timed_import(cluster)
    return 0


if __name__ == "__main__":
    sys.exit(main())
