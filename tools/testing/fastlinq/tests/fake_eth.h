/* SPDX-License-Identifier: GPL-2.0 */
/* Ethernet and LL2 queues on a fake, set up as qed and qede set them up. */
#ifndef FASTLINQ_FAKE_ETH_H
#define FASTLINQ_FAKE_ETH_H

#include "fake.h"

#define FAKE_ETH_BLOCK 1
#define FAKE_ETH_TX_CID 0x4300
#define FAKE_LL2_BLOCK 2
#define FAKE_LL2_CID 0x42f1
#define FAKE_RX_INDEX 0
#define FAKE_TX_INDEX 1
#define FAKE_BUFFER_SIZE 2048
#define FAKE_BUFFERS 16

/* One page each. Receive descriptor N names buffer N, and none is posted yet. */
struct fake_queues {
	u64 buffers;
	void *rx_ring;
	void *cqes;
	void *tx_ring;
};

/* The vport takes its permanent address and broadcasts, and strips tags. */
struct fake_queues fake_eth_start(struct fake *f, u16 mtu);
void fake_eth_post(struct fake *f, u16 producer);
int fake_eth_filter(struct fake *f, struct eth_filter_cmd cmd);

/* Queues from 32 up take their producer by doorbell. */
struct fake_queues fake_ll2_start(struct fake *f, u8 queue_id, bool gsi);
void fake_ll2_post(struct fake *f, u8 queue_id, u16 producer);

#endif
