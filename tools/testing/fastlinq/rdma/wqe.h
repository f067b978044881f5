/* SPDX-License-Identifier: GPL-2.0 */
/* The send queue's descriptor formats. */
#ifndef FASTLINQ_WQE_H
#define FASTLINQ_WQE_H

#include "rdma/wq.h"

/* Reads the WQE at the ring's cursor. A malformed one is a violation and sets its status. */
void wqe_read(struct rdma_sq *sq, struct wqe *wqe);

#endif
