// SPDX-License-Identifier: GPL-2.0
/* Work requests on an established connection, and what goes wrong with them. */
#include "rdma/rdma_stats.h"
#include "iwarp_rig.h"

#define READ RDMA_SQ_REQ_TYPE_RDMA_RD
#define WRITE RDMA_SQ_REQ_TYPE_RDMA_WR
#define FLAG(name) HSI_PUT(RDMA_SQ_RDMA_WQE_##name##_FLG, 1)
#define MIB (1024U << 10)
#define FAST_VA 0x7000
#define WINDOW_KEY 0x407

static struct peer peer;

static struct sg_entry local(struct end *e, u32 offset, u32 len)
{
	return (struct sg_entry){ e->buffer + offset, len, END_KEY };
}

static void fill(u8 *data, size_t len, unsigned int seed)
{
	for (size_t i = 0; i < len; i++)
		data[i] = rand_r(&seed);
}

/* A send, a write and a read of @len bytes, each with its own place. */
static void move_everything(u32 len)
{
	u16 posted = client->sq_posted;

	fill(client->data, len, len);
	fill(server->data + 2 * MIB, len + 1, ~len);
	end_receive(server, 0, MIB);
	end_send(client, 0, 0, len, 0);
	end_rdma(client, WRITE, 0, local(client, 0, len), server->buffer + MIB, END_KEY);
	end_rdma(client, READ, 0, local(client, MIB, len), server->buffer + 2 * MIB, END_KEY);
	fake_advance(20 * NSEC_PER_SEC);

	for (int i = 1; i <= 3; i++)
		expect_sq_cqe(client, posted + i, RDMA_CQE_REQ_STS_OK);
	assert_int_equal(expect_rq_cqe(server, RDMA_CQE_RESP_STS_OK)->length, len);
	assert_memory_equal(server->data, client->data, len);
	assert_memory_equal(server->data + MIB, client->data, len);
	assert_memory_equal(client->data + MIB, server->data + 2 * MIB, len);
	assert_int_equal(client->data[MIB + len], 0);
}

static void moves_every_size(void **state)
{
	static const u32 sizes[] = { 0, 1, 2, 3, 1403, 1404, 1405, 1408, 1409, 65536, MIB - 1 };

	ends_establish();
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		move_everything(sizes[i]);
	assert_false(rdma_stat_get(client->f->a, IWARP_RXMIT_STAT(tx_fast_retransmit_event_cnt)));
}

static void survives_a_bad_wire(void **state)
{
	ends_establish();
	command("wire loss=0.05 reorder=0.05 duplicate=0.02 delay=0.1 seed=3");
	move_everything(MIB - 1);
	assert_true(rdma_stat_get(client->f->a, IWARP_RXMIT_STAT(tx_fast_retransmit_event_cnt)));
	assert_true(rdma_stat_get(client->f->a, IWARP_RXMIT_STAT(tx_go_to_slow_start_event_cnt)));
}

static void fast_register(struct end *e)
{
	u64 pbl = fake_alloc(e->f, sizeof(u64));
	struct rdma_sq_fmr_wqe wqe = {
		.addr = regpair_of(FAST_VA),
		.l_key = END_FAST_KEY,
		.access_ctrl = HSI_PUT(RDMA_SQ_FMR_WQE_LOCAL_WRITE, 1) |
			       HSI_PUT(RDMA_SQ_FMR_WQE_REMOTE_WRITE, 1),
		.length_lo = HSI_PAGE_SIZE,
		.pbl_addr = regpair_of(pbl),
	};

	*(u64 *)fake_ptr(e->f, pbl) = e->buffer;
	end_post(e, RDMA_SQ_REQ_TYPE_FAST_MR, 0, &wqe, sizeof(wqe));
	expect_sq_cqe(e, e->sq_posted, RDMA_CQE_REQ_STS_OK);
}

static void expect_fast_key_invalid(struct end *owner, struct end *user)
{
	report_expect("remote-key", true);
	end_rdma(user, WRITE, 0, local(user, 0, 1), FAST_VA, END_FAST_KEY);
	expect_breakdown(owner, EXCEPTION(REMOTE_PROTECTION_ERROR));
	expect_breakdown(user, EXCEPTION(TERMINATE_RECEIVED));
}

static void send_invalidates(void **state)
{
	const struct rdma_cqe_responder *cqe;

	ends_establish();
	fast_register(server);
	client->data[0] = 42;
	end_rdma(client, WRITE, 0, local(client, 0, 1), FAST_VA + 9, END_FAST_KEY);
	assert_int_equal(server->data[9], 42);

	end_receive(server, 0, 16);
	end_send(client, FLAG(SE), 0, 1, END_FAST_KEY);
	cqe = expect_rq_cqe(server, RDMA_CQE_RESP_STS_OK);
	assert_true(HSI_GET(cqe->flags, RDMA_CQE_RESPONDER_INV_FLG));
	assert_int_equal(cqe->imm_data_or_inv_r_Key, END_FAST_KEY);
	expect_fast_key_invalid(server, client);
}

static void read_invalidates_its_sink(void **state)
{
	ends_establish();
	fast_register(client);
	fill(server->data, 3000, 1);
	end_rdma(client, READ, FLAG(READ_INV), (struct sg_entry){ FAST_VA, 3000, END_FAST_KEY },
		 server->buffer, END_KEY);
	expect_sq_cqe(client, 2, RDMA_CQE_REQ_STS_OK);
	assert_memory_equal(client->data, server->data, 3000);
	expect_fast_key_invalid(client, server);
}

/* Zero-based, over bytes 100 to 5099 of the server's buffer. */
static void bind_window(u8 status)
{
	struct rdma_sq_bind_wqe wqe = {
		.addr = regpair_of(server->buffer + 100),
		.l_key = WINDOW_KEY,
		.bind_ctrl = HSI_PUT(RDMA_SQ_BIND_WQE_ZERO_BASED, 1),
		.access_ctrl = HSI_PUT(RDMA_SQ_BIND_WQE_REMOTE_READ, 1) |
			       HSI_PUT(RDMA_SQ_BIND_WQE_REMOTE_WRITE, 1),
		.length_lo = 5000,
		.parent_l_key = END_LOCAL_KEY,
	};

	end_post(server, RDMA_SQ_REQ_TYPE_BIND, 0, &wqe, sizeof(wqe));
	expect_sq_cqe(server, server->sq_posted, status);
}

static void establish_with_window(void)
{
	struct rdma_register_tid_ramrod_data window = {
		.itid = WINDOW_KEY >> 8,
		.flags1 = HSI_PUT(RDMA_REGISTER_TID_RAMROD_DATA_TID_TYPE, RDMA_TID_MW),
	};

	assert_false(end_ramrod(server, RDMA_RAMROD_REGISTER_MR, 0, &window, sizeof(window)));
	ends_establish();
	bind_window(RDMA_CQE_REQ_STS_OK);
}

static void a_window_serves_its_range(void **state)
{
	establish_with_window();
	fill(client->data, 5000, 1);
	end_rdma(client, WRITE, 0, local(client, 0, 5000), 0, WINDOW_KEY);
	end_rdma(client, READ, 0, local(client, MIB, 4000), 1000, WINDOW_KEY);
	assert_memory_equal(server->data + 100, client->data, 5000);
	assert_memory_equal(client->data + MIB, client->data + 1000, 4000);

	assert_causes("remote-key",
		      end_rdma(client, WRITE, 0, local(client, 0, 2), 4999, WINDOW_KEY));
	expect_breakdown(server, EXCEPTION(REMOTE_PROTECTION_ERROR));
	assert_int_equal(server->data[5100], 0);
}

static void a_window_is_bound_once_until_invalidated(void **state)
{
	struct rdma_sq_local_inv_wqe invalidate = { .inv_l_key = WINDOW_KEY };

	establish_with_window();
	end_receive(server, 0, 16);
	end_send(client, 0, 0, 1, WINDOW_KEY);
	assert_int_equal(expect_rq_cqe(server, 0)->imm_data_or_inv_r_Key, WINDOW_KEY);
	bind_window(RDMA_CQE_REQ_STS_OK);
	end_post(server, RDMA_SQ_REQ_TYPE_LOCAL_INVALIDATE, 0, &invalidate, sizeof(invalidate));
	expect_sq_cqe(server, 3, RDMA_CQE_REQ_STS_OK);
	bind_window(RDMA_CQE_REQ_STS_OK);
	assert_causes("local-key", bind_window(RDMA_CQE_REQ_STS_MEMORY_MGT_OPERATION_ERR));
	expect_breakdown(server, EXCEPTION(LOCAL_ACCESS_ERROR));
}

static void only_a_solicited_send_notifies(void **state)
{
	ends_establish();
	end_receive(server, 0, 16);
	end_receive(server, 0, 16);
	fake_doorbell(server->f, 0, FAKE_DB_CQ, 1 | DQ_UCM_ROCE_CQ_ARM_SE_CF_CMD << 16, 8);
	end_send(client, 0, 0, 1, 0);
	assert_int_equal(server->f->a->rdma->notifications, 0);
	end_send(client, FLAG(SE), 0, 1, 0);
	assert_int_equal(server->f->a->rdma->notifications, 1);
}

static void reads_keep_to_the_peers_ird(void **state)
{
	server->limits.ird = 2;
	ends_establish();
	command("wire delay=1");
	for (int i = 0; i < 8; i++)
		end_rdma(client, READ, 0, local(client, 0, 300000), server->buffer + i, END_KEY);
	/* The fence holds the write back until the last read has brought its data. */
	server->data[7] = 42;
	end_rdma(client, WRITE, FLAG(RD_FENCE), local(client, 0, 1), server->buffer + MIB, END_KEY);
	fake_advance(NSEC_PER_SEC);
	for (int i = 1; i <= 9; i++)
		expect_sq_cqe(client, i, RDMA_CQE_REQ_STS_OK);
	assert_int_equal(server->data[MIB], 42);
}

static void late_receive_closes_the_window(void **state)
{
	ends_establish();
	fill(client->data, MIB, 5);
	end_send(client, 0, 0, MIB, 0);
	fake_advance(400 * NSEC_PER_MSEC);
	assert_null(end_poll(client));
	end_receive(server, 0, MIB);
	expect_sq_cqe(client, 1, RDMA_CQE_REQ_STS_OK);
	assert_memory_equal(server->data, client->data, MIB);

	end_send(client, 0, 0, MIB, 0);
	fake_advance(NSEC_PER_SEC);
	expect_breakdown(server, EXCEPTION(RQ_EMPTY));
	expect_breakdown(client, EXCEPTION(TERMINATE_RECEIVED));
	expect_sq_cqe(client, 2, RDMA_CQE_REQ_STS_REMOTE_OPERATION_ERR);
}

static void receives_come_from_an_srq(void **state)
{
	end_destroy_qp(server);
	end_create_qp(server, true);
	ends_establish();
	end_receive(server, 0, 5000);
	end_send(client, 0, 0, 5000, 0);
	assert_int_equal(expect_rq_cqe(server, RDMA_CQE_RESP_STS_OK)->srq_wr_id.lo, 1);
	end_send(client, 0, 0, 1, 0);
	expect_event(client, ASYNC(EXCEPTION_DETECTED), EXCEPTION(TERMINATE_RECEIVED));
}

static void errors_end_both_sides(void **state)
{
	command("set application-errors allowed");
	ends_establish();
	end_rdma(client, READ, 0, local(client, 0, 8), server->buffer, END_LOCAL_KEY);
	expect_sq_cqe(client, 1, RDMA_CQE_REQ_STS_REMOTE_ACCESS_ERR);
	expect_breakdown(server, EXCEPTION(REMOTE_PROTECTION_ERROR));
	expect_breakdown(client, EXCEPTION(TERMINATE_RECEIVED));

	ends_renew();
	ends_establish();
	end_receive(server, 0, 7);
	end_send(client, 0, 0, 8, 0);
	expect_rq_cqe(server, RDMA_CQE_RESP_STS_LOCAL_LENGTH_ERR);
	expect_breakdown(server, EXCEPTION(REMOTE_OPERATION_ERROR));

	ends_renew();
	ends_establish();
	command("wire delay=1");
	end_rdma(client, WRITE, 0, local(client, 0, 8), server->buffer, END_KEY);
	end_rdma(client, WRITE, 0, (struct sg_entry){ 0, 8, 0x900 }, server->buffer, END_KEY);
	end_rdma(client, WRITE, 0, local(client, 0, 8), server->buffer, END_KEY);
	fake_advance(NSEC_PER_SEC);
	expect_sq_cqe(client, 1, RDMA_CQE_REQ_STS_OK);
	expect_sq_cqe(client, 2, RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR);
	expect_sq_cqe(client, 3, RDMA_CQE_REQ_STS_WORK_REQUEST_FLUSHED_ERR);
	expect_breakdown(client, EXCEPTION(LOCAL_ACCESS_ERROR));
	expect_breakdown(server, EXCEPTION(TERMINATE_RECEIVED));
}

static void read_needs_an_ord(void **state)
{
	report_expect("iwarp-no-ord", true);
	server->limits.ord = 0;
	ends_establish();
	end_rdma(server, READ, 0, local(server, 0, 8), client->buffer, END_KEY);
	expect_sq_cqe(server, 1, RDMA_CQE_REQ_STS_LOCAL_QP_OPERATION_ERR);
	expect_breakdown(server, EXCEPTION(LOCAL_CATASTROPHIC));
}

static void full_cq_ends_the_connection(void **state)
{
	command("set application-errors allowed");
	ends_establish();
	for (int i = 0; i < 130; i++)
		end_rdma(client, WRITE, 0, local(client, 0, 1), server->buffer, END_KEY);
	expect_event(client, ASYNC(CQ_OVERFLOW), 0);
	expect_breakdown(client, EXCEPTION(CQ_OVERFLOW));
}

static void accept_peer(void)
{
	server->mode = MPA_NEGOTIATION_TYPE_BASIC;
	peer_connect(&peer, server);
	peer_send(&peer, "MPA ID Req Frame\x40\1\0\0", MPA_STARTUP_HEADER);
	expect_event(server, ASYNC(CONNECT_COMPLETE), 0);
	end_offer(server, true, "");
	expect_event(server, ASYNC(MPA_HANDSHAKE_COMPLETE), 0);
	assert_true(peer_next_startup(&peer).crc);
}

static void expect_terminate(u8 exception, u16 cause)
{
	struct ddp_segment seg = {};

	expect_breakdown(server, exception);
	while (seg.opcode != RDMAP_TERMINATE)
		assert_true(peer_next_message(&peer, &seg));
	assert_int_equal(rdmap_parse_terminate(&seg).cause, cause);
	assert_true(peer.flags & TCP_FIN);
	peer_segment(&peer, TCP_RST, NULL, 0);
	end_renew(server);
}

static void fpdus_need_not_be_aligned(void **state)
{
	struct ddp_segment seg = { .opcode = RDMAP_SEND, .last = true };
	u8 stream[64] = {};
	size_t len = 0;

	accept_peer();
	for (seg.msn = 1; seg.msn <= 2; seg.msn++) {
		end_receive(server, seg.msn, 1);
		stream[len + 20] = 'a' + seg.msn;
		len += mpa_seal_fpdu(stream + len, ddp_build_header(stream + len + 2, &seg) + 1,
				     true);
	}
	peer_send(&peer, stream, 1);
	peer_send(&peer, stream + 1, 30);
	peer_send(&peer, stream + 31, len - 31);
	assert_memory_equal(server->data + 1, "bc", 2);

	stream[5] ^= 1;
	peer_send(&peer, stream, len);
	expect_terminate(EXCEPTION(REMOTE_OPERATION_ERROR), 0x2002);
}

static void protocol_errors_are_named(void **state)
{
	static const struct {
		struct ddp_segment seg;
		u16 cause;
	} cases[] = {
		{ { RDMAP_SEND, true, .msn = 2 }, 0x1203 },
		{ { RDMAP_SEND, true, .msn = 1, .offset = 4 }, 0x1204 },
		{ { RDMAP_READ_RESPONSE, true }, 0x0206 },
		{ { RDMAP_READ_REQUEST, true, .msn = 1 }, 0x02ff },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		accept_peer();
		end_receive(server, 0, 16);
		peer_message(&peer, cases[i].seg);
		expect_terminate(EXCEPTION(REMOTE_OPERATION_ERROR), cases[i].cause);
	}
}

static void too_many_reads_fill_the_irq(void **state)
{
	struct ddp_segment seg = { .opcode = RDMAP_READ_REQUEST, .last = true };
	u8 stream[256] = {};
	size_t len = 0;

	server->limits.ird = 2;
	accept_peer();
	for (seg.msn = 1; seg.msn <= 3; seg.msn++)
		len += mpa_seal_fpdu(stream + len,
				     ddp_build_header(stream + len + 2, &seg) + RDMAP_READ_SIZE,
				     true);
	peer_send(&peer, stream, len);
	expect_terminate(EXCEPTION(IRQ_FULL), 0x1202);
}

int main(void)
{
	static const struct cmocka_case tests[] = {
		ENDS_TEST(moves_every_size),
		ENDS_TEST(survives_a_bad_wire),
		ENDS_TEST(send_invalidates),
		ENDS_TEST(read_invalidates_its_sink),
		ENDS_TEST(a_window_serves_its_range),
		ENDS_TEST(a_window_is_bound_once_until_invalidated),
		ENDS_TEST(only_a_solicited_send_notifies),
		ENDS_TEST(reads_keep_to_the_peers_ird),
		ENDS_TEST(late_receive_closes_the_window),
		ENDS_TEST(receives_come_from_an_srq),
		ENDS_TEST(errors_end_both_sides),
		ENDS_TEST(read_needs_an_ord),
		ENDS_TEST(full_cq_ends_the_connection),
		ENDS_TEST(fpdus_need_not_be_aligned),
		ENDS_TEST(protocol_errors_are_named),
		ENDS_TEST(too_many_reads_fill_the_irq),
	};

	return cmocka_run_group_tests_name("iwarp_data", tests, NULL, NULL);
}
