// SPDX-License-Identifier: GPL-2.0
/* The RoCE parser on any frame. What it accepts must survive being built and parsed again. */
#include "roce/roce_packet.h"
#include "fuzz.h"

static void round_trip(const u8 *frame, size_t size)
{
	u8 first[ROCE_MAX_FRAME], second[ROCE_MAX_FRAME];
	struct roce_packet pkt;
	size_t length;

	if (roce_parse(frame, size, &pkt) != ROCE_VALID || pkt.length > ROCE_MAX_MTU)
		return;
	length = pkt.length;
	memcpy(first + roce_payload_offset(&pkt), pkt.payload, length);
	size = roce_build(first, &pkt);
	if (roce_parse(first, size, &pkt) != ROCE_VALID || pkt.length != length)
		abort();
	memcpy(second + roce_payload_offset(&pkt), pkt.payload, length);
	if (roce_build(second, &pkt) != size || memcmp(first, second, size))
		abort();
}

int fuzz_one(const u8 *data, size_t size)
{
	u8 *sealed;

	round_trip(data, size);
	if (!size)
		return 0;

	/* The fuzzer cannot guess an ICRC. */
	sealed = xmemdup(data, size);
	if (roce_seal(sealed, size))
		round_trip(sealed, size);
	free(sealed);
	return 0;
}
