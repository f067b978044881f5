#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# NFS/RDMA between two adapters.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

EXPORT=/tmp/nfs-export
MOUNT=/tmp/nfs-mount
TRACING=/sys/kernel/tracing
MIB=8
DISCONNECTS=4

watches_for_nfsd() {
	grep -qs '^inotify' "/proc/$1"/fdinfo/*
}

server_up() {
	mkdir -p "$EXPORT" "$MOUNT" /var/lib/nfs/nfsdcld /run/rpc_pipefs
	modprobe -a nfsd rpcrdma nfsv4
	mount -t tmpfs none "$EXPORT"
	mount -t nfsd none /proc/fs/nfsd
	exportfs -o rw,insecure,no_root_squash,fsid=0 "*:$EXPORT"
	mount -t rpc_pipefs none /run/rpc_pipefs
	rpc.mountd --foreground --no-nfs-version 3 2> "$QEDR_LOGS/mountd.log" &
	DAEMONS=($!)
	# It vouches that no client has state to reclaim, which saves the grace period.
	nfsdcld --foreground --pipefsdir /run/rpc_pipefs 2> "$QEDR_LOGS/nfsdcld.log" &
	DAEMONS+=($!)
	wait_for 60 watches_for_nfsd $! || fail "nfsdcld did not start"
	echo "-3 +4" > /proc/fs/nfsd/versions
	echo "rdma 20049" > /proc/fs/nfsd/portlist
	echo 4 > /proc/fs/nfsd/threads
}

server_down() {
	echo 0 > /proc/fs/nfsd/threads
	kill "${DAEMONS[@]}"
	wait "${DAEMONS[@]}"
	exportfs -au
	exportfs -f
	umount /proc/fs/nfsd /run/rpc_pipefs "$EXPORT"
}

mount_export() {
	mount -t nfs -o vers=4.2,proto=rdma,port=20049 "$FAR_ADDR:/" "$MOUNT"
}

write_file() {
	verified_io "$MOUNT/file" "$EXPORT/file" "$MIB"
	rm "$MOUNT/file"
}

plain() {
	mount_export
	defer umount "$MOUNT"
	write_file
}

# Reset the connection from either end in turn, once it has carried data again.
break_connections() {
	local round

	for ((round = 0; round < DISCONNECTS; round++)); do
		wait_for 120 payload_reaches $(($(wire_payload) + (1 << 20)))
		model iwarp $((round % 2 + 1)) inject llp-reset | grep 'connections=[1-9]'
	done
}

trace_requests() {
	local event

	echo 4096 > "$TRACING/buffer_size_kb"
	for event in xprtrdma_{post_send,wc_send,post_recv,wc_receive} \
		     svcrdma_{post_recv,wc_recv,wc_recv_flush,wc_recv_err}; do
		echo "rpcrdma:$event"
	done > "$TRACING/set_event"
	echo 1 > "$TRACING/tracing_on"
}

# rpcrdma's trace events name each work request by its CQ and an id.  Sends may
# be unsignalled; every receive has to come back.
each_request_completed_once() {
	: > "$TRACING/set_event"
	awk '
		/entries-in-buffer/ { split($3, n, "/"); if (n[1] != n[2]) { print; bad = 1 } }
		match($0, /cq.id=[0-9]+,? cid=[0-9]+/) {
			id = substr($0, RSTART, RLENGTH)
			sub(/,/, "", id)
			id = (/_send:/ ? "send " : "receive ") id
			owed[id] += /_post_/ ? 1 : -1
			flushed += /FLUSH|_flush/
		}
		END {
			for (id in owed)
				if (owed[id] < 0 || (owed[id] && id ~ /receive/)) {
					print id ": posts minus completions is " owed[id]
					bad = 1
				}
			print flushed + 0 " requests flushed"
			exit bad || !flushed
		}' "$TRACING/trace"
}

no_queue_pairs() {
	[[ -z $(rdma resource show qp type RC) ]]
}

disconnects() {
	local breaker

	wait_for 60 no_queue_pairs
	trace_requests
	mount_export
	defer umount -q "$MOUNT"
	assert_fails no_queue_pairs
	break_connections &
	breaker=$!
	while kill -0 "$breaker" 2> /dev/null; do
		write_file
	done
	wait "$breaker"
	umount "$MOUNT"
	wait_for 60 no_queue_pairs
	each_request_completed_once
}

crosslink_up 2
server_up
check "client and server" plain
check "1% loss" loses_frames plain
[[ $QEDR_ADAPTERS == iwarp* ]] &&
	CHECK_TIMEOUT=600 check "$DISCONNECTS disconnects under I/O" disconnects
server_down
crosslink_down
finish
