// SPDX-License-Identifier: GPL-2.0
/* The RoCE codec, against frames written out byte by byte. */
#include "roce/roce_packet.h"
#include "test.h"

/* What rxe sent to the model for rping: an RDMA write of 32 bytes over IPv4. */
static const u8 from_rxe[] = {
	0x02, 0x00, 0x00, 0x00, 0x00, 0x01, 0x02, 0x00, 0x00, 0x00, 0x00, 0x64, 0x08, 0x00,
	0x45, 0x00, 0x00, 0x5c, 0xf8, 0xdd, 0x40, 0x00, 0x40, 0x11, 0xbd, 0x4d, 0xc0, 0x00,
	0x02, 0x64, 0xc0, 0x00, 0x02, 0x01, 0xf7, 0x9c, 0x12, 0xb7, 0x00, 0x48, 0x00, 0x00,
	0x0a, 0x00, 0xff, 0xff, 0x00, 0xff, 0x00, 0x00, 0x80, 0x15, 0xf5, 0x48, 0x00, 0x00,
	0x56, 0x2b, 0x3d, 0x24, 0xe3, 0x50, 0x00, 0x00, 0x03, 0x00, 0x00, 0x00, 0x00, 0x20,
	0x72, 0x64, 0x6d, 0x61, 0x2d, 0x70, 0x69, 0x6e, 0x67, 0x2d, 0x30, 0x3a, 0x20, 0x41,
	0x42, 0x43, 0x44, 0x45, 0x46, 0x47, 0x48, 0x49, 0x4a, 0x4b, 0x4c, 0x4d, 0x4e, 0x4f,
	0x50, 0x51, 0x52, 0x00, 0x82, 0x2e, 0x79, 0x89,
};

/* An XRC compare-and-swap over RoCE v1 with a VLAN tag, without its ICRC. */
static const u8 atomic_v1[] = {
	2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 0x81, 0, 0x60, 7, 0x89, 0x15,
	0x66, 0x8a, 0xbc, 0xde, 0, 48, 0x1b, 9,
	0xfe, 0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1,
	0xfe, 0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2,
	0xb3, 0x40, 0xff, 0xff, 0, 0xff, 0, 8, 0x80, 0x12, 0x34, 0x56,
	0, 0, 1, 2,
	0x11, 0, 0, 0, 0, 0, 0, 0x18, 0, 0, 1, 0xa5,
	0x22, 0, 0, 0, 0, 0, 0, 0x23, 0x33, 0, 0, 0, 0, 0, 0, 0x34,
};

static const struct roce_packet atomic = {
	.path = {
		.smac = { 2, [5] = 1 }, .dmac = { 2, [5] = 2 }, .vlan = 0x6007,
		.sgid = { 0xfe, 0x80, [15] = 1 }, .dgid = { 0xfe, 0x80, [15] = 2 },
		.traffic_class = 0x68, .flow_label = 0xabcde, .hop_limit = 9,
	},
	.service = ROCE_XRC, .op = ROCE_COMPARE_SWAP, .ack_request = true,
	.pkey = 0xffff, .dest_qp = 0xff0008, .psn = 0x123456, .xrc_srq = 0x102,
	.va = 0x1100000000000018, .rkey = 0x1a5,
	.swap_add = 0x2200000000000023, .compare = 0x3300000000000034,
};

static void reads_what_rxe_sends(void **state)
{
	u8 frame[sizeof(from_rxe)];
	struct roce_packet pkt;

	assert_int_equal(roce_parse(from_rxe, sizeof(from_rxe), &pkt), ROCE_VALID);
	assert_int_equal(pkt.op, ROCE_WRITE_ONLY);
	assert_int_equal(pkt.dest_qp, 0xff0000);
	assert_int_equal(pkt.dma_length, 32);
	assert_int_equal(pkt.length, 32);
	assert_memory_equal(pkt.payload, "rdma-ping-0", 11);
	assert_memory_equal(pkt.path.sgid + 12, ((u8[]) { 192, 0, 2, 100 }), 4);

	/* Without its IPv4 checksum and ICRC, as QP 1's packets come. */
	memcpy(frame, from_rxe, sizeof(frame));
	put_be16(frame + 24, 0);
	put_be32(frame + sizeof(frame) - 4, 0);
	assert_false(roce_seal(frame, sizeof(frame) - 4));
	assert_true(roce_seal(frame, sizeof(frame)));
	assert_memory_equal(frame, from_rxe, sizeof(frame));
}

static u32 crc_add(u32 crc, u8 byte)
{
	crc ^= byte;
	for (int bit = 0; bit < 8; bit++)
		crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	return crc;
}

static void builds_version_1(void **state)
{
	static const u8 variant[] = { 0x0f, 0xff, 0xff, 0xff, [7] = 0xff, [44] = 0xff };
	const size_t grh = 18;
	u8 frame[ROCE_MAX_FRAME];
	u32 crc = ~0;

	assert_int_equal(roce_build(frame, &atomic), sizeof(atomic_v1) + 4);
	assert_memory_equal(frame, atomic_v1, sizeof(atomic_v1));

	for (int i = 0; i < 8; i++)
		crc = crc_add(crc, 0xff);
	for (size_t i = 0; grh + i < sizeof(atomic_v1); i++)
		crc = crc_add(crc, atomic_v1[grh + i] | (i < sizeof(variant) ? variant[i] : 0));
	crc = ~crc;
	assert_memory_equal(frame + sizeof(atomic_v1), &crc, sizeof(crc));
}

static void padding_is_not_payload(void **state)
{
	struct roce_packet sent = { .path.encap = ROCE_OVER_IPV4, .op = ROCE_SEND_ONLY }, got;
	u8 frame[ROCE_MAX_FRAME] = {};

	for (sent.length = 0; sent.length <= 5; sent.length++) {
		assert_int_equal(roce_build(frame, &sent), 58 + (sent.length + 3) / 4 * 4);
		assert_int_equal(roce_parse(frame, 80, &got), ROCE_VALID);
		assert_int_equal(got.length, sent.length);
	}
}

static void damage_is_told_apart(void **state)
{
	static const struct {
		size_t byte;
		enum roce_verdict verdict;
	} cases[] = {
		{ 12, ROCE_FOREIGN },		/* EtherType */
		{ 17, ROCE_MALFORMED },		/* IP length */
		{ 22, ROCE_MALFORMED },		/* TTL, under the IP checksum alone */
		{ 23, ROCE_FOREIGN },		/* IP protocol */
		{ 37, ROCE_FOREIGN },		/* UDP port */
		{ 39, ROCE_MALFORMED },		/* UDP length */
		{ 41, ROCE_VALID },		/* UDP checksum */
		{ 46, ROCE_VALID },		/* congestion bits */
		{ 53, ROCE_BAD_ICRC },		/* PSN */
		{ 80, ROCE_BAD_ICRC },		/* payload */
	};
	u8 frame[sizeof(from_rxe)];
	struct roce_packet pkt;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		memcpy(frame, from_rxe, sizeof(frame));
		frame[cases[i].byte] ^= 0x80;
		assert_int_equal(roce_parse(frame, sizeof(frame), &pkt), cases[i].verdict);
	}
	for (size_t size = 1; size < sizeof(from_rxe); size++) {
		u8 *cut = xmemdup(from_rxe, size);

		assert_int_not_equal(roce_parse(cut, size, &pkt), ROCE_VALID);
		free(cut);
	}
}

int main(void)
{
	const struct cmocka_case tests[] = {
		cmocka_unit_test(reads_what_rxe_sends),
		cmocka_unit_test(builds_version_1),
		cmocka_unit_test(padding_is_not_payload),
		cmocka_unit_test(damage_is_told_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
