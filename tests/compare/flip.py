#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Show that the comparison is not blind.

Usage: flip.py DIFFERENCES.md STOCK.trace OURS.trace

Flips one bit in each field of each kind of send and receive descriptor in our
trace, one at a time, and fails if the comparison accepts the result.  Likewise
for an extra CQ doorbell, missing iWARP aborts, a changed register write, and an
entry of the page without its witness.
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


def flipped_bits(scenarios):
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


def extra_doorbells(scenarios):
    """Each scenario's first CQ doorbell comes again, and does not arm."""
    for scenario, lines in scenarios.items():
        for number, line in enumerate(lines):
            if line.startswith("doorbell cq "):
                extra = re.sub(r" agg_flags=\S+", "", line)
                yield scenario, f"{scenario} doorbell", [*lines[:number + 1], extra,
                                                         *lines[number + 1:]]
                break


def missing_aborts(scenarios):
    for scenario, lines in scenarios.items():
        rest = [line for line in lines if not line.startswith("ramrod modify_qp ")]
        if scenario.startswith("iwarp/") and not scenario.endswith("_invalidate") and rest != lines:
            yield scenario, f"{scenario} modify_qp", rest


def changed_registers(scenarios):
    """The first write to each kind of register that loading and unloading set up is changed."""
    for scenario in "load", "unload":
        lines, seen = scenarios[scenario], {"igu_ack", "eq_consumer"}
        for number, line in enumerate(lines):
            kind, name, *_ = line.split()
            if kind == "register" and name not in seen and "offset=0x1d" not in line:
                seen.add(name)
                changed = re.sub(r"value=\S+", "value=@20000000000001", line)
                yield scenario, f"{scenario} {name}", [*lines[:number], changed,
                                                       *lines[number + 1:]]


def interrupt_is_compared(trace):
    """Whether a CNQ's consumer that is once not written makes a difference."""
    changed = re.sub(r"^register cnq_consumer .*\n", "", trace, count=1, flags=re.M)
    return any(compare.differences(*(normalise.read(text.splitlines())
                                     for text in (trace, changed))))


def witnesses_missed(page):
    """Yield each witness or probe that the page could do without."""
    for match in re.finditer(r"^(Witness|Probe): .*\n", page, re.M):
        if not any(compare.unwitnessed(page[:match.start()] + page[match.end():])):
            yield match[0]


def main(page, stock_trace, our_trace):
    patterns = compare.read_patterns(page)
    stock, ours = split(stock_trace), split(our_trace)

    def accepted(scenario, lines):
        traces = (normalise.read([*part, "mark end"]) for part in (stock[scenario], lines))
        return all(any(pattern.fullmatch(line) for pattern in patterns)
                   for line in compare.differences(*traces))

    ours.pop("end")
    assert all(accepted(name, lines) for name, lines in ours.items()), "fails without a flip"
    # Kernel queues are the driver's work; libqedr writes the others.
    kernel = {name: lines for name, lines in ours.items() if "/kernel/" in name}
    missed = list(witnesses_missed(page))
    if not interrupt_is_compared(our_trace):
        missed.append("cnq_consumer")
    for mutate, scenarios in ((flipped_bits, kernel), (extra_doorbells, ours),
                              (missing_aborts, ours), (changed_registers, ours)):
        results = [(where, accepted(name, lines)) for name, where, lines in mutate(scenarios)]
        print(f"{mutate.__name__}: {len(results)}")
        missed += [where for where, passed in results if passed] if results else [mutate.__name__]
    print(f"not noticed: {missed}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(*(Path(name).read_text() for name in sys.argv[1:])))
