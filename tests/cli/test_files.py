"""Array files as NumPy and safetensors write them, and damaged ones."""

import json
import random
import struct
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("request_", ["normal --dtype f16", "normal", "integer --low -9 --high 9"])
def test_every_version_and_order_of_npy(isorand, version, byte_order, order, request_):
    right = isorand.array(f"{request_} --seed 1 --shape 3,1,5,7")
    array = right.astype(right.dtype.newbyteorder(byte_order), order=order)
    for first_index in (None, 1 * 35 + 2 * 7 + 3):
        with open("a.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
        assert isorand.json(f"verify a.npy {request_} --seed 1")["first_index"] == first_index
        array[1, 0, 2, 3] += 1


@pytest.mark.parametrize(
    "shape", [(1500, 1501), (3, 800001), (800001, 3), (50, 41, 30, 37), (2,) * 22, (1401, 2, 1000)]
)
def test_fortran_files_larger_than_a_box(isorand, shape):
    right = isorand.array(f"bits --seed 1 --shape {','.join(map(str, shape))}")
    wrong = right.copy()
    places = np.sort(np.random.default_rng(2).choice(right.size, 9, replace=False))
    wrong.reshape(-1)[places] ^= 4
    fortran = np.asfortranarray(wrong)
    for result in (
        isorand.verify(fortran, "bits --seed 1"),
        isorand.diff(fortran, right),
        isorand.diff(np.asfortranarray(right), fortran),
    ):
        assert (result["mismatches"], result["first_index"], result["last_index"]) == (9, places[0], places[-1])


def test_serial_rows_and_permutations_in_fortran_order(isorand):
    for request, size in (
        ("normal --profile torch-cpu", "--shape 1500,1501"),
        ("permutation", "-n 1501 --replicates 1500"),
        ("bootstrap --replicate 7", "-n 5 --replicates 3"),
    ):
        array = np.asfortranarray(isorand.array(f"{request} {size} --seed 1"))
        assert isorand.verify(array, f"{request} --seed 1")["mismatches"] == 0


def test_types_as_people_save_them(isorand):
    small = isorand.array("integer --low -100 --high 100 --seed 1 -n 99")
    for dtype in ("i1", "<i2", ">i2", "i4"):
        assert isorand.verify(small.astype(dtype), "integer --low -100 --high 100 --seed 1")["mismatches"] == 0
    assert (
        isorand.verify(isorand.array("bernoulli --seed 1 -n 99").astype(bool), "bernoulli --seed 1")["mismatches"] == 0
    )
    words = isorand.array("bits --seed 1 -n 99")
    assert isorand.verify(words.view(np.int32), "bits --seed 1")["mismatches"] == 0
    assert isorand.verify(words.astype(np.int64), "bits --seed 1 --dtype u32")["mismatches"] == 0
    assert isorand.verify(words[0], "bits --seed 1")["elements"] == [1, 1]
    brain = np.frombuffer(isorand("gen normal --dtype bf16 --seed 1 -n 99 --format raw").stdout, np.int16)
    assert isorand.verify(brain, "normal --dtype bf16 --seed 1")["mismatches"] == 0
    for unsigned, signed in (("u16", np.int16), ("u8", np.int8)):
        short = isorand.array(f"bits --profile jax --dtype {unsigned} --seed 1 -n 99")
        assert isorand.verify(short.view(signed), "bits --profile jax --seed 1")["mismatches"] == 0
        assert isorand.diff(short.view(signed), short)["mismatches"] == 0
    assert isorand.diff(np.int32([-1, 2]), np.uint64([2**64 - 1, 2]))["mismatches"] == 1
    np.save("words.npy", words)
    assert "only one is a float" in isorand.refusal("verify words.npy normal --seed 1")
    assert "only one is a float" in isorand.refusal("verify words.npy uniform --dtype f64 --seed 1")


def test_raw_files_and_pipes(isorand):
    raw = isorand("gen normal --dtype f64 --seed 1 -n 100 --format raw").stdout
    Path("dump").write_bytes(raw)
    assert isorand.json("verify dump normal --dtype f64 --seed 1")["elements"] == [100, 100]
    assert b"All 100 elements" in isorand("verify - normal --dtype f64 --seed 1", stdin=raw).stdout
    np.save("a.npy", np.frombuffer(raw)[:90])
    result = isorand.json("diff dump a.npy")
    assert (result["elements"], result["mismatches"], result["first_index"]) == ([100, 90], 10, 90)
    assert "--dtype" in isorand.refusal("diff dump dump")
    assert isorand.json("diff dump dump --dtype f32")["elements"] == [200, 200]
    assert "cut short" in isorand.refusal("verify dump normal --dtype f64 --seed 1 -n 101")
    Path("dump").write_bytes(raw[:-1])
    assert "799 bytes" in isorand.refusal("verify dump normal --dtype f64 --seed 1")


def test_what_the_first_release_stored_still_verifies(isorand):
    assert isorand.json(f"verify {STORED / 'array-1.safetensors'}")["mismatches"] == 0


def npy(dictionary, data=b"", version=b"\1\0"):
    text = dictionary.encode() + b"\n"
    return b"\x93NUMPY" + version + struct.pack("<H" if version[0] == 1 else "<I", len(text)) + text + data


def tensors(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def plain(shape, descr="'<f4'"):
    return f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}"


def tensor(shape, begin, end, dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.npy", b"", "cut short"),
        ("a.npy", b"1.0 2.0 3.0 4.0 ", "not an npy file"),
        ("a.npy", npy(plain("(4,)"), bytes(15)), "promises 16 bytes of data, and it has 15"),
        ("a.npy", npy(plain("(4,)"), bytes(17)), "too long"),
        ("a.dat", npy(plain("(4,)"))[:30], "cut short"),
        ("a.npy", npy(plain("(1000000000000000,)"), bytes(16)), "cut short"),
        ("a.npy", npy(plain("(4294967296, 4294967296)")), "2^62"),
        ("a.npy", npy(plain(f"({2**64 + 4},)"), bytes(16)), "2^62"),
        ("a.npy", npy(plain("(-4,)"), bytes(16)), "damaged"),
        ("a.npy", npy(plain("(2 2)"), bytes(16)), "damaged"),
        ("a.npy", npy(plain((1,) * 65), bytes(4)), "64 axes"),
        ("a.npy", npy(plain("(4,)", "'|O'"), bytes(32)), "'|O'"),
        ("a.npy", npy(plain("(4,)", "'<c8'"), bytes(32)), "'<c8'"),
        ("a.npy", npy(plain("(4,)", "[('x', '<f4')]"), bytes(16)), "records"),
        ("a.npy", npy(plain("(4,)", "'<V2'"), bytes(8)), "--dtype bf16"),
        ("a.npy", npy("{'descr': '<f4', 'shape': (4,)}", bytes(16)), "fortran_order"),
        ("a.npy", npy(plain("(4,)"), bytes(16), b"\4\0"), "version 4.0"),
        ("a.npy", b"\x93NUMPY\2\0\xff\xff\xff\xff", "the limit"),
        ("a.npz", b"PK\3\4" + bytes(60), "zip archive"),
        ("a.txt", b"0.5\n", "is text"),
        ("a.csv", b"0.5,1.5\n", "is text"),
        ("a.npy.gz", b"\x1f\x8b\x08" + bytes(61), "gzip"),
        ("a.raw", b"", "is empty"),
        ("a.safetensors", b"\1\0", "cut short"),
        ("a.safetensors", struct.pack("<Q", 2**63) + b"{}", "the limit"),
        ("a.safetensors", tensors({"x": tensor([4], 0, 16)})[:20], "cut short"),
        ("a.dat", tensors({"x": tensor([4], 0, 16)}, bytes(15)), "cut short"),
        ("a.safetensors", tensors({"x": tensor([4], 0, 16)}, bytes(17)), "too long"),
        ("a.safetensors", tensors({"x": tensor([5], 0, 16)}, bytes(16)), "inconsistent"),
        ("a.safetensors", tensors({"x": tensor([2**32, 2**32], 0, 0)}), "2^62"),
        ("a.safetensors", tensors({"x": tensor([-4], 0, 16)}, bytes(16)), "no length"),
        ("a.safetensors", tensors({"x": tensor([4], 16, 0)}, bytes(16)), "data_offsets"),
        ("a.safetensors", tensors({"x": tensor([4], 0, 16), "y": tensor([1], 12, 16)}, bytes(16)), "overlap"),
        ("a.safetensors", tensors({"x": tensor([3], 0, 12), "\33y": tensor([1], 12, 16)}, bytes(16)), "'x', '?y'"),
        ("a.safetensors", tensors({"x": tensor([4], 0, 4, "F8_E4M3")}, bytes(4)), "F8_E4M3"),
        ("a.safetensors", tensors({"__metadata__": {"a": 1}}), "strings"),
        ("a.safetensors", tensors({}), "no tensor"),
        ("a.safetensors", tensors(b'{"x": 1, "x": 2}'), "duplicate"),
        ("a.safetensors", tensors(b'{"x": [' + b"{}," * 600000 + b"0]}"), "values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused_with_its_cause(isorand, name, content, words):
    Path(name).write_bytes(content)
    for line in (f"verify {name} normal --seed 1", f"diff {name} {name}"):
        message = isorand.refusal(line)
        assert words in message
        assert name in message


def test_headers_from_other_writers(isorand):
    data = isorand("gen normal --seed 1 -n 4 --format raw").stdout
    for dictionary in (plain("(2L, 2L)"), '{"shape":(4,),"fortran_order":True,"descr":"=f4"}'):
        Path("a.npy").write_bytes(npy(dictionary, data))
        assert isorand.json("verify a.npy normal --seed 1")["mismatches"] == 0


def test_a_request_must_be_there_known_and_true(isorand):
    values = {"values": isorand.array("normal --seed 1 -n 4")}
    request = {"isorand": "1", "op": "normal", "seed": "1", "count": "4", "format": "pt"}
    for metadata, words in (
        (None, "does not carry"),
        ({**request, "isorand": "2"}, "version '2'"),
        ({**request, "count": "5"}, "the request is for 5"),
        ({**request, "seed": "x"}, "--seed 'x'"),
    ):
        save_file(values, "a.safetensors", metadata)
        assert words in isorand.refusal("verify a.safetensors")
    save_file(values, "a.safetensors", request)
    assert isorand.json("verify a.safetensors")["mismatches"] == 0
    assert "No such file" in isorand.refusal("verify absent.npy")
    assert "directory" in isorand.refusal("verify . normal --seed 1")
    assert "two files" in isorand.refusal("diff a.safetensors")


def test_fuzzed_files_give_a_result_or_a_refusal(isorand):
    chance, statuses = random.Random(1), []
    np.save("good.npy", np.asfortranarray(isorand.array("normal --seed 1 --shape 4,6")))
    isorand("gen permutation --seed 1 -n 6 --replicates 4 -o good.safetensors")
    for trial in range(200):
        name, request = ("good.npy", "normal --seed 1") if trial % 2 else ("good.safetensors", "")
        content = bytearray(Path(name).read_bytes())
        for _ in range(chance.randrange(1, 3)):
            content[chance.randrange(len(content))] = chance.choice(b"0123456789-,(){}[]'\" \0\xff")
        Path("fuzzed").write_bytes(content)
        run = isorand(f"verify fuzzed {request}", status=None)
        assert run.returncode in (0, 1) or (run.returncode == 2 and run.stderr.startswith(b"isorand: ")), content
        statuses.append(run.returncode)
    assert min(statuses.count(1), statuses.count(2)) > 20
