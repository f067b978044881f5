// SPDX-License-Identifier: GPL-2.0
/* Loads only if compat/work.c disables work as a later kernel does. */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/module.h>

static struct delayed_work item;
static DECLARE_COMPLETION(started);
static atomic_t runs;
static int failures;

#define EXPECT(condition)							\
	do {									\
		if (!(condition)) {						\
			pr_info("%s: expected %s\n", __func__, #condition);	\
			failures++;						\
		}								\
	} while (0)

static void count(struct work_struct *work)
{
	atomic_inc(&runs);
}

static void queue_again(struct work_struct *work)
{
	complete(&started);
	msleep(20);
	queue_work(system_unbound_wq, work);
}

static void disabled_work_is_not_queued(void)
{
	INIT_DELAYED_WORK(&item, count);
	EXPECT(queue_delayed_work(system_unbound_wq, &item, 3600 * HZ));
	EXPECT(disable_delayed_work(&item));
	EXPECT(!queue_delayed_work(system_unbound_wq, &item, 0));
	EXPECT(!queue_work(system_unbound_wq, &item.work));
	mod_delayed_work(system_unbound_wq, &item, 0);
	flush_delayed_work(&item);
	EXPECT(atomic_read(&runs) == 0);
}

static void each_disable_needs_an_enable(void)
{
	INIT_DELAYED_WORK(&item, count);
	atomic_set(&runs, 0);
	disable_delayed_work(&item);
	disable_delayed_work_sync(&item);
	EXPECT(!enable_delayed_work(&item));
	EXPECT(!queue_delayed_work(system_unbound_wq, &item, 0));
	EXPECT(enable_delayed_work(&item));
	EXPECT(queue_delayed_work(system_unbound_wq, &item, 0));
	flush_delayed_work(&item);
	EXPECT(atomic_read(&runs) == 1);
}

static void running_work_is_waited_for(void)
{
	INIT_WORK(&item.work, queue_again);
	queue_work(system_unbound_wq, &item.work);
	wait_for_completion(&started);
	disable_work_sync(&item.work);
	EXPECT(!work_busy(&item.work));
	cancel_work_sync(&item.work);
}

static int __init test_init(void)
{
	disabled_work_is_not_queued();
	each_disable_needs_an_enable();
	running_work_is_waited_for();
	return failures ? -EINVAL : 0;
}
module_init(test_init);

MODULE_DESCRIPTION("Tests of qedr's stand-in for disable_work()");
MODULE_LICENSE("GPL");
