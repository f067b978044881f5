// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/qedr-abi.h>

#include "cmd.h"
#include "cnq.h"
#include "cq.h"
#include "object.h"
#include "verbs.h"

static int qedr_cq_check(const struct qedr_dev *dev,
			 const struct ib_cq_init_attr *init)
{
	if (init->flags)
		return -EOPNOTSUPP;
	if (!init->cqe || init->cqe > dev->limits.cq_depth ||
	    init->comp_vector >= dev->ibdev.num_comp_vectors)
		return -EINVAL;
	return 0;
}

static void qedr_cq_free(struct qedr_cq *cq)
{
	qedr_object_release(cq->object, &cq->ring.mem, NULL);
}

static void qedr_cq_stop(struct qedr_cq *cq)
{
	qedr_cnq_remove_cq(cq);
	qedr_doorbell_remove(to_qedr_dev(cq->ibcq.device), &cq->db);
	qedr_cq_free(cq);
}

static int qedr_cq_create_hw(struct qedr_cq *cq,
			     const struct qedr_window *window)
{
	struct qed_rdma_create_cq_in_params params = {
		.cq_handle_lo = lower_32_bits(cq->handle),
		.cq_handle_hi = upper_32_bits(cq->handle),
		.cq_size = cq->ibcq.cqe,
		.dpi = window->id,
		.cnq_id = cq->vector,
		.pbl_ptr = cq->ring.mem.pbl.root.bus,
		.pbl_num_pages = qedr_ring_hw_pages(&cq->ring),
	};
	int err;

	qedr_object_refer(cq->object, window->object);
	err = qedr_cmd_create_cq(to_qedr_dev(cq->ibcq.device), &params, &cq->id);
	return qedr_object_created(cq->object, cq->id, err);
}

/* Takes over the CQ's object and ring, and gives both back if it fails. */
static int qedr_cq_start(struct qedr_cq *cq, u8 vector,
			 struct qedr_ucontext *ucontext)
{
	struct qedr_dev *dev = to_qedr_dev(cq->ibcq.device);
	int err;

	spin_lock_init(&cq->lock);
	INIT_LIST_HEAD(&cq->soft_sources);
	cq->vector = vector;
	cq->phase = QEDR_CQE_PHASE;
	cq->ibcq.cqe = qedr_mem_bytes(&cq->ring.mem) / sizeof(struct qedr_cqe) - 1;

	err = qedr_ring_alloc_pbl(dev, &cq->ring) ?: qedr_cnq_add_cq(cq);
	if (err)
		goto err_free;

	err = qedr_cq_create_hw(cq, ucontext ? &ucontext->window : &dev->window);
	if (err)
		goto err_remove;

	/* With this command, a replayed doorbell cannot set the count back. */
	cq->db_flags = cq->id | QEDR_DB_CQ_KEEP_HIGHEST;
	err = qedr_doorbell_add(dev, &cq->db, ucontext, QEDR_DB_CQ, cq->db_flags);
	if (err)
		qedr_cq_stop(cq);
	return err;

err_remove:
	qedr_cnq_remove_cq(cq);
err_free:
	qedr_cq_free(cq);
	return err;
}

int qedr_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *init,
		   struct uverbs_attr_bundle *attrs)
{
	struct qedr_dev *dev = to_qedr_dev(ibcq->device);
	struct qedr_cq *cq = to_qedr_cq(ibcq);
	int err;

	err = qedr_cq_check(dev, init);
	if (err)
		return err;

	cq->object = qedr_object_alloc(dev, QEDR_RES_CQ);
	if (IS_ERR(cq->object))
		return PTR_ERR(cq->object);

	err = qedr_ring_alloc(dev, &cq->ring, qedr_cq_bytes(init->cqe, PAGE_SIZE));
	if (err) {
		qedr_cq_free(cq);
		return err;
	}
	return qedr_cq_start(cq, init->comp_vector, NULL);
}

int qedr_create_user_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *init,
			struct uverbs_attr_bundle *attrs)
{
	struct qedr_create_cq_uresp resp = { .db_offset = QEDR_DB_CQ };
	struct qedr_dev *dev = to_qedr_dev(ibcq->device);
	struct ib_udata *udata = &attrs->driver_udata;
	struct qedr_cq *cq = to_qedr_cq(ibcq);
	struct qedr_create_cq_ureq req;
	int err;

	err = ib_copy_validate_udata_in(udata, req, len) ?:
	      qedr_cq_check(dev, init);
	if (err)
		return err;
	if (!qedr_user_ring_ok(req.addr, req.len,
			       qedr_cq_bytes(init->cqe, PAGE_SIZE),
			       qedr_cq_bytes(dev->limits.cq_depth, PAGE_SIZE),
			       PAGE_SIZE))
		return -EINVAL;

	cq->object = qedr_object_alloc(dev, QEDR_RES_CQ);
	if (IS_ERR(cq->object))
		return PTR_ERR(cq->object);

	err = qedr_mem_pin(dev, &cq->ring.mem, req.addr, req.len,
			   IB_ACCESS_LOCAL_WRITE);
	if (err) {
		qedr_cq_free(cq);
		return err;
	}

	err = qedr_cq_start(cq, init->comp_vector, qedr_udata_context(udata));
	if (err)
		return err;

	resp.icid = cq->id;
	resp.db_rec_addr = qedr_doorbell_mmap_offset(&cq->db);
	err = ib_respond_udata(udata, resp);
	if (err)
		qedr_cq_stop(cq);
	return err;
}

/* Takes a kernel CQ that has no QP out of firmware. Meanwhile it is empty. */
int qedr_cq_suspend(struct qedr_cq *cq)
{
	const struct qedr_mem *mem = &cq->ring.mem;

	scoped_guard(spinlock_irq, &cq->lock) {
		cq->suspended = true;
		for (u32 i = 0; i < mem->page_count; i++)
			memset(mem->pages[i].cpu, 0, PAGE_SIZE);
		qedr_ring_rewind(&cq->ring);
		WRITE_ONCE(cq->phase, QEDR_CQE_PHASE);
		cq->consumed = 0;
	}
	qedr_doorbell_remove(to_qedr_dev(cq->ibcq.device), &cq->db);
	return qedr_object_evict(cq->object);
}

/* Leaves the CQ armed, since its notification may have been lost. */
int qedr_cq_resume(struct qedr_cq *cq)
{
	struct qedr_dev *dev = to_qedr_dev(cq->ibcq.device);
	int err;

	err = qedr_cq_create_hw(cq, &dev->window) ?:
	      qedr_doorbell_add(dev, &cq->db, NULL, QEDR_DB_CQ,
				cq->id | QEDR_DB_CQ_KEEP_HIGHEST);
	if (err)
		return err;

	guard(spinlock_irq)(&cq->lock);
	cq->suspended = false;
	cq->db_flags = cq->id | QEDR_DB_CQ_KEEP_HIGHEST | QEDR_DB_CQ_ARM_ANY;
	qedr_cq_ring(cq);
	return 0;
}

/* Lets the core stop its poller without a late notification restarting it. */
int qedr_pre_destroy_cq(struct ib_cq *ibcq)
{
	qedr_cnq_remove_cq(to_qedr_cq(ibcq));
	return 0;
}

int qedr_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	int err = ib_no_udata_io(udata);

	if (!err)
		qedr_cq_stop(to_qedr_cq(ibcq));
	return err;
}
