/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* iWARP connection management. */
#ifndef QEDR_CM_H
#define QEDR_CM_H

#include "qedr.h"

/*
 * A start-up stage on iWARP: after qed's RDMA start, before registration.
 * Also installs the iw_* ops on dev->ibdev. Clean-up follows unregistration
 * and comes before qed's RDMA stop.
 */
int qedr_cm_init(struct qedr_dev *dev);
void qedr_cm_cleanup(struct qedr_dev *dev);

/* Firmware may be gone: end every connection without waiting for it. */
void qedr_cm_abort(struct qedr_dev *dev);

/* Moves a QP to any state but RESET. Called without qp->mutex. */
int qedr_cm_modify_qp(struct qedr_qp *qp, enum ib_qp_state state);

/*
 * Ends the QP's connection, if any, ahead of a reset or destroy, and leaves
 * the QP unable to start another. Called without qp->mutex. Returns false if
 * qed never saw the connection close, so that its destroy would wait for that.
 */
bool qedr_cm_release_qp(struct qedr_qp *qp);

#endif
