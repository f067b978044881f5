#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: gdb.sh [VM_OPTION...]
# scripts/vm --gdb waits, and gdb then stops at a line of the driver.

# shellcheck source=tests/ktap.sh
. "$(dirname "$0")/../ktap.sh"

CHECK_TIMEOUT=600
vm=(scripts/vm --gdb --adapter roce --build tests/guest/operation/provoke
    --logs "$QEDR_LOGS/guest" "$@")

stops_at_a_line() {
	local said=$QEDR_LOGS/said attach line session

	line=$(grep -n 'pd->object = qedr_object_alloc' drivers/infiniband/hw/qedr/verbs.c | cut -d: -f1)
	"${vm[@]}" -- \
		bash -c 'echo started; setpriv --bounding-set -ipc_lock provoke qedr0 refusals' &>"$said" &
	wait_for 300 grep -q attach.gdb "$said"
	attach=$(grep attach.gdb "$said")

	session=$(eval "$attach -batch -ex 'shell grep -c started $said' -ex 'break verbs.c:$line' \
		-ex continue -ex 'print ibpd->device->name' -ex delete -ex detach" 2>&1)
	echo "$session"
	assert_match "$session" $'\n0\n' "commands that started before gdb had attached"
	assert_match "$session" "Breakpoint 1[.0-9]*, qedr_alloc_pd .* at [^ ]*verbs.c:$line"
	assert_match "$session" "$line"$'\t+pd->object = ' "the source"
	assert_match "$session" '= "qedr0' "a member of a structure of the kernel's"
	wait $!
	grep started "$said"
}

"${vm[@]}" --build-only || exit
check "gdb attaches as it is told, and stops at a line of the driver" stops_at_a_line
finish
