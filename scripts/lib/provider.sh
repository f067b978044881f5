# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# rdma-core's source, its private headers, and providers built on them.
# Runs in the build environment, after build.sh.

LIBIBVERBS=/usr/lib/x86_64-linux-gnu/libibverbs.so.1
LIBQEDR=/usr/lib/x86_64-linux-gnu/libibverbs/libqedr-rdmav34.so

# As Debian compiles libqedr, so that a comparison of the two is fair.
PROVIDER_CFLAGS=(-std=gnu11 -O2 -g -fPIC -DNDEBUG -D_FORTIFY_SOURCE=2 -fstack-protector-strong
		 -fstack-clash-protection -fcf-protection)

unpack_rdma_core() {
	tar -xf "$1" --no-same-owner --strip-components=1 -C "$2"
}

# Set RDMA_SRC to the source of the installed libibverbs, and RDMA_VERSION to its release.
need_rdma_source() {
	RDMA_VERSION=$(dpkg-query -Wf '${source:Upstream-Version}' libibverbs1)
	RDMA_SRC=$CACHE/rdma-core-$RDMA_VERSION
	cached "$RDMA_SRC" "Unpacking the source of rdma-core $RDMA_VERSION" \
		unpack_rdma_core /usr/src/rdma-core/rdma-core_"$RDMA_VERSION".orig.tar.?z
}

generate_rdma_headers() {
	local build

	build=$(mktemp -d -p /var/tmp)
	cmake -S "$RDMA_SRC" -B "$build" -DNO_PYVERBS=1 -DNO_MAN_PAGES=1 \
		-DENABLE_RESOLVE_NEIGH=0 -DENABLE_VALGRIND=0
	make -C "$build" kern-abi
	cp -rL "$build/include" "$1"
}

# Set RDMA_INCLUDE to a folder with <infiniband/driver.h> and all else that a provider includes.
need_rdma_headers() {
	need_rdma_source
	product rdma-headers "Generating the private headers of rdma-core $RDMA_VERSION" \
		"$RDMA_VERSION $(declare -f generate_rdma_headers)" generate_rdma_headers
	RDMA_INCLUDE=$PRODUCT/include
}

build_provider() {
	cd "$SNAPSHOT" || return
	gcc "${PROVIDER_CFLAGS[@]}" -Iinclude/uapi -I"$RDMA_INCLUDE" -ffile-prefix-map="$SNAPSHOT"=. \
		-shared -Wl,-z,defs,-z,relro,-z,now,--version-script="$RDMA_SRC/buildlib/provider.map" \
		-o "$1/${LIBQEDR##*/}" providers/qedr/*.c "$LIBIBVERBS"
}

# Set PROVIDER to our library, which can take the place of LIBQEDR.
need_provider() {
	need_rdma_headers
	snapshot providers/qedr include/uapi
	product provider "Building the provider" \
		"$RDMA_INCLUDE ${PROVIDER_CFLAGS[*]} $(declare -f build_provider) $SNAPSHOT_ID" build_provider
	PROVIDER=$PRODUCT/${LIBQEDR##*/}
}
