#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Usage: idle_counters.py DRIVER_SOURCE PORT_DIRECTORY...

Prints each of the ports' hw_counters for which the driver has no code that moves it.
"""

import os
import re
import sys

# For each kind of row in stats.c, the code that feeds it; {} is the row's last argument.
FEEDERS = {
    "FW": r"total\[QEDR_FW_{}\]",
    "USE": r"QEDR_RES_{}\b",
    "LIMIT": r"QEDR_RES_{}\b",
    "EVENT": r"(?<!== )IB_EVENT_{}\b",
    "SEND": r"(QEDR_SEND_\w+\]\s*=|return) IB_WC_{}\b",
    "RECV": r"(QEDR_RECV_\w+\]\s*=|return) IB_WC_{}\b",
    "CONN": r"qedr_cm_count\(.*, {}\)",
    "QP1": r"(counters\.|total->){}(\+\+| \+=)",
    "DRIVER": r"atomic64_(inc|add|try_cmpxchg).*counters(\.|->){}\b",
}

driver, *ports = sys.argv[1:]
code = "".join(open(f"{driver}/{name}").read() for name in os.listdir(driver) if name[-2:] == ".c")
rows = {name: (kind, last)
        for kind, name, last in re.findall(r'\n\tQEDR_(\w+)\("(\w+)", (?:\w+, )?(\w+)\)', code)}
# An emulated guest is slow to search it all a hundred times.
lines = [line for line in code.splitlines() if re.search("QEDR_|IB_|count|total", line)]

names = {name for port in ports for name in os.listdir(f"{port}/hw_counters")}
for name in sorted(names - {"lifespan"}):
    kind, last = rows[name]
    if not any(re.search(FEEDERS[kind].format(last), line) for line in lines if last in line):
        print(name)
