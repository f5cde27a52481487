"""Times every row, statistic and file format through C, Python and the command, beside the fastest peer.

Each instruction set and thread count gets a process of its own, because the peers read their limits as they load.
"""

import argparse
import importlib
import json
import os
import re
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import bounds
import summary
from race import host_clock, processor_clock
from setting import WAYS, WITH_AVX512, WITHOUT_AVX512, Result, Setting

import isorand

PARTS = ("rows", "studies", "files", "bounds")


def work(setting: Setting, parts: list[str], pattern: str) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-setting.threads :])  # before the peers start threads
    isorand.set_num_threads(setting.threads)
    for part in (part for part in parts if part != "bounds"):
        for result in importlib.import_module(part).measure(setting, re.compile(pattern).search):
            print(json.dumps(asdict(result)), flush=True)


def gather(arguments: argparse.Namespace) -> list[Result]:
    results = []
    for name in arguments.sets:
        for threads in arguments.threads:
            line = [sys.executable, "-W", "ignore", *sys.argv, "--work", f"--sets={name}", f"--threads={threads}"]
            limits = {"avx2": WITHOUT_AVX512, "avx512": WITH_AVX512}.get(name, {})
            with subprocess.Popen(line, env=os.environ | limits, stdout=subprocess.PIPE, text=True) as worker:
                for text in worker.stdout or ():
                    results.append(Result(**json.loads(text)))
                    if sys.stderr.isatty():
                        print(f"\r\033[K{results[-1].setting}: {results[-1].job}", end="", file=sys.stderr)
            if worker.returncode:
                sys.exit(f"the measurements on {name} with {threads} threads failed")
    return results


def main() -> None:
    here = [device.description.split()[0] for device in isorand.devices() if device.name.startswith("cpu")]
    parser = argparse.ArgumentParser(prog="tools/bench/run", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build" / "release")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--only", default="", help="a regular expression for 'job: size', such as 'v1 normal.*: 17$'")
    parser.add_argument("--sets", nargs="+", default=[name for name in ("avx512", "avx2") if name in here] or here[:1])
    parser.add_argument("--threads", nargs="+", type=int, default=sorted({1, len(os.sched_getaffinity(0))}))
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS), help="our interfaces to time")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine: count processor time, on 1 thread")
    parser.add_argument("--worst", type=int, default=40, help="how many results to list, the worst first")
    parser.add_argument("--json", type=Path, help="keep every result in this file")
    parser.add_argument("--load", type=Path, help="start from such a file, and measure again just what --only names")
    parser.add_argument("--docs", action="store_true", help="write the results to docs/performance-results.md")
    parser.add_argument("--work", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.work:
        device, clock = f"cpu:{arguments.sets[0]}", processor_clock if arguments.cpu_time else host_clock
        setting = Setting(arguments.build, device, arguments.threads[0], tuple(arguments.ways), clock)
        work(setting, arguments.parts, arguments.only)
        return
    if arguments.cpu_time:
        arguments.threads = [1]
    kept = json.loads(arguments.load.read_text()) if arguments.load else {"results": [], "bounds": []}
    results, limits = [Result(**each) for each in kept["results"]], [bounds.Bound(*each) for each in kept["bounds"]]
    if arguments.only or not arguments.load:
        fresh = summary.grouped(gather(arguments) if set(arguments.parts) - {"bounds"} else [], summary.case_of)
        results = [r for case in (summary.grouped(results, summary.case_of) | fresh).values() for r in case]
    if "bounds" in arguments.parts and not arguments.only and not arguments.load:
        limits = bounds.measure(arguments.build)
    if arguments.json:
        arguments.json.write_text(json.dumps({"results": list(map(asdict, results)), "bounds": limits}))
    print(summary.worst_first(results, arguments.worst), summary.limits(limits) if limits else "", sep="\n")
    if arguments.docs:
        summary.write_page(results, limits)


if __name__ == "__main__":
    main()
