/* SPDX-License-Identifier: GPL-2.0 */
/* The module's cases and what each needs, for the module and for qedr_kernel. No include guard. */

/* case_wr.c */
KV_LISTED(send, ANY);
KV_LISTED(send_to_srq, ANY);
KV_LISTED(write_and_read, ANY);
KV_LISTED(ring_laps, ANY);
KV_LISTED(ring_laps_srq, ANY);
KV_LISTED(counters_wrap, ANY);
KV_LISTED(signal_all, ANY);
KV_LISTED(immediate_data, ROCE);
KV_LISTED(fence, ANY);
KV_LISTED(atomics, ROCE);
KV_LISTED(cq_events_on_every_vector, ANY);
KV_LISTED(cq_solicited_only, ANY);
KV_LISTED(cq_missed_events, ANY);
KV_LISTED(cq_stays_full, ANY);
KV_LISTED(srq_limit_event, ANY);

/* case_mr.c */
KV_LISTED(mr_local_invalidate, ANY);
KV_LISTED(mr_send_with_invalidate, ANY);
KV_LISTED(mr_read_with_invalidate, IWARP);
KV_LISTED(mr_access_rights, ANY);
KV_LISTED(mr_global_rkey, ANY);
KV_LISTED(mr_map_offset, ANY);
KV_LISTED(mr_rdma_rw_offset, ANY);
KV_LISTED(mr_many_pages, ANY);
KV_LISTED(mr_advertised_pages, ANY);
KV_LISTED(mr_chained_reuse, ANY);
KV_LISTED(mr_freed_before_its_request_retires, ANY);

/* case_qp.c */
KV_LISTED(drain_from_reset, ANY);
KV_LISTED(drain_from_init, ANY);
KV_LISTED(drain_from_rtr, ROCE);
KV_LISTED(drain_from_rts, ANY);
KV_LISTED(drain_from_sqd, ROCE);
KV_LISTED(drain_from_error, ANY);
KV_LISTED(drain_under_traffic, ANY);
KV_LISTED(flush_unconnected, ANY);
KV_LISTED(flush_connected, ANY);
KV_LISTED(flush_comes_from_firmware, INJECT);
KV_LISTED(flush_when_firmware_is_silent, ROCE | INJECT | EXCLUSIVE | LONG);
KV_LISTED(no_posts_in_reset, ANY);
KV_LISTED(posts_in_init_wait_for_the_connection, ANY);
KV_LISTED(flush_follows_real_completions, ANY);
KV_LISTED(drain_a_chain, ANY);
KV_LISTED(flush_after_remote_error, ROCE);
KV_LISTED(destroy_discards_completions, ANY);
KV_LISTED(destroy_discards_software_flushes, ROCE);
KV_LISTED(destroy_returns_srq_slots, ANY);
KV_LISTED(reset_from_every_state, ROCE);
KV_LISTED(reset_with_completions_unpolled, ANY);
KV_LISTED(reset_displaces_a_user_qp, IWARP | INJECT | EXCLUSIVE);
KV_LISTED(sqd, ROCE);
KV_LISTED(refused_transitions, ROCE);
KV_LISTED(query_ah, ROCE);
KV_LISTED(xrc_objects, ROCE);

/* case_cq.c */
KV_LISTED(cq_batches_of_successes, ANY);
KV_LISTED(cq_batches_of_flushes, ROCE);
KV_LISTED(cq_batches_of_software_flushes, ROCE | EXCLUSIVE);
KV_LISTED(cq_arming_only_widens, ANY);
KV_LISTED(cq_arming_announces_a_software_flush, ROCE);
KV_LISTED(cq_shared_by_many_qps, ROCE);
KV_LISTED(cq_reset_leaves_entries_anywhere, ROCE);
KV_LISTED(cq_reset_with_the_ring_full, ROCE | INJECT | EXCLUSIVE);
KV_LISTED(cq_reset_spares_a_neighbour, ROCE);
KV_LISTED(error_is_that_of_the_last_send, ROCE | INJECT | EXCLUSIVE);
KV_LISTED(error_is_that_of_one_receive, ROCE | INJECT | EXCLUSIVE);
KV_LISTED(error_in_a_shared_receive, ROCE);
KV_LISTED(nonsense_srq_tags, INJECT | EXCLUSIVE);

/* case_xrc.c */
KV_LISTED(xrc_traffic, ROCE);
KV_LISTED(xrc_target_goes_first, ROCE);
KV_LISTED(xrc_srq_goes_first, ROCE);
KV_LISTED(xrc_srq_follows_a_stranger, ROCE | INJECT);
KV_LISTED(xrc_srqs_run_out, ROCE | INJECT | EXCLUSIVE | LONG);
KV_LISTED(xrc_misuse_is_refused, ANY);

/* case_events.c */
KV_LISTED(event_cq_error, INJECT);
KV_LISTED(event_qp_errors_flush, ROCE | INJECT);
KV_LISTED(event_qp_news_is_harmless, ROCE | INJECT);

/* case_limits.c */
KV_LISTED(full_receive_queue, ANY);
KV_LISTED(full_srq, ANY);
KV_LISTED(full_send_queue, ANY);
KV_LISTED(rdma_rw_has_room, ANY);
KV_LISTED(refused_sends_leave_no_trace, ANY);
KV_LISTED(refused_all_along_a_page, ANY);
KV_LISTED(empty_chains_post_nothing, ANY);
KV_LISTED(refused_posts, ANY);
KV_LISTED(granted_sges_are_the_limit, ANY);
KV_LISTED(limits_plus_one, ANY);
KV_LISTED(limits_work, ANY);
KV_LISTED(limits_of_read_depths, IWARP);
KV_LISTED(cq_sizes, ANY);
KV_LISTED(srq_modify_edges, ANY);
KV_LISTED(qp_needs_its_cqs, ANY);
KV_LISTED(rings_and_page_lists_are_freed, EXCLUSIVE | LONG);
KV_LISTED(no_send_queue, ANY);
KV_LISTED(unsupported_is_refused, ANY);

/* case_faults.c */
KV_LISTED(nonsense_send_index, INJECT);
KV_LISTED(nonsense_receive_index, INJECT);
KV_LISTED(nonsense_handles, INJECT);
KV_LISTED(nonsense_send_error_is_counted, INJECT | EXCLUSIVE);
KV_LISTED(nonsense_receive_error_is_counted, INJECT | EXCLUSIVE);
KV_LISTED(nonsense_flush_of_posted_requests, INJECT);
KV_LISTED(nonsense_srq_completion, INJECT);
KV_LISTED(late_notification, INJECT);
KV_LISTED(nonsense_notifications, INJECT);
KV_LISTED(notifications_keep_to_a_budget, INJECT);
KV_LISTED(doorbell_overflow, INJECT | LONG);
KV_LISTED(sweep_create_qp, EXCLUSIVE);
KV_LISTED(sweep_create_cq, EXCLUSIVE);
KV_LISTED(sweep_create_srq, EXCLUSIVE);
KV_LISTED(sweep_alloc_mr, EXCLUSIVE);
KV_LISTED(sweep_alloc_global_pd, EXCLUSIVE);
KV_LISTED(sweep_modify_qp, EXCLUSIVE | ROCE);
