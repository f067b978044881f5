// SPDX-License-Identifier: GPL-2.0
/* How connections begin and end: every event, in its order. */
#include "iwarp_rig.h"

#define CLOSING IWARP_MODIFY_QP_STATE_CLOSING
#define ERROR IWARP_MODIFY_QP_STATE_ERROR
#define COMPLETE ASYNC(MPA_HANDSHAKE_COMPLETE)
#define IDLE "ok qps=1 connections=0 established=0 unanswered=0 held=0"

#define PEER_SAYS(peer, literal) peer_send(peer, literal, sizeof(literal) - 1)

static struct peer peer;

static void expect_private(struct end *e, size_t start, const char *text)
{
	assert_int_equal(e->mem->output.ulp_data_len, start + strlen(text));
	assert_memory_equal(e->mem->incoming + start, text, strlen(text));
}

static void expect_failure(struct end *e, u8 opcode, u8 code)
{
	expect_event(e, opcode, code);
	expect_cleaned(e, END_TCP_CID);
	expect_silence(e);
}

static void expect_violation(const char *name, int return_code)
{
	assert_int_equal(return_code, RAMROD_FAILED);
	assert_int_equal(report_count(name), 1);
	assert_int_equal(report_unexpected(), 1);
	report_reset();
}

static void connects_and_closes(void **state)
{
	ends_establish();
	expect_private(server, 4, "hello");
	expect_private(client, 4, "welcome");
	assert_int_equal(server->mem->output.mpa_handshake_mode, 2);
	end_receive(client, 0, 16);

	end_modify(client, CLOSING);
	expect_event(server, ASYNC(EXCEPTION_DETECTED), EXCEPTION(LLP_CLOSED));
	expect_silence(client);
	assert_null(end_poll(client));
	end_modify(server, CLOSING);
	expect_event(client, ASYNC(QP_IN_ERROR_STATE), IWARP_QP_IN_ERROR_GOOD_CLOSE);
	expect_event(server, ASYNC(QP_IN_ERROR_STATE), IWARP_QP_IN_ERROR_GOOD_CLOSE);
	expect_rq_cqe(client, RDMA_CQE_RESP_STS_WORK_REQUEST_FLUSHED_ERR);
	assert_string_equal(control_run("iwarp 1 status"), IDLE);

	/* The tuple is still in TIME-WAIT. */
	ends_renew();
	ends_establish();
}

static void close_finishes_earlier_work_only(void **state)
{
	command("set iwarp-closing-disconnect on");
	ends_establish();
	command("wire delay=1");
	end_receive(server, 0, END_BUFFER_SIZE);
	end_send(client, 0, 0, 1 << 20, 0);
	end_modify(client, CLOSING);
	end_send(client, 0, 0, 1, 0);
	end_modify(server, CLOSING);
	fake_advance(NSEC_PER_SEC);

	expect_sq_cqe(client, 1, RDMA_CQE_REQ_STS_OK);
	expect_sq_cqe(client, 2, RDMA_CQE_REQ_STS_WORK_REQUEST_FLUSHED_ERR);
	assert_int_equal(expect_rq_cqe(server, RDMA_CQE_RESP_STS_OK)->length, 1 << 20);
	expect_event(client, ASYNC(EXCEPTION_DETECTED), EXCEPTION(LLP_CLOSED));
	expect_event(client, ASYNC(QP_IN_ERROR_STATE), IWARP_QP_IN_ERROR_GOOD_CLOSE);
}

static void busy_close_may_abort(void **state)
{
	command("set iwarp-busy-close abort");
	ends_establish();
	command("wire delay=1");
	end_send(client, 0, 0, 1, 0);
	end_modify(client, CLOSING);
	expect_sq_cqe(client, 1, RDMA_CQE_REQ_STS_WORK_REQUEST_FLUSHED_ERR);
	expect_event(client, ASYNC(QP_IN_ERROR_STATE), IWARP_QP_IN_ERROR_BAD_CLOSE);
}

static void destroy_may_keep_events(void **state)
{
	command("set iwarp-destroy-events kept");
	ends_establish();
	command("iwarp 1 hold close");
	end_modify(client, ERROR);
	end_destroy_qp(client);
	command("iwarp 1 release close");
	expect_event(client, ASYNC(QP_IN_ERROR_STATE), IWARP_QP_IN_ERROR_BAD_CLOSE);
}

static void revision_1_reply_may_be_accepted(void **state)
{
	command("set iwarp-v1-reply accepted");
	peer_accept(&peer, client);
	end_offer(client, false, "");
	PEER_SAYS(&peer, "MPA ID Rep Frame\x40\1\0\2hi");
	expect_event(client, COMPLETE, 0);
	expect_private(client, 0, "hi");
}

static void no_connection_is_found_without_the_search(void **state)
{
	ends_establish();
	fake_write(server->f, PRS_REG_SEARCH_TCP, 0);
	end_modify(client, CLOSING);
	expect_silence(server);
	fake_write(server->f, PRS_REG_SEARCH_TCP, 1);
	fake_advance(2 * NSEC_PER_SEC);
	expect_event(server, ASYNC(EXCEPTION_DETECTED), EXCEPTION(LLP_CLOSED));
}

static void unanswered_close_times_out(void **state)
{
	ends_establish();
	end_modify(client, CLOSING);
	fake_advance(9 * NSEC_PER_SEC);
	expect_silence(client);
	fake_advance(2 * NSEC_PER_SEC);
	expect_event(client, ASYNC(QP_IN_ERROR_STATE), IWARP_QP_IN_ERROR_BAD_CLOSE);
}

static void abort_resets_the_peer(void **state)
{
	ends_establish();
	end_modify(client, ERROR);
	expect_event(client, ASYNC(QP_IN_ERROR_STATE), IWARP_QP_IN_ERROR_BAD_CLOSE);
	expect_event(server, ASYNC(EXCEPTION_DETECTED), EXCEPTION(LLP_RESET));
	expect_silence(server);
	end_modify(server, ERROR);
	expect_event(server, ASYNC(QP_IN_ERROR_STATE), IWARP_QP_IN_ERROR_BAD_CLOSE);

	ends_renew();
	command("set iwarp-error-close firmware");
	ends_establish();
	end_modify(client, ERROR);
	expect_breakdown(server, EXCEPTION(LLP_RESET));
}

static void idle_qp_flushes_without_an_event(void **state)
{
	struct iwarp_query_qp_ramrod_data query = { regpair_of(client->buffer) };

	end_receive(client, 0, 16);
	end_modify(client, ERROR);
	expect_rq_cqe(client, RDMA_CQE_RESP_STS_WORK_REQUEST_FLUSHED_ERR);
	expect_silence(client);
	end_ramrod(client, IWARP_RAMROD_CMD_ID_QUERY_QP, END_QP, &query, sizeof(query));
	assert_int_equal(client->data[0], 1);

	peer_accept(&peer, client);
	end_offer(client, false, "");
	expect_event(client, COMPLETE, FAILURE(MPA_LOCAL_ERROR));
}

static void reject_carries_private_data(void **state)
{
	ends_request();
	end_reject(server, "no");
	expect_failure(server, COMPLETE, FAILURE(MPA_ERROR_REJECT));
	expect_event(client, COMPLETE, FAILURE(MPA_ERROR_REJECT));
	expect_private(client, 4, "no");
	assert_string_equal(control_run("iwarp 2 status"), IDLE);
}

static void answer_finds_the_peer_gone(void **state)
{
	ends_request();
	end_modify(client, ERROR);
	expect_event(client, COMPLETE, FAILURE(MPA_LOCAL_ERROR));
	expect_silence(server);
	end_reject(server, "");
	expect_failure(server, COMPLETE, FAILURE(MPA_RST));

	peer_connect(&peer, server);
	PEER_SAYS(&peer, "MPA ID Req Frame\x50\2\0\4\0\1\0\1");
	peer_segment(&peer, TCP_FIN | TCP_ACK, NULL, 0);
	expect_event(server, ASYNC(CONNECT_COMPLETE), 0);
	end_offer(server, true, "");
	expect_event(server, COMPLETE, FAILURE(MPA_FIN));
}

static void silence_times_out(void **state)
{
	end_connect(client, PEER_HOST);
	fake_advance(11 * NSEC_PER_SEC);
	expect_failure(client, ASYNC(CONNECT_COMPLETE), FAILURE(TCP_CONNECT_TIMEOUT));

	command("iwarp 1 timeout mpa 100");
	peer_accept(&peer, client);
	end_offer(client, false, "");
	fake_advance(101 * NSEC_PER_MSEC);
	expect_event(client, COMPLETE, FAILURE(MPA_TIMEOUT));

	ends_renew();
	ends_establish();
	command("wire loss=1");
	end_send(client, 0, 0, 1, 0);
	fake_advance(33 * NSEC_PER_SEC);
	expect_breakdown(client, EXCEPTION(LLP_TIMEOUT));
}

static void each_rtr_type_works(void **state)
{
	static const char * const lines[] = {
		"set iwarp-rtr send", "set iwarp-rtr write", "set iwarp-rtr read"
	};

	client->ip_version = TCP_IPV6;
	server->ip_version = TCP_IPV6;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		command(lines[i]);
		end_receive(server, 0, 16);
		ends_establish();
		assert_int_equal(client->mem->output.mpa_handshake_mode, 1 << i);
		assert_null(end_poll(server));
		assert_null(end_poll(client));

		end_send(client, 0, 0, 7, 0);
		assert_int_equal(expect_rq_cqe(server, RDMA_CQE_RESP_STS_OK)->length, 7);
		ends_renew();
	}
}

static void accept_may_complete_before_the_rtr(void **state)
{
	ends_request();
	end_offer(server, true, "");
	expect_silence(server);
	ends_renew();

	command("set iwarp-passive-complete after-reply");
	end_receive(client, 0, 16);
	ends_request();
	end_offer(server, true, "");
	expect_event(server, COMPLETE, 0);
	end_send(server, 0, 0, 1, 0);
	assert_null(end_poll(server));
	end_send_rtr(client);
	expect_sq_cqe(server, 1, RDMA_CQE_REQ_STS_OK);
}

static void negotiation_can_fail(void **state)
{
	server->limits.ord = 5;
	ends_request();
	end_offer(server, true, "");
	expect_event(client, COMPLETE, FAILURE(MPA_INSUF_IRD));
	expect_event(server, COMPLETE, FAILURE(MPA_TERMINATE));

	ends_renew();
	server->limits = (struct mpa_limits){ 4, 4, true, MPA_RTR_READ };
	client->limits.rtr = MPA_RTR_SEND;
	ends_request();
	end_offer(server, true, "");
	expect_event(client, COMPLETE, FAILURE(MPA_RTR_MISMATCH));
}

static void revision_1_has_no_limits(void **state)
{
	command("set iwarp-mpa-request v1");
	server->mode = MPA_NEGOTIATION_TYPE_BASIC;
	ends_establish();
	assert_int_equal(server->mem->output.mpa_handshake_mode, 1);
	expect_private(server, 0, "hello");
	expect_private(client, 4, "welcome");
}

static void bad_startups_fail(void **state)
{
	peer_connect(&peer, server);
	PEER_SAYS(&peer, "GET /");
	expect_failure(server, ASYNC(CONNECT_COMPLETE), FAILURE(MPA_INVALID_PACKET));
	peer_connect(&peer, server);
	PEER_SAYS(&peer, "MPA ID Req Frame\x40\3\0\0");
	expect_failure(server, ASYNC(CONNECT_COMPLETE), FAILURE(MPA_NOT_SUPPORTED_VER));
	peer_connect(&peer, server);
	PEER_SAYS(&peer, "MPA ID Req Frame\xc0\1\0\0");
	expect_failure(server, ASYNC(CONNECT_COMPLETE), FAILURE(MPA_INVALID_PACKET));

	peer_accept(&peer, client);
	end_offer(client, false, "");
	PEER_SAYS(&peer, "MPA ID Rep Frame\x40\1\0\0");
	expect_event(client, COMPLETE, FAILURE(MPA_NOT_SUPPORTED_VER));
}

static void expect_empty_write(void)
{
	struct ddp_segment seg;

	assert_true(peer_next_message(&peer, &seg));
	assert_true(seg.opcode == RDMAP_WRITE && !seg.payload_len);
	assert_false(peer_next_message(&peer, &seg));
}

static void write_rtr_is_repeated_for_a_silent_peer(void **state)
{
	struct ddp_segment seg;

	peer_accept(&peer, client);
	end_offer(client, false, "");
	peer_next_startup(&peer);
	PEER_SAYS(&peer, "MPA ID Rep Frame\x50\2\0\4\x80\1\x80\1");
	expect_event(client, ASYNC(ENHANCED_MPA_REPLY_ARRIVED), 0);
	end_send_rtr(client);

	/* The pause starts with the acknowledgment, however late that is. */
	fake_advance(NSEC_PER_SEC);
	expect_empty_write();
	expect_silence(client);
	fake_advance(20 * NSEC_PER_MSEC);
	expect_silence(client);
	expect_empty_write();
	expect_event(client, COMPLETE, 0);
	fake_advance(40 * NSEC_PER_MSEC);
	expect_empty_write();

	peer_message(&peer, (struct ddp_segment){ .opcode = RDMAP_WRITE, .last = true });
	fake_advance(10 * NSEC_PER_SEC);
	assert_false(peer_next_message(&peer, &seg));
}

/* One connection whose two ends are both adapter 1. Returns its first event's code. */
static u8 connect_to_self(void)
{
	struct iwarp_tcp_offload_ramrod_data passive = end_tcp_ramrod(client, 1, true);
	struct iwarp_tcp_offload_ramrod_data active = end_tcp_ramrod(client, 1, false);
	struct event_ring_entry entry;
	u8 frame[FRAME_MAX];

	/* The SYN goes to the wire, where we can see it; the SYN-ACK has to loop back. */
	active.tcp.remote_mac_addr_lo = PEER_HOST;
	end_ramrod(client, IWARP_RAMROD_CMD_ID_TCP_OFFLOAD, END_TCP_CID, &active, sizeof(active));
	assert_true(fake_capture(frame));
	memcpy(client->mem->syn, frame + ETH_HLEN + IPV4_HLEN, sizeof(client->mem->syn));
	end_ramrod(client, IWARP_RAMROD_CMD_ID_TCP_OFFLOAD, 1, &passive, sizeof(passive));
	fake_advance(11 * NSEC_PER_SEC);
	assert_true(end_next_event(client, &entry));
	return entry.fw_return_code;
}

static void own_address_loops_back(void **state)
{
	assert_int_equal(connect_to_self(), RDMA_RETURN_OK);
}

static void loopback_has_a_switch(void **state)
{
	command("set iwarp-loopback off");
	assert_int_equal(connect_to_self(), FAILURE(TCP_CONNECT_TIMEOUT));
}

static void held_events_keep_their_order(void **state)
{
	ends_establish();
	command("iwarp 1 hold exception");
	command("iwarp 1 inject irq-full");
	expect_silence(client);
	command("iwarp 1 delay close 50");
	assert_non_null(strstr(control_run("iwarp 1 status"), "held=2"));
	command("iwarp 1 release");
	expect_event(client, ASYNC(EXCEPTION_DETECTED), EXCEPTION(IRQ_FULL));
	expect_silence(client);
	fake_advance(50 * NSEC_PER_MSEC);
	expect_event(client, ASYNC(QP_IN_ERROR_STATE), IWARP_QP_IN_ERROR_BAD_CLOSE);

	command("iwarp 1 clear");
	ends_renew();
	ends_establish();
	command("iwarp 1 hold close");
	end_modify(client, ERROR);
	end_destroy_qp(client);
	command("iwarp 1 release close");
	expect_silence(client);
}

static void every_exception_can_be_injected(void **state)
{
	static const struct {
		const char *line;
		u8 code;
	} cases[] = {
		{ "iwarp 1 inject llp-closed", EXCEPTION(LLP_CLOSED) },
		{ "iwarp 1 inject llp-reset", EXCEPTION(LLP_RESET) },
		{ "iwarp 1 inject llp-timeout", EXCEPTION(LLP_TIMEOUT) },
		{ "iwarp 1 inject irq-full", EXCEPTION(IRQ_FULL) },
		{ "iwarp 1 inject rq-empty", EXCEPTION(RQ_EMPTY) },
		{ "iwarp 1 inject remote-protection", EXCEPTION(REMOTE_PROTECTION_ERROR) },
		{ "iwarp 1 inject cq-overflow", EXCEPTION(CQ_OVERFLOW) },
		{ "iwarp 1 inject local-catastrophic", EXCEPTION(LOCAL_CATASTROPHIC) },
		{ "iwarp 1 inject local-access", EXCEPTION(LOCAL_ACCESS_ERROR) },
		{ "iwarp 1 inject remote-operation", EXCEPTION(REMOTE_OPERATION_ERROR) },
		{ "iwarp 1 inject terminate-received 0x300", EXCEPTION(TERMINATE_RECEIVED) },
	};

	command("set iwarp-error-close driver");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ends_establish();
		command(cases[i].line);
		expect_event(client, ASYNC(EXCEPTION_DETECTED), cases[i].code);
		expect_silence(client);
		end_modify(client, ERROR);
		expect_event(client, ASYNC(QP_IN_ERROR_STATE), IWARP_QP_IN_ERROR_BAD_CLOSE);
		ends_renew();
	}
	assert_string_equal(control_run("iwarp 1 inject llp-reset 7"),
			    "error QP 7 has no established connection");
}

static void steps_can_be_failed(void **state)
{
	command("iwarp 2 fail reject mpa-timeout 2");
	for (int i = 0; i < 3; i++) {
		ends_request();
		end_reject(server, "");
		expect_failure(server, COMPLETE,
			       i < 2 ? FAILURE(MPA_TIMEOUT) : FAILURE(MPA_ERROR_REJECT));
		expect_event(client, COMPLETE,
			     i < 2 ? FAILURE(MPA_RST) : FAILURE(MPA_ERROR_REJECT));
	}

	command("iwarp 1 fail reply mpa-terminate");
	ends_request();
	end_offer(server, true, "");
	expect_event(client, COMPLETE, FAILURE(MPA_TERMINATE));
	expect_event(server, COMPLETE, FAILURE(MPA_RST));

	command("iwarp 1 fail connect tcp-reset");
	end_connect(client, 2);
	end_take_syn(server, 1);
	expect_failure(client, ASYNC(CONNECT_COMPLETE), FAILURE(TCP_CONNECTION_RST));
}

static void mistakes_have_names(void **state)
{
	struct iwarp_tcp_offload_ramrod_data tcp = end_tcp_ramrod(client, PEER_HOST, true);
	struct iwarp_mpa_offload_ramrod_data mpa = end_mpa_ramrod(client, false, "");
	struct iwarp_create_qp_ramrod_data qp = { .sq_num_pages = 1537 };

#define RAMROD(name, cid, data) \
	end_ramrod(client, IWARP_RAMROD_CMD_ID_##name, cid, &(data), sizeof(data))

	expect_violation("iwarp-ring-size", RAMROD(CREATE_QP, 1, qp));
	expect_violation("iwarp-cid-in-use", RAMROD(TCP_OFFLOAD, END_QP, tcp));
	expect_violation("iwarp-syn", RAMROD(TCP_OFFLOAD, END_TCP_CID, tcp));
	expect_violation("iwarp-connection-unknown", RAMROD(MPA_OFFLOAD, END_QP, mpa));
	expect_violation("iwarp-connection-state", RAMROD(MPA_OFFLOAD_SEND_RTR, END_QP, qp));
	expect_violation("qp-unknown", RAMROD(DESTROY_QP, 1, qp));
	tcp.tcp.mss = 0;
	expect_violation("iwarp-offload-params", RAMROD(TCP_OFFLOAD, END_TCP_CID, tcp));

	ends_establish();
	report_expect("iwarp-destroy-connected", true);
	end_destroy_qp(client);
	assert_int_equal(report_count("iwarp-destroy-connected"), 1);

	tcp = end_tcp_ramrod(client, 0, false);
	tcp.tcp.remote_mac_addr_hi = 0;
	report_expect("iwarp-next-hop", true);
	RAMROD(TCP_OFFLOAD, END_TCP_CID, tcp);
	assert_int_equal(report_count("iwarp-next-hop"), 1);
}

int main(void)
{
	static const struct cmocka_case tests[] = {
		ENDS_TEST(connects_and_closes),
		ENDS_TEST(close_finishes_earlier_work_only),
		ENDS_TEST(busy_close_may_abort),
		ENDS_TEST(destroy_may_keep_events),
		ENDS_TEST(revision_1_reply_may_be_accepted),
		ENDS_TEST(no_connection_is_found_without_the_search),
		ENDS_TEST(unanswered_close_times_out),
		ENDS_TEST(abort_resets_the_peer),
		ENDS_TEST(idle_qp_flushes_without_an_event),
		ENDS_TEST(reject_carries_private_data),
		ENDS_TEST(answer_finds_the_peer_gone),
		ENDS_TEST(silence_times_out),
		ENDS_TEST(each_rtr_type_works),
		ENDS_TEST(accept_may_complete_before_the_rtr),
		ENDS_TEST(negotiation_can_fail),
		ENDS_TEST(revision_1_has_no_limits),
		ENDS_TEST(bad_startups_fail),
		ENDS_TEST(write_rtr_is_repeated_for_a_silent_peer),
		ENDS_TEST(own_address_loops_back),
		ENDS_TEST(loopback_has_a_switch),
		ENDS_TEST(held_events_keep_their_order),
		ENDS_TEST(every_exception_can_be_injected),
		ENDS_TEST(steps_can_be_failed),
		ENDS_TEST(mistakes_have_names),
	};

	return cmocka_run_group_tests_name("iwarp_conn", tests, NULL, NULL);
}
