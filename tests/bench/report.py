#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Print two drivers' figures side by side, and judge ours by its targets."""

import argparse
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

Figures = dict[str, float]


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    ratio: float | None = None  # the most that ours may be, over stock
    most: float | None = None  # the most that ours may be
    # For a miss that docs/performance.md explains: the ratio not to exceed,
    settled: float | None = None
    # or how many more than stock's ours may be.
    extra: int | None = None

    def allowance(self, theirs: float) -> tuple[float, str] | None:
        if self.settled is not None:
            return self.settled * theirs, f"{self.settled} of stock"
        if self.extra is not None:
            return theirs + self.extra, f"{self.extra} more than stock"
        return None


def rows(protocol: str) -> list[Row]:
    # An Ethernet frame may add a doorbell, or an interrupt, to a measurement.
    slack = 0.05
    receive_doorbells = 2 if protocol == "iwarp" else 1
    # At each end, the consumer and a worker may meet at the QP's mutex.
    mutex_waits = 2 if protocol == "iwarp" else None
    return [
        Row("floor.1", "floor: a verb that only takes its lock"),
        Row("post_send.1", "post_send", ratio=0.6),
        Row("post_recv.1", "post_recv", ratio=0.6, settled=0.63),
        Row("poll_send.1", "poll_cq, a send completion", ratio=0.6),
        Row("poll_recv.1", "poll_cq, a receive completion", ratio=0.6),
        Row("poll_send.16", "poll_cq, one of 16 sends", ratio=0.6),
        Row("poll_recv.16", "poll_cq, one of 16 receives", ratio=0.6),
        Row("poll_empty", "poll_cq, empty", ratio=0.6),
        Row("floor.16", "floor in a chain of 16"),
        Row("post_send.16", "post_send in a chain of 16", ratio=0.4),
        Row("post_recv.16", "post_recv in a chain of 16", ratio=0.4),
        Row("nvme_io", "one NVMe-oF I/O", ratio=0.6),
        Row("doorbells_send.16", "doorbells for 16 sends", most=1 + slack),
        Row("doorbells_recv.16", "doorbells for 16 receives",
            most=receive_doorbells + slack),
        Row("doorbells_nvme_io", "doorbells for an NVMe-oF I/O",
            most=2 + receive_doorbells + slack),
        Row("interrupts", "interrupts for an awaited completion"),
        Row("written_lines", "cache lines of locks and QP written"),
        Row("shared_lines", "of those, by sender and receiver both", most=0),
        Row("register_huge", "registering 1 GiB of huge pages", ratio=0.1),
        Row("page_list_huge", "its page list, bytes", most=8192),
        Row("register_small", "registering 1 GiB of small pages"),
        Row("page_list_small", "its page list, bytes", ratio=0.55),
        Row("commands_kernel", "commands for a kernel connection", ratio=1),
        Row("sleeps_kernel", "sleeps for a kernel connection", ratio=1,
            extra=mutex_waits),
        Row("commands_user", "commands for a user connection", ratio=1),
        Row("sleeps_user", "sleeps for a user connection", ratio=1,
            extra=mutex_waits),
        Row("qp_bytes", "bytes for a kernel QP", ratio=1),
        Row("cq_bytes", "bytes for a kernel CQ", ratio=1, extra=1024),
    ] + [
        row
        for verb in ("create_qp", "post_send", "post_recv", "poll")
        for row in (
            Row(f"scale_{verb}.700", f"{verb} among 700 QPs"),
            Row(f"scale_{verb}.7000", f"{verb} among 7,000 QPs"),
            Row(f"growth_{verb}", f"{verb}, 7,000 QPs over 700", most=1.1,
                settled=1.05 if verb == "create_qp" else None),
        )
    ] + [
        Row(f"added_{layer}", f"added to create_qp, in {place}")
        for layer, place in (("core", "the RDMA core"), ("driver", "qedr"),
                             ("id_search", "qed's id search"),
                             ("qed", "the rest of qed"))
    ]


def read(path: Path) -> Figures:
    pairs = (line.split() for line in path.read_text().splitlines())
    figures = {key: float(Fraction(value)) for key, value in pairs}
    for key, few in list(figures.items()):
        if not key.endswith(".700"):
            continue
        kind, _, name = key.removesuffix(".700").partition("_")
        many = figures[key + "0"]
        if kind == "profile":
            figures[f"added_{name}"] = many - few
        else:
            figures[f"growth_{name}"] = many / few
    return figures


def number(value: float) -> str:
    whole = value >= 20 or value.is_integer()
    return f"{value:,.0f}" if whole else f"{value:.2f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("protocol", choices=("roce", "iwarp"))
    parser.add_argument("ours", type=Path)
    parser.add_argument("stock", type=Path)
    args = parser.parse_args()
    try:
        ours, stock = read(args.ours), read(args.stock)
    except (OSError, ValueError, KeyError) as error:
        parser.error(f"cannot read the figures: {error}")

    verdicts: list[tuple[bool, str]] = []
    print("KTAP version 1")
    print(f"# {args.protocol + ': instructions, unless named':42}"
          f"{'ours':>11}{'stock':>12}{'ratio':>7}  target")
    for row in rows(args.protocol):
        if row.key not in ours:
            continue
        if row.key not in stock:
            print(f"# {row.title:42}{number(ours[row.key]):>11}")
            continue
        mine, theirs = ours[row.key], stock[row.key]
        target = ""
        if row.ratio is not None:
            target, met = f"{row.ratio} of stock", mine <= row.ratio * theirs
        elif row.most is not None:
            target, met = f"at most {row.most:,}", mine <= row.most
        allowance = row.allowance(theirs)
        if target and not met and allowance:
            verdicts.append((mine <= allowance[0],
                             f"{row.key}: MISSES {target}, as documented; "
                             f"at most {allowance[1]}"))
        elif target:
            verdicts.append((met, f"{row.key}: {target}"))
        if target and not met:
            target += ": MISSED"
        ratio = f"{mine / theirs:.3f}" if theirs else "-"
        print(f"# {row.title:42}{number(mine):>11}{number(theirs):>12}"
              f"{ratio:>7}  {target}")

    for count, (met, name) in enumerate(verdicts, 1):
        print(f"{'ok' if met else 'not ok'} {count} {name}")
    print(f"1..{len(verdicts)}")
    return 0 if verdicts and all(met for met, _ in verdicts) else 1


if __name__ == "__main__":
    raise SystemExit(main())
