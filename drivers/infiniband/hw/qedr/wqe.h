/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Work requests to WQEs, and CQEs to completions. Pure; the common cases are inline. */
#ifndef QEDR_WQE_H
#define QEDR_WQE_H

#include <linux/bitfield.h>
#include <rdma/ib_verbs.h>

#include "hw.h"

/* Only these opcodes have a bit in qedr_wqe_caps.opcodes. */
#define QEDR_WQE_OPCODES	(IB_WR_REG_MR + 1)

/* What one queue's requests may contain */
struct qedr_wqe_caps {
	u64 opcodes;
	u16 always;		/* control bits of every request */
	u16 max_bytes;		/* of ring space */
	u16 max_inline;
	u16 max_sge;
};

/* What a send request reports when it completes */
struct qedr_send_slot {
	u64 wr_id;
	u32 length;
	u16 ctrl;
	u16 opcode;
};

struct qedr_wqe_op {
	u16 ctrl;
	u16 wc_opcode;
};

extern const struct qedr_wqe_op qedr_wqe_ops[QEDR_WQE_OPCODES];
extern const u16 qedr_wqe_flags[IB_SEND_INLINE];

void qedr_wqe_sq_caps(struct qedr_wqe_caps *caps, u32 max_sge, u32 max_inline,
		      bool signal_all, bool iwarp, bool atomics);

/*
 * The builders below fill in all of a request but the head's control word.
 * They return its size in elements, or -EINVAL, and set the slot's length.
 */

int qedr_wqe_build_inline(union qedr_wqe *wqe, const struct ib_send_wr *wr,
			  const struct qedr_wqe_caps *caps,
			  struct qedr_send_slot *slot);
int qedr_wqe_build_atomic(union qedr_wqe *wqe, const struct ib_send_wr *wr,
			  struct qedr_send_slot *slot);

static inline void qedr_wqe_put_sge(union qedr_wqe *to,
				    const struct ib_sge *sge)
{
	to->sge.length = cpu_to_le32(sge->length);
	to->sge.addr = cpu_to_le64(sge->addr);
	to->sge.key = cpu_to_le32(sge->lkey);
}

static inline void qedr_wqe_put_remote(union qedr_wqe *to, u64 addr, u32 key)
{
	to->remote.addr = cpu_to_le64(addr);
	to->remote.key = cpu_to_le32(key);
	to->remote.reserved = 0;
}

/* Finishes a send, write or read whose first two elements are begun. */
static __always_inline int
qedr_wqe_build_data(union qedr_wqe *wqe, const struct ib_send_wr *wr,
		    const struct qedr_wqe_caps *caps,
		    struct qedr_send_slot *slot, bool may_inline)
{
	union qedr_wqe *to = wqe + QEDR_WQE_DATA_START;
	const struct ib_sge *sge = wr->sg_list;
	unsigned int count = wr->num_sge;
	u64 length = 0;

	if (unlikely(count > caps->max_sge))
		return -EINVAL;
	if (may_inline && unlikely(wr->send_flags & IB_SEND_INLINE))
		return qedr_wqe_build_inline(wqe, wr, caps, slot);

	/* Setting up the loop would cost more than the one SGE of most requests. */
	if (likely(count == 1)) {
		length = sge->length;
		qedr_wqe_put_sge(to, sge);
	} else {
		for (unsigned int i = 0; i < count; i++) {
			length += sge[i].length;
			qedr_wqe_put_sge(&to[i], &sge[i]);
		}
	}
	if (unlikely(length > QEDR_MAX_MESSAGE))
		return -EINVAL;

	wqe->head.length = cpu_to_le32(length);
	slot->length = length;
	return QEDR_WQE_DATA_START + count;
}

static inline u32 qedr_wqe_access(int access)
{
	return QEDR_REG_LOCAL_READ |
	       (access & IB_ACCESS_LOCAL_WRITE ? QEDR_REG_LOCAL_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_READ ? QEDR_REG_REMOTE_READ : 0) |
	       (access & IB_ACCESS_REMOTE_WRITE ? QEDR_REG_REMOTE_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_ATOMIC ? QEDR_REG_REMOTE_ATOMIC : 0);
}

static inline int qedr_wqe_build_reg(union qedr_wqe *wqe,
				     const struct ib_reg_wr *wr, u64 pbl,
				     struct qedr_send_slot *slot)
{
	const struct ib_mr *mr = wr->mr;
	u32 order;

	/* The descriptor has eight more bits of length, which no driver has used. */
	if (unlikely(mr->page_size < QEDR_HW_PAGE_SIZE ||
		     upper_32_bits(mr->length)))
		return -EINVAL;
	order = __ffs(mr->page_size) - QEDR_HW_PAGE_SHIFT;

	wqe[0].head.iova = cpu_to_le64(mr->iova);
	wqe[0].head.key = cpu_to_le32(wr->key);
	wqe[1].region.ctrl =
		cpu_to_le32(FIELD_PREP(QEDR_REG_PAGE_ORDER, order) |
			    qedr_wqe_access(wr->access));
	wqe[1].region.length_low = cpu_to_le32(lower_32_bits(mr->length));
	wqe[1].region.pbl = cpu_to_le64(pbl);
	slot->length = 0;
	return 2;
}

/* The head's first word; firmware wants immediate data as a number. */
static inline u32 qedr_wqe_imm_or_key(const struct ib_send_wr *wr)
{
	if (wr->opcode == IB_WR_SEND_WITH_INV)
		return wr->ex.invalidate_rkey;
	return be32_to_cpu(wr->ex.imm_data);
}

static __always_inline void qedr_wqe_begin(union qedr_wqe *wqe,
					   const struct ib_send_wr *wr,
					   const struct qedr_wqe_op *op,
					   const struct qedr_wqe_caps *caps,
					   struct qedr_send_slot *slot)
{
	slot->ctrl = op->ctrl | caps->always |
		     qedr_wqe_flags[wr->send_flags & (IB_SEND_INLINE - 1)];
	slot->opcode = op->wc_opcode;
	slot->wr_id = wr->wr_id;

	/* Kernel verbs have no field that could name a remote XRC SRQ. */
	wqe->head.xrc_srq = 0;
	wqe->head.iova = 0;
}

static __always_inline int qedr_wqe_build(union qedr_wqe *wqe,
					  const struct ib_send_wr *wr,
					  u64 (*pbl_of)(const struct ib_mr *mr),
					  const struct qedr_wqe_caps *caps,
					  struct qedr_send_slot *slot)
{
	unsigned int opcode = wr->opcode;

	/* Every queue allows a plain send. */
	if (likely(opcode == IB_WR_SEND)) {
		qedr_wqe_begin(wqe, wr, &qedr_wqe_ops[IB_WR_SEND], caps, slot);
		goto send;
	}

	if (unlikely(opcode >= QEDR_WQE_OPCODES ||
		     !(caps->opcodes & BIT_ULL(opcode))))
		return -EINVAL;
	qedr_wqe_begin(wqe, wr, &qedr_wqe_ops[opcode], caps, slot);

	switch (opcode) {
	case IB_WR_RDMA_WRITE_WITH_IMM:
		wqe->head.imm_or_key = cpu_to_le32(qedr_wqe_imm_or_key(wr));
		fallthrough;
	case IB_WR_RDMA_WRITE:
		qedr_wqe_put_remote(wqe + 1, rdma_wr(wr)->remote_addr,
				    rdma_wr(wr)->rkey);
		return qedr_wqe_build_data(wqe, wr, caps, slot, true);
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_READ_WITH_INV:
		qedr_wqe_put_remote(wqe + 1, rdma_wr(wr)->remote_addr,
				    rdma_wr(wr)->rkey);
		return qedr_wqe_build_data(wqe, wr, caps, slot, false);
	case IB_WR_REG_MR:
		return qedr_wqe_build_reg(wqe, reg_wr(wr),
					  pbl_of(reg_wr(wr)->mr), slot);
	case IB_WR_LOCAL_INV:
		wqe->head.key = cpu_to_le32(wr->ex.invalidate_rkey);
		slot->length = 0;
		return 1;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		return qedr_wqe_build_atomic(wqe, wr, slot);
	default:
		wqe->head.imm_or_key = cpu_to_le32(qedr_wqe_imm_or_key(wr));
	}
send:
	qedr_wqe_put_remote(wqe + 1, 0, 0);
	return qedr_wqe_build_data(wqe, wr, caps, slot, true);
}

/**
 * qedr_wqe_encode_send() - turn a send request into descriptors
 * @wqe: room for @caps->max_bytes
 * @wr: the request
 * @pbl_of: gives the bus address of an MR's page list, for a registration
 * @caps: the queue's limits
 * @prev_size: elements in the request before this one
 * @slot: receives what the completion will report
 *
 * Return: the number of elements, or -EINVAL.
 */
static __always_inline int
qedr_wqe_encode_send(union qedr_wqe *wqe, const struct ib_send_wr *wr,
		     u64 (*pbl_of)(const struct ib_mr *mr),
		     const struct qedr_wqe_caps *caps, u8 prev_size,
		     struct qedr_send_slot *slot)
{
	int size = qedr_wqe_build(wqe, wr, pbl_of, caps, slot);

	if (unlikely(size < 0))
		return size;

	wqe->head.ctrl = cpu_to_le32(slot->ctrl |
				     FIELD_PREP(QEDR_WQE_SIZE, size) |
				     FIELD_PREP(QEDR_WQE_PREV_SIZE, prev_size));
	return size;
}

/* @count is the request's number of elements in its first, and else 0. */
static inline void qedr_wqe_encode_recv(struct qedr_recv_sge *to,
					const struct ib_sge *sge, u32 count)
{
	to->addr = cpu_to_le64(sge->addr);
	to->length = cpu_to_le32(sge->length);
	to->key = cpu_to_le32((sge->lkey & QEDR_RQE_KEY) |
			      FIELD_PREP(QEDR_RQE_SGE_COUNT, count));
}

static inline void qedr_wqe_encode_srq_head(struct qedr_srq_head *to, u64 tag,
					    u8 count)
{
	to->tag = cpu_to_le64(tag);
	to->sge_count = cpu_to_le64(count);
}

static inline void qedr_wqe_encode_srq_sge(struct qedr_recv_sge *to,
					   const struct ib_sge *sge)
{
	to->addr = cpu_to_le64(sge->addr);
	to->length = cpu_to_le32(sge->length);
	to->key = cpu_to_le32(sge->lkey);
}

/* ib_wc.vendor_err is one of these, plus firmware's status in the low byte. */
#define QEDR_VENDOR_SEND	0x100
#define QEDR_VENDOR_RECV	0x200
#define QEDR_VENDOR_SOFTWARE	0x300

enum ib_wc_status qedr_cqe_send_status(u8 status);
enum ib_wc_status qedr_cqe_recv_status(u8 status);

/**
 * qedr_cqe_span() - count the requests that a CQE newly covers
 * @index: firmware's 16-bit count of finished requests
 * @done: requests already completed
 * @rung: requests given to firmware; behind @done after a software flush
 *
 * Return: 0 if @index is old or names a request that firmware never had.
 */
static inline u32 qedr_cqe_span(__le16 index, u32 done, u32 rung)
{
	u16 span = le16_to_cpu(index) - done;

	return span <= (s32)(rung - done) ? span : 0;
}

static inline void qedr_wc_init(struct ib_wc *wc, struct ib_qp *qp, u64 wr_id,
				enum ib_wc_opcode opcode, u32 length)
{
	wc->wr_id = wr_id;
	wc->status = IB_WC_SUCCESS;
	wc->opcode = opcode;
	wc->vendor_err = 0;
	wc->byte_len = length;
	wc->qp = qp;
	wc->wc_flags = 0;
}

static inline void qedr_wc_from_send(struct ib_wc *wc, struct ib_qp *qp,
				     const struct qedr_send_slot *slot)
{
	qedr_wc_init(wc, qp, slot->wr_id, slot->opcode, slot->length);
}

static inline void qedr_wc_from_recv(struct ib_wc *wc, struct ib_qp *qp,
				     u64 wr_id, const struct qedr_cqe *cqe)
{
	u8 flags = cqe->flags;

	qedr_wc_init(wc, qp, wr_id, IB_WC_RECV, le32_to_cpu(cqe->length));
	if (likely(!(flags & (QEDR_CQE_IMMEDIATE | QEDR_CQE_INVALIDATED))))
		return;

	if (flags & QEDR_CQE_IMMEDIATE) {
		wc->wc_flags = IB_WC_WITH_IMM;
		wc->ex.imm_data = cpu_to_be32(le32_to_cpu(cqe->imm_or_key));
		if (flags & QEDR_CQE_RDMA_WRITE)
			wc->opcode = IB_WC_RECV_RDMA_WITH_IMM;
	} else {
		wc->wc_flags = IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = le32_to_cpu(cqe->imm_or_key);
	}
}

static inline void qedr_wc_set_error(struct ib_wc *wc, enum ib_wc_status status,
				     u32 vendor_err)
{
	wc->status = status;
	wc->vendor_err = vendor_err;
	wc->byte_len = 0;
}

#endif
