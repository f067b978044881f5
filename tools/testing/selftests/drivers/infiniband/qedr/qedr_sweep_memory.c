// SPDX-License-Identifier: GPL-2.0
/* Sweeps of the verbs that libqedr lacks. Part of qedr_sweep.c, whose helpers these use. */
#include "qedr_lib_memory.h"

#define FAIL_COMMAND	"/sys/kernel/debug/qedr/fail_command/"

static struct ibv_ah_attr own_path;
static uint8_t *dmabuf_bytes;
static int dmabuf_fd;
static struct ibv_pd *window_pd;

static void *create_ah(struct end *end)
{
	return ibv_create_ah(end->pd, &own_path);
}

static int destroy_ah(void *ah)
{
	return ibv_destroy_ah(ah);
}

TEST_F_NEEDS(qedr, optional_ah, EXCLUSIVE | ROCE)
{
	need_verb(VERB_AH);
	own_path = path_to_self(context_of(opt.device));
	sweep_create((struct subject){ create_ah, destroy_ah });
	sweep_destroy((struct subject){ create_ah, destroy_ah });
}

static void *create_dmabuf_mr(struct end *end)
{
	end->buf = dmabuf_bytes;
	end->mr = ibv_reg_dmabuf_mr(end->pd, 0, end->config.size, (uintptr_t)end->buf, dmabuf_fd,
				    ACCESS_RW);
	return end->mr;
}

TEST_F_NEEDS(qedr, optional_dmabuf_mr, EXCLUSIVE)
{
	long users;

	need_verb(VERB_DMABUF);
	dmabuf_fd = open_dmabuf(64 * KIB, &dmabuf_bytes);
	users = dmabuf_users(dmabuf_fd);
	sweep_create((struct subject){ create_dmabuf_mr, destroy_mr });
	sweep_destroy((struct subject){ create_dmabuf_mr, destroy_mr });
	ASSERT_EQ(users, dmabuf_users(dmabuf_fd));
}

/* Imports all three, and returns the MR. */
static void *create_import(struct end *end)
{
	struct ibv_context *context = import_context(end->context);
	struct ibv_pd *pd = context ? ibv_import_pd(context, end->pd->handle) : NULL;
	struct ibv_mr *mr = pd ? ibv_import_mr(pd, end->mr->handle) : NULL;
	int error = errno;

	if (mr) {
		end->mr = mr;
		return mr;
	}
	if (pd)
		ibv_unimport_pd(pd);
	if (context)
		ibv_close_device(context);
	errno = error;
	return NULL;
}

static int destroy_import(void *mr)
{
	struct ibv_pd *pd = ((struct ibv_mr *)mr)->pd;
	struct ibv_context *context = pd->context;

	ibv_unimport_mr(mr);
	ibv_unimport_pd(pd);
	return ibv_close_device(context);
}

TEST_F_NEEDS(qedr, optional_import, EXCLUSIVE)
{
	need_verb(VERB_IMPORT);
	sweep_create((struct subject){ create_import, destroy_import });
}

static void *create_mw(struct end *end)
{
	return ibv_alloc_mw(end->pd, IBV_MW_TYPE_2);
}

static int destroy_mw(void *mw)
{
	return ibv_dealloc_mw(mw);
}

/* Its PD keeps a window, so deregistering this takes the path that can be refused. */
static void *create_parent(struct end *end)
{
	return ibv_reg_mr(window_pd, end->buf, end->config.size, ACCESS_PARENT);
}

TEST_F_NEEDS(qedr, optional_window, EXCLUSIVE)
{
	need_verb(VERB_WINDOW);
	sweep_create((struct subject){ create_mw, destroy_mw });
	sweep_destroy((struct subject){ create_mw, destroy_mw });
	window_pd = MUST(ibv_alloc_pd(context_of(opt.device)));
	ASSERT_NE(NULL, ibv_alloc_mw(window_pd, IBV_MW_TYPE_2));
	sweep_destroy((struct subject){ create_parent, destroy_mr });
}

/* Whatever fails, the MR works. One failure costs its keys, but not the call's success. */
static void sweep_rereg(struct pair *p, int flags, int access)
{
	unsigned int nth = 0, refusals = 0, new_keys = 0;
	long pinned = pinned_kib();
	bool reached;

	do {
		struct ibv_mr *mr = MUST(ibv_reg_mr(p->a.pd, p->a.buf, 5000, access)), *now;
		struct remote target = { mr->rkey, (uintptr_t)p->a.buf, 5000 };
		int error;

		step("flags %#x, access %#x, failure %u", flags, access, ++nth);
		countdown = nth;
		error = rereg(mr, flags, NULL, p->a.buf, 9000, ACCESS_RW);
		reached = disarm();
		ASSERT_TRUE(reached || (!error && mr->rkey == target.rkey));

		now = MUST(ibv_import_mr(p->a.pd, mr->handle));
		ASSERT_EQ(mr->rkey, now->rkey);
		if (error) {
			/* With EFAULT, only the reply may have been lost. */
			ASSERT_TRUE(now->length == 5000 || error == EFAULT);
			ASSERT_TRUE(is_reachable(p, IBV_WR_RDMA_READ, target));
			refusals++;
		} else {
			new_keys += mr->rkey != target.rkey;
			target.rkey = mr->rkey;
			expect_reached(p, target, p->a.buf);
		}
		ibv_unimport_mr(now);
		ASSERT_EQ(0, ibv_dereg_mr(mr));
		ASSERT_EQ(pinned, pinned_kib());
	} while (reached);
	note("%u points of failure, %u refusals, %u with new keys", nth - 1, refusals, new_keys);
	ASSERT_NE(0, refusals);
}

/* The third command moves the new region to the old keys. */
static void rereg_without_its_last_command(struct pair *p, int flags, int access)
{
	struct ibv_mr *mr = MUST(ibv_reg_mr(p->a.pd, p->a.buf, 5000, access));
	uint32_t old = mr->rkey;
	int error;

	step("flags %#x, access %#x, last command", flags, access);
	ASSERT_TRUE(write_file(FAIL_COMMAND "space", "3"));
	ASSERT_TRUE(write_file(FAIL_COMMAND "times", "1"));
	ASSERT_TRUE(write_file(FAIL_COMMAND "probability", "100"));
	error = rereg(mr, flags, NULL, p->a.buf, 9000, ACCESS_RW);
	ASSERT_TRUE(write_file(FAIL_COMMAND "probability", "0"));
	ASSERT_EQ(0, error);
	ASSERT_NE(old, mr->rkey);
	expect_reached(p, (struct remote){ mr->rkey, (uintptr_t)p->a.buf, 5000 }, p->a.buf);
	ASSERT_EQ(0, ibv_dereg_mr(mr));
}

TEST_F_NEEDS(qedr, optional_rereg_mr, EXCLUSIVE)
{
	struct pair p;

	need_verb(VERB_REREG);
	pair_open(&p, NULL);
	exchange(&p.a, &p.b, 0);
	prepare_sweep();
	sweep_rereg(&p, IBV_REREG_MR_CHANGE_ACCESS, ACCESS_ALL);
	sweep_rereg(&p, IBV_REREG_MR_CHANGE_ACCESS, IBV_ACCESS_REMOTE_READ);
	sweep_rereg(&p, IBV_REREG_MR_CHANGE_ACCESS | IBV_REREG_MR_CHANGE_TRANSLATION, ACCESS_RW);

	/* How many allocations come first varies, so a sweep can pass over this point. */
	rereg_without_its_last_command(&p, IBV_REREG_MR_CHANGE_ACCESS, ACCESS_ALL);
	rereg_without_its_last_command(&p, IBV_REREG_MR_CHANGE_ACCESS, IBV_ACCESS_REMOTE_READ);
}
