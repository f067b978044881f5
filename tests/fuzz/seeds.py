#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Usage: seeds.py DIR

Writes the same random inputs every time, and their list for -seed_inputs. Any bytes
are a valid sequence of steps, and those that libFuzzer grows from nothing are
mostly runs of one. The lengths differ, since libFuzzer orders its seeds by them.
"""

import random
import sys
from pathlib import Path

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
source = random.Random(1)
files = [folder / str(length) for length in range(2, 1025, 2)]
for file in files:
    file.write_bytes(source.randbytes(int(file.name)))
(folder / "list").write_text(",".join(map(str, files)))
