// SPDX-License-Identifier: GPL-2.0
/* Sends, receives, reads, writes and atomics, and the events that announce them. */
#include <linux/delay.h>

#include "kverbs.h"

static const u32 sizes[] = { 0, 1, 17, 1024, 1025, 4097, 65537 };
static const struct kv_config roomy = { .size = SZ_128K };

static void send_sizes(struct kv_target *target, bool srq)
{
	struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .size = SZ_128K, .srq = srq });

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct ib_wc wc;

		KV_STEP("%u bytes", sizes[i]);
		kv_fill(p.a->buf + 3, sizes[i], i);
		KV_OK(kv_try_recv(p.b, U64_MAX - i, 4091, sizes[i] + 9));
		KV_OK(kv_try_send(p.a, BIT_ULL(40) + i, 3, sizes[i]));
		KV_EQ(kv_expect_wc(p.a, BIT_ULL(40) + i, IB_WC_SEND).wc_flags, 0);
		wc = kv_expect_wc(p.b, U64_MAX - i, IB_WC_RECV);
		KV_EQ(wc.byte_len, sizes[i]);
		KV_EQ(wc.wc_flags, 0);
		kv_expect_only(p.b, 4091, sizes[i], i);
	}
	kv_exchange(p.b, p.a, 100);
}

KV_CASE(send)
{
	send_sizes(target, false);
}

KV_CASE(send_to_srq)
{
	send_sizes(target, true);
}

KV_CASE(write_and_read)
{
	struct kv_pair p = kv_pair_open(target, &roomy);
	struct ib_mr *local = kv_expose(p.a, 5, 70000, KV_ACCESS);
	struct ib_mr *remote = kv_expose(p.b, 4000, 70000, KV_ACCESS);

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		KV_STEP("%u bytes", sizes[i]);
		kv_fill(p.a->buf + 5, sizes[i], i);
		kv_rdma(p.a, IB_WR_RDMA_WRITE, local, remote, 93, sizes[i]);
		kv_expect_wc(p.a, 1, IB_WC_RDMA_WRITE);
		kv_expect_only(p.a, 5, sizes[i], i);
		kv_rdma(p.a, IB_WR_RDMA_READ, local, remote, 93, sizes[i]);
		KV_EQ(kv_expect_wc(p.a, 1, IB_WC_RDMA_READ).byte_len, sizes[i]);
		kv_expect_only(p.a, 5, sizes[i], i);
		kv_expect_only(p.b, 4093, sizes[i], i);
	}
}

/* Cuts @length bytes at @offset into @count pieces that run backwards through the buffer. */
static void cut(struct kv_end *end, struct ib_sge *sges, int count, size_t offset, size_t length)
{
	for (int i = 0; i < count; i++) {
		size_t piece = i == count - 1 ? length : length / 3;

		length -= piece;
		sges[i] = kv_sge(end, offset + length, piece);
	}
}

static void copy_pieces(struct kv_end *end, struct ib_sge *sges, int count, u8 *flat, bool in)
{
	for (int i = 0; i < count; flat += sges[i++].length) {
		u8 *piece = end->buf + (sges[i].addr - end->dma);

		memcpy(in ? piece : flat, in ? flat : piece, sges[i].length);
	}
}

/*
 * Requests of every size in turn, so that each kind of descriptor meets the end of a ring page
 * at each of its elements.
 */
static void mixed_laps(struct kv_target *target, bool srq)
{
	u32 limit = target->iwarp ? 128 : 256;
	struct kv_config config = { .depth = 7, .max_inline = limit, .srq = srq };
	struct kv_pair p = kv_pair_open(target, &config);
	u8 *flat = kv_alloc(SZ_4K);

	for (int id = 0; id < (target->full ? 4200 : 600); id += 6) {
		struct ib_sge out[KV_SGES], in[6][KV_SGES];
		u32 lengths[6];

		for (int i = 0, n = id; i < 6; i++, n++) {
			struct ib_recv_wr recv = { .wr_id = n, .sg_list = in[i] };
			struct ib_send_wr send = kv_wr(p.a, IB_WR_SEND, n, NULL);

			lengths[i] = n % 5 ? 20 + n * 37 % (limit - 19) : 1 + n % 19;
			recv.num_sge = lengths[i] < 20 ? 1 : 1 + n % 7 % KV_SGES;
			cut(p.b, in[i], recv.num_sge, i * 512, lengths[i]);
			KV_OK(srq ? ib_post_srq_recv(p.b->srq, &recv, NULL) :
				    ib_post_recv(p.b->qp, &recv, NULL));

			send.sg_list = out;
			send.num_sge = lengths[i] < 20 ? 1 : 1 + n % 11 % KV_SGES;
			send.send_flags = (i == 5 ? IB_SEND_SIGNALED : 0) |
					  (n % 13 % 2 ? IB_SEND_INLINE : 0);
			cut(p.a, out, send.num_sge, i * 512, lengths[i]);
			kv_fill(flat, lengths[i], n);
			copy_pieces(p.a, out, send.num_sge, flat, true);
			for (int s = 0; (send.send_flags & IB_SEND_INLINE) && s < send.num_sge; s++)
				out[s].addr += (uintptr_t)p.a->buf - p.a->dma;
			kv_post(p.a, &send);
			if (send.send_flags & IB_SEND_INLINE)
				memset(p.a->buf + i * 512, 0, 512);
		}
		kv_expect_wc(p.a, id + 5, IB_WC_SEND);
		for (int i = 0, n = id; i < 6; i++, n++) {
			KV_EQ(kv_expect_wc(p.b, n, IB_WC_RECV).byte_len, lengths[i]);
			copy_pieces(p.b, in[i], lengths[i] < 20 ? 1 : 1 + n % 7 % KV_SGES, flat,
				    false);
			kv_expect_filled(flat, lengths[i], n);
		}
	}
}

KV_CASE(ring_laps)
{
	mixed_laps(target, false);
}

KV_CASE(ring_laps_srq)
{
	mixed_laps(target, true);
}

/* Doorbells and completions count requests in 16 bits. */
KV_CASE(counters_wrap)
{
	enum { CHAIN = 500 };
	struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .depth = CHAIN });
	struct ib_send_wr *sends = kv_alloc(CHAIN * sizeof(*sends));
	struct ib_recv_wr *recvs = kv_alloc(CHAIN * sizeof(*recvs));

	for (int first = 0; first <= U16_MAX; first += CHAIN) {
		for (int i = 0; i < CHAIN; i++) {
			bool last = i == CHAIN - 1;

			recvs[i].wr_id = first + i;
			recvs[i].next = last ? NULL : &recvs[i + 1];
			sends[i] = kv_wr(p.a, IB_WR_SEND, first + i, NULL);
			sends[i].send_flags = last ? IB_SEND_SIGNALED : 0;
			sends[i].next = last ? NULL : &sends[i + 1];
		}
		KV_OK(ib_post_recv(p.b->qp, recvs, NULL));
		kv_post(p.a, sends);
		kv_expect_wc(p.a, first + CHAIN - 1, IB_WC_SEND);
		for (int i = 0; i < CHAIN; i++)
			kv_expect_wc(p.b, first + i, IB_WC_RECV);
	}
	kv_exchange(p.a, p.b, 100);
}

KV_CASE(signal_all)
{
	struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .signal_all = true });

	for (int i = 0; i < 3; i++) {
		struct ib_send_wr wr = kv_wr(p.a, IB_WR_SEND, i, NULL);

		wr.send_flags = 0;
		KV_OK(kv_try_recv(p.b, i, 0, 0));
		kv_post(p.a, &wr);
	}
	for (int i = 0; i < 3; i++)
		kv_expect_wc(p.a, i, IB_WC_SEND);
}

KV_CASE(immediate_data)
{
	struct kv_pair p = kv_pair_open(target, NULL);
	struct ib_mr *remote = kv_expose(p.b, 64, 4096, KV_ACCESS);

	for (int i = 0; i < 4; i++) {
		struct ib_sge sge = kv_sge(p.a, 0, i < 2 ? 3000 : 0);
		bool write = i & 1;
		struct ib_rdma_wr wr = {
			.wr = kv_wr(p.a, write ? IB_WR_RDMA_WRITE_WITH_IMM : IB_WR_SEND_WITH_IMM,
				    i, &sge),
			.remote_addr = remote->iova,
			.rkey = remote->rkey,
		};
		struct ib_wc wc;

		kv_fill(p.a->buf, sge.length, i);
		wr.wr.ex.imm_data = cpu_to_be32(0x11223300 + i);
		KV_OK(kv_try_recv(p.b, i, 64, write ? 0 : 4096));
		kv_post(p.a, &wr.wr);
		kv_expect_wc(p.a, i, write ? IB_WC_RDMA_WRITE : IB_WC_SEND);
		wc = kv_expect_wc(p.b, i, write ? IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV);
		KV_EQ(wc.wc_flags, IB_WC_WITH_IMM);
		KV_EQ(be32_to_cpu(wc.ex.imm_data), 0x11223300 + i);
		KV_EQ(wc.byte_len, sge.length);
		kv_expect_only(p.b, 64, sge.length, i);
	}
}

KV_CASE(fence)
{
	struct kv_pair p = kv_pair_open(target, &roomy);
	struct ib_mr *local = kv_expose(p.a, 0, SZ_64K, KV_ACCESS);
	struct ib_mr *remote = kv_expose(p.b, 0, SZ_64K, KV_ACCESS);
	struct ib_sge sge = { local->iova, SZ_64K, local->lkey };
	struct ib_send_wr send = kv_wr(p.a, IB_WR_SEND, 2, &sge);
	struct ib_rdma_wr read = {
		.wr = kv_wr(p.a, IB_WR_RDMA_READ, 1, &sge),
		.remote_addr = remote->iova,
		.rkey = remote->rkey,
	};

	kv_fill(p.b->buf, SZ_64K, 5);
	send.send_flags |= IB_SEND_FENCE;
	read.wr.next = &send;
	KV_OK(kv_try_recv(p.b, 3, SZ_64K, SZ_64K));
	kv_post(p.a, &read.wr);
	kv_expect_wc(p.a, 1, IB_WC_RDMA_READ);
	kv_expect_wc(p.a, 2, IB_WC_SEND);
	kv_expect_wc(p.b, 3, IB_WC_RECV);
	kv_expect_filled(p.b->buf + SZ_64K, SZ_64K, 5);
}

static u64 run_atomic(struct kv_end *end, struct ib_mr *remote, enum ib_wr_opcode opcode,
		      u64 operand, u64 swap)
{
	struct ib_sge sge = kv_sge(end, 0, 8);
	struct ib_atomic_wr wr = {
		.wr = kv_wr(end, opcode, 1, &sge),
		.remote_addr = remote->iova,
		.rkey = remote->rkey,
		.compare_add = operand,
		.swap = swap,
	};

	kv_post(end, &wr.wr);
	kv_expect_wc(end, 1,
		     opcode == IB_WR_ATOMIC_CMP_AND_SWP ? IB_WC_COMP_SWAP : IB_WC_FETCH_ADD);
	return *(u64 *)end->buf;
}

KV_CASE(atomics)
{
	struct ib_mr *mr;
	struct kv_pair p;
	u64 *word;

	kv_skip_if(target->device->attrs.atomic_cap == IB_ATOMIC_NONE,
		   "the PCI path offers no atomics");
	p = kv_pair_open(target, NULL);
	mr = kv_expose(p.b, 16, 8, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_ATOMIC);
	word = (u64 *)(p.b->buf + 16);
	*word = 0x01020304ffffffff;
	KV_EQ(run_atomic(p.a, mr, IB_WR_ATOMIC_FETCH_AND_ADD, 2, 0), 0x01020304ffffffff);
	KV_EQ(run_atomic(p.a, mr, IB_WR_ATOMIC_CMP_AND_SWP, 1, 9), 0x0102030500000001);
	KV_EQ(run_atomic(p.a, mr, IB_WR_ATOMIC_CMP_AND_SWP, *word, 0x1122334455667788),
	      0x0102030500000001);
	KV_EQ(*word, 0x1122334455667788);
}

KV_CASE(cq_events_on_every_vector)
{
	for (int vector = 0; vector < target->device->num_comp_vectors; vector++) {
		struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .vector = vector });

		KV_STEP("vector %d", vector);
		for (int round = 1; round <= 3; round++) {
			KV_OK(ib_req_notify_cq(p.b->cq, IB_CQ_NEXT_COMP));
			KV_OK(kv_try_recv(p.b, 1, 0, 0));
			KV_OK(kv_try_send(p.a, 2, 0, 0));
			kv_expect_cq_events(p.b, round);
			kv_expect_wc(p.b, 1, IB_WC_RECV);
			kv_expect_wc(p.a, 2, IB_WC_SEND);
			/* Arming is good for one event. */
			kv_exchange(p.a, p.b, 8);
		}
		kv_expect_cq_events(p.b, 3);
		kv_expect_cq_events(p.a, 0);
	}
}

KV_CASE(cq_solicited_only)
{
	struct kv_pair p = kv_pair_open(target, NULL);
	struct ib_send_wr wr = kv_wr(p.a, IB_WR_SEND, 1, NULL);

	KV_OK(ib_req_notify_cq(p.b->cq, IB_CQ_SOLICITED));
	kv_exchange(p.a, p.b, 8);
	kv_exchange(p.a, p.b, 8);
	kv_expect_cq_events(p.b, 0);
	wr.send_flags |= IB_SEND_SOLICITED;
	KV_OK(kv_try_recv(p.b, 2, 0, 0));
	kv_post(p.a, &wr);
	kv_expect_cq_events(p.b, 1);
}

static int rearm(struct kv_end *end)
{
	return ib_req_notify_cq(end->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS);
}

KV_CASE(cq_missed_events)
{
	struct kv_pair p = kv_pair_open(target, NULL);
	struct ib_send_wr wrs[3];
	int tries = 0;

	KV_EQ(rearm(p.a), 0);
	for (int i = 0; i < 3; i++) {
		KV_OK(kv_try_recv(p.b, i, 0, 0));
		wrs[i] = kv_wr(p.a, IB_WR_SEND, i, NULL);
		wrs[i].next = i < 2 ? &wrs[i + 1] : NULL;
	}
	kv_post(p.a, wrs);
	kv_expect_cq_events(p.a, 1);
	/* The three may share one CQE, which is then pending until the last is polled. */
	for (int i = 0; i < 3; i++) {
		while (!rearm(p.a)) {
			KV_REQUIRE(++tries < 1000, "completion %d is not reported as missed", i);
			usleep_range(2000, 3000);
		}
		kv_expect_wc(p.a, i, IB_WC_SEND);
	}
	KV_EQ(rearm(p.a), 0);
}

/* Firmware hears late of what was polled, and that must cost the CQ no room. */
KV_CASE(cq_stays_full)
{
	struct kv_end *owner = kv_end_open(target, NULL);
	u32 depth = owner->cq->cqe, total = 3 * depth;
	struct kv_end *from = kv_end_open(target, NULL);
	struct kv_end *to = kv_end_open(target, &(struct kv_config){
		.depth = depth,
		.cq_of = owner,
	});

	kv_connect(from, to);
	for (u32 i = 0; i < total + depth; i++) {
		if (i >= depth)
			kv_expect_wc(to, i - depth, IB_WC_RECV);
		if (i >= total)
			continue;
		KV_OK(kv_try_recv(to, i, 0, 0));
		KV_OK(kv_try_send(from, i, 0, 0));
		kv_expect_wc(from, i, IB_WC_SEND);
	}
}

KV_CASE(srq_limit_event)
{
	struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .srq = true });
	struct ib_srq_attr attr = { .srq_limit = 3 };

	for (int i = 0; i < 5; i++)
		KV_OK(kv_try_recv(p.b, i, 0, 8));
	KV_OK(ib_modify_srq(p.b->srq, &attr, IB_SRQ_LIMIT));
	memset(&attr, 0, sizeof(attr));
	KV_OK(ib_query_srq(p.b->srq, &attr));
	KV_EQ(attr.srq_limit, 3);
	KV_EQ(attr.max_wr, p.b->srq_depth);
	for (int i = 0; i < 4; i++)
		KV_OK(kv_try_send(p.a, i, 0, 8));
	kv_expect_event(p.b, IB_EVENT_SRQ_LIMIT_REACHED);
}
