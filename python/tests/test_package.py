"""`pip install`, outside the checkout: from an sdist, its wheel, a git URL and the manylinux wheel of tools/wheel."""

import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support import ROOT, command

import isorand

PINS = str(ROOT / "tools" / "requirements.txt")
LAW = ROOT / "tests" / "datasets" / "law.csv"
STUDY = ["--columns", "lsat,gpa", "--statistic", "pearson", "--seed", "1", "--json"]
C_LIBRARY = ("libc.", "libm.", "libdl.", "libpthread.", "ld-linux")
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


def run(*arguments, cwd, status=0, **more):
    ours = ("PYTHONPATH", "ISORAND", "LD_LIBRARY_PATH")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    environment |= {"PIP_CONSTRAINT": PINS, "PIP_BUILD_CONSTRAINT": PINS} | more
    done = subprocess.run(arguments, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stderr if status > 1 else done.stdout


def install(folder, *arguments, **more):
    python = folder / "venv" / "bin" / "python"
    if not python.exists():
        run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", *arguments, cwd=folder, **more)
    return python


def use_the_package(python, folder, has_cuda):
    values = isorand.normal(4, seed=42).tolist(), isorand.bootstrap(([1, 2, 4, 8],), "mean", seed=1).standard_error
    expected = [f"['isorand', 'numpy'] {isorand.__version__}", "{} {}".format(*values), str(not has_cuda)]
    assert run(python, "-c", CHECK, cwd=folder).splitlines() == expected


def use_the_command(python, folder):
    """Nothing is on the PATH, so neither the command nor its Python can be another."""
    script = python.with_name("isorand")
    shutil.copy(LAW, folder)
    result = run(script, "bootstrap", "law.csv", *STUDY, cwd=folder, PATH="")
    expected = json.loads(command("bootstrap", LAW, *STUDY))
    expected["receipt"]["source"]["file"] = "law.csv"
    assert json.loads(result) == expected
    (folder / "r.json").write_text(result)
    assert "every bit" in run(python, "-m", "isorand", "replay", "r.json", cwd=folder, PATH="")
    assert "unknown command" in run(script, "absent", cwd=folder, status=2)
    (folder / "law.parquet").write_bytes(b"PAR1\x15")
    assert f"{python} lacks it" in run(script, "bootstrap", "law.parquet", *STUDY, cwd=folder, status=2, PATH="")
    line = [script, "gen", "bits", "--seed", "1", "-n", "1e12"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, env={}) as endless:
        assert endless.stdout.readline()
        endless.stdout.close()
        assert endless.wait() == -signal.SIGPIPE


def check_binaries(folder):
    """They need the C library alone, and look for it in no folder of the machine that built them."""
    (extension,), (program,) = folder.glob("venv/lib/**/_core.abi3.so"), folder.glob("venv/lib/**/isorand/bin/isorand")
    for binary in (extension, program):
        dynamic = run("readelf", "-d", binary, cwd=folder)
        needed = [line.split("[")[1] for line in dynamic.splitlines() if "NEEDED" in line]
        assert needed and all(name.startswith(C_LIBRARY) for name in needed) and "PATH" not in dynamic, dynamic
    assert run("nm", "-D", "--defined-only", "--just-symbols", extension, cwd=folder).split() == ["PyInit__core"]
    return program


def install_and_use(requirement, folder, has_cuda, **more):
    python = install(folder, requirement, **more)
    use_the_package(python, folder, has_cuda)
    use_the_command(python, folder)
    return python, check_binaries(folder)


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
    assert all(name.startswith("isorand/") or name == "_isorand_command.py" for name in names)
    assert {"isorand/py.typed", "isorand/_core.pyi"} <= set(names)
    install_and_use(wheel, tmp_path, has_cuda=False)


@pytest.mark.full
def test_from_a_git_url_with_nvcc_if_it_is_here(repository, tmp_path):
    has_nvcc = bool(shutil.which("nvcc"))
    install_and_use(f"git+{repository.as_uri()}", tmp_path, has_nvcc, **{} if has_nvcc else {"ISORAND_CUDA": "OFF"})


@pytest.mark.full
def test_without_the_commands_libraries_the_package_works_and_the_command_says_why_not(repository, tmp_path):
    lacking = {"PKG_CONFIG_LIBDIR": str(tmp_path), "ISORAND_CUDA": "OFF"}
    python = install(tmp_path, "-Ccmake.build-type=Debug", repository, **lacking)
    use_the_package(python, tmp_path, has_cuda=False)
    assert "libjansson-dev" in run(python.with_name("isorand"), "--version", cwd=tmp_path, status=3)
    with pytest.raises(AssertionError, match="ISORAND_CLI is ON"):
        install(tmp_path, "--force-reinstall", repository, ISORAND_CLI="ON", **lacking)


@pytest.mark.full
def test_the_manylinux_wheel(tmp_path):
    """It needs nvcc and micromamba. ISORAND_WHEELS names a folder that tools/wheel has filled already."""
    if not (wheels := os.environ.get("ISORAND_WHEELS")):
        run(ROOT / "tools" / "wheel", wheels := tmp_path / "dist", cwd=tmp_path)
    (wheel,) = Path(wheels).glob("isorand-*-cp311-abi3-manylinux_2_28_*.whl")
    assert sum("/licenses/" in name for name in zipfile.ZipFile(wheel).namelist()) >= 6
    python, program = install_and_use(wheel, tmp_path, has_cuda=True)

    # The compiler's own glibc is the oldest that the wheel claims. Under it, the command and the package give the same.
    tools = ROOT / "build" / "wheel" / "tools"
    (loader,) = tools.glob("*/sysroot/lib64/ld-2.28.so")
    old = [loader, "--inhibit-cache", "--library-path", f"{loader.parent}:{tools / 'lib'}"]
    for receipt in (ROOT / "tests" / "stored" / "receipts-1").glob("*.json"):
        run(*old, program, "replay", receipt, "--data", receipt.with_name("table.csv"), cwd=tmp_path)
    run(*old, program, "audit", "--device", "cpu", cwd=tmp_path)
    code = "import os, isorand; print(os.confstr('CS_GNU_LIBC_VERSION'), isorand.normal(10**6, seed=1).tolist()[-1])"
    printed = run(*old, tools / "bin" / "python", "-c", code, cwd=tmp_path, PYTHONPATH=str(program.parents[2]))
    assert printed == f"glibc 2.28 {isorand.normal(10**6, seed=1).tolist()[-1]}\n"

    for binary in (program, next(program.parents[1].glob("_core.*.so"))):
        assert b"\x50\xed\x55\xba" in binary.read_bytes()  # a fatbin starts so
    pocl = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"}
    run(program, "replay", "r.json", "--device", "opencl", cwd=tmp_path, **pocl)

    install(tmp_path, f"{wheel}[arrow]")
    convert = "import pyarrow.csv as c, pyarrow.parquet as p; p.write_table(c.read_csv('law.csv'), 'law.parquet')"
    run(python, "-c", convert, cwd=tmp_path)
    run(python.with_name("isorand"), "replay", "r.json", "--data", "law.parquet", cwd=tmp_path, PATH="")
