// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The general encoder of send requests, and what a queue allows. */
#include <ccan/array_size.h>

#include "wqe.h"

#define QEDR_OP(name)	(1U << IBV_WR_##name)

/* Programs pass a region's flags to a bind, where the last three mean nothing. */
#define QEDR_BIND_ACCESS (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | \
			  IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_ZERO_BASED | \
			  IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | IBV_ACCESS_RELAXED_ORDERING)

static_assert(QEDR_WQE_BIND_ELEMS <= QEDR_WQE_ATOMIC_ELEMS, "every SQ has room for binds");

/* The elements in the largest request that these capabilities allow */
uint32_t qedr_wqe_elems(uint32_t max_sge, uint32_t max_inline)
{
	uint32_t elems = max(QEDR_WQE_DATA_START + max_sge, qedr_inline_elems(max_inline));

	return max_t(uint32_t, elems, QEDR_WQE_ATOMIC_ELEMS);
}

/* A bit for each ibv_wr_opcode that a QP takes */
uint32_t qedr_wqe_opcodes(const struct qedr_context *ctx, bool atomics)
{
	uint32_t opcodes = QEDR_OP(SEND) | QEDR_OP(SEND_WITH_INV) | QEDR_OP(RDMA_WRITE) |
			   QEDR_OP(RDMA_READ);

	if (ctx->bind_elems)
		opcodes |= QEDR_OP(BIND_MW) | QEDR_OP(LOCAL_INV);
	if (ctx->iwarp)
		return opcodes;
	if (atomics)
		opcodes |= QEDR_OP(ATOMIC_CMP_AND_SWP) | QEDR_OP(ATOMIC_FETCH_AND_ADD);
	return opcodes | QEDR_OP(SEND_WITH_IMM) | QEDR_OP(RDMA_WRITE_WITH_IMM);
}

void qedr_wqe_set_caps(struct qedr_sq *sq, const struct qedr_context *ctx, bool signal_all,
		       bool atomics)
{
	for (unsigned int flags = 0; flags < ARRAY_SIZE(sq->flags); flags++)
		sq->flags[flags] = (flags & IBV_SEND_FENCE ? QEDR_WQE_READ_FENCE : 0) |
				   (flags & IBV_SEND_SOLICITED ? QEDR_WQE_SOLICITED : 0) |
				   (flags & IBV_SEND_SIGNALED || signal_all ? QEDR_WQE_SIGNAL : 0);

	sq->opcodes = qedr_wqe_opcodes(ctx, atomics);
	sq->bind_elems = ctx->bind_elems;
}

/* Why the encoder did not take a request */
int qedr_wqe_refusal(const struct qedr_sq *sq, const struct ibv_send_wr *wr)
{
	if (wr->opcode == IBV_WR_BIND_MW && sq->bind_elems &&
	    wr->bind_mw.bind_info.mw_access_flags & ~QEDR_BIND_ACCESS)
		return EOPNOTSUPP;
	return EINVAL;
}

/* Firmware checks the window against its parent, its PD and its state. */
static uint32_t qedr_wqe_encode_bind(struct qedr_sq *sq, union qedr_wqe *wqe,
				     const struct ibv_send_wr *wr, struct qedr_send_slot *slot)
{
	const struct ibv_mw_bind_info *info = &wr->bind_mw.bind_info;
	const struct ibv_mw *mw = wr->bind_mw.mw;
	uint32_t access = info->mw_access_flags, ctrl, size;

	if (!mw || !info->mr || mw->type != IBV_MW_TYPE_2 || access & ~QEDR_BIND_ACCESS ||
	    (mw->rkey ^ wr->bind_mw.rkey) & ~QEDR_KEY_TAG || info->length > QEDR_BIND_MAX_LENGTH)
		return 0;

	ctrl = (access & IBV_ACCESS_ZERO_BASED ? QEDR_BIND_ZERO_BASED : 0) |
	       (access & IBV_ACCESS_REMOTE_READ ? QEDR_BIND_REMOTE_READ : 0) |
	       (access & IBV_ACCESS_REMOTE_WRITE ? QEDR_BIND_REMOTE_WRITE : 0) |
	       (access & IBV_ACCESS_REMOTE_ATOMIC ? QEDR_BIND_ATOMIC : 0);
	wqe[1].window = (struct qedr_wqe_window) {
		.ctrl = htole32(ctrl | info->length >> 32 << QEDR_BIND_LENGTH_SHIFT),
		.length = htole32(info->length),
		.parent_key = htole32(info->mr->lkey),
	};
	if (sq->bind_elems == QEDR_WQE_BIND_ELEMS)
		memset(&wqe[2], 0, sizeof(*wqe));

	slot->length = 0;
	size = qedr_wqe_seal(sq, wqe, wr, slot, QEDR_WQE_BIND, sq->bind_elems);
	wqe->local.addr = htole64(info->addr);
	wqe->local.key = htole32(wr->bind_mw.rkey);
	return size;
}

static uint32_t qedr_wqe_encode_local_inv(struct qedr_sq *sq, union qedr_wqe *wqe,
					  const struct ibv_send_wr *wr,
					  struct qedr_send_slot *slot)
{
	uint32_t size = qedr_wqe_seal(sq, wqe, wr, slot, QEDR_WQE_LOCAL_INV, 1);

	slot->length = 0;
	wqe->local.addr = 0;
	wqe->local.key = htole32(wr->invalidate_rkey);
	return size;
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

	if (opcode >= ARRAY_SIZE(qedr_ops) || !(sq->opcodes & 1U << opcode))
		return 0;
	type = qedr_ops[opcode].type;
	slot->opcode = qedr_ops[opcode].wc_opcode;
	if (type >= QEDR_WQE_CMP_SWAP) {
		if (type == QEDR_WQE_BIND)
			return qedr_wqe_encode_bind(sq, wqe, wr, slot);
		if (type == QEDR_WQE_LOCAL_INV)
			return qedr_wqe_encode_local_inv(sq, wqe, wr, slot);
		return qedr_wqe_encode_atomic(sq, wqe, wr, slot, type);
	}
	if (count > sq->wq.max_sge)
		return 0;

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
