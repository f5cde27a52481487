"""A progress bar on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Report: TypeAlias = Callable[[int], object] | None  # is told how many are done
Progress: TypeAlias = bool | Callable[[int, int], object]
WIDTH = 30
REDRAW_SECONDS = 0.1


@contextmanager
def reporting(progress: Progress, total: int) -> Iterator[Report]:
    """What a run should tell its count to: the user's function, a bar, or nothing."""
    if callable(progress) or not progress:
        yield (lambda done: progress(done, total)) if callable(progress) else None
        return
    started = time.monotonic()
    drawn = -REDRAW_SECONDS

    def draw(done: int) -> None:
        nonlocal drawn
        seconds, share = time.monotonic() - started, done / total if total else 1
        if seconds - drawn >= REDRAW_SECONDS or done == total:
            drawn = seconds
            note = f"{seconds * (1 - share) / share:.0f} s left" if 0 < share < 1 else f"{seconds:.1f} s"
            print(
                f"\r[{'#' * int(share * WIDTH):{WIDTH}}] {share:4.0%}, {note:14}", end="", file=sys.stderr, flush=True
            )

    try:
        draw(0)
        yield draw
    finally:
        print(file=sys.stderr)
