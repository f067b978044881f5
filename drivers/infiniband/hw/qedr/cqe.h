/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Completion entries to work completions. Pure. */
#ifndef QEDR_CQE_H
#define QEDR_CQE_H

#include "wqe.h"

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
