// SPDX-License-Identifier: GPL-2.0
/* A connection's life, and each way in which it ends. */
#include "iwarp.h"
#include "trace.h"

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

/* Returns whether the connection still had its own CID. */
static bool detach(struct iwarp_conn *conn)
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
	if (detach(conn))
		iwarp_event_raise(&conn->iw->events, conn->stream, EVENT_CID_CLEANED, 0,
				  conn->tcp_cid);
	iwarp_conn_enter(conn, CONN_DONE);
}

static void end_in_error_state(struct iwarp_conn *conn, u8 code)
{
	iwarp_qp_flush(conn->qp);
	iwarp_conn_report(conn, EVENT_CLOSE, code);
	iwarp_conn_finish(conn);
}

void iwarp_conn_abort(struct iwarp_conn *conn)
{
	if (conn->state < CONN_ESTABLISHED)
		iwarp_setup_fail(conn, IWARP_CONN_ERROR_MPA_LOCAL_ERROR);
	else
		end_in_error_state(conn, IWARP_QP_IN_ERROR_BAD_CLOSE);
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
		iwarp_tx_terminate(conn, fault.cause, fault.culprit);
	iwarp_conn_hang_up(conn, terminating || terminated);
	if (conn->state < CONN_ESTABLISHED) {
		iwarp_setup_fail(conn, handshake_error(fault));
		return;
	}

	if (!reset)
		iwarp_conn_report(conn, EVENT_EXCEPTION, fault.exception);
	else if (tells_of_disconnect(conn))
		iwarp_conn_report(conn, EVENT_DISCONNECT, fault.exception);
	if (waits_for_driver(conn, reset))
		iwarp_conn_enter(conn, CONN_BROKEN);
	else
		end_in_error_state(conn, IWARP_QP_IN_ERROR_BAD_CLOSE);
}

static void lose_stream(struct iwarp_conn *conn, u8 exception)
{
	iwarp_conn_break(conn, (struct iwarp_fault){ exception, TERM_NONE });
}

/* Looks at TCP, once every whole FPDU has been taken. */
static void follow_tcp(struct iwarp_conn *conn)
{
	enum tcp_status status = tcp_status(conn->tcp);
	size_t unread;

	tcp_peek(conn->tcp, &unread);
	if (status == TCP_TIMED_OUT) {
		lose_stream(conn, IWARP_EXCEPTION_DETECTED_LLP_TIMEOUT);
		return;
	}
	if (status == TCP_WAS_RESET || (tcp_peer_closed(conn->tcp) && unread)) {
		lose_stream(conn, IWARP_EXCEPTION_DETECTED_LLP_RESET);
		return;
	}
	if (tcp_peer_closed(conn->tcp))
		iwarp_conn_peer_closed(conn);
	if (conn->state != CONN_CLOSING)
		return;

	if (status == TCP_FINISHED) {
		iwarp_conn_hang_up(conn, true);
		end_in_error_state(conn, IWARP_QP_IN_ERROR_GOOD_CLOSE);
	} else if (iwarp_tx_drained(conn)) {
		conn->tx.shut = true;
		tcp_shutdown(conn->tcp);
	}
}

static bool carries_work(const struct iwarp_conn *conn)
{
	return conn->state == CONN_ESTABLISHED || conn->state == CONN_CLOSING;
}

/* Any of the steps may end the connection. */
static void run(struct work *work)
{
	struct iwarp_conn *conn = container_of(work, struct iwarp_conn, work);
	bool caught_up = true;

	if (conn->state == CONN_DONE) {
		iwarp_conn_free(conn);
		return;
	}
	if (hold_active(&conn->cut_off))
		return;
	/* A send completes before the receive that answers it. */
	if (carries_work(conn))
		iwarp_tx_retire(conn);
	if (iwarp_conn_streams(conn))
		caught_up = iwarp_rx_run(conn);
	if (conn->state < CONN_ESTABLISHED) {
		iwarp_setup_run(conn);
		return;
	}
	if (carries_work(conn))
		iwarp_tx_run(conn);
	if (carries_work(conn))
		iwarp_tx_retire(conn);
	if (carries_work(conn) && caught_up)
		follow_tcp(conn);
}

static void deadline_passed(struct timer *timer)
{
	struct iwarp_conn *conn = container_of(timer, struct iwarp_conn, deadline);

	if (conn->state == CONN_CLOSING)
		iwarp_conn_abort(conn);
	else if (conn->qp)
		iwarp_setup_fail(conn, IWARP_CONN_ERROR_MPA_TIMEOUT);
	else
		iwarp_setup_fail(conn, IWARP_CONN_ERROR_TCP_CONNECT_TIMEOUT);
}

static void grace_passed(struct timer *timer)
{
	work_schedule(&container_of(timer, struct iwarp_conn, rx.grace)->work);
}

struct iwarp_conn *iwarp_conn_create(struct iwarp *iw, u16 tcp_cid)
{
	struct iwarp_conn *conn = xzalloc(sizeof(*conn));

	conn->iw = iw;
	conn->stream = ++iw->streams;
	conn->tcp_cid = tcp_cid;
	work_init(&conn->work, run);
	timer_init(&conn->deadline, deadline_passed);
	timer_init(&conn->rtr_timer, iwarp_setup_repeat_rtr);
	timer_init(&conn->rx.grace, grace_passed);
	iwarp_tx_init(&conn->tx);
	LIST_INSERT_HEAD(&iw->conns, conn, link);
	iw->by_tcp_cid[tcp_cid] = conn;
	return conn;
}

void iwarp_conn_free(struct iwarp_conn *conn)
{
	detach(conn);
	LIST_REMOVE(conn, link);
	work_cancel(&conn->work);
	hold_cancel(&conn->cut_off);
	timer_cancel(&conn->deadline);
	timer_cancel(&conn->rtr_timer);
	timer_cancel(&conn->rx.grace);
	iwarp_tx_free(&conn->tx);
	free(conn);
}
