# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Test cases that report in KTAP, for scripts in a guest or on the host.

ktap_count=0
ktap_failed=0
ktap_undo=()
ktap_name=${0##*/}
ktap_name=${ktap_name%.sh}
ktap_skip_status=4
: "${QEDR_LOGS:=$(mktemp -d)}"
# What a case tells the script apart from its status: notes, and a reason to skip.
ktap_scratch=$(mktemp -d)

# Nothing is ever written to "idle": reading it is a pause that starts no program.
mkfifo "$ktap_scratch/ended" "$ktap_scratch/idle"
exec {ktap_out}>&1 {ktap_ended}<>"$ktap_scratch/ended" {ktap_idle}<>"$ktap_scratch/idle"
echo "KTAP version 1"

# A library on top of this one may redefine these; after_case can fail the case.
before_case() { :; }
after_case() { :; }

is_soak() {
	[[ ${QEDR_SUITE-} == soak ]]
}

note() {
	printf '# %s\n' "$*" >&"$ktap_out"
}

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

skip_case() {
	echo "$*" >"$ktap_scratch/skip"
	exit $ktap_skip_status
}

# defer CMD...: run CMD when the case, or outside one the script, ends; last first.
defer() {
	ktap_undo=("$(printf '%q ' "$@")" "${ktap_undo[@]}")
}

ktap_run_deferred() {
	local ktap_line

	set +e
	trap - ERR
	for ktap_line in "${ktap_undo[@]}"; do
		eval "$ktap_line"
	done
}

trap 'ktap_run_deferred; rm -rf "$ktap_scratch"' EXIT

assert_eq() {
	[[ $1 == "$2" ]] || fail "${3:-value}: got '$1', want '$2'"
}

assert_ge() {
	[ "$1" -ge "$2" ] || fail "${3:-value}: got '$1', want at least $2"
}

assert_le() {
	[ "$1" -le "$2" ] || fail "${3:-value}: got '$1', want at most $2"
}

# assert_match TEXT ERE [WHAT]
assert_match() {
	[[ $1 =~ $2 ]] || fail "${3:-text}: '$1' does not match '$2'"
}

assert_fails() {
	! "$@" || fail "succeeded, and should not: $*"
}

# wait_for SECONDS CMD...: until CMD succeeds.
wait_for() {
	local ktap_end=$((SECONDS + $1))

	until "${@:2}"; do
		((SECONDS < ktap_end)) || { echo "FAIL: not within $1 s: ${*:2}" >&2; return 1; }
		read -rt 0.1 -u "$ktap_idle" || true
	done
}

ktap_case() {
	ktap_undo=()
	set +m -eE
	trap 'ktap_run_deferred; echo "$BASHPID" >&"$ktap_ended"' EXIT
	trap 'exit 143' TERM
	trap 'echo "FAIL: status $? at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
	"$@"
}

# ktap_await PID SECONDS: set ktap_status, or fail if the time ends first.  The
# case says so when it ends; "wait -n" would miss one that has already ended.
ktap_await() {
	local end=$((SECONDS + $2)) pid

	while kill -0 "$1"; do
		((SECONDS < end)) || return 1
		read -rt 1 -u "$ktap_ended" pid && ((pid == $1)) && break
	done
	wait "$1"
	ktap_status=$?
} 2>/dev/null

# Run a case in a process group of its own, with its output in ktap_log.
ktap_run() {
	local ktap_pid ktap_limit=${CHECK_TIMEOUT:-120}

	ktap_log=$QEDR_LOGS/$ktap_name-$$-$((ktap_count + 1)).log
	: >"$ktap_scratch/skip"
	before_case "$1"
	echo "# $1" >"$ktap_scratch/log"
	set -m
	(ktap_case "${@:2}") </dev/null >>"$ktap_scratch/log" 2>&1 &
	ktap_pid=$!
	set +m
	if ! ktap_await "$ktap_pid" "$ktap_limit"; then
		{
			ps -eo pgid,pid,stat,wchan:24,args --width 200 | awk -v group="$ktap_pid" '$1 == group'
			echo "FAIL: timed out after $ktap_limit s"
		} >>"$ktap_scratch/log"
		kill -TERM -- "-$ktap_pid"
		ktap_await "$ktap_pid" 20
		ktap_status=124
	fi
	kill -KILL -- "-$ktap_pid" 2>/dev/null
	after_case >>"$ktap_scratch/log" 2>&1 || ktap_status=1
	mv "$ktap_scratch/log" "$ktap_log"
}

ktap_report() {
	if ((ktap_status == ktap_skip_status)) && [[ -s $ktap_scratch/skip ]]; then
		skip "$1" "$(<"$ktap_scratch/skip")"
	elif ((ktap_status == 0)); then
		echo "ok $((++ktap_count)) $1"
	else
		tail -n 30 "$ktap_log" | sed 's/^/#   /'
		echo "# log: $ktap_log"
		echo "not ok $((++ktap_count)) $1"
		ktap_failed=1
	fi
}

# check NAME CMD...: one case.  CMD runs in a subshell and stops at its first
# error, unless check itself is called in a condition.
check() {
	local ktap_log ktap_status

	ktap_run "$@"
	ktap_report "$1"
}

# check_ktap NAME CMD...: a case whose own KTAP output holds further cases.
check_ktap() {
	local ktap_log ktap_status

	ktap_run "$@"
	sed -nE 's/^ *((not )?ok [0-9]|K?TAP version|1\.\.[0-9]|#)/  &/p' "$ktap_log"
	if ((ktap_status == 0)) && ! grep -qE '^ *(ok [0-9]|1\.\.0)' "$ktap_log"; then
		echo "FAIL: no results" >>"$ktap_log"
		ktap_status=1
	fi
	! grep -qE '^ *not ok [0-9]' "$ktap_log" || ktap_status=1
	ktap_report "$1"
}

skip() {
	echo "ok $((++ktap_count)) $1 # SKIP $2"
}

finish() {
	echo "1..$ktap_count"
	((ktap_count)) || { echo "# no case ran"; exit 1; }
	exit $ktap_failed
}
