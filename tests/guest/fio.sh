# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0

# fio_verify FILE MIB [FIO_OPTION...]
# Write that much and read it back, checking every byte, and that both passes
# crossed the wire.  The sizes reach from data inside the command to transfers
# of many pages.
fio_verify()
{
	local file=$1 mib=$2

	shift 2
	crosses_wire $((mib * 2 << 20)) fio --name verify --filename "$file" \
		--size "${mib}M" --thread --direct 1 --ioengine libaio --iodepth 16 \
		--rw write --bssplit 4k/40:12k/25:64k/25:260k/10 --randseed "$RANDOM" \
		--verify crc32c --verify_fatal 1 --verify_state_save 0 \
		--clocksource clock_gettime --eta never "$@"
}

# same_bytes REMOTE BACKING MIB
# fio cannot see a fault that a write and a read make alike; the server's own
# copy can.
same_bytes()
{
	dd if="$1" iflag=direct bs=1M count="$3" status=none | cmp -n "$3M" - "$2"
}
