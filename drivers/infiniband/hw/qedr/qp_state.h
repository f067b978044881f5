/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A QP's state machine: RoCE's transitions, and reset and failure for both. */
#ifndef QEDR_QP_STATE_H
#define QEDR_QP_STATE_H

#include "qedr.h"

void qedr_qp_state_init(struct qedr_qp *qp);
int qedr_qp_modify_roce(struct qedr_qp *qp, struct ib_qp_attr *attr, int mask);
int qedr_qp_modify_iwarp(struct qedr_qp *qp, struct ib_qp_attr *attr, int mask);
int qedr_qp_query_state(struct qedr_qp *qp, struct ib_qp_attr *attr);

#endif
