# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Taking an adapter away and getting it back.

# With stock qede the RDMA device comes back only when its driver is loaded.
returns_by_itself() {
	[ "$QEDR_QED" = patched ]
}

# The next two look at what the kernel logs after this.
mark_log() {
	LOG_MARK="mark $BASHPID.$RANDOM."
	echo "$LOG_MARK" > /dev/kmsg
}

log_since_mark() {
	dmesg | sed "0,/$LOG_MARK/d"
}

# await_log TEXT
await_log() {
	timeout 90 sed -n "0,/$LOG_MARK/d; /$1/q" /dev/kmsg || fail "the kernel did not log '$1'"
}

exited() {
	! kill -0 "$1" 2> /dev/null
}

# ends_within SECONDS PID: or else show where it is stuck
ends_within() {
	wait_for "$1" exited "$2" || fail "stuck in $(stack_of "$2")"
	wait "$2"
}

stack_of() {
	sed -E 's/^[^ ]* ([^+.]*).*/\1/' "/proc/$1/stack" | paste -sd ' '
}

# Listing links does without RTNL on newer kernels; changing one never does.
rtnl_is_free() {
	ip link set lo up &
	ends_within "${RTNL_PATIENCE:-30}" $!
}

# recover N: have management firmware reset the adapter, and see qede through it
recover() {
	mark_log
	model recover "$1"
	await_log 'Recovery handling is done'
	rtnl_is_free
}

# A device shows in sysfs before RDMA CM has it.
known_to_cm() {
	local device

	device=$(rdmadev "$1") && mkdir "/sys/kernel/config/rdma_cm/$device" 2> /dev/null &&
		rmdir "/sys/kernel/config/rdma_cm/$device"
}

await_return() {
	if ! returns_by_itself; then
		assert_fails rdmadev "$1"
		rmmod qedr
		modprobe qedr
	fi
	wait_for 60 known_to_cm "$1"
	wait_port_active 1
	wait_port_active 2
}

unbind() {
	pcidev "$1" > /sys/bus/pci/drivers/qede/unbind &
	ends_within 60 $!
}

rebind() {
	pcidev "$1" > /sys/bus/pci/drivers/qede/bind
	adapters-up
	wait_for 60 known_to_cm "$1"
}

# stays_dead N: devlink will not reset the adapter when a command times out.
stays_dead() {
	devlink health set "pci/$(pcidev "$1")" reporter fw_fatal auto_recover false auto_dump false
}

# A dead device cannot destroy what it has, and only a new qed brings it back.
reload_qed_too() {
	model expect rdma-objects-left
	rmmod qedr qede qed
	model expect rdma-objects-left off
	adapters-up
}

ramrod_is_stalled() {
	(($(model_stat "$1" ramrods_stalled)))
}

# watch_events N: hold adapter N open, and record its events.  Sets WATCHER.
watch_events() {
	EVENTS=/tmp/async-events.$BASHPID
	stdbuf -oL ibv_asyncwatch -d "$(rdmadev "$1")" > "$EVENTS" &
	# shellcheck disable=SC2034
	WATCHER=$!
	wait_for 30 grep -q 'async event FD' "$EVENTS"
}

payload_reaches() {
	[ "$(wire_payload)" -ge "$1" ]
}

# A connection that has carried data, and whose processes now do nothing.
idle_connection() {
	local before

	before=$(wire_payload)
	rping_server
	rping_client
	wait_for 30 payload_reaches $((before + 1024))
	kill -STOP "$CLIENT" "$SERVER"
}

request_arrived() {
	on 2 rdma resource show cm_id | grep -w CONNECT
}

# A connection request that has reached a server which does not answer it.
pending_connection() {
	rping_server
	kill -STOP "$SERVER"
	rping_client
	wait_for 30 request_arrived
	kill -STOP "$CLIENT"
}

# logged_times ERE: how often, since the mark
logged_times() {
	log_since_mark | grep -cE "$1" || true
}

# Unlike a name, an index is never given to a second device.
device_index() {
	rdma dev show "$(rdmadev "$1")" | cut -d: -f1
}
