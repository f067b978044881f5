/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Send requests to WQEs. The common kinds are inline, and wqe.c has the rest.
 * A request that is refused has touched only its own WQE and slot.
 */
#ifndef QEDR_WQE_H
#define QEDR_WQE_H

#include "qedr.h"

/* Here, so that a constant opcode costs no look-up */
static const struct {
	uint8_t type;
	uint8_t wc_opcode;
} qedr_ops[] = {
	[IBV_WR_SEND]		      = { QEDR_WQE_SEND, IBV_WC_SEND },
	[IBV_WR_SEND_WITH_IMM]	      = { QEDR_WQE_SEND_IMM, IBV_WC_SEND },
	[IBV_WR_SEND_WITH_INV]	      = { QEDR_WQE_SEND_INV, IBV_WC_SEND },
	[IBV_WR_RDMA_WRITE]	      = { QEDR_WQE_WRITE, IBV_WC_RDMA_WRITE },
	[IBV_WR_RDMA_WRITE_WITH_IMM]  = { QEDR_WQE_WRITE_IMM, IBV_WC_RDMA_WRITE },
	[IBV_WR_RDMA_READ]	      = { QEDR_WQE_READ, IBV_WC_RDMA_READ },
	[IBV_WR_ATOMIC_CMP_AND_SWP]   = { QEDR_WQE_CMP_SWAP, IBV_WC_COMP_SWAP },
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = { QEDR_WQE_FETCH_ADD, IBV_WC_FETCH_ADD },
	[IBV_WR_LOCAL_INV]	      = { QEDR_WQE_LOCAL_INV, IBV_WC_LOCAL_INV },
	[IBV_WR_BIND_MW]	      = { QEDR_WQE_BIND, IBV_WC_BIND_MW },
};

uint32_t qedr_wqe_elems(uint32_t max_sge, uint32_t max_inline);
uint32_t qedr_wqe_opcodes(const struct qedr_context *ctx, bool atomics);
void qedr_wqe_set_caps(struct qedr_sq *sq, const struct qedr_context *ctx, bool signal_all,
		       bool atomics);
int qedr_wqe_refusal(const struct qedr_sq *sq, const struct ibv_send_wr *wr);

/* Each qedr_wqe_encode*() returns the size in elements, or 0 if the request is not for it. */
uint32_t qedr_wqe_encode(struct qedr_sq *sq, union qedr_wqe *wqe, const struct ibv_send_wr *wr,
			 struct qedr_send_slot *slot);

static QEDR_INLINE struct qedr_send_slot *qedr_sq_slot(struct qedr_sq *sq, uint32_t posted)
{
	return &sq->wq.sends[posted & sq->wq.mask];
}

static inline void qedr_wqe_put_sge(union qedr_wqe *to, const struct ibv_sge *sge)
{
	to->sge.length = htole32(sge->length);
	to->sge.addr = htole64(sge->addr);
	to->sge.key = htole32(sge->lkey);
}

static inline void qedr_wqe_put_remote(union qedr_wqe *to, uint64_t addr, uint32_t key)
{
	to->remote.addr = htole64(addr);
	to->remote.key = htole64(key);
}

static inline uint64_t qedr_read_be64(const uint8_t *from)
{
	__be64 word;

	memcpy(&word, from, sizeof(word));
	return be64toh(word);
}

/* The last @count bytes of @length, at the top of a word. Nothing beyond is read. */
static inline uint64_t qedr_read_tail(const uint8_t *end, uint32_t count, uint32_t length)
{
	uint64_t word = 0;

	if (length >= sizeof(word))
		word = qedr_read_be64(end - sizeof(word));
	else
		for (const uint8_t *byte = end - count; byte != end; byte++)
			word = word << 8 | *byte;
	return word << (64 - 8 * count);
}

/* Fills whole elements, and pads the last with zeroes. */
static QEDR_INLINE void qedr_wqe_put_inline(union qedr_wqe *to, const uint8_t *from,
					    uint32_t length)
{
	uint32_t rest = length % sizeof(*to);
	const uint8_t *whole = from + (length - rest);

	for (; from != whole; from += sizeof(*to), to++) {
		to->words[0] = htole64(qedr_read_be64(from));
		to->words[1] = htole64(qedr_read_be64(from + 8));
	}
	if (!rest)
		return;

	if (rest > 8) {
		to->words[0] = htole64(qedr_read_be64(from));
		to->words[1] = htole64(qedr_read_tail(from + rest, rest - 8, sizeof(uint64_t)));
	} else {
		to->words[0] = htole64(qedr_read_tail(from + rest, rest, length));
		to->words[1] = 0;
	}
}

static inline uint32_t qedr_inline_elems(uint32_t length)
{
	return QEDR_WQE_DATA_START + (length + QEDR_ELEM_BYTES - 1) / QEDR_ELEM_BYTES;
}

/* Writes the head's second half, and makes the request the next one's predecessor. */
static QEDR_INLINE uint32_t qedr_wqe_seal(struct qedr_sq *sq, union qedr_wqe *wqe,
					  const struct ibv_send_wr *wr,
					  struct qedr_send_slot *slot, uint32_t ctrl, uint32_t size)
{
	ctrl |= sq->flags[wr->send_flags & (IBV_SEND_INLINE - 1)];
	slot->ctrl = ctrl;
	slot->wr_id = wr->wr_id;
	wqe->head.xrc_srq = htole32(wr->qp_type.xrc.remote_srqn & sq->xrc_mask);
	wqe->head.ctrl = htole32(ctrl | size << QEDR_WQE_SIZE_SHIFT | sq->prev_size);
	sq->prev_size = size << QEDR_WQE_PREV_SHIFT;
	return size;
}

/* Begins a send or write, with immediate data or not, or a read. Returns its type, or -1. */
static QEDR_INLINE int qedr_wqe_begin(const struct qedr_sq *sq, union qedr_wqe *wqe,
				      const struct ibv_send_wr *wr, struct qedr_send_slot *slot,
				      bool may_read)
{
	uint32_t opcode = wr->opcode;

	wqe->head.imm_or_key = 0;
	if (likely(opcode == IBV_WR_SEND)) {
		qedr_wqe_put_remote(&wqe[1], 0, 0);
		slot->opcode = IBV_WC_SEND;
		return QEDR_WQE_SEND;
	}

	qedr_wqe_put_remote(&wqe[1], wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);
	slot->opcode = IBV_WC_RDMA_WRITE;
	if (likely(opcode == IBV_WR_RDMA_WRITE))
		return QEDR_WQE_WRITE;
	if (may_read && opcode == IBV_WR_RDMA_READ) {
		slot->opcode = IBV_WC_RDMA_READ;
		return QEDR_WQE_READ;
	}

	if (!(sq->opcodes & 1U << IBV_WR_SEND_WITH_IMM))
		return -1;
	wqe->head.imm_or_key = htole32(be32toh(wr->imm_data));
	if (opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		return QEDR_WQE_WRITE_IMM;
	qedr_wqe_put_remote(&wqe[1], 0, 0);
	slot->opcode = IBV_WC_SEND;
	return opcode == IBV_WR_SEND_WITH_IMM ? QEDR_WQE_SEND_IMM : -1;
}

/* For a request with one SGE, not inline */
static QEDR_INLINE uint32_t qedr_wqe_encode_plain(struct qedr_sq *sq, union qedr_wqe *wqe,
						  const struct ibv_send_wr *wr,
						  struct qedr_send_slot *slot)
{
	struct ibv_sge sge = *wr->sg_list;
	int type;

	if (unlikely(sge.length > QEDR_MAX_MESSAGE))
		return 0;
	qedr_wqe_put_sge(&wqe[QEDR_WQE_DATA_START], &sge);
	wqe->head.length = htole32(sge.length);
	slot->length = sge.length;

	type = qedr_wqe_begin(sq, wqe, wr, slot, true);
	if (unlikely(type < 0))
		return 0;
	return qedr_wqe_seal(sq, wqe, wr, slot, type, QEDR_WQE_PLAIN_ELEMS);
}

/* For a request with one SGE, inline */
static QEDR_INLINE uint32_t qedr_wqe_encode_inline(struct qedr_sq *sq, union qedr_wqe *wqe,
						   const struct ibv_send_wr *wr,
						   struct qedr_send_slot *slot)
{
	uint32_t length = wr->sg_list->length, size;
	int type;

	if (unlikely(length - 1 >= sq->max_inline))
		return 0;
	wqe->head.length = htole32(length);
	slot->length = length;

	type = qedr_wqe_begin(sq, wqe, wr, slot, false);
	if (unlikely(type < 0))
		return 0;
	size = qedr_wqe_seal(sq, wqe, wr, slot, type | QEDR_WQE_INLINE, qedr_inline_elems(length));
	qedr_wqe_put_inline(&wqe[QEDR_WQE_DATA_START],
			    (const uint8_t *)(uintptr_t)wr->sg_list->addr, length);
	return size;
}

#endif
