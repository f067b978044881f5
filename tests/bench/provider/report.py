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
# What the old verbs took with GCC 14 before there were extended ones
CEILINGS = {
    "post_send": 95, "post_send_chain": 57, "post_inline": 145, "post_send_idle": 128,
    "post_inline_idle": 237, "post_recv": 60, "post_recv_chain": 20, "poll_sends": 44,
    "poll_recvs": 36, "poll_send": 84, "poll_recv": 80, "poll_empty": 21,
}
# The same code has read 1.1 more in one run than in others: about one interrupt in a try.
NOISE = 2
# The extended verbs in a thread domain
EXTENDED = [
    Row("wr_send", "wr_send", 0, 1),
    Row("wr_send_chain", "wr_send, batch of 16", 0, 1),
    Row("wr_send_idle", "wr_send, empty SQ", 0, 1),
    Row("iterate_send", "start_poll, one send", 0, LAZY),
    Row("iterate_sends", "start_poll, 16 sends", 0, 16 * LAZY),
    Row("td_post_recv", "post_recv", 0, 1),
]
# A request from posting to polling, with those and with libqedr's verbs
ROUNDS = [
    (Row("round", "one request", 0.33),
     ("wr_send", "iterate_send"), ("post_send", "poll_send")),
    (Row("round_idle", "one request, empty SQ", 0.33),
     ("wr_send_idle", "iterate_send"), ("post_send_idle", "poll_send")),
    (Row("round_batch", "batch of 16", 0.25),
     ("wr_send_chain", "iterate_sends"), ("post_send_chain", "poll_sends")),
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


def rounds(ours: Figures, stock: Figures) -> list[Verdict]:
    def total(figures: Figures, keys: tuple[str, str]) -> float:
        return sum(figures[f"{key}.instructions"] for key in keys)

    return ratios("extended: post and poll", [row for row, _, _ in ROUNDS], "instructions",
                  {f"{row.key}.instructions": total(ours, new) for row, new, _ in ROUNDS},
                  {f"{row.key}.instructions": total(stock, old) for row, _, old in ROUNDS})


def thread_domain(ours: Figures) -> list[Verdict]:
    kinds = [kind for kind in ("instructions", "doorbells", "fences", "locked")
             if f"wr_send.{kind}" in ours]
    verdicts = []
    print(f"# {'in a thread domain':30}" + "".join(f"{kind:>14}" for kind in kinds))
    for row in EXTENDED:
        print(f"# {row.title:30}" + "".join(f"{ours[f'{row.key}.{kind}']:14.2f}" for kind in kinds))
        if "locked" in kinds:
            verdicts.append((ours[f"{row.key}.doorbells"] <= row.doorbells
                             and ours[f"{row.key}.locked"] == 0,
                             f"{row.key}: no lock, and at most {row.doorbells:.2g} doorbells"))
    return verdicts


def no_slower(ours: Figures) -> list[Verdict]:
    return [(ours[f"{key}.instructions"] <= most + NOISE,
             f"{key}: no slower than {most} instructions")
            for key, most in CEILINGS.items()]


def main() -> int:
    if len(sys.argv) != 3:
        sys.exit("usage: report.py OURS LIBQEDR")
    ours, stock = read(sys.argv[1]), read(sys.argv[2])

    print("KTAP version 1")
    verdicts = ratios("instructions for a request", VERBS, "instructions", ours, stock)
    if "post_send.doorbells" in ours:
        verdicts += barriers(ours, stock)
    verdicts += no_slower(ours) + rounds(ours, stock) + thread_domain(ours)
    verdicts += ratios("bytes for a QP of one SGE", QPS, "bytes", ours, stock)
    for count, (met, name) in enumerate(verdicts, 1):
        print(f"{'ok' if met else 'not ok'} {count} {name}")
    print(f"1..{len(verdicts)}")
    return 0 if all(met for met, _ in verdicts) else 1


if __name__ == "__main__":
    raise SystemExit(main())
