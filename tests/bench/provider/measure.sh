#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: measure.sh [instructions]
# In a guest with --icount, two adapters, and --build for provider and for this folder:
# measure our provider and libqedr, and compare them.  With "instructions" it leaves
# out doorbells and fences, which take most of the time.
set -euo pipefail

here=$(dirname "$0")
injector=("$here/../../guest/selftest-inject")
[[ ${1-} != instructions ]] || injector=()

for provider in new stock; do
	with-provider $provider provider-bench qedr0 qedr1 ns2 "${injector[@]}" \
		>"$QEDR_LOGS/$provider" || { cat "$QEDR_LOGS/$provider"; exit 1; }
done
"$here/report.py" "$QEDR_LOGS/new" "$QEDR_LOGS/stock"
