# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The kernel source, and the kernels that a guest can run.  Runs in the build environment.

BUILD_JOBS=${JOBS:-$(nproc)}

unpack_source() {
	xz -T0 -dc "$1" | tar -x --no-same-owner --strip-components=1 -C "$2"
}

# Set KSRC to the kernel source, and KSRC_ID to what tells it from any other.
need_source() {
	local version

	if [[ ${QEDR_KSRC-} ]]; then
		KSRC=$QEDR_KSRC
		KSRC_ID=$(find "$KSRC" -name .git -prune -o -type f -printf '%p %T@\n' | digest)
		return
	fi
	version=$(dpkg-query -Wf '${Version}' "linux-source-$SERIES")
	KSRC_ID=${version//[^0-9a-z.]/-}
	KSRC=$CACHE/linux-$KSRC_ID
	cached "$KSRC" "Unpacking the source of Linux ${version%%-*}" \
		unpack_source "/usr/src/linux-source-$SERIES.tar.xz"
}

# configure_kernel SOURCE OUTPUT FRAGMENT: tinyconfig, and all that FRAGMENT sets.
configure_kernel() {
	local lost

	make -C "$1" O="$2" tinyconfig
	(cd "$2" && "$1/scripts/kconfig/merge_config.sh" -m .config "$3") >/dev/null
	make -C "$1" O="$2" olddefconfig
	lost=$(grep '^CONFIG_' "$3" | grep -vxFf "$2/.config") || return 0
	say "This kernel does not accept:" "$lost"
	return 1
}

# build_kernel FRAGMENT DIR
build_kernel() {
	export KBUILD_BUILD_USER=qedr KBUILD_BUILD_HOST=qedr
	configure_kernel "$KSRC" "$2/build" "$1"
	make -C "$2/build" -j"$BUILD_JOBS" bzImage modules
	make -C "$2/build" INSTALL_MOD_PATH="$2" INSTALL_MOD_STRIP=1 modules_install
}

install_own_modules() {
	make -C "$OWN_KERNEL" INSTALL_MOD_PATH="$1" INSTALL_MOD_STRIP=1 modules_install
}

# use_built_kernel BUILD_TREE MODULES_PREFIX
use_built_kernel() {
	KDIR=$1
	KRELEASE=$(<"$KDIR/include/config/kernel.release")
	KIMAGE=$KDIR/arch/x86/boot/bzImage
	KMODULES=$2/lib/modules/$KRELEASE
}

# Print the release of the newest installed Debian kernel of series $1.
debian_release() {
	find /lib/modules -maxdepth 1 -name "$1.*" -printf '%f\n' | sort -V | tail -n 1
}

# need_fetched FILE LIST: nothing can be installed from inside the environment.
need_fetched() {
	[[ -e $1 ]] || die "there is no $1: start from outside, with scripts/enter --with $2"
}

# need_kernel NAME: set KRELEASE, KIMAGE, KMODULES, KDIR (its build tree) and KERNEL_ID.
need_kernel() {
	local dir=

	if [[ $1 == debug || $1 == kcsan ]]; then
		need_source
		KERNEL_ID=$1-$({ echo "$KSRC_ID"; grep CONFIG_ "$TOP/scripts/$1.config"; } | digest)
		dir=$CACHE/kernel-$KERNEL_ID
		cached "$dir" "Building the $1 kernel (once; up to half an hour on two cores)" \
			build_kernel "$TOP/scripts/$1.config"
		use_built_kernel "$dir/build" "$dir"
		return
	elif [[ $1 == own ]]; then
		KERNEL_ID=own-$(digest_files "$OWN_KERNEL/arch/x86/boot/bzImage")
		product modules "Installing the modules of $OWN_KERNEL" \
			"$KERNEL_ID $(find "$OWN_KERNEL" -name '*.ko' -printf '%p %T@\n')" install_own_modules
		use_built_kernel "$OWN_KERNEL" "$PRODUCT"
		return
	fi

	case $1 in
	distro) KRELEASE=$(debian_release "$SERIES") ;;
	lts) KRELEASE=$(debian_release "$LTS_SERIES") ;;
	6.1)
		dir=$OTHER_KERNELS/$1
		need_fetched "$dir/release" "linux-$1"
		KRELEASE=$(<"$dir/release") ;;
	*) die "unknown kernel '$1': use distro, lts, debug, 6.1 or kcsan" ;;
	esac
	KERNEL_ID=$KRELEASE
	KMODULES=$dir/lib/modules/$KRELEASE
	KDIR=$KMODULES/build
	KIMAGE=$KMODULES/vmlinuz.unsigned
	[[ -e $KIMAGE ]] || KIMAGE=$dir/boot/vmlinuz-$KRELEASE
}
