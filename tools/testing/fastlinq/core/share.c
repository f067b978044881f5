// SPDX-License-Identifier: GPL-2.0
#include "core/share.h"

/* Sourced: unless management firmware says otherwise, qed divides a 41000 evenly. */
static const struct pool {
	const char *name;
	u32 total;
	u32 origin;
} pools[] = {
	[SHARE_BLOCKS] = { "status block", MAX_SB_PER_PATH_K2 },
	[SHARE_QUEUE_ZONES] = { "queue zone", MAX_NUM_L2_QUEUES_K2 },
	[SHARE_VPORTS] = { "vport", MAX_NUM_VPORTS_K2 },
	[SHARE_RSS_ENGINES] = { "RSS engine", ETH_RSS_ENGINE_NUM_K2 },
	[SHARE_TX_QUEUES] = { "physical queue", MAX_QM_TX_QUEUES_K2, CM_TX_PQ_BASE },
	[SHARE_ILT_LINES] = { "ILT line", PXP_NUM_ILT_RECORDS_K2 },
	[SHARE_LL2_RAM_QUEUES] = { "LL2 queue", MAX_NUM_LL2_RX_RAM_QUEUES },
	[SHARE_LL2_CONTEXT_QUEUES] = {
		"LL2 queue", MAX_NUM_LL2_RX_CTX_QUEUES, MAX_NUM_LL2_RX_RAM_QUEUES },
	[SHARE_CNQS] = { "CNQ", NUM_OF_GLOBAL_QUEUES },
	[SHARE_RDMA_COUNTERS] = { "RDMA counter set", RDMA_NUM_STATISTIC_COUNTERS_K2 },
};

static u32 share_size(const struct adapter *a, enum resource kind)
{
	return pools[kind].total / shape_functions(&a->shape);
}

u32 share_first(const struct adapter *a, enum resource kind)
{
	return pools[kind].origin + a->shape.function * share_size(a, kind);
}

bool share_check(const struct adapter *a, enum resource kind, u32 id)
{
	u32 first = share_first(a, kind), size = share_size(a, kind);

	if (shape_functions(&a->shape) == 1 || id - first < size)
		return true;
	violation(a, "foreign-resource", "%s %u is not among function %u's, %u to %u",
		  pools[kind].name, id, a->shape.function, first, first + size - 1);
	return false;
}

u16 share_fid(const struct adapter *a)
{
	return HSI_PUT(PXP_CONCRETE_FID_PFID, a->shape.function) |
	       HSI_PUT(PXP_CONCRETE_FID_PORT, shape_port(&a->shape)) |
	       HSI_PUT(PXP_CONCRETE_FID_PATH, a->path);
}

bool share_check_cid(const struct adapter *a, u32 cid)
{
	if (cid >> 16 == share_fid(a))
		return true;
	violation(a, a->twin ? "wrong-engine" : "foreign-resource",
		  "CID %#x does not begin with the function's ID, %#x", cid, share_fid(a));
	return false;
}
