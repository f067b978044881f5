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

	mkdir -p "$out"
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

# visit COMMIT: until the next visit.  Files that stay the same keep their times.
visit() {
	git -C "$tree" checkout -q "$1"
}

# The folder of the driver that a user should get at this commit.
default_driver() {
	if git -C "$tree" merge-base --is-ancestor "$switch" HEAD; then
		echo "$DRIVER"
	else
		echo "$OLD_DRIVER"
	fi
}

# built_drivers MODULES_ORDER: the folders from which it lists a qedr module.
built_drivers() {
	sed -n 's|/qedr[.]o$||p' "$out/$1"
}

# A user's .config, carried from patch to patch, always makes one whole driver.
keeps_a_driver_at() {
	out+=-default
	visit "$1"
	if [[ $1 == "${commits[0]}" ]]; then
		configure INFINIBAND_QEDR=m
	else
		kmake olddefconfig
	fi
	kmake drivers/infiniband/hw/
	assert_eq "$(built_drivers drivers/infiniband/hw/modules.order)" "$(default_driver)" "the driver"
}

# The new driver and its KUnit suites, whether or not it is the default yet.
builds_at() {
	visit "$1"
	[[ $1 != "${commits[1]}" ]] || configure COMPILE_TEST=y INFINIBAND_QEDR=m \
		INFINIBAND_QEDR_NEW=y KUNIT=m INFINIBAND_QEDR_KUNIT_TEST=m
	compiles_silently
	links
}

selftests_build_at() {
	visit "$1"
	mkdir -p "$out-selftests"
	assert_eq "$(make -s -j"$BUILD_JOBS" -C "$tree/tools/testing/selftests/drivers/infiniband/qedr" \
		OUTPUT="$out-selftests" msg= 2>&1)" "" "what the compiler said"
}

old_driver_is_selectable() {
	out+=-default
	configure INFINIBAND_QEDR=m INFINIBAND_QEDR_NEW=n
	kmake drivers/infiniband/hw/
	assert_eq "$(built_drivers drivers/infiniband/hw/modules.order)" "$OLD_DRIVER" "the driver"
}

is_left_out() {
	configure INFINIBAND_QEDR=n
	rm -rf "${out:?}/$DRIVER" "${out:?}/$OLD_DRIVER"
	kmake drivers/infiniband/hw/
	assert_fails test -e "$out/$DRIVER"
	assert_fails test -e "$out/$OLD_DRIVER"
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

# All commits share one build folder, so only the first builds a whole kernel.
boots_and_pings_at() {
	local is_new=false
	local unwanted='KASAN|UBSAN|PROVE_LOCKING|KMEMLEAK|KUNIT|FAIL|FAULT_INJ|NFS|SUNRPC|CIFS|NVME|'

	# The debug kernel without its checkers and storage, which take most of its time to build.
	unwanted+='SCSI|_SD=|ISER|TARGET|TCM|EXT4|IO_URING|BRIDGE|RXE|SIW|IOMMU|IRQ_REMAP|HUGE'
	out+=-boot
	visit "$1"
	[[ $(default_driver) != "$DRIVER" ]] || is_new=true
	mkdir -p "$out"
	grep -Ev "^CONFIG_\w*($unwanted)" "$TOP/scripts/debug.config" >"$out/wanted"
	configure_kernel "$tree" "$out" "$out/wanted"
	kmake bzImage modules
	assert_eq "$(built_drivers modules.order)" "$(default_driver)" "the driver"
	test -f "$out/fs/smb/smbdirect/smbdirect.ko"
	# "stock" is the kernel's own qedr.  Only the new one has tracepoints.
	# shellcheck disable=SC2016
	"$TOP/scripts/vm" --kernel-build "$out" --driver stock --env "IS_NEW=$is_new" -- bash -ec '
		test "$(test -d /sys/kernel/tracing/events/qedr && echo true || echo false)" = "$IS_NEW"
		test -z "$(</sys/module/qedr/taint)"
		tests/guest/roce/traffic.sh --brief 1:2:v2'
}

subject() {
	git -C "$tree" log -1 --format=%s "$1"
}

need_source
tree=$CACHE/workshops/series/linux out=$CACHE/workshops/series/out
lock "$CACHE/workshops/series.lock" "building the series"
whole_tree "$tree"
"$TOP/scripts/apply-series" "$tree" qed smb >/dev/null || exit
mapfile -t commits < <(git -C "$tree" rev-list --reverse --grep='^RDMA/qedr: ' \
	--grep='^qed: let the RDMA driver ' main)
mapfile -t selftest_commits < <(git -C "$tree" rev-list --reverse --grep='^selftests/qedr: ' main)
switch=$(git -C "$tree" rev-list --grep='^RDMA/qedr: .* make it the default' main)
# Only these can change which driver a user gets.
mapfile -t choosing_commits < <(git -C "$tree" rev-list --reverse main --min-parents=1 -- \
	drivers/infiniband/{Kconfig,hw/Makefile} {"$DRIVER","$OLD_DRIVER"}/Kconfig)

for what; do
	visit main
	case $what in
	patches)
		for commit in "${commits[@]}"; do
			check "the default driver builds after: $(subject "$commit")" keeps_a_driver_at "$commit"
			[[ $commit == "${commits[0]}" ]] ||
				check "builds after: $(subject "$commit")" builds_at "$commit"
		done
		for commit in "${selftest_commits[@]}"; do
			check "builds after: $(subject "$commit")" selftests_build_at "$commit"
		done
		;;
	configs)
		check "built in, with frames under $MAX_FRAME bytes" builds_with INFINIBAND_QEDR=y IPV6=y
		check "as a module, without IPv6" builds_with INFINIBAND_QEDR=m IPV6=n
		check "the old driver instead" old_driver_is_selectable
		check "switched off" is_left_out
		;;
	clang) check "with clang" builds_with_clang ;;
	arm64) check "for arm64 with 64 KiB pages" cross_builds_with arm64 aarch64 ARM64_64K_PAGES=y ;;
	s390) check "for big-endian s390x" cross_builds_with s390 s390x ;;
	docs) check "the manual builds under Sphinx" pages_build ;;
	boot)
		for commit in "${choosing_commits[@]}" main; do
			check "boots and runs rping after: $(subject "$commit")" boots_and_pings_at "$commit"
		done
		;;
	*) die "unknown build '$what'" ;;
	esac
done
finish
