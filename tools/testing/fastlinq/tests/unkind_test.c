// SPDX-License-Identifier: GPL-2.0
/* The unkind profile: each kind alone, and what they have in common. */
#include "iwarp_rig.h"
#include "rig.h"

#define SECOND NSEC_PER_SEC
#define NO_ANSWER (-1)
#define SQ_FLUSHED RDMA_CQE_REQ_STS_WORK_REQUEST_FLUSHED_ERR
#define RQ_FLUSHED RDMA_CQE_RESP_STS_WORK_REQUEST_FLUSHED_ERR

static u64 counter(const char *key)
{
	return control_value("stats 1", key);
}

static int register_mr(u32 tid)
{
	struct rdma_register_tid_ramrod_data mr = {
		.itid = tid,
		.flags1 = HSI_PUT(RDMA_REGISTER_TID_RAMROD_DATA_TID_TYPE, RDMA_TID_FMR),
	};

	return rig_ramrod(near, RDMA_RAMROD_REGISTER_MR, FAKE_SPQ_CID, &mr, sizeof(mr));
}

static int deregister_mr(u32 tid)
{
	struct rdma_deregister_tid_ramrod_data mr = { tid };

	return rig_ramrod(near, RDMA_RAMROD_DEREGISTER_MR, FAKE_SPQ_CID, &mr, sizeof(mr));
}

static int empty_ramrod(void)
{
	return fake_ramrod(near->f, PROTOCOLID_COMMON, COMMON_RAMROD_EMPTY, FAKE_SPQ_CID, NULL, 0);
}

static void destroy_half(u32 cid)
{
	struct roce_destroy_qp_req_ramrod_data data = { regpair_of(near->buffer_addr) };

	assert_int_equal(rig_ramrod(near, ROCE_RAMROD_DESTROY_QP, cid, &data, sizeof(data)), 0);
}

/* Takes them all. They must be successes, in the order of their ramrods. */
static unsigned int completions(void)
{
	struct event_ring_entry entry;
	unsigned int count = 0;

	for (int last = -1; fake_completion(near->f, &entry); last = entry.echo, count++) {
		assert_int_equal(entry.fw_return_code, 0);
		assert_true(entry.echo > last);
	}
	return count;
}

static void drain_nig(void)
{
	assert_int_equal(fake_mailbox(near->f, DRV_MSG_CODE_NIG_DRAIN, &(u32){ 1000 }),
			 FW_MSG_CODE_OK);
}

static void a_burst_stalls_every_command(void **state)
{
	rig_control("unkind 1 only=stalls");
	assert_int_equal(empty_ramrod(), 0);
	for (u32 tid = 10; tid < 30; tid++)
		assert_int_equal(register_mr(tid), NO_ANSWER);
	fake_advance(8 * SECOND);
	assert_int_equal(empty_ramrod(), NO_ANSWER);
	drain_nig();
	assert_int_equal(counter("ramrods_stalled"), 21);
	assert_int_equal(counter("mrs"), 1);
	fake_advance(SECOND);
	assert_int_equal(completions(), 21);

	assert_int_equal(register_mr(30), 0);
	fake_advance(15 * SECOND);
	assert_int_equal(register_mr(31), NO_ANSWER);
	assert_int_equal(counter("unkind_stalls"), 2);
	rig_control("unkind 1 off");
	assert_int_equal(completions(), 1);
}

static void a_drain_frees_a_stuck_command(void **state)
{
	rig_control("unkind 1 only=stuck");
	assert_int_equal(empty_ramrod(), 0);
	assert_int_equal(register_mr(10), NO_ANSWER);
	assert_int_equal(register_mr(11), 0);
	fake_advance(3600 * SECOND);
	assert_int_equal(completions(), 0);
	drain_nig();
	assert_int_equal(completions(), 1);
	assert_int_equal(counter("unkind_stuck"), 1);
	assert_int_equal(counter("nig_drains"), 1);

	assert_int_equal(register_mr(12), NO_ANSWER);
	rig_control("unkind 1 off");
	assert_int_equal(completions(), 1);
}

static void a_command_that_nobody_awaits_is_never_stuck(void **state)
{
	command("unkind 1 only=stuck");
	ends_establish();
	assert_int_equal(counter("unkind_stuck"), 0);
}

static void a_stall_rule_can_end_at_a_drain(void **state)
{
	rig_control("ramrod 1 register_mr stall until=drain count=2");
	rig_control("ramrod 1 empty stall");
	register_mr(10);
	empty_ramrod();
	register_mr(11);
	assert_int_equal(counter("ramrods_stalled"), 3);
	drain_nig();
	assert_int_equal(completions(), 2);
	assert_int_equal(counter("ramrods_stalled"), 1);
	assert_memory_equal(control_run("ramrod 1 any fail until=drain"), "error", 5);
	assert_memory_equal(control_run("ramrod 1 any stall until=dawn"), "error", 5);
}

static void a_deregistration_asks_for_one_drain(void **state)
{
	register_mr(10);
	rig_control("unkind 1 only=drain");
	assert_int_equal(deregister_mr(10), RDMA_RETURN_NIG_DRAIN_REQ);
	assert_int_equal(deregister_mr(0), RDMA_RETURN_DEREGISTER_MR_BAD_STATE_ERR);
	assert_int_equal(counter("blind_retries"), 1);
	assert_int_equal(counter("mrs"), 2);
	fake_advance(60 * SECOND);
	assert_int_equal(deregister_mr(10), 0);
	assert_int_equal(counter("unkind_drain"), 1);
	expect_violation("mr-unknown", deregister_mr(0));
}

static void roce_gives_a_cid_back_late(void **state)
{
	rig_connect();
	rig_control("unkind 1 only=late-cid");
	destroy_half(RIG_CID + 1);
	fake_advance(3 * SECOND);
	destroy_half(RIG_CID);
	rig_expect_quiet(near);
	expect_violation("qp-id", rig_ramrod(near, ROCE_RAMROD_CREATE_QP, RIG_CID, &near->resp,
					     sizeof(near->resp)));
	fake_advance(SECOND);
	rig_expect_event(near, ROCE_ASYNC_EVENT_DESTROY_QP_DONE, RIG_CID + 1);
	rig_expect_quiet(near);
	rig_control("unkind 1 off");
	rig_expect_event(near, ROCE_ASYNC_EVENT_DESTROY_QP_DONE, RIG_CID);
	assert_int_equal(counter("unkind_late_cid"), 2);
}

static void iwarp_cleans_a_cid_late(void **state)
{
	struct iwarp_mpa_offload_ramrod_data mpa = end_mpa_ramrod(server, true, "");

	ends_request();
	command("unkind 2 only=late-cid");
	end_ramrod(server, IWARP_RAMROD_CMD_ID_MPA_OFFLOAD, END_QP, &mpa, sizeof(mpa));
	expect_event(client, ASYNC(ENHANCED_MPA_REPLY_ARRIVED), 0);
	end_send_rtr(client);
	expect_event(server, ASYNC(MPA_HANDSHAKE_COMPLETE), 0);
	fake_advance(3 * SECOND);
	end_modify(server, IWARP_MODIFY_QP_STATE_ERROR);
	expect_event(server, ASYNC(QP_IN_ERROR_STATE), IWARP_QP_IN_ERROR_BAD_CLOSE);
	end_ramrod(server, IWARP_RAMROD_CMD_ID_DESTROY_QP, END_QP, NULL, 0);
	expect_silence(server);
	fake_advance(SECOND);
	expect_cleaned(server, END_TCP_CID);
	expect_silence(server);
	command("unkind 2 off");
	expect_cleaned(server, END_QP);
}

static void start_slow_close(void)
{
	ends_establish();
	command("unkind 1 only=slow-close");
	end_modify(client, IWARP_MODIFY_QP_STATE_CLOSING);
	expect_silence(server);
	assert_int_equal(counter("unkind_slow_close"), 1);
}

static void a_close_takes_45_seconds(void **state)
{
	start_slow_close();
	end_modify(server, IWARP_MODIFY_QP_STATE_ERROR);
	fake_advance(44 * SECOND);
	expect_silence(client);
	fake_advance(SECOND);
	expect_event(client, ASYNC(QP_IN_ERROR_STATE), IWARP_QP_IN_ERROR_BAD_CLOSE);
	assert_int_equal(counter("unkind_held"), 0);
}

static void an_abort_ends_a_slow_close(void **state)
{
	start_slow_close();
	end_modify(client, IWARP_MODIFY_QP_STATE_ERROR);
	expect_event(client, ASYNC(QP_IN_ERROR_STATE), IWARP_QP_IN_ERROR_BAD_CLOSE);
}

static void a_released_close_goes_on(void **state)
{
	start_slow_close();
	command("unkind 1 off");
	expect_event(server, ASYNC(EXCEPTION_DETECTED), EXCEPTION(LLP_CLOSED));
	end_modify(server, IWARP_MODIFY_QP_STATE_CLOSING);
	expect_event(client, ASYNC(QP_IN_ERROR_STATE), IWARP_QP_IN_ERROR_GOOD_CLOSE);
}

static void only_another_objects_event_overtakes(void **state)
{
	rig_connect();
	rig_control("unkind 1 only=late-events");
	rig_control("event 1 async comm-est qp=last");
	rig_control("unkind 1 only=drain");
	rig_control("event 1 async sq-drained qp=last");
	rig_control("event 1 async cq-error cq=last");
	rig_expect_event(near, ROCE_ASYNC_EVENT_CQ_ERR, RIG_CQ_HANDLE);
	fake_advance(SECOND);
	rig_expect_quiet(near);
	fake_advance(SECOND);
	rig_expect_event(near, ROCE_ASYNC_EVENT_COMM_EST, RIG_QP_HANDLE);
	rig_expect_event(near, ROCE_ASYNC_EVENT_SQ_DRAINED, RIG_QP_HANDLE);
	assert_int_equal(counter("unkind_late_events"), 1);
}

static void no_event_outlives_its_object(void **state)
{
	struct rdma_srq_destroy_ramrod_data srq = { { RIG_PLAIN_SRQ } };
	struct rdma_destroy_cq_ramrod_data cq = { regpair_of(near->buffer_addr) };

	rig_use_srq(near, false);
	rig_connect();
	rig_control("unkind 1 only=late-events");
	rig_control("event 1 async cq-error cq=last");
	rig_control("event 1 async srq-limit srq=last");
	rig_to_error(near);
	rig_expect_quiet(near);

	destroy_half(RIG_CID);
	rig_expect_event(near, ROCE_ASYNC_EVENT_LAST_WQE_REACHED, RIG_QP_HANDLE);
	rig_expect_event(near, ROCE_ASYNC_EVENT_DESTROY_QP_DONE, RIG_CID);
	destroy_half(RIG_CID + 1);
	rig_expect_event(near, ROCE_ASYNC_EVENT_DESTROY_QP_DONE, RIG_CID + 1);
	rig_command(near, RDMA_RAMROD_DESTROY_SRQ, &srq, sizeof(srq));
	rig_expect_event(near, ROCE_ASYNC_EVENT_SRQ_LIMIT, RIG_PLAIN_SRQ);
	rig_ramrod(near, RDMA_RAMROD_DESTROY_CQ, RIG_CQ, &cq, sizeof(cq));
	rig_expect_event(near, ROCE_ASYNC_EVENT_CQ_ERR, RIG_CQ_HANDLE);
}

static void a_connections_late_events_keep_their_order(void **state)
{
	ends_establish();
	command("unkind 1 only=late-events");
	command("iwarp 1 inject llp-closed");
	command("unkind 1 only=drain");
	end_modify(client, IWARP_MODIFY_QP_STATE_ERROR);
	fake_advance(SECOND);
	expect_silence(client);
	fake_advance(SECOND);
	expect_breakdown(client, EXCEPTION(LLP_CLOSED));
}

static void a_flush_comes_late(void **state)
{
	rig_connect();
	rig_post_recv(near, 0, 8, RIG_KEY);
	rig_control("unkind 1 only=slow-flush");
	rig_to_error(near);
	post(near, .type = RDMA_SQ_REQ_TYPE_SEND, .length = 8);
	fake_advance(3 * SECOND);
	rig_expect_quiet(near);
	assert_int_equal(counter("unkind_slow_flush"), 2);
	fake_advance(SECOND);
	assert_non_null(rig_poll(near));
	assert_non_null(rig_poll(near));

	post(near, .type = RDMA_SQ_REQ_TYPE_SEND, .length = 8);
	rig_expect_sent(near, 2, SQ_FLUSHED);
	rig_expect_quiet(near);
}

static void iwarp_flushes_late_too(void **state)
{
	end_receive(client, 0, 16);
	command("unkind 1 only=slow-flush");
	end_modify(client, IWARP_MODIFY_QP_STATE_ERROR);
	assert_null(end_poll(client));
	command("unkind 1 off");
	expect_rq_cqe(client, RQ_FLUSHED);
}

static void a_reset_drops_the_holds_and_keeps_the_profile(void **state)
{
	rig_connect();
	rig_control("unkind 1 only=slow-flush");
	rig_to_error(near);
	rig_control("unkind 1 only=late-events");
	rig_control("event 1 async cq-error cq=last");
	rig_control("unkind 1 only=late-cid");
	destroy_half(RIG_CID + 1);
	rig_control("unkind 1 only=stuck");
	register_mr(10);
	rig_control("unkind 1 only=stalls");
	register_mr(11);
	assert_int_equal(counter("unkind_held"), 5);

	fake_load(near->f);
	assert_int_equal(counter("unkind_held"), 0);
	fake_advance(30 * SECOND);
	assert_int_equal(register_mr(10), NO_ANSWER);
	assert_int_equal(counter("unkind_stalls"), 2);
}

/* A bit for each of 64 events that comes late. */
static u64 late_pattern(const char *line)
{
	struct event_ring_entry entry;
	u64 pattern = 0;

	rig_control(line);
	for (int i = 0; i < 64; i++) {
		rig_control("event 1 async cq-error cq=last");
		pattern = pattern << 1 | counter("unkind_held");
		fake_advance(2 * SECOND);
		assert_true(fake_event(near->f, &entry));
	}
	return pattern;
}

static void the_seed_decides(void **state)
{
	u64 pattern = late_pattern("unkind 1 seed=7");

	assert_in_range(__builtin_popcountll(pattern), 4, 32);
	assert_int_equal(late_pattern("unkind 1 seed=7 only=late-events,stuck"), pattern);
	assert_int_not_equal(late_pattern("unkind 1 seed=8"), pattern);
	assert_int_equal(late_pattern("unkind 1 only=drain,stuck"), 0);
	assert_int_equal(late_pattern("unkind 1 only=late-events"), UINT64_MAX);
	assert_int_equal(late_pattern("unkind 1 off"), 0);
}

static void a_bad_line_changes_nothing(void **state)
{
	static const char *const lines[] = {
		"unkind 1 only=", "unkind 1 only=stall", "unkind 1 only=drain,", "unkind 1 seed=x",
		"unkind 1 of", "unkind 1 kind=drain", "unkind 1 off seed=1", "unkind",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_memory_equal(control_run(lines[i]), "error", 5);
	assert_int_equal(counter("unkind"), 0);
}

int main(void)
{
	static const struct cmocka_case tests[] = {
		rig_test(a_burst_stalls_every_command),
		rig_test(a_drain_frees_a_stuck_command),
		ENDS_TEST(a_command_that_nobody_awaits_is_never_stuck),
		rig_test(a_stall_rule_can_end_at_a_drain),
		rig_test(a_deregistration_asks_for_one_drain),
		rig_test(roce_gives_a_cid_back_late),
		ENDS_TEST(iwarp_cleans_a_cid_late),
		ENDS_TEST(a_close_takes_45_seconds),
		ENDS_TEST(an_abort_ends_a_slow_close),
		ENDS_TEST(a_released_close_goes_on),
		rig_test(only_another_objects_event_overtakes),
		rig_test(no_event_outlives_its_object),
		ENDS_TEST(a_connections_late_events_keep_their_order),
		rig_test(a_flush_comes_late),
		ENDS_TEST(iwarp_flushes_late_too),
		rig_test(a_reset_drops_the_holds_and_keeps_the_profile),
		rig_test(the_seed_decides),
		rig_test(a_bad_line_changes_nothing),
	};

	return cmocka_run_group_tests_name("unkind", tests, NULL, NULL);
}
