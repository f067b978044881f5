// SPDX-License-Identifier: GPL-2.0
/* Memory windows on RoCE: the far end binds them, and the near end uses them. */
#include "rig.h"
#include "test.h"

#define WRITE		RDMA_SQ_REQ_TYPE_RDMA_WR
#define READ		RDMA_SQ_REQ_TYPE_RDMA_RD
#define ADD		RDMA_SQ_REQ_TYPE_ATOMIC_ADD
#define BIND_ERROR	RDMA_CQE_REQ_STS_MEMORY_MGT_OPERATION_ERR
#define MALFORMED	RDMA_CQE_REQ_STS_LOCAL_QP_OPERATION_ERR
#define BAD_STATE	RDMA_RETURN_DEREGISTER_MR_BAD_STATE_ERR

#define PARENT		0x211
#define PARENT_LENGTH	20000
#define UNBOUND		0x300
#define WINDOW		0x342
#define START		4005		/* in the parent; aligned for atomics */
#define LENGTH		9000
#define OTHER_CID	(RIG_CID + 2)

/* A bind's access_ctrl. */
#define MAY_READ	0x01
#define MAY_WRITE	0x02
#define MAY_ADD		0x04
#define MAY_GATHER	0x08
/* Flags of REGISTER_MR. */
#define ZERO_BASED	0x0040
#define REMOTE_RIGHTS	0x0700
#define LOCAL_WRITE	0x0800

static struct rdma_sq_bind_wqe wqe;

/* The parent has no remote rights of its own. */
static void prepare_with(u16 flipped_flags, u16 parent_pd, u16 window_pd)
{
	struct rdma_register_tid_ramrod_data mr = rig_describe_mr(far, PARENT, 12, PARENT_LENGTH);

	mr.flags ^= REMOTE_RIGHTS ^ RIG_BINDABLE ^ flipped_flags;
	mr.pd = parent_pd;
	rig_command(far, RDMA_RAMROD_REGISTER_MR, &mr, sizeof(mr));
	rig_create_window(far, UNBOUND, window_pd);
	rig_connect();
	wqe = (struct rdma_sq_bind_wqe) {
		.addr = regpair_of(RIG_VA + START),
		.l_key = WINDOW,
		.req_type = RDMA_SQ_REQ_TYPE_BIND,
		.flags = RIG_SIGNAL,
		.access_ctrl = MAY_READ | MAY_WRITE | MAY_ADD,
		.length_lo = LENGTH,
		.parent_l_key = PARENT,
	};
}

static void prepare(void)
{
	prepare_with(0, RIG_PD, RIG_PD);
}

static void restart(void)
{
	assert_int_equal(rig_teardown(NULL), 0);
	rig_setup(NULL);
}

static void run_wqe(const void *elements, unsigned int count, u8 status)
{
	rig_write_wqe(far, elements, count);
	rig_ring_sq(far);
	rig_expect_sent(far, far->sq.wqes, status);
}

static void bind_window(u8 status)
{
	run_wqe(&wqe, 3, status);
}

static void invalidate(u32 key, u8 status)
{
	struct rdma_sq_local_inv_wqe request = {
		.inv_l_key = key,
		.req_type = RDMA_SQ_REQ_TYPE_LOCAL_INVALIDATE,
		.flags = RIG_SIGNAL,
	};

	run_wqe(&request, 1, status);
}

static void expect_served(u8 type, u32 key, u32 offset, u32 length)
{
	post(near, type, RIG_SIGNAL, 0, length, .rkey = key, .remote_offset = offset,
	     .swap_add = 1);
	rig_expect_sent(near, near->sq.wqes, 0);
}

static void expect_denied(u8 type, u32 key, u32 offset, u32 length)
{
	assert_causes("remote-key", post(near, type, 0, 0, length, .rkey = key,
					 .remote_offset = offset));
	rig_expect_sent(near, near->sq.wqes, RDMA_CQE_REQ_STS_REMOTE_ACCESS_ERR);
	rig_expect_event(far, ROCE_ASYNC_EVENT_LOCAL_ACCESS_ERR, RIG_QP_HANDLE);
}

static int deregister(u32 key)
{
	return rig_ramrod(far, RDMA_RAMROD_DEREGISTER_MR, FAKE_SPQ_CID, &(u64) { key >> 8 }, 8);
}

static u64 bound_windows(void)
{
	return control_value("stats 2", "bound_windows");
}

static void a_window_reaches_its_parents_pages(void **state)
{
	u64 *counter = (u64 *)(far->buffer + START);
	struct roce_packet pkt;

	prepare();
	bind_window(0);
	assert_false(rig_capture(&pkt));
	rig_fill(near->buffer, LENGTH, 1);
	expect_served(WRITE, WINDOW, START, LENGTH);
	assert_memory_equal(far->buffer + START, near->buffer, LENGTH);
	rig_fill(far->buffer + START, LENGTH, 2);
	expect_served(READ, WINDOW, START, LENGTH);
	assert_memory_equal(near->buffer, far->buffer + START, LENGTH);
	*counter = 41;
	expect_served(ADD, WINDOW, START, 8);
	assert_int_equal(*counter, 42);
}

static void a_zero_based_window_starts_at_zero(void **state)
{
	struct roce_packet pkt = rig_packet(ROCE_WRITE_ONLY, 0);

	prepare();
	wqe.bind_ctrl = 1;
	bind_window(0);
	pkt.rkey = WINDOW;
	pkt.va = LENGTH - 4;
	pkt.length = 4;
	pkt.dma_length = 4;
	rig_inject(&pkt);
	assert_memory_equal(far->buffer + START + LENGTH - 5, "\0ZZZZ\0", 6);
	pkt.psn++;
	pkt.va = RIG_VA + START;
	assert_causes("remote-key", rig_inject(&pkt));
}

static void access_is_checked(void **state)
{
	static const struct {
		u8 type, without;
		u32 key, offset;
	} cases[] = {
		{ WRITE, 0, WINDOW, START - 1 },
		{ READ, 0, WINDOW, START + LENGTH - 7 },
		{ WRITE, 0, UNBOUND, START },
		{ WRITE, 0, PARENT, START },
		{ WRITE, MAY_WRITE, WINDOW, START },
		{ READ, MAY_READ, WINDOW, START },
		{ ADD, MAY_ADD, WINDOW, START },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++, restart()) {
		prepare();
		wqe.access_ctrl &= ~cases[i].without;
		bind_window(0);
		expect_denied(cases[i].type, cases[i].key, cases[i].offset, 8);
	}
	prepare();
	expect_denied(WRITE, UNBOUND, START, 8);
}

static void binds_are_checked(void **state)
{
	static const struct {
		u16 flipped;
		bool foreign_parent, foreign_window;
		u32 key, parent;
		s64 shift, growth;
	} cases[] = {
		{ .flipped = RIG_BINDABLE },
		{ .flipped = LOCAL_WRITE },
		{ .flipped = ZERO_BASED, .shift = -RIG_VA },
		{ .foreign_parent = true },
		{ .foreign_window = true },
		{ .key = 0x900 },
		{ .key = RIG_KEY },
		{ .parent = PARENT + 1 },
		{ .parent = UNBOUND },
		{ .shift = -START - 1 },
		{ .growth = PARENT_LENGTH - START - LENGTH + 1 },
		{ .growth = BIT_ULL(32) },
		{ .growth = -LENGTH },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		prepare_with(cases[i].flipped, RIG_PD + cases[i].foreign_parent,
			     RIG_PD + cases[i].foreign_window);
		wqe.l_key = cases[i].key ?: WINDOW;
		wqe.parent_l_key = cases[i].parent ?: PARENT;
		wqe.addr = regpair_of(RIG_VA + START + cases[i].shift);
		wqe.length_lo = LENGTH + cases[i].growth;
		wqe.length_hi = (LENGTH + cases[i].growth) >> 32;
		assert_causes("local-key", bind_window(BIND_ERROR));
		assert_int_equal(bound_windows(), 0);
		bind_window(RDMA_CQE_REQ_STS_WORK_REQUEST_FLUSHED_ERR);
		restart();
	}

	prepare_with(LOCAL_WRITE, RIG_PD, RIG_PD);
	wqe.access_ctrl = MAY_READ;
	wqe.addr = regpair_of(RIG_VA);
	wqe.length_lo = PARENT_LENGTH;
	bind_window(0);
	assert_causes("local-key", bind_window(BIND_ERROR));
}

static void a_bind_has_one_size(void **state)
{
	prepare();
	assert_causes("bind-size", run_wqe(&wqe, 2, MALFORMED));
	restart();
	prepare();
	assert_causes("wqe-size", run_wqe(&wqe, 1, MALFORMED));
	restart();
	prepare();
	wqe.bind_ctrl = 2;
	assert_causes("wqe-flags", bind_window(MALFORMED));

	restart();
	rig_control("set bind-elements 2");
	prepare();
	run_wqe(&wqe, 2, 0);
	expect_served(WRITE, WINDOW, START, 8);
	invalidate(WINDOW, 0);
	assert_causes("bind-size", bind_window(MALFORMED));
}

static void firmware_may_choose_the_tag(void **state)
{
	rig_control("set bind-key current");
	prepare();
	wqe.l_key = UNBOUND;
	bind_window(0);
	expect_served(WRITE, UNBOUND + 1, START, 8);
	invalidate(UNBOUND + 1, 0);
	wqe.l_key = UNBOUND + 2;
	assert_causes("local-key", bind_window(BIND_ERROR));
}

static void an_empty_bind_may_be_accepted(void **state)
{
	rig_control("set bind-empty accepted");
	prepare();
	wqe.length_lo = 0;
	bind_window(0);
	expect_denied(WRITE, WINDOW, START, 1);
}

static void both_invalidations_unbind(void **state)
{
	prepare();
	bind_window(0);
	rig_post_recv(far, 0, 8, RIG_KEY);
	post(near, RDMA_SQ_REQ_TYPE_SEND_WITH_INVALIDATE, 0, 0, 8, .immediate = WINDOW);
	assert_int_equal(rig_expect_received(far, 8, 0)->imm_data_or_inv_r_Key, WINDOW);
	assert_int_equal(bound_windows(), 0);

	wqe.l_key++;
	bind_window(0);
	expect_served(WRITE, WINDOW + 1, START, 8);
	invalidate(WINDOW + 1, 0);
	invalidate(WINDOW + 1, 0);
	expect_denied(WRITE, WINDOW + 1, START, 8);
	assert_int_equal(deregister(PARENT), 0);
}

/* A second QP at the far end, with the same attributes, binds the window. */
static void bind_through_another_qp(void)
{
	struct roce_create_qp_req_ramrod_data req = far->req;
	u64 ring;

	req.sq_pbl_addr = regpair_of(fake_ring(far->f, req.sq_num_pages, &ring));
	assert_int_equal(rig_ramrod(far, ROCE_RAMROD_CREATE_QP, OTHER_CID, &far->resp,
				    sizeof(far->resp)), 0);
	assert_false(rig_ramrod(far, ROCE_RAMROD_CREATE_QP, OTHER_CID + 1, &req, sizeof(req)));
	wqe.wqe_size = 3;
	memcpy(fake_ptr(far->f, ring), &wqe, sizeof(wqe));
	fake_doorbell(far->f, RIG_DPI, FAKE_DB_SQ, BIT(16) | (OTHER_CID + 1), 4);
	rig_expect_sent(far, 1, 0);
}

static void restart_with_foreign_window(const char *setting)
{
	restart();
	rig_control(setting);
	prepare();
	bind_through_another_qp();
}

static void a_window_is_tied_to_its_qp(void **state)
{
	restart_with_foreign_window("set window-scope qp");
	expect_denied(WRITE, WINDOW, START, 8);
	restart_with_foreign_window("set window-scope qp");
	assert_causes("local-key", invalidate(WINDOW, BIND_ERROR));

	restart_with_foreign_window("set window-invalidator any-qp");
	invalidate(WINDOW, 0);
	assert_int_equal(bound_windows(), 0);
	restart_with_foreign_window("set window-invalidator any-qp");
	rig_post_recv(far, 0, 8, RIG_KEY);
	assert_causes("remote-key", post(near, RDMA_SQ_REQ_TYPE_SEND_WITH_INVALIDATE, 0, 0, 8,
					 .immediate = WINDOW));
	rig_expect_received(far, 0, RDMA_CQE_RESP_STS_MEMORY_MGT_OPERATION_ERR);
	assert_int_equal(bound_windows(), 1);

	restart_with_foreign_window("set window-scope pd");
	expect_served(WRITE, WINDOW, START, 8);
}

static void replace_qp(u16 pd)
{
	u64 output[2] = { fake_alloc(far->f, 8) };

	for (u32 cid = RIG_CID; cid <= RIG_CID + 1; cid++) {
		assert_int_equal(rig_ramrod(far, ROCE_RAMROD_DESTROY_QP, cid, output, 16), 0);
		rig_expect_event(far, ROCE_ASYNC_EVENT_DESTROY_QP_DONE, cid);
	}
	far->resp.pd = pd;
	far->req.pd = pd;
	rig_create_qp(far);
}

static void a_window_outlives_its_qp(void **state)
{
	prepare();
	bind_window(0);
	replace_qp(RIG_PD + 1);
	expect_denied(WRITE, WINDOW, START, 8);
	assert_int_equal(deregister(PARENT), BAD_STATE);

	restart();
	prepare();
	bind_window(0);
	replace_qp(RIG_PD);
	expect_served(WRITE, WINDOW, START, 8);
	rig_control("set window-after-qp unbound");
	replace_qp(RIG_PD);
	assert_int_equal(deregister(PARENT), 0);
}

static void a_window_is_no_local_key(void **state)
{
	const struct rig_wr gather = { WRITE, RIG_SIGNAL, START, 8, WINDOW };

	prepare();
	wqe.access_ctrl |= MAY_GATHER;
	bind_window(0);
	assert_causes("local-key", rig_post(far, gather));
	rig_expect_sent(far, 2, RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR);

	restart();
	rig_control("set window-lkey granted");
	prepare();
	wqe.access_ctrl |= MAY_GATHER;
	bind_window(0);
	rig_fill(far->buffer + START, 8, 1);
	rig_post(far, gather);
	assert_memory_equal(near->buffer, far->buffer + START, 8);
}

static void windows_hold_their_parent(void **state)
{
	prepare();
	rig_create_window(far, UNBOUND + 0x100, RIG_PD);
	bind_window(0);
	wqe.l_key += 0x100;
	bind_window(0);
	assert_int_equal(deregister(PARENT), BAD_STATE);
	assert_int_equal(deregister(wqe.l_key), 0);
	assert_int_equal(deregister(PARENT), BAD_STATE);
	expect_served(WRITE, WINDOW, START, 8);
	assert_non_null(strstr(rig_control("stats 2"),
			       " windows=1 bound_windows=1 binds=2 refused_deregistrations=2"));
	assert_int_equal(deregister(WINDOW), 0);
	assert_int_equal(deregister(PARENT), 0);
}

static void a_parent_may_take_its_windows_along(void **state)
{
	rig_control("set parent-deregistration unbinds");
	prepare();
	rig_create_window(far, UNBOUND + 0x100, RIG_PD);
	bind_window(0);
	wqe.l_key += 0x100;
	wqe.parent_l_key = RIG_KEY;
	bind_window(0);
	assert_int_equal(deregister(PARENT), 0);
	expect_served(WRITE, wqe.l_key, START, 8);
	expect_denied(WRITE, WINDOW, START, 8);
}

static void a_fast_parent_stays_valid(void **state)
{
	struct rdma_register_tid_ramrod_data mr = {
		.flags1 = RDMA_TID_FMR << 5, .itid = 5, .pd = RIG_PD };
	struct rdma_sq_fmr_wqe map = {
		.addr = regpair_of(RIG_VA),
		.l_key = 0x501,
		.req_type = RDMA_SQ_REQ_TYPE_FAST_MR,
		.flags = RIG_SIGNAL,
		.fmr_ctrl = HSI_PUT(RDMA_SQ_FMR_WQE_BIND_EN, 1),
		.access_ctrl = 0x18,
		.length_lo = PARENT_LENGTH,
		.pbl_addr = rig_describe_mr(far, 0x501, 12, PARENT_LENGTH).pbl_base,
	};

	far->req.flags |= BIT(2);
	rig_command(far, RDMA_RAMROD_REGISTER_MR, &mr, sizeof(mr));
	prepare();
	run_wqe(&map, 2, 0);
	wqe.parent_l_key = map.l_key;
	bind_window(0);
	expect_served(WRITE, WINDOW, START, LENGTH);
	assert_causes("local-key", invalidate(map.l_key, BIND_ERROR));
}

int main(void)
{
	const struct cmocka_case tests[] = {
		rig_test(a_window_reaches_its_parents_pages),
		rig_test(a_zero_based_window_starts_at_zero),
		rig_test(access_is_checked),
		rig_test(binds_are_checked),
		rig_test(a_bind_has_one_size),
		rig_test(firmware_may_choose_the_tag),
		rig_test(an_empty_bind_may_be_accepted),
		rig_test(both_invalidations_unbind),
		rig_test(a_window_is_tied_to_its_qp),
		rig_test(a_window_outlives_its_qp),
		rig_test(a_window_is_no_local_key),
		rig_test(windows_hold_their_parent),
		rig_test(a_parent_may_take_its_windows_along),
		rig_test(a_fast_parent_stays_valid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
