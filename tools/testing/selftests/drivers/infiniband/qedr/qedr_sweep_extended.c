// SPDX-License-Identifier: GPL-2.0
/* A sweep of domains, the extended CQ and the extended QP. Part of qedr_sweep.c. */
#include "qedr_lib_ex.h"

/* A domain is busy if a creation that failed has kept hold of it. */
static int destroy_extended(void *object)
{
	struct end *end = object;

	return (end->qp && ibv_destroy_qp(end->qp)) || (end->srq && ibv_destroy_srq(end->srq)) ||
	       (end->cq && ibv_destroy_cq(end->cq)) || ibv_dealloc_pd(end->parent) ||
	       ibv_dealloc_td(end->td);
}

static void *create_extended(struct end *end)
{
	struct ibv_parent_domain_init_attr attr = { .pd = end->pd };
	struct ibv_srq_init_attr srq = { .attr = { 100, 1, 0 } };
	int error;

	end->td = MUST(ibv_alloc_td(end->context, &(struct ibv_td_init_attr){}));
	attr.td = end->td;
	end->parent = MUST(ibv_alloc_parent_domain(end->context, &attr));
	end->cq = create_extended_cq(end, end->parent);
	end->srq = end->cq ? ibv_create_srq(end->parent, &srq) : NULL;
	end->qp = end->srq ? create_extended_qp(end, end->parent) : NULL;
	if (end->qp)
		return end;

	error = errno;
	ASSERT_EQ(0, countdown);
	ASSERT_EQ(0, destroy_extended(end));
	errno = error;
	return NULL;
}

TEST_F_NEEDS(qedr, optional_extended, EXCLUSIVE)
{
	if (!has_domains(context_of(opt.device)))
		skip("the provider has no thread domains");
	sweep_create((struct subject){ create_extended, destroy_extended });
}
