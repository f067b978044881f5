// SPDX-License-Identifier: GPL-2.0
/*
 * Disabled work is on no list, so the back link of its list entry is free to count how
 * often it has been disabled. An odd value is such a count, since no link is odd. The
 * count thus needs no memory, and ends with the work or at its next INIT_WORK().
 */
#ifdef QEDR_COMPAT_WORK_H
#include <linux/spinlock.h>

/* Makes one step of testing a count and queueing, and of cancelling and setting one. */
static DEFINE_RAW_SPINLOCK(qedr_work_lock);

static unsigned long qedr_work_disables(struct work_struct *work)
{
	/* While the work is enabled, the workqueue may change the link, but never to odd. */
	unsigned long link = (unsigned long)READ_ONCE(work->entry.prev);

	return link & 1 ? link >> 1 : 0;
}

static void qedr_work_set_disables(struct work_struct *work, unsigned long count)
{
	WRITE_ONCE(work->entry.prev, count ? (void *)(count << 1 | 1) : &work->entry);
}

bool qedr_compat_queue_work(struct workqueue_struct *wq, struct work_struct *work)
{
	unsigned long flags;
	bool queued;

	raw_spin_lock_irqsave(&qedr_work_lock, flags);
	queued = !qedr_work_disables(work) && queue_work_on(WORK_CPU_UNBOUND, wq, work);
	raw_spin_unlock_irqrestore(&qedr_work_lock, flags);
	return queued;
}

bool qedr_compat_queue_delayed_work(struct workqueue_struct *wq, struct delayed_work *dwork,
				    unsigned long delay)
{
	unsigned long flags;
	bool queued;

	raw_spin_lock_irqsave(&qedr_work_lock, flags);
	queued = !qedr_work_disables(&dwork->work) &&
		 queue_delayed_work_on(WORK_CPU_UNBOUND, wq, dwork, delay);
	raw_spin_unlock_irqrestore(&qedr_work_lock, flags);
	return queued;
}

bool qedr_compat_mod_delayed_work(struct workqueue_struct *wq, struct delayed_work *dwork,
				  unsigned long delay)
{
	unsigned long flags;
	bool was_pending;

	raw_spin_lock_irqsave(&qedr_work_lock, flags);
	was_pending = !qedr_work_disables(&dwork->work) &&
		      mod_delayed_work_on(WORK_CPU_UNBOUND, wq, dwork, delay);
	raw_spin_unlock_irqrestore(&qedr_work_lock, flags);
	return was_pending;
}

bool qedr_compat_disable_work(struct work_struct *work, bool delayed, bool wait)
{
	unsigned long flags;
	bool was_pending;

	raw_spin_lock_irqsave(&qedr_work_lock, flags);
	was_pending = delayed ? cancel_delayed_work(to_delayed_work(work)) : cancel_work(work);
	qedr_work_set_disables(work, qedr_work_disables(work) + 1);
	raw_spin_unlock_irqrestore(&qedr_work_lock, flags);

	if (wait)
		flush_work(work);
	return was_pending;
}

bool qedr_compat_enable_work(struct work_struct *work)
{
	unsigned long flags, count;

	raw_spin_lock_irqsave(&qedr_work_lock, flags);
	count = qedr_work_disables(work);
	if (!WARN_ON_ONCE(!count))
		qedr_work_set_disables(work, --count);
	raw_spin_unlock_irqrestore(&qedr_work_lock, flags);
	return !count;
}
#endif
