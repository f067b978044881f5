# SPDX-License-Identifier: GPL-2.0
"""What each job covered, as kept in build/coverage."""
import difflib
import functools
import hashlib
import json
from pathlib import Path

from counts import source_files

FOLDER = Path("build/coverage")
TEXTS = FOLDER / "sources"


def keep_sources():
    """Save the product's files, so that results can follow their lines; return their digests."""
    TEXTS.mkdir(parents=True, exist_ok=True)
    digests = {}
    for file in source_files():
        text = Path(file).read_bytes()
        digests[file] = hashlib.sha256(text).hexdigest()[:16]
        (TEXTS / digests[file]).write_bytes(text)
    return digests


def path_of(job):
    return FOLDER / f"{job}.json"


def save(result):
    partial = path_of(result["job"]).with_suffix(".part")
    partial.write_text(json.dumps(result))
    partial.rename(path_of(result["job"]))


def load(job):
    return json.loads(path_of(job).read_text()) if path_of(job).exists() else None


@functools.cache
def todays_lines(file, digest):
    """Map the lines of a file as it was to where they are now; changed ones are left out."""
    before = (TEXTS / digest).read_text().splitlines()
    now = Path(file).read_text().splitlines()
    blocks = difflib.SequenceMatcher(None, before, now, autojunk=False).get_matching_blocks()
    return {old + n + 1: new + n + 1 for old, new, size in blocks for n in range(size)}


def follow(result, file, line):
    return todays_lines(file, result["sources"][file]).get(line) if file in source_files() else None


def load_all():
    return [json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))]
