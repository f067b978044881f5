#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# UCX, and Open MPI over it, between two hosts with the settings of contrib/ucx alone.
# The wire counts only RDMA's payload, so what went through TCP or memory does not pass.
# Needs ib_core.netns_mode=0, so that each host sees only its own adapter.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

CHECK_TIMEOUT=300
here=$(dirname "$(realpath "$0")")
settings=$(realpath "$here/../../../contrib/ucx")
port=13337

# between_hosts PROGRAM ARG...: a server on the second host, and then its client.
between_hosts() {
	local server

	"$here/second-host" second "$@" -p "$port" &
	server=$!
	wait_tcp_listen 2 "$port"
	"$@" -p "$port" "$(addr 2)"
	wait "$server"
}

fails_by_default() {
	local said

	unset UCX_CONFIG_DIR
	said=$(ucx_info -e -u t -P inter 2>&1) || :
	assert_match "$said" 'failed to create (UD|RC) QP'
}

# perftest TEST BYTES COUNT
perftest() {
	crosses_wire $(($2 * $3)) between_hosts ucx_perftest -P 0 -t "$1" -s "$2" -n "$3" -w 1 -f
}

# ucx_perftest never looks at its data.  This program of UCX's does, and connects by address.
checked_io() {
	local server port=13338

	"$here/second-host" second exec io_demo -q -d 100000:100000 -p "$port" &
	server=$!
	wait_tcp_listen 2 "$port"
	crosses_wire $((40 * 100000)) io_demo -q -d 100000:100000 -o read,write -i 40 -c 1 \
		-p "$port" "$(addr 2)"
	kill -0 "$server"
}

# Each rank sends 1 MiB and more to each of the two ranks on the other host.
four_ranks() {
	mpicc -o /tmp/mpi-exchange "$here/mpi_exchange.c"
	crosses_wire $((8 << 20)) mpirun --allow-run-as-root --bind-to none \
		--prtemca plm_ssh_agent "$here/second-host" --host "$HOSTNAME:2,second:2" \
		-x UCX_CONFIG_DIR --tune "$settings/openmpi.conf" /tmp/mpi-exchange
}

speaks_roce_v2() {
	assert_match "$(UCX_LOG_LEVEL=debug ucx_info -e -u t -P inter)" \
		"using gid_index $(gid_index 1 v2)"$'\n'
}

export UCX_CONFIG_DIR=$settings
rdma dev set "$(rdmadev 2)" netns ns2 || exit

check "UCX fails with its default settings" fails_by_default
[[ $QEDR_PROVIDER == stock ]] || check "UCX finds the RoCE v2 GID" speaks_roce_v2
check "ucx_perftest sends short messages" perftest tag_lat 8 200
check "ucx_perftest sends long messages" perftest tag_bw 262144 8
check "ucx_perftest puts" perftest ucp_put_bw 65536 32
check "ucx_perftest gets" perftest ucp_get 65536 32
check "io_demo reads and writes checked data" checked_io
check "four MPI ranks exchange checked messages of up to 1 MiB" four_ranks
finish
