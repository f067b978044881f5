// SPDX-License-Identifier: GPL-2.0
/* Takes the place of the driver's file, since a released kernel's qed lacks the op. */
#include "../verbs.h"

#ifdef QED_RDMA_DEV_CAP_RESIZE_CQ_OP_MASK
#include "../cq_resize.c"
#else
bool qedr_can_resize_cq(const struct qedr_dev *dev)
{
	return false;
}

int qedr_resize_user_cq(struct ib_cq *ibcq, unsigned int cqe, struct ib_udata *udata)
{
	return qedr_refuse(ibcq->device, -EOPNOTSUPP,
			   "cqe is %u; a CQ stays at %d without qed's rdma_resize_cq()",
			   cqe, ibcq->cqe);
}
#endif
