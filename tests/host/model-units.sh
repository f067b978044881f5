#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The model's unit tests, under ASan and UBSan.
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/kernel.sh
. "$TOP/scripts/lib/kernel.sh"
need_source
# shellcheck source=tests/ktap.sh
. "$TOP/tests/ktap.sh"

CHECK_TIMEOUT=900
export CMOCKA_MESSAGE_OUTPUT=TAP

for file in "$TOP"/tools/testing/fastlinq/tests/*_test.c; do
	name=$(basename "$file" _test.c)
	check_ktap "$name" make -s -C "$TOP/tools/testing/fastlinq" \
		O="$TOP/build/model-units-$KSRC_ID" KSRC="$KSRC" "test-$name"
done
finish
