// SPDX-License-Identifier: GPL-2.0
/* A small driver for the unit tests: two RoCE adapters, each with one CQ, MR and QP. */
#include "rig.h"
#include "test.h"

#define ELEMENT_SIZE	16
#define BUFFER_ALIGN	(2U << 20)

static struct rig_end ends[2];
struct rig_end *const near = &ends[0], *const far = &ends[1];

int rig_ramrod(struct rig_end *end, u8 cmd, u32 cid, const void *data, size_t len)
{
	return fake_ramrod(end->f, PROTOCOLID_ROCE, cmd, cid, data, len);
}

void rig_command(struct rig_end *end, u8 cmd, const void *data, size_t len)
{
	assert_int_equal(rig_ramrod(end, cmd, FAKE_SPQ_CID, data, len), 0);
}

static void alloc_ring(struct rig_end *end, struct rig_ring *ring, size_t bytes)
{
	ring->pbl = fake_ring(end->f, bytes / HSI_PAGE_SIZE, &ring->base);
}

static void start_function(struct rig_end *end)
{
	struct roce_init_func_ramrod_data init = {
		.rdma.params_header = { .num_cnqs = 1, .first_reg_srq_id = RIG_PLAIN_SRQ },
		.rdma.cnq_params[0] = { RIG_CNQ_BLOCK, RIG_CNQ_INDEX, .num_pbl_pages = 1,
					.pbl_base_addr = regpair_of(end->cnq.pbl) },
	};
	struct rdma_create_cq_ramrod_data cq = {
		.cq_handle = regpair_of(RIG_CQ_HANDLE),
		.pbl_addr = regpair_of(end->cq.pbl),
		.max_cqes = RIG_CQ_SLOTS - 1,
		.pbl_num_pages = 1,
		.dpi = RIG_DPI,
	};

	rig_command(end, RDMA_RAMROD_FUNC_INIT, &init, sizeof(init));
	fake_write(end->f, PRS_REG_SEARCH_ROCE, 1);
	assert_int_equal(rig_ramrod(end, RDMA_RAMROD_CREATE_CQ, RIG_CQ, &cq, sizeof(cq)), 0);
}

struct rdma_register_tid_ramrod_data rig_describe_mr(struct rig_end *end, u32 key,
						     unsigned int page_shift, u32 length)
{
	u64 pages = ((RIG_VA % HSI_PAGE_SIZE + length - 1) >> page_shift) + 1;
	u64 tables = DIV_ROUND_UP(pages, 512);
	u64 first_page = end->buffer_addr - RIG_VA % HSI_PAGE_SIZE;
	u64 leaves, top = fake_ring(end->f, tables, &leaves);
	u64 *entries = fake_ptr(end->f, leaves);

	for (u64 i = 0; i < pages; i++)
		entries[i] = first_page + (i << page_shift);
	return (struct rdma_register_tid_ramrod_data) {
		.flags = RIG_ALL_ACCESS | (tables > 1 ? RIG_TWO_LEVEL : 0) | (page_shift - 12),
		.key = key,
		.itid = key >> 8,
		.pd = RIG_PD,
		.length_lo = length,
		.va = regpair_of(RIG_VA),
		.pbl_base = regpair_of(tables > 1 ? top : leaves),
	};
}

void rig_create_window(struct rig_end *end, u32 key, u16 pd)
{
	struct rdma_register_tid_ramrod_data window = {
		.flags1 = RDMA_TID_MW << 5, .itid = key >> 8, .key = key, .pd = pd,
	};

	rig_command(end, RDMA_RAMROD_REGISTER_MR, &window, sizeof(window));
}

struct rdma_resize_cq_ramrod_data rig_describe_resize(struct rig_end *end, unsigned int pages,
						      bool toggle, struct rig_ring *ring)
{
	*ring = (struct rig_ring) {};
	alloc_ring(end, ring, pages * HSI_PAGE_SIZE);
	return (struct rdma_resize_cq_ramrod_data) {
		.flags = toggle,
		.pbl_num_pages = pages,
		.max_cqes = pages * RIG_CQ_SLOTS - 1,
		.pbl_addr = regpair_of(ring->pbl),
		.output_params_addr = regpair_of(fake_alloc(end->f, sizeof(u64))),
	};
}

static void register_buffer(struct rig_end *end)
{
	u64 start = fake_alloc(end->f, RIG_BUFFER + 2 * BUFFER_ALIGN);
	struct rdma_register_tid_ramrod_data mr;

	end->buffer_addr = start + -start % BUFFER_ALIGN + RIG_VA % HSI_PAGE_SIZE;
	end->buffer = fake_ptr(end->f, end->buffer_addr);
	mr = rig_describe_mr(end, RIG_KEY, 12, RIG_BUFFER);
	mr.flags |= RIG_BINDABLE;
	rig_command(end, RDMA_RAMROD_REGISTER_MR, &mr, sizeof(mr));
}

#define SHARED_QP_FIELDS							\
	.hop_limit = 64, .p_key = 0xffff, .dst_qp_id = RIG_QPN, .mtu = 1024,	\
	.pd = RIG_PD, .dpi = RIG_DPI, .cq_cid = RIG_CQ,				\
	.local_mac_addr = { 0x0200, 0, own }, .remote_mac_addr = { 0x0200, 0, other }, \
	.src_gid[3] = 0xc0000200 + own, .dst_gid[3] = 0xc0000200 + other,	\
	.qp_handle_for_cqe = regpair_of(RIG_CQE_HANDLE),			\
	.qp_handle_for_async = regpair_of(RIG_QP_HANDLE)

static void describe_qp(struct rig_end *end, u16 own, u16 other)
{
	/* RoCE v2 over IPv4, with all remote access and an RNR timer of 0.64 ms. */
	end->resp = (struct roce_create_qp_resp_ramrod_data) {
		.flags = ROCE_OVER_IPV4 | 0x1c | 12 << 11,
		.max_ird = 4,
		.rq_pbl_addr = regpair_of(end->rq.pbl),
		.rq_num_pages = RIG_WQ_ELEMENTS * ELEMENT_SIZE / HSI_PAGE_SIZE,
		SHARED_QP_FIELDS
	};
	/* Seven retries of each kind. */
	end->req = (struct roce_create_qp_req_ramrod_data) {
		.flags = ROCE_OVER_IPV4 | 0x7700,
		.max_ord = 4,
		.ack_timeout_val = 128,
		.sq_pbl_addr = regpair_of(end->sq.pbl),
		.sq_num_pages = end->resp.rq_num_pages,
		SHARED_QP_FIELDS
	};
}

int rig_setup(void **state)
{
	for (struct rig_end *end = near; end <= far; end++) {
		*end = (struct rig_end) { .f = fake_create(PROTOCOLID_ROCE) };
		alloc_ring(end, &end->cnq, HSI_PAGE_SIZE);
		alloc_ring(end, &end->cq, HSI_PAGE_SIZE);
		alloc_ring(end, &end->sq, RIG_WQ_ELEMENTS * ELEMENT_SIZE);
		alloc_ring(end, &end->rq, RIG_WQ_ELEMENTS * ELEMENT_SIZE);
		start_function(end);
		register_buffer(end);
	}
	describe_qp(near, near->f->a->number, far->f->a->number);
	describe_qp(far, far->f->a->number, near->f->a->number);
	return 0;
}

int rig_teardown(void **state)
{
	unsigned int violations = report_unexpected();

	fake_destroy(far->f);
	fake_destroy(near->f);
	return violations ? -1 : 0;
}

void rig_create_qp(struct rig_end *end)
{
	assert_int_equal(rig_ramrod(end, ROCE_RAMROD_CREATE_QP, RIG_CID, &end->resp,
				    sizeof(end->resp)), 0);
	assert_int_equal(rig_ramrod(end, ROCE_RAMROD_CREATE_QP, RIG_CID + 1, &end->req,
				    sizeof(end->req)), 0);
}

void rig_connect(void)
{
	rig_create_qp(near);
	rig_create_qp(far);
}

void rig_to_error(struct rig_end *end)
{
	struct roce_modify_qp_resp_ramrod_data resp = { .flags = 1 };
	struct roce_modify_qp_req_ramrod_data req = { .flags = 1 };

	assert_int_equal(rig_ramrod(end, ROCE_RAMROD_MODIFY_QP, RIG_CID, &resp, sizeof(resp)), 0);
	assert_int_equal(rig_ramrod(end, ROCE_RAMROD_MODIFY_QP, RIG_CID + 1, &req, sizeof(req)), 0);
}

void rig_use_srq(struct rig_end *end, bool xrc)
{
	struct rdma_srq_create_ramrod_data srq = {
		.flags = xrc,
		.xrc_srq_cq_cid = RIG_CQ,
		.pbl_base_addr = regpair_of(end->rq.pbl),
		.pages_in_srq_pbl = end->resp.rq_num_pages,
		.pd_id = RIG_PD,
		.srq_id.srq_idx = xrc ? RIG_XRC_SRQ : RIG_PLAIN_SRQ,
		.page_size = HSI_PAGE_SIZE,
	};

	end->srq_producers = fake_alloc(end->f, sizeof(struct rdma_srq_producers));
	srq.producers_addr = regpair_of(end->srq_producers);
	rig_command(end, RDMA_RAMROD_CREATE_SRQ, &srq, sizeof(srq));
	end->resp.flags |= xrc ? BIT(16) : BIT(5);
	end->resp.srq_id = srq.srq_id;
}

static void *put_element(struct rig_end *end, struct rig_ring *ring, const void *element)
{
	u64 addr = ring->base + ring->elements++ % RIG_WQ_ELEMENTS * ELEMENT_SIZE;

	return memcpy(fake_ptr(end->f, addr), element, ELEMENT_SIZE);
}

struct rdma_sq_send_wqe_1st *rig_write_wqe(struct rig_end *end, const void *elements,
					   unsigned int count)
{
	struct rdma_sq_send_wqe_1st *first = put_element(end, &end->sq, elements);

	for (unsigned int i = 1; i < count; i++)
		put_element(end, &end->sq, (const u8 *)elements + i * ELEMENT_SIZE);
	first->wqe_size = count;
	first->prev_wqe_size = end->last_size;
	end->last_size = count;
	end->sq.wqes++;
	return first;
}

struct rdma_sq_send_wqe_1st *rig_write_wr(struct rig_end *end, struct rig_wr wr)
{
	bool atomic = wr.type >= RDMA_SQ_REQ_TYPE_ATOMIC_CMP_AND_SWAP;
	unsigned int count = atomic ? 3 : 2, sges = wr.split ?: 1;
	union {
		struct rdma_sq_atomic_wqe head;
		struct rdma_sq_sge elements[20];
	} wqe = { .head = {
		wr.immediate, wr.length, wr.xrc_srq, wr.type, wr.flags,
		.remote_va = regpair_of(RIG_VA + wr.remote_offset),
		.r_key = wr.rkey ?: RIG_KEY,
		.cmp_data = regpair_of(wr.compare),
		.swap_data = regpair_of(wr.swap_add),
	} };

	if (wr.flags & RIG_INLINE) {
		u8 *data = (u8 *)&wqe.elements[count];

		for (u32 i = 0; i < wr.length; i++)
			data[i / 8 * 8 + 7 - i % 8] = end->buffer[wr.offset + i];
		return rig_write_wqe(end, &wqe, count + DIV_ROUND_UP(wr.length, ELEMENT_SIZE));
	}
	for (; sges; sges--) {
		u32 part = wr.length / sges;

		wqe.elements[count++] = (struct rdma_sq_sge) {
			part, regpair_of(RIG_VA + wr.offset), wr.lkey ?: RIG_KEY };
		wr.offset += part;
		wr.length -= part;
	}
	return rig_write_wqe(end, &wqe, count);
}

void rig_ring_sq(struct rig_end *end)
{
	fake_doorbell(end->f, RIG_DPI, FAKE_DB_SQ, (u32)end->sq.wqes << 16 | (RIG_CID + 1), 4);
}

void rig_post(struct rig_end *end, struct rig_wr wr)
{
	rig_write_wr(end, wr);
	rig_ring_sq(end);
}

/* In two SGEs, the first of three bytes at most. */
void rig_post_recv(struct rig_end *end, u32 offset, u32 length, u32 key)
{
	u32 head = min(length, 3U);

	put_element(end, &end->rq, &(struct rdma_rq_sge) {
		regpair_of(RIG_VA + offset), head, key | 2 << 26 });
	put_element(end, &end->rq, &(struct rdma_rq_sge) {
		regpair_of(RIG_VA + offset + head), length - head, key });
	end->rq.wqes++;
	fake_doorbell(end->f, RIG_DPI, FAKE_DB_ROCE_RQ, (u32)end->rq.wqes << 16 | RIG_CID, 4);
}

void rig_post_srq(struct rig_end *end, u32 offset, u32 length, u64 wr_id)
{
	struct rdma_srq_producers *producers = fake_ptr(end->f, end->srq_producers);

	put_element(end, &end->rq, &(struct rdma_srq_wqe_header) { regpair_of(wr_id), 1 });
	put_element(end, &end->rq, &(struct rdma_srq_sge) {
		regpair_of(RIG_VA + offset), length, RIG_KEY });
	producers->sge_prod += 2;
	producers->wqe_prod++;
}

const union rdma_cqe *rig_poll(struct rig_end *end)
{
	const union rdma_cqe *ring = fake_ptr(end->f, end->cq.base);
	const union rdma_cqe *cqe = &ring[end->cq.elements % RIG_CQ_SLOTS];

	if ((cqe->cmn.flags & 1) == end->cq.elements / RIG_CQ_SLOTS % 2)
		return NULL;
	end->cq.elements++;
	return cqe;
}

void rig_ring_cq(struct rig_end *end, u8 arm_flags)
{
	u32 head = DB_AGG_CMD_SET << 24 | arm_flags << 16 | RIG_CQ;

	fake_doorbell(end->f, RIG_DPI, FAKE_DB_CQ, (u64)end->cq.elements << 32 | head, 8);
}

unsigned int rig_notifications(struct rig_end *end)
{
	return fake_index(end->f, RIG_CNQ_BLOCK, RIG_CNQ_INDEX);
}

static const union rdma_cqe *expect_cqe(struct rig_end *end, bool requester, u8 status)
{
	const union rdma_cqe *cqe = rig_poll(end);

	assert_non_null(cqe);
	assert_int_equal(!(cqe->cmn.flags & 6), requester);
	assert_int_equal(cqe->cmn.status, status);
	assert_int_equal(regpair_get(cqe->cmn.qp_handle), RIG_CQE_HANDLE);
	return cqe;
}

void rig_expect_sent(struct rig_end *end, u16 count, u8 status)
{
	assert_int_equal(expect_cqe(end, true, status)->req.sq_cons, count);
}

const struct rdma_cqe_responder *rig_expect_received(struct rig_end *end, u32 length, u8 status)
{
	const union rdma_cqe *cqe = expect_cqe(end, false, status);

	assert_int_equal(cqe->resp.length, length);
	return &cqe->resp;
}

void rig_expect_event(struct rig_end *end, u8 opcode, u64 data)
{
	struct event_ring_entry entry;

	fake_run();
	assert_true(fake_event(end->f, &entry));
	assert_int_equal(entry.protocol_id, PROTOCOLID_ROCE);
	assert_int_equal(entry.opcode, opcode);
	assert_int_equal(regpair_get(entry.data.rdma_data.async_handle), data);
}

void rig_expect_quiet(struct rig_end *end)
{
	struct event_ring_entry entry;

	fake_run();
	assert_null(rig_poll(end));
	assert_false(fake_event(end->f, &entry));
}

const char *rig_control(const char *line)
{
	const char *answer = control_run(line);

	if (strncmp(answer, "ok", 2))
		fail_msg("%s: %s", line, answer);
	fake_run();
	return answer;
}

void rig_fill(u8 *data, size_t len, unsigned int seed)
{
	for (size_t i = 0; i < len; i++)
		data[i] = (u32)(i + seed) * 2654435761U >> 24;
}

bool rig_capture(struct roce_packet *pkt)
{
	static u8 frame[FRAME_MAX];
	size_t size = fake_capture(frame);

	if (size)
		assert_int_equal(roce_parse(frame, size, pkt), ROCE_VALID);
	return size;
}

struct roce_packet rig_packet(enum roce_op op, u32 psn)
{
	u8 from = near->f->a->number, to = far->f->a->number;

	return (struct roce_packet) {
		.path = {
			.encap = ROCE_OVER_IPV4,
			.smac = { 2, [5] = from },
			.dmac = { 2, [5] = to },
			.sgid = { [12] = 192, 0, 2, from },
			.dgid = { [12] = 192, 0, 2, to },
		},
		.op = op,
		.pkey = 0xffff,
		.dest_qp = RIG_QPN,
		.psn = psn,
		.va = RIG_VA,
		.rkey = RIG_KEY,
	};
}

void rig_inject(const struct roce_packet *pkt)
{
	u8 frame[ROCE_MAX_FRAME];

	memset(frame + roce_payload_offset(pkt), 0x5a, pkt->length);
	fake_inject(frame, roce_build(frame, pkt));
	fake_run();
}
