// SPDX-License-Identifier: GPL-2.0
/* The RoCE personality: sorts arriving packets, and sends those of QP 1. */
#include "net/ll2.h"
#include "net/parser.h"
#include "net/port.h"
#include "rdma/rdma_stats.h"
#include "roce/roce_qp.h"

static bool deliver_to_qp(struct adapter *a, const struct roce_packet *pkt, size_t size)
{
	u32 cid = pkt->dest_qp - ROCE_QPN_BASE;
	struct roce_qp *qp = cid < RDMA_IDS && !(cid % 2) ? a->roce->qps[cid / 2] : NULL;

	if (!qp)
		return false;
	if (roce_traits(pkt) & ROCE_IS_RESPONSE) {
		if (!qp->req || !half_accepts(&qp->req->half, pkt))
			return false;
		rdma_stat_received(a, qp->req->half.counter_id, size);
		requester_receive(qp->req, pkt);
	} else {
		if (!qp->resp || !half_accepts(&qp->resp->half, pkt))
			return false;
		rdma_stat_received(a, qp->resp->half.counter_id, size);
		responder_receive(qp->resp, pkt);
	}
	return true;
}

static bool deliver(struct adapter *a, const struct frame *frame, const struct roce_packet *pkt)
{
	if (pkt->dest_qp != ROCE_GSI_QP)
		return parser_searches(a) && deliver_to_qp(a, pkt, frame->len);
	return pkt->service == ROCE_UD && pkt->op == ROCE_SEND_ONLY &&
	       ll2_deliver_gsi(a, frame, pkt->payload, pkt->length, pkt->src_qp);
}

static bool roce_receive(struct adapter *a, const struct frame *frame)
{
	enum roce_verdict verdict;
	struct roce_packet pkt;

	if (!a->rdma->running)
		return false;
	verdict = roce_parse(frame->data, frame->len, &pkt);
	if (verdict == ROCE_FOREIGN)
		return false;
	if (verdict == ROCE_BAD_ICRC)
		rdma_stat_inc(a, ROCE_EVENT_STAT(icrc_error_count));
	else if (verdict == ROCE_MALFORMED || !deliver(a, frame, &pkt))
		rdma_stat_inc(a, ROCE_EVENT_STAT(silent_drops));
	return true;
}

static void roce_gsi_transmit(struct adapter *a, u8 *data, size_t len, bool loop_back)
{
	size_t size = len + ROCE_ICRC_SIZE;

	if (!roce_seal(data, size))
		violation(a, "gsi-packet", "%zu bytes that are not a whole RoCE packet", len);
	else if (loop_back)
		port_loop_back(a, data, size);
	else
		port_send(a, data, size);
}

static void roce_stats(struct adapter *a, struct request *req)
{
	reply(req, "qps=%u retransmits=%u ack_timeouts=%u rnr_naks=%u icrc_errors=%u roce_drops=%u",
	      a->roce->qp_count, rdma_stat_get(a, ROCE_EVENT_STAT(retransmit_count)),
	      rdma_stat_get(a, ROCE_EVENT_STAT(local_ack_timeout_err)),
	      rdma_stat_get(a, ROCE_EVENT_STAT(rnr_naks_sent)),
	      rdma_stat_get(a, ROCE_EVENT_STAT(icrc_error_count)),
	      rdma_stat_get(a, ROCE_EVENT_STAT(silent_drops)));
}

static unsigned int count_qps(const struct adapter *a)
{
	return a->roce->qp_count;
}

static void roce_start(struct adapter *a)
{
	static const struct rdma_transport transport = { count_qps, roce_qp_forget_all };

	a->roce = xzalloc(sizeof(*a->roce));
	a->rdma->transport = &transport;
}

static void roce_stop(struct adapter *a)
{
	roce_qp_forget_all(a);
	free(a->roce);
	a->roce = NULL;
}

static const struct engine roce_engine = {
	.layer = LAYER_TRANSPORT,
	.protocol = PROTOCOLID_ROCE,
	.start = roce_start,
	.stop = roce_stop,
	.receive = roce_receive,
	.gsi_transmit = roce_gsi_transmit,
	.stats = roce_stats,
};

ENGINE(roce_engine);
