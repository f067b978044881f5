// SPDX-License-Identifier: GPL-2.0
#include "chip/grc.h"
#include "chip/igu.h"
#include "core/adapter.h"
#include "core/chain.h"
#include "core/share.h"
#include "lib/fifo.h"
#include "net/eth.h"
#include "net/parser.h"

#define PRODUCERS(queue) (MSTORM_RAM + 0x1f8 + 4 * (queue))
#define DISCARD_STATS(id) (MSTORM_RAM + 0x3d20 + 0x80 * (id))
#define RECEIVE_STATS(id) (USTORM_RAM + 0x8960 + 0x40 * (id))

/* An emulated guest refills its ring far more slowly than the model empties it. */
#define BACKLOG_FRAMES 4096
#define MTU_OVERHEAD (ETH_HLEN + 2 * VLAN_HLEN)

struct eth_rxq {
	struct adapter *a;
	u16 id;
	u16 sb;
	u8 sb_index;
	u8 stats_id;
	u16 buffer_size;
	struct linked_chain buffers;
	struct chain cqes;
	u16 completed;
	struct fifo backlog;
	struct work resume_work;
};

static void complete(struct eth_rxq *rxq, const union eth_rx_cqe *cqe)
{
	chain_push(rxq->a, &rxq->cqes, cqe);
	sb_update(rxq->a, rxq->sb, rxq->sb_index, ++rxq->completed);
}

/* False if the driver must post buffers first. */
static bool place(struct eth_rxq *rxq, const struct frame *frame)
{
	bool strip = frame->tagged && rxq->a->eth->vport.strip_vlan;
	size_t len = frame->len - (strip ? VLAN_HLEN : 0);
	unsigned int count = DIV_ROUND_UP(len, rxq->buffer_size);
	struct eth_rx_prod_data producers;
	struct adapter *a = rxq->a;
	const u8 *data = frame->data;
	union eth_rx_cqe cqe = {};
	u8 untagged[FRAME_MAX];

	memcpy(&producers, grc_at(a, PRODUCERS(rxq->id)), sizeof(producers));
	if (producers.cqe_prod == rxq->completed ||
	    !linked_chain_has(&rxq->buffers, producers.bd_prod, count))
		return false;

	if (strip) {
		frame_copy_untagged(frame, untagged);
		data = untagged;
	}
	for (size_t done = 0; done < len; done += rxq->buffer_size) {
		struct eth_rx_bd bd;

		if (linked_chain_pop(a, &rxq->buffers, &bd))
			dma_write(a, regpair_get(bd.addr), data + done,
				  min(len - done, rxq->buffer_size), "an Ethernet buffer");
	}

	cqe.fast_path_regular = (struct eth_fast_path_rx_reg_cqe){
		.type = ETH_RX_CQE_TYPE_REGULAR,
		.pkt_len = len,
		.pars_flags = parser_flags(frame),
		.vlan_tag = strip ? frame->vlan : 0,
		.len_on_first_bd = min(len, rxq->buffer_size),
		.bd_num = count,
	};
	eth_count(a, RECEIVE_STATS(rxq->stats_id), data, frame->len);
	complete(rxq, &cqe);
	return true;
}

static void resume(struct work *work)
{
	struct eth_rxq *rxq = container_of(work, struct eth_rxq, resume_work);

	while (rxq->backlog.first) {
		struct frame frame;

		frame_parse(&frame, rxq->backlog.first->data, rxq->backlog.first->len);
		if (!place(rxq, &frame)) {
			grc_wait(rxq->a, work);
			return;
		}
		free(fifo_take(&rxq->backlog));
	}
}

/* RSS is not modelled: the lowest queue takes every frame. */
static struct eth_rxq *choose_queue(const struct adapter *a)
{
	for (unsigned int id = share_first(a, SHARE_QUEUE_ZONES); id < ETH_QUEUES; id++)
		if (a->eth->rxqs[id])
			return a->eth->rxqs[id];
	return NULL;
}

void eth_receive(struct adapter *a, const struct frame *frame)
{
	struct eth_rxq *rxq = choose_queue(a);
	struct eth *eth = a->eth;

	if (!rxq || !eth_accepts(a, frame)) {
		eth->filtered++;
	} else if (frame->len > eth->vport.mtu + MTU_OVERHEAD ||
		   frame->len > ETH_RX_MAX_BUFF_PER_PKT * rxq->buffer_size) {
		eth->too_big++;
		grc_count(a, DISCARD_STATS(rxq->stats_id) +
			  offsetof(struct eth_mstorm_per_queue_stat, packet_too_big_discard), 1);
	} else if (rxq->backlog.count == BACKLOG_FRAMES) {
		eth->no_buffer++;
		grc_count(a, DISCARD_STATS(rxq->stats_id) +
			  offsetof(struct eth_mstorm_per_queue_stat, no_buff_discard), 1);
	} else if (rxq->backlog.first || !place(rxq, frame)) {
		fifo_add(&rxq->backlog, frame->data, frame->len);
		grc_wait(a, &rxq->resume_work);
	}
}

int eth_rx_start(struct adapter *a, const struct ramrod *ramrod)
{
	const struct rx_queue_start_ramrod_data *data = ramrod->data;
	struct eth_rxq *rxq;
	struct chain cqes;

	if (data->rx_queue_id >= ETH_QUEUES || a->eth->rxqs[data->rx_queue_id] ||
	    !data->bd_max_bytes) {
		violation(a, "eth-queue", "receive queue %u cannot start with %u-byte buffers",
			  data->rx_queue_id, data->bd_max_bytes);
		return RAMROD_FAILED;
	}
	if (!share_check(a, SHARE_QUEUE_ZONES, data->rx_queue_id) ||
	    !share_check(a, SHARE_VPORTS, data->stats_counter_id) ||
	    !eth_check_vport(a, data->vport_id) || !sb_check(a, data->sb_id, data->sb_index) ||
	    !chain_init(a, &cqes, regpair_get(data->cqe_pbl_addr), data->num_of_pbl_pages,
			sizeof(union eth_rx_cqe), "an Ethernet completion ring"))
		return RAMROD_FAILED;

	rxq = xzalloc(sizeof(*rxq));
	*rxq = (struct eth_rxq){
		.a = a,
		.id = data->rx_queue_id,
		.sb = data->sb_id,
		.sb_index = data->sb_index,
		.stats_id = data->stats_counter_id,
		.buffer_size = data->bd_max_bytes,
		.buffers.page = regpair_get(data->bd_base),
		.buffers.elem_size = sizeof(struct eth_rx_bd),
		.buffers.what = "an Ethernet receive ring",
		.cqes = cqes,
	};
	work_init(&rxq->resume_work, resume);
	a->eth->rxqs[rxq->id] = rxq;
	return 0;
}

/* Sourced: the driver chooses the ring on which such a ramrod completes. */
static int finish(struct adapter *a, const struct ramrod *ramrod, u16 id, bool on_own_ring,
		  bool on_event_queue)
{
	struct eth_rxq *rxq = id < ETH_QUEUES ? a->eth->rxqs[id] : NULL;
	union eth_rx_cqe cqe = { .slow_path = {
		.type = ETH_RX_CQE_TYPE_SLOW_PATH,
		.ramrod_cmd_id = ramrod->cmd,
		.echo = ramrod->echo,
	} };

	if (!rxq) {
		violation(a, "eth-queue", "receive queue %u is not running", id);
		return RAMROD_FAILED;
	}
	if (on_own_ring && !ramrod->muted)
		complete(rxq, &cqe);
	return on_event_queue ? 0 : RAMROD_DEFERRED;
}

int eth_rx_update(struct adapter *a, const struct ramrod *ramrod)
{
	const struct rx_queue_update_ramrod_data *data = ramrod->data;

	return finish(a, ramrod, data->rx_queue_id, data->complete_cqe_flg,
		      data->complete_event_flg);
}

int eth_rx_stop(struct adapter *a, const struct ramrod *ramrod)
{
	const struct rx_queue_stop_ramrod_data *data = ramrod->data;
	int code = finish(a, ramrod, data->rx_queue_id, data->complete_cqe_flg,
			  data->complete_event_flg);

	if (code != RAMROD_FAILED)
		eth_rx_free(a->eth, data->rx_queue_id);
	return code;
}

void eth_rx_free(struct eth *eth, unsigned int id)
{
	struct eth_rxq *rxq = eth->rxqs[id];

	if (!rxq)
		return;
	work_cancel(&rxq->resume_work);
	fifo_clear(&rxq->backlog);
	free(rxq);
	eth->rxqs[id] = NULL;
}
