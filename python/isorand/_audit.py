"""`audit` and `verify`. The library runs the cases and finds the causes; docs/auditing.md defines the fields."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from . import _core
from ._catalog import Device, devices, ops
from ._interop import describe_memory
from ._progress import reporting
from ._types import TYPES, describe_type

DIFFERED, FAILED, REFUSED = 1, 2, 3  # isorand_outcome
REFUSALS = ("serial", "f64", "subnormals")


class _Subject:
    """A device under audit, and its part of the report."""

    def __init__(self, facts: Device, handle: object, failure: str | None = None) -> None:
        self.handle, self.rows = handle, set[int]()
        self.report: dict[str, Any] = {
            **dict(
                zip(("name", "description", "driver", "gpu", "f64", "subnormals", "memory_bytes"), facts, strict=True)
            ),
            "failure": failure,
            "unsupported_cases": dict.fromkeys(REFUSALS, 0),
            "mismatches": [],
            "cases": {},
        }

    def record(self, row: int, outcome: int, case: str, repeat: str, problem: str, written: bytes, diff: Any) -> None:
        import hashlib

        if outcome >= REFUSED:
            self.report["unsupported_cases"][REFUSALS[outcome - REFUSED]] += 1
        elif outcome == FAILED:
            self.report["failure"] = f"{problem}, in: {case}"
        else:
            self.rows.add(row)
            self.report["cases"][case] = hashlib.sha256(written or b"").hexdigest()
        if outcome == DIFFERED:
            count, index, expected, actual = diff
            element = {"first_index": str(index), "expected_bits": hex(expected), "actual_bits": hex(actual)}
            self.report["mismatches"].append(
                {"case": case, "problem": problem, "repeat": repeat} | (element if count else {})
            )

    def finish(self) -> dict[str, Any]:
        report = self.report
        result = "MISMATCH" if report["mismatches"] else "FAILED" if report["failure"] else None
        return report | {
            "result": result or ("ok" if report["cases"] else "unsupported"),
            "rows": len(self.rows),
            "case_count": len(report["cases"]),
        }


def _open(name: str) -> _Subject:
    handle, facts = _core.open_for_audit(name)
    return _Subject(Device(*facts), handle)


def _open_all() -> tuple[list[_Subject], dict[str, str]]:
    """A subject for each device but the oracle, and why any GPU API has none."""
    subjects, absent = [], {}
    for facts in devices()[1:]:
        try:
            subjects.append(_open(facts.name))
        except _core.DeviceError as error:
            subjects.append(_Subject(facts, None, str(error)))
    for api in ("cuda", "opencl"):
        if not any(subject.report["name"].startswith(api) for subject in subjects):
            try:
                _core.open_for_audit(api)
            except _core.DeviceError as error:
                absent[api] = str(error)
    return subjects, absent


def _short_name(dtype: Any) -> str:
    code = describe_type(dtype).code
    return next(short for short, facts in TYPES.items() if facts.code == code and not facts.is_bool)


def _choose(profile: str | None, op: str | None, dtype: Any, statistic: str | None) -> list[int | str]:
    """Rows by number and statistics by name. A filter of one kind leaves the other kind out."""
    wanted = (profile, op, None if dtype is None else _short_name(dtype))
    chosen: list[int | str] = []
    if any(wanted) or not statistic:
        chosen += [
            j for j, row in enumerate(ops()) if all(w in (None, has) for w, has in zip(wanted, row, strict=False))
        ]
        if not chosen:
            raise ValueError(f"no row has profile {profile!r}, op {op!r} and dtype {dtype!r}; see isorand.ops()")
    if statistic or not any(wanted):
        chosen += _core.statistic_names() if statistic is None or statistic == "all" else [statistic]
    return chosen


def audit(
    device: Any = "all",
    *,
    full: bool = False,
    profile: str | None = None,
    op: str | None = None,
    dtype: Any = None,
    statistic: str | None = None,
    progress: bool | Callable[[int, int], object] = False,
) -> dict[str, Any]:
    """Compares every operation and statistic with the oracle, bit for bit.

    It returns the report of `isorand audit --json` as a dict, which `json.dump` saves for `isorand diff`. A device has
    passed if its "result" is "ok". docs/auditing.md describes the other fields.

    Args:
        device: A name from `devices()`, or "all".
        full: Whether to add the cases of millions of elements, and the sweeps of each float32 normal.
        profile, op, dtype: Audit only the rows of `ops()` that have these.
        statistic: Audit only this statistic, or with "all" only the statistics.
        progress: True for a bar, or a function that is called with `(done, total)`.
    """
    chosen = _choose(profile, op, dtype, statistic)
    subjects, absent = _open_all() if device == "all" else ([_open(str(device))], {})

    def record(row: int, number: int, *trial: Any) -> None:
        subjects[number].record(row, *trial)

    with reporting(progress, len(chosen)) as report:
        for row, subject in enumerate(chosen):
            handles = tuple(None if s.report["failure"] else s.handle for s in subjects)
            _core.audit(handles, subject, full, partial(record, row))
            if report:
                report(row + 1)
    return {
        "format": "isorand-audit",
        "version": 1,
        "library": _core.__version__,
        "compiler": _open("oracle").report["driver"],
        "full": bool(full),
        "mismatches": sum(len(subject.report["mismatches"]) for subject in subjects),
        "absent": absent,
        "devices": [subject.finish() for subject in subjects],
    }


@dataclass(frozen=True, repr=False)
class Verification:
    """How an array compares with its request. It is true if they have the same bits.

    Attributes:
        request: The request, as the arguments of `isorand gen`.
        elements, dtype: How many elements were compared, and in which type.
        mismatches: How many of them differ.
        first_index, last_index: The flat indices of the first and the last that differ, counting any offset.
        expected_bits, actual_bits: The two values at the first index.
        max_ulps, ulps: The largest distance, and how many distances lie from each power of two to the next.
        cause, explanation: The likely cause, as a name from docs/auditing.md and as a phrase.
        shift, card, profile, narrowed_to: The detail of that cause. The others are None.
    """

    request: str
    elements: int
    dtype: str
    mismatches: int
    first_index: int | None
    last_index: int | None
    expected_bits: int | None
    actual_bits: int | None
    max_ulps: int
    ulps: dict[int, int]
    cause: str | None
    explanation: str
    shift: int | None
    card: int | None
    profile: str | None
    narrowed_to: str | None

    def __bool__(self) -> bool:
        return self.mismatches == 0

    def __repr__(self) -> str:
        if self:
            return f"All {self.elements} elements are those of: {self.request}"
        return (
            f"{self.mismatches} of {self.elements} elements differ from: {self.request}\n"
            f"At index {self.first_index}, {self.actual_bits:#x} stands for {self.expected_bits:#x}. "
            f"The largest distance is {self.max_ulps} in {self.dtype}.\n"
            + (f"Likely cause: {self.explanation}." if self.cause else "The evidence shows no known cause.")
        )


def verify(array: Any, op: str, **request: Any) -> Verification:
    """Checks any library's array, on the CPU or on CUDA, against a request, and names the likely cause of a difference.

    `op` names a function of this module, and `request` is its arguments. The shape and type default to the array's.
    `device` makes the right values; "oracle" is slower than the default, and does not rest on the audit.
    """
    is_foreign = hasattr(array, "__dlpack__") or hasattr(array, "__cuda_array_interface__")
    array = array if is_foreign else np.asarray(array)
    if isinstance(array, np.ndarray):  # as np.load may give it
        is_short = array.dtype.kind == "i" and array.itemsize < 4
        held = f"u{array.itemsize}" if op == "bits" else "i4"
        array = array.astype(held if is_short else array.dtype.newbyteorder("="), copy=False)
    memory = describe_memory(array, False)
    if request.get("dtype") is None:
        # PyTorch and JAX often keep words in a signed type.
        own = _short_name(memory.dtype)
        row_of = (str(request.get("profile", "v1")).lower(), op.removesuffix("_indices"))
        types = [row.dtype for row in ops() if row[:2] == row_of]
        choices = (own, own.replace("i", "u"), "f32", "i64", *types)
        request["dtype"] = next((choice for choice in choices if choice in types), own)
    fields = _core.verify(op, out=memory, **request)
    fields["ulps"] = {1 << power: count for power, count in enumerate(fields["ulps"]) if count}
    fields |= {name: fields[name] or None for name in ("shift", "card")}
    if not fields["mismatches"]:
        fields |= dict.fromkeys(("first_index", "last_index", "expected_bits", "actual_bits"))
    return Verification(**fields)
