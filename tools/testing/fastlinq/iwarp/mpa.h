/* SPDX-License-Identifier: GPL-2.0 */
/* MPA framing (RFC 5044) and its enhanced set-up (RFC 6581), without markers. */
#ifndef FASTLINQ_MPA_H
#define FASTLINQ_MPA_H

#include "lib/base.h"

#define MPA_STARTUP_HEADER	20
#define MPA_MAX_PRIVATE		512
#define MPA_LIMITS_SIZE		4
#define MPA_LENGTH_SIZE		2
#define MPA_CRC_SIZE		4
#define MPA_MAX_FPDU		(0x10000 + 4 + MPA_CRC_SIZE)

enum mpa_result {
	MPA_OK,
	MPA_INCOMPLETE,
	MPA_MALFORMED,
	MPA_BAD_REVISION,
	MPA_BAD_CRC,
};

/* A request or a reply. If enhanced, the private data starts with the limits. */
struct mpa_startup {
	bool reply;
	bool markers;
	bool crc;
	bool reject;
	bool enhanced;
	u8 revision;
	u16 private_len;
	const u8 *private_data;
};

/* Ready-to-receive messages. The values are those of firmware's rtr_pref. */
enum mpa_rtr {
	MPA_RTR_SEND = 1,
	MPA_RTR_WRITE = 2,
	MPA_RTR_READ = 4,
};

struct mpa_limits {
	u16 ird;
	u16 ord;
	bool peer_to_peer;
	u8 rtr;
};

struct mpa_fpdu {
	const u8 *ulpdu;
	size_t ulpdu_len;
	size_t size;
};

/* The parsers leave pointers into @data in their result. */
enum mpa_result mpa_parse_startup(const u8 *data, size_t len, struct mpa_startup *frame);
size_t mpa_build_startup(u8 *out, const struct mpa_startup *frame);

struct mpa_limits mpa_parse_limits(const u8 *private_data);
void mpa_build_limits(u8 *private_data, const struct mpa_limits *limits);

enum mpa_result mpa_parse_fpdu(const u8 *data, size_t len, bool crc, struct mpa_fpdu *fpdu);
/* Frames the ULPDU that stands at @out + MPA_LENGTH_SIZE; returns the FPDU's size. */
size_t mpa_seal_fpdu(u8 *out, size_t ulpdu_len, bool crc);
/* The longest ULPDU whose FPDU fits into @room bytes. */
size_t mpa_max_ulpdu(size_t room);

#endif
