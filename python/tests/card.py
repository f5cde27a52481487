"""The package on a real NVIDIA card, for tools/gpu-check. It uses unittest, since that machine may lack pytest.

After the tests it prints the time of one latent beside torch.randn's.
"""

import importlib.util
import os
import sys
import time
import unittest

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import numpy as np
import torch

import isorand
import isorand.torch

COUNT = 2**22 + 3
LATENT = (1, 4, 128, 128)
STALL_CYCLES = 200_000_000  # keeps a stream busy, so that work on the wrong one would run too early


def needs(module):
    return unittest.skipUnless(importlib.util.find_spec(module), f"{module} is not installed")


def expected(shape=COUNT, seed=1, **options):
    return torch.from_dlpack(isorand.normal(shape, seed=seed, device="oracle", **options))


class Case(unittest.TestCase):
    def assert_takes_columns(self, to_card):
        x, labels = isorand.normal(999, seed=1, dtype="f32"), np.arange(999, dtype=np.int32) // 9
        ours = isorand.bootstrap((to_card(x),), "mean", cluster=to_card(labels), seed=1, device="cuda")
        wanted = isorand.bootstrap((x,), "mean", cluster=labels, seed=1, device="cpu")
        self.assertEqual(ours.confidence_interval, wanted.confidence_interval)

    def assert_same(self, actual, wanted):
        self.assertTrue(torch.equal(torch.as_tensor(actual).cpu(), wanted))


class PyTorch(Case):
    def test_a_fill_keeps_its_place_on_a_side_stream(self):
        for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
            isorand.normal(seed=2, out=torch.empty(9, dtype=dtype, device="cuda"))  # loading a kernel may wait
            with torch.cuda.stream(torch.cuda.Stream()):
                out = torch.empty(COUNT, dtype=dtype, device="cuda")
                torch.cuda._sleep(STALL_CYCLES)
                out.zero_()
                isorand.normal(seed=1, out=out)
                self.assert_same(out.clone(), expected(dtype=dtype))

    def test_strided_and_unaligned_tensors(self):
        base = torch.zeros(301, 200, device="cuda")
        for out in (base.T, base[1:, ::2], base.view(-1)[1:]):
            self.assert_same(isorand.normal(seed=1, out=out), expected(out.shape))
            self.assertTrue(isorand.verify(out, "normal", seed=1))

    def test_a_graph_replays_fills(self):
        out, columns = torch.empty(COUNT, device="cuda"), torch.empty(64, 9, device="cuda").T

        def work():
            isorand.normal(seed=1, out=out)
            isorand.normal(seed=1, out=columns)
            return isorand.torch.randn(2, 999, seed=[2, 1], device="cuda")

        work()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            batch = work()
        for _ in range(2):
            out.zero_(), columns.zero_(), batch.zero_()
            graph.replay()
            self.assert_same(out, expected())
            self.assert_same(columns, expected((9, 64)))
            self.assert_same(batch[1], expected(999))

    def test_dlpack_copies_nothing(self):
        with torch.cuda.stream(torch.cuda.Stream()):
            array = isorand.normal(COUNT, seed=1, device="cuda")
            tensor, address = torch.from_dlpack(array), array.__cuda_array_interface__["data"][0]
            del array
            self.assertEqual(tensor.data_ptr(), address)
            self.assert_same(tensor, expected())
        self.assert_same(
            torch.from_dlpack(isorand.normal(9, seed=1, dtype="bf16", device="cuda")), expected(9, dtype="bf16")
        )

    def test_old_seeds(self):
        on_cpu = torch.randn(LATENT, generator=torch.Generator().manual_seed(42))
        self.assert_same(isorand.torch.randn(LATENT, seed=42, device="cuda", profile="torch-cpu"), on_cpu)
        (row,) = (row for row in isorand.ops() if row[:3] == ("torch-cuda", "normal", "f32"))
        own = torch.Generator("cuda").manual_seed(42)
        theirs = [torch.randn(COUNT, device="cuda", generator=own) for _ in range(2)]
        with isorand.torch.noise(seed=42, device="cuda", profile="torch-cuda") as generator:
            ours = [torch.randn(COUNT, device="cuda", generator=generator) for _ in range(2)]
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0 if row.fidelity == "exact" else 4e-6)

    def test_an_array_may_be_freed_during_a_capture(self):
        out, array = torch.empty(COUNT, device="cuda"), isorand.normal(COUNT, seed=2, device="cuda")
        isorand.normal(seed=2, out=out)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            del array
            isorand.normal(seed=1, out=out)
        graph.replay()
        self.assert_same(out, expected())

    def test_a_noise_block_serves_the_card_as_it_does_the_cpu(self):
        from torch.utils.checkpoint import checkpoint

        def shake(weights):
            return torch.dropout(weights * torch.randn_like(weights), 0.5, True)

        def gradient(device):
            weights = torch.ones(2, 999, device=device, requires_grad=True)
            with isorand.torch.noise(seed=[1, 2]):
                checkpoint(shake, weights, use_reentrant=False).sum().backward()
            return weights.grad

        self.assert_same(gradient("cuda"), gradient("cpu"))

    def test_a_noise_block_refuses_graphs_that_draw(self):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            torch.randn(9, device="cuda")
        with isorand.torch.noise(seed=1):
            self.assertRaises(NotImplementedError, graph.replay)
            with torch.cuda.graph(torch.cuda.CUDAGraph()):
                self.assertRaises(NotImplementedError, torch.randn_like, torch.zeros(9, device="cuda"))

    def test_statistics(self):
        x = isorand.normal(10**4, seed=1)
        ours, wanted = (isorand.bootstrap((x,), np.mean, seed=1, device=device) for device in ("cuda", "cpu"))
        self.assertEqual((ours.device, ours.confidence_interval), ("cuda:0", wanted.confidence_interval))
        self.assert_takes_columns(lambda column: torch.from_numpy(column).cuda())


@needs("cupy")
class CuPy(Case):
    def test_a_fill_keeps_its_place_on_a_side_stream(self):
        import cupy

        with cupy.cuda.Stream(non_blocking=True) as stream:
            for out in (cupy.empty(COUNT, "f4"), cupy.empty((300, 200), "f4").T):
                isorand.normal(seed=2, out=out), out.fill(0)
                with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
                    torch.cuda._sleep(STALL_CYCLES)
                out.fill(0)
                isorand.normal(seed=1, out=out)
                self.assert_same(out.get(stream), expected(out.shape))

    def test_statistics_take_its_arrays(self):
        import cupy

        self.assert_takes_columns(cupy.asarray)

    def test_a_graph_replays_a_fill(self):
        import cupy

        with cupy.cuda.Stream(non_blocking=True) as stream:
            out = isorand.normal(seed=2, out=cupy.empty(COUNT, "f4"))
            stream.begin_capture()
            isorand.normal(seed=1, out=out)
            graph = stream.end_capture()
            self.assert_same(out.get(stream), expected(seed=2))
            graph.launch(stream)
            self.assert_same(out.get(stream), expected())

    def test_dlpack_copies_nothing(self):
        import cupy

        array = isorand.normal(COUNT, seed=1, device="cuda")
        for shared in (cupy.from_dlpack(array), cupy.asarray(array)):
            self.assertEqual(shared.data.ptr, array.__cuda_array_interface__["data"][0])
            self.assert_same(shared.get(), expected())


@needs("jax")
class JAX(Case):
    def test_statistics_take_its_arrays(self):
        import jax

        self.assert_takes_columns(jax.device_put)

    def test_dlpack_copies_nothing_and_its_arrays_are_not_written(self):
        import jax

        array = isorand.normal(COUNT, seed=1, device="cuda")
        shared = jax.dlpack.from_dlpack(array)
        self.assertEqual(shared.unsafe_buffer_pointer(), array.__cuda_array_interface__["data"][0])
        self.assertTrue(isorand.verify(shared, "normal", seed=1))
        with self.assertRaisesRegex(ValueError, "read-only"):
            isorand.normal(seed=2, out=shared)


def time_a_latent(calls=2000, turns=9):
    out = torch.empty(LATENT, device="cuda")
    contestants = {
        "torch.randn": lambda: torch.randn(LATENT, device="cuda"),
        "isorand.torch.randn": lambda: isorand.torch.randn(LATENT, seed=1, device="cuda"),
        "Tensor.normal_": out.normal_,
        "isorand.normal(out=)": lambda: isorand.normal(seed=1, out=out),
    }
    best = dict.fromkeys(contestants, float("inf"))
    for _ in range(turns):
        for name, call in contestants.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(calls):
                call()
            torch.cuda.synchronize()
            best[name] = min(best[name], (time.perf_counter() - start) / calls)
    print(f"A latent of {out.numel()} on {torch.cuda.get_device_name()}, in us a call:")
    print(", ".join(f"{name} {seconds * 1e6:.2f}" for name, seconds in best.items()))


if __name__ == "__main__":
    passed = unittest.main(exit=False, verbosity=2).result.wasSuccessful()
    time_a_latent()
    sys.exit(not passed)
