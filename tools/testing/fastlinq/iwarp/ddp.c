// SPDX-License-Identifier: GPL-2.0
#include "iwarp/ddp.h"

#define DDP_TAGGED		0x80
#define DDP_LAST		0x40
#define DDP_VERSION_MASK	0x03
#define DDP_VERSION_1		0x01
#define RDMAP_VERSION_MASK	0xc0
#define RDMAP_VERSION_1		0x40
#define RDMAP_OPCODE_MASK	0x0f

#define TERM_CONTROL_SIZE	4
#define TERM_QUOTE_OFFSET	6
#define TERM_HAS_LENGTH		0x80
#define TERM_HAS_DDP		0x40
#define TERM_HAS_RDMAP		0x20
#define TERM_TYPE_MASK		0xff00

const char *rdmap_opcode_name(enum rdmap_opcode opcode)
{
	static const char * const names[RDMAP_OPCODES] = {
		[RDMAP_WRITE] = "write",
		[RDMAP_READ_REQUEST] = "read-request",
		[RDMAP_READ_RESPONSE] = "read-response",
		[RDMAP_SEND] = "send",
		[RDMAP_SEND_INVALIDATE] = "send-invalidate",
		[RDMAP_SEND_SOLICITED] = "send-solicited",
		[RDMAP_SEND_SOLICITED_INVALIDATE] = "send-solicited-invalidate",
		[RDMAP_TERMINATE] = "terminate",
	};

	return names[opcode];
}

bool rdmap_is_tagged(enum rdmap_opcode opcode)
{
	return opcode == RDMAP_WRITE || opcode == RDMAP_READ_RESPONSE;
}

enum ddp_queue rdmap_queue(enum rdmap_opcode opcode)
{
	if (opcode == RDMAP_READ_REQUEST)
		return DDP_QUEUE_READ;
	return opcode == RDMAP_TERMINATE ? DDP_QUEUE_TERMINATE : DDP_QUEUE_SEND;
}

size_t ddp_header_size(enum rdmap_opcode opcode)
{
	return rdmap_is_tagged(opcode) ? DDP_TAGGED_HEADER : DDP_UNTAGGED_HEADER;
}

/* The size of the header that @ulpdu announces, or 0 if it is cut short. */
static size_t whole_header(const u8 *ulpdu, size_t len)
{
	size_t size;

	if (!len)
		return 0;
	size = ulpdu[0] & DDP_TAGGED ? DDP_TAGGED_HEADER : DDP_UNTAGGED_HEADER;
	return len < size ? 0 : size;
}

static enum term_cause parse_header(const u8 *ulpdu, size_t len, struct ddp_segment *seg)
{
	size_t header = whole_header(ulpdu, len);
	bool tagged = header == DDP_TAGGED_HEADER;
	unsigned int opcode;

	if (!header)
		return TERM_DDP_CATASTROPHIC;
	if ((ulpdu[0] & DDP_VERSION_MASK) != DDP_VERSION_1)
		return tagged ? TERM_TAGGED_VERSION : TERM_UNTAGGED_VERSION;
	if ((ulpdu[1] & RDMAP_VERSION_MASK) != RDMAP_VERSION_1)
		return TERM_RDMAP_VERSION;
	opcode = ulpdu[1] & RDMAP_OPCODE_MASK;
	if (opcode >= RDMAP_OPCODES || rdmap_is_tagged(opcode) != tagged)
		return TERM_RDMAP_OPCODE;
	if (!tagged && get_be32(ulpdu + 6) != rdmap_queue(opcode))
		return TERM_UNTAGGED_QUEUE;

	*seg = (struct ddp_segment) {
		.opcode = opcode,
		.last = ulpdu[0] & DDP_LAST,
		.stag = get_be32(ulpdu + 2),
		.offset = tagged ? get_be64(ulpdu + 6) : get_be32(ulpdu + 14),
		.msn = tagged ? 0 : get_be32(ulpdu + 10),
		.payload = ulpdu + header,
		.payload_len = len - header,
	};
	return TERM_NONE;
}

enum term_cause ddp_parse(const u8 *ulpdu, size_t len, struct ddp_segment *seg)
{
	enum term_cause cause = parse_header(ulpdu, len, seg);

	if (cause != TERM_NONE)
		return cause;
	if (seg->opcode == RDMAP_READ_REQUEST &&
	    (seg->payload_len != RDMAP_READ_SIZE || seg->offset || !seg->last))
		return TERM_RDMAP_UNSPECIFIED;
	if (seg->opcode == RDMAP_TERMINATE && seg->payload_len < TERM_CONTROL_SIZE)
		return TERM_RDMAP_UNSPECIFIED;
	return TERM_NONE;
}

size_t ddp_build_header(u8 *out, const struct ddp_segment *seg)
{
	bool tagged = rdmap_is_tagged(seg->opcode);

	out[0] = DDP_VERSION_1 | (tagged ? DDP_TAGGED : 0) | (seg->last ? DDP_LAST : 0);
	out[1] = RDMAP_VERSION_1 | seg->opcode;
	put_be32(out + 2, seg->stag);
	if (tagged) {
		put_be64(out + 6, seg->offset);
		return DDP_TAGGED_HEADER;
	}
	put_be32(out + 6, rdmap_queue(seg->opcode));
	put_be32(out + 10, seg->msn);
	put_be32(out + 14, seg->offset);
	return DDP_UNTAGGED_HEADER;
}

struct rdmap_read rdmap_parse_read(const u8 *payload)
{
	return (struct rdmap_read) {
		.sink_stag = get_be32(payload),
		.sink_offset = get_be64(payload + 4),
		.size = get_be32(payload + 12),
		.source_stag = get_be32(payload + 16),
		.source_offset = get_be64(payload + 20),
	};
}

void rdmap_build_read(u8 *out, const struct rdmap_read *read)
{
	put_be32(out, read->sink_stag);
	put_be64(out + 4, read->sink_offset);
	put_be32(out + 12, read->size);
	put_be32(out + 16, read->source_stag);
	put_be64(out + 20, read->source_offset);
}

struct rdmap_terminate rdmap_parse_terminate(const struct ddp_segment *seg)
{
	struct rdmap_terminate term = { .cause = get_be16(seg->payload) };

	if ((seg->payload[2] & TERM_HAS_DDP) && seg->payload_len > TERM_QUOTE_OFFSET)
		term.has_culprit = parse_header(seg->payload + TERM_QUOTE_OFFSET,
						seg->payload_len - TERM_QUOTE_OFFSET,
						&term.culprit) == TERM_NONE;
	return term;
}

size_t rdmap_build_terminate(u8 *out, enum term_cause cause, const u8 *culprit,
			     size_t culprit_len)
{
	size_t quoted = whole_header(culprit, culprit_len);
	struct ddp_segment seg;

	put_be32(out, (u32)cause << 16);
	if (!quoted)
		return TERM_CONTROL_SIZE;

	out[2] = TERM_HAS_LENGTH | TERM_HAS_DDP;
	if (ddp_parse(culprit, culprit_len, &seg) == TERM_NONE &&
	    seg.opcode == RDMAP_READ_REQUEST) {
		out[2] |= TERM_HAS_RDMAP;
		quoted += RDMAP_READ_SIZE;
	}
	put_be16(out + TERM_CONTROL_SIZE, culprit_len);
	memcpy(out + TERM_QUOTE_OFFSET, culprit, quoted);
	return TERM_QUOTE_OFFSET + quoted;
}

bool term_is_protection_error(u16 cause)
{
	u16 type = cause & TERM_TYPE_MASK;

	return type == TERM_RDMAP_INVALID_STAG || type == TERM_TAGGED_INVALID_STAG;
}
