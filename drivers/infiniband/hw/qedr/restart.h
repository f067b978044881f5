/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Restarting qed's iWARP under a device that stays registered. */
#ifndef QEDR_RESTART_H
#define QEDR_RESTART_H

#include "qedr.h"

/* Between the start of an iWARP device and its registration */
void qedr_restart_init(struct qedr_dev *dev);

/*
 * Returns -EAGAIN, having done nothing, if the device is in use. After any
 * other error the device is dead, and must be removed.
 */
int qedr_restart(struct qedr_dev *dev);

#endif
