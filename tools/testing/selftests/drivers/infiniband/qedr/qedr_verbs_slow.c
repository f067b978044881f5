// SPDX-License-Identifier: GPL-2.0
/* User verbs while firmware is slow, and what one user's verbs cost it. */
#include <pthread.h>

#include "qedr_harness.h"
#include "qedr_lib_rc.h"

/* The most commands that the driver lets wait for firmware at once */
#define COMMAND_SLOTS	6
#define CROWD		16

static long long adapter_stat(const char *name)
{
	char key[64];

	snprintf(key, sizeof(key), " %s=", name);
	return atoll((char *)MUST(strstr(inject("stats"), key)) + strlen(key));
}

static void await_stat(const char *name, long long least)
{
	long long start = now_ms();

	while (adapter_stat(name) < least) {
		ASSERT_TRUE(keep_waiting(start))
			TH_LOG("the wait ran out");
	}
}

static struct ibv_qp *small_qp(struct end *end)
{
	struct ibv_qp_init_attr attr = end_qp_attr(end);

	attr.cap = (struct ibv_qp_cap){ 1, 1, 1, 1, 0 };
	return MUST(ibv_create_qp(end->pd, &attr));
}

static long long commands_for_reset(struct ibv_qp *qp)
{
	long long before;

	ASSERT_EQ(0, qp_move(qp, IBV_QPS_INIT, NULL));
	ASSERT_EQ(0, qp_move(qp, IBV_QPS_ERR, NULL));
	before = adapter_stat("ramrods");
	ASSERT_EQ(0, qp_move(qp, IBV_QPS_RESET, NULL));
	return adapter_stat("ramrods") - before;
}

TEST_F_NEEDS(qedr, reset_after_older_qps_have_gone, INJECT | EXCLUSIVE)
{
	struct ibv_qp *older[CROWD];
	struct end first;
	struct pair p;
	long long cost;

	end_open(&first, opt.device, NULL);
	for (int i = 0; i < CROWD; i++)
		older[i] = small_qp(&first);
	pair_create(&p, NULL);
	cost = commands_for_reset(p.a.qp);
	for (int i = 0; i < CROWD; i++) {
		ASSERT_EQ(0, ibv_destroy_qp(older[i]))
			TH_LOG("in round %d", i);
	}
	ASSERT_EQ(cost, commands_for_reset(p.a.qp));
	connect_ends(&p.a, &p.b);
	exchange(&p.a, &p.b, 100);
}

/* As on the old driver, firmware's QP is untouched unless it has failed. */
TEST_F_NEEDS(qedr, reset_of_an_unused_iwarp_qp, IWARP)
{
	long long commands;
	struct pair p;

	pair_create(&p, NULL);
	commands = hw_counter("completed_cmds");
	ASSERT_EQ(0, qp_move(p.a.qp, IBV_QPS_INIT, NULL));
	ASSERT_EQ(0, qp_move(p.a.qp, IBV_QPS_RESET, NULL));
	ASSERT_EQ(0, qp_move(p.a.qp, IBV_QPS_INIT, NULL));
	if (opt.exclusive)
		ASSERT_EQ(commands, hw_counter("completed_cmds"));
	connect_ends(&p.a, &p.b);
	exchange(&p.a, &p.b, 100);
}

/* Unless the library has rewound its rings, a new QP would use old buffers. */
TEST_F_NEEDS(qedr, reset_of_a_used_iwarp_qp, IWARP | INJECT | EXCLUSIVE)
{
	long long before;
	struct pair p;

	pair_create(&p, NULL);
	ASSERT_EQ(0, qp_move(p.b.qp, IBV_QPS_INIT, NULL));
	post_recv(&p.b, 1, 0, 64);
	ASSERT_EQ(0, qp_move(p.b.qp, IBV_QPS_ERR, NULL));
	ASSERT_EQ(0, qp_move(p.b.qp, IBV_QPS_RESET, NULL));
	before = adapter_stat("ramrods");
	ASSERT_EQ(0, qp_move(p.b.qp, IBV_QPS_INIT, NULL));
	if (adapter_stat("ramrods") != before) {
		connect_ends(&p.a, &p.b);
		exchange(&p.a, &p.b, 100);
	}
}

/* A lone small send is a DPM burst, of which libqedr keeps no doorbell record. */
TEST_F_NEEDS(qedr, reset_iwarp_qp_sends_nothing_twice, IWARP | INJECT | EXCLUSIVE)
{
	struct end next;
	long long before;
	struct pair p;

	pair_open(&p, NULL);
	exchange(&p.a, &p.b, 8);
	ASSERT_EQ(0, qp_move(p.a.qp, IBV_QPS_ERR, NULL));
	ASSERT_EQ(0, qp_move(p.a.qp, IBV_QPS_RESET, NULL));
	end_close(&p.b);
	end_open(&next, opt.peer, NULL);
	before = adapter_stat("ramrods");
	ASSERT_EQ(0, qp_move(p.a.qp, IBV_QPS_INIT, NULL));
	if (adapter_stat("ramrods") != before) {
		connect_ends(&p.a, &next);
		exchange(&p.a, &next, 100);
	}
}

/* The reset waits for the close, which would have raised the event. */
TEST_F_NEEDS(qedr, reset_iwarp_qp_raises_no_last_wqe_event, IWARP)
{
	enum ibv_event_type type;
	struct pair p;
	void *object;

	pair_open(&p, &(struct end_config){ .srq = true });
	ASSERT_EQ(0, qp_move(p.b.qp, IBV_QPS_RESET, NULL));
	while (next_async(p.b.context, 0, &type, &object))
		ASSERT_NE(IBV_EVENT_QP_LAST_WQE_REACHED, type);
}

struct reconnection {
	struct pair pair;
	bool finished;
};

static void *reconnect(void *argument)
{
	struct reconnection *r = argument;

	ASSERT_EQ(0, qp_move(r->pair.a.qp, IBV_QPS_RESET, NULL));
	qp_bring_to(r->pair.a.qp, IBV_QPS_RTS, r->pair.b.qp);
	__atomic_store_n(&r->finished, true, __ATOMIC_SEQ_CST);
	return NULL;
}

/* Firmware keeps the id of the QP that is reset, until the bystander is done. */
TEST_F_NEEDS(qedr, reset_makes_nobody_else_wait, ROCE | INJECT | EXCLUSIVE | LONG)
{
	struct reconnection r = {};
	long long strikes;
	pthread_t thread;

	pair_open(&r.pair, NULL);
	ASSERT_EQ(0, qp_move(r.pair.a.qp, IBV_QPS_ERR, NULL));
	strikes = adapter_stat("unkind_late_cid");
	inject("unkind only=late-cid");
	ASSERT_EQ(0, pthread_create(&thread, NULL, reconnect, &r));
	await_stat("unkind_late_cid", strikes + 2);

	ASSERT_NE(r.pair.a.qp->qp_num, small_qp(&r.pair.a)->qp_num);
	ASSERT_TRUE(adapter_stat("unkind_held"));
	inject("unkind off");
	ASSERT_EQ(0, pthread_join(thread, NULL));
	ASSERT_TRUE(r.finished);
}

static void *register_buffer(void *argument)
{
	struct end *end = argument;

	return ibv_reg_mr(end->pd, end->buf, 64, ACCESS_RW);
}

/* Each stuck command needs one of qed's few register windows. */
TEST_F_NEEDS(qedr, few_commands_wait_for_firmware, INJECT | EXCLUSIVE)
{
	long long before, pinned, stalled, start;
	pthread_t threads[CROWD];
	struct end end;
	void *mr;

	end_open(&end, opt.device, NULL);
	pinned = pinned_kib();
	before = adapter_stat("ramrods");
	inject("ramrod register_mr stall count=%d", CROWD);
	for (int i = 0; i < CROWD; i++) {
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, register_buffer, &end))
			TH_LOG("in round %d", i);
	}

	/* Every thread has pinned its page, and so is at the command. */
	for (start = now_ms(); pinned_kib() < pinned + CROWD * getpagesize() / KIB;) {
		ASSERT_TRUE(keep_waiting(start))
			TH_LOG("the wait ran out");
	}
	await_stat("ramrods", before + COMMAND_SLOTS);
	stalled = adapter_stat("ramrods") - before;
	inject("ramrod clear");
	inject("ramrod release");

	for (int i = 0; i < CROWD; i++) {
		ASSERT_EQ(0, pthread_join(threads[i], &mr));
		ASSERT_NE(NULL, mr);
	}
	ASSERT_EQ(COMMAND_SLOTS, stalled);
}

TEST_F_NEEDS(qedr, failed_qps_cost_no_command, ROCE | INJECT | EXCLUSIVE)
{
	long long before;
	struct pair p;

	pair_open(&p, NULL);
	before = adapter_stat("ramrods");
	inject("event async access-error qp=%u", p.a.qp->qp_num);
	expect_async(p.a.context, IBV_EVENT_QP_ACCESS_ERR, p.a.qp);
	ASSERT_EQ(before, adapter_stat("ramrods"));
	ASSERT_EQ(IBV_QPS_ERR, qp_state(p.a.qp));
}

/* However often its owner moves it to ERR, and whether or not that is left to the destroy */
TEST_F_NEEDS(qedr, qp_is_stopped_once, ROCE | INJECT | EXCLUSIVE)
{
	long long costs[3];
	struct end end;

	end_open(&end, opt.device, NULL);
	for (int moves = 0; moves < ARRAY_SIZE(costs); moves++) {
		struct ibv_qp *qp = small_qp(&end);
		long long before;

		step("%d moves", moves);
		qp_bring_to(qp, IBV_QPS_RTS, qp);
		before = adapter_stat("ramrods");
		for (int i = 0; i < moves; i++) {
			ASSERT_EQ(0, qp_move(qp, IBV_QPS_ERR, NULL))
				TH_LOG("in round %d", i);
		}
		ASSERT_EQ(0, ibv_destroy_qp(qp));
		costs[moves] = adapter_stat("ramrods") - before;
		ASSERT_EQ(costs[0], costs[moves]);
	}
}

static void deregister_despite(const char *fault)
{
	struct usage before;
	long long regions;
	struct ibv_mr *mr;
	struct pair p;

	pair_open(&p, NULL);
	before = device_usage();
	regions = adapter_stat("mrs");
	mr = MUST(register_buffer(&p.a));
	inject("%s", fault);
	ASSERT_EQ(0, ibv_dereg_mr(mr));
	ASSERT_EQ(regions, adapter_stat("mrs"));
	ASSERT_TRUE(usage_returns_to(&before));
	p.a.mr = MUST(register_buffer(&p.a));
	exchange(&p.a, &p.b, 64);
}

TEST_F_NEEDS(qedr, deregistration_needs_a_drain, INJECT | EXCLUSIVE)
{
	deregister_despite("unkind only=drain");
	inject("unkind off");
}

TEST_F_NEEDS(qedr, deregistration_is_slow, INJECT | EXCLUSIVE)
{
	deregister_despite("ramrod deregister_mr stall ms=1100");
}

TEST_F_NEEDS(qedr, refused_region_id_is_not_reused, INJECT | EXCLUSIVE)
{
	struct ibv_mr *mr;
	struct end end;
	uint32_t next;

	end_open(&end, opt.device, NULL);
	mr = MUST(register_buffer(&end));
	next = mr->lkey;
	ASSERT_EQ(0, ibv_dereg_mr(mr));
	inject("ramrod register_mr fail");
	ASSERT_EQ(EIO, ERRNO_OF(register_buffer(&end)));
	mr = MUST(register_buffer(&end));
	ASSERT_NE(next, mr->lkey);
}

TEST_F_NEEDS(qedr, commands_are_counted, INJECT | EXCLUSIVE)
{
	long long commands, failures, usecs;
	struct end end;

	end_open(&end, opt.device, NULL);
	commands = hw_counter("completed_cmds");
	failures = hw_counter("cmds_err");
	usecs = hw_counter("cmd_total_usecs");
	inject("ramrod register_mr stall ms=200");
	ASSERT_NE(NULL, register_buffer(&end));
	ASSERT_EQ(commands + 1, hw_counter("completed_cmds"));
	ASSERT_EQ(failures, hw_counter("cmds_err"));
	/* Half of the stall, since the adapter has a clock of its own */
	ASSERT_GE(hw_counter("cmd_total_usecs"), usecs + 100000);
	ASSERT_GE(hw_counter("cmd_max_usecs"), 100000);

	inject("ramrod register_mr fail");
	ASSERT_EQ(EIO, ERRNO_OF(register_buffer(&end)));
	ASSERT_EQ(commands + 2, hw_counter("completed_cmds"));
	ASSERT_EQ(failures + 1, hw_counter("cmds_err"));
}

/* The close outlasts the destroy, and its end releases all that was kept for it. */
TEST_F_NEEDS(qedr, close_is_reported_late, IWARP | INJECT | EXCLUSIVE | LONG)
{
	struct usage before;
	long long start;
	struct pair p;
	long pinned;

	context_of(opt.device);
	/* librdmacm keeps a context of its own, with a DPI, from its first use. */
	rdma_free_devices(MUST(rdma_get_devices(NULL)));
	before = device_usage();
	pinned = pinned_kib();
	pair_open(&p, NULL);
	exchange(&p.a, &p.b, 100);
	inject("iwarp hold close");
	end_close(&p.a);
	ASSERT_GT(device_usage().held_back, before.held_back);
	inject("iwarp clear");
	end_close(&p.b);
	ASSERT_TRUE(usage_returns_to(&before));
	for (start = now_ms(); pinned_kib() != pinned;) {
		ASSERT_TRUE(keep_waiting(start))
			TH_LOG("the wait ran out");
	}
}
