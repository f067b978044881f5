// SPDX-License-Identifier: GPL-2.0
#include "chip/doorbell.h"
#include "chip/grc.h"
#include "chip/igu.h"
#include "core/adapter.h"
#include "core/chain.h"
#include "core/share.h"
#include "net/eth.h"
#include "net/port.h"

#define SEND_STATS(id) (PSTORM_RAM + 0x4698 + 0x80 * (id))

#define TCP_FIN 0x01
#define TCP_PSH 0x08
#define TCP_CWR 0x80

/* An IP length field describes the whole of a packet that is to be segmented. */
#define PACKET_MAX (ETH_HLEN + VLAN_HLEN + IPV6_HLEN + UINT16_MAX)

struct eth_txq {
	struct adapter *a;
	u32 cid;
	u16 sb;
	u8 sb_index;
	u8 stats_id;
	struct chain ring;
	u16 producer, consumer;
	struct work send_work;
};

struct packet {
	struct eth_tx_data_1st_bd first;
	u16 mss;
	size_t len;
	u8 data[PACKET_MAX];
};

#define WANTS(packet, flag) \
	HSI_GET((packet)->first.bd_flags.bitfields, ETH_TX_1ST_BD_FLAGS_##flag)

/* @data has room for a tag. */
static void emit(struct eth_txq *txq, const struct packet *packet, u8 *data, size_t len)
{
	struct frame frame;

	frame_parse(&frame, data, len);
	if (WANTS(packet, IP_CSUM))
		frame_set_ip_csum(&frame, data);
	if (WANTS(packet, L4_CSUM))
		frame_set_l4_csum(&frame, data);
	if (WANTS(packet, VLAN_INSERTION))
		len = frame_insert_vlan(data, len, packet->first.vlan);

	eth_count(txq->a, SEND_STATS(txq->stats_id), data, len);
	port_send_raw(txq->a, data, len);
}

static void rewrite_headers(const struct frame *whole, u8 *data, size_t len, size_t offset,
			    unsigned int index)
{
	u8 *ip = data + whole->l3, *tcp = data + whole->l4;

	if (whole->ip_version == 4) {
		put_be16(ip + 2, len - whole->l3);
		put_be16(ip + 4, get_be16(ip + 4) + index);
	} else {
		put_be16(ip + 4, len - whole->l3 - IPV6_HLEN);
	}

	put_be32(tcp + 4, get_be32(tcp + 4) + offset);
	if (index)
		tcp[13] &= ~TCP_CWR;
	if (offset + len < whole->end)
		tcp[13] &= ~(TCP_FIN | TCP_PSH);
}

static void segment(struct eth_txq *txq, const struct packet *packet)
{
	unsigned int index = 0;
	struct frame whole;
	size_t offset = 0;

	frame_parse(&whole, packet->data, packet->len);
	if (whole.protocol != IPPROTO_TCP || !packet->mss ||
	    whole.payload + packet->mss > FRAME_MAX - VLAN_HLEN) {
		violation(txq->a, "eth-tx", "cannot segment %zu bytes by an MSS of %u", packet->len,
			  packet->mss);
		return;
	}

	txq->a->eth->segmented++;
	do {
		size_t part = min(whole.end - whole.payload - offset, packet->mss);
		u8 data[FRAME_MAX];

		memcpy(data, packet->data, whole.payload);
		memcpy(data + whole.payload, packet->data + whole.payload + offset, part);
		rewrite_headers(&whole, data, whole.payload + part, offset, index++);
		emit(txq, packet, data, whole.payload + part);
		offset += part;
	} while (whole.payload + offset < whole.end);
}

/* Consumes one packet's descriptors, even if they turn out to be bad. */
static bool gather(struct eth_txq *txq, struct packet *packet)
{
	u16 posted = txq->producer - txq->consumer;
	struct adapter *a = txq->a;
	union eth_tx_bd_types bd;
	bool good;

	good = chain_read(a, &txq->ring, txq->ring.next, &bd);
	packet->first = bd.first_bd.data;
	packet->len = 0;
	packet->mss = 0;
	if (good && (!WANTS(packet, START_BD) || !packet->first.nbds ||
		     packet->first.nbds > posted)) {
		violation(a, "eth-tx", "a packet of %u descriptors, flags %#x, with %u posted",
			  packet->first.nbds, packet->first.bd_flags.bitfields, posted);
		good = false;
	}

	for (unsigned int i = 0, count = good ? packet->first.nbds : 1; i < count; i++) {
		txq->consumer++;
		good &= chain_pop(a, &txq->ring, &bd);
		if (i == 2)
			packet->mss = bd.third_bd.data.lso_mss;
		if (good && bd.reg_bd.nbytes > PACKET_MAX - packet->len) {
			violation(a, "eth-tx", "a packet of more than %d bytes", PACKET_MAX);
			good = false;
		}
		good = good && dma_read(a, regpair_get(bd.reg_bd.addr), packet->data + packet->len,
					bd.reg_bd.nbytes, "an Ethernet buffer");
		packet->len += bd.reg_bd.nbytes;
	}
	return good;
}

static void send_packet(struct eth_txq *txq)
{
	static struct packet packet;

	if (!gather(txq, &packet))
		return;
	if (HSI_GET(packet.first.bitfields, ETH_TX_DATA_1ST_BD_TUNN_FLAG))
		violation(txq->a, "not-modelled", "offloads inside a tunnel");
	else if (WANTS(&packet, LSO))
		segment(txq, &packet);
	else if (packet.len < ETH_HLEN || packet.len > ETH_TX_MAX_NON_LSO_PKT_LEN)
		violation(txq->a, "eth-tx", "a frame of %zu bytes", packet.len);
	else
		emit(txq, &packet, packet.data, packet.len);
}

static void send_posted(struct work *work)
{
	struct eth_txq *txq = container_of(work, struct eth_txq, send_work);
	u16 before = txq->consumer;

	while (txq->consumer != txq->producer && port_ready(txq->a, work))
		send_packet(txq);
	if (txq->consumer != before)
		sb_update(txq->a, txq->sb, txq->sb_index, txq->consumer);
}

/* Any free slot for a CID of -1. */
static int find_slot(const struct eth *eth, s64 cid)
{
	for (int slot = 0; slot < ETH_TX_QUEUES; slot++)
		if (eth->txqs[slot] ? eth->txqs[slot]->cid == cid : cid < 0)
			return slot;
	return -1;
}

bool eth_tx_doorbell(struct adapter *a, u32 cid, u16 producer)
{
	int slot = find_slot(a->eth, cid);
	struct eth_txq *txq;

	if (slot < 0)
		return false;
	txq = a->eth->txqs[slot];
	if (!doorbell_is_stale(a, producer, txq->producer) &&
	    chain_check_producer(a, &txq->ring, producer, txq->consumer)) {
		txq->producer = producer;
		work_schedule(&txq->send_work);
	}
	return true;
}

int eth_tx_start(struct adapter *a, const struct ramrod *ramrod)
{
	const struct tx_queue_start_ramrod_data *data = ramrod->data;
	int slot = find_slot(a->eth, -1);
	struct eth_txq *txq;
	struct chain ring;

	if (slot < 0 || find_slot(a->eth, ramrod->cid) >= 0) {
		violation(a, "eth-queue", "transmit queue %#x cannot start", ramrod->cid);
		return RAMROD_FAILED;
	}
	if (!share_check(a, SHARE_QUEUE_ZONES, data->queue_zone_id) ||
	    !share_check(a, SHARE_TX_QUEUES, data->qm_pq_id) ||
	    !share_check(a, SHARE_VPORTS, data->stats_counter_id) ||
	    !eth_check_vport(a, data->vport_id) || !sb_check(a, data->sb_id, data->sb_index) ||
	    !chain_init(a, &ring, regpair_get(data->pbl_base_addr), data->pbl_size,
			sizeof(union eth_tx_bd_types), "an Ethernet transmit ring"))
		return RAMROD_FAILED;

	txq = xzalloc(sizeof(*txq));
	*txq = (struct eth_txq){
		.a = a,
		.cid = ramrod->cid,
		.sb = data->sb_id,
		.sb_index = data->sb_index,
		.stats_id = data->stats_counter_id,
		.ring = ring,
	};
	work_init(&txq->send_work, send_posted);
	a->eth->txqs[slot] = txq;
	return 0;
}

int eth_tx_stop(struct adapter *a, const struct ramrod *ramrod)
{
	int slot = find_slot(a->eth, ramrod->cid);

	if (slot < 0) {
		violation(a, "eth-queue", "transmit queue %#x is not running", ramrod->cid);
		return RAMROD_FAILED;
	}
	eth_tx_free(a->eth, slot);
	return 0;
}

void eth_tx_free(struct eth *eth, unsigned int slot)
{
	if (eth->txqs[slot])
		work_cancel(&eth->txqs[slot]->send_work);
	free(eth->txqs[slot]);
	eth->txqs[slot] = NULL;
}
