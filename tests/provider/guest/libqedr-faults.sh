#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each case here fails with libqedr, by the symptom that it names.  docs/provider-tests.md
# describes the faults.  It ends adapters 1 and 3.

# shellcheck source=tests/provider/guest/lib.sh
. "$(dirname "$0")/lib.sh"

# shows END CASE SYMPTOM [VIOLATION]
shows() {
	local output

	if [[ ${4-} ]]; then
		model expect "$4"
		defer model expect "$4" off
	fi
	output=$(cases stock "$1" "$2" 2>&1) && fail "libqedr passes: $output"
	assert_match "$output" "$3" "the symptom"
	note "${BASH_REMATCH[0]}"
}

# fault roce|iwarp|both CASE SYMPTOM [VIOLATION]
fault() {
	local end

	for end in "${ends[@]}"; do
		[[ $1 == both || $1 == "$(protocol_of "$end")" ]] || continue
		check "$(protocol_of "$end"): $2" shows "$end" "${@:2}"
	done
}

crash='terminated unexpectedly by signal 11'

fault both full_rq "request 2[0-9]{2} completed with 'success', expected request 0"
fault both invalidated_key 'flags 0 and key 0'
fault both unknown_status "completed with 'success', expected request 1 with 'general error'"
fault roce reset_from_rts 'RESET gives -22'
fault roce reset_from_each_state 'RESET gives -22'
fault both sq_is_empty_after_a_refusal 'dpm_bursts rose by 0'
fault both too_many_send_sges 'the request was accepted' wqe-size
fault roce xrc_inline_write "$crash"
fault both destroy_purges "request [0-9]+ completed with 'success', expected request 0|$crash"
fault roce reset_purges 'stray completion of request 1'
fault both two_pollers_one_cqe '2 completions for one request'
fault both bad_opcodes 'refused with -22'
fault both full_sq 'refused with -12'
fault both full_srq 'refused with -12'
fault both events_print_nothing 'printed: qelr_async_event not implemented yet'
fault both corrupt_cqes "$crash"
fault iwarp too_much_inline 'the request was accepted' wqe-size
fault roce lengths_that_wrap 'the request was accepted'
fault both polling_does_not_arm 'cnq_entries rose by 1[0-9]{2}'
fault both every_field_is_written 'unwritten: vendor_err 0xa5a5a5a5'
fault roce closed_xrcd_is_freed '[0-9]+ bytes leaked'
fault roce busy_xrcd_is_kept 'the XRCD was freed'
fault both failed_creation_leaves_nothing 'the kernel has [2-9] CQs'
fault roce flush_from_init 'no completion'
fault roce flush_after_reject 'no completion'
fault roce last_send_never_connected 'no completion'
fault both one_doorbell_for_receives 'rq_doorbells rose by 16'
fault both one_doorbell_for_sends 'dpm_bursts rose by 1,'
fault both no_doorbell_for_a_poll 'cq_doorbells rose by 16'
fault roce threads_share_no_dpm_slot 'dpm_clashes rose by [0-9]+'
fault both lost_burst_is_replayed 'no completion'
fault both flush_after_device_failure 'no completion'
finish
