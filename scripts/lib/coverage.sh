# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The driver and the provider, built to count for gcov; see docs/coverage.md.  Each product
# has the compiler's notes beside it.  Runs in the build environment, after provider.sh.

GCOV=tests/coverage/gcov
COUNTS=/run/coverage

# Both go without __always_inline, so that each branch of the source is one branch of the code.
COUNTING_CFLAGS=(-std=gnu11 -O0 -fPIC -DNDEBUG --coverage -fprofile-update=atomic
		 -D__always_inline__=__unused__)

# build_counting_driver QED_HEADERS KUNIT DIR
build_counting_driver() {
	workshop "$TOP/build/qedr-$KERNEL_ID${1:+-patched}-gcov"
	sed -i 's/\<__always_inline\>/inline/' "$SNAPSHOT"/drivers/infiniband/hw/qedr/*.[ch]
	"$SNAPSHOT/scripts/stage-driver" "$WORK"
	[[ -z $1 ]] || rsync -rc "$1/linux" "$WORK/include"
	rsync -rc "$SNAPSHOT/$GCOV" "$WORK"
	cat "$WORK/gcov/gcov.mk" >>"$WORK/Kbuild"
	find "$WORK" -name '*.ko' -delete
	# objtool takes the counters after a BUG() for dead code.
	kbuild "$WORK" CONFIG_INFINIBAND_QEDR_KUNIT_TEST="$2" KSRC="$KSRC" CONFIG_GCOV_KERNEL=1
	find "$WORK" \( -name '*.ko' -o -name '*.gcno' \) -exec cp -t "$3" {} +
}

# need_counting_driver QED_HEADERS KUNIT: as need_driver.
need_counting_driver() {
	local key

	need_source
	snapshot drivers/infiniband/hw/qedr include/uapi compat scripts/stage-driver $GCOV
	key="$KERNEL_ID $2 $SNAPSHOT_ID $(declare -f build_counting_driver)"
	[[ -z $1 ]] || key+=$(cd "$1" && digest_files .)
	product qedr-gcov "Building qedr for $KRELEASE and gcov" "$key" build_counting_driver "$1" "$2"
}

build_counting_provider() {
	cd "$SNAPSHOT" || return
	mkdir -p $COUNTS
	gcc "${COUNTING_CFLAGS[@]}" -dumpdir $COUNTS/ -Iinclude/uapi -I"$RDMA_INCLUDE" -shared \
		-o "$1/${LIBQEDR##*/}" providers/qedr/*.c "$LIBIBVERBS"
	mv $COUNTS/*.gcno "$1"
	gcc -O2 -fPIC -shared -DLIBQEDR="\"$LIBQEDR\"" -o "$1/exit.so" $GCOV/exit.c
}

# As need_provider.
need_counting_provider() {
	need_rdma_headers
	snapshot providers/qedr include/uapi $GCOV/exit.c
	product provider-gcov "Building the provider for gcov" \
		"$RDMA_INCLUDE ${COUNTING_CFLAGS[*]} $(declare -f build_counting_provider) $SNAPSHOT_ID" \
		build_counting_provider
	PROVIDER=$PRODUCT/${LIBQEDR##*/}
}
