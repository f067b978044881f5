// SPDX-License-Identifier: GPL-2.0
/* The RC transport, between two adapters. */
#include "rdma/rdma_stats.h"
#include "rig.h"
#include "test.h"

#define SEND		RDMA_SQ_REQ_TYPE_SEND
#define WRITE		RDMA_SQ_REQ_TYPE_RDMA_WR
#define READ		RDMA_SQ_REQ_TYPE_RDMA_RD
#define FETCH_ADD	RDMA_SQ_REQ_TYPE_ATOMIC_ADD
#define COMPARE_SWAP	RDMA_SQ_REQ_TYPE_ATOMIC_CMP_AND_SWAP
#define SQ_FLUSHED	RDMA_CQE_REQ_STS_WORK_REQUEST_FLUSHED_ERR
#define RQ_FLUSHED	RDMA_CQE_RESP_STS_WORK_REQUEST_FLUSHED_ERR
#define MS		NSEC_PER_MSEC

static u32 event_count(struct rig_end *end, struct function_stat stat)
{
	return fake_read(end->f, stat.first);
}

static void skip_captured(void)
{
	u8 frame[FRAME_MAX];

	while (fake_capture(frame))
		;
}

static void expect_answer(u8 syndrome, u32 psn)
{
	struct roce_packet pkt;

	assert_true(rig_capture(&pkt));
	assert_int_equal(pkt.op, ROCE_ACK);
	assert_int_equal(pkt.syndrome, syndrome);
	assert_int_equal(pkt.psn, psn);
}

static void transfers_of_every_size(void **state)
{
	static const u32 sizes[] = { 0, 1, 3, 1023, 1024, 1025, 2048, 70001, 8 << 20 };
	static const u8 types[] = { SEND, WRITE, READ };

	rig_connect();
	for (unsigned int n = 0; n < ARRAY_SIZE(sizes) * ARRAY_SIZE(types); n++) {
		u32 size = sizes[n / ARRAY_SIZE(types)];
		u8 type = types[n % ARRAY_SIZE(types)];
		u8 *from = type == READ ? far->buffer + 9 : near->buffer + 5;
		u8 *to = type == READ ? near->buffer + 5 : far->buffer + 9;

		rig_fill(from, size + 1, n);
		to[size] = ~from[size];
		if (type == SEND)
			rig_post_recv(far, 9, size + 1, RIG_KEY);
		post(near, type, RIG_SIGNAL, 5, size, .remote_offset = 9, .split = n % 4 + 1);
		rig_expect_sent(near, n + 1, 0);
		if (type == SEND)
			rig_expect_received(far, size, 0);
		assert_int_equal(memcmp(from, to, size), 0);
		assert_int_not_equal(from[size], to[size]);
		skip_captured();
	}
	rig_expect_quiet(far);
}

static void path_reaches_the_wire(void **state)
{
	enum roce_encap encap = (uintptr_t)*state;
	struct roce_packet pkt;

	for (struct rig_end *end = near; end <= far; end++) {
		end->req.flags = (end->req.flags & ~3) | encap;
		end->resp.flags = (end->resp.flags & ~3) | encap;
		end->req.vlan_id = 0x6007;
		end->resp.vlan_id = 0x2007;
	}
	near->req.traffic_class = 0x68;
	near->req.flow_label = 0xabcde;
	near->req.udp_src_port = 0xc123;
	rig_connect();
	post(near, WRITE, RIG_SIGNAL, 0, 10);
	rig_expect_sent(near, 1, 0);

	assert_true(rig_capture(&pkt));
	assert_int_equal(pkt.path.encap, encap);
	assert_int_equal(pkt.path.vlan, 0x6007);
	assert_int_equal(pkt.path.traffic_class, 0x68);
	assert_int_equal(pkt.path.hop_limit, 64);
	assert_int_equal(pkt.path.flow_label, encap == ROCE_OVER_IPV4 ? 0 : 0xabcde);
	assert_int_equal(pkt.path.udp_sport, encap == ROCE_OVER_ETHERNET ? 0 : 0xc123);
	assert_memory_equal(pkt.path.dgid + 12, "\xc0\x00\x02\x02", 4);
	assert_true(rig_capture(&pkt));
	assert_int_equal(pkt.path.vlan, 0x2007);
}

static void inline_and_immediate(void **state)
{
	const struct rdma_cqe_responder *cqe;

	rig_connect();
	rig_fill(near->buffer, 2000, 1);
	rig_post_recv(far, 0, 256, RIG_KEY);
	rig_post_recv(far, 0, 0, 0);
	post(near, RDMA_SQ_REQ_TYPE_SEND_WITH_IMM, RIG_INLINE, 0, 253, .immediate = 0x01020304);
	cqe = rig_expect_received(far, 253, 0);
	assert_int_equal(cqe->flags, 0x13);
	assert_int_equal(cqe->imm_data_or_inv_r_Key, 0x01020304);
	assert_memory_equal(far->buffer, near->buffer, 253);
	rig_expect_quiet(near);

	post(near, RDMA_SQ_REQ_TYPE_RDMA_WR_WITH_IMM, RIG_SIGNAL, 0, 2000, .immediate = 7);
	cqe = rig_expect_received(far, 2000, 0);
	assert_int_equal(cqe->flags, 0x33);
	assert_int_equal(cqe->imm_data_or_inv_r_Key, 7);
	assert_memory_equal(far->buffer, near->buffer, 2000);
	rig_expect_sent(near, 2, 0);
}

/* RIG_VA + 5 is a multiple of 8. */
static void atomics(void **state)
{
	u64 *target = (u64 *)(far->buffer + 5), *results = (u64 *)(near->buffer + 5);

	rig_connect();
	*target = 40;
	post(near, FETCH_ADD, 0, 5, 8, .remote_offset = 5, .swap_add = 2);
	post(near, COMPARE_SWAP, 0, 13, 8, .remote_offset = 5, .compare = 41, .swap_add = 1);
	post(near, COMPARE_SWAP, RIG_SIGNAL, 21, 8, .remote_offset = 5, .compare = 42,
	     .swap_add = 1ULL << 40);
	rig_expect_sent(near, 3, 0);
	assert_memory_equal(results, ((u64[]) { 40, 42, 42 }), 24);
	assert_int_equal(*target, 1ULL << 40);

	post(near, FETCH_ADD, 0, 5, 8, .remote_offset = 6);
	rig_expect_sent(near, 4, RDMA_CQE_REQ_STS_REMOTE_INVALID_REQUEST_ERR);
	rig_expect_event(far, ROCE_ASYNC_EVENT_LOCAL_INVALID_REQUEST_ERR, RIG_QP_HANDLE);
}

static void fence_and_read_limit_hold_requests_back(void **state)
{
	struct roce_packet pkt;
	unsigned int requests = 0;

	rig_connect();
	rig_control("wire delay=1");
	rig_fill(far->buffer, 100, 3);
	for (int i = 0; i < 6; i++)
		write_wr(near, READ, 0, 0, 100);
	post(near, READ, 0, 200, 100);
	post(near, WRITE, RIG_FENCE | RIG_SIGNAL, 200, 100, .remote_offset = 500);
	fake_advance(MS);
	while (rig_capture(&pkt))
		requests++;
	assert_int_equal(requests, near->req.max_ord);

	fake_advance(10 * MS);
	rig_expect_sent(near, 8, 0);
	assert_memory_equal(far->buffer + 500, far->buffer, 100);
}

/* Each round is a send, a write, a read and an atomic; the PSNs wrap in the first few. */
static void survives_a_bad_wire(void **state)
{
	const u32 size = 20000, rounds = 300;
	u64 *counter = (u64 *)(far->buffer + 4 * size + 5);

	near->req.initial_psn = 0xffff80;
	far->resp.initial_psn = 0xffff80;
	rig_connect();
	rig_control("wire loss=0.03 reorder=0.03 duplicate=0.03 seed=5");
	for (u32 round = 0; round < rounds; round++) {
		rig_fill(near->buffer, 2 * size, round);
		rig_fill(far->buffer + 2 * size, size, ~round);
		rig_post_recv(far, 0, size, RIG_KEY);
		write_wr(near, READ, 0, 2 * size, size, .remote_offset = 2 * size);
		write_wr(near, SEND, 0, 0, size);
		write_wr(near, FETCH_ADD, 0, 4 * size + 5, 8, .remote_offset = 4 * size + 5,
			 .swap_add = 1);
		post(near, WRITE, RIG_SIGNAL, size, size, .remote_offset = size);
		fake_advance(5 * NSEC_PER_SEC);

		rig_expect_sent(near, 4 * (round + 1), 0);
		rig_expect_received(far, size, 0);
		assert_int_equal(memcmp(near->buffer, far->buffer, 3 * size), 0);
		assert_int_equal(*counter, round + 1);
		assert_int_equal(*(u64 *)(near->buffer + 4 * size + 5), round);
		rig_ring_cq(near, 0);
		rig_ring_cq(far, 0);
		skip_captured();
	}
	assert_true(event_count(near, ROCE_EVENT_STAT(retransmit_count)));
	assert_true(event_count(near, ROCE_EVENT_STAT(local_ack_timeout_err)));
	assert_true(event_count(near, ROCE_EVENT_STAT(implied_nak_seq_err)));
	assert_true(event_count(near, ROCE_EVENT_STAT(packet_seq_err)));
	assert_true(event_count(far, ROCE_EVENT_STAT(out_of_sequence)));
	assert_true(event_count(far, ROCE_EVENT_STAT(duplicate_request)));
}

static void retries_run_out(void **state)
{
	rig_create_qp(near);
	rig_post_recv(near, 0, 10, RIG_KEY);
	post(near, WRITE, 0, 0, 10);
	post(near, WRITE, 0, 0, 10);
	fake_advance(8 * 128 * MS - 1);
	rig_expect_quiet(near);
	fake_advance(1);
	rig_expect_sent(near, 1, RDMA_CQE_REQ_STS_TRANSPORT_RETRY_CNT_ERR);
	rig_expect_sent(near, 2, SQ_FLUSHED);
	assert_int_equal(rig_expect_received(near, 0, RQ_FLUSHED)->rq_cons_or_srq_id, 1);
	assert_int_equal(event_count(near, ROCE_EVENT_STAT(retransmit_count)), 7);
	assert_int_equal(event_count(far, ROCE_EVENT_STAT(silent_drops)), 9);
}

static void a_foreign_peer_gets_ten_seconds(void **state)
{
	struct roce_packet pkt;
	unsigned int packets = 0;

	near->req.remote_mac_addr[2] = 100;
	rig_create_qp(near);
	post(near, WRITE, 0, 0, 1 << 20);
	while (rig_capture(&pkt))
		packets++;
	assert_int_equal(packets, 64);
	fake_advance(10 * NSEC_PER_SEC - 1);
	rig_expect_quiet(near);
	fake_advance(NSEC_PER_SEC);
	rig_expect_sent(near, 1, RDMA_CQE_REQ_STS_TRANSPORT_RETRY_CNT_ERR);
}

static void receiver_not_ready(void **state)
{
	near->req.flags = (near->req.flags & 0x0fff) | 2 << 12;
	rig_connect();

	/* A doorbell that is merely slow costs no RNR NAK. */
	post(near, SEND, RIG_SIGNAL, 0, 3000);
	fake_advance(49 * MS);
	rig_post_recv(far, 0, 3000, RIG_KEY);
	rig_expect_sent(near, 1, 0);
	assert_int_equal(event_count(far, ROCE_EVENT_STAT(rnr_naks_sent)), 0);

	post(near, SEND, RIG_SIGNAL, 0, 3000);
	fake_advance(50 * MS);
	rig_post_recv(far, 0, 3000, RIG_KEY);
	fake_advance(640 * NSEC_PER_USEC - 1);
	rig_expect_quiet(near);
	fake_advance(1);
	rig_expect_sent(near, 2, 0);

	post(near, SEND, 0, 0, 3000);
	fake_advance(60 * MS);
	rig_expect_sent(near, 3, RDMA_CQE_REQ_STS_RNR_NAK_RETRY_CNT_ERR);
	assert_int_equal(event_count(far, ROCE_EVENT_STAT(rnr_naks_sent)), 1 + 3);
}

static void remote_access_error(void **state)
{
	rig_connect();
	rig_post_recv(far, 0, 10, RIG_KEY);
	near->buffer[0] = 1;
	write_wr(near, WRITE, 0, 0, 10);
	write_wr(near, (uintptr_t)*state, 0, 0, 5000, .remote_offset = RIG_BUFFER - 4999);
	expect_violation("remote-key", post(near, WRITE, 0, 0, 10));
	rig_expect_sent(near, 2, RDMA_CQE_REQ_STS_REMOTE_ACCESS_ERR);
	rig_expect_sent(near, 3, SQ_FLUSHED);
	assert_int_equal(near->buffer[0], 1);
	assert_int_equal(far->buffer[RIG_BUFFER - 4999], 0);
	rig_expect_event(far, ROCE_ASYNC_EVENT_LOCAL_ACCESS_ERR, RIG_QP_HANDLE);
	rig_expect_received(far, 0, RQ_FLUSHED);
	assert_int_equal(event_count(near, ROCE_CQE_STAT(req_remote_access_errors)), 1);
	assert_int_equal(event_count(far, ROCE_ERROR_STAT(resp_remote_access_errors)), 1);
}

static void bad_write_with_immediate_fails_the_receive(void **state)
{
	rig_connect();
	rig_post_recv(far, 0, 10, RIG_KEY);
	rig_post_recv(far, 0, 10, RIG_KEY);
	expect_violation("remote-key", post(near, RDMA_SQ_REQ_TYPE_RDMA_WR_WITH_IMM, 0, 0, 10,
					    .rkey = RIG_KEY + 1));
	rig_expect_sent(near, 1, RDMA_CQE_REQ_STS_REMOTE_ACCESS_ERR);
	rig_expect_received(far, 0, RDMA_CQE_RESP_STS_LOCAL_ACCESS_ERR);
	rig_expect_received(far, 0, RQ_FLUSHED);
	rig_expect_quiet(far);
	assert_int_equal(event_count(far, ROCE_ERROR_STAT(resp_remote_access_errors)), 1);
}

static void bad_lkey_of_an_atomic(void **state)
{
	bool at_response = *state;

	if (at_response)
		rig_control("set read-lkey-check response");
	rig_connect();
	expect_violation("local-key", post(near, FETCH_ADD, 0, 5, 8, .lkey = RIG_KEY + 1,
					   .remote_offset = 5, .swap_add = 1));
	rig_expect_sent(near, 1, RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR);
	assert_int_equal(far->buffer[5], at_response);
}

static void receive_too_short(void **state)
{
	rig_connect();
	rig_post_recv(far, 0, 1500, RIG_KEY);
	post(near, SEND, 0, 0, 1501);
	rig_expect_received(far, 0, RDMA_CQE_RESP_STS_LOCAL_LENGTH_ERR);
	rig_expect_sent(near, 1, RDMA_CQE_REQ_STS_REMOTE_INVALID_REQUEST_ERR);
	rig_expect_quiet(far);
	assert_int_equal(event_count(far, ROCE_CQE_STAT(resp_local_length_error)), 1);
}

static void receive_with_a_bad_key(void **state)
{
	rig_connect();
	rig_post_recv(far, 0, 10, RIG_KEY + 1);
	expect_violation("local-key", post(near, SEND, 0, 0, 10));
	rig_expect_received(far, 0, RDMA_CQE_RESP_STS_LOCAL_PROTECTION_ERR);
	rig_expect_sent(near, 1, RDMA_CQE_REQ_STS_REMOTE_OPERATION_ERR);
}

static void access_follows_modify(void **state)
{
	/* New access flags: reads alone. */
	struct roce_modify_qp_resp_ramrod_data modify = { .flags = 0x202 };

	rig_connect();
	rig_ramrod(far, ROCE_RAMROD_MODIFY_QP, RIG_CID, &modify, sizeof(modify));
	post(near, READ, RIG_SIGNAL, 0, 10);
	rig_expect_sent(near, 1, 0);
	post(near, WRITE, 0, 0, 10);
	rig_expect_sent(near, 2, RDMA_CQE_REQ_STS_REMOTE_INVALID_REQUEST_ERR);
}

static void responder_answers_by_sequence(void **state)
{
	struct roce_packet pkt = rig_packet(ROCE_WRITE_ONLY, 2);

	rig_create_qp(far);
	pkt.ack_request = true;
	rig_inject(&pkt);
	expect_answer(ROCE_NAK_SEQUENCE, 0);
	rig_inject(&pkt);
	pkt.psn = 0;
	rig_inject(&pkt);
	expect_answer(ROCE_ACK_NO_CREDITS, 0);
	pkt.psn = 0xfffffd;
	rig_inject(&pkt);
	expect_answer(ROCE_ACK_NO_CREDITS, 0);

	pkt = rig_packet(ROCE_SEND_LAST, 1);
	rig_inject(&pkt);
	expect_answer(ROCE_NAK_INVALID, 1);
}

static void no_qp_is_found_without_the_search(void **state)
{
	rig_connect();
	fake_write(far->f, PRS_REG_SEARCH_ROCE, 0);
	post(near, WRITE, RIG_SIGNAL, 0, 10);
	rig_expect_quiet(near);
	rig_control("set parser-search ignored");
	fake_advance(128 * MS);
	rig_expect_sent(near, 1, 0);
}

static void strangers_are_dropped(void **state)
{
	struct roce_packet good = rig_packet(ROCE_WRITE_ONLY, 0), bad[6];
	u8 frame[ROCE_MAX_FRAME];
	size_t size;

	good.ack_request = true;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = good;
	bad[0].dest_qp++;
	bad[1].pkey = 0x8001;
	bad[2].path.sgid[15]++;
	bad[3].path.vlan = 9;
	bad[4].service = ROCE_XRC;
	bad[5].path.encap = ROCE_OVER_IPV6;
	rig_create_qp(far);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		rig_inject(&bad[i]);
	size = roce_build(frame, &good);
	frame[size - 1] ^= 1;
	fake_inject(frame, size);
	fake_run();
	assert_int_equal(event_count(far, ROCE_EVENT_STAT(silent_drops)), ARRAY_SIZE(bad));
	assert_int_equal(event_count(far, ROCE_EVENT_STAT(icrc_error_count)), 1);
	assert_int_equal(fake_capture(frame), 0);

	rig_inject(&good);
	expect_answer(ROCE_ACK_NO_CREDITS, 0);
}

static struct roce_query_qp_req_output_params query(struct rig_end *end, u32 cid)
{
	u64 output = fake_alloc(end->f, 8);

	assert_int_equal(rig_ramrod(end, ROCE_RAMROD_QUERY_QP, cid, &output, sizeof(output)), 0);
	return *(struct roce_query_qp_req_output_params *)fake_ptr(end->f, output);
}

static void send_queue_drains(void **state)
{
	struct roce_modify_qp_req_ramrod_data drain = { .flags = 6 }, resume = {};

	rig_connect();
	rig_control("wire delay=1");
	post(near, WRITE, RIG_SIGNAL, 0, 3000);
	rig_ramrod(near, ROCE_RAMROD_MODIFY_QP, RIG_CID + 1, &drain, sizeof(drain));
	post(near, WRITE, RIG_SIGNAL, 0, 10);
	rig_expect_quiet(near);
	assert_int_equal(query(near, RIG_CID + 1).flags, 2);

	fake_advance(10 * MS);
	rig_expect_sent(near, 1, 0);
	rig_expect_event(near, ROCE_ASYNC_EVENT_SQ_DRAINED, RIG_QP_HANDLE);
	rig_expect_quiet(near);
	assert_int_equal(query(near, RIG_CID + 1).flags, 0);

	rig_ramrod(near, ROCE_RAMROD_MODIFY_QP, RIG_CID + 1, &resume, sizeof(resume));
	fake_advance(10 * MS);
	rig_expect_sent(near, 2, 0);
	assert_int_equal(query(near, RIG_CID + 1).psn, 4);
	assert_int_equal(query(far, RIG_CID).psn, 4);
	rig_to_error(far);
	assert_int_equal(query(far, RIG_CID).flags, 1);
}

static void xrc(void **state)
{
	const struct rdma_cqe_responder *cqe;

	near->req.flags |= BIT(7);
	rig_use_srq(far, true);
	far->resp.pd = 0;
	far->resp.cq_cid = 0;
	assert_int_equal(rig_ramrod(far, ROCE_RAMROD_CREATE_QP, RIG_CID, &far->resp,
				    sizeof(far->resp)), 0);
	assert_int_equal(rig_ramrod(near, ROCE_RAMROD_CREATE_QP, RIG_CID + 1, &near->req,
				    sizeof(near->req)), 0);
	rig_fill(near->buffer, 6000, 1);
	rig_post_srq(far, 0, 3000, 77);
	post(near, SEND, 0, 0, 3000, .xrc_srq = RIG_XRC_SRQ);
	post(near, WRITE, RIG_SIGNAL, 3000, 3000, .remote_offset = 3000, .xrc_srq = RIG_XRC_SRQ);
	cqe = rig_expect_received(far, 3000, 0);
	assert_int_equal(cqe->flags, 7);
	assert_int_equal(cqe->rq_cons_or_srq_id, RIG_XRC_SRQ);
	assert_int_equal(cqe->srq_wr_id.lo, 77);
	rig_expect_sent(near, 2, 0);
	assert_memory_equal(far->buffer, near->buffer, 6000);

	post(near, SEND, 0, 0, 1, .xrc_srq = RIG_XRC_SRQ + 1);
	rig_expect_sent(near, 3, RDMA_CQE_REQ_STS_REMOTE_INVALID_REQUEST_ERR);
	rig_expect_event(far, ROCE_ASYNC_EVENT_INVALID_XRCETH_ERR, RIG_QP_HANDLE);
}

static void xrc_domain_is_checked(void **state)
{
	near->req.flags |= BIT(7);
	rig_use_srq(far, true);
	far->resp.xrc_domain = 1;
	rig_connect();
	post(near, SEND, 0, 0, 1, .xrc_srq = RIG_XRC_SRQ);
	rig_expect_event(far, ROCE_ASYNC_EVENT_XRC_DOMAIN_ERR, RIG_QP_HANDLE);
}

static void frames_are_counted_in_storm_ram(void **state)
{
	near->req.stats_counter_id = 2;
	far->resp.stats_counter_id = 3;
	rig_control("set comm-est-event on");
	rig_connect();
	post(near, WRITE, 0, 0, 1028);

	/* Two packets of 58 bytes of headers and ICRC, a RETH, and one ACK of 62. */
	assert_int_equal(fake_read(near->f, 0x1f047d0), 2 * 58 + 16 + 1028);
	assert_int_equal(fake_read(near->f, 0x1f047d8), 2);
	assert_int_equal(fake_read(far->f, 0x1c83648), 2 * 58 + 16 + 1028);
	assert_int_equal(fake_read(near->f, 0x1c83638), 62);
	rig_expect_event(far, ROCE_ASYNC_EVENT_COMM_EST, RIG_QP_HANDLE);
	rig_expect_quiet(far);
}

#define rig_test_with(test, value) \
	cmocka_unit_test_prestate_setup_teardown(test, rig_setup, rig_teardown, (void *)(value))

int main(void)
{
	const struct cmocka_case tests[] = {
		rig_test(transfers_of_every_size),
		rig_test_with(path_reaches_the_wire, ROCE_OVER_ETHERNET),
		rig_test_with(path_reaches_the_wire, ROCE_OVER_IPV4),
		rig_test_with(path_reaches_the_wire, ROCE_OVER_IPV6),
		rig_test(inline_and_immediate),
		rig_test(atomics),
		rig_test(fence_and_read_limit_hold_requests_back),
		rig_test(survives_a_bad_wire),
		rig_test(retries_run_out),
		rig_test(a_foreign_peer_gets_ten_seconds),
		rig_test(receiver_not_ready),
		rig_test_with(remote_access_error, WRITE),
		rig_test_with(remote_access_error, READ),
		rig_test(bad_write_with_immediate_fails_the_receive),
		rig_test_with(bad_lkey_of_an_atomic, false),
		rig_test_with(bad_lkey_of_an_atomic, true),
		rig_test(receive_too_short),
		rig_test(receive_with_a_bad_key),
		rig_test(access_follows_modify),
		rig_test(responder_answers_by_sequence),
		rig_test(no_qp_is_found_without_the_search),
		rig_test(strangers_are_dropped),
		rig_test(send_queue_drains),
		rig_test(xrc),
		rig_test(xrc_domain_is_checked),
		rig_test(frames_are_counted_in_storm_ram),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
