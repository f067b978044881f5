// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <errno.h>

#include "qedr_lib_batch.h"

#define MOST_BUFFERS	8

static void batch_set_data(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	const struct ibv_sge *sges = wr->sg_list;
	struct ibv_data_buf bufs[MOST_BUFFERS];

	if (!(wr->send_flags & IBV_SEND_INLINE) || wr->opcode == IBV_WR_RDMA_READ) {
		if (wr->num_sge == 1)
			ibv_wr_set_sge(qp, sges->lkey, sges->addr, sges->length);
		else
			ibv_wr_set_sge_list(qp, wr->num_sge, sges);
		return;
	}

	assert(wr->num_sge <= MOST_BUFFERS);
	for (int i = 0; i < wr->num_sge; i++)
		bufs[i] = (struct ibv_data_buf){ (void *)(uintptr_t)sges[i].addr, sges[i].length };
	if (wr->num_sge == 1)
		ibv_wr_set_inline_data(qp, bufs->addr, bufs->length);
	else
		ibv_wr_set_inline_data_list(qp, wr->num_sge, bufs);
}

void batch_add(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	qp->wr_id = wr->wr_id;
	qp->wr_flags = wr->send_flags;

	switch (wr->opcode) {
	case IBV_WR_SEND:
		ibv_wr_send(qp);
		break;
	case IBV_WR_SEND_WITH_IMM:
		ibv_wr_send_imm(qp, wr->imm_data);
		break;
	case IBV_WR_SEND_WITH_INV:
		ibv_wr_send_inv(qp, wr->invalidate_rkey);
		break;
	case IBV_WR_RDMA_WRITE:
		ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		ibv_wr_rdma_write_imm(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, wr->imm_data);
		break;
	case IBV_WR_RDMA_READ:
		ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		ibv_wr_atomic_cmp_swp(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
				      wr->wr.atomic.compare_add, wr->wr.atomic.swap);
		break;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
					wr->wr.atomic.compare_add);
		break;
	case IBV_WR_BIND_MW:
		ibv_wr_bind_mw(qp, wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
		return;
	case IBV_WR_LOCAL_INV:
		ibv_wr_local_inv(qp, wr->invalidate_rkey);
		return;
	default:
		assert(!"the opcode has a builder");
	}
	batch_set_data(qp, wr);
}

int batch_post(struct ibv_qp *plain, const struct ibv_send_wr *wr)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(plain);

	ibv_wr_start(qp);
	for (; wr; wr = wr->next) {
		batch_add(qp, wr);
		if (plain->qp_type == IBV_QPT_XRC_SEND)
			ibv_wr_set_xrc_srqn(qp, wr->qp_type.xrc.remote_srqn);
	}
	return ibv_wr_complete(qp);
}

static struct ibv_wc read_wc(struct ibv_cq_ex *cq)
{
	struct ibv_wc wc = {
		.wr_id = cq->wr_id,
		.status = cq->status,
		.opcode = ibv_wc_read_opcode(cq),
		.vendor_err = ibv_wc_read_vendor_err(cq),
		.byte_len = ibv_wc_read_byte_len(cq),
		.qp_num = ibv_wc_read_qp_num(cq),
		.src_qp = ibv_wc_read_src_qp(cq),
		.wc_flags = ibv_wc_read_wc_flags(cq),
		.slid = ibv_wc_read_slid(cq),
		.sl = ibv_wc_read_sl(cq),
		.dlid_path_bits = ibv_wc_read_dlid_path_bits(cq),
	};

	if (wc.wc_flags & IBV_WC_WITH_IMM)
		wc.imm_data = ibv_wc_read_imm_data(cq);
	if (wc.wc_flags & IBV_WC_WITH_INV)
		wc.invalidated_rkey = ibv_wc_read_invalidated_rkey(cq);
	return wc;
}

int iterate_cq(struct ibv_cq *plain, int budget, struct ibv_wc *wc)
{
	struct ibv_cq_ex *cq = (struct ibv_cq_ex *)plain;
	int count = 0, err;

	err = budget < 1 ? ENOENT : ibv_start_poll(cq, &(struct ibv_poll_cq_attr){});
	if (err)
		return err == ENOENT ? 0 : -err;
	do
		wc[count++] = read_wc(cq);
	while (count < budget && !ibv_next_poll(cq));
	ibv_end_poll(cq);
	return count;
}
