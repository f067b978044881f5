// SPDX-License-Identifier: GPL-2.0
/* A responder's way out: acknowledgments and read data, sent in the order of the requests. */
#include "net/port.h"
#include "roce/roce_reply.h"

static bool takes_resource(const struct response *response)
{
	return response->op != ROCE_ACK && !response->replayed;
}

static void drop(struct replies *replies, struct response *response)
{
	replies->reads -= takes_resource(response);
	TAILQ_REMOVE(&replies->waiting, response, link);
	free(response);
}

void replies_clear(struct replies *replies)
{
	while (!TAILQ_EMPTY(&replies->waiting))
		drop(replies, TAILQ_FIRST(&replies->waiting));
	work_cancel(&replies->pump);
}

void replies_rewind(struct replies *replies, u32 psn)
{
	struct response *last;

	while ((last = TAILQ_LAST(&replies->waiting, response_list))) {
		u32 end = roce_psn_add(last->psn, packets_for(last->length, replies->half->mtu));

		if (roce_psn_diff(end, psn) <= 0)
			break;
		drop(replies, last);
	}
}

static void send_ack(const struct roce_half *half, const struct response *response)
{
	struct roce_packet pkt = half_packet(half, response->op, response->psn);
	u8 frame[ROCE_MAX_FRAME];

	pkt.syndrome = response->syndrome;
	pkt.msn = response->msn;
	pkt.original = response->original;
	half_send(half, &pkt, frame);
}

static void send_read_data(struct replies *replies, struct response *read)
{
	static const enum roce_op ops[2][2] = {
		{ ROCE_READ_FIRST, ROCE_READ_ONLY }, { ROCE_READ_MIDDLE, ROCE_READ_LAST },
	};
	const struct roce_half *half = replies->half;
	bool last = read->length <= half->mtu;
	struct roce_packet pkt = half_packet(half, ops[read->started][last], read->psn);
	u8 frame[ROCE_MAX_FRAME];

	pkt.syndrome = read->syndrome;
	pkt.msn = read->msn;
	pkt.length = min(read->length, half->mtu);

	/* The requester may have had the first answer after all, and given the key back. */
	if (read->replayed &&
	    !mr_allows(&read->user, read->rkey, read->va, pkt.length, MR_REMOTE_READ)) {
		drop(replies, read);
		return;
	}
	if (mr_read(&read->user, read->rkey, read->va, frame + roce_payload_offset(&pkt),
		    pkt.length, MR_REMOTE_READ)) {
		send_ack(half, &(struct response) { ROCE_ACK, pkt.psn, pkt.msn, ROCE_NAK_ACCESS });
		replies_clear(replies);
		replies->read_failed(replies);
		return;
	}
	half_send(half, &pkt, frame);

	read->started = true;
	read->psn = roce_psn_add(read->psn, 1);
	read->va += pkt.length;
	read->length -= pkt.length;
	if (last)
		drop(replies, read);
}

static void pump(struct work *work)
{
	struct replies *replies = container_of(work, struct replies, pump);
	unsigned int budget = ROCE_BURST;
	struct response *next;

	while ((next = TAILQ_FIRST(&replies->waiting))) {
		if (!budget--) {
			work_schedule(work);
			return;
		}
		if (next->op != ROCE_READ_FIRST) {
			send_ack(replies->half, next);
			drop(replies, next);
		} else if (port_ready(replies->half->a, work)) {
			send_read_data(replies, next);
		} else {
			return;
		}
	}
}

static bool is_plain_ack(const struct response *response)
{
	return response->op == ROCE_ACK && response->syndrome == ROCE_ACK_NO_CREDITS;
}

void replies_add(struct replies *replies, const struct response *response)
{
	struct response *last = TAILQ_LAST(&replies->waiting, response_list);
	struct response *copy = xmemdup(response, sizeof(*response));
	bool idle = !last;

	if (last && is_plain_ack(last) && is_plain_ack(response))
		drop(replies, last);
	replies->reads += takes_resource(copy);
	TAILQ_INSERT_TAIL(&replies->waiting, copy, link);
	if (idle)
		pump(&replies->pump);
}

void replies_init(struct replies *replies, const struct roce_half *half,
		  void (*read_failed)(struct replies *replies))
{
	replies->half = half;
	replies->read_failed = read_failed;
	TAILQ_INIT(&replies->waiting);
	work_init(&replies->pump, pump);
}
