// SPDX-License-Identifier: GPL-2.0
#include "lib/frame.h"

#define ETH_TYPE_OFFSET (2 * ETH_ALEN)
#define IPV4_CSUM_OFFSET 10
#define IPV4_FRAGMENT_BITS 0x3fff
#define TCP_CSUM_OFFSET 16
#define UDP_CSUM_OFFSET 6

static void parse_transport(struct frame *frame, u8 protocol, size_t at)
{
	size_t room = frame->end - at, header = UDP_HLEN;

	frame->l4 = at;
	if (frame->fragment)
		return;
	if (protocol == IPPROTO_TCP && room >= TCP_HLEN) {
		header = (frame->data[at + 12] >> 4) * 4;
		if (header < TCP_HLEN)
			return;
	} else if (protocol != IPPROTO_UDP) {
		return;
	}
	if (header <= room) {
		frame->protocol = protocol;
		frame->payload = at + header;
	}
}

static void parse_ipv4(struct frame *frame)
{
	const u8 *ip = frame->data + frame->l3;
	size_t room = frame->len - frame->l3, header, total;

	if (room < IPV4_HLEN || ip[0] >> 4 != 4)
		return;
	header = (ip[0] & 0xf) * 4;
	total = get_be16(ip + 2);
	if (header < IPV4_HLEN || total < header || total > room)
		return;

	frame->ip_version = 4;
	frame->end = frame->l3 + total;
	frame->fragment = get_be16(ip + 6) & IPV4_FRAGMENT_BITS;
	parse_transport(frame, ip[9], frame->l3 + header);
}

static void parse_ipv6(struct frame *frame)
{
	const u8 *ip = frame->data + frame->l3;
	size_t room = frame->len - frame->l3, at = frame->l3 + IPV6_HLEN;
	u8 next;

	if (room < IPV6_HLEN || ip[0] >> 4 != 6 || get_be16(ip + 4) > room - IPV6_HLEN)
		return;

	frame->ip_version = 6;
	frame->end = at + get_be16(ip + 4);
	for (next = ip[6]; next == IPPROTO_HOPOPTS || next == IPPROTO_DSTOPTS;) {
		const u8 *option = frame->data + at;

		if (frame->end - at < 8 || frame->end - at < 8 + 8 * (size_t)option[1])
			break;
		next = option[0];
		at += 8 + 8 * option[1];
	}
	frame->fragment = next == IPPROTO_FRAGMENT;
	parse_transport(frame, next, at);
}

bool frame_parse(struct frame *frame, const u8 *data, size_t len)
{
	*frame = (struct frame){ .data = data, .len = len, .end = len };
	if (len < ETH_HLEN)
		return false;

	frame->l3 = ETH_HLEN;
	frame->ethertype = get_be16(data + ETH_TYPE_OFFSET);
	if (frame->ethertype == ETH_P_8021Q && len >= ETH_HLEN + VLAN_HLEN) {
		frame->tagged = true;
		frame->vlan = get_be16(data + ETH_HLEN);
		frame->ethertype = get_be16(data + ETH_HLEN + 2);
		frame->l3 += VLAN_HLEN;
	}

	if (frame->ethertype == ETH_P_IP)
		parse_ipv4(frame);
	else if (frame->ethertype == ETH_P_IPV6)
		parse_ipv6(frame);
	return true;
}

bool frame_is_roce(const struct frame *frame)
{
	return frame->ethertype == ETH_P_ROCE ||
	       (frame->protocol == IPPROTO_UDP &&
		get_be16(frame->data + frame->l4 + 2) == ROCE_UDP_PORT);
}

u32 csum_add(u32 sum, const u8 *data, size_t len)
{
	u64 total = sum;

	for (; len >= 4; data += 4, len -= 4)
		total += get_be32(data);
	for (size_t i = 0; i < len; i++)
		total += i % 2 ? data[i] : data[i] << 8;
	while (total >> 16)
		total = (total & 0xffff) + (total >> 16);
	return total;
}

u16 csum_fold(u32 sum)
{
	return ~csum_add(sum, NULL, 0);
}

static u16 ip_csum(const struct frame *frame)
{
	return csum_fold(csum_add(0, frame->data + frame->l3, frame->l4 - frame->l3));
}

static u16 l4_csum(const struct frame *frame)
{
	const u8 *ip = frame->data + frame->l3;
	size_t len = frame->end - frame->l4;
	u32 sum = frame->protocol + len;

	sum = frame->ip_version == 4 ? csum_add(sum, ip + 12, 8) : csum_add(sum, ip + 8, 32);
	return csum_fold(csum_add(sum, frame->data + frame->l4, len));
}

bool frame_ip_csum_ok(const struct frame *frame)
{
	return frame->ip_version != 4 || !ip_csum(frame);
}

bool frame_l4_csum_ok(const struct frame *frame)
{
	if (!frame->protocol)
		return true;
	if (frame->protocol == IPPROTO_UDP && !get_be16(frame->data + frame->l4 + UDP_CSUM_OFFSET))
		return frame->ip_version == 4;
	return !l4_csum(frame);
}

void frame_set_ip_csum(const struct frame *frame, u8 *data)
{
	if (frame->ip_version != 4)
		return;
	put_be16(data + frame->l3 + IPV4_CSUM_OFFSET, 0);
	put_be16(data + frame->l3 + IPV4_CSUM_OFFSET, ip_csum(frame));
}

void frame_set_l4_csum(const struct frame *frame, u8 *data)
{
	bool udp = frame->protocol == IPPROTO_UDP;
	u8 *field;
	u16 csum;

	if (!frame->protocol)
		return;
	field = data + frame->l4 + (udp ? UDP_CSUM_OFFSET : TCP_CSUM_OFFSET);
	put_be16(field, 0);
	csum = l4_csum(frame);
	put_be16(field, udp && !csum ? 0xffff : csum);
}

size_t frame_insert_vlan(u8 *data, size_t len, u16 vlan)
{
	u8 *tag = data + ETH_TYPE_OFFSET;

	memmove(tag + VLAN_HLEN, tag, len - ETH_TYPE_OFFSET);
	put_be16(tag, ETH_P_8021Q);
	put_be16(tag + 2, vlan);
	return len + VLAN_HLEN;
}

size_t frame_copy_untagged(const struct frame *frame, u8 *out)
{
	size_t rest = ETH_TYPE_OFFSET + (frame->tagged ? VLAN_HLEN : 0);

	memcpy(out, frame->data, ETH_TYPE_OFFSET);
	memcpy(out + ETH_TYPE_OFFSET, frame->data + rest, frame->len - rest);
	return ETH_TYPE_OFFSET + frame->len - rest;
}
