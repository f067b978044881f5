// SPDX-License-Identifier: GPL-2.0
/*
 * One TCP connection against a peer that says anything. The input is a list of
 * steps: an action, a length, and a raw TCP segment whose sequence numbers count
 * from those of the SYNs.
 */
#include "iwarp/tcp.h"
#include "fake.h"
#include "fuzz.h"

#define PEER_ISN 0xffffff80

static const struct tcp_path peer_path = {
	.tuple = { { 192, 0, 2, 2 }, { 192, 0, 2, 1 }, 2, 1, 0, 4 },
};

static u32 our_isn;

static void transmit(struct tcp_stack *stack, u8 counter_id, const u8 *data, size_t len)
{
	struct tcp_segment seg;
	struct frame frame;

	if (!frame_parse(&frame, data, len) || !frame_l4_csum_ok(&frame) ||
	    !tcp_parse_segment(data + frame.l4, frame.end - frame.l4, &seg))
		abort();
	if (seg.flags & TCP_SYN)
		our_isn = seg.seq;
}

static void received(struct tcp_stack *stack, u8 counter_id, size_t len)
{
}

static bool ready(struct tcp_stack *stack, struct work *resume)
{
	return true;
}

static void retransmitting(struct tcp_stack *stack, bool fast)
{
}

static void woken(struct work *work)
{
}

static struct tcp_stack stack = { transmit, received, ready, retransmitting };

static void deliver(const u8 *raw, size_t len)
{
	struct tcp_segment seg;
	u8 data[FRAME_MAX];
	struct frame frame;

	if (!tcp_parse_segment(raw, len, &seg))
		return;
	seg.seq += PEER_ISN;
	seg.ack += our_isn;
	frame_parse(&frame, data, tcp_build_frame(data, &peer_path, &seg));
	tcp_input(&stack, &frame);
}

/* Returns the connection if it is still ours. */
static struct tcp_conn *act(struct tcp_conn *c, u8 action)
{
	static const u8 record[700];
	size_t unread;

	if (action & 0x01)
		tcp_send(c, record, sizeof(record));
	if ((action & 0x02) && tcp_peek(c, &unread))
		tcp_consume(c, unread);
	if ((action & 0x0c) == 0x04)
		tcp_shutdown(c);
	if (tcp_acked(c) > tcp_queued(c))
		abort();
	if ((action & 0x0c) != 0x08)
		return c;
	tcp_release(c);
	return NULL;
}

int fuzz_one(const u8 *data, size_t size)
{
	static const struct tcp_segment syn = { .seq = PEER_ISN, .flags = TCP_SYN, .window = 900 };
	static const struct tcp_params params = {
		.path.tuple = { { 192, 0, 2, 1 }, { 192, 0, 2, 2 }, 1, 2, 0, 4 },
		.mss = 1460,
		.scale = 1,
		.timestamps = true,
		.patience = 5 * NSEC_PER_SEC,
	};
	struct tcp_conn *c;
	struct work owner;

	work_init(&owner, woken);
	c = tcp_open(&stack, &params, size && data[0] & 0x80 ? &syn : NULL, &owner);
	fake_run();
	while (size >= 2) {
		size_t len = min(data[1], size - 2);

		deliver(data + 2, len);
		if (c)
			c = act(c, data[0]);
		fake_advance(NSEC_PER_MSEC << 2 * (data[0] >> 4 & 7));
		data += 2 + len;
		size -= 2 + len;
	}
	if (c)
		tcp_abort(c);
	/* A released connection has to end by itself. */
	fake_advance(10 * NSEC_PER_SEC);
	if (loop_next() != LOOP_IDLE)
		abort();
	return 0;
}
