// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Moving a user CQ to another ring. Firmware copies nothing, and the library
 * takes what is left on the old ring from there.
 */
#include <rdma/ib_umem.h>
#include <rdma/qedr-abi-ext.h>

#include "cmd.h"
#include "verbs.h"

bool qedr_can_resize_cq(const struct qedr_dev *dev)
{
	return qedr_unproven && GET_FIELD(dev->caps.dev_caps, QED_RDMA_DEV_CAP_RESIZE_CQ_OP);
}

static int qedr_cmd_resize_cq(struct qedr_cq *cq, const struct qed_rdma_cq_ring *ring,
			      dma_addr_t counts)
{
	struct qedr_dev *dev = to_qedr_dev(cq->ibcq.device);
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "resize_cq");

	if (!cmd.err)
		cmd.err = dev->ops->rdma_resize_cq(dev->rdma_ctx, ring, cq->id, counts);
	return qedr_cmd_end_as(&cmd, -EIO);
}

/* If it succeeds, @ring has the CQ's old memory. */
static int qedr_cq_swap_ring(struct qedr_cq *cq, struct qedr_ring *ring)
{
	struct qedr_dev *dev = to_qedr_dev(cq->ibcq.device);
	struct qed_rdma_cq_ring to = {
		.pbl = ring->mem.pbl.root.bus,
		.pages = qedr_ring_hw_pages(ring),
		.max_cqes = qedr_mem_bytes(&ring->mem) / sizeof(struct qedr_cqe) - 1,
	};
	struct qed_rdma_cq_counts *counts;
	struct qedr_mem reply = {};
	int err;

	err = qedr_mem_alloc(dev, &reply, sizeof(*counts));
	if (err)
		return err;
	counts = reply.pages->cpu;

	err = qedr_cmd_resize_cq(cq, &to, reply.pages->bus);
	if (!err) {
		swap(cq->ring.mem, ring->mem);
		cq->ibcq.cqe = to.max_cqes;
		cq->resize_consumed = le32_to_cpu(counts->consumed);
		cq->resize_produced = le32_to_cpu(counts->produced);
	}
	qedr_mem_release(dev, &reply, err == -ETIMEDOUT);
	return err;
}

static int qedr_cq_move(struct qedr_cq *cq, u64 addr, u64 bytes)
{
	struct qedr_dev *dev = to_qedr_dev(cq->ibcq.device);
	const struct ib_umem *now = cq->ring.mem.umem;
	struct qedr_ring ring = {};
	int err;

	lockdep_assert_held(&cq->resize_lock);
	/* A move cannot be undone, so one whose reply was lost may be asked for again. */
	if (addr == now->address && bytes == now->length)
		return 0;
	if (addr < now->address + now->length && now->address < addr + bytes)
		return qedr_refuse(&dev->ibdev, -EINVAL,
				   "the ring at %#llx overlaps the CQ's %zu bytes at %#lx",
				   addr, now->length, now->address);
	if (qedr_is_aborted(dev))
		return qedr_refuse(&dev->ibdev, -EIO, "the device has stopped");

	err = qedr_mem_pin(dev, &ring.mem, addr, bytes, IB_ACCESS_LOCAL_WRITE) ?:
	      qedr_ring_alloc_pbl(dev, &ring) ?:
	      qedr_cq_swap_ring(cq, &ring);
	/* After a time-out firmware may be on either ring. */
	qedr_mem_release(dev, &ring.mem, err == -ETIMEDOUT);
	return err;
}

int qedr_resize_user_cq(struct ib_cq *ibcq, unsigned int cqe, struct ib_udata *udata)
{
	struct qedr_dev *dev = to_qedr_dev(ibcq->device);
	struct qedr_cq *cq = to_qedr_cq(ibcq);
	struct qedr_resize_cq_uresp resp = {};
	struct qedr_resize_cq_ureq req;
	int err;

	if (!qedr_can_resize_cq(dev))
		return qedr_refuse(&dev->ibdev, -EOPNOTSUPP,
				   "cqe is %u; a CQ stays at %d without %s", cqe, ibcq->cqe,
				   qedr_unproven ? "qed's rdma_resize_cq()" : "unproven=1");

	/* A reply that can never be written shows before anything has moved. */
	err = ib_copy_validate_udata_in(udata, req, reserved) ?:
	      qedr_check_flags(&dev->ibdev, "flags", req.flags, QEDR_RESIZE_CQ_ONLY_NOTIFY) ?:
	      qedr_check_flags(&dev->ibdev, "reserved", req.reserved, 0) ?:
	      ib_respond_udata(udata, resp);
	if (err)
		return err;

	if (req.flags & QEDR_RESIZE_CQ_ONLY_NOTIFY) {
		queue_work(dev->wq, &cq->notify_work);
		return 0;
	}

	guard(mutex)(&cq->resize_lock);
	err = qedr_check_range(&dev->ibdev, "cqe", cqe, 1, dev->limits.cq_depth) ?:
	      qedr_cq_check_ring(dev, req.addr, req.len, cqe) ?:
	      qedr_cq_move(cq, req.addr, req.len);
	if (err)
		return err;

	resp.consumed = cq->resize_consumed;
	resp.produced = cq->resize_produced;
	return ib_respond_udata(udata, resp);
}
