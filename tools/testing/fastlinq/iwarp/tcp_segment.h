/* SPDX-License-Identifier: GPL-2.0 */
/* TCP segments, and the frames that carry them: pure parsing and building. */
#ifndef FASTLINQ_TCP_SEGMENT_H
#define FASTLINQ_TCP_SEGMENT_H

#include "lib/frame.h"

#define TCP_FIN 0x01
#define TCP_SYN 0x02
#define TCP_RST 0x04
#define TCP_PSH 0x08
#define TCP_ACK 0x10

#define TCP_MAX_HEADER		60
#define TCP_TIMESTAMP_SIZE	12
#define TCP_MAX_SCALE		14
#define TCP_MAX_MSS		9000

/* Has no padding, so memcmp() compares it. An IPv4 address is the first 4 bytes. */
struct tcp_tuple {
	u8 local_ip[16];
	u8 remote_ip[16];
	u16 local_port;
	u16 remote_port;
	u16 vlan_id;
	u16 ip_version;
};

struct tcp_path {
	struct tcp_tuple tuple;
	u8 local_mac[ETH_ALEN];
	u8 remote_mac[ETH_ALEN];
	u16 vlan;		/* the whole 802.1Q tag; 0 for none */
	u8 ttl;
	u8 traffic_class;
	u32 flow_label;
};

struct tcp_segment {
	u32 seq;
	u32 ack;
	u8 flags;
	u16 window;
	u16 mss;		/* 0 without the option */
	bool has_scale;
	u8 scale;
	bool has_timestamp;
	u32 timestamp;
	u32 echo;
	const u8 *payload;
	size_t len;
};

/* The receiver's view of a TCP frame. */
struct tcp_tuple tcp_frame_tuple(const struct frame *frame);
/* @data starts at the TCP header. False if the header or an option is malformed. */
bool tcp_parse_segment(const u8 *data, size_t len, struct tcp_segment *seg);
/* Writes a frame with both checksums into FRAME_MAX bytes; returns its length. */
size_t tcp_build_frame(u8 *out, const struct tcp_path *path, const struct tcp_segment *seg);

#endif
