#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Builds Debian's perftest with patches/perftest, and runs guest.sh on both protocols.
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/build.sh
. "$TOP/scripts/lib/build.sh"
set -eo pipefail

HERE=tests/provider/perftest
tarballs=(/usr/src/perftest/perftest_*.orig.tar.*)
programs=(ib_{send,write,read,atomic}_bw ib_write_lat)

build_perftest() {
	cd "$SNAPSHOT" || return
	gcc -Wall -Werror -D_GNU_SOURCE -shared -fPIC -o "$1/count.so" $HERE/count.c
	mkdir source
	tar -xf "${tarballs[-1]}" --no-same-owner --strip-components=1 -C source
	cat patches/perftest/*.patch | patch -d source -p1
	cd source || return
	WARNINGS=no-obsolete ./autogen.sh
	./configure CFLAGS=-O0
	make "${programs[@]}"
	cp "${programs[@]}" "$1"
}

snapshot patches/perftest $HERE/count.c
product perftest "Building perftest" \
	"${tarballs[-1]} ${programs[*]} $(declare -f build_perftest) $SNAPSHOT_ID" build_perftest

mkdir -p "$TOP/build/perftest"
cp "$PRODUCT"/{count.so,ib_*} "$TOP/build/perftest"
"$TOP/scripts/vm" --provider new --adapter roce --adapter roce --adapter iwarp --adapter iwarp \
	--timeout 900 ${QEDR_LOGS:+--logs "$QEDR_LOGS/guest"} -- \
	"$TOP/$HERE/guest.sh" "$TOP/build/perftest"
