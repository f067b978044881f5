#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: cm.sh [--switches] [QEDR_CM_ARGUMENT...]
# The qedr_cm selftest between two adapters; with --switches, once for each
# other way in which firmware might manage connections.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

CHECK_TIMEOUT=900
! is_soak || CHECK_TIMEOUT=7200

between_adapters() {
	defer model iwarp 1 clear
	mark_log
	selftest qedr_cm -p "$(rdmadev 2)" -n ns2 "$@"
	assert_eq "$(logged_times 'QP [0-9]+, peer ')" 0 "warnings about a user's connections"
}

# with_switch NAME VALUE DEFAULT [ARGUMENT...]
with_switch() {
	model set "$1" "$2"
	defer model set "$1" "$3"
	between_adapters "${@:4}"
}

watch_unloads
if [[ ${1-} == --switches ]]; then
	shift
	while read -r name value default; do
		check_ktap "$name $value" with_switch "$name" "$value" "$default" "$@"
	done <<-END
		iwarp-rtr send write
		iwarp-rtr read write
		iwarp-passive-complete after-reply after-rtr
		iwarp-error-close firmware mixed
		iwarp-error-close driver mixed
		iwarp-closing-disconnect on off
	END
else
	check_ktap qedr_cm between_adapters "$@"
fi
check "everything is returned" unloads_cleanly
finish
