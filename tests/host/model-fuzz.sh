#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The model's parsers under libFuzzer, for FUZZ_SECONDS each.
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/kernel.sh
. "$TOP/scripts/lib/kernel.sh"
need_source
# shellcheck source=tests/ktap.sh
. "$TOP/tests/ktap.sh"

: "${FUZZ_SECONDS:=120}"
CHECK_TIMEOUT=$((FUZZ_SECONDS + 900))

for file in "$TOP"/tools/testing/fastlinq/fuzz/*_fuzz.c; do
	name=$(basename "$file" _fuzz.c)
	check "$name" make -s -C "$TOP/tools/testing/fastlinq" O="$TOP/build/model-fuzz-$KSRC_ID" \
		KSRC="$KSRC" FUZZ_SECONDS="$FUZZ_SECONDS" "fuzz-$name"
done
finish
