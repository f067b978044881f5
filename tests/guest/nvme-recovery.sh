#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# nvme-recovery.sh [CYCLES [SEED]]: firmware recovery during NVMe-oF writes.
# Odd cycles reset the host's adapter and even ones the target's.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/guest/outage.sh
. "$(dirname "$0")/outage.sh"
# shellcheck source=tests/guest/nvmeof.sh
. "$(dirname "$0")/nvmeof.sh"

CYCLES=${1:-1}
SEED=${2:-1}
WORK=/tmp/nvme-recovery
WRITERS=(0 1 2)
BLOCK=$((32 << 10))
REGION=$((512 << 10))

# Each writer fills its region with one pattern and then the other, until a
# write fails.  dd then says how many bytes were acknowledged.
write_until_failure()
{
	local pass=0

	while dd if="$WORK/pattern$((pass % 2))" of="$NVME_DISK" bs="$BLOCK" oflag=direct \
		 conv=nocreat,notrunc seek=$(($1 * REGION / BLOCK)) 2> "$WORK/dd$1"; do
		pass=$((pass + 1))
	done
	echo "$pass $(awk '/ copied, / { n = $1 } END { print n + 0 }' "$WORK/dd$1")" \
		> "$WORK/acknowledged$1"
}

# Only the one block that was in flight may hold either pattern.
verify_acknowledged()
{
	local pass bytes

	read -r pass bytes < "$WORK/acknowledged$1"
	echo "writer $1: $pass passes and $bytes bytes"
	dd if="$NVME_DISK" of="$WORK/found" bs="$REGION" skip="$1" count=1 iflag=direct status=none
	cmp -n "$bytes" "$WORK/found" "$WORK/pattern$((pass % 2))"
	((pass == 0)) ||
		cmp -i $((bytes + BLOCK)) "$WORK/found" "$WORK/pattern$(((pass + 1) % 2))"
}

connect()
{
	# A host learns that its target was reset from the next keep-alive at the latest.
	nvmeof_connect "$NEAR_ADDR" "$FAR_ADDR" --keep-alive-tmo 20
}

# cycle N PAYLOAD_BEFORE_RESET
cycle()
{
	local writer pids=() pid reset_at

	head -c "$REGION" /dev/urandom > "$WORK/pattern0"
	head -c "$REGION" /dev/urandom > "$WORK/pattern1"
	nvmeof_find_disk || connect

	reset_at=$(($(wire_payload) + $2))
	for writer in "${WRITERS[@]}"; do
		write_until_failure "$writer" &
		pids+=($!)
	done
	wait_for 60 payload_reaches "$reset_at"
	for pid in "${pids[@]}"; do
		kill -0 "$pid" || fail "a write failed before the reset"
	done
	recover "$1"
	for pid in "${pids[@]}"; do
		wait_for 60 exited "$pid"
	done
	wait_for 60 nvmeof_disk_gone

	await_return "$1"
	nvmeof_listen
	connect
	for writer in "${WRITERS[@]}"; do
		verify_acknowledged "$writer"
	done
}

take_down()
{
	nvmeof_disconnect
	nvmeof_target_down
}

roles=('' host target)
mkdir -p $WORK
crosslink_up 2
nvmeof_target_up "$FAR_ADDR"
RANDOM=$SEED
for ((n = 1; n <= CYCLES; n++)); do
	end=$((2 - n % 2))
	payload=$(((256 + RANDOM % 4096) << 10))
	CHECK_TIMEOUT=300 check "cycle $n: recovery of the ${roles[end]} during writes" \
		cycle $end $payload
done
check "host and target shut down" take_down
crosslink_down
finish
