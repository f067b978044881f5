# SPDX-License-Identifier: GPL-2.0
"""Turns what a guest saved into gcov's lines and branches, for our own files."""
import functools
import json
import os
import struct
import subprocess
import tarfile
import tempfile
from pathlib import Path

DRIVER = "drivers/infiniband/hw/qedr"
PROVIDER = "providers/qedr"

HEADER_BYTES = 16
ARC_COUNTS = 0x01a10000


@functools.cache
def source_files():
    files = (str(path) for folder in (DRIVER, PROVIDER) for path in Path(folder).glob("*.[ch]"))
    # What the kernel's macros make of trace.h is the kernel's code.
    return sorted(file for file in files if file != f"{DRIVER}/trace.h")


def add_counts(total, more):
    """Both are one object's data, from the same build."""
    at = HEADER_BYTES
    while at < len(total):
        tag, size = struct.unpack_from("<II", total, at)
        at += 8
        if tag == ARC_COUNTS:
            layout = f"<{size // 8}q"
            pairs = zip(struct.unpack_from(layout, total, at), struct.unpack_from(layout, more, at))
            struct.pack_into(layout, total, at, *map(sum, pairs))
        at += size


def driver_objects(stream):
    """Sum the records of gcov/save.c, which saves at each unload too."""
    objects, at = {}, 0
    while at < len(stream):
        end = stream.index(0, at)
        name = os.path.basename(stream[at:end].decode())
        size, = struct.unpack_from("<I", stream, end + 1)
        at = end + 5 + size
        if name in objects:
            add_counts(objects[name], stream[end + 5:at])
        else:
            objects[name] = bytearray(stream[end + 5:at])
    return objects


def our_file(name, folder):
    name = os.path.normpath(name)
    if folder == DRIVER:
        name = f"{DRIVER}/{name}"
    return name if name in source_files() else None


def read_gcov(objects, notes, folder):
    """Yield (file, line, whether it ran, whether each of its branches was taken)."""
    if not objects:
        return
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        for name, data in objects.items():
            Path(scratch, name).write_bytes(data)
            note = Path(name).with_suffix(".gcno")
            Path(scratch, note).symlink_to(notes.resolve() / note)
        output = subprocess.run(["gcov", "--json-format", "--stdout", "--branch-probabilities",
                                 *objects], cwd=scratch, check=True, capture_output=True).stdout
    for unit in map(json.loads, output.splitlines()):
        for source in unit["files"]:
            file = our_file(source["file"], folder)
            for line in source["lines"] if file else ():
                yield (file, line["line_number"], line["count"] > 0,
                       [branch["count"] > 0 for branch in line["branches"]])


def read_archive(path):
    """As read_gcov(), for one archive of save-counts."""
    with tarfile.open(path) as archive:
        files = {os.path.basename(member.name): archive.extractfile(member).read()
                 for member in archive if member.isfile()}
    yield from read_gcov(driver_objects(files.pop("driver", b"")), path.parent / "driver", DRIVER)
    yield from read_gcov(files, path.parent / "provider", PROVIDER)
