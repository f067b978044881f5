// SPDX-License-Identifier: GPL-2.0
/* The RC requester: turns WQEs into packets, and responses into completions. */
#include "net/port.h"
#include "rdma/rdma_event.h"
#include "rdma/rdma_stats.h"
#include "roce/roce_req.h"

/* Packets in flight: few enough for the queues of an emulated peer. */
#define WINDOW			64
#define ACK_EVERY		16
#define RNR_FOR_EVER		7

/* Emulated guests on a busy host are far slower than any timeout allows for. */
#define MIN_TIMEOUT_MS		100
#define PATIENCE		(10 * NSEC_PER_SEC)
#define MAX_BACKOFF_SHIFT	3

struct message {
	struct wqe wqe;		/* once its status is set, nothing more is sent from here on */
	bool begun;
	u16 mtu;
	u64 first, end;		/* its PSNs; local work has none */

	STAILQ_ENTRY(message) link;
};

static int impatient;

static bool is_atomic(const struct wqe *wqe)
{
	return wqe->type == RDMA_SQ_REQ_TYPE_ATOMIC_CMP_AND_SWAP ||
	       wqe->type == RDMA_SQ_REQ_TYPE_ATOMIC_ADD;
}

static bool fetches_data(const struct wqe *wqe)
{
	return wqe->type == RDMA_SQ_REQ_TYPE_RDMA_RD || is_atomic(wqe);
}

static bool is_local(const struct wqe *wqe)
{
	return wqe->type == RDMA_SQ_REQ_TYPE_LOCAL_INVALIDATE ||
	       wqe->type == RDMA_SQ_REQ_TYPE_FAST_MR || wqe->type == RDMA_SQ_REQ_TYPE_BIND;
}

static void raise_event(struct requester *req, u8 event)
{
	rdma_affiliated_event(req->half.a, event, req->sq.wq.params.async_handle);
}

static void drop_oldest(struct requester *req)
{
	struct message *oldest = STAILQ_FIRST(&req->messages);

	if (req->cursor == oldest)
		req->cursor = STAILQ_NEXT(oldest, link);
	STAILQ_REMOVE_HEAD(&req->messages, link);
	free(oldest);
}

static void halt(struct requester *req)
{
	while (!STAILQ_EMPTY(&req->messages))
		drop_oldest(req);
	work_cancel(&req->pump);
	timer_cancel(&req->timer);
	req->half.in_error = true;
}

void requester_flush(struct requester *req)
{
	halt(req);
	sq_flush(&req->sq);
}

static void fail_oldest(struct requester *req, u8 status)
{
	halt(req);
	sq_fail(&req->sq, status);
	work_schedule(req->half.failed);
}

bool requester_is_draining(const struct requester *req)
{
	const struct message *oldest = STAILQ_FIRST(&req->messages);

	return req->drained_state && oldest && oldest->begun;
}

/* Completes whatever has come to its end, in order. */
static void retire(struct requester *req)
{
	struct message *msg;

	while ((msg = STAILQ_FIRST(&req->messages)) && msg->begun) {
		if (msg->wqe.status) {
			fail_oldest(req, msg->wqe.status);
			return;
		}
		if (msg->end > req->unacked)
			return;
		if (!sq_complete(&req->sq, &msg->wqe)) {
			requester_flush(req);
			raise_event(req, ROCE_ASYNC_EVENT_QP_CATASTROPHIC_ERR);
			work_schedule(req->half.failed);
			return;
		}
		req->reads -= fetches_data(&msg->wqe);
		drop_oldest(req);
	}
	if (req->announce_drained && !req->half.in_error)
		raise_event(req, ROCE_ASYNC_EVENT_SQ_DRAINED);
	req->announce_drained = false;
}

/* A peer outside this process may be a software device in a starved guest. */
static bool needs_patience(const struct requester *req)
{
	for (unsigned int number = 1; number <= MAX_ADAPTERS; number++) {
		const struct adapter *a = adapter_find(number);

		if (a && port_owns_mac(a, req->half.path.dmac))
			return false;
	}
	return !impatient;
}

static void restart_timer(struct requester *req)
{
	u64 timeout = max(req->timeout_ms, MIN_TIMEOUT_MS) * NSEC_PER_MSEC;

	if (req->paused)
		return;
	if (req->probing && needs_patience(req))
		timeout = max(timeout, MIN_TIMEOUT_MS * NSEC_PER_MSEC <<
				       min(req->retries, MAX_BACKOFF_SHIFT));
	if (req->timeout_ms && req->unacked < req->unsent)
		timer_arm(&req->timer, timeout);
	else
		timer_cancel(&req->timer);
}

static bool must_wait(const struct requester *req, const struct message *msg)
{
	const struct wqe *wqe = &msg->wqe;

	if (req->drained_state || (wqe->read_fence && req->reads))
		return true;
	/* An earlier message may need the key again, to be retransmitted. */
	if (wqe->type == RDMA_SQ_REQ_TYPE_LOCAL_INVALIDATE)
		return msg != STAILQ_FIRST(&req->messages);
	return fetches_data(wqe) && req->reads && req->reads >= req->max_reads;
}

static void begin(struct requester *req, struct message *msg)
{
	struct wqe *wqe = &msg->wqe;

	wqe->status = sq_begin(&req->sq, wqe);
	if (!wqe->status && fetches_data(wqe) && !req->max_reads)
		wqe->status = RDMA_CQE_REQ_STS_LOCAL_QP_OPERATION_ERR;
	msg->begun = true;
	msg->mtu = req->half.mtu;
	msg->first = req->unassigned;
	if (!wqe->status && !is_local(wqe))
		req->unassigned += packets_for(wqe->length, msg->mtu);
	msg->end = req->unassigned;
	req->reads += fetches_data(wqe);
}

/* Moves the cursor to the message that has the next packet. NULL if none may go now. */
static struct message *next_to_send(struct requester *req)
{
	for (;; req->cursor = STAILQ_NEXT(req->cursor, link)) {
		struct message *msg = req->cursor;
		struct message fetched;

		if (!msg) {
			if (!sq_fetch(&req->sq, &fetched.wqe))
				return NULL;
			fetched.begun = false;
			msg = xmemdup(&fetched, sizeof(fetched));
			STAILQ_INSERT_TAIL(&req->messages, msg, link);
			req->cursor = msg;
		}
		if (!msg->begun) {
			if (must_wait(req, msg))
				return NULL;
			begin(req, msg);
		}
		if (msg->wqe.status)
			return NULL;
		if (req->next < msg->end)
			return msg;
	}
}

static enum roce_op opcode_for(const struct wqe *wqe, bool first, bool last)
{
	static const enum roce_op ops[][2][2] = {
		[RDMA_SQ_REQ_TYPE_SEND] = {
			{ ROCE_SEND_MIDDLE, ROCE_SEND_LAST }, { ROCE_SEND_FIRST, ROCE_SEND_ONLY } },
		[RDMA_SQ_REQ_TYPE_SEND_WITH_IMM] = {
			{ ROCE_SEND_MIDDLE, ROCE_SEND_LAST_IMM },
			{ ROCE_SEND_FIRST, ROCE_SEND_ONLY_IMM } },
		[RDMA_SQ_REQ_TYPE_SEND_WITH_INVALIDATE] = {
			{ ROCE_SEND_MIDDLE, ROCE_SEND_LAST_INV },
			{ ROCE_SEND_FIRST, ROCE_SEND_ONLY_INV } },
		[RDMA_SQ_REQ_TYPE_RDMA_WR] = {
			{ ROCE_WRITE_MIDDLE, ROCE_WRITE_LAST },
			{ ROCE_WRITE_FIRST, ROCE_WRITE_ONLY } },
		[RDMA_SQ_REQ_TYPE_RDMA_WR_WITH_IMM] = {
			{ ROCE_WRITE_MIDDLE, ROCE_WRITE_LAST_IMM },
			{ ROCE_WRITE_FIRST, ROCE_WRITE_ONLY_IMM } },
	};

	if (wqe->type == RDMA_SQ_REQ_TYPE_RDMA_RD)
		return ROCE_READ_REQUEST;
	if (wqe->type == RDMA_SQ_REQ_TYPE_ATOMIC_ADD)
		return ROCE_FETCH_ADD;
	if (wqe->type == RDMA_SQ_REQ_TYPE_ATOMIC_CMP_AND_SWAP)
		return ROCE_COMPARE_SWAP;
	return ops[wqe->type][first][last];
}

static void send_next(struct requester *req, struct message *msg)
{
	struct wqe *wqe = &msg->wqe;
	u32 offset = (req->next - msg->first) * msg->mtu;
	bool last = req->next + 1 == msg->end || fetches_data(wqe);
	struct roce_packet pkt = half_packet(&req->half, opcode_for(wqe, !offset, last), req->next);
	u8 frame[ROCE_MAX_FRAME];

	pkt.ack_request = last || req->probing || !((req->next + 1 - msg->first) % ACK_EVERY);
	pkt.solicited = last && wqe->solicited && roce_traits(&pkt) & (ROCE_IS_SEND | ROCE_HAS_IMM);
	pkt.xrc_srq = wqe->xrc_srq;
	pkt.va = wqe->remote_va + offset;
	pkt.rkey = wqe->rkey;
	pkt.dma_length = wqe->length - offset;
	pkt.swap_add = wqe->swap_add;
	pkt.compare = wqe->compare;
	pkt.immediate = wqe->immediate;
	if (!fetches_data(wqe)) {
		pkt.length = min(wqe->length - offset, msg->mtu);
		wqe->status = sq_gather(&req->sq, wqe, offset, frame + roce_payload_offset(&pkt),
					pkt.length);
		if (wqe->status)
			return;
	}
	half_send(&req->half, &pkt, frame);

	if (req->next < req->unsent)
		rdma_stat_inc(req->half.a, ROCE_EVENT_STAT(retransmit_count));
	if (req->unacked == req->unsent)
		req->last_heard = loop_now();
	req->next = last ? msg->end : req->next + 1;
	req->unsent = max(req->unsent, req->next);
}

static void pump(struct work *work)
{
	struct requester *req = container_of(work, struct requester, pump);
	unsigned int window = req->probing ? 1 : WINDOW;
	unsigned int budget = ROCE_BURST;
	u16 finished = req->sq.wq.finished;
	struct message *msg;

	while (budget && !req->paused && req->next - req->unacked < window &&
	       (msg = next_to_send(req)) && port_ready(req->half.a, work)) {
		send_next(req, msg);
		budget--;
	}
	retire(req);
	if (req->half.in_error)
		return;
	if (!timer_armed(&req->timer))
		restart_timer(req);
	/* Local work that has just completed may have held up the next WQE. */
	if (!budget || finished != req->sq.wq.finished)
		work_schedule(work);
}

static void rewind_to_unacked(struct requester *req)
{
	req->next = req->unacked;
	req->cursor = STAILQ_FIRST(&req->messages);
	req->resent = true;
	work_schedule(&req->pump);
}

static void retry(struct requester *req)
{
	if (req->retries++ >= req->retry_limit &&
	    !(needs_patience(req) && loop_now() - req->last_heard < PATIENCE)) {
		fail_oldest(req, RDMA_CQE_REQ_STS_TRANSPORT_RETRY_CNT_ERR);
		return;
	}
	rewind_to_unacked(req);
	restart_timer(req);
}

static void timer_expired(struct timer *timer)
{
	struct requester *req = container_of(timer, struct requester, timer);

	if (req->paused) {
		req->paused = false;
		req->last_heard = loop_now();
		work_schedule(&req->pump);
		return;
	}
	rdma_stat_inc(req->half.a, ROCE_EVENT_STAT(local_ack_timeout_err));
	req->probing = true;
	retry(req);
}

static void make_progress(struct requester *req, u64 unacked)
{
	req->unacked = unacked;
	req->next = max(req->next, unacked);
	req->retries = 0;
	req->rnr_retries = 0;
	req->last_heard = loop_now();
	req->resent = false;
	req->probing = false;
	restart_timer(req);
	work_schedule(&req->pump);
	retire(req);
}

/*
 * The responder has executed everything before @psn. False if that cannot be
 * taken as given: the response to a read is missing, or the QP has failed.
 */
static bool acknowledge_before(struct requester *req, u64 psn)
{
	while (req->unacked < psn && !req->half.in_error) {
		const struct message *oldest = STAILQ_FIRST(&req->messages);

		if (fetches_data(&oldest->wqe))
			return false;
		make_progress(req, min(psn, oldest->end));
	}
	return !req->half.in_error;
}

static void response_missing(struct requester *req)
{
	if (req->half.in_error || req->resent)
		return;
	rdma_stat_inc(req->half.a, ROCE_EVENT_STAT(implied_nak_seq_err));
	retry(req);
}

/* Code 0 is the longest wait, 655 ms. From 20 us at code 2 it doubles every second step. */
static u64 rnr_delay(unsigned int code)
{
	unsigned int step = code ?: 32;

	if (step == 1)
		return 10 * NSEC_PER_USEC;
	return (step % 2 ? 15 : 10) * NSEC_PER_USEC << step / 2;
}

static void take_rnr_nak(struct requester *req, unsigned int code)
{
	if (req->paused)
		return;
	rdma_stat_inc(req->half.a, ROCE_EVENT_STAT(rnr_nak_retry_err));
	if (req->rnr_limit != RNR_FOR_EVER && req->rnr_retries++ >= req->rnr_limit) {
		fail_oldest(req, RDMA_CQE_REQ_STS_RNR_NAK_RETRY_CNT_ERR);
		return;
	}
	req->retries = 0;
	req->paused = true;
	rewind_to_unacked(req);
	timer_arm(&req->timer, rnr_delay(code));
}

static u8 nak_status(u8 syndrome)
{
	switch (syndrome) {
	case ROCE_NAK_INVALID:
		return RDMA_CQE_REQ_STS_REMOTE_INVALID_REQUEST_ERR;
	case ROCE_NAK_ACCESS:
		return RDMA_CQE_REQ_STS_REMOTE_ACCESS_ERR;
	case ROCE_NAK_OPERATION:
		return RDMA_CQE_REQ_STS_REMOTE_OPERATION_ERR;
	default:
		return RDMA_CQE_REQ_STS_BAD_RESPONSE_ERR;
	}
}

static void take_ack(struct requester *req, u64 psn, u8 syndrome)
{
	u8 kind = syndrome & ROCE_SYNDROME_KIND;

	if (!acknowledge_before(req, kind == ROCE_KIND_ACK ? psn + 1 : psn)) {
		response_missing(req);
	} else if (kind == ROCE_KIND_RNR) {
		take_rnr_nak(req, syndrome & ROCE_SYNDROME_VALUE);
	} else if (syndrome == ROCE_NAK_SEQUENCE) {
		rdma_stat_inc(req->half.a, ROCE_EVENT_STAT(packet_seq_err));
		retry(req);
	} else if (kind != ROCE_KIND_ACK) {
		fail_oldest(req, nak_status(syndrome));
	}
}

/* @pkt has the first unacknowledged PSN, which is @msg's. */
static u8 store_response(struct requester *req, const struct message *msg,
			 const struct roce_packet *pkt)
{
	u32 offset = (req->unacked - msg->first) * msg->mtu;
	bool last = req->unacked + 1 == msg->end;
	unsigned int traits = roce_traits(pkt);
	const struct wqe *wqe = &msg->wqe;
	u8 status;

	if (!fetches_data(wqe) || is_atomic(wqe) != !!(traits & ROCE_IS_ATOMIC) ||
	    pkt->syndrome & ROCE_SYNDROME_KIND || last != !!(traits & ROCE_ENDS))
		return RDMA_CQE_REQ_STS_BAD_RESPONSE_ERR;
	if (is_atomic(wqe))
		return sq_scatter(&req->sq, wqe, 0, &pkt->original, sizeof(pkt->original));
	if (pkt->length != min(wqe->length - offset, msg->mtu))
		return RDMA_CQE_REQ_STS_BAD_RESPONSE_ERR;
	status = sq_scatter(&req->sq, wqe, offset, pkt->payload, pkt->length);
	return status || !last ? status : sq_end_read(&req->sq, wqe);
}

static void take_data(struct requester *req, u64 psn, const struct roce_packet *pkt)
{
	u8 status;

	if (!acknowledge_before(req, psn)) {
		response_missing(req);
		return;
	}
	status = store_response(req, STAILQ_FIRST(&req->messages), pkt);
	if (status)
		fail_oldest(req, status);
	else
		make_progress(req, psn + 1);
}

void requester_receive(struct requester *req, const struct roce_packet *pkt)
{
	u64 psn = req->unacked + ((pkt->psn - req->unacked) & ROCE_PSN_MASK);

	/* Data that is of no use still shows a peer at work on our earlier requests. */
	if (roce_traits(pkt) & ROCE_IS_READ)
		restart_timer(req);
	if (psn >= req->unsent)
		return;
	if (pkt->op == ROCE_ACK)
		take_ack(req, psn, pkt->syndrome);
	else
		take_data(req, psn, pkt);
}

void requester_drain(struct requester *req, bool drain, bool announce)
{
	req->drained_state = drain;
	req->announce_drained = drain && announce;
	work_schedule(&req->pump);
}

bool requester_open(struct requester *req, struct wq_params *params, u32 psn)
{
	STAILQ_INIT(&req->messages);
	work_init(&req->pump, pump);
	timer_init(&req->timer, timer_expired);
	req->unacked = psn;
	req->next = psn;
	req->unsent = psn;
	req->unassigned = psn;
	params->rung = &req->pump;
	return sq_open(&req->sq, req->half.a, params);
}

void requester_close(struct requester *req)
{
	halt(req);
	sq_close(&req->sq);
}

static const struct engine requester_engine = {
	.layer = LAYER_TRANSPORT,
	.protocol = PROTOCOLID_ROCE,
	.behaviours = (const struct behaviour[]) {
		{ "retry-patience", "on|off", &impatient },
		{}
	},
};

ENGINE(requester_engine);
