/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The commands that carry data of the driver's own. */
#ifndef QEDR_ABI_H
#define QEDR_ABI_H

#include <infiniband/kern-abi.h>
#include <kernel-abi/qedr-abi.h>
#include <rdma/qedr-abi.h>
#include <rdma/qedr-abi-ext.h>

DECLARE_DRV_CMD(qedr_context_cmd, IB_USER_VERBS_CMD_GET_CONTEXT,
		qedr_alloc_ucontext_req, qedr_alloc_ucontext_resp);
DECLARE_DRV_CMD(qedr_pd_cmd, IB_USER_VERBS_CMD_ALLOC_PD,
		empty, qedr_alloc_pd_uresp);
DECLARE_DRV_CMD(qedr_cq_cmd, IB_USER_VERBS_CMD_CREATE_CQ,
		qedr_create_cq_ureq, qedr_create_cq_uresp);
DECLARE_DRV_CMD(qedr_qp_cmd, IB_USER_VERBS_CMD_CREATE_QP,
		qedr_create_qp_ureq, qedr_create_qp_uresp);
DECLARE_DRV_CMD(qedr_srq_cmd, IB_USER_VERBS_CMD_CREATE_SRQ,
		qedr_create_srq_ureq, qedr_create_srq_uresp);
DECLARE_DRV_CMD(qedr_xrc_srq_cmd, IB_USER_VERBS_CMD_CREATE_XSRQ,
		qedr_create_srq_ureq, qedr_create_srq_uresp);

#endif
