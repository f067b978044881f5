// SPDX-License-Identifier: GPL-2.0
/* Extended QPs and CQs, and domains, for an end. */
#include "qedr_lib_ex.h"

bool has_domains(struct ibv_context *context)
{
	struct ibv_td *td = ibv_alloc_td(context, &(struct ibv_td_init_attr){});

	if (td)
		CHECK_OK(ibv_dealloc_td(td));
	else
		CHECK_EQ(errno, EOPNOTSUPP);
	return td;
}

uint64_t send_ops_of(struct ibv_context *context)
{
	uint64_t ops = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_INV |
		       IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ;
	struct ibv_device_attr attr;

	if (context->device->node_type != IBV_NODE_RNIC)
		ops |= IBV_QP_EX_WITH_SEND_WITH_IMM | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
	/* A caller that is making allocations fail gets the rest. */
	if (ibv_query_device(context, &attr))
		return ops;
	if (attr.atomic_cap && context->device->node_type != IBV_NODE_RNIC)
		ops |= IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
	if (attr.device_cap_flags & IBV_DEVICE_MEM_WINDOW_TYPE_2B)
		ops |= IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV;
	return ops;
}

struct ibv_cq *create_extended_cq(const struct end *end, struct ibv_pd *parent)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = end->config.cqe,
		.cq_context = (void *)end,
		.channel = end->channel,
		.comp_vector = end->config.vector,
		.wc_flags = IBV_WC_STANDARD_FLAGS,
		.comp_mask = parent ? IBV_CQ_INIT_ATTR_MASK_PD : 0,
		.parent_domain = parent,
	};

	return ibv_cq_ex_to_cq(ibv_create_cq_ex(end->context, &attr));
}

struct ibv_qp *create_extended_qp(const struct end *end, struct ibv_pd *pd)
{
	struct ibv_qp_init_attr plain = end_qp_attr(end);
	struct ibv_qp_init_attr_ex attr = {
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd,
		.send_ops_flags = send_ops_of(end->context),
	};

	memcpy(&attr, &plain, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	return ibv_create_qp_ex(end->context, &attr);
}

void end_extend(struct end *end, enum extension how)
{
	struct ibv_parent_domain_init_attr parent = { .pd = end->pd };
	struct ibv_srq_init_attr srq = { .attr = { end->config.depth, MAX_SGE, 0 } };

	CHECK_OK(ibv_destroy_qp(end->qp));
	if (end->srq)
		CHECK_OK(ibv_destroy_srq(end->srq));
	CHECK_OK(ibv_destroy_cq(end->cq));

	if (how == IN_THREAD_DOMAIN)
		end->td = MUST(ibv_alloc_td(end->context, &(struct ibv_td_init_attr){}));
	parent.td = end->td;
	end->parent = MUST(ibv_alloc_parent_domain(end->context, &parent));
	end->cq = MUST(create_extended_cq(end, end->parent));
	if (end->srq)
		end->srq = MUST(ibv_create_srq(end->parent, &srq));
	end->qp = MUST(create_extended_qp(end, end->parent));
}
