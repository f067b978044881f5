#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs the scenarios on the stock driver and on ours, and compares the model's traces.

here=$(realpath "$(dirname "$0")")
top=$here/../..
# shellcheck source=tests/ktap.sh
. "$top/tests/ktap.sh"

CHECK_TIMEOUT=900
selftests=$top/tools/testing/selftests/drivers/infiniband/qedr
page=$top/docs/differences.md

build_paths() {
	cc -Wall -Werror -D_GNU_SOURCE= -pthread -I"$selftests" -o "$QEDR_LOGS/paths" \
		-I"$("$top/scripts/kernel-source")/tools/testing/selftests" \
		"$here/paths.c" "$selftests"/qedr_lib*.c -lrdmacm -libverbs
}

record() {
	"$top/scripts/vm" --driver "$1" --adapter iwarp --adapter roce --adapter roce \
		--build selftests --trace "$QEDR_LOGS/$1.trace" --logs "$QEDR_LOGS/$1" \
		--timeout 800 -- "$here/record.sh" "$QEDR_LOGS/paths"
}

compare() {
	"$here/compare.py" "$page" "$QEDR_LOGS/stock.trace" "$QEDR_LOGS/new.trace"
}

check "the scripted program builds" build_paths
check "the stock driver runs every scenario" record stock
check "ours runs every scenario" record new
check "the differences are those that docs/differences.md lists" compare
check "they hold every kind of record" "$here/covered.py" "$here/required" \
	"$QEDR_LOGS"/{stock,new}.trace
check "a flipped bit, an extra doorbell and the like are noticed" "$here/flip.py" "$page" "$QEDR_LOGS"/{stock,new}.trace
finish
