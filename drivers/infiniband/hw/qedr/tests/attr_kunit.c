// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <kunit/test.h>

#include "../attr.h"

#define RTR_MASK	(IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | \
			 IB_QP_RQ_PSN | IB_QP_MAX_DEST_RD_ATOMIC | \
			 IB_QP_MIN_RNR_TIMER)
#define RTS_MASK	(IB_QP_STATE | IB_QP_SQ_PSN | IB_QP_TIMEOUT | \
			 IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC)
#define INIT_MASK	(IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | \
			 IB_QP_ACCESS_FLAGS)
#define ALL_MASK	(INIT_MASK | RTR_MASK | RTS_MASK)

/* Every attribute at its limit */
static const struct ib_qp_attr highest = {
	.qp_state = IB_QPS_ERR, .port_num = 1, .path_mtu = IB_MTU_4096,
	.qp_access_flags = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC,
	.dest_qp_num = 0xffffff, .rq_psn = 0x123456, .sq_psn = 0x654321,
	.timeout = 31, .min_rnr_timer = 31, .retry_cnt = 7, .rnr_retry = 7,
	.max_rd_atomic = 32, .max_dest_rd_atomic = 32,
};

/* No two alike, so that a value in the wrong field shows */
static const struct ib_qp_attr distinct = {
	.path_mtu = IB_MTU_512, .qp_access_flags = IB_ACCESS_REMOTE_WRITE,
	.dest_qp_num = 0xff0012, .rq_psn = 0x123456, .sq_psn = 0x654321,
	.timeout = 14, .min_rnr_timer = 12, .retry_cnt = 6, .rnr_retry = 5,
	.max_rd_atomic = 4, .max_dest_rd_atomic = 16, .en_sqd_async_notify = 1,
};

static const struct qedr_path ipv4_path = {
	.sgid.raw = { [10] = 0xff, 0xff, 192, 0, 2, 1 },
	.dgid.raw = { [10] = 0xff, 0xff, 192, 0, 2, 2 },
	.smac = { 2, 0, 0, 0, 0, 1 }, .dmac = { 2, 0, 0, 0, 0, 2 },
	.network = RDMA_NETWORK_IPV4, .vlan = 100, .sl = 5, .sgid_index = 3,
	.flow_label = 0x12345, .hop_limit = 64, .traffic_class = 0x68,
};

static void one_past_each_limit(struct kunit *test)
{
	static const size_t bytes[] = {
		offsetof(struct ib_qp_attr, port_num),
		offsetof(struct ib_qp_attr, pkey_index),
		offsetof(struct ib_qp_attr, qp_state),
		offsetof(struct ib_qp_attr, path_mtu),
		offsetof(struct ib_qp_attr, timeout),
		offsetof(struct ib_qp_attr, min_rnr_timer),
		offsetof(struct ib_qp_attr, retry_cnt),
		offsetof(struct ib_qp_attr, rnr_retry),
		offsetof(struct ib_qp_attr, max_rd_atomic),
		offsetof(struct ib_qp_attr, max_dest_rd_atomic),
	};
	struct qedr_limits limits = { .rd_atomic = 32 };
	struct ib_qp_attr attr = highest;

	KUNIT_EXPECT_EQ(test, qedr_attr_check(NULL, &attr, ALL_MASK, &limits), 0);
	for (int i = 0; i < ARRAY_SIZE(bytes); i++) {
		attr = highest;
		((u8 *)&attr)[bytes[i]]++;
		KUNIT_EXPECT_EQ_MSG(test, qedr_attr_check(NULL, &attr, ALL_MASK, &limits),
				    -EINVAL, "field %d", i);
		KUNIT_EXPECT_EQ(test, qedr_attr_check(NULL, &attr, 0, &limits), 0);
	}

	attr = highest;
	attr.dest_qp_num++;
	KUNIT_EXPECT_EQ(test, qedr_attr_check(NULL, &attr, ALL_MASK, &limits), -EINVAL);
	attr.qp_access_flags = BIT(12);
	KUNIT_EXPECT_EQ(test, qedr_attr_check(NULL, &attr, INIT_MASK, &limits), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, qedr_attr_check(NULL, &attr, IB_QP_STATE, &limits), 0);
	attr.qp_access_flags = IB_ACCESS_RELAXED_ORDERING | IB_ACCESS_FLUSH_GLOBAL;
	KUNIT_EXPECT_EQ(test, qedr_attr_check(NULL, &attr, INIT_MASK, &limits), 0);
	KUNIT_EXPECT_EQ(test, qedr_attr_check(NULL, &highest, IB_QP_RATE_LIMIT, &limits),
			-EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, qedr_attr_check(NULL, &highest, ALL_MASK | IB_QP_ALT_PATH, &limits),
			-EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, qedr_attr_check(NULL, &highest, IB_QP_ALT_PATH, &limits),
			-EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, qedr_attr_check(NULL, &highest, IB_QP_CAP, &limits),
			-EOPNOTSUPP);
}

/* Verbs count ports and MTUs from 1, and all else from 0. */
static void one_below_each_limit(struct kunit *test)
{
	struct ib_qp_attr attr = { .port_num = 1, .path_mtu = IB_MTU_256 };
	struct qedr_limits limits = { .rd_atomic = 32 };

	KUNIT_EXPECT_EQ(test, qedr_attr_check(NULL, &attr, ALL_MASK, &limits), 0);
	attr = (struct ib_qp_attr) {};
	KUNIT_EXPECT_EQ(test, qedr_attr_check(NULL, &attr, IB_QP_PORT, &limits), -EINVAL);
	KUNIT_EXPECT_EQ(test, qedr_attr_check(NULL, &attr, IB_QP_PATH_MTU, &limits), -EINVAL);
}

static void states_and_valid_bits(struct kunit *test)
{
	static const u8 states[] = { 0, 1, 2, 3, 4, 6, 5 };
	struct qed_rdma_modify_qp_in_params params;
	struct qedr_qp_attr attr = {};

	for (int state = 0; state < ARRAY_SIZE(states); state++) {
		qedr_attr_to_qed(&params, IB_QP_STATE, state, &attr, NULL, 0);
		KUNIT_EXPECT_EQ(test, params.new_state, states[state]);
		KUNIT_EXPECT_EQ(test, params.modify_flags, 0x0001);
	}
	qedr_attr_to_qed(&params, INIT_MASK, IB_QPS_INIT, &attr, NULL, 0);
	KUNIT_EXPECT_EQ(test, params.modify_flags, 0x0007);
	KUNIT_EXPECT_EQ(test, params.pkey, 0xffff);
	qedr_attr_to_qed(&params, RTR_MASK, IB_QPS_RTR, &attr, &ipv4_path, 0);
	KUNIT_EXPECT_EQ(test, params.modify_flags, 0x5139);
	qedr_attr_to_qed(&params, RTS_MASK, IB_QPS_RTS, &attr, NULL, 0);
	KUNIT_EXPECT_EQ(test, params.modify_flags, 0x0ec1);
}

static void values_reach_qed(struct kunit *test)
{
	struct qed_rdma_modify_qp_in_params params;
	struct qedr_qp_attr attr = {};

	qedr_attr_merge(&attr, &distinct, ALL_MASK | IB_QP_EN_SQD_ASYNC_NOTIFY,
			IB_MTU_4096);
	qedr_attr_to_qed(&params, ALL_MASK, IB_QPS_SQD, &attr, &ipv4_path, 0);
	KUNIT_EXPECT_EQ(test, params.mtu, 512);
	KUNIT_EXPECT_EQ(test, params.dest_qp, 0xff0012);
	KUNIT_EXPECT_EQ(test, params.rq_psn, 0x123456);
	KUNIT_EXPECT_EQ(test, params.sq_psn, 0x654321);
	KUNIT_EXPECT_EQ(test, params.min_rnr_nak_timer, 12);
	KUNIT_EXPECT_EQ(test, params.retry_cnt, 6);
	KUNIT_EXPECT_EQ(test, params.rnr_retry_cnt, 5);
	KUNIT_EXPECT_EQ(test, params.max_rd_atomic_req, 4);
	KUNIT_EXPECT_EQ(test, params.max_rd_atomic_resp, 16);
	KUNIT_EXPECT_TRUE(test, params.sqd_async);

	/* The wish to hear of a drained queue lasts for one transition. */
	qedr_attr_merge(&attr, &distinct, IB_QP_STATE, IB_MTU_4096);
	qedr_attr_to_qed(&params, IB_QP_STATE, IB_QPS_RTS, &attr, NULL, 0);
	KUNIT_EXPECT_FALSE(test, params.sqd_async);

	/* Bit 1 is remote write, 2 remote read, and 3 remote atomic. */
	for (attr.access = 0; attr.access < 16; attr.access++) {
		qedr_attr_to_qed(&params, INIT_MASK, IB_QPS_INIT, &attr, NULL, 0);
		KUNIT_EXPECT_EQ(test, params.incoming_rdma_write_en << 1 |
				params.incoming_rdma_read_en << 2 |
				params.incoming_atomic_en << 3, attr.access & 0xe);
	}
}

static void timeouts(struct kunit *test)
{
	static const u32 cases[][2] = {
		{ 0, 0 }, { 1, 1 }, { 8, 1 }, { 9, 2 }, { 14, 64 }, { 31, 8388608 },
	};
	struct qed_rdma_modify_qp_in_params params;

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		struct qedr_qp_attr attr = { .timeout = cases[i][0] };

		qedr_attr_to_qed(&params, RTS_MASK, IB_QPS_RTS, &attr, NULL, 0);
		KUNIT_EXPECT_EQ(test, params.ack_timeout, cases[i][1]);
	}
}

static void paths(struct kunit *test)
{
	static const u32 ipv4[] = { 0xc0000202, 0, 0, 0 };
	static const u32 mapped[] = { 0, 0, 0xffff, 0xc0000202 };
	struct qedr_qp_attr attr = { .path_mtu = IB_MTU_1024 };
	struct qed_rdma_modify_qp_in_params params;
	struct qedr_path path = ipv4_path;

	qedr_attr_to_qed(&params, RTR_MASK, IB_QPS_RTR, &attr, &path, 0);
	KUNIT_EXPECT_EQ(test, params.roce_mode, 1);
	KUNIT_EXPECT_EQ(test, params.mtu, 1024);
	KUNIT_EXPECT_EQ(test, params.vlan_id, 0xa064);
	KUNIT_EXPECT_EQ(test, params.udp_src_port, 0xe341);
	KUNIT_EXPECT_EQ(test, params.traffic_class_tos, 0x68);
	KUNIT_EXPECT_EQ(test, params.hop_limit_ttl, 64);
	KUNIT_EXPECT_EQ(test, params.flow_label, 0x12345);
	KUNIT_EXPECT_TRUE(test, params.use_local_mac);
	KUNIT_EXPECT_EQ(test, params.sgid.dwords[0], 0xc0000201);
	KUNIT_EXPECT_MEMEQ(test, params.dgid.dwords, ipv4, 16);
	KUNIT_EXPECT_EQ(test, params.local_mac_addr[5], 1);
	KUNIT_EXPECT_EQ(test, params.remote_mac_addr[5], 2);

	path.network = RDMA_NETWORK_IPV6;
	path.vlan = 0xffff;
	qedr_attr_to_qed(&params, RTR_MASK, IB_QPS_RTR, &attr, &path, 0);
	KUNIT_EXPECT_EQ(test, params.roce_mode, 2);
	KUNIT_EXPECT_EQ(test, params.vlan_id, 0);
	KUNIT_EXPECT_MEMEQ(test, params.dgid.dwords, mapped, 16);

	path.network = RDMA_NETWORK_ROCE_V1;
	qedr_attr_to_qed(&params, RTR_MASK, IB_QPS_RTR, &attr, &path, 0);
	KUNIT_EXPECT_EQ(test, params.roce_mode, 0);
	KUNIT_EXPECT_EQ(test, params.udp_src_port, 0);
	KUNIT_EXPECT_MEMEQ(test, params.dgid.dwords, mapped, 16);
}

static void query_returns_what_was_set(struct kunit *test)
{
	struct qedr_qp_attr attr = {};
	struct ib_qp_attr got = {};

	qedr_attr_merge(&attr, &highest, INIT_MASK | RTR_MASK, IB_MTU_1024);
	qedr_attr_to_ib(&got, &attr, &ipv4_path);
	KUNIT_EXPECT_EQ(test, got.path_mtu, IB_MTU_1024);
	KUNIT_EXPECT_EQ(test, got.qp_access_flags, highest.qp_access_flags);
	KUNIT_EXPECT_EQ(test, got.rq_psn, 0x123456);
	KUNIT_EXPECT_EQ(test, got.sq_psn, 0);
	KUNIT_EXPECT_EQ(test, got.timeout, 0);
	KUNIT_EXPECT_EQ(test, got.ah_attr.sl, 5);
	KUNIT_EXPECT_EQ(test, got.ah_attr.grh.sgid_index, 3);
	KUNIT_EXPECT_EQ(test, got.ah_attr.grh.flow_label, 0x12345);
	KUNIT_EXPECT_MEMEQ(test, got.ah_attr.grh.dgid.raw, ipv4_path.dgid.raw, 16);
	KUNIT_EXPECT_EQ(test, got.ah_attr.grh.hop_limit, 64);
	KUNIT_EXPECT_EQ(test, got.ah_attr.grh.traffic_class, 0x68);
	KUNIT_EXPECT_MEMEQ(test, got.ah_attr.roce.dmac, ipv4_path.dmac, 6);

	qedr_attr_merge(&attr, &highest, RTS_MASK, IB_MTU_1024);
	qedr_attr_to_ib(&got, &attr, NULL);
	KUNIT_EXPECT_EQ(test, got.sq_psn, 0x654321);
	KUNIT_EXPECT_EQ(test, got.timeout, 31);
	KUNIT_EXPECT_EQ(test, got.dest_qp_num, 0xffffff);

	qedr_attr_merge(&attr, &distinct, ALL_MASK | IB_QP_EN_SQD_ASYNC_NOTIFY,
			IB_MTU_1024);
	qedr_attr_to_ib(&got, &attr, NULL);
	KUNIT_EXPECT_EQ(test, got.path_mtu, IB_MTU_512);
	KUNIT_EXPECT_EQ(test, got.min_rnr_timer, 12);
	KUNIT_EXPECT_EQ(test, got.retry_cnt, 6);
	KUNIT_EXPECT_EQ(test, got.rnr_retry, 5);
	KUNIT_EXPECT_EQ(test, got.max_rd_atomic, 4);
	KUNIT_EXPECT_EQ(test, got.max_dest_rd_atomic, 16);
	KUNIT_EXPECT_EQ(test, got.en_sqd_async_notify, 1);
}

static void event_codes(struct kunit *test)
{
	/* Targets: 1 is a QP, 2 a CQ, 4 an SRQ. */
	static const struct qedr_event_info roce[16] = {
		[1] = { 1, IB_EVENT_COMM_EST },
		[2] = { 1, IB_EVENT_SQ_DRAINED },
		[3] = { 4, .srq_limit = true },
		[4] = { 1, IB_EVENT_QP_LAST_WQE_REACHED },
		[5] = { 3, IB_EVENT_QP_FATAL, true },
		[6] = { 1, IB_EVENT_QP_REQ_ERR, true },
		[7] = { 3, IB_EVENT_QP_FATAL, true },
		[8] = { 1, IB_EVENT_QP_ACCESS_ERR, true },
		[9] = { 1, IB_EVENT_QP_FATAL, true },
		[10] = { 2 },
		[11] = { 4 },
		[13] = { 1, IB_EVENT_QP_ACCESS_ERR, true },
		[14] = { 1, IB_EVENT_QP_ACCESS_ERR, true },
		[15] = { 3, IB_EVENT_QP_FATAL, true },
	};
	static const struct qedr_event_info iwarp[17] = {
		[9] = { 2 }, [15] = { 4, .srq_limit = true }, [16] = { 4 },
	};
	static const struct qedr_event_info none;

	for (int code = 0; code < 256; code++) {
		struct qedr_event_info got = qedr_event_decode(code, false);

		KUNIT_EXPECT_MEMEQ_MSG(test, &got, code < 16 ? &roce[code] : &none,
				       sizeof(got), "RoCE code %d", code);
		got = qedr_event_decode(code, true);
		KUNIT_EXPECT_MEMEQ_MSG(test, &got, code < 17 ? &iwarp[code] : &none,
				       sizeof(got), "iWARP code %d", code);
	}
}

static void link_rates(struct kunit *test)
{
	/* Mb/s, then the verbs' speed and width codes */
	static const u32 cases[][3] = {
		{ 0, 1, 1 }, { 1000, 1, 1 }, { 10000, 4, 1 }, { 20000, 2, 2 },
		{ 25000, 32, 1 }, { 40000, 4, 2 }, { 50000, 64, 1 },
		{ 100000, 32, 2 },
	};
	u16 speed;
	u8 width;

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		qedr_link_rate(cases[i][0], &speed, &width);
		KUNIT_EXPECT_EQ(test, speed, cases[i][1]);
		KUNIT_EXPECT_EQ(test, width, cases[i][2]);
	}
}

static struct kunit_case attr_cases[] = {
	KUNIT_CASE(one_past_each_limit),
	KUNIT_CASE(one_below_each_limit),
	KUNIT_CASE(states_and_valid_bits),
	KUNIT_CASE(values_reach_qed),
	KUNIT_CASE(timeouts),
	KUNIT_CASE(paths),
	KUNIT_CASE(query_returns_what_was_set),
	KUNIT_CASE(event_codes),
	KUNIT_CASE(link_rates),
	{}
};

static struct kunit_suite attr_suite = {
	.name = "qedr_attr",
	.test_cases = attr_cases,
};

kunit_test_suite(attr_suite);
