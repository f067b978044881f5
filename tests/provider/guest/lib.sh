# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For a guest built with provider and this folder.  Its adapters come in pairs, and
# the first of each is under test.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../guest/lib.sh"

read -ra protocols <<<"$QEDR_ADAPTERS"
# shellcheck disable=SC2034
mapfile -t ends < <(seq 1 2 ${#protocols[@]})

# cases new|stock END CASE...: run them with that provider on adapter END.
cases() {
	local peer=$(($2 + 1))

	on "$2" with-provider "$1" provider-test -d "$(rdmadev "$2")" -p "$(rdmadev $peer)" \
		-n ns$peer -i "$GUEST_TESTS/selftest-inject" "${@:3}"
}

protocol_of() {
	echo "${protocols[$1 - 1]}"
}
