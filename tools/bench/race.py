"""Timing isorand beside its peers: the contestants take turns, and each one's best turn counts."""

import ctypes
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TYPES = {"u8": "uint8", "u16": "uint16", "u32": "uint32", "u64": "uint64", "i32": "int32", "i64": "int64"}
TYPES |= {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"}

SCHEMES = ("bootstrap", "independent", "samples", "pairings")

Run = Callable[[int], object]  # makes that many calls
Clock = Callable[[Run, int], float]  # seconds for that many calls


@dataclass(frozen=True)
class Task:
    profile: str
    op: str
    dtype: str
    count: int
    size: int = 0  # an integer's bound, or a replicate's length
    first: int = 0  # of the window

    def __str__(self) -> str:
        size = f" ({self.size})" if self.size else ""
        return f"{self.profile} {self.op} {self.dtype}{size} x {self.count}"


class Library:
    """isorand, through ours.c in a build folder."""

    def __init__(self, build: Path) -> None:
        self.c = ctypes.CDLL(str(build / "lib" / "libisorand_ours.so"))
        text, word, pointer = ctypes.c_char_p, ctypes.c_uint64, ctypes.c_void_p
        self.c.ours_open.argtypes = [text, ctypes.c_uint, text, text, text, word, word, word, pointer]
        self.c.ours_open.restype = pointer
        self.c.ours_run.argtypes = [pointer, word]
        self.c.ours_close.argtypes = [pointer]
        self.c.ours_error.restype = text

    @contextmanager
    def contestant(self, task: Task, device: str, out: int | None, threads: int = 1) -> Iterator[Run]:
        names = [name.encode() for name in (task.profile, task.op, task.dtype)]
        handle = self.c.ours_open(device.encode(), threads, *names, task.size, task.first, task.count, out)

        def run(calls: int) -> None:
            if not handle or self.c.ours_run(handle, calls):
                raise RuntimeError(self.c.ours_error().decode())

        run(1)
        yield run
        self.c.ours_close(handle)

    def analysis(
        self,
        device: str,
        threads: int,
        scheme: str,
        statistic: str,
        table: Any,
        resamples: int,
        group: Any = None,
        cluster: Any = None,
        each: bool = False,
        bca: bool = False,
    ) -> Callable[[], None]:
        """A whole study of a NumPy table that has a row for each column; 0 threads is all."""
        head = (device.encode(), threads, SCHEMES.index(scheme), statistic.encode())
        sizes = (table.shape[0], ctypes.c_uint64(table.shape[1]))
        data, *labels = (
            None if array is None else array.ctypes.data_as(ctypes.c_void_p) for array in (table, group, cluster)
        )

        def call() -> None:
            if self.c.ours_analyse(*head, data, *sizes, *labels, ctypes.c_uint64(resamples), int(each), int(not bca)):
                raise RuntimeError(self.c.ours_error().decode())

        return call


def repeated(call: Callable[[], object]) -> Run:
    def run(calls: int) -> None:
        for _ in range(calls):
            call()

    return run


def host_clock(run: Run, calls: int) -> float:
    start = time.perf_counter()
    run(calls)
    return time.perf_counter() - start


def processor_clock(run: Run, calls: int) -> float:
    """The time that this process and its commands spend on a processor, which leaves out waiting for one."""

    def now() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = now()
    run(calls)
    return now() - start


def race(contestants: dict[str, tuple[Run, Clock]], turns: int = 7, turn_seconds: float = 0.01) -> dict[str, float]:
    """Each contestant's best seconds per call. One that is slow takes fewer turns, but one after its first call."""
    best = {name: clock(run, 1) for name, (run, clock) in contestants.items()}
    for turn in range(turns + 1):
        for name, (run, clock) in contestants.items():
            if turn == 0 or (turn + 1) * best[name] < 25 * turn_seconds * turns:
                calls = 1 + int(turn_seconds / best[name])
                best[name] = min(best[name], clock(run, calls) / calls)
    return best


def report(task: object, seconds: dict[str, float], scale: float, unit: str) -> None:
    """One line: our time, then each peer's with its ratio to ours."""
    ours = seconds["isorand"]
    peers = ", ".join(f"{name} {s * scale:.3g} ({s / ours:.2f}x)" for name, s in seconds.items() if name != "isorand")
    print(f"{task!s:<50} {ours * scale:7.3g} {unit} | {peers}", flush=True)
