// SPDX-License-Identifier: GPL-2.0
/*
 * A QP against a peer that says anything and a driver that posts anything. The
 * input is a list of steps. Violations are fine; crashes, leaks and hangs are not.
 */
#include "fuzz.h"
#include "rig.h"

#define MAX_STEPS 64

enum action { PACKET, POST, POST_DAMAGED, POST_RECV, WAIT, POLL, MODIFY, ACTIONS };

struct step {
	u8 action, op, flags, syndrome;
	s8 psn;
	u8 byte;
	u16 length, total, offset;
};

static void send_packet(const struct step *step)
{
	struct roce_packet pkt = rig_packet(step->op % 32, step->psn);

	pkt.ack_request = step->flags & 1;
	pkt.rkey += step->flags >> 7;
	pkt.syndrome = step->syndrome;
	pkt.length = step->length % (ROCE_MAX_MTU + 1);
	pkt.dma_length = step->total;
	pkt.va += step->offset;
	pkt.immediate = step->offset;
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
	}
}

int fuzz_one(const u8 *data, size_t size)
{
	struct step step;

	rig_setup(NULL);
	rig_create_qp(far);
	for (size_t i = 0; i < min(size / sizeof(step), MAX_STEPS); i++) {
		memcpy(&step, data + i * sizeof(step), sizeof(step));
		take_step(&step);
	}
	rig_teardown(NULL);
	return 0;
}
