# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What every host-side script needs: places, messages and the shared cache.

# The build environment's Debian release, and the kernel series that it installs.
SUITE=trixie
SERIES=7.3
LTS_SERIES=6.12

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
CACHE=$(realpath -m "${QEDR_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/qedr}")
ROOT=$CACHE/root-$SUITE
# In the root: a folder for each series that an optional list has fetched.
OTHER_KERNELS=/opt/linux

say() {
	printf '%s\n' "$*" >&2
}

die() {
	say "${0##*/}: $*"
	exit 2
}

# lock FILE WHAT: hold FILE's lock on descriptor 7 until this (sub)shell ends.
lock() {
	mkdir -p "${1%/*}"
	exec 7>>"$1"
	flock -n 7 && return
	say "Waiting for another run: $2"
	flock 7
}

# Pass input to the file $1, and show its latest line every quarter minute.
log_progress() {
	local line shown=$SECONDS start=$SECONDS

	while IFS= read -r line; do
		printf '%s\n' "$line"
		if ((SECONDS - shown >= 15)); then
			shown=$SECONDS
			say "  [$((SECONDS - start)) s] ${line:0:100}"
		fi
	done >"$1"
}

# Print what compilers and kbuild warned of in the log $1, with the source that they quote.
warnings_in() {
	awk '/^[^ ]+(:[0-9]+|[.]o): warning: |^WARNING: modpost/ { quoting = 1; print; next }
	     quoting && /^ +[0-9]* \|/ { print; next }
	     { quoting = 0 }' "$1"
}

# step TITLE LOG CMD...: run a long command, which stops at its first error.
# Never call this in a condition, where the shell would ignore those errors.
step() {
	local title=$1 log=$2 status

	shift 2
	say "$title"
	mkdir -p "${log%/*}"
	set +e
	(set -e; "$@") </dev/null 2>&1 | log_progress "$log"
	status=${PIPESTATUS[0]}
	set -e
	if ((status == 0)); then
		warnings_in "$log" >&2
		return
	fi

	if grep -qE 'Failed to fetch|Temporary failure resolving|have a Release file' "$log"; then
		die "cannot download from the Debian mirror: check the network," \
		    "http_proxy and QEDR_MIRROR (log: $log)"
	fi
	tail -n 40 "$log" >&2
	die "failed: $title (log: $log)"
}

# Print a short digest of standard input.
digest() {
	sha256sum | cut -c1-16
}

# digest_files PATH... [FIND_OPTION...]: a digest of the names and contents of files and folders.
digest_files() {
	find -L "$@" -type f -print0 | LC_ALL=C sort -z | xargs -0r sha256sum | digest
}

# cached DIR TITLE CMD...: unless DIR is complete, run "CMD... DIR" to fill it.
# CMD may find what an interrupted run left there.
cached() {
	local dir=$1 title=$2

	shift 2
	[[ -e $dir/.complete ]] && return
	(
		lock "$dir.lock" "$title"
		[[ -e $dir/.complete ]] && exit
		mkdir -p "$dir"
		step "$title" "$dir.log" "$@" "$dir"
		touch "$dir/.complete"
	)
}
