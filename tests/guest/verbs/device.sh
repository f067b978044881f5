#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The driver that was asked for is loaded, and each adapter looks like a card.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

driver_is_the_chosen_one() {
	local file=$QEDR_MODULE loaded

	if is_stock; then
		file=$(modinfo -n qedr)
		assert_eq "$QEDR_MODULE" "" "our module"
	fi
	loaded=$(od -An -tx1 -j16 /sys/module/qedr/notes/.note.gnu.build-id | tr -d ' \n')
	assert_match "$(readelf -n "$file")" "Build ID: $loaded" "the loaded module"
}

# has_limits END NAME=VALUE...
has_limits() {
	local info limit

	info=$(ibv_devinfo -v -d "$(rdmadev "$1")")
	assert_match "$info" PORT_ACTIVE
	for limit in "${@:2}"; do
		assert_eq "$(awk -v name="${limit%=*}:" '$1 == name { print $2; exit }' <<<"$info")" \
			"${limit#*=}" "${limit%=*}"
	done
}

check "the $QEDR_DRIVER driver is loaded" driver_is_the_chosen_one

# qed derives these from the adapter's resources; the values are real cards'.
end=0
for kind in $QEDR_ADAPTERS; do
	case $kind in
	roce) limits=(max_qp=8568 max_cq=17136 max_mr=131070 max_sge=4 max_qp_rd_atom=32) ;;
	iwarp) limits=(max_qp=7936 max_cq=7936 max_srq=8192 max_qp_wr=32767) ;;
	esac
	end=$((end + 1))
	check "adapter $end has the limits of a card on $kind" has_limits $end "${limits[@]}"
done
finish
