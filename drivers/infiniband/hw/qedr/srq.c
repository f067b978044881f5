// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues, ordinary and XRC. */
#include <linux/moduleparam.h>
#include <rdma/ib_umem.h>
#include <rdma/qedr-abi.h>

#include "cmd.h"
#include "verbs.h"
#include "wq.h"

/* With more SRQs in use, firmware before 8.70.1 can stop traffic or crash the host. */
#define QEDR_SAFE_SRQS	32U

static unsigned int qedr_max_srq = QEDR_SAFE_SRQS;
module_param_named(max_srq, qedr_max_srq, uint, 0444);
MODULE_PARM_DESC(max_srq,
		 "SRQs to advertise; firmware is known to fail with more than 32 (default: 32)");

unsigned int qedr_advertised_srqs(const struct qedr_dev *dev)
{
	return min(dev->caps.max_srq, qedr_max_srq);
}

static bool qedr_srq_is_xrc(const struct qedr_srq *srq)
{
	return srq->ibsrq.srq_type == IB_SRQT_XRC;
}

static enum qedr_resource qedr_srq_kind(const struct qedr_srq *srq)
{
	return qedr_srq_is_xrc(srq) ? QEDR_RES_XRC_SRQ : QEDR_RES_SRQ;
}

static int qedr_srq_check(const struct qedr_dev *dev,
			  const struct ib_srq_init_attr *init)
{
	const struct ib_device *ibdev = &dev->ibdev;

	if (init->srq_type == IB_SRQT_XRC ? dev->iwarp :
					    init->srq_type != IB_SRQT_BASIC)
		return qedr_refuse(ibdev, -EOPNOTSUPP, "srq_type is %d; the port has only basic%s",
				   init->srq_type, dev->iwarp ? "" : " and XRC");
	if (init->srq_type == IB_SRQT_XRC && !init->ext.xrc.xrcd)
		return qedr_refuse(ibdev, -EINVAL, "xrcd is missing");
	return qedr_check_range(ibdev, "max_wr", init->attr.max_wr, 1, dev->limits.srq_depth) ?:
	       qedr_check_range(ibdev, "max_sge", init->attr.max_sge, 0, dev->limits.sge);
}

static int qedr_srq_pin(struct qedr_dev *dev, struct qedr_srq *srq,
			struct ib_udata *udata)
{
	size_t pair = sizeof(__le64);
	struct qedr_create_srq_ureq req;
	int err;

	err = ib_copy_validate_udata_in(udata, req, srq_len);
	if (err)
		return err;
	if (!req.prod_pair_addr || !IS_ALIGNED(req.prod_pair_addr, pair))
		return qedr_refuse(&dev->ibdev, -EINVAL,
				   "prod_pair_addr is %#llx; it must be a multiple of %zu, not 0",
				   req.prod_pair_addr, pair);
	if (!qedr_user_ring_ok(req.srq_addr, req.srq_len,
			       qedr_srq_bytes(srq->depth, PAGE_SIZE),
			       qedr_srq_bytes(dev->limits.srq_depth, PAGE_SIZE),
			       PAGE_SIZE))
		return qedr_refuse_ring(&dev->ibdev, "SRQ", req.srq_addr, req.srq_len, srq->depth);

	return qedr_mem_pin(dev, &srq->ring.mem, req.srq_addr, req.srq_len, 0) ?:
	       qedr_mem_pin(dev, &srq->producers, req.prod_pair_addr, pair, 0);
}

static int qedr_srq_alloc(struct qedr_dev *dev, struct qedr_srq *srq)
{
	srq->slots = kvzalloc_objs(*srq->slots, srq->depth);
	if (!srq->slots)
		return -ENOMEM;
	for (u32 i = 0; i < srq->depth; i++)
		srq->slots[i].next_free = i + 1;

	return qedr_ring_alloc(dev, &srq->ring,
			       qedr_srq_bytes(srq->depth, PAGE_SIZE)) ?:
	       qedr_mem_alloc(dev, &srq->producers,
			      sizeof(__le64));
}

static int qedr_srq_create_hw(struct qedr_dev *dev, struct qedr_srq *srq)
{
	const struct qedr_mem *producers = &srq->producers;
	struct qed_rdma_create_srq_in_params params = {
		.pd_id = to_qedr_pd(srq->ibsrq.pd)->id,
		.pbl_base_addr = srq->ring.mem.pbl.root.bus,
		.num_pages = qedr_ring_hw_pages(&srq->ring),
		.page_size = QEDR_HW_PAGE_SIZE,
		.prod_pair_addr = producers->umem ?
				  ib_umem_start_dma_addr(producers->umem) :
				  producers->pages->bus,
	};
	int err;

	qedr_object_refer(srq->object, to_qedr_pd(srq->ibsrq.pd)->object);
	if (qedr_srq_is_xrc(srq)) {
		struct qedr_xrcd *xrcd = to_qedr_xrcd(srq->ibsrq.ext.xrc.xrcd);
		struct qedr_cq *cq = to_qedr_cq(srq->ibsrq.ext.cq);

		qedr_object_refer(srq->object, xrcd->object);
		qedr_object_refer(srq->object, cq->object);
		params.is_xrc = true;
		params.xrcd_id = xrcd->id;
		params.cq_cid = cq->id;
	}
	err = qedr_cmd_create_srq(dev, &params, &srq->id);
	return qedr_object_created(srq->object, srq->id, err);
}

static void qedr_srq_free(struct qedr_srq *srq)
{
	qedr_object_release(srq->object, &srq->ring.mem, &srq->producers);
	kvfree(srq->slots);
}

/* Many programs never look at max_srq, and stock grants them more. So do we. */
static void qedr_srq_warn_if_unsafe(struct qedr_dev *dev)
{
	unsigned int used = atomic_read(&dev->quota[QEDR_RES_SRQ].used) +
			    atomic_read(&dev->quota[QEDR_RES_XRC_SRQ].used);

	if (used > max(qedr_max_srq, QEDR_SAFE_SRQS) &&
	    atomic64_inc_return(&dev->counters.srqs_beyond_safe) == 1)
		ibdev_warn(&dev->ibdev,
			   "%u SRQs in use; with more than %u, firmware may stop traffic or crash the system\n",
			   used, QEDR_SAFE_SRQS);
}

int qedr_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
		    struct ib_udata *udata)
{
	struct qedr_dev *dev = to_qedr_dev(ibsrq->device);
	struct qedr_srq *srq = to_qedr_srq(ibsrq);
	struct qedr_create_srq_uresp resp = {};
	int err;

	err = qedr_srq_check(dev, init);
	if (err)
		return err;

	srq->object = qedr_object_alloc(dev, qedr_srq_kind(srq));
	if (IS_ERR(srq->object))
		return PTR_ERR(srq->object);

	spin_lock_init(&srq->lock);
	srq->depth = init->attr.max_wr;
	srq->max_sge = init->attr.max_sge;

	err = udata ? qedr_srq_pin(dev, srq, udata) : qedr_srq_alloc(dev, srq);
	if (!err)
		err = qedr_ring_alloc_pbl(dev, &srq->ring);
	if (!err)
		err = qedr_srq_create_hw(dev, srq);

	resp.srq_id = srq->id;
	if (!err && udata)
		err = ib_respond_udata(udata, resp);
	if (!err)
		err = qedr_event_add_srq(srq);
	if (err) {
		qedr_srq_free(srq);
		return err;
	}

	if (qedr_srq_is_xrc(srq))
		ibsrq->ext.xrc.srq_num = srq->id;
	if (qedr_srq_is_xrc(srq) && !udata) {
		struct qedr_cq *cq = to_qedr_cq(ibsrq->ext.cq);

		qedr_cq_join(cq, QEDR_MEMBER_XRC_SRQ, &srq->member, srq->id);
		/* An earlier SRQ with this id may have left entries. */
		qedr_cq_disown(cq, QEDR_MEMBER_XRC_SRQ, &srq->member, NULL);
	}
	qedr_srq_warn_if_unsafe(dev);
	return 0;
}

int qedr_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
		    enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	struct qedr_srq *srq = to_qedr_srq(ibsrq);
	u32 before;
	int err;

	err = ib_no_udata_io(udata) ?:
	      qedr_check_flags(ibsrq->device, "srq_attr_mask", mask, IB_SRQ_MAX_WR | IB_SRQ_LIMIT);
	if (err)
		return err;
	/* The verbs' answer for a device that cannot resize */
	if (mask & IB_SRQ_MAX_WR)
		return qedr_refuse(ibsrq->device, -EINVAL, "max_wr is %u; the SRQ stays at %u",
				   attr->max_wr, srq->depth);
	if (!(mask & IB_SRQ_LIMIT))
		return 0;
	err = qedr_check_range(ibsrq->device, "srq_limit", attr->srq_limit, 0, srq->depth - 1);
	if (err)
		return err;

	/* The event clears the limit, and may come before the command returns. */
	before = xchg(&srq->limit, attr->srq_limit);
	err = qedr_cmd_arm_srq(to_qedr_dev(ibsrq->device), srq->id,
			       qedr_srq_is_xrc(srq), attr->srq_limit);
	if (err)
		cmpxchg(&srq->limit, attr->srq_limit, before);
	return err;
}

int qedr_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	const struct qedr_srq *srq = to_qedr_srq(ibsrq);

	attr->max_wr = srq->depth;
	attr->max_sge = srq->max_sge;
	attr->srq_limit = READ_ONCE(srq->limit);
	return 0;
}

int qedr_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct qedr_srq *srq = to_qedr_srq(ibsrq);
	int err;

	err = ib_no_udata_io(udata);
	if (err)
		return err;

	qedr_event_remove_srq(srq);
	if (qedr_srq_is_xrc(srq) && srq->slots)
		qedr_cq_leave(to_qedr_cq(ibsrq->ext.cq), QEDR_MEMBER_XRC_SRQ,
			      &srq->member);
	qedr_srq_free(srq);
	return 0;
}
