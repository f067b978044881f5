// SPDX-License-Identifier: GPL-2.0
/* Each advertised limit works, one more is refused, and ids come back after use. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "qedr_harness.h"
#include "qedr_input.h"

static unsigned int inline_limit(void)
{
	return opt.iwarp ? 128 : 256;
}

TEST_F(qedr, limit_plus_one)
{
	struct ibv_device_attr max = device_limits();
	int vectors = context_of(opt.device)->num_comp_vectors;
	struct raw_command c;
	struct raw raw;

	raw_open(&raw, 0);
	/* With rings to match, so that only the number is wrong. */
	const struct {
		const char *name;
		enum kind kind;
		uint32_t depth, *field, value;
	} cases[] = {
		{ "max_cqe", CQ, max.max_cqe + 1, &c.core.cq.cqe, max.max_cqe + 1 },
		{ "no CQ entries", CQ, 1, &c.core.cq.cqe, 0 },
		{ "vector", CQ, 1, &c.core.cq.comp_vector, vectors },
		{ "max_qp_wr, send", QP, max.max_qp_wr + 1, &c.core.qp.max_recv_wr, 1 },
		{ "max_qp_wr, receive", QP, max.max_qp_wr + 1, &c.core.qp.max_send_wr, 1 },
		{ "send depth of 32 bits", QP, 1, &c.core.qp.max_send_wr, UINT32_MAX },
		{ "receive depth of 17 bits", QP, 1, &c.core.qp.max_recv_wr, 0x10001 },
		{ "max_sge, send", QP, 1, &c.core.qp.max_send_sge, max.max_sge + 1 },
		{ "max_sge, receive", QP, 1, &c.core.qp.max_recv_sge, max.max_sge + 1 },
		{ "inline data", QP, 1, &c.core.qp.max_inline_data, inline_limit() + 1 },
		{ "max_srq_wr", SRQ, max.max_srq_wr + 1, &c.core.srq.max_sge, 1 },
		{ "no SRQ entries", SRQ, 1, &c.core.srq.max_wr, 0 },
		{ "max_srq_sge", SRQ, 1, &c.core.srq.max_sge, MAX_SGE + 1 },
	};

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		step("%s", cases[i].name);
		c = raw_prepare(&raw, cases[i].kind, cases[i].depth);
		*cases[i].field = cases[i].value;
		raw_expect_refusal(&c, EINVAL);
	}
}

TEST_F(qedr, limit_queue_depths)
{
	struct ibv_device_attr max = device_limits();
	struct end_config config = { .depth = max.max_qp_wr, .max_inline = inline_limit() };
	struct ibv_srq_init_attr srq = { .attr = { max.max_srq_wr, max.max_srq_sge, 0 } };
	struct pair p;

	end_open(&p.a, opt.device, &config);
	end_open(&p.b, opt.peer, &(struct end_config){ .depth = max.max_qp_wr, .srq = true });
	connect_ends(&p.a, &p.b);
	exchange(&p.a, &p.b, 100);
	exchange(&p.b, &p.a, 100);
	ASSERT_NE(NULL, ibv_create_srq(p.b.pd, &srq));
}

TEST_F(qedr, limit_no_queues)
{
	struct ibv_qp_init_attr attr;
	struct pair p;

	pair_create(&p, NULL);
	attr = end_qp_attr(&p.a);
	attr.cap.max_recv_wr = 0;
	attr.cap.max_recv_sge = 0;
	p.a.qp = MUST(ibv_create_qp(p.a.pd, &attr));
	attr = end_qp_attr(&p.b);
	attr.cap.max_send_wr = 0;
	attr.cap.max_send_sge = 0;
	p.b.qp = MUST(ibv_create_qp(p.b.pd, &attr));
	connect_ends(&p.a, &p.b);
	exchange(&p.a, &p.b, 100);
}

TEST_F_NEEDS(qedr, limit_max_cqe, LONG)
{
	struct pair p;

	end_open(&p.a, opt.device, &(struct end_config){ .cqe = device_limits().max_cqe });
	end_open(&p.b, opt.peer, NULL);
	connect_ends(&p.a, &p.b);
	for (int i = 0; i < 300; i++)
		exchange(&p.a, &p.b, 8);
}

TEST_F_NEEDS(qedr, limit_outstanding_reads, ROCE)
{
	struct ibv_device_attr max = device_limits();
	struct ibv_qp_attr attr;
	struct end end;
	int mask;

	end_open(&end, opt.device, NULL);
	qp_bring_to(end.qp, IBV_QPS_INIT, NULL);
	mask = qp_attr_for(&attr, end.qp, IBV_QPS_RTR, end.qp);
	attr.max_dest_rd_atomic = max.max_qp_rd_atom + 1;
	ASSERT_EQ(EINVAL, ibv_modify_qp(end.qp, &attr, mask));
	attr.max_dest_rd_atomic--;
	ASSERT_EQ(0, ibv_modify_qp(end.qp, &attr, mask));
	mask = qp_attr_for(&attr, end.qp, IBV_QPS_RTS, NULL);
	attr.max_rd_atomic = max.max_qp_init_rd_atom + 1;
	ASSERT_EQ(EINVAL, ibv_modify_qp(end.qp, &attr, mask));
	attr.max_rd_atomic--;
	ASSERT_EQ(0, ibv_modify_qp(end.qp, &attr, mask));
}

/* Nothing is mapped there, so a driver that tried to pin first would say EFAULT. */
TEST_F(qedr, limit_mr_size)
{
	struct ibv_pd *pd = MUST(ibv_alloc_pd(context_of(opt.device)));
	uint64_t limit = device_limits().max_mr_size;
	void *start;

	if (limit >= SIZE_MAX / 2)
		SKIP(return, "the address space is too small");
	start = mmap(NULL, limit + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(MAP_FAILED, start);
	ASSERT_EQ(EINVAL, ERRNO_OF(ibv_reg_mr(pd, start, limit + 1, 0)));
	forbid_page(start);
	ASSERT_EQ(EFAULT, ERRNO_OF(ibv_reg_mr(pd, start, 4096, 0)));
	/* Firmware takes 40 bits of length, and huge pages need no long list. */
	ASSERT_EQ((1ULL << 40) - 1, limit);
	ASSERT_EQ(EINVAL, ERRNO_OF(ibv_reg_mr(pd, map_pages(1), 0, 0)));
	ASSERT_EQ(0, pinned_kib());
}

TEST_F(qedr, limit_locked_memory)
{
	struct rlimit tight = { 256 * KIB, 256 * KIB };
	struct ibv_srq_init_attr srq = { .attr = { 5000, 1, 0 } };
	struct ibv_qp_init_attr qp;
	struct end end;
	long pinned;

	end_open(&end, opt.device, NULL);
	qp = end_qp_attr(&end);
	qp.cap.max_recv_wr = 5000;
	pinned = pinned_kib();
	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &tight));
	/* The limit does not bind root. */
	if (!geteuid())
		ASSERT_EQ(0, seteuid(65534));
	ASSERT_EQ(ENOMEM, ERRNO_OF(ibv_reg_mr(end.pd, map_pages(MIB), MIB, 0)));
	ASSERT_EQ(ENOMEM, ERRNO_OF(ibv_create_cq(end.context, 10000, NULL, NULL, 0)));
	ASSERT_EQ(ENOMEM, ERRNO_OF(ibv_create_qp(end.pd, &qp)));
	ASSERT_EQ(ENOMEM, ERRNO_OF(ibv_create_srq(end.pd, &srq)));
	ASSERT_EQ(pinned, pinned_kib());
}

struct hoard {
	struct raw_command command;
	struct ibv_pd *pd;		/* set to hoard MRs instead */
	void *page;
	atomic_int count;
};

static int take_one(struct hoard *hoard)
{
	struct raw_command c = hoard->command;

	if (hoard->pd)
		return ibv_reg_mr(hoard->pd, hoard->page, 1, 0) ? 0 : errno;
	return raw_send(&c);
}

static long long cgroup_bytes(void)
{
	char groups[1024], path[1100], text[32], *group;

	if (!read_file("/proc/self/cgroup", groups, sizeof(groups)))
		skip("the kernel has no cgroups");
	group = strstr(groups, "0::");
	if (!group)
		skip("not in a memory cgroup");
	group[strcspn(group, "\n")] = '\0';
	snprintf(path, sizeof(path), "/sys/fs/cgroup%s/memory.current", group + strlen("0::"));
	if (!read_file(path, text, sizeof(text)))
		skip("not in a memory cgroup");
	return atoll(text);
}

/* The cgroup charges in batches, so ask for only half of the lists' size. */
static void expect_charge(const char *name, struct hoard *hoard)
{
	enum { OBJECTS = 256 };
	long long before = cgroup_bytes(), grown;

	step("%s", name);
	for (int i = 0; i < OBJECTS; i++) {
		ASSERT_EQ(0, take_one(hoard))
			TH_LOG("in round %d", i);
	}
	grown = cgroup_bytes() - before;
	note("%lld bytes for each %s", grown / OBJECTS, name);
	ASSERT_GE(grown, OBJECTS * 4096 / 2);
}

/* Each object has a page list of its own, although all share one page of ours. */
TEST_F_NEEDS(qedr, limit_memory_cgroup, EXCLUSIVE)
{
	struct hoard regions = { .page = map_pages(1) }, rings = {};
	struct raw raw;

	regions.pd = MUST(ibv_alloc_pd(context_of(opt.device)));
	expect_charge("MR", &regions);
	raw_open(&raw, 0);
	rings.command = raw_prepare(&raw, CQ, 1);
	expect_charge("CQ", &rings);
}

static void *take_all(void *data)
{
	struct hoard *hoard = data;

	while (!take_one(hoard))
		hoard->count++;
	return NULL;
}

/* Threads overlap the waits for firmware. The RDMA core and the test hold a few objects. */
static void exhaust(struct hoard *hoard, int advertised)
{
	pthread_t threads[16];
	long pinned;

	for (int i = 0; i < ARRAY_SIZE(threads); i++) {
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, take_all, hoard))
			TH_LOG("in round %d", i);
	}
	for (int i = 0; i < ARRAY_SIZE(threads); i++) {
		ASSERT_EQ(0, pthread_join(threads[i], NULL))
			TH_LOG("in round %d", i);
	}
	note("got %d of %d", hoard->count, advertised);
	ASSERT_LE(hoard->count, advertised);
	ASSERT_GE(hoard->count, advertised - 4);

	pinned = pinned_kib();
	for (int i = 0; i < 100; i++) {
		ASSERT_EQ(ENOMEM, take_one(hoard))
			TH_LOG("in round %d", i);
	}
	ASSERT_EQ(pinned, pinned_kib());
}

/* The objects are never used, so they can share one ring. */
static void exhaust_kind(enum kind kind, int advertised)
{
	struct hoard hoard = {};
	struct raw raw;

	raw_open(&raw, 0);
	hoard.command = raw_prepare(&raw, kind, 1);
	exhaust(&hoard, advertised);
}

TEST_F_NEEDS(qedr, exhaust_pds, EXCLUSIVE | LONG)
{
	exhaust_kind(PD, device_limits().max_pd);
}

TEST_F_NEEDS(qedr, exhaust_qps, EXCLUSIVE | LONG)
{
	exhaust_kind(QP, device_limits().max_qp);
}

TEST_F_NEEDS(qedr, exhaust_cqs, EXCLUSIVE | LONG)
{
	exhaust_kind(CQ, device_limits().max_cq);
}

/* The driver grants more than it advertises. */
TEST_F_NEEDS(qedr, exhaust_srqs, EXCLUSIVE | LONG)
{
	exhaust_kind(SRQ, hw_counter("max_srqs"));
}

TEST_F_NEEDS(qedr, exhaust_mrs, EXCLUSIVE | LONG)
{
	struct hoard hoard = { .page = map_pages(1) };

	hoard.pd = MUST(ibv_alloc_pd(context_of(opt.device)));
	exhaust(&hoard, device_limits().max_mr);
}

TEST_F_NEEDS(qedr, exhaust_contexts, EXCLUSIVE | LONG)
{
	struct rlimit files = { 100000, 100000 };
	struct raw_command c, last;
	int count = 0, error;

	if (setrlimit(RLIMIT_NOFILE, &files))
		SKIP(return, "cannot raise the limit on open files");
	for (;; count++, last = c) {
		c = raw_prepare(NULL, CONTEXT, 0);
		error = raw_send(&c);
		if (error)
			break;
	}
	note("got %d", count);
	ASSERT_EQ(ENOMEM, error);
	ASSERT_GT(count, 0);
	raw_destroy(&last);
	ASSERT_EQ(0, raw_send(&c));
}

static struct ibv_qp *create_typed(struct end *end, enum ibv_qp_type type, struct ibv_xrcd *xrcd)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = type,
		.comp_mask = type == IBV_QPT_XRC_RECV ? IBV_QP_INIT_ATTR_XRCD : IBV_QP_INIT_ATTR_PD,
		.pd = end->pd,
		.xrcd = xrcd,
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.cap = { 1, 1, 1, 1, 0 },
	};

	return MUST(ibv_create_qp_ex(end->context, &attr));
}

/*
 * The lowest free number is handed out first. So the short form need not run out to see a
 * leak: the numbers would climb.
 */
static void cycle(enum ibv_qp_type type, enum ibv_qp_state state, bool to_exhaustion)
{
	struct ibv_xrcd_init_attr domain = {
		IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT
	};
	int cycles = to_exhaustion ? 3 * device_limits().max_qp : opt.full ? 200 : 12, climbs = 0;
	struct ibv_xrcd *xrcd = NULL;
	uint32_t highest = 0;
	struct end end;

	end_open(&end, opt.device, NULL);
	if (type == IBV_QPT_XRC_RECV)
		xrcd = MUST(ibv_open_xrcd(end.context, &domain));
	for (int i = 0; i < cycles; i++) {
		struct ibv_qp *qp;

		step("type %d, state %d, round %d", type, state, i);
		qp = create_typed(&end, type, xrcd);
		climbs += qp->qp_num > highest;
		highest = qp->qp_num > highest ? qp->qp_num : highest;
		qp_bring_to(qp, state == IBV_QPS_ERR ? IBV_QPS_INIT : state, qp);
		if (state == IBV_QPS_ERR)
			ASSERT_EQ(0, qp_move(qp, state, NULL));
		ASSERT_EQ(0, ibv_destroy_qp(qp));
	}
	if (to_exhaustion)
		note("%d cycles", cycles);
	ASSERT_LT(climbs, cycles);
	end_close(&end);
}

static void cycle_from_each_state(enum ibv_qp_type type)
{
	enum ibv_qp_state last = opt.iwarp ? IBV_QPS_INIT : IBV_QPS_RTS;

	for (enum ibv_qp_state state = IBV_QPS_RESET; state <= last; state++)
		cycle(type, state, false);
	cycle(type, IBV_QPS_ERR, false);
}

TEST_F_NEEDS(qedr, numbers_return_rc, EXCLUSIVE)
{
	cycle_from_each_state(IBV_QPT_RC);
}

TEST_F_NEEDS(qedr, numbers_return_xrc_target, EXCLUSIVE | ROCE)
{
	cycle_from_each_state(IBV_QPT_XRC_RECV);
}

TEST_F_NEEDS(qedr, numbers_return_xrc_initiator, EXCLUSIVE | ROCE)
{
	cycle_from_each_state(IBV_QPT_XRC_SEND);
}

/* On its way to RTS an initiator is made anew, past every free number below its own. */
TEST_F_NEEDS(qedr, numbers_return_below_xrc_initiator, EXCLUSIVE | ROCE)
{
	struct ibv_qp *below[4], *initiator;
	struct end end;
	int freed = 0;

	end_open(&end, opt.device, NULL);
	for (int i = 0; i < ARRAY_SIZE(below); i++)
		below[i] = create_typed(&end, IBV_QPT_RC, NULL);
	initiator = create_typed(&end, IBV_QPT_XRC_SEND, NULL);
	for (int i = 0; i < ARRAY_SIZE(below); i++) {
		/* A number of an earlier case may have come free in between. */
		freed += below[i]->qp_num < initiator->qp_num;
		ASSERT_EQ(0, ibv_destroy_qp(below[i]));
	}
	qp_bring_to(initiator, IBV_QPS_RTS, initiator);

	while (freed--) {
		ASSERT_LT(create_typed(&end, IBV_QPT_RC, NULL)->qp_num, initiator->qp_num)
			TH_LOG("%d to go", freed);
	}
}

static uint32_t id_in_reply(const struct raw_command *c)
{
	if (c->kind == PD)
		return c->reply.pd.pd_id;
	return c->kind == CQ ? c->reply.cq.icid : c->reply.srq.srq_id;
}

/* These come back at once, so the next object gets the same. */
TEST_F_NEEDS(qedr, numbers_return_other_objects, EXCLUSIVE)
{
	static const enum kind kinds[] = { PD, CQ, SRQ };
	struct ibv_pd *pd = MUST(ibv_alloc_pd(context_of(opt.device)));
	struct ibv_mr *mr = MUST(ibv_reg_mr(pd, map_pages(1), 1, 0));
	uint32_t id = mr->lkey;
	struct raw raw;

	ASSERT_EQ(0, ibv_dereg_mr(mr));
	mr = MUST(ibv_reg_mr(pd, map_pages(1), 1, 0));
	ASSERT_EQ(id, mr->lkey);

	raw_open(&raw, 0);
	for (int i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct raw_command c = raw_prepare(&raw, kinds[i], 1);

		step("%s", kind_names[kinds[i]]);
		ASSERT_EQ(0, raw_send(&c));
		id = id_in_reply(&c);
		raw_destroy(&c);
		ASSERT_EQ(0, raw_send(&c));
		ASSERT_EQ(id, id_in_reply(&c));
	}
}

/* Three times max_qp cycles each. */
TEST_F_NEEDS(qedr, numbers_last_rc, EXCLUSIVE | LONG)
{
	cycle(IBV_QPT_RC, IBV_QPS_RESET, true);
}

TEST_F_NEEDS(qedr, numbers_last_xrc_target, EXCLUSIVE | LONG | ROCE)
{
	cycle(IBV_QPT_XRC_RECV, IBV_QPS_RESET, true);
}

TEST_F_NEEDS(qedr, numbers_last_xrc_initiator, EXCLUSIVE | LONG | ROCE)
{
	cycle(IBV_QPT_XRC_SEND, IBV_QPS_RESET, true);
}
