// SPDX-License-Identifier: GPL-2.0
#include "parser.h"

struct parsing_and_err_flags parser_flags(const struct frame *frame)
{
	u16 flags = HSI_PUT(PARSING_AND_ERR_FLAGS_TAG8021QEXIST, frame->tagged);

	if (frame->ip_version == 4)
		flags |= HSI_PUT(PARSING_AND_ERR_FLAGS_L3TYPE, e_l3_type_ipv4) |
			 HSI_PUT(PARSING_AND_ERR_FLAGS_IPV4FRAG, frame->fragment) |
			 HSI_PUT(PARSING_AND_ERR_FLAGS_IPHDRERROR, !frame_ip_csum_ok(frame));
	else if (frame->ip_version == 6)
		flags |= HSI_PUT(PARSING_AND_ERR_FLAGS_L3TYPE, e_l3_type_ipv6);

	if (frame->protocol)
		flags |= HSI_PUT(PARSING_AND_ERR_FLAGS_L4PROTOCOL,
				 frame->protocol == IPPROTO_TCP ? e_l4_protocol_tcp :
								  e_l4_protocol_udp);
	/* RoCE v2 sends no UDP checksum, over IPv6 either. */
	if (frame->protocol && !frame_is_roce(frame))
		flags |= HSI_PUT(PARSING_AND_ERR_FLAGS_L4CHKSMWASCALCULATED, 1) |
			 HSI_PUT(PARSING_AND_ERR_FLAGS_L4CHKSMERROR, !frame_l4_csum_ok(frame));
	return (struct parsing_and_err_flags){ flags };
}
