#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Compare what the stock driver and ours told the adapter.

Usage: compare.py DIFFERENCES.md STOCK.trace OURS.trace

Fails for a difference that the page does not list, for a listed one that does
not occur, and for an entry that names no witness.
"""

import re
import sys
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path

import normalise

WITNESS = re.compile(r"^Witness: (stock|qed|libqedr|vendor) `\w+\.[ch]`\s`\w+`", re.M)
PROBE = re.compile(r"^Probe: `\w+` in `qedr_probe`", re.M)


def describe(record):
    return " ".join(f"{field}={value}" for field, value in record.fields.items())


def align(stock, ours, keys):
    """Yield pairs of records, one of them None if it has no match by any of the keys."""
    if not keys:
        yield from ((record, None) for record in stock)
        yield from ((None, record) for record in ours)
        return
    matcher = SequenceMatcher(None, [*map(keys[0], stock)], [*map(keys[0], ours)], autojunk=False)
    for tag, i, j, k, m in matcher.get_opcodes():
        if tag == "equal":
            yield from zip(stock[i:j], ours[k:m])
        else:
            yield from align(stock[i:j], ours[k:m], keys[1:])


def compare_streams(stock, ours):
    if [record.name for record in stock] == [record.name for record in ours]:
        pairs = zip(stock, ours)
    else:
        pairs = align(stock, ours, [lambda r: (r.name, describe(r)), lambda r: r.name])
    for theirs, mine in pairs:
        if not mine:
            yield f"{theirs.name} only-stock {describe(theirs)}"
        elif not theirs:
            yield f"{mine.name} only-ours {describe(mine)}"
        else:
            for field in theirs.fields | mine.fields:
                before, after = theirs.fields.get(field, "0"), mine.fields.get(field, "0")
                if before != after:
                    yield f"{theirs.name} {field} {before} -> {after}"


def differences(stock, ours):
    """Yield "SCENARIO RECORD FIELD STOCK -> OURS" or "SCENARIO RECORD only-WHO FIELD=VALUE..."."""
    for scenario in stock | ours:
        theirs, mine = stock.get(scenario, {}), ours.get(scenario, {})
        for stream in {**theirs, **mine}:
            for line in compare_streams(theirs.get(stream, []), mine.get(stream, [])):
                yield f"{scenario} {line}"


def read_patterns(page):
    """The lines of the page's blocks that are marked as differences."""
    blocks = re.findall(r"^```differences\n(.*?)^```", page, re.M | re.S)
    return [re.compile(line) for block in blocks for line in block.splitlines()]


def unwitnessed(page):
    """Yield the first line of each entry that has no witness.

    An entry runs from a bold opening to the next, or to a heading.  A probe will do for
    one that is off by default, which therefore lists no lines.
    """
    for part in re.split(r"^(?=#|\*\*)", page, flags=re.M):
        listed = "```differences" in part
        if part.startswith("**") or listed:
            if not WITNESS.search(part) and (listed or not PROBE.search(part)):
                yield part.splitlines()[0]


def judge(patterns, lines):
    """Return what is wrong, one line each."""
    unlisted, unused = Counter(), list(patterns)
    for line in lines:
        matching = [pattern for pattern in patterns if pattern.fullmatch(line)]
        unused = [pattern for pattern in unused if pattern not in matching]
        if not matching:
            unlisted[line] += 1
    return ([f"not listed ({count} times): {line}" for line, count in unlisted.items()] +
            [f"listed, but does not occur: {pattern.pattern}" for pattern in unused])


def main(arguments):
    if len(arguments) != 3:
        sys.exit(__doc__)
    try:
        page, *traces = (Path(name).read_text() for name in arguments)
    except OSError as error:
        sys.exit(f"compare.py: {error}")
    stock, ours = (normalise.read(trace.splitlines()) for trace in traces)
    if not stock or not ours:
        sys.exit("compare.py: a trace has no scenario between two marks")

    lines = list(differences(stock, ours))
    faults = judge(read_patterns(page), lines)
    faults += [f"no witness: {entry}" for entry in unwitnessed(page)]
    records = sum(len(stream) for streams in ours.values() for stream in streams.values())
    print(*faults, f"{len(ours)} scenarios, {records} records, {len(lines)} differences", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
