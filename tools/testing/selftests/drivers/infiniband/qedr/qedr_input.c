// SPDX-License-Identifier: GPL-2.0
/* Bad rings, requests from older and newer libraries, replies, and mappings. */
#include <stddef.h>
#include <sys/mman.h>

#include "qedr_harness.h"
#include "qedr_input.h"

/* Every ring of this depth takes several pages, whatever their size. */
#define DEPTH	5000

static void spoil_ring(enum kind kind, size_t address_at, size_t length_at)
{
	/* Its count of 4 KiB pages, cut to 16 bits, looks small. */
	const uint64_t page = getpagesize(), huge = 260 * MIB;
	struct raw_command good, c;
	uint64_t address, length;
	struct raw raw;
	int error;

	raw_open(&raw, QEDR_ALLOC_UCTX_DB_REC);
	good = raw_prepare(&raw, kind, DEPTH);
	memcpy(&address, good.request.bytes + address_at, sizeof(address));
	memcpy(&length, good.request.bytes + length_at, sizeof(length));

	const struct {
		const char *what;
		uint64_t address, length;
	} rings[] = {
		{ "one page short", address, length - page },
		{ "of no length", address, 0 },
		{ "that ends within a page", address, length - 8 },
		{ "that starts within a page", (uintptr_t)map_pages(length + page) + 16, length },
		{ "of a length beyond 32 bits", address, (1ULL << 32) + length },
		{ "of a length that wraps", address, -page },
		{ "at an address that wraps", -page, length },
		{ "of more than 65,535 pages", (uintptr_t)map_pages(huge), huge },
	};

	for (int i = 0; i < ARRAY_SIZE(rings); i++) {
		step("a ring %s", rings[i].what);
		c = good;
		memcpy(c.request.bytes + address_at, &rings[i].address, sizeof(address));
		memcpy(c.request.bytes + length_at, &rings[i].length, sizeof(length));
		raw_expect_refusal(&c, EINVAL);
	}

	step("a ring at address 0");
	c = good;
	memset(c.request.bytes + address_at, 0, sizeof(address));
	error = raw_send(&c);
	ASSERT_TRUE(error == EINVAL || error == EFAULT);

	step("a ring with its last page missing");
	forbid_page((char *)(uintptr_t)address + length - page);
	raw_expect_refusal(&good, EFAULT);

	step("the good ring");
	ASSERT_EQ(0, mprotect((void *)(uintptr_t)address, length, PROT_READ | PROT_WRITE));
	ASSERT_EQ(0, raw_send(&good));
}

TEST_F(qedr, ring_cq)
{
	spoil_ring(CQ, offsetof(struct qedr_create_cq_ureq, addr),
		   offsetof(struct qedr_create_cq_ureq, len));
}

TEST_F(qedr, ring_sq)
{
	spoil_ring(QP, offsetof(struct qedr_create_qp_ureq, sq_addr),
		   offsetof(struct qedr_create_qp_ureq, sq_len));
}

TEST_F(qedr, ring_rq)
{
	spoil_ring(QP, offsetof(struct qedr_create_qp_ureq, rq_addr),
		   offsetof(struct qedr_create_qp_ureq, rq_len));
}

TEST_F(qedr, ring_srq)
{
	spoil_ring(SRQ, offsetof(struct qedr_create_srq_ureq, srq_addr),
		   offsetof(struct qedr_create_srq_ureq, srq_len));
}

/* qed has room for the addresses of 1,536 SQ pages and 512 RQ pages. */
TEST_F_NEEDS(qedr, ring_beyond_the_page_list, IWARP)
{
	struct raw_command c;
	struct raw raw;

	raw_open(&raw, 0);
	c = raw_prepare(&raw, QP, 16);
	/* Cut to 16 bits, this count of pages would fit. */
	c.request.qp.sq_len = 260 * MIB;
	c.request.qp.sq_addr = (uintptr_t)map_pages(c.request.qp.sq_len);
	raw_expect_refusal(&c, EINVAL);
	c.request.qp.sq_len = 1536 * 4096 + getpagesize();
	c.request.qp.sq_addr = (uintptr_t)map_pages(c.request.qp.sq_len);
	raw_expect_refusal(&c, EINVAL);
	c = raw_prepare(&raw, QP, 16);
	c.request.qp.rq_len = 512 * 4096 + getpagesize();
	c.request.qp.rq_addr = (uintptr_t)map_pages(c.request.qp.rq_len);
	raw_expect_refusal(&c, EINVAL);
}

/* The adapter writes to a CQ, so its owner must be allowed to. */
TEST_F(qedr, ring_cq_read_only)
{
	struct raw_command c;
	struct raw raw;

	raw_open(&raw, 0);
	c = raw_prepare(&raw, CQ, 16);
	ASSERT_EQ(0, mprotect((void *)(uintptr_t)c.request.cq.addr, c.request.cq.len, PROT_READ));
	raw_expect_refusal(&c, EFAULT);
}

TEST_F(qedr, ring_srq_producers)
{
	struct raw_command c;
	struct raw raw;

	raw_open(&raw, 0);
	c = raw_prepare(&raw, SRQ, 16);
	/* The adapter is given one address, so the pair cannot span pages. */
	c.request.srq.prod_pair_addr = (uintptr_t)map_pages(2 * getpagesize()) + getpagesize() - 4;
	raw_expect_refusal(&c, EINVAL);
	c.request.srq.prod_pair_addr = 0;
	raw_expect_refusal(&c, EINVAL);
	c.request.srq.prod_pair_addr = (uintptr_t)map_pages(1);
	forbid_page((void *)(uintptr_t)c.request.srq.prod_pair_addr);
	raw_expect_refusal(&c, EFAULT);
}

TEST_F(qedr, request_too_short)
{
	struct raw raw;

	raw_open(&raw, 0);
	for (enum kind kind = CQ; kind < KINDS; kind++) {
		struct raw_command c = raw_prepare(&raw, kind, 16);

		while (c.request_size) {
			c.request_size -= 8;
			step("%s, %zu bytes", kind_names[kind], c.request_size);
			raw_expect_refusal(&c, EINVAL);
		}
	}
}

TEST_F(qedr, request_from_a_newer_library)
{
	struct raw raw;

	raw_open(&raw, 0);
	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct raw_command c = raw_prepare(&raw, kind, 16);

		step("%s with new fields unused", kind_names[kind]);
		c.request_size += 32;
		ASSERT_EQ(0, raw_send(&c));
		raw_destroy(&c);

		step("%s with a new field in use", kind_names[kind]);
		c = raw_prepare(&raw, kind, 16);
		c.request_size += 32;
		c.request.bytes[c.request_size - 1] = 1;
		raw_expect_refusal(&c, EOPNOTSUPP);
	}
}

TEST_F(qedr, request_unknown_context_flag)
{
	struct raw_command c = raw_prepare(NULL, CONTEXT, 0);

	c.request.context.context_flags = BIT(31);
	raw_expect_refusal(&c, EOPNOTSUPP);
}

/* The first libraries sent no context request, and could not map a recovery page. */
TEST_F(qedr, request_from_an_older_library)
{
	struct raw_command c = raw_prepare(NULL, CONTEXT, 0);
	struct raw raw = { .fd = c.fd };

	c.request_size = 0;
	ASSERT_EQ(0, raw_send(&c));
	ASSERT_EQ(0, c.reply.context.dpm_flags & QEDR_DPM_SIZES_SET);
	ASSERT_EQ(18, c.reply.context.sges_per_send_wr);

	/* Some sent this structure without ever setting it. */
	c = raw_prepare(&raw, PD, 0);
	c.request_size = sizeof(struct qedr_alloc_pd_ureq);
	memset(c.request.bytes, 0x5a, c.request_size);
	ASSERT_EQ(0, raw_send(&c));

	c = raw_prepare(&raw, CQ, 16);
	ASSERT_EQ(0, raw_send(&c));
	ASSERT_EQ(0, c.reply.cq.db_rec_addr);
}

static void expect_bytes(const struct raw_command *c, size_t from, size_t to, uint8_t value)
{
	for (size_t i = from; i < to; i++) {
		ASSERT_EQ(value, c->reply.bytes[i])
			TH_LOG("at byte %zu", i);
	}
}

/* Holes, reserved fields and any excess are zero; a short buffer is never overrun. */
TEST_F(qedr, reply_holds_no_kernel_memory)
{
	static const struct {
		enum kind kind;
		size_t from, to;
	} holes[] = {
		{ CONTEXT, 47, 48 }, { CONTEXT, 50, 56 }, { PD, 4, 8 }, { CQ, 6, 8 },
		{ QP, 14, 16 }, { QP, 22, 24 }, { QP, 28, 32 }, { SRQ, 2, 8 },
	};
	struct raw raw;

	raw_open(&raw, QEDR_ALLOC_UCTX_DB_REC);
	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct raw_command c = raw_prepare(&raw, kind, 16);
		size_t size = c.reply_size;

		step("%s, long buffer", kind_names[kind]);
		c.reply_size += 16;
		ASSERT_EQ(0, raw_send(&c));
		for (int i = 0; i < ARRAY_SIZE(holes); i++)
			if (holes[i].kind == kind)
				expect_bytes(&c, holes[i].from, holes[i].to, 0);
		expect_bytes(&c, size, size + 16, 0);
		expect_bytes(&c, size + 16, sizeof(c.reply), UNWRITTEN);
		raw_destroy(&c);

		step("%s, short buffer", kind_names[kind]);
		c = raw_prepare(&raw, kind, 16);
		c.reply_size = size > 8 ? size - 8 : 4;
		ASSERT_EQ(0, raw_send(&c));
		expect_bytes(&c, c.reply_size, sizeof(c.reply), UNWRITTEN);
		raw_destroy(&c);
	}
}

/* The object exists by the time its reply fails, and must be undone. */
TEST_F(qedr, reply_unwritable)
{
	struct raw raw;

	raw_open(&raw, QEDR_ALLOC_UCTX_DB_REC);
	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct raw_command c = raw_prepare(&raw, kind, 16);

		step("%s", kind_names[kind]);
		c.reply_unwritable = true;
		raw_expect_refusal(&c, EFAULT);
	}
}

/* The core then undoes the create, and older cores pass its request to the destroy. */
TEST_F(qedr, reply_of_the_core_unwritable)
{
	struct usage before;
	struct raw raw;

	raw_open(&raw, QEDR_ALLOC_UCTX_DB_REC);
	before = device_usage();
	for (enum kind kind = PD; kind < KINDS; kind++) {
		struct raw_command c = raw_prepare(&raw, kind, 16);

		step("%s", kind_names[kind]);
		c.core_reply_unwritable = true;
		raw_expect_refusal(&c, EFAULT);
		ASSERT_TRUE(!opt.exclusive || usage_returns_to(&before));
	}
}

static bool can_map(const struct raw *raw, uint64_t offset, size_t length, int flags)
{
	void *mapping = mmap(NULL, length, PROT_WRITE, flags, raw->fd, offset);

	return mapping != MAP_FAILED && !munmap(mapping, length);
}

TEST_F(qedr, mmap_only_what_was_offered)
{
	size_t page = getpagesize();
	struct raw owner, stranger;
	struct raw_command qp;
	uint64_t record;
	uint8_t *bytes;

	raw_open(&owner, QEDR_ALLOC_UCTX_DB_REC);
	raw_open(&stranger, 0);
	qp = raw_prepare(&owner, QP, 16);
	ASSERT_EQ(0, raw_send(&qp));
	record = qp.reply.qp.sq_db_rec_addr;
	ASSERT_TRUE(record);

	new_log_lines();
	ASSERT_TRUE(can_map(&owner, owner.context.db_pa, owner.context.db_size, MAP_SHARED));
	ASSERT_FALSE(can_map(&owner, owner.context.db_pa, owner.context.db_size + page,
			     MAP_SHARED));
	ASSERT_FALSE(can_map(&owner, owner.context.db_pa, owner.context.db_size, MAP_PRIVATE));
	ASSERT_FALSE(can_map(&owner, record, 2 * page, MAP_SHARED));
	ASSERT_FALSE(can_map(&owner, record + (1ULL << 40), page, MAP_SHARED));
	ASSERT_FALSE(can_map(&stranger, record, page, MAP_SHARED));

	bytes = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, owner.fd, record);
	ASSERT_NE(MAP_FAILED, bytes);
	for (size_t i = 0; i < page; i++) {
		ASSERT_EQ(0, bytes[i])
			TH_LOG("at byte %zu", i);
	}

	/* A mapping outlives its object harmlessly, and no new one can be made. */
	raw_destroy(&qp);
	ASSERT_FALSE(can_map(&owner, record, page, MAP_SHARED));
	memset(bytes, 0xff, page);
	ASSERT_LE(new_log_lines(), 0);
}

static uint64_t saved_doorbell(const struct raw *raw, uint64_t offset)
{
	uint64_t *saved = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, raw->fd, offset);

	ASSERT_TRUE(offset);
	ASSERT_NE(MAP_FAILED, saved);
	return *saved;
}

/* An overflow replays these, also for a queue that is in use and has never saved one. */
TEST_F(qedr, saved_doorbells_start_as_zero)
{
	struct raw_command cq, qp;
	struct raw raw;

	raw_open(&raw, QEDR_ALLOC_UCTX_DB_REC);
	/* The first queue's id may itself be 0. */
	for (int i = 0; i < 2; i++) {
		cq = raw_prepare(&raw, CQ, 16);
		qp = raw_prepare(&raw, QP, 16);
		ASSERT_EQ(0, raw_send(&cq));
		ASSERT_EQ(0, raw_send(&qp));
		ASSERT_EQ(0, saved_doorbell(&raw, qp.reply.qp.sq_db_rec_addr));
		ASSERT_EQ(0, saved_doorbell(&raw, qp.reply.qp.rq_db_rec_addr));
		ASSERT_EQ(0, saved_doorbell(&raw, cq.reply.cq.db_rec_addr));
	}
}

/* The harness finds only the cases of one translation unit. */
#include "qedr_input_commands.c"
#include "qedr_input_limits.c"
#include "qedr_input_raw.c"
