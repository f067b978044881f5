// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * RDMA for QLogic and Marvell FastLinQ adapters: attaching through qede.
 *
 * Registering a RoCE device takes RTNL. qede adds a device under its own lock,
 * and in a recovery takes that lock and removes the device under RTNL. So a
 * worker registers the device, and removal waits for that worker only once it
 * is past RTNL. Before that, removal cancels the registration instead.
 */
#include <linux/etherdevice.h>
#include <linux/module.h>
#include <linux/qed/qede_rdma.h>

#include "cmd.h"
#include "verbs.h"

enum qedr_registration_state {
	QEDR_REGISTRATION_PENDING,
	QEDR_REGISTRATION_COMMITTED,
	QEDR_REGISTRATION_CANCELLED,
};

/**
 * struct qedr_function - a device, from qede's add to its remove
 * @link: in qedr_functions
 * @ref: the last reference frees @dev too
 * @dev: the device
 * @register_work: registers it
 * @state: see enum qedr_registration_state
 * @finished: completed when @err is known
 * @err: how registration ended
 * @lock: held to stop the device, which can take a minute
 * @stopped: it has been stopped
 */
struct qedr_function {
	struct list_head link;
	struct kref ref;
	struct qedr_dev *dev;
	struct work_struct register_work;
	int state;
	struct completion finished;
	int err;
	struct mutex lock; /* for @stopped */
	bool stopped;
};

static LIST_HEAD(qedr_functions);
static DEFINE_SPINLOCK(qedr_functions_lock);

/* Ordered, so that devices are numbered as qede added them. */
static struct workqueue_struct *qedr_registration_wq;

static void qedr_function_release(struct kref *ref)
{
	struct qedr_function *function = container_of(ref, typeof(*function), ref);

	qedr_device_free(function->dev);
	mutex_destroy(&function->lock);
	kfree(function);
}

static void qedr_function_put(struct qedr_function *function)
{
	kref_put(&function->ref, qedr_function_release);
}

/* The first decision stands. Returns whether that is to go on registering. */
static bool qedr_registration_decide(struct qedr_function *function, int state)
{
	cmpxchg(&function->state, QEDR_REGISTRATION_PENDING, state);
	return READ_ONCE(function->state) == QEDR_REGISTRATION_COMMITTED;
}

/*
 * The core calls this after it has built the GID table, before any client, and
 * again after each move to another namespace.
 */
static int qedr_enable_driver(struct ib_device *ibdev)
{
	return qedr_registration_decide(to_qedr_dev(ibdev)->function,
					QEDR_REGISTRATION_COMMITTED) ? 0 : -ENODEV;
}

static const struct ib_device_ops qedr_registration_ops = {
	.enable_driver = qedr_enable_driver,
};

/*
 * Compares the netdev with what the device was last told, so it does not matter
 * how many changes there were, or when. Enabled while the device is registered.
 */
static void qedr_netdev_work(struct work_struct *work)
{
	struct qedr_dev *dev = container_of(work, struct qedr_dev, netdev_work.work);
	u8 mac[ETH_ALEN] __aligned(2);
	bool new_mac;

	/* We may not take RTNL. A change that overlaps this runs the worker again. */
	data_race(memcpy(mac, dev->ndev->dev_addr, ETH_ALEN));
	new_mac = !ether_addr_equal(dev->mac, mac);
	scoped_guard(spinlock, &dev->port_lock)
		ether_addr_copy(dev->mac, mac);

	if (dev->transport->follow_netdev(dev, new_mac)) {
		disable_delayed_work(&dev->netdev_work);
		queue_work(system_long_wq, &dev->failure_work);
	}
}

static void qedr_netdev_changed(struct qedr_dev *dev)
{
	mod_delayed_work(system_long_wq, &dev->netdev_work, 0);
}

/* Also catches up with whatever changed while the device was starting. */
static void qedr_netdev_follow(struct qedr_dev *dev)
{
	enable_delayed_work(&dev->netdev_work);
	qedr_netdev_changed(dev);
}

static void qedr_netdev_unfollow(struct qedr_dev *dev)
{
	lockdep_assert_held(&dev->function->lock);
	disable_delayed_work_sync(&dev->netdev_work);
	if (dev->transport->unfollow_netdev)
		dev->transport->unfollow_netdev(dev);
}

/* May be repeated. On return the device makes no more calls to qed. */
static void qedr_function_stop(struct qedr_function *function)
{
	struct qedr_dev *dev = function->dev;

	guard(mutex)(&function->lock);
	if (function->stopped)
		return;

	if (qedr_registration_decide(function, QEDR_REGISTRATION_CANCELLED)) {
		wait_for_completion(&function->finished);
		if (!function->err) {
			qedr_netdev_unfollow(dev);
			qedr_device_unregister(dev);
		}
	}
	qedr_device_stop(dev);
	WRITE_ONCE(function->stopped, true);
}

static void qedr_failure_work(struct work_struct *work)
{
	struct qedr_dev *dev = container_of(work, struct qedr_dev, failure_work);

	qedr_function_stop(dev->function);
}

static void qedr_register_work(struct work_struct *work)
{
	struct qedr_function *function =
		container_of(work, struct qedr_function, register_work);
	struct qedr_dev *dev = function->dev;
	int err = -ENODEV;

	if (READ_ONCE(function->state) == QEDR_REGISTRATION_PENDING)
		err = ib_register_device(&dev->ibdev, "qedr%d", &dev->pdev->dev);
	if (!err)
		qedr_netdev_follow(dev);
	function->err = err;
	complete(&function->finished);

	if (err && READ_ONCE(function->state) != QEDR_REGISTRATION_CANCELLED) {
		dev_err(&dev->pdev->dev, "cannot register for RDMA: %pe\n",
			ERR_PTR(err));
		qedr_function_stop(function);
	}
	qedr_function_put(function);
}

static struct qedr_function *qedr_function_alloc(struct qed_dev *cdev,
						 struct pci_dev *pdev,
						 struct net_device *ndev)
{
	struct qedr_function *function = kzalloc_obj(*function);

	if (!function)
		return NULL;
	function->dev = qedr_device_alloc(cdev, pdev, ndev);
	if (!function->dev) {
		kfree(function);
		return NULL;
	}

	kref_init(&function->ref);
	mutex_init(&function->lock);
	init_completion(&function->finished);
	INIT_WORK(&function->register_work, qedr_register_work);
	INIT_WORK(&function->dev->failure_work, qedr_failure_work);
	INIT_DELAYED_WORK(&function->dev->netdev_work, qedr_netdev_work);
	disable_delayed_work(&function->dev->netdev_work);
	function->dev->function = function;
	return function;
}

static struct qedr_dev *qedr_add(struct qed_dev *cdev, struct pci_dev *pdev,
				 struct net_device *ndev)
{
	struct qedr_function *function;
	struct qedr_dev *dev;

	if (!cdev) {
		dev_err(&pdev->dev,
			"cannot start RDMA: the adapter has not recovered\n");
		return NULL;
	}

	function = qedr_function_alloc(cdev, pdev, ndev);
	if (!function) {
		dev_err(&pdev->dev, "cannot start RDMA: no memory\n");
		return NULL;
	}

	dev = function->dev;
	dev->transport = dev->iwarp ? &qedr_iwarp_transport : &qedr_roce_transport;
	if (qedr_device_start(dev)) {
		qedr_device_stop(dev);
		qedr_function_put(function);
		return NULL;
	}

	ib_set_device_ops(&dev->ibdev, &qedr_registration_ops);
	scoped_guard(spinlock, &qedr_functions_lock)
		list_add_tail(&function->link, &qedr_functions);

	kref_get(&function->ref);
	queue_work(qedr_registration_wq, &function->register_work);
	return dev;
}

/* A recovery and an unload can both remove a device, so @dev may be stale. */
static struct qedr_function *qedr_function_unlink(struct qedr_dev *dev)
{
	struct qedr_function *function;

	guard(spinlock)(&qedr_functions_lock);
	list_for_each_entry(function, &qedr_functions, link) {
		if (function->dev == dev) {
			list_del(&function->link);
			return function;
		}
	}
	return NULL;
}

static void qedr_remove(struct qedr_dev *dev)
{
	struct qedr_function *function = qedr_function_unlink(dev);

	if (!function)
		return;
	qedr_function_stop(function);
	disable_work_sync(&dev->failure_work);
	qedr_function_put(function);
}

static struct qedr_driver qedr_driver = {
	.name = KBUILD_MODNAME,
	.remove = qedr_remove,
	.add = qedr_add,
};

/*
 * qede has notifications too, but drops those that come while a device is being
 * added. Port events are the core's business; it follows the netdev by itself.
 */
static int qedr_netdev_event(struct notifier_block *notifier,
			     unsigned long event, void *info)
{
	struct net_device *ndev = netdev_notifier_info_to_dev(info);
	struct qedr_function *function;

	if (event != NETDEV_REGISTER && event != NETDEV_CHANGENAME &&
	    event != NETDEV_CHANGEADDR && event != NETDEV_CHANGEMTU)
		return NOTIFY_DONE;

	guard(spinlock)(&qedr_functions_lock);
	list_for_each_entry(function, &qedr_functions, link)
		if (function->dev->ndev == ndev)
			qedr_netdev_changed(function->dev);
	return NOTIFY_DONE;
}

static struct notifier_block qedr_netdev_notifier = {
	.notifier_call = qedr_netdev_event,
};

static int __init qedr_init(void)
{
	int err;

	qedr_registration_wq = alloc_ordered_workqueue("qedr-register", 0);
	if (!qedr_registration_wq)
		return -ENOMEM;
	qedr_cmd_module_init();

	/*
	 * This takes RTNL, and so outwaits a recovery, in the middle of which
	 * qede would add a device whose qed is being freed.
	 */
	err = register_netdevice_notifier(&qedr_netdev_notifier);
	if (err)
		goto err_cmd_exit;
	err = qede_rdma_register_driver(&qedr_driver);
	if (err)
		goto err_unregister_notifier;

	/* Whoever loads the module expects to find the devices afterwards. */
	flush_workqueue(qedr_registration_wq);
	return 0;

err_unregister_notifier:
	unregister_netdevice_notifier(&qedr_netdev_notifier);
err_cmd_exit:
	qedr_cmd_module_exit();
	destroy_workqueue(qedr_registration_wq);
	return err;
}

static struct qedr_function *qedr_function_get_running(void)
{
	struct qedr_function *function;

	guard(spinlock)(&qedr_functions_lock);
	list_for_each_entry(function, &qedr_functions, link) {
		if (!READ_ONCE(function->stopped)) {
			kref_get(&function->ref);
			return function;
		}
	}
	return NULL;
}

static void __exit qedr_exit(void)
{
	struct qedr_function *function;

	/* qede would stop them under a lock that every port's recovery needs. */
	while ((function = qedr_function_get_running())) {
		qedr_function_stop(function);
		qedr_function_put(function);
	}

	qede_rdma_unregister_driver(&qedr_driver);
	unregister_netdevice_notifier(&qedr_netdev_notifier);
	destroy_workqueue(qedr_registration_wq);
	qedr_cmd_module_exit();
}

module_init(qedr_init);
module_exit(qedr_exit);

MODULE_DESCRIPTION("QLogic FastLinQ RoCE and iWARP driver");
MODULE_LICENSE("Dual BSD/GPL");
