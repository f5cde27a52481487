"""Tests of the command on files that NumPy and safetensors write and read. ISORAND names the binary."""

import json
import os
import shlex
import subprocess

import numpy as np
import pytest


class Command:
    binary = os.environ["ISORAND"]

    def __call__(self, line, status=0, stdin=None):
        run = subprocess.run([self.binary, *shlex.split(line)], input=stdin, capture_output=True, check=False)
        assert run.returncode == status or status is None, (line, run.stdout[:2000], run.stderr)
        return run

    def json(self, line):
        run = self(line + " --json", status=None)
        assert run.returncode in (0, 1), (line, run.stderr)
        result = json.loads(run.stdout)
        assert run.returncode == bool(result["mismatches"] or result.get("missing") or result.get("failed"))
        return result

    def refusal(self, line):
        run = self(line, status=2)
        assert run.stdout == b""
        return run.stderr.decode(errors="replace")

    def array(self, request):
        self(f"gen {request} -o made.npy")
        return np.load("made.npy")

    def verify(self, array, request):
        np.save("given.npy", array)
        return self.json(f"verify given.npy {request}")

    def diff(self, a, b):
        np.save("a.npy", a)
        np.save("b.npy", b)
        return self.json("diff a.npy b.npy")


@pytest.fixture
def isorand(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command()
