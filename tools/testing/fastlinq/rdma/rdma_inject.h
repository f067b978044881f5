/* SPDX-License-Identifier: GPL-2.0 */
/* Control commands that make firmware misbehave: events, CQEs and CNQ entries to order. */
#ifndef FASTLINQ_RDMA_INJECT_H
#define FASTLINQ_RDMA_INJECT_H

#include "rdma/rdma.h"

/* Drops those whose delay has not run out. */
void inject_cancel_all(struct adapter *a);

#endif
