// SPDX-License-Identifier: GPL-2.0
/* Memory windows of type 2B, by the specification. qedr_probe tells where firmware differs. */
#include "qedr_harness.h"
#include "qedr_memory.h"

/* The window lies in its parent, and that in the buffer, and none starts a page. */
enum { PARENT_AT = 1000, PARENT_BYTES = 12000, WINDOW_AT = 3000, WINDOW_BYTES = 6000 };

struct rig {
	struct pair p;
	struct ibv_mr *parent;
	struct ibv_mw *mw;
	struct ibv_mw_bind_info info;
	uint8_t *start;
};

static void rig_open(struct rig *r)
{
	open_for(&r->p, VERB_WINDOW);
	r->parent = MUST(ibv_reg_mr(r->p.a.pd, r->p.a.buf + PARENT_AT, PARENT_BYTES,
				    ACCESS_PARENT));
	r->mw = MUST(ibv_alloc_mw(r->p.a.pd, IBV_MW_TYPE_2));
	r->start = r->p.a.buf + WINDOW_AT;
	r->info = (struct ibv_mw_bind_info) {
		r->parent, (uintptr_t)r->start, WINDOW_BYTES, ACCESS_REMOTE
	};
}

static struct remote whole_window(const struct rig *r)
{
	return target_at(r->mw->rkey, r->start, WINDOW_BYTES);
}

static void rig_bind(struct rig *r)
{
	bind_window(&r->p.a, r->mw, r->info);
	expect_reached(&r->p, whole_window(r), r->start);
}

/* The peer is refused on the very QP that has the window. The rig then gets new ones. */
static void rig_expect_refused(struct rig *r, enum ibv_wr_opcode opcode, struct remote target)
{
	expect_refused(&r->p, opcode, target);
	expect_untouched(r->p.a.buf, r->p.a.config.size);
	r->p = pair_sibling(&r->p);
	r->mw = MUST(ibv_alloc_mw(r->p.a.pd, IBV_MW_TYPE_2));
}

/* The window stays unbound, and so does not hold its parent. */
static void rig_expect_bad_bind(struct rig *r, struct ibv_mw *mw, struct ibv_mw_bind_info info)
{
	struct pair aside = pair_sibling(&r->p);

	ASSERT_EQ(IBV_WC_MW_BIND_ERR, try_bind(&aside.a, mw, ibv_inc_rkey(mw->rkey), info));
	ASSERT_EQ(0, ibv_dereg_mr(info.mr));
}

TEST_F(qedr, window_types_and_limits)
{
	struct ibv_device_attr device = device_limits();
	struct ibv_pd *pd = MUST(ibv_alloc_pd(context_of(opt.device)));
	struct ibv_mw *mw;

	need_verb(VERB_WINDOW);
	ASSERT_EQ(device.max_mr, device.max_mw);
	ASSERT_EQ(IBV_DEVICE_MEM_WINDOW_TYPE_2B,
		  device.device_cap_flags & (IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2A |
					     IBV_DEVICE_MEM_WINDOW_TYPE_2B));
	ASSERT_EQ(EOPNOTSUPP, ERRNO_OF(ibv_alloc_mw(pd, IBV_MW_TYPE_1)));
	ASSERT_EQ(EINVAL, ERRNO_OF(ibv_alloc_mw(pd, 3)));
	mw = MUST(ibv_alloc_mw(pd, IBV_MW_TYPE_2));
	ASSERT_EQ(EBUSY, ibv_dealloc_pd(pd));
	ASSERT_EQ(0, ibv_dealloc_mw(mw));
	ASSERT_EQ(0, ibv_dealloc_pd(pd));
}

TEST_F(qedr, window_grants_only_when_bound)
{
	struct rig r;

	rig_open(&r);
	rig_expect_refused(&r, READ, whole_window(&r));
	rig_bind(&r);
	rig_expect_refused(&r, READ, target_at(r.parent->rkey, r.start, 8));
}

TEST_F(qedr, window_zero_based)
{
	struct rig r;

	rig_open(&r);
	r.info.mw_access_flags |= IBV_ACCESS_ZERO_BASED;
	bind_window(&r.p.a, r.mw, r.info);
	expect_reached(&r.p, (struct remote){ r.mw->rkey, 0, WINDOW_BYTES }, r.start);
	rig_expect_refused(&r, WRITE, (struct remote){ r.mw->rkey, WINDOW_BYTES, 1 });
}

static void invalidate(struct rig *r, bool remotely)
{
	if (remotely)
		invalidate_remotely(&r->p.b, &r->p.a, r->mw->rkey);
	else
		ASSERT_EQ(IBV_WC_SUCCESS, try_invalidate(&r->p.a, r->mw->rkey));
}

static void invalidation_ends_the_key(bool remotely)
{
	struct remote old;
	struct rig r;

	rig_open(&r);
	rig_bind(&r);
	invalidate(&r, remotely);
	rig_expect_refused(&r, WRITE, whole_window(&r));

	step("the key of an earlier bind");
	rig_bind(&r);
	old = whole_window(&r);
	invalidate(&r, remotely);
	rig_bind(&r);
	rig_expect_refused(&r, WRITE, old);
}

TEST_F(qedr, window_local_invalidation)
{
	invalidation_ends_the_key(false);
}

TEST_F(qedr, window_remote_invalidation)
{
	invalidation_ends_the_key(true);
}

TEST_F(qedr, window_freed_while_bound)
{
	struct remote old;
	struct rig r;

	rig_open(&r);
	rig_bind(&r);
	old = whole_window(&r);
	ASSERT_EQ(0, ibv_dealloc_mw(r.mw));
	rig_expect_refused(&r, WRITE, old);
	ASSERT_EQ(0, ibv_dereg_mr(r.parent));
}

TEST_F(qedr, window_keeps_its_bounds_and_access)
{
	struct rig r;

	rig_open(&r);
	rig_bind(&r);
	rig_expect_refused(&r, WRITE, target_at(r.mw->rkey, r.start - 1, 8));
	rig_bind(&r);
	rig_expect_refused(&r, READ, target_at(r.mw->rkey, r.start + WINDOW_BYTES - 7, 8));

	for (int i = 0; i < 2; i++) {
		step("only %s", i ? "reads" : "writes");
		r.info.mw_access_flags = i ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
		bind_window(&r.p.a, r.mw, r.info);
		ASSERT_TRUE(is_reachable(&r.p, i ? READ : WRITE, whole_window(&r)));
		rig_expect_refused(&r, i ? WRITE : READ, target_at(r.mw->rkey, r.start, 8));
	}
}

TEST_F(qedr, window_stays_in_its_parent)
{
	static const struct {
		int access, at, length;
	} rows[] = {
		{ ACCESS_PARENT, PARENT_AT - 1, 8 },
		{ ACCESS_PARENT, PARENT_AT + 1, PARENT_BYTES },
		{ ACCESS_RW, WINDOW_AT, 8 },
		{ IBV_ACCESS_MW_BIND, WINDOW_AT, 8 },
	};
	struct rig r;

	rig_open(&r);
	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		step("row %d", i);
		rig_expect_bad_bind(&r, r.mw, (struct ibv_mw_bind_info) {
			MUST(ibv_reg_mr(r.p.a.pd, r.parent->addr, PARENT_BYTES, rows[i].access)),
			(uintptr_t)r.p.a.buf + rows[i].at, rows[i].length, ACCESS_REMOTE
		});
	}

	r.info.addr = (uintptr_t)r.parent->addr;
	r.info.length = PARENT_BYTES;
	bind_window(&r.p.a, r.mw, r.info);
	expect_reached(&r.p, target_at(r.mw->rkey, r.parent->addr, PARENT_BYTES), r.parent->addr);
}

TEST_F(qedr, window_stays_in_its_pd)
{
	struct ibv_pd *other;
	struct rig r;

	rig_open(&r);
	other = MUST(ibv_alloc_pd(r.p.a.context));
	for (int foreign = 1; foreign <= 3; foreign++) {
		struct ibv_mw *mw;

		mw = MUST(ibv_alloc_mw(foreign & 1 ? other : r.p.a.pd, IBV_MW_TYPE_2));
		step("foreign window %d, foreign parent %d", foreign & 1, foreign >> 1);
		r.info.mr = MUST(ibv_reg_mr(foreign & 2 ? other : r.p.a.pd, r.start, WINDOW_BYTES,
					    ACCESS_PARENT));
		rig_expect_bad_bind(&r, mw, r.info);
	}
}

TEST_F(qedr, window_stays_with_its_qp)
{
	struct ibv_send_wr wr = make_wr(IBV_WR_SEND_WITH_INV, 1, NULL, NULL, 0);
	struct pair aside;
	struct rig r;

	rig_open(&r);
	rig_bind(&r);
	expect_refused_aside(&r.p, READ, whole_window(&r));
	expect_refused_aside(&r.p, WRITE, whole_window(&r));

	step("a bind and an invalidation through other QPs");
	aside = pair_sibling(&r.p);
	ASSERT_EQ(IBV_WC_MW_BIND_ERR, try_bind(&aside.a, r.mw, ibv_inc_rkey(r.mw->rkey), r.info));
	aside = pair_sibling(&r.p);
	wr.invalidate_rkey = r.mw->rkey;
	post_recv(&aside.a, 2, 0, 0);
	post_wr(&aside.b, &wr);
	ASSERT_NE(IBV_WC_SUCCESS, next_wc(aside.a.cq).status);
	expect_reached(&r.p, whole_window(&r), r.start);
}

TEST_F(qedr, window_holds_its_parent)
{
	long long held = hw_counter("held_back_bytes");
	struct rig r;
	long pinned;

	rig_open(&r);
	rig_bind(&r);
	pinned = pinned_kib();
	ASSERT_EQ(EBUSY, ibv_dereg_mr(r.parent));
	ASSERT_EQ(EBUSY, rereg(r.parent, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ACCESS_RW));
	ASSERT_EQ(EBUSY, rereg(r.parent, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, r.start, 8, 0));
	ASSERT_EQ(pinned, pinned_kib());
	if (opt.exclusive)
		ASSERT_EQ(held, hw_counter("held_back_bytes"));
	expect_reached(&r.p, whole_window(&r), r.start);

	step("with the window unbound");
	invalidate(&r, false);
	ASSERT_EQ(0, rereg(r.parent, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, r.start,
			   WINDOW_BYTES, 0));
	rig_bind(&r);
	invalidate(&r, true);
	ASSERT_EQ(0, ibv_dereg_mr(r.parent));
	ASSERT_LT(pinned_kib(), pinned);
}

/* As if windows were bound to both the old region and the copy that was to replace it */
TEST_F_NEEDS(qedr, window_holds_a_rereg_copy, EXCLUSIVE | INJECT)
{
	long long regions, start;
	struct rig r;

	rig_open(&r);
	regions = hw_counter("active_mrs");
	inject("ramrod deregister_mr fail code=2 count=2");
	ASSERT_EQ(EBUSY, rereg(r.parent, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ACCESS_RW));
	ASSERT_EQ(regions + 1, hw_counter("active_mrs"));

	step("the pages must stay with the region that the copy refers to");
	ASSERT_EQ(EBUSY, rereg(r.parent, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ACCESS_RW));

	step("the copy goes with the window");
	ASSERT_EQ(0, ibv_dealloc_mw(r.mw));
	for (start = now_ms(); hw_counter("active_mrs") != regions - 1;)
		ASSERT_TRUE(keep_waiting(start));
}

/* As if a window were bound to the spare registration, which reaches the same pages */
TEST_F_NEEDS(qedr, window_holds_a_rereg_spare, EXCLUSIVE | INJECT)
{
	struct rig r;
	long pinned;

	rig_open(&r);
	inject("ramrod deregister_mr fail code=2 skip=1");
	ASSERT_EQ(0, rereg(r.parent, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ACCESS_RW));
	pinned = pinned_kib();
	ASSERT_EQ(0, ibv_dereg_mr(r.parent));
	ASSERT_EQ(pinned, pinned_kib());

	step("the pages go with the window");
	ASSERT_EQ(0, ibv_dealloc_mw(r.mw));
	for (long long start = now_ms(); pinned_kib() == pinned;)
		ASSERT_TRUE(keep_waiting(start));
}

/* Were the window still counted, firmware's next refusal would be put down to it. */
TEST_F_NEEDS(qedr, window_refused_by_firmware, EXCLUSIVE | INJECT)
{
	struct rig r;

	rig_open(&r);
	ASSERT_EQ(0, ibv_dealloc_mw(r.mw));
	inject("ramrod register_mr fail");
	ASSERT_EQ(EIO, ERRNO_OF(ibv_alloc_mw(r.p.a.pd, IBV_MW_TYPE_2)));
	inject("ramrod deregister_mr fail code=2");
	ASSERT_EQ(EIO, rereg(r.parent, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ACCESS_RW));
}

/* The core destroys the newest object first: once a window, and once its parent. */
TEST_F(qedr, window_bound_at_teardown)
{
	struct ibv_context *context;
	struct rig r;
	long pinned;

	rig_open(&r);
	context = MUST(ibv_open_device(opt.device));
	r.p.a.context = context;
	r.p.a.pd = MUST(ibv_alloc_pd(context));
	r.p.a.mr = MUST(ibv_reg_mr(r.p.a.pd, r.p.a.buf, r.p.a.config.size, ACCESS_RW));
	r.p = pair_sibling(&r.p);
	pinned = pinned_kib();
	for (int i = 0; i < 2; i++) {
		if (i)
			r.mw = MUST(ibv_alloc_mw(r.p.a.pd, IBV_MW_TYPE_2));
		r.info.mr = MUST(ibv_reg_mr(r.p.a.pd, map_pages(MIB), MIB, ACCESS_PARENT));
		r.info.addr = (uintptr_t)r.info.mr->addr;
		if (!i)
			r.mw = MUST(ibv_alloc_mw(r.p.a.pd, IBV_MW_TYPE_2));
		bind_window(&r.p.a, r.mw, r.info);
	}
	ASSERT_EQ(0, ibv_destroy_qp(r.p.a.qp));
	ASSERT_EQ(0, ibv_destroy_cq(r.p.a.cq));
	ASSERT_EQ(0, ibv_destroy_comp_channel(r.p.a.channel));
	ASSERT_EQ(0, ibv_close_device(context));
	ASSERT_LT(pinned_kib(), pinned);
}

/* A slow success is checked by asking again, and that refusal must not pass for "gone". */
TEST_F_NEEDS(qedr, window_holds_its_parent_through_a_drain, INJECT)
{
	struct rig r;

	rig_open(&r);
	rig_bind(&r);
	/* Stock qed reports success, whatever answer its own second try gets. */
	inject("ramrod deregister_mr fail code=4 count=2");
	ASSERT_EQ(EBUSY, ibv_dereg_mr(r.parent));
	expect_reached(&r.p, whole_window(&r), r.start);
	ASSERT_EQ(0, ibv_dealloc_mw(r.mw));
	ASSERT_EQ(0, ibv_dereg_mr(r.parent));
}
