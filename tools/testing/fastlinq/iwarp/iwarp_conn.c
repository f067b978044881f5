// SPDX-License-Identifier: GPL-2.0
/* A connection's states, and each way in which it ends. */
#include "core/trace.h"
#include "iwarp/iwarp_fpdu.h"

#define SLOW_CLOSE (45 * NSEC_PER_SEC)

static const struct {
	const char *name;
	enum iwarp_timeout timeout;	/* TIMEOUTS for none */
} states[] = {
	[CONN_CONNECTING] = { "connecting", TIMEOUT_CONNECT },
	[CONN_AWAIT_REQUEST] = { "await-request", TIMEOUT_MPA },
	[CONN_AWAIT_OFFLOAD] = { "await-offload", TIMEOUTS },
	[CONN_AWAIT_REPLY] = { "await-reply", TIMEOUT_MPA },
	[CONN_AWAIT_SEND_RTR] = { "await-send-rtr", TIMEOUT_MPA },
	[CONN_RTR_SETTLING] = { "rtr-settling", TIMEOUT_MPA },
	[CONN_AWAIT_RTR] = { "await-rtr", TIMEOUT_MPA },
	[CONN_ESTABLISHED] = { "established", TIMEOUTS },
	[CONN_CLOSING] = { "closing", TIMEOUT_CLOSE },
	[CONN_BROKEN] = { "broken", TIMEOUTS },
	[CONN_DONE] = { "done", TIMEOUTS },
};

void iwarp_conn_enter(struct iwarp_conn *conn, enum iwarp_state state)
{
	conn->state = state;
	hold_cancel(&conn->cut_off);
	trace(conn->iw->a, "iwarp", states[state].name, "connection=%llu", conn->stream);
	if (states[state].timeout == TIMEOUTS)
		timer_cancel(&conn->deadline);
	else
		timer_arm(&conn->deadline, conn->iw->timeouts[states[state].timeout]);
	work_schedule(&conn->work);
}

void iwarp_conn_report(struct iwarp_conn *conn, enum iwarp_event_kind kind, u8 code)
{
	iwarp_event_raise(&conn->iw->events, conn->stream, kind, code, conn->handle);
}

void iwarp_conn_hang_up(struct iwarp_conn *conn, bool gracefully)
{
	if (!conn->tcp)
		return;
	if (gracefully)
		tcp_release(conn->tcp);
	else
		tcp_abort(conn->tcp);
	conn->tcp = NULL;
	timer_cancel(&conn->rtr_timer);
}

bool iwarp_conn_detach(struct iwarp_conn *conn)
{
	struct iwarp_conn **slot = &conn->iw->by_tcp_cid[conn->tcp_cid];

	if (conn->qp)
		conn->qp->conn = NULL;
	conn->qp = NULL;
	if (*slot != conn)
		return false;
	*slot = NULL;
	return true;
}

void iwarp_conn_finish(struct iwarp_conn *conn)
{
	iwarp_conn_hang_up(conn, false);
	if (iwarp_conn_detach(conn))
		iwarp_event_raise(&conn->iw->events, conn->stream, EVENT_CID_CLEANED, 0,
				  conn->tcp_cid);
	iwarp_conn_enter(conn, CONN_DONE);
}

void iwarp_conn_fail(struct iwarp_conn *conn, u8 code)
{
	enum iwarp_event_kind kind = conn->passive ? EVENT_REQUEST : EVENT_CONNECT;

	if (conn->rejecting)
		kind = EVENT_REJECT;
	else if (conn->qp)
		kind = EVENT_ESTABLISHED;
	iwarp_conn_report(conn, kind, code);
	iwarp_conn_finish(conn);
}

void iwarp_qp_flush(struct iwarp_qp *qp)
{
	qp->in_error = true;
	sq_flush(&qp->sq);
	rq_flush(&qp->rq);
}

void iwarp_conn_end(struct iwarp_conn *conn, u8 code)
{
	iwarp_qp_flush(conn->qp);
	iwarp_conn_report(conn, EVENT_CLOSE, code);
	iwarp_conn_finish(conn);
}

void iwarp_conn_abort(struct iwarp_conn *conn)
{
	if (conn->state < CONN_ESTABLISHED)
		iwarp_conn_fail(conn, IWARP_CONN_ERROR_MPA_LOCAL_ERROR);
	else
		iwarp_conn_end(conn, IWARP_QP_IN_ERROR_BAD_CLOSE);
}

static void peer_reachable(struct hold *hold)
{
	iwarp_conn_enter(container_of(hold, struct iwarp_conn, cut_off), CONN_CLOSING);
}

void iwarp_conn_close(struct iwarp_conn *conn)
{
	const struct wq *sq = &conn->qp->sq.wq;
	bool busy = conn->state == CONN_ESTABLISHED && sq->finished != sq->posted;

	if (conn->state == CONN_BROKEN || (busy && iwarp_switches.busy_close_aborts)) {
		iwarp_conn_abort(conn);
	} else if (conn->state == CONN_ESTABLISHED) {
		conn->tx.last_wqe = sq->posted;
		iwarp_conn_enter(conn, CONN_CLOSING);
		if (unkind_holds(conn->iw->a, UNKIND_SLOW_CLOSE, &conn->cut_off, peer_reachable))
			timer_arm(&conn->deadline, SLOW_CLOSE);
	}
}

static bool tells_of_disconnect(const struct iwarp_conn *conn)
{
	return conn->state != CONN_CLOSING || iwarp_switches.closing_disconnect;
}

void iwarp_conn_peer_closed(struct iwarp_conn *conn)
{
	if (!conn->close_reported && tells_of_disconnect(conn))
		iwarp_conn_report(conn, EVENT_DISCONNECT, IWARP_EXCEPTION_DETECTED_LLP_CLOSED);
	conn->close_reported = true;
}

static bool waits_for_driver(const struct iwarp_conn *conn, bool reset)
{
	/* qed passes on no abort once a close has begun. */
	if (conn->state == CONN_CLOSING)
		return false;
	return iwarp_switches.error_close == ERROR_CLOSE_DRIVER ||
	       (iwarp_switches.error_close == ERROR_CLOSE_MIXED && reset);
}

/* DDP answers for the buffers in which it is @placing data, RDMAP for the rest. */
struct iwarp_fault iwarp_access_fault(enum mr_fault fault, bool placing)
{
	struct iwarp_fault result = { IWARP_EXCEPTION_DETECTED_REMOTE_PROTECTION_ERROR };

	switch (fault) {
	case MR_OK:
		return (struct iwarp_fault){};
	case MR_BAD_KEY:
	case MR_BAD_STATE:
		result.cause = placing ? TERM_TAGGED_INVALID_STAG : TERM_RDMAP_INVALID_STAG;
		break;
	case MR_BAD_PD:
	case MR_BAD_QP:
		result.cause = placing ? TERM_TAGGED_FOREIGN_STAG : TERM_RDMAP_FOREIGN_STAG;
		break;
	case MR_BAD_BOUNDS:
		result.cause = placing ? TERM_TAGGED_BOUNDS : TERM_RDMAP_BOUNDS;
		break;
	case MR_BAD_ACCESS:
		result.cause = TERM_RDMAP_ACCESS;
		break;
	case MR_BAD_DMA:
		result.exception = IWARP_EXCEPTION_DETECTED_LOCAL_CATASTROPHIC;
		result.cause = TERM_LOCAL_CATASTROPHIC;
		break;
	}
	return result;
}

static u8 handshake_error(struct iwarp_fault fault)
{
	if (fault.exception == IWARP_EXCEPTION_DETECTED_TERMINATE_RECEIVED)
		return IWARP_CONN_ERROR_MPA_TERMINATE;
	if (fault.cause == TERM_MPA_NO_MATCHING_RTR)
		return IWARP_CONN_ERROR_MPA_RTR_MISMATCH;
	return IWARP_CONN_ERROR_MPA_INVALID_PACKET;
}

void iwarp_conn_break(struct iwarp_conn *conn, struct iwarp_fault fault)
{
	bool terminated = fault.exception == IWARP_EXCEPTION_DETECTED_TERMINATE_RECEIVED;
	bool reset = fault.exception == IWARP_EXCEPTION_DETECTED_LLP_RESET;
	bool terminating = fault.cause != TERM_NONE && !conn->tx.shut;

	if (terminating)
		fpdu_send_terminate(conn, fault.cause, fault.culprit);
	iwarp_conn_hang_up(conn, terminating || terminated);
	if (conn->state < CONN_ESTABLISHED) {
		iwarp_conn_fail(conn, handshake_error(fault));
		return;
	}

	if (!reset)
		iwarp_conn_report(conn, EVENT_EXCEPTION, fault.exception);
	else if (tells_of_disconnect(conn))
		iwarp_conn_report(conn, EVENT_DISCONNECT, fault.exception);
	if (waits_for_driver(conn, reset))
		iwarp_conn_enter(conn, CONN_BROKEN);
	else
		iwarp_conn_end(conn, IWARP_QP_IN_ERROR_BAD_CLOSE);
}
