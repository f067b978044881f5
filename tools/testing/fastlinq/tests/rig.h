/* SPDX-License-Identifier: GPL-2.0 */
/* A small driver for the unit tests: two RoCE adapters, each with one CQ, MR and QP. */
#ifndef FASTLINQ_RIG_H
#define FASTLINQ_RIG_H

#include "roce/roce_packet.h"
#include "fake.h"

#define RIG_BUFFER	(9U << 20)
#define RIG_VA		0x7f0000000123ULL
#define RIG_KEY		0x1a5
#define RIG_PD		3
#define RIG_DPI		1
#define RIG_CQ		5
#define RIG_CID		8
#define RIG_QPN		(0xff0000 + RIG_CID)
#define RIG_XRC_SRQ	2
#define RIG_PLAIN_SRQ	16
#define RIG_CNQ_BLOCK	5
#define RIG_CNQ_INDEX	3
#define RIG_CQ_HANDLE	0xc0c0c0c000000001ULL
#define RIG_CQE_HANDLE	0xa0a0a0a000000002ULL
#define RIG_QP_HANDLE	0xb0b0b0b000000003ULL
#define RIG_CQ_SLOTS	128
#define RIG_WQ_ELEMENTS	1024

/* Flags of a WQE. */
#define RIG_SIGNAL	0x01
#define RIG_FENCE	0x02
#define RIG_SOLICIT	0x08
#define RIG_INLINE	0x10

/* Flags of REGISTER_MR. */
#define RIG_TWO_LEVEL	0x0020
#define RIG_ALL_ACCESS	0x1f00
#define RIG_BINDABLE	0x2000

struct rig_ring {
	u64 pbl, base;
	u32 elements;
	u16 wqes;
};

struct rig_end {
	struct fake *f;
	u8 *buffer;		/* RIG_BUFFER bytes at RIG_VA under RIG_KEY */
	u64 buffer_addr;
	struct rig_ring cnq, cq, sq, rq;
	u8 last_size;
	u64 srq_producers;
	/* What rig_connect() sends; a test may change them first. */
	struct roce_create_qp_resp_ramrod_data resp;
	struct roce_create_qp_req_ramrod_data req;
};

struct rig_wr {
	u8 type, flags;
	u32 offset, length;	/* in the buffer */
	u32 lkey, rkey;		/* 0 stands for RIG_KEY */
	u32 remote_offset;
	u32 immediate, xrc_srq;
	u64 compare, swap_add;
	unsigned int split;	/* into this many SGEs, if not one */
};

/* The ends of the connection, from rig_setup() to rig_teardown(). */
extern struct rig_end *const near, *const far;

/* cmocka fixtures. The teardown fails after any violation that was not expected. */
int rig_setup(void **state);
int rig_teardown(void **state);
#define rig_test(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)

int rig_ramrod(struct rig_end *end, u8 cmd, u32 cid, const void *data, size_t len);
/* For a ramrod that has no CID of its own, and must succeed. */
void rig_command(struct rig_end *end, u8 cmd, const void *data, size_t len);
void rig_create_qp(struct rig_end *end);
void rig_connect(void);
void rig_to_error(struct rig_end *end);
/* Makes the receive ring an SRQ's; the QP is not created yet. */
void rig_use_srq(struct rig_end *end, bool xrc);
/* A region over the buffer, whose page list is returned in the result. */
struct rdma_register_tid_ramrod_data rig_describe_mr(struct rig_end *end, u32 key,
						     unsigned int page_shift, u32 length);

void rig_create_window(struct rig_end *end, u32 key, u16 pd);
/* A RESIZE_CQ to a new ring, which is returned in @ring. */
struct rdma_resize_cq_ramrod_data rig_describe_resize(struct rig_end *end, unsigned int pages,
						      bool toggle, struct rig_ring *ring);

/* Writes a WQE without ringing, and returns its first element. */
struct rdma_sq_send_wqe_1st *rig_write_wqe(struct rig_end *end, const void *elements,
					   unsigned int count);
struct rdma_sq_send_wqe_1st *rig_write_wr(struct rig_end *end, struct rig_wr wr);
void rig_ring_sq(struct rig_end *end);
void rig_post(struct rig_end *end, struct rig_wr wr);
/* The same, from the members of a rig_wr. */
#define write_wr(end, ...) rig_write_wr(end, (struct rig_wr) { __VA_ARGS__ })
#define post(end, ...) rig_post(end, (struct rig_wr) { __VA_ARGS__ })
void rig_post_recv(struct rig_end *end, u32 offset, u32 length, u32 key);
void rig_post_srq(struct rig_end *end, u32 offset, u32 length, u64 wr_id);

/* The next CQE, or NULL. Only rig_ring_cq() tells the adapter. */
const union rdma_cqe *rig_poll(struct rig_end *end);
void rig_ring_cq(struct rig_end *end, u8 arm_flags);
unsigned int rig_notifications(struct rig_end *end);

/* These take the next CQE or event and assert what it is. */
void rig_expect_sent(struct rig_end *end, u16 count, u8 status);
const struct rdma_cqe_responder *rig_expect_received(struct rig_end *end, u32 length, u8 status);
void rig_expect_event(struct rig_end *end, u8 opcode, u64 data);
/* No CQE and no event is waiting. */
void rig_expect_quiet(struct rig_end *end);

/* Runs a control line, which must succeed. */
const char *rig_control(const char *line);
void rig_fill(u8 *data, size_t len, unsigned int seed);
/* Takes the oldest frame off the tap and parses it. The packet lasts until the next call. */
bool rig_capture(struct roce_packet *pkt);
/* A packet to the far end as the near end would address it, and the way to send it. */
struct roce_packet rig_packet(enum roce_op op, u32 psn);
void rig_inject(const struct roce_packet *pkt);

#define expect_violation(name, ...) do {		\
	const char *_name = (name);			\
	unsigned int _before = report_count(_name);	\
							\
	report_expect(_name, true);			\
	__VA_ARGS__;					\
	assert_true(report_count(_name) > _before);	\
	report_expect(_name, false);			\
} while (0)

#endif
