// SPDX-License-Identifier: GPL-2.0
#ifdef QEDR_COMPAT_OPS_H
#include "../verbs.h"

#undef ib_device_ops
#undef ib_set_device_ops
#undef reg_user_mr
#undef reg_user_mr_dmabuf
#undef create_cq

#ifndef HAVE_CREATE_CQ_ATTRS
static int qedr_compat_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *init,
				 struct ib_udata *udata)
{
	if (!udata)
		return qedr_create_cq(cq, init, NULL);
	return qedr_create_user_cq(cq, init, rdma_udata_to_uverbs_attr_bundle(udata));
}
#elif !defined(HAVE_CREATE_USER_CQ)
static int qedr_compat_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *init,
				 struct uverbs_attr_bundle *attrs)
{
	return attrs ? qedr_create_user_cq(cq, init, attrs) : qedr_create_cq(cq, init, NULL);
}
#endif

#ifndef HAVE_RESIZE_USER_CQ
/* These cores offer it to kernel consumers too, whose CQs keep their rings. */
static int qedr_compat_resize_cq(struct ib_cq *cq, int cqe, struct ib_udata *udata)
{
	int err;

	if (udata)
		return qedr_resize_user_cq(cq, cqe, udata);
	err = qedr_check_range(cq->device, "cqe", cqe, 1, cq->device->attrs.max_cqe);
	if (err || cqe <= cq->cqe)
		return err;
	return qedr_refuse(cq->device, -EOPNOTSUPP, "cqe is %d; a kernel CQ stays at %d",
			   cqe, cq->cqe);
}
#endif

#ifndef HAVE_REG_MR_DMAH
static struct ib_mr *qedr_compat_reg_user_mr(struct ib_pd *pd, u64 addr, u64 length, u64 iova,
					     int access, struct ib_udata *udata)
{
	return qedr_reg_user_mr(pd, addr, length, iova, access, NULL, udata);
}

/* The driver has no use for the last argument, whichever it is. */
static struct ib_mr *qedr_compat_reg_dmabuf(struct ib_pd *pd, u64 offset, u64 length, u64 iova,
					    int fd, int access,
#ifdef HAVE_REG_DMABUF_ATTRS
					    struct uverbs_attr_bundle *attrs)
#else
					    struct ib_udata *udata)
#endif
{
	return qedr_reg_user_mr_dmabuf(pd, offset, length, iova, fd, access, NULL, NULL);
}
#endif

#ifndef HAVE_ROBUST_UDATA
/* These cores undo a failed create with its own request, which no destroy expects. */
#define QEDR_COMPAT_DESTROY(verb, type)					\
static int qedr_compat_##verb(struct type *object, struct ib_udata *udata)	\
{									\
	return qedr_##verb(object, NULL);				\
}

QEDR_COMPAT_DESTROY(dealloc_pd, ib_pd)
QEDR_COMPAT_DESTROY(dealloc_xrcd, ib_xrcd)
QEDR_COMPAT_DESTROY(dereg_mr, ib_mr)
QEDR_COMPAT_DESTROY(destroy_srq, ib_srq)
QEDR_COMPAT_DESTROY(destroy_qp, ib_qp)
#endif

#if !defined(HAVE_ROBUST_UDATA) || !defined(HAVE_PRE_DESTROY_CQ)
static int qedr_compat_destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	/* A notification may have restarted the poller since the core stopped it. */
	qedr_pre_destroy_cq(cq);
	if (cq->poll_ctx == IB_POLL_WORKQUEUE || cq->poll_ctx == IB_POLL_UNBOUND_WORKQUEUE)
		cancel_work_sync(&cq->work);
	return qedr_destroy_cq(cq, NULL);
}
#endif

void qedr_compat_set_ops(struct ib_device *ibdev, const struct qedr_compat_ops *ops)
{
	ib_set_device_ops(ibdev, &ops->core);
#ifndef HAVE_ROBUST_UDATA
	if (ops->dealloc_xrcd)
		ibdev->ops.dealloc_xrcd = qedr_compat_dealloc_xrcd;
	ibdev->ops.dealloc_pd = qedr_compat_dealloc_pd;
	ibdev->ops.dereg_mr = qedr_compat_dereg_mr;
	ibdev->ops.destroy_srq = qedr_compat_destroy_srq;
	ibdev->ops.destroy_qp = qedr_compat_destroy_qp;
#endif
#if !defined(HAVE_ROBUST_UDATA) || !defined(HAVE_PRE_DESTROY_CQ)
	ibdev->ops.destroy_cq = qedr_compat_destroy_cq;
#endif
#ifndef HAVE_CREATE_USER_CQ
	if (ops->create_user_cq)
		ibdev->ops.create_cq = qedr_compat_create_cq;
#endif
#ifndef HAVE_RESIZE_USER_CQ
	if (ops->resize_user_cq)
		ibdev->ops.resize_cq = qedr_compat_resize_cq;
#endif
#ifndef HAVE_REG_MR_DMAH
	if (ops->reg_user_mr_dmah)
		ibdev->ops.reg_user_mr = qedr_compat_reg_user_mr;
	if (ops->reg_dmabuf_dmah)
		ibdev->ops.reg_user_mr_dmabuf = qedr_compat_reg_dmabuf;
#endif
}
#endif
