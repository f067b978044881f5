# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# verified_io REMOTE BACKING MIB
# Write that much and read it back, checking every byte, and that both passes
# crossed the wire.  The sizes reach from data inside the command to transfers
# of many pages.
verified_io() {
	crosses_wire $(($3 * 2 << 20)) fio --name verify --filename "$1" \
		--size "$3M" --thread --direct 1 --ioengine libaio --iodepth 16 \
		--rw write --bssplit 4k/40:12k/25:64k/25:260k/10 --randseed "$RANDOM" \
		--verify crc32c --verify_fatal 1 --verify_state_save 0 \
		--clocksource clock_gettime --eta never
	# fio cannot see a fault that a write and a read make alike; the server's own copy can.
	dd if="$1" iflag=direct bs=1M count="$3" status=none | cmp -n "$3M" - "$2"
}
