// SPDX-License-Identifier: GPL-2.0
/* Builds ends and connects them: by hand on RoCE, through RDMA CM on iWARP. */
#include <linux/dma-mapping.h>
#include <rdma/ib_cache.h>

#include "kverbs.h"

#define KV_FIRST_PSN 0xfffff0

static void kv_on_event(struct ib_event *event, void *context)
{
	struct kv_end *end = context;

	set_bit(event->event, &end->events);
	wake_up(&end->wait);
}

static void kv_on_cq_event(struct ib_cq *cq, void *context)
{
	struct kv_end *end = context;

	atomic_inc(&end->cq_events);
	wake_up(&end->wait);
}

static void kv_on_completion(struct ib_cq *cq, struct ib_wc *wc)
{
	struct kv_end *end = cq->cq_context;
	struct ib_wc copy = *wc;

	copy.wr_id = wc->wr_cqe - end->tags;
	kfifo_put(&end->reaped, copy);
}

void kv_expect_event(struct kv_end *end, enum ib_event_type type)
{
	KV_REQUIRE(wait_event_timeout(end->wait, test_bit(type, &end->events), KV_WAIT),
		   "no '%s' event", ib_event_msg(type));
}

void kv_expect_cq_events(struct kv_end *end, int count)
{
	wait_event_timeout(end->wait, atomic_read(&end->cq_events) >= count, KV_WAIT);
	KV_EQ(atomic_read(&end->cq_events), count);
}

u64 kv_counter(struct kv_target *target, const char *name)
{
	struct ib_device *device = target->device;
	struct rdma_hw_stats *stats = device->ops.alloc_hw_port_stats(device, 1);
	s64 count = -1;

	KV_CHECK(stats);
	for (int i = 0; i < stats->num_counters; i++)
		if (!strcmp(stats->descs[i].name, name) &&
		    device->ops.get_hw_stats(device, stats, 1, i) > i)
			count = stats->value[i];
	rdma_free_hw_stats_struct(stats);
	KV_REQUIRE(count >= 0, "no counter %s", name);
	return count;
}

void kv_destroy_qp(struct kv_end *end)
{
	if (end->qp)
		ib_destroy_qp(end->qp);
	end->qp = NULL;
	kv_cm_close(&end->cm);
}

void kv_destroy_cq(struct kv_end *end)
{
	if (end->cq && end->config.core_polls)
		ib_free_cq(end->cq);
	else if (end->cq && !end->config.cq_of)
		ib_destroy_cq(end->cq);
	end->cq = NULL;
}

static void kv_end_close(void *data)
{
	struct kv_end *end = data;

	kv_destroy_qp(end);
	kv_destroy_cq(end);
	if (end->srq)
		ib_destroy_srq(end->srq);
	if (end->pd)
		ib_dealloc_pd(end->pd);
	if (end->buf)
		dma_free_coherent(end->target->device->dma_device, end->config.size, end->buf,
				  end->dma);
}

struct ib_qp_init_attr kv_qp_attr(struct kv_end *end)
{
	return (struct ib_qp_init_attr) {
		.event_handler = kv_on_event,
		.qp_context = end,
		.qp_type = IB_QPT_RC,
		.port_num = 1,
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.srq = end->srq,
		.sq_sig_type = end->config.signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.cap = {
			.max_send_wr = end->config.depth,
			.max_recv_wr = end->srq ? 0 : end->config.depth,
			.max_send_sge = KV_SGES,
			.max_recv_sge = end->srq ? 0 : KV_SGES,
			.max_inline_data = end->config.max_inline,
			.max_rdma_ctxs = end->config.rw_contexts,
		},
	};
}

void kv_create_qp(struct kv_end *end)
{
	struct ib_qp_init_attr attr = kv_qp_attr(end);

	end->qp = KV_MUST(ib_create_qp(end->pd, &attr));
	end->granted = attr.cap;
}

static struct ib_cq *kv_create_cq(struct kv_end *end)
{
	struct ib_cq_init_attr attr = {
		.cqe = 2 * end->config.depth + 200,
		.comp_vector = end->config.vector,
	};

	if (end->config.cq_of)
		return end->config.cq_of->cq;
	if (end->config.core_polls)
		return ib_alloc_cq(end->pd->device, end, attr.cqe, attr.comp_vector,
				   IB_POLL_WORKQUEUE);
	return ib_create_cq(end->pd->device, kv_on_cq_event, kv_on_event, end, &attr);
}

struct kv_end *kv_end_open(struct kv_target *target, const struct kv_config *wanted)
{
	struct kv_end *end = kv_alloc(sizeof(*end));
	struct kv_config *config = &end->config;

	if (wanted)
		*config = *wanted;
	config->size = config->size ?: SZ_16K;
	config->depth = config->depth ?: 16;
	end->target = target;
	init_waitqueue_head(&end->wait);
	kv_cm_init(&end->cm, target->net, KV_WAIT);
	INIT_KFIFO(end->reaped);
	for (int i = 0; i < KV_TAGS; i++)
		end->tags[i].done = kv_on_completion;
	kv_defer(kv_end_close, end);

	end->buf = KV_MUST(dma_alloc_coherent(target->device->dma_device, config->size, &end->dma,
					      GFP_KERNEL));
	memset(end->buf, KV_UNTOUCHED, config->size);
	end->pd = KV_MUST(ib_alloc_pd(target->device, 0));
	end->cq = KV_MUST(kv_create_cq(end));
	if (config->srq) {
		struct ib_srq_init_attr attr = {
			.event_handler = kv_on_event,
			.srq_context = end,
			.attr = { .max_wr = config->depth, .max_sge = KV_SGES },
		};

		end->srq = KV_MUST(ib_create_srq(end->pd, &attr));
		end->srq_depth = attr.attr.max_wr;
	}
	kv_create_qp(end);
	return end;
}

struct rdma_ah_attr kv_route(struct kv_target *target)
{
	struct rdma_ah_attr route = { .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = 1 };
	union ib_gid gid;

	KV_OK(rdma_query_gid(target->device, 1, target->gid_index, &gid));
	rdma_ah_set_grh(&route, &gid, 0, target->gid_index, 64, 0);
	memcpy(route.roce.dmac, target->mac, ETH_ALEN);
	return route;
}

static int kv_rtr_attr(struct ib_qp_attr *attr, struct kv_target *target, u32 peer)
{
	attr->ah_attr = kv_route(target);
	attr->path_mtu = IB_MTU_1024;
	attr->dest_qp_num = peer;
	attr->rq_psn = KV_FIRST_PSN;
	attr->max_dest_rd_atomic = KV_READS;
	attr->min_rnr_timer = 12;
	return IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
	       IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER;
}

int kv_try_move(struct ib_qp *qp, struct kv_target *target, enum ib_qp_state state, u32 peer)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask = IB_QP_STATE;

	if (state == IB_QPS_INIT) {
		attr.port_num = 1;
		attr.qp_access_flags = KV_ACCESS | IB_ACCESS_REMOTE_ATOMIC;
		mask |= IB_QP_PORT | IB_QP_ACCESS_FLAGS | (target->iwarp ? 0 : IB_QP_PKEY_INDEX);
	} else if (state == IB_QPS_RTR) {
		mask |= kv_rtr_attr(&attr, target, peer);
		if (qp->qp_type == IB_QPT_XRC_INI)
			mask &= ~(IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER);
	} else if (state == IB_QPS_RTS) {
		attr.sq_psn = KV_FIRST_PSN;
		attr.timeout = 18;
		attr.retry_cnt = 7;
		attr.rnr_retry = 7;
		attr.max_rd_atomic = KV_READS;
		mask |= IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
			IB_QP_MAX_QP_RD_ATOMIC;
	}
	return ib_modify_qp(qp, &attr, mask);
}

void kv_move(struct kv_end *end, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int err = ib_modify_qp(end->qp, &attr, IB_QP_STATE);

	KV_REQUIRE(!err, "move to state %d: %pe", state, ERR_PTR(err));
}

void kv_bring_to(struct kv_end *end, enum ib_qp_state state, struct kv_end *peer)
{
	for (enum ib_qp_state next = IB_QPS_INIT; next <= state; next++)
		KV_OK(kv_try_move(end->qp, end->target, next, peer->qp->qp_num));
}

enum ib_qp_state kv_state(struct ib_qp *qp)
{
	struct ib_qp_init_attr init = {};
	struct ib_qp_attr attr = {};

	KV_OK(ib_query_qp(qp, &attr, IB_QP_STATE, &init));
	return attr.qp_state;
}

static void kv_destroy_listener(void *id)
{
	rdma_destroy_id(id);
}

static void kv_connect_iwarp(struct kv_end *active, struct kv_end *passive)
{
	struct rdma_conn_param param = {
		.responder_resources = KV_READS,
		.initiator_depth = KV_READS,
	};
	struct sockaddr_in address = active->target->address;
	struct rdma_cm_id *listener = KV_MUST(kv_cm_listen(&passive->cm, address));

	kv_defer(kv_destroy_listener, listener);
	KV_OK(kv_cm_bind(&active->cm, address));
	KV_OK(kv_cm_resolve(&active->cm, listener));
	param.qp_num = active->qp->qp_num;
	KV_OK(kv_cm_request(&active->cm, &passive->cm, &param));
	param.qp_num = passive->qp->qp_num;
	KV_OK(kv_cm_accept(&active->cm, &passive->cm, &param));
}

void kv_connect(struct kv_end *active, struct kv_end *passive)
{
	enum ib_qp_state state = active->target->iwarp ? IB_QPS_INIT : IB_QPS_RTS;

	kv_bring_to(active, state, passive);
	kv_bring_to(passive, state, active);
	if (active->target->iwarp)
		kv_connect_iwarp(active, passive);
}

struct kv_pair kv_pair_open(struct kv_target *target, const struct kv_config *config)
{
	struct kv_config without_srq = {};
	struct kv_pair pair;

	if (config)
		without_srq = *config;
	without_srq.srq = false;
	pair.a = kv_end_open(target, &without_srq);
	pair.b = kv_end_open(target, config);
	kv_connect(pair.a, pair.b);
	return pair;
}
