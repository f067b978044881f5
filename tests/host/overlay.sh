# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# An owner's host, for the tests of the packages: an overlay of the root with one kernel.
# apt, dpkg and DKMS change it at native speed, and a guest can then boot it.

# shellcheck source=scripts/lib/common.sh
. scripts/lib/common.sh
# shellcheck source=scripts/lib/kernel.sh
. scripts/lib/kernel.sh
# shellcheck source=scripts/lib/build.sh
. scripts/lib/build.sh

OVERLAY=$(mktemp -d "$CACHE/overlay.XXXXXX")
mkdir "$OVERLAY"/{upper,work,packages}
defer rm -rf "$OVERLAY"
defer chmod -R u+rwX "$OVERLAY"

# depmod unpacks every module at each step of DKMS, so the host has few.
HOST_MODULES='^kernel/(arch|crypto|lib)/|/(qed[efir]|ib_uverbs|rdma_ucm|nvmet?-rdma|'
HOST_MODULES+='virtio_pci|virtio_console|9p|9pnet_virtio|overlay)[.]ko'

# on_host CMD...: a user namespace of its own keeps CMD from the real kernel's modules.
on_host() {
	bwrap --unshare-user --uid 0 --gid 0 --die-with-parent \
		--overlay-src "$ROOT" --overlay "$OVERLAY/upper" "$OVERLAY/work" / \
		--dev-bind /dev /dev --bind /proc /proc --bind /tmp /tmp --tmpfs /run --tmpfs /var/tmp \
		--bind "$CACHE" "$CACHE" --bind "$TOP" "$TOP" --bind "$QEDR_LOGS" "$QEDR_LOGS" \
		--setenv DEBIAN_FRONTEND noninteractive --chdir "$TOP" -- "$@"
}

# add_headers RELEASE BUILD_TREE
add_headers() {
	local build

	build=$(realpath "$2")
	on_host mkdir -p "/lib/modules/$1"
	on_host ln -s "$build" "/lib/modules/$1/build"
	on_host ln -s "${build%-amd64}-common" "/lib/modules/$1/source"
}

# Leave the host with no kernel but that of need_kernel.
make_host() {
	local modules=/lib/modules/$KRELEASE

	on_host sh -c 'rm -rf /lib/modules/* /boot/* /var/lib/man-db/auto-update'
	add_headers "$KRELEASE" "$KDIR"
	{ modules_matching "$HOST_MODULES"; printf 'modules.%s\n' order builtin{,.modinfo}; } |
		on_host env -C "$ROOT$KMODULES" xargs cp --parents -t "$modules"
	on_host cp "$ROOT$KIMAGE" "/boot/vmlinuz-$KRELEASE"
	on_host cp "$KDIR/.config" "/boot/config-$KRELEASE"
	on_host depmod "$KRELEASE"
	[[ $KRELEASE != 6.1.* ]] || on_host dpkg --install "$OTHER_KERNELS"/debs/bookworm/dkms_*.deb
}

# build_packages REVISION TARGET...: from a clone that is gone before they are installed.
build_packages() {
	local clone

	git cat-file -e "$1" || skip_case "this is not a git checkout with $1"
	clone=$(mktemp -d)
	git clone "file://$TOP" "$clone"
	git -C "$clone" checkout --quiet "$(git rev-parse "$1")"
	make -C "$clone" "${@:2}"
	cp "$clone"/build/*.deb "$OVERLAY/packages"
	rm -rf "$clone"
}

have_packages() {
	compgen -G "$OVERLAY/packages/*.deb" >/dev/null
}

install_package() {
	on_host apt-get install --yes "$OVERLAY/packages/$1"_*.deb
}

# Print a digest of the host's modules, and of what modprobe knows of them.
host_modules() {
	on_host env -C "/lib/modules/$KRELEASE" \
		find . -type f \( ! -name 'modules.*' -o -name modules.dep \) -exec sha256sum {} + |
		sort | digest
}

# boot_host KERNEL VM_OPTION... -- CMD...
boot_host() {
	local logs

	logs=$(mktemp -d "$QEDR_LOGS/guest-XXX")
	on_host scripts/vm --installed --logs "$logs" --kernel "$@"
}
