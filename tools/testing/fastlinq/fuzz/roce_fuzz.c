// SPDX-License-Identifier: GPL-2.0
/*
 * A QP against a peer that says anything and a driver that posts anything. The
 * input is a list of steps. Violations are fine; crashes, leaks and hangs are not.
 */
#include "fuzz.h"
#include "rig.h"

#define MAX_STEPS 64
#define WINDOW_KEY 0x200

enum action {
	PACKET, POST, POST_DAMAGED, POST_RECV, WAIT, POLL, MODIFY, BIND, INVALIDATE, DEREGISTER,
	RESIZE, SWITCH, ACTIONS
};

struct step {
	u8 action, op, flags, syndrome;
	s8 psn;
	u8 byte;
	u16 length, total, offset;
};

/* The region, or one of two windows with one of two tags. */
static u32 some_key(u8 choice)
{
	return choice & 4 ? WINDOW_KEY + (choice & 2) * 0x80 + (choice & 1) : RIG_KEY;
}

static void send_packet(const struct step *step)
{
	struct roce_packet pkt = rig_packet(step->op % 32, step->psn);

	pkt.ack_request = step->flags & 1;
	pkt.rkey = some_key(step->byte) + (step->flags >> 7);
	pkt.syndrome = step->syndrome;
	pkt.length = step->length % (ROCE_MAX_MTU + 1);
	pkt.dma_length = step->total;
	pkt.va += step->offset;
	pkt.immediate = step->flags & 2 ? pkt.rkey : step->offset;
	rig_inject(&pkt);
}

static void post_request(const struct step *step, bool damaged)
{
	u32 length = step->flags & RIG_INLINE ? step->length % 257 : step->length;
	u8 *first = (u8 *)write_wr(far, step->op % 8, step->flags & 0x1f, step->offset, length);

	if (damaged)
		first[step->byte % 16] = step->syndrome;
	rig_ring_sq(far);
}

static void post_window_work(const struct step *step, u8 type, unsigned int elements)
{
	struct rdma_sq_bind_wqe wqe = {
		.addr = regpair_of(RIG_VA + step->offset + step->psn),
		.l_key = some_key(step->byte),
		.req_type = type,
		.flags = step->flags & 0x07,
		.bind_ctrl = step->flags >> 7,
		.access_ctrl = step->syndrome & 0x1f,
		.length_lo = (u32)step->length << step->total % 16,
		.parent_l_key = some_key(step->op),
	};

	rig_write_wqe(far, &wqe, elements);
	rig_ring_sq(far);
}

static void resize(const struct step *step)
{
	struct rig_ring ring;
	struct rdma_resize_cq_ramrod_data data = rig_describe_resize(far, 1 + step->op % 3,
								     step->flags & 1, &ring);

	/* The rest is the output's address, which must not lead into the test's own rings. */
	if (step->flags & 2)
		((u8 *)&data)[step->byte % 16] = step->syndrome;
	if (!rig_ramrod(far, RDMA_RAMROD_RESIZE_CQ, RIG_CQ, &data, sizeof(data)))
		far->cq = ring;
}

static void set_switch(u8 choice)
{
	static const char *const lines[] = {
		"set bind-elements 2", "set bind-key current", "set bind-empty accepted",
		"set window-lkey granted", "set window-after-qp unbound",
		"set parent-deregistration unbinds", "set resize-index continue",
		"set resize-doorbell continue", "set resize-arm kept", "set resize-reply indices",
		"set resize-refusal spends-toggle",
	};

	rig_control(lines[choice % ARRAY_SIZE(lines)]);
}

static void take_step(const struct step *step)
{
	struct roce_modify_qp_req_ramrod_data modify = {
		.flags = step->total, .fields = step->flags, .max_ord = step->op,
		.mtu = step->length,
	};

	switch (step->action % ACTIONS) {
	case PACKET:
		send_packet(step);
		break;
	case POST:
	case POST_DAMAGED:
		post_request(step, step->action % ACTIONS == POST_DAMAGED);
		break;
	case POST_RECV:
		rig_post_recv(far, step->offset, step->length, RIG_KEY + (step->flags >> 7));
		break;
	case WAIT:
		fake_advance(step->byte * NSEC_PER_MSEC);
		break;
	case POLL:
		rig_poll(far);
		rig_ring_cq(far, step->flags);
		break;
	case MODIFY:
		rig_ramrod(far, ROCE_RAMROD_MODIFY_QP, RIG_CID + step->byte % 2, &modify,
			   sizeof(modify));
		break;
	case BIND:
		post_window_work(step, RDMA_SQ_REQ_TYPE_BIND, step->flags & 0x40 ? 2 : 3);
		break;
	case INVALIDATE:
		post_window_work(step, RDMA_SQ_REQ_TYPE_LOCAL_INVALIDATE, 1);
		break;
	case DEREGISTER:
		rig_ramrod(far, RDMA_RAMROD_DEREGISTER_MR, FAKE_SPQ_CID,
			   &(u64) { some_key(step->byte) >> 8 }, sizeof(u64));
		break;
	case RESIZE:
		resize(step);
		break;
	case SWITCH:
		set_switch(step->byte);
		break;
	}
}

int fuzz_one(const u8 *data, size_t size)
{
	struct step step;

	rig_setup(NULL);
	rig_create_qp(far);
	rig_create_window(far, WINDOW_KEY, RIG_PD);
	rig_create_window(far, WINDOW_KEY + 0x100, RIG_PD);
	for (size_t i = 0; i < min(size / sizeof(step), MAX_STEPS); i++) {
		memcpy(&step, data + i * sizeof(step), sizeof(step));
		take_step(&step);
	}
	rig_teardown(NULL);
	return 0;
}
