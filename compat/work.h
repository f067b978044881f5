/* SPDX-License-Identifier: GPL-2.0 */
/* Work that can be disabled. Cancelling would not do, since it lets the work be queued again. */
#ifndef QEDR_COMPAT_WORK_H
#define QEDR_COMPAT_WORK_H

#include <linux/workqueue.h>

bool qedr_compat_queue_work(struct workqueue_struct *wq, struct work_struct *work);
bool qedr_compat_queue_delayed_work(struct workqueue_struct *wq, struct delayed_work *dwork,
				    unsigned long delay);
bool qedr_compat_mod_delayed_work(struct workqueue_struct *wq, struct delayed_work *dwork,
				  unsigned long delay);
bool qedr_compat_disable_work(struct work_struct *work, bool delayed, bool wait);
bool qedr_compat_enable_work(struct work_struct *work);

#define queue_work qedr_compat_queue_work
#define queue_delayed_work qedr_compat_queue_delayed_work
#define mod_delayed_work qedr_compat_mod_delayed_work
#define schedule_work(item) queue_work(system_wq, item)
#define schedule_delayed_work(item, delay) queue_delayed_work(system_wq, item, delay)

#define disable_work(item) qedr_compat_disable_work(item, false, false)
#define disable_work_sync(item) qedr_compat_disable_work(item, false, true)
#define disable_delayed_work(item) qedr_compat_disable_work(&(item)->work, true, false)
#define disable_delayed_work_sync(item) qedr_compat_disable_work(&(item)->work, true, true)
#define enable_work qedr_compat_enable_work
#define enable_delayed_work(item) qedr_compat_enable_work(&(item)->work)

#endif
