// SPDX-License-Identifier: GPL-2.0
/* RoCE QPs: a responder on an even CID and a requester on the next, with their ramrods. */
#include "chip/eq.h"
#include "chip/spq.h"
#include "core/share.h"
#include "rdma/cq.h"
#include "rdma/rdma_event.h"
#include "rdma/rdma_stats.h"
#include "roce/roce_qp.h"

#define MIN_MTU		256
#define MAX_ORD		(RDMA_RING_PAGE_SIZE / RDMA_REQ_RD_ATOMIC_ELM_SIZE)
#define MAX_RETRIES	7
#define LATE_RELEASE	(200 * NSEC_PER_MSEC)

#define CREATE_REQ(word, name)	HSI_GET(word, ROCE_CREATE_QP_REQ_RAMROD_DATA_##name)
#define CREATE_RESP(word, name)	HSI_GET(word, ROCE_CREATE_QP_RESP_RAMROD_DATA_##name)
#define MODIFY_REQ(word, name)	HSI_GET(word, ROCE_MODIFY_QP_REQ_RAMROD_DATA_##name)
#define MODIFY_RESP(word, name)	HSI_GET(word, ROCE_MODIFY_QP_RESP_RAMROD_DATA_##name)

struct cid_release {
	struct adapter *a;
	u16 cid;
	struct timer delay;
	struct hold hold;
};

enum { RELEASE_PROMPT, RELEASE_EARLY, RELEASE_LATE };
static int id_release;

/* The part of a path that a modify can change. */
struct address_vector {
	const __le32 *sgid, *dgid;
	u8 traffic_class, hop_limit;
	u32 flow_label;
	u16 mtu;
};

/* All four create and modify ramrods use the same names. */
#define ADDRESS_VECTOR(data) ({							\
	typeof(data) _d = (data);						\
	(struct address_vector) { _d->src_gid, _d->dst_gid, _d->traffic_class,	\
				  _d->hop_limit, _d->flow_label, _d->mtu };	\
})

static bool in_range(struct adapter *a, const char *field, u32 value, u32 limit)
{
	if (value > limit)
		violation(a, "qp-attribute", "%s is %#x, above %#x", field, value, limit);
	return value <= limit;
}

static bool set_address_vector(struct roce_half *half, struct address_vector av)
{
	struct roce_path *path = &half->path;
	u32 above_ipv4 = 0;

	for (int i = 0; i < 3 && path->encap == ROCE_OVER_IPV4; i++)
		above_ipv4 |= av.sgid[i] | av.dgid[i];
	if (av.mtu < MIN_MTU || av.mtu > ROCE_MAX_MTU || av.mtu & (av.mtu - 1)) {
		violation(half->a, "qp-attribute", "the MTU is %u", av.mtu);
		return false;
	}
	if (!in_range(half->a, "an IPv4 GID's upper part", above_ipv4, 0))
		return false;

	for (int i = 0; i < 4; i++) {
		put_be32(path->sgid + 4 * i, av.sgid[i]);
		put_be32(path->dgid + 4 * i, av.dgid[i]);
	}
	path->traffic_class = av.traffic_class;
	path->hop_limit = av.hop_limit;
	path->flow_label = av.flow_label;
	half->mtu = av.mtu;
	return true;
}

/* Adds the addresses to a half that has the rest, and checks it. */
static bool finish_half(struct roce_half *half, const __le16 *local_mac, const __le16 *remote_mac,
			struct address_vector av)
{
	for (int i = 0; i < ETH_ALEN / 2; i++) {
		put_be16(half->path.smac + 2 * i, local_mac[i]);
		put_be16(half->path.dmac + 2 * i, remote_mac[i]);
	}
	return in_range(half->a, "the RoCE flavor", half->path.encap, ROCE_OVER_IPV6) &&
	       rdma_stat_check(half->a, half->counter_id) && set_address_vector(half, av);
}

static void qp_failed(struct work *work)
{
	struct roce_qp *qp = container_of(work, struct roce_qp, failed);

	if (qp->resp && !qp->resp->half.in_error)
		responder_flush(qp->resp);
	if (qp->req && !qp->req->half.in_error)
		requester_flush(qp->req);
}

static struct roce_qp *qp_with_half(struct adapter *a, u32 cid)
{
	struct roce_qp *qp = cid < RDMA_IDS ? a->roce->qps[cid / 2] : NULL;

	return qp && (cid % 2 ? !!qp->req : !!qp->resp) ? qp : NULL;
}

static struct roce_qp *qp_named(struct adapter *a, u32 cid, const char *ramrod)
{
	struct roce_qp *qp = qp_with_half(a, cid);

	if (!qp)
		violation(a, "qp-unknown", "%s on CID %u, which was not created", ramrod, cid);
	return qp;
}

/* The QP that a new half on @cid joins, itself new if need be. */
static struct roce_qp *qp_for_new_half(struct adapter *a, u32 cid)
{
	struct roce_qp **slot;

	if (!rdma_check_running(a, "CREATE_QP"))
		return NULL;
	if (cid >= RDMA_IDS || qp_with_half(a, cid) || a->roce->releases[cid]) {
		violation(a, "qp-id", "CREATE_QP on CID %u, which is not free", cid);
		return NULL;
	}
	slot = &a->roce->qps[cid / 2];
	if (!*slot) {
		*slot = xzalloc(sizeof(**slot));
		work_init(&(*slot)->failed, qp_failed);
		a->roce->qp_count++;
	}
	return *slot;
}

static void forget_half(struct adapter *a, u32 cid)
{
	struct roce_qp *qp = a->roce->qps[cid / 2];

	if (cid % 2) {
		requester_close(qp->req);
		free(qp->req);
		qp->req = NULL;
	} else {
		responder_close(qp->resp);
		free(qp->resp);
		qp->resp = NULL;
	}
	if (qp->req || qp->resp)
		return;
	work_cancel(&qp->failed);
	free(qp);
	a->roce->qps[cid / 2] = NULL;
	a->roce->qp_count--;
}

static unsigned int allowed_requests(bool read, bool write, bool atomic)
{
	return read * ROCE_IS_READ | write * ROCE_IS_WRITE | atomic * ROCE_IS_ATOMIC;
}

static int create_responder(struct adapter *a, const struct ramrod *ramrod)
{
	const struct roce_create_qp_resp_ramrod_data *data = ramrod->data;
	struct roce_qp *qp = qp_for_new_half(a, ramrod->cid);
	struct wq_params params = {
		.icid = ramrod->cid,
		.dpi = data->dpi,
		.pd = data->pd,
		.privileged = CREATE_RESP(data->flags, RESERVED_KEY_EN),
		.cq_cid = data->cq_cid,
		.cqe_handle = regpair_get(data->qp_handle_for_cqe),
		.async_handle = regpair_get(data->qp_handle_for_async),
		.uses_srq = CREATE_RESP(data->flags, SRQ_FLG),
		.srq_id = data->srq_id.srq_idx,
		.xrc = CREATE_RESP(data->flags, XRC_FLAG),
	};
	struct responder *resp;

	if (!qp)
		return RDMA_RETURN_GENERAL_ERR;
	resp = xzalloc(sizeof(*resp));
	qp->resp = resp;
	resp->half = (struct roce_half) {
		.a = a,
		.path.encap = CREATE_RESP(data->flags, ROCE_FLAVOR),
		.path.vlan = data->vlan_id,
		.path.udp_sport = data->udp_src_port,
		.service = params.xrc ? ROCE_XRC : ROCE_RC,
		.dest_qp = data->dst_qp_id,
		.pkey = data->p_key,
		.counter_id = data->stats_counter_id,
		.failed = &qp->failed,
	};
	resp->allowed = allowed_requests(CREATE_RESP(data->flags, RDMA_RD_EN),
					 CREATE_RESP(data->flags, RDMA_WR_EN),
					 CREATE_RESP(data->flags, ATOMIC_EN));
	resp->max_reads = data->max_ird;
	resp->rnr_timer = CREATE_RESP(data->flags, MIN_RNR_NAK_TIMER);
	resp->xrc_domain = data->xrc_domain;

	if (responder_open(resp, &params, data->initial_psn & ROCE_PSN_MASK) &&
	    share_check(a, SHARE_TX_QUEUES, data->regular_latency_phy_queue) &&
	    share_check(a, SHARE_TX_QUEUES, data->low_latency_phy_queue) &&
	    finish_half(&resp->half, data->local_mac_addr, data->remote_mac_addr,
			ADDRESS_VECTOR(data)) &&
	    in_range(a, "max_ird", data->max_ird, ROCE_MAX_IRD) &&
	    (params.uses_srq || params.xrc ||
	     wq_set_ring(&resp->rq.wq, regpair_get(data->rq_pbl_addr), data->rq_num_pages)))
		return RDMA_RETURN_OK;
	forget_half(a, ramrod->cid);
	return RDMA_RETURN_GENERAL_ERR;
}

static bool requester_is_sound(const struct roce_qp *qp, u32 cid)
{
	const struct requester *req = qp->req;
	struct adapter *a = req->half.a;

	if (!qp->resp && req->half.service != ROCE_XRC) {
		violation(a, "qp-order", "CID %u is a requester without a responder", cid);
		return false;
	}
	return in_range(a, "max_ord", req->max_reads, MAX_ORD) &&
	       in_range(a, "the retry count", req->retry_limit, MAX_RETRIES) &&
	       in_range(a, "the RNR retry count", req->rnr_limit, MAX_RETRIES);
}

static int create_requester(struct adapter *a, const struct ramrod *ramrod)
{
	const struct roce_create_qp_req_ramrod_data *data = ramrod->data;
	struct roce_qp *qp = qp_for_new_half(a, ramrod->cid);
	struct wq_params params = {
		.icid = ramrod->cid,
		.dpi = data->dpi,
		.pd = data->pd,
		.privileged = CREATE_REQ(data->flags, FMR_AND_RESERVED_EN),
		.cq_cid = data->cq_cid,
		.cqe_handle = regpair_get(data->qp_handle_for_cqe),
		.async_handle = regpair_get(data->qp_handle_for_async),
		.signal_all = CREATE_REQ(data->flags, SIGNALED_COMP),
		.edpm_mode = CREATE_REQ(data->flags2, EDPM_MODE),
		.xrc_initiator = CREATE_REQ(data->flags, XRC_FLAG),
		.loopback = !memcmp(data->src_gid, data->dst_gid, sizeof(data->src_gid)),
	};
	struct requester *req;

	if (!qp)
		return RDMA_RETURN_GENERAL_ERR;
	req = xzalloc(sizeof(*req));
	qp->req = req;
	req->half = (struct roce_half) {
		.a = a,
		.path.encap = CREATE_REQ(data->flags, ROCE_FLAVOR),
		.path.vlan = data->vlan_id,
		.path.udp_sport = data->udp_src_port,
		.service = CREATE_REQ(data->flags, XRC_FLAG) ? ROCE_XRC : ROCE_RC,
		.dest_qp = data->dst_qp_id,
		.pkey = data->p_key,
		.counter_id = data->stats_counter_id,
		.failed = &qp->failed,
	};
	req->max_reads = data->max_ord;
	req->retry_limit = CREATE_REQ(data->flags, ERR_RETRY_CNT);
	req->rnr_limit = CREATE_REQ(data->flags, RNR_NAK_CNT);
	req->timeout_ms = data->ack_timeout_val;

	if (!requester_open(req, &params, data->initial_psn & ROCE_PSN_MASK) ||
	    !share_check(a, SHARE_TX_QUEUES, data->regular_latency_phy_queue) ||
	    !share_check(a, SHARE_TX_QUEUES, data->low_latency_phy_queue) ||
	    !finish_half(&req->half, data->local_mac_addr, data->remote_mac_addr,
			 ADDRESS_VECTOR(data)) ||
	    !requester_is_sound(qp, ramrod->cid) ||
	    !wq_set_ring(&req->sq.wq, regpair_get(data->sq_pbl_addr), data->sq_num_pages)) {
		forget_half(a, ramrod->cid);
		return RDMA_RETURN_GENERAL_ERR;
	}
	if (qp->resp && qp->resp->half.in_error)
		requester_flush(req);
	return RDMA_RETURN_OK;
}

static int modify_responder(struct adapter *a, const struct ramrod *ramrod)
{
	const struct roce_modify_qp_resp_ramrod_data *data = ramrod->data;
	struct roce_qp *qp = qp_named(a, ramrod->cid, "MODIFY_QP");
	struct responder *resp;

	if (!qp)
		return RDMA_RETURN_GENERAL_ERR;
	resp = qp->resp;
	if (MODIFY_RESP(data->flags, MOVE_TO_ERR_FLG))
		responder_flush(resp);
	if (MODIFY_RESP(data->flags, RDMA_OPS_EN_FLG))
		resp->allowed = allowed_requests(MODIFY_RESP(data->flags, RDMA_RD_EN),
						 MODIFY_RESP(data->flags, RDMA_WR_EN),
						 MODIFY_RESP(data->flags, ATOMIC_EN));
	if (MODIFY_RESP(data->flags, P_KEY_FLG))
		resp->half.pkey = data->p_key;
	if (MODIFY_RESP(data->flags, MIN_RNR_NAK_TIMER_FLG))
		resp->rnr_timer = MODIFY_RESP(data->fields, MIN_RNR_NAK_TIMER);
	if (MODIFY_RESP(data->flags, MAX_IRD_FLG)) {
		if (!in_range(a, "max_ird", data->max_ird, ROCE_MAX_IRD))
			return RDMA_RETURN_GENERAL_ERR;
		resp->max_reads = data->max_ird;
	}
	if (MODIFY_RESP(data->flags, ADDRESS_VECTOR_FLG) &&
	    !set_address_vector(&resp->half, ADDRESS_VECTOR(data)))
		return RDMA_RETURN_GENERAL_ERR;
	return RDMA_RETURN_OK;
}

static int modify_requester(struct adapter *a, const struct ramrod *ramrod)
{
	const struct roce_modify_qp_req_ramrod_data *data = ramrod->data;
	struct roce_qp *qp = qp_named(a, ramrod->cid, "MODIFY_QP");
	struct requester *req;

	if (!qp)
		return RDMA_RETURN_GENERAL_ERR;
	req = qp->req;
	if (MODIFY_REQ(data->flags, MOVE_TO_ERR_FLG)) {
		requester_flush(req);
		return RDMA_RETURN_OK;
	}
	requester_drain(req, MODIFY_REQ(data->flags, MOVE_TO_SQD_FLG),
			MODIFY_REQ(data->flags, EN_SQD_ASYNC_NOTIFY));
	if (MODIFY_REQ(data->flags, P_KEY_FLG))
		req->half.pkey = data->p_key;
	if (MODIFY_REQ(data->flags, MAX_ORD_FLG))
		req->max_reads = data->max_ord;
	if (MODIFY_REQ(data->flags, RNR_NAK_CNT_FLG))
		req->rnr_limit = MODIFY_REQ(data->fields, RNR_NAK_CNT);
	if (MODIFY_REQ(data->flags, ERR_RETRY_CNT_FLG))
		req->retry_limit = MODIFY_REQ(data->fields, ERR_RETRY_CNT);
	if (MODIFY_REQ(data->flags, ACK_TIMEOUT_FLG))
		req->timeout_ms = data->ack_timeout_val;
	if (MODIFY_REQ(data->flags, ADDRESS_VECTOR_FLG) &&
	    !set_address_vector(&req->half, ADDRESS_VECTOR(data)))
		return RDMA_RETURN_GENERAL_ERR;
	return requester_is_sound(qp, ramrod->cid) ? RDMA_RETURN_OK : RDMA_RETURN_GENERAL_ERR;
}

static int query_responder(struct adapter *a, const struct ramrod *ramrod)
{
	const struct roce_query_qp_resp_ramrod_data *data = ramrod->data;
	struct roce_qp *qp = qp_named(a, ramrod->cid, "QUERY_QP");
	struct roce_query_qp_resp_output_params output;

	if (!qp)
		return RDMA_RETURN_GENERAL_ERR;
	output.psn = qp->resp->expected;
	output.flags = HSI_PUT(ROCE_QUERY_QP_RESP_OUTPUT_PARAMS_ERROR_FLG, qp->resp->half.in_error);
	dma_write(a, regpair_get(data->output_params_addr), &output, sizeof(output),
		  "QUERY_QP's output");
	return RDMA_RETURN_OK;
}

static int query_requester(struct adapter *a, const struct ramrod *ramrod)
{
	const struct roce_query_qp_req_ramrod_data *data = ramrod->data;
	struct roce_qp *qp = qp_named(a, ramrod->cid, "QUERY_QP");
	struct roce_query_qp_req_output_params output;

	if (!qp)
		return RDMA_RETURN_GENERAL_ERR;
	output.psn = qp->req->unsent & ROCE_PSN_MASK;
	output.flags = HSI_PUT(ROCE_QUERY_QP_REQ_OUTPUT_PARAMS_ERR_FLG, qp->req->half.in_error) |
		       HSI_PUT(ROCE_QUERY_QP_REQ_OUTPUT_PARAMS_SQ_DRAINING_FLG,
			       requester_is_draining(qp->req));
	dma_write(a, regpair_get(data->output_params_addr), &output, sizeof(output),
		  "QUERY_QP's output");
	return RDMA_RETURN_OK;
}

static void give_back_cid(struct adapter *a, u16 cid)
{
	eq_async(a, PROTOCOLID_ROCE, ROCE_ASYNC_EVENT_DESTROY_QP_DONE, 0, cid);
}

static void release_free(struct cid_release *release)
{
	timer_cancel(&release->delay);
	hold_cancel(&release->hold);
	release->a->roce->releases[release->cid] = NULL;
	release->a->roce->release_count--;
	free(release);
}

static void release_due(struct timer *timer)
{
	struct cid_release *release = container_of(timer, struct cid_release, delay);

	give_back_cid(release->a, release->cid);
	release_free(release);
}

static void release_hold_over(struct hold *hold)
{
	release_due(&container_of(hold, struct cid_release, hold)->delay);
}

static struct cid_release *release_create(struct adapter *a, u16 cid)
{
	struct cid_release *release = xzalloc(sizeof(*release));

	release->a = a;
	release->cid = cid;
	timer_init(&release->delay, release_due);
	a->roce->releases[cid] = release;
	a->roce->release_count++;
	return release;
}

/* The two halves' ramrods and outputs begin alike. */
static int destroy_half(struct adapter *a, const struct ramrod *ramrod)
{
	const struct roce_destroy_qp_req_ramrod_data *data = ramrod->data;
	struct roce_qp *qp = qp_named(a, ramrod->cid, "DESTROY_QP");
	struct roce_destroy_qp_req_output_params output = {};
	struct cid_release *release;
	const struct wq *wq;

	if (!qp)
		return RDMA_RETURN_GENERAL_ERR;
	wq = ramrod->cid % 2 ? &qp->req->sq.wq : &qp->resp->rq.wq;
	rdma_events_deliver(a, wq->params.async_handle);
	output.cq_prod = wq->cq ? wq->cq->produced : 0;
	dma_write(a, regpair_get(data->output_params_addr), &output, sizeof(output),
		  "DESTROY_QP's output");
	forget_half(a, ramrod->cid);

	release = release_create(a, ramrod->cid);
	if (unkind_holds(a, UNKIND_LATE_CID, &release->hold, release_hold_over))
		return RDMA_RETURN_OK;
	if (id_release == RELEASE_EARLY)
		release_due(&release->delay);
	ramrod_complete(a, ramrod, RDMA_RETURN_OK);
	if (id_release == RELEASE_PROMPT)
		release_due(&release->delay);
	if (id_release == RELEASE_LATE)
		timer_arm(&release->delay, LATE_RELEASE);
	return RAMROD_DEFERRED;
}

void roce_qp_forget_all(struct adapter *a)
{
	struct roce *roce = a->roce;

	for (u32 cid = 0; roce->qp_count || roce->release_count; cid++) {
		if (qp_with_half(a, cid))
			forget_half(a, cid);
		if (roce->releases[cid])
			release_free(roce->releases[cid]);
	}
}

static const struct engine roce_qp_engine = {
	.layer = LAYER_TRANSPORT,
	.protocol = PROTOCOLID_ROCE,
	.ramrods = (const struct ramrod_handler[]) {
		{ "create_qp", PROTOCOLID_ROCE, ROCE_RAMROD_CREATE_QP,
		  LAYOUT(roce_create_qp_resp_ramrod_data), create_responder, CID_EVEN },
		{ "create_qp", PROTOCOLID_ROCE, ROCE_RAMROD_CREATE_QP,
		  LAYOUT(roce_create_qp_req_ramrod_data), create_requester, CID_ODD },
		{ "modify_qp", PROTOCOLID_ROCE, ROCE_RAMROD_MODIFY_QP,
		  LAYOUT(roce_modify_qp_resp_ramrod_data), modify_responder, CID_EVEN },
		{ "modify_qp", PROTOCOLID_ROCE, ROCE_RAMROD_MODIFY_QP,
		  LAYOUT(roce_modify_qp_req_ramrod_data), modify_requester, CID_ODD },
		{ "query_qp", PROTOCOLID_ROCE, ROCE_RAMROD_QUERY_QP,
		  LAYOUT(roce_query_qp_resp_ramrod_data), query_responder, CID_EVEN },
		{ "query_qp", PROTOCOLID_ROCE, ROCE_RAMROD_QUERY_QP,
		  LAYOUT(roce_query_qp_req_ramrod_data), query_requester, CID_ODD },
		{ "destroy_qp", PROTOCOLID_ROCE, ROCE_RAMROD_DESTROY_QP,
		  LAYOUT(roce_destroy_qp_resp_ramrod_data), destroy_half, CID_EVEN },
		{ "destroy_qp", PROTOCOLID_ROCE, ROCE_RAMROD_DESTROY_QP,
		  LAYOUT(roce_destroy_qp_req_ramrod_data), destroy_half, CID_ODD },
		{}
	},
	.behaviours = (const struct behaviour[]) {
		{ "qp-id-release", "prompt|early|late", &id_release },
		{}
	},
};

ENGINE(roce_qp_engine);
