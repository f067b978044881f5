// SPDX-License-Identifier: GPL-2.0
/* The handshake, from the SYN to the ready-to-receive message (RTR). */
#include <assert.h>

#include "iwarp/iwarp_fpdu.h"

#define RTR_PAUSE	(20 * NSEC_PER_MSEC)
#define RTR_REPEATS	8

/* Fails the step that would end with @kind, if a test has asked for that. */
static bool sabotaged(struct iwarp_conn *conn, enum iwarp_event_kind kind)
{
	struct iwarp_sabotage *sabotage = &conn->iw->sabotage[kind];

	if (!sabotage->count)
		return false;
	sabotage->count--;
	iwarp_conn_fail(conn, sabotage->code);
	return true;
}

/* Fails the handshake if nothing more can come from the peer. */
static bool peer_gone(struct iwarp_conn *conn)
{
	bool mpa = conn->qp || conn->rejecting;

	if (tcp_status(conn->tcp) == TCP_TIMED_OUT)
		iwarp_conn_fail(conn, mpa ? IWARP_CONN_ERROR_MPA_TIMEOUT :
				IWARP_CONN_ERROR_TCP_CONNECT_TIMEOUT);
	else if (tcp_status(conn->tcp) == TCP_WAS_RESET)
		iwarp_conn_fail(conn, mpa ? IWARP_CONN_ERROR_MPA_RST :
				IWARP_CONN_ERROR_TCP_CONNECTION_RST);
	else if (tcp_peer_closed(conn->tcp))
		iwarp_conn_fail(conn, mpa ? IWARP_CONN_ERROR_MPA_FIN :
				IWARP_CONN_ERROR_TCP_CONNECT_INVALID_PACKET);
	return conn->state == CONN_DONE;
}

void iwarp_setup_complete(struct iwarp_conn *conn)
{
	if (sabotaged(conn, EVENT_ESTABLISHED))
		return;
	iwarp_conn_report(conn, EVENT_ESTABLISHED, RDMA_RETURN_OK);
	iwarp_conn_enter(conn, CONN_ESTABLISHED);
}

/* False if there is no good frame: the handshake has then failed, or waits. */
static bool receive_startup(struct iwarp_conn *conn, struct mpa_startup *frame)
{
	size_t len;
	const u8 *data = tcp_peek(conn->tcp, &len);
	enum mpa_result result = mpa_parse_startup(data, len, frame);

	if (result == MPA_INCOMPLETE)
		peer_gone(conn);
	else if (result == MPA_BAD_REVISION)
		iwarp_conn_fail(conn, IWARP_CONN_ERROR_MPA_NOT_SUPPORTED_VER);
	else if (result != MPA_OK || frame->reply == conn->passive || frame->markers)
		iwarp_conn_fail(conn, IWARP_CONN_ERROR_MPA_INVALID_PACKET);
	else
		return true;
	return false;
}

/* Hands the driver a frame's private data. @detail is the revision or the RTR type. */
static bool publish(struct iwarp_conn *conn, const struct mpa_startup *frame, u8 detail)
{
	struct iwarp_eqe_data_tcp_async_completion out = { .mpa_handshake_mode = detail };
	u8 data[MPA_LIMITS_SIZE + MPA_MAX_PRIVATE];
	struct adapter *a = conn->iw->a;
	size_t start = 0;

	static_assert(offsetof(typeof(out), mpa_handshake_mode) ==
		      offsetof(struct iwarp_eqe_data_mpa_async_completion, rtr_type_sent),
		      "one layout serves the request and the reply");

	if (conn->plays_v1) {
		mpa_build_limits(data, &(struct mpa_limits){ .ird = conn->ord, .ord = conn->ird });
		start = MPA_LIMITS_SIZE;
	}
	memcpy(data + start, frame->private_data, frame->private_len);
	out.ulp_data_len = start + frame->private_len;
	tcp_consume(conn->tcp, MPA_STARTUP_HEADER + frame->private_len);

	if (out.ulp_data_len > conn->incoming.len) {
		iwarp_conn_fail(conn, IWARP_CONN_ERROR_MPA_INVALID_PACKET);
		return false;
	}
	dma_write(a, regpair_get(conn->incoming.addr), data, out.ulp_data_len, "private data");
	dma_write(a, conn->output, &out, sizeof(out), "MPA event data");
	return true;
}

static void take_request(struct iwarp_conn *conn)
{
	struct mpa_startup request;

	if (!receive_startup(conn, &request) || sabotaged(conn, EVENT_REQUEST))
		return;
	conn->revision = request.revision;
	conn->enhanced = request.enhanced;
	conn->crc = request.crc;
	if (request.enhanced && request.private_len < MPA_LIMITS_SIZE) {
		iwarp_conn_fail(conn, IWARP_CONN_ERROR_MPA_INVALID_PACKET);
		return;
	}
	if (!publish(conn, &request,
		     request.enhanced ? MPA_NEGOTIATION_TYPE_ENHANCED : MPA_NEGOTIATION_TYPE_BASIC))
		return;
	iwarp_conn_report(conn, EVENT_REQUEST, RDMA_RETURN_OK);
	iwarp_conn_enter(conn, CONN_AWAIT_OFFLOAD);
}

static enum mpa_rtr choose_rtr(u8 allowed)
{
	static const enum mpa_rtr order[] = { MPA_RTR_WRITE, MPA_RTR_SEND, MPA_RTR_READ };

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		enum mpa_rtr type = order[(iwarp_switches.rtr + i) % ARRAY_SIZE(order)];

		if (allowed & type)
			return type;
	}
	return 0;
}

static void refuse_reply(struct iwarp_conn *conn, enum term_cause cause, u8 code)
{
	fpdu_send_terminate(conn, cause, NULL);
	iwarp_conn_hang_up(conn, true);
	iwarp_conn_fail(conn, code);
}

static void take_enhanced_reply(struct iwarp_conn *conn, const struct mpa_startup *reply)
{
	struct mpa_limits peer = { .ird = conn->ord };
	bool needs_rtr;

	if (!conn->plays_v1)
		peer = mpa_parse_limits(reply->private_data);
	needs_rtr = conn->rtr && peer.peer_to_peer;
	conn->ord = min(conn->ord, peer.ird);
	conn->rtr &= needs_rtr ? peer.rtr : 0;
	if (!conn->ord)
		conn->rtr &= ~MPA_RTR_READ;
	if (!publish(conn, reply, choose_rtr(conn->rtr)))
		return;

	if (peer.ord > conn->ird) {
		refuse_reply(conn, TERM_MPA_INSUFFICIENT_IRD, IWARP_CONN_ERROR_MPA_INSUF_IRD);
	} else if (needs_rtr && !conn->rtr) {
		refuse_reply(conn, TERM_MPA_NO_MATCHING_RTR, IWARP_CONN_ERROR_MPA_RTR_MISMATCH);
	} else {
		conn->qp->rtr_awaited = true;
		iwarp_conn_report(conn, EVENT_REPLY, RDMA_RETURN_OK);
		iwarp_conn_enter(conn, CONN_AWAIT_SEND_RTR);
	}
}

static void take_reply(struct iwarp_conn *conn)
{
	struct mpa_startup reply;

	if (!receive_startup(conn, &reply) || sabotaged(conn, EVENT_REPLY))
		return;
	conn->crc |= reply.crc;
	if (iwarp_switches.accept_v1_reply && !reply.enhanced && !conn->plays_v1) {
		conn->enhanced = false;
		conn->rtr = 0;
	}
	if (reply.reject) {
		if (!publish(conn, &reply, 0))
			return;
		iwarp_conn_hang_up(conn, true);
		iwarp_conn_fail(conn, IWARP_CONN_ERROR_MPA_ERROR_REJECT);
	} else if (reply.enhanced != (conn->enhanced && !conn->plays_v1)) {
		iwarp_conn_fail(conn, IWARP_CONN_ERROR_MPA_NOT_SUPPORTED_VER);
	} else if (conn->enhanced) {
		take_enhanced_reply(conn, &reply);
	} else if (publish(conn, &reply, 0)) {
		iwarp_setup_complete(conn);
	}
}

static void send_startup(struct iwarp_conn *conn, const u8 *private_data, size_t len)
{
	size_t skip = conn->plays_v1 ? MPA_LIMITS_SIZE : 0;
	struct mpa_startup frame = {
		.reply = conn->passive,
		.crc = conn->crc,
		.reject = conn->rejecting,
		.enhanced = conn->enhanced && !conn->plays_v1,
		.revision = conn->revision,
		.private_len = len - skip,
		.private_data = private_data + skip,
	};
	u8 out[MPA_STARTUP_HEADER + MPA_MAX_PRIVATE];

	tcp_send(conn->tcp, out, mpa_build_startup(out, &frame));
}

void iwarp_setup_offer(struct iwarp_conn *conn, const u8 *private_data, size_t len)
{
	if (conn->qp && conn->qp->in_error) {
		iwarp_conn_fail(conn, IWARP_CONN_ERROR_MPA_LOCAL_ERROR);
		return;
	}
	if ((conn->rejecting && sabotaged(conn, EVENT_REJECT)) || peer_gone(conn))
		return;
	if (!conn->passive) {
		conn->plays_v1 = conn->enhanced && iwarp_switches.request_v1;
		conn->revision = conn->enhanced && !conn->plays_v1 ? 2 : 1;
	}
	send_startup(conn, private_data, len);

	if (!conn->passive) {
		iwarp_conn_enter(conn, CONN_AWAIT_REPLY);
	} else if (conn->rejecting) {
		iwarp_conn_hang_up(conn, true);
		iwarp_conn_fail(conn, IWARP_CONN_ERROR_MPA_ERROR_REJECT);
	} else if (conn->rtr && !iwarp_switches.complete_after_reply) {
		iwarp_conn_enter(conn, CONN_AWAIT_RTR);
	} else {
		iwarp_setup_complete(conn);
	}
}

/*
 * siw, which allows only a write as the RTR, starts to listen for it some time
 * after it has sent its reply, and then notices only data that is new. An empty
 * write means nothing else, so it can be repeated. The handshake completes once
 * the peer has acknowledged a second one, sent a pause after it acknowledged the
 * first: the peer's CPU has then run in between, however slow the host is. A
 * few more follow for as long as the peer is silent.
 */
void iwarp_setup_repeat_rtr(struct timer *timer)
{
	struct iwarp_conn *conn = container_of(timer, struct iwarp_conn, rtr_timer);

	if (conn->rx.heard || conn->tx.shut)
		return;
	if (iwarp_tx_between_messages(conn))
		iwarp_tx_rtr(conn, MPA_RTR_WRITE);
	if (++conn->rtr_repeats < RTR_REPEATS && conn->state != CONN_RTR_SETTLING)
		timer_arm(timer, RTR_PAUSE << conn->rtr_repeats);
}

static void settle(struct iwarp_conn *conn)
{
	if (tcp_acked(conn->tcp) < tcp_queued(conn->tcp) || timer_armed(&conn->rtr_timer))
		return;
	timer_arm(&conn->rtr_timer, RTR_PAUSE << conn->rtr_repeats);
	if (conn->rtr_repeats)
		iwarp_setup_complete(conn);
}

void iwarp_setup_send_rtr(struct iwarp_conn *conn)
{
	u8 allowed = conn->rtr;

	conn->rtr = 0;
	if (allowed)
		iwarp_tx_rtr(conn, choose_rtr(allowed));
	if (allowed == MPA_RTR_WRITE)
		iwarp_conn_enter(conn, CONN_RTR_SETTLING);
	else
		iwarp_setup_complete(conn);
}

static void take_connection(struct iwarp_conn *conn)
{
	if (tcp_status(conn->tcp) == TCP_OPENING)
		return;
	if (conn->passive) {
		iwarp_conn_enter(conn, CONN_AWAIT_REQUEST);
	} else if (!peer_gone(conn) && !sabotaged(conn, EVENT_CONNECT)) {
		iwarp_conn_report(conn, EVENT_CONNECT, RDMA_RETURN_OK);
		iwarp_conn_enter(conn, CONN_AWAIT_OFFLOAD);
	}
}

void iwarp_setup_run(struct iwarp_conn *conn)
{
	switch (conn->state) {
	case CONN_CONNECTING:
		take_connection(conn);
		break;
	case CONN_AWAIT_REQUEST:
		take_request(conn);
		break;
	case CONN_AWAIT_REPLY:
		take_reply(conn);
		break;
	case CONN_RTR_SETTLING:
		/* A peer that closes in good order has seen the RTR. */
		if (tcp_peer_closed(conn->tcp))
			iwarp_setup_complete(conn);
		else if (!peer_gone(conn))
			settle(conn);
		break;
	case CONN_AWAIT_SEND_RTR:
	case CONN_AWAIT_RTR:
		peer_gone(conn);
		break;
	default:
		/* A connection that the driver must answer fails only with that answer. */
		break;
	}
}
