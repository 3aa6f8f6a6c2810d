"""The CPU time and memory of a program or a function."""

from __future__ import annotations

import importlib
import importlib.util
import multiprocessing
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Cost:
    """What a step used. Adding two gives the cost of running one after the other."""

    cpu_s: float = 0.0
    peak_kib: int = 0

    def __add__(self, other: Cost) -> Cost:
        return Cost(self.cpu_s + other.cpu_s, max(self.peak_kib, other.peak_kib))


@dataclass(frozen=True)
class Result:
    """The pixels that a peer did, and what they cost."""

    pixels: int
    cost: Cost


class PeerError(Exception):
    """A peer is installed but could not do the job."""


# A program's peak RSS starts at that of the process that launched it. This one is large,
# so programs are launched from a bare interpreter instead.
LAUNCHER = """
import os, sys
pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ,
                      file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status != 0)
"""


def run_program(*command: object) -> Cost:
    """Run an external program and return its cost, children included."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise PeerError(f"{command[0]} failed:\n{done.stderr[-1500:]}")
    cpu_s, peak_kib = done.stdout.split()
    return Cost(float(cpu_s), int(peak_kib))


def run_function(imports: Sequence[str], function: Callable[..., None], *args: Any) -> Cost:
    """Run a function in a fresh interpreter and return its cost, imports excluded."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, imports, function, *args).result()


def _measure(imports: Sequence[str], function: Callable[..., None], *args: Any) -> Cost:
    for module in imports:
        importlib.import_module(module)
    start = time.process_time()
    function(*args)
    cpu_s = time.process_time() - start
    (peak_kib,) = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return Cost(cpu_s, int(peak_kib))
