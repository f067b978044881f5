// SPDX-License-Identifier: GPL-2.0
/* Resizing CQs. Growing one needs unproven=1, and a qed and a provider that can. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "qedr_harness.h"
#include "qedr_lib_resize.h"

/* Numbered messages, of which only the receives complete into the CQ under test */
struct stream {
	struct pair pair;
	struct ibv_cq *cq;
	uint64_t sent, taken;
};

static void stream_open(struct stream *stream)
{
	*stream = (struct stream){};
	end_open(&stream->pair.a, opt.device, &(struct end_config){ .depth = 64 });
	end_open(&stream->pair.b, opt.peer, &(struct end_config){ .depth = 3000, .cqe = 1 });
	connect_ends(&stream->pair.a, &stream->pair.b);
	stream->cq = stream->pair.b.cq;
}

static void stream_open_growing(struct stream *stream)
{
	if (!cqs_grow())
		skip("needs unproven=1, and a qed and a provider that can resize a CQ");
	stream_open(stream);
}

static void stream_send(struct stream *stream, unsigned int count)
{
	struct ibv_send_wr sends[32];

	while (count) {
		unsigned int batch = count < ARRAY_SIZE(sends) ? count : ARRAY_SIZE(sends);

		for (unsigned int i = 0; i < batch; i++, stream->sent++) {
			post_recv(&stream->pair.b, stream->sent, 0, 0);
			sends[i] = (struct ibv_send_wr){ .opcode = IBV_WR_SEND };
			sends[i].next = &sends[i + 1];
		}
		sends[batch - 1].next = NULL;
		sends[batch - 1].send_flags = IBV_SEND_SIGNALED;
		post_wr(&stream->pair.a, sends);
		expect_wc(&stream->pair.a, 0, IBV_WC_SEND);
		count -= batch;
	}
}

static void stream_take(struct stream *stream, unsigned int count)
{
	while (count--)
		expect_wc(&stream->pair.b, stream->taken++, IBV_WC_RECV);
}

static void stream_drain(struct stream *stream)
{
	stream_take(stream, stream->sent - stream->taken);
	expect_no_wc(&stream->pair.b);
}

/* Twice, which takes a doorbell with the right count, and goes round the ring. */
static void stream_fill(struct stream *stream)
{
	for (int i = 0; i < 2; i++) {
		stream_send(stream, stream->cq->cqe - (stream->sent - stream->taken));
		stream_drain(stream);
	}
}

TEST_F(qedr, resize_within_the_ring)
{
	struct stream stream;
	int size;

	stream_open(&stream);
	size = stream.cq->cqe;
	if (ibv_resize_cq(stream.cq, size) == EOPNOTSUPP)
		SKIP(return, "the provider has no ibv_resize_cq()");
	stream_send(&stream, 9);
	ASSERT_EQ(0, ibv_resize_cq(stream.cq, 10));
	ASSERT_EQ(0, ibv_resize_cq(stream.cq, size));
	ASSERT_EQ(EINVAL, ibv_resize_cq(stream.cq, 0));
	ASSERT_EQ(EINVAL, ibv_resize_cq(stream.cq, -1));
	ASSERT_EQ(EINVAL, ibv_resize_cq(stream.cq, device_limits().max_cqe + 1));
	ASSERT_EQ(size, stream.cq->cqe);
	stream_fill(&stream);
}

TEST_F(qedr, resize_needs_unproven)
{
	struct stream stream;
	int size;

	if (module_parameter("unproven"))
		SKIP(return, "qedr is loaded with unproven=1");
	stream_open(&stream);
	size = stream.cq->cqe;
	stream_send(&stream, 9);
	ASSERT_EQ(EOPNOTSUPP, ibv_resize_cq(stream.cq, size + 1));
	ASSERT_EQ(size, stream.cq->cqe);
	stream_drain(&stream);
}

/* The first resize finds the old ring wrapped, and the second the first's hand-over unfinished. */
TEST_F(qedr, resize_keeps_completions)
{
	struct stream stream;

	stream_open_growing(&stream);
	stream_fill(&stream);
	stream_send(&stream, 40);
	stream_take(&stream, 1);
	grow_cq(stream.cq);
	stream_send(&stream, 30);
	stream_take(&stream, 10);
	grow_cq(stream.cq);
	stream_fill(&stream);
}

TEST_F(qedr, resize_keeps_the_arm)
{
	struct stream stream;

	stream_open_growing(&stream);
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, ibv_req_notify_cq(stream.cq, 0));
		grow_cq(stream.cq);
		ASSERT_FALSE(wait_readable(stream.pair.b.channel->fd, 0));
		stream_send(&stream, 1);
		expect_cq_event(&stream.pair.b);
		stream_drain(&stream);
	}
	stream_fill(&stream);
}

/* Firmware does that for an entry on its own ring. */
TEST_F(qedr, resize_announces_old_entries)
{
	struct stream stream;

	stream_open_growing(&stream);
	stream_send(&stream, 1);
	grow_cq(stream.cq);
	ASSERT_EQ(0, ibv_req_notify_cq(stream.cq, 0));
	expect_cq_event(&stream.pair.b);
	stream_drain(&stream);
}

static atomic_uint resizes_due, resizes_done;

static void *resizer(void *cq)
{
	for (;;) {
		while (resizes_done == resizes_due)
			usleep(1000);
		grow_cq(cq);
		resizes_done++;
	}
	return NULL;
}

/* Each message is waited for by its event, so a lost event is a failure. */
TEST_F(qedr, resize_under_traffic)
{
	struct stream stream;
	pthread_t thread;

	stream_open_growing(&stream);
	if (opt.injector)
		inject("ramrod resize_cq stall ms=20 count=8");
	ASSERT_EQ(0, pthread_create(&thread, NULL, resizer, stream.cq));
	for (unsigned int round = 0; resizes_done < 8; round++) {
		struct ibv_wc wc;

		if (round % 8 == 7 && resizes_due == resizes_done)
			resizes_due++;
		ASSERT_EQ(0, ibv_req_notify_cq(stream.cq, 0));
		stream_send(&stream, 1);
		/* An arm that is repeated can give an event more. */
		for (;;) {
			expect_cq_event(&stream.pair.b);
			ASSERT_EQ(0, ibv_req_notify_cq(stream.cq, 0));
			if (ibv_poll_cq(stream.cq, 1, &wc))
				break;
		}
		ASSERT_EQ(IBV_WC_SUCCESS, wc.status);
		ASSERT_EQ(stream.taken++, wc.wr_id);
	}
	stream_drain(&stream);
}

TEST_F_NEEDS(qedr, resize_refused_by_firmware, INJECT)
{
	struct stream stream;
	long pinned;
	int size;

	stream_open_growing(&stream);
	size = stream.cq->cqe;
	pinned = pinned_kib();
	stream_send(&stream, 9);
	inject("ramrod resize_cq fail code=3");
	ASSERT_EQ(EIO, ibv_resize_cq(stream.cq, size + 1));
	ASSERT_EQ(size, stream.cq->cqe);
	ASSERT_EQ(pinned, pinned_kib());
	stream_fill(&stream);
	grow_cq(stream.cq);
	stream_fill(&stream);
}

static void expect_resize_refusal(struct stream *stream, int error, uint32_t cqe,
				  struct resize_request request, struct resize_reply *reply)
{
	long pinned = pinned_kib();

	ASSERT_EQ(error, resize_raw(stream->cq, cqe, request, reply));
	ASSERT_EQ(pinned, pinned_kib());
	stream_send(stream, 1);
	stream_drain(stream);
}

TEST_F(qedr, resize_bad_commands)
{
	uint64_t page = getpagesize(), ring = (uintptr_t)map_pages(2 * page);
	uint32_t fits = page / CQE_BYTES - 1;
	struct resize_reply reply;
	const struct {
		int error;
		uint32_t cqe;
		struct resize_request request;
	} cases[] = {
		{ EINVAL, 0, { .addr = ring, .len = page } },
		{ EINVAL, fits + 1, { .addr = ring, .len = page } },
		{ EINVAL, UINT32_MAX, { .addr = ring, .len = page } },
		{ EINVAL, fits, { .addr = ring + CQE_BYTES, .len = page } },
		{ EINVAL, fits, { .addr = ring, .len = page + CQE_BYTES } },
		{ EINVAL, fits, { .addr = ring, .len = 1ULL << 40 } },
		{ EFAULT, fits, { .addr = page, .len = page } },
		{ EOPNOTSUPP, fits, { .addr = ring, .len = page, .flags = 2 } },
		{ EOPNOTSUPP, fits, { .addr = ring, .len = page, .reserved = 1 } },
	};
	struct stream stream;
	void *read_only;

	need_kernel_resize();
	stream_open(&stream);
	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		step("case %d", i);
		expect_resize_refusal(&stream, cases[i].error, cases[i].cqe, cases[i].request,
				      &reply);
	}
	step("a reply that cannot be written");
	read_only = map_pages(page);
	ASSERT_EQ(0, mprotect(read_only, page, PROT_READ));
	expect_resize_refusal(&stream, EFAULT, fits,
			      (struct resize_request){ .addr = ring, .len = page }, read_only);
}

TEST_F(qedr, resize_onto_the_same_ring)
{
	uint64_t page = getpagesize(), ring = (uintptr_t)map_pages(2 * page);
	struct resize_request request = { .addr = ring, .len = page };
	struct resize_reply first, again;
	struct stream stream;

	need_kernel_resize();
	stream_open(&stream);
	ASSERT_EQ(0, ibv_req_notify_cq(stream.cq, 0));
	stream_send(&stream, 1);
	expect_cq_event(&stream.pair.b);
	ASSERT_EQ(0, resize_raw(stream.cq, 1, request, &first));
	ASSERT_EQ(1, first.produced);
	ASSERT_EQ(0, resize_raw(stream.cq, 1, request, &again));
	ASSERT_EQ(0, memcmp(&first, &again, sizeof(first)));
	request.len += page;
	ASSERT_EQ(EINVAL, resize_raw(stream.cq, 1, request, &again));
}

/* A ring may start where the present one ends, and end where that starts. */
TEST_F(qedr, resize_onto_a_neighbouring_ring)
{
	uint64_t page = getpagesize(), rings = (uintptr_t)map_pages(2 * page);
	struct resize_request request = { .len = page };
	struct resize_reply reply;
	struct stream stream;

	need_kernel_resize();
	stream_open(&stream);
	for (int i = 0; i < 3; i++) {
		step("move %d", i);
		request.addr = rings + i % 2 * page;
		ASSERT_EQ(0, resize_raw(stream.cq, 1, request, &reply));
	}
}

/* Firmware may be on either ring, so both stay pinned. This leaves the device dead. */
TEST_F_NEEDS(qedr, resize_never_answered, EXCLUSIVE | INJECT | LONG | KEEPS)
{
	struct stream stream;
	long pinned;

	stream_open_growing(&stream);
	stream_send(&stream, 9);
	pinned = pinned_kib();
	inject("ramrod resize_cq mute");
	ASSERT_EQ(ETIMEDOUT, ibv_resize_cq(stream.cq, 2000));
	ASSERT_GE(pinned_kib() - pinned, 2000 * CQE_BYTES / KIB);
	ASSERT_GE(device_usage().held_back, 2000 * CQE_BYTES);
	expect_async(stream.pair.b.context, IBV_EVENT_DEVICE_FATAL, NULL);
	stream_drain(&stream);
}
