// SPDX-License-Identifier: GPL-2.0
/* iWARP connections while allocations and calls into qed fail. Needs fault injection. */
#include "qedr_harness.h"
#include "qedr_lib_cm.h"

#define FAIL_NTH	"/proc/thread-self/fail-nth"
#define COMMANDS	"/sys/kernel/debug/qedr/fail_command/"
#define NOMEM_CASE	(IWARP | EXCLUSIVE | INJECT | LONG)

static void write_number(const char *folder, const char *file, int value)
{
	char path[128], text[16];

	snprintf(path, sizeof(path), "%s%s", folder, file);
	snprintf(text, sizeof(text), "%d", value);
	ASSERT_TRUE(write_file(path, text));
}

static int read_number(const char *folder, const char *file)
{
	char path[128], text[32];

	snprintf(path, sizeof(path), "%s%s", folder, file);
	ASSERT_TRUE(read_file(path, text, sizeof(text)));
	return atoi(text);
}

/* In any context. @kind is the folder of a fault attribute. */
static void fail_next(const char *kind, int times)
{
	write_number(kind, "times", times);
	write_number(kind, "probability", times ? 100 : 0);
}

static void expect_all_failed(const char *kind)
{
	ASSERT_EQ(0, read_number(kind, "times"));
	fail_next(kind, 0);
}

static void fail_nth(int nth)
{
	step("failure %d", nth);
	write_number(FAIL_NTH, "", nth);
}

static bool nth_has_failed(void)
{
	int left = read_number(FAIL_NTH, "");

	write_number(FAIL_NTH, "", 0);
	return !left;
}

static void sweep_listen(struct link *link)
{
	struct sockaddr_in address = link->server.address;
	int nth = 0, refusals = 0, err;
	bool failed;

	address.sin_port = 0;
	do {
		struct rdma_cm_id *id = side_create_id(&link->server);

		ASSERT_EQ(0, rdma_bind_addr(id, (void *)&address));
		fail_nth(++nth);
		err = ERRNO_OF(!rdma_listen(id, 1));
		failed = nth_has_failed();
		ASSERT_TRUE(!err || (failed && err == ENOMEM));
		refusals += !!err;
		ASSERT_EQ(0, rdma_destroy_id(id));
	} while (failed);
	/* Two allocations and the call */
	ASSERT_GE(refusals, 3);
}

/* A connect that fails leaves its QP fit for the next. */
static void sweep_connect(struct link *link)
{
	int nth = 0, refusals = 0, err;
	bool failed;

	do {
		link_resolve(link);
		fail_nth(++nth);
		err = link_connect(link, NULL);
		failed = nth_has_failed();
		if (err) {
			/* The second is the routing table's word for it. */
			ASSERT_TRUE(failed && (err == ENOMEM || err == ENOBUFS));
			expect_counted("cm_connect_errors");
			side_drop_id(&link->client);
			refusals++;
			continue;
		}
		link_take_request(link);
		side_drop_id(&link->server);
		expect_event(&link->client, RDMA_CM_EVENT_REJECTED);
		expect_counted("cm_connects_refused");
		link_renew(link);
	} while (failed);
	/* The endpoint and the call */
	ASSERT_GE(refusals, 2);
}

TEST_F_NEEDS(qedr, cm_nomem_calls, NOMEM_CASE)
{
	struct link out, in;
	int fd;

	prepare_fail_nth();
	fail_only("[qedr]", "[qed]");
	link_open(&out, AS_CLIENT);
	link_open(&in, AS_SERVER);
	start_counting();
	sweep_listen(&in);
	sweep_connect(&out);

	fd = mpa_dial(&in, MPA_V2, 0);
	link_take_request(&in);
	fail_nth(1);
	ASSERT_EQ(ENOMEM, link_accept(&in, NULL));
	ASSERT_FALSE(mpa_accepted(fd));
	expect_counted("cm_accept_errors cm_requests_refused");

	step("the same QP accepts the next request");
	side_drop_id(&in.server);
	link_establish(&in);
	exchange(&in.client.end, &in.server.end, 64);
}

/* One reject ends while another waits for its next try. */
TEST_F_NEEDS(qedr, cm_nomem_reject_is_retried, NOMEM_CASE)
{
	struct link link;
	int first, second;

	prepare_fail_nth();
	link_open(&link, AS_SERVER);
	inject("iwarp hold reject");
	first = mpa_dial(&link, MPA_V2, 0);
	link_take_request(&link);
	side_drop_id(&link.server);
	ASSERT_FALSE(mpa_accepted(first));

	second = mpa_dial(&link, MPA_V2, 0);
	link_take_request(&link);
	fail_next(COMMANDS, -1);
	EXPECT_EQ(0, rdma_reject(link.server.id, NULL, 0));
	inject("iwarp release reject");
	expect_adapter("held", 0);
	EXPECT_FALSE(wait_readable(second, 0));
	fail_next(COMMANDS, 0);
	ASSERT_FALSE(mpa_accepted(second));
	link_expect_working(&link);
}

/* Without its RTR a handshake cannot end, so the driver gives up at once. */
static void abandon_connect(struct link *link)
{
	int fd;

	inject("iwarp hold reply");
	fd = mpa_answer(link);
	fail_next(COMMANDS, 1);
	inject("iwarp release reply");
	ASSERT_EQ(-ETIMEDOUT, expect_event(&link->client, RDMA_CM_EVENT_UNREACHABLE).cm.status);
	expect_all_failed(COMMANDS);
	ASSERT_FALSE(mpa_accepted(fd));
	ASSERT_EQ(IBV_QPS_ERR, qp_state(link->client.end.qp));
	expect_counted("cm_abandoned cm_connect_timeouts");
	side_drop_id(&link->client);
}

static void await_qps(long long count)
{
	for (long long start = now_ms(); hw_counter("active_qps") != count;)
		ASSERT_TRUE(keep_waiting(start));
}

/* Firmware's QP must outlive its owner until firmware has ended the handshake. */
TEST_F_NEEDS(qedr, cm_nomem_rtr_abandons_the_qp, NOMEM_CASE)
{
	struct link alone, destroyed, reset;
	long long qps;

	prepare_fail_nth();
	link_open(&alone, AS_CLIENT);
	link_open(&destroyed, AS_CLIENT);
	link_open(&reset, AS_CLIENT);
	start_counting();
	qps = hw_counter("active_qps");

	step("one QP");
	inject("iwarp hold established");
	abandon_connect(&alone);
	side_drop_qp(&alone.client);
	ASSERT_EQ(qps, hw_counter("active_qps"));
	inject("iwarp release established");
	await_qps(qps - 1);

	step("two, which are let go in the other order");
	inject("iwarp hold established");
	abandon_connect(&reset);
	abandon_connect(&destroyed);
	side_drop_qp(&destroyed.client);
	ASSERT_EQ(0, qp_move(reset.client.end.qp, IBV_QPS_RESET, NULL));
	ASSERT_EQ(EBUSY, qp_move(reset.client.end.qp, IBV_QPS_INIT, NULL));
	inject("iwarp release established");
	await_qps(qps - 2);
	expect_counted("");

	step("the QP that was reset");
	ASSERT_EQ(0, qp_move(reset.client.end.qp, IBV_QPS_INIT, NULL));
	link_listen(&reset, 1);
	link_establish(&reset);
	exchange(&reset.client.end, &reset.server.end, 64);
}
