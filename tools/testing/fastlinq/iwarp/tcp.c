// SPDX-License-Identifier: GPL-2.0
#include "iwarp/tcp.h"

#define INITIAL_RTO	NSEC_PER_SEC
#define MIN_RTO		(50 * NSEC_PER_MSEC)
#define MAX_RTO		(2 * NSEC_PER_SEC)
#define TIME_WAIT	(4 * NSEC_PER_SEC)
#define DEFAULT_MSS	536
#define MAX_CWND	(1024U << 10)
#define SEND_AHEAD	(64U << 10)
#define DUPLICATE_ACKS	3
#define SEGMENTS_AN_ACK	8
#define MAX_EARLY	1024

/* One outgoing segment. The SYN and the FIN are records too. */
struct record {
	STAILQ_ENTRY(record) link;
	u64 start;
	u64 end;
	u8 flags;
	u16 len;
	u8 data[];
};

/* A segment that arrived behind a gap. */
struct early {
	TAILQ_ENTRY(early) link;
	u32 seq;
	bool fin;
	u32 len;
	u8 data[];
};

TAILQ_HEAD(early_list, early);

/* Positions count from the SYN, and never wrap. */
struct sender {
	STAILQ_HEAD(, record) records;	/* all that are not acknowledged */
	struct record *next;		/* to be sent; NULL if there is none */
	u32 isn;
	u64 acked;
	u64 sent;
	u64 queued;
	bool shut;
	u8 scale;
	u32 window;
	u32 window_seq;			/* of the segment that gave the window */
	u32 cwnd;
	u32 ssthresh;
	unsigned int duplicates;
	bool recovering;
	u64 recover;			/* what had been sent at the last loss */
	u64 srtt;
	u64 rttvar;
	u64 rto;
	u64 waiting_since;
	struct timer timer;		/* retransmits, or probes a closed window */
};

struct receiver {
	bool synchronized;
	bool closed;
	u32 next;
	u8 scale;
	u32 window;
	u32 advertised;
	u32 acked;
	u32 timestamp;
	unsigned int acks_owed;
	u8 *buffer;
	size_t size;
	size_t head;
	size_t tail;
	struct early_list early;	/* sorted */
	unsigned int early_count;
};

struct tcp_conn {
	LIST_ENTRY(tcp_conn) link;
	struct tcp_stack *stack;
	struct tcp_params params;
	struct work *owner;		/* NULL once released */
	enum tcp_status status;
	bool scaling;
	u16 max_record;
	struct sender tx;
	struct receiver rx;
	struct work output;
	struct timer linger;
};

static s32 seq_diff(u32 a, u32 b)
{
	return a - b;
}

static u32 clock_ms(void)
{
	return loop_now() / NSEC_PER_MSEC;
}

static bool failed(const struct tcp_conn *c)
{
	return c->status == TCP_WAS_RESET || c->status == TCP_TIMED_OUT;
}

static u32 hash_tuple(const struct tcp_tuple *tuple)
{
	const u8 *bytes = (const u8 *)tuple;
	u32 hash = 0;

	for (size_t i = 0; i < sizeof(*tuple); i += 4) {
		hash = (hash ^ get_be32(bytes + i)) * 0x9e3779b1;
		hash ^= hash >> 15;
	}
	return hash;
}

static struct tcp_conn *find(struct tcp_stack *stack, const struct tcp_tuple *tuple)
{
	struct tcp_conn *c;

	LIST_FOREACH(c, &stack->buckets[hash_tuple(tuple) % TCP_BUCKETS], link)
		if (!failed(c) && !memcmp(&c->params.path.tuple, tuple, sizeof(*tuple)))
			return c;
	return NULL;
}

static void drop_first_record(struct sender *tx)
{
	struct record *record = STAILQ_FIRST(&tx->records);

	STAILQ_REMOVE_HEAD(&tx->records, link);
	if (tx->next == record)
		tx->next = STAILQ_FIRST(&tx->records);
	free(record);
}

static void drop_early(struct receiver *rx, struct early *early)
{
	TAILQ_REMOVE(&rx->early, early, link);
	rx->early_count--;
	free(early);
}

static void destroy(struct tcp_conn *c)
{
	LIST_REMOVE(c, link);
	work_cancel(&c->output);
	timer_cancel(&c->tx.timer);
	timer_cancel(&c->linger);
	while (!STAILQ_EMPTY(&c->tx.records))
		drop_first_record(&c->tx);
	while (!TAILQ_EMPTY(&c->rx.early))
		drop_early(&c->rx, TAILQ_FIRST(&c->rx.early));
	free(c->rx.buffer);
	free(c);
}

static void wake_owner(struct tcp_conn *c)
{
	if (c->owner)
		work_schedule(c->owner);
}

static void fail(struct tcp_conn *c, enum tcp_status status)
{
	c->status = status;
	work_cancel(&c->output);
	timer_cancel(&c->tx.timer);
	if (c->owner)
		work_schedule(c->owner);
	else
		destroy(c);
}

static u32 buffer_room(const struct receiver *rx)
{
	size_t capacity = (0xffffU << rx->scale) + TCP_RX_RESERVE;

	return capacity - (rx->tail - rx->head);
}

static u32 offered_window(const struct receiver *rx)
{
	return min(rx->window, buffer_room(rx));
}

static void send_segment(struct tcp_conn *c, u64 position, u8 flags, const u8 *data, size_t len)
{
	struct receiver *rx = &c->rx;
	struct tcp_segment seg = {
		.seq = c->tx.isn + position,
		.ack = rx->next,
		.flags = flags | (rx->synchronized ? TCP_ACK : 0),
		.window = offered_window(rx) >> rx->scale,
		.has_timestamp = c->params.timestamps,
		.timestamp = clock_ms(),
		.echo = rx->timestamp,
		.payload = data,
		.len = len,
	};
	u8 frame[FRAME_MAX];

	if (flags & TCP_SYN) {
		seg.window = min(offered_window(rx), 0xffff);
		seg.mss = c->params.mss;
		seg.has_scale = c->scaling;
		seg.scale = rx->scale;
	}
	rx->advertised = offered_window(rx);
	rx->acked = rx->next;
	rx->acks_owed = 0;
	c->stack->transmit(c->stack, c->params.counter_id, frame,
			   tcp_build_frame(frame, &c->params.path, &seg));
}

static void send_ack(struct tcp_conn *c)
{
	send_segment(c, c->tx.sent, 0, NULL, 0);
}

static void send_record(struct tcp_conn *c, const struct record *record)
{
	send_segment(c, record->start, record->flags, record->data, record->len);
	c->tx.sent = max(c->tx.sent, record->end);
}

static void send_next(struct tcp_conn *c)
{
	send_record(c, c->tx.next);
	c->tx.next = STAILQ_NEXT(c->tx.next, link);
}

static bool may_send(const struct tcp_conn *c, const struct record *record)
{
	const struct sender *tx = &c->tx;
	/* Each duplicate ACK is a segment that has left the network. */
	u64 cwnd = tx->cwnd + (u64)tx->duplicates * c->max_record;

	if (c->status == TCP_OPENING)
		return record->flags & TCP_SYN;
	return !record->len || record->end - tx->acked <= min(cwnd, tx->window);
}

static void output(struct work *work)
{
	struct tcp_conn *c = container_of(work, struct tcp_conn, output);
	struct sender *tx = &c->tx;
	bool had_room = tcp_has_room(c);

	while (tx->next && may_send(c, tx->next) && c->stack->ready(c->stack, work))
		send_next(c);
	if (c->rx.acks_owed)
		send_ack(c);
	if (!had_room && tcp_has_room(c))
		wake_owner(c);
}

static void queue_record(struct tcp_conn *c, u8 flags, const u8 *data, size_t len)
{
	struct record *record = xrealloc(NULL, sizeof(*record) + len);
	struct sender *tx = &c->tx;

	record->start = tx->queued;
	tx->queued += len ? len : 1;
	record->end = tx->queued;
	record->flags = flags;
	record->len = len;
	if (len)
		memcpy(record->data, data, len);

	if (STAILQ_EMPTY(&tx->records)) {
		tx->waiting_since = loop_now();
		timer_arm(&tx->timer, tx->rto);
	}
	STAILQ_INSERT_TAIL(&tx->records, record, link);
	if (!tx->next)
		tx->next = record;
	work_schedule(&c->output);
}

static void note_loss(struct tcp_conn *c, bool fast)
{
	struct sender *tx = &c->tx;

	tx->ssthresh = max((tx->sent - tx->acked) / 2, 2 * c->max_record);
	tx->cwnd = fast ? tx->ssthresh : c->max_record;
	tx->recovering = fast;
	tx->recover = tx->sent;
	c->stack->retransmitting(c->stack, fast);
}

static void send_timeout(struct timer *timer)
{
	struct tcp_conn *c = container_of(timer, struct tcp_conn, tx.timer);
	struct sender *tx = &c->tx;

	if (loop_now() - tx->waiting_since >= c->params.patience) {
		send_segment(c, tx->sent, TCP_RST, NULL, 0);
		fail(c, TCP_TIMED_OUT);
		return;
	}
	tx->rto = min(2 * tx->rto, MAX_RTO);
	timer_arm(timer, tx->rto);

	tx->next = STAILQ_FIRST(&tx->records);
	tx->duplicates = 0;
	if (tx->next->len && !tx->window) {
		/* An old sequence number makes the peer repeat its window. */
		send_segment(c, tx->acked - 1, 0, NULL, 0);
		return;
	}
	if (tx->sent > tx->acked && c->status != TCP_OPENING)
		note_loss(c, false);
	send_next(c);
}

static void linger_timeout(struct timer *timer)
{
	tcp_abort(container_of(timer, struct tcp_conn, linger));
}

static void synchronize(struct tcp_conn *c, const struct tcp_segment *syn)
{
	u16 mss = max(syn->mss ? syn->mss : DEFAULT_MSS, TCP_MIN_MSS);

	c->params.timestamps &= syn->has_timestamp;
	c->max_record = min(c->params.mss, mss) - (c->params.timestamps ? TCP_TIMESTAMP_SIZE : 0);
	c->scaling = syn->has_scale;
	if (!c->scaling) {
		c->rx.scale = 0;
		c->rx.window = 0xffff;
	}
	c->rx.synchronized = true;
	c->rx.next = syn->seq + 1;
	c->rx.acked = c->rx.next;
	c->rx.timestamp = syn->timestamp;
	c->tx.scale = syn->scale;
	c->tx.window = syn->window;
	c->tx.window_seq = syn->seq;
}

struct tcp_conn *tcp_open(struct tcp_stack *stack, const struct tcp_params *params,
			  const struct tcp_segment *syn, struct work *owner)
{
	struct tcp_conn *c = find(stack, &params->path.tuple);
	u32 hash = hash_tuple(&params->path.tuple);

	if (c && c->owner)
		return NULL;
	if (c)
		tcp_abort(c);

	c = xzalloc(sizeof(*c));
	c->stack = stack;
	c->params = *params;
	c->owner = owner;
	c->scaling = true;
	c->rx.scale = params->scale;
	c->rx.window = 0xffffU << params->scale;
	c->tx.isn = hash + loop_now() / 64 + stack->opened++;
	c->tx.cwnd = min(max(params->cwnd, params->mss), MAX_CWND);
	c->tx.ssthresh = MAX_CWND;
	c->tx.rto = INITIAL_RTO;
	STAILQ_INIT(&c->tx.records);
	TAILQ_INIT(&c->rx.early);
	work_init(&c->output, output);
	timer_init(&c->tx.timer, send_timeout);
	timer_init(&c->linger, linger_timeout);
	LIST_INSERT_HEAD(&stack->buckets[hash % TCP_BUCKETS], c, link);

	if (syn)
		synchronize(c, syn);
	queue_record(c, TCP_SYN, NULL, 0);
	return c;
}

void tcp_release(struct tcp_conn *c)
{
	if (c->status == TCP_OPENING || failed(c)) {
		tcp_abort(c);
		return;
	}
	c->owner = NULL;
	tcp_consume(c, c->rx.tail - c->rx.head);
	free(c->rx.buffer);
	c->rx.buffer = NULL;
	tcp_shutdown(c);
	timer_arm(&c->linger, c->status == TCP_FINISHED ? TIME_WAIT : c->params.patience);
}

void tcp_abort(struct tcp_conn *c)
{
	if (c->status == TCP_OPEN || (c->status == TCP_OPENING && c->rx.synchronized))
		send_segment(c, c->tx.sent, TCP_RST, NULL, 0);
	destroy(c);
}

void tcp_stack_clear(struct tcp_stack *stack)
{
	for (size_t i = 0; i < TCP_BUCKETS; i++)
		while (!LIST_EMPTY(&stack->buckets[i]))
			destroy(LIST_FIRST(&stack->buckets[i]));
}

/* RFC 6298, from the echoed timestamp if there is one. */
static void update_rto(struct tcp_conn *c, const struct tcp_segment *seg)
{
	struct sender *tx = &c->tx;
	u64 rtt = loop_now() - tx->waiting_since;

	if (c->params.timestamps && seg->has_timestamp)
		rtt = (u32)(clock_ms() - seg->echo) * NSEC_PER_MSEC;
	rtt = min(rtt, MAX_RTO);
	tx->rttvar = (3 * tx->rttvar + max(rtt, tx->srtt) - min(rtt, tx->srtt)) / 4;
	tx->srtt = (7 * tx->srtt + rtt) / 8;
	tx->rto = min(max(tx->srtt + 4 * tx->rttvar, MIN_RTO), MAX_RTO);
}

static void update_cwnd(struct tcp_conn *c, u64 bytes)
{
	struct sender *tx = &c->tx;

	tx->duplicates = 0;
	if (tx->recovering) {
		tx->recovering = tx->acked < tx->recover;
		if (tx->recovering)
			send_record(c, STAILQ_FIRST(&tx->records));
		return;
	}
	if (tx->cwnd >= tx->ssthresh)
		bytes = max(bytes * c->max_record / tx->cwnd, 1);
	tx->cwnd = min(tx->cwnd + bytes, MAX_CWND);
}

static void take_new_ack(struct tcp_conn *c, const struct tcp_segment *seg, u32 bytes)
{
	struct sender *tx = &c->tx;

	tx->acked += bytes;
	while (!STAILQ_EMPTY(&tx->records) && STAILQ_FIRST(&tx->records)->end <= tx->acked)
		drop_first_record(tx);
	if (c->status == TCP_OPENING)
		c->status = TCP_OPEN;

	update_rto(c, seg);
	update_cwnd(c, bytes);
	tx->waiting_since = loop_now();
	if (STAILQ_EMPTY(&tx->records))
		timer_cancel(&tx->timer);
	else
		timer_arm(&tx->timer, tx->rto);
	wake_owner(c);
}

static void take_duplicate_ack(struct tcp_conn *c)
{
	struct sender *tx = &c->tx;

	if (++tx->duplicates != DUPLICATE_ACKS || tx->recovering || tx->acked < tx->recover)
		return;
	note_loss(c, true);
	send_record(c, STAILQ_FIRST(&tx->records));
}

/* False if the segment acknowledges what was never sent. */
static bool take_ack(struct tcp_conn *c, const struct tcp_segment *seg)
{
	struct sender *tx = &c->tx;
	s32 bytes = seq_diff(seg->ack, tx->isn + tx->acked);
	u32 window = seg->flags & TCP_SYN ? seg->window : seg->window << tx->scale;
	bool same_window = window == tx->window;

	if (bytes > (s64)(tx->sent - tx->acked))
		return false;
	if (bytes < 0)
		return c->status != TCP_OPENING;

	if (bytes || seq_diff(seg->seq, tx->window_seq) >= 0) {
		tx->window = window;
		tx->window_seq = seg->seq;
	}
	if (bytes)
		take_new_ack(c, seg, bytes);
	else if (!window)
		tx->waiting_since = loop_now();	/* a peer may refuse data for ever */
	else if (same_window && !seg->len && !(seg->flags & TCP_FIN) && tx->sent > tx->acked)
		take_duplicate_ack(c);
	if (tx->next)
		work_schedule(&c->output);
	return c->status != TCP_OPENING;
}

static void store(struct receiver *rx, const u8 *data, size_t len)
{
	if (rx->tail + len > rx->size && rx->head) {
		memmove(rx->buffer, rx->buffer + rx->head, rx->tail - rx->head);
		rx->tail -= rx->head;
		rx->head = 0;
	}
	if (rx->tail + len > rx->size) {
		rx->size = 2 * (rx->tail + len);
		rx->buffer = xrealloc(rx->buffer, rx->size);
	}
	memcpy(rx->buffer + rx->tail, data, len);
	rx->tail += len;
}

/* Takes what is new in data that starts at or before the next byte expected. */
static void append(struct tcp_conn *c, u32 seq, const u8 *data, size_t len, bool fin)
{
	struct receiver *rx = &c->rx;
	u32 old = rx->next - seq;
	size_t fresh;

	if (rx->closed || old > len)
		return;
	fresh = min(len - old, buffer_room(rx));
	if (fresh && c->owner)
		store(rx, data + old, fresh);
	rx->closed = fin && old + fresh == len;
	rx->next += fresh + rx->closed;
	wake_owner(c);
}

static void keep_early(struct receiver *rx, const struct tcp_segment *seg)
{
	struct early *before, *early;

	TAILQ_FOREACH_REVERSE(before, &rx->early, early_list, link)
		if (seq_diff(before->seq, seg->seq) <= 0)
			break;
	if (rx->early_count == MAX_EARLY ||
	    (before && before->seq == seg->seq && before->len >= seg->len))
		return;

	early = xzalloc(sizeof(*early) + seg->len);
	early->seq = seg->seq;
	early->fin = seg->flags & TCP_FIN;
	early->len = seg->len;
	memcpy(early->data, seg->payload, seg->len);
	if (before)
		TAILQ_INSERT_AFTER(&rx->early, before, early, link);
	else
		TAILQ_INSERT_HEAD(&rx->early, early, link);
	rx->early_count++;
}

static void take_data(struct tcp_conn *c, const struct tcp_segment *seg)
{
	struct receiver *rx = &c->rx;
	bool in_order = seg->seq == rx->next && TAILQ_EMPTY(&rx->early);
	struct early *early;

	if (seq_diff(seg->seq, rx->next) > 0)
		keep_early(rx, seg);
	else
		append(c, seg->seq, seg->payload, seg->len, seg->flags & TCP_FIN);
	while ((early = TAILQ_FIRST(&rx->early)) && seq_diff(early->seq, rx->next) <= 0) {
		append(c, early->seq, early->data, early->len, early->fin);
		drop_early(rx, early);
	}

	/* In the ordinary case one ACK serves all that a turn of the loop brings. */
	if (in_order && ++rx->acks_owed < SEGMENTS_AN_ACK)
		work_schedule(&c->output);
	else
		send_ack(c);
}

static void input_unsynchronized(struct tcp_conn *c, const struct tcp_segment *seg)
{
	if (!(seg->flags & TCP_ACK))
		return;
	if (seg->ack != c->tx.isn + 1 || !c->tx.sent) {
		/* The peer still has an older connection on this tuple. */
		if (!(seg->flags & TCP_RST))
			send_segment(c, seg->ack - c->tx.isn, TCP_RST, NULL, 0);
	} else if (seg->flags & TCP_RST) {
		fail(c, TCP_WAS_RESET);
	} else if (seg->flags & TCP_SYN) {
		synchronize(c, seg);
		take_ack(c, seg);
		send_ack(c);
	}
}

/* Makes the peer see where we stand, after a segment that does not fit. */
static void restate(struct tcp_conn *c)
{
	if (c->status == TCP_OPENING)
		send_record(c, STAILQ_FIRST(&c->tx.records));
	else
		send_ack(c);
}

static void input_synchronized(struct tcp_conn *c, const struct tcp_segment *seg)
{
	struct receiver *rx = &c->rx;
	s64 ahead = seq_diff(seg->seq, rx->next);
	s64 length = seg->len + !!(seg->flags & TCP_FIN);
	bool fits = ahead <= buffer_room(rx) && (ahead >= 0 || ahead + length > 0);

	if (seg->flags & TCP_RST) {
		if (fits && c->status != TCP_FINISHED)
			fail(c, TCP_WAS_RESET);
		return;
	}
	if (!fits || (seg->flags & TCP_SYN)) {
		restate(c);
		return;
	}
	if (seg->has_timestamp && seq_diff(seg->seq, rx->acked) <= 0)
		rx->timestamp = seg->timestamp;
	if (!(seg->flags & TCP_ACK) || !take_ack(c, seg))
		return;
	if (length)
		take_data(c, seg);

	if (c->status == TCP_OPEN && rx->closed && c->tx.shut && c->tx.acked == c->tx.queued) {
		c->status = TCP_FINISHED;
		if (!c->owner)
			timer_arm(&c->linger, TIME_WAIT);
	}
}

bool tcp_input(struct tcp_stack *stack, const struct frame *frame)
{
	struct tcp_tuple tuple = tcp_frame_tuple(frame);
	struct tcp_conn *c = find(stack, &tuple);
	struct tcp_segment seg;

	if (!c)
		return false;
	if (!frame_ip_csum_ok(frame) || !frame_l4_csum_ok(frame) ||
	    !tcp_parse_segment(frame->data + frame->l4, frame->end - frame->l4, &seg))
		return true;

	stack->received(stack, c->params.counter_id, frame->len);
	if (!c->owner && (seg.flags & (TCP_SYN | TCP_ACK | TCP_RST)) == TCP_SYN &&
	    seg.seq + 1 != c->rx.next && c->rx.closed) {
		/* The peer has done with this connection and wants the tuple again. */
		destroy(c);
		return false;
	}
	if (c->rx.synchronized)
		input_synchronized(c, &seg);
	else
		input_unsynchronized(c, &seg);
	return true;
}

enum tcp_status tcp_status(const struct tcp_conn *c)
{
	return c->status;
}

bool tcp_peer_closed(const struct tcp_conn *c)
{
	return c->rx.closed;
}

void tcp_set_window(struct tcp_conn *c, u16 unscaled)
{
	c->rx.window = (u32)unscaled << c->rx.scale;
}

void tcp_set_counter(struct tcp_conn *c, u8 counter_id)
{
	c->params.counter_id = counter_id;
}

const u8 *tcp_peek(const struct tcp_conn *c, size_t *len)
{
	*len = c->rx.tail - c->rx.head;
	return *len ? c->rx.buffer + c->rx.head : NULL;
}

void tcp_consume(struct tcp_conn *c, size_t len)
{
	struct receiver *rx = &c->rx;

	rx->head += len;
	if (rx->head == rx->tail) {
		rx->head = 0;
		rx->tail = 0;
	}
	if (c->status == TCP_OPEN && rx->advertised < rx->window / 2 &&
	    offered_window(rx) >= rx->window / 2) {
		rx->acks_owed++;
		work_schedule(&c->output);
	}
}

size_t tcp_max_record(const struct tcp_conn *c)
{
	return c->max_record;
}

bool tcp_has_room(const struct tcp_conn *c)
{
	return c->tx.queued - c->tx.sent < SEND_AHEAD;
}

void tcp_send(struct tcp_conn *c, const u8 *data, size_t len)
{
	while (len && c->status == TCP_OPEN && !c->tx.shut) {
		size_t part = min(len, c->max_record);

		queue_record(c, TCP_PSH, data, part);
		data += part;
		len -= part;
	}
}

void tcp_shutdown(struct tcp_conn *c)
{
	if (c->status == TCP_OPEN && !c->tx.shut) {
		c->tx.shut = true;
		queue_record(c, TCP_FIN, NULL, 0);
	}
}

u64 tcp_queued(const struct tcp_conn *c)
{
	return c->tx.queued;
}

u64 tcp_acked(const struct tcp_conn *c)
{
	return c->tx.acked;
}
