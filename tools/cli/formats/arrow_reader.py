"""Reads a Parquet or Arrow file for table_arrow.c, which holds this text and runs it in a child process.

A number is 8 bytes, low byte first, and a text is its length and its bytes. Each answer starts with a complaint, which
is empty unless it is the last thing said.

    the command: the path, or an empty one and then the file in pieces until an empty one
    the answer:  the number of columns, and of each its name, type and kind, and whether it is an index of pandas
    the command: the number of requests, and of each its column and whether it is wanted as labels
    the answers: a batch's rows, or 0 at the end; then for each request either a double for each row, or the number of
                 labels, their texts, and a 32-bit place among those for each row
"""

import os
import signal
import struct
import sys
from collections.abc import Iterator
from typing import Any

OTHER, TEXT, BOOLEAN, NUMBER, FLOAT32 = range(5)
BATCH_ROWS = 1 << 16
LEAST_VERSION = (14, 0, 1)  # before it, a file could make pyarrow run code (CVE-2023-47248)


class RefusalError(Exception):
    """Its text follows the file's name."""


def take_number() -> int:
    return int(struct.unpack("<Q", sys.stdin.buffer.read(8))[0])


def take_text() -> bytes:
    return sys.stdin.buffer.read(take_number())


def number(value: int) -> bytes:
    return struct.pack("<Q", value)


def text(value: str) -> bytes:
    encoded = value.encode(errors="replace")
    return number(len(encoded)) + encoded


def answer(parts: list[Any]) -> None:
    sys.stdout.buffer.writelines([text(""), *parts])
    sys.stdout.buffer.flush()


class File:
    def __init__(self, source: Any) -> None:
        import pyarrow as pa

        magic = source.read_at(6, 0)
        self.parquet = None
        if magic.startswith(b"PAR1"):
            import pyarrow.parquet

            self.parquet = pyarrow.parquet.ParquetFile(source, pre_buffer=False, page_checksum_verification=True)
            self.schema = self.parquet.schema_arrow
            return
        source.seek(0)
        if magic == b"ARROW1":
            reader = pa.ipc.open_file(source)
            self.stored = map(reader.get_batch, range(reader.num_record_batches))
        else:
            self.stored = reader = pa.ipc.open_stream(source)
        self.schema = reader.schema

    def batches(self, fields: list[int]) -> Iterator[list[Any]]:
        """Parquet is asked only for the columns that are needed, which it knows by name."""
        names = self.schema.names
        places = {field: field for field in fields}
        if self.parquet and len(set(names)) == len(names) and not any("." in name for name in names):
            places = {field: place for place, field in enumerate(sorted(places))}
            whole = self.parquet.iter_batches(BATCH_ROWS, columns=[names[field] for field in places])
        else:
            whole = self.parquet.iter_batches(BATCH_ROWS) if self.parquet else self.stored
        for batch in whole:
            columns = [batch.column(places[field]) for field in fields]
            for column in columns:
                column.validate(full=True)
            for first in range(0, batch.num_rows, BATCH_ROWS):
                yield [column.slice(first, BATCH_ROWS) for column in columns]


def kind_of(data_type: Any) -> int:
    from pyarrow import types

    data_type = data_type.value_type if types.is_dictionary(data_type) else data_type
    if types.is_floating(data_type):
        return FLOAT32 if data_type.bit_width <= 32 else NUMBER
    if types.is_integer(data_type) or types.is_decimal(data_type) or types.is_null(data_type):
        return NUMBER
    return BOOLEAN if types.is_boolean(data_type) else TEXT if "string" in str(data_type).split("<")[0] else OTHER


def bytes_of(array: Any) -> Any:
    size = array.type.bit_width // 8
    return array.buffers()[1].slice(size * array.offset, size * len(array))


def as_numbers(column: Any, name: str) -> list[Any]:
    import pyarrow as pa

    if pa.types.is_decimal(column.type):  # by way of its digits, to round as the same number in a CSV file does
        column = column.cast("string")
    try:
        doubles = column.cast("float64")
    except pa.ArrowInvalid:
        raise RefusalError(
            f"has whole numbers above 2^53 in column '{name}', whose last digits would be lost; subtract an offset"
        ) from None
    # To convert Python's own NaN, pyarrow would import pandas, which takes longer than most files.
    nan = pa.Array.from_buffers(pa.float64(), 1, [None, pa.py_buffer(struct.pack("<d", float("nan")))])[0]
    return [bytes_of(doubles.fill_null(nan) if doubles.null_count else doubles)]


def as_labels(column: Any, name: str) -> list[Any]:
    """A null or a NaN is the empty label."""
    import pyarrow as pa

    try:
        encoded = column.dictionary_encode(null_encoding="encode")
        labels = encoded.dictionary.cast("string").to_pylist()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise RefusalError(f"holds {column.type} in column '{name}', and labels must be text or numbers") from None
    missing = (None, "nan") if pa.types.is_floating(column.type) else (None,)
    if any(label and "\0" in label for label in labels):
        raise RefusalError(f"has a zero byte in a label of column '{name}'")
    texts = b"".join(text("" if label in missing else label) for label in labels)
    return [number(len(labels)), texts, bytes_of(encoded.indices)]


def serve() -> None:
    path = take_text()
    content = b"" if path else b"".join(iter(take_text, b""))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy comes with pyarrow, and has no work here
    try:
        import pyarrow as pa
    except ImportError:
        raise RefusalError(
            f"is Parquet or Arrow, which needs pyarrow, and {sys.executable} lacks it; run 'pip install pyarrow', set "
            "ISORAND_PYTHON to a Python that has it, or save the table as CSV"
        ) from None
    if tuple(int(part) for part in pa.__version__.split(".")[:3]) < LEAST_VERSION:
        raise RefusalError(f"needs pyarrow 14.0.1 or later, and {sys.executable} has {pa.__version__}")
    file = File(pa.OSFile(os.fsdecode(path)) if path else pa.BufferReader(content))
    names = file.schema.names
    index = (file.schema.pandas_metadata or {}).get("index_columns", [])
    described = [number(len(names))]
    for field in file.schema:
        described += [text(field.name), text(str(field.type)), number(kind_of(field.type)), number(field.name in index)]
    answer(described)
    requests = [(take_number(), take_number()) for _ in range(take_number())]
    for columns in file.batches([field for field, _ in requests]):
        parts = [number(len(columns[0]))]
        for column, (field, is_label) in zip(columns, requests, strict=True):
            plain = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
            parts += (as_labels if is_label else as_numbers)(plain, names[field])
        answer(parts)
    answer([number(0)])


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        try:
            serve()
        except Exception as error:
            complaint = str(error) if isinstance(error, RefusalError) else f"cannot be read by pyarrow: {error}"
            sys.stdout.buffer.write(text(complaint.strip()))
        sys.stdout.buffer.flush()
    finally:
        os._exit(0)  # quietly, should the command have ended first
