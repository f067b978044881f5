/* SPDX-License-Identifier: GPL-2.0 */
/* ibv_wr_*() and the extended CQ in the terms of the old verbs. This needs only libibverbs. */
#ifndef QEDR_LIB_BATCH_H
#define QEDR_LIB_BATCH_H

#include <infiniband/verbs.h>

/* Adds the request to the open batch. On XRC the caller then gives the SRQ. */
void batch_add(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr);
/* Posts a chain as one batch, and returns 0 or an errno. */
int batch_post(struct ibv_qp *qp, const struct ibv_send_wr *wr);
/* As ibv_poll_cq(), through the iterator */
int iterate_cq(struct ibv_cq *cq, int budget, struct ibv_wc *wc);

#endif
