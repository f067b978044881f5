# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0
#
# Taking an adapter away and getting it back.  Source it after lib.sh.

# With stock qede the RDMA device comes back only when its driver is loaded.
returns_by_itself()
{
	[ "$QEDR_QED" = patched ]
}

logged()
{
	dmesg | grep -cE "$1" || true
}

logged_more_than()
{
	[ "$(logged "$2")" -gt "$1" ]
}

# Listing links does without RTNL on newer kernels; changing one never does.
rtnl_is_free()
{
	ip link set lo up &
	wait_for 30 exited $!
	wait $!
}

exited()
{
	! kill -0 "$1" 2> /dev/null
}

# recover N: have management firmware reset the adapter, and see qede through it
recover()
{
	local finished='Recovery handling is done' before

	before=$(logged "$finished")
	model recover "$1"
	wait_for 90 logged_more_than "$before" "$finished"
	rtnl_is_free
}

await_return()
{
	if ! returns_by_itself; then
		assert_fails rdmadev "$1"
		rmmod qedr
		modprobe qedr
	fi
	wait_port_active 1
	wait_port_active 2
}

unbind()
{
	pcidev "$1" > /sys/bus/pci/drivers/qede/unbind &
	wait_for 60 exited $!
	wait $!
}

rebind()
{
	pcidev "$1" > /sys/bus/pci/drivers/qede/bind
	adapters-up
}

# rping serves on adapter 2 and connects from adapter 1, in the background.
# These set SERVER and CLIENT.
rping_server()
{
	RPING_PORT=$((20000 + RANDOM % 10000))
	spawn 2 rping -s -a "$(addr 2)" -p $RPING_PORT -S 64 -V
	SERVER=$!
	wait_cm_listen 2 $RPING_PORT
}

rping_client()
{
	spawn 1 rping -c -a "$(addr 2)" -p "$RPING_PORT" -S 64 -V "$@"
	CLIENT=$!
}

payload_reaches()
{
	[ "$(wire_payload)" -ge "$1" ]
}

# A connection that has carried data, and whose processes now do nothing.
idle_connection()
{
	local before

	before=$(wire_payload)
	rping_server
	rping_client
	wait_for 30 payload_reaches $((before + 1024))
	kill -STOP "$CLIENT" "$SERVER"
}

request_arrived()
{
	on 2 rdma resource show cm_id | grep -w CONNECT
}

# A connection request that has reached a server which does not answer it.
pending_connection()
{
	rping_server
	kill -STOP "$SERVER"
	rping_client
	wait_for 30 request_arrived
	kill -STOP "$CLIENT"
}

traffic_works()
{
	local before

	before=$(wire_payload)
	rping_server
	rping_client -C 4
	wait "$CLIENT"
	assert_ge "$(wire_payload)" $((before + 4 * 128)) "payload on the wire"
	wait_for 30 exited "$SERVER"
}
