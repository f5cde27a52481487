"""`pip install`, outside the checkout: from an sdist, from the wheel that it makes, and from a git URL."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from support import ROOT

import isorand

PINS = str(ROOT / "tools" / "requirements.txt")
CHECK = """
import importlib.metadata as metadata, sys, isorand
assert isorand.__file__.startswith(sys.prefix)
print(sorted(package.name for package in metadata.distributions()), metadata.version("isorand"))
print(isorand.normal(4, seed=42).tolist(), isorand.bootstrap(([1, 2, 4, 8],), "mean", seed=1).standard_error)
try:
    isorand.normal(4, seed=42, device="cuda:99")
except isorand.DeviceError as error:
    print("left cuda out" in str(error))
"""


def run(*arguments, cwd, **more):
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "ISORAND_CUDA")}
    environment |= {"PIP_CONSTRAINT": PINS, "PIP_BUILD_CONSTRAINT": PINS} | more
    done = subprocess.run(arguments, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def install_and_use(requirement, folder, has_cuda, **more):
    python = folder / "venv" / "bin" / "python"
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", requirement, cwd=folder, **more)
    values = isorand.normal(4, seed=42).tolist(), isorand.bootstrap(([1, 2, 4, 8],), "mean", seed=1).standard_error
    expected = [f"['isorand', 'numpy'] {isorand.__version__}", "{} {}".format(*values), str(not has_cuda)]
    assert run(python, "-c", CHECK, cwd=folder).splitlines() == expected


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed somewhere else."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for step in ("init", "add .", "-c user.name=test -c user.email=test@example.invalid commit -m test"):
        run("git", *step.split(), cwd=folder)
    return folder


def test_from_an_sdist_and_its_wheel_without_nvcc(repository, tmp_path):
    run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "--outdir", tmp_path, cwd=repository)
    (sdist,) = tmp_path.glob("*.tar.gz")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-cache-dir", sdist, cwd=tmp_path, ISORAND_CUDA="OFF")
    (wheel,) = tmp_path.glob("*-cp311-abi3-*.whl")
    names = [name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name]
    assert all(name.startswith("isorand/") for name in names)
    assert {"isorand/py.typed", "isorand/_core.pyi"} <= set(names)
    install_and_use(wheel, tmp_path, has_cuda=False)

    (extension,) = tmp_path.glob("venv/**/_core.abi3.so")
    needed = [
        line.split("[")[1] for line in run("readelf", "-d", extension, cwd=tmp_path).splitlines() if "NEEDED" in line
    ]
    assert all(name.startswith(("libc.", "libm.", "libdl.", "libpthread.", "ld-linux")) for name in needed)
    assert run("nm", "-D", "--defined-only", "--just-symbols", extension, cwd=tmp_path).split() == ["PyInit__core"]


def test_from_a_git_url_with_nvcc_if_it_is_here(repository, tmp_path):
    has_nvcc = bool(shutil.which("nvcc"))
    install_and_use(f"git+{repository.as_uri()}", tmp_path, has_nvcc, **{} if has_nvcc else {"ISORAND_CUDA": "OFF"})
