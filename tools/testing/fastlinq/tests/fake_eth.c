// SPDX-License-Identifier: GPL-2.0
#include "chip/grc.h"
#include "fake_eth.h"

static void must(struct fake *f, u8 protocol, u8 cmd, u32 cid, const void *data, size_t len)
{
	if (fake_ramrod(f, protocol, cmd, cid, data, len))
		die("command %u of protocol %u failed", cmd, protocol);
}

static struct regpair one_page(struct fake *f, void **page)
{
	u64 first, pbl = fake_ring(f, 1, &first);

	*page = fake_ptr(f, first);
	return regpair_of(pbl);
}

/* A descriptor is an address and, for LL2, a length. */
static struct regpair receive_ring(struct fake *f, struct fake_queues *q, size_t words)
{
	u64 ring = fake_alloc(f, HSI_PAGE_SIZE), *slots = fake_ptr(f, ring);

	q->rx_ring = slots;
	q->buffers = fake_alloc(f, FAKE_BUFFERS * FAKE_BUFFER_SIZE);
	for (unsigned int i = 0; i < FAKE_BUFFERS; i++) {
		slots[words * i + 1] = FAKE_BUFFER_SIZE;
		slots[words * i] = q->buffers + i * FAKE_BUFFER_SIZE;
	}
	return regpair_of(ring);
}

int fake_eth_filter(struct fake *f, struct eth_filter_cmd cmd)
{
	struct vport_filter_update_ramrod_data data = { { .rx = 1, .cmd_cnt = 1 }, { cmd } };

	return fake_ramrod(f, PROTOCOLID_ETH, ETH_RAMROD_FILTERS_UPDATE, 0, &data, sizeof(data));
}

struct fake_queues fake_eth_start(struct fake *f, u16 mtu)
{
	struct vport_start_ramrod_data vport = {
		.mtu = mtu,
		.inner_vlan_removal_en = 1,
		.rx_mode.state = HSI_PUT(ETH_VPORT_RX_MODE_BCAST_ACCEPT_ALL, 1),
	};
	struct vport_update_ramrod_data update = {
		.common = { .update_rx_active_flg = 1, .rx_active_flg = 1 },
	};
	struct rx_queue_start_ramrod_data rx = {
		.num_of_pbl_pages = 1, .bd_max_bytes = FAKE_BUFFER_SIZE, .sb_id = FAKE_ETH_BLOCK,
	};
	struct tx_queue_start_ramrod_data tx = {
		.sb_id = FAKE_ETH_BLOCK, .sb_index = FAKE_TX_INDEX, .pbl_size = 1,
	};
	struct fake_queues q;

	rx.bd_base = receive_ring(f, &q, 1);
	rx.cqe_pbl_addr = one_page(f, &q.cqes);
	tx.pbl_base_addr = one_page(f, &q.tx_ring);
	must(f, PROTOCOLID_ETH, ETH_RAMROD_VPORT_START, 0, &vport, sizeof(vport));
	must(f, PROTOCOLID_ETH, ETH_RAMROD_RX_QUEUE_START, 0, &rx, sizeof(rx));
	must(f, PROTOCOLID_ETH, ETH_RAMROD_TX_QUEUE_START, FAKE_ETH_TX_CID, &tx, sizeof(tx));
	must(f, PROTOCOLID_ETH, ETH_RAMROD_VPORT_UPDATE, 0, &update, sizeof(update));
	fake_eth_filter(f, (struct eth_filter_cmd){
		.type = ETH_FILTER_TYPE_MAC,
		.action = ETH_FILTER_ACTION_ADD,
		.mac_msb = get_be16(f->a->mac),
		.mac_mid = get_be16(f->a->mac + 2),
		.mac_lsb = get_be16(f->a->mac + 4),
	});
	return q;
}

void fake_eth_post(struct fake *f, u16 producer)
{
	fake_write(f, MSTORM_RAM + 0x1f8, 128 << 16 | producer);
	fake_run();
}

struct fake_queues fake_ll2_start(struct fake *f, u8 queue_id, bool gsi)
{
	struct core_rx_start_ramrod_data rx = {
		.mtu = 1500, .sb_id = FAKE_LL2_BLOCK, .num_of_pbl_pages = 1, .queue_id = queue_id,
		.gsi_offload_flag = gsi,
	};
	struct core_tx_start_ramrod_data tx = {
		.sb_id = FAKE_LL2_BLOCK, .sb_index = FAKE_TX_INDEX, .pbl_size = 1,
		.gsi_offload_flag = gsi,
	};
	struct fake_queues q;

	rx.bd_base = receive_ring(f, &q, 2);
	rx.cqe_pbl_addr = one_page(f, &q.cqes);
	tx.pbl_base_addr = one_page(f, &q.tx_ring);
	must(f, PROTOCOLID_CORE, CORE_RAMROD_RX_QUEUE_START, FAKE_LL2_CID, &rx, sizeof(rx));
	must(f, PROTOCOLID_CORE, CORE_RAMROD_TX_QUEUE_START, FAKE_LL2_CID, &tx, sizeof(tx));
	return q;
}

void fake_ll2_post(struct fake *f, u8 queue_id, u16 producer)
{
	if (queue_id < MAX_NUM_LL2_RX_RAM_QUEUES)
		fake_write(f, TSTORM_RAM + 0x20 + 4 * queue_id, producer);
	else
		fake_doorbell(f, 0, FAKE_DB_LL2_RX, (u64)producer << 32 | FAKE_LL2_CID, 8);
	fake_run();
}
