/* SPDX-License-Identifier: GPL-2.0 */
/* Resizing CQs: through the provider if it can, or by the bare command. */
#ifndef QEDR_LIB_RESIZE_H
#define QEDR_LIB_RESIZE_H

#include "qedr_lib_rc.h"

#define CQE_BYTES	32

/* The driver's parts of the command */
struct resize_request {
	uint64_t addr, len;
	uint32_t flags, reserved;
};

struct resize_reply {
	uint32_t cqe, unused;	/* the core's */
	uint32_t consumed, produced;
};

/* After a success the provider has the wrong ring, and must neither poll nor arm the CQ. */
int resize_raw(struct ibv_cq *cq, uint32_t cqe, struct resize_request request,
	       struct resize_reply *reply);
/* Skips unless the driver and qed can resize a CQ. */
void need_kernel_resize(void);
/* Whether the provider can too */
bool cqs_grow(void);
/* Has the CQ hold more than it does. */
void grow_cq(struct ibv_cq *cq);

#endif
