# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Prepares a guest for bench.py: both adapters in one namespace, and an NVMe-oF target.

tests=$(dirname "${BASH_SOURCE[0]}")/..
# shellcheck source=tests/guest/nvmeof.sh
. "$tests/guest/nvmeof.sh"

if [[ $(</sys/module/ib_core/parameters/netns_mode) != N ]] || ! hash storm-user; then
	echo "${0##*/}: boot with --append ib_core.netns_mode=0 --build tests/storm/user" >&2
	exit 2
fi
# The DMA checker would fall silent after a report that stock qed is allowed.
[[ ! -d /sys/kernel/debug/dma-api ]] || echo 1 >/sys/kernel/debug/dma-api/all_errors
crosslink_up 2
modprobe -a nvme-rdma 8021q
# A host that has lost its target waits this long for the answer to its goodbye.
echo 20 >/sys/module/nvme_core/parameters/admin_timeout
nvmeof_target_up "$FAR_ADDR"
export NVME_NQN NVME_PORT NVME_SUBSYSTEM NEAR_ADDR FAR_ADDR
export PYTHONPATH=$tests/storm:$tests/guest

# A program with a thread that is stuck in the kernel never ends, so a failure is signalled.
run_bench() {
	trap 'exit 1' USR1
	python3 "$@" &
	wait $!
}
