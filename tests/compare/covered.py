#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Show that the scenarios leave nothing out.

Usage: covered.py REQUIRED TRACE...

Fails if a trace lacks a record that the file REQUIRED names.
"""

import sys
from pathlib import Path

import normalise


def required(text):
    for line in text.splitlines():
        if line and not line.startswith("#"):
            protocols, group, kind, *records = line.split()
            for protocol in protocols.split(","):
                yield from ((protocol, group, f"{kind} {record}") for record in records)


def present(trace):
    for scenario, records in normalise.read(trace.splitlines()).items():
        protocol, group, *_ = f"{scenario}/".split("/")
        for record in (record for stream in records.values() for record in stream):
            for name in (record.name, *(f"{record.name}:{field}" for field in record.fields)):
                yield protocol, group, name
                yield protocol, "any", name


def main(listing, *traces):
    wanted = set(required(Path(listing).read_text()))
    faults = [f"{Path(trace).name} lacks {' '.join(item)}"
              for trace in traces
              for item in sorted(wanted - set(present(Path(trace).read_text())))]
    print(*faults, f"{len(wanted)} kinds of record required", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
