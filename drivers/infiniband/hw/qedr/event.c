// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/unaligned.h>

#include "cnq.h"
#include "event.h"
#include "flush.h"
#include "trace.h"

u64 qedr_new_handle(struct qedr_dev *dev, u32 index)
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

/* The caller holds the lock of the table in which it found the object. */
void qedr_event_deliver(struct qedr_dev *dev, struct ib_event *event, u32 object,
			void (*handler)(struct ib_event *, void *),
			void *context)
{
	event->device = &dev->ibdev;
	atomic64_inc(&dev->counters.events[event->event]);
	trace_qedr_event(event, object);
	if (handler)
		handler(event, context);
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
	if (READ_ONCE(dev->aborted))
		qedr_qp_fail(qp);
}

/* Waits for an event that is being delivered. */
void qedr_event_sync_qp(struct qedr_qp *qp)
{
	guard(spinlock_irq)(&to_qedr_dev(qp->ibqp.device)->qp_handles.xa_lock);
}

/* On return the QP's event handler is not running, and will not. */
void qedr_event_remove_qp(struct qedr_qp *qp)
{
	xa_erase_irq(&to_qedr_dev(qp->ibqp.device)->qp_handles,
		     qedr_qp_index(qp));
}

static void qedr_qp_deliver(struct qedr_dev *dev, struct qedr_qp *qp,
			    enum ib_event_type type)
{
	struct ib_event event = { .event = type, .element.qp = &qp->ibqp };
	bool error = type == IB_EVENT_QP_FATAL || type == IB_EVENT_QP_REQ_ERR ||
		     type == IB_EVENT_QP_ACCESS_ERR;

	lockdep_assert_held(&dev->qp_handles.xa_lock);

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

	guard(spinlock_irqsave)(&dev->qp_handles.xa_lock);
	if (xa_load(&dev->qp_handles, qedr_qp_index(qp)) == qp)
		qedr_qp_deliver(dev, qp, type);
}

static bool qedr_qp_event(struct qedr_dev *dev, u64 handle,
			  struct qedr_event_info info)
{
	struct qedr_qp *qp;

	guard(spinlock_irqsave)(&dev->qp_handles.xa_lock);
	qp = xa_load(&dev->qp_handles, FIELD_GET(QEDR_HANDLE_INDEX, handle));
	/* Firmware may still report on a QP that has been reset. */
	if (!qp || qp->handle != handle || !READ_ONCE(qp->offloaded))
		return false;

	if (info.fatal)
		qedr_qp_fail(qp);
	qedr_qp_deliver(dev, qp, info.qp_event);
	return true;
}

int qedr_event_add_srq(struct qedr_srq *srq)
{
	struct qedr_dev *dev = to_qedr_dev(srq->ibsrq.device);
	int err;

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
}

static bool qedr_srq_event(struct qedr_dev *dev, u16 id,
			   struct qedr_event_info info)
{
	struct ib_event event = { .event = IB_EVENT_SRQ_LIMIT_REACHED };
	struct qedr_srq *srq;

	guard(spinlock_irqsave)(&dev->srqs.xa_lock);
	/* On iWARP, qed counts from the first ordinary SRQ here, and only here. */
	srq = xa_load(&dev->srqs, dev->iwarp ? id + dev->first_srq_id : id);
	if (!srq)
		return false;

	/* An empty SRQ still works, and verbs have no event for it. */
	if (!info.srq_limit) {
		atomic64_inc(&dev->counters.srq_empty);
		return true;
	}

	WRITE_ONCE(srq->limit, 0);
	event.element.srq = &srq->ibsrq;
	qedr_event_deliver(dev, &event, srq->id, srq->ibsrq.event_handler,
			   srq->ibsrq.srq_context);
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
		if (READ_ONCE(dev->dead)) {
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
