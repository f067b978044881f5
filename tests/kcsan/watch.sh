#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Turns KCSAN on for the rest of the guest's life, and aims it at qedr.  See docs/kcsan.md.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../guest/lib.sh"

parameters=/sys/module/kcsan/parameters

# Every later modprobe loads a copy of the driver whose accesses pass through kcsan_focus.
focus_on_driver() {
	local access countdown renames=()

	for access in {read,write}{1,2,4,8,16,_range}; do
		renames+=(--redefine-sym "__tsan_$access=focus_tsan_$access")
	done
	objcopy "${renames[@]}" --redefine-sym={memcpy=focus_tsan_memcpy,memset=focus_tsan_memset} \
		"$QEDR_MODULE" /run/qedr.ko
	ln -sf /run/qedr.ko "$(modinfo -n qedr)"

	read -r countdown _ < <(grep ' kcsan_skip$' "/lib/modules/$QEDR_RELEASE/build/System.map")
	modprobe kcsan_focus "countdown=0x$countdown"
}

watch_driver() {
	assert_ge "$(nproc)" 2 processors
	focus_on_driver
	# The rest of the kernel gets a few watchpoints, for its plain accesses to what we mark.
	echo 400000 >"$parameters/skip_watch"
	# An emulated processor needs far longer than a real one to reach the other access.
	echo 1200 >"$parameters/udelay_task"
	echo 1000 >"$parameters/udelay_interrupt"
	echo on >/sys/kernel/debug/kcsan
	reload_driver
	grep -q '^qedr_device_alloc ' /sys/kernel/debug/kcsan_focus || fail "the load was not watched"
}

check "KCSAN watches the driver" watch_driver
finish
