/* SPDX-License-Identifier: GPL-2.0 */
/* RoCE v1 and v2 frames: parsing, building and the invariant CRC. Pure. */
#ifndef FASTLINQ_ROCE_PACKET_H
#define FASTLINQ_ROCE_PACKET_H

#include "lib/base.h"

#define ROCE_ICRC_SIZE		4
#define ROCE_GRH_SIZE		40
#define ROCE_MAX_MTU		4096
/* Room for the largest payload with every header and trailer. */
#define ROCE_MAX_FRAME		(ROCE_MAX_MTU + 128)
#define ROCE_GSI_QP		1
#define ROCE_PSN_MASK		0xffffff

/* Numbered as firmware's "flavor". */
enum roce_encap {
	ROCE_OVER_ETHERNET,
	ROCE_OVER_IPV4,
	ROCE_OVER_IPV6,
};

/* The top three bits of an opcode. */
enum roce_service {
	ROCE_RC = 0x00,
	ROCE_UD = 0x60,
	ROCE_XRC = 0xa0,
};

/* The low five bits of an opcode. */
enum roce_op {
	ROCE_SEND_FIRST,
	ROCE_SEND_MIDDLE,
	ROCE_SEND_LAST,
	ROCE_SEND_LAST_IMM,
	ROCE_SEND_ONLY,
	ROCE_SEND_ONLY_IMM,
	ROCE_WRITE_FIRST,
	ROCE_WRITE_MIDDLE,
	ROCE_WRITE_LAST,
	ROCE_WRITE_LAST_IMM,
	ROCE_WRITE_ONLY,
	ROCE_WRITE_ONLY_IMM,
	ROCE_READ_REQUEST,
	ROCE_READ_FIRST,
	ROCE_READ_MIDDLE,
	ROCE_READ_LAST,
	ROCE_READ_ONLY,
	ROCE_ACK,
	ROCE_ATOMIC_ACK,
	ROCE_COMPARE_SWAP,
	ROCE_FETCH_ADD,
	ROCE_SEND_LAST_INV = 0x16,
	ROCE_SEND_ONLY_INV,
};

/* What an operation is, and which headers follow its BTH. */
enum roce_trait {
	ROCE_IS_SEND = 1 << 0,
	ROCE_IS_WRITE = 1 << 1,
	ROCE_IS_READ = 1 << 2,
	ROCE_IS_ATOMIC = 1 << 3,
	ROCE_IS_RESPONSE = 1 << 4,
	ROCE_STARTS = 1 << 5,
	ROCE_ENDS = 1 << 6,
	ROCE_HAS_DETH = 1 << 7,
	ROCE_HAS_XRCETH = 1 << 8,
	ROCE_HAS_RETH = 1 << 9,
	ROCE_HAS_ATOMIC_ETH = 1 << 10,
	ROCE_HAS_AETH = 1 << 11,
	ROCE_HAS_ORIGINAL = 1 << 12,
	ROCE_HAS_IMM = 1 << 13,
	ROCE_HAS_INV = 1 << 14,
};

/* AETH syndromes: a kind in the top bits and a value in the low five. */
#define ROCE_SYNDROME_KIND	0x60
#define ROCE_SYNDROME_VALUE	0x1f
#define ROCE_KIND_ACK		0x00
#define ROCE_KIND_RNR		0x20
#define ROCE_KIND_NAK		0x60
#define ROCE_ACK_NO_CREDITS	0x1f
#define ROCE_NAK_SEQUENCE	0x60
#define ROCE_NAK_INVALID	0x61
#define ROCE_NAK_ACCESS		0x62
#define ROCE_NAK_OPERATION	0x63

/* Everything in front of the BTH. An IPv4 address is a GID's last four bytes. */
struct roce_path {
	enum roce_encap encap;
	u8 smac[6];
	u8 dmac[6];
	u16 vlan;		/* the whole tag; 0 for none */
	u8 sgid[16];
	u8 dgid[16];
	u8 traffic_class;
	u8 hop_limit;
	u32 flow_label;
	u16 udp_sport;
};

struct roce_packet {
	struct roce_path path;
	enum roce_service service;
	enum roce_op op;
	bool solicited;
	bool ack_request;
	u16 pkey;
	u32 dest_qp;
	u32 psn;
	u32 qkey;		/* DETH */
	u32 src_qp;
	u32 xrc_srq;		/* XRCETH */
	u64 va;			/* RETH and AtomicETH */
	u32 rkey;
	u32 dma_length;
	u64 swap_add;
	u64 compare;
	u8 syndrome;		/* AETH */
	u32 msn;
	u64 original;		/* AtomicAckETH */
	u32 immediate;		/* or the key to invalidate */
	size_t length;		/* of the payload, without padding */

	/* Set by roce_parse(); both point into the frame. */
	const u8 *network;	/* the GRH or IP header */
	const u8 *payload;
};

enum roce_verdict {
	ROCE_VALID,
	ROCE_FOREIGN,		/* some other protocol */
	ROCE_MALFORMED,
	ROCE_BAD_ICRC,
};

/* 0 for an opcode that the adapter does not know. */
unsigned int roce_traits(const struct roce_packet *pkt);

enum roce_verdict roce_parse(const u8 *frame, size_t size, struct roce_packet *pkt);

/*
 * To build a frame, put pkt->length bytes at roce_payload_offset() and call
 * roce_build(), which writes the rest and returns the frame's size.
 */
size_t roce_payload_offset(const struct roce_packet *pkt);
size_t roce_build(u8 *frame, const struct roce_packet *pkt);

/*
 * Fills in the IPv4 checksum and the ICRC of a frame whose @size and length
 * fields count the ICRC already. False if it is not RoCE or they disagree.
 */
bool roce_seal(u8 *frame, size_t size);

static inline u32 roce_psn_add(u32 psn, u32 count)
{
	return (psn + count) & ROCE_PSN_MASK;
}

/* How far @a is ahead of @b; negative if it lies in the half space behind. */
static inline int roce_psn_diff(u32 a, u32 b)
{
	return (int)((a - b + 0x800000) & ROCE_PSN_MASK) - 0x800000;
}

#endif
