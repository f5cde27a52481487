"""CUDA memory, on tests/stand_in: a libcuda.so.1 whose memory is the host's. It shows which pointers and streams we
use, and nothing about a real card; card.py does that."""

import ctypes
import gc
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support import run_python, same_bits

import isorand
import isorand._interop
import isorand.torch


class Controls(ctypes.Structure):
    """The start of driver_controls, in tests/stand_in/controls.h."""

    _fields_ = (
        *((name, ctypes.c_size_t) for name in ("on_call", "lost", "memory_bytes", "free_bytes", "held", "held_bytes")),
        *((name, ctypes.c_size_t) for name in ("max_alloc_bytes", "callers_queue", "last_stream", "capturing")),
        ("capture_ruined", ctypes.c_bool),
    )


DRIVER = Controls.in_dll(ctypes.CDLL("libcuda.so.1"), "test_driver")
EXPECTED = isorand.normal((6, 10), seed=1)


def host_view(shape, dtype="f4", keep=[]):  # noqa: B006
    """Zeroed CUDA memory that lasts, as NumPy sees it."""
    keep.append(isorand.Array(shape, dtype, "cuda"))
    size = keep[-1].nbytes
    view = np.frombuffer((ctypes.c_char * size).from_address(keep[-1].__cuda_array_interface__["data"][0]), dtype)
    view[...] = 0
    return view.reshape(shape)


class WithInterface:
    def __init__(self, view, **more):
        self.view, self.flags = view, view.flags
        self.__cuda_array_interface__ = view.__array_interface__ | more


class WithDLPack:
    def __init__(self, array):
        self.array, self.streams = array, []

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, *, stream, **more):
        self.streams.append(stream)
        return self.array.__dlpack__(stream=stream, **more)


class OnCard(torch.Tensor):
    is_cuda, is_cpu = True, False

    def get_device(self):
        return 0

    def new_empty(self, shape):
        return on_card(tuple(shape), self.dtype)


def on_card(shape, dtype=torch.float32):
    return torch.from_numpy(host_view(shape, str(dtype).removeprefix("torch."))).as_subclass(OnCard)


@pytest.fixture
def torch_on_card(monkeypatch):
    real = torch.empty
    monkeypatch.setattr(torch._C, "_cuda_getCurrentRawStream", lambda index: 0x7000 + index, raising=False)
    monkeypatch.setattr(
        torch,
        "empty",
        lambda shape, dtype, device: (
            on_card(tuple(shape), dtype or torch.float32) if device == "cuda" else real(shape, dtype=dtype)
        ),
    )
    isorand._interop.torch_device.cache_clear()


def test_a_result_is_shared_through_dlpack_and_freed_with_its_last_user():
    isorand.normal(1, seed=1, device="cuda")
    held = DRIVER.held
    array = isorand.normal((6, 10), seed=1, device="cuda")
    assert (array.device, array.__dlpack_device__(), array.dtype) == ("cuda:0", (2, 0), "float32")
    assert same_bits(array, EXPECTED) and same_bits(np.from_dlpack(array, device="cpu"), EXPECTED)
    with pytest.raises(BufferError):
        array.__dlpack__(dl_device=(1, 0), copy=False)
    address, capsule = array.__cuda_array_interface__["data"][0], array.__dlpack__(max_version=(1, 0))
    del array
    gc.collect()
    assert isorand._core.inspect_dlpack(capsule) == (address, (6, 10), (10, 1), (2, 32), 0)
    assert DRIVER.held == held + 1
    del capsule
    assert DRIVER.held == held


def test_a_consumer_on_another_stream_waits_for_the_fill():
    array = isorand.normal(9, seed=1, device="cuda")
    for stream, waited in ((1, 0x5000), (-1, 0x5000), (0x6000, 1)):
        isorand.normal(seed=1, out=WithInterface(host_view((1,)), stream=0x5000))
        array.__dlpack__(stream=stream)
        assert DRIVER.last_stream == waited


def test_the_cuda_array_interface_is_filled_on_its_stream():
    for view in (host_view((6, 10)), host_view((7, 12))[1:, 2:], host_view((10, 6)).T):
        out = WithInterface(view, stream=0x1230)
        assert isorand.normal(seed=1, out=out) is out
        assert same_bits(view, EXPECTED) and DRIVER.last_stream == 0x1230
        assert isorand.verify(out, "normal", seed=1) and not isorand.verify(out, "normal", seed=2)
    isorand.normal(seed=1, out=WithInterface(view))
    assert DRIVER.last_stream == 1


def test_a_dlpack_producer_is_asked_for_our_stream():
    out = WithDLPack(isorand.Array((6, 10), "f32", "cuda"))
    isorand.normal(seed=1, out=out)
    assert same_bits(out.array, EXPECTED) and out.streams == [1]


def test_an_interface_that_names_no_stream_gives_way_to_dlpack():
    array = WithDLPack(isorand.normal((6, 10), seed=1, device="cuda"))
    for version, streams in ((3, []), (2, [1])):
        array.__cuda_array_interface__ = array.array.__cuda_array_interface__ | {"version": version}
        assert isorand.verify(array, "normal", seed=1) and array.streams == streams


def test_a_copy_through_dlpack_says_that_it_is_one():
    on_card, on_host = (isorand.Array((3,), "f32", device) for device in ("cuda", "cpu"))
    for array, copy, flags in ((on_card, None, 2), (on_card, True, 2), (on_host, True, 2), (on_host, None, 0)):
        capsule = array.__dlpack__(max_version=(1, 0), dl_device=(1, 0), copy=copy)
        assert isorand._core.inspect_dlpack(capsule)[-1] == flags


def test_plain_cuda_is_the_current_card(monkeypatch):
    runtime = types.SimpleNamespace(getDevice=lambda: 1)
    assert isorand.normal(1, seed=1, device="cuda").device == "cuda:0"
    monkeypatch.setitem(sys.modules, "cupy", types.SimpleNamespace(cuda=types.SimpleNamespace(runtime=runtime)))
    with pytest.raises(isorand.DeviceError, match="CUDA has 1 device"):
        isorand.normal(1, seed=1, device="cuda")
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    assert isorand.normal(1, seed=1, device=torch.device("cuda")).device == "cuda:0"
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    with pytest.raises(isorand.DeviceError, match="CUDA has 1 device"):
        isorand.bootstrap(EXPECTED.ravel(), "mean", seed=1, device="cuda")
    assert isorand.normal(1, seed=1, device="cuda:0").device == "cuda:0"


def test_the_collector_may_free_an_array_during_a_capture(monkeypatch):
    array = isorand.normal(9, seed=1, device="cuda")
    held = DRIVER.held
    monkeypatch.setattr(DRIVER, "capturing", 0x7000)
    del array
    assert DRIVER.held == held - 1 and not DRIVER.capture_ruined


def test_a_strided_cupy_array_is_copied_into_by_cupy(monkeypatch):
    cupy = types.SimpleNamespace(
        ndarray=WithInterface,
        cuda=types.SimpleNamespace(runtime=types.SimpleNamespace(getDevice=lambda: 0)),
        empty_like=lambda array, order: WithInterface(host_view(array.view.shape), stream=0x4440),
        copyto=lambda to, source: np.copyto(to.view, source.view),
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    out = isorand.normal(seed=1, out=WithInterface(host_view((10, 6)).T, stream=0x1230))
    assert same_bits(out.view, EXPECTED) and DRIVER.last_stream == 0x4440


def test_tensors_are_filled_on_pytorchs_stream(torch_on_card):
    for out in (on_card((6, 10)), on_card((10, 6)).T):
        isorand.normal(1, seed=1, device="cuda")
        assert same_bits(isorand.normal(seed=1, out=out), EXPECTED) and DRIVER.last_stream == 0x7000
    isorand.normal(1, seed=1, device="cuda")
    made = isorand.torch.randn(2, 6, 10, seed=[2, 1], device="cuda")
    assert same_bits(made[1], EXPECTED) and DRIVER.last_stream == 0x7000


def test_fills_leave_a_graph_capture_whole(torch_on_card, monkeypatch):
    tensor, other = on_card((6, 10)), WithInterface(host_view((6, 10)), stream=0x7000)
    for seed in (2, 1):
        isorand.normal(seed=seed, out=tensor), isorand.normal(seed=seed, out=other)
        monkeypatch.setattr(DRIVER, "capturing", 0x7000)
    assert same_bits(tensor, EXPECTED) and same_bits(other.view, EXPECTED)
    with pytest.raises(isorand.UnsupportedError, match="captur"):
        isorand.verify(tensor, "normal", seed=1)
    assert not DRIVER.capture_ruined


def test_a_forked_child_gets_an_error_whatever_other_threads_held():
    code = """
import os, signal, threading, isorand
out = isorand.Array((2**22,), "f32", "cuda")
def fill():
    while True:
        isorand.normal(seed=1, out=out)
threading.Thread(target=fill, daemon=True).start()
isorand.normal(seed=1, out=out)
for _ in range(5):
    if os.fork() == 0:
        signal.alarm(20)
        try:
            isorand.normal(seed=1, out=out)
        except isorand.DeviceError as error:
            print("fork" in str(error), end=" ", flush=True)
        os._exit(0)
    os.wait()
os._exit(0)
"""
    assert run_python(code) == "True " * 5


def test_rocm_and_serial_profiles_are_made_on_the_cpu(torch_on_card, monkeypatch):
    isorand.normal(1, seed=1, device="cuda")
    made = isorand.torch.randn(99, 1, seed=1, device="cuda", profile="torch-cpu")
    assert same_bits(made, isorand.normal((99, 1), seed=1, profile="torch-cpu"))
    monkeypatch.setattr(torch.version, "hip", "6.4")
    assert same_bits(isorand.torch.randn(6, 10, seed=1, device="cuda"), EXPECTED)
    assert same_bits(isorand.normal(seed=1, out=on_card((6, 10))), EXPECTED)
    assert DRIVER.last_stream == 1


def test_generators_threads_and_statistics():
    on_card, on_host = isorand.Generator(1, profile="numpy", device="cuda"), isorand.Generator(1, profile="numpy")
    for size in (3, None, 4):
        assert same_bits(on_card.random(size, "f32"), on_host.random(size, "f32"))
    outs = [WithInterface(host_view((6, 10)), stream=0x100 + 16 * j) for j in range(20)]
    with ThreadPoolExecutor(4) as pool:
        assert all(same_bits(out.view, EXPECTED) for out in pool.map(lambda out: isorand.normal(seed=1, out=out), outs))
    results = [
        isorand.bootstrap(EXPECTED.ravel(), "median", seed=1, n_resamples=999, device=d) for d in ("cuda", "cpu")
    ]
    assert results[0].device == "cuda:0" and results[0].confidence_interval == results[1].confidence_interval


def test_refusals():
    view = host_view((4,))
    for out, options, error, words in [
        (WithInterface(view, data=(view.ctypes.data, True)), {}, ValueError, "read-only"),
        (WithInterface(view, typestr="<i2"), {}, TypeError, "no type int16"),
        (WithInterface(view, mask=view), {}, TypeError, "mask"),
        (WithInterface(view, shape=(5,)), {}, ValueError, "do not fit its CUDA allocation"),
        (WithInterface(np.zeros(4)), {}, ValueError, "not CUDA memory"),
        (WithInterface(view), {"device": "cpu"}, ValueError, "cannot reach"),
        (WithInterface(view), {"profile": "torch-cpu"}, isorand.UnsupportedError, "serial"),
    ]:
        with pytest.raises(error, match=words):
            isorand.normal(seed=1, out=out, **options)
    assert not view.any()


@pytest.mark.parametrize(("fault", "device", "result"), [("flip", "cuda", "MISMATCH"), ("dishonest", "all", "FAILED")])
def test_the_audit_reports_a_faulty_device(fault, device, result):
    code = f"""
import isorand
report = isorand.audit({device!r}, profile="v1", op="bits", dtype="u32")
(cuda,) = [device for device in report["devices"] if device["name"] == "cuda:0"]
flipped = [int(m["expected_bits"], 16) ^ int(m["actual_bits"], 16) for m in cuda["mismatches"]]
print(cuda["result"], report["mismatches"] > 0, flipped[:1])
"""
    assert run_python(code, STAND_IN_FAULT=fault) == f"{result} {'True [128]' if fault == 'flip' else 'False []'}\n"
