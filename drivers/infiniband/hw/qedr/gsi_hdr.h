/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef QEDR_GSI_HDR_H
#define QEDR_GSI_HDR_H

#include <linux/if_ether.h>
#include <rdma/ib_pack.h>
#include <rdma/ib_verbs.h>

struct qed_ll2_comp_rx_data;

/* The longest header is that of RoCE v2 over IPv6 on a VLAN. */
#define QEDR_GSI_HDR_MAX	(IB_ETH_BYTES + IB_VLAN_BYTES + IB_GRH_BYTES + \
				 IB_UDP_BYTES + IB_BTH_BYTES + IB_DETH_BYTES)

/**
 * struct qedr_gsi_datagram - what the headers of one QP1 packet say
 * @network: RoCE v1, or v2 over IPv4 or IPv6
 * @smac: source MAC address
 * @dmac: destination MAC address
 * @vlan_id: VLAN, or 0xffff for an untagged frame
 * @sl: service level, sent as the VLAN priority
 * @sgid: source GID
 * @route: destination GID, traffic class, flow label and hop limit
 * @dest_qpn: destination QP
 * @qkey: destination QP's Q_Key
 * @psn: packet sequence number; the low 24 bits are sent
 * @length: payload bytes, a multiple of four
 * @solicited: ask the receiver for a solicited event
 * @flow_port: send from the flow's UDP port, and not from port 0
 */
struct qedr_gsi_datagram {
	enum rdma_network_type network;
	u8 smac[ETH_ALEN] __aligned(2);
	u8 dmac[ETH_ALEN] __aligned(2);
	u16 vlan_id;
	u8 sl;
	const union ib_gid *sgid;
	const struct ib_global_route *route;
	u32 dest_qpn;
	u32 qkey;
	u32 psn;
	u16 length;
	bool solicited;
	bool flow_port;
};

int qedr_gsi_hdr_build(const struct qedr_gsi_datagram *dgram,
		       u8 buf[QEDR_GSI_HDR_MAX]);
void qedr_gsi_hdr_to_wc(const struct qed_ll2_comp_rx_data *rx, u32 buf_len,
			struct ib_wc *wc);

#endif /* QEDR_GSI_HDR_H */
