#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Our provider beside Debian's libqedr, in this processor's nanoseconds.  Rings
# and doorbells are plain memory, so no figure includes a card's share.
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/build.sh
. "$TOP/scripts/lib/build.sh"
# shellcheck source=scripts/lib/provider.sh
. "$TOP/scripts/lib/provider.sh"
set -eo pipefail

# The two take turns, and each figure is the best round's: a busy host only adds.
ROUNDS=5

need_provider
bench=$TOP/build/bench/provider-host
mkdir -p "${bench%/*}"
gcc -O2 -g -Wall -Werror -D_GNU_SOURCE -rdynamic -I"$TOP/include/uapi" -I"$RDMA_INCLUDE" \
	-o "$bench" "$TOP"/tests/provider/{host-bench/bench.c,unit/fake_kernel.c}

# compare TITLE QPS busy|all
compare() {
	local round

	printf '\n%-30s %9s %9s %6s\n' "$1" libqedr ours ratio
	for ((round = 0; round < ROUNDS; round++)); do
		"$bench" "$LIBQEDR" "${@:2}" | sed 's/^/stock /'
		"$bench" "$PROVIDER" "${@:2}" | sed 's/^/ours /'
	done | awk '
		!($2 in seen) { seen[$2]; rows[count++] = $2 }
		!(($1, $2) in best) || $3 < best[$1, $2] { best[$1, $2] = $3 }
		END {
			for (i = 0; i < count; i++) {
				stock = best["stock", rows[i]]; ours = best["ours", rows[i]]
				printf "%-30s %9s %9s %6.2f\n", rows[i], stock, ours, ours / stock
			}
		}'
}

sed -n '/^model name/ { s/.*: //p; q }' /proc/cpuinfo
"$bench" floor 0 busy | sed 's/^/floor: /'
compare "1 QP" 1 busy
compare "7,000 QPs, one busy" 7000 busy
compare "7,000 QPs, in turn" 7000 all
