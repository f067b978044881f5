/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* One RDMA function, from allocation through its start-up stages and back. */
#ifndef QEDR_DEVICE_H
#define QEDR_DEVICE_H

#include "qedr.h"

struct qedr_dev *qedr_device_alloc(struct qed_dev *cdev, struct pci_dev *pdev,
				   struct net_device *ndev);
int qedr_device_start(struct qedr_dev *dev);
void qedr_device_stop_firmware(struct qedr_dev *dev);
void qedr_device_unregister(struct qedr_dev *dev);
void qedr_device_stop(struct qedr_dev *dev);
void qedr_device_free(struct qedr_dev *dev);

#endif
