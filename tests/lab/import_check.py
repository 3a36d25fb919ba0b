#!/usr/bin/env python3
"""Take a real Slurm with accounting over, and compare what the two then print. It needs root, and takes two minutes.

    import_check.py TRESTLE [SLURM] [--record]

The site is made by import/site.sh, and import/queries.sh is run on both. Slurm's history is also given to
`trestle replay`. With --record, the export and Slurm's answers replace those that the end-to-end tests use.
"""

from __future__ import annotations

import argparse
import difflib
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import systems
from cluster import Cluster, wait_until

LAB = Path(__file__).resolve().parent
RECORDED = LAB / "import"
# sreport sees only whole hours that are over. So the history is moved to this day, and each second becomes a minute.
DAY = 1_709_510_400
REPLAY_FIELDS = "JobID,User,Account,QOS,Partition,Submit,Eligible,Start,ElapsedRaw,Timelimit,ReqTRES,AllocTRES,State,Constraints"


def run(cluster: Cluster, script: str) -> str:
    done = cluster.sh(f". {LAB}/prelude.sh; set -e; {script}", timeout=300)
    if done.returncode:
        raise SystemExit(f"{script}\n{done.stdout}{done.stderr}")
    sys.stderr.write(done.stderr)
    return done.stdout


def sql(slurm: Cluster, statement: str) -> str:
    command = ["mariadb", "--no-defaults", f"--socket={slurm.root}/mariadb/socket", "-N", "slurm_acct_db", "-e", statement]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def move_history(slurm: Cluster) -> None:
    open_jobs = "SELECT count(*) FROM lab_job_table WHERE time_end = 0"
    wait_until(lambda: int(sql(slurm, open_jobs)) == 0, "slurmdbd to have every job's end")
    first = int(sql(slurm, "SELECT min(time_start) FROM lab_event_table"))
    for table, columns in [
        ("job", ["time_submit", "time_eligible", "time_start", "time_end"]),
        ("step", ["time_start", "time_end"]),
        ("event", ["time_start", "time_end"]),
    ]:
        moved = ", ".join(f"{name} = if({name} > 0, {DAY} + ({name} - {first}) * 60, 0)" for name in columns)
        sql(slurm, f"UPDATE lab_{table}_table SET {moved}")
    run(slurm, "sacctmgr -i rollup 2024-03-04 2024-03-05")


def answers(cluster: Cluster) -> str:
    return run(cluster, f"bash {RECORDED}/queries.sh").replace(str(cluster.root), "@ROOT@")


def copy_export(source: Path, target: Path, old: str, new: str) -> None:
    """With one cluster's folder in place of another's, and without the variable that finds Slurm's libraries."""
    shutil.copytree(source, target)
    for path in filter(Path.is_file, target.rglob("*")):
        content = path.read_bytes().replace(old.encode(), new.encode())
        path.write_bytes(re.sub(rb"LD_LIBRARY_PATH=[^\0]*\0", b"", content))


def record(export: Path, printed: str) -> None:
    shutil.rmtree(RECORDED / "export", ignore_errors=True)
    shutil.copytree(export, RECORDED / "export")
    (RECORDED / "export").chmod(0o755)
    # The rest of these two is Slurm's own text, and the settings of the host.
    for name, wanted in [("config.txt", r"Configuration data|ClusterName|NEXT_JOB_ID|SLURM_VERSION"), ("accounts.cfg", "[^#]")]:
        path = RECORDED / "export" / name
        path.write_text("".join(line for line in path.read_text().splitlines(True) if re.match(wanted, line)))
    (RECORDED / "printed.txt").write_text(printed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trestle", type=Path)
    parser.add_argument("slurm", nargs="?", default="slurm")
    parser.add_argument("--record", action="store_true")
    args = parser.parse_args()
    binary = args.trestle.resolve()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        with Cluster(systems.find(args.slurm), "import", accounting=True) as slurm:
            run(slurm, f". {RECORDED}/site.sh; past")
            move_history(slurm)
            run(slurm, f". {RECORDED}/site.sh; present")
            # Slurm ranks its users once a minute, and tells slurmdbd of waiting jobs every few seconds.
            run(slurm, "sleep 62")
            expected = answers(slurm)
            print(run(slurm, f"{binary} import --collect export"), end="")
            copy_export(slurm.work / "export", scratch / "export", str(slurm.root), "@ROOT@")
            replay = f"{binary} replay --conf {slurm.root}/etc --accounts export/accounts.cfg"
            print(run(slurm, f"sacct -aXDP -S 2024-03-04 -E 2024-03-05 -o {REPLAY_FIELDS} >jobs.txt; {replay} jobs.txt"))
        if args.record:
            record(scratch / "export", expected)
        with Cluster(systems.find(str(binary)), "import", accounting=True) as trestle:
            copy_export(scratch / "export", trestle.work / "export", "@ROOT@", str(trestle.root))
            print(run(trestle, "trestle import export"))
            printed = answers(trestle)
    differences = list(difflib.unified_diff(expected.splitlines(), printed.splitlines(), "Slurm", "Trestle", lineterm="", n=0))
    print("\n".join(differences) or f"all {len(expected.splitlines())} lines agree")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
