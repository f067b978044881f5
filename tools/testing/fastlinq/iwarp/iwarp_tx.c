// SPDX-License-Identifier: GPL-2.0
/* What a connection sends: the SQ's messages and read responses, one message at a time. */
#include "iwarp/iwarp_fpdu.h"

/* No buffer is named in an RTR, but some peers refuse an STag of zero. */
#define RTR_STAG 1
/* Bounds a turn for WQEs that send nothing, and so never fill TCP's queue. */
#define STEPS_A_TURN 256

/* A WQE in progress. */
struct iwarp_op {
	STAILQ_ENTRY(iwarp_op) link;
	STAILQ_ENTRY(iwarp_op) read_link;
	struct wqe wqe;
	bool begun;
	bool awaits_response;
	u32 msn;
	u32 progress;		/* bytes sent, or for a read received */
	u64 end;		/* in the TCP stream */
};

struct iwarp_response {
	STAILQ_ENTRY(iwarp_response) link;
	struct rdmap_read read;
	u32 progress;
};

void iwarp_tx_init(struct iwarp_tx *tx)
{
	STAILQ_INIT(&tx->ops);
	STAILQ_INIT(&tx->reads);
	STAILQ_INIT(&tx->responses);
}

static void drop_first_op(struct iwarp_tx *tx)
{
	struct iwarp_op *op = STAILQ_FIRST(&tx->ops);

	STAILQ_REMOVE_HEAD(&tx->ops, link);
	free(op);
}

static void drop_first_response(struct iwarp_tx *tx)
{
	struct iwarp_response *response = STAILQ_FIRST(&tx->responses);

	STAILQ_REMOVE_HEAD(&tx->responses, link);
	tx->response_count--;
	free(response);
}

void iwarp_tx_free(struct iwarp_tx *tx)
{
	while (!STAILQ_EMPTY(&tx->ops))
		drop_first_op(tx);
	while (!STAILQ_EMPTY(&tx->responses))
		drop_first_response(tx);
}

static void send_read_request(struct iwarp_conn *conn, const struct rdmap_read *read)
{
	u8 request[RDMAP_READ_SIZE];

	rdmap_build_read(request, read);
	fpdu_send_short(conn, RDMAP_READ_REQUEST, request, sizeof(request));
	conn->tx.read_count++;
}

void iwarp_tx_rtr(struct iwarp_conn *conn, enum mpa_rtr type)
{
	static const struct rdmap_read read = { .sink_stag = RTR_STAG, .source_stag = RTR_STAG };
	static const struct ddp_segment write = { .opcode = RDMAP_WRITE, .stag = RTR_STAG };
	struct fpdu fpdu;

	switch (type) {
	case MPA_RTR_SEND:
		fpdu_send_short(conn, RDMAP_SEND, NULL, 0);
		break;
	case MPA_RTR_WRITE:
		fpdu_begin(conn, &fpdu, write, 0);
		fpdu_send(conn, &fpdu);
		break;
	case MPA_RTR_READ:
		send_read_request(conn, &read);
		conn->tx.rtr_read = true;
		break;
	}
}

void iwarp_tx_respond(struct iwarp_conn *conn, const struct rdmap_read *read)
{
	struct iwarp_response *response = xzalloc(sizeof(*response));

	response->read = *read;
	STAILQ_INSERT_TAIL(&conn->tx.responses, response, link);
	conn->tx.response_count++;
}

static void continue_response(struct iwarp_conn *conn)
{
	struct iwarp_response *response = STAILQ_FIRST(&conn->tx.responses);
	const struct rdmap_read *read = &response->read;
	struct ddp_segment seg = {
		.opcode = RDMAP_READ_RESPONSE,
		.stag = read->sink_stag,
		.offset = read->sink_offset + response->progress,
	};
	struct fpdu fpdu;
	u8 *payload = fpdu_begin(conn, &fpdu, seg, read->size - response->progress);
	enum mr_fault fault = mr_read(&conn->qp->rq.wq.user, read->source_stag,
				      read->source_offset + response->progress, payload,
				      fpdu.seg.payload_len, MR_REMOTE_READ);

	if (fault != MR_OK) {
		iwarp_conn_break(conn, iwarp_access_fault(fault, false));
		return;
	}
	fpdu_send(conn, &fpdu);
	response->progress += fpdu.seg.payload_len;
	if (fpdu.seg.last)
		drop_first_response(&conn->tx);
}

static bool is_send(const struct wqe *wqe)
{
	return wqe->type == RDMA_SQ_REQ_TYPE_SEND ||
	       wqe->type == RDMA_SQ_REQ_TYPE_SEND_WITH_INVALIDATE;
}

static struct ddp_segment next_segment(const struct iwarp_op *op)
{
	const struct wqe *wqe = &op->wqe;
	struct ddp_segment seg = { .offset = op->progress, .msn = op->msn };

	if (wqe->type == RDMA_SQ_REQ_TYPE_RDMA_WR) {
		seg.opcode = RDMAP_WRITE;
		seg.stag = wqe->rkey;
		seg.offset += wqe->remote_va;
	} else if (wqe->type == RDMA_SQ_REQ_TYPE_SEND) {
		seg.opcode = wqe->solicited ? RDMAP_SEND_SOLICITED : RDMAP_SEND;
	} else {
		seg.opcode = wqe->solicited ? RDMAP_SEND_SOLICITED_INVALIDATE :
					      RDMAP_SEND_INVALIDATE;
		seg.stag = wqe->immediate;
	}
	return seg;
}

/* Returns whether the message has ended. */
static bool continue_message(struct iwarp_conn *conn, struct iwarp_op *op)
{
	struct fpdu fpdu;
	u8 *payload = fpdu_begin(conn, &fpdu, next_segment(op), op->wqe.length - op->progress);

	op->wqe.status = sq_gather(&conn->qp->sq, &op->wqe, op->progress, payload,
				   fpdu.seg.payload_len);
	if (op->wqe.status != RDMA_CQE_REQ_STS_OK)
		return false;
	fpdu_send(conn, &fpdu);
	op->progress += fpdu.seg.payload_len;
	return fpdu.seg.last;
}

/* The first SGE names the whole sink; the response is scattered by its offset. */
static struct rdmap_read read_of(const struct wqe *wqe)
{
	return (struct rdmap_read) {
		.sink_stag = wqe->sg.count ? wqe->sg.entries[0].key : 0,
		.sink_offset = wqe->sg.count ? wqe->sg.entries[0].va : 0,
		.size = wqe->length,
		.source_stag = wqe->rkey,
		.source_offset = wqe->remote_va,
	};
}

static void start_read(struct iwarp_conn *conn, struct iwarp_op *op)
{
	struct rdmap_read read = read_of(&op->wqe);

	send_read_request(conn, &read);
	op->msn = conn->tx.msn[DDP_QUEUE_READ];
	op->awaits_response = true;
	STAILQ_INSERT_TAIL(&conn->tx.reads, op, read_link);
}

static bool fetch_allowed(const struct iwarp_conn *conn)
{
	/* MPA's responder must not speak first. */
	if (conn->passive && !conn->rx.heard)
		return false;
	return conn->state != CONN_CLOSING || conn->qp->sq.wq.fetched != conn->tx.last_wqe;
}

static struct iwarp_op *current_op(struct iwarp_conn *conn)
{
	struct iwarp_tx *tx = &conn->tx;
	struct wqe wqe;

	if (tx->current || !fetch_allowed(conn) || !sq_fetch(&conn->qp->sq, &wqe))
		return tx->current;
	if (wqe.type == RDMA_SQ_REQ_TYPE_RDMA_RD && !conn->ord) {
		application_error(conn->iw->a, "iwarp-no-ord", "QP %u reads, but its ORD is 0",
				  conn->qp->cid);
		wqe.status = RDMA_CQE_REQ_STS_LOCAL_QP_OPERATION_ERR;
	}
	tx->current = xzalloc(sizeof(*tx->current));
	tx->current->wqe = wqe;
	STAILQ_INSERT_TAIL(&tx->ops, tx->current, link);
	return tx->current;
}

static bool begin_op(struct iwarp_conn *conn, struct iwarp_op *op)
{
	struct iwarp_tx *tx = &conn->tx;
	struct wqe *wqe = &op->wqe;

	if ((wqe->read_fence && tx->read_count) ||
	    (wqe->type == RDMA_SQ_REQ_TYPE_RDMA_RD && tx->read_count >= conn->ord))
		return false;
	wqe->status = sq_begin(&conn->qp->sq, wqe);
	op->begun = wqe->status == RDMA_CQE_REQ_STS_OK;
	if (op->begun && is_send(wqe))
		op->msn = ++tx->msn[DDP_QUEUE_SEND];
	return op->begun;
}

/* False if the SQ is empty or has to wait. A WQE that has failed stays current. */
static bool continue_sq(struct iwarp_conn *conn)
{
	struct iwarp_op *op = current_op(conn);

	if (!op || op->wqe.status != RDMA_CQE_REQ_STS_OK || (!op->begun && !begin_op(conn, op)))
		return false;

	if (op->wqe.type == RDMA_SQ_REQ_TYPE_RDMA_RD) {
		start_read(conn, op);
	} else if (is_send(&op->wqe) || op->wqe.type == RDMA_SQ_REQ_TYPE_RDMA_WR) {
		if (!continue_message(conn, op))
			return true;
		op->end = tcp_queued(conn->tcp);
	}
	conn->tx.current = NULL;
	return true;
}

static bool in_sq_message(const struct iwarp_tx *tx)
{
	return tx->current && tx->current->begun;
}

bool iwarp_tx_between_messages(const struct iwarp_conn *conn)
{
	return !in_sq_message(&conn->tx) && !conn->tx.response_count;
}

void iwarp_tx_run(struct iwarp_conn *conn)
{
	struct iwarp_tx *tx = &conn->tx;

	for (int step = 0; step < STEPS_A_TURN; step++) {
		if (!iwarp_conn_streams(conn) || tx->shut || !tcp_has_room(conn->tcp) ||
		    tcp_status(conn->tcp) != TCP_OPEN)
			return;
		if (tx->response_count && !in_sq_message(tx))
			continue_response(conn);
		else if (!continue_sq(conn))
			return;
	}
	work_schedule(&conn->work);
}

static struct iwarp_fault local_fault(u8 status)
{
	bool memory = status == RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR ||
		      status == RDMA_CQE_REQ_STS_MEMORY_MGT_OPERATION_ERR;

	return (struct iwarp_fault) {
		.exception = memory ? IWARP_EXCEPTION_DETECTED_LOCAL_ACCESS_ERROR :
				      IWARP_EXCEPTION_DETECTED_LOCAL_CATASTROPHIC,
		.cause = TERM_LOCAL_CATASTROPHIC,
	};
}

/* A send or a write is complete when TCP has delivered it. */
void iwarp_tx_retire(struct iwarp_conn *conn)
{
	static const struct iwarp_fault overflow = {
		IWARP_EXCEPTION_DETECTED_CQ_OVERFLOW, TERM_LOCAL_CATASTROPHIC
	};
	struct iwarp_tx *tx = &conn->tx;
	struct iwarp_op *op;

	while ((op = STAILQ_FIRST(&tx->ops))) {
		if (op->wqe.status != RDMA_CQE_REQ_STS_OK) {
			sq_fail(&conn->qp->sq, op->wqe.status);
			iwarp_conn_break(conn, local_fault(op->wqe.status));
			return;
		}
		if (op == tx->current || op->awaits_response || op->end > tcp_acked(conn->tcp))
			return;
		if (!sq_complete(&conn->qp->sq, &op->wqe)) {
			iwarp_conn_break(conn, overflow);
			return;
		}
		drop_first_op(tx);
	}
}

/* Whether all that was posted before the close has gone, or never can. */
bool iwarp_tx_drained(const struct iwarp_conn *conn)
{
	const struct iwarp_tx *tx = &conn->tx;

	if (!iwarp_tx_between_messages(conn))
		return false;
	if (tx->read_count)
		return tcp_peer_closed(conn->tcp);
	return !tx->current && !fetch_allowed(conn);
}

static enum term_cause check_response(const struct rdmap_read *read, u32 progress,
				      const struct ddp_segment *seg)
{
	u32 left = read->size - progress;

	if (read->size && seg->stag != read->sink_stag)
		return TERM_TAGGED_INVALID_STAG;
	if (read->size && seg->offset != read->sink_offset + progress)
		return TERM_TAGGED_BOUNDS;
	if (seg->payload_len > left || (seg->last && seg->payload_len < left))
		return TERM_TAGGED_BOUNDS;
	return TERM_NONE;
}

struct iwarp_fault iwarp_tx_take_response(struct iwarp_conn *conn, const struct ddp_segment *seg)
{
	struct iwarp_fault fault = { IWARP_EXCEPTION_DETECTED_REMOTE_OPERATION_ERROR };
	struct iwarp_tx *tx = &conn->tx;
	struct iwarp_op *op = tx->rtr_read ? NULL : STAILQ_FIRST(&tx->reads);
	struct rdmap_read read = op ? read_of(&op->wqe) : (struct rdmap_read){};
	struct rdma_sq *sq = &conn->qp->sq;

	fault.cause = tx->read_count ? check_response(&read, op ? op->progress : 0, seg) :
				       TERM_RDMAP_OPCODE;
	if (fault.cause != TERM_NONE) {
		if (op && op == STAILQ_FIRST(&tx->ops))
			sq_fail(sq, RDMA_CQE_REQ_STS_BAD_RESPONSE_ERR);
		return fault;
	}

	if (op) {
		struct wqe *wqe = &op->wqe;

		if (wqe->status == RDMA_CQE_REQ_STS_OK)
			wqe->status = sq_scatter(sq, wqe, op->progress, seg->payload,
						 seg->payload_len);
		if (wqe->status == RDMA_CQE_REQ_STS_OK && seg->last)
			wqe->status = sq_end_read(sq, wqe);
		op->progress += seg->payload_len;
		op->awaits_response = !seg->last;
		if (seg->last)
			STAILQ_REMOVE_HEAD(&tx->reads, read_link);
	}
	if (seg->last) {
		tx->read_count--;
		tx->rtr_read = false;
	}
	return (struct iwarp_fault){};
}

static bool sent_by(const struct ddp_segment *seg, const struct iwarp_op *op)
{
	if (!op->begun)
		return false;
	if (op->wqe.type == RDMA_SQ_REQ_TYPE_RDMA_WR)
		return seg->opcode == RDMAP_WRITE && seg->stag == op->wqe.rkey;
	if (rdmap_is_tagged(seg->opcode) || seg->msn != op->msn)
		return false;
	return rdmap_queue(seg->opcode) == (is_send(&op->wqe) ? DDP_QUEUE_SEND : DDP_QUEUE_READ);
}

void iwarp_tx_blame(struct iwarp_conn *conn, const struct rdmap_terminate *term)
{
	struct iwarp_op *op = STAILQ_FIRST(&conn->tx.ops);

	if (op && term->has_culprit && sent_by(&term->culprit, op))
		sq_fail(&conn->qp->sq, term_is_protection_error(term->cause) ?
			RDMA_CQE_REQ_STS_REMOTE_ACCESS_ERR : RDMA_CQE_REQ_STS_REMOTE_OPERATION_ERR);
}
