// SPDX-License-Identifier: GPL-2.0
/* The virtual port: its filters, and which frames they accept. */
#include <isa-l/crc.h>

#include "chip/grc.h"
#include "core/adapter.h"
#include "core/share.h"
#include "net/eth.h"

enum destination { UNICAST, MULTICAST, BROADCAST, DESTINATIONS };

static u64 mac_value(const u8 *mac)
{
	return (u64)get_be16(mac) << 32 | get_be32(mac + 2);
}

static enum destination classify(const u8 *mac)
{
	if (!(mac[0] & 1))
		return UNICAST;
	return mac_value(mac) == BIT_ULL(48) - 1 ? BROADCAST : MULTICAST;
}

void eth_count(struct adapter *a, u32 block, const u8 *destination, size_t len)
{
	enum destination kind = classify(destination);

	grc_count(a, block + sizeof(u64) * kind, len);
	grc_count(a, block + sizeof(u64) * (DESTINATIONS + kind), 1);
}

static bool has_filter(const struct vport *vport, u8 type, u64 value)
{
	for (unsigned int i = 0; i < vport->filter_count; i++)
		if (vport->filters[i].type == type && vport->filters[i].value == value)
			return true;
	return false;
}

bool eth_has_mac(const struct adapter *a, const u8 *mac)
{
	return has_filter(&a->eth->vport, ETH_FILTER_TYPE_MAC, mac_value(mac));
}

/* Sourced: the top byte, reversed, of the CRC32C of the address padded to 8 bytes. */
static bool in_multicast_bin(const struct vport *vport, const u8 *mac)
{
	u8 padded[8] = {};
	u32 crc, bin = 0;

	memcpy(padded, mac, ETH_ALEN);
	crc = crc32_iscsi(padded, sizeof(padded), ETH_MULTICAST_BIN_FROM_MAC_SEED);
	for (unsigned int bit = 0; bit < 8; bit++)
		bin |= (crc >> (31 - bit) & 1) << bit;
	return vport->multicast_bins[bin / 32] & BIT(bin % 32);
}

static bool accepts_destination(const struct vport *vport, const u8 *mac)
{
	u16 mode = vport->rx_mode;

	switch (classify(mac)) {
	case UNICAST:
		return !HSI_GET(mode, ETH_VPORT_RX_MODE_UCAST_DROP_ALL) &&
		       (HSI_GET(mode, ETH_VPORT_RX_MODE_UCAST_ACCEPT_ALL) ||
			HSI_GET(mode, ETH_VPORT_RX_MODE_UCAST_ACCEPT_UNMATCHED) ||
			has_filter(vport, ETH_FILTER_TYPE_MAC, mac_value(mac)));
	case MULTICAST:
		return !HSI_GET(mode, ETH_VPORT_RX_MODE_MCAST_DROP_ALL) &&
		       (HSI_GET(mode, ETH_VPORT_RX_MODE_MCAST_ACCEPT_ALL) ||
			in_multicast_bin(vport, mac));
	default:
		return HSI_GET(mode, ETH_VPORT_RX_MODE_BCAST_ACCEPT_ALL);
	}
}

bool eth_accepts(const struct adapter *a, const struct frame *frame)
{
	const struct vport *vport = &a->eth->vport;
	u16 vid = frame->vlan & VLAN_VID_MASK;

	return vport->rx_active && accepts_destination(vport, frame->data) &&
	       (!vid || vport->any_vlan || has_filter(vport, ETH_FILTER_TYPE_VLAN, vid));
}

bool eth_check_vport(struct adapter *a, u8 id)
{
	if (a->eth->vport.started && a->eth->vport.id == id)
		return true;
	violation(a, "eth-vport", "vport %u is not started", id);
	return false;
}

int eth_vport_start(struct adapter *a, const struct ramrod *ramrod)
{
	const struct vport_start_ramrod_data *data = ramrod->data;
	struct vport *vport = &a->eth->vport;

	if (!share_check(a, SHARE_VPORTS, data->vport_id))
		return RAMROD_FAILED;
	if (vport->started) {
		violation(a, "eth-vport", "vport %u starts while vport %u runs", data->vport_id,
			  vport->id);
		return RAMROD_FAILED;
	}
	vport->started = true;
	vport->id = data->vport_id;
	vport->mtu = data->mtu;
	vport->strip_vlan = data->inner_vlan_removal_en;
	vport->rx_mode = data->rx_mode.state;
	return 0;
}

int eth_vport_update(struct adapter *a, const struct ramrod *ramrod)
{
	const struct vport_update_ramrod_data *data = ramrod->data;
	const struct vport_update_ramrod_data_cmn *common = &data->common;
	struct vport *vport = &a->eth->vport;

	if (!eth_check_vport(a, common->vport_id) ||
	    (common->update_rss_flg && !share_check(a, SHARE_RSS_ENGINES, data->rss_config.rss_id)))
		return RAMROD_FAILED;
	if (common->update_rx_active_flg)
		vport->rx_active = common->rx_active_flg;
	if (common->update_rx_mode_flg)
		vport->rx_mode = data->rx_mode.state;
	if (common->update_inner_vlan_removal_en_flg)
		vport->strip_vlan = common->inner_vlan_removal_en;
	if (common->update_accept_any_vlan_flg)
		vport->any_vlan = common->accept_any_vlan;
	if (common->update_mtu_flg)
		vport->mtu = common->mtu;
	if (common->update_approx_mcast_flg)
		memcpy(vport->multicast_bins, data->approx_mcast.bins,
		       sizeof(vport->multicast_bins));
	return 0;
}

int eth_vport_stop(struct adapter *a, const struct ramrod *ramrod)
{
	const struct vport_stop_ramrod_data *data = ramrod->data;

	if (!eth_check_vport(a, data->vport_id))
		return RAMROD_FAILED;
	memset(&a->eth->vport, 0, sizeof(a->eth->vport));
	return 0;
}

static bool apply_filter(struct adapter *a, const struct eth_filter_cmd *cmd)
{
	u64 mac = (u64)cmd->mac_msb << 32 | (u32)cmd->mac_mid << 16 | cmd->mac_lsb;
	struct eth_filter filter = { cmd->type, cmd->type == ETH_FILTER_TYPE_MAC ? mac :
										   cmd->vlan_id };
	struct vport *vport = &a->eth->vport;

	if (!eth_check_vport(a, cmd->vport_id))
		return false;
	if ((cmd->type != ETH_FILTER_TYPE_MAC && cmd->type != ETH_FILTER_TYPE_VLAN) ||
	    cmd->action == ETH_FILTER_ACTION_UNUSED || cmd->action >= MAX_ETH_FILTER_ACTION) {
		violation(a, "not-modelled", "action %u on a filter of type %u", cmd->action,
			  cmd->type);
		return false;
	}

	for (unsigned int i = vport->filter_count; i--;)
		if (vport->filters[i].type == filter.type &&
		    (vport->filters[i].value == filter.value ||
		     cmd->action == ETH_FILTER_ACTION_REMOVE_ALL))
			vport->filters[i] = vport->filters[--vport->filter_count];

	if (cmd->action != ETH_FILTER_ACTION_ADD)
		return true;
	if (vport->filter_count == ETH_FILTERS)
		return false;
	vport->filters[vport->filter_count++] = filter;
	return true;
}

int eth_filters_update(struct adapter *a, const struct ramrod *ramrod)
{
	const struct vport_filter_update_ramrod_data *data = ramrod->data;
	unsigned int count = data->filter_cmd_hdr.cmd_cnt;

	if (count > ARRAY_SIZE(data->filter_cmds)) {
		violation(a, "eth-filter", "%u commands in one ramrod", count);
		return RAMROD_FAILED;
	}
	for (unsigned int i = 0; i < count; i++)
		if (!apply_filter(a, &data->filter_cmds[i]))
			return RAMROD_FAILED;
	return 0;
}
