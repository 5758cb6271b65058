"""Avro encoding, a column at a time: each function encodes one field of many records."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

type Ints = NDArray[np.int64]
type Json = dict[str, Any]
#: One byte string per record, or one byte string that all records share.
type Part = pa.BinaryArray | bytes

NULL = b"\x00"  # first branch of a ["null", T] union
SOME = b"\x02"  # second branch
END = b"\x00"  # end of an array or map
SYNC_INTERVAL = 64_000  # Java Avro closes a block once it holds this many bytes
DEFLATE_LEVEL = 9  # Java Iceberg's default

_POOL = ThreadPoolExecutor()


def compact_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def long(value: int) -> bytes:
    """One zigzag varint."""
    rest = (value << 1) ^ (value >> 63)
    out = bytearray()
    while rest > 0x7F:
        out.append(rest & 0x7F | 0x80)
        rest >>= 7
    out.append(rest)
    return bytes(out)


def blob(value: bytes | str) -> bytes:
    """One length-prefixed string."""
    raw = value.encode() if isinstance(value, str) else value
    return long(len(raw)) + raw


def ragged(matrix: NDArray[np.uint8], keep: NDArray[np.bool_]) -> pa.BinaryArray:
    """One byte string per row of `matrix`, made of the cells marked in `keep`."""
    offsets = np.zeros(len(matrix) + 1, np.int32)
    np.cumsum(keep.sum(axis=1), out=offsets[1:])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(matrix[keep])]
    return pa.Array.from_buffers(pa.binary(), len(matrix), buffers)


def fixed(values: NDArray[Any], dtype: str) -> pa.BinaryArray:
    """The raw bytes of each value as `dtype`."""
    raw = np.ascontiguousarray(values, dtype)
    offsets = np.arange(len(raw) + 1, dtype=np.int32) * np.int32(raw.itemsize)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(raw.tobytes())]
    return pa.Array.from_buffers(pa.binary(), len(raw), buffers)


def longs(values: Ints) -> pa.BinaryArray:
    """Zigzag varints."""
    signed = np.asarray(values, np.int64)
    zigzag = ((signed << 1) ^ (signed >> 63)).view(np.uint64)
    width = max(1, -(-int(zigzag.max()).bit_length() // 7))
    groups = zigzag[:, None] >> (np.arange(width, dtype=np.uint64) * np.uint64(7))
    matrix = groups.astype(np.uint8) & np.uint8(0x7F)
    matrix[groups > 0x7F] |= 0x80
    keep = groups > 0
    keep[:, 0] = True
    return ragged(matrix, keep)


def join(parts: Sequence[Part]) -> pa.BinaryArray:
    """Concatenates the parts, record by record."""
    return pc.binary_join_element_wise(*parts, b"")


def blobs(values: pa.BinaryArray) -> pa.BinaryArray:
    """Length-prefixed strings."""
    return join([longs(pc.binary_length(values).to_numpy()), values])


def int_map(items: Sequence[tuple[int, Part]]) -> list[Part]:
    """An optional map with int keys, which Iceberg stores as an array of pairs."""
    parts: list[Part] = [SOME + long(len(items))]
    for key, value in items:
        parts += [long(key), value]
    return [*parts, END] if items else parts


def _deflate(block: memoryview) -> bytes:
    return zlib.compress(block, DEFLATE_LEVEL, wbits=-15)


def container(header: Mapping[str, str], records: pa.BinaryArray, sync: bytes) -> bytes:
    """An object container file with deflate blocks."""
    _, offset_buffer, data_buffer = records.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(records) + 1, 4 * records.offset)
    data = memoryview(data_buffer)
    counts: list[int] = []
    blocks: list[memoryview] = []
    start = 0
    while start < len(records):
        stop = min(int(np.searchsorted(offsets, offsets[start] + SYNC_INTERVAL)), len(records))
        counts.append(stop - start)
        blocks.append(data[offsets[start] : offsets[stop]])
        start = stop

    out = [b"Obj\x01", long(len(header))]
    out += [blob(key) + blob(value) for key, value in header.items()]
    out += [END, sync]
    deflated = _POOL.map(_deflate, blocks) if len(blocks) > 1 else map(_deflate, blocks)
    for count, block in zip(counts, deflated, strict=True):
        out += [long(count), blob(block), sync]
    return b"".join(out)
