// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Headers of QP1 packets. Pure: values in, bytes out.
 *
 * On transmit the driver supplies everything from the Ethernet header to the
 * DETH, and firmware adds the IPv4 checksum and the ICRC. On receive firmware
 * keeps the Ethernet and transport headers and reports a summary of them.
 */

#include <kunit/visibility.h>
#include <linux/bitfield.h>
#include <linux/if_vlan.h>
#include <linux/qed/qed_ll2_if.h>
#include <linux/unaligned.h>
#include <net/ip.h>
#include <rdma/ib_mad.h>

#include "gsi.h"

#define QEDR_GSI_QPN		1
#define QEDR_BTH_24_BITS	GENMASK(23, 0)

static void qedr_gsi_hdr_set_link(struct ib_ud_header *hdr,
				  const struct qedr_gsi_datagram *dgram,
				  u16 ethertype)
{
	/* The core splits each address in two. */
	memcpy(hdr->eth.dmac_h, dgram->dmac, 4);
	memcpy(hdr->eth.dmac_l, dgram->dmac + 4, 2);
	memcpy(hdr->eth.smac_h, dgram->smac, 2);
	memcpy(hdr->eth.smac_l, dgram->smac + 2, 4);

	if (!hdr->vlan_present) {
		hdr->eth.type = cpu_to_be16(ethertype);
		return;
	}
	hdr->vlan.tag = cpu_to_be16(u16_encode_bits(dgram->sl, VLAN_PRIO_MASK) |
				    dgram->vlan_id);
	hdr->vlan.type = cpu_to_be16(ethertype);
}

static void qedr_gsi_hdr_set_ipv4(struct ib_unpacked_ip4 *ip,
				  const struct qedr_gsi_datagram *dgram)
{
	ip->tos = dgram->route->traffic_class;
	ip->ttl = dgram->route->hop_limit;
	ip->frag_off = cpu_to_be16(IP_DF);
	/* The GIDs are IPv4-mapped IPv6 addresses. */
	memcpy(&ip->saddr, &dgram->sgid->raw[12], sizeof(ip->saddr));
	memcpy(&ip->daddr, &dgram->route->dgid.raw[12], sizeof(ip->daddr));
}

/* An IPv6 header has the layout of a GRH. */
static void qedr_gsi_hdr_set_grh(struct ib_unpacked_grh *grh,
				 const struct qedr_gsi_datagram *dgram)
{
	const struct ib_global_route *route = dgram->route;

	grh->traffic_class = route->traffic_class;
	grh->flow_label = cpu_to_be32(route->flow_label & IB_GRH_FLOWLABEL_MASK);
	grh->hop_limit = route->hop_limit;
	grh->source_gid = *dgram->sgid;
	grh->destination_gid = route->dgid;
}

static void qedr_gsi_hdr_set_transport(struct ib_ud_header *hdr,
				       const struct qedr_gsi_datagram *dgram)
{
	u16 sport = rdma_get_udp_sport(dgram->route->flow_label, QEDR_GSI_QPN,
				       dgram->dest_qpn);

	/* RoCE v1 leaves the UDP header out when it is packed. */
	hdr->udp.sport = cpu_to_be16(dgram->flow_port ? sport : 0);
	hdr->udp.dport = cpu_to_be16(ROCE_V2_UDP_DPORT);

	hdr->bth.solicited_event = dgram->solicited;
	hdr->bth.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL);
	hdr->bth.destination_qpn = cpu_to_be32(dgram->dest_qpn & QEDR_BTH_24_BITS);
	hdr->bth.psn = cpu_to_be32(dgram->psn & QEDR_BTH_24_BITS);

	hdr->deth.qkey = cpu_to_be32(dgram->qkey);
	hdr->deth.source_qpn = cpu_to_be32(QEDR_GSI_QPN);
}

/**
 * qedr_gsi_hdr_build() - write the headers of a QP1 packet
 * @dgram: what they are to say
 * @buf: where to write them
 *
 * Return: their length, or -EINVAL if @dgram cannot be sent over RoCE.
 */
int qedr_gsi_hdr_build(const struct qedr_gsi_datagram *dgram,
		       u8 buf[QEDR_GSI_HDR_MAX])
{
	bool tagged = dgram->vlan_id < VLAN_N_VID;
	struct ib_ud_header hdr;
	int ip_version, err;
	u16 ethertype;

	/* Nothing would supply the pad bytes, and no MAD needs any. */
	if (!IS_ALIGNED(dgram->length, 4))
		return -EINVAL;

	switch (dgram->network) {
	case RDMA_NETWORK_ROCE_V1:
		ethertype = ETH_P_IBOE;
		ip_version = 0;
		break;
	case RDMA_NETWORK_IPV4:
		ethertype = ETH_P_IP;
		ip_version = 4;
		break;
	case RDMA_NETWORK_IPV6:
		ethertype = ETH_P_IPV6;
		ip_version = 6;
		break;
	default:
		return -EINVAL;
	}

	err = ib_ud_header_init(dgram->length, false, true, tagged, !ip_version,
				ip_version, !!ip_version, false, &hdr);
	if (err)
		return err;

	qedr_gsi_hdr_set_link(&hdr, dgram, ethertype);
	if (ip_version == 4)
		qedr_gsi_hdr_set_ipv4(&hdr.ip4, dgram);
	else
		qedr_gsi_hdr_set_grh(&hdr.grh, dgram);
	qedr_gsi_hdr_set_transport(&hdr, dgram);

	/* The packer skips reserved fields, which must be sent as zero. */
	memset(buf, 0, QEDR_GSI_HDR_MAX);
	return ib_ud_header_pack(&hdr, buf);
}
EXPORT_SYMBOL_IF_KUNIT(qedr_gsi_hdr_build);

/**
 * qedr_gsi_hdr_to_wc() - describe a received QP1 packet to its consumer
 * @rx: firmware's summary of the headers
 * @buf_len: size of the buffer that holds the GRH and the payload
 * @wc: completion whose length, flags and source fields are set
 */
void qedr_gsi_hdr_to_wc(const struct qed_ll2_comp_rx_data *rx, u32 buf_len,
			struct ib_wc *wc)
{
	/* Verbs count the GRH and firmware does not. */
	wc->byte_len = min_t(u32, IB_GRH_BYTES + rx->length.data_length, buf_len);
	wc->src_qp = rx->src_qp & QEDR_BTH_24_BITS;
	wc->wc_flags = IB_WC_GRH | IB_WC_WITH_SMAC;
	put_unaligned_be32(rx->opaque_data_0, &wc->smac[0]);
	put_unaligned_be16(rx->opaque_data_1, &wc->smac[4]);

	/* A tag with VLAN 0 carries a priority and nothing else. */
	wc->sl = FIELD_GET(VLAN_PRIO_MASK, rx->vlan);
	wc->vlan_id = FIELD_GET(VLAN_VID_MASK, rx->vlan);
	if (wc->vlan_id)
		wc->wc_flags |= IB_WC_WITH_VLAN;
}
EXPORT_SYMBOL_IF_KUNIT(qedr_gsi_hdr_to_wc);
