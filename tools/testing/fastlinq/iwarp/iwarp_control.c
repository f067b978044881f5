// SPDX-License-Identifier: GPL-2.0
/* The "iwarp" commands. */
#include "iwarp/iwarp.h"

#define MAX_MILLISECONDS (3600 * 1000)

#define STEP_NAMES "connect|request|reply|established|reject"
#define TIMEOUT_NAMES "connect|mpa|close|retransmit"
/* Both follow enum iwarp_fw_return_code. */
#define FAILURE_NAMES "tcp-invalid-packet|tcp-reset|tcp-timeout|mpa-reject|mpa-version|" \
	"mpa-reset|mpa-fin|mpa-rtr-mismatch|mpa-insufficient-ird|mpa-invalid-packet|" \
	"mpa-local-error|mpa-timeout|mpa-terminate"
#define EXCEPTION_NAMES "llp-closed|llp-reset|irq-full|rq-empty|llp-timeout|" \
	"remote-protection|cq-overflow|local-catastrophic|local-access|remote-operation|" \
	"terminate-received"

static struct iwarp *engine_of(struct request *req)
{
	if (!req->adapter->iwarp)
		reply_error(req, "adapter %u does not run iWARP", req->adapter->number);
	return req->adapter->iwarp;
}

static void hold(struct request *req)
{
	struct iwarp *iw = engine_of(req);
	int kind = arg_choice(req, 0, IWARP_EVENT_NAMES);

	if (iw && kind >= 0)
		iw->events.rules[kind].hold = true;
}

static void delay(struct request *req)
{
	struct iwarp *iw = engine_of(req);
	int kind = arg_choice(req, 0, IWARP_EVENT_NAMES);
	u64 ms;

	if (!iw || kind < 0 || !arg_number(req, 1, MAX_MILLISECONDS, &ms))
		return;
	iw->events.rules[kind].delay = ms * NSEC_PER_MSEC;
	iwarp_events_rules_changed(&iw->events);
}

static void release(struct request *req)
{
	struct iwarp *iw = engine_of(req);
	int only = req->argc ? arg_choice(req, 0, IWARP_EVENT_NAMES) : -1;

	if (req->failed)
		return;
	for (int kind = 0; kind < EVENT_KINDS; kind++)
		if (only < 0 || kind == only)
			iw->events.rules[kind].hold = false;
	iwarp_events_rules_changed(&iw->events);
}

static void clear(struct request *req)
{
	struct iwarp *iw = engine_of(req);

	if (!iw)
		return;
	memset(iw->events.rules, 0, sizeof(iw->events.rules));
	memset(iw->sabotage, 0, sizeof(iw->sabotage));
	iwarp_events_rules_changed(&iw->events);
}

static void fail(struct request *req)
{
	struct iwarp *iw = engine_of(req);
	int step = arg_choice(req, 0, STEP_NAMES);
	int failure = arg_choice(req, 1, FAILURE_NAMES);
	u64 count = 1;

	if (req->failed || (req->argc > 2 && !arg_number(req, 2, UINT32_MAX, &count)))
		return;
	iw->sabotage[step].code = IWARP_CONN_ERROR_TCP_CONNECT_INVALID_PACKET + failure;
	iw->sabotage[step].count = count;
}

static void inject_into(struct iwarp_conn *conn, u8 exception)
{
	struct iwarp_fault fault = { exception, TERM_LOCAL_CATASTROPHIC };

	if (exception == IWARP_EXCEPTION_DETECTED_LLP_CLOSED) {
		iwarp_conn_peer_closed(conn);
		return;
	}
	if (exception == IWARP_EXCEPTION_DETECTED_LLP_RESET ||
	    exception == IWARP_EXCEPTION_DETECTED_LLP_TIMEOUT ||
	    exception == IWARP_EXCEPTION_DETECTED_TERMINATE_RECEIVED)
		fault.cause = TERM_NONE;
	iwarp_conn_break(conn, fault);
}

static void inject(struct request *req)
{
	struct iwarp *iw = engine_of(req);
	int exception = arg_choice(req, 0, EXCEPTION_NAMES);
	bool all = req->argc < 2;
	struct iwarp_conn *conn;
	unsigned int count = 0;
	u64 cid = 0;

	if (req->failed || (!all && !arg_number(req, 1, RDMA_IDS - 1, &cid)))
		return;
	LIST_FOREACH(conn, &iw->conns, link) {
		if (conn->state != CONN_ESTABLISHED || (!all && conn->qp->cid != cid))
			continue;
		inject_into(conn, IWARP_EXCEPTION_DETECTED_LLP_CLOSED + exception);
		count++;
	}
	if (all || count)
		reply(req, "connections=%u", count);
	else
		reply_error(req, "QP %llu has no established connection", cid);
}

static void timeout(struct request *req)
{
	struct iwarp *iw = engine_of(req);
	int which = arg_choice(req, 0, TIMEOUT_NAMES);
	u64 ms;

	if (!req->failed && arg_number(req, 1, MAX_MILLISECONDS, &ms))
		iw->timeouts[which] = ms * NSEC_PER_MSEC;
}

void iwarp_stats(struct adapter *a, struct request *req)
{
	unsigned int connections = 0, established = 0, unanswered = 0;
	struct iwarp *iw = a->iwarp;
	struct iwarp_conn *conn;

	LIST_FOREACH(conn, &iw->conns, link) {
		connections += conn->state != CONN_DONE;
		established += conn->state == CONN_ESTABLISHED;
		unanswered += conn->state == CONN_AWAIT_OFFLOAD && conn->passive;
	}
	reply(req, "qps=%u connections=%u established=%u unanswered=%u held=%u", iw->qp_count,
	      connections, established, unanswered, iw->events.count);
}

static void status(struct request *req)
{
	if (engine_of(req))
		iwarp_stats(req->adapter, req);
}

const struct command iwarp_commands[] = {
	{ "iwarp", "hold", true, "EVENT", hold },
	{ "iwarp", "delay", true, "EVENT MILLISECONDS", delay },
	{ "iwarp", "release", true, "[EVENT]", release },
	{ "iwarp", "fail", true, "STEP FAILURE [COUNT]", fail },
	{ "iwarp", "clear", true, "", clear },
	{ "iwarp", "inject", true, "EXCEPTION [QPN]", inject },
	{ "iwarp", "timeout", true, TIMEOUT_NAMES " MILLISECONDS", timeout },
	{ "iwarp", "status", true, "", status },
	{}
};
