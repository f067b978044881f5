#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Run rdma-core's own tests on one device, and judge them by a list.

Usage: rdma_core_suite.py new|stock DEVICE GID_INDEX RESULTS_FILE [PATTERN]

rdma-core.exceptions names the tests that our driver does not pass.  On ours,
exactly those may fail or skip.  On the stock driver none of them may pass,
and all others must: the two drivers pass the same tests.  A whole run must
also reach the floor for its provider, whatever the list says.
"""
import fnmatch
import gzip
import importlib
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import unittest
from pathlib import Path

SUITE = Path("/usr/share/doc/rdma-core/tests")
EXCEPTIONS = Path(__file__).with_name("rdma-core.exceptions")
OTHER_VENDORS = ("test_mlx5", "test_efa", "test_cuda")
TIMEOUT = 90
UNPROVEN = Path("/sys/module/qedr/parameters/unproven")


def unpack(folder):
    """Debian compresses the larger files.  __init__.py would import them all."""
    package = folder / "tests"
    package.mkdir()
    for source in SUITE.glob("*.py*"):
        data = source.read_bytes()
        target = package / source.name.removesuffix(".gz")
        target.write_bytes(gzip.decompress(data) if source.suffix == ".gz" else data)
    (package / "__init__.py").write_text("")
    sys.path[:0] = [str(folder), str(package)]
    return package


def load(package, device, gid_index):
    sys.argv[1:] = ["--dev", device, "--gid", gid_index]
    importlib.import_module("args_parser").parser.parse_args()
    for path in sorted(package.glob("test_*.py")):
        if not path.name.startswith(OTHER_VENDORS):
            module = importlib.import_module(f"tests.{path.stem}")
            for group in unittest.defaultTestLoader.loadTestsFromModule(module):
                yield from group


def run_here(test, pipe):
    os.setpgrp()
    os.dup2(2, 1)
    # Some tests draw their attributes; both drivers are to get the same ones.
    # libqedr refuses a draw that has create flags, so that one is repeated.
    for seed in range(1, 20):
        random.seed(seed)
        result = unittest.TestResult()
        test.run(result)
        if not any(why.startswith("Create RC QP") for _, why in result.skipped):
            break
    if problems := result.errors + result.failures:
        print(test.id(), problems[0][1], file=sys.stderr)
        pipe.send(("fail", problems[0][1].strip().splitlines()[-1]))
    elif result.skipped:
        pipe.send(("skip", result.skipped[0][1]))
    else:
        pipe.send(("pass", ""))


def run(test):
    """In a process of its own, since libqedr crashes on some of them."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=run_here, args=(test, writer))
    sys.stdout.flush()
    child.start()
    child.join(TIMEOUT)
    status = child.exitcode
    try:
        os.killpg(child.pid, signal.SIGKILL)
    except ProcessLookupError:
        pass
    child.join()
    if reader.poll():
        return reader.recv()
    return "fail", "timed out" if status is None else f"exit status {status}"


def setting():
    """The conditions of the list that hold, and how many tests must pass."""
    if os.environ["QEDR_PROVIDER"] == "stock":
        return {"libqedr", "default"}, 49
    if UNPROVEN.exists() and UNPROVEN.read_text().startswith("Y"):
        return set(), 81
    return {"default"}, 75


def read_exceptions(conditions):
    lines = (line.split() for line in EXCEPTIONS.read_text().splitlines())
    return [words[:2] for words in lines
            if words and not words[0].startswith("#") and conditions.issuperset(words[2:])]


def main(driver, device, gid_index, results, wanted="*"):
    conditions, floor = setting()
    exceptions = read_exceptions(conditions)
    wrong = count = passed = 0
    print("KTAP version 1")
    with tempfile.TemporaryDirectory() as folder, open(results, "w", buffering=1) as record:
        tests = load(unpack(Path(folder)), device, gid_index)
        for count, test in enumerate((t for t in tests if fnmatch.fnmatch(t.id(), wanted)), 1):
            name = test.id().removeprefix("tests.")
            outcome, detail = run(test)
            print(outcome, name, " ".join(detail.split()), file=record)
            passed += outcome == "pass"
            listed = next((kind for kind, pattern in exceptions
                           if fnmatch.fnmatch(name, pattern)), "pass")
            if driver == "stock":
                good = (outcome == "pass") == (listed == "pass")
            else:
                good = outcome == listed
            if not good:
                wrong += 1
                print(f"not ok {count} {name} # {outcome}, listed as {listed}: {detail}")
            elif outcome == "pass":
                print(f"ok {count} {name}")
            else:
                print(f"ok {count} {name} # SKIP {outcome}: {' '.join(detail.split())}")
    if wanted == "*":
        count += 1
        wrong += passed < floor
        print(f"{'not ' * (passed < floor)}ok {count} {passed} tests pass; the floor is {floor}")
    print(f"1..{count}")
    return bool(wrong or not count)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
