// SPDX-License-Identifier: GPL-2.0
/*
 * An adapter against a peer that says anything in MPA, DDP and RDMAP. The first
 * byte chooses the side and the start-up frame. Then come chunks, each a length
 * and data: odd lengths are sent as they are, even ones as an FPDU with a good CRC.
 */
#include "fuzz.h"
#include "iwarp_rig.h"

#define PASSIVE		0x01
#define GOOD_STARTUP	0x02
#define RTR_SHIFT	2
#define CLOSE_EARLY	0x20
#define PEER_FIN	0x40

static struct peer peer;
static struct end *end;

static void start_up(u8 choice)
{
	struct mpa_limits limits = { 2, 2, true, choice >> RTR_SHIFT & 7 };
	u8 private_data[MPA_LIMITS_SIZE], out[MPA_STARTUP_HEADER + MPA_LIMITS_SIZE];
	struct mpa_startup frame = {
		.reply = !(choice & PASSIVE),
		.enhanced = true,
		.revision = 2,
		.private_len = sizeof(private_data),
		.private_data = private_data,
	};

	limits.peer_to_peer = limits.rtr;
	end->limits = limits;
	end->mode = MPA_NEGOTIATION_TYPE_ENHANCED;
	if (choice & PASSIVE) {
		peer_connect(&peer, end);
	} else {
		peer_accept(&peer, end);
		end_offer(end, false, "");
	}
	mpa_build_limits(private_data, &limits);
	if (choice & GOOD_STARTUP)
		peer_send(&peer, out, mpa_build_startup(out, &frame));
}

static void post_work(void)
{
	struct sg_entry sink = { end->buffer, 40, END_KEY };

	end_receive(end, 0, 100);
	end_receive(end, 0, 10);
	end_rdma(end, RDMA_SQ_REQ_TYPE_RDMA_RD, 0, sink, 0, 1);
	end_send(end, 0, 0, 10, 0);
}

static void play_driver(u8 choice)
{
	struct event_ring_entry entry;

	peer_listen(&peer);
	while (end_next_event(end, &entry)) {
		if (entry.fw_return_code)
			continue;
		if (entry.opcode == ASYNC(CONNECT_COMPLETE)) {
			end->mode = end->mem->output.mpa_handshake_mode;
			end_offer(end, true, "");
		} else if (entry.opcode == ASYNC(ENHANCED_MPA_REPLY_ARRIVED)) {
			end_send_rtr(end);
		} else if (entry.opcode == ASYNC(MPA_HANDSHAKE_COMPLETE)) {
			post_work();
			if (choice & CLOSE_EARLY)
				end_modify(end, IWARP_MODIFY_QP_STATE_CLOSING);
		}
	}
}

/* The peer must not reach the rings and page lists, as it would through END_KEY. */
static void confine_key(void)
{
	struct rdma_deregister_tid_ramrod_data old = { .itid = END_KEY >> 8 };
	struct rdma_register_tid_ramrod_data mr = {
		.itid = END_KEY >> 8,
		.flags = HSI_PUT(RDMA_REGISTER_TID_RAMROD_DATA_LOCAL_READ, 1) |
			 HSI_PUT(RDMA_REGISTER_TID_RAMROD_DATA_LOCAL_WRITE, 1) |
			 HSI_PUT(RDMA_REGISTER_TID_RAMROD_DATA_REMOTE_READ, 1) |
			 HSI_PUT(RDMA_REGISTER_TID_RAMROD_DATA_REMOTE_WRITE, 1),
		.length_lo = 2 * HSI_PAGE_SIZE,
	};
	u64 first;

	mr.pbl_base = regpair_of(fake_ring(end->f, 2, &first));
	end_ramrod(end, RDMA_RAMROD_DEREGISTER_MR, 0, &old, sizeof(old));
	end_ramrod(end, RDMA_RAMROD_REGISTER_MR, 0, &mr, sizeof(mr));
	end->buffer = 0;
}

int fuzz_one(const u8 *data, size_t size)
{
	u8 choice = size ? data[0] : 0;

	if (!end) {
		end = end_create();
		confine_key();
		command("set application-errors allowed");
	}
	start_up(choice);
	for (size_t at = 1; at < size; at += 1 + data[at] / 2) {
		size_t len = min(data[at] / 2, size - at - 1);

		play_driver(choice);
		if (data[at] & 1)
			peer_send(&peer, data + at + 1, len);
		else
			peer_fpdu(&peer, data + at + 1, len);
	}
	if (choice & PEER_FIN)
		peer_segment(&peer, TCP_FIN | TCP_ACK, NULL, 0);
	play_driver(choice);
	fake_advance(NSEC_PER_SEC);

	end_renew(end);
	fake_advance(40 * NSEC_PER_SEC);
	/* Nothing that a peer says is the driver's fault, or may leave anything behind. */
	if (report_unexpected() || !LIST_EMPTY(&end->f->a->iwarp->conns) ||
	    loop_next() != LOOP_IDLE)
		abort();
	return 0;
}
