/* SPDX-License-Identifier: GPL-2.0 */
/* DDP segments (RFC 5041) and the RDMAP messages in them (RFC 5040). */
#ifndef FASTLINQ_DDP_H
#define FASTLINQ_DDP_H

#include "lib/base.h"

#define DDP_TAGGED_HEADER	14
#define DDP_UNTAGGED_HEADER	18
#define RDMAP_READ_SIZE		28
#define RDMAP_MAX_TERMINATE	(6 + DDP_UNTAGGED_HEADER + RDMAP_READ_SIZE)

enum rdmap_opcode {
	RDMAP_WRITE,
	RDMAP_READ_REQUEST,
	RDMAP_READ_RESPONSE,
	RDMAP_SEND,
	RDMAP_SEND_INVALIDATE,
	RDMAP_SEND_SOLICITED,
	RDMAP_SEND_SOLICITED_INVALIDATE,
	RDMAP_TERMINATE,
	RDMAP_OPCODES
};

enum ddp_queue {
	DDP_QUEUE_SEND,
	DDP_QUEUE_READ,
	DDP_QUEUE_TERMINATE,
	DDP_QUEUES
};

/* Why a stream ends: layer, error type and code, as a Terminate's first 16 bits. */
enum term_cause {
	TERM_NONE = -1,
	TERM_LOCAL_CATASTROPHIC = 0x0000,
	TERM_RDMAP_INVALID_STAG = 0x0100,
	TERM_RDMAP_BOUNDS = 0x0101,
	TERM_RDMAP_ACCESS = 0x0102,
	TERM_RDMAP_FOREIGN_STAG = 0x0103,
	TERM_RDMAP_CANNOT_INVALIDATE = 0x0109,
	TERM_RDMAP_VERSION = 0x0205,
	TERM_RDMAP_OPCODE = 0x0206,
	TERM_RDMAP_STREAM = 0x0207,
	TERM_RDMAP_UNSPECIFIED = 0x02ff,
	TERM_DDP_CATASTROPHIC = 0x1000,
	TERM_TAGGED_INVALID_STAG = 0x1100,
	TERM_TAGGED_BOUNDS = 0x1101,
	TERM_TAGGED_FOREIGN_STAG = 0x1102,
	TERM_TAGGED_VERSION = 0x1104,
	TERM_UNTAGGED_QUEUE = 0x1201,
	TERM_UNTAGGED_NO_BUFFER = 0x1202,
	TERM_UNTAGGED_MSN = 0x1203,
	TERM_UNTAGGED_OFFSET = 0x1204,
	TERM_UNTAGGED_TOO_LONG = 0x1205,
	TERM_UNTAGGED_VERSION = 0x1206,
	TERM_MPA_CRC = 0x2002,
	TERM_MPA_INSUFFICIENT_IRD = 0x2006,
	TERM_MPA_NO_MATCHING_RTR = 0x2007,
};

struct ddp_segment {
	enum rdmap_opcode opcode;
	bool last;
	u32 stag;		/* tagged: the buffer; untagged: the one to invalidate */
	u64 offset;		/* tagged offset or message offset */
	u32 msn;		/* untagged only */
	const u8 *payload;
	size_t payload_len;
};

struct rdmap_read {
	u32 sink_stag;
	u64 sink_offset;
	u32 size;
	u32 source_stag;
	u64 source_offset;
};

struct rdmap_terminate {
	u16 cause;
	bool has_culprit;
	struct ddp_segment culprit;	/* the header of the segment that was refused */
};

const char *rdmap_opcode_name(enum rdmap_opcode opcode);
bool rdmap_is_tagged(enum rdmap_opcode opcode);
enum ddp_queue rdmap_queue(enum rdmap_opcode opcode);
size_t ddp_header_size(enum rdmap_opcode opcode);

/* Returns TERM_NONE for a well-formed segment, whose payload points into @ulpdu. */
enum term_cause ddp_parse(const u8 *ulpdu, size_t len, struct ddp_segment *seg);
size_t ddp_build_header(u8 *out, const struct ddp_segment *seg);

struct rdmap_read rdmap_parse_read(const u8 *payload);
void rdmap_build_read(u8 *out, const struct rdmap_read *read);

/* @seg has passed ddp_parse(). */
struct rdmap_terminate rdmap_parse_terminate(const struct ddp_segment *seg);
/* Quotes the headers of @culprit, a received ULPDU, if they are whole. */
size_t rdmap_build_terminate(u8 *out, enum term_cause cause, const u8 *culprit,
			     size_t culprit_len);
bool term_is_protection_error(u16 cause);

#endif
