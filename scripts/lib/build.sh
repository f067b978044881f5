# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Builds what a guest needs.  Runs in the build environment, after need_kernel.
#
# A product is kept in the cache under a digest of its inputs and never changes,
# so a running guest is safe from edits.  It is made in a workshop that lasts,
# so a small change is a small build.

# product NAME TITLE KEY CMD...: set PRODUCT to the folder that "CMD... DIR" filled.
product() {
	PRODUCT=$CACHE/products/$1-$(digest <<<"$3")
	cached "$PRODUCT" "$2" "${@:4}"
	touch "$PRODUCT" "$PRODUCT.lock" "$PRODUCT.log"
}

prune_products() {
	find "$CACHE/products" -mindepth 1 -maxdepth 1 -mtime +14 -exec rm -rf {} +
}

# workshop DIR: set WORK to DIR, which is this (sub)shell's alone until it ends.
workshop() {
	WORK=$1
	mkdir -p "$WORK"
	exec 6>>"$WORK.lock"
	flock 6
	# What a killed compiler leaves behind would look up to date.
	find "$WORK" -name '*.o' -empty -delete
}

# sources PATH...: a digest of files and folders of the checkout.
sources() {
	(cd "$TOP" && digest_files "$@")
}

# snapshot PATH...: copy those parts of the checkout to SNAPSHOT, and set SNAPSHOT_ID.
# An edit during a build then cannot put a product under the wrong digest.
snapshot() {
	SNAPSHOT=/var/tmp/snapshot.$$
	rm -rf "$SNAPSHOT"
	mkdir "$SNAPSHOT"
	(cd "$TOP" && cp -rL --parents "$@" "$SNAPSHOT")
	SNAPSHOT_ID=$(cd "$SNAPSHOT" && digest_files .)
}

# kbuild DIR ARG...: build modules, without Debian's slow debugging information.
kbuild() {
	make -C "$KDIR" -j"$BUILD_JOBS" M="$1" CONFIG_DEBUG_INFO= CONFIG_DEBUG_INFO_BTF_MODULES= \
		"${@:2}" modules
}

build_model() {
	workshop "$TOP/build/model-$KSRC_ID"
	rsync -rc --delete "$SNAPSHOT/tools/testing/fastlinq/" "$WORK/source"
	make -C "$WORK/source" -j"$BUILD_JOBS" O="$WORK" KSRC="$KSRC"
	cp "$WORK/fastlinq" "$1"
}

need_model() {
	local files

	need_source
	mapfile -t files < <(cd "$TOP" && find tools/testing/fastlinq -mindepth 1 -type d \
		\( -name tests -o -name fuzz -o -name build \) -prune -o -type f -print)
	snapshot "${files[@]}"
	product model "Building the adapter model" "$KSRC_ID $SNAPSHOT_ID" build_model
	MODEL=$PRODUCT/fastlinq
}

# Print the snapshot's patches of the companion series $1, in order, with any that
# the driver's series and its follow-up have for the same subsystem.
series() {
	find "$SNAPSHOT/patches" -name '*.patch' ! -name '0000-*' | LC_ALL=C sort
}

# build_patched SERIES 'FOLDER...' DIR: those folders of the kernel, with a series applied.
build_patched() {
	local tree patch folders

	read -ra folders <<<"$2"
	workshop "$CACHE/workshops/$1-$KERNEL_ID-$KSRC_ID"
	tree=$(mktemp -d -p /var/tmp)
	(
		cd "$KSRC" || exit
		cp -r --parents "${folders[@]}" "$tree"
		series "$1" | xargs -d '\n' sed -n 's|^--- a/||p' | sort -u |
			xargs -r cp --parents -t "$tree"
	)
	while read -r patch; do
		patch -d "$tree" -p1 --batch --no-backup-if-mismatch -i "$patch"
	done < <(series "$1")
	mkdir -p "$tree/include"
	cat >"$tree/Kbuild" <<-END
		export LINUXINCLUDE := -I$WORK/include \$(LINUXINCLUDE)
		obj-m := ${folders[*]/%//}
	END
	rsync -rc --delete "$tree/include" "$WORK"
	rsync -rc "$tree/" "$WORK"
	kbuild "$WORK"
	find "$WORK" -name '*.ko' -exec cp -t "$3" {} +
	cp -r "$tree/include" "$3"
}

# need_patched SERIES FOLDER...
need_patched() {
	local files

	need_source
	mapfile -t files < <(cd "$TOP" && find patches -name "$1" -prune -print -o \
		-name "????-$1-*" -print)
	snapshot "${files[@]}"
	product "$1" "Building the modules that patches/$1 changes" \
		"$KERNEL_ID $KSRC_ID $(series "$1" | xargs -d '\n' cat)" build_patched "$1" "${*:2}"
}

# The stock qedr is rebuilt too, since the patches change qed's headers.  An older
# kernel of Debian's gets what the package would build.
need_patched_qed() {
	local stock=drivers/infiniband/hw/qedr

	if [[ $KERNEL_ID == "$KRELEASE" && $KRELEASE != "$SERIES".* ]]; then
		need_packaged_qed
		return
	fi
	need_source
	[[ ! -d $KSRC/${stock}_old ]] || stock+=_old
	need_patched qed drivers/net/ethernet/qlogic/{qed,qede} "$stock"
}

# build_driver QED_HEADERS KUNIT CFLAGS DIR
build_driver() {
	workshop "$TOP/build/qedr-$KERNEL_ID${1:+-patched}$3"
	"$SNAPSHOT/scripts/stage-driver" "$WORK"
	[[ -z $1 ]] || rsync -rc "$1/linux" "$WORK/include"
	find "$WORK" -name '*.ko' -delete
	kbuild "$WORK" CONFIG_INFINIBAND_QEDR_KUNIT_TEST="$2" KCFLAGS="$3"
	find "$WORK" -name '*.ko' -exec cp -t "$4" {} +
}

# need_driver QED_HEADERS KUNIT [CFLAG]: the first is patched qed's include folder or
# empty, the second "m" or empty.
need_driver() {
	local key

	snapshot drivers/infiniband/hw/qedr include/uapi compat scripts/stage-driver
	key="$KERNEL_ID $2${3-} $SNAPSHOT_ID"
	[[ -z $1 ]] || key+=$(cd "$1" && digest_files .)
	product qedr "Building qedr${2:+ and its KUnit suites} for $KRELEASE" "$key" \
		build_driver "$1" "$2" "${3-}"
}

SELFTESTS=tools/testing/selftests/drivers/infiniband/qedr

build_selftests() {
	workshop "$TOP/build/selftests-$KSRC_ID"
	rsync -rc --delete "$SNAPSHOT/" "$WORK/source"
	make -j"$BUILD_JOBS" -C "$WORK/source/$SELFTESTS" OUTPUT="$WORK" \
		SELFTESTS="$KSRC/tools/testing/selftests"
	find "$WORK" -maxdepth 1 -type f -executable -exec cp -t "$1" {} +
}

need_selftests() {
	need_source
	snapshot $SELFTESTS
	product selftests "Building the selftests" "$KSRC_ID $SNAPSHOT_ID" build_selftests
}

build_test_module() {
	workshop "$TOP/build/test-$KERNEL_ID/${1##*/}"
	rsync -rc "$SNAPSHOT/$1/" "$WORK"
	kbuild "$WORK"
	cp "$WORK"/*.ko "$2"
}

# need_test_module FOLDER: a folder of the checkout with a Kbuild file.
need_test_module() {
	snapshot "$1"
	product "${1##*/}" "Building ${1##*/} for $KRELEASE" "$KERNEL_ID $SNAPSHOT_ID" \
		build_test_module "$1"
}

build_test_programs() {
	make -C "$SNAPSHOT/$1" KSRC="$KSRC"
	find "$SNAPSHOT/$1" -maxdepth 1 -type f -executable -exec cp -t "$2" {} +
}

# need_test_programs FOLDER: a folder of the checkout with a Makefile, which may use
# the selftests' library.
need_test_programs() {
	need_source
	snapshot "$1" $SELFTESTS
	product programs "Building $1" "$SNAPSHOT_ID" build_test_programs "$1"
}

# Print the files of the modules that match the expression $1, each after those it needs.
modules_matching() {
	awk -v want="$1" '{ sub(/:/, "") } $1 ~ want {
		for (i = NF; i; i--) if (!seen[$i]++) print $i
	}' "$KMODULES/modules.dep"
}

# A guest gets every module but the drivers of hardware it cannot have.  They are
# unpacked here, where that is many times faster than under emulation.
GUEST_MODULES='^kernel/(arch|block|crypto|fs|kernel|lib|mm|net)/|^kernel/drivers/(block|nvme|target|'
GUEST_MODULES+='infiniband/(core|sw|ulp|hw/qedr(_old)?)|net/(bonding|ethernet/qlogic/qede?))/|'
GUEST_MODULES+='^kernel/drivers/(net/[^/]*$|scsi/(sd_mod|sg|iscsi_tcp)[.]|virtio/|char/virtio_console)'

unpack_modules() {
	local tree=$1/modules file

	rm -rf "$tree" "$1/initramfs"
	mkdir -p "$tree" "$1"/initramfs/{bin,dev,modules}
	modules_matching "$GUEST_MODULES" | (cd "$KMODULES" && xargs cp --parents -t "$tree")
	find "$tree" -name '*.xz' -print0 | xargs -0r -n 100 -P "$BUILD_JOBS" unxz
	cp "$KMODULES"/modules.{order,builtin,builtin.modinfo} "$tree"
	ln -s "$(realpath "$KDIR")" "$tree/build"

	cd "$1/initramfs" || return
	cp /usr/bin/busybox bin/
	cp "$TOP/scripts/guest/initramfs-init" init
	touch modules/order
	for file in $(modules_matching '/(virtio_pci|virtio_console|9p|9pnet_virtio|overlay)[.]ko'); do
		cp "$tree/${file%.xz}" modules/
		basename "$file" .xz >>modules/order
	done
	find . | cpio --quiet -o -H newc -R 0:0 >../initramfs.cpio
}

# Set PRODUCT to a folder with the kernel's modules/ and an initramfs.cpio.
need_boot_files() {
	local key="$KERNEL_ID${OWN_KERNEL:+ $KMODULES}${installed:+ installed} $GUEST_MODULES"

	key+=$(declare -f unpack_modules && sources scripts/guest/initramfs-init)
	product boot "Unpacking the modules of $KRELEASE" "$key" unpack_modules
}
