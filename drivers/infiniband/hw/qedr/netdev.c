// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * One worker compares the netdev with what the device was last told, so it
 * does not matter how many changes there were, or when.
 */
#include <linux/etherdevice.h>

#include "gsi.h"
#include "netdev.h"
#include "restart.h"

/* How often a restart that had to wait is tried again */
#define QEDR_RESTART_RETRY	HZ

/* qed has a filter for the address that it was started with, and no other. */
static void qedr_iwarp_set_filter(struct qedr_dev *dev, const u8 *mac)
{
	u8 *old = is_zero_ether_addr(dev->filter_mac) ? NULL : dev->filter_mac;

	/* qed logs a failure. */
	if (!dev->ops->ll2_set_mac_filter(dev->cdev, old, mac) && mac)
		ether_addr_copy(dev->filter_mac, mac);
	else
		eth_zero_addr(dev->filter_mac);
}

/*
 * Outgoing connections can use a new address at once. But qed sees each SYN
 * first, even those for the host's own TCP, and drops it unless it is for the
 * address that qed was started with.
 */
static int qedr_iwarp_follow_mac(struct qedr_dev *dev, bool changed)
{
	struct ib_event event = {
		.event = IB_EVENT_GID_CHANGE,
		.device = &dev->ibdev,
		.element.port_num = QEDR_PORT,
	};
	int err = 0;

	if (!ether_addr_equal(dev->mac, dev->started_mac))
		err = qedr_restart(dev);
	if (err && err != -EAGAIN)
		return err;

	if (changed) {
		qedr_iwarp_set_filter(dev, dev->mac);
		ib_dispatch_event(&event);
	}
	if (!err)
		return 0;

	if (changed)
		ibdev_warn(&dev->ibdev,
			   "iWARP is in use, so neither it nor TCP can accept connections on the new MAC address; stop its users, reload qedr or go back to %pM\n",
			   dev->started_mac);
	queue_delayed_work(system_long_wq, &dev->netdev_work, QEDR_RESTART_RETRY);
	return 0;
}

/* Outgoing connections follow a smaller MTU; qed gives us no other say. */
static void qedr_iwarp_follow_mtu(struct qedr_dev *dev)
{
	unsigned int mtu = READ_ONCE(dev->ndev->mtu);

	if (mtu != dev->seen_mtu && mtu != dev->mtu)
		ibdev_notice(&dev->ibdev,
			     "%s iWARP connections keep MTU %u; reload qedr to use %u\n",
			     mtu < dev->mtu ? "incoming" : "all", dev->mtu, mtu);
	dev->seen_mtu = mtu;
}

static void qedr_netdev_work(struct work_struct *work)
{
	struct qedr_dev *dev = container_of(work, struct qedr_dev,
					    netdev_work.work);
	bool changed = !ether_addr_equal(dev->mac, dev->ndev->dev_addr);

	/* A change that overlaps this runs the worker again. */
	if (changed)
		ether_addr_copy(dev->mac, dev->ndev->dev_addr);

	if (!dev->iwarp) {
		if (changed)
			qedr_gsi_mac_changed(dev);
		return;
	}

	strscpy(dev->ibdev.iw_ifname, dev->ndev->name);
	if (qedr_iwarp_follow_mac(dev, changed)) {
		disable_delayed_work(&dev->netdev_work);
		queue_work(system_long_wq, &dev->failure_work);
		return;
	}
	qedr_iwarp_follow_mtu(dev);
}

void qedr_netdev_init(struct qedr_dev *dev)
{
	INIT_DELAYED_WORK(&dev->netdev_work, qedr_netdev_work);
	disable_delayed_work(&dev->netdev_work);
}

void qedr_netdev_changed(struct qedr_dev *dev)
{
	mod_delayed_work(system_long_wq, &dev->netdev_work, 0);
}

/* Also catches up with whatever changed while the device was starting. */
void qedr_netdev_follow(struct qedr_dev *dev)
{
	enable_delayed_work(&dev->netdev_work);
	qedr_netdev_changed(dev);
}

void qedr_netdev_unfollow(struct qedr_dev *dev)
{
	disable_delayed_work_sync(&dev->netdev_work);
	if (dev->iwarp)
		qedr_iwarp_set_filter(dev, NULL);
}
