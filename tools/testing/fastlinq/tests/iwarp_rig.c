// SPDX-License-Identifier: GPL-2.0
#include "iwarp_rig.h"

#define RING_PAGES	8
#define CQ_ID		1
#define SRQ_ID		5
#define CLIENT_PORT	40000
#define HANDLE		0xfeed0000cafeULL
#define IPV4_NET	0xc0000200
#define IPV6_NET	0x20010db8

#define MEMORY(e, member)	regpair_of((e)->memory + offsetof(struct end_memory, member))
#define TID_FLAG(name, value)	HSI_PUT(RDMA_REGISTER_TID_RAMROD_DATA_##name, value)

struct end *client, *server;

int end_ramrod(struct end *e, u8 cmd, u32 cid, const void *data, size_t len)
{
	return fake_ramrod(e->f, PROTOCOLID_IWARP, cmd, cid, data, len);
}

static void run(struct end *e, u8 cmd, u32 cid, const void *data, size_t len)
{
	assert_int_equal(end_ramrod(e, cmd, cid, data, len), RDMA_RETURN_OK);
}

static void start_function(struct end *e)
{
	struct iwarp_init_func_ramrod_data init = { .rdma.params_header.num_cnqs = 1 };
	struct rdma_cnq_params *cnq = init.rdma.cnq_params;
	u64 first;

	cnq->sb_num = 5;
	cnq->sb_index = 3;
	cnq->num_pbl_pages = 1;
	cnq->pbl_base_addr = regpair_of(fake_ring(e->f, 1, &first));
	run(e, RDMA_RAMROD_FUNC_INIT, 0, &init, sizeof(init));
	fake_write(e->f, PRS_REG_SEARCH_TCP, 1);
}

static void create_cq(struct end *e)
{
	struct rdma_create_cq_ramrod_data cq = {
		.pbl_addr = regpair_of(fake_ring(e->f, 1, &e->cq)),
		.pbl_num_pages = 1,
		.max_cqes = HSI_PAGE_SIZE / sizeof(union rdma_cqe) - 1,
	};

	run(e, RDMA_RAMROD_CREATE_CQ, CQ_ID, &cq, sizeof(cq));
}

static void register_mr(struct end *e, u32 key)
{
	struct rdma_register_tid_ramrod_data mr = {
		.itid = key >> 8,
		.flags = TID_FLAG(LOCAL_READ, 1) | TID_FLAG(LOCAL_WRITE, 1) |
			 TID_FLAG(ENABLE_MW_BIND, key == END_LOCAL_KEY) |
			 TID_FLAG(REMOTE_READ, key == END_KEY) |
			 TID_FLAG(REMOTE_WRITE, key == END_KEY),
		.flags1 = TID_FLAG(TID_TYPE, key == END_FAST_KEY ? RDMA_TID_FMR :
							  RDMA_TID_REGISTERED_MR),
		.flags2 = TID_FLAG(DMA_MR, key != END_FAST_KEY),
	};

	run(e, RDMA_RAMROD_REGISTER_MR, 0, &mr, sizeof(mr));
}

static u64 create_ring(struct end *e, u32 pbl_offset)
{
	u64 first, pbl = fake_ring(e->f, RING_PAGES, &first);

	memcpy(fake_ptr(e->f, e->shared + pbl_offset), fake_ptr(e->f, pbl),
	       RING_PAGES * sizeof(u64));
	return first;
}

struct end *end_create(void)
{
	struct end *e = xzalloc(sizeof(*e));

	e->limits = (struct mpa_limits){ 4, 4, true, MPA_RTR_SEND | MPA_RTR_WRITE | MPA_RTR_READ };
	e->mode = MPA_NEGOTIATION_TYPE_ENHANCED;
	e->ip_version = TCP_IPV4;
	e->f = fake_create(PROTOCOLID_IWARP);
	e->memory = fake_alloc(e->f, sizeof(*e->mem));
	e->mem = fake_ptr(e->f, e->memory);
	e->buffer = fake_alloc(e->f, END_BUFFER_SIZE);
	e->data = fake_ptr(e->f, e->buffer);
	e->shared = fake_alloc(e->f, IWARP_SHARED_QUEUE_PAGE_SIZE);
	e->sq = create_ring(e, IWARP_SHARED_QUEUE_PAGE_SQ_PBL_OFFSET);
	e->rq = create_ring(e, IWARP_SHARED_QUEUE_PAGE_RQ_PBL_OFFSET);

	start_function(e);
	create_cq(e);
	register_mr(e, END_KEY);
	register_mr(e, END_LOCAL_KEY);
	register_mr(e, END_FAST_KEY);
	end_create_qp(e, false);
	return e;
}

void end_destroy(struct end *e)
{
	fake_destroy(e->f);
	free(e);
}

void end_create_qp(struct end *e, bool with_srq)
{
	struct rdma_srq_create_ramrod_data srq = {
		.srq_id.srq_idx = SRQ_ID,
		.pbl_base_addr = regpair_of(e->shared + IWARP_SHARED_QUEUE_PAGE_RQ_PBL_OFFSET),
		.pages_in_srq_pbl = RING_PAGES,
		.page_size = HSI_PAGE_SIZE,
		.producers_addr = MEMORY(e, srq),
	};
	struct iwarp_create_qp_ramrod_data qp = {
		.flags = HSI_PUT(IWARP_CREATE_QP_RAMROD_DATA_FMR_AND_RESERVED_EN, 1) |
			 HSI_PUT(IWARP_CREATE_QP_RAMROD_DATA_SRQ_FLG, with_srq),
		.sq_num_pages = RING_PAGES,
		.rq_num_pages = with_srq ? 0 : RING_PAGES,
		.srq_id.srq_idx = SRQ_ID,
		.cq_cid_for_sq = CQ_ID,
		.cq_cid_for_rq = CQ_ID,
	};

	if (with_srq)
		run(e, RDMA_RAMROD_CREATE_SRQ, 0, &srq, sizeof(srq));
	run(e, IWARP_RAMROD_CMD_ID_CREATE_QP, END_QP, &qp, sizeof(qp));
	e->uses_srq = with_srq;
	e->sq_posted = 0;
	e->rq_posted = 0;
	e->sq_elements = 0;
	e->rq_elements = 0;
	e->last_size = 0;
}

void end_destroy_qp(struct end *e)
{
	run(e, IWARP_RAMROD_CMD_ID_DESTROY_QP, END_QP, NULL, 0);
	expect_cleaned(e, END_QP);
}

void end_modify(struct end *e, u16 state)
{
	struct iwarp_modify_qp_ramrod_data modify = {
		.transition_to_state = state,
		.flags = HSI_PUT(IWARP_MODIFY_QP_RAMROD_DATA_STATE_TRANS_EN, 1),
	};

	run(e, IWARP_RAMROD_CMD_ID_MODIFY_QP, END_QP, &modify, sizeof(modify));
}

struct iwarp_tcp_offload_ramrod_data end_tcp_ramrod(struct end *e, u8 host, bool passive)
{
	u8 self = e->f->a->number;
	bool ipv4 = e->ip_version == TCP_IPV4;

	return (struct iwarp_tcp_offload_ramrod_data) {
		.tcp = {
			.local_mac_addr_hi = 0x0200,
			.local_mac_addr_lo = self,
			.remote_mac_addr_hi = 0x0200,
			.remote_mac_addr_lo = host,
			.vlan_id = e->vlan,
			.flags = HSI_PUT(TCP_OFFLOAD_PARAMS_OPT2_TS_EN, 1),
			.ip_version = e->ip_version,
			.local_ip = { ipv4 ? IPV4_NET | self : IPV6_NET, 0, 0, ipv4 ? 0 : self },
			.remote_ip = { ipv4 ? IPV4_NET | host : IPV6_NET, 0, 0, ipv4 ? 0 : host },
			.ttl = 64,
			.local_port = passive ? END_PORT : CLIENT_PORT,
			.remote_port = passive ? CLIENT_PORT : END_PORT,
			.mss = 1440,
			.rcv_wnd_scale = 1,
			.connect_mode = passive ? TCP_CONNECT_PASSIVE : TCP_CONNECT_ACTIVE,
			.syn_ip_payload_length = sizeof(e->mem->syn),
			.syn_phy_addr_lo = MEMORY(e, syn).lo,
			.cwnd = 4 * 1440,
		},
		.iwarp = {
			.incoming_ulp_buffer = { MEMORY(e, incoming), MPA_MAX_PRIVATE },
			.async_eqe_output_buf = MEMORY(e, output),
			.handle_for_async = regpair_of(HANDLE),
			.mpa_mode = e->mode,
		},
	};
}

struct iwarp_mpa_offload_ramrod_data end_mpa_ramrod(struct end *e, bool passive, const char *text)
{
	size_t start = e->mode == MPA_NEGOTIATION_TYPE_ENHANCED ? MPA_LIMITS_SIZE : 0;

	mpa_build_limits(e->mem->outgoing, &e->limits);
	memcpy(e->mem->outgoing + start, text, strlen(text));
	return (struct iwarp_mpa_offload_ramrod_data) {
		.common.crc_needed = 1,
		.common.out_rq = { e->limits.ird, e->limits.ord },
		.common.outgoing_ulp_buffer = { MEMORY(e, outgoing), start + strlen(text) },
		.tcp_cid = END_TCP_CID,
		.mode = e->mode,
		.tcp_connect_side = passive ? TCP_CONNECT_PASSIVE : TCP_CONNECT_ACTIVE,
		.rtr_pref = e->limits.rtr,
		.incoming_ulp_buffer = { MEMORY(e, incoming), MPA_MAX_PRIVATE },
		.async_eqe_output_buf = MEMORY(e, output),
		.handle_for_async = regpair_of(HANDLE),
		.shared_queue_addr = regpair_of(e->shared),
		.rcv_wnd = 46080,
	};
}

void end_connect(struct end *e, u8 host)
{
	struct iwarp_tcp_offload_ramrod_data data = end_tcp_ramrod(e, host, false);

	run(e, IWARP_RAMROD_CMD_ID_TCP_OFFLOAD, END_TCP_CID, &data, sizeof(data));
}

static bool capture_segment(u8 *data, struct frame *frame, struct tcp_segment *seg)
{
	size_t len = fake_capture(data);

	return len && frame_parse(frame, data, len) &&
	       tcp_parse_segment(data + frame->l4, frame->end - frame->l4, seg);
}

static void offload_syn(struct end *e, u8 host, const struct frame *frame)
{
	struct iwarp_tcp_offload_ramrod_data data = end_tcp_ramrod(e, host, true);

	memcpy(e->mem->syn, frame->data + frame->l4, frame->payload - frame->l4);
	run(e, IWARP_RAMROD_CMD_ID_TCP_OFFLOAD, END_TCP_CID, &data, sizeof(data));
}

void end_take_syn(struct end *e, u8 host)
{
	struct tcp_segment seg = {};
	u8 data[FRAME_MAX];
	struct frame frame;

	while (seg.flags != TCP_SYN)
		assert_true(capture_segment(data, &frame, &seg));
	offload_syn(e, host, &frame);
}

void end_offer(struct end *e, bool passive, const char *text)
{
	struct iwarp_mpa_offload_ramrod_data data = end_mpa_ramrod(e, passive, text);

	run(e, IWARP_RAMROD_CMD_ID_MPA_OFFLOAD, END_QP, &data, sizeof(data));
	expect_cleaned(e, END_TCP_CID);
}

void end_reject(struct end *e, const char *text)
{
	struct iwarp_mpa_offload_ramrod_data data = end_mpa_ramrod(e, true, text);

	data.common.reject = 1;
	run(e, IWARP_RAMROD_CMD_ID_MPA_OFFLOAD, END_TCP_CID, &data, sizeof(data));
}

void end_send_rtr(struct end *e)
{
	run(e, IWARP_RAMROD_CMD_ID_MPA_OFFLOAD_SEND_RTR, END_QP, NULL, 0);
}

void ends_request(void)
{
	end_connect(client, server->f->a->number);
	end_take_syn(server, client->f->a->number);
	expect_event(client, ASYNC(CONNECT_COMPLETE), 0);
	end_offer(client, false, "hello");
	expect_event(server, ASYNC(CONNECT_COMPLETE), 0);
}

void ends_establish(void)
{
	ends_request();
	end_offer(server, true, "welcome");
	expect_event(client, ASYNC(ENHANCED_MPA_REPLY_ARRIVED), 0);
	end_send_rtr(client);
	expect_event(client, ASYNC(MPA_HANDSHAKE_COMPLETE), 0);
	expect_event(server, ASYNC(MPA_HANDSHAKE_COMPLETE), 0);
}

void end_post(struct end *e, u8 type, u8 flags, void *wqe, size_t size)
{
	struct rdma_sq_common_wqe *head = wqe;

	head->req_type = type;
	head->flags = flags | HSI_PUT(RDMA_SQ_COMMON_WQE_COMP_FLG, 1);
	head->wqe_size = size / WQ_ELEMENT_SIZE;
	head->prev_wqe_size = e->last_size;
	memcpy(fake_ptr(e->f, e->sq + e->sq_elements * WQ_ELEMENT_SIZE), wqe, size);
	e->sq_elements += head->wqe_size;
	e->last_size = head->wqe_size;
	fake_doorbell(e->f, 0, FAKE_DB_SQ, END_QP | ++e->sq_posted << 16, 4);
}

void end_send(struct end *e, u8 flags, u32 offset, u32 len, u32 invalidate)
{
	struct {
		struct rdma_sq_send_wqe head;
		struct rdma_sq_sge sge;
	} wqe = { { invalidate, len }, { len, regpair_of(e->buffer + offset), END_KEY } };

	end_post(e, invalidate ? RDMA_SQ_REQ_TYPE_SEND_WITH_INVALIDATE : RDMA_SQ_REQ_TYPE_SEND,
		 flags, &wqe, sizeof(wqe));
}

void end_rdma(struct end *e, u8 type, u8 flags, struct sg_entry local, u64 remote, u32 rkey)
{
	struct {
		struct rdma_sq_rdma_wqe head;
		struct rdma_sq_sge sge;
	} wqe = {
		{ .length = local.length, .remote_va = regpair_of(remote), .r_key = rkey },
		{ local.length, regpair_of(local.va), local.key },
	};

	end_post(e, type, flags, &wqe, sizeof(wqe));
}

void end_receive(struct end *e, u32 offset, u32 len)
{
	union rdma_srq_elm *slot = fake_ptr(e->f, e->rq + e->rq_elements * WQ_ELEMENT_SIZE);
	struct regpair addr = regpair_of(e->buffer + offset);

	e->rq_posted++;
	e->rq_elements += 1 + e->uses_srq;
	if (e->uses_srq) {
		slot[0].header = (struct rdma_srq_wqe_header){ regpair_of(e->rq_posted), 1 };
		slot[1].sge = (struct rdma_srq_sge){ addr, len, END_KEY };
		e->mem->srq = (struct rdma_srq_producers){ e->rq_elements, e->rq_posted };
		return;
	}
	*(struct rdma_rq_sge *)slot = (struct rdma_rq_sge) {
		addr, len, END_KEY | HSI_PUT(RDMA_RQ_SGE_NUM_SGES, 1)
	};
	fake_doorbell(e->f, 0, FAKE_DB_IWARP_RQ, END_QP | e->rq_posted << 16, 4);
}

const union rdma_cqe *end_poll(struct end *e)
{
	const union rdma_cqe *ring = fake_ptr(e->f, e->cq);
	u32 slots = HSI_PAGE_SIZE / sizeof(*ring);
	const union rdma_cqe *cqe = &ring[e->cqes % slots];

	if (HSI_GET(cqe->cmn.flags, RDMA_CQE_COMMON_TOGGLE_BIT) == e->cqes / slots % 2)
		return NULL;
	e->cqes++;
	fake_doorbell(e->f, 0, FAKE_DB_CQ, CQ_ID | (u64)e->cqes << 32, 8);
	return cqe;
}

bool end_next_event(struct end *e, struct event_ring_entry *entry)
{
	fake_run();
	return fake_event(e->f, entry);
}

static u64 expect_entry(struct end *e, u8 opcode, u8 code)
{
	struct event_ring_entry entry;

	if (!end_next_event(e, &entry))
		fail_msg("adapter %u lacks event %u with code %u", e->f->a->number, opcode, code);
	if (entry.opcode != opcode || entry.fw_return_code != code)
		fail_msg("adapter %u has event %u with code %u, not %u with %u", e->f->a->number,
			 entry.opcode, entry.fw_return_code, opcode, code);
	return regpair_get(entry.data.rdma_data.async_handle);
}

void expect_event(struct end *e, u8 opcode, u8 code)
{
	u64 handle = expect_entry(e, opcode, code);

	if (opcode < ASYNC(CQ_OVERFLOW))
		assert_int_equal(handle, HANDLE);
}

void expect_cleaned(struct end *e, u16 cid)
{
	assert_int_equal(expect_entry(e, ASYNC(CID_CLEANED), 0), cid);
}

void expect_silence(struct end *e)
{
	struct event_ring_entry entry;

	if (end_next_event(e, &entry))
		fail_msg("adapter %u has event %u with code %u", e->f->a->number, entry.opcode,
			 entry.fw_return_code);
}

void expect_sq_cqe(struct end *e, u16 count, u8 status)
{
	const union rdma_cqe *cqe = end_poll(e);

	assert_non_null(cqe);
	assert_int_equal(HSI_GET(cqe->cmn.flags, RDMA_CQE_COMMON_TYPE), RDMA_CQE_TYPE_REQUESTER);
	assert_int_equal(cqe->req.status, status);
	assert_int_equal(cqe->req.sq_cons, count);
}

const struct rdma_cqe_responder *expect_rq_cqe(struct end *e, u8 status)
{
	const union rdma_cqe *cqe = end_poll(e);

	assert_non_null(cqe);
	assert_int_equal(HSI_GET(cqe->cmn.flags, RDMA_CQE_COMMON_TYPE),
			 e->uses_srq ? RDMA_CQE_TYPE_RESPONDER_SRQ : RDMA_CQE_TYPE_RESPONDER_RQ);
	assert_int_equal(cqe->resp.status, status);
	return &cqe->resp;
}

void expect_breakdown(struct end *e, u8 exception)
{
	expect_event(e, ASYNC(EXCEPTION_DETECTED), exception);
	expect_event(e, ASYNC(QP_IN_ERROR_STATE), IWARP_QP_IN_ERROR_BAD_CLOSE);
}

void command(const char *line)
{
	const char *answer = control_run(line);

	if (strncmp(answer, "ok", 2))
		fail_msg("%s: %s", line, answer);
	fake_run();
}

static void peer_init(struct peer *p, struct end *e, bool active)
{
	u8 host = e->f->a->number, data[FRAME_MAX];

	while (fake_capture(data))
		;
	*p = (struct peer) {
		.path.tuple = {
			{ 192, 0, 2, PEER_HOST }, { 192, 0, 2, host },
			active ? CLIENT_PORT : END_PORT, active ? END_PORT : CLIENT_PORT, 0, 4
		},
		.path.local_mac = { 2, 0, 0, 0, 0, PEER_HOST },
		.path.remote_mac = { 2, 0, 0, 0, 0, host },
		.path.ttl = 64,
		.seq = 0xfffffff0,
	};
}

static size_t peer_frame(struct peer *p, u8 *out, u8 flags, const void *data, size_t len)
{
	struct tcp_segment seg = { p->seq, p->ack, flags, 0xffff, .payload = data, .len = len };

	p->seq += len + !!(flags & (TCP_SYN | TCP_FIN));
	return tcp_build_frame(out, &p->path, &seg);
}

void peer_segment(struct peer *p, u8 flags, const void *data, size_t len)
{
	u8 frame[FRAME_MAX];

	fake_inject(frame, peer_frame(p, frame, flags, data, len));
}

static bool peer_take(struct peer *p)
{
	struct tcp_segment seg;
	u8 data[FRAME_MAX];
	struct frame frame;
	u32 before = p->ack;

	while (capture_segment(data, &frame, &seg)) {
		size_t kept = min(seg.len, sizeof(p->stream) - p->len);

		if (seg.flags & TCP_SYN)
			p->ack = seg.seq;
		p->flags |= seg.flags;
		if (seg.seq != p->ack)
			continue;
		memcpy(p->stream + p->len, seg.payload, kept);
		p->len += kept;
		p->ack += seg.len + !!(seg.flags & (TCP_SYN | TCP_FIN));
	}
	return p->ack != before;
}

void peer_listen(struct peer *p)
{
	fake_run();
	if (peer_take(p))
		peer_segment(p, TCP_ACK, NULL, 0);
}

void peer_connect(struct peer *p, struct end *e)
{
	u8 data[FRAME_MAX];
	struct frame frame;

	peer_init(p, e, true);
	frame_parse(&frame, data, peer_frame(p, data, TCP_SYN, NULL, 0));
	offload_syn(e, PEER_HOST, &frame);
	peer_listen(p);
}

void peer_accept(struct peer *p, struct end *e)
{
	peer_init(p, e, false);
	end_connect(e, PEER_HOST);
	peer_take(p);
	peer_segment(p, TCP_SYN | TCP_ACK, NULL, 0);
	expect_event(e, ASYNC(CONNECT_COMPLETE), 0);
}

void peer_send(struct peer *p, const void *data, size_t len)
{
	peer_segment(p, TCP_ACK, data, len);
}

void peer_fpdu(struct peer *p, const void *ulpdu, size_t len)
{
	u8 fpdu[TCP_MAX_MSS];

	memcpy(fpdu + MPA_LENGTH_SIZE, ulpdu, len);
	peer_send(p, fpdu, mpa_seal_fpdu(fpdu, len, true));
}

void peer_message(struct peer *p, struct ddp_segment seg)
{
	u8 ulpdu[HSI_PAGE_SIZE];
	size_t header = ddp_build_header(ulpdu, &seg);

	if (seg.payload_len)
		memcpy(ulpdu + header, seg.payload, seg.payload_len);
	peer_fpdu(p, ulpdu, header + seg.payload_len);
}

struct mpa_startup peer_next_startup(struct peer *p)
{
	struct mpa_startup frame;

	peer_listen(p);
	assert_int_equal(mpa_parse_startup(p->stream, p->len, &frame), MPA_OK);
	p->taken = MPA_STARTUP_HEADER + frame.private_len;
	return frame;
}

bool peer_next_message(struct peer *p, struct ddp_segment *seg)
{
	struct mpa_fpdu fpdu;

	peer_listen(p);
	if (p->taken == p->len)
		return false;
	assert_int_equal(mpa_parse_fpdu(p->stream + p->taken, p->len - p->taken, true, &fpdu),
			 MPA_OK);
	assert_int_equal(ddp_parse(fpdu.ulpdu, fpdu.ulpdu_len, seg), TERM_NONE);
	p->taken += fpdu.size;
	return true;
}

int ends_setup(void **state)
{
	client = end_create();
	server = end_create();
	return 0;
}

int ends_teardown(void **state)
{
	unsigned int violations = report_unexpected();

	end_destroy(server);
	end_destroy(client);
	return violations ? -1 : 0;
}

void end_renew(struct end *e)
{
	struct event_ring_entry entry;

	end_modify(e, IWARP_MODIFY_QP_STATE_ERROR);
	if (e->f->a->iwarp->by_tcp_cid[END_TCP_CID])
		run(e, IWARP_RAMROD_CMD_ID_ABORT_TCP_OFFLOAD, END_TCP_CID, NULL, 0);
	while (end_next_event(e, &entry) || end_poll(e))
		;
	end_destroy_qp(e);
	end_create_qp(e, false);
}

void ends_renew(void)
{
	end_renew(client);
	end_renew(server);
}
