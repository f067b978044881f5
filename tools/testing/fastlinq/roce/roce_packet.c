// SPDX-License-Identifier: GPL-2.0
/* RoCE v1 and v2 frames: parsing, building and the invariant CRC. Pure. */
#include <isa-l/crc.h>

#include "lib/frame.h"
#include "roce/roce_packet.h"

#define ETHERTYPE_OFFSET	12
#define IPV4_DONT_FRAGMENT	0x4000
#define IPV4_FRAGMENT_BITS	0x3fff
#define NEXT_BTH		0x1b
#define BTH_SIZE		12
#define BTH_SOLICITED		0x80
#define BTH_MIGRATED		0x40
#define BTH_VERSION		0x0f
#define BTH_ACK_REQUEST		0x80
#define LRH_SIZE		8

#define WHOLE		(ROCE_STARTS | ROCE_ENDS)
#define READ_DATA	(ROCE_IS_READ | ROCE_IS_RESPONSE)
#define ACKNOWLEDGES	(ROCE_IS_RESPONSE | ROCE_HAS_AETH | WHOLE)

static const u16 op_traits[32] = {
	[ROCE_SEND_FIRST] = ROCE_IS_SEND | ROCE_STARTS,
	[ROCE_SEND_MIDDLE] = ROCE_IS_SEND,
	[ROCE_SEND_LAST] = ROCE_IS_SEND | ROCE_ENDS,
	[ROCE_SEND_LAST_IMM] = ROCE_IS_SEND | ROCE_ENDS | ROCE_HAS_IMM,
	[ROCE_SEND_LAST_INV] = ROCE_IS_SEND | ROCE_ENDS | ROCE_HAS_INV,
	[ROCE_SEND_ONLY] = ROCE_IS_SEND | WHOLE,
	[ROCE_SEND_ONLY_IMM] = ROCE_IS_SEND | WHOLE | ROCE_HAS_IMM,
	[ROCE_SEND_ONLY_INV] = ROCE_IS_SEND | WHOLE | ROCE_HAS_INV,
	[ROCE_WRITE_FIRST] = ROCE_IS_WRITE | ROCE_STARTS | ROCE_HAS_RETH,
	[ROCE_WRITE_MIDDLE] = ROCE_IS_WRITE,
	[ROCE_WRITE_LAST] = ROCE_IS_WRITE | ROCE_ENDS,
	[ROCE_WRITE_LAST_IMM] = ROCE_IS_WRITE | ROCE_ENDS | ROCE_HAS_IMM,
	[ROCE_WRITE_ONLY] = ROCE_IS_WRITE | WHOLE | ROCE_HAS_RETH,
	[ROCE_WRITE_ONLY_IMM] = ROCE_IS_WRITE | WHOLE | ROCE_HAS_RETH | ROCE_HAS_IMM,
	[ROCE_READ_REQUEST] = ROCE_IS_READ | WHOLE | ROCE_HAS_RETH,
	[ROCE_READ_FIRST] = READ_DATA | ROCE_STARTS | ROCE_HAS_AETH,
	[ROCE_READ_MIDDLE] = READ_DATA,
	[ROCE_READ_LAST] = READ_DATA | ROCE_ENDS | ROCE_HAS_AETH,
	[ROCE_READ_ONLY] = READ_DATA | WHOLE | ROCE_HAS_AETH,
	[ROCE_ACK] = ACKNOWLEDGES,
	[ROCE_ATOMIC_ACK] = ACKNOWLEDGES | ROCE_IS_ATOMIC | ROCE_HAS_ORIGINAL,
	[ROCE_COMPARE_SWAP] = ROCE_IS_ATOMIC | WHOLE | ROCE_HAS_ATOMIC_ETH,
	[ROCE_FETCH_ADD] = ROCE_IS_ATOMIC | WHOLE | ROCE_HAS_ATOMIC_ETH,
};

/* One big-endian field after the BTH, and the member of roce_packet it fills. */
struct extension {
	unsigned int trait;
	u8 size;
	size_t member;
};

#define MEMBER(name) offsetof(struct roce_packet, name)

/* In wire order. The AETH, whose fields are not whole words, comes before them all. */
static const struct extension extensions[] = {
	{ ROCE_HAS_DETH, 4, MEMBER(qkey) },
	{ ROCE_HAS_DETH, 4, MEMBER(src_qp) },
	{ ROCE_HAS_XRCETH, 4, MEMBER(xrc_srq) },
	{ ROCE_HAS_RETH | ROCE_HAS_ATOMIC_ETH, 8, MEMBER(va) },
	{ ROCE_HAS_RETH | ROCE_HAS_ATOMIC_ETH, 4, MEMBER(rkey) },
	{ ROCE_HAS_RETH, 4, MEMBER(dma_length) },
	{ ROCE_HAS_ATOMIC_ETH, 8, MEMBER(swap_add) },
	{ ROCE_HAS_ATOMIC_ETH, 8, MEMBER(compare) },
	{ ROCE_HAS_ORIGINAL, 8, MEMBER(original) },
	{ ROCE_HAS_IMM | ROCE_HAS_INV, 4, MEMBER(immediate) },
};

/* Where the parts of a frame lie. */
struct layout {
	enum roce_encap encap;
	size_t network;
	size_t bth;
	size_t end;		/* after the ICRC; Ethernet padding may follow */
};

unsigned int roce_traits(const struct roce_packet *pkt)
{
	unsigned int traits = op_traits[pkt->op];

	switch (pkt->service) {
	case ROCE_RC:
		return traits;
	case ROCE_XRC:
		return traits && !(traits & ROCE_IS_RESPONSE) ? traits | ROCE_HAS_XRCETH : traits;
	case ROCE_UD:
		if (pkt->op == ROCE_SEND_ONLY || pkt->op == ROCE_SEND_ONLY_IMM)
			return traits | ROCE_HAS_DETH;
		break;
	}
	return 0;
}

static size_t transport_size(unsigned int traits)
{
	size_t size = BTH_SIZE + (traits & ROCE_HAS_AETH ? 4 : 0);

	for (size_t i = 0; i < ARRAY_SIZE(extensions); i++)
		if (traits & extensions[i].trait)
			size += extensions[i].size;
	return size;
}

static size_t network_size(enum roce_encap encap)
{
	if (encap == ROCE_OVER_ETHERNET)
		return ROCE_GRH_SIZE;
	return (encap == ROCE_OVER_IPV4 ? IPV4_HLEN : ROCE_GRH_SIZE) + UDP_HLEN;
}

static bool carries_roce_udp(const u8 *net, enum roce_encap encap)
{
	if (get_be16(net + network_size(encap) - UDP_HLEN + 2) != ROCE_UDP_PORT)
		return false;
	if (encap == ROCE_OVER_IPV6)
		return net[6] == IPPROTO_UDP;
	return net[0] == 0x45 && net[9] == IPPROTO_UDP && !(get_be16(net + 6) & IPV4_FRAGMENT_BITS);
}

static enum roce_verdict locate(const u8 *frame, size_t size, struct layout *at)
{
	size_t type = ETHERTYPE_OFFSET;
	const u8 *net;

	if (size < type + 6)
		return ROCE_FOREIGN;
	if (get_be16(frame + type) == ETH_P_8021Q)
		type += 4;
	if (get_be16(frame + type) == ETH_P_ROCE)
		at->encap = ROCE_OVER_ETHERNET;
	else if (get_be16(frame + type) == ETH_P_IP)
		at->encap = ROCE_OVER_IPV4;
	else if (get_be16(frame + type) == ETH_P_IPV6)
		at->encap = ROCE_OVER_IPV6;
	else
		return ROCE_FOREIGN;

	at->network = type + 2;
	at->bth = at->network + network_size(at->encap);
	if (size < at->bth)
		return at->encap == ROCE_OVER_ETHERNET ? ROCE_MALFORMED : ROCE_FOREIGN;
	net = frame + at->network;
	if (at->encap != ROCE_OVER_ETHERNET && !carries_roce_udp(net, at->encap))
		return ROCE_FOREIGN;

	if (at->encap == ROCE_OVER_IPV4)
		at->end = at->network + get_be16(net + 2);
	else
		at->end = at->network + ROCE_GRH_SIZE + get_be16(net + 4);
	if (at->end > size || at->end < at->bth + BTH_SIZE + ROCE_ICRC_SIZE)
		return ROCE_MALFORMED;
	if (at->encap != ROCE_OVER_IPV4 && net[0] >> 4 != 6)
		return ROCE_MALFORMED;
	if (at->encap == ROCE_OVER_ETHERNET)
		return net[6] == NEXT_BTH ? ROCE_VALID : ROCE_MALFORMED;
	return get_be16(frame + at->bth - 4) == at->end - at->bth + UDP_HLEN ?
	       ROCE_VALID : ROCE_MALFORMED;
}

/* Whatever a switch or router may change counts as ones, and so does the absent LRH. */
static u32 icrc(const u8 *frame, const struct layout *at)
{
	u8 head[LRH_SIZE + ROCE_GRH_SIZE + UDP_HLEN + BTH_SIZE];
	size_t rest = at->bth + BTH_SIZE;
	size_t size = rest - at->network;
	u8 *net = head + LRH_SIZE;
	u8 *bth = net + size - BTH_SIZE;

	memset(head, 0xff, LRH_SIZE);
	memcpy(net, frame + at->network, size);
	if (at->encap == ROCE_OVER_IPV4) {
		net[1] = 0xff;
		net[8] = 0xff;
		put_be16(net + 10, 0xffff);
	} else {
		put_be32(net, get_be32(net) | 0x0fffffff);
		net[7] = 0xff;
	}
	if (at->encap != ROCE_OVER_ETHERNET)
		put_be16(bth - 2, 0xffff);
	bth[4] = 0xff;

	return crc32_gzip_refl(crc32_gzip_refl(0, head, LRH_SIZE + size), frame + rest,
			       at->end - ROCE_ICRC_SIZE - rest);
}

static u16 ipv4_checksum(const u8 *net)
{
	return csum_fold(csum_add(0, net, IPV4_HLEN));
}

static void seal(u8 *frame, const struct layout *at)
{
	u8 *net = frame + at->network;
	u32 crc;

	if (at->encap == ROCE_OVER_IPV4) {
		put_be16(net + 10, 0);
		put_be16(net + 10, ipv4_checksum(net));
	}
	crc = icrc(frame, at);
	memcpy(frame + at->end - ROCE_ICRC_SIZE, &crc, sizeof(crc));
}

bool roce_seal(u8 *frame, size_t size)
{
	struct layout at;

	if (locate(frame, size, &at) != ROCE_VALID || at.end != size)
		return false;
	seal(frame, &at);
	return true;
}

static void parse_path(const u8 *frame, const struct layout *at, struct roce_path *path)
{
	const u8 *net = frame + at->network;

	path->encap = at->encap;
	memcpy(path->dmac, frame, 6);
	memcpy(path->smac, frame + 6, 6);
	if (get_be16(frame + ETHERTYPE_OFFSET) == ETH_P_8021Q)
		path->vlan = get_be16(frame + ETHERTYPE_OFFSET + 2);
	if (at->encap == ROCE_OVER_IPV4) {
		path->traffic_class = net[1];
		path->hop_limit = net[8];
		memcpy(path->sgid + 12, net + 12, 4);
		memcpy(path->dgid + 12, net + 16, 4);
	} else {
		path->traffic_class = get_be32(net) >> 20;
		path->flow_label = get_be32(net) & 0xfffff;
		path->hop_limit = net[7];
		memcpy(path->sgid, net + 8, 16);
		memcpy(path->dgid, net + 24, 16);
	}
	if (at->encap != ROCE_OVER_ETHERNET)
		path->udp_sport = get_be16(frame + at->bth - UDP_HLEN);
}

static void parse_extensions(const u8 *from, unsigned int traits, struct roce_packet *pkt)
{
	if (traits & ROCE_HAS_AETH) {
		pkt->syndrome = from[0];
		pkt->msn = get_be32(from) & ROCE_PSN_MASK;
		from += 4;
	}
	for (size_t i = 0; i < ARRAY_SIZE(extensions); i++) {
		void *member = (u8 *)pkt + extensions[i].member;

		if (!(traits & extensions[i].trait))
			continue;
		if (extensions[i].size == sizeof(u64))
			*(u64 *)member = get_be64(from);
		else
			*(u32 *)member = get_be32(from);
		from += extensions[i].size;
	}
	pkt->src_qp &= 0xffffff;
	pkt->xrc_srq &= 0xffffff;
}

enum roce_verdict roce_parse(const u8 *frame, size_t size, struct roce_packet *pkt)
{
	enum roce_verdict verdict;
	size_t headers, trailer;
	unsigned int traits;
	struct layout at;
	const u8 *bth;
	u32 crc;

	verdict = locate(frame, size, &at);
	if (verdict != ROCE_VALID)
		return verdict;
	if (at.encap == ROCE_OVER_IPV4 && ipv4_checksum(frame + at.network))
		return ROCE_MALFORMED;
	crc = icrc(frame, &at);
	if (memcmp(frame + at.end - ROCE_ICRC_SIZE, &crc, sizeof(crc)))
		return ROCE_BAD_ICRC;

	bth = frame + at.bth;
	*pkt = (struct roce_packet) {
		.service = bth[0] & 0xe0,
		.op = bth[0] & 0x1f,
		.solicited = bth[1] & BTH_SOLICITED,
		.pkey = get_be16(bth + 2),
		.dest_qp = get_be32(bth + 4) & 0xffffff,
		.ack_request = bth[8] & BTH_ACK_REQUEST,
		.psn = get_be32(bth + 8) & ROCE_PSN_MASK,
		.network = frame + at.network,
	};
	traits = roce_traits(pkt);
	headers = transport_size(traits);
	trailer = (bth[1] >> 4 & 3) + ROCE_ICRC_SIZE;
	if (bth[1] & BTH_VERSION || at.end - at.bth < headers + trailer || (at.end - at.bth) % 4)
		return ROCE_MALFORMED;

	parse_path(frame, &at, &pkt->path);
	parse_extensions(bth + BTH_SIZE, traits, pkt);
	pkt->payload = bth + headers;
	pkt->length = at.end - at.bth - headers - trailer;
	return ROCE_VALID;
}

static size_t network_offset(const struct roce_path *path)
{
	return ETHERTYPE_OFFSET + (path->vlan ? 4 : 0) + 2;
}

size_t roce_payload_offset(const struct roce_packet *pkt)
{
	return network_offset(&pkt->path) + network_size(pkt->path.encap) +
	       transport_size(roce_traits(pkt));
}

static void build_path(u8 *frame, const struct layout *at, const struct roce_path *path)
{
	static const u16 types[] = { ETH_P_ROCE, ETH_P_IP, ETH_P_IPV6 };
	u8 *net = frame + at->network;

	memset(frame, 0, at->bth);
	memcpy(frame, path->dmac, 6);
	memcpy(frame + 6, path->smac, 6);
	if (path->vlan)
		put_be32(frame + ETHERTYPE_OFFSET, (u32)ETH_P_8021Q << 16 | path->vlan);
	put_be16(net - 2, types[at->encap]);

	if (at->encap == ROCE_OVER_IPV4) {
		net[0] = 0x45;
		net[1] = path->traffic_class;
		put_be16(net + 2, at->end - at->network);
		put_be16(net + 6, IPV4_DONT_FRAGMENT);
		net[8] = path->hop_limit;
		net[9] = IPPROTO_UDP;
		memcpy(net + 12, path->sgid + 12, 4);
		memcpy(net + 16, path->dgid + 12, 4);
	} else {
		put_be32(net, 6 << 28 | path->traffic_class << 20 | (path->flow_label & 0xfffff));
		put_be16(net + 4, at->end - at->network - ROCE_GRH_SIZE);
		net[6] = at->encap == ROCE_OVER_IPV6 ? IPPROTO_UDP : NEXT_BTH;
		net[7] = path->hop_limit;
		memcpy(net + 8, path->sgid, 16);
		memcpy(net + 24, path->dgid, 16);
	}
	if (at->encap != ROCE_OVER_ETHERNET) {
		u8 *udp = frame + at->bth - UDP_HLEN;

		put_be16(udp, path->udp_sport);
		put_be16(udp + 2, ROCE_UDP_PORT);
		put_be16(udp + 4, at->end - at->bth + UDP_HLEN);
	}
}

static void build_extensions(u8 *to, unsigned int traits, const struct roce_packet *pkt)
{
	if (traits & ROCE_HAS_AETH) {
		put_be32(to, (u32)pkt->syndrome << 24 | (pkt->msn & ROCE_PSN_MASK));
		to += 4;
	}
	for (size_t i = 0; i < ARRAY_SIZE(extensions); i++) {
		const void *member = (const u8 *)pkt + extensions[i].member;

		if (!(traits & extensions[i].trait))
			continue;
		if (extensions[i].size == sizeof(u64))
			put_be64(to, *(const u64 *)member);
		else
			put_be32(to, *(const u32 *)member);
		to += extensions[i].size;
	}
}

size_t roce_build(u8 *frame, const struct roce_packet *pkt)
{
	size_t payload_end = roce_payload_offset(pkt) + pkt->length;
	size_t pad = -pkt->length & 3;
	struct layout at = {
		.encap = pkt->path.encap,
		.network = network_offset(&pkt->path),
		.bth = network_offset(&pkt->path) + network_size(pkt->path.encap),
		.end = payload_end + pad + ROCE_ICRC_SIZE,
	};
	u8 *bth = frame + at.bth;

	build_path(frame, &at, &pkt->path);
	bth[0] = (u8)pkt->service | (u8)pkt->op;
	bth[1] = (pkt->solicited ? BTH_SOLICITED : 0) | BTH_MIGRATED | pad << 4;
	put_be16(bth + 2, pkt->pkey);
	put_be32(bth + 4, pkt->dest_qp & 0xffffff);
	put_be32(bth + 8, pkt->psn & ROCE_PSN_MASK);
	bth[8] = pkt->ack_request ? BTH_ACK_REQUEST : 0;
	build_extensions(bth + BTH_SIZE, roce_traits(pkt), pkt);
	memset(frame + payload_end, 0, pad);
	seal(frame, &at);
	return at.end;
}
