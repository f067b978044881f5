/* SPDX-License-Identifier: GPL-2.0 */
/* An older core does not turn a netdev's link changes into port events. */
#ifndef QEDR_COMPAT_PORT_EVENTS_H
#define QEDR_COMPAT_PORT_EVENTS_H

#include <linux/qed/qede_rdma.h>

int qedr_compat_register_driver(struct qedr_driver *driver);
void qedr_compat_unregister_driver(struct qedr_driver *driver);

#define qede_rdma_register_driver qedr_compat_register_driver
#define qede_rdma_unregister_driver qedr_compat_unregister_driver

#endif
