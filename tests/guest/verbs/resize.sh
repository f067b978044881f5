#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: resize.sh probes|cases|refusals|readings|sweep|walk|dead...
# Growing CQs on adapter 1.  Needs patched qed and qedr.unproven=1, and all but the
# probes need our provider, so here a case that skips has failed.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

CHECK_TIMEOUT=900

# passes PROGRAM ARG...
passes() {
	local said

	said=$(selftest "$@" | tee /dev/stderr)
	assert_match "$said" 'pass:[1-9][0-9]* fail:0 xfail:0 xpass:0 skip:0 error:0'
}

# reading SWITCH=VALUE...: until the case ends.
reading() {
	local pair default

	for pair; do
		default=$(model switches | grep -oP "resize-${pair%=*}=\K\w+")
		defer model set "resize-${pair%=*}" "$default"
		model set "resize-${pair%=*}" "${pair#*=}"
	done
}

probes_find() {
	local said pair

	reading "$@"
	said=$(selftest qedr_probe 'resize_*')
	for pair; do
		assert_match "$said" "observed resize-$pair"
	done
}

grows_under() {
	reading "$@"
	passes qedr_verbs 'resize_keeps_*' resize_announces_old_entries resize_under_traffic
}

told_of_the_doorbell() {
	QEDR_RESIZE_DOORBELL='continue' grows_under doorbell=continue reply=indices
}

is_resized() {
	local before

	before=$(model_stat 1 resizes)
	passes "$@"
	assert_ge "$(model_stat 1 resizes)" $((before + 2)) resizes
}

refusals_say_why() {
	local said

	echo 'module qedr format refused +p' >/proc/dynamic_debug/control
	defer eval "echo 'module qedr -p' >/proc/dynamic_debug/control"
	mark_log
	passes qedr_input limit_plus_one
	passes qedr_verbs resize_bad_commands
	said=$(log_since_mark)
	assert_match "$said" 'refused: cqe is 8388480; the range is 1 to 8388479'
	assert_match "$said" 'refused: cqe is 4294967295; the range is 1 to [0-9]+'
	assert_match "$said" 'refused: the CQ has 4096 bytes at .*, for a depth of 128'
	assert_match "$said" 'refused: flags is 0x2; the supported bits are 0x1'
}

for part; do
	case $part in
	probes)
		for row in 'index=zero doorbell=restart arm=lost reply=counts' \
			'index=continue doorbell=restart arm=kept reply=indices' \
			'index=zero doorbell=continue arm=lost reply=indices' \
			'index=continue doorbell=continue arm=kept reply=counts'; do
			read -ra row <<<"$row"
			check "qedr_probe finds ${row[*]}" probes_find "${row[@]}"
		done
		;;
	cases) check "CQs grow" is_resized qedr_verbs 'resize_*' '^resize_ne[ev]*' ;;
	refusals) check "refusals say why" refusals_say_why ;;
	readings)
		for row in index={zero,continue}\ doorbell={restart,continue}\ arm={lost,kept}; do
			read -ra row <<<"$row"
			check "CQs grow with ${row[*]}" grows_under "${row[@]}"
		done
		check "CQs grow with reply=indices" grows_under reply=indices
		check "CQs grow with reply=indices, told that the count continues" told_of_the_doorbell
		;;
	sweep) check "each allocation and command of a resize fails" is_resized qedr_sweep resize_cq ;;
	walk) check "CQs grow in the random walk" is_resized qedr_walk -t 10 ;;
	dead) check "a resize is never answered" passes qedr_verbs resize_never_answered ;;
	esac
done
finish
