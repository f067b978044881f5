// SPDX-License-Identifier: GPL-2.0
/* Works out the burst that belongs to a WQE, as libqedr and the vendor's driver would write it. */
#include "chip/burst.h"
#include "rdma/dpm.h"
#include "rdma/rdma.h"

#define GET(params, name)	HSI_GET(params, DB_RDMA_DPM_PARAMS_##name)
#define PUT(name, value)	HSI_PUT(DB_RDMA_DPM_PARAMS_##name, value)
#define FLAG(wqe, name)		HSI_GET((wqe)->head.flags, RDMA_SQ_RDMA_WQE_##name##_FLG)

#define WORD			sizeof(u64)
#define HEADER_SIZE		sizeof(struct db_rdma_dpm_data)
#define XRCETH_SIZE		4
#define RETH_SIZE		16
/* QEDR_LDPM_MAX_SIZE, of the kernel's qedr-abi.h. */
#define LEGACY_MAX_LENGTH	8192

union ring_wqe {
	struct {
		struct rdma_sq_rdma_wqe head;	/* a send has the same first element and size */
		u8 data[ROCE_REQ_MAX_INLINE_DATA_SIZE];
	};
	u8 bytes[ROCE_REQ_MAX_SINGLE_SQ_WQE_SIZE];
};

struct burst {
	u32 params;
	u8 body[BURST_MAX - HEADER_SIZE];
};

/* An enhanced burst is the one packet of its request, after the BTH. */
static const struct packet_format {
	u8 opcode;
	bool reth, immediate;
} packets[] = {
	[RDMA_SQ_REQ_TYPE_SEND] = { 0x04 },
	[RDMA_SQ_REQ_TYPE_SEND_WITH_IMM] = { 0x05, .immediate = true },
	[RDMA_SQ_REQ_TYPE_SEND_WITH_INVALIDATE] = { 0x17, .immediate = true },
	[RDMA_SQ_REQ_TYPE_RDMA_WR] = { 0x0a, .reth = true },
	[RDMA_SQ_REQ_TYPE_RDMA_WR_WITH_IMM] = { 0x0b, .reth = true, .immediate = true },
};

/* False for a WQE of an impossible size, which is reported when it is fetched. */
static bool peek(const struct wq *wq, union ring_wqe *wqe)
{
	if (!chain_read(wq->user.a, &wq->ring, wq->ring.next, wqe->bytes) || !wqe->head.wqe_size ||
	    wqe->head.wqe_size * WQ_ELEMENT_SIZE > sizeof(*wqe))
		return false;
	for (u32 i = 1; i < wqe->head.wqe_size; i++)
		if (!chain_read(wq->user.a, &wq->ring, wq->ring.next + i,
				wqe->bytes + i * WQ_ELEMENT_SIZE))
			return false;
	return true;
}

static void copy_swapped(u8 *to, const u8 *from, size_t len)
{
	for (size_t i = 0; i < len; i++)
		to[i] = from[i ^ (WORD - 1)];
}

static void build_legacy(const union ring_wqe *wqe, struct burst *burst)
{
	size_t len = wqe->head.wqe_size * WQ_ELEMENT_SIZE;

	copy_swapped(burst->body, wqe->bytes, len);
	burst->params = PUT(DPM_TYPE, DPM_LEGACY) | PUT(SIZE, (HEADER_SIZE + len) / WORD);
}

static bool fits_enhanced(const union ring_wqe *wqe)
{
	return wqe->head.req_type < ARRAY_SIZE(packets) && wqe->head.length <= sizeof(wqe->data) &&
	       (FLAG(wqe, INLINE) || !wqe->head.length);
}

static void build_enhanced(const struct wq_params *qp, const union ring_wqe *wqe,
			   struct burst *burst)
{
	const struct packet_format *packet = &packets[wqe->head.req_type];
	u8 *counted = burst->body, *end;
	size_t len;

	/* Sourced: libqedr leaves the XRCETH out of both sizes. */
	if (qp->xrc_initiator) {
		put_be32(counted, wqe->head.xrc_srq);
		counted += XRCETH_SIZE;
	}
	end = counted;
	if (packet->reth) {
		put_be64(end, regpair_get(wqe->head.remote_va));
		put_be32(end + 8, wqe->head.r_key);
		put_be32(end + 12, wqe->head.length);
		end += RETH_SIZE;
	}
	if (packet->immediate) {
		put_be32(end, wqe->head.imm_data);
		end += sizeof(u32);
	}
	copy_swapped(end, wqe->data, wqe->head.length);

	len = end - counted + wqe->head.length;
	burst->params = PUT(DPM_TYPE, DPM_RDMA) | PUT(OPCODE, packet->opcode) | PUT(WQE_SIZE, len) |
			PUT(SIZE, DIV_ROUND_UP(HEADER_SIZE + len, WORD)) |
			PUT(ACK_REQUEST, qp->edpm_mode || FLAG(wqe, COMP)) |
			PUT(COMPLETION_FLG, FLAG(wqe, COMP)) | PUT(S_FLG, FLAG(wqe, SE));
}

static void compare(struct adapter *a, const struct doorbell *doorbell, u32 params,
		    const struct burst *wanted)
{
	const u8 *body = doorbell->burst + HEADER_SIZE;

	if (params != wanted->params) {
		violation(a, "dpm-header", "CID %u: the burst has parameters %#x, and its WQE %#x",
			  doorbell->icid, params, wanted->params);
		return;
	}
	for (size_t i = 0; i < doorbell->burst_len - HEADER_SIZE; i++) {
		if (body[i] == wanted->body[i])
			continue;
		violation(a, "dpm-payload", "CID %u: byte %zu after the header is %#x, not %#x",
			  doorbell->icid, i, body[i], wanted->body[i]);
		return;
	}
}

static bool mode_allows(const struct wq *wq, u32 params)
{
	struct adapter *a = wq->user.a;

	if (GET(params, DPM_TYPE) != DPM_RDMA)
		return true;
	if (a->protocol != PROTOCOLID_ROCE)
		violation(a, "dpm-mode", "CID %u: an inline burst on iWARP", wq->params.icid);
	else if (GET(params, ACK_REQUEST) != (wq->params.edpm_mode || GET(params, COMPLETION_FLG)))
		violation(a, "dpm-mode", "CID %u: the burst is not for EDPM mode %d",
			  wq->params.icid, wq->params.edpm_mode);
	else
		return true;
	return false;
}

/* Assumed: firmware then sends the request from the ring. */
static void note_unfit(const struct wq *wq, const char *detail)
{
	wq->user.a->rdma->dpm_unfit++;
	burst_misuse(wq->user.a, "dpm-unfit", wq->params.icid, detail);
}

static void check_wqe(const struct wq *wq, const struct doorbell *doorbell, u32 params,
		      const union ring_wqe *wqe)
{
	struct adapter *a = wq->user.a;
	struct burst wanted = {};

	if (GET(params, DPM_TYPE) != DPM_RDMA) {
		if (wqe->head.req_type <= RDMA_SQ_REQ_TYPE_RDMA_RD &&
		    wqe->head.length > LEGACY_MAX_LENGTH)
			note_unfit(wq, "a legacy burst for more than 8 KiB");
		build_legacy(wqe, &wanted);
		a->rdma->dpm_legacy++;
	} else if (fits_enhanced(wqe)) {
		if (wq->params.loopback)
			note_unfit(wq, "an inline burst to the QP's own GID");
		build_enhanced(&wq->params, wqe, &wanted);
		a->rdma->dpm_enhanced++;
	} else {
		violation(a, "dpm-header", "CID %u: an inline burst for type %u with flags %#x",
			  wq->params.icid, wqe->head.req_type, wqe->head.flags);
		return;
	}
	compare(a, doorbell, params, &wanted);
}

void dpm_check(const struct rdma_sq *sq, const struct doorbell *doorbell)
{
	const struct wq *wq = &sq->wq;
	struct db_rdma_dpm_data header;
	union ring_wqe wqe = {};

	memcpy(&header, doorbell->burst, sizeof(header));
	if (!mode_allows(wq, header.params.params))
		return;
	/* Nothing is sent for a failed SQ, or for a producer that a replay has brought already. */
	if (wq->flushing || !wq->ring.pages || (s16)(doorbell->value - wq->posted) <= 0)
		return;
	if ((u16)(doorbell->value - wq->finished) != 1)
		note_unfit(wq, "a burst on an SQ that is not empty");
	else if (peek(wq, &wqe))
		check_wqe(wq, doorbell, header.params.params, &wqe);
}
