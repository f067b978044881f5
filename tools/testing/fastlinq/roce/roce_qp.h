/* SPDX-License-Identifier: GPL-2.0 */
/* RoCE QPs: a responder on an even CID and a requester on the next, with their ramrods. */
#ifndef FASTLINQ_ROCE_QP_H
#define FASTLINQ_ROCE_QP_H

#include "roce/roce_req.h"
#include "roce/roce_resp.h"

/* A QP's number is this plus its even CID. */
#define ROCE_QPN_BASE 0xff0000

/* Exists as long as one of its halves does. */
struct roce_qp {
	struct responder *resp;
	struct requester *req;
	struct work failed;
};

struct roce {
	struct roce_qp *qps[RDMA_IDS / 2];
	unsigned int qp_count;
	/* CIDs that are destroyed, and not yet given back to the driver. */
	struct cid_release *releases[RDMA_IDS];
	unsigned int release_count;
};

void roce_qp_forget_all(struct adapter *a);

#endif
