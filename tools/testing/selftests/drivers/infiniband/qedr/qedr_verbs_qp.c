// SPDX-License-Identifier: GPL-2.0
/* User verbs: QP states, queries, and refusal of what the hardware lacks. */
#include "qedr_harness.h"
#include "qedr_lib_rc.h"

TEST_F_NEEDS(qedr, qp_receives_posted_in_init, ROCE)
{
	struct pair p;

	pair_create(&p, NULL);
	qp_bring_to(p.b.qp, IBV_QPS_INIT, NULL);
	post_recv(&p.b, 1, 0, 64);
	ASSERT_EQ(0, qp_move(p.b.qp, IBV_QPS_RTR, p.a.qp));
	qp_bring_to(p.a.qp, IBV_QPS_RTS, p.b.qp);
	fill(p.a.buf, 64, 1);
	post_send(&p.a, 2, 0, 64);
	expect_wc(&p.b, 1, IBV_WC_RECV);
	expect_only(&p.b, 0, 64, 1);
}

TEST_F_NEEDS(qedr, qp_send_waits_for_a_receive, ROCE)
{
	struct pair p;

	pair_open(&p, NULL);
	fill(p.a.buf, 3000, 1);
	post_send(&p.a, 1, 0, 3000);
	/* A round trip behind the send gives it time to be turned away. */
	post_recv(&p.a, 2, 0, 0);
	post_send(&p.b, 3, 0, 0);
	expect_wc(&p.b, 3, IBV_WC_SEND);
	expect_wc(&p.a, 2, IBV_WC_RECV);
	post_recv(&p.b, 4, 0, 4096);
	expect_wc(&p.a, 1, IBV_WC_SEND);
	expect_wc(&p.b, 4, IBV_WC_RECV);
	expect_only(&p.b, 0, 3000, 1);
}

TEST_F(qedr, qp_error_flushes_receives)
{
	struct pair p;

	pair_open(&p, NULL);
	exchange(&p.a, &p.b, 8);
	for (int i = 0; i < 16; i++)
		post_recv(&p.b, i, 0, 64);
	ASSERT_EQ(0, qp_move(p.b.qp, IBV_QPS_ERR, NULL));
	for (int i = 0; i < 16; i++)
		expect_status(&p.b, i, IBV_WC_WR_FLUSH_ERR);
	expect_no_wc(&p.b);
	expect_state(p.b.qp, IBV_QPS_ERR);
}

TEST_F_NEEDS(qedr, qp_bad_transitions, ROCE)
{
	struct ibv_qp_attr attr;
	struct end end;
	int mask;

	end_open(&end, opt.device, NULL);
	ASSERT_EQ(EINVAL, qp_move(end.qp, IBV_QPS_RTR, end.qp));
	ASSERT_EQ(IBV_QPS_RESET, qp_state(end.qp));
	ASSERT_EQ(0, qp_move(end.qp, IBV_QPS_INIT, NULL));
	ASSERT_EQ(EINVAL, qp_move(end.qp, IBV_QPS_RTS, NULL));
	mask = qp_attr_for(&attr, end.qp, IBV_QPS_RTR, end.qp);
	ASSERT_EQ(EINVAL, ibv_modify_qp(end.qp, &attr, mask & ~IBV_QP_RQ_PSN));
	attr.path_mtu = IBV_MTU_4096 + 1;
	ASSERT_EQ(EINVAL, ibv_modify_qp(end.qp, &attr, mask));
	ASSERT_EQ(IBV_QPS_INIT, qp_state(end.qp));
	ASSERT_EQ(0, qp_move(end.qp, IBV_QPS_RTR, end.qp));
}

TEST_F_NEEDS(qedr, qp_modify_without_a_state, ROCE)
{
	struct ibv_qp_attr attr = { .qp_access_flags = IBV_ACCESS_REMOTE_READ };
	struct ibv_send_wr wr;
	struct ibv_sge sge;
	struct pair p;

	pair_open(&p, NULL);
	ASSERT_EQ(0, ibv_modify_qp(p.b.qp, &attr, IBV_QP_ACCESS_FLAGS));
	ASSERT_EQ(IBV_QPS_RTS, qp_state(p.b.qp));
	exchange(&p.a, &p.b, 100);

	fill(p.a.buf, 64, 1);
	sge = sge_at(&p.a, 0, 64);
	wr = make_wr(IBV_WR_RDMA_WRITE, 1, &sge, &p.b, 0);
	post_wr(&p.a, &wr);
	ASSERT_NE(IBV_WC_SUCCESS, next_wc(p.a.cq).status);
	expect_untouched(p.b.buf, p.b.config.size);
}

TEST_F_NEEDS(qedr, qp_sqd, ROCE)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };
	struct ibv_qp_init_attr init;
	struct pair p;

	pair_open(&p, NULL);
	exchange(&p.a, &p.b, 100);
	ASSERT_EQ(0, ibv_modify_qp(p.a.qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	expect_async(p.a.context, IBV_EVENT_SQ_DRAINED, p.a.qp);
	ASSERT_EQ(0, ibv_query_qp(p.a.qp, &attr, IBV_QP_STATE, &init));
	ASSERT_EQ(IBV_QPS_SQD, attr.qp_state);
	ASSERT_EQ(0, attr.sq_draining);

	/* The send is held while receiving goes on. */
	fill(p.a.buf + 4096, 64, 1);
	post_recv(&p.b, 1, 4096, 64);
	post_send(&p.a, 2, 4096, 64);
	exchange(&p.b, &p.a, 100);
	expect_no_wc(&p.b);
	attr.qp_state = IBV_QPS_RTS;
	ASSERT_EQ(0, ibv_modify_qp(p.a.qp, &attr, IBV_QP_STATE));
	expect_wc(&p.a, 2, IBV_WC_SEND);
	expect_wc(&p.b, 1, IBV_WC_RECV);
	expect_only(&p.b, 4096, 64, 1);
}

/* libqedr reaches RESET only by way of ERR. */
static void reset(struct ibv_qp *qp)
{
	ASSERT_EQ(0, qp_move(qp, IBV_QPS_ERR, NULL));
	ASSERT_EQ(0, qp_move(qp, IBV_QPS_RESET, NULL));
	ASSERT_EQ(IBV_QPS_RESET, qp_state(qp));
}

TEST_F_NEEDS(qedr, qp_reset_keeps_its_number, ROCE)
{
	struct ibv_qp_init_attr attr;
	struct pair p;

	pair_open(&p, NULL);
	attr = end_qp_attr(&p.a);
	for (int round = 0; round < 2; round++) {
		step("round %d", round);
		exchange(&p.a, &p.b, 2000);
		reset(p.a.qp);
		reset(p.b.qp);
		for (int i = 0; i < 3; i++) {
			struct ibv_qp *other = MUST(ibv_create_qp(p.a.pd, &attr));

			ASSERT_NE(p.a.qp->qp_num, other->qp_num);
			ASSERT_TRUE(opt.peer != opt.device || other->qp_num != p.b.qp->qp_num);
		}
		connect_ends(&p.a, &p.b);
		exchange(&p.b, &p.a, 2000);
	}
}

TEST_F(qedr, query_qp_creation)
{
	for (int signal_all = 0; signal_all < 2; signal_all++) {
		struct end_config config = { .signal_all = signal_all, .max_inline = 64 };
		struct ibv_qp_init_attr init;
		struct ibv_qp_attr attr;
		struct end end;

		end_open(&end, opt.device, &config);
		ASSERT_EQ(0, ibv_query_qp(end.qp, &attr, IBV_QP_CAP, &init));
		ASSERT_EQ(signal_all, init.sq_sig_all);
		ASSERT_GE(init.cap.max_send_wr, 16);
		ASSERT_GE(init.cap.max_recv_wr, 16);
		ASSERT_EQ(MAX_SGE, init.cap.max_send_sge);
		ASSERT_EQ(MAX_SGE, init.cap.max_recv_sge);
		ASSERT_GE(init.cap.max_inline_data, 64);
	}
}

static void check_route(const struct ibv_ah_attr *got, const struct ibv_ah_attr *set)
{
	ASSERT_EQ(0, memcmp(&got->grh.dgid, &set->grh.dgid, sizeof(got->grh.dgid)));
	ASSERT_EQ(1, got->is_global);
	ASSERT_EQ(1, got->port_num);
	ASSERT_EQ(set->sl, got->sl);
	ASSERT_EQ(set->grh.sgid_index, got->grh.sgid_index);
	ASSERT_EQ(set->grh.flow_label, got->grh.flow_label);
	ASSERT_EQ(set->grh.traffic_class, got->grh.traffic_class);
}

static void query_connected(struct end *end, const struct ibv_gid_entry *gid)
{
	struct ibv_qp_init_attr init = end_qp_attr(end);
	struct ibv_qp *qp = MUST(ibv_create_qp(end->pd, &init));
	struct ibv_qp_attr rtr, rts, got;
	int mask;

	qp_bring_to(qp, IBV_QPS_INIT, NULL);
	mask = qp_attr_for(&rtr, qp, IBV_QPS_RTR, qp);
	rtr.path_mtu = IBV_MTU_512;
	rtr.rq_psn = 0x123456;
	rtr.min_rnr_timer = 19;
	rtr.max_dest_rd_atomic = 8;
	rtr.ah_attr.sl = 3;
	rtr.ah_attr.grh = (struct ibv_global_route){ gid->gid, 0x54321, gid->gid_index, 33, 0x68 };
	ASSERT_EQ(0, ibv_modify_qp(qp, &rtr, mask));
	mask = qp_attr_for(&rts, qp, IBV_QPS_RTS, NULL);
	rts.sq_psn = 0xabcdef;
	rts.timeout = 5;
	rts.retry_cnt = 3;
	rts.rnr_retry = 6;
	rts.max_rd_atomic = 2;
	ASSERT_EQ(0, ibv_modify_qp(qp, &rts, mask));

	ASSERT_EQ(0, ibv_query_qp(qp, &got, (IBV_QP_DEST_QPN << 1) - 1, &init));
	check_route(&got.ah_attr, &rtr.ah_attr);
	ASSERT_EQ(IBV_QPS_RTS, got.qp_state);
	ASSERT_EQ(ACCESS_ALL & ~IBV_ACCESS_LOCAL_WRITE,
		  got.qp_access_flags & ~IBV_ACCESS_LOCAL_WRITE);
	ASSERT_EQ(1, got.port_num);
	ASSERT_EQ(IBV_MTU_512, got.path_mtu);
	ASSERT_EQ(qp->qp_num, got.dest_qp_num);
	ASSERT_EQ(0x123456, got.rq_psn);
	ASSERT_EQ(0xabcdef, got.sq_psn);
	ASSERT_EQ(19, got.min_rnr_timer);
	ASSERT_EQ(8, got.max_dest_rd_atomic);
	ASSERT_EQ(2, got.max_rd_atomic);
	ASSERT_EQ(5, got.timeout);
	ASSERT_EQ(3, got.retry_cnt);
	ASSERT_EQ(6, got.rnr_retry);
}

TEST_F_NEEDS(qedr, query_qp_connection, ROCE)
{
	struct ibv_gid_entry gids[256];
	struct end end;
	ssize_t count;

	end_open(&end, opt.device, NULL);
	count = ibv_query_gid_table(end.context, gids, ARRAY_SIZE(gids), 0);
	ASSERT_GT(count, 0);
	for (int i = 0; i < count; i++) {
		step("GID %u", gids[i].gid_index);
		query_connected(&end, &gids[i]);
	}
}

static struct ibv_qp_attr query_psns(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	ASSERT_EQ(0, ibv_query_qp(qp, &attr, IBV_QP_SQ_PSN | IBV_QP_RQ_PSN, &init));
	return attr;
}

/* At a path MTU of 1,024, these messages take two packets and three. */
TEST_F_NEEDS(qedr, query_qp_follows_the_psns, ROCE)
{
	struct ibv_qp_attr before, after;
	struct pair p;

	pair_open(&p, NULL);
	before = query_psns(p.a.qp);
	exchange(&p.a, &p.b, 2048);
	exchange(&p.b, &p.a, 2049);
	after = query_psns(p.a.qp);
	ASSERT_EQ((before.sq_psn + 2) & 0xffffff, after.sq_psn);
	ASSERT_EQ((before.rq_psn + 3) & 0xffffff, after.rq_psn);
}

static enum ibv_mtu mtu_granted_for(enum ibv_mtu asked)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	struct end end;
	int mask;

	end_open(&end, opt.device, NULL);
	qp_bring_to(end.qp, IBV_QPS_INIT, NULL);
	mask = qp_attr_for(&attr, end.qp, IBV_QPS_RTR, end.qp);
	attr.path_mtu = asked;
	ASSERT_EQ(0, ibv_modify_qp(end.qp, &attr, mask));
	ASSERT_EQ(0, ibv_query_qp(end.qp, &attr, IBV_QP_PATH_MTU, &init));
	return attr.path_mtu;
}

TEST_F_NEEDS(qedr, qp_path_mtu_is_lowered, ROCE | EXCLUSIVE)
{
	long long before = hw_counter("path_mtu_clamps");
	struct ibv_port_attr port;

	ASSERT_EQ(0, ibv_query_port(context_of(opt.device), 1, &port));
	if (port.active_mtu == IBV_MTU_4096)
		SKIP(return, "the port has the largest MTU");
	ASSERT_EQ(port.active_mtu, mtu_granted_for(port.active_mtu));
	ASSERT_EQ(before, hw_counter("path_mtu_clamps"));
	ASSERT_EQ(port.active_mtu, mtu_granted_for(IBV_MTU_4096));
	ASSERT_EQ(before + 1, hw_counter("path_mtu_clamps"));
}

TEST_F(qedr, query_device_and_port)
{
	struct ibv_device_attr device = device_limits();
	struct ibv_port_attr port;

	ASSERT_EQ(1, device.phys_port_cnt);
	ASSERT_EQ(MAX_SGE, device.max_sge);
	ASSERT_EQ(MAX_SGE, device.max_srq_sge);
	ASSERT_EQ(0, device.max_mcast_grp);
	ASSERT_EQ(!!device.max_mw, !!(device.device_cap_flags & IBV_DEVICE_MEM_WINDOW_TYPE_2B));
	ASSERT_TRUE(device.device_cap_flags & IBV_DEVICE_MEM_MGT_EXTENSIONS);
	ASSERT_EQ(!opt.iwarp, !!(device.device_cap_flags & IBV_DEVICE_XRC));
	ASSERT_TRUE(device.page_size_cap & 4096);

	ASSERT_EQ(0, ibv_query_port(context_of(opt.device), 1, &port));
	ASSERT_EQ(IBV_PORT_ACTIVE, port.state);
	ASSERT_EQ(IBV_LINK_LAYER_ETHERNET, port.link_layer);
	ASSERT_GE(port.active_mtu, IBV_MTU_256);
	ASSERT_LE(port.active_mtu, port.max_mtu);
	ASSERT_EQ(EINVAL, ibv_query_port(context_of(opt.device), 2, &port));
}

TEST_F(qedr, unsupported_is_refused_quietly)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_UD, IBV_QPT_UC, IBV_QPT_RAW_PACKET };
	union ibv_gid group = { .raw = { 0xff, 0x0e } };
	struct end end;

	end_open(&end, opt.device, NULL);
	new_log_lines();
	for (int i = 0; i < ARRAY_SIZE(types); i++) {
		struct ibv_qp_init_attr attr = end_qp_attr(&end);

		/* The core refuses raw packet QPs to others before the driver is asked. */
		if (types[i] == IBV_QPT_RAW_PACKET && geteuid())
			continue;
		step("QP type %d", types[i]);
		attr.qp_type = types[i];
		ASSERT_EQ(EOPNOTSUPP, ERRNO_OF(ibv_create_qp(end.pd, &attr)));
	}
	ASSERT_EQ(EOPNOTSUPP, ibv_attach_mcast(end.qp, &group, 0));
	ASSERT_EQ(EOPNOTSUPP, ERRNO_OF(ibv_alloc_mw(end.pd, IBV_MW_TYPE_1)));
	ASSERT_TRUE(refuses_paging(ERRNO_OF(ibv_reg_mr(end.pd, end.buf, 4096,
						       IBV_ACCESS_ON_DEMAND))));
	ASSERT_LE(new_log_lines(), 0);
}
