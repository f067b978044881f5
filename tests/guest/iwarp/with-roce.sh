#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Adapters 1 and 2 run iWARP while adapters 3 and 4 run RoCE.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

MESSAGES=5
MESSAGE_BYTES=60000

side_by_side() {
	local roce iwarp kind

	next_port
	(port=$((port + 5)) && run_rping 3 4) &
	roce=$!
	run_rping 1 2 &
	iwarp=$!
	wait "$roce"
	wait "$iwarp"
	for kind in roce iwarp; do
		assert_ge "$(model_stat wire "${kind}_payload")" $((2 * MESSAGE_BYTES * MESSAGES)) "$kind payload"
	done
}

check "RoCE and iWARP side by side" side_by_side
finish
