// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Protection domains. */
#include <stdlib.h>

#include "abi.h"
#include "qedr.h"

struct ibv_pd *qedr_alloc_pd(struct ibv_context *ibctx)
{
	struct qedr_pd *pd = calloc(1, sizeof(*pd));
	struct qedr_pd_cmd_resp resp;
	struct qedr_pd_cmd cmd;
	int err;

	if (!pd)
		return NULL;
	err = ibv_cmd_alloc_pd(ibctx, &pd->ibpd, &cmd.ibv_cmd, sizeof(cmd), &resp.ibv_resp,
			       sizeof(resp));
	if (err) {
		free(pd);
		return qedr_fail(err);
	}
	return &pd->ibpd;
}

int qedr_dealloc_pd(struct ibv_pd *ibpd)
{
	struct qedr_pd *pd = to_qedr_pd(ibpd);
	int err = ibv_cmd_dealloc_pd(ibpd);

	if (!err)
		free(pd);
	return err;
}
