#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Describe the structures of the firmware headers, for the decoded trace.

Usage: gen-layouts.py OUTPUT_DIRECTORY HEADER...

Only names are taken from the headers; the compiler works out the rest.
"""

import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

AGGREGATE = re.compile(r"^(struct|union) (\w+) \{(.*?)^\}", re.M | re.S)
MEMBER = re.compile(r"\s*(?:(?:struct|union) (\w+)|\w+)\s+(\w+)(\[.*\])?;")
MASK = re.compile(r"#define\s+(\w+)_MASK\b")
# Context images, other protocols and qed's own types never reach the trace.
UNWANTED = re.compile(r"_ctx|_context|^(qed|init|toe|fcoe|iscsi|phys|virt)_")
ADDRESS = re.compile(r"(^|_)(va|addr)_(lo|hi)$")


@dataclass
class Member:
    name: str
    nested: str | None
    array: bool
    bits: list[str] = field(default_factory=list)


def parse_members(body: str) -> list[Member]:
    members: list[Member] = []
    for line in body.splitlines():
        if match := MEMBER.match(line):
            members.append(Member(match[2], match[1], bool(match[3])))
        elif (match := MASK.match(line)) and members:
            if re.search(rf"\b{match[1]}_SHIFT\b", body):
                members[-1].bits.append(match[1])
    return members


def kind_of(member: Member, known: set[str]) -> str:
    if member.nested == "regpair":
        opaque = re.search("handle|opaque", member.name)
        if opaque:
            return "HANDLE"
        data = re.search("_data$|reserved", member.name)
        return "NUMBER" if data else "ADDRESS"
    if member.nested in known:
        return "NESTED"
    if ADDRESS.search(member.name) and "mac" not in member.name:
        return "ADDRESS"
    return "NUMBER"


def describe_bits(tag: str, names: list[str]) -> str:
    if not names:
        return "NULL"
    prefix = tag.upper() + "_"
    if not all(name.startswith(prefix) for name in names):
        prefix = os.path.commonprefix(names).rpartition("_")[0] + "_"
    rows = "".join(
        f'\n\t\t{{ "{name.removeprefix(prefix).lower()}", '
        f"{name}_MASK, {name}_SHIFT }}," for name in names)
    return f"(const struct layout_bits[]){{{rows} {{}} }}"


def describe(keyword: str, tag: str, body: str, known: set[str]) -> str:
    ctype = f"{keyword} {tag}"
    rows = ""
    for member in parse_members(body):
        whole = f"(({ctype} *)0)->{member.name}"
        element = whole + "[0]" if member.array else whole
        kind = kind_of(member, known)
        nested = f"LAYOUT({member.nested})" if kind == "NESTED" else "NULL"
        rows += (f'\t{{ "{member.name}", MEMBER_{kind}, '
                 f"offsetof({ctype}, {member.name}), sizeof({element}), "
                 f"sizeof({whole}), {nested}, "
                 f"{describe_bits(tag, member.bits)} }},\n")
    return (f"const struct layout layout_{tag} = {{ sizeof({ctype}), "
            f"(const struct layout_member[]){{\n{rows}\t{{}} }} }};\n")


def main(output: Path, headers: list[str]) -> None:
    text = "".join(Path(header).read_text() for header in headers)
    text = re.sub(r"/\*.*?\*/|\\\n", "", text, flags=re.S)
    found = [match for match in AGGREGATE.findall(text)
             if not UNWANTED.search(match[1])]
    known = {tag for _, tag, _ in found}
    (output / "layouts.c").write_text(
        '#include "core/hsi.h"\n#include "core/layout.h"\n' +
        "".join(describe(keyword, tag, body, known)
                for keyword, tag, body in found))
    (output / "layouts.h").write_text("".join(
        f"extern const struct layout layout_{tag};\n"
        for tag in sorted(known)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
