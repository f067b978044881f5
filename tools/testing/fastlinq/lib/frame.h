/* SPDX-License-Identifier: GPL-2.0 */
/* Ethernet, IP and transport headers: pure parsing and checksums. */
#ifndef FASTLINQ_FRAME_H
#define FASTLINQ_FRAME_H

#include <linux/if_ether.h>
#include <netinet/in.h>

#include "lib/base.h"

#define FRAME_MAX 9728
#define VLAN_HLEN 4
#define VLAN_VID_MASK 0xfff
#define IPV4_HLEN 20
#define IPV6_HLEN 40
#define UDP_HLEN 8
#define TCP_HLEN 20
#define ETH_P_ROCE 0x8915
#define ROCE_UDP_PORT 4791

/* Offsets count from @data and lie within @len. */
struct frame {
	const u8 *data;
	size_t len;
	bool tagged;
	u16 vlan;		/* the whole 802.1Q tag */
	u16 ethertype;		/* behind the tag */
	size_t l3;
	u8 ip_version;		/* 4 or 6 if the IP header and its length are whole, else 0 */
	bool fragment;
	size_t end;		/* of the IP packet, without padding; else @len */
	u8 protocol;		/* IPPROTO_TCP or IPPROTO_UDP if that header is whole, else 0 */
	size_t l4;
	size_t payload;		/* behind the TCP or UDP header */
};

/* False only for a runt without an Ethernet header. Checks no checksum. */
bool frame_parse(struct frame *frame, const u8 *data, size_t len);
bool frame_is_roce(const struct frame *frame);

/* The Internet checksum: add even-sized parts first, then fold and put_be16(). */
u32 csum_add(u32 sum, const u8 *data, size_t len);
u16 csum_fold(u32 sum);

bool frame_ip_csum_ok(const struct frame *frame);
bool frame_l4_csum_ok(const struct frame *frame);
/* @data is the frame's own buffer. Each does nothing without its header. */
void frame_set_ip_csum(const struct frame *frame, u8 *data);
void frame_set_l4_csum(const struct frame *frame, u8 *data);

/* Needs VLAN_HLEN bytes of room. Both return the new length. */
size_t frame_insert_vlan(u8 *data, size_t len, u16 vlan);
size_t frame_copy_untagged(const struct frame *frame, u8 *out);

#endif
