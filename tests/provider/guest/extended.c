// SPDX-License-Identifier: GPL-2.0
/* ibv_wr_*(), the extended CQ and domains, none of which libqedr has. */
#include "common.h"
#include "qedr_lib_ex.h"
#include "qedr_lib_memory.h"

static void extended_pair(struct pair *p, enum extension how, const struct end_config *config)
{
	pair_create(p, config);
	end_extend(&p->a, how);
	end_extend(&p->b, how);
	connect_ends(&p->a, &p->b);
}

/* Each request is alone, so the model compares its burst with the ring. */
TEST_F_NEEDS(qedr, extended_requests, INJECT)
{
	int opcodes = opt.iwarp ? 2 : ARRAY_SIZE(with_payload);

	for (enum extension how = WITH_LOCKS; how <= IN_THREAD_DOMAIN; how++) {
		struct span span;
		struct pair p;

		extended_pair(&p, how, &(struct end_config){ .max_inline = inline_limit() });
		span.before = take_stats();
		for (int op = 0; op < opcodes; op++) {
			lone_request(&p, with_payload[op], 0, 0, 0);
			lone_request(&p, with_payload[op], 0, 3000, 1);
			lone_request(&p, with_payload[op], 0, 1001, MAX_SGE);
			lone_request(&p, with_payload[op], IBV_SEND_INLINE, 13, 1);
			lone_request(&p, with_payload[op], IBV_SEND_INLINE, inline_limit(), 3);
		}
		if (send_ops_of(p.a.context) & IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP) {
			lone_atomic(&p, IBV_WR_ATOMIC_CMP_AND_SWP, 0x0102030405060708, 0x11121314);
			lone_atomic(&p, IBV_WR_ATOMIC_FETCH_AND_ADD, 5, 0x2122232425262728);
		}
		span.after = take_stats();
		ASSERT_GT(rise(&span, "dpm_legacy"), 0);
		ASSERT_EQ(!opt.iwarp, rise(&span, "dpm_enhanced") > 0);
		expect_rise(&span, "dpm_unfit", 0);
		pair_close(&p);
	}
}

#define BATCH_PIECE	100

/* Writes the start of the buffer in pieces, reads it back to @size / 2, and sends. */
static void build_batch(struct pair *p, struct ibv_send_wr *wrs, struct ibv_sge *sges, int writes)
{
	for (int i = 0; i < writes; i++) {
		sges[i] = sge_at(&p->a, i * BATCH_PIECE, BATCH_PIECE);
		wrs[i] = make_wr(IBV_WR_RDMA_WRITE, i, &sges[i], &p->b, i * BATCH_PIECE);
		wrs[i].send_flags = i % 2 ? IBV_SEND_INLINE : 0;
		wrs[i].next = &wrs[i + 1];
	}
	sges[writes] = sge_at(&p->a, p->a.config.size / 2, writes * BATCH_PIECE);
	wrs[writes] = make_wr(IBV_WR_RDMA_READ, 50, &sges[writes], &p->b, 0);
	wrs[writes].next = &wrs[writes + 1];
	wrs[writes + 1] = make_wr(IBV_WR_SEND, 51, NULL, NULL, 0);
}

/* The SQ is at most two pages, and these go round it. */
TEST_F(qedr, extended_batch)
{
	struct end_config config = { .size = 2 * KIB, .depth = 12, .max_inline = 112, .srq = true };

	for (enum extension how = WITH_LOCKS; how <= IN_THREAD_DOMAIN; how++) {
		struct ibv_send_wr wrs[12];
		struct ibv_sge sges[12];
		struct pair p;

		extended_pair(&p, how, &config);
		for (int writes = 1; writes <= 10; writes++) {
			step("%d writes", writes);
			fill(p.a.buf, writes * BATCH_PIECE, writes);
			build_batch(&p, wrs, sges, writes);
			post_recv(&p.b, 52, 0, 0);
			post_wr(&p.a, wrs);
			ASSERT_EQ(writes * BATCH_PIECE,
				  expect_wc(&p.a, 50, IBV_WC_RDMA_READ).byte_len);
			expect_wc(&p.a, 51, IBV_WC_SEND);
			expect_wc(&p.b, 52, IBV_WC_RECV);
			expect_filled(p.a.buf + config.size / 2, writes * BATCH_PIECE, writes);
			expect_only(&p.b, 0, writes * BATCH_PIECE, writes);
		}
		pair_close(&p);
	}
}

TEST_F(qedr, extended_batch_is_all_or_nothing)
{
	for (enum extension how = WITH_LOCKS; how <= IN_THREAD_DOMAIN; how++) {
		struct ibv_send_wr good, bad;
		struct ibv_qp_ex *qp;
		struct ibv_sge sge;
		struct pair p;

		extended_pair(&p, how, NULL);
		qp = ibv_qp_to_qp_ex(p.a.qp);
		fill(p.a.buf, 64, 1);
		sge = sge_at(&p.a, 0, 64);
		good = make_wr(IBV_WR_RDMA_WRITE, 1, &sge, &p.b, 0);
		ibv_wr_start(qp);
		batch_add(qp, &good);
		ibv_wr_abort(qp);

		bad = good;
		bad.send_flags |= 1 << 20;
		good.next = &bad;
		ASSERT_EQ(EOPNOTSUPP, batch_post(p.a.qp, &good));

		read_back(&p.a, &p.b);
		expect_no_wc(&p.a);
		expect_untouched(p.b.buf, p.b.config.size);
		exchange(&p.a, &p.b, 100);
		pair_close(&p);
	}
}

TEST_F(qedr, extended_cq_notifies_flushes_and_purges)
{
	for (enum extension how = WITH_LOCKS; how <= IN_THREAD_DOMAIN; how++) {
		struct pair p;

		extended_pair(&p, how, NULL);
		send_unpolled(&p.a, &p.b, 1);
		expect_wc(&p.a, 1, IBV_WC_SEND);
		send_unpolled(&p.a, &p.b, 2);

		post_pending(&p.b);
		ASSERT_EQ(0, qp_move(p.b.qp, IBV_QPS_ERR, NULL));
		expect_flushed(&p.b);

		ASSERT_EQ(0, ibv_destroy_qp(p.a.qp));
		p.a.qp = NULL;
		expect_no_wc(&p.a);
		pair_close(&p);
	}
}

static void *map_ring(struct ibv_pd *pd, void *count, size_t size, size_t alignment, uint64_t type)
{
	size_t *ring = mmap(NULL, alignment + size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	ring[0] = alignment + size;
	++*(int *)count;
	return (void *)ring + alignment;
}

static void unmap_ring(struct ibv_pd *pd, void *count, void *memory, uint64_t type)
{
	size_t *ring = memory - getpagesize();

	CHECK_OK(munmap(ring, ring[0]));
	--*(int *)count;
}

/* The verbs that take a PD and that the stock driver lacks */
static void use_memory_verbs_on(struct end *end)
{
	struct ibv_ah_attr path;

	if (has_verb(VERB_AH)) {
		path = path_to_self(end->context);
		ASSERT_EQ(0, ibv_destroy_ah(MUST(ibv_create_ah(end->parent, &path))));
	}
	if (has_verb(VERB_REREG))
		ASSERT_EQ(0, rereg(end->mr, IBV_REREG_MR_CHANGE_PD, end->parent, NULL, 0, 0));
	if (has_verb(VERB_IMPORT))
		ibv_unimport_mr(MUST(ibv_import_mr(end->parent, end->mr->handle)));
}

TEST_F(qedr, extended_allocator_and_parent_domain)
{
	struct ibv_srq_init_attr srq = { .attr = { 16, 1, 0 } };
	struct ibv_parent_domain_init_attr attr;
	struct end *b;
	struct pair p;
	int rings = 0;

	pair_create(&p, NULL);
	b = &p.b;
	attr = (struct ibv_parent_domain_init_attr){
		.pd = b->pd, .alloc = map_ring, .free = unmap_ring, .pd_context = &rings,
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			     IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
	};
	ASSERT_EQ(0, ibv_destroy_qp(b->qp) || ibv_destroy_cq(b->cq) || ibv_dereg_mr(b->mr));
	b->parent = MUST(ibv_alloc_parent_domain(b->context, &attr));
	b->mr = MUST(ibv_reg_mr(b->parent, b->buf, b->config.size, ACCESS_ALL));
	b->cq = MUST(create_extended_cq(b, b->parent));
	b->srq = MUST(ibv_create_srq(b->parent, &srq));
	b->qp = MUST(create_extended_qp(b, b->parent));
	ASSERT_EQ(3, rings);
	ASSERT_EQ(EBUSY, ibv_dealloc_pd(b->parent));

	use_memory_verbs_on(b);
	connect_ends(&p.a, b);
	exchange(&p.a, b, 5000);
	exchange(b, &p.a, 5000);
	pair_close(&p);
	ASSERT_EQ(0, rings);
}

TEST_F_NEEDS(qedr, extended_xrc, ROCE)
{
	struct ibv_qp_init_attr_ex attr;
	struct ibv_send_wr wrs[2];
	struct ibv_qp nameless = {};
	struct ibv_srq *srqs[2];
	struct ibv_xrcd *xrcd;
	struct ibv_sge sges[2];
	struct pair p;

	pair_create(&p, NULL);
	end_extend(&p.a, IN_THREAD_DOMAIN);
	end_extend(&p.b, IN_THREAD_DOMAIN);
	xrcd = open_xrcd(p.b.context);
	attr = (struct ibv_qp_init_attr_ex){
		.qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD, .xrcd = xrcd,
	};
	p.b.qp = MUST(ibv_create_qp_ex(p.b.context, &attr));
	attr = (struct ibv_qp_init_attr_ex){
		.qp_type = IBV_QPT_XRC_SEND, .pd = p.a.parent, .send_cq = p.a.cq,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.cap = { 4, 0, 1, 0, 64 }, .send_ops_flags = send_ops_of(p.a.context),
	};
	p.a.qp = MUST(ibv_create_qp_ex(p.a.context, &attr));
	qp_bring_to(p.b.qp, IBV_QPS_RTR, p.a.qp);
	qp_bring_to(p.a.qp, IBV_QPS_RTS, p.b.qp);

	/* The stock driver, which has no counters, does not tell firmware a target's number. */
	if (hw_counter("held_back_bytes") < 0)
		p.b.qp = &nameless;
	p.b.pd = p.b.parent;
	fill(p.a.buf, 90, 1);
	for (int i = 0; i < 2; i++) {
		srqs[i] = create_xrc_srq(&p.b, xrcd);
		p.b.srq = srqs[i];
		post_recv(&p.b, 10 + i, 45 * i, 45);
		sges[i] = sge_at(&p.a, 45 * i, 45);
		wrs[i] = make_wr(i ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND, i, &sges[i], NULL, 0);
		ASSERT_EQ(0, ibv_get_srq_num(srqs[i], &wrs[i].qp_type.xrc.remote_srqn));
	}
	wrs[0].next = &wrs[1];
	wrs[1].send_flags |= IBV_SEND_INLINE;
	wrs[1].imm_data = htonl(77);
	post_wr(&p.a, wrs);
	for (int i = 0; i < 2; i++) {
		struct ibv_wc wc = expect_wc(&p.b, 10 + i, IBV_WC_RECV);

		ASSERT_EQ(wrs[i].qp_type.xrc.remote_srqn, wc.src_qp);
		ASSERT_EQ(wrs[i].imm_data, wc.imm_data);
		expect_wc(&p.a, i, IBV_WC_SEND);
	}
	expect_only(&p.b, 0, 90, 1);
}

/* Without windows, which need the switch for unproven features, it checks the refusal. */
TEST_F(qedr, extended_windows)
{
	struct ibv_send_wr bind = { .wr_id = 1, .opcode = IBV_WR_BIND_MW };
	struct ibv_send_wr inv = { .wr_id = 2, .opcode = IBV_WR_LOCAL_INV }, wr;
	struct ibv_mr *parent;
	struct ibv_sge sge;
	struct ibv_mw *mw;
	struct pair p;

	extended_pair(&p, IN_THREAD_DOMAIN, NULL);
	if (!has_windows()) {
		ASSERT_EQ(EOPNOTSUPP, batch_post(p.a.qp, &bind));
		ASSERT_EQ(EOPNOTSUPP, batch_post(p.a.qp, &inv));
		exchange(&p.a, &p.b, 8);
		return;
	}

	parent = MUST(ibv_reg_mr(p.a.parent, p.a.buf, p.a.config.size,
				 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND));
	mw = MUST(ibv_alloc_mw(p.a.parent, IBV_MW_TYPE_2));
	bind.send_flags = IBV_SEND_SIGNALED;
	inv.send_flags = IBV_SEND_SIGNALED;
	bind.bind_mw.mw = mw;
	bind.bind_mw.bind_info = (struct ibv_mw_bind_info){
		parent, (uintptr_t)p.a.buf + 100, 64, IBV_ACCESS_REMOTE_WRITE
	};
	/* A window takes a bind only once it has been invalidated: here, there, and here. */
	for (int i = 0; i < 3; i++) {
		step("bind %d", i);
		bind.bind_mw.rkey = ibv_inc_rkey(bind.bind_mw.rkey ?: mw->rkey);
		post_wr(&p.a, &bind);
		expect_wc(&p.a, 1, IBV_WC_BIND_MW);

		fill(p.b.buf, 64, i);
		sge = sge_at(&p.b, 0, 64);
		wr = make_wr(IBV_WR_RDMA_WRITE, 3, &sge, &p.a, 100);
		wr.wr.rdma.rkey = bind.bind_mw.rkey;
		post_wr(&p.b, &wr);
		expect_wc(&p.b, 3, IBV_WC_RDMA_WRITE);

		wr = make_wr(i == 1 ? IBV_WR_SEND_WITH_INV : IBV_WR_SEND, 4, NULL, NULL, 0);
		wr.invalidate_rkey = bind.bind_mw.rkey;
		post_recv(&p.a, 5, 0, 0);
		post_wr(&p.b, &wr);
		expect_wc(&p.b, 4, IBV_WC_SEND);
		ASSERT_EQ(i == 1 ? bind.bind_mw.rkey : 0,
			  expect_wc(&p.a, 5, IBV_WC_RECV).invalidated_rkey);
		expect_only(&p.a, 100, 64, i);
		if (i == 1)
			continue;
		inv.invalidate_rkey = bind.bind_mw.rkey;
		post_wr(&p.a, &inv);
		expect_wc(&p.a, 2, IBV_WC_LOCAL_INV);
	}
	ASSERT_EQ(0, ibv_dereg_mr(parent));
	ASSERT_EQ(0, ibv_dealloc_mw(mw));
	pair_close(&p);
}

/* Two thread domains and an ordinary QP, which is more than a small guest has slots for */
TEST_F_NEEDS(qedr, extended_threads, INJECT)
{
	struct end_config config = { .max_inline = 128 };
	struct pair pairs[THREADS];
	struct span span;

	extended_pair(&pairs[0], IN_THREAD_DOMAIN, &config);
	extended_pair(&pairs[1], WITH_LOCKS, &config);
	extended_pair(&pairs[2], IN_THREAD_DOMAIN, &config);
	span.before = take_stats();
	run_threads(send_bursts, pairs, sizeof(pairs[0]));
	span.after = take_stats();
	ASSERT_GT(rise(&span, "dpm_bursts"), 0);
	expect_rise(&span, "dpm_clashes", 0);
}
