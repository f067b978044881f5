// SPDX-License-Identifier: GPL-2.0
/* Resetting, flushing and destroying, and calls that fail halfway. */
#include <malloc.h>
#include <sys/resource.h>

#include "common.h"

#define PENDING	8

static void reset(struct ibv_qp *qp)
{
	int err = qp_move(qp, IBV_QPS_RESET, NULL);

	if (err)
		FAIL("RESET gives %d", err);
	ASSERT_EQ(IBV_QPS_RESET, qp_state(qp));
}

/*
 * An iWARP QP is free for another connection only once its id has let go of it.
 * Destroying an id that has not yet seen the close would move the QP to ERR.
 */
static void reset_end(struct end *end)
{
	struct side side = { .id = end->id, .wait_ms = WAIT_MS };

	reset(end->qp);
	if (!end->id)
		return;
	side.events = end->id->channel;
	expect_event(&side, RDMA_CM_EVENT_DISCONNECTED);
	ASSERT_EQ(0, rdma_destroy_id(end->id));
	end->id = NULL;
}

static void post_pending(struct end *end)
{
	for (int i = 0; i < PENDING; i++)
		post_recv(end, i, 0, 8);
}

static void expect_flushed(struct end *end)
{
	for (int i = 0; i < PENDING; i++)
		expect_status(end, i, IBV_WC_WR_FLUSH_ERR);
	expect_no_wc(end);
}

TEST_F(qedr, reset_from_rts)
{
	struct pair p;

	pair_create(&p, NULL);
	reset(p.a.qp);
	for (int life = 0; life < 3; life++) {
		step("life %d", life);
		connect_ends(&p.a, &p.b);
		for (int i = 0; i < 4; i++) {
			exchange(&p.a, &p.b, 2000);
			exchange(&p.b, &p.a, 2000);
		}
		/* No later life may see these. */
		post_pending(&p.b);
		reset_end(&p.a);
		reset_end(&p.b);
	}
}

TEST_F_NEEDS(qedr, reset_from_each_state, ROCE)
{
	struct pair p;

	pair_create(&p, NULL);
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		step("state %d", state);
		qp_bring_to(p.a.qp, state, p.b.qp);
		post_pending(&p.a);
		reset(p.a.qp);
	}
	connect_ends(&p.a, &p.b);
	exchange(&p.b, &p.a, 100);
}

TEST_F(qedr, reset_purges)
{
	struct pair p;

	pair_open(&p, NULL);
	send_unpolled(&p.a, &p.b, 1);
	ASSERT_EQ(0, qp_move(p.a.qp, IBV_QPS_ERR, NULL));
	reset(p.a.qp);
	expect_no_wc(&p.a);
}

/* A successor may get the dead QP's number and memory. */
static void destroy_among_others(bool with_successor)
{
	struct end doomed, successor, far;
	struct pair p;

	pair_open(&p, NULL);
	doomed = sibling_of(&p.a);
	far = sibling_of(&p.b);
	connect_ends(&doomed, &far);
	for (int i = 0; i < 3; i++) {
		send_unpolled(&doomed, &far, 100 + i);
		send_unpolled(&p.a, &p.b, i);
	}
	ASSERT_EQ(0, ibv_destroy_qp(doomed.qp));
	if (with_successor)
		successor = sibling_of(&p.a);
	step("polling after the destruction");
	for (int i = 0; i < 3; i++)
		expect_wc(&p.a, i, IBV_WC_SEND);
	expect_no_wc(&p.a);
	if (!with_successor)
		return;

	step("the successor");
	far = sibling_of(&p.b);
	connect_ends(&successor, &far);
	exchange(&successor, &far, 100);
}

TEST_F(qedr, destroy_purges)
{
	destroy_among_others(false);
	destroy_among_others(true);
}

TEST_F(qedr, purged_receives_return_to_the_srq)
{
	struct pair p;

	pair_open(&p, &(struct end_config){ .srq = true, .depth = PENDING });
	post_pending(&p.b);
	for (int i = 0; i < PENDING; i++) {
		post_send(&p.a, i, 0, 8);
		expect_wc(&p.a, i, IBV_WC_SEND);
	}
	read_back(&p.a, &p.b);
	ASSERT_EQ(0, ibv_destroy_qp(p.b.qp));
	post_pending(&p.b);
	expect_no_wc(&p.b);
}

TEST_F(qedr, flush_connected)
{
	struct pair p;

	pair_open(&p, NULL);
	post_pending(&p.a);
	ASSERT_EQ(0, qp_move(p.a.qp, IBV_QPS_ERR, NULL));
	expect_flushed(&p.a);
	post_pending(&p.a);
	expect_flushed(&p.a);
}

TEST_F(qedr, flush_from_init)
{
	struct end end;

	end_open(&end, opt.device, NULL);
	qp_bring_to(end.qp, IBV_QPS_INIT, NULL);
	post_pending(&end);
	ASSERT_EQ(0, qp_move(end.qp, IBV_QPS_ERR, NULL));
	expect_flushed(&end);
	post_pending(&end);
	expect_flushed(&end);
}

TEST_F(qedr, flush_after_reject)
{
	struct link link;

	/* With one, the library would clear iWARP's faults, which RoCE refuses. */
	opt.injector = NULL;
	link_open(&link, AS_CLIENT);
	post_pending(&link.client.end);
	link_request(&link);
	ASSERT_EQ(0, rdma_reject(link.server.id, "busy", 5));
	ASSERT_STREQ("busy", (char *)expect_event(&link.client, RDMA_CM_EVENT_REJECTED).data);
	ASSERT_EQ(0, qp_move(link.client.end.qp, IBV_QPS_ERR, NULL));
	expect_flushed(&link.client.end);
}

/* How a program retires a QP that is on an SRQ */
static void last_send_flushes(struct end *end)
{
	post_recv(end, 1, 0, 8);
	ASSERT_EQ(0, qp_move(end->qp, IBV_QPS_ERR, NULL));
	post_send(end, 2, 0, 0);
	expect_status(end, 2, IBV_WC_WR_FLUSH_ERR);
	expect_async(end->context, IBV_EVENT_QP_LAST_WQE_REACHED, end->qp);
	expect_no_wc(end);
}

TEST_F(qedr, last_send_connected)
{
	struct pair p;

	pair_open(&p, &(struct end_config){ .srq = true });
	last_send_flushes(&p.b);
}

TEST_F(qedr, last_send_never_connected)
{
	struct end end;

	end_open(&end, opt.device, &(struct end_config){ .srq = true });
	qp_bring_to(end.qp, IBV_QPS_INIT, NULL);
	last_send_flushes(&end);
}

/* It ends the device. The program reads no event, and only polls. */
TEST_F_NEEDS(qedr, flush_after_device_failure, INJECT | LONG)
{
	long long start;
	struct ibv_wc wc;
	struct pair p;

	pair_open(&p, NULL);
	post_pending(&p.a);
	inject("recover abrupt");
	start = now_ms();
	/* The kernel and the provider each wait for firmware first. */
	while (!ibv_poll_cq(p.a.cq, 1, &wc)) {
		if (now_ms() - start > 4 * WAIT_MS)
			FAIL("no completion");
		keep_waiting(now_ms());
	}
	ASSERT_EQ(IBV_WC_WR_FLUSH_ERR, wc.status);
	ASSERT_EQ(0, wc.wr_id);
	for (int i = 1; i < PENDING; i++)
		expect_status(&p.a, i, IBV_WC_WR_FLUSH_ERR);
	post_send(&p.a, PENDING, 0, 8);
	expect_status(&p.a, PENDING, IBV_WC_WR_FLUSH_ERR);
	expect_no_wc(&p.a);
}

TEST_F_NEEDS(qedr, closed_xrcd_is_freed, ROCE)
{
	struct ibv_context *context = context_of(opt.device);
	size_t before;

	/* malloc counts the few chunks that it caches as in use. */
	for (int i = 0; i < 16; i++)
		ASSERT_EQ(0, ibv_close_xrcd(open_xrcd(context)));
	before = mallinfo2().uordblks;
	for (int i = 0; i < 16; i++)
		ASSERT_EQ(0, ibv_close_xrcd(open_xrcd(context)));
	if (mallinfo2().uordblks > before)
		FAIL("%zu bytes leaked", mallinfo2().uordblks - before);
}

TEST_F_NEEDS(qedr, busy_xrcd_is_kept, ROCE)
{
	struct ibv_xrcd *xrcd;
	struct ibv_srq *srq;
	struct end end;

	end_open(&end, opt.device, NULL);
	xrcd = open_xrcd(end.context);
	srq = create_xrc_srq(&end, xrcd);
	mallopt(M_PERTURB, 0xa5);
	ASSERT_EQ(EBUSY, ibv_close_xrcd(xrcd));
	if (xrcd->context != end.context)
		FAIL("the XRCD was freed");
	ASSERT_EQ(0, ibv_destroy_srq(srq));
	ASSERT_EQ(0, ibv_close_xrcd(xrcd));
}

/* Lets the process map only @pages more, or any number if that is negative. */
static void limit_mappings(int pages)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	char statm[128];

	if (pages >= 0) {
		ASSERT_TRUE(read_file("/proc/self/statm", statm, sizeof(statm)));
		limit.rlim_cur = (atol(statm) + pages) * getpagesize();
	}
	ASSERT_EQ(0, setrlimit(RLIMIT_AS, &limit));
}

/* The kernel objects of a kind that this process has, by the RDMA core's count */
static int kernel_objects(const char *kind)
{
	char command[128], line[512];
	int count = 0;
	FILE *list;

	snprintf(command, sizeof(command), "rdma resource show %s pid %d", kind, getpid());
	list = MUST(popen(command, "r"));
	while (fgets(line, sizeof(line), list))
		count++;
	ASSERT_EQ(0, pclose(list));
	return count;
}

/* Each mmap fails in turn, the last ones after the kernel has made the object. */
TEST_F(qedr, failed_creation_leaves_nothing)
{
	struct ibv_qp_init_attr attr;
	struct ibv_cq *cq = NULL;
	struct ibv_qp *qp = NULL;
	struct end end;
	int pages;

	end_open(&end, opt.device, NULL);
	for (pages = 0; !cq && pages < 100; pages++) {
		limit_mappings(pages);
		cq = ibv_create_cq(end.context, 1, NULL, end.channel, 0);
		limit_mappings(-1);
	}
	ASSERT_GT(pages, 1);
	ASSERT_EQ(0, ibv_destroy_cq(MUST(cq)));
	for (pages = 0; !qp && pages < 100; pages++) {
		attr = end_qp_attr(&end);
		limit_mappings(pages);
		qp = ibv_create_qp(end.pd, &attr);
		limit_mappings(-1);
	}
	ASSERT_GT(pages, 1);
	ASSERT_EQ(0, ibv_destroy_qp(MUST(qp)));
	if (kernel_objects("cq") != 1 || kernel_objects("qp") != 1)
		FAIL("the kernel has %d CQs and %d QPs, expected one of each", kernel_objects("cq"),
		     kernel_objects("qp"));
}
