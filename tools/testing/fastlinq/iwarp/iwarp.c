// SPDX-License-Identifier: GPL-2.0
/* The iWARP engine's place in the adapter: its ramrods, its frames and its life. */
#include "core/share.h"
#include "iwarp/iwarp.h"
#include "net/ll2.h"
#include "net/parser.h"
#include "net/port.h"
#include "rdma/rdma_stats.h"

/* qed opens it before any other context-based queue. */
#define SYN_QUEUE(a) share_first(a, SHARE_LL2_CONTEXT_QUEUES)

static struct adapter *stack_adapter(struct tcp_stack *stack)
{
	return container_of(stack, struct iwarp, tcp)->a;
}

static void transmit(struct tcp_stack *stack, u8 counter_id, const u8 *frame, size_t len)
{
	struct adapter *a = stack_adapter(stack);

	rdma_stat_sent(a, counter_id, len);
	if (!iwarp_switches.no_loopback || !port_owns_mac(a, frame))
		port_send(a, frame, len);
}

static void received(struct tcp_stack *stack, u8 counter_id, size_t len)
{
	rdma_stat_received(stack_adapter(stack), counter_id, len);
}

static bool ready(struct tcp_stack *stack, struct work *resume)
{
	return port_ready(stack_adapter(stack), resume);
}

static void retransmitting(struct tcp_stack *stack, bool fast)
{
	struct function_stat stat = fast ? IWARP_RXMIT_STAT(tx_fast_retransmit_event_cnt) :
					   IWARP_RXMIT_STAT(tx_go_to_slow_start_event_cnt);
	struct adapter *a = stack_adapter(stack);

	grc_count(a, rdma_stat_address(a, stat), 1);
}

static bool receive(struct adapter *a, const struct frame *frame)
{
	struct tcp_segment seg;

	if (!a->rdma->running || frame->protocol != IPPROTO_TCP || frame->fragment ||
	    !parser_searches(a))
		return false;
	if (tcp_input(&a->iwarp->tcp, frame))
		return true;

	/* Only the driver knows the listeners. It sends back the SYNs that are the host's. */
	return tcp_parse_segment(frame->data + frame->l4, frame->end - frame->l4, &seg) &&
	       (seg.flags & (TCP_SYN | TCP_ACK | TCP_RST)) == TCP_SYN &&
	       frame_ip_csum_ok(frame) && frame_l4_csum_ok(frame) &&
	       ll2_deliver(a, SYN_QUEUE(a), frame);
}

static void forget_all(struct iwarp *iw)
{
	while (!LIST_EMPTY(&iw->conns))
		iwarp_conn_free(LIST_FIRST(&iw->conns));
	for (size_t cid = 0; iw->qp_count; cid++)
		if (iw->qps[cid])
			iwarp_qp_free(iw, iw->qps[cid]);
	tcp_stack_clear(&iw->tcp);
	iwarp_events_drop_all(&iw->events);
}

static unsigned int count_qps(const struct adapter *a)
{
	return a->iwarp->qp_count;
}

static void close_function(struct adapter *a)
{
	struct iwarp *iw = a->iwarp;
	struct iwarp_conn *conn;

	LIST_FOREACH(conn, &iw->conns, link)
		if (!conn->qp && conn->state != CONN_DONE)
			violation(a, "iwarp-connection-left",
				  "FUNC_CLOSE with a connection on CID %u", conn->tcp_cid);
	forget_all(iw);
}

static void start(struct adapter *a)
{
	static const struct rdma_transport transport = { count_qps, close_function };
	struct iwarp *iw = xzalloc(sizeof(*iw));

	iw->a = a;
	iw->tcp.transmit = transmit;
	iw->tcp.received = received;
	iw->tcp.ready = ready;
	iw->tcp.retransmitting = retransmitting;
	iwarp_events_init(&iw->events, a);

	/* qed waits 20 s for a connection to end before it frees the endpoint. */
	iw->timeouts[TIMEOUT_CONNECT] = 10 * NSEC_PER_SEC;
	iw->timeouts[TIMEOUT_MPA] = 15 * NSEC_PER_SEC;
	iw->timeouts[TIMEOUT_CLOSE] = 10 * NSEC_PER_SEC;
	iw->timeouts[TIMEOUT_RETRANSMIT] = 30 * NSEC_PER_SEC;

	a->iwarp = iw;
	a->rdma->transport = &transport;
}

static void stop(struct adapter *a)
{
	forget_all(a->iwarp);
	free(a->iwarp);
	a->iwarp = NULL;
}

static const struct ramrod_handler ramrods[] = {
	{ "tcp_offload", PROTOCOLID_IWARP, IWARP_RAMROD_CMD_ID_TCP_OFFLOAD,
	  LAYOUT(iwarp_tcp_offload_ramrod_data), iwarp_tcp_offload, .unawaited = true },
	{ "abort_tcp_offload", PROTOCOLID_IWARP, IWARP_RAMROD_CMD_ID_ABORT_TCP_OFFLOAD,
	  NULL, iwarp_abort_tcp_offload },
	{ "mpa_offload", PROTOCOLID_IWARP, IWARP_RAMROD_CMD_ID_MPA_OFFLOAD,
	  LAYOUT(iwarp_mpa_offload_ramrod_data), iwarp_mpa_offload, .unawaited = true },
	{ "send_rtr", PROTOCOLID_IWARP, IWARP_RAMROD_CMD_ID_MPA_OFFLOAD_SEND_RTR,
	  NULL, iwarp_send_rtr, .unawaited = true },
	{ "create_qp", PROTOCOLID_IWARP, IWARP_RAMROD_CMD_ID_CREATE_QP,
	  LAYOUT(iwarp_create_qp_ramrod_data), iwarp_create_qp },
	{ "modify_qp", PROTOCOLID_IWARP, IWARP_RAMROD_CMD_ID_MODIFY_QP,
	  LAYOUT(iwarp_modify_qp_ramrod_data), iwarp_modify_qp },
	{ "query_qp", PROTOCOLID_IWARP, IWARP_RAMROD_CMD_ID_QUERY_QP,
	  LAYOUT(iwarp_query_qp_ramrod_data), iwarp_query_qp },
	{ "destroy_qp", PROTOCOLID_IWARP, IWARP_RAMROD_CMD_ID_DESTROY_QP,
	  NULL, iwarp_destroy_qp },
	{}
};

static const struct engine iwarp_engine = {
	.layer = LAYER_TRANSPORT,
	.protocol = PROTOCOLID_IWARP,
	.ramrods = ramrods,
	.commands = iwarp_commands,
	.behaviours = iwarp_behaviours,
	.start = start,
	.stop = stop,
	.receive = receive,
	.stats = iwarp_stats,
};

ENGINE(iwarp_engine);
