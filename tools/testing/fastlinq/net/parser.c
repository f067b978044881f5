// SPDX-License-Identifier: GPL-2.0
#include "chip/grc.h"
#include "core/adapter.h"
#include "core/engine.h"
#include "net/parser.h"

static int ignore_search;

/* Sourced: qed writes 1 to enable the search, and 0 to disable it. */
bool parser_searches(const struct adapter *a)
{
	return ignore_search || grc_get(a, a->protocol == PROTOCOLID_ROCE ? PRS_REG_SEARCH_ROCE :
									    PRS_REG_SEARCH_TCP);
}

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

static const struct engine parser_engine = {
	.behaviours = (const struct behaviour[]){
		{ "parser-search", "obeyed|ignored", &ignore_search },
		{}
	},
};

ENGINE(parser_engine);
