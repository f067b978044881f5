// SPDX-License-Identifier: GPL-2.0
#ifdef QEDR_COMPAT_PORT_EVENTS_H
#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

#undef qede_rdma_register_driver
#undef qede_rdma_unregister_driver

/* The last event raised, by device index, so that none is raised twice. */
static DEFINE_XARRAY(qedr_compat_reported);

static int qedr_compat_netdev_event(struct notifier_block *block, unsigned long what, void *info)
{
	struct net_device *ndev = netdev_notifier_info_to_dev(info);
	struct ib_event event = { .element.port_num = 1 };
	void *state;

	if (what != NETDEV_UP && what != NETDEV_DOWN && what != NETDEV_CHANGE)
		return NOTIFY_DONE;
	event.device = ib_device_get_by_netdev(ndev, RDMA_DRIVER_QEDR);
	if (!event.device)
		return NOTIFY_DONE;

	event.event = netif_running(ndev) && netif_carrier_ok(ndev) ? IB_EVENT_PORT_ACTIVE :
								      IB_EVENT_PORT_ERR;
	state = xa_mk_value(event.event);
	if (xa_store(&qedr_compat_reported, event.device->index, state, GFP_KERNEL) != state)
		ib_dispatch_event(&event);
	ib_device_put(event.device);
	return NOTIFY_OK;
}

static struct notifier_block qedr_compat_notifier = {
	.notifier_call = qedr_compat_netdev_event,
};

int qedr_compat_register_driver(struct qedr_driver *driver)
{
	int err = register_netdevice_notifier(&qedr_compat_notifier);

	if (err)
		return err;
	err = qede_rdma_register_driver(driver);
	if (err)
		unregister_netdevice_notifier(&qedr_compat_notifier);
	return err;
}

void qedr_compat_unregister_driver(struct qedr_driver *driver)
{
	qede_rdma_unregister_driver(driver);
	unregister_netdevice_notifier(&qedr_compat_notifier);
	xa_destroy(&qedr_compat_reported);
}
#endif
