"""The statistics' kernels, in NVIDIA's machine code: the length of each hot loop, registers and spills.

usage: sass.py FATBIN        These are counts, not timings. cuobjdump and nvdisasm come from their wheels.
"""

import os
import re
import subprocess
import sys
import sysconfig
from dataclasses import dataclass

PHILOX = r"IMAD.*(-0x2daee0ad|-0x326172a9)"
ROW = r"LD[GS]\S*\.128"
GLOBAL_ATOMIC = r"\b(ATOM|ATOMG|RED|REDG)\."
UNSAFE_FLOAT = r"\.ftz|\.approx|\.full|\b(add|sub|mul|mad)\.f(32|64)"
PRODUCTS = {"IMAD.WIDE": 4, ROW: 1}

# A kernel's hot loops, each as the instructions that mark it and the work of a turn; and the bar for their sum.
BARS = {
    "bootstrap_local_1": ([({PHILOX: 14, ROW: 4}, 4)], 22, "draw"),
    "bootstrap_local_2": ([({PHILOX: 14, ROW: 8}, 4)], 29, "draw"),
    "bootstrap_1": ([({PHILOX: 14, ROW: 4}, 4)], 22, "draw"),
    "bootstrap_2": ([({PHILOX: 14, ROW: 8}, 4)], 29, "draw"),
    "bootstrap_whole": ([({PHILOX: 14, "ATOMS": 4}, 4), (PRODUCTS, 1)], 35, "draw"),
    "split_1": ([({PHILOX: 14, ROW: 2}, 2)], 48, "key"),
    "swaps_1": ([({ROW: 8}, 8)], 13, "pair"),
    "poisson_1": ([({PHILOX: 14, ROW: 1}, 8)], 25, "weight"),
    "pairings": ([({"IMAD.WIDE": 16, "LDG": 9}, 1)], 100, "pair of numbers"),
    "product": ([({"IDP": 256}, 4)], 85, "256 byte products"),
    "tally": ([({"IDP": 256}, 4)], 85, "256 byte products"),
}


@dataclass
class Instruction:
    address: int
    text: str

    @property
    def target(self):
        return int(self.text.split()[-1], 16) if re.search(r"\bBRA\b", self.text) else None


def cuobjdump(*arguments, card="sm_90"):
    path = os.pathsep.join([f"{sysconfig.get_path('platlib')}/nvidia/cu13/bin", os.environ["PATH"]])
    command = ["cuobjdump", "-arch", card, *arguments, sys.argv[1]]
    return subprocess.run(command, env={"PATH": path}, check=True, capture_output=True, text=True).stdout


def innermost_loops(code):
    spans = [(i.target, i.address) for i in code if i.target is not None and i.target < i.address]
    for first, last in spans:
        if not any(first <= other < last for _, other in spans):
            yield [i for i in code if first <= i.address <= last]


def usual_length(loop):
    """A turn without the branch that notes a key inside the band, which is the only one that a hot loop may have."""
    jumps = [i for i in loop[:-1] if i.target is not None]
    skipped = [i for i in loop if jumps and jumps[0].address < i.address < jumps[0].target]
    assert not jumps or any("ATOMS" in i.text for i in skipped), "a hot loop has a branch"
    assert not any(re.search(ROW, i.text) for i in skipped), "a row is added behind a branch"
    return len(loop) - len(skipped)


def count(loop, pattern):
    return sum(bool(re.search(pattern, i.text)) for i in loop)


def hot_loop(code, marks):
    loop = next(loop for loop in innermost_loops(code) if all(count(loop, p) >= n for p, n in marks.items()))
    assert count(loop, GLOBAL_ATOMIC) == 0, "a hot loop has a global atomic"
    return loop


def most_registers(name):
    return (
        255
        if name in ("product", "tally")
        else 128
        if name.endswith("_2") or name in ("pairings", "scan", "poisson_1")
        else 64
    )


def main():
    report = cuobjdump("-res-usage")
    assert set(re.findall(r"STACK:(\d+)", report)) == {"0"}, "a kernel spills"
    usage = re.findall(r"Function study_(\w+):\s+REG:(\d+)", report)
    assert {name for name, _ in usage} > set(BARS)
    for name, registers in usage:
        assert int(registers) <= most_registers(name), f"{name} has {registers} registers"
    portable = cuobjdump("-ptx", card="sm_80")
    assert "mul.rn.f32" in portable and not re.search(UNSAFE_FLOAT, portable), "a float may be fused, rough or flushed"
    wanted = ",".join(f"study_{name}" for name in (*BARS, "bootstrap_weigh"))
    _, *parts = re.split(r"Function : study_(\w+)", cuobjdump("-sass", "-fun", wanted))
    kernels = {
        name: [Instruction(int(at, 16), text) for at, text in re.findall(r"/\*([0-9a-f]{4,})\*/\s+(.*?)\s*;", listing)]
        for name, listing in zip(parts[::2], parts[1::2], strict=True)
    }
    assert count(kernels["bootstrap_weigh"], GLOBAL_ATOMIC) > 0, "the pattern must see the general path's atomics"
    for name, (loops, bar, unit) in BARS.items():
        cost = sum(usual_length(hot_loop(kernels[name], marks)) / work for marks, work in loops)
        print(f"{name:<18} {cost:5.1f} instructions for each {unit}; the bar is {bar}")
        assert cost <= bar


if __name__ == "__main__":
    main()
