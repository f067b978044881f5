/* SPDX-License-Identifier: GPL-2.0 */
/* Ethernet: one virtual port, its filters and its queues. */
#ifndef FASTLINQ_ETH_H
#define FASTLINQ_ETH_H

#include "core/ramrod.h"
#include "lib/frame.h"

#define ETH_QUEUES MAX_NUM_L2_QUEUES_K2
#define ETH_TX_QUEUES 256
#define ETH_FILTERS 1024

struct eth_filter {
	u8 type;	/* ETH_FILTER_TYPE_MAC or _VLAN */
	u64 value;
};

struct vport {
	bool started;
	u8 id;
	u16 mtu;
	bool rx_active;
	bool strip_vlan;
	bool any_vlan;
	u16 rx_mode;
	u32 multicast_bins[ETH_MULTICAST_MAC_BINS_IN_REGS];
	unsigned int filter_count;
	struct eth_filter filters[ETH_FILTERS];
};

struct eth {
	struct vport vport;
	struct eth_rxq *rxqs[ETH_QUEUES];
	struct eth_txq *txqs[ETH_TX_QUEUES];
	u64 filtered, too_big, no_buffer, segmented;
};

bool eth_has_mac(const struct adapter *a, const u8 *mac);
void eth_receive(struct adapter *a, const struct frame *frame);

/* Between Ethernet's own files. */
int eth_vport_start(struct adapter *a, const struct ramrod *ramrod);
int eth_vport_update(struct adapter *a, const struct ramrod *ramrod);
int eth_vport_stop(struct adapter *a, const struct ramrod *ramrod);
int eth_filters_update(struct adapter *a, const struct ramrod *ramrod);
bool eth_check_vport(struct adapter *a, u8 id);
bool eth_accepts(const struct adapter *a, const struct frame *frame);
int eth_rx_start(struct adapter *a, const struct ramrod *ramrod);
int eth_rx_update(struct adapter *a, const struct ramrod *ramrod);
int eth_rx_stop(struct adapter *a, const struct ramrod *ramrod);
void eth_rx_free(struct eth *eth, unsigned int id);
int eth_tx_start(struct adapter *a, const struct ramrod *ramrod);
int eth_tx_stop(struct adapter *a, const struct ramrod *ramrod);
/* False if @cid has no transmit queue. */
bool eth_tx_doorbell(struct adapter *a, u32 cid, u16 producer);
void eth_tx_free(struct eth *eth, unsigned int slot);

/* Adds a frame to a block of byte and packet counters, by kind of destination. */
void eth_count(struct adapter *a, u32 block, const u8 *destination, size_t len);

#endif
