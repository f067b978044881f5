// SPDX-License-Identifier: GPL-2.0
/* Completion notification queues: rings of CQ handles, one for each interrupt vector. */
#include "chip/grc.h"
#include "chip/igu.h"
#include "core/chain.h"
#include "core/share.h"
#include "core/trace.h"
#include "rdma/cnq.h"

struct notification {
	u64 handle;
	u64 due;

	STAILQ_ENTRY(notification) link;
};

struct cnq {
	struct adapter *a;
	struct chain ring;
	u16 sb;
	u8 sb_index;
	u16 zone;
	u16 producer;

	STAILQ_HEAD(, notification) waiting;
	struct work room;
	struct timer delay;
};

static bool cnq_full(const struct cnq *cnq)
{
	u16 used = cnq->producer - grc_get16(cnq->a, CNQ_CONSUMER(cnq->zone));

	if (used > chain_slots(&cnq->ring))
		violation(cnq->a, "cnq-consumer", "zone %u: the consumer is %u behind a ring of %u",
			  cnq->zone, used, chain_slots(&cnq->ring));
	return used >= min(chain_slots(&cnq->ring), 0xffffU);
}

static void cnq_deliver(struct cnq *cnq)
{
	struct notification *next;

	while ((next = STAILQ_FIRST(&cnq->waiting))) {
		if (next->due > loop_now()) {
			timer_arm(&cnq->delay, next->due - loop_now());
			return;
		}
		if (cnq_full(cnq)) {
			grc_wait(cnq->a, &cnq->room);
			return;
		}
		trace(cnq->a, "cnq", "entry", "zone=%u cq_handle=" TRACE_HANDLE, cnq->zone,
		      next->handle);
		chain_push(cnq->a, &cnq->ring, &next->handle);
		sb_update(cnq->a, cnq->sb, cnq->sb_index, ++cnq->producer);
		cnq->a->rdma->vectors_raised |= BIT(sb_vector(cnq->a, cnq->sb));
		STAILQ_REMOVE_HEAD(&cnq->waiting, link);
		free(next);
	}
}

static void cnq_has_room(struct work *work)
{
	cnq_deliver(container_of(work, struct cnq, room));
}

static void cnq_delay_over(struct timer *timer)
{
	cnq_deliver(container_of(timer, struct cnq, delay));
}

void cnq_post(struct cnq *cnq, u64 handle, u64 delay_ns)
{
	struct notification *entry;

	if (!cnq)
		return;
	entry = xzalloc(sizeof(*entry));
	entry->handle = handle;
	entry->due = loop_now() + delay_ns;
	STAILQ_INSERT_TAIL(&cnq->waiting, entry, link);
	cnq->a->rdma->notifications++;
	cnq_deliver(cnq);
}

struct cnq *cnq_find(struct adapter *a, unsigned int id)
{
	unsigned int index = id - a->rdma->first_cnq;

	return index < a->rdma->cnq_count ? &a->rdma->cnqs[index] : NULL;
}

static bool cnq_start(struct adapter *a, struct cnq *cnq, const struct rdma_cnq_params *params)
{
	if (params->queue_zone_num >= MAX_NUM_L2_QUEUES_K2) {
		violation(a, "cnq-zone", "there is no queue zone %u", params->queue_zone_num);
		return false;
	}
	if (!share_check(a, SHARE_QUEUE_ZONES, params->queue_zone_num) ||
	    !sb_check(a, params->sb_num, params->sb_index) ||
	    !chain_init(a, &cnq->ring, regpair_get(params->pbl_base_addr), params->num_pbl_pages,
			sizeof(struct rdma_cnqe), "CNQ"))
		return false;

	cnq->a = a;
	cnq->sb = params->sb_num;
	cnq->sb_index = params->sb_index;
	cnq->zone = params->queue_zone_num;
	STAILQ_INIT(&cnq->waiting);
	work_init(&cnq->room, cnq_has_room);
	timer_init(&cnq->delay, cnq_delay_over);
	grc_set(a, CNQ_CONSUMER(cnq->zone), 0);
	return true;
}

bool cnq_start_all(struct adapter *a, const struct rdma_init_func_ramrod_data *data)
{
	unsigned int count = data->params_header.num_cnqs;
	struct rdma *rdma = a->rdma;

	if (!count || count > ARRAY_SIZE(data->cnq_params)) {
		violation(a, "cnq-count", "FUNC_INIT asks for %u CNQs", count);
		return false;
	}
	rdma->first_cnq = data->params_header.cnq_start_offset;
	if (!share_check(a, SHARE_CNQS, rdma->first_cnq) ||
	    !share_check(a, SHARE_CNQS, rdma->first_cnq + count - 1))
		return false;
	rdma->cnqs = xzalloc(count * sizeof(*rdma->cnqs));
	for (unsigned int i = 0; i < count; i++, rdma->cnq_count++) {
		if (!cnq_start(a, &rdma->cnqs[i], &data->cnq_params[i])) {
			cnq_stop_all(a);
			return false;
		}
	}
	return true;
}

void cnq_stop_all(struct adapter *a)
{
	struct rdma *rdma = a->rdma;

	while (rdma->cnq_count) {
		struct cnq *cnq = &rdma->cnqs[--rdma->cnq_count];
		struct notification *entry;

		work_cancel(&cnq->room);
		timer_cancel(&cnq->delay);
		while ((entry = STAILQ_FIRST(&cnq->waiting))) {
			STAILQ_REMOVE_HEAD(&cnq->waiting, link);
			free(entry);
		}
	}
	free(rdma->cnqs);
	rdma->cnqs = NULL;
}
