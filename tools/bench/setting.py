"""One way to run the machine, and a race of our three interfaces against the peers under it."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from race import Clock, Library, Run, host_clock, race, repeated

Calls = dict[str, Callable[[], object]]  # the text before a key's "/" names the peer; the rest is one of its settings
WAYS = ("C", "Python", "command")

# What holds each peer to AVX2.
WITHOUT_AVX512 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}
WITH_AVX512 = {"OPENBLAS_CORETYPE": "SkylakeX"}  # it takes a processor that it does not know for an older one


@dataclass(frozen=True)
class Result:
    job: str  # the row or the statistic
    size: str
    setting: str
    way: str
    seconds: float
    peer: str
    peer_seconds: float
    work: int  # elements or draws
    target: float  # the ratio aimed at: 1 unless docs/performance.md names another

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


@dataclass(frozen=True)
class Setting:
    build: Path
    device: str
    threads: int
    ways: tuple[str, ...] = WAYS
    clock: Clock = host_clock

    def __str__(self) -> str:
        return f"{self.device.removeprefix('cpu:')}, {self.threads} thread{'s' * (self.threads > 1)}"

    @property
    def is_best(self) -> bool:
        return self.device == "cpu:avx512"

    @property
    def has_targets(self) -> bool:
        return self.threads == 1

    @cached_property
    def library(self) -> Library:
        return Library(self.build)

    @cached_property
    def start_up(self) -> float:
        """What a script pays before it can do a command's job. Most peers take longer to import than NumPy."""
        script = partial(subprocess.run, [sys.executable, "-c", "import numpy"], check=True)
        return race({"": (repeated(script), self.clock)})[""]

    def command(self, *arguments: object) -> Callable[[], None]:
        line = [str(word) for word in (self.build / "bin" / "isorand", *arguments)]
        line += [f"--device={self.device}", f"--threads={self.threads}"]
        quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]

        def run() -> None:
            if os.waitpid(os.posix_spawn(line[0], line, os.environ, file_actions=quiet), 0)[1]:
                raise RuntimeError(f"failed: {' '.join(line)}")

        return run

    def contest(
        self,
        job: str,
        size: str,
        work: int,
        ours: dict[str, Run],
        peers: Calls,
        targets: dict[str, float],
        peer_scale: float = 1,
    ) -> list[Result]:
        """For each of our ways, a result beside the fastest peer and beside any other that has a target."""
        ours = {way: run for way, run in ours.items() if way in self.ways}
        if not ours:
            return []
        runs = ours | {name: repeated(call) for name, call in peers.items()}
        seconds = race({name: (run, self.clock) for name, run in runs.items()}, 4, 0.002)
        best = {name.split("/")[0]: seconds[name] * peer_scale for name in sorted(peers, key=lambda n: -seconds[n])}
        targets = {min(best, key=lambda name: best[name]): 1.0} | (targets if self.has_targets else {})
        return [
            Result(job, size, str(self), way, seconds[way], peer, best[peer] + self.start_up, work, 1)
            if way == "command"
            else Result(job, size, str(self), way, seconds[way], peer, best[peer], work, target)
            for way in ours
            for peer, target in targets.items()
            if peer in best
        ]
