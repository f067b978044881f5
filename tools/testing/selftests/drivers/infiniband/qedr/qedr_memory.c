// SPDX-License-Identifier: GPL-2.0
/* The verbs that libqedr lacks: address handles, re-registration and dma-bufs. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <rdma/ib_user_verbs.h>

#include "qedr_harness.h"
#include "qedr_memory.h"

#define NEW_ACCESS	IBV_REREG_MR_CHANGE_ACCESS
#define NEW_PAGES	IBV_REREG_MR_CHANGE_TRANSLATION
#define NEW_PD		IBV_REREG_MR_CHANGE_PD

/* Neither a flag nor in the range that may be ignored */
#define UNKNOWN_ACCESS	BIT(19)

void open_for(struct pair *p, enum optional_verb verb)
{
	need_verb(verb);
	pair_open(p, NULL);
	exchange(&p->a, &p->b, 0);
}

struct remote target_at(uint32_t rkey, const void *addr, size_t length)
{
	return (struct remote) { rkey, (uintptr_t)addr, length };
}

void expect_refused_aside(const struct pair *p, enum ibv_wr_opcode opcode, struct remote target)
{
	struct pair aside = pair_sibling(p);

	expect_refused(&aside, opcode, target);
	expect_untouched(p->a.buf, p->a.config.size);
}

static void expect_mr_works(struct pair *p, struct ibv_mr *mr)
{
	expect_reached(p, target_at(mr->rkey, mr->addr, mr->length), mr->addr);
}

/* Whatever is missing says EOPNOTSUPP, and the rest works. */
TEST_F(qedr, optional_verbs)
{
	char list[80] = "";
	struct pair p;

	pair_open(&p, NULL);
	for (int verb = 0; verb < OPTIONAL_VERBS; verb++)
		if (has_verb(verb))
			sprintf(strchr(list, '\0'), " %s", verb_names[verb]);
	note("offered:%s.", list);
	if (opt.iwarp)
		ASSERT_FALSE(has_verb(VERB_AH));
	if (!has_verb(VERB_REREG))
		ASSERT_EQ(EOPNOTSUPP, rereg(p.a.mr, NEW_ACCESS, NULL, NULL, 0, 0));
	if (!has_verb(VERB_IMPORT))
		ASSERT_EQ(EOPNOTSUPP, ERRNO_OF(ibv_import_pd(p.a.context, p.a.pd->handle)));
	exchange(&p.a, &p.b, 100);
	expect_mr_works(&p, p.a.mr);
}

TEST_F_NEEDS(qedr, ah_for_each_gid, ROCE)
{
	struct ibv_context *context = context_of(opt.device);
	struct ibv_pd *pd = MUST(ibv_alloc_pd(context));
	struct ibv_ah_attr path = path_to_self(context);
	struct ibv_gid_entry gids[256];
	ssize_t count;

	need_verb(VERB_AH);
	count = ibv_query_gid_table(context, gids, ARRAY_SIZE(gids), 0);
	for (int i = 0; i < count; i++) {
		struct ibv_ah *ah;

		/* This one works only while the netdev has the same IPv6 address. */
		if (IN6_IS_ADDR_LINKLOCAL((struct in6_addr *)gids[i].gid.raw) &&
		    gids[i].gid_type == IBV_GID_TYPE_ROCE_V2)
			continue;
		step("GID %u", gids[i].gid_index);
		path.grh.sgid_index = gids[i].gid_index;
		path.grh.dgid = gids[i].gid;
		ah = MUST(ibv_create_ah(pd, &path));
		ASSERT_EQ(EBUSY, ibv_dealloc_pd(pd));
		ASSERT_EQ(0, ibv_destroy_ah(ah));
	}
	ASSERT_GT(count, 0);
	ASSERT_EQ(0, ibv_dealloc_pd(pd));
}

TEST_F_NEEDS(qedr, ah_limit, ROCE | EXCLUSIVE)
{
	struct ibv_context *context = context_of(opt.device);
	struct ibv_pd *pd = MUST(ibv_alloc_pd(context));
	struct ibv_ah_attr path = path_to_self(context);
	int limit = device_limits().max_ah;
	struct ibv_ah *ah = NULL;

	need_verb(VERB_AH);
	ASSERT_LE(limit, 1 << 20);
	for (int i = 0; i < limit; i++)
		ah = MUST(ibv_create_ah(pd, &path));
	ASSERT_EQ(ENOMEM, ERRNO_OF(ibv_create_ah(pd, &path)));
	ASSERT_EQ(0, ibv_destroy_ah(ah));
	ASSERT_NE(NULL, ibv_create_ah(pd, &path));
}

TEST_F_NEEDS(qedr, ah_refused, ROCE)
{
	static const union ibv_gid group = { .raw = { 0xff, 0x0e, [15] = 1 } };
	/* A RoCE v1 packet for this would go to a multicast MAC address. */
	static const union ibv_gid odd = { .raw = { 0xfe, 0x80, [8] = 0x03, [15] = 1 } };
	struct ibv_context *context = context_of(opt.device);
	struct ibv_ah_attr good = path_to_self(context), bad[7];
	struct ibv_pd *pd = MUST(ibv_alloc_pd(context));
	struct ibv_gid_entry gid;
	int unused = 0;

	need_verb(VERB_AH);
	while (!ibv_query_gid_ex(context, 1, unused, &gid, 0))
		unused++;
	ASSERT_EQ(0, ibv_query_gid_ex(context, 1, 0, &gid, 0));
	ASSERT_EQ(IBV_GID_TYPE_ROCE_V1, gid.gid_type);

	for (int i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = good;
	bad[0].is_global = 0;
	bad[1].port_num = 2;
	bad[2].grh.sgid_index = unused;
	bad[3].grh.sgid_index = 255;
	bad[4].grh.dgid = (union ibv_gid) {};
	bad[5].grh.dgid = group;
	bad[6].grh.dgid = odd;
	bad[6].grh.sgid_index = 0;
	for (int i = 0; i < ARRAY_SIZE(bad); i++) {
		step("path %d", i);
		ASSERT_NULL(ibv_create_ah(pd, &bad[i]));
		ASSERT_NE(EOPNOTSUPP, errno);
	}
	ASSERT_EQ(0, ibv_dealloc_pd(pd));
}

TEST_F(qedr, rereg_access)
{
	struct ibv_mr *mr;
	struct pair p;
	uint32_t old;
	long pinned;

	open_for(&p, VERB_REREG);
	mr = MUST(ibv_reg_mr(p.a.pd, p.a.buf + 100, 9000, IBV_ACCESS_LOCAL_WRITE));
	old = mr->rkey;
	pinned = pinned_kib();
	ASSERT_EQ(0, rereg(mr, NEW_ACCESS, NULL, NULL, 0, ACCESS_RW));
	ASSERT_EQ(old, mr->rkey);
	ASSERT_EQ(pinned, pinned_kib());
	expect_mr_works(&p, mr);

	ASSERT_EQ(0, rereg(mr, NEW_ACCESS, NULL, NULL, 0, IBV_ACCESS_REMOTE_READ));
	ASSERT_TRUE(is_reachable(&p, READ, target_at(mr->rkey, mr->addr, 9000)));
	expect_refused_aside(&p, WRITE, target_at(mr->rkey, mr->addr, 8));
	pinned = pinned_kib();
	ASSERT_EQ(0, ibv_dereg_mr(mr));
	ASSERT_LT(pinned_kib(), pinned);
}

TEST_F(qedr, rereg_translation)
{
	struct ibv_mr *mr;
	struct pair p;
	long pinned;

	open_for(&p, VERB_REREG);
	pinned = pinned_kib();
	mr = MUST(ibv_reg_mr(p.a.pd, p.a.buf, 8 * KIB, ACCESS_RW));
	ASSERT_EQ(0, rereg(mr, NEW_PAGES, NULL, p.a.buf + 9000, 1000, 0));
	ASSERT_EQ(pinned + getpagesize() / KIB, pinned_kib());
	expect_mr_works(&p, mr);
	expect_refused_aside(&p, READ, target_at(mr->rkey, p.a.buf, 8));
	expect_refused_aside(&p, WRITE, target_at(mr->rkey, mr->addr, 1001));
}

TEST_F(qedr, rereg_pd)
{
	struct ibv_pd *other;
	struct ibv_mr *mr;
	struct pair p;

	open_for(&p, VERB_REREG);
	other = MUST(ibv_alloc_pd(p.a.context));
	mr = MUST(ibv_reg_mr(p.a.pd, p.a.buf, 5000, ACCESS_RW));
	ASSERT_EQ(0, rereg(mr, NEW_PD, other, NULL, 0, 0));
	ASSERT_EQ(EBUSY, ibv_dealloc_pd(other));
	expect_refused_aside(&p, READ, target_at(mr->rkey, p.a.buf, 8));

	ASSERT_EQ(0, rereg(mr, NEW_PD | NEW_PAGES | NEW_ACCESS, p.a.pd, p.a.buf, 70, ACCESS_ALL));
	ASSERT_EQ(0, ibv_dealloc_pd(other));
	expect_mr_works(&p, mr);
}

/* Without a new translation, neither the iova nor the pages change. */
TEST_F(qedr, rereg_keeps_the_pages)
{
	size_t size = 2 * getpagesize();
	uint8_t *first = map_pages(size), *moved = map_pages(size);
	uint64_t iova = 7 * MIB;
	struct ibv_mr *mr;
	struct pair p;

	open_for(&p, VERB_REREG);
	mr = MUST(ibv_reg_mr_iova(p.a.pd, first, size, iova, IBV_ACCESS_LOCAL_WRITE));
	ASSERT_EQ(moved, mremap(first, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, moved));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, rereg(mr, NEW_ACCESS, NULL, NULL, 0, ACCESS_RW));
		expect_reached(&p, (struct remote){ mr->rkey, iova + size - 5000, 5000 },
			       moved + size - 5000);
	}
}

/* A file's pages, pinned for reading, must not become the adapter's to write. */
TEST_F(qedr, rereg_gains_write_access)
{
	size_t size = getpagesize();
	int fd = memfd_create("qedr", 0), status;
	uint8_t *file, *copy;
	struct ibv_mr *mr;
	struct pair p;

	open_for(&p, VERB_REREG);
	ASSERT_EQ(0, ftruncate(fd, size));
	file = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	ASSERT_TRUE(file != MAP_FAILED && copy != MAP_FAILED);
	memset(file, UNTOUCHED, size);
	ASSERT_EQ(0, mprotect(file, size, PROT_READ));

	mr = MUST(ibv_reg_mr(p.a.pd, file, 1000, IBV_ACCESS_REMOTE_READ));
	ASSERT_EQ(EFAULT, rereg(mr, NEW_ACCESS, NULL, NULL, 0, ACCESS_RW));
	ASSERT_TRUE(is_reachable(&p, READ, target_at(mr->rkey, file, 1000)));

	mr = MUST(ibv_reg_mr(p.a.pd, copy, 1000, IBV_ACCESS_REMOTE_READ));
	/* In a child, the same address would be other pages. */
	if (!fork())
		_exit(rereg(mr, NEW_ACCESS, NULL, NULL, 0, ACCESS_RW));
	ASSERT_GT(wait(&status), 0);
	ASSERT_EQ(W_EXITCODE(EACCES, 0), status);
	ASSERT_EQ(0, rereg(mr, NEW_ACCESS, NULL, NULL, 0, ACCESS_RW));
	expect_mr_works(&p, mr);
	expect_untouched(file, size);
}

TEST_F(qedr, rereg_failure_keeps_the_mr)
{
	uint8_t *hole = map_pages(1);
	struct ibv_mr before;
	struct pair p;
	long pinned;

	open_for(&p, VERB_REREG);
	forbid_page(hole);
	before = *p.a.mr;
	pinned = pinned_kib();
	new_log_lines();
	ASSERT_EQ(EFAULT, rereg(p.a.mr, NEW_PAGES, NULL, hole, 100, 0));
	ASSERT_EQ(EINVAL, rereg(p.a.mr, NEW_PAGES, NULL, hole, SIZE_MAX / 2, 0));
	ASSERT_EQ(EINVAL, rereg(p.a.mr, NEW_ACCESS, NULL, NULL, 0, IBV_ACCESS_REMOTE_WRITE));
	ASSERT_EQ(EINVAL, rereg(p.a.mr, NEW_PD, NULL, NULL, 0, 0));
	ASSERT_EQ(EOPNOTSUPP, rereg(p.a.mr, NEW_ACCESS, NULL, NULL, 0, UNKNOWN_ACCESS));
	ASSERT_TRUE(refuses_paging(rereg(p.a.mr, NEW_ACCESS, NULL, NULL, 0, IBV_ACCESS_ON_DEMAND)));
	ASSERT_EQ(EOPNOTSUPP, rereg(p.a.mr, NEW_ACCESS, NULL, NULL, 0, IBV_ACCESS_ZERO_BASED));
	ASSERT_LE(new_log_lines(), 0);
	ASSERT_EQ(pinned, pinned_kib());
	ASSERT_EQ(0, memcmp(&before, p.a.mr, sizeof(before)));
	expect_mr_works(&p, p.a.mr);
}

/* It takes a spare id for a while, and pages that were pinned for reading will do again. */
TEST_F_NEEDS(qedr, rereg_gives_its_spare_id_back, EXCLUSIVE)
{
	struct ibv_mr *mr, *next;
	struct pair p;
	uint32_t key;

	open_for(&p, VERB_REREG);
	mr = MUST(ibv_reg_mr(p.a.pd, p.a.buf, 5000, 0));
	next = MUST(ibv_reg_mr(p.a.pd, p.a.buf, 1, 0));
	key = next->lkey;
	ASSERT_EQ(0, ibv_dereg_mr(next));
	ASSERT_EQ(0, rereg(mr, NEW_ACCESS, NULL, NULL, 0, IBV_ACCESS_REMOTE_READ));
	ASSERT_TRUE(is_reachable(&p, READ, target_at(mr->rkey, p.a.buf, 5000)));
	next = MUST(ibv_reg_mr(p.a.pd, p.a.buf, 1, 0));
	ASSERT_EQ(key, next->lkey);
}

/* The MR then keeps its spare id, and the refused one is not given out again. */
TEST_F_NEEDS(qedr, rereg_firmware_refuses_the_old_id, EXCLUSIVE | INJECT)
{
	struct ibv_mr *mr;
	struct pair p;
	uint32_t old;

	open_for(&p, VERB_REREG);
	mr = MUST(ibv_reg_mr(p.a.pd, p.a.buf, 5000, IBV_ACCESS_LOCAL_WRITE));
	old = mr->rkey;
	inject("ramrod register_mr fail skip=1");
	ASSERT_EQ(0, rereg(mr, NEW_ACCESS, NULL, NULL, 0, ACCESS_RW));
	ASSERT_NE(old, mr->rkey);
	expect_mr_works(&p, mr);
	mr = MUST(ibv_reg_mr(p.a.pd, p.a.buf, 1, 0));
	ASSERT_NE(old, mr->rkey);
}

/* Success must mean that the old access is gone, so firmware's keeping it is a failure. */
TEST_F_NEEDS(qedr, rereg_firmware_keeps_the_old, INJECT)
{
	struct pair p;

	open_for(&p, VERB_REREG);
	for (int flags = 0; flags <= NEW_PAGES; flags += NEW_PAGES) {
		step("flags %#x", flags);
		inject("ramrod deregister_mr fail code=2");
		ASSERT_EQ(EIO, rereg(p.a.mr, flags | NEW_ACCESS, NULL, p.a.buf, 100, 0));
		expect_mr_works(&p, p.a.mr);
	}
}

TEST_F(qedr, dmabuf_remote_access)
{
	size_t size = 64 * getpagesize(), offset = 3 * getpagesize() + 100, length = size / 2;
	uint64_t iova = 5 * MIB + 100;
	struct ibv_mr *mr;
	struct pair p;
	uint8_t *buf;
	int fd;

	open_for(&p, VERB_DMABUF);
	fd = open_dmabuf(size, &buf);
	mr = MUST(ibv_reg_dmabuf_mr(p.a.pd, offset, length, iova, fd,
				    ACCESS_RW | IBV_ACCESS_RELAXED_ORDERING));
	close(fd);
	for (size_t at = 0; at < length; at += 8 * KIB) {
		step("offset %zu", at);
		expect_reached(&p, (struct remote){ mr->rkey, iova + at, 8 * KIB },
			       buf + offset + at);
	}
	expect_refused_aside(&p, WRITE, (struct remote){ mr->rkey, iova - 1, 8 });
	expect_refused_aside(&p, WRITE, (struct remote){ mr->rkey, iova + length - 7, 8 });
	expect_untouched(buf, size);
	ASSERT_EQ(0, ibv_dereg_mr(mr));
}

TEST_F(qedr, dmabuf_send_and_receive)
{
	struct pair p;
	int fd;

	open_for(&p, VERB_DMABUF);
	fd = open_dmabuf(256 * KIB, &p.a.buf);
	p.a.mr = MUST(ibv_reg_dmabuf_mr(p.a.pd, 0, p.a.config.size, (uintptr_t)p.a.buf, fd,
					IBV_ACCESS_LOCAL_WRITE));
	exchange(&p.a, &p.b, 9000);
	exchange(&p.b, &p.a, 9000);
	expect_refused_aside(&p, READ, target_at(p.a.mr->rkey, p.a.buf, 8));
}

/* libibverbs refuses this by itself, so the command is written directly. */
static int rereg_raw(struct ibv_mr *mr)
{
	struct ib_uverbs_rereg_mr_resp reply;
	struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_rereg_mr body;
	} message = {
		{ IB_USER_VERBS_CMD_REREG_MR, sizeof(message) / 4, sizeof(reply) / 4 },
		{ .response = (uintptr_t)&reply, .mr_handle = mr->handle, .flags = NEW_ACCESS },
	};

	return write(mr->context->cmd_fd, &message, sizeof(message)) < 0 ? errno : 0;
}

TEST_F(qedr, dmabuf_bad_input)
{
	size_t size = getpagesize();
	struct ibv_mr *mr;
	struct ibv_pd *pd;
	uint8_t *buf;
	long users;
	int fd;

	need_verb(VERB_DMABUF);
	pd = MUST(ibv_alloc_pd(context_of(opt.device)));
	fd = open_dmabuf(size, &buf);
	users = dmabuf_users(fd);
	new_log_lines();
	ASSERT_EQ(EINVAL, ERRNO_OF(ibv_reg_dmabuf_mr(pd, 0, 0, 0, fd, 0)));
	ASSERT_EQ(EINVAL, ERRNO_OF(ibv_reg_dmabuf_mr(pd, 0, size + 1, 0, fd, 0)));
	ASSERT_EQ(EINVAL, ERRNO_OF(ibv_reg_dmabuf_mr(pd, size, 1, 0, fd, 0)));
	ASSERT_EQ(EINVAL, ERRNO_OF(ibv_reg_dmabuf_mr(pd, 1, 1, 0, fd, 0)));
	ASSERT_EQ(EINVAL, ERRNO_OF(ibv_reg_dmabuf_mr(pd, 0, 1, 0, memfd_create("qedr", 0), 0)));
	ASSERT_EQ(EOPNOTSUPP, ERRNO_OF(ibv_reg_dmabuf_mr(pd, 0, 1, 0, fd, UNKNOWN_ACCESS)));
	ASSERT_EQ(EOPNOTSUPP, ERRNO_OF(ibv_reg_dmabuf_mr(pd, 0, 1, 0, fd, IBV_ACCESS_MW_BIND)));
	ASSERT_LE(new_log_lines(), 0);
	ASSERT_EQ(users, dmabuf_users(fd));

	mr = MUST(ibv_reg_dmabuf_mr(pd, 0, size, 0, fd, 0));
	ASSERT_GT(dmabuf_users(fd), users);
	ASSERT_EQ(EOPNOTSUPP, rereg_raw(mr));
	ASSERT_EQ(0, ibv_dereg_mr(mr));
	ASSERT_EQ(users, dmabuf_users(fd));
}

/* The harness finds only the cases of one translation unit. */
#include "qedr_memory_import.c"
#include "qedr_memory_window.c"
