#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Print our provider's figures beside libqedr's, and judge them by their targets."""

import sys
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

Figures = dict[str, float]
Verdict = tuple[bool, str]


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    ratio: float  # the most that ours may be, over libqedr
    doorbells: float = 0  # the most for a call


SINGLE, CHAIN, BATCH, MEMORY = 0.55, 0.4, 0.45, 0.5
# A CQ with slack rings for few of its completions.
LAZY = 1 / 32

VERBS = [
    Row("post_send", "post_send", SINGLE, 1),
    Row("post_send_chain", "post_send, chain of 16", CHAIN, 1),
    Row("post_inline", "post_send, inline", SINGLE, 1),
    Row("post_send_idle", "post_send, empty SQ", SINGLE, 1),
    Row("post_inline_idle", "post_send, inline, empty SQ", SINGLE, 1),
    Row("post_recv", "post_recv", SINGLE, 1),
    Row("post_recv_chain", "post_recv, chain of 16", CHAIN, 1),
    Row("poll_sends", "poll_cq, 16 sends", BATCH, 16 * LAZY),
    Row("poll_recvs", "poll_cq, 16 receives", BATCH, 16 * LAZY),
    Row("poll_send", "poll_cq, one send", SINGLE, LAZY),
    Row("poll_recv", "poll_cq, one receive", SINGLE, LAZY),
    Row("poll_empty", "poll_cq, empty", SINGLE),
]
QPS = [
    Row("qp_sends", "128 sends, 1 receive", MEMORY),
    Row("qp_both", "128 sends, 128 receives", MEMORY),
]


def read(path: str) -> Figures:
    pairs = (line.split() for line in Path(path).read_text().splitlines())
    return {key: float(Fraction(value)) for key, value in pairs}


def ratios(heading: str, rows: list[Row], kind: str, ours: Figures,
           stock: Figures) -> list[Verdict]:
    verdicts = []
    print(f"# {heading:30}{'ours':>9}{'libqedr':>9}{'floor':>7}{'ratio':>7}"
          f"{'target':>8}")
    for row in rows:
        mine, theirs = ours[f"{row.key}.{kind}"], stock[f"{row.key}.{kind}"]
        floor = ours.get(f"{row.key}.floor")
        met = 0 < mine <= row.ratio * theirs
        print(f"# {row.title:30}{mine:9.1f}{theirs:9.1f}"
              f"{'' if floor is None else f'{floor:.1f}':>7}{mine / theirs:7.3f}"
              f"{row.ratio:8}{'' if met else '  MISSED'}")
        verdicts.append((met, f"{row.key}: {kind} at most {row.ratio} of libqedr"))
    return verdicts


def barriers(ours: Figures, stock: Figures) -> list[Verdict]:
    kinds = ("doorbells", "fences", "locked")
    print(f"# {'for a call: ours, libqedr':30}" + "".join(f"{kind:>16}" for kind in kinds))
    for row in VERBS:
        print(f"# {row.title:30}" + "".join(
            f"{ours[f'{row.key}.{kind}']:9.2f}{stock[f'{row.key}.{kind}']:7.2f}"
            for kind in kinds))
    return [(ours[f"{row.key}.doorbells"] <= row.doorbells,
             f"{row.key}: at most {row.doorbells:.2g} doorbells a call") for row in VERBS]


def main() -> int:
    if len(sys.argv) != 3:
        sys.exit("usage: report.py OURS LIBQEDR")
    ours, stock = read(sys.argv[1]), read(sys.argv[2])

    print("KTAP version 1")
    verdicts = ratios("instructions for a request", VERBS, "instructions", ours, stock)
    if "post_send.doorbells" in ours:
        verdicts += barriers(ours, stock)
    verdicts += ratios("bytes for a QP of one SGE", QPS, "bytes", ours, stock)
    for count, (met, name) in enumerate(verdicts, 1):
        print(f"{'ok' if met else 'not ok'} {count} {name}")
    print(f"1..{len(verdicts)}")
    return 0 if all(met for met, _ in verdicts) else 1


if __name__ == "__main__":
    raise SystemExit(main())
