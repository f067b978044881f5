/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A CQ between its rings. All under cq->lock, if used. */
#ifndef QEDR_HANDOVER_H
#define QEDR_HANDOVER_H

#include "abi.h"
#include "cq.h"

struct qedr_old_ring;

/* For a resize */
int qedr_resize_command(const struct qedr_cq *cq, uint32_t capacity,
			const struct qedr_resize_cq_ureq *req, struct qedr_resize_cq_uresp *resp);
void qedr_handover_begin(struct qedr_cq *cq);
struct qedr_old_ring *qedr_handover_prepare(const struct qedr_pages *ring);
void qedr_handover_change(struct qedr_cq *cq, struct qedr_old_ring *old,
			  const struct qedr_pages *ring);
void qedr_handover_ring(struct qedr_cq *cq, uint32_t arm);
void qedr_handover_announce(struct qedr_cq *cq);

/* For the other verbs, while cq->handover.active */
const struct qedr_cqe *qedr_handover_peek(struct qedr_cq *cq, uint32_t ahead);
bool qedr_handover_seek(struct qedr_cq *cq);
void qedr_handover_consume(struct qedr_cq *cq);
void qedr_handover_arm(struct qedr_cq *cq, uint32_t arm);

void qedr_handover_free(struct qedr_cq *cq);

#endif
