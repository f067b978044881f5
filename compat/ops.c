// SPDX-License-Identifier: GPL-2.0
#ifdef QEDR_COMPAT_OPS_H
#include "../verbs.h"

#undef ib_device_ops
#undef ib_set_device_ops
#undef reg_user_mr

#ifndef HAVE_CREATE_USER_CQ
static int qedr_compat_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *init,
				 struct uverbs_attr_bundle *attrs)
{
	return attrs ? qedr_create_user_cq(cq, init, attrs) : qedr_create_cq(cq, init, NULL);
}
#endif

#ifndef HAVE_REG_MR_DMAH
static struct ib_mr *qedr_compat_reg_user_mr(struct ib_pd *pd, u64 addr, u64 length, u64 iova,
					     int access, struct ib_udata *udata)
{
	return qedr_reg_user_mr(pd, addr, length, iova, access, NULL, udata);
}
#endif

void qedr_compat_set_ops(struct ib_device *ibdev, const struct qedr_compat_ops *ops)
{
	ib_set_device_ops(ibdev, &ops->core);
#ifndef HAVE_CREATE_USER_CQ
	if (ops->create_user_cq)
		ibdev->ops.create_cq = qedr_compat_create_cq;
#endif
#ifndef HAVE_REG_MR_DMAH
	if (ops->reg_user_mr_dmah)
		ibdev->ops.reg_user_mr = qedr_compat_reg_user_mr;
#endif
}
#endif
