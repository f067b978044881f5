// SPDX-License-Identifier: GPL-2.0
/* What a connection receives: FPDUs, checked and placed in the order of the stream. */
#include "core/trace.h"
#include "iwarp/iwarp.h"

/*
 * A doorbell and a frame reach the model on different sockets, so a send can
 * overtake the doorbell of a receive that was posted in good time.
 */
#define RQ_GRACE (500 * NSEC_PER_MSEC)

static const struct iwarp_fault no_fault;

static struct iwarp_fault peer_fault(enum term_cause cause)
{
	return (struct iwarp_fault){ IWARP_EXCEPTION_DETECTED_REMOTE_OPERATION_ERROR, cause };
}

static bool is_send(const struct ddp_segment *seg)
{
	return !rdmap_is_tagged(seg->opcode) && rdmap_queue(seg->opcode) == DDP_QUEUE_SEND;
}

static struct iwarp_fault take_write(struct iwarp_conn *conn, const struct ddp_segment *seg)
{
	return iwarp_access_fault(mr_write(&conn->qp->rq.wq.user, seg->stag, seg->offset,
					   seg->payload, seg->payload_len, MR_REMOTE_WRITE), true);
}

static struct iwarp_fault take_read(struct iwarp_conn *conn, const struct ddp_segment *seg)
{
	struct rdmap_read read = rdmap_parse_read(seg->payload);
	enum mr_fault fault;

	if (conn->tx.response_count >= conn->ird && !conn->tx.shut)
		return (struct iwarp_fault){ IWARP_EXCEPTION_DETECTED_IRQ_FULL,
					     TERM_UNTAGGED_NO_BUFFER };
	fault = mr_check(&conn->qp->rq.wq.user, read.source_stag, read.source_offset, read.size,
			 MR_REMOTE_READ);
	/* A request that has crossed our FIN is flushed at the peer. */
	if (fault == MR_OK && !conn->tx.shut)
		iwarp_tx_respond(conn, &read);
	return iwarp_access_fault(fault, false);
}

static struct iwarp_fault fail_receive(struct iwarp_conn *conn, u8 status)
{
	rq_complete(&conn->qp->rq, &(struct arrival){ .status = status });
	if (status == RDMA_CQE_RESP_STS_LOCAL_LENGTH_ERR)
		return peer_fault(TERM_UNTAGGED_TOO_LONG);
	if (status == RDMA_CQE_RESP_STS_MEMORY_MGT_OPERATION_ERR)
		return (struct iwarp_fault){ IWARP_EXCEPTION_DETECTED_REMOTE_PROTECTION_ERROR,
					     TERM_RDMAP_CANNOT_INVALIDATE };
	return (struct iwarp_fault){ IWARP_EXCEPTION_DETECTED_LOCAL_ACCESS_ERROR,
				     TERM_LOCAL_CATASTROPHIC };
}

static struct iwarp_fault end_send(struct iwarp_conn *conn, const struct ddp_segment *seg)
{
	struct rdma_rq *rq = &conn->qp->rq;
	struct arrival arrival = {
		.solicited = seg->opcode == RDMAP_SEND_SOLICITED ||
			     seg->opcode == RDMAP_SEND_SOLICITED_INVALIDATE,
		.with_invalidate = seg->opcode == RDMAP_SEND_INVALIDATE ||
				   seg->opcode == RDMAP_SEND_SOLICITED_INVALIDATE,
		.length = conn->rx.send_offset,
	};

	conn->rx.send_offset = 0;
	if (arrival.with_invalidate) {
		if (mr_invalidate(&rq->wq.user, seg->stag, true) != MR_OK)
			return fail_receive(conn, RDMA_CQE_RESP_STS_MEMORY_MGT_OPERATION_ERR);
		arrival.immediate = seg->stag;
	}
	if (!rq_complete(rq, &arrival))
		return (struct iwarp_fault){ IWARP_EXCEPTION_DETECTED_CQ_OVERFLOW,
					     TERM_LOCAL_CATASTROPHIC };
	return no_fault;
}

static struct iwarp_fault take_send(struct iwarp_conn *conn, const struct ddp_segment *seg)
{
	struct rdma_rq *rq = &conn->qp->rq;
	u8 status;

	if (seg->offset != conn->rx.send_offset)
		return peer_fault(TERM_UNTAGGED_OFFSET);
	if (!rq->holding && !rq_take(rq, NULL))
		return (struct iwarp_fault){ IWARP_EXCEPTION_DETECTED_RQ_EMPTY,
					     TERM_UNTAGGED_NO_BUFFER };
	status = rq_scatter(rq, seg->offset, seg->payload, seg->payload_len);
	if (status != RDMA_CQE_RESP_STS_OK)
		return fail_receive(conn, status);
	conn->rx.send_offset += seg->payload_len;
	return seg->last ? end_send(conn, seg) : no_fault;
}

static struct iwarp_fault take_terminate(struct iwarp_conn *conn, const struct ddp_segment *seg)
{
	struct rdmap_terminate term = rdmap_parse_terminate(seg);

	trace(conn->iw->a, "iwarp", "terminated", "connection=%llu cause=%#06x", conn->stream,
	      term.cause);
	iwarp_tx_blame(conn, &term);
	return (struct iwarp_fault){ IWARP_EXCEPTION_DETECTED_TERMINATE_RECEIVED, TERM_NONE };
}

static enum mpa_rtr rtr_type(const struct ddp_segment *seg)
{
	if (seg->opcode == RDMAP_READ_REQUEST)
		return rdmap_parse_read(seg->payload).size ? 0 : MPA_RTR_READ;
	if (seg->payload_len || !seg->last)
		return 0;
	if (seg->opcode == RDMAP_WRITE)
		return MPA_RTR_WRITE;
	return seg->opcode == RDMAP_SEND ? MPA_RTR_SEND : 0;
}

/* As an RTR, a send uses up a sequence number but no receive. */
static struct iwarp_fault take_rtr(struct iwarp_conn *conn, const struct ddp_segment *seg)
{
	enum mpa_rtr type = rtr_type(seg) & conn->rtr;

	conn->rtr = 0;
	if (!type)
		return peer_fault(TERM_MPA_NO_MATCHING_RTR);
	return type == MPA_RTR_READ ? take_read(conn, seg) : no_fault;
}

static struct iwarp_fault take_segment(struct iwarp_conn *conn, const struct ddp_segment *seg)
{
	if (seg->last)
		trace(conn->iw->a, "rdmap-rx", rdmap_opcode_name(seg->opcode),
		      "connection=%llu msn=%u stag=%#x", conn->stream, seg->msn, seg->stag);
	if (seg->opcode == RDMAP_TERMINATE)
		return take_terminate(conn, seg);
	if (!rdmap_is_tagged(seg->opcode)) {
		u32 *msn = &conn->rx.msn[rdmap_queue(seg->opcode)];

		if (seg->msn != *msn + 1)
			return peer_fault(TERM_UNTAGGED_MSN);
		*msn += seg->last;
	}
	conn->rx.heard = true;
	if (conn->rtr)
		return take_rtr(conn, seg);

	switch (seg->opcode) {
	case RDMAP_WRITE:
		return take_write(conn, seg);
	case RDMAP_READ_REQUEST:
		return take_read(conn, seg);
	case RDMAP_READ_RESPONSE:
		return iwarp_tx_take_response(conn, seg);
	default:
		return take_send(conn, seg);
	}
}

static bool waits_for_doorbell(struct iwarp_conn *conn, const struct ddp_segment *seg)
{
	const struct rdma_rq *rq = &conn->qp->rq;
	struct iwarp_rx *rx = &conn->rx;

	if (!is_send(seg) || conn->rtr || rq->srq || rq->holding ||
	    rq->wq.fetched != rq->wq.posted) {
		rx->starved = false;
		timer_cancel(&rx->grace);
		return false;
	}
	if (!rx->starved)
		timer_arm(&rx->grace, RQ_GRACE);
	rx->starved = true;
	return timer_armed(&rx->grace);
}

static bool has_to_wait(struct iwarp_conn *conn, const struct ddp_segment *seg)
{
	if (conn->state != CONN_RTR_SETTLING || seg->opcode == RDMAP_TERMINATE)
		return waits_for_doorbell(conn, seg);
	/* The peer has seen the RTR. The next turn takes the FPDU. */
	iwarp_setup_complete(conn);
	return true;
}

/* Returns false if the FPDU has to wait. */
static bool take_fpdu(struct iwarp_conn *conn, const struct mpa_fpdu *fpdu)
{
	struct iwarp_fault fault;
	struct ddp_segment seg;
	enum term_cause cause = ddp_parse(fpdu->ulpdu, fpdu->ulpdu_len, &seg);

	if (cause == TERM_NONE && has_to_wait(conn, &seg))
		return false;
	fault = cause == TERM_NONE ? take_segment(conn, &seg) : peer_fault(cause);
	if (fault.exception) {
		fault.culprit = fpdu;
		iwarp_conn_break(conn, fault);
		return true;
	}
	tcp_consume(conn->tcp, fpdu->size);
	if (conn->state == CONN_AWAIT_RTR)
		iwarp_setup_complete(conn);
	else if (seg.opcode == RDMAP_READ_RESPONSE)
		iwarp_tx_retire(conn);
	return true;
}

bool iwarp_rx_run(struct iwarp_conn *conn)
{
	while (iwarp_conn_streams(conn)) {
		struct mpa_fpdu fpdu;
		size_t len;
		const u8 *data = tcp_peek(conn->tcp, &len);
		enum mpa_result result = mpa_parse_fpdu(data, len, conn->crc, &fpdu);

		if (result == MPA_INCOMPLETE)
			break;
		if (result == MPA_BAD_CRC)
			iwarp_conn_break(conn, peer_fault(TERM_MPA_CRC));
		else if (!take_fpdu(conn, &fpdu))
			return false;
	}
	return true;
}
