// SPDX-License-Identifier: GPL-2.0
/* The MPA, DDP and RDMAP codecs, against literal bytes. */
#include "iwarp/ddp.h"
#include "iwarp/mpa.h"
#include "test.h"

static const u8 enhanced_request[] = "MPA ID Req Frame\x50\x02\x00\x06\xc0\x20\x80\x01hi";

static void startup_round_trips(void **state)
{
	size_t len = sizeof(enhanced_request) - 1;
	struct mpa_startup frame;
	struct mpa_limits limits;
	u8 out[64];

	for (size_t part = 0; part < len; part++)
		assert_int_equal(mpa_parse_startup(enhanced_request, part, &frame), MPA_INCOMPLETE);
	assert_int_equal(mpa_parse_startup(enhanced_request, len, &frame), MPA_OK);
	assert_true(frame.crc && frame.enhanced);
	assert_false(frame.reply || frame.reject || frame.markers);
	assert_int_equal(mpa_build_startup(out, &frame), len);
	assert_memory_equal(out, enhanced_request, len);

	limits = mpa_parse_limits(frame.private_data);
	assert_int_equal(limits.ird, 32);
	assert_int_equal(limits.ord, 1);
	assert_true(limits.peer_to_peer);
	assert_int_equal(limits.rtr, MPA_RTR_SEND | MPA_RTR_WRITE);
	mpa_build_limits(out, &limits);
	assert_memory_equal(out, "\xc0\x20\x80\x01", 4);
}

static enum mpa_result parse_header(const char *header)
{
	struct mpa_startup frame;

	return mpa_parse_startup((const u8 *)header, MPA_STARTUP_HEADER, &frame);
}

static void bad_startups_are_refused(void **state)
{
	struct mpa_startup frame;

	assert_int_equal(mpa_parse_startup((const u8 *)"GET", 3, &frame), MPA_MALFORMED);
	assert_int_equal(parse_header("MPA ID Req Frame\x40\x03\x00\x00"), MPA_BAD_REVISION);
	assert_int_equal(parse_header("MPA ID Req Frame\x40\x01\x02\x01"), MPA_MALFORMED);
	assert_int_equal(parse_header("MPA ID Req Frame\x40\x01\x02\x00"), MPA_INCOMPLETE);
	assert_int_equal(parse_header("MPA ID Rep Frame\x50\x02\x00\x03"), MPA_MALFORMED);
	assert_int_equal(parse_header("MPA ID Rep Frame\x70\x02\x00\x00"), MPA_OK);
}

static u32 bitwise_crc32c(const u8 *data, size_t len)
{
	u32 crc = ~0U;

	for (size_t bit = 0; bit < 8 * len; bit++)
		crc = crc >> 1 ^ ((crc ^ data[bit / 8] >> bit % 8) & 1 ? 0x82f63b78 : 0);
	return ~crc;
}

static void fpdus_are_padded_and_checked(void **state)
{
	struct mpa_fpdu fpdu;
	u8 out[16];
	u32 crc;

	assert_int_equal(bitwise_crc32c((const u8 *)"123456789", 9), 0xe3069283);
	memcpy(out, "??abc???????", 12);
	assert_int_equal(mpa_seal_fpdu(out, 3, true), 12);
	assert_memory_equal(out, "\0\3abc\0\0\0", 8);
	crc = bitwise_crc32c(out, 8);
	assert_memory_equal(out + 8, &crc, 4);

	assert_int_equal(mpa_parse_fpdu(out, 11, true, &fpdu), MPA_INCOMPLETE);
	assert_int_equal(mpa_parse_fpdu(out, 12, true, &fpdu), MPA_OK);
	assert_int_equal(fpdu.ulpdu_len, 3);
	out[7] ^= 1;
	assert_int_equal(mpa_parse_fpdu(out, 12, true, &fpdu), MPA_BAD_CRC);
	assert_int_equal(mpa_parse_fpdu(out, 12, false, &fpdu), MPA_OK);
	assert_int_equal(mpa_max_ulpdu(1448), 1442);
	assert_int_equal(mpa_max_ulpdu(1451), 1442);
}

static const u8 read_request[] = {
	0x41, 0x41, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 7, 0, 0, 0, 0,
	0, 0, 1, 2, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0x10, 0, 0, 0, 5, 6, 0, 0, 0, 7, 0, 0, 0, 8,
};

static void segments_round_trip(void **state)
{
	static const u8 write[] = { 0x81, 0x40, 1, 2, 3, 4, 0, 0, 0, 5, 0, 0, 0, 6, 'x' };
	u8 out[sizeof(read_request)];
	struct ddp_segment seg;
	struct rdmap_read read;

	assert_int_equal(ddp_parse(write, sizeof(write), &seg), TERM_NONE);
	assert_true(seg.opcode == RDMAP_WRITE && !seg.last && seg.payload_len == 1);
	assert_int_equal(seg.stag, 0x01020304);
	assert_int_equal(seg.offset, 0x500000006);
	assert_int_equal(ddp_build_header(out, &seg), 14);
	assert_memory_equal(out, write, 14);

	assert_int_equal(ddp_parse(read_request, sizeof(read_request), &seg), TERM_NONE);
	assert_int_equal(seg.msn, 7);
	read = rdmap_parse_read(seg.payload);
	assert_true(read.sink_stag == 0x102 && read.sink_offset == 0x300000004);
	assert_true(read.source_stag == 0x506 && read.source_offset == 0x700000008);
	assert_int_equal(read.size, 4096);
	rdmap_build_read(out + ddp_build_header(out, &seg), &read);
	assert_memory_equal(out, read_request, sizeof(out));
}

static void bad_segments_name_their_cause(void **state)
{
	static const struct {
		size_t at;
		u8 value;
		int cause;
	} cases[] = {
		{ 0, 0x42, 0x1206 }, { 0, 0xc0, 0x1104 }, { 1, 0x81, 0x0205 }, { 1, 0x48, 0x0206 },
		{ 1, 0x40, 0x0206 }, { 9, 0, 0x1201 }, { 0, 0x01, 0x02ff }, { 17, 4, 0x02ff },
	};
	u8 bad[sizeof(read_request)];
	struct ddp_segment seg;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		memcpy(bad, read_request, sizeof(bad));
		bad[cases[i].at] = cases[i].value;
		assert_int_equal(ddp_parse(bad, sizeof(bad), &seg), cases[i].cause);
	}
	assert_int_equal(ddp_parse(read_request, 17, &seg), 0x1000);
	assert_int_equal(ddp_parse(read_request, 45, &seg), 0x02ff);
}

static void terminate_quotes_its_culprit(void **state)
{
	u8 out[RDMAP_MAX_TERMINATE];
	struct ddp_segment seg = { .payload = out };
	struct rdmap_terminate term;

	seg.payload_len = rdmap_build_terminate(out, TERM_RDMAP_BOUNDS, read_request,
						sizeof(read_request));
	assert_int_equal(seg.payload_len, 52);
	assert_memory_equal(out, "\x01\x01\xe0\x00\x00\x2e", 6);
	assert_memory_equal(out + 6, read_request, sizeof(read_request));
	term = rdmap_parse_terminate(&seg);
	assert_true(term.has_culprit && term.culprit.msn == 7);
	assert_true(term_is_protection_error(term.cause));

	seg.payload_len = rdmap_build_terminate(out, TERM_MPA_CRC, NULL, 0);
	assert_int_equal(seg.payload_len, 4);
	assert_memory_equal(out, "\x20\x02\x00\x00", 4);
	term = rdmap_parse_terminate(&seg);
	assert_false(term.has_culprit || term_is_protection_error(term.cause));
}

int main(void)
{
	static const struct cmocka_case tests[] = {
		cmocka_unit_test(startup_round_trips),
		cmocka_unit_test(bad_startups_are_refused),
		cmocka_unit_test(fpdus_are_padded_and_checked),
		cmocka_unit_test(segments_round_trip),
		cmocka_unit_test(bad_segments_name_their_cause),
		cmocka_unit_test(terminate_quotes_its_culprit),
	};

	return cmocka_run_group_tests_name("mpa", tests, NULL, NULL);
}
