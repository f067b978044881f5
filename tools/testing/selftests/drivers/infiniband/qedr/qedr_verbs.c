// SPDX-License-Identifier: GPL-2.0
/* User verbs: every work request, with every byte checked. */
#include <endian.h>
#include <sys/mman.h>

#include "qedr_harness.h"
#include "qedr_lib_rc.h"

/* Either side of a descriptor, a path MTU, a page and a 16-bit count. */
static const size_t sizes[] = { 0, 1, 7, 17, 1023, 1024, 1025, 4096, 4097, 65537 };
static const struct end_config roomy = { .size = 72 * KIB };

/* A write has no completion at its target: a send behind it shows that it has landed. */
static void settle(struct pair *p)
{
	exchange(&p->a, &p->b, 0);
}

TEST_F(qedr, send)
{
	struct pair p;

	pair_open(&p, &roomy);
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct end *from = i & 1 ? &p.b : &p.a, *to = i & 1 ? &p.a : &p.b;
		struct ibv_wc wc;

		step("%zu bytes", sizes[i]);
		fill(from->buf + 3, sizes[i], i);
		post_recv(to, 100 + i, 4091, sizes[i] + 9);
		post_send(from, i, 3, sizes[i]);
		expect_wc(from, i, IBV_WC_SEND);
		wc = expect_wc(to, 100 + i, IBV_WC_RECV);
		ASSERT_EQ(sizes[i], wc.byte_len);
		ASSERT_EQ(0, wc.wc_flags);
		expect_only(to, 4091, sizes[i], i);
		expect_only(from, 3, sizes[i], i);
	}
	pair_close(&p);
}

TEST_F(qedr, write_and_read)
{
	struct pair p;

	pair_open(&p, &roomy);
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct ibv_sge sge = sge_at(&p.a, 5, sizes[i]);
		struct ibv_send_wr wr = make_wr(IBV_WR_RDMA_WRITE, 1, &sge, &p.b, 4093);

		step("%zu bytes", sizes[i]);
		fill(p.a.buf + 5, sizes[i], i);
		post_wr(&p.a, &wr);
		expect_wc(&p.a, 1, IBV_WC_RDMA_WRITE);
		expect_only(&p.a, 5, sizes[i], i);

		sge = sge_at(&p.a, 4095, sizes[i]);
		wr = make_wr(IBV_WR_RDMA_READ, 2, &sge, &p.b, 4093);
		post_wr(&p.a, &wr);
		ASSERT_EQ(sizes[i], expect_wc(&p.a, 2, IBV_WC_RDMA_READ).byte_len);
		expect_only(&p.a, 4095, sizes[i], i);
		expect_only(&p.b, 4093, sizes[i], i);
		expect_no_wc(&p.b);
	}
}

/* Lays a message out in pieces that run backwards through the buffer. */
static void scatter(struct end *end, struct ibv_sge *sges, const size_t *lengths,
		    const uint8_t *message)
{
	for (int i = 0; i < MAX_SGE; i++) {
		size_t offset = (MAX_SGE - 1 - i) * 4000 + 11;

		sges[i] = sge_at(end, offset, lengths[i]);
		if (message) {
			memcpy(end->buf + offset, message, lengths[i]);
			message += lengths[i];
		}
	}
}

static void expect_scattered(struct end *end, const struct ibv_sge *sges, const uint8_t *message)
{
	for (int i = 0; i < MAX_SGE; i++) {
		void *piece = (void *)(uintptr_t)sges[i].addr;

		ASSERT_EQ(0, memcmp(piece, message, sges[i].length));
		memset(piece, UNTOUCHED, sges[i].length);
		message += sges[i].length;
	}
	expect_untouched(end->buf, end->config.size);
}

static void scatter_gather(bool srq)
{
	static const size_t out[] = { 1, 2999, 1000, 2000 }, in[] = { 3000, 3, 1997, 1000 };
	struct ibv_sge from[MAX_SGE], to[MAX_SGE];
	struct ibv_send_wr wr;
	uint8_t message[6000];
	struct pair p;

	pair_open(&p, &(struct end_config){ .srq = srq });
	fill(message, sizeof(message), 1);
	scatter(&p.a, from, out, message);
	scatter(&p.b, to, in, NULL);
	post_recv_sges(&p.b, 1, to, MAX_SGE);
	wr = make_wr(IBV_WR_SEND, 2, from, &p.b, 77);
	wr.num_sge = MAX_SGE;
	post_wr(&p.a, &wr);
	expect_wc(&p.a, 2, IBV_WC_SEND);
	ASSERT_EQ(sizeof(message), expect_wc(&p.b, 1, IBV_WC_RECV).byte_len);
	expect_scattered(&p.b, to, message);

	wr.opcode = IBV_WR_RDMA_WRITE;
	post_wr(&p.a, &wr);
	expect_wc(&p.a, 2, IBV_WC_RDMA_WRITE);
	expect_scattered(&p.a, from, message);
	settle(&p);
	expect_filled(p.b.buf + 77, sizeof(message), 1);

	/* An iWARP read names a single sink. */
	if (opt.iwarp)
		return;
	scatter(&p.a, from, in, NULL);
	wr.opcode = IBV_WR_RDMA_READ;
	post_wr(&p.a, &wr);
	expect_wc(&p.a, 2, IBV_WC_RDMA_READ);
	expect_scattered(&p.a, from, message);
}

TEST_F(qedr, scatter_gather)
{
	scatter_gather(false);
}

TEST_F(qedr, scatter_gather_srq)
{
	scatter_gather(true);
}

TEST_F(qedr, inline_data)
{
	unsigned int limit = opt.iwarp ? 128 : 256;
	const size_t lengths[] = { 1, 7, 8, 9, 15, 16, 17, 100, limit - 1, limit };
	struct pair p;

	pair_open(&p, &(struct end_config){ .max_inline = limit });
	for (int i = 0; i < 2 * ARRAY_SIZE(lengths); i++) {
		enum ibv_wr_opcode opcode = i & 1 ? IBV_WR_RDMA_WRITE : IBV_WR_SEND;
		size_t length = lengths[i / 2], cut = length / 3;
		uint8_t unregistered[256];
		struct ibv_sge sges[] = {
			{ (uintptr_t)unregistered, cut, 0 },
			{ (uintptr_t)unregistered + cut, length - cut, 0 },
		};
		struct ibv_send_wr wr = make_wr(opcode, i, sges, &p.b, 9);

		step("%s of %zu bytes", i & 1 ? "write" : "send", length);
		fill(unregistered, length, i);
		wr.num_sge = 2;
		wr.send_flags |= IBV_SEND_INLINE;
		if (opcode == IBV_WR_SEND)
			post_recv(&p.b, i, 9, 512);
		post_wr(&p.a, &wr);
		memset(unregistered, 0, length);
		expect_status(&p.a, i, IBV_WC_SUCCESS);
		if (opcode == IBV_WR_SEND) {
			struct ibv_wc wc = expect_wc(&p.b, i, IBV_WC_RECV);

			ASSERT_EQ(length, wc.byte_len);
		} else {
			settle(&p);
		}
		expect_only(&p.b, 9, length, i);
	}
}

TEST_F_NEEDS(qedr, immediate_data, ROCE)
{
	static const size_t lengths[] = { 0, 5, 3000 };
	struct pair p;

	pair_open(&p, NULL);
	for (int i = 0; i < 2 * ARRAY_SIZE(lengths); i++) {
		size_t length = lengths[i / 2];
		bool write = i & 1;
		struct ibv_sge sge = sge_at(&p.a, 0, length);
		struct ibv_send_wr wr = make_wr(write ? IBV_WR_RDMA_WRITE_WITH_IMM :
						IBV_WR_SEND_WITH_IMM, i, &sge, &p.b, 64);
		struct ibv_wc wc;

		step("%s of %zu bytes", write ? "write" : "send", length);
		fill(p.a.buf, length, i);
		wr.imm_data = htobe32(0x11223300 + i);
		post_recv(&p.b, i, 64, write ? 0 : 4096);
		post_wr(&p.a, &wr);
		expect_wc(&p.a, i, write ? IBV_WC_RDMA_WRITE : IBV_WC_SEND);
		wc = expect_wc(&p.b, i, write ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV);
		ASSERT_EQ(IBV_WC_WITH_IMM, wc.wc_flags);
		ASSERT_EQ(0x11223300 + i, be32toh(wc.imm_data));
		ASSERT_EQ(length, wc.byte_len);
		expect_only(&p.b, 64, length, i);
	}
}

/* Without the fence, the send could fetch its data before the read has brought it. */
TEST_F(qedr, fence)
{
	const size_t length = 32 * KIB;
	struct ibv_send_wr read, send;
	struct ibv_sge sge;
	struct pair p;

	pair_open(&p, &roomy);
	fill(p.b.buf, length, 5);
	sge = sge_at(&p.a, 0, length);
	read = make_wr(IBV_WR_RDMA_READ, 1, &sge, &p.b, 0);
	send = make_wr(IBV_WR_SEND, 2, &sge, NULL, 0);
	send.send_flags |= IBV_SEND_FENCE;
	read.next = &send;
	post_recv(&p.b, 3, length, length);
	post_wr(&p.a, &read);
	expect_wc(&p.a, 1, IBV_WC_RDMA_READ);
	expect_wc(&p.a, 2, IBV_WC_SEND);
	expect_wc(&p.b, 3, IBV_WC_RECV);
	expect_filled(p.b.buf + length, length, 5);
}

/* Full queues of chained sends, few of them signalled, for several laps of every ring. */
static void laps(bool srq)
{
	enum { DEPTH = 15, SLOT = 64, LAPS = 48 };
	struct ibv_send_wr wrs[DEPTH];
	struct ibv_sge sges[DEPTH];
	struct pair p;

	pair_open(&p, &(struct end_config){ .depth = DEPTH, .srq = srq });
	for (int first = 0; first < LAPS * DEPTH; first += DEPTH) {
		step("request %d onwards", first);
		for (int i = 0; i < DEPTH; i++) {
			fill(p.a.buf + i * SLOT, SLOT - i, first + i);
			post_recv(&p.b, first + i, i * SLOT, SLOT);
			sges[i] = sge_at(&p.a, i * SLOT, SLOT - i);
			wrs[i] = make_wr(IBV_WR_SEND, first + i, &sges[i], NULL, 0);
			wrs[i].send_flags = i % 5 == 4 ? IBV_SEND_SIGNALED : 0;
			wrs[i].next = i + 1 < DEPTH ? &wrs[i + 1] : NULL;
		}
		post_wr(&p.a, wrs);
		for (int i = 4; i < DEPTH; i += 5)
			expect_wc(&p.a, first + i, IBV_WC_SEND);
		for (int i = 0; i < DEPTH; i++) {
			ASSERT_EQ(SLOT - i, expect_wc(&p.b, first + i, IBV_WC_RECV).byte_len);
			expect_filled(p.b.buf + i * SLOT, SLOT - i, first + i);
		}
		expect_no_wc(&p.a);
	}
}

TEST_F(qedr, ring_laps)
{
	laps(false);
}

TEST_F(qedr, ring_laps_srq)
{
	laps(true);
}

static uint64_t run_atomic(struct pair *p, enum ibv_wr_opcode opcode, uint64_t operand,
			   uint64_t swap)
{
	struct ibv_sge sge = sge_at(&p->a, 8, 8);
	struct ibv_send_wr wr = make_wr(opcode, 1, &sge, NULL, 0);
	uint64_t old;

	wr.wr.atomic.remote_addr = (uintptr_t)p->b.buf + 16;
	wr.wr.atomic.rkey = p->b.mr->rkey;
	wr.wr.atomic.compare_add = operand;
	wr.wr.atomic.swap = swap;
	post_wr(&p->a, &wr);
	expect_wc(&p->a, 1,
		  opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? IBV_WC_COMP_SWAP : IBV_WC_FETCH_ADD);
	memcpy(&old, p->a.buf + 8, sizeof(old));
	return old;
}

TEST_F_NEEDS(qedr, no_atomics, IWARP)
{
	struct ibv_send_wr wr, *bad;
	struct ibv_sge sge;
	struct pair p;

	ASSERT_EQ(IBV_ATOMIC_NONE, device_limits().atomic_cap);
	pair_open(&p, NULL);
	sge = sge_at(&p.a, 0, 8);
	wr = make_wr(IBV_WR_ATOMIC_FETCH_AND_ADD, 1, &sge, NULL, 0);
	ASSERT_TRUE(ibv_post_send(p.a.qp, &wr, &bad));
	exchange(&p.a, &p.b, 100);
}

TEST_F_NEEDS(qedr, atomics, ROCE)
{
	uint64_t *target;
	struct pair p;

	if (device_limits().atomic_cap == IBV_ATOMIC_NONE)
		SKIP(return, "the PCI path offers no atomics");
	pair_open(&p, NULL);
	target = (uint64_t *)(p.b.buf + 16);
	*target = 0x01020304ffffffff;
	ASSERT_EQ(0x01020304ffffffff, run_atomic(&p, IBV_WR_ATOMIC_FETCH_AND_ADD, 2, 0));
	ASSERT_EQ(0x0102030500000001, *target);
	ASSERT_EQ(0x0102030500000001, run_atomic(&p, IBV_WR_ATOMIC_CMP_AND_SWP, 1, 9));
	ASSERT_EQ(0x0102030500000001, *target);
	ASSERT_EQ(0x0102030500000001,
		  run_atomic(&p, IBV_WR_ATOMIC_CMP_AND_SWP, *target, 0x1122334455667788));
	ASSERT_EQ(0x1122334455667788, *target);
	expect_untouched(p.b.buf, 16);
	expect_untouched(p.b.buf + 24, 64);
}

/* Writes across page boundaries all through a region, which is known remotely as @iova. */
static void probe_region_as(uint8_t *start, size_t length, uint64_t iova, unsigned int access)
{
	enum { PROBES = 24, PROBE = 6000 };
	size_t stride = (length - PROBE) / (PROBES - 1);
	struct ibv_mr *mr;
	struct pair p;

	pair_open(&p, NULL);
	mr = MUST(ibv_reg_mr_iova2(p.b.pd, start, length, iova, access));
	for (int i = 0; i < PROBES; i++) {
		size_t offset = i == PROBES - 1 ? length - PROBE : i * stride;
		struct ibv_sge sge = sge_at(&p.a, 0, PROBE);
		struct ibv_send_wr wr = make_wr(IBV_WR_RDMA_WRITE, i, &sge, NULL, 0);

		step("offset %zu", offset);
		fill(p.a.buf, PROBE, i);
		wr.wr.rdma.remote_addr = iova + offset;
		wr.wr.rdma.rkey = mr->rkey;
		post_wr(&p.a, &wr);
		expect_wc(&p.a, i, IBV_WC_RDMA_WRITE);
		settle(&p);
		expect_filled(start + offset, PROBE, i);
	}
	ASSERT_EQ(0, ibv_dereg_mr(mr));
}

static void probe_region(uint8_t *start, size_t length, uint64_t iova)
{
	probe_region_as(start, length, iova, ACCESS_RW);
}

/* More than 8,192 small pages need a page list of two levels. */
TEST_F(qedr, mr_two_levels)
{
	size_t size = 33 * MIB;
	uint8_t *pages = map_pages(size);

	madvise(pages, size, MADV_NOHUGEPAGE);
	probe_region(pages + 123, size - 200, (uintptr_t)pages + 123);
}

TEST_F(qedr, mr_own_iova)
{
	probe_region((uint8_t *)map_pages(MIB) + 123, MIB - 200, 0x7654321000 + 123);
}

TEST_F(qedr, mr_zero_based)
{
	unsigned int access = ACCESS_RW | IBV_ACCESS_ZERO_BASED;
	struct ibv_pd *pd = MUST(ibv_alloc_pd(context_of(opt.device)));
	uint8_t *pages = map_pages(MIB);

	probe_region_as(pages, MIB, 0, access);
	ASSERT_EQ(EOPNOTSUPP, ERRNO_OF(ibv_reg_mr_iova2(pd, pages, MIB, 2 * MIB, access)));
}

static uint8_t *huge_pages(size_t size)
{
	uint8_t *pages = map_pages(size + 2 * MIB);

	pages += -(uintptr_t)pages % (2 * MIB);
	if (madvise(pages, size, MADV_HUGEPAGE))
		skip("no transparent huge pages");
	return pages;
}

TEST_F(qedr, mr_huge_pages)
{
	uint8_t *start = huge_pages(6 * MIB) + 20 * KIB + 1;

	probe_region(start, 5 * MIB, (uintptr_t)start);
}

/* The offsets into a huge page differ, so the adapter must be given small pages. */
TEST_F(qedr, mr_huge_pages_skewed_iova)
{
	probe_region(huge_pages(6 * MIB), 5 * MIB, 0x40003000);
}

/*
 * libqedr sends a small request on an idle SQ as a DPM burst, and saves no doorbell for it.
 * After more than 32,768 of those, a replayed count of 0 would look like new work.
 */
TEST_F_NEEDS(qedr, doorbell_replay_after_bursts, ROCE | INJECT | LONG)
{
	struct pair busy, witness;
	struct ibv_send_wr wr;
	struct ibv_sge sge;

	pair_open(&busy, NULL);
	sge = sge_at(&busy.a, 0, 8);
	for (int i = 0; i < 33000; i++) {
		wr = make_wr(IBV_WR_RDMA_WRITE, i, &sge, &busy.b, 0);
		post_wr(&busy.a, &wr);
		expect_wc(&busy.a, i, IBV_WC_RDMA_WRITE);
	}

	/* This receive's doorbell is lost, so it completes once all have been replayed. */
	pair_open(&witness, NULL);
	post_send(&witness.a, 1, 0, 0);
	inject("doorbell-overflow drop=1");
	post_recv(&witness.b, 2, 0, 0);
	expect_wc(&witness.b, 2, IBV_WC_RECV);

	expect_no_wc(&busy.a);
	exchange(&busy.a, &busy.b, 100);
}

/* The harness finds only the cases of one translation unit. */
#include "qedr_verbs_error.c"
#include "qedr_verbs_event.c"
#include "qedr_verbs_qp.c"
#include "qedr_verbs_resize.c"
#include "qedr_verbs_slow.c"
#include "qedr_verbs_srq.c"
