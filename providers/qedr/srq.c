// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues, ordinary and XRC. */
#include <stdlib.h>

#include "abi.h"
#include "cq.h"

static QEDR_INLINE union qedr_srq_elem *qedr_srq_after(const struct qedr_srq *srq,
						       union qedr_srq_elem *elem)
{
	return unlikely(elem + 1 == srq->end) ? srq->ring : elem + 1;
}

static QEDR_INLINE void qedr_srq_put(struct qedr_srq *srq, const struct ibv_recv_wr *wr)
{
	const struct ibv_sge *sge = wr->sg_list;
	union qedr_srq_elem *elem = srq->next;
	uint32_t count = wr->num_sge;

	srq->elements += 1 + count;
	elem->head.tag = htole64(wr->wr_id);
	elem->head.sge_count = htole64(count);
	for (elem = qedr_srq_after(srq, elem); count--; elem = qedr_srq_after(srq, elem), sge++) {
		elem->sge.addr = htole64(sge->addr);
		elem->sge.length = htole32(sge->length);
		elem->sge.key = htole32(sge->lkey);
	}
	srq->next = elem;
}

static QEDR_INLINE int qedr_srq_post(struct qedr_srq *srq, struct ibv_recv_wr *wr,
				     struct ibv_recv_wr **bad_wr, bool unlocked)
{
	uint32_t posted, limit;
	__le64 producers;

	if (!unlocked)
		qedr_lock(&srq->lock);
	posted = qedr_load(&srq->posted);
	limit = qedr_srq_done(srq) + srq->depth;
	for (; wr && posted != limit && (uint32_t)wr->num_sge <= srq->max_sge; wr = wr->next) {
		qedr_srq_put(srq, wr);
		posted++;
	}
	qedr_release(&srq->posted, posted);

	/* Firmware may look at any time: descriptors first, then both counts as one. */
	udma_to_device_barrier();
	producers = htole64((uint64_t)posted << QEDR_SRQ_REQUESTS_SHIFT | srq->elements);
	qedr_publish64(srq->end, (__force uint64_t)producers);
	if (!unlocked)
		qedr_unlock(&srq->lock);

	if (likely(!wr))
		return 0;
	*bad_wr = wr;
	return (uint32_t)wr->num_sge > srq->max_sge ? EINVAL : ENOMEM;
}

int qedr_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return qedr_srq_post(to_qedr_srq(ibsrq), wr, bad_wr, false);
}

int qedr_post_srq_recv_either(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr,
			      struct ibv_recv_wr **bad_wr)
{
	struct qedr_srq *srq = to_qedr_srq(ibsrq);

	return qedr_srq_post(srq, wr, bad_wr, srq->unlocked);
}

static size_t qedr_srq_ring_bytes(const struct qedr_context *ctx, const struct qedr_srq *srq)
{
	return qedr_whole_pages(ctx, (size_t)srq->depth * QEDR_SRQ_MAX_ELEMS * QEDR_ELEM_BYTES);
}

static void qedr_srq_free(struct qedr_srq *srq)
{
	qedr_ring_free(&srq->pages);
	qedr_domain_put(srq->domain);
	free(srq);
}

static struct qedr_srq *qedr_srq_alloc(struct ibv_pd *pd, const struct ibv_srq_attr *attr,
				       struct qedr_create_srq_ureq *req)
{
	struct qedr_context *ctx = to_qedr_context(pd->context);
	struct qedr_srq *srq;
	int err;

	if (qedr_out_of_range(ctx, "max_wr", attr->max_wr, 1, ctx->max_srq_wr) ||
	    qedr_out_of_range(ctx, "max_sge", attr->max_sge, 0, QEDR_MAX_SGE))
		return qedr_fail(EINVAL);
	srq = qedr_zalloc(sizeof(*srq));
	if (!srq)
		return qedr_fail(ENOMEM);

	srq->depth = attr->max_wr;
	srq->max_sge = max(attr->max_sge, 1U);
	req->srq_len = qedr_srq_ring_bytes(ctx, srq);
	srq->domain = qedr_domain_get(pd);
	srq->unlocked = qedr_domain_td(srq->domain);
	err = qedr_ring_alloc(&srq->pages, srq->domain, QEDR_RESOURCE_SRQ,
			      req->srq_len + ctx->page_size);
	if (err) {
		qedr_srq_free(srq);
		return qedr_fail(err);
	}
	srq->ring = srq->pages.base;
	srq->next = srq->ring;
	srq->end = srq->ring + req->srq_len / sizeof(*srq->ring);
	req->srq_addr = (uintptr_t)srq->ring;
	req->prod_pair_addr = (uintptr_t)srq->end;
	return srq;
}

static struct ibv_srq *qedr_srq_finish(struct qedr_srq *srq, struct ibv_srq_attr *attr, int err)
{
	if (err) {
		qedr_srq_free(srq);
		return qedr_fail(err);
	}
	attr->max_wr = srq->depth;
	attr->max_sge = srq->max_sge;
	return &srq->ibsrq.srq;
}

struct ibv_srq *qedr_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
	struct qedr_srq_cmd_resp resp = {};
	struct qedr_srq_cmd cmd = {};
	struct qedr_srq *srq;
	int err;

	srq = qedr_srq_alloc(pd, &init->attr, &cmd.drv_payload);
	if (!srq)
		return NULL;
	err = ibv_cmd_create_srq(pd, &srq->ibsrq.srq, init, &cmd.ibv_cmd, sizeof(cmd),
				 &resp.ibv_resp, sizeof(resp));
	return qedr_srq_finish(srq, &init->attr, err);
}

static int qedr_srq_join(struct qedr_srq *srq, struct qedr_cq *cq, uint16_t id)
{
	int err;

	srq->member.handle = id;
	srq->xrc_cq = cq;
	qedr_srq_serve(srq, cq);

	qedr_lock(&cq->lock);
	err = qedr_cq_join(cq, QEDR_XRC_SRQS, &srq->member);
	if (!err) {
		/* An earlier SRQ with this number may have left entries. */
		qedr_cq_purge(cq, QEDR_XRC_SRQS, &srq->member);
		cq->orphans -= min(cq->orphans, srq->member.stale);
	}
	qedr_unlock(&cq->lock);
	return err;
}

struct ibv_srq *qedr_create_srq_ex(struct ibv_context *ibctx, struct ibv_srq_init_attr_ex *init)
{
	const uint32_t xrc_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
				  IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
	struct qedr_xrc_srq_cmd_resp resp = {};
	struct qedr_xrc_srq_cmd cmd = {};
	struct qedr_srq *srq;
	bool xrc;
	int err;

	xrc = init->comp_mask & IBV_SRQ_INIT_ATTR_TYPE && init->srq_type != IBV_SRQT_BASIC;
	if (!check_comp_mask(init->comp_mask, xrc_mask) || (xrc && init->srq_type != IBV_SRQT_XRC))
		return qedr_fail(EOPNOTSUPP);
	if (xrc ? init->comp_mask != xrc_mask : !(init->comp_mask & IBV_SRQ_INIT_ATTR_PD))
		return qedr_fail(EINVAL);

	srq = qedr_srq_alloc(init->pd, &init->attr, &cmd.drv_payload);
	if (!srq)
		return NULL;
	err = ibv_cmd_create_srq_ex(ibctx, &srq->ibsrq, init, &cmd.ibv_cmd, sizeof(cmd),
				    &resp.ibv_resp, sizeof(resp));
	if (!err && xrc) {
		err = qedr_srq_join(srq, to_qedr_cq(init->cq), resp.srq_id);
		if (err)
			ibv_cmd_destroy_srq(&srq->ibsrq.srq);
	}
	return qedr_srq_finish(srq, &init->attr, err);
}

int qedr_modify_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr, int mask)
{
	struct ibv_modify_srq cmd;

	return ibv_cmd_modify_srq(ibsrq, attr, mask, &cmd, sizeof(cmd));
}

int qedr_query_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr)
{
	struct qedr_srq *srq = to_qedr_srq(ibsrq);
	struct ibv_query_srq cmd;
	int err;

	err = ibv_cmd_query_srq(ibsrq, attr, &cmd, sizeof(cmd));
	if (err)
		return err;
	attr->max_wr = srq->depth;
	attr->max_sge = srq->max_sge;
	return 0;
}

int qedr_get_srq_num(struct ibv_srq *ibsrq, uint32_t *number)
{
	struct qedr_srq *srq = to_qedr_srq(ibsrq);

	if (!srq->xrc_cq)
		return EOPNOTSUPP;
	*number = srq->member.handle;
	return 0;
}

int qedr_destroy_srq(struct ibv_srq *ibsrq)
{
	struct qedr_srq *srq = to_qedr_srq(ibsrq);
	struct qedr_cq *cq = srq->xrc_cq;
	int err = ibv_cmd_destroy_srq(ibsrq);

	if (err)
		return err;
	if (cq) {
		qedr_lock(&cq->lock);
		qedr_cq_leave(cq, QEDR_XRC_SRQS, &srq->member);
		qedr_unlock(&cq->lock);
	}
	qedr_srq_free(srq);
	return 0;
}
