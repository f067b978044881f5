#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every other result rests on the harness noticing failure, so see that it does.
# shellcheck source=tests/ktap.sh
. "$(dirname "$0")/../ktap.sh"

CHECK_TIMEOUT=900
logs=$QEDR_LOGS/guest
vm=(scripts/vm --driver none --logs "$logs")

# run CMD...: set "status", "out" and "err".
run() {
	out=$("$@" 2>"$QEDR_LOGS/stderr") && status=0 || status=$?
	err=$(<"$QEDR_LOGS/stderr")
	printf '%s\n' "$out" "$err"
}

# refuses ERE CMD...
refuses() {
	run "${@:2}"
	assert_eq "$status" 2 "status"
	assert_match "$err" "^[^"$'\n'"]*$1[^"$'\n'"]*\$" "the one line"
}

wrong_options() {
	refuses "unknown option --fast" scripts/vm --fast
	refuses "distro or lts or debug or 6.1" scripts/vm --kernel newest
	refuses "no built x86 kernel" scripts/vm --kernel-build docs
	refuses "needs a value" scripts/vm --driver
	refuses "put -- before" scripts/vm ls
	refuses "a number" scripts/vm --cpus 0
	refuses "add --kernel debug" scripts/vm --peer siw
	refuses "no test job matches" scripts/run-tests test nothing
	refuses "needs a folder" scripts/enter --bind /nowhere true
}

shows_warnings() {
	echo 'int f(void) { int idle; return 0; }' >"$QEDR_LOGS/idle.c"
	run bash -c '. scripts/lib/common.sh; step "$@"' - Building "$QEDR_LOGS/idle.log" \
		gcc -Wall -fsyntax-only "$QEDR_LOGS/idle.c"
	assert_eq "$status" 0 "status"
	assert_match "$err" 'idle.c:1:[0-9]+: warning: unused variable.*int idle;'
}

# tallies 'PASSED FAILED SKIPPED' STATUS LINE...
tallies() {
	assert_eq "$(printf '%s\n' "${@:3}" | awk -v status="$2" -f scripts/lib/tally.awk | sed -n 1p)" \
		"$1" "the tally"
}

counting() {
	tallies "1 1 1" 1 "ok 1 a" "not ok 2 b" "ok 3 c # SKIP why" "# exit 1 after 0 s: x"
	tallies "1 1 0" 1 "  ok 1 a" "  not ok 2 b" "not ok 1 parent"
	tallies "1 1 0" 1 "  ok 1 a" "not ok 1 crashed"
	tallies "1 1 0" 1 "ok 1 a" "# exit 139 after 0 s: x"
	tallies "1 1 0" 125 "ok 1 a" "# exit 0 after 0 s: x" "vm: kernel: BUG: here"
	tallies "1 0 0" 0 "# exit 0 after 0 s: x"
}

cases() {
	# shellcheck disable=SC2016
	run bash -c '. tests/ktap.sh
		stops() { false; true; }
		check stops stops
		CHECK_TIMEOUT=1 check hangs sleep 600
		check_ktap silent true
		check passes true
		finish'
	assert_eq "$status" 1 "status"
	assert_eq "$(grep -v '^ *#' <<<"$out" | xargs)" \
		"KTAP version 1 not ok 1 stops not ok 2 hangs not ok 3 silent ok 4 passes 1..4"
	run bash -c '. tests/ktap.sh; finish'
	assert_eq "$status" 1 "the status of a script with no case"
}

# A checkout with three soak jobs, each of which notes that it ran.
make_checkout() {
	local copy

	copy=$(mktemp -d)
	defer rm -rf "$copy"
	cp -r Makefile scripts .gitignore "$copy"
	cd "$copy" || return
	mkdir -p tests/plans build
	cat >tests/plans/jobs <<-'END'
		for job in a b c; do
			host soak $job sh -c "echo $job >>build/ran; . build/$job"
		done
	END
	touch build/{a,b,c}
	git init
	commit
}

commit() {
	git add .
	git -c user.name=test -c user.email=test@example.org commit --allow-empty -m test
}

# soak_runs 'JOB...' [VARIABLE=VALUE]
soak_runs() {
	: >build/ran
	run env -u MAKEFLAGS -u ONLY -u AFRESH JOBS=1 setsid --wait make soak "${@:2}"
	assert_eq "$(xargs <build/ran)" "$1" "the jobs that ran"
}

soak_resumes() {
	make_checkout
	echo 'kill 0' >build/b
	soak_runs "a b"
	echo false >build/b
	soak_runs "b c"
	assert_match "$out" "2 passed, 1 failed"
	assert_match "$(<build/soak-results)" "$(git rev-parse HEAD) b FAILED"
	: >build/b
	soak_runs b
	soak_runs ""
	assert_eq "$status" 0 "status"
	assert_match "$out" "3 passed, 0 failed"

	echo false >build/a
	soak_runs "a b c" AFRESH=1
	: >build/a
	soak_runs a
}

soak_notices_changes() {
	make_checkout
	soak_runs "a b c"
	touch new
	soak_runs "a b c"
	soak_runs "a b c"
	commit
	echo 'touch newer' >build/c
	soak_runs "a b c"
	rm newer
	: >build/c
	soak_runs c
}

# lockdep_report cycle|usage [SED_SCRIPT]: a report in which our modules have no part.
lockdep_report() {
	sed "${2-}" "tests/host/lockdep/$1.txt"
}

# filter excuses|refuses 'MARK' REPORT [SED_SCRIPT], in both formats of the log
filter() {
	local prefix want=0

	[[ $1 == excuses ]] || want=1
	for prefix in '[   12.345678] ' '4,1234,12345678,-;'; do
		run scripts/guest/splats <({ echo -e "$2"; lockdep_report "${@:3}"; } | sed "s/^/$prefix/")
		assert_eq "$status $(grep -c ^WARNING <<<"$out")" "$want $want" "splats, given: ${*:2}"
	done
}

lockdep_excuses() {
	local nvmet='expect-lockdep: nvmet_config_sem' siw='expect-lockdep: a k-clock-AF_INET'

	filter excuses "$nvmet" cycle
	filter excuses "$siw" usage
	filter refuses "" cycle
	filter refuses "expect-splat: circular locking" cycle
	filter refuses "expect-splat: ." usage
	filter refuses "$siw" cycle
	filter refuses "$nvmet\nexpect-splat-end" cycle
	filter refuses "expect-lockdep: nvmet" cycle
	# This lock is held, but is not in the cycle.
	filter refuses "expect-lockdep: sb_writers" cycle

	filter refuses "$nvmet" cycle 's/(&id_priv->handler_mutex)/(qedr_functions_lock)/'
	filter refuses "$nvmet" cycle 's/cma_iw_handler\(.*\)rdma_cm/send_event\1qedr/'
	filter refuses "$nvmet" cycle 's/cma_iw_handler\(.*\) .rdma_cm./qedr_built_in\1/'
	filter refuses "$siw" usage '/}, at: siw_qp/s/siw]/qedr]/'
	filter refuses "$siw" usage 's/tcp_data_queue\(.*\)/receive\1 [qedr]/'
	filter refuses "$nvmet" cycle '/is trying to acquire/Q'
}

lockdep_must_be_on() {
	# shellcheck disable=SC2016
	run "${vm[@]}" --adapter none -- bash -c '. tests/guest/lib.sh
		lockdep_is_off() { true; }
		check excused expect_lockdep some_lock
		check relies true
		finish'
	assert_match "$out" $'\nok 1 excused.*lockdep is off.*not ok 2 relies'
}

scripts_resolve() {
	grep -rlE '^(#!/bin/(ba)?sh|# shellcheck shell=)' tests | xargs tests/host/resolve.py
}

# resolve_finds ERE LINE: in a test that has that line
resolve_finds() {
	local script

	script=$(mktemp)
	defer rm "$script"
	chmod +x "$script"
	printf '%s\n' "# shellcheck source"=tests/guest/lib.sh ". tests/guest/lib.sh" "$2" >"$script"
	run tests/host/resolve.py "$script"
	assert_match "$status $err" "^1 .*$1" "the verdict"
}

broken_scripts() {
	local folder=tests/guest

	resolve_finds "there is no $folder/gone.sh" "$folder/gone.sh"
	resolve_finds "nothing defines gone" "check title crosses_wire 1 wait_for 1 gone"
	resolve_finds "set_mtu is defined in both" "set_mtu() { :; }"
}

# The cover letters say so.  A case that takes the guest down needs a job of its own.
qed_fixes_have_tests() {
	local file number cases=tests/guest/qed/patches.sh

	for file in patches/qed/00*.patch; do
		number=$((10#${file:12:4}))
		((number == 0)) || grep -qE "^\s+(fatal_)?patch ${number}[a-z]? " "$cases" ||
			fail "fix $number has no test"
	done
	while read -r _ number _; do
		scripts/run-tests --list soak "qed-stock-crash-$number"
	done < <(grep -E '^\s+fatal_patch ' "$cases")
}

# rounds ARG...: what the storm would do on iWARP, which has every action.
rounds() {
	QEDR_ADAPTERS=iwarp tests/storm/run --list "$@"
}

storm_deals() {
	local seed actions

	actions=$(rounds --only '?' 2>&1 | sed -n 's/.*there are //p' | wc -w)
	for seed in {1..20}; do
		run rounds --seed "$seed"
		assert_eq "$(grep -cE '^[0-9]+: [^,]+(, [^,]+){1,2}$' <<<"$out")" 40 "rounds of two or three"
		assert_eq "$(grep -oE '[a-z-]+ on' <<<"$out" | sort | uniq -d | wc -l)" "$actions" \
			"actions that come twice"
	done
	assert_eq "$(rounds --seed 20 --first-round 31 --rounds 10)" "$(tail <<<"$out")" "later rounds"
	assert_fails test "$(rounds --seed 19)" = "$out"
}

# row_is STATUS STOCK OURS
row_is() {
	echo -e "$2" | sed '/./!d; s/^/Scenario\t/' >"$QEDR_LOGS/roce-stock.txt"
	echo -e "$3" | sed '/./!d; s/^/Scenario\t/' >"$QEDR_LOGS/roce-new.txt"
	run awk -f tests/owner/table.awk "$QEDR_LOGS"/roce-{stock,new}.txt
	assert_eq "$status" "$1" "the status when stock has '$2' and ours '$3'"
}

owners_table() {
	row_is 0 pass 'FAIL\npass'
	row_is 0 FAIL pass
	row_is 0 FAIL FAIL
	row_is 1 'FAIL\npass' FAIL
	row_is 1 pass ''
	row_is 1 '' pass
	row_is 1 '' ''
}

output_and_status() {
	run "${vm[@]}" --adapter none -- sh -c 'pwd; echo two >/dev/stderr
		printf "expect-splat: allowed\n" >/dev/kmsg; echo "BUG: allowed" >/dev/kmsg
		sleep 600 & exit 7'
	assert_eq "$status" 7 "status"
	assert_eq "$out" "$PWD" "output"
	assert_match "$err" "two"
	assert_fails grep "kernel:" <<<"$err"
}

splat_and_violation() {
	# No doorbell is one byte long.
	# shellcheck disable=SC2016
	run "${vm[@]}" --adapter roce --append 'iomem=relaxed nopat' -- bash -c '
		echo "BUG: made up" >/dev/kmsg
		read -r bar _ < <(sed -n 3p /sys/bus/pci/devices/0000:01:00.0/resource)
		busybox devmem $((bar)) 8 0'
	assert_eq "$status" 125 "status"
	assert_match "$err" "vm: kernel: BUG: made up"
	assert_match "$err" "vm: violation"
}

time_limit() {
	run "${vm[@]}" --adapter none --timeout 1 -- sleep 600
	assert_eq "$status" 125 "status"
	assert_match "$err" "timed out"
}

has_child() {
	pgrep -P "$1" "$2" >/dev/null
}

is_gone() {
	[[ $(ps -o stat= -p "$1") != [^Z]* ]]
}

no_orphans() {
	local children child

	"${vm[@]}" --adapter roce -- sleep 600 &
	wait_for 600 has_child $! qemu
	children=$(pgrep -P $!)
	kill -KILL $!
	for child in $children; do
		wait_for 60 is_gone "$child"
	done
}

check "a wrong option gets one line" wrong_options
check "a build that succeeds shows its warnings" shows_warnings
check "results are counted" counting
check "a case fails on an error, a hang or no results" cases
check "soak goes on where it was stopped" soak_resumes
check "soak trusts no result from another tree" soak_notices_changes
check "a lockdep report is excused only by its foreign lock" lockdep_excuses
check "a case fails if lockdep is off" lockdep_must_be_on
check "every script and plan has the paths and functions that it uses" scripts_resolve
check "a missing path, a missing function and a second helper are noticed" broken_scripts
check "each fix to qed has a test that runs without it" qed_fixes_have_tests
check_ktap "released targets, options and names" tests/host/released.sh
check "40 rounds of the storm have each action twice, and repeat" storm_deals
check "the owner's table fails where ours is worse" owners_table
check "a guest's output and status come back" output_and_status
check "a kernel report and a violation fail a run" splat_and_violation
check "a run ends at its time limit" time_limit
check "QEMU and the model die with scripts/vm" no_orphans
finish
