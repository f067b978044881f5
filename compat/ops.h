/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The driver fills in a table that is the kernel's own, followed by whichever
 * members that lacks. Setting the table connects those to the older core.
 */
#ifndef QEDR_COMPAT_OPS_H
#define QEDR_COMPAT_OPS_H

#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

struct ib_dmah;

struct qedr_compat_ops {
	union {
		const struct ib_device_ops core;
		const struct ib_device_ops;
	};
#ifndef HAVE_ROBUST_UDATA
	bool uverbs_robust_udata;
#endif
#ifndef HAVE_CREATE_CQ_ATTRS
	int (*create_cq_attrs)(struct ib_cq *cq, const struct ib_cq_init_attr *init,
			       struct uverbs_attr_bundle *attrs);
#endif
#ifndef HAVE_FILL_RES_SRQ
	/* Never called: such a core has no room for a driver's details of an SRQ. */
	int (*fill_res_srq_entry)(struct sk_buff *msg, struct ib_srq *srq);
#endif
#ifndef HAVE_CREATE_USER_CQ
	int (*create_user_cq)(struct ib_cq *cq, const struct ib_cq_init_attr *init,
			      struct uverbs_attr_bundle *attrs);
#endif
#ifndef HAVE_RESIZE_USER_CQ
	int (*resize_user_cq)(struct ib_cq *cq, unsigned int cqe, struct ib_udata *udata);
#endif
#ifndef HAVE_PRE_DESTROY_CQ
	/* Only ops.c calls this, from destroy_cq. */
	int (*pre_destroy_cq)(struct ib_cq *cq);
#endif
#ifndef HAVE_REG_MR_DMAH
	struct ib_mr *(*reg_user_mr_dmah)(struct ib_pd *pd, u64 addr, u64 length, u64 iova,
					  int access, struct ib_dmah *dmah,
					  struct ib_udata *udata);
	struct ib_mr *(*reg_dmabuf_dmah)(struct ib_pd *pd, u64 offset, u64 length, u64 iova,
					 int fd, int access, struct ib_dmah *dmah,
					 struct uverbs_attr_bundle *attrs);
#endif
};

void qedr_compat_set_ops(struct ib_device *ibdev, const struct qedr_compat_ops *ops);

#define ib_device_ops qedr_compat_ops
#define ib_set_device_ops qedr_compat_set_ops
#ifndef HAVE_REG_MR_DMAH
#define reg_user_mr reg_user_mr_dmah
#define reg_user_mr_dmabuf reg_dmabuf_dmah
#endif

#ifndef HAVE_CREATE_CQ_ATTRS
#ifdef QEDR_COMPAT_WRAPS_CORE_OPS
/* This file wraps the op that the core calls, and only hands its last argument on. */
#define uverbs_attr_bundle ib_udata
#else
#define create_cq create_cq_attrs
#endif
#endif

#endif
