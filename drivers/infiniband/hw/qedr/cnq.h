/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Completion interrupts: from a notification ring to a CQ's handler. */
#ifndef QEDR_CNQ_H
#define QEDR_CNQ_H

#include "qedr.h"

int qedr_cnq_alloc_all(struct qedr_dev *dev);
void qedr_cnq_free_all(struct qedr_dev *dev);

int qedr_cnq_add_cq(struct qedr_cq *cq);
void qedr_cnq_remove_cq(struct qedr_cq *cq);
bool qedr_cnq_raise_error(struct qedr_dev *dev, u64 handle);

#endif
