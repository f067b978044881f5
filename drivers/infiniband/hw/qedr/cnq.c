// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/interrupt.h>

#include "cmd.h"
#include "cnq.h"
#include "event.h"
#include "object.h"

/* The most that qed's start parameters have room for */
#define QEDR_MAX_VECTORS \
	ARRAY_SIZE(((struct qed_rdma_start_in_params *)NULL)->cnq_pbl_list)

static struct qedr_cnq *qedr_cq_cnq(const struct qedr_cq *cq)
{
	return &to_qedr_dev(cq->ibcq.device)->cnqs[cq->vector];
}

static struct qedr_cq *qedr_cnq_find(struct qedr_cnq *cnq, u64 handle)
{
	struct qedr_cq *cq;

	lockdep_assert_held(&cnq->cqs.xa_lock);
	cq = xa_load(&cnq->cqs, FIELD_GET(QEDR_HANDLE_INDEX, handle));
	return cq && cq->handle == handle ? cq : NULL;
}

/* The table's lock keeps the CQ alive, and its handler from running twice. */
static void qedr_cnq_notify(struct qedr_cnq *cnq, struct qedr_cq *cq)
{
	lockdep_assert_held(&cnq->cqs.xa_lock);

	/* Arming is used up; a later doorbell must not repeat it. */
	scoped_guard(spinlock, &cq->lock)
		cq->db_flags &= ~QEDR_DB_CQ_ARM;
	if (cq->ibcq.comp_handler)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
}

static void qedr_cnq_notify_work(struct work_struct *work)
{
	struct qedr_cq *cq = container_of(work, struct qedr_cq, notify_work);
	struct qedr_cnq *cnq = qedr_cq_cnq(cq);

	/* Handlers raise softirqs, and expect them to run as after an IRQ. */
	local_bh_disable();
	xa_lock_irq(&cnq->cqs);
	qedr_cnq_notify(cnq, cq);
	xa_unlock_irq(&cnq->cqs);
	local_bh_enable();
}

static irqreturn_t qedr_cnq_interrupt(int irq, void *data)
{
	struct qedr_cnq *cnq = data;
	const __le16 *indices = cnq->status.sb_virt->pi_array;
	struct qedr_dev *dev = cnq->dev;
	unsigned long flags;
	u16 produced;

	qed_sb_ack(&cnq->status, IGU_INT_DISABLE, 0);
	qed_sb_update_sb_idx(&cnq->status);
	/* What the acknowledgment will cover must be in the producer. */
	dma_rmb();
	produced = le16_to_cpu(READ_ONCE(indices[QED_ROCE_PROTOCOL_INDEX]));
	/* Entries are read only after the producer that covers them. */
	dma_rmb();

	xa_lock_irqsave(&cnq->cqs, flags);
	for (; cnq->consumed != produced; cnq->consumed++) {
		const __le64 *handle = qedr_ring_take(&cnq->ring, sizeof(*handle));
		struct qedr_cq *cq = qedr_cnq_find(cnq, le64_to_cpup(handle));

		if (likely(cq))
			qedr_cnq_notify(cnq, cq);
		else
			atomic64_inc(&dev->counters.stale_notifications);
	}
	xa_unlock_irqrestore(&cnq->cqs, flags);

	dev->ops->rdma_cnq_prod_update(dev->rdma_ctx, cnq->vector, produced);
	qed_sb_ack(&cnq->status, IGU_INT_ENABLE, 1);
	return IRQ_HANDLED;
}

/* Gives the CQ its handle. */
int qedr_cnq_add_cq(struct qedr_cq *cq)
{
	struct qedr_cnq *cnq = qedr_cq_cnq(cq);
	u32 index;
	int err;

	INIT_WORK(&cq->notify_work, qedr_cnq_notify_work);
	err = xa_alloc_irq(&cnq->cqs, &index, NULL,
			   XA_LIMIT(0, QEDR_HANDLE_INDEX), GFP_KERNEL);
	if (err)
		return -ENOMEM;

	cq->handle = qedr_new_handle(cnq->dev, index) |
		     FIELD_PREP(QEDR_HANDLE_VECTOR, cq->vector);
	xa_store_irq(&cnq->cqs, index, cq, GFP_KERNEL);
	return 0;
}

/* On return no handler of the CQ is running, and none will. May be repeated. */
void qedr_cnq_remove_cq(struct qedr_cq *cq)
{
	xa_cmpxchg_irq(&qedr_cq_cnq(cq)->cqs,
		       FIELD_GET(QEDR_HANDLE_INDEX, cq->handle), cq, NULL, 0);
	disable_work_sync(&cq->notify_work);
}

/* Returns false if @handle is not a live CQ's. */
bool qedr_cnq_raise_error(struct qedr_dev *dev, u64 handle)
{
	unsigned int vector = FIELD_GET(QEDR_HANDLE_VECTOR, handle);
	struct ib_event event = { .event = IB_EVENT_CQ_ERR };
	struct qedr_cnq *cnq;
	struct qedr_cq *cq;

	if (vector >= dev->ibdev.num_comp_vectors)
		return false;

	cnq = &dev->cnqs[vector];
	guard(spinlock_irqsave)(&cnq->cqs.xa_lock);
	cq = qedr_cnq_find(cnq, handle);
	if (!cq)
		return false;

	if (!cq->ring.mem.umem)
		ibdev_err_ratelimited(&dev->ibdev, "CQ %u overflowed or failed\n",
				      cq->id);
	event.element.cq = &cq->ibcq;
	qedr_event_deliver(dev, &event, cq->id, cq->ibcq.event_handler,
			   cq->ibcq.cq_context);
	return true;
}

static u16 qedr_cnq_status_id(const struct qedr_cnq *cnq)
{
	return cnq->dev->ops->rdma_get_start_sb(cnq->dev->cdev) + cnq->vector;
}

static void qedr_cnq_free_memory(struct qedr_cnq *cnq)
{
	qedr_mem_release(cnq->dev, &cnq->status_mem, !cnq->dev->reset);
	qedr_mem_release(cnq->dev, &cnq->ring.mem, !cnq->dev->reset);
}

static void qedr_cnq_release_status(struct qedr_cnq *cnq)
{
	cnq->dev->ops->common->sb_release(cnq->dev->cdev, &cnq->status,
					  qedr_cnq_status_id(cnq),
					  QED_SB_TYPE_CNQ);
}

static int qedr_cnq_init_status(struct qedr_cnq *cnq)
{
	struct qedr_dev *dev = cnq->dev;
	struct qedr_cmd cmd;
	int err;

	err = qedr_mem_alloc(dev, &cnq->status_mem, sizeof(struct status_block));
	if (err)
		return err;

	cmd = qedr_cmd_begin(dev, "init_status_block");
	if (!cmd.err)
		cmd.err = dev->ops->common->sb_init(dev->cdev, &cnq->status,
						    cnq->status_mem.pages->cpu,
						    cnq->status_mem.pages->bus,
						    qedr_cnq_status_id(cnq),
						    QED_SB_TYPE_CNQ);
	return qedr_cmd_end(&cmd);
}

static int qedr_cnq_alloc(struct qedr_cnq *cnq)
{
	struct qedr_dev *dev = cnq->dev;
	unsigned int cpu;
	int err;

	xa_init_flags(&cnq->cqs, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_IRQ);
	err = qedr_ring_alloc(dev, &cnq->ring, QEDR_CNQ_ENTRIES * sizeof(__le64));
	if (!err)
		err = qedr_ring_alloc_pbl(dev, &cnq->ring);
	if (!err)
		err = qedr_cnq_init_status(cnq);
	if (err)
		goto err_free_memory;

	snprintf(cnq->name, sizeof(cnq->name), "qedr%u@pci:%s", cnq->vector,
		 pci_name(dev->pdev));
	err = request_irq(cnq->irq, qedr_cnq_interrupt, 0, cnq->name, cnq);
	if (err)
		goto err_release_status;

	/* Only a hint: irqaffinity= and the administrator decide. */
	cpu = cpumask_local_spread(cnq->vector, dev_to_node(&dev->pdev->dev));
	irq_update_affinity_hint(cnq->irq, cpumask_of(cpu));
	return 0;

err_release_status:
	qedr_cnq_release_status(cnq);
err_free_memory:
	qedr_cnq_free_memory(cnq);
	return err;
}

/* Returns how many vectors RDMA has, or an error. */
static int qedr_claim_vectors(struct qedr_dev *dev, struct qed_int_info *info)
{
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "claim_vectors");
	int count = min_t(int, dev->ops->rdma_get_min_cnq_msix(dev->cdev),
			  QEDR_MAX_VECTORS);

	/* Asking qed for none would take Ethernet's vectors away as well. */
	if (!cmd.err && count <= 0)
		cmd.err = -ENOSPC;
	if (!cmd.err) {
		count = dev->ops->rdma_set_rdma_int(dev->cdev, count);
		cmd.err = count < 0 ? count :
			  dev->ops->rdma_get_rdma_int(dev->cdev, info);
	}
	return qedr_cmd_end(&cmd) ?: count;
}

int qedr_cnq_alloc_all(struct qedr_dev *dev)
{
	unsigned int engine = dev->ops->common->get_affin_hwfn_idx(dev->cdev);
	unsigned int engines = dev->info.common.num_hwfns;
	struct qed_int_info info;
	int count, err;

	count = qedr_claim_vectors(dev, &info);
	if (count < 0)
		return count;

	dev->cnqs = kzalloc_objs(*dev->cnqs, count);
	if (!dev->cnqs)
		return -ENOMEM;

	for (int i = 0; i < count; i++) {
		struct qedr_cnq *cnq = &dev->cnqs[i];

		cnq->dev = dev;
		cnq->vector = i;
		/* The engines' vectors alternate, and RDMA runs on one. */
		cnq->irq = info.msix[i * engines + engine].vector;
		err = qedr_cnq_alloc(cnq);
		if (err) {
			qedr_cnq_free_all(dev);
			return err;
		}
		dev->ibdev.num_comp_vectors++;
	}
	return 0;
}

void qedr_cnq_free_all(struct qedr_dev *dev)
{
	while (dev->ibdev.num_comp_vectors) {
		struct qedr_cnq *cnq = &dev->cnqs[--dev->ibdev.num_comp_vectors];

		irq_update_affinity_hint(cnq->irq, NULL);
		free_irq(cnq->irq, cnq);
		qedr_cnq_release_status(cnq);
		qedr_cnq_free_memory(cnq);
		xa_destroy(&cnq->cqs);
	}
	kfree(dev->cnqs);
}
