// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From firmware's interrupts and events to consumers' handlers, by way of handles. */
#include <linux/interrupt.h>
#include <linux/unaligned.h>

#include "cmd.h"
#include "trace.h"
#include "verbs.h"
#include "wq.h"

/*
 * Firmware is never given a pointer. A handle is an index into a table and a
 * serial number, so one that outlives its object matches nothing.
 */
#define QEDR_HANDLE_INDEX	GENMASK_ULL(23, 0)
#define QEDR_HANDLE_VECTOR	GENMASK_ULL(31, 24)	/* CQs only */
#define QEDR_HANDLE_SERIAL	GENMASK_ULL(63, 32)

/* Notifications that are delivered before interrupts are let in again */
#define QEDR_CNQ_BUDGET		64

/* The most that qed's start parameters have room for */
#define QEDR_MAX_VECTORS \
	ARRAY_SIZE(((struct qed_rdma_start_in_params *)NULL)->cnq_pbl_list)

static u64 qedr_new_handle(struct qedr_dev *dev, u32 index)
{
	u32 serial = atomic_inc_return(&dev->serial);

	return FIELD_PREP(QEDR_HANDLE_SERIAL, serial) |
	       FIELD_PREP(QEDR_HANDLE_INDEX, index);
}

void qedr_event_init(struct qedr_dev *dev)
{
	xa_init_flags(&dev->qp_handles, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_IRQ);
	xa_init_flags(&dev->srqs, XA_FLAGS_LOCK_IRQ);
	dev->first_srq_id = U16_MAX;
}

/*
 * Gives up a table's lock for the @handler_lock of the object found in it, if
 * any. A destroy erases the entry and then waits for that lock, so it keeps the
 * object alive, and its handlers from running twice at once.
 */
static void qedr_event_hand_over(struct xarray *table, spinlock_t *handler_lock,
				 unsigned long flags)
{
	if (handler_lock) {
		spin_lock(handler_lock);
		xa_unlock(table);
	} else {
		xa_unlock_irqrestore(table, flags);
	}
}

static void qedr_event_wait_for_handler(spinlock_t *handler_lock)
{
	guard(spinlock_irq)(handler_lock);
}

static void qedr_event_deliver(struct qedr_dev *dev, struct ib_event *event, u32 object,
			       void (*handler)(struct ib_event *, void *), void *context)
{
	event->device = &dev->ibdev;
	atomic64_inc(&dev->counters.events[event->event]);
	trace_qedr_event(event, object);
	if (handler)
		handler(event, context);
}

static struct qedr_cnq *qedr_cq_cnq(const struct qedr_cq *cq)
{
	return &to_qedr_dev(cq->ibcq.device)->cnqs[cq->vector];
}

static struct qedr_cq *qedr_cnq_lock_cq(struct qedr_cnq *cnq, u64 handle,
					unsigned long *flags)
{
	struct qedr_cq *cq;

	xa_lock_irqsave(&cnq->cqs, *flags);
	cq = xa_load(&cnq->cqs, FIELD_GET(QEDR_HANDLE_INDEX, handle));
	if (cq && cq->handle != handle)
		cq = NULL;
	qedr_event_hand_over(&cnq->cqs, cq ? &cq->handler_lock : NULL, *flags);
	return cq;
}

static void qedr_cnq_notify(struct qedr_cq *cq)
{
	lockdep_assert_held(&cq->handler_lock);

	/* Arming is used up; neither a later doorbell nor a replay may repeat it. */
	scoped_guard(spinlock, &cq->lock) {
		cq->db_flags &= ~QEDR_DB_CQ_ARM;
		WRITE_ONCE(cq->db.last64, cq->db.last64 & ~(u64)QEDR_DB_CQ_ARM);
	}
	if (cq->ibcq.comp_handler)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
}

static void qedr_cnq_notify_work(struct work_struct *work)
{
	struct qedr_cq *cq = container_of(work, struct qedr_cq, notify_work);

	/* Handlers raise softirqs, and expect them to run as after an IRQ. */
	local_bh_disable();
	scoped_guard(spinlock_irq, &cq->handler_lock)
		qedr_cnq_notify(cq);
	local_bh_enable();
}

/* Returns false if the budget ran out. The vector then stays masked. */
static bool qedr_cnq_drain(struct qedr_cnq *cnq)
{
	struct qedr_dev *dev = cnq->dev;
	int budget = QEDR_CNQ_BUDGET;

	lockdep_assert_held(&cnq->lock);
	for (; cnq->consumed != cnq->produced; cnq->consumed++) {
		const __le64 *handle;
		unsigned long flags;
		struct qedr_cq *cq;

		if (!budget--)
			return false;
		handle = qedr_ring_take(&cnq->ring, sizeof(*handle));
		cq = qedr_cnq_lock_cq(cnq, le64_to_cpup(handle), &flags);
		if (unlikely(!cq)) {
			atomic64_inc(&dev->counters.stale_notifications);
			continue;
		}
		qedr_cnq_notify(cq);
		spin_unlock_irqrestore(&cq->handler_lock, flags);
	}

	dev->ops->rdma_cnq_prod_update(dev->rdma_ctx, cnq->vector, cnq->produced);
	qed_sb_ack(&cnq->status, IGU_INT_ENABLE, 1);
	return true;
}

static irqreturn_t qedr_cnq_interrupt(int irq, void *data)
{
	struct qedr_cnq *cnq = data;
	const __le16 *indices = cnq->status.sb_virt->pi_array;

	guard(spinlock_irqsave)(&cnq->lock);
	qed_sb_ack(&cnq->status, IGU_INT_DISABLE, 0);
	/* One plain load of an index that the adapter writes; a later value interrupts again. */
	data_race(qed_sb_update_sb_idx(&cnq->status));
	/* What the acknowledgment will cover must be in the producer. */
	dma_rmb();
	cnq->produced = le16_to_cpu(READ_ONCE(indices[QED_ROCE_PROTOCOL_INDEX]));
	/* Entries are read only after the producer that covers them. */
	dma_rmb();
	return qedr_cnq_drain(cnq) ? IRQ_HANDLED : IRQ_WAKE_THREAD;
}

/* Finishes what the interrupt saw. Later entries raise another. */
static irqreturn_t qedr_cnq_thread(int irq, void *data)
{
	struct qedr_cnq *cnq = data;
	bool done;

	do {
		local_bh_disable();
		spin_lock_irq(&cnq->lock);
		done = cnq->consumed == cnq->produced || qedr_cnq_drain(cnq);
		spin_unlock_irq(&cnq->lock);
		local_bh_enable();
		cond_resched();
	} while (!done);
	return IRQ_HANDLED;
}

/* Gives the CQ its handle. */
int qedr_cnq_add_cq(struct qedr_cq *cq)
{
	struct qedr_cnq *cnq = qedr_cq_cnq(cq);
	u32 index;
	int err;

	spin_lock_init(&cq->handler_lock);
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
	qedr_event_wait_for_handler(&cq->handler_lock);
}

/* Returns false if @handle is not a live CQ's. */
static bool qedr_cnq_raise_error(struct qedr_dev *dev, u64 handle)
{
	unsigned int vector = FIELD_GET(QEDR_HANDLE_VECTOR, handle);
	struct ib_event event = { .event = IB_EVENT_CQ_ERR };
	unsigned long flags;
	struct qedr_cq *cq;

	if (vector >= dev->ibdev.num_comp_vectors)
		return false;

	cq = qedr_cnq_lock_cq(&dev->cnqs[vector], handle, &flags);
	if (!cq)
		return false;

	if (!cq->ibcq.uobject)
		ibdev_err_ratelimited(&dev->ibdev, "CQ %u overflowed or failed\n",
				      cq->id);
	event.element.cq = &cq->ibcq;
	qedr_event_deliver(dev, &event, cq->id, cq->ibcq.event_handler,
			   cq->ibcq.cq_context);
	spin_unlock_irqrestore(&cq->handler_lock, flags);
	return true;
}

static u16 qedr_cnq_status_id(const struct qedr_cnq *cnq)
{
	return cnq->dev->ops->rdma_get_start_sb(cnq->dev->cdev) + cnq->vector;
}

static void qedr_cnq_free_memory(struct qedr_cnq *cnq)
{
	qedr_mem_release(cnq->dev, &cnq->status_mem, cnq->dev->fw_owned);
	qedr_mem_release(cnq->dev, &cnq->ring.mem, cnq->dev->fw_owned);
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

	spin_lock_init(&cnq->lock);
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
	err = request_threaded_irq(cnq->irq, qedr_cnq_interrupt, qedr_cnq_thread, 0,
				   cnq->name, cnq);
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

/* Firmware starts again at the top of the ring. The vector stays as it is. */
int qedr_cnq_restart(struct qedr_cnq *cnq)
{
	struct qedr_dev *dev = cnq->dev;
	int err;

	disable_irq(cnq->irq);
	qedr_cnq_release_status(cnq);
	qedr_ring_rewind(&cnq->ring);
	cnq->consumed = 0;
	cnq->produced = 0;
	err = dev->ops->common->sb_init(dev->cdev, &cnq->status, cnq->status_mem.pages->cpu,
					cnq->status_mem.pages->bus, qedr_cnq_status_id(cnq),
					QED_SB_TYPE_CNQ);
	enable_irq(cnq->irq);
	return err;
}

static u32 qedr_qp_index(const struct qedr_qp *qp)
{
	return FIELD_GET(QEDR_HANDLE_INDEX, qp->handle);
}

/*
 * Any context. A kernel QP is moved to the error state from a worker, with the
 * command that its owner's drain would send. Users can fail any number of QPs
 * at once, so theirs follow at the next verb.
 */
void qedr_qp_fail(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);

	if (test_and_set_bit(QEDR_QP_FAILED, &qp->flags))
		return;
	if (qedr_qp_is_kernel(qp))
		queue_delayed_work(dev->wq, &qp->fail_work, 0);
	else if (qp->ibqp.srq)
		queue_delayed_work(dev->wq, &qp->grace_work, QEDR_FLUSH_GRACE);
}

/* Gives the QP its handle. */
int qedr_event_add_qp(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	u32 index;

	spin_lock_init(&qp->handler_lock);
	if (xa_alloc_irq(&dev->qp_handles, &index, NULL,
			 XA_LIMIT(0, QEDR_HANDLE_INDEX), GFP_KERNEL))
		return -ENOMEM;
	qp->handle = qedr_new_handle(dev, index);
	return 0;
}

/* From here on the QP gets events, and an abort cannot miss it. */
void qedr_event_publish_qp(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);

	xa_store_irq(&dev->qp_handles, qedr_qp_index(qp), qp, GFP_KERNEL);
	if (qedr_is_aborted(dev))
		qedr_qp_fail(qp);
}

/* Waits for an event that is being delivered. */
void qedr_event_sync_qp(struct qedr_qp *qp)
{
	qedr_event_wait_for_handler(&qp->handler_lock);
}

/* On return the QP's event handler is not running, and will not. */
void qedr_event_remove_qp(struct qedr_qp *qp)
{
	xa_erase_irq(&to_qedr_dev(qp->ibqp.device)->qp_handles,
		     qedr_qp_index(qp));
	qedr_event_sync_qp(qp);
}

static struct qedr_qp *qedr_event_lock_qp(struct qedr_dev *dev, u64 handle,
					  unsigned long *flags)
{
	struct qedr_qp *qp;

	xa_lock_irqsave(&dev->qp_handles, *flags);
	qp = xa_load(&dev->qp_handles, FIELD_GET(QEDR_HANDLE_INDEX, handle));
	if (qp && qp->handle != handle)
		qp = NULL;
	qedr_event_hand_over(&dev->qp_handles, qp ? &qp->handler_lock : NULL, *flags);
	return qp;
}

static void qedr_qp_deliver(struct qedr_dev *dev, struct qedr_qp *qp,
			    enum ib_event_type type)
{
	struct ib_event event = { .event = type, .element.qp = &qp->ibqp };
	bool error = type == IB_EVENT_QP_FATAL || type == IB_EVENT_QP_REQ_ERR ||
		     type == IB_EVENT_QP_ACCESS_ERR;

	lockdep_assert_held(&qp->handler_lock);

	/* Firmware may or may not send this one, so software does too. */
	if (type == IB_EVENT_QP_LAST_WQE_REACHED &&
	    test_and_set_bit(QEDR_QP_LAST_WQE, &qp->flags))
		return;

	if (error && qedr_qp_is_kernel(qp))
		ibdev_warn_ratelimited(&dev->ibdev, "QP %u, peer [%pI6c]:%u: %s\n",
				       qp->ibqp.qp_num, &qp->peer, qp->peer_port,
				       ib_event_msg(type));
	qedr_event_deliver(dev, &event, qp->ibqp.qp_num, qp->ibqp.event_handler,
			   qp->ibqp.qp_context);
}

void qedr_event_raise_qp(struct qedr_qp *qp, enum ib_event_type type)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	unsigned long flags;

	if (!qedr_event_lock_qp(dev, qp->handle, &flags))
		return;
	qedr_qp_deliver(dev, qp, type);
	spin_unlock_irqrestore(&qp->handler_lock, flags);
}

static bool qedr_qp_event(struct qedr_dev *dev, u64 handle,
			  struct qedr_event_info info)
{
	unsigned long flags;
	struct qedr_qp *qp;
	bool offloaded;

	qp = qedr_event_lock_qp(dev, handle, &flags);
	if (!qp)
		return false;

	/* Firmware may still report on a QP that has been reset. */
	offloaded = READ_ONCE(qp->offloaded);
	if (offloaded) {
		if (info.fatal)
			qedr_qp_fail(qp);
		qedr_qp_deliver(dev, qp, info.qp_event);
	}
	spin_unlock_irqrestore(&qp->handler_lock, flags);
	return offloaded;
}

int qedr_event_add_srq(struct qedr_srq *srq)
{
	struct qedr_dev *dev = to_qedr_dev(srq->ibsrq.device);
	int err;

	spin_lock_init(&srq->handler_lock);
	xa_lock_irq(&dev->srqs);
	/* qed hands out the lowest free id, so the first SRQ shows the base. */
	if (srq->ibsrq.srq_type == IB_SRQT_BASIC)
		dev->first_srq_id = min(dev->first_srq_id, srq->id);
	err = __xa_insert(&dev->srqs, srq->id, srq, GFP_KERNEL);
	xa_unlock_irq(&dev->srqs);
	return err;
}

/* Must come before the id is freed. */
void qedr_event_remove_srq(struct qedr_srq *srq)
{
	xa_erase_irq(&to_qedr_dev(srq->ibsrq.device)->srqs, srq->id);
	qedr_event_wait_for_handler(&srq->handler_lock);
}

static bool qedr_srq_event(struct qedr_dev *dev, u16 id,
			   struct qedr_event_info info)
{
	struct ib_event event = { .event = IB_EVENT_SRQ_LIMIT_REACHED };
	struct qedr_srq *srq;
	unsigned long flags;

	xa_lock_irqsave(&dev->srqs, flags);
	/* On iWARP, qed counts from the first ordinary SRQ here, and only here. */
	srq = xa_load(&dev->srqs, dev->iwarp ? id + dev->first_srq_id : id);
	qedr_event_hand_over(&dev->srqs, srq ? &srq->handler_lock : NULL, flags);
	if (!srq)
		return false;

	if (info.srq_limit) {
		WRITE_ONCE(srq->limit, 0);
		event.element.srq = &srq->ibsrq;
		qedr_event_deliver(dev, &event, srq->id, srq->ibsrq.event_handler,
				   srq->ibsrq.srq_context);
	} else {
		/* An empty SRQ still works, and verbs have no event for it. */
		atomic64_inc(&dev->counters.srq_empty);
	}
	spin_unlock_irqrestore(&srq->handler_lock, flags);
	return true;
}

/* Runs in the tasklet that completes commands, so it must not issue any. */
void qedr_event_from_firmware(void *context, u8 code, void *handle)
{
	struct qedr_dev *dev = context;
	struct qedr_event_info info = qedr_event_decode(code, dev->iwarp);
	bool found = false;

	/* For an SRQ, there are only two bytes behind the pointer. */
	if (info.targets & QEDR_EVENT_ON_SRQ)
		found = qedr_srq_event(dev, *(u16 *)handle, info);
	if (info.targets & QEDR_EVENT_ON_CQ)
		found = qedr_cnq_raise_error(dev, get_unaligned_le64(handle));
	if (info.targets & QEDR_EVENT_ON_QP && !found)
		found = qedr_qp_event(dev, get_unaligned_le64(handle), info);

	if (!found) {
		atomic64_inc(&dev->counters.stale_events);
		ibdev_dbg(&dev->ibdev, "event %u names no live object\n", code);
	}
}

/* Tells consumers that the device is lost, and fails the kernel's QPs. */
void qedr_event_abort(struct qedr_dev *dev)
{
	struct ib_event event = { .event = IB_EVENT_DEVICE_FATAL };
	unsigned long index;
	struct qedr_qp *qp;

	/* The core queues the event, and flushes that queue as it unregisters. */
	if (ib_device_try_get(&dev->ibdev)) {
		qedr_event_deliver(dev, &event, 0, NULL, NULL);
		ib_dispatch_event(&event);
		/* The netdev may still be up, so the core has seen no change. */
		if (qedr_is_dead(dev)) {
			event.event = IB_EVENT_PORT_ERR;
			event.element.port_num = QEDR_PORT;
			ib_dispatch_event(&event);
		}
		ib_device_put(&dev->ibdev);
	}

	guard(spinlock_irq)(&dev->qp_handles.xa_lock);
	xa_for_each(&dev->qp_handles, index, qp) {
		if (!qedr_qp_is_kernel(qp))
			continue;
		set_bit(QEDR_QP_FAILED, &qp->flags);
		mod_delayed_work(dev->wq, &qp->fail_work, 0);
	}
}

/* Whether any kernel QP has requests whose completions nobody has polled */
bool qedr_event_work_outstanding(struct qedr_dev *dev)
{
	unsigned long index;
	struct qedr_qp *qp;

	guard(spinlock_irq)(&dev->qp_handles.xa_lock);
	xa_for_each(&dev->qp_handles, index, qp)
		if (READ_ONCE(qp->sq.posted) != READ_ONCE(qp->sq.done) ||
		    READ_ONCE(qp->rq.posted) != READ_ONCE(qp->rq.done))
			return true;
	return false;
}
