// SPDX-License-Identifier: GPL-2.0
/* Memory windows, which need unproven=1. No public code has posted a bind. */
#include <sys/wait.h>

#include "qedr_harness.h"
#include "qedr_lib_memory.h"
#include "qedr_probe.h"

/* Of a bind's WQE */
enum { WQE_TYPE_AT = 12, WQE_TYPE_BIND = 10, WQE_ACCESS_AT = 17, WQE_LOCAL_ACCESS = 0x18 };

/* How firmware wants a bind written. Every other probe needs to know that. */
static struct bind_format {
	const char *elements;
	bool names_new_key;
} bind_format;

struct window_rig {
	struct pair p;
	struct ibv_mw *mw;
	struct ibv_mw_bind_info info;
};

static struct ibv_mr *new_parent(struct end *end)
{
	return MUST(ibv_reg_mr(end->pd, end->buf, end->config.size, ACCESS_PARENT));
}

static void window_rig_open(struct window_rig *r)
{
	need_verb(VERB_WINDOW);
	pair_open(&r->p, NULL);
	exchange(&r->p.a, &r->p.b, 0);
	r->mw = MUST(ibv_alloc_mw(r->p.a.pd, IBV_MW_TYPE_2));
	r->info = (struct ibv_mw_bind_info) {
		new_parent(&r->p.a), (uintptr_t)r->p.a.buf, 64, ACCESS_REMOTE
	};
}

static uint32_t key_for_bind(const struct ibv_mw *mw)
{
	return bind_format.names_new_key ? ibv_inc_rkey(mw->rkey) : mw->rkey;
}

static bool binds(struct window_rig *r, struct end *end)
{
	if (try_bind(end, r->mw, key_for_bind(r->mw), r->info) != IBV_WC_SUCCESS)
		return false;
	r->mw->rkey = ibv_inc_rkey(r->mw->rkey);
	return true;
}

static bool is_readable(struct window_rig *r, struct pair *through)
{
	return is_reachable(through, IBV_WR_RDMA_READ,
			    (struct remote){ r->mw->rkey, r->info.addr, r->info.length });
}

/* The provider reads its variable when a context opens, so each try has a process. */
static bool format_works(void)
{
	enum { WORKS = 10, FAILS };
	struct window_rig r;
	int status;

	ASSERT_EQ(0, setenv("QEDR_BIND_ELEMENTS", bind_format.elements, 1));
	if (!fork()) {
		window_rig_open(&r);
		_exit(binds(&r, &r.p.a) && is_readable(&r, &r.p) ? WORKS : FAILS);
	}
	ASSERT_GT(wait(&status), 0);
	ASSERT_TRUE(WIFEXITED(status));
	/* The child has reported why it skips or fails. */
	if (WEXITSTATUS(status) < WORKS)
		_exit(WEXITSTATUS(status));
	return WEXITSTATUS(status) == WORKS;
}

static void find_bind_format(void)
{
	static const struct bind_format formats[] = {
		{ "3", true }, { "2", true }, { "3", false }, { "2", false },
	};

	for (int i = 0; i < ARRAY_SIZE(formats); i++) {
		bind_format = formats[i];
		if (format_works())
			return;
	}
	FAIL("no form of bind gives a window that works");
}

static void open_bound(struct window_rig *r)
{
	find_bind_format();
	window_rig_open(r);
	ASSERT_TRUE(binds(r, &r->p.a));
}

TEST_F(qedr, bind_elements)
{
	find_bind_format();
	conclude("bind-elements", bind_format.elements);
}

TEST_F(qedr, bind_key)
{
	find_bind_format();
	conclude("bind-key", bind_format.names_new_key ? "new" : "current");
}

TEST_F(qedr, bind_empty)
{
	struct window_rig r;

	find_bind_format();
	window_rig_open(&r);
	r.info.length = 0;
	conclude("bind-empty", binds(&r, &r.p.a) ? "accepted" : "refused");
}

TEST_F(qedr, window_scope)
{
	struct window_rig r;
	struct pair other;

	open_bound(&r);
	other = pair_sibling(&r.p);
	conclude("window-scope", is_readable(&r, &other) ? "pd" : "qp");
}

TEST_F(qedr, window_invalidator)
{
	struct window_rig r;
	struct pair other;
	bool gone;

	open_bound(&r);
	other = pair_sibling(&r.p);
	gone = try_invalidate(&other.a, r.mw->rkey) == IBV_WC_SUCCESS;
	ASSERT_EQ(!gone, is_readable(&r, &r.p));
	conclude("window-invalidator", gone ? "any-qp" : "own-qp");
}

/* Only a window that is unbound can be bound. */
TEST_F(qedr, window_after_qp)
{
	struct window_rig r;
	struct pair other;

	open_bound(&r);
	other = pair_sibling(&r.p);
	ASSERT_EQ(0, ibv_destroy_qp(r.p.a.qp));
	conclude("window-after-qp", binds(&r, &other.a) ? "unbound" : "bound");
}

/* If the window had outlived its parent, using it would follow a page list that is freed. */
TEST_F(qedr, parent_deregistration)
{
	struct window_rig r;
	int error;

	open_bound(&r);
	error = ibv_dereg_mr(r.info.mr);
	if (error) {
		ASSERT_EQ(EBUSY, error);
		ASSERT_TRUE(is_readable(&r, &r.p));
	} else {
		r.info.mr = new_parent(&r.p.a);
		ASSERT_TRUE(binds(&r, &r.p.a))
			TH_LOG("the window seems to outlive its parent: windows are not safe here");
	}
	conclude("parent-deregistration", error ? "refused" : "unbinds");
}

static void *lend_ring(struct ibv_pd *pd, void *ring, size_t size, size_t alignment, uint64_t type)
{
	return *(void **)ring = map_pages(size);
}

static void keep_ring(struct ibv_pd *pd, void *context, void *ring, uint64_t type)
{
}

/* Gives @end a QP that can bind with ibv_wr_*(), and returns its SQ's ring. */
static uint8_t *lay_sq_open(struct end *end)
{
	static uint8_t *ring;
	struct ibv_parent_domain_init_attr domain = {
		.pd = end->pd,
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			     IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
		.alloc = lend_ring,
		.free = keep_ring,
		.pd_context = &ring,
	};
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.cap = end_qp_attr(end).cap,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = MUST(ibv_alloc_parent_domain(end->context, &domain)),
		.send_ops_flags = IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_SEND,
	};

	end->qp = MUST(ibv_create_qp_ex(end->context, &attr));
	return ring;
}

/* No verb asks for a window's local access, so this sets those bits before the doorbell. */
TEST_F(qedr, window_lkey)
{
	struct ibv_send_wr wr;
	struct window_rig r;
	struct ibv_qp_ex *qp;
	struct ibv_sge sge;
	uint8_t *wqe;

	find_bind_format();
	window_rig_open(&r);
	end_open(&r.p.b, opt.peer, NULL);
	wqe = lay_sq_open(&r.p.a);
	connect_ends(&r.p.a, &r.p.b);

	qp = ibv_qp_to_qp_ex(r.p.a.qp);
	ibv_wr_start(qp);
	qp->wr_id = 1;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_bind_mw(qp, r.mw, key_for_bind(r.mw), &r.info);
	ASSERT_EQ(WQE_TYPE_BIND, wqe[WQE_TYPE_AT]);
	wqe[WQE_ACCESS_AT] |= WQE_LOCAL_ACCESS;
	ASSERT_EQ(0, ibv_wr_complete(qp));
	if (next_wc(r.p.a.cq).status != IBV_WC_SUCCESS) {
		conclude("window-lkey", "refused");
		return;
	}

	sge = (struct ibv_sge){ r.info.addr, r.info.length, ibv_inc_rkey(r.mw->rkey) };
	wr = make_wr(IBV_WR_SEND, 2, &sge, NULL, 0);
	post_recv(&r.p.b, 3, 0, sge.length);
	post_wr(&r.p.a, &wr);
	conclude("window-lkey", next_wc(r.p.a.cq).status == IBV_WC_SUCCESS ? "granted" : "refused");
}
