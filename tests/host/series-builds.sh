#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: series-builds.sh patches|configs|clang|arm64|s390|docs|boot...
# The series in a whole kernel tree, as the kernel's submit checklist asks.
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/kernel.sh
. "$TOP/scripts/lib/kernel.sh"
# shellcheck source=scripts/lib/series.sh
. "$TOP/scripts/lib/series.sh"
# shellcheck source=tests/ktap.sh
. "$TOP/tests/ktap.sh"

CHECK_TIMEOUT=7200
DRIVER=drivers/infiniband/hw/qedr
MAX_FRAME=1024
target=()

kmake() {
	make -s -C "$tree" O="$out" -j"$BUILD_JOBS" "${target[@]}" "$@"
}

# configure SETTING...: the smallest kernel that can have the driver, and these.
configure() {
	local setting

	kmake tinyconfig >/dev/null
	set -- 64BIT=y SMP=y PCI=y MMU=y PRINTK=y MODULES=y NET=y INET=y NETDEVICES=y ETHERNET=y \
		NET_VENDOR_QLOGIC=y QED=y QEDE=y INFINIBAND=y INFINIBAND_USER_ACCESS=y \
		CC_OPTIMIZE_FOR_PERFORMANCE=y FRAME_WARN="$MAX_FRAME" "$@"
	printf 'CONFIG_%s\n' "$@" >"$out/wanted"
	(cd "$out" && "$tree/scripts/kconfig/merge_config.sh" -m .config wanted) >/dev/null
	kmake olddefconfig
	for setting; do
		case $setting in
		*=n) assert_fails grep "^CONFIG_${setting%=n}=" "$out/.config" ;;
		*) grep -qx "CONFIG_$setting" "$out/.config" || fail "cannot set $setting" ;;
		esac
	done
	kmake modules_prepare
}

compiles_silently() {
	assert_eq "$(kmake W=1 "$DRIVER/" 2>&1)" "" "what the compiler said"
}

# Every qedr_ symbol that the driver's objects use, one of them defines.
links() {
	local objects

	mapfile -t objects < <(find "$out/$DRIVER" -name qedr.o -o -name qedr_kunit.o)
	assert_ge "${#objects[@]}" 1 modules
	assert_eq "$(comm -23 <(nm -ju "${objects[@]}" | grep qedr_ | sort -u) \
		<(nm -jU "${objects[@]}" | sort -u))" "" "undefined symbols"
}

builds_with() {
	configure "$@"
	compiles_silently
	[[ " $* " != *" INFINIBAND_QEDR=m "* ]] || links
}

builds_at() {
	git -C "$tree" checkout -q "$1"
	defer git -C "$tree" checkout -q main
	if [[ ! -d $tree/$DRIVER ]]; then
		kmake olddefconfig
		assert_fails grep QEDR "$out/.config"
		kmake drivers/infiniband/hw/
		return
	fi
	builds_with INFINIBAND_QEDR=m KUNIT=m INFINIBAND_QEDR_KUNIT_TEST=m
}

is_left_out() {
	configure INFINIBAND_QEDR=n
	rm -rf "${out:?}/$DRIVER"
	kmake drivers/infiniband/hw/
	assert_fails test -e "$out/$DRIVER"
}

cross_builds_with() {
	target=(ARCH="$1" CROSS_COMPILE="$2-linux-gnu-")
	out+=-$1
	configure INFINIBAND_QEDR=m "${@:3}"
	compiles_silently
}

builds_with_clang() {
	target=(CC=clang HOSTCC=gcc)
	out+=-clang
	builds_with INFINIBAND_QEDR=m
}

# The kernel's own Sphinx set-up takes an hour, and these pages use none of it.
pages_build() {
	local pages=$out-pages

	mkdir -p "$pages"
	cp "$tree"/Documentation/infiniband/*.rst "$pages"
	sphinx-build -q -W -C -b html "$pages" "$pages/html"
	grep -q qedr "$pages/html/index.html"
}

boots_and_pings() {
	local unwanted='KASAN|UBSAN|PROVE_LOCKING|KMEMLEAK|KUNIT|FAIL|FAULT_INJ|NFS|SUNRPC|CIFS|NVME|'

	# The debug kernel without its checkers and storage, which take most of its time to build.
	unwanted+='SCSI|_SD=|ISER|TARGET|TCM|EXT4|IO_URING|BRIDGE|RXE|SIW|IOMMU|IRQ_REMAP|HUGE'
	out+=-boot
	mkdir -p "$out"
	grep -Ev "^CONFIG_\w*($unwanted)" "$TOP/scripts/debug.config" >"$out/wanted"
	configure_kernel "$tree" "$out" "$out/wanted"
	kmake bzImage modules
	test -f "$out/fs/smb/smbdirect/smbdirect.ko"
	# "stock" is the kernel's own qedr.  Only the new one has tracepoints.
	# shellcheck disable=SC2016
	"$TOP/scripts/vm" --kernel-build "$out" --driver stock -- bash -ec '
		test -d /sys/kernel/tracing/events/qedr
		test -z "$(</sys/module/qedr/taint)"
		tests/guest/traffic.sh --brief 1:2:v2'
}

need_source
tree=$CACHE/workshops/series/linux out=$CACHE/workshops/series/out
lock "$CACHE/workshops/series.lock" "building the series"
mkdir -p "$out"
whole_tree "$tree"
"$TOP/scripts/apply-series" "$tree" qed smb >/dev/null || exit

for what; do
	case $what in
	patches)
		while read -r commit subject; do
			check "builds after: $subject" builds_at "$commit"
		done < <(git -C "$tree" log --reverse --format='%h %s' --grep='^RDMA/qedr: ')
		;;
	configs)
		check "built in, with frames under $MAX_FRAME bytes" builds_with INFINIBAND_QEDR=y IPV6=y
		check "as a module, without IPv6" builds_with INFINIBAND_QEDR=m IPV6=n
		check "switched off" is_left_out
		;;
	clang) check "with clang" builds_with_clang ;;
	arm64) check "for arm64 with 64 KiB pages" cross_builds_with arm64 aarch64 ARM64_64K_PAGES=y ;;
	s390) check "for big-endian s390x" cross_builds_with s390 s390x ;;
	docs) check "the manual builds under Sphinx" pages_build ;;
	boot) check "a kernel built from the series boots and runs rping" boots_and_pings ;;
	*) die "unknown build '$what'" ;;
	esac
done
finish
