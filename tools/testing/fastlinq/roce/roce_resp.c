// SPDX-License-Identifier: GPL-2.0
/* The RC responder: checks and executes requests. */
#include "rdma/rdma_event.h"
#include "rdma/rdma_stats.h"
#include "rdma/srq.h"
#include "roce/roce_resp.h"

#define MESSAGE_KINDS	(ROCE_IS_SEND | ROCE_IS_WRITE | ROCE_IS_READ | ROCE_IS_ATOMIC)

/*
 * Each adapter's doorbells come through a socket of their own, so a send can
 * overtake the receive that the guest posted before it. On a bus it could not.
 */
#define DOORBELL_GRACE	(50 * NSEC_PER_MSEC)
#define MAX_HELD	256

struct held_packet {
	struct roce_packet pkt;

	STAILQ_ENTRY(held_packet) link;
	u8 payload[];
};

static int no_last_wqe_event;
static int comm_est_event;

static void raise_event(struct responder *resp, u8 event)
{
	rdma_affiliated_event(resp->half.a, event, resp->rq.wq.params.async_handle);
}

static void drop_held(struct responder *resp)
{
	struct held_packet *held;

	while ((held = STAILQ_FIRST(&resp->held))) {
		STAILQ_REMOVE_HEAD(&resp->held, link);
		free(held);
	}
	resp->held_count = 0;
	timer_cancel(&resp->grace);
}

static void enter_error(struct responder *resp)
{
	drop_held(resp);
	rq_flush(&resp->rq);
	if (!resp->half.in_error && resp->rq.srq && !no_last_wqe_event)
		raise_event(resp, ROCE_ASYNC_EVENT_LAST_WQE_REACHED);
	resp->half.in_error = true;
}

void responder_flush(struct responder *resp)
{
	replies_clear(&resp->replies);
	enter_error(resp);
}

/* Answers that are owed already still go out. */
static void fail(struct responder *resp, u8 event)
{
	if (event != ROCE_ASYNC_EVENT_NONE)
		raise_event(resp, event);
	if (event == ROCE_ASYNC_EVENT_LOCAL_ACCESS_ERR)
		rdma_stat_inc(resp->half.a, ROCE_ERROR_STAT(resp_remote_access_errors));
	enter_error(resp);
	work_schedule(resp->half.failed);
}

static void read_failed(struct replies *replies)
{
	fail(container_of(replies, struct responder, replies), ROCE_ASYNC_EVENT_LOCAL_ACCESS_ERR);
}

static void acknowledge(struct responder *resp, u32 psn, u8 syndrome)
{
	replies_add(&resp->replies, &(struct response) { ROCE_ACK, psn, resp->msn, syndrome });
}

/* These three end the connection over the expected packet, and return false. */
static bool refuse(struct responder *resp, u8 nak, u8 event)
{
	acknowledge(resp, resp->expected, nak);
	fail(resp, event);
	return false;
}

static bool refuse_invalid(struct responder *resp)
{
	return refuse(resp, ROCE_NAK_INVALID, ROCE_ASYNC_EVENT_LOCAL_INVALID_REQUEST_ERR);
}

static bool refuse_access(struct responder *resp)
{
	return refuse(resp, ROCE_NAK_ACCESS, ROCE_ASYNC_EVENT_LOCAL_ACCESS_ERR);
}

/* The error is reported through the held receive, so there is no event. */
static bool refuse_receive(struct responder *resp, u8 status)
{
	bool senders_fault = status == RDMA_CQE_RESP_STS_LOCAL_LENGTH_ERR ||
			     status == RDMA_CQE_RESP_STS_MEMORY_MGT_OPERATION_ERR;
	u8 nak = senders_fault ? ROCE_NAK_INVALID : ROCE_NAK_OPERATION;

	if (status == RDMA_CQE_RESP_STS_LOCAL_ACCESS_ERR) {
		rdma_stat_inc(resp->half.a, ROCE_ERROR_STAT(resp_remote_access_errors));
		nak = ROCE_NAK_ACCESS;
	}
	rq_complete(&resp->rq, &(struct arrival) { .status = status });
	return refuse(resp, nak, ROCE_ASYNC_EVENT_NONE);
}

static void hold(struct responder *resp, const struct roce_packet *pkt)
{
	struct held_packet *held;

	if (resp->held_count == MAX_HELD)
		return;
	held = xzalloc(sizeof(*held) + pkt->length);
	held->pkt = *pkt;
	held->pkt.network = NULL;
	held->pkt.payload = memcpy(held->payload, pkt->payload, pkt->length);
	STAILQ_INSERT_TAIL(&resp->held, held, link);
	if (!resp->held_count++)
		timer_arm(&resp->grace, DOORBELL_GRACE);
}

static void release_held(struct responder *resp)
{
	struct held_packet *held = STAILQ_FIRST(&resp->held);

	STAILQ_INIT(&resp->held);
	drop_held(resp);
	while (held) {
		struct held_packet *next = STAILQ_NEXT(held, link);

		if (!resp->half.in_error)
			responder_receive(resp, &held->pkt);
		free(held);
		held = next;
	}
}

static void receives_posted(struct work *work)
{
	release_held(container_of(work, struct responder, rung));
}

static void grace_over(struct timer *timer)
{
	struct responder *resp = container_of(timer, struct responder, grace);

	resp->grace_spent = true;
	release_held(resp);
}

static bool take_receive(struct responder *resp, const struct roce_packet *pkt, struct srq *xrc)
{
	if (rq_take(&resp->rq, xrc)) {
		resp->grace_spent = false;
		return true;
	}
	if (!xrc && !resp->rq.srq && !resp->grace_spent) {
		hold(resp, pkt);
		return false;
	}
	rdma_stat_inc(resp->half.a, ROCE_EVENT_STAT(rnr_naks_sent));
	resp->nak_sent = true;
	acknowledge(resp, pkt->psn, ROCE_KIND_RNR | resp->rnr_timer);
	return false;
}

static bool complete_receive(struct responder *resp, const struct roce_packet *pkt)
{
	unsigned int traits = roce_traits(pkt);
	struct arrival arrival = {
		.solicited = pkt->solicited,
		.with_immediate = traits & ROCE_HAS_IMM,
		.with_invalidate = traits & ROCE_HAS_INV,
		.is_write = traits & ROCE_IS_WRITE,
		.length = resp->offset + pkt->length,
		.immediate = pkt->immediate,
	};

	return rq_complete(&resp->rq, &arrival) ||
	       refuse(resp, ROCE_NAK_OPERATION, ROCE_ASYNC_EVENT_QP_CATASTROPHIC_ERR);
}

/* Keys on an XRC connection belong to the PD of the SRQ that the request names. */
static struct mr_user user_for(const struct responder *resp, const struct srq *xrc)
{
	const struct mr_user *own = &resp->rq.wq.user;

	return (struct mr_user) { resp->half.a, xrc ? xrc->pd : own->pd, .qp = own->qp };
}

static bool execute_send(struct responder *resp, const struct roce_packet *pkt, struct srq *xrc)
{
	struct mr_user user = user_for(resp, xrc);
	unsigned int traits = roce_traits(pkt);
	u8 status;

	if (!take_receive(resp, pkt, xrc))
		return false;
	status = rq_scatter(&resp->rq, resp->offset, pkt->payload, pkt->length);
	if (!status && traits & ROCE_HAS_INV && mr_invalidate(&user, pkt->immediate, true))
		status = RDMA_CQE_RESP_STS_MEMORY_MGT_OPERATION_ERR;
	if (status)
		return refuse_receive(resp, status);
	return !(traits & ROCE_ENDS) || complete_receive(resp, pkt);
}

/* Only a write's last packet shows that it has immediate data, and so a receive to fail. */
static bool refuse_write(struct responder *resp, const struct roce_packet *pkt)
{
	if (roce_traits(pkt) & ROCE_HAS_IMM)
		return refuse_receive(resp, RDMA_CQE_RESP_STS_LOCAL_ACCESS_ERR);
	return refuse_access(resp);
}

static bool execute_write(struct responder *resp, const struct roce_packet *pkt, struct srq *xrc)
{
	struct mr_user user = user_for(resp, xrc);
	unsigned int traits = roce_traits(pkt);
	u32 left;

	if (traits & ROCE_HAS_IMM && !take_receive(resp, pkt, xrc))
		return false;
	if (traits & ROCE_STARTS) {
		resp->va = pkt->va;
		resp->rkey = pkt->rkey;
		resp->length = pkt->dma_length;
		if (mr_check(&user, pkt->rkey, pkt->va, pkt->dma_length, MR_REMOTE_WRITE))
			return refuse_write(resp, pkt);
	}
	left = resp->length - resp->offset;
	if (traits & ROCE_ENDS ? pkt->length != left : pkt->length >= left)
		return refuse_invalid(resp);
	if (mr_write(&user, resp->rkey, resp->va + resp->offset, pkt->payload, pkt->length,
		     MR_REMOTE_WRITE))
		return refuse_write(resp, pkt);
	if (!(traits & ROCE_HAS_IMM))
		return true;
	if (resp->rq.held.malformed)
		return refuse_receive(resp, RDMA_CQE_RESP_STS_LOCAL_QP_OPERATION_ERR);
	return complete_receive(resp, pkt);
}

static void answer_read(struct responder *resp, const struct roce_packet *pkt, struct srq *xrc,
			bool replayed)
{
	replies_add(&resp->replies, &(struct response) {
		.op = ROCE_READ_FIRST,
		.psn = pkt->psn,
		.msn = resp->msn + !replayed,
		.syndrome = ROCE_ACK_NO_CREDITS,
		.replayed = replayed,
		.user = user_for(resp, xrc),
		.rkey = pkt->rkey,
		.va = pkt->va,
		.length = pkt->dma_length,
	});
}

static bool execute_read(struct responder *resp, const struct roce_packet *pkt, struct srq *xrc)
{
	struct mr_user user = user_for(resp, xrc);

	if (mr_check(&user, pkt->rkey, pkt->va, pkt->dma_length, MR_REMOTE_READ))
		return refuse_access(resp);
	answer_read(resp, pkt, xrc, false);
	return true;
}

static void answer_atomic(struct responder *resp, const struct atomic_result *result, bool replayed)
{
	replies_add(&resp->replies, &(struct response) {
		.op = ROCE_ATOMIC_ACK,
		.psn = result->psn,
		.msn = resp->msn + !replayed,
		.syndrome = ROCE_ACK_NO_CREDITS,
		.original = result->original,
		.replayed = replayed,
	});
}

static bool execute_atomic(struct responder *resp, const struct roce_packet *pkt, struct srq *xrc)
{
	struct atomic_result result = { pkt->psn };
	struct mr_user user = user_for(resp, xrc);
	bool add = pkt->op == ROCE_FETCH_ADD;
	u64 value;

	if (pkt->va % sizeof(value))
		return refuse_invalid(resp);
	if (mr_read(&user, pkt->rkey, pkt->va, &result.original, sizeof(value), MR_REMOTE_ATOMIC))
		return refuse_access(resp);
	value = pkt->swap_add + (add ? result.original : 0);
	if ((add || result.original == pkt->compare) &&
	    mr_write(&user, pkt->rkey, pkt->va, &value, sizeof(value), MR_REMOTE_ATOMIC))
		return refuse_access(resp);
	resp->atomics[resp->atomic_count++ % ROCE_MAX_IRD] = result;
	answer_atomic(resp, &result, false);
	return true;
}

static bool is_valid_request(const struct responder *resp, const struct roce_packet *pkt)
{
	unsigned int traits = roce_traits(pkt);
	unsigned int kind = traits & MESSAGE_KINDS;

	if (!(kind & (resp->allowed | ROCE_IS_SEND)) ||
	    resp->kind != (traits & ROCE_STARTS ? 0 : kind) ||
	    pkt->dma_length > RDMA_MAX_DATA_SIZE_IN_WQE)
		return false;
	if (kind & (ROCE_IS_READ | ROCE_IS_ATOMIC))
		return !pkt->length && resp->replies.reads < resp->max_reads;
	return traits & ROCE_ENDS ? pkt->length <= resp->half.mtu : pkt->length == resp->half.mtu;
}

/* Returns the event for a request that names no SRQ of this QP's domain. */
static u8 find_xrc_srq(const struct responder *resp, const struct roce_packet *pkt,
		       struct srq **srq)
{
	*srq = NULL;
	if (pkt->service != ROCE_XRC)
		return ROCE_ASYNC_EVENT_NONE;
	*srq = srq_find(resp->half.a, pkt->xrc_srq);
	if (!*srq || !(*srq)->xrc || (resp->rq.holding && resp->rq.held.srq != *srq))
		return ROCE_ASYNC_EVENT_INVALID_XRCETH_ERR;
	if ((*srq)->domain != resp->xrc_domain)
		return ROCE_ASYNC_EVENT_XRC_DOMAIN_ERR;
	return ROCE_ASYNC_EVENT_NONE;
}

/* False if the packet was not carried out, and its PSN is still the expected one. */
static bool execute(struct responder *resp, const struct roce_packet *pkt)
{
	unsigned int traits = roce_traits(pkt);
	struct srq *xrc;
	u8 event;

	if (!is_valid_request(resp, pkt))
		return refuse_invalid(resp);
	event = find_xrc_srq(resp, pkt, &xrc);
	if (event != ROCE_ASYNC_EVENT_NONE)
		return refuse(resp, ROCE_NAK_INVALID, event);

	if (traits & ROCE_IS_SEND)
		return execute_send(resp, pkt, xrc);
	if (traits & ROCE_IS_WRITE)
		return execute_write(resp, pkt, xrc);
	if (traits & ROCE_IS_READ)
		return execute_read(resp, pkt, xrc);
	return execute_atomic(resp, pkt, xrc);
}

static u32 psn_after(const struct responder *resp, const struct roce_packet *pkt)
{
	return roce_psn_add(pkt->psn, pkt->op == ROCE_READ_REQUEST ?
				      packets_for(pkt->dma_length, resp->half.mtu) : 1);
}

static void take_expected(struct responder *resp, const struct roce_packet *pkt)
{
	unsigned int traits = roce_traits(pkt);

	resp->nak_sent = false;
	if (!execute(resp, pkt))
		return;
	resp->expected = psn_after(resp, pkt);
	if (traits & ROCE_ENDS) {
		resp->kind = 0;
		resp->offset = 0;
		resp->msn++;
	} else {
		resp->kind = traits & MESSAGE_KINDS;
		resp->offset += pkt->length;
	}
	if (pkt->ack_request && traits & (ROCE_IS_SEND | ROCE_IS_WRITE))
		acknowledge(resp, pkt->psn, ROCE_ACK_NO_CREDITS);
}

static void replay_atomic(struct responder *resp, u32 psn)
{
	for (u64 age = 1; age <= min(resp->atomic_count, ROCE_MAX_IRD); age++) {
		struct atomic_result *result = &resp->atomics[(resp->atomic_count - age) %
							      ROCE_MAX_IRD];

		if (result->psn == psn) {
			replies_rewind(&resp->replies, psn);
			answer_atomic(resp, result, true);
			return;
		}
	}
}

/* Only a read is carried out again. */
static void take_duplicate(struct responder *resp, const struct roce_packet *pkt)
{
	unsigned int traits = roce_traits(pkt);
	struct srq *xrc;

	rdma_stat_inc(resp->half.a, ROCE_EVENT_STAT(duplicate_request));
	if (traits & ROCE_IS_ATOMIC) {
		replay_atomic(resp, pkt->psn);
	} else if (!(traits & ROCE_IS_READ)) {
		if (pkt->ack_request)
			acknowledge(resp, roce_psn_add(resp->expected, -1), ROCE_ACK_NO_CREDITS);
	} else if (resp->allowed & ROCE_IS_READ && !find_xrc_srq(resp, pkt, &xrc) &&
		   packets_for(pkt->dma_length, resp->half.mtu) <=
		   -roce_psn_diff(pkt->psn, resp->expected)) {
		replies_rewind(&resp->replies, pkt->psn);
		answer_read(resp, pkt, xrc, true);
	}
}

void responder_receive(struct responder *resp, const struct roce_packet *pkt)
{
	int ahead = roce_psn_diff(pkt->psn, resp->expected);

	if (!resp->established && comm_est_event)
		raise_event(resp, ROCE_ASYNC_EVENT_COMM_EST);
	resp->established = true;

	if (resp->held_count) {
		hold(resp, pkt);
	} else if (!ahead) {
		take_expected(resp, pkt);
	} else if (ahead < 0) {
		take_duplicate(resp, pkt);
	} else if (!resp->nak_sent) {
		rdma_stat_inc(resp->half.a, ROCE_EVENT_STAT(out_of_sequence));
		resp->nak_sent = true;
		acknowledge(resp, resp->expected, ROCE_NAK_SEQUENCE);
	}
}

bool responder_open(struct responder *resp, struct wq_params *params, u32 psn)
{
	resp->expected = psn;
	replies_init(&resp->replies, &resp->half, read_failed);
	STAILQ_INIT(&resp->held);
	work_init(&resp->rung, receives_posted);
	timer_init(&resp->grace, grace_over);
	params->rung = &resp->rung;
	return rq_open(&resp->rq, resp->half.a, params);
}

void responder_close(struct responder *resp)
{
	replies_clear(&resp->replies);
	drop_held(resp);
	work_cancel(&resp->rung);
	rq_close(&resp->rq);
}

static const struct engine responder_engine = {
	.layer = LAYER_TRANSPORT,
	.protocol = PROTOCOLID_ROCE,
	.behaviours = (const struct behaviour[]) {
		{ "last-wqe-event", "on|off", &no_last_wqe_event },
		{ "comm-est-event", "off|on", &comm_est_event },
		{}
	},
};

ENGINE(responder_engine);
