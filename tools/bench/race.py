"""Timing isorand beside its peers: the contestants take turns, and each one's best turn counts."""

import ctypes
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

Run = Callable[[int], object]  # makes that many calls
Clock = Callable[[Run, int], float]  # seconds for that many calls


@dataclass(frozen=True)
class Task:
    profile: str
    op: str
    dtype: str
    count: int
    size: int = 0  # an integer's bound, or a permutation's length

    def __str__(self) -> str:
        size = f" ({self.size})" if self.size else ""
        return f"{self.profile} {self.op} {self.dtype}{size} x {self.count}"


class Library:
    """isorand, through ours.c in a build folder."""

    def __init__(self, build: Path) -> None:
        self.c = ctypes.CDLL(str(build / "lib" / "libisorand_ours.so"))
        text, word, pointer = ctypes.c_char_p, ctypes.c_uint64, ctypes.c_void_p
        self.c.ours_open.argtypes = [text, ctypes.c_uint, text, text, text, word, word, pointer]
        self.c.ours_open.restype = pointer
        self.c.ours_run.argtypes = [pointer, word]
        self.c.ours_close.argtypes = [pointer]
        self.c.ours_error.restype = text

    @contextmanager
    def contestant(self, task: Task, device: str, out: int | None, threads: int = 1) -> Iterator[Run]:
        names = [name.encode() for name in (task.profile, task.op, task.dtype)]
        handle = self.c.ours_open(device.encode(), threads, *names, task.size, task.count, out)

        def run(calls: int) -> None:
            if not handle or self.c.ours_run(handle, calls):
                raise RuntimeError(self.c.ours_error().decode())

        run(1)
        yield run
        self.c.ours_close(handle)


def repeated(call: Callable[[], object]) -> Run:
    def run(calls: int) -> None:
        for _ in range(calls):
            call()

    return run


def host_clock(run: Run, calls: int) -> float:
    start = time.perf_counter()
    run(calls)
    return time.perf_counter() - start


def race(contestants: dict[str, tuple[Run, Clock]], turns: int = 7) -> dict[str, float]:
    """Each contestant's best seconds per call, over turns of about 10 ms."""
    best = {}
    for name, (run, clock) in contestants.items():
        clock(run, 1)
        best[name] = clock(run, 1)
    for _ in range(turns):
        for name, (run, clock) in contestants.items():
            calls = 1 + int(0.01 / best[name])
            best[name] = min(best[name], clock(run, calls) / calls)
    return best


def report(task: Task, seconds: dict[str, float], scale: float, unit: str) -> None:
    """One line: our time, then each peer's with its ratio to ours."""
    ours = seconds["isorand"]
    peers = ", ".join(f"{name} {s * scale:.3g} ({s / ours:.2f}x)" for name, s in seconds.items() if name != "isorand")
    print(f"{task!s:<50} {ours * scale:7.3g} {unit} | {peers}", flush=True)
