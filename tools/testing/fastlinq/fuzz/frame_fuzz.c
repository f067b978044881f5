// SPDX-License-Identifier: GPL-2.0
/* Arbitrary frames: through the parser, into the receive path, and out of the transmit path. */
#include "fake_eth.h"
#include "fuzz.h"

static void check_parser(const u8 *data, size_t size)
{
	u8 *copy = xmemdup(data, size);
	struct frame frame;

	if (frame_parse(&frame, copy, size)) {
		frame_set_ip_csum(&frame, copy);
		frame_set_l4_csum(&frame, copy);
		if (frame.end > size || frame.payload > frame.end || frame.l4 > frame.end ||
		    !frame_ip_csum_ok(&frame) || !frame_l4_csum_ok(&frame))
			abort();
	}
	free(copy);
}

/* Two bytes of transmit flags and MSS, then the frame. */
int fuzz_one(const u8 *data, size_t size)
{
	union eth_tx_bd_types *ring;
	struct fake *f;
	u64 buffer;

	if (size < 2 || size > FRAME_MAX)
		return 0;
	check_parser(data + 2, size - 2);

	f = fake_create(data[1] & 1 ? PROTOCOLID_IWARP : PROTOCOLID_ROCE);
	ring = fake_eth_start(f, 9000).tx_ring;
	fake_eth_post(f, FAKE_BUFFERS);
	fake_inject(data + 2, size - 2);

	buffer = fake_alloc(f, size);
	memcpy(fake_ptr(f, buffer), data + 2, size - 2);
	ring[0].first_bd = (struct eth_tx_1st_bd){
		regpair_of(buffer), size - 2, { .nbds = 3, .bd_flags = { data[0] } }
	};
	ring[2].third_bd.data.lso_mss = data[1];
	fake_cid_doorbell(f, FAKE_ETH_TX_CID, 3);
	fake_destroy(f);
	return 0;
}
