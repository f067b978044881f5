// SPDX-License-Identifier: GPL-2.0
#include <isa-l/crc.h>

#include "iwarp/mpa.h"

#define KEY_SIZE		16
#define FLAG_MARKERS		0x80
#define FLAG_CRC		0x40
#define FLAG_REJECT		0x20
#define FLAG_ENHANCED		0x10

#define LIMIT_MASK		0x3fff
#define IRD_PEER_TO_PEER	0x8000
#define IRD_RTR_SEND		0x4000
#define ORD_RTR_WRITE		0x8000
#define ORD_RTR_READ		0x4000

static const char request_key[] = "MPA ID Req Frame";
static const char reply_key[] = "MPA ID Rep Frame";

enum mpa_result mpa_parse_startup(const u8 *data, size_t len, struct mpa_startup *frame)
{
	size_t known = min(len, KEY_SIZE);
	u8 flags;

	if (!len)
		return MPA_INCOMPLETE;
	/* A peer that speaks another protocol may never send a whole header. */
	if (memcmp(data, request_key, known) && memcmp(data, reply_key, known))
		return MPA_MALFORMED;
	if (len < MPA_STARTUP_HEADER)
		return MPA_INCOMPLETE;

	flags = data[KEY_SIZE];
	*frame = (struct mpa_startup) {
		.reply = !memcmp(data, reply_key, KEY_SIZE),
		.markers = flags & FLAG_MARKERS,
		.crc = flags & FLAG_CRC,
		.reject = flags & FLAG_REJECT,
		.revision = data[KEY_SIZE + 1],
		.private_len = get_be16(data + KEY_SIZE + 2),
		.private_data = data + MPA_STARTUP_HEADER,
	};
	if (frame->revision != 1 && frame->revision != 2)
		return MPA_BAD_REVISION;
	frame->enhanced = frame->revision == 2 && (flags & FLAG_ENHANCED);
	if (frame->private_len > MPA_MAX_PRIVATE)
		return MPA_MALFORMED;
	if (frame->enhanced && !frame->reject && frame->private_len < MPA_LIMITS_SIZE)
		return MPA_MALFORMED;
	return len - MPA_STARTUP_HEADER < frame->private_len ? MPA_INCOMPLETE : MPA_OK;
}

size_t mpa_build_startup(u8 *out, const struct mpa_startup *frame)
{
	memcpy(out, frame->reply ? reply_key : request_key, KEY_SIZE);
	out[KEY_SIZE] = (frame->markers ? FLAG_MARKERS : 0) |
			(frame->crc ? FLAG_CRC : 0) |
			(frame->reject ? FLAG_REJECT : 0) |
			(frame->enhanced ? FLAG_ENHANCED : 0);
	out[KEY_SIZE + 1] = frame->revision;
	put_be16(out + KEY_SIZE + 2, frame->private_len);
	if (frame->private_len)
		memcpy(out + MPA_STARTUP_HEADER, frame->private_data, frame->private_len);
	return MPA_STARTUP_HEADER + frame->private_len;
}

struct mpa_limits mpa_parse_limits(const u8 *private_data)
{
	u16 ird = get_be16(private_data);
	u16 ord = get_be16(private_data + 2);

	return (struct mpa_limits) {
		.ird = ird & LIMIT_MASK,
		.ord = ord & LIMIT_MASK,
		.peer_to_peer = ird & IRD_PEER_TO_PEER,
		.rtr = (ird & IRD_RTR_SEND ? MPA_RTR_SEND : 0) |
		       (ord & ORD_RTR_WRITE ? MPA_RTR_WRITE : 0) |
		       (ord & ORD_RTR_READ ? MPA_RTR_READ : 0),
	};
}

void mpa_build_limits(u8 *private_data, const struct mpa_limits *limits)
{
	put_be16(private_data, (limits->ird & LIMIT_MASK) |
		 (limits->peer_to_peer ? IRD_PEER_TO_PEER : 0) |
		 (limits->rtr & MPA_RTR_SEND ? IRD_RTR_SEND : 0));
	put_be16(private_data + 2, (limits->ord & LIMIT_MASK) |
		 (limits->rtr & MPA_RTR_WRITE ? ORD_RTR_WRITE : 0) |
		 (limits->rtr & MPA_RTR_READ ? ORD_RTR_READ : 0));
}

/* The bytes that the CRC covers: length, ULPDU and padding. */
static size_t covered_size(size_t ulpdu_len)
{
	return (MPA_LENGTH_SIZE + ulpdu_len + 3) & ~(size_t)3;
}

/* Alone in these headers, the CRC travels with its low byte first. */
static __le32 crc32c(const u8 *data, size_t len)
{
	return ~crc32_iscsi((u8 *)data, len, ~0U);
}

enum mpa_result mpa_parse_fpdu(const u8 *data, size_t len, bool crc, struct mpa_fpdu *fpdu)
{
	size_t covered;
	__le32 sent;

	if (len < MPA_LENGTH_SIZE)
		return MPA_INCOMPLETE;
	fpdu->ulpdu = data + MPA_LENGTH_SIZE;
	fpdu->ulpdu_len = get_be16(data);
	covered = covered_size(fpdu->ulpdu_len);
	fpdu->size = covered + MPA_CRC_SIZE;
	if (len < fpdu->size)
		return MPA_INCOMPLETE;
	memcpy(&sent, data + covered, sizeof(sent));
	return crc && sent != crc32c(data, covered) ? MPA_BAD_CRC : MPA_OK;
}

size_t mpa_seal_fpdu(u8 *out, size_t ulpdu_len, bool crc)
{
	size_t end = MPA_LENGTH_SIZE + ulpdu_len;
	size_t covered = covered_size(ulpdu_len);
	__le32 sum;

	put_be16(out, ulpdu_len);
	memset(out + end, 0, covered - end);
	sum = crc ? crc32c(out, covered) : 0;
	memcpy(out + covered, &sum, sizeof(sum));
	return covered + MPA_CRC_SIZE;
}

size_t mpa_max_ulpdu(size_t room)
{
	return (room & ~(size_t)3) - MPA_LENGTH_SIZE - MPA_CRC_SIZE;
}
