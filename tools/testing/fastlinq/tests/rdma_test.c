// SPDX-License-Identifier: GPL-2.0
/* The verbs objects: CQs, MRs, SRQs and work queues, their checks and their switches. */
#include "chip/grc.h"
#include "rig.h"
#include "test.h"

#define SEND		RDMA_SQ_REQ_TYPE_SEND
#define WRITE		RDMA_SQ_REQ_TYPE_RDMA_WR
#define SQ_FLUSHED	RDMA_CQE_REQ_STS_WORK_REQUEST_FLUSHED_ERR
#define RQ_FLUSHED	RDMA_CQE_RESP_STS_WORK_REQUEST_FLUSHED_ERR
#define ARM_SOLICITED	0x08
#define ARM_ANY		0x10
#define OTHER_KEY	0x211
#define MS		NSEC_PER_MSEC

static const struct rig_wr signalled = { WRITE, RIG_SIGNAL, 0, 8 };
static const struct rig_wr unsignalled = { WRITE, 0, 0, 8 };

/* Starts afresh within a test that walks a table. */
static void restart(void)
{
	assert_int_equal(rig_teardown(NULL), 0);
	rig_setup(NULL);
}

static int register_mr(struct rig_end *end, struct rdma_register_tid_ramrod_data mr)
{
	return rig_ramrod(end, RDMA_RAMROD_REGISTER_MR, FAKE_SPQ_CID, &mr, sizeof(mr));
}

static int deregister_mr(struct rig_end *end, u32 key)
{
	u64 tid = key >> 8;

	return rig_ramrod(end, RDMA_RAMROD_DEREGISTER_MR, FAKE_SPQ_CID, &tid, sizeof(tid));
}

/* For the ramrods whose data is the address of their output. Returns the output. */
static u32 destroy(struct rig_end *end, u8 cmd, u32 cid)
{
	u64 data[2] = { fake_alloc(end->f, 8) };

	rig_ramrod(end, cmd, cid, data, sizeof(data));
	return *(u32 *)fake_ptr(end->f, data[0]);
}

static void destroy_qp(struct rig_end *end)
{
	destroy(end, ROCE_RAMROD_DESTROY_QP, RIG_CID);
	destroy(end, ROCE_RAMROD_DESTROY_QP, RIG_CID + 1);
}

static u64 cnq_entry(struct rig_end *end, unsigned int index)
{
	return ((u64 *)fake_ptr(end->f, end->cnq.base))[index];
}

static void rings_wrap(void **state)
{
	u8 frame[FRAME_MAX];

	rig_connect();
	for (u32 count = 1; count < 0x10010; count++) {
		rig_post_recv(far, 0, 8, RIG_KEY);
		post(near, SEND, RIG_SIGNAL, 0, 8);
		rig_expect_sent(near, count, 0);
		rig_expect_received(far, 8, 0);
		rig_ring_cq(near, 0);
		rig_ring_cq(far, 0);
		while (fake_capture(frame))
			;
	}
	rig_expect_quiet(near);
}

static void arming_is_one_shot(void **state)
{
	rig_connect();
	rig_ring_cq(near, ARM_ANY);
	rig_ring_cq(near, 0);
	assert_int_equal(rig_notifications(near), 0);
	rig_post(near, signalled);
	rig_post(near, signalled);
	assert_int_equal(rig_notifications(near), 1);
	assert_int_equal(cnq_entry(near, 0), RIG_CQ_HANDLE);

	/* The second CQE came after the event; then both have been announced. */
	rig_ring_cq(near, ARM_ANY);
	assert_int_equal(rig_notifications(near), 2);
	rig_ring_cq(near, ARM_ANY);
	assert_int_equal(rig_notifications(near), 2);
	rig_control("set cq-arm unconsumed");
	rig_ring_cq(near, ARM_ANY);
	assert_int_equal(rig_notifications(near), 3);
	rig_poll(near);
	rig_poll(near);
	rig_ring_cq(near, ARM_ANY);
	assert_int_equal(rig_notifications(near), 3);

	destroy_qp(near);
	assert_int_equal(destroy(near, RDMA_RAMROD_DESTROY_CQ, RIG_CQ), 3);
}

static void solicited_arming(void **state)
{
	rig_connect();
	for (int i = 0; i < 3; i++)
		rig_post_recv(far, 0, 8, RIG_KEY);
	rig_ring_cq(far, ARM_SOLICITED);
	post(near, SEND, 0, 0, 8);
	assert_int_equal(rig_notifications(far), 0);
	post(near, SEND, RIG_SOLICIT, 0, 8);
	assert_int_equal(rig_notifications(far), 1);
	rig_ring_cq(far, ARM_SOLICITED);
	assert_int_equal(rig_notifications(far), 1);
	rig_to_error(far);
	assert_int_equal(rig_notifications(far), 2);
}

static void cq_overflows(void **state)
{
	rig_connect();
	for (int i = 0; i < RIG_CQ_SLOTS - 1; i++)
		rig_post(near, signalled);
	expect_violation("cq-overflow", rig_post(near, signalled));
	rig_expect_event(near, ROCE_ASYNC_EVENT_CQ_OVERFLOW_ERR, RIG_CQ_HANDLE);
	rig_expect_event(near, ROCE_ASYNC_EVENT_QP_CATASTROPHIC_ERR, RIG_QP_HANDLE);
	for (int i = 1; i < RIG_CQ_SLOTS; i++)
		rig_expect_sent(near, i, 0);
	rig_expect_quiet(near);
}

static void a_full_cnq_waits(void **state)
{
	rig_control("cnq 1 forge cq=last count=512");
	rig_control("cnq 1 forge handle=0xbad");
	assert_int_equal(rig_notifications(near), 512);
	assert_int_equal(cnq_entry(near, 0), RIG_CQ_HANDLE);
	fake_write(near->f, USTORM_RAM + 0x84, 1);
	fake_run();
	assert_int_equal(rig_notifications(near), 513);
	assert_int_equal(cnq_entry(near, 0), 0xbad);
}

static void completions_aggregate(void **state)
{
	rig_control("set cqe-aggregation on");
	rig_connect();
	rig_write_wr(near, signalled);
	rig_write_wr(near, unsignalled);
	rig_post(near, signalled);
	rig_expect_sent(near, 3, 0);
	rig_expect_quiet(near);
}

static void flushes(void **state)
{
	rig_connect();
	rig_post(near, unsignalled);
	rig_control("wire loss=1");
	rig_post(near, signalled);
	rig_post_recv(near, 0, 8, RIG_KEY);
	rig_post_recv(near, 0, 8, RIG_KEY);
	rig_to_error(near);
	assert_int_equal(rig_expect_received(near, 0, RQ_FLUSHED)->rq_cons_or_srq_id, 2);
	rig_expect_sent(near, 1, 0);
	rig_expect_sent(near, 2, SQ_FLUSHED);

	rig_post(near, unsignalled);
	rig_expect_sent(near, 3, SQ_FLUSHED);
	rig_post_recv(near, 0, 8, RIG_KEY);
	assert_int_equal(rig_expect_received(near, 0, RQ_FLUSHED)->rq_cons_or_srq_id, 3);
	rig_control("set post-in-error ignore");
	rig_post(near, unsignalled);
	rig_post_recv(near, 0, 8, RIG_KEY);
	rig_expect_quiet(near);
}

static void a_flush_may_cover_successes(void **state)
{
	rig_control("set flush-covers-unsignalled on");
	rig_connect();
	rig_post(near, unsignalled);
	rig_to_error(near);
	rig_post(near, unsignalled);
	rig_expect_sent(near, 2, SQ_FLUSHED);
}

static void pages_are_found_through_the_list(void **state)
{
	rig_connect();
	for (unsigned int shift = 12; shift <= 21; shift++) {
		u32 page = BIT(shift), first = page - RIG_VA % page;
		struct rdma_register_tid_ramrod_data mr = rig_describe_mr(far, OTHER_KEY, shift,
									  first + page);
		u64 *list = fake_ptr(far->f, regpair_get(mr.pbl_base));

		/* The second page lies two further on than it seems to. */
		list[1] += 2 * page;
		assert_int_equal(register_mr(far, mr), 0);
		rig_fill(near->buffer, 20, shift);
		post(near, WRITE, 0, 0, 20, .rkey = OTHER_KEY, .remote_offset = first - 7);
		assert_memory_equal(far->buffer + first - 7, near->buffer, 7);
		assert_memory_equal(far->buffer + first + 2 * page, near->buffer + 7, 13);
		assert_int_equal(deregister_mr(far, OTHER_KEY), 0);
	}
}

static void local_keys_are_checked(void **state)
{
	static const struct {
		u32 key, offset;
		u16 pd, without;
	} cases[] = {
		{ OTHER_KEY + 1, 0, RIG_PD },
		{ OTHER_KEY + 0x100, 0, RIG_PD },
		{ 0xffffffff, 0, RIG_PD },
		{ OTHER_KEY, 0, RIG_PD + 1 },
		{ OTHER_KEY, 93, RIG_PD },
		{ OTHER_KEY, 0, RIG_PD, .without = 0x0800 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++, restart()) {
		struct rdma_register_tid_ramrod_data mr = rig_describe_mr(near, OTHER_KEY, 12, 100);
		struct rig_wr read = { RDMA_SQ_REQ_TYPE_RDMA_RD, 0, cases[i].offset, 8,
				       cases[i].key };

		mr.pd = cases[i].pd;
		mr.flags &= ~cases[i].without;
		register_mr(near, mr);
		rig_connect();
		rig_write_wr(near, signalled);
		expect_violation("local-key", rig_post(near, read));
		rig_expect_sent(near, 1, 0);
		rig_expect_sent(near, 2, RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR);
	}
}

/* A write of 8 bytes, by bus address on both sides. */
static void post_physical(u32 lkey, u32 rkey)
{
	struct {
		struct rdma_sq_rdma_wqe head;
		struct rdma_sq_sge sge;
	} wqe = {
		{ .length = 8, .req_type = WRITE, .flags = RIG_SIGNAL,
		  .remote_va = regpair_of(far->buffer_addr), .r_key = rkey },
		{ 8, regpair_of(near->buffer_addr), lkey },
	};

	rig_write_wqe(near, &wqe, 3);
	rig_ring_sq(near);
}

static void reserved_key_and_dma_regions(void **state)
{
	rig_control("set application-errors allowed");
	rig_connect();
	post_physical(RDMA_RESERVED_LKEY, OTHER_KEY);
	rig_expect_sent(near, 1, RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR);

	restart();
	near->req.flags |= BIT(2);
	far->resp.flags |= BIT(7);
	register_mr(far, (struct rdma_register_tid_ramrod_data) {
		.flags = RIG_ALL_ACCESS, .flags2 = 1, .itid = 2, .key = 0x11, .pd = RIG_PD });
	rig_connect();
	rig_fill(near->buffer, 8, 1);
	post_physical(RDMA_RESERVED_LKEY, OTHER_KEY);
	rig_expect_sent(near, 1, 0);
	assert_memory_equal(far->buffer, near->buffer, 8);
	expect_violation("remote-key", post_physical(RDMA_RESERVED_LKEY, RDMA_RESERVED_LKEY));
	rig_expect_sent(near, 2, RDMA_CQE_REQ_STS_REMOTE_ACCESS_ERR);
}

static void connect_with_fast_region(void)
{
	far->req.flags |= BIT(2);
	register_mr(far, (struct rdma_register_tid_ramrod_data) {
		.flags1 = RDMA_TID_FMR << 5, .itid = OTHER_KEY >> 8, .pd = RIG_PD });
	rig_connect();
}

static void fast_register(u32 key)
{
	struct rdma_sq_fmr_wqe wqe = {
		.addr = regpair_of(RIG_VA),
		.l_key = key,
		.req_type = RDMA_SQ_REQ_TYPE_FAST_MR,
		.flags = RIG_SIGNAL,
		.access_ctrl = 0x1b,
		.length_lo = 10000,
		.pbl_addr = rig_describe_mr(far, key, 12, 10000).pbl_base,
	};

	rig_write_wqe(far, &wqe, 2);
	rig_ring_sq(far);
}

static void fast_registration_and_invalidation(void **state)
{
	struct rdma_sq_local_inv_wqe invalidate = {
		.inv_l_key = OTHER_KEY + 1, .req_type = RDMA_SQ_REQ_TYPE_LOCAL_INVALIDATE };
	const struct rdma_cqe_responder *cqe;

	connect_with_fast_region();
	fast_register(OTHER_KEY);
	rig_expect_sent(far, 1, 0);
	rig_fill(near->buffer, 10000, 1);
	post(near, WRITE, 0, 0, 10000, .rkey = OTHER_KEY);
	assert_memory_equal(far->buffer, near->buffer, 10000);

	rig_post_recv(far, 0, 8, RIG_KEY);
	post(near, RDMA_SQ_REQ_TYPE_SEND_WITH_INVALIDATE, 0, 0, 8, .immediate = OTHER_KEY);
	cqe = rig_expect_received(far, 8, 0);
	assert_int_equal(cqe->flags, 0x0b);
	assert_int_equal(cqe->imm_data_or_inv_r_Key, OTHER_KEY);

	fast_register(OTHER_KEY + 1);
	rig_expect_sent(far, 2, 0);
	rig_write_wqe(far, &invalidate, 1);
	rig_ring_sq(far);
	expect_violation("remote-key",
			 post(near, WRITE, 0, 0, 8, .rkey = OTHER_KEY + 1));
}

static void a_valid_region_cannot_be_registered_again(void **state)
{
	connect_with_fast_region();
	fast_register(OTHER_KEY);
	expect_violation("local-key", fast_register(OTHER_KEY + 1));
	rig_expect_sent(far, 1, 0);
	rig_expect_sent(far, 2, RDMA_CQE_REQ_STS_MEMORY_MGT_OPERATION_ERR);
}

static void deregistration_can_ask_for_a_drain(void **state)
{
	rig_control("mr 1 drain");
	assert_int_equal(deregister_mr(near, RIG_KEY), RDMA_RETURN_NIG_DRAIN_REQ);
	expect_violation("mr-unknown", deregister_mr(near, 0));
	assert_non_null(strstr(rig_control("stats 1"), " mrs=1"));
	assert_int_equal(deregister_mr(near, RIG_KEY), 0);
	assert_non_null(strstr(rig_control("stats 1"), " mrs=0"));
}

static void a_deregistration_can_be_repeated_once(void **state)
{
	assert_int_equal(deregister_mr(near, RIG_KEY), 0);
	assert_int_equal(deregister_mr(near, RIG_KEY), RDMA_RETURN_DEREGISTER_MR_BAD_STATE_ERR);
	assert_non_null(strstr(rig_control("stats 1"), " repeated_deregistrations=1"));
	expect_violation("mr-unknown", deregister_mr(near, RIG_KEY));
}

static void shared_receive_queue(void **state)
{
	struct rdma_srq_modify_ramrod_data limit = { { RIG_PLAIN_SRQ }, 2 };
	const struct rig_wr send = { SEND, 0, 0, 8 };

	rig_use_srq(far, false);
	rig_connect();
	for (u64 id = 1; id <= 3; id++)
		rig_post_srq(far, 0, 8, id << 32);
	rig_ramrod(far, RDMA_RAMROD_MODIFY_SRQ, FAKE_SPQ_CID, &limit, sizeof(limit));
	for (u32 id = 1; id <= 3; id++) {
		rig_post(near, send);
		assert_int_equal(rig_expect_received(far, 8, 0)->srq_wr_id.hi, id);
		if (id == 2)
			rig_expect_event(far, ROCE_ASYNC_EVENT_SRQ_LIMIT, RIG_PLAIN_SRQ);
		rig_expect_quiet(far);
	}

	rig_control("set srq-empty-event on");
	rig_post(near, send);
	fake_advance(10 * MS);
	rig_expect_event(far, ROCE_ASYNC_EVENT_SRQ_EMPTY, RIG_PLAIN_SRQ);
	rig_expect_quiet(far);
	rig_post_srq(far, 0, 8, 4);
	fake_advance(MS);
	assert_int_equal(rig_expect_received(far, 8, 0)->flags, 5);
}

static void error_flushes_only_the_receive_under_way(void **state)
{
	struct roce_packet first = rig_packet(ROCE_SEND_FIRST, 0);

	rig_use_srq(far, false);
	rig_use_srq(near, false);
	rig_connect();
	rig_post_srq(far, 0, 5000, 1);
	rig_post_srq(far, 0, 5000, 2);
	first.length = 1024;
	rig_inject(&first);
	rig_to_error(far);
	rig_to_error(far);
	assert_int_equal(rig_expect_received(far, 0, RQ_FLUSHED)->srq_wr_id.lo, 1);
	rig_expect_event(far, ROCE_ASYNC_EVENT_LAST_WQE_REACHED, RIG_QP_HANDLE);
	rig_expect_quiet(far);

	rig_control("set last-wqe-event off");
	rig_to_error(near);
	rig_expect_quiet(near);
}

static void malformed_wqes(void **state)
{
	static const struct {
		const char *violation;
		unsigned int byte;
		u8 value;
	} cases[] = {
		{ "wqe-length", 4, 9 },
		{ "wqe-type", 12, RDMA_SQ_REQ_TYPE_INVALID },
		{ "wqe-flags", 13, 0x40 },
		{ "wqe-size", 14, 0 },
		{ "wqe-size", 14, 7 },
		{ "wqe-previous-size", 15, 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++, restart()) {
		rig_connect();
		rig_post(near, unsignalled);
		((u8 *)rig_write_wr(near, unsignalled))[cases[i].byte] = cases[i].value;
		expect_violation(cases[i].violation, rig_ring_sq(near));
		rig_expect_sent(near, 2, i ? RDMA_CQE_REQ_STS_LOCAL_QP_OPERATION_ERR :
					     RDMA_CQE_REQ_STS_LOCAL_LENGTH_ERR);
	}
	rig_connect();
	expect_violation("wqe-size", post(near, WRITE, RIG_INLINE, 0, 257));
}

static void ring_sq(unsigned int dpi, u32 producer)
{
	fake_doorbell(near->f, dpi, FAKE_DB_SQ, producer << 16 | (RIG_CID + 1), 4);
}

static void doorbells_are_checked(void **state)
{
	ring_sq(RIG_DPI, 5);
	assert_non_null(strstr(rig_control("stats 1"), " stray_doorbells=1"));
	rig_connect();
	rig_post(near, signalled);
	rig_expect_sent(near, 1, 0);
	rig_post(near, signalled);
	expect_violation("wq-producer", ring_sq(RIG_DPI, 1));
	expect_violation("wq-producer", ring_sq(RIG_DPI, 3 + RIG_WQ_ELEMENTS));
	expect_violation("doorbell-dpi", ring_sq(RIG_DPI + 1, 2));
	expect_violation("cq-arm-flags", rig_ring_cq(near, 1));
	near->cq.elements = 3;
	expect_violation("cq-consumer", rig_ring_cq(near, 0));
}

static void create_half(u32 cid)
{
	if (cid % 2)
		rig_ramrod(near, ROCE_RAMROD_CREATE_QP, cid, &near->req, sizeof(near->req));
	else
		rig_ramrod(near, ROCE_RAMROD_CREATE_QP, cid, &near->resp, sizeof(near->resp));
}

static void commands_are_checked(void **state)
{
	struct rdma_create_cq_ramrod_data cq = { .pbl_num_pages = 1, .max_cqes = 128 };
	struct rdma_register_tid_ramrod_data mr = rig_describe_mr(near, OTHER_KEY, 12, 4 << 20);
	u64 nothing = 0;

	expect_violation("cq-id", rig_ramrod(near, RDMA_RAMROD_CREATE_CQ, RIG_CQ, &cq, sizeof(cq)));
	expect_violation("cq-size", rig_ramrod(near, RDMA_RAMROD_CREATE_CQ, 0, &cq, sizeof(cq)));
	cq.cnq_id = 1;
	expect_violation("cnq-unknown",
			 rig_ramrod(near, RDMA_RAMROD_CREATE_CQ, 0, &cq, sizeof(cq)));
	expect_violation("mr-id", register_mr(near, rig_describe_mr(near, RIG_KEY, 12, 1)));
	mr.flags &= ~RIG_TWO_LEVEL;
	expect_violation("mr-page-list", register_mr(near, mr));
	expect_violation("qp-unknown", destroy_qp(near));
	expect_violation("qp-order", create_half(RIG_CID + 1));
	near->resp.mtu = 1500;
	expect_violation("qp-attribute", create_half(RIG_CID));
	near->resp.mtu = 1024;
	near->resp.cq_cid++;
	expect_violation("cq-unknown", create_half(RIG_CID));
	near->resp.cq_cid--;

	rig_use_srq(near, false);
	rig_create_qp(near);
	expect_violation("qp-id", create_half(RIG_CID));
	expect_violation("srq-in-use", rig_ramrod(near, RDMA_RAMROD_DESTROY_SRQ, FAKE_SPQ_CID,
						  &(u64) { RIG_PLAIN_SRQ }, 8));
	expect_violation("cq-in-use", destroy(near, RDMA_RAMROD_DESTROY_CQ, RIG_CQ));
	rig_post(near, signalled);
	rig_to_error(near);
	expect_violation("rdma-objects-left",
			 rig_ramrod(near, RDMA_RAMROD_FUNC_CLOSE, FAKE_SPQ_CID, &nothing, 8));
	expect_violation("rdma-not-running", create_half(RIG_CID));
}

static void objects_can_outlive_the_function(void **state)
{
	struct roce_init_func_ramrod_data init = {
		.rdma.params_header.num_cnqs = 1,
		.rdma.cnq_params[0] = { RIG_CNQ_BLOCK, RIG_CNQ_INDEX, .num_pbl_pages = 1 },
	};

	for (int keeps = 0; keeps < 2; keeps++, restart()) {
		if (keeps)
			rig_control("set func-close keeps-objects");
		rig_connect();
		rig_ring_cq(far, ARM_ANY);
		expect_violation("rdma-objects-left",
				 rig_command(far, RDMA_RAMROD_FUNC_CLOSE, &(u64) {}, 8));
		assert_int_equal(control_value("stats 2", "mrs"), keeps);

		/* The closed function still reads memory, and completes into its CQ. */
		far->buffer[0] = 1;
		rig_post(far, unsignalled);
		assert_int_equal(near->buffer[0], keeps);
		fake_advance(2 * NSEC_PER_SEC);
		assert_int_equal(!!rig_poll(far), keeps);
		assert_int_equal(rig_notifications(far), 0);

		init.rdma.cnq_params[0].pbl_base_addr = regpair_of(far->cnq.pbl);
		rig_command(far, RDMA_RAMROD_FUNC_INIT, &init, sizeof(init));
		assert_int_equal(control_value("stats 2", "qps"), keeps);
		fake_load(far->f);
		assert_int_equal(control_value("stats 2", "qps"), 0);
	}
}

static void ids_come_back_by_event(void **state)
{
	rig_create_qp(near);
	assert_non_null(strstr(rig_control("stats 1"), " qps=1"));
	destroy_qp(near);
	assert_non_null(strstr(rig_control("stats 1"), " qps=0"));
	rig_expect_event(near, ROCE_ASYNC_EVENT_DESTROY_QP_DONE, RIG_CID);
	rig_expect_event(near, ROCE_ASYNC_EVENT_DESTROY_QP_DONE, RIG_CID + 1);

	rig_control("set qp-id-release late");
	create_half(RIG_CID);
	destroy(near, ROCE_RAMROD_DESTROY_QP, RIG_CID);
	rig_expect_quiet(near);
	expect_violation("qp-id", create_half(RIG_CID));
	fake_advance(200 * MS);
	rig_expect_event(near, ROCE_ASYNC_EVENT_DESTROY_QP_DONE, RIG_CID);
	create_half(RIG_CID);
}

static void events_to_order(void **state)
{
	rig_use_srq(near, false);
	rig_create_qp(near);
	rig_control("event 1 async qp-catastrophic qp=0xff0008");
	rig_expect_event(near, ROCE_ASYNC_EVENT_QP_CATASTROPHIC_ERR, RIG_QP_HANDLE);
	rig_control("event 1 async cq-error qp=last");
	rig_expect_event(near, ROCE_ASYNC_EVENT_CQ_ERR, RIG_CQ_HANDLE);
	rig_control("event 1 async srq-limit qp=last delay=5");
	rig_control("event 1 async last-wqe handle=0xbad");
	rig_expect_event(near, ROCE_ASYNC_EVENT_LAST_WQE_REACHED, 0xbad);
	fake_advance(5 * MS);
	rig_expect_event(near, ROCE_ASYNC_EVENT_SRQ_LIMIT, RIG_PLAIN_SRQ);

	assert_string_equal(control_run("event 1 async last-wqe qp=2"),
			    "error firmware has no QP 2");
	assert_string_equal(control_run("event 1 async last-wqe cq=last"),
			    "error last-wqe needs a QP or a handle");
	assert_string_equal(control_run("event 1 async rain"),
			    "error this adapter has no event 'rain'");
}

static void completions_to_order(void **state)
{
	rig_connect();
	rig_post(near, signalled);
	rig_control("cqe 1 forge sq qp=last");
	rig_control("cqe 1 forge sq qp=last index=999 status=flush delay=5");
	destroy_qp(near);
	rig_expect_sent(near, 1, 0);
	rig_expect_sent(near, 1, 0);
	assert_null(rig_poll(near));
	fake_advance(5 * MS);
	rig_expect_sent(near, 999, SQ_FLUSHED);
}

static void late_completions_and_notifications(void **state)
{
	rig_connect();
	rig_control("cqe 1 delay 5");
	rig_control("cnq 1 delay 500");
	rig_ring_cq(near, ARM_ANY);
	rig_post(near, signalled);
	rig_expect_quiet(near);
	fake_advance(5 * MS);
	rig_expect_sent(near, 1, 0);

	destroy_qp(near);
	assert_int_equal(destroy(near, RDMA_RAMROD_DESTROY_CQ, RIG_CQ), 1);
	assert_int_equal(rig_notifications(near), 0);
	fake_advance(500 * MS);
	assert_int_equal(rig_notifications(near), 1);
}

int main(void)
{
	const struct cmocka_case tests[] = {
		rig_test(rings_wrap),
		rig_test(arming_is_one_shot),
		rig_test(solicited_arming),
		rig_test(cq_overflows),
		rig_test(a_full_cnq_waits),
		rig_test(completions_aggregate),
		rig_test(flushes),
		rig_test(a_flush_may_cover_successes),
		rig_test(pages_are_found_through_the_list),
		rig_test(local_keys_are_checked),
		rig_test(reserved_key_and_dma_regions),
		rig_test(fast_registration_and_invalidation),
		rig_test(a_valid_region_cannot_be_registered_again),
		rig_test(deregistration_can_ask_for_a_drain),
		rig_test(a_deregistration_can_be_repeated_once),
		rig_test(shared_receive_queue),
		rig_test(error_flushes_only_the_receive_under_way),
		rig_test(malformed_wqes),
		rig_test(doorbells_are_checked),
		rig_test(commands_are_checked),
		rig_test(objects_can_outlive_the_function),
		rig_test(ids_come_back_by_event),
		rig_test(events_to_order),
		rig_test(completions_to_order),
		rig_test(late_completions_and_notifications),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
