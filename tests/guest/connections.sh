# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# iWARP's connections, as firmware has them.

firmware_has() {
	[[ "$(model iwarp "$1" status) " == *" $2 "* ]]
}

adapter_is_idle() {
	[[ $(model iwarp "$1" status) == *"qps=0 connections=0 "* ]]
}

# Stopping is the proof that qed has every endpoint and connection id back.  An unbind
# also waits for each reference to the netdev, and to its neighbours.
unloads_cleanly() {
	wait_for 30 adapter_is_idle 1
	wait_for 30 adapter_is_idle 2
	mark_log
	unbind 1
	# With two engines an unbind clears iwarp_cmt, which must be set again before qedr loads.
	unload_driver
	rebind 1
	reload_driver
	assert_eq "$(log_since_mark | grep -E 'bitmap|held')" "" "complaints"
}

# A TCP connection from adapter 2 to PORT on adapter 1 that says nothing.  Sets SILENT.
silent_peer() {
	spawn 2 bash -c "exec 3<> /dev/tcp/$(addr 1)/$1; exec sleep 600"
	# shellcheck disable=SC2034
	SILENT=$!
	wait_for 30 firmware_has 1 connections=1
}

# The same, but the peer leaves, and firmware keeps its id until "iwarp 1 release".
# A peer cannot leave later: from its first attempt to stop, qed gives firmware no TCP.
silent_peer_lingers() {
	model iwarp 1 hold cid-cleaned
	defer model iwarp 1 clear
	silent_peer "$1"
	kill "$SILENT"
	wait_for 30 firmware_has 1 held=1
}
