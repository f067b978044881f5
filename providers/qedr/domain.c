// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Protection, parent and thread domains. The kernel knows only of the first. */
#include <stdlib.h>
#include <util/util.h>

#include "abi.h"
#include "dpm.h"

/* In qedr_pd.users: its last user frees it */
#define QEDR_ABANDONED	0x80000000U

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

static struct qedr_td *to_qedr_td(struct ibv_td *ibtd)
{
	return container_of(ibtd, struct qedr_td, ibtd);
}

static int qedr_parent_check(struct ibv_context *ibctx,
			     const struct ibv_parent_domain_init_attr *init)
{
	if (!check_comp_mask(init->comp_mask, IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
					      IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT))
		return EOPNOTSUPP;
	if (!init->pd || init->pd->context != ibctx || to_qedr_pd(init->pd)->protection ||
	    (init->td && init->td->context != ibctx))
		return EINVAL;
	if (init->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS &&
	    (!init->alloc || !init->free))
		return EINVAL;
	return 0;
}

struct ibv_pd *qedr_alloc_parent_domain(struct ibv_context *ibctx,
					struct ibv_parent_domain_init_attr *init)
{
	int err = qedr_parent_check(ibctx, init);
	struct qedr_pd *parent;

	if (err)
		return qedr_fail(err);
	parent = calloc(1, sizeof(*parent));
	if (!parent)
		return NULL;

	parent->ibpd = *init->pd;
	parent->protection = to_qedr_pd(init->pd);
	atomic_fetch_add(&parent->protection->users, 1);
	if (init->td) {
		parent->td = to_qedr_td(init->td);
		atomic_fetch_add(&parent->td->users, 1);
	}
	if (init->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS) {
		parent->alloc = init->alloc;
		parent->free = init->free;
	}
	if (init->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
		parent->context = init->pd_context;
	return &parent->ibpd;
}

static void qedr_pd_free(struct qedr_pd *pd)
{
	if (pd->td)
		atomic_fetch_sub(&pd->td->users, 1);
	qedr_domain_put(pd->protection);
	free(pd);
}

/* @pd may be NULL. */
void qedr_domain_put(struct qedr_pd *pd)
{
	if (pd && atomic_fetch_sub(&pd->users, 1) == QEDR_ABANDONED + 1)
		qedr_pd_free(pd);
}

/* For ibv_unimport_pd(), which cannot refuse a PD that is in use */
void qedr_domain_abandon(struct qedr_pd *pd)
{
	if (!atomic_fetch_add(&pd->users, QEDR_ABANDONED))
		qedr_pd_free(pd);
}

int qedr_dealloc_pd(struct ibv_pd *ibpd)
{
	struct qedr_pd *pd = to_qedr_pd(ibpd);
	int err;

	if (qedr_acquire(&pd->users))
		return EBUSY;
	err = pd->protection ? 0 : ibv_cmd_dealloc_pd(ibpd);
	if (!err)
		qedr_pd_free(pd);
	return err;
}

/*
 * The old verbs are a context's, and only a context with unlocked objects should
 * pay for telling them apart. Either form is right for the objects that exist, so
 * other threads may go on calling them meanwhile.
 */
void qedr_expect_unlocked(struct qedr_context *ctx)
{
	static const struct verbs_context_ops ops = {
		.poll_cq = qedr_poll_cq_either,
		.post_recv = qedr_post_recv_either,
		.post_send = qedr_post_send_either,
		.post_srq_recv = qedr_post_srq_recv_either,
	};

	pthread_mutex_lock(&ctx->mutex);
	if (!ctx->has_unlocked)
		verbs_set_ops(&ctx->ibctx, &ops);
	ctx->has_unlocked = true;
	pthread_mutex_unlock(&ctx->mutex);
}

struct ibv_td *qedr_alloc_td(struct ibv_context *ibctx, struct ibv_td_init_attr *init)
{
	struct qedr_context *ctx = to_qedr_context(ibctx);
	struct qedr_td *td;

	if (init->comp_mask)
		return qedr_fail(EOPNOTSUPP);
	td = calloc(1, sizeof(*td));
	if (!td)
		return NULL;

	td->ibtd.context = ibctx;
	td->slot = qedr_dpm_claim(ctx);
	qedr_expect_unlocked(ctx);
	return &td->ibtd;
}

int qedr_dealloc_td(struct ibv_td *ibtd)
{
	struct qedr_td *td = to_qedr_td(ibtd);

	if (qedr_acquire(&td->users))
		return EBUSY;
	if (td->slot)
		qedr_dpm_unclaim(to_qedr_context(ibtd->context), td->slot);
	free(td);
	return 0;
}
