/* SPDX-License-Identifier: GPL-2.0 */
/* A card may send a request from its DPM burst or from the ring, so the two must agree. */
#ifndef FASTLINQ_DPM_H
#define FASTLINQ_DPM_H

#include "rdma/wq.h"

/* For a whole burst, before the SQ takes its producer. */
void dpm_check(const struct rdma_sq *sq, const struct doorbell *doorbell);

#endif
