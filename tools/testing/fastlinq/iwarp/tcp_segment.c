// SPDX-License-Identifier: GPL-2.0
#include "iwarp/tcp_segment.h"

#define OPTION_END		0
#define OPTION_NOP		1
#define OPTION_MSS		2
#define OPTION_SCALE		3
#define OPTION_TIMESTAMP	8

#define IPV4_DONT_FRAGMENT	0x4000

struct tcp_tuple tcp_frame_tuple(const struct frame *frame)
{
	size_t size = frame->ip_version == 4 ? 4 : 16;
	const u8 *source = frame->data + frame->l3 + (frame->ip_version == 4 ? 12 : 8);
	struct tcp_tuple tuple = {
		.remote_port = get_be16(frame->data + frame->l4),
		.local_port = get_be16(frame->data + frame->l4 + 2),
		.vlan_id = frame->tagged ? frame->vlan & VLAN_VID_MASK : 0,
		.ip_version = frame->ip_version,
	};

	memcpy(tuple.remote_ip, source, size);
	memcpy(tuple.local_ip, source + size, size);
	return tuple;
}

static bool parse_options(const u8 *option, const u8 *end, struct tcp_segment *seg)
{
	while (option < end && *option != OPTION_END) {
		if (*option == OPTION_NOP) {
			option++;
			continue;
		}
		if (end - option < 2 || option[1] < 2 || option[1] > end - option)
			return false;

		if (*option == OPTION_MSS && option[1] == 4) {
			seg->mss = get_be16(option + 2);
		} else if (*option == OPTION_SCALE && option[1] == 3) {
			seg->has_scale = true;
			seg->scale = min(option[2], TCP_MAX_SCALE);
		} else if (*option == OPTION_TIMESTAMP && option[1] == 10) {
			seg->has_timestamp = true;
			seg->timestamp = get_be32(option + 2);
			seg->echo = get_be32(option + 6);
		}
		option += option[1];
	}
	return true;
}

bool tcp_parse_segment(const u8 *data, size_t len, struct tcp_segment *seg)
{
	size_t header;

	if (len < TCP_HLEN)
		return false;
	header = (data[12] >> 4) * 4;
	if (header < TCP_HLEN || header > len)
		return false;

	*seg = (struct tcp_segment) {
		.seq = get_be32(data + 4),
		.ack = get_be32(data + 8),
		.flags = data[13],
		.window = get_be16(data + 14),
		.payload = data + header,
		.len = len - header,
	};
	return parse_options(data + TCP_HLEN, data + header, seg);
}

static size_t build_tcp(u8 *out, const struct tcp_tuple *tuple, const struct tcp_segment *seg)
{
	u8 *option = out + TCP_HLEN;

	memset(out, 0, TCP_HLEN);
	put_be16(out, tuple->local_port);
	put_be16(out + 2, tuple->remote_port);
	put_be32(out + 4, seg->seq);
	put_be32(out + 8, seg->ack);
	out[13] = seg->flags;
	put_be16(out + 14, seg->window);

	if (seg->mss) {
		put_be32(option, OPTION_MSS << 24 | 4 << 16 | seg->mss);
		option += 4;
	}
	if (seg->has_scale) {
		put_be32(option, OPTION_NOP << 24 | OPTION_SCALE << 16 | 3 << 8 | seg->scale);
		option += 4;
	}
	if (seg->has_timestamp) {
		put_be32(option, OPTION_NOP << 24 | OPTION_NOP << 16 | OPTION_TIMESTAMP << 8 | 10);
		put_be32(option + 4, seg->timestamp);
		put_be32(option + 8, seg->echo);
		option += TCP_TIMESTAMP_SIZE;
	}
	out[12] = (option - out) / 4 << 4;
	if (seg->len)
		memcpy(option, seg->payload, seg->len);
	return option - out + seg->len;
}

static void build_ipv4(u8 *out, const struct tcp_path *path, size_t tcp_len)
{
	memset(out, 0, IPV4_HLEN);
	out[0] = 4 << 4 | IPV4_HLEN / 4;
	out[1] = path->traffic_class;
	put_be16(out + 2, IPV4_HLEN + tcp_len);
	put_be16(out + 6, IPV4_DONT_FRAGMENT);
	out[8] = path->ttl;
	out[9] = IPPROTO_TCP;
	memcpy(out + 12, path->tuple.local_ip, 4);
	memcpy(out + 16, path->tuple.remote_ip, 4);
}

static void build_ipv6(u8 *out, const struct tcp_path *path, size_t tcp_len)
{
	put_be32(out, 6 << 28 | path->traffic_class << 20 | (path->flow_label & 0xfffff));
	put_be16(out + 4, tcp_len);
	out[6] = IPPROTO_TCP;
	out[7] = path->ttl;
	memcpy(out + 8, path->tuple.local_ip, 16);
	memcpy(out + 24, path->tuple.remote_ip, 16);
}

size_t tcp_build_frame(u8 *out, const struct tcp_path *path, const struct tcp_segment *seg)
{
	bool ipv4 = path->tuple.ip_version == 4;
	size_t l3 = ETH_HLEN + (path->vlan ? VLAN_HLEN : 0);
	size_t l4 = l3 + (ipv4 ? IPV4_HLEN : IPV6_HLEN);
	size_t tcp_len = build_tcp(out + l4, &path->tuple, seg);
	struct frame frame;

	memcpy(out, path->remote_mac, ETH_ALEN);
	memcpy(out + ETH_ALEN, path->local_mac, ETH_ALEN);
	if (path->vlan) {
		put_be16(out + 2 * ETH_ALEN, ETH_P_8021Q);
		put_be16(out + ETH_HLEN, path->vlan);
	}
	put_be16(out + l3 - 2, ipv4 ? ETH_P_IP : ETH_P_IPV6);
	if (ipv4)
		build_ipv4(out + l3, path, tcp_len);
	else
		build_ipv6(out + l3, path, tcp_len);

	frame_parse(&frame, out, l4 + tcp_len);
	frame_set_ip_csum(&frame, out);
	frame_set_l4_csum(&frame, out);
	return frame.len;
}
