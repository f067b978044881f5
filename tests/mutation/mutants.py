# SPDX-License-Identifier: GPL-2.0
"""Every small fault that could be put into a function of the driver or the provider."""
import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from counts import source_files

NOT_CODE = re.compile(r"""/\*.*?\*/|//[^\n]*|"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|^#(\\\n|[^\n])*""",
                      re.DOTALL | re.MULTILINE)
FUNCTION = re.compile(r"(\w+)\([^;{}]*\)\n(\{\n.*?\n\})\n", re.DOTALL)
CALL_STATEMENT = re.compile(r"(?:[;{}):]|else)\n\s*(?!return|if|for|while|switch)([\w>.-]+)\(")

UNDOES = re.compile(r"free|put$|release|destroy|cleanup|unpin|unmap|unregister|remove|erase"
                    r"|_del|cancel|dealloc|discard|unpark|dofork|forget|_dec$|_sub$|^close")
TAKES = re.compile(r"(spin|mutex|xa|read|qedr)_lock(_bh|_irq|_irqsave)?$|^down_(read|write)$")
BARRIER = re.compile(r"mb$|barrier$|^mmio_(flush_writes|wc_start)$")
OUT_BY_ONE = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "+": "+ 1 +", "-": "- 1 -",
              "+=": "+= 1 +", "-=": "-= 1 +"}


@dataclass
class Mutant:
    kind: str
    file: str
    function: str
    function_lines: range
    edits: list
    line: int
    change: str
    name: str = ""

    def applied_to(self, text):
        for start, end, new in sorted(self.edits, reverse=True):
            text = text[:start] + new + "\n" * text.count("\n", start, end) + text[end:]
        return text


def after_parentheses(code, start):
    depth = 0
    for at in range(code.index("(", start), len(code)):
        depth += {"(": 1, ")": -1}.get(code[at], 0)
        if not depth:
            return at + 1


def inverted_tests(code):
    for test in re.finditer(r"\b(?:if|while) \((?!0\))", code):
        end = after_parentheses(code, test.start())
        yield "inverted test", [(test.end(), test.end(), "!("), (end, end, ")")]
    for join in re.finditer(r"&&|\|\|", code):
        yield "inverted test", [(*join.span(), "||" if join[0] == "&&" else "&&")]


def out_by_one(code):
    for sign in re.finditer(r"(?<= )[<>+-]=?(?=\s)", code):
        yield "out by one", [(*sign.span(), OUT_BY_ONE[sign[0]])]


def dropped_calls(code):
    calls = [(call[1], call.start(1), after_parentheses(code, call.start(1)))
             for call in CALL_STATEMENT.finditer(code)]
    for name, start, end in calls:
        if name == "scoped_guard":
            yield "dropped lock", [(start, end, "")]
        elif name == "guard":
            yield "dropped lock", [(start, after_parentheses(code, end), "(void)0")]
        elif TAKES.search(name):
            # Both ends must go, or any test would trip over the one that is left.
            ends = (name, name.replace("_lock", "_unlock").replace("irqsave", "irqrestore")
                    .replace("down_", "up_"))
            lock = code[start + len(name):end - 1].split(",")[0]
            pair = [call for call in calls
                    if call[0] in ends and code.startswith(lock, call[1] + len(call[0]))]
            if pair[0][1] == start and pair[-1][0] != name:
                yield "dropped lock", [(*call[1:], "(void)0") for call in pair]
        elif code[end] == ";" and BARRIER.search(name):
            yield "dropped barrier", [(start, end, "(void)0")]
        elif code[end] == ";" and UNDOES.search(name):
            yield "dropped unwind", [(start, end, "(void)0")]


def mutants_of(file):
    text = Path(file).read_text()
    code = NOT_CODE.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)

    def line_at(offset):
        return text.count("\n", 0, offset) + 1

    for function in FUNCTION.finditer(code):
        base, body = function.start(2), function[2]
        lines = range(line_at(function.start()), line_at(function.end()))
        for kind, edits in [*inverted_tests(body), *out_by_one(body), *dropped_calls(body)]:
            edits = [(base + start, base + end, new) for start, end, new in edits]
            mutant = Mutant(kind, file, function[1], lines, edits, line_at(edits[0][0]), "")
            before, after = (" ".join(version.splitlines()[mutant.line - 1].split())
                             for version in (text, mutant.applied_to(text)))
            mutant.change = f"{before}  =>  {after}"
            yield mutant


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def shuffled(seed):
    """A mutant keeps its name and its turn when other code changes."""
    mutants, seen = [mutant for file in source_files() for mutant in mutants_of(file)], Counter()
    for mutant in mutants:
        identity = f"{mutant.file} {mutant.function} {mutant.change}"
        seen[identity] += 1
        mutant.name = f"{mutant.function}-{digest(f'{identity} {seen[identity]}')[:6]}"
    return sorted(mutants, key=lambda mutant: digest(f"{seed} {mutant.name}"))
