// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* QP1 headers, against bytes worked out from the RoCE annexes. */

#include <kunit/test.h>
#include <linux/qed/qed_ll2_if.h>

#include "../gsi.h"

struct fixture {
	struct qedr_gsi_datagram dgram;
	struct ib_global_route route;
	union ib_gid sgid;
	/* One more than may be written, to see an overrun. */
	u8 buf[QEDR_GSI_HDR_MAX + 1];
};

static int gsi_hdr_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	if (!f)
		return -ENOMEM;

	f->sgid = (union ib_gid){ .raw = { 0x20, 0x01, 0x0d, 0xb8, [15] = 1 } };
	f->route = (struct ib_global_route){
		.dgid.raw = { 0x20, 0x01, 0x0d, 0xb8, [15] = 2 },
		.flow_label = 0x12345,
		.traffic_class = 0x6a,
		.hop_limit = 17,
	};
	f->dgram = (struct qedr_gsi_datagram){
		.network = RDMA_NETWORK_IPV6,
		.smac = { 0x02, 0x11, 0x12, 0x13, 0x14, 0x15 },
		.dmac = { 0x02, 0x21, 0x22, 0x23, 0x24, 0x25 },
		.vlan_id = 0xffff,
		.sl = 3,
		.sgid = &f->sgid,
		.route = &f->route,
		.dest_qpn = 1,
		.qkey = 0x80010000,
		.psn = 0x0a0b0c,
		.length = 256,
		.flow_port = true,
	};
	memset(f->buf, 0xee, sizeof(f->buf));
	test->priv = f;
	return 0;
}

static void expect_header(struct kunit *test, const u8 *want, int len)
{
	struct fixture *f = test->priv;

	KUNIT_ASSERT_EQ(test, qedr_gsi_hdr_build(&f->dgram, f->buf), len);
	KUNIT_EXPECT_MEMEQ(test, f->buf, want, len);
	KUNIT_EXPECT_EQ(test, f->buf[QEDR_GSI_HDR_MAX], 0xee);
}

static void expect_bytes_at(struct kunit *test, int offset, const char *want,
			    int len)
{
	struct fixture *f = test->priv;

	KUNIT_ASSERT_GE(test, qedr_gsi_hdr_build(&f->dgram, f->buf), offset + len);
	KUNIT_EXPECT_MEMEQ(test, f->buf + offset, want, len);
}

static void gsi_hdr_roce_v1(struct kunit *test)
{
	static const u8 want[] = {
		/* Ethernet */
		0x02, 0x21, 0x22, 0x23, 0x24, 0x25,
		0x02, 0x11, 0x12, 0x13, 0x14, 0x15, 0x89, 0x15,
		/* GRH */
		0x66, 0xa1, 0x23, 0x45, 0x01, 0x18, 0x1b, 0x11,
		0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1,
		0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2,
		/* BTH */
		0x64, 0x00, 0xff, 0xff, 0, 0, 0, 1, 0x00, 0x0a, 0x0b, 0x0c,
		/* DETH */
		0x80, 0x01, 0x00, 0x00, 0, 0, 0, 1,
	};
	struct fixture *f = test->priv;

	f->dgram.network = RDMA_NETWORK_ROCE_V1;
	expect_header(test, want, sizeof(want));
}

static void gsi_hdr_ipv4(struct kunit *test)
{
	static const u8 want[] = {
		/* Ethernet */
		0x02, 0x21, 0x22, 0x23, 0x24, 0x25,
		0x02, 0x11, 0x12, 0x13, 0x14, 0x15, 0x08, 0x00,
		/* IPv4, with the checksum left to firmware */
		0x45, 0x6a, 0x01, 0x34, 0x00, 0x00, 0x40, 0x00,
		0x11, 0x11, 0x00, 0x00, 192, 0, 2, 1, 192, 0, 2, 2,
		/* UDP */
		0xe3, 0x41, 0x12, 0xb7, 0x01, 0x20, 0x00, 0x00,
		/* BTH */
		0x64, 0x00, 0xff, 0xff, 0, 0, 0, 1, 0x00, 0x0a, 0x0b, 0x0c,
		/* DETH */
		0x80, 0x01, 0x00, 0x00, 0, 0, 0, 1,
	};
	struct fixture *f = test->priv;

	f->dgram.network = RDMA_NETWORK_IPV4;
	f->sgid = (union ib_gid){ .raw = { [10] = 0xff, 0xff, 192, 0, 2, 1 } };
	f->route.dgid = (union ib_gid){ .raw = { [10] = 0xff, 0xff, 192, 0, 2, 2 } };
	expect_header(test, want, sizeof(want));
}

static void gsi_hdr_ipv6_on_vlan(struct kunit *test)
{
	static const u8 want[] = {
		/* Ethernet, priority 3 on VLAN 100 */
		0x02, 0x21, 0x22, 0x23, 0x24, 0x25,
		0x02, 0x11, 0x12, 0x13, 0x14, 0x15,
		0x81, 0x00, 0x60, 0x64, 0x86, 0xdd,
		/* IPv6 */
		0x66, 0xa1, 0x23, 0x45, 0x01, 0x20, 0x11, 0x11,
		0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1,
		0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2,
		/* UDP */
		0xe3, 0x41, 0x12, 0xb7, 0x01, 0x20, 0x00, 0x00,
		/* BTH */
		0x64, 0x80, 0xff, 0xff, 0x00, 0xab, 0xcd, 0xef,
		0x00, 0x0a, 0x0b, 0x0c,
		/* DETH */
		0x11, 0x22, 0x33, 0x44, 0, 0, 0, 1,
	};
	struct fixture *f = test->priv;

	f->dgram.vlan_id = 100;
	f->dgram.dest_qpn = 0xabcdef;
	f->dgram.qkey = 0x11223344;
	f->dgram.solicited = true;
	KUNIT_EXPECT_EQ(test, sizeof(want), QEDR_GSI_HDR_MAX);
	expect_header(test, want, sizeof(want));
}

static void gsi_hdr_vlan_limits(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->dgram.vlan_id = 0;
	f->dgram.sl = 0;
	expect_bytes_at(test, 12, "\x81\x00\x00\x00\x86\xdd", 6);

	f->dgram.vlan_id = 4095;
	f->dgram.sl = 7;
	expect_bytes_at(test, 12, "\x81\x00\xef\xff\x86\xdd", 6);

	/* RoCE uses three of the service level's four bits. */
	f->dgram.sl = 9;
	expect_bytes_at(test, 12, "\x81\x00\x2f\xff\x86\xdd", 6);

	f->dgram.vlan_id = 4096;
	expect_bytes_at(test, 12, "\x86\xdd", 2);
}

static void gsi_hdr_flow_label_limits(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->route.traffic_class = 0;
	f->route.flow_label = 0x1fffff;
	expect_bytes_at(test, 14, "\x60\x0f\xff\xff", 4);
	expect_bytes_at(test, 54, "\xff\xc0", 2);

	/* Without a label the QP numbers choose the source port. */
	f->route.flow_label = 0;
	expect_bytes_at(test, 14, "\x60\x00\x00\x00", 4);
	expect_bytes_at(test, 54, "\xc0\x01", 2);

	f->dgram.flow_port = false;
	expect_bytes_at(test, 54, "\x00\x00", 2);
}

static void gsi_hdr_psn_wraps(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->dgram.psn = 0xffffff;
	expect_bytes_at(test, 70, "\x00\xff\xff\xff", 4);
	f->dgram.psn++;
	expect_bytes_at(test, 70, "\x00\x00\x00\x00", 4);
}

static void gsi_hdr_empty_payload(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->dgram.length = 0;
	expect_bytes_at(test, 18, "\x00\x20", 2);
	expect_bytes_at(test, 58, "\x00\x20", 2);
}

static void gsi_hdr_refusals(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->dgram.length = 255;
	KUNIT_EXPECT_EQ(test, qedr_gsi_hdr_build(&f->dgram, f->buf), -EINVAL);

	f->dgram.length = 256;
	f->dgram.network = RDMA_NETWORK_IB;
	KUNIT_EXPECT_EQ(test, qedr_gsi_hdr_build(&f->dgram, f->buf), -EINVAL);
}

static void gsi_hdr_receive_source(struct kunit *test)
{
	struct qed_ll2_comp_rx_data rx = {
		.length.data_length = 256,
		.opaque_data_0 = 0x02212223,
		.opaque_data_1 = 0x2425,
		.src_qp = 0xffabcdef,
	};
	struct ib_wc wc = {};

	qedr_gsi_hdr_to_wc(&rx, 1024, &wc);
	KUNIT_EXPECT_EQ(test, wc.byte_len, 296);
	KUNIT_EXPECT_EQ(test, wc.src_qp, 0xabcdef);
	KUNIT_EXPECT_MEMEQ(test, wc.smac, "\x02\x21\x22\x23\x24\x25", 6);
	KUNIT_EXPECT_EQ(test, wc.wc_flags, IB_WC_GRH | IB_WC_WITH_SMAC);

	/* No length from firmware leads a consumer past its buffer. */
	rx.length.data_length = 0xffff;
	qedr_gsi_hdr_to_wc(&rx, 296, &wc);
	KUNIT_EXPECT_EQ(test, wc.byte_len, 296);
}

static void gsi_hdr_receive_vlan(struct kunit *test)
{
	struct qed_ll2_comp_rx_data rx = { .vlan = 0xb064 };
	struct ib_wc wc = {};

	qedr_gsi_hdr_to_wc(&rx, 296, &wc);
	KUNIT_EXPECT_TRUE(test, wc.wc_flags & IB_WC_WITH_VLAN);
	KUNIT_EXPECT_EQ(test, wc.vlan_id, 100);
	KUNIT_EXPECT_EQ(test, wc.sl, 5);

	rx.vlan = 0x6000;
	qedr_gsi_hdr_to_wc(&rx, 296, &wc);
	KUNIT_EXPECT_FALSE(test, wc.wc_flags & IB_WC_WITH_VLAN);
	KUNIT_EXPECT_EQ(test, wc.sl, 3);
}

static struct kunit_case gsi_hdr_cases[] = {
	KUNIT_CASE(gsi_hdr_roce_v1),
	KUNIT_CASE(gsi_hdr_ipv4),
	KUNIT_CASE(gsi_hdr_ipv6_on_vlan),
	KUNIT_CASE(gsi_hdr_vlan_limits),
	KUNIT_CASE(gsi_hdr_flow_label_limits),
	KUNIT_CASE(gsi_hdr_psn_wraps),
	KUNIT_CASE(gsi_hdr_empty_payload),
	KUNIT_CASE(gsi_hdr_refusals),
	KUNIT_CASE(gsi_hdr_receive_source),
	KUNIT_CASE(gsi_hdr_receive_vlan),
	{}
};

static struct kunit_suite gsi_hdr_suite = {
	.name = "qedr_gsi_hdr",
	.init = gsi_hdr_init,
	.test_cases = gsi_hdr_cases,
};

kunit_test_suite(gsi_hdr_suite);
