// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <kunit/visibility.h>
#include <linux/swab.h>

#include "queue.h"
#include "wqe.h"

const struct qedr_wqe_op qedr_wqe_ops[QEDR_WQE_OPCODES] = {
	[IB_WR_SEND]		     = { QEDR_WQE_SEND, IB_WC_SEND },
	[IB_WR_SEND_WITH_IMM]	     = { QEDR_WQE_SEND_IMM, IB_WC_SEND },
	[IB_WR_SEND_WITH_INV]	     = { QEDR_WQE_SEND_INV, IB_WC_SEND },
	[IB_WR_RDMA_WRITE]	     = { QEDR_WQE_WRITE, IB_WC_RDMA_WRITE },
	[IB_WR_RDMA_WRITE_WITH_IMM]  = { QEDR_WQE_WRITE_IMM, IB_WC_RDMA_WRITE },
	[IB_WR_RDMA_READ]	     = { QEDR_WQE_READ, IB_WC_RDMA_READ },
	[IB_WR_RDMA_READ_WITH_INV]   = { QEDR_WQE_READ | QEDR_WQE_READ_INV,
					 IB_WC_RDMA_READ },
	[IB_WR_ATOMIC_CMP_AND_SWP]   = { QEDR_WQE_CMP_SWAP, IB_WC_COMP_SWAP },
	[IB_WR_ATOMIC_FETCH_AND_ADD] = { QEDR_WQE_FETCH_ADD, IB_WC_FETCH_ADD },
	[IB_WR_LOCAL_INV]	     = { QEDR_WQE_LOCAL_INV, IB_WC_LOCAL_INV },
	[IB_WR_REG_MR]		     = { QEDR_WQE_REG_MR, IB_WC_REG_MR },
};
EXPORT_SYMBOL_IF_KUNIT(qedr_wqe_ops);

/* Control bits for each combination of the three lowest send flags */
const u16 qedr_wqe_flags[IB_SEND_INLINE] = {
	[IB_SEND_FENCE] = QEDR_WQE_READ_FENCE,
	[IB_SEND_SIGNALED] = QEDR_WQE_SIGNAL,
	[IB_SEND_SIGNALED | IB_SEND_FENCE] =
		QEDR_WQE_SIGNAL | QEDR_WQE_READ_FENCE,
	[IB_SEND_SOLICITED] = QEDR_WQE_SOLICITED,
	[IB_SEND_SOLICITED | IB_SEND_FENCE] =
		QEDR_WQE_SOLICITED | QEDR_WQE_READ_FENCE,
	[IB_SEND_SOLICITED | IB_SEND_SIGNALED] =
		QEDR_WQE_SOLICITED | QEDR_WQE_SIGNAL,
	[IB_SEND_SOLICITED | IB_SEND_SIGNALED | IB_SEND_FENCE] =
		QEDR_WQE_SOLICITED | QEDR_WQE_SIGNAL | QEDR_WQE_READ_FENCE,
};
EXPORT_SYMBOL_IF_KUNIT(qedr_wqe_flags);

void qedr_wqe_sq_caps(struct qedr_wqe_caps *caps, u32 max_sge, u32 max_inline,
		      bool signal_all, bool iwarp, bool atomics)
{
	caps->always = signal_all ? QEDR_WQE_SIGNAL : 0;
	caps->max_bytes = qedr_wqe_elems(max_sge, max_inline) *
			  sizeof(union qedr_wqe);
	caps->max_inline = max_inline;
	caps->max_sge = max_sge;

	caps->opcodes = BIT_ULL(IB_WR_SEND) | BIT_ULL(IB_WR_SEND_WITH_INV) |
			BIT_ULL(IB_WR_RDMA_WRITE) | BIT_ULL(IB_WR_RDMA_READ) |
			BIT_ULL(IB_WR_LOCAL_INV) | BIT_ULL(IB_WR_REG_MR);
	if (iwarp)
		caps->opcodes |= BIT_ULL(IB_WR_RDMA_READ_WITH_INV);
	else
		caps->opcodes |= BIT_ULL(IB_WR_SEND_WITH_IMM) |
				 BIT_ULL(IB_WR_RDMA_WRITE_WITH_IMM);
	if (atomics && !iwarp)
		caps->opcodes |= BIT_ULL(IB_WR_ATOMIC_CMP_AND_SWP) |
				 BIT_ULL(IB_WR_ATOMIC_FETCH_AND_ADD);
}
EXPORT_SYMBOL_IF_KUNIT(qedr_wqe_sq_caps);

/* An inline request's SGEs hold kernel addresses, not bus addresses. */
int qedr_wqe_build_inline(union qedr_wqe *wqe, const struct ib_send_wr *wr,
			  const struct qedr_wqe_caps *caps,
			  struct qedr_send_slot *slot)
{
	union qedr_wqe *data = wqe + QEDR_WQE_DATA_START;
	u32 length = 0, elems;

	for (int i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > caps->max_inline - length)
			return -EINVAL;
		memcpy((u8 *)data + length, (void *)(uintptr_t)sge->addr,
		       sge->length);
		length += sge->length;
	}

	elems = DIV_ROUND_UP(length, sizeof(*data));
	memset((u8 *)data + length, 0, elems * sizeof(*data) - length);
	for (u32 i = 0; i < elems; i++) {
		swab64s(&data[i].inline_data[0]);
		swab64s(&data[i].inline_data[1]);
	}

	if (length)
		slot->ctrl |= QEDR_WQE_INLINE;
	wqe->head.length = cpu_to_le32(length);
	slot->length = length;
	return QEDR_WQE_DATA_START + elems;
}
EXPORT_SYMBOL_IF_KUNIT(qedr_wqe_build_inline);

int qedr_wqe_build_atomic(union qedr_wqe *wqe, const struct ib_send_wr *wr,
			  struct qedr_send_slot *slot)
{
	const struct ib_atomic_wr *atomic = atomic_wr(wr);
	bool add = wr->opcode == IB_WR_ATOMIC_FETCH_AND_ADD;

	if (wr->num_sge != 1)
		return -EINVAL;

	qedr_wqe_put_remote(&wqe[1], atomic->remote_addr, atomic->rkey);
	wqe[2].operands.compare = cpu_to_le64(add ? 0 : atomic->compare_add);
	wqe[2].operands.swap_or_add =
		cpu_to_le64(add ? atomic->compare_add : atomic->swap);
	qedr_wqe_put_sge(&wqe[3], wr->sg_list);
	slot->length = sizeof(u64);
	return QEDR_WQE_ATOMIC_ELEMS;
}
EXPORT_SYMBOL_IF_KUNIT(qedr_wqe_build_atomic);

static const u8 qedr_send_statuses[] = {
	[QEDR_SEND_OK]			= IB_WC_SUCCESS,
	[QEDR_SEND_BAD_RESPONSE]	= IB_WC_BAD_RESP_ERR,
	[QEDR_SEND_LOCAL_LENGTH]	= IB_WC_LOC_LEN_ERR,
	[QEDR_SEND_LOCAL_OPERATION]	= IB_WC_LOC_QP_OP_ERR,
	[QEDR_SEND_LOCAL_PROTECTION]	= IB_WC_LOC_PROT_ERR,
	[QEDR_SEND_MEMORY_OPERATION]	= IB_WC_MW_BIND_ERR,
	[QEDR_SEND_REMOTE_INVALID]	= IB_WC_REM_INV_REQ_ERR,
	[QEDR_SEND_REMOTE_ACCESS]	= IB_WC_REM_ACCESS_ERR,
	[QEDR_SEND_REMOTE_OPERATION]	= IB_WC_REM_OP_ERR,
	[QEDR_SEND_RNR_EXCEEDED]	= IB_WC_RNR_RETRY_EXC_ERR,
	[QEDR_SEND_RETRY_EXCEEDED]	= IB_WC_RETRY_EXC_ERR,
	[QEDR_SEND_FLUSHED]		= IB_WC_WR_FLUSH_ERR,
	[QEDR_SEND_XRC_VIOLATION]	= IB_WC_REM_INV_RD_REQ_ERR,
};

static const u8 qedr_recv_statuses[] = {
	[QEDR_RECV_OK]			= IB_WC_SUCCESS,
	[QEDR_RECV_LOCAL_ACCESS]	= IB_WC_LOC_ACCESS_ERR,
	[QEDR_RECV_LOCAL_LENGTH]	= IB_WC_LOC_LEN_ERR,
	[QEDR_RECV_LOCAL_OPERATION]	= IB_WC_LOC_QP_OP_ERR,
	[QEDR_RECV_LOCAL_PROTECTION]	= IB_WC_LOC_PROT_ERR,
	[QEDR_RECV_MEMORY_OPERATION]	= IB_WC_MW_BIND_ERR,
	[QEDR_RECV_REMOTE_INVALID]	= IB_WC_REM_INV_REQ_ERR,
	[QEDR_RECV_FLUSHED]		= IB_WC_WR_FLUSH_ERR,
};

enum ib_wc_status qedr_cqe_send_status(u8 status)
{
	if (status >= ARRAY_SIZE(qedr_send_statuses))
		return IB_WC_GENERAL_ERR;
	return qedr_send_statuses[status];
}
EXPORT_SYMBOL_IF_KUNIT(qedr_cqe_send_status);

enum ib_wc_status qedr_cqe_recv_status(u8 status)
{
	if (status >= ARRAY_SIZE(qedr_recv_statuses))
		return IB_WC_GENERAL_ERR;
	return qedr_recv_statuses[status];
}
EXPORT_SYMBOL_IF_KUNIT(qedr_cqe_recv_status);
