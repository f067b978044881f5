/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* qed's side of a QP, and keeping the QP's number while that is replaced. */
#ifndef QEDR_QP_HW_H
#define QEDR_QP_HW_H

#include "qedr.h"

int qedr_qp_hw_create(struct qedr_qp *qp);
int qedr_qp_hw_start_xrc(struct qedr_qp *qp);
int qedr_qp_hw_reset(struct qedr_qp *qp);
int qedr_qp_hw_renew(struct qedr_qp *qp);
void qedr_qp_hw_release(struct qedr_qp *qp);

int qedr_qp_add_doorbells(struct qedr_qp *qp);
void qedr_qp_remove_doorbells(struct qedr_qp *qp);

void qedr_qp_join_cqs(struct qedr_qp *qp);
void qedr_qp_mute(struct qedr_qp *qp);
void qedr_qp_leave_cqs(struct qedr_qp *qp);

#endif
