// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <kunit/visibility.h>

#include "cqe.h"

static const u8 qedr_send_statuses[] = {
	[QEDR_SEND_OK]			= IB_WC_SUCCESS,
	[QEDR_SEND_BAD_RESPONSE]	= IB_WC_BAD_RESP_ERR,
	[QEDR_SEND_LOCAL_LENGTH]	= IB_WC_LOC_LEN_ERR,
	[QEDR_SEND_LOCAL_OPERATION]	= IB_WC_LOC_QP_OP_ERR,
	[QEDR_SEND_LOCAL_PROTECTION]	= IB_WC_LOC_PROT_ERR,
	[QEDR_SEND_MEMORY_OPERATION]	= IB_WC_MW_BIND_ERR,
	[QEDR_SEND_REMOTE_INVALID]	= IB_WC_REM_INV_REQ_ERR,
	[QEDR_SEND_REMOTE_ACCESS]	= IB_WC_REM_ACCESS_ERR,
	[QEDR_SEND_REMOTE_OPERATION]	= IB_WC_REM_OP_ERR,
	[QEDR_SEND_RNR_EXCEEDED]	= IB_WC_RNR_RETRY_EXC_ERR,
	[QEDR_SEND_RETRY_EXCEEDED]	= IB_WC_RETRY_EXC_ERR,
	[QEDR_SEND_FLUSHED]		= IB_WC_WR_FLUSH_ERR,
	[QEDR_SEND_XRC_VIOLATION]	= IB_WC_REM_INV_RD_REQ_ERR,
};

static const u8 qedr_recv_statuses[] = {
	[QEDR_RECV_OK]			= IB_WC_SUCCESS,
	[QEDR_RECV_LOCAL_ACCESS]	= IB_WC_LOC_ACCESS_ERR,
	[QEDR_RECV_LOCAL_LENGTH]	= IB_WC_LOC_LEN_ERR,
	[QEDR_RECV_LOCAL_OPERATION]	= IB_WC_LOC_QP_OP_ERR,
	[QEDR_RECV_LOCAL_PROTECTION]	= IB_WC_LOC_PROT_ERR,
	[QEDR_RECV_MEMORY_OPERATION]	= IB_WC_MW_BIND_ERR,
	[QEDR_RECV_REMOTE_INVALID]	= IB_WC_REM_INV_REQ_ERR,
	[QEDR_RECV_FLUSHED]		= IB_WC_WR_FLUSH_ERR,
};

enum ib_wc_status qedr_cqe_send_status(u8 status)
{
	if (status >= ARRAY_SIZE(qedr_send_statuses))
		return IB_WC_GENERAL_ERR;
	return qedr_send_statuses[status];
}
EXPORT_SYMBOL_IF_KUNIT(qedr_cqe_send_status);

enum ib_wc_status qedr_cqe_recv_status(u8 status)
{
	if (status >= ARRAY_SIZE(qedr_recv_statuses))
		return IB_WC_GENERAL_ERR;
	return qedr_recv_statuses[status];
}
EXPORT_SYMBOL_IF_KUNIT(qedr_cqe_recv_status);
