/* SPDX-License-Identifier: GPL-2.0 */
/* Frames DDP segments as FPDUs and hands them to a connection's TCP. */
#ifndef FASTLINQ_IWARP_FPDU_H
#define FASTLINQ_IWARP_FPDU_H

#include "iwarp/iwarp.h"

struct fpdu {
	struct ddp_segment seg;
	u8 bytes[TCP_MAX_MSS];
};

/* Sizes the segment for a message with @left bytes to go; returns where they belong. */
u8 *fpdu_begin(struct iwarp_conn *conn, struct fpdu *fpdu, struct ddp_segment seg, u32 left);
void fpdu_send(struct iwarp_conn *conn, struct fpdu *fpdu);
/* Sends an untagged message that fits any segment. */
void fpdu_send_short(struct iwarp_conn *conn, enum rdmap_opcode opcode, const u8 *data, u32 len);
void fpdu_send_terminate(struct iwarp_conn *conn, enum term_cause cause,
			 const struct mpa_fpdu *culprit);

#endif
