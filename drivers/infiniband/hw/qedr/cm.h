/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* iWARP connection management. */
#ifndef QEDR_CM_H
#define QEDR_CM_H

#include "qedr.h"

/*
 * A start-up stage on iWARP: after qed's RDMA start, before registration.
 * Also installs the iw_* ops on dev->ibdev.
 */
int qedr_cm_init(struct qedr_dev *dev);

/*
 * Called after unregistration, before each attempt at qed's RDMA stop. Rejects
 * every request that is open, and waits up to 5 s for firmware to finish.
 *
 * A peer whose TCP connection is older than the listener's end can still send
 * a request, and qed gives -EBUSY until that is answered. But a reject must
 * neither overlap nor follow the stop that succeeds. So once this has been
 * called, the manager calls qed only from within it, and a request waits for
 * the next call. Call it again only after a stop that left qed running.
 */
void qedr_cm_quiesce(struct qedr_dev *dev);

/*
 * Called after the last attempt at the stop, whatever its outcome, and while
 * dev->wq exists. Makes no call to qed, unless the manager was never quiesced:
 * that is then done first, so qed must still be running.
 */
void qedr_cm_cleanup(struct qedr_dev *dev);

/* Firmware may be gone: end every connection without waiting for it. */
void qedr_cm_abort(struct qedr_dev *dev);

/* Moves a QP to any state but RESET. Called without qp->mutex. */
int qedr_cm_modify_qp(struct qedr_qp *qp, enum ib_qp_state state);

/*
 * Ends the QP's connection, if any, ahead of a reset or destroy, and leaves
 * the QP unable to start another. Called without qp->mutex. If the close is
 * overdue, firmware's QP stays until it comes.
 */
void qedr_cm_release_qp(struct qedr_qp *qp);

#endif
