/* SPDX-License-Identifier: GPL-2.0 */
/* Light L2: the raw queues that carry QP 1 and iWARP's SYNs. */
#ifndef FASTLINQ_LL2_H
#define FASTLINQ_LL2_H

#include "lib/frame.h"

#define GSI_GRH_SIZE 40

struct adapter;

/*
 * Both return false if the queue is not running. A packet that finds no buffer
 * waits for one, in a bounded backlog whose overflow is counted.
 */
bool ll2_deliver(struct adapter *a, unsigned int queue_id, const struct frame *frame);
/* @frame is a checked RoCE packet for QP 1, which gives the GRH, VLAN and source. */
bool ll2_deliver_gsi(struct adapter *a, const struct frame *frame, const u8 *mad, size_t len,
		     u32 src_qp);

#endif
