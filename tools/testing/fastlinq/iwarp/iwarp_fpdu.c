// SPDX-License-Identifier: GPL-2.0
#include "core/trace.h"
#include "iwarp/iwarp_fpdu.h"

u8 *fpdu_begin(struct iwarp_conn *conn, struct fpdu *fpdu, struct ddp_segment seg, u32 left)
{
	size_t room = mpa_max_ulpdu(tcp_max_record(conn->tcp)) - ddp_header_size(seg.opcode);
	u8 *ulpdu = fpdu->bytes + MPA_LENGTH_SIZE;

	seg.payload_len = min(left, room);
	seg.last = seg.payload_len == left;
	fpdu->seg = seg;
	return ulpdu + ddp_build_header(ulpdu, &seg);
}

void fpdu_send(struct iwarp_conn *conn, struct fpdu *fpdu)
{
	const struct ddp_segment *seg = &fpdu->seg;
	size_t len = ddp_header_size(seg->opcode) + seg->payload_len;

	if (seg->last)
		trace(conn->iw->a, "rdmap-tx", rdmap_opcode_name(seg->opcode),
		      "connection=%llu msn=%u stag=%#x", conn->stream, seg->msn, seg->stag);
	tcp_send(conn->tcp, fpdu->bytes, mpa_seal_fpdu(fpdu->bytes, len, conn->crc));
}

void fpdu_send_short(struct iwarp_conn *conn, enum rdmap_opcode opcode, const u8 *data, u32 len)
{
	struct ddp_segment seg = { .opcode = opcode, .msn = ++conn->tx.msn[rdmap_queue(opcode)] };
	struct fpdu fpdu;
	u8 *payload = fpdu_begin(conn, &fpdu, seg, len);

	if (len)
		memcpy(payload, data, len);
	fpdu_send(conn, &fpdu);
}

void fpdu_send_terminate(struct iwarp_conn *conn, enum term_cause cause,
			 const struct mpa_fpdu *culprit)
{
	u8 message[RDMAP_MAX_TERMINATE];

	trace(conn->iw->a, "iwarp", "terminate", "connection=%llu cause=%#06x", conn->stream,
	      cause);
	fpdu_send_short(conn, RDMAP_TERMINATE, message,
			rdmap_build_terminate(message, cause, culprit ? culprit->ulpdu : NULL,
					      culprit ? culprit->ulpdu_len : 0));
}
