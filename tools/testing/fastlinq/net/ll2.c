// SPDX-License-Identifier: GPL-2.0
#include "chip/doorbell.h"
#include "chip/grc.h"
#include "chip/igu.h"
#include "core/adapter.h"
#include "core/chain.h"
#include "core/engine.h"
#include "core/share.h"
#include "core/trace.h"
#include "lib/fifo.h"
#include "net/eth.h"
#include "net/ll2.h"
#include "net/parser.h"
#include "net/port.h"

#define RAM_PRODUCER(queue) (TSTORM_RAM + 0x20 + 4 * (queue))
#define DISCARD_STATS(queue) (TSTORM_RAM + 0x5688 + 0x10 * (queue))
#define RECEIVE_STATS(queue) (USTORM_RAM + 0xc210 + 0x30 * (queue))
#define SEND_STATS(id) (PSTORM_RAM + 0xb108 + 0x38 * (id))

#define LL2_CONNECTIONS 8
#define BACKLOG_PACKETS 4096
#define ICRC_SIZE 4
#define MTU_OVERHEAD (ETH_HLEN + 2 * VLAN_HLEN)
#define TRACED_BYTES 128

/* What both directions have. A ring that is not running has no adapter. */
struct ll2_ring {
	struct adapter *a;
	u32 cid;
	bool gsi;
	u16 sb;
	u8 sb_index;
	struct chain chain;	/* completions, or transmit descriptors */
	u16 producer;
	u16 done;
	struct work work;
};

struct ll2_rx {
	struct ll2_ring ring;
	u8 id;
	u16 mtu;
	bool strip_vlan;
	struct linked_chain buffers;
	struct fifo backlog;	/* each noted with its CQE */
};

struct ll2_tx {
	struct ll2_ring ring;
	bool counted;
	u8 stats_id;
};

struct ll2 {
	struct ll2_rx rx[LL2_CONNECTIONS];
	struct ll2_tx tx[LL2_CONNECTIONS];
	bool held;
	u64 received, sent, discarded;
};

enum { EMPTY_WAIT, EMPTY_DROP };
static int when_empty;

static void publish(struct ll2_ring *ring)
{
	if (ring->a && !ring->a->ll2->held)
		sb_update(ring->a, ring->sb, ring->sb_index, ring->done);
}

/* Sourced: the lower queues keep their producer in RAM, and the others ring for it. */
static u16 rx_producer(const struct ll2_rx *rx)
{
	if (rx->id < MAX_NUM_LL2_RX_RAM_QUEUES)
		return grc_get16(rx->ring.a, RAM_PRODUCER(rx->id));
	return rx->ring.producer;
}

static void place(struct ll2_rx *rx, struct fifo_entry *packet)
{
	union core_rx_cqe_union *cqe = (void *)packet->note;
	struct core_rx_bd_with_buff_len bd;
	struct adapter *a = rx->ring.a;
	size_t len;

	linked_chain_pop(a, &rx->buffers, &bd);
	len = min(packet->len, bd.buff_length);
	dma_write(a, regpair_get(bd.addr), packet->data, len, "an LL2 buffer");

	/* Assumed: a buffer that is too short takes what fits. */
	if (rx->ring.gsi)
		cqe->rx_cqe_gsi.data_length_error = len < packet->len;
	else
		cqe->rx_cqe_fp.packet_length = len;
	chain_push(a, &rx->ring.chain, cqe);

	trace_begin(a, "ll2", "receive");
	trace_add("queue=%u buffer_length=%u", rx->id, bd.buff_length);
	trace_struct("", rx->ring.gsi ? LAYOUT(core_rx_gsi_offload_cqe) :
					LAYOUT(core_rx_fast_path_cqe), cqe);
	trace_end();

	a->ll2->received++;
	rx->ring.done++;
	publish(&rx->ring);
}

static void drain_backlog(struct work *work)
{
	struct ll2_rx *rx = container_of(work, struct ll2_rx, ring.work);

	while (rx->backlog.first && linked_chain_has(&rx->buffers, rx_producer(rx), 1)) {
		struct fifo_entry *packet = fifo_take(&rx->backlog);

		place(rx, packet);
		free(packet);
	}
	if (rx->backlog.first)
		grc_wait(rx->ring.a, work);
}

static void discard(struct ll2_rx *rx, size_t counter)
{
	rx->ring.a->ll2->discarded++;
	grc_count(rx->ring.a, DISCARD_STATS(rx->id) + counter, 1);
}

static void receive(struct ll2_rx *rx, const struct frame *frame, const u8 *data, size_t len,
		    const union core_rx_cqe_union *cqe)
{
	if (frame->len > rx->mtu + MTU_OVERHEAD) {
		discard(rx, offsetof(struct core_ll2_tstorm_per_queue_stat,
				     packet_too_big_discard));
	} else if (rx->backlog.count == BACKLOG_PACKETS ||
		   (when_empty == EMPTY_DROP &&
		    !linked_chain_has(&rx->buffers, rx_producer(rx), 1))) {
		discard(rx, offsetof(struct core_ll2_tstorm_per_queue_stat, no_buff_discard));
	} else {
		eth_count(rx->ring.a, RECEIVE_STATS(rx->id), frame->data, frame->len);
		memcpy(fifo_add(&rx->backlog, data, len)->note, cqe, sizeof(*cqe));
		drain_backlog(&rx->ring.work);
	}
}

static struct ll2_rx *rx_by_id(struct adapter *a, unsigned int id)
{
	for (struct ll2_rx *rx = a->ll2->rx; rx < a->ll2->rx + LL2_CONNECTIONS; rx++)
		if (rx->ring.a && rx->id == id)
			return rx;
	return NULL;
}

bool ll2_deliver(struct adapter *a, unsigned int queue_id, const struct frame *frame)
{
	struct ll2_rx *rx = rx_by_id(a, queue_id);
	union core_rx_cqe_union cqe = { .rx_cqe_fp = {
		.type = CORE_RX_CQE_TYPE_REGULAR,
		.parse_flags = parser_flags(frame),
		.vlan = frame->vlan,
	} };
	u8 untagged[FRAME_MAX];

	if (!rx || rx->ring.gsi)
		return false;
	if (rx->strip_vlan)
		receive(rx, frame, untagged, frame_copy_untagged(frame, untagged), &cqe);
	else
		receive(rx, frame, frame->data, frame->len, &cqe);
	return true;
}

bool ll2_deliver_gsi(struct adapter *a, const struct frame *frame, const u8 *mad, size_t len,
		     u32 src_qp)
{
	size_t header = frame->ip_version == 4 ? IPV4_HLEN : GSI_GRH_SIZE;
	union core_rx_cqe_union cqe = { .rx_cqe_gsi = {
		.type = CORE_RX_CQE_TYPE_GSI_OFFLOAD,
		.parse_flags = parser_flags(frame),
		.data_length = len,	/* Sourced: the buffer begins with a GRH, uncounted. */
		.vlan = frame->vlan,
		.src_mac_addrhi = get_be32(frame->data + ETH_ALEN),
		.src_mac_addrlo = get_be16(frame->data + ETH_ALEN + 4),
		.qp_id = 1,
		.src_qp = src_qp,
	} };
	u8 data[GSI_GRH_SIZE + FRAME_MAX];

	for (struct ll2_rx *rx = a->ll2->rx; rx < a->ll2->rx + LL2_CONNECTIONS; rx++) {
		if (!rx->ring.a || !rx->ring.gsi)
			continue;
		memset(data, 0, GSI_GRH_SIZE);
		memcpy(data + GSI_GRH_SIZE - header, frame->data + frame->l3, header);
		memcpy(data + GSI_GRH_SIZE, mad, len);
		receive(rx, frame, data, GSI_GRH_SIZE + len, &cqe);
		return true;
	}
	return false;
}

static void ll2_rx_doorbell(struct adapter *a, u32 cid, u16 producer)
{
	for (struct ll2_rx *rx = a->ll2->rx; rx < a->ll2->rx + LL2_CONNECTIONS; rx++) {
		if (rx->ring.a && rx->ring.cid == cid) {
			if (!doorbell_is_stale(a, producer, rx->ring.producer))
				rx->ring.producer = producer;
			work_schedule(&rx->ring.work);
			return;
		}
	}
	violation(a, "doorbell-cid", "CID %#x has no LL2 receive queue", cid);
}

/* Consumes one packet's descriptors. Returns its length, or 0 if it is bad. */
static size_t gather(struct ll2_ring *ring, struct core_tx_bd *first, u8 *data, size_t room)
{
	u16 posted = ring->producer - ring->done;
	struct adapter *a = ring->a;
	bool good = chain_read(a, &ring->chain, ring->chain.next, first);
	u32 count = HSI_GET(first->bd_data.as_bitfield, CORE_TX_BD_DATA_NBDS);
	size_t len = 0;

	if (good && (!HSI_GET(first->bd_data.as_bitfield, CORE_TX_BD_DATA_START_BD) || !count ||
		     count > min(posted, CORE_LL2_TX_MAX_BDS_PER_PACKET))) {
		violation(a, "ll2-tx", "a packet with flags %#x, and %u descriptors posted",
			  first->bd_data.as_bitfield, posted);
		good = false;
	}

	for (u32 i = 0, last = good ? count : 1; i < last; i++) {
		struct core_tx_bd bd;

		ring->done++;
		good &= chain_pop(a, &ring->chain, &bd);
		if (good && bd.nbytes > room - len) {
			violation(a, "ll2-tx", "a packet of more than %zu bytes", room);
			good = false;
		}
		good = good && dma_read(a, regpair_get(bd.addr), data + len, bd.nbytes,
					"an LL2 buffer");
		len += bd.nbytes;
	}
	if (good && len < ETH_HLEN) {
		violation(a, "ll2-tx", "a packet of %zu bytes", len);
		good = false;
	}
	return good ? len : 0;
}

static void send_gsi(struct adapter *a, u8 *data, size_t len, bool loop_back)
{
	const struct engine *engine;
	struct frame frame;

	/* Sourced: the driver's lengths already count the ICRC. */
	memset(data + len, 0, ICRC_SIZE);
	frame_parse(&frame, data, len + ICRC_SIZE);
	frame_set_ip_csum(&frame, data);

	for (size_t cursor = 0; (engine = engine_next(a, &cursor));) {
		if (engine->gsi_transmit) {
			engine->gsi_transmit(a, data, len, loop_back);
			return;
		}
	}
	violation(a, "ll2-tx", "a GSI packet on an adapter without RoCE");
}

static void send_plain(struct adapter *a, u16 flags, u8 *data, size_t len, bool loop_back)
{
	struct frame frame;

	frame_parse(&frame, data, len);
	if (HSI_GET(flags, CORE_TX_BD_DATA_IP_CSUM))
		frame_set_ip_csum(&frame, data);
	if (HSI_GET(flags, CORE_TX_BD_DATA_L4_CSUM))
		frame_set_l4_csum(&frame, data);

	/* Sourced: qed loops back a SYN that no listener wants, for the network stack. */
	if (loop_back)
		eth_receive(a, &frame);
	else
		port_send_raw(a, data, len);
}

static void send_packet(struct ll2_tx *tx)
{
	struct adapter *a = tx->ring.a;
	struct core_tx_bd first;
	u8 data[FRAME_MAX];
	size_t len = gather(&tx->ring, &first, data, sizeof(data) - VLAN_HLEN - ICRC_SIZE);
	u32 destination = HSI_GET(first.bitfield1, CORE_TX_BD_TX_DST);
	u16 flags = first.bd_data.as_bitfield;

	if (!len)
		return;
	trace_begin(a, "ll2", "send");
	trace_add("cid=%#x length=%zu", tx->ring.cid, len);
	trace_struct("", LAYOUT(core_tx_bd), &first);
	trace_bytes("header", data, min(first.nbytes, TRACED_BYTES));
	trace_end();

	if (destination != CORE_TX_DEST_NW && destination != CORE_TX_DEST_LB)
		return;
	if (HSI_GET(flags, CORE_TX_BD_DATA_VLAN_INSERTION))
		len = frame_insert_vlan(data, len, first.nw_vlan_or_lb_echo);
	a->ll2->sent++;
	if (tx->counted)
		eth_count(a, SEND_STATS(tx->stats_id), data, len);

	if (tx->ring.gsi)
		send_gsi(a, data, len, destination == CORE_TX_DEST_LB);
	else
		send_plain(a, flags, data, len, destination == CORE_TX_DEST_LB);
}

static void send_posted(struct work *work)
{
	struct ll2_tx *tx = container_of(work, struct ll2_tx, ring.work);
	u16 before = tx->ring.done;

	while (tx->ring.done != tx->ring.producer && port_ready(tx->ring.a, work))
		send_packet(tx);
	if (tx->ring.done != before)
		publish(&tx->ring);
}

static struct ll2_tx *tx_by_cid(struct adapter *a, u32 cid)
{
	for (struct ll2_tx *tx = a->ll2->tx; tx < a->ll2->tx + LL2_CONNECTIONS; tx++)
		if (tx->ring.a && tx->ring.cid == cid)
			return tx;
	return NULL;
}

static bool ll2_tx_doorbell(struct adapter *a, u32 cid, u16 producer)
{
	struct ll2_tx *tx = tx_by_cid(a, cid);

	if (tx && !doorbell_is_stale(a, producer, tx->ring.producer) &&
	    chain_check_producer(a, &tx->ring.chain, producer, tx->ring.done)) {
		tx->ring.producer = producer;
		work_schedule(&tx->ring.work);
	}
	return tx;
}

static int rx_start(struct adapter *a, const struct ramrod *ramrod)
{
	const struct core_rx_start_ramrod_data *data = ramrod->data;
	struct ll2_rx *rx = a->ll2->rx, *end = rx + LL2_CONNECTIONS;
	struct chain cqes;

	while (rx < end && rx->ring.a)
		rx++;
	if (rx == end || data->queue_id >= MAX_NUM_LL2_RX_QUEUES || rx_by_id(a, data->queue_id)) {
		violation(a, "ll2-queue", "receive queue %u cannot start", data->queue_id);
		return RAMROD_FAILED;
	}
	if (!share_check(a, data->queue_id < MAX_NUM_LL2_RX_RAM_QUEUES ? SHARE_LL2_RAM_QUEUES :
			 SHARE_LL2_CONTEXT_QUEUES, data->queue_id) ||
	    !sb_check(a, data->sb_id, data->sb_index) ||
	    !chain_init(a, &cqes, regpair_get(data->cqe_pbl_addr), data->num_of_pbl_pages,
			sizeof(union core_rx_cqe_union), "an LL2 completion ring"))
		return RAMROD_FAILED;

	*rx = (struct ll2_rx){
		.ring = { a, ramrod->cid, data->gsi_offload_flag, data->sb_id, data->sb_index,
			  cqes },
		.id = data->queue_id,
		.mtu = data->mtu,
		.strip_vlan = data->inner_vlan_stripping_en,
		.buffers.page = regpair_get(data->bd_base),
		.buffers.elem_size = sizeof(struct core_rx_bd_with_buff_len),
		.buffers.what = "an LL2 receive ring",
	};
	work_init(&rx->ring.work, drain_backlog);
	if (data->zero_prod_flg && rx->id < MAX_NUM_LL2_RX_RAM_QUEUES)
		grc_set(a, RAM_PRODUCER(rx->id), 0);
	return 0;
}

static int tx_start(struct adapter *a, const struct ramrod *ramrod)
{
	const struct core_tx_start_ramrod_data *data = ramrod->data;
	struct ll2_tx *tx = a->ll2->tx, *end = tx + LL2_CONNECTIONS;
	struct chain bds;

	while (tx < end && tx->ring.a)
		tx++;
	if (tx == end || tx_by_cid(a, ramrod->cid)) {
		violation(a, "ll2-queue", "transmit queue %#x cannot start", ramrod->cid);
		return RAMROD_FAILED;
	}
	if (!share_check(a, SHARE_TX_QUEUES, data->qm_pq_id) ||
	    !sb_check(a, data->sb_id, data->sb_index) ||
	    !chain_init(a, &bds, regpair_get(data->pbl_base_addr), data->pbl_size,
			sizeof(struct core_tx_bd), "an LL2 transmit ring"))
		return RAMROD_FAILED;

	*tx = (struct ll2_tx){
		.ring = { a, ramrod->cid, data->gsi_offload_flag, data->sb_id, data->sb_index,
			  bds },
		.counted = data->stats_en && data->stats_id < MAX_NUM_LL2_TX_STATS_COUNTERS,
		.stats_id = data->stats_id,
	};
	work_init(&tx->ring.work, send_posted);
	return 0;
}

static void ring_stop(struct ll2_ring *ring)
{
	work_cancel(&ring->work);
	ring->a = NULL;
}

static int rx_stop(struct adapter *a, const struct ramrod *ramrod)
{
	const struct core_rx_stop_ramrod_data *data = ramrod->data;
	struct ll2_rx *rx = rx_by_id(a, data->queue_id);

	if (!rx) {
		violation(a, "ll2-queue", "receive queue %u is not running", data->queue_id);
		return RAMROD_FAILED;
	}
	ring_stop(&rx->ring);
	fifo_clear(&rx->backlog);
	return 0;
}

static int tx_stop(struct adapter *a, const struct ramrod *ramrod)
{
	struct ll2_tx *tx = tx_by_cid(a, ramrod->cid);

	if (!tx) {
		violation(a, "ll2-queue", "transmit queue %#x is not running", ramrod->cid);
		return RAMROD_FAILED;
	}
	ring_stop(&tx->ring);
	return 0;
}

static const struct ramrod_handler ramrods[] = {
	{ "LL2_RX_QUEUE_START", PROTOCOLID_CORE, CORE_RAMROD_RX_QUEUE_START,
	  LAYOUT(core_rx_start_ramrod_data), rx_start },
	{ "LL2_TX_QUEUE_START", PROTOCOLID_CORE, CORE_RAMROD_TX_QUEUE_START,
	  LAYOUT(core_tx_start_ramrod_data), tx_start },
	{ "LL2_RX_QUEUE_STOP", PROTOCOLID_CORE, CORE_RAMROD_RX_QUEUE_STOP,
	  LAYOUT(core_rx_stop_ramrod_data), rx_stop },
	{ "LL2_TX_QUEUE_STOP", PROTOCOLID_CORE, CORE_RAMROD_TX_QUEUE_STOP, NULL, tx_stop },
	{}
};

static void ll2_start(struct adapter *a)
{
	a->ll2 = xzalloc(sizeof(*a->ll2));
}

static void ll2_stop(struct adapter *a)
{
	for (unsigned int i = 0; i < LL2_CONNECTIONS; i++) {
		ring_stop(&a->ll2->rx[i].ring);
		ring_stop(&a->ll2->tx[i].ring);
		fifo_clear(&a->ll2->rx[i].backlog);
	}
	free(a->ll2);
}

/* Held completions reach the driver as one batch. */
static void hold_command(struct request *req)
{
	int hold = arg_choice(req, 0, "release|hold");
	struct ll2 *ll2 = req->adapter->ll2;

	if (hold < 0)
		return;
	ll2->held = hold;
	for (unsigned int i = 0; i < LL2_CONNECTIONS; i++) {
		publish(&ll2->rx[i].ring);
		publish(&ll2->tx[i].ring);
	}
}

static void ll2_stats(struct adapter *a, struct request *req)
{
	const struct ll2 *ll2 = a->ll2;
	unsigned int queues = 0;

	for (unsigned int i = 0; i < LL2_CONNECTIONS; i++)
		queues += !!ll2->rx[i].ring.a + !!ll2->tx[i].ring.a;
	reply(req, "ll2_queues=%u ll2_sent=%llu ll2_received=%llu ll2_discarded=%llu", queues,
	      ll2->sent, ll2->received, ll2->discarded);
}

static const struct engine ll2_engine = {
	.layer = LAYER_QUEUES,
	.ramrods = ramrods,
	.commands = (const struct command[]){
		{ "ll2", NULL, true, "hold|release", hold_command },
		{}
	},
	.behaviours = (const struct behaviour[]){
		{ "ll2-no-buffer", "wait|drop", &when_empty },
		{}
	},
	.start = ll2_start,
	.stop = ll2_stop,
	.cid_doorbell = ll2_tx_doorbell,
	.ll2_doorbell = ll2_rx_doorbell,
	.stats = ll2_stats,
};

ENGINE(ll2_engine);
