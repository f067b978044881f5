// SPDX-License-Identifier: GPL-2.0
/* A connection's work and timers, from its creation until it is freed. */
#include "iwarp/iwarp.h"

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
		iwarp_conn_end(conn, IWARP_QP_IN_ERROR_GOOD_CLOSE);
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
		iwarp_conn_fail(conn, IWARP_CONN_ERROR_MPA_TIMEOUT);
	else
		iwarp_conn_fail(conn, IWARP_CONN_ERROR_TCP_CONNECT_TIMEOUT);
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
	iwarp_conn_detach(conn);
	LIST_REMOVE(conn, link);
	work_cancel(&conn->work);
	hold_cancel(&conn->cut_off);
	timer_cancel(&conn->deadline);
	timer_cancel(&conn->rtr_timer);
	timer_cancel(&conn->rx.grace);
	iwarp_tx_free(&conn->tx);
	free(conn);
}
