#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Usage: resolve.py SCRIPT...

Finds, without running them, what would break the scripts and plans that only a
soak runs: a path that is not there, a command that nothing defines, and a helper
that is defined again. Run it from the top of the checkout.
"""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# A library may redefine these.
HOOKS = {"before_case", "after_case"}
# From scripts/packages/optional, which only the jobs that need it install.
OPTIONAL = {"bwrap", "clang", "io_demo", "mpicc", "mpirun", "ninja", "podman", "rpm", "rpm2cpio",
            "ucx_info", "ucx_perftest", "unmkinitramfs"}
# The argument from which on these take a command. For other functions it is inferred.
RUNNERS = {"defer": 1, "on": 2, "spawn": 2}

OWN_FOLDER = r'\$\(dirname "(?:\$0|\$\{BASH_SOURCE\[0\]\})"\)/'
PATH = re.compile(rf'(?:(?P<own>{OWN_FOLDER})|(?P<library>\$GUEST_TESTS/)|'
                  r'(?:(?<![\w/.}>-])|\$TOP/)(?=(?:tests|scripts)/))'
                  r'(?P<rest>[\w./-]*\w)(?![\w./-]*[$*{])')


def paths_in(file, text):
    for match in PATH.finditer(text):
        base = file.parent if match["own"] else "tests/guest" if match["library"] else "."
        yield Path(os.path.normpath(Path(base, match["rest"])))


class Script:
    """The functions of a file, and the commands in each as lists of words; "" is the top level."""

    def __init__(self, file):
        self.source = file.read_bytes()
        self.commands = {"": []}
        tree = subprocess.check_output(["shfmt", "-ln", "bash", "--to-json"], input=self.source)
        self.visit(json.loads(tree), "")
        self.sourced = [Path(name) for name in
                        re.findall(r"# shellcheck source=(\w\S+)", self.source.decode())]

    def visit(self, node, function):
        if isinstance(node, dict):
            if node.get("Type") == "FuncDecl":
                function = node["Name"]["Value"]
                self.commands[function] = []
            elif node.get("Type") == "CallExpr" and node.get("Args"):
                self.commands[function].append(
                    [self.source[word["Pos"]["Offset"]:word["End"]["Offset"]].decode()
                     for word in node["Args"]])
            node = list(node.values())
        for child in node if isinstance(node, list) else []:
            self.visit(child, function)


script = functools.cache(Script)


def with_sourced(file):
    return {file}.union(*(with_sourced(other) for other in script(file).sourced))


def callees(words, runners):
    """Yield the index of each word that is run: "check NAME wait_for 9 gone" has three."""
    index = 0
    while index < len(words):
        yield index
        step = runners.get(words[index])
        if not step or any("[@]" in word for word in words[index:index + step]):
            return
        index += step


def infer_runners(functions):
    """A function that runs "${@:2}", or hands it to one that would, takes a command at 2."""
    runners, known = dict(RUNNERS), 0
    while known != len(runners):
        known = len(runners)
        for name, commands in functions.items():
            if any(words[0] == "shift" for words in commands):
                continue
            for words in commands:
                for index in callees(words, runners):
                    passed_on = re.fullmatch(r'"\$(?:@|\{@:(\d)\}|(\d))"', words[index])
                    if passed_on:
                        runners.setdefault(name, int(passed_on[1] or passed_on[2] or 1))
                    elif words[index] in runners and words[index + 1:] == ['"$@"']:
                        runners.setdefault(name, runners[words[index]])
    return runners


@functools.cache
def other_commands():
    shell = subprocess.check_output(["bash", "-c", "compgen -b"], text=True).split()
    built = [source.stem for top in ("tests", "tools") for source in Path(top).rglob("*.c")]
    return {*shell, *built, *os.listdir("scripts/guest"), "qedr-status", *OPTIONAL}


def faults_of_commands(file):
    functions, homes = {}, {}
    for member in sorted(with_sourced(file)):
        for name, commands in script(member).commands.items():
            if name and name in homes and name not in HOOKS:
                yield f"{name} is defined in both {homes[name]} and {member}"
            homes[name] = member
            functions.setdefault(name, []).extend(commands)

    runners = infer_runners(functions)
    reached = [""]
    for name in reached:
        for words in functions[name]:
            reached += (functions.keys() & words) - set(reached)
            for word in (words[index] for index in callees(words, runners)):
                if re.fullmatch(r"[a-z]\w*", word) and word not in functions and \
                        word not in other_commands() and not shutil.which(word):
                    yield f"nothing defines {word}"


def faults(file):
    missing = [path for path in paths_in(file, file.read_text()) if not path.exists()]
    yield from (f"there is no {path}" for path in missing)
    if not missing and os.access(file, os.X_OK):
        yield from faults_of_commands(file)


found = sorted({f"{name}: {fault}" for name in sys.argv[1:] for fault in faults(Path(name))})
sys.exit("\n".join(found) or 0)
