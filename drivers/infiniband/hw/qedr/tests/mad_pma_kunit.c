// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The performance agent, against bytes worked out from the specification. */

#include <kunit/test.h>
#include <linux/unaligned.h>

#include "../verbs.h"

/* Byte offsets in a MAD, and values for them. */
enum { BASE_VERSION, CLASS, CLASS_VERSION, METHOD, STATUS };
enum { ATTR = 16, ATTR_MOD = 20, DATA = 64, PORT_SELECT, COUNTER_SELECT };
enum { GET = 0x01, SET = 0x02 };
enum { CLASS_PORT_INFO = 0x01, COUNTERS = 0x12, COUNTERS_EXT = 0x1d };

union raw_mad {
	struct ib_mad mad;
	u8 bytes[256];
};

struct fixture {
	struct qedr_pma pma;
	union raw_mad in, out;
};

static int pma_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	if (!f)
		return -ENOMEM;

	f->pma.total[QEDR_PMA_LINK_DOWNED] = 0x03;
	f->pma.total[QEDR_PMA_RCV_ERRORS] = 0x0405;
	f->pma.total[QEDR_PMA_XMIT_WORDS] = 0x10111213;
	f->pma.total[QEDR_PMA_RCV_WORDS] = 0x20212223;
	f->pma.total[QEDR_PMA_XMIT_PACKETS] = 0x30313233;
	f->pma.total[QEDR_PMA_RCV_PACKETS] = 0x40414243;
	test->priv = f;
	return 0;
}

static void prepare(struct fixture *f, u8 method, u16 attr, u16 select)
{
	static const u8 header[16] = { 1, 4, 1, [8] = 1, 2, 3, 4, 5, 6, 7, 8 };

	/* Nothing of the filling may come back. */
	memset(&f->in, 0xaa, sizeof(f->in));
	memset(&f->out, 0xee, sizeof(f->out));
	memset(f->in.bytes, 0, 24);
	memcpy(f->in.bytes, header, sizeof(header));
	f->in.bytes[METHOD] = method;
	f->in.bytes[PORT_SELECT] = 1;
	put_unaligned_be16(attr, &f->in.bytes[ATTR]);
	put_unaligned_be16(select, &f->in.bytes[COUNTER_SELECT]);
}

static u16 answer(struct fixture *f)
{
	qedr_pma_answer(&f->pma, &f->in.mad, &f->out.mad);
	return get_unaligned_be16(&f->out.bytes[STATUS]);
}

/* Returns the attribute in the response to a request that must succeed. */
static const u8 *ask(struct kunit *test, u8 method, u16 attr, u16 select)
{
	struct fixture *f = test->priv;

	prepare(f, method, attr, select);
	KUNIT_EXPECT_EQ(test, answer(f), 0);
	KUNIT_EXPECT_EQ(test, f->out.bytes[METHOD], 0x81);
	return &f->out.bytes[DATA];
}

static void pma_class_port_info(struct kunit *test)
{
	static const u8 want[256] = {
		1, 4, 1, 0x81, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0x00, 0x01,
		[64] = 1, 1, 0x02, 0x00, 0, 0, 0, 18,
	};
	struct fixture *f = test->priv;

	ask(test, GET, CLASS_PORT_INFO, 0);
	KUNIT_EXPECT_MEMEQ(test, f->out.bytes, want, sizeof(want));
	ask(test, SET, CLASS_PORT_INFO, 0);
	KUNIT_EXPECT_MEMEQ(test, f->out.bytes, want, sizeof(want));
}

static void pma_port_counters(struct kunit *test)
{
	static const u8 want[192] = {
		0, 1, 0xff, 0xff, 0, 0, 0, 0x03, 0x04, 0x05,
		[24] = 0x10, 0x11, 0x12, 0x13, 0x20, 0x21, 0x22, 0x23,
		0x30, 0x31, 0x32, 0x33, 0x40, 0x41, 0x42, 0x43,
	};

	/* CounterSelect means nothing to a Get. */
	KUNIT_EXPECT_MEMEQ(test, ask(test, GET, COUNTERS, 0xffff), want, sizeof(want));
}

static void pma_port_counters_extended(struct kunit *test)
{
	static const u8 want[192] = {
		0, 1, 0, 0, 0, 0, 0, 0,
		0xf1, 0xf2, 0xf3, 0xf4, 0xf5, 0xf6, 0xf7, 0xf8,
		0, 0, 0, 0, 0x20, 0x21, 0x22, 0x23,
		0, 0, 0, 0, 0x30, 0x31, 0x32, 0x33,
		0, 0, 0, 0, 0x40, 0x41, 0x42, 0x43,
		0, 0, 0, 0, 0x30, 0x31, 0x32, 0x33,
		0, 0, 0, 0, 0x40, 0x41, 0x42, 0x43,
	};
	struct fixture *f = test->priv;

	f->pma.total[QEDR_PMA_XMIT_WORDS] = 0xf1f2f3f4f5f6f7f8;
	KUNIT_EXPECT_MEMEQ(test, ask(test, GET, COUNTERS_EXT, 0), want, sizeof(want));
}

static void pma_counters_saturate(struct kunit *test)
{
	struct fixture *f = test->priv;
	const u8 *data;

	f->pma.total[QEDR_PMA_LINK_DOWNED] = 0x100;
	f->pma.total[QEDR_PMA_RCV_ERRORS] = 0x10000;
	f->pma.total[QEDR_PMA_XMIT_WORDS] = 0x100000000;
	f->pma.total[QEDR_PMA_RCV_WORDS] = 0xfffffffe;
	data = ask(test, GET, COUNTERS, 0);
	KUNIT_EXPECT_MEMEQ(test, data + 6, "\x00\xff\xff\xff\x00", 5);
	KUNIT_EXPECT_MEMEQ(test, data + 24, "\xff\xff\xff\xff\xff\xff\xff\xfe", 8);

	/* A reset lets a stopped counter run again. */
	ask(test, SET, COUNTERS, 0x1000);
	f->pma.total[QEDR_PMA_XMIT_WORDS] += 5;
	KUNIT_EXPECT_EQ(test, get_unaligned_be32(ask(test, GET, COUNTERS, 0) + 24), 5);
}

static const struct reset_case {
	u16 attr, select;
	u8 offset, size;
} reset_cases[] = {
	{ COUNTERS, 0x0004, 7, 1 },
	{ COUNTERS, 0x0008, 8, 2 },
	{ COUNTERS, 0x1000, 24, 4 },
	{ COUNTERS, 0x2000, 28, 4 },
	{ COUNTERS, 0x4000, 32, 4 },
	{ COUNTERS, 0x8000, 36, 4 },
	{ COUNTERS, 0x0ff3, 0, 0 },
	{ COUNTERS_EXT, 0x0001, 8, 8 },
	{ COUNTERS_EXT, 0x0002, 16, 8 },
	{ COUNTERS_EXT, 0x0004, 24, 8 },
	{ COUNTERS_EXT, 0x0008, 32, 8 },
	{ COUNTERS_EXT, 0x0010, 40, 8 },
	{ COUNTERS_EXT, 0x0020, 48, 8 },
	{ COUNTERS_EXT, 0xffc0, 0, 0 },
};

static void reset_case_name(const struct reset_case *c, char *name)
{
	snprintf(name, KUNIT_PARAM_DESC_SIZE, "attribute %#x select %#06x",
		 c->attr, c->select);
}

KUNIT_ARRAY_PARAM(reset, reset_cases, reset_case_name);

static void pma_set_clears_only_the_selected(struct kunit *test)
{
	const struct reset_case *c = test->param_value;
	u16 other = c->attr == COUNTERS ? COUNTERS_EXT : COUNTERS;
	u8 want[192], want_other[192];

	memcpy(want_other, ask(test, GET, other, 0), 192);
	memcpy(want, ask(test, GET, c->attr, c->select), 192);
	memset(want + c->offset, 0, c->size);

	KUNIT_EXPECT_MEMEQ(test, ask(test, SET, c->attr, c->select), want, 192);
	KUNIT_EXPECT_MEMEQ(test, ask(test, GET, c->attr, c->select), want, 192);
	KUNIT_EXPECT_MEMEQ(test, ask(test, GET, other, 0), want_other, 192);
}

/* Each spoils one byte of a Set that would clear every counter. */
static const struct refusal_case {
	const char *name;
	u8 offset, value;
	u8 method;
	u16 status;
} refusal_cases[] = {
	{ "base version", BASE_VERSION, 2, 0x81, 0x0004 },
	{ "class version 0", CLASS_VERSION, 0, 0x81, 0x0004 },
	{ "class version 2", CLASS_VERSION, 2, 0x81, 0x0004 },
	{ "Report", METHOD, 0x06, 0x86, 0x0008 },
	{ "class-specific method", METHOD, 0x12, 0x92, 0x0008 },
	{ "PortSamplesControl", ATTR + 1, 0x10, 0x81, 0x000c },
	{ "attribute's high byte", ATTR, 0xff, 0x81, 0x000c },
	{ "attribute modifier", ATTR_MOD + 3, 1, 0x81, 0x001c },
	{ "port 0", PORT_SELECT, 0, 0x81, 0x001c },
	{ "port 2", PORT_SELECT, 2, 0x81, 0x001c },
	{ "all ports", PORT_SELECT, 0xff, 0x81, 0x001c },
};

KUNIT_ARRAY_PARAM_DESC(refusal, refusal_cases, name);

static void pma_refusal_changes_nothing(struct kunit *test)
{
	const struct refusal_case *c = test->param_value;
	struct fixture *f = test->priv;
	struct qedr_pma before = f->pma;

	prepare(f, SET, COUNTERS, 0xffff);
	f->in.bytes[c->offset] = c->value;

	KUNIT_EXPECT_TRUE(test, qedr_pma_answers(&f->in.mad.mad_hdr));
	KUNIT_EXPECT_EQ(test, answer(f), c->status);
	KUNIT_EXPECT_EQ(test, f->out.bytes[METHOD], c->method);
	KUNIT_EXPECT_MEMEQ(test, &f->out.bytes[8], &f->in.bytes[8], 16);
	KUNIT_EXPECT_NULL(test, memchr_inv(&f->out.bytes[24], 0, 232));
	KUNIT_EXPECT_MEMEQ(test, &f->pma, &before, sizeof(before));
}

static void pma_leaves_other_traffic_alone(struct kunit *test)
{
	/* Send, Trap, TrapRepress, GetResp, ReportResp */
	static const u8 unanswered[] = { 0x03, 0x05, 0x07, 0x81, 0x86 };
	struct fixture *f = test->priv;

	for (size_t i = 0; i < ARRAY_SIZE(unanswered); i++) {
		prepare(f, unanswered[i], COUNTERS, 0);
		KUNIT_EXPECT_FALSE(test, qedr_pma_answers(&f->in.mad.mad_hdr));
	}

	prepare(f, GET, CLASS_PORT_INFO, 0);
	for (int class = 0; class < 256; class++) {
		f->in.bytes[CLASS] = class;
		KUNIT_EXPECT_EQ(test, qedr_pma_answers(&f->in.mad.mad_hdr), class == 4);
	}
}

static struct kunit_case pma_cases[] = {
	KUNIT_CASE(pma_class_port_info),
	KUNIT_CASE(pma_port_counters),
	KUNIT_CASE(pma_port_counters_extended),
	KUNIT_CASE(pma_counters_saturate),
	KUNIT_CASE_PARAM(pma_set_clears_only_the_selected, reset_gen_params),
	KUNIT_CASE_PARAM(pma_refusal_changes_nothing, refusal_gen_params),
	KUNIT_CASE(pma_leaves_other_traffic_alone),
	{}
};

static struct kunit_suite pma_suite = {
	.name = "qedr_mad_pma",
	.init = pma_init,
	.test_cases = pma_cases,
};

kunit_test_suite(pma_suite);
