"""Starts the `isorand` command, a C program that lies in the package.

This module stands outside the package, so that the command does not wait for NumPy to load.
"""

import os
import sys

LEFT_OUT = """isorand: this installation has no command, because it was built from source without its libraries.
Install them (on Debian: pkg-config libjansson-dev libcsv-dev libmd-dev libutf8proc-dev zlib1g-dev), and then install
isorand again with ISORAND_CLI=ON in the environment and pip's --force-reinstall --no-cache-dir."""


def main() -> int:
    name = "isorand.exe" if sys.platform == "win32" else "isorand"
    program = os.path.join(os.path.dirname(__file__), "isorand", "bin", name)
    if not os.path.exists(program):
        print(LEFT_OUT, file=sys.stderr)
        return 3
    os.environ.setdefault("ISORAND_PYTHON", sys.executable)  # whose pyarrow reads Parquet

    import signal

    if sys.platform == "win32":  # which cannot replace a process
        import subprocess

        signal.signal(signal.SIGINT, lambda *_: None)  # the command gets Ctrl-C too, and answers it
        return subprocess.call([program, *sys.argv[1:]])
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that
    os.execv(program, ["isorand", *sys.argv[1:]])
