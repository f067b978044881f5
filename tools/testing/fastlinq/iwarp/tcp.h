/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The offload engine's TCP: NewReno with timestamps and window scaling. It sends
 * records, each in a segment of its own, as MPA wants. It never calls its owner:
 * it schedules the owner's work, which then looks at the connection.
 */
#ifndef FASTLINQ_TCP_H
#define FASTLINQ_TCP_H

#include "iwarp/tcp_segment.h"
#include "lib/loop.h"

#define TCP_BUCKETS	16384
#define TCP_MIN_MSS	128
/* Room beyond the window, for a message that the owner can only take whole. */
#define TCP_RX_RESERVE	(68U << 10)

struct tcp_conn;

struct tcp_stack {
	void (*transmit)(struct tcp_stack *stack, u8 counter_id, const u8 *frame, size_t len);
	void (*received)(struct tcp_stack *stack, u8 counter_id, size_t len);
	/* As port_ready(). */
	bool (*ready)(struct tcp_stack *stack, struct work *resume);
	void (*retransmitting)(struct tcp_stack *stack, bool fast);

	u32 opened;
	LIST_HEAD(, tcp_conn) buckets[TCP_BUCKETS];
};

struct tcp_params {
	struct tcp_path path;
	u16 mss;		/* TCP_MIN_MSS to TCP_MAX_MSS */
	u8 scale;
	bool timestamps;
	u8 counter_id;		/* for the stack's callbacks */
	u32 cwnd;
	u64 patience;		/* nanoseconds without an answer until it gives up */
};

enum tcp_status {
	TCP_OPENING,
	TCP_OPEN,		/* until both directions are closed */
	TCP_FINISHED,
	TCP_WAS_RESET,
	TCP_TIMED_OUT,
};

/* Answers @syn, or connects if that is NULL. NULL if the tuple is in use. */
struct tcp_conn *tcp_open(struct tcp_stack *stack, const struct tcp_params *params,
			  const struct tcp_segment *syn, struct work *owner);
/* Each of these ends the ownership. The first sends what is queued and a FIN. */
void tcp_release(struct tcp_conn *c);
void tcp_abort(struct tcp_conn *c);
/* Forgets every connection without a word to its peer or owner. */
void tcp_stack_clear(struct tcp_stack *stack);

/* Takes a TCP frame. False if it belongs to no connection. */
bool tcp_input(struct tcp_stack *stack, const struct frame *frame);

enum tcp_status tcp_status(const struct tcp_conn *c);
/* The peer's FIN has come; unread data may still stand before it. */
bool tcp_peer_closed(const struct tcp_conn *c);
void tcp_set_window(struct tcp_conn *c, u16 unscaled);
void tcp_set_counter(struct tcp_conn *c, u8 counter_id);

/* Received data stays readable whatever the status. */
const u8 *tcp_peek(const struct tcp_conn *c, size_t *len);
void tcp_consume(struct tcp_conn *c, size_t len);

size_t tcp_max_record(const struct tcp_conn *c);
/* Advice for bulk data; tcp_send() always queues. */
bool tcp_has_room(const struct tcp_conn *c);
void tcp_send(struct tcp_conn *c, const u8 *data, size_t len);
void tcp_shutdown(struct tcp_conn *c);
/* Positions in the outgoing stream: the end of what is queued, and of what arrived. */
u64 tcp_queued(const struct tcp_conn *c);
u64 tcp_acked(const struct tcp_conn *c);

#endif
