# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What every guest test sources: cases and KTAP, the ends of the wire, the model,
# and the rest of the library, which is the files beside this one.  See docs/testing.md.

GUEST_TESTS=$(dirname "${BASH_SOURCE[0]}")

# shellcheck source=tests/ktap.sh
. "$GUEST_TESTS/../ktap.sh"
# shellcheck source=tests/guest/allocations.sh
. "$GUEST_TESTS/allocations.sh"
# shellcheck source=tests/guest/capture.sh
. "$GUEST_TESTS/capture.sh"
# shellcheck source=tests/guest/connections.sh
. "$GUEST_TESTS/connections.sh"
# shellcheck source=tests/guest/failslab.sh
. "$GUEST_TESTS/failslab.sh"
# shellcheck source=tests/guest/network.sh
. "$GUEST_TESTS/network.sh"
# shellcheck source=tests/guest/nvmeof.sh
. "$GUEST_TESTS/nvmeof.sh"
# shellcheck source=tests/guest/outage.sh
. "$GUEST_TESTS/outage.sh"
# shellcheck source=tests/guest/programs.sh
. "$GUEST_TESTS/programs.sh"
# shellcheck source=tests/guest/usage.sh
. "$GUEST_TESTS/usage.sh"

is_stock() {
	[[ $QEDR_DRIVER == stock ]]
}

# Whether adapter 1, and so its partner, speaks iWARP.
is_iwarp() {
	[[ $QEDR_ADAPTERS == iwarp* ]]
}

# lockdep turns itself off at its first report, and at most others.  A case that
# ends without it fails, unless it has called this.
lockdep_may_be_off() {
	: >"$ktap_scratch/unchecked"
}

lockdep_is_off() {
	[[ -e /proc/lockdep_stats && ! $(</proc/lockdep_stats) =~ debug_locks:\ +1 ]]
}

# expect_lockdep LOCK...: allow lockdep's report on one of those foreign locks,
# until this case ends.
expect_lockdep() {
	lockdep_may_be_off
	echo "expect-lockdep: $*" >/dev/kmsg
}

# siw takes its socket's callback lock for writing in the softirq of an RTR.
expect_lockdep_in_siw() {
	expect_lockdep {,k-}clock-AF_INET{,6}
}

# expect_splat [ERE]: allow other kernel reports that match, until this case ends.
# shellcheck disable=SC2120
expect_splat() {
	lockdep_may_be_off
	echo "expect-splat: ${1:-.}" >/dev/kmsg
}

# Each case is marked in the kernel's log, and answers for the reports in it.
exec {kernel_log}</dev/kmsg

unread_kernel_log() {
	dd bs=8192 iflag=nonblock status=none <&"$kernel_log" 2>/dev/null
}

unread_kernel_log >/dev/null

before_case() {
	[[ ! -e $ktap_scratch/unchecked ]] || rm "$ktap_scratch/unchecked"
	echo "test: $1" >/dev/kmsg
}

after_case() {
	echo expect-splat-end >/dev/kmsg
	splats < <(unread_kernel_log) || return
	expect_no_leaks || return
	# The stock driver's cases rely on no checker, and one failure is enough.
	if ((!ktap_failed)) && [[ ! -e $ktap_scratch/unchecked ]] && ! is_stock && lockdep_is_off; then
		echo "FAIL: lockdep is off, so it has not checked this case"
		return 1
	fi
}

# An END is an adapter's number, or "peer".

# Set "enter" to the words that run a program in the namespace of end $1.
find_namespace() {
	local namespace=ns$1

	[[ $1 != peer ]] || namespace=peer
	enter=()
	[[ ! -e /run/netns/$namespace ]] || enter=(ip netns exec "$namespace")
}

# on END CMD...: run a program in END's network namespace.
on() {
	local enter

	find_namespace "$1"
	"${enter[@]}" "${@:2}"
}

# spawn END CMD...: likewise in the background, with $! the program itself.
spawn() {
	local enter

	find_namespace "$1"
	"${enter[@]}" "${@:2}" &
}

addr() {
	echo "192.0.2.${1/peer/100}"
}

addr6() {
	echo "2001:db8::${1/peer/100}"
}

netdev() {
	if [[ $1 == peer ]]; then echo peer0; else echo "eth$1"; fi
}

pcidev() {
	echo "0000:0$1:00.0"
}

rdmadev() {
	local path=("/sys/class/infiniband/${QEDR_PEER}0")

	[[ $1 == peer ]] || path=("/sys/bus/pci/devices/0000:0$1:00.0/infiniband"/*)
	[[ -e ${path[0]} ]] && echo "${path[0]##*/}"
}

port_dir() {
	echo "/sys/bus/pci/devices/0000:0$1:00.0/infiniband"/*/ports/1
}

# gid_index END v1|v2|v2ip6: the GID of END's IPv4 address, or of its IPv6 one.
gid_index() {
	local port want type='RoCE v2' host=${1/peer/100} n gid kind

	port=/sys/class/infiniband/$(rdmadev "$1")/ports/1
	printf -v want '0000:0000:0000:0000:0000:ffff:c000:02%02x' "$host"
	case $2 in
	v1) type='IB/RoCE v1' ;;
	v2ip6) printf -v want '2001:0db8:0000:0000:0000:0000:0000:%04d' "$host" ;;
	esac
	for ((n = 0; n < 128; n++)); do
		read -r gid 2>/dev/null <"$port/gids/$n" || continue
		[[ $gid == "$want" ]] || continue
		read -r kind <"$port/gid_attrs/types/$n"
		[[ $kind != "$type" ]] || { echo "$n"; return; }
	done
	echo "end $1 has no $2 GID" >&2
	return 1
}

tcp_listens() {
	on "$1" busybox grep -qE ":$(printf %04X "$2") 0+:0000 0A" /proc/net/tcp /proc/net/tcp6
}

cm_listens() {
	[[ $(on "$1" rdma resource show cm_id) =~ LISTEN[^$'\n']*:$2([^0-9]|$) ]]
}

port_is_active() {
	local state

	read -r state <"/sys/class/infiniband/$(rdmadev "$1")/ports/1/state" && [[ $state == *ACTIVE ]]
} 2>/dev/null

port_is_down() {
	! port_is_active "$1"
}

wait_tcp_listen() {
	wait_for 60 tcp_listens "$@"
}

wait_cm_listen() {
	wait_for 60 cm_listens "$@"
}

wait_port_active() {
	wait_for 60 port_is_active "$1"
}

unload_driver() {
	rmmod qedr || return
	[[ ! -e /sys/kernel/debug/qedr ]] || fail "qedr has left its folder in debugfs"
}

reload_driver() {
	unload_driver
	adapters-up
}

model() {
	fastlinq-ctl "$@"
}

# model_stat wire|N KEY...: print the sum of those counters.
model_stat() {
	local answer key sum=0

	answer=$(model stats "$1") || return
	for key in "${@:2}"; do
		[[ $answer =~ \ $key=([0-9]+) ]] || fail "the model has no '$key': $answer"
		sum=$((sum + BASH_REMATCH[1]))
	done
	echo "$sum"
}

wire_payload() {
	model_stat wire roce_payload iwarp_payload
}

# crosses_wire BYTES CMD...: CMD succeeds and puts that much RDMA payload on the wire.
crosses_wire() {
	local wire_before wire_after

	wire_before=$(wire_payload)
	"${@:2}"
	wire_after=$(wire_payload)
	assert_ge $((wire_after - wire_before)) "$1" "payload bytes on the wire"
}

# loses_frames CMD...: CMD succeeds while the wire loses 1% of its frames, ten at least.
loses_frames() {
	local lost_before

	lost_before=$(model_stat wire lost)
	model wire loss=0.01 seed=1
	defer model wire loss=0
	"$@"
	assert_ge "$(model_stat wire lost)" $((lost_before + 10)) "frames lost"
}
