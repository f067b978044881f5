// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The general encoder of send requests, and what a queue allows. */
#include <ccan/array_size.h>

#include "wqe.h"

#define QEDR_OP(name)	(1U << IBV_WR_##name)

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
};

/* The elements in the largest request that these capabilities allow */
uint32_t qedr_wqe_elems(uint32_t max_sge, uint32_t max_inline)
{
	uint32_t elems = max(QEDR_WQE_DATA_START + max_sge, qedr_inline_elems(max_inline));

	return max_t(uint32_t, elems, QEDR_WQE_ATOMIC_ELEMS);
}

void qedr_wqe_set_caps(struct qedr_sq *sq, bool signal_all, bool iwarp, bool atomics)
{
	for (unsigned int flags = 0; flags < ARRAY_SIZE(sq->flags); flags++)
		sq->flags[flags] = (flags & IBV_SEND_FENCE ? QEDR_WQE_READ_FENCE : 0) |
				   (flags & IBV_SEND_SOLICITED ? QEDR_WQE_SOLICITED : 0) |
				   (flags & IBV_SEND_SIGNALED || signal_all ? QEDR_WQE_SIGNAL : 0);

	sq->opcodes = QEDR_OP(SEND) | QEDR_OP(SEND_WITH_INV) | QEDR_OP(RDMA_WRITE) |
		      QEDR_OP(RDMA_READ);
	if (iwarp)
		return;
	sq->opcodes |= QEDR_OP(SEND_WITH_IMM) | QEDR_OP(RDMA_WRITE_WITH_IMM);
	if (atomics)
		sq->opcodes |= QEDR_OP(ATOMIC_CMP_AND_SWP) | QEDR_OP(ATOMIC_FETCH_AND_ADD);
}

static uint32_t qedr_wqe_encode_atomic(struct qedr_sq *sq, union qedr_wqe *wqe,
				       const struct ibv_send_wr *wr, struct qedr_send_slot *slot,
				       uint32_t type)
{
	bool add = type == QEDR_WQE_FETCH_ADD;

	if (wr->num_sge != 1)
		return 0;

	wqe[0].words[0] = 0;
	qedr_wqe_put_remote(&wqe[1], wr->wr.atomic.remote_addr, wr->wr.atomic.rkey);
	wqe[2].operands.compare = htole64(add ? 0 : wr->wr.atomic.compare_add);
	wqe[2].operands.swap_or_add = htole64(add ? wr->wr.atomic.compare_add : wr->wr.atomic.swap);
	qedr_wqe_put_sge(&wqe[3], wr->sg_list);
	slot->length = sizeof(uint64_t);
	return qedr_wqe_seal(sq, wqe, wr, slot, type, QEDR_WQE_ATOMIC_ELEMS);
}

static QEDR_NOINLINE void qedr_wqe_gather(union qedr_wqe *to, const struct ibv_send_wr *wr)
{
	uint8_t bytes[QEDR_ROCE_MAX_INLINE];
	uint32_t length = 0;

	for (int i = 0; i < wr->num_sge; i++) {
		const struct ibv_sge *sge = &wr->sg_list[i];

		if (sge->length)
			memcpy(bytes + length, (void *)(uintptr_t)sge->addr, sge->length);
		length += sge->length;
	}
	qedr_wqe_put_inline(to, bytes, length);
}

/* The head's first word. Firmware wants immediate data as a number. */
static uint32_t qedr_wqe_imm_or_key(const struct ibv_send_wr *wr, uint32_t type)
{
	if (type == QEDR_WQE_SEND_IMM || type == QEDR_WQE_WRITE_IMM)
		return be32toh(wr->imm_data);
	return type == QEDR_WQE_SEND_INV ? wr->invalidate_rkey : 0;
}

uint32_t qedr_wqe_encode(struct qedr_sq *sq, union qedr_wqe *wqe, const struct ibv_send_wr *wr,
			 struct qedr_send_slot *slot)
{
	union qedr_wqe *data = &wqe[QEDR_WQE_DATA_START];
	uint32_t opcode = wr->opcode, count = wr->num_sge, type;
	uint64_t length = 0;

	if (opcode >= ARRAY_SIZE(qedr_ops) || !(sq->opcodes & 1U << opcode) ||
	    count > sq->wq.max_sge)
		return 0;
	type = qedr_ops[opcode].type;
	slot->opcode = qedr_ops[opcode].wc_opcode;
	if (type >= QEDR_WQE_CMP_SWAP)
		return qedr_wqe_encode_atomic(sq, wqe, wr, slot, type);

	for (uint32_t i = 0; i < count; i++)
		length += wr->sg_list[i].length;
	if (length > QEDR_MAX_MESSAGE)
		return 0;
	wqe->head.imm_or_key = htole32(qedr_wqe_imm_or_key(wr, type));
	wqe->head.length = htole32(length);
	slot->length = length;

	if (type >= QEDR_WQE_WRITE)
		qedr_wqe_put_remote(&wqe[1], wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);
	else
		qedr_wqe_put_remote(&wqe[1], 0, 0);

	/* The flag means nothing on a read. */
	if (!(wr->send_flags & IBV_SEND_INLINE) || type == QEDR_WQE_READ) {
		for (uint32_t i = 0; i < count; i++)
			qedr_wqe_put_sge(&data[i], &wr->sg_list[i]);
		return qedr_wqe_seal(sq, wqe, wr, slot, type, QEDR_WQE_DATA_START + count);
	}

	if (length > sq->max_inline)
		return 0;
	if (count == 1 && length)
		qedr_wqe_put_inline(data, (const uint8_t *)(uintptr_t)wr->sg_list->addr, length);
	else
		qedr_wqe_gather(data, wr);
	return qedr_wqe_seal(sq, wqe, wr, slot, type | (length ? QEDR_WQE_INLINE : 0),
			     qedr_inline_elems(length));
}
