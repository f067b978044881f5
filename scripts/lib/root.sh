# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The private Debian root: making it and adding packages to it.
#
# Root and ordinary users take the same path.  mmdebstrap only unpacks; dpkg
# then runs under bubblewrap and fakeroot.  That needs no subordinate ids, and
# every file in the cache belongs to the user.

INSTALLED=$ROOT/var/lib/qedr-packages

# Options that make the caller uid 0 in the sandbox.
AS_ROOT=()
((EUID == 0)) || AS_ROOT=(--unshare-user --uid 0 --gid 0)

need_host_tools() {
	local missing=() sudo=()

	command -v bwrap >/dev/null || missing+=(bubblewrap)
	if [[ ! -e $ROOT/.complete ]]; then
		command -v mmdebstrap >/dev/null || missing+=(mmdebstrap)
		[[ -e /usr/share/keyrings/debian-archive-keyring.gpg ]] || missing+=(debian-archive-keyring)
	fi
	((${#missing[@]})) || return 0

	((EUID == 0)) || sudo=(sudo -n)
	if ! command -v apt-get >/dev/null || ! "${sudo[@]}" true 2>/dev/null; then
		die "missing ${missing[*]}: run 'sudo apt-get install ${missing[*]}'"
	fi
	# Some other source of the host's may be broken without harm.
	"${sudo[@]}" apt-get update >/dev/null 2>&1 || true
	step "Installing ${missing[*]} on the host" "$CACHE/host.log" "${sudo[@]}" \
		apt-get install -y --no-install-recommends -o DPkg::Lock::Timeout=600 "${missing[@]}"
}

need_sandbox() {
	local error

	error=$(bwrap "${AS_ROOT[@]}" --unshare-pid --ro-bind / / --proc /proc true 2>&1) ||
		die "bubblewrap cannot make a sandbox ($error): allow user namespaces, or run as root"
}

# Run a command that changes the root.
administer() {
	bwrap "${AS_ROOT[@]}" --unshare-pid --unshare-ipc --die-with-parent \
		--bind "$ROOT" / --dev /dev --proc /proc --tmpfs /tmp --chdir / \
		--ro-bind-try /etc/resolv.conf /etc/resolv.conf \
		--ro-bind-try /etc/hosts /etc/hosts \
		/usr/bin/env -i PATH=/usr/sbin:/usr/bin LC_ALL=C.UTF-8 \
		${http_proxy:+"http_proxy=$http_proxy"} ${https_proxy:+"https_proxy=$https_proxy"} \
		DEBIAN_FRONTEND=noninteractive INITRD=No FAKEROOTDONTTRYCHOWN=1 \
		fakeroot-sysv "$@"
}

configure_root() {
	local main

	main=$(grep -m1 "^deb .* $SUITE " "$ROOT/etc/apt/sources.list")
	echo "${main/ $SUITE / $SUITE-backports }" >>"$ROOT/etc/apt/sources.list"
	cat >"$ROOT/etc/apt/apt.conf.d/qedr" <<-END
		APT::Install-Recommends "false";
		APT::Sandbox::User "root";
		APT::Update::Error-Mode "any";
		Acquire::Languages "none";
		Acquire::Retries "3";
		Dpkg::Use-Pty "false";
	END
	cat >"$ROOT/etc/apt/preferences.d/qedr" <<-END
		Explanation: vfio-user-pci needs a QEMU later than 10.1.0.
		Package: src:qemu src:seabios
		Pin: release n=$SUITE-backports
		Pin-Priority: 990
	END
	printf '%s\n' force-unsafe-io 'path-exclude=/usr/share/locale/*' \
		>"$ROOT/etc/dpkg/dpkg.cfg.d/qedr"
	# No package may start a service.
	printf '#!/bin/sh\nexit 101\n' >"$ROOT/usr/sbin/policy-rc.d"
	chmod +x "$ROOT/usr/sbin/policy-rc.d"
	touch "$INSTALLED"
}

bootstrap_root() {
	rm -rf "$ROOT"
	mmdebstrap --verbose --mode=chrootless --variant=extract --architectures=amd64 \
		--skip=check/chrootless,cleanup,essential/unlink \
		--components=main,non-free-firmware \
		--include='?essential' --include=apt,mawk,fakeroot,ca-certificates \
		"$SUITE" "$ROOT" ${QEDR_MIRROR:+"$QEDR_MIRROR"}
	rm -f "$ROOT"/etc/apt/apt.conf.d/*mmdebstrap
	configure_root
	# base-files cannot be set up before there are users and an awk.
	administer sh -ec 'cd /var/cache/apt/archives
		dpkg --install --force-depends base-passwd_*.deb mawk_*.deb
		dpkg --install --force-depends ./*.deb'
}

# Print the package for a list entry: itself, or the newest match of a pattern.
resolve_package() {
	local name

	[[ $1 == *'*'* ]] || { echo "$1"; return; }
	# shellcheck disable=SC2053
	administer apt-cache pkgnames "${1%%\**}" | sort -rV | while read -r name; do
		[[ $name != $1 ]] || echo "$name"
	done | sed -n 1p | grep . || { say "Debian has no package like $1"; return 1; }
}

# fetch_source NAME: a source package's upstream tarball, into /usr/src/NAME.
# The index is a passing one, so that the root's own sources stay as they are.
fetch_source() {
	local folder=/usr/src/$1 mirror

	mirror=$(sed -n "s/^deb \(.*\) $SUITE .*/\1/p; T; q" "$ROOT/etc/apt/sources.list")
	rm -rf "$ROOT$folder"
	mkdir -p "$ROOT$folder"
	administer sh -ec "mkdir -p /tmp/lists/partial
		echo 'deb-src $mirror $SUITE main' >/tmp/sources.list
		set -- -o Dir::Etc::SourceList=/tmp/sources.list -o Dir::State::Lists=/tmp/lists \
			-o Dir::Cache=/tmp
		cd $folder
		apt-get \"\$@\" update
		apt-get \"\$@\" source --download-only --tar-only $1"
}

# fetch_aside PART:SUITE[:NAME]: put packages of any Debian release into OTHER_KERNELS.
# They are not installed, so neither apt nor DKMS knows of them.
fetch_aside() {
	local words

	IFS=: read -ra words <<<"$1"
	administer bash -c "$(<"$TOP/scripts/lib/fetch-aside")" fetch-aside "$OTHER_KERNELS" "$SUITE" \
		"${words[@]}"
}

install_packages() {
	local entry names=()

	administer apt-get update
	# Finish whatever an interrupted run left half done.
	administer dpkg --configure --pending || true
	administer apt-get install -y --fix-broken
	for entry; do
		case $entry in
		src:*) fetch_source "${entry#src:}" ;;
		linux:* | deb:*) fetch_aside "${entry#linux:}" ;;
		*) names+=("$(resolve_package "$entry")") ;;
		esac
	done
	administer apt-get install -y --no-upgrade --no-remove "${names[@]}"
	administer apt-get clean
	printf '%s\n' "$@" >>"$INSTALLED"
}

# missing_packages LIST...: print the entries that have not been installed.
missing_packages() {
	sed -e 's/#.*//' -e "s/@SERIES@/$SERIES/" -e "s/@LTS_SERIES@/$LTS_SERIES/" \
		-e "s/@SUITE@/$SUITE/g" "$@" |
		tr -s ' \t' '\n' | grep . | sort -u | grep -vxFf "$INSTALLED" || true
}

# ensure_root LIST...: packages are only ever added, as checkouts share the root.
ensure_root() {
	local missing

	mkdir -p "$CACHE" 2>/dev/null || die "cannot make $CACHE: set QEDR_CACHE to a writable folder"
	need_host_tools
	[[ -e $ROOT/.complete ]] || need_sandbox
	cached "$ROOT" "Making a Debian $SUITE root in $ROOT" bootstrap_root
	[[ $(missing_packages "$@") ]] || return 0
	(
		lock "$ROOT.lock" "installing packages"
		mapfile -t missing < <(missing_packages "$@")
		((${#missing[@]})) || exit 0
		step "Installing ${#missing[@]} packages and what they need" \
			"$CACHE/packages.log" install_packages "${missing[@]}"
	)
}
