#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every counter of every adapter can be read, is in the manual, and has code that moves it.
# Comes before any traffic.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

MANUAL=$GUEST_TESTS/../../Documentation/infiniband/qedr.rst
DRIVER=$GUEST_TESTS/../../drivers/infiniband/hw/qedr

every_file_reads() {
	local port file value manual

	port=$(port_dir "$1")
	manual=$(<"$MANUAL")
	for file in "$port"/counters/* "$port"/hw_counters/*; do
		read -r value <"$file"
		assert_match "$value" '^[0-9]+$' "$file"
		[[ $manual == *"\`\`${file##*/}\`\`"* ]] || fail "the manual lacks ${file##*/}"
	done
}

nothing_counted_yet() {
	local file value

	for file in "$(port_dir "$1")"/{,hw_}counters/*; do
		[[ ${file##*/} != @(active_*|max_*|completed_cmds|cmd_*_usecs|lifespan) ]] || continue
		read -r value <"$file"
		assert_eq "$value" 0 "$file"
	done
}

identifies_itself() {
	local device pci protocol=RoCE

	pci=/sys/bus/pci/devices/$(pcidev "$1")
	device=/sys/class/infiniband/$(rdmadev "$1")
	[[ $2 == roce ]] || protocol=iWARP
	assert_eq "$(<"$device/hca_type")" "FastLinQ QL$(cut -c3- "$pci/device") $protocol" hca_type
	assert_match "$(ibv_devinfo -d "${device##*/}")" "hw_ver:[[:space:]]+$(<"$device/hw_rev")"$'\n' hw_rev
}

# Only the manual can excuse a counter, by telling its readers.
can_move() {
	local excused idle

	# shellcheck disable=SC2016
	excused=$(sed -nE 's/^``(\w+)`` +Always 0: .*/\1/p' "$MANUAL")
	idle=$(python3 -IS "$(dirname "$0")/idle_counters.py" "$DRIVER" /sys/class/infiniband/qedr*/ports/1)
	assert_eq "$idle" "$excused" "counters that nothing moves"
}

firmware_counters_follow_qed() {
	local own=retransmits other=tcp_fast_retransmits present=()

	[[ $2 == roce ]] || own=tcp_fast_retransmits other=retransmits
	cd "$(port_dir "$1")/hw_counters" || return
	for name in tx_bytes "$own" "$other"; do
		[[ ! -e $name ]] || present+=("$name")
	done
	if [[ $QEDR_QED == patched ]]; then
		assert_eq "${present[*]}" "tx_bytes $own"
	else
		assert_eq "${present[*]}" ""
	fi
}

use_follows_firmware() {
	local shown

	shown=$(rdma statistic show link "$(rdmadev "$1")/1")
	assert_match "$shown" " active_cqs $(model_stat "$1" cqs) "
	assert_match "$shown" " completed_cmds [1-9]"
	assert_match "$shown" " max_qps [1-9]"
}

end=0
for protocol in $QEDR_ADAPTERS; do
	end=$((end + 1))
	check "$protocol $end: every counter reads and is documented" every_file_reads "$end"
	check "$protocol $end: an idle port has counted nothing" nothing_counted_yet "$end"
	check "$protocol $end: hca_type and hw_rev" identifies_itself "$end" "$protocol"
	check "$protocol $end: firmware's counters with $QEDR_QED qed" \
		firmware_counters_follow_qed "$end" "$protocol"
	check "$protocol $end: rdma statistic" use_follows_firmware "$end"
done
check "every counter has code that moves it" can_move
finish
