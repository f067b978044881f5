# SPDX-License-Identifier: GPL-2.0
"""Seeded rounds of overlapping faults and commands, under verified traffic."""
import argparse
import itertools
import os
import time

from actions import ACTIONS, deal

ROUND_SECONDS = 400


def parse_options() -> argparse.Namespace:
    def names(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(ACTIONS):
            raise argparse.ArgumentTypeError(
                f"no action {', '.join(sorted(unknown))}; there are {', '.join(ACTIONS)}")
        return text.split(",")

    def positive(text: str) -> int:
        if int(text) < 1:
            raise ValueError
        return int(text)

    parser = argparse.ArgumentParser(prog="tests/storm/run", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=positive, default=40, help="how many (default: 40)")
    parser.add_argument("--first-round", type=positive, default=1)
    parser.add_argument("--only", type=names, default=list(ACTIONS), metavar="ACTION,...")
    parser.add_argument("--list", action="store_true", help="print the rounds, and run none")
    return parser.parse_args()


class Storm:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        chosen = {name: action for name, action in ACTIONS.items() if name in options.only}
        self.only = "" if chosen == ACTIONS else f" --only {','.join(chosen)}"
        first = options.first_round
        self.rounds = list(itertools.islice(enumerate(deal(options.seed, chosen), 1),
                                            first - 1, first - 1 + options.rounds))
        self.passed, self.number, self.title = 0, first, "setting up"

    def command(self, first: int) -> str:
        env = os.environ
        adapters = " ".join(f"--adapter {kind}" for kind in env["QEDR_ADAPTERS"].split())
        with open("/proc/cmdline") as line:
            parameters = "".join(f"--append {word} " for word in line.read().split()
                                 if word.startswith("qedr."))
        return (f"QEDR_SHAPES='{env['QEDR_SHAPES']}' "
                f"scripts/vm --kernel {env['QEDR_KERNEL']} --qed {env['QEDR_QED']} {adapters} "
                f"--provider {env['QEDR_PROVIDER']} {parameters}"
                "--append ib_core.netns_mode=0 --build tests/storm/user --timeout 0 -- "
                f"tests/storm/run --seed {self.options.seed}{self.only} --first-round {first} "
                f"--rounds {self.number - first + 1}")

    def report_failure(self, why: str) -> None:
        print(f"# FAIL: {why}\n"
              f"# this round alone: {self.command(self.number)}\n"
              f"# with those before it: {self.command(self.options.first_round)}\n"
              f"not ok {self.passed + 1} {self.title}", flush=True)

    def report_pass(self, remark: str) -> None:
        self.passed += 1
        print(f"ok {self.passed} {self.title}\n# {remark}", flush=True)

    def run(self) -> None:
        # This needs the guest, and --list does not.
        from bench import Bench

        print(f"KTAP version 1\n1..{len(self.rounds) + 1}", flush=True)
        bench = Bench(self.options.seed, self.report_failure)
        for self.number, this in self.rounds:
            self.title = f"seed {self.options.seed}, round {self.number}: {this}"
            # A kernel that panics leaves no time to say it afterwards.
            print(f"# starting {self.title}", flush=True)
            start = time.monotonic()
            bench.play(this, self.title, ROUND_SECONDS)
            self.report_pass(f"{time.monotonic() - start:.0f} s")
        self.title = "unloading the driver leaves nothing"
        bench.guard(bench.close)
        self.report_pass(f"{bench.disk.writer.writes} NVMe-oF writes were acknowledged")


if __name__ == "__main__":
    storm = Storm(parse_options())
    if storm.options.list:
        for number, dealt in storm.rounds:
            print(f"{number}: {dealt}")
    else:
        storm.run()
