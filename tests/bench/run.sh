#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: run.sh roce|iwarp [PART...]
# Measure this driver and the stock one on the same kernel, and compare them.
# The parts are those of measure.sh; DRIVERS=new keeps the last figures of stock.

bench=$(dirname "$(realpath "$0")")
top=$bench/../..
protocol=$1
parts=("${@:2}")
results=$top/build/bench/$protocol

[[ $protocol =~ ^(roce|iwarp)$ ]] || { echo "Usage: $0 roce|iwarp [PART...]" >&2; exit 2; }
if ((${#parts[@]} == 0)); then
	parts=(data_path connection memory)
	# Registration is the same code on both, and only RoCE connects without a peer.
	[[ $protocol == iwarp ]] || parts+=(registration scale creation_profile)
fi

set -eo pipefail
status=0
mkdir -p "$results"
gcc -O2 -Wall -o "$results/register" "$bench/register.c" -libverbs
for driver in ${DRIVERS:-new stock}; do
	rm -f "$results/$driver/figures"
	"$top/scripts/vm" --driver "$driver" --icount --adapter "$protocol" --adapter "$protocol" \
		--build tests/bench/qedr_bench --memory 2560 --logs "$results/$driver" -- \
		"$bench/measure.sh" "$results/register" "${parts[@]}" |
		sed "s/^/# $driver: /" || status=1
done
"$bench/report.py" "$protocol" "$results/new/figures" "$results/stock/figures"
exit $status
