/* SPDX-License-Identifier: GPL-2.0 */
/* Completion notification queues: rings of CQ handles, one for each interrupt vector. */
#ifndef FASTLINQ_CNQ_H
#define FASTLINQ_CNQ_H

#include "rdma/rdma.h"

bool cnq_start_all(struct adapter *a, const struct rdma_init_func_ramrod_data *data);
void cnq_stop_all(struct adapter *a);

/* @id counts from the chip's first CNQ. NULL if the function has no such queue. */
struct cnq *cnq_find(struct adapter *a, unsigned int id);
/*
 * Entries keep their order, and wait inside the adapter while the ring is full.
 * @cnq is NULL for a CQ that has outlived FUNC_CLOSE.
 */
void cnq_post(struct cnq *cnq, u64 handle, u64 delay_ns);

#endif
