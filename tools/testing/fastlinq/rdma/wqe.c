// SPDX-License-Identifier: GPL-2.0
/* The send queue's descriptor formats. */
#include "core/trace.h"
#include "rdma/wqe.h"

#define MAX_ELEMENTS	(ROCE_REQ_MAX_SINGLE_SQ_WQE_SIZE / WQ_ELEMENT_SIZE)
#define FLAG(raw, name)		HSI_GET((raw)->common.flags, RDMA_SQ_RDMA_WQE_##name##_FLG)
#define FMR_FIELD(word, name)	HSI_GET(word, RDMA_SQ_FMR_WQE_##name)
#define BIND_FIELD(word, name)	HSI_GET(word, RDMA_SQ_BIND_WQE_##name)

union raw_wqe {
	struct rdma_sq_common_wqe common;
	struct rdma_sq_send_wqe send;
	struct rdma_sq_rdma_wqe rdma;
	struct rdma_sq_atomic_wqe atomic;
	struct rdma_sq_local_inv_wqe invalidate;
	struct rdma_sq_fmr_wqe fmr;
	struct rdma_sq_bind_wqe bind;
	struct rdma_sq_sge elements[MAX_ELEMENTS];
};

/* What follows the fixed part. */
enum wqe_data { DATA_NONE, DATA_ONE_SGE, DATA_SGES, DATA_SGES_OR_INLINE };

static const struct wqe_format {
	const char *name;
	const struct layout *layout;
	enum wqe_data data;
	bool roce_only;
} formats[] = {
	[RDMA_SQ_REQ_TYPE_SEND] = { "send", LAYOUT(rdma_sq_send_wqe), DATA_SGES_OR_INLINE },
	[RDMA_SQ_REQ_TYPE_SEND_WITH_IMM] = {
		"send_imm", LAYOUT(rdma_sq_send_wqe), DATA_SGES_OR_INLINE, true },
	[RDMA_SQ_REQ_TYPE_SEND_WITH_INVALIDATE] = {
		"send_inv", LAYOUT(rdma_sq_send_wqe), DATA_SGES_OR_INLINE },
	[RDMA_SQ_REQ_TYPE_RDMA_WR] = { "write", LAYOUT(rdma_sq_rdma_wqe), DATA_SGES_OR_INLINE },
	[RDMA_SQ_REQ_TYPE_RDMA_WR_WITH_IMM] = {
		"write_imm", LAYOUT(rdma_sq_rdma_wqe), DATA_SGES_OR_INLINE, true },
	[RDMA_SQ_REQ_TYPE_RDMA_RD] = { "read", LAYOUT(rdma_sq_rdma_wqe), DATA_SGES },
	[RDMA_SQ_REQ_TYPE_ATOMIC_CMP_AND_SWAP] = {
		"compare_swap", LAYOUT(rdma_sq_atomic_wqe), DATA_ONE_SGE, true },
	[RDMA_SQ_REQ_TYPE_ATOMIC_ADD] = {
		"fetch_add", LAYOUT(rdma_sq_atomic_wqe), DATA_ONE_SGE, true },
	[RDMA_SQ_REQ_TYPE_LOCAL_INVALIDATE] = { "local_inv", LAYOUT(rdma_sq_local_inv_wqe) },
	[RDMA_SQ_REQ_TYPE_FAST_MR] = { "fast_reg", LAYOUT(rdma_sq_fmr_wqe) },
	[RDMA_SQ_REQ_TYPE_BIND] = { "bind", LAYOUT(rdma_sq_bind_wqe) },
};

static int bind_omits_dif;

static unsigned int fixed_elements(const struct wqe_format *format)
{
	return format->layout->size / WQ_ELEMENT_SIZE;
}

static bool size_fits(const struct wqe_format *format, const union raw_wqe *raw, u32 max_inline)
{
	int data = raw->common.wqe_size - (int)fixed_elements(format);

	if (FLAG(raw, INLINE))
		return format->data == DATA_SGES_OR_INLINE && raw->send.length <= max_inline &&
		       data == DIV_ROUND_UP(raw->send.length, WQ_ELEMENT_SIZE);
	/* Whether a bind has the element for DIF is unknown, and check_bind() decides. */
	if (raw->common.req_type == RDMA_SQ_REQ_TYPE_BIND)
		return data == 0 || data == -1;
	if (format->data == DATA_NONE)
		return data == 0;
	if (format->data == DATA_ONE_SGE)
		return data == 1;
	return data >= 0 && data <= RDMA_MAX_SGE_PER_SQ_WQE;
}

/* Checks the first element, and returns the WQE's format if it passes. */
static const struct wqe_format *check_head(struct rdma_sq *sq, const union raw_wqe *raw)
{
	const struct rdma_sq_common_wqe *head = &raw->common;
	struct adapter *a = sq->wq.user.a;
	bool roce = a->protocol == PROTOCOLID_ROCE;
	u32 max_inline = roce ? ROCE_REQ_MAX_INLINE_DATA_SIZE : IWARP_REQ_MAX_INLINE_DATA_SIZE;
	u16 icid = sq->wq.params.icid;

	if (head->req_type >= ARRAY_SIZE(formats) || (formats[head->req_type].roce_only && !roce))
		violation(a, "wqe-type", "CID %u: WQE %u has type %u", icid, sq->wq.fetched,
			  head->req_type);
	else if (head->prev_wqe_size != sq->last_size)
		violation(a, "wqe-previous-size", "CID %u: WQE %u says %u elements, and it was %u",
			  icid, sq->wq.fetched, head->prev_wqe_size, sq->last_size);
	else if (FLAG(raw, DIF_ON_HOST) || FLAG(raw, READ_INV) >
		 (head->req_type == RDMA_SQ_REQ_TYPE_RDMA_RD))
		violation(a, "wqe-flags", "CID %u: %s WQE %u has flags %#x", icid,
			  formats[head->req_type].name, sq->wq.fetched, head->flags);
	else if (!size_fits(&formats[head->req_type], raw, max_inline))
		violation(a, "wqe-size", "CID %u: %s WQE %u has %u elements, flags %#x, length %u",
			  icid, formats[head->req_type].name, sq->wq.fetched, head->wqe_size,
			  head->flags, raw->send.length);
	else
		return &formats[head->req_type];
	return NULL;
}

static void parse_data(const struct wqe_format *format, const union raw_wqe *raw, struct wqe *wqe)
{
	const struct rdma_sq_sge *sge = raw->elements + fixed_elements(format);

	wqe->immediate = raw->send.inv_key_or_imm_data;
	wqe->length = raw->send.length;
	wqe->xrc_srq = raw->send.xrc_srq;
	wqe->remote_va = regpair_get(raw->rdma.remote_va);
	wqe->rkey = raw->rdma.r_key;
	if (format->data == DATA_ONE_SGE) {
		wqe->length = sizeof(u64);
		wqe->compare = regpair_get(raw->atomic.cmp_data);
		wqe->swap_add = regpair_get(raw->atomic.swap_data);
	}

	/* Inline data is reversed within each 8-byte word. */
	for (u32 i = 0; wqe->is_inline && i < wqe->length; i++)
		wqe->data[i] = ((const u8 *)sge)[i ^ 7];
	for (; !wqe->is_inline && sge < raw->elements + raw->common.wqe_size; sge++)
		sg_add(&wqe->sg, regpair_get(sge->addr), sge->length, sge->l_key);
}

static struct mr_mapping parse_mapping(const struct rdma_sq_fmr_wqe *fmr)
{
	return (struct mr_mapping) {
		.key = fmr->l_key,
		.access = FMR_FIELD(fmr->access_ctrl, LOCAL_READ) * MR_LOCAL_READ |
			  FMR_FIELD(fmr->access_ctrl, LOCAL_WRITE) * MR_LOCAL_WRITE |
			  FMR_FIELD(fmr->access_ctrl, REMOTE_READ) * MR_REMOTE_READ |
			  FMR_FIELD(fmr->access_ctrl, REMOTE_WRITE) * MR_REMOTE_WRITE |
			  FMR_FIELD(fmr->access_ctrl, ENABLE_ATOMIC) * MR_REMOTE_ATOMIC |
			  FMR_FIELD(fmr->fmr_ctrl, BIND_EN) * MR_BIND,
		.page_shift = MR_MIN_PAGE_SHIFT + FMR_FIELD(fmr->fmr_ctrl, PAGE_SIZE_LOG),
		.zero_based = FMR_FIELD(fmr->fmr_ctrl, ZERO_BASED),
		.va = regpair_get(fmr->addr),
		.length = (u64)fmr->length_hi << 32 | fmr->length_lo,
		.pbl = regpair_get(fmr->pbl_addr),
	};
}

static struct mr_mapping parse_bind(const struct rdma_sq_bind_wqe *bind)
{
	return (struct mr_mapping) {
		.key = bind->l_key,
		.access = BIND_FIELD(bind->access_ctrl, LOCAL_READ) * MR_LOCAL_READ |
			  BIND_FIELD(bind->access_ctrl, LOCAL_WRITE) * MR_LOCAL_WRITE |
			  BIND_FIELD(bind->access_ctrl, REMOTE_READ) * MR_REMOTE_READ |
			  BIND_FIELD(bind->access_ctrl, REMOTE_WRITE) * MR_REMOTE_WRITE |
			  BIND_FIELD(bind->access_ctrl, ENABLE_ATOMIC) * MR_REMOTE_ATOMIC,
		.zero_based = BIND_FIELD(bind->bind_ctrl, ZERO_BASED),
		.va = regpair_get(bind->addr),
		.length = (u64)bind->length_hi << 32 | bind->length_lo,
		.parent_key = bind->parent_l_key,
	};
}

static u8 check_bind(struct rdma_sq *sq, const struct rdma_sq_bind_wqe *bind)
{
	unsigned int elements = sizeof(*bind) / WQ_ELEMENT_SIZE - bind_omits_dif;
	struct adapter *a = sq->wq.user.a;
	u16 icid = sq->wq.params.icid;

	/* An older layout has the window's type and key among these. */
	if (BIND_FIELD(bind->bind_ctrl, RESERVED1) || BIND_FIELD(bind->access_ctrl, RESERVED2) ||
	    bind->reserved3 || bind->reserved4)
		violation(a, "wqe-flags", "CID %u: bind WQE %u has reserved bits set", icid,
			  sq->wq.fetched);
	/* A program that probes the card tries both sizes. */
	else if (bind->wqe_size != elements)
		application_error(a, "bind-size", "CID %u: bind WQE %u has %u elements, not %u",
				  icid, sq->wq.fetched, bind->wqe_size, elements);
	else
		return RDMA_CQE_REQ_STS_OK;
	return RDMA_CQE_REQ_STS_LOCAL_QP_OPERATION_ERR;
}

static u8 check_length(struct rdma_sq *sq, const struct wqe_format *format, const struct wqe *wqe)
{
	if (format->data == DATA_NONE || wqe->is_inline)
		return RDMA_CQE_REQ_STS_OK;
	/* The length of an atomic's buffer, and the sum of any others', is the application's. */
	if (format->data == DATA_ONE_SGE ? wqe->sg.length != wqe->length :
					   wqe->sg.length > RDMA_MAX_DATA_SIZE_IN_WQE)
		return RDMA_CQE_REQ_STS_LOCAL_LENGTH_ERR;
	if (wqe->sg.length == wqe->length)
		return RDMA_CQE_REQ_STS_OK;
	violation(sq->wq.user.a, "wqe-length", "CID %u: WQE %u has length %u and its SGEs %llu",
		  sq->wq.params.icid, sq->wq.fetched, wqe->length, wqe->sg.length);
	return RDMA_CQE_REQ_STS_LOCAL_LENGTH_ERR;
}

static void trace_wqe(const struct rdma_sq *sq, const struct wqe_format *format,
		      const union raw_wqe *raw, const struct wqe *wqe)
{
	trace_begin(sq->wq.user.a, "wqe", format->name);
	trace_add("icid=%u", sq->wq.params.icid);
	trace_struct("", format->layout, raw);
	for (unsigned int i = 0; i < wqe->sg.count; i++)
		wq_trace_sge(i, LAYOUT(rdma_sq_sge), &raw->elements[fixed_elements(format) + i]);
	if (wqe->is_inline)
		trace_bytes("data", wqe->data, wqe->length);
	trace_end();
}

void wqe_read(struct rdma_sq *sq, struct wqe *wqe)
{
	const struct wqe_format *format = NULL;
	union raw_wqe raw = {};

	*wqe = (struct wqe) { .status = RDMA_CQE_REQ_STS_LOCAL_QP_OPERATION_ERR };
	if (chain_pop(sq->wq.user.a, &sq->wq.ring, raw.elements))
		format = check_head(sq, &raw);
	if (!format)
		return;
	for (unsigned int i = 1; i < raw.common.wqe_size; i++)
		if (!chain_pop(sq->wq.user.a, &sq->wq.ring, &raw.elements[i]))
			return;
	sq->last_size = raw.common.wqe_size;

	wqe->type = raw.common.req_type;
	wqe->signalled = FLAG(&raw, COMP) || sq->wq.params.signal_all;
	wqe->solicited = FLAG(&raw, SE);
	wqe->read_fence = FLAG(&raw, RD_FENCE);
	wqe->is_inline = FLAG(&raw, INLINE);
	wqe->read_invalidate = FLAG(&raw, READ_INV);
	if (wqe->type == RDMA_SQ_REQ_TYPE_LOCAL_INVALIDATE)
		wqe->immediate = raw.invalidate.inv_l_key;
	else if (wqe->type == RDMA_SQ_REQ_TYPE_FAST_MR)
		wqe->mapping = parse_mapping(&raw.fmr);
	else if (wqe->type == RDMA_SQ_REQ_TYPE_BIND)
		wqe->mapping = parse_bind(&raw.bind);
	else
		parse_data(format, &raw, wqe);

	if (trace_enabled())
		trace_wqe(sq, format, &raw, wqe);
	if (wqe->type == RDMA_SQ_REQ_TYPE_BIND)
		wqe->status = check_bind(sq, &raw.bind);
	else
		wqe->status = check_length(sq, format, wqe);
}

static const struct engine wqe_engine = {
	.layer = LAYER_OBJECTS,
	.behaviours = (const struct behaviour[]) {
		{ "bind-elements", "3|2", &bind_omits_dif },
		{}
	},
};

ENGINE(wqe_engine);
