#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Adapter 1 announces completions on MSI-X vectors that qedr has handlers for.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

handled_vectors() {
	local irq

	for irq in "/sys/bus/pci/devices/$(pcidev 1)/msi_irqs"/*; do
		irq=/sys/kernel/irq/${irq##*/}
		[[ $(<"$irq/actions") != qedr* ]] || cat "$irq/hwirq"
	done | sort -n | paste -sd ' '
}

announced_or_ended() {
	(($(model_stat 1 cnq_entries) > $1)) || exited "$CLIENT"
}

# A driver that listens elsewhere would leave rping asleep, so look before waiting for that.
heard() {
	local before raised handled vector

	before=$(model_stat 1 cnq_entries)
	rping_server
	rping_client -C 3
	wait_for 30 announced_or_ended "$before"
	raised=$(model_stat 1 cnq_vectors)
	assert_ge "$raised" 1 "the mask of raised vectors"
	handled=$(handled_vectors)
	for ((vector = 0; raised >> vector; vector++)); do
		((raised >> vector & 1)) || continue
		[[ " $handled " == *" $vector "* ]] ||
			fail "a CNQ raised vector $vector, but qedr listens on $handled"
	done
	ends_within 30 "$CLIENT"
}

check "qedr listens where completions are announced" heard
finish
