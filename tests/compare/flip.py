#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Show that the comparison is not blind.

Usage: flip.py DIFFERENCES.md STOCK.trace OURS.trace

Flips one bit in each field of each kind of send and receive descriptor in our
trace, one at a time, and fails if the comparison accepts the result.
"""

import re
import sys
from pathlib import Path

import compare
import normalise

# These are not in the descriptor, or differ on purpose.
UNFLIPPED = {"adapter", "icid", "srq", "wr_id"}


def split(trace):
    """Return each scenario's lines, from its mark on."""
    parts = re.split(r"^(?=mark )", trace, flags=re.M)[1:]
    return {part.split()[1]: part.splitlines() for part in parts}


def flipped(value):
    prefix = re.match(r"(0x|@)?", value)[0]
    return f"{prefix}{int(value[len(prefix):], 16) ^ 1:x}"


def mutations(scenarios):
    """Yield the first occurrence of each field, and its scenario's lines with that changed."""
    seen = set()
    for scenario, lines in scenarios.items():
        for number, line in enumerate(lines):
            if not line.startswith("wqe "):
                continue
            for field, value in re.findall(r"(\S+)=(\S+)", line):
                where = f"{line.split()[1]} {field}"
                if field in UNFLIPPED or where in seen:
                    continue
                seen.add(where)
                changed = line.replace(f" {field}={value}", f" {field}={flipped(value)}")
                yield scenario, where, [*lines[:number], changed, *lines[number + 1:]]


def main(page, stock_trace, our_trace):
    patterns = compare.read_patterns(page)
    stock, ours = split(stock_trace), split(our_trace)

    def accepted(scenario, lines):
        traces = (normalise.read([*part, "mark end"]) for part in (stock[scenario], lines))
        return all(any(pattern.fullmatch(line) for pattern in patterns)
                   for line in compare.differences(*traces))

    # Kernel queues are the driver's work; libqedr writes the others.
    kernel = {name: lines for name, lines in ours.items() if "/kernel/" in name}
    assert all(accepted(name, lines) for name, lines in kernel.items()), "fails without a flip"
    results = [(where, accepted(scenario, lines)) for scenario, where, lines in mutations(kernel)]
    missed = [where for where, passed in results if passed]
    print(f"{len(results)} bits flipped; not noticed: {missed}")
    return 0 if results and not missed else 1


if __name__ == "__main__":
    sys.exit(main(*(Path(name).read_text() for name in sys.argv[1:])))
