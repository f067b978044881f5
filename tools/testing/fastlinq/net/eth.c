// SPDX-License-Identifier: GPL-2.0
/* The Ethernet engine's place in the adapter: its ramrods, its doorbells and its life. */
#include "core/adapter.h"
#include "core/engine.h"
#include "net/eth.h"

static const struct ramrod_handler ramrods[] = {
	{ "VPORT_START", PROTOCOLID_ETH, ETH_RAMROD_VPORT_START, LAYOUT(vport_start_ramrod_data),
	  eth_vport_start },
	{ "VPORT_UPDATE", PROTOCOLID_ETH, ETH_RAMROD_VPORT_UPDATE,
	  LAYOUT(vport_update_ramrod_data), eth_vport_update },
	{ "VPORT_STOP", PROTOCOLID_ETH, ETH_RAMROD_VPORT_STOP, LAYOUT(vport_stop_ramrod_data),
	  eth_vport_stop },
	{ "FILTERS_UPDATE", PROTOCOLID_ETH, ETH_RAMROD_FILTERS_UPDATE,
	  LAYOUT(vport_filter_update_ramrod_data), eth_filters_update },
	{ "ETH_RX_QUEUE_START", PROTOCOLID_ETH, ETH_RAMROD_RX_QUEUE_START,
	  LAYOUT(rx_queue_start_ramrod_data), eth_rx_start },
	{ "ETH_RX_QUEUE_UPDATE", PROTOCOLID_ETH, ETH_RAMROD_RX_QUEUE_UPDATE,
	  LAYOUT(rx_queue_update_ramrod_data), eth_rx_update },
	{ "ETH_RX_QUEUE_STOP", PROTOCOLID_ETH, ETH_RAMROD_RX_QUEUE_STOP,
	  LAYOUT(rx_queue_stop_ramrod_data), eth_rx_stop },
	{ "ETH_TX_QUEUE_START", PROTOCOLID_ETH, ETH_RAMROD_TX_QUEUE_START,
	  LAYOUT(tx_queue_start_ramrod_data), eth_tx_start },
	{ "ETH_TX_QUEUE_STOP", PROTOCOLID_ETH, ETH_RAMROD_TX_QUEUE_STOP, NULL, eth_tx_stop },
	{}
};

static void eth_start(struct adapter *a)
{
	a->eth = xzalloc(sizeof(*a->eth));
}

static void eth_stop(struct adapter *a)
{
	for (unsigned int id = 0; id < ETH_QUEUES; id++)
		eth_rx_free(a->eth, id);
	for (unsigned int slot = 0; slot < ETH_TX_QUEUES; slot++)
		eth_tx_free(a->eth, slot);
	free(a->eth);
}

static void eth_stats(struct adapter *a, struct request *req)
{
	const struct eth *eth = a->eth;

	reply(req, "eth_filtered=%llu eth_too_big=%llu eth_no_buffer=%llu eth_segmented=%llu",
	      eth->filtered, eth->too_big, eth->no_buffer, eth->segmented);
}

static const struct engine eth_engine = {
	.layer = LAYER_QUEUES,
	.ramrods = ramrods,
	.start = eth_start,
	.stop = eth_stop,
	.cid_doorbell = eth_tx_doorbell,
	.stats = eth_stats,
};

ENGINE(eth_engine);
