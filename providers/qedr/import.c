// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Importing a context, a PD or an MR that another process, or library, has made.
 *
 * All users of a context ring doorbells in one DPI. Each doorbell is one store,
 * so they need no lock, but a burst does: only the opener gets DPM. Queues cannot
 * be imported. So each has its ring and its doorbell record in one process, and
 * a QP's handle need be unique only among that process's CQs.
 */
#include <infiniband/cmd_ioctl.h>
#include <rdma/ib_user_ioctl_cmds.h>

#include "abi.h"
#include "qedr.h"

int qedr_query_context(struct qedr_context *ctx, struct qedr_alloc_ucontext_resp *resp)
{
	DECLARE_COMMAND_BUFFER(cmd, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT, 1);

	fill_attr_out_ptr(cmd, QEDR_ATTR_QUERY_CONTEXT_RESP, resp);
	return qedr_ioctl_error(ibv_cmd_query_context(&ctx->ibctx.context, cmd));
}

struct ibv_pd *qedr_import_pd(struct ibv_context *ibctx, uint32_t handle)
{
	DECLARE_COMMAND_BUFFER(cmd, UVERBS_OBJECT_PD, QEDR_METHOD_CHECK_PD, 1);
	struct qedr_pd *pd;
	int err;

	fill_attr_in_obj(cmd, QEDR_ATTR_CHECK_PD_HANDLE, handle);
	err = execute_ioctl(ibctx, cmd);
	if (err)
		return qedr_fail(qedr_ioctl_error(err));

	pd = calloc(1, sizeof(*pd));
	if (!pd)
		return NULL;
	pd->ibpd.context = ibctx;
	pd->ibpd.handle = handle;
	return &pd->ibpd;
}

void qedr_unimport_pd(struct ibv_pd *ibpd)
{
	qedr_domain_abandon(to_qedr_pd(ibpd));
}

struct ibv_mr *qedr_import_mr(struct ibv_pd *pd, uint32_t handle)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	int err;

	if (!mr)
		return NULL;
	err = ibv_cmd_query_mr(pd, mr, handle);
	return err ? qedr_abandon(mr, qedr_ioctl_error(err)) : &mr->ibv_mr;
}

void qedr_unimport_mr(struct ibv_mr *ibmr)
{
	free(verbs_get_mr(ibmr));
}
