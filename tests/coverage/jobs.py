# SPDX-License-Identifier: GPL-2.0
"""The jobs of tests/plans that coverage is measured over, and how to run one."""
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

UNITS = "tests/provider/unit/run.sh"
# Counting needs this driver or provider, built here, and gcov's own compiler.
UNCOUNTED = re.compile(r"--kernel (lts|6\.1|kcsan)|--installed|--icount|--driver none")


@dataclass
class Job:
    name: str
    suite: str
    options: list
    steps: list

    @property
    def on_host(self):
        return self.steps == [UNITS]

    @property
    def kernel(self):
        return "debug" if "--kernel debug" in " ".join(self.options) else "distro"

    def command(self, logs, steps=None, extra=()):
        if self.on_host:
            return ["scripts/guest/run-each", shlex.join([UNITS, *extra])]
        return ["scripts/vm", "--logs", str(logs), *self.options, *extra,
                "--", "run-each", *(self.steps if steps is None else steps)]

    def environment(self, logs):
        return {"QEDR_SHAPES": "- function=1", **os.environ,
                "QEDR_SUITE": self.suite, "QEDR_LOGS": str(Path(logs).resolve())}


def planned(suite, patterns):
    listing = subprocess.run(["scripts/run-tests", "--commands", suite, *patterns],
                             check=True, stdout=subprocess.PIPE, text=True).stdout
    for name, program, *words in map(shlex.split, listing.splitlines()):
        if program != "scripts/vm":
            if words[0].strip() == UNITS:
                yield Job(name, suite, [], [UNITS])
            continue
        end = words.index("--")
        options = " ".join(words[2:end])
        if not UNCOUNTED.search(options) and ("--driver stock" not in options
                                              or "provider" in options):
            yield Job(name, suite, words[2:end], words[end + 2:])


def guests_at_a_time():
    return int(os.environ.get("JOBS", min(os.process_cpu_count(), 8)))


def counted_jobs():
    soak = re.sub("#.*", "", Path("tests/coverage/soak-jobs").read_text()).split()
    return [*planned("test", []), *planned("soak", soak)]
