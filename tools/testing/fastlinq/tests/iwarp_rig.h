/* SPDX-License-Identifier: GPL-2.0 */
/* A small iWARP driver for a fake adapter, and a peer that sends what a test tells it to. */
#ifndef FASTLINQ_IWARP_RIG_H
#define FASTLINQ_IWARP_RIG_H

#include "iwarp/iwarp.h"
#include "test.h"

#define END_QP		0x300
#define END_TCP_CID	0x190
#define END_PORT	7174
#define END_KEY		0x100		/* all memory, all rights */
#define END_LOCAL_KEY	0x200		/* all memory, remote rights only by a window */
#define END_FAST_KEY	0x301		/* for fast registration */
#define END_BUFFER_SIZE	(4U << 20)

#define ASYNC(name)	IWARP_EVENT_TYPE_ASYNC_##name
#define EXCEPTION(name)	IWARP_EXCEPTION_DETECTED_##name
#define FAILURE(name)	IWARP_CONN_ERROR_##name

struct end_memory {
	u8 incoming[MPA_MAX_PRIVATE];
	u8 outgoing[MPA_MAX_PRIVATE];
	struct iwarp_eqe_data_tcp_async_completion output;
	struct rdma_srq_producers srq;
	u8 syn[TCP_MAX_HEADER];
};

/* One adapter with one QP. A test may change the first group before it connects. */
struct end {
	struct mpa_limits limits;
	u8 mode;
	u8 ip_version;
	u16 vlan;

	struct fake *f;
	u64 memory, buffer, shared, sq, rq, cq;
	struct end_memory *mem;
	u8 *data;		/* the buffer */
	bool uses_srq;
	u16 sq_posted, rq_posted;
	u32 sq_elements, rq_elements, cqes;
	u8 last_size;
};

struct end *end_create(void);
void end_destroy(struct end *e);
void end_create_qp(struct end *e, bool with_srq);
void end_destroy_qp(struct end *e);
int end_ramrod(struct end *e, u8 cmd, u32 cid, const void *data, size_t len);
void end_modify(struct end *e, u16 state);

/* @host is the other end's adapter number, from which its addresses follow. */
struct iwarp_tcp_offload_ramrod_data end_tcp_ramrod(struct end *e, u8 host, bool passive);
struct iwarp_mpa_offload_ramrod_data end_mpa_ramrod(struct end *e, bool passive, const char *text);
void end_connect(struct end *e, u8 host);
/* Offloads the next SYN on the wire. */
void end_take_syn(struct end *e, u8 host);
void end_offer(struct end *e, bool passive, const char *text);
void end_reject(struct end *e, const char *text);
void end_send_rtr(struct end *e);

/* A test's two ends, adapters 1 and 2. An unexpected violation fails it. */
extern struct end *client, *server;
#define ENDS_TEST(name) cmocka_unit_test_setup_teardown(name, ends_setup, ends_teardown)
int ends_setup(void **state);
int ends_teardown(void **state);
/* Up to the request event, and up to the end of the handshake. */
void ends_request(void);
void ends_establish(void);
/* Aborts whatever is going on, and gives both ends a new QP. */
void ends_renew(void);
void end_renew(struct end *e);

/* Fills in the common members, and rings. */
void end_post(struct end *e, u8 type, u8 flags, void *wqe, size_t size);
void end_send(struct end *e, u8 flags, u32 offset, u32 len, u32 invalidate);
void end_rdma(struct end *e, u8 type, u8 flags, struct sg_entry local, u64 remote, u32 rkey);
void end_receive(struct end *e, u32 offset, u32 len);
const union rdma_cqe *end_poll(struct end *e);

bool end_next_event(struct end *e, struct event_ring_entry *entry);
void expect_event(struct end *e, u8 opcode, u8 code);
void expect_cleaned(struct end *e, u16 cid);
void expect_silence(struct end *e);
void expect_sq_cqe(struct end *e, u16 count, u8 status);
const struct rdma_cqe_responder *expect_rq_cqe(struct end *e, u8 status);
/* An exception, and then the error state. */
void expect_breakdown(struct end *e, u8 exception);
void command(const char *line);

/* The scripted peer is host 9, on IPv4. */
#define PEER_HOST 9

struct peer {
	struct tcp_path path;
	u32 seq, ack;
	u8 flags;		/* of all the segments that it has got */
	u8 stream[4096];	/* what it has got, as far as that fits */
	size_t len, taken;
};

/* Up to the end of TCP's handshake, with the peer or the adapter connecting. */
void peer_connect(struct peer *p, struct end *e);
void peer_accept(struct peer *p, struct end *e);
void peer_segment(struct peer *p, u8 flags, const void *data, size_t len);
void peer_send(struct peer *p, const void *data, size_t len);
void peer_fpdu(struct peer *p, const void *ulpdu, size_t len);
void peer_message(struct peer *p, struct ddp_segment seg);
/* Takes in and acknowledges what the adapter has sent. */
void peer_listen(struct peer *p);
struct mpa_startup peer_next_startup(struct peer *p);
bool peer_next_message(struct peer *p, struct ddp_segment *seg);

#endif
