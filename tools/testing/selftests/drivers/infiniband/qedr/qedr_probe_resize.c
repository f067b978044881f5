// SPDX-License-Identifier: GPL-2.0
/*
 * What firmware does when it moves a CQ to another ring. These send the command
 * themselves and read the ring, so any provider will do.
 */
#include "qedr_harness.h"
#include "qedr_lib_resize.h"
#include "qedr_probe.h"

/* No CQE has these flags. */
#define NO_CQE		0xfe
#define CQE_FLAGS	30

struct probed_cq {
	struct pair pair;
	unsigned int written;	/* at first: more than the old ring, less than the new */
	unsigned int entries;	/* of each new ring */
	uint8_t *ring;
};

/* Only @pair.b completes into the CQ, one entry for each message. */
static void probed_cq_open(struct probed_cq *cq)
{
	struct pair *p = &cq->pair;

	need_kernel_resize();
	pair_open(p, NULL);
	/* A provider may keep up to a page of entries to itself. */
	cq->written = p->b.cq->cqe + getpagesize() / CQE_BYTES + 6;
	cq->entries = 8 * getpagesize() / CQE_BYTES;
	for (unsigned int i = 0; i < cq->written; i++)
		exchange(&p->a, &p->b, 0);
}

static struct resize_reply probed_cq_move(struct probed_cq *cq)
{
	size_t bytes = (size_t)cq->entries * CQE_BYTES;
	struct resize_request request = { .addr = (uintptr_t)map_pages(bytes), .len = bytes };
	struct resize_reply reply;

	cq->ring = memset((void *)(uintptr_t)request.addr, NO_CQE, bytes);
	ASSERT_EQ(0, resize_raw(cq->pair.b.cq, cq->entries - 1, request, &reply));
	return reply;
}

static uint8_t flags_at(const struct probed_cq *cq, unsigned int index)
{
	return __atomic_load_n(&cq->ring[index * CQE_BYTES + CQE_FLAGS], __ATOMIC_ACQUIRE);
}

/* Has firmware write the new ring's first entry, and returns where that is. */
static unsigned int probed_cq_write(struct probed_cq *cq)
{
	long long start = now_ms();

	post_recv(&cq->pair.b, 1, 0, 0);
	post_send(&cq->pair.a, 2, 0, 0);
	expect_wc(&cq->pair.a, 2, IBV_WC_SEND);
	do {
		for (unsigned int i = 0; i < cq->entries; i++)
			if (flags_at(cq, i) != NO_CQE)
				return i;
	} while (keep_waiting(start));
	FAIL("nothing was written to the new ring");
}

/* Where does the first entry go, and in which phase? */
TEST_F(qedr, resize_index)
{
	struct probed_cq cq;
	unsigned int index;

	probed_cq_open(&cq);
	probed_cq_move(&cq);
	index = probed_cq_write(&cq);
	note("after %u entries, the next went to %u of %u, with flags %#x", cq.written, index,
	     cq.entries, flags_at(&cq, index));
	ASSERT_EQ(1, flags_at(&cq, index) & 1);
	ASSERT_TRUE(!index || index == cq.written);
	conclude("resize-index", index ? "continue" : "zero");
}

/* Does firmware still count an entry of the old ring as waiting for a doorbell? */
TEST_F(qedr, resize_doorbell)
{
	struct resize_reply reply;
	struct probed_cq cq;

	probed_cq_open(&cq);
	/* This doorbell covers all that was polled, and the event tells of one more. */
	ASSERT_EQ(0, ibv_req_notify_cq(cq.pair.b.cq, 0));
	post_recv(&cq.pair.b, 1, 0, 0);
	post_send(&cq.pair.a, 2, 0, 0);
	expect_cq_event(&cq.pair.b);

	probed_cq_move(&cq);
	reply = probed_cq_move(&cq);
	note("the second move reports consumer %u and producer %u", reply.consumed, reply.produced);
	if (reply.produced == reply.consumed) {
		conclude("resize-doorbell", "restart");
		return;
	}
	ASSERT_EQ(1, (reply.produced - reply.consumed) % cq.entries);
	conclude("resize-doorbell", "continue");
}

TEST_F(qedr, resize_arm)
{
	struct probed_cq cq;

	probed_cq_open(&cq);
	ASSERT_EQ(0, ibv_req_notify_cq(cq.pair.b.cq, 0));
	probed_cq_move(&cq);
	probed_cq_write(&cq);
	conclude("resize-arm", wait_readable(cq.pair.b.channel->fd, PATIENCE_MS) ? "kept" : "lost");
}

TEST_F(qedr, resize_reply)
{
	struct resize_reply reply;
	struct probed_cq cq;

	probed_cq_open(&cq);
	reply = probed_cq_move(&cq);
	note("after %u entries, the producer is %u", cq.written, reply.produced);
	ASSERT_LE(reply.produced, cq.written);
	conclude("resize-reply", reply.produced == cq.written ? "counts" : "indices");
}
