"""Writes Spark's own Jackson under Iceberg's shaded package name, for a runtime jar that lacks it."""

import struct
import zipfile
from pathlib import Path

PARTS = ("annotations", "core", "databind", "datatype-jsr310")
UTF8, LONG, DOUBLE = 1, 5, 6
# The size of each other kind of constant in a class file, with its tag.
SIZES = {
    3: 5,
    4: 5,
    LONG: 9,
    DOUBLE: 9,
    7: 3,
    8: 3,
    9: 5,
    10: 5,
    11: 5,
    12: 5,
    15: 4,
    16: 3,
    17: 5,
    18: 5,
    19: 3,
    20: 3,
}


def relocate(text: bytes) -> bytes:
    for separator in (b"/", b"."):
        package = b"com/fasterxml/jackson".replace(b"/", separator)
        text = text.replace(package, b"org/apache/iceberg/shaded/".replace(b"/", separator) + package)
    return text


def relocate_class(data: bytes) -> bytes:
    """Every class name is a text in the constant pool, so nothing else changes."""
    (count,) = struct.unpack_from(">H", data, 8)
    out, offset, index = bytearray(data[:10]), 10, 1
    while index < count:
        tag = data[offset]
        if tag == UTF8:
            size = 3 + struct.unpack_from(">H", data, offset + 1)[0]
            text = relocate(data[offset + 3 : offset + size])
            out += struct.pack(">BH", UTF8, len(text)) + text
        else:
            size = SIZES[tag]
            out += data[offset : offset + size]
        offset += size
        index += 2 if tag in (LONG, DOUBLE) else 1
    return bytes(out) + data[offset:]


def main(jars: Path, target: Path) -> None:
    with zipfile.ZipFile(target, "w") as shaded:
        for part in PARTS:
            with zipfile.ZipFile(next(jars.glob(f"jackson-{part}-2.*.jar"))) as jar:
                for name in jar.namelist():
                    if name.startswith("com/") and name.endswith(".class"):
                        shaded.writestr(relocate(name.encode()).decode(), relocate_class(jar.read(name)))
