#!/usr/bin/env python3
"""Write cli/hot.ld, the order in which the functions on a job's path are linked.

    cargo rustc --release -p trestle --bin trestle -- -C strip=none
    tests/lab/hot.py target/release/trestle > cli/hot.ld

It runs a few jobs with a breakpoint on every function, and notes which program reaches which. It needs root and x86-64.
"""

from __future__ import annotations

import argparse
import ctypes
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# Each program's functions follow those of the ones before it, which start more often or live less long.
# A task is a supervisor's child before its exec, which has to map every page again.
COMMANDS = ["sbatch", "srun", "squeue"]
PROGRAMS = ["task", *COMMANDS, "slurmstepd", "slurmd", "slurmctld"]
NODES = """\
SelectTypeParameters=CR_Core_Memory
GresTypes=gpu
DefMemPerCPU=100
Epilog=/bin/true
NodeName=n[1-2] Sockets=2 CoresPerSocket=8 RealMemory=16000 Gres=gpu:4
PartitionName=main Nodes=ALL Default=YES
"""
JOBS = r"""
printf '#!/bin/sh\n#SBATCH --time=10\necho ran\n' >job.sh
sbatch --parsable --gpus=1 -J name -c2 -t10 -o %j.out job.sh
sbatch -W -Q --gpus=1 --array=1-12 job.sh
srun --gpus=1 true
salloc -N2 -n8 --gpus-per-node=4 sh -c 'for i in 1 2 3; do srun --exact -N1 -n1 --gpus=1 printenv HOME; done'
sbatch -N2 --gpus-per-node=4 --wrap 'sleep 60'
seq 70 | xargs -I@ sbatch --gpus=2 job.sh
squeue; squeue -h -o %i; squeue -j 1 -t all
"""
# These are written in assembly, and have no section for each function.
OBJECTS = {"srun": ["*chacha20_poly1305_x86_64*.o", "*fiat_curve25519_adx*.o"]}

SPARE_BYTES, NAME_SHOWN = 1024, 48

TRACE_ME, CONTINUE, PEEK_USER, POKE_USER, SET_OPTIONS = 0, 7, 3, 6, 0x4200
FOLLOW_FORKS_AND_EXECS, KILL_ON_EXIT, EXEC_EVENT, EVERY_CHILD = 0x1E, 0x100000, 4, 0x40000000
INSTRUCTION_POINTER = 128
BREAKPOINT = 0xCC

libc = ctypes.CDLL(None)
libc.ptrace.restype = ctypes.c_long
libc.ptrace.argtypes = [ctypes.c_long] * 4


def output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def is_task(pid: int) -> bool:
    """Whether it, its parent and their parent are all slurmstepd."""
    for _ in range(3):
        _, name, _, parent, *_ = Path(f"/proc/{pid}/stat").read_text().split()
        if name != "(slurmstepd)":
            return False
        pid = int(parent)
    return True


class Tracer:
    def __init__(self, binary: Path):
        self.size = binary.stat().st_size
        symbols = (line.split() for line in output("nm", "-S", "--defined-only", binary).splitlines())
        self.names: dict[int, list[str]] = defaultdict(list)
        self.sizes: dict[int, int] = {}
        for address, size, kind, name in (words for words in symbols if len(words) == 4):
            if kind in "tT":
                self.names[int(address, 16)].append(name)
                self.sizes[int(address, 16)] = int(size, 16)
        segment = next(line.split() for line in output("readelf", "-lW", binary).splitlines() if " R E " in line)
        offset, self.start, _, length = (int(word, 16) for word in segment[1:5])
        self.code = binary.read_bytes()[offset : offset + length]
        self.trapped = bytearray(self.code)
        for function in self.names:
            self.trapped[function - self.start] = BREAKPOINT
        self.reached: dict[str, list[int]] = defaultdict(list)

    def poke(self, pid: int, address: int, data: bytes | bytearray) -> None:
        with open(f"/proc/{pid}/mem", "r+b") as memory:
            memory.seek(address)
            memory.write(data)

    def hit(self, pid: int) -> bool:
        address = libc.ptrace(PEEK_USER, pid, INSTRUCTION_POINTER, 0) - 1
        if address not in self.names:
            return False
        self.poke(pid, address, self.code[address - self.start :][:1])
        libc.ptrace(POKE_USER, pid, INSTRUCTION_POINTER, address)
        words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
        program = words[1] if words[0] == "trestle" else Path(words[0]).name
        self.reached["task" if is_task(pid) else program].append(address)
        return True

    def run(self, command: list[str]) -> None:
        first = os.fork()
        if first == 0:
            os.dup2(2, 1)
            libc.ptrace(TRACE_ME, 0, 0, 0)
            os.execv(command[0], command)
        os.waitpid(first, 0)
        libc.ptrace(SET_OPTIONS, first, 0, FOLLOW_FORKS_AND_EXECS | KILL_ON_EXIT)
        libc.ptrace(CONTINUE, first, 0, 0)
        while True:
            pid, status = os.waitpid(-1, EVERY_CHILD)
            if not os.WIFSTOPPED(status):
                if pid != first:
                    continue
                if status != 0:
                    raise SystemExit("the jobs failed")
                return
            event, passed = status >> 16, os.WSTOPSIG(status)
            try:
                is_ours = event == EXEC_EVENT and os.stat(f"/proc/{pid}/exe").st_size == self.size
                if is_ours or (passed == signal.SIGSTOP and is_task(pid)):
                    self.poke(pid, self.start, self.trapped)
                if event or passed == signal.SIGSTOP or (passed == signal.SIGTRAP and self.hit(pid)):
                    passed = 0
            except OSError:  # it has been killed
                continue
            libc.ptrace(CONTINUE, pid, 0, passed)


def pattern(name: str) -> str:
    """The name without its hashes, which change with the compiler and with any dependency."""
    if name.startswith("_ZN"):
        return re.sub(r"17h[0-9a-f]{16}E.*", "17h*", name)
    if name.startswith("_R"):
        return re.sub(r"Cs[0-9A-Za-z]+_", "Cs*_", name.partition(".")[0]) + "*"
    return re.sub(r"\..*", ".*", name)


def patterns(tracer: Tracer) -> Iterator[tuple[str, set[str]]]:
    """Those of each program. One keeps its hash only if it would otherwise bring along much that is not used."""
    namesakes: dict[str, set[int]] = defaultdict(set)
    for address, names in tracer.names.items():
        for name in names:
            namesakes[pattern(name)].add(address)
    placed: set[int] = set()
    for program in PROGRAMS:
        reached, own = set(tracer.reached[program]) - placed, set()
        for name in (name for address in reached for name in tracer.names[address]):
            hashed = re.fullmatch(r"(_ZN.*)(17h[0-9a-f]{16}E).*", name)
            if hashed and sum(tracer.sizes[other] for other in namesakes[pattern(name)] - reached) > SPARE_BYTES:
                own.add(f"{hashed[1][:NAME_SHOWN]}*{hashed[2]}*")
            else:
                own.add(pattern(name))
        placed |= reached
        yield program, own


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    tracer = Tracer(binary := parser.parse_args().binary)
    with tempfile.TemporaryDirectory() as layout:
        Path(layout, "nodes.conf").write_text(NODES)
        Path(layout, "gres.conf").write_text("Name=gpu File=@DEV@/nvidia[0-3]\n")
        cluster = Path(__file__).with_name("cluster.py")
        tracer.run([sys.executable, str(cluster), str(binary), layout, "--", "sh", "-ec", JOBS])
    print("/* Written by tests/lab/hot.py. A function that is missing here only costs time. */")
    print("SECTIONS { .text.hot : {")
    for program, names in patterns(tracer):
        # A command's jump tables go with its code.
        kinds = [".text", ".rodata"] if program in ["task", *COMMANDS] else [".text"]
        print(f"/* {program} */\n*(", *(" ".join(f"{kind}.{name}" for kind in kinds) for name in sorted(names)), sep="\n")
        print(")", *(f"{name}(.text)" for name in OBJECTS.get(program, [])), sep="\n")
    print("} } INSERT BEFORE .text;")


if __name__ == "__main__":
    main()
