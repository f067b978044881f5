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
#include "device.h"
#include "gsi.h"

/* What qede holds on to. It outlives the device, which a restart replaces. */
struct qedr_function {
	struct list_head link;
	struct qed_dev *cdev;
	struct pci_dev *pdev;
	struct net_device *ndev;
	struct qedr_dev *dev;
	bool stuck;	/* firmware did not stop, so must not be started again */
};

enum qedr_registration_state {
	QEDR_REGISTRATION_PENDING,
	QEDR_REGISTRATION_COMMITTED,
	QEDR_REGISTRATION_CANCELLED,
};

/* The function and the worker each have a reference; the last frees @dev. */
struct qedr_registration {
	struct kref ref;
	struct work_struct work;
	struct completion finished;
	struct qedr_dev *dev;
	int state;
	int err;
};

static LIST_HEAD(qedr_functions);
static DEFINE_MUTEX(qedr_functions_lock);

/* Ordered, so that devices are numbered as qede added them. */
static struct workqueue_struct *qedr_registration_wq;

static void qedr_registration_release(struct kref *ref)
{
	struct qedr_registration *reg = container_of(ref, typeof(*reg), ref);

	qedr_device_free(reg->dev);
	kfree(reg);
}

/* Returns the state that the registration was in. */
static int qedr_registration_decide(struct qedr_registration *reg, int state)
{
	return cmpxchg(&reg->state, QEDR_REGISTRATION_PENDING, state);
}

/* The core calls this after it has built the GID table, before any client. */
static int qedr_enable_driver(struct ib_device *ibdev)
{
	struct qedr_registration *reg = to_qedr_dev(ibdev)->registration;
	int was = qedr_registration_decide(reg, QEDR_REGISTRATION_COMMITTED);

	return was == QEDR_REGISTRATION_PENDING ? 0 : -ENODEV;
}

static const struct ib_device_ops qedr_registration_ops = {
	.enable_driver = qedr_enable_driver,
};

static void qedr_function_stop(struct qedr_function *function)
{
	struct qedr_dev *dev = function->dev;
	struct qedr_registration *reg;

	lockdep_assert_held(&qedr_functions_lock);
	if (!dev)
		return;

	reg = dev->registration;
	if (qedr_registration_decide(reg, QEDR_REGISTRATION_CANCELLED) ==
	    QEDR_REGISTRATION_COMMITTED) {
		wait_for_completion(&reg->finished);
		if (!reg->err)
			qedr_device_unregister(dev);
	}
	qedr_device_stop(dev);
	function->stuck = !dev->reset;
	function->dev = NULL;
	kref_put(&reg->ref, qedr_registration_release);
}

static void qedr_registration_failed(struct qedr_dev *dev, int err)
{
	struct qedr_function *function;

	guard(mutex)(&qedr_functions_lock);
	list_for_each_entry(function, &qedr_functions, link) {
		if (function->dev != dev)
			continue;
		dev_err(&dev->pdev->dev, "cannot register for RDMA: %pe\n",
			ERR_PTR(err));
		qedr_function_stop(function);
	}
}

static void qedr_registration_work(struct work_struct *work)
{
	struct qedr_registration *reg = container_of(work, typeof(*reg), work);
	struct qedr_dev *dev = reg->dev;

	reg->err = -ENODEV;
	if (READ_ONCE(reg->state) == QEDR_REGISTRATION_PENDING)
		reg->err = ib_register_device(&dev->ibdev, "qedr%d",
					      &dev->pdev->dev);
	complete(&reg->finished);

	if (reg->err)
		qedr_registration_failed(dev, reg->err);
	kref_put(&reg->ref, qedr_registration_release);
}

static int qedr_function_start(struct qedr_function *function)
{
	struct qedr_registration *reg;
	struct qedr_dev *dev;
	int err;

	lockdep_assert_held(&qedr_functions_lock);
	if (function->stuck)
		return -EBUSY;

	reg = kzalloc_obj(*reg);
	if (!reg)
		return -ENOMEM;

	dev = qedr_device_alloc(function->cdev, function->pdev, function->ndev);
	if (!dev) {
		kfree(reg);
		return -ENOMEM;
	}

	kref_init(&reg->ref);
	INIT_WORK(&reg->work, qedr_registration_work);
	init_completion(&reg->finished);
	reg->dev = dev;
	dev->registration = reg;
	function->dev = dev;

	err = qedr_device_start(dev);
	if (err) {
		qedr_function_stop(function);
		return err;
	}

	ib_set_device_ops(&dev->ibdev, &qedr_registration_ops);
	kref_get(&reg->ref);
	queue_work(qedr_registration_wq, &reg->work);
	return 0;
}

/* qede only stores this pointer, although its type says that it is a device. */
static struct qedr_dev *qedr_cookie(struct qedr_function *function)
{
	return (struct qedr_dev *)function;
}

/* qede goes on using a cookie after removal, so none is trusted. */
static struct qedr_function *qedr_function_find(struct qedr_dev *cookie)
{
	struct qedr_function *function;

	lockdep_assert_held(&qedr_functions_lock);
	list_for_each_entry(function, &qedr_functions, link)
		if (qedr_cookie(function) == cookie)
			return function;
	return NULL;
}

static struct qedr_dev *qedr_add(struct qed_dev *cdev, struct pci_dev *pdev,
				 struct net_device *ndev)
{
	struct qedr_function *function = kzalloc_obj(*function);

	if (!function)
		return NULL;
	function->cdev = cdev;
	function->pdev = pdev;
	function->ndev = ndev;

	guard(mutex)(&qedr_functions_lock);
	if (qedr_function_start(function)) {
		kfree(function);
		return NULL;
	}
	list_add_tail(&function->link, &qedr_functions);
	return qedr_cookie(function);
}

static void qedr_remove(struct qedr_dev *cookie)
{
	struct qedr_function *function;

	guard(mutex)(&qedr_functions_lock);
	function = qedr_function_find(cookie);
	if (!function)
		return;

	qedr_function_stop(function);
	list_del(&function->link);
	kfree(function);
}

/*
 * qed fixes iWARP's MAC address and segment size when RDMA starts. With another
 * address or a smaller MTU nothing would work, so that is worth a restart. A
 * larger MTU is not worth anybody's connections.
 */
static void qedr_iwarp_follow_netdev(struct qedr_function *function)
{
	struct qedr_dev *dev = function->dev;
	unsigned int mtu = READ_ONCE(function->ndev->mtu);

	if (ether_addr_equal(dev->mac, function->ndev->dev_addr)) {
		if (mtu == dev->mtu)
			return;
		if (mtu > dev->mtu && qedr_device_in_use(dev)) {
			dev_notice(&dev->pdev->dev,
				   "iWARP is in use and keeps MTU %u until qedr is reloaded\n",
				   dev->mtu);
			return;
		}
	}

	qedr_function_stop(function);
	qedr_function_start(function);
}

/* Port events are the core's business; it follows the netdev by itself. */
static void qedr_notify(struct qedr_dev *cookie, enum qede_rdma_event event)
{
	struct qedr_function *function;
	struct qedr_dev *dev;

	guard(mutex)(&qedr_functions_lock);
	function = qedr_function_find(cookie);
	if (!function)
		return;

	dev = function->dev;
	if (!dev)
		/* An earlier restart or registration failed: try again. */
		qedr_function_start(function);
	else if (event == QEDE_UP)
		/* When qede added the device, the netdev had no name yet. */
		strscpy(dev->ibdev.iw_ifname, function->ndev->name);
	else if (event == QEDE_CHANGE_ADDR && !dev->iwarp)
		qedr_gsi_mac_changed(dev);
	else if ((event == QEDE_CHANGE_ADDR || event == QEDE_CHANGE_MTU) &&
		 dev->iwarp)
		qedr_iwarp_follow_netdev(function);
}

static struct qedr_driver qedr_driver = {
	.name = KBUILD_MODNAME,
	.notify = qedr_notify,
	.remove = qedr_remove,
	.add = qedr_add,
};

static int __init qedr_init(void)
{
	int err;

	qedr_registration_wq = alloc_ordered_workqueue("qedr-register", 0);
	if (!qedr_registration_wq)
		return -ENOMEM;
	qedr_cmd_module_init();

	err = qede_rdma_register_driver(&qedr_driver);
	if (err) {
		qedr_cmd_module_exit();
		destroy_workqueue(qedr_registration_wq);
		return err;
	}

	/* Whoever loads the module expects to find the devices afterwards. */
	flush_workqueue(qedr_registration_wq);
	return 0;
}

static void __exit qedr_exit(void)
{
	qede_rdma_unregister_driver(&qedr_driver);
	destroy_workqueue(qedr_registration_wq);
	qedr_cmd_module_exit();
}

module_init(qedr_init);
module_exit(qedr_exit);

MODULE_DESCRIPTION("QLogic FastLinQ RoCE and iWARP driver");
MODULE_LICENSE("Dual BSD/GPL");
