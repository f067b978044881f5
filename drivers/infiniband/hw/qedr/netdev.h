/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Following the netdev's name, MAC address and MTU. */
#ifndef QEDR_NETDEV_H
#define QEDR_NETDEV_H

#include "qedr.h"

void qedr_netdev_init(struct qedr_dev *dev);

/* Changes are followed only while the device is registered. */
void qedr_netdev_follow(struct qedr_dev *dev);
void qedr_netdev_unfollow(struct qedr_dev *dev);

/* Any context, from qedr_netdev_init() on */
void qedr_netdev_changed(struct qedr_dev *dev);

#endif
