# SPDX-License-Identifier: GPL-2.0
"""Tries mutants in a copy of the checkout."""
import contextlib
import fcntl
import itertools
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

FAILURE = re.compile(r" *not ok \d|vm: (?!logs)")
BUILD_FAILURE = re.compile(r"\S+: failed: Building")


class DoesNotBuild(Exception):
    pass


def try_lock(path):
    """Return an open file that holds the lock, or None if another has it."""
    file = open(path, "w")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return None
    return file


class Copy:
    def __init__(self, folder):
        self.folder = folder
        for number in itertools.count():
            self.top = folder.parent.resolve() / f"copy-{number}"
            self.lock = try_lock(f"{self.top}.lock")
            if self.lock:
                break
        subprocess.run(["rsync", "-rlpc", "--delete", "--exclude=/build", "--exclude=/.git",
                        "./", self.top], check=True)

    @contextlib.contextmanager
    def mutated(self, mutant):
        text = Path(mutant.file).read_text()
        (self.top / mutant.file).write_text(mutant.applied_to(text))
        try:
            yield
        finally:
            (self.top / mutant.file).write_text(text)

    def first_failure(self, step, logs):
        """Run the step until it fails, and return how, or None."""
        logs = logs.resolve()
        shutil.rmtree(logs, ignore_errors=True)
        logs.mkdir(parents=True)
        limit = str(2 * step.seconds + 40)
        if step.job.on_host:
            command = ["env", f"CHECK_TIMEOUT={limit}", *step.job.command(logs)]
        else:
            command = step.job.command(logs, [step.job.steps[step.number]],
                                       ["--timeout", limit, "--append", "oops=panic"])
        environment = {**step.job.environment(logs), "JOBS": "1", "MUTANT_CFLAGS": "-w"}
        with open(logs / "output", "w") as output, subprocess.Popen(
                command, cwd=self.top, env=environment,
                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                errors="replace", start_new_session=True) as process:
            for line in process.stdout:
                output.write(line)
                if BUILD_FAILURE.match(line):
                    raise DoesNotBuild
                if FAILURE.match(line):
                    os.killpg(process.pid, signal.SIGKILL)
                    return line.strip()
        return f"ended with status {process.returncode}" if process.returncode else None

    def passes_unmutated(self, step):
        """A step may depend on those before it in its job; then its failure alone says nothing."""
        verdict = self.folder / f"{step.name}.unmutated"
        if not verdict.exists():
            verdict.write_text(self.first_failure(step, self.folder / "logs" / step.name) or "")
        return not verdict.read_text()

    def judge(self, mutant, steps, tried):
        for step in [step for step in steps if step.name not in tried]:
            try:
                with self.mutated(mutant):
                    failure = self.first_failure(step, self.folder / "logs" / mutant.name)
            except DoesNotBuild:
                return {"verdict": "does not build"}
            tried.append(step.name)
            if failure and self.passes_unmutated(step):
                return {"verdict": "caught", "tried": tried, "failure": failure}
        return {"verdict": "survived", "tried": tried}
