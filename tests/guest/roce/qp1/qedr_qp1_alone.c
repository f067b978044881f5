// SPDX-License-Identifier: GPL-2.0
/* Creates QP1 itself, on two ports where the MAD layer has none. Both send to the near one. */

#include "scenario.h"

#include <linux/iopoll.h>

#define DEPTH		4
#define SGES		4
#define MAD		IB_MGMT_MAD_SIZE
#define GRH		((u32)sizeof(struct ib_grh))
#define MAX_PAYLOAD	1024
#define MAX_DEPTH	4096
/* The first slot holds what is sent, and receive N has slot N + 1. */
#define SLOT		2048
#define BYTES		((DEPTH + 2) * SLOT)
#define OWN_QKEY	0x0badcafe

#define EVENTUALLY(condition) ({						\
	bool holds;								\
										\
	read_poll_timeout((bool), holds, holds, USEC_PER_MSEC,			\
			  jiffies_to_usecs(PATIENCE), false, condition);	\
	expect(__LINE__, #condition, holds);					\
})

static struct end {
	struct ib_device *ibdev;
	struct ib_pd *pd;
	struct ib_cq *send_cq, *recv_cq;
	struct ib_ah *ah;
	struct ib_qp *qp;
	u8 *buf;
	dma_addr_t bus;
} near, far;

static s64 counter(const char *name)
{
	const struct ib_device_ops *ops = &near.ibdev->ops;
	struct rdma_hw_stats *stats = ops->alloc_hw_port_stats(near.ibdev, PORT);
	s64 count = -1;

	for (int i = 0; stats && i < stats->num_counters; i++)
		if (!strcmp(stats->descs[i].name, name) &&
		    ops->get_hw_stats(near.ibdev, stats, PORT, i) > i)
			count = stats->value[i];
	rdma_free_hw_stats_struct(stats);
	EXPECT(count >= 0);
	return count;
}

static struct ib_qp_init_attr usual(struct end *end)
{
	return (struct ib_qp_init_attr){
		.qp_type = IB_QPT_GSI,
		.port_num = PORT,
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = { DEPTH, DEPTH, SGES, 1 },
	};
}

static void destroy(struct end *end)
{
	if (end->qp)
		EXPECT(ib_destroy_qp(end->qp) == 0);
	end->qp = NULL;
}

/* Replaces the end's QP. */
static int create(struct end *end, struct ib_qp_init_attr init)
{
	struct ib_qp *qp;

	destroy(end);
	qp = ib_create_qp(end->pd, &init);
	end->qp = IS_ERR(qp) ? NULL : qp;
	return PTR_ERR_OR_ZERO(qp);
}

static int move(struct end *end, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state, .qkey = OWN_QKEY, .sq_psn = 0xffffff };
	int mask = IB_QP_STATE;

	if (state == IB_QPS_INIT)
		mask |= IB_QP_PKEY_INDEX | IB_QP_QKEY;
	if (state == IB_QPS_RTS)
		mask |= IB_QP_SQ_PSN;
	return ib_modify_qp(end->qp, &attr, mask);
}

static void bring_to(struct end *end, enum ib_qp_state state)
{
	for (enum ib_qp_state next = IB_QPS_INIT; next <= state; next++)
		EXPECT(move(end, next) == 0);
}

static struct ib_qp_attr query(void)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	EXPECT(ib_query_qp(near.qp, &attr, IB_QP_STATE, &init) == 0);
	return attr;
}

static struct ib_sge piece(struct end *end, size_t offset, u32 length)
{
	return (struct ib_sge){ end->bus + offset, length, end->pd->local_dma_lkey };
}

static struct ib_ud_wr datagram(struct end *end, struct ib_sge *sges, int count, int flags)
{
	return (struct ib_ud_wr){
		.wr = { .sg_list = sges, .num_sge = count, .opcode = IB_WR_SEND,
			.send_flags = flags },
		.ah = end->ah,
		.remote_qpn = 1,
		.remote_qkey = IB_QP1_QKEY,
	};
}

static int send_pieces(struct end *end, u64 id, struct ib_sge *sges, int count, int flags)
{
	struct ib_ud_wr ud = datagram(end, sges, count, flags);
	const struct ib_send_wr *bad = NULL;
	int err;

	ud.wr.wr_id = id;
	err = ib_post_send(end->qp, &ud.wr, &bad);
	EXPECT(bad == (err ? &ud.wr : NULL));
	return err;
}

static int send(struct end *end, u64 id, u32 length, int flags)
{
	struct ib_sge sge = piece(end, 0, length);

	return send_pieces(end, id, &sge, 1, flags);
}

static int receive_pieces(u64 id, u32 length, int count)
{
	struct ib_sge sges[] = { piece(&near, (id + 1) * SLOT, length), {} };
	struct ib_recv_wr wr = { .wr_id = id, .sg_list = sges, .num_sge = count };
	const struct ib_recv_wr *bad = NULL;
	int err = ib_post_recv(near.qp, &wr, &bad);

	EXPECT(bad == (err ? &wr : NULL));
	return err;
}

static int receive(u64 id, u32 length)
{
	return receive_pieces(id, length, 1);
}

static bool completes(struct ib_cq *cq, u64 id, enum ib_wc_status status)
{
	struct ib_wc wc;

	return EVENTUALLY(ib_poll_cq(cq, 1, &wc) == 1) && wc.wr_id == id && wc.status == status;
}

static bool is_empty(struct ib_cq *cq)
{
	struct ib_wc wc;

	return ib_poll_cq(cq, 1, &wc) == 0;
}

static bool arrives(struct end *from, u64 id, u32 length)
{
	struct ib_wc wc;

	return EVENTUALLY(ib_poll_cq(near.recv_cq, 1, &wc) == 1) && wc.wr_id == id &&
	       wc.status == IB_WC_SUCCESS && wc.qp == near.qp && wc.byte_len == GRH + length &&
	       !memcmp(near.buf + (id + 1) * SLOT + GRH, from->buf, length);
}

static int create_with(struct ib_qp_cap cap)
{
	struct ib_qp_init_attr init = usual(&near);

	init.cap = cap;
	return create(&near, init);
}

static void run_creation(void)
{
	struct ib_srq_init_attr srq = { .attr = { .max_wr = 1, .max_sge = 1 } };
	u32 sges = near.ibdev->attrs.max_send_sge;
	struct ib_qp_init_attr init = usual(&near);

	EXPECT(PTR_ERR(ib_create_qp(near.pd, &init)) == -EBUSY);
	init.create_flags = IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
	EXPECT(create(&near, init) == -EOPNOTSUPP);
	init.create_flags = 0;
	init.srq = ib_create_srq(near.pd, &srq);
	if (EXPECT(!IS_ERR(init.srq))) {
		EXPECT(create(&near, init) == -EOPNOTSUPP);
		destroy(&near);
		ib_destroy_srq(init.srq);
	}

	EXPECT(create_with((struct ib_qp_cap){ 0, 1, 1, 1 }) == -EINVAL);
	EXPECT(create_with((struct ib_qp_cap){ 1, 0, 1, 1 }) == -EINVAL);
	EXPECT(create_with((struct ib_qp_cap){ MAX_DEPTH + 1, 1, 1, 1 }) == -EINVAL);
	EXPECT(create_with((struct ib_qp_cap){ 1, MAX_DEPTH + 1, 1, 1 }) == -EINVAL);
	EXPECT(create_with((struct ib_qp_cap){ 1, 1, sges + 1, 1 }) == -EINVAL);
	EXPECT(create_with((struct ib_qp_cap){ 1, 1, 1, 2 }) == -EINVAL);
	EXPECT(create_with((struct ib_qp_cap){ 1, 1, 1, 1, 1 }) == -EINVAL);
	if (EXPECT(create_with((struct ib_qp_cap){ 1, 1, 0, 0 }) == 0))
		EXPECT(query().cap.max_recv_sge == 1 && near.qp->qp_num == 1);
	if (EXPECT(create_with((struct ib_qp_cap){ MAX_DEPTH, MAX_DEPTH, sges, 1 }) == 0))
		bring_to(&near, IB_QPS_RTS);
}

static void run_states(void)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT, .pkey_index = 1, .qkey = 7 };
	const int to_init = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_QKEY;
	const int with_current = IB_QP_STATE | IB_QP_CUR_STATE | IB_QP_SQ_PSN;

	EXPECT(send(&near, 0, MAD, 0) == -EINVAL);
	EXPECT(receive(0, SLOT) == -EINVAL);
	EXPECT(move(&near, IB_QPS_RTR) == -EINVAL);
	EXPECT(ib_modify_qp(near.qp, &attr, to_init) == -EINVAL);
	EXPECT(query().qp_state == IB_QPS_RESET);

	bring_to(&near, IB_QPS_RTR);
	EXPECT(send(&near, 0, MAD, 0) == -EINVAL);
	attr = (struct ib_qp_attr){ .qp_state = IB_QPS_RTS, .sq_psn = 5 };
	attr.cur_qp_state = IB_QPS_INIT;
	EXPECT(ib_modify_qp(near.qp, &attr, with_current) == -EINVAL);
	attr.cur_qp_state = IB_QPS_RTR;
	EXPECT(ib_modify_qp(near.qp, &attr, with_current) == 0);
	EXPECT(query().qkey == OWN_QKEY);

	attr = (struct ib_qp_attr){ .qkey = 7 };
	EXPECT(ib_modify_qp(near.qp, &attr, IB_QP_QKEY) == 0);
	EXPECT(move(&near, IB_QPS_SQD) == -EOPNOTSUPP);
	attr = query();
	EXPECT(attr.qp_state == IB_QPS_RTS && attr.qkey == 7 && attr.sq_psn == 5);

	/* More often than qed has connections. Each reset also empties the queue. */
	for (int round = 0; round < 5; round++) {
		for (int id = 0; id < DEPTH; id++)
			EXPECT(receive(id, SLOT) == 0);
		EXPECT(move(&near, IB_QPS_RESET) == 0);
		EXPECT(is_empty(near.recv_cq));
		bring_to(&near, IB_QPS_INIT);
	}
}

static void run_sends(void)
{
	struct ib_sge sges[SGES + 1] = {
		piece(&near, 0, 1), piece(&near, 1, 0), piece(&near, 1, 23),
		piece(&near, 24, MAX_PAYLOAD - 24), piece(&near, 0, 0),
	};

	bring_to(&near, IB_QPS_RTS);
	EXPECT(receive(0, SLOT) == 0);
	EXPECT(send(&near, 0, MAX_PAYLOAD + 4, 0) == -EINVAL);
	EXPECT(send(&near, 0, MAD + 2, 0) == -EINVAL);
	EXPECT(send(&near, 0, MAD, IB_SEND_INLINE) == -EINVAL);
	EXPECT(send_pieces(&near, 0, sges, SGES + 1, 0) == -EINVAL);
	EXPECT(send_pieces(&near, 0, sges, -1, 0) == -EINVAL);
	EXPECT(query().sq_psn == 0xffffff);

	EXPECT(send_pieces(&near, 1, sges, SGES, IB_SEND_SIGNALED) == 0);
	EXPECT(completes(near.send_cq, 1, IB_WC_SUCCESS));
	EXPECT(arrives(&near, 0, MAX_PAYLOAD));
	EXPECT(query().sq_psn == 0);
}

static void run_signals(void)
{
	struct ib_qp_init_attr init = usual(&near);
	s64 sent = counter("qp1_tx_pkts");

	/* A send that is not signalled makes room by itself. */
	bring_to(&near, IB_QPS_RTS);
	for (int lap = 1; lap <= 2; lap++) {
		for (int id = 0; id < DEPTH; id++)
			EXPECT(send(&near, id, MAD, 0) == 0);
		EVENTUALLY(counter("qp1_tx_pkts") == sent + lap * DEPTH);
		EXPECT(is_empty(near.send_cq));
	}

	init.sq_sig_type = IB_SIGNAL_ALL_WR;
	if (!EXPECT(create(&near, init) == 0))
		return;
	bring_to(&near, IB_QPS_RTS);
	/* This CQ has no handler to call. */
	EXPECT(ib_req_notify_cq(near.send_cq, IB_CQ_NEXT_COMP) == 0);
	EXPECT(send(&near, 7, MAD, 0) == 0);
	EXPECT(completes(near.send_cq, 7, IB_WC_SUCCESS));
}

/* The script looks for these keys in what the adapter is given. */
static void run_qkeys(void)
{
	static const u32 keys[] = { 0x71234567, 0x81234567 };
	struct ib_sge sge = piece(&near, 0, MAD);
	struct ib_ud_wr ud = datagram(&near, &sge, 1, IB_SEND_SIGNALED);

	bring_to(&near, IB_QPS_RTS);
	for (int i = 0; i < ARRAY_SIZE(keys); i++) {
		ud.remote_qkey = keys[i];
		EXPECT(ib_post_send(near.qp, &ud.wr, NULL) == 0);
		EXPECT(completes(near.send_cq, 0, IB_WC_SUCCESS));
	}
}

static void run_receives(void)
{
	s64 dropped = counter("qp1_rx_length_errors"), received = counter("qp1_rx_pkts");
	struct ib_wc wcs[DEPTH];

	bring_to(&near, IB_QPS_RTS);
	EXPECT(receive_pieces(0, SLOT, 0) == -EINVAL);
	EXPECT(receive_pieces(0, SLOT, 2) == -EINVAL);
	EXPECT(receive(0, GRH - 1) == -EINVAL);
	EXPECT(receive(0, GRH) == 0);
	for (int id = 1; id < DEPTH; id++)
		EXPECT(receive(id, GRH + MAD) == 0);
	EXPECT(receive(DEPTH, SLOT) == -ENOMEM);

	/* The first is too long for its buffer, which goes to the back of the queue. */
	EXPECT(send(&near, 0, MAD, 0) == 0);
	EXPECT(send(&near, 0, MAD, 0) == 0);
	EXPECT(arrives(&near, 1, MAD));
	EXPECT(counter("qp1_rx_length_errors") == dropped + 1);
	EXPECT(counter("qp1_rx_pkts") == received + 1);

	EXPECT(move(&near, IB_QPS_ERR) == 0);
	EXPECT(ib_poll_cq(near.recv_cq, 2, wcs) == 2);
	EXPECT(wcs[0].wr_id == 2 && wcs[1].wr_id == 3);
	EXPECT(completes(near.recv_cq, 0, IB_WC_WR_FLUSH_ERR));

	/* The CQ outlives the QP, and must not lead to it. */
	EXPECT(receive(0, SLOT) == 0);
	EXPECT(send(&near, 0, MAD, 0) == 0);
	destroy(&near);
	EXPECT(is_empty(near.recv_cq) && is_empty(near.send_cq));
}

static void run_early(void)
{
	s64 dropped = counter("qp1_rx_length_errors");

	bring_to(&far, IB_QPS_RTS);
	bring_to(&near, IB_QPS_INIT);
	for (int id = 0; id < 3; id++)
		EXPECT(receive(id, SLOT) == 0);

	/* The short one is counted, which shows that the first has come and gone. */
	EXPECT(send(&far, 0, MAD, 0) == 0);
	EXPECT(send(&far, 0, MAD - 4, 0) == 0);
	EVENTUALLY(counter("qp1_rx_length_errors") == dropped + 1);
	EXPECT(is_empty(near.recv_cq));

	EXPECT(move(&near, IB_QPS_RTR) == 0);
	EXPECT(send(&far, 0, MAD, 0) == 0);
	EXPECT(arrives(&far, 2, MAD));
}

/* The script holds both completions back until the connection is ending. */
static void run_late(void)
{
	bring_to(&near, IB_QPS_RTS);
	EXPECT(receive(0, SLOT) == 0);
	EXPECT(send(&near, 1, MAD, IB_SEND_SIGNALED) == 0);
	EXPECT(move(&near, IB_QPS_ERR) == 0);
	EXPECT(completes(near.recv_cq, 0, IB_WC_WR_FLUSH_ERR));
	EXPECT(completes(near.send_cq, 1, IB_WC_WR_FLUSH_ERR));
	EXPECT(is_empty(near.recv_cq) && is_empty(near.send_cq));
}

#ifdef CONFIG_FAULT_INJECTION
static void run_refused_start(void)
{
	current->fail_nth = 1;
	EXPECT(move(&near, IB_QPS_INIT) == -ENOMEM);
	current->fail_nth = 0;
	EXPECT(query().qp_state == IB_QPS_RESET);
	EXPECT(receive(0, SLOT) == -EINVAL);
	run_sends();
}
#endif

static void expect_dead(void)
{
	EXPECT(completes(near.recv_cq, 0, IB_WC_WR_FLUSH_ERR));
	EXPECT(query().qp_state == IB_QPS_ERR);
	EXPECT(move(&near, IB_QPS_RESET) == 0);
	EXPECT(move(&near, IB_QPS_INIT) == -EIO);
}

/* The script loses the answer to the first command that ends the connection. */
static void run_stop_lost(void)
{
	s64 held = counter("held_back_bytes");

	bring_to(&near, IB_QPS_RTS);
	EXPECT(receive(0, SLOT) == 0);
	EXPECT(move(&near, IB_QPS_ERR) == 0);
	expect_dead();
	/* Firmware may still read the headers. */
	destroy(&near);
	EXPECT(counter("held_back_bytes") >= held + PAGE_SIZE);
}

/* The script loses the answer to a command that has nothing to do with QP1. */
static void run_device_lost(void)
{
	bring_to(&near, IB_QPS_RTS);
	EXPECT(receive(0, SLOT) == 0);
	EXPECT(PTR_ERR(ib_alloc_mr(near.pd, IB_MR_TYPE_MEM_REG, 1)) == -ETIMEDOUT);
	expect_dead();

	/* Even a new QP, with nothing left of the old connection, cannot start. */
	if (EXPECT(create(&near, usual(&near)) == 0))
		EXPECT(move(&near, IB_QPS_INIT) == -EIO);
}

static const struct {
	const char *name;
	void (*run)(void);
} scenarios[] = {
	{ "creation", run_creation },
	{ "states", run_states },
	{ "sends", run_sends },
	{ "signals", run_signals },
	{ "qkeys", run_qkeys },
	{ "receives", run_receives },
	{ "early", run_early },
	{ "late", run_late },
#ifdef CONFIG_FAULT_INJECTION
	{ "refused-start", run_refused_start },
#endif
	{ "stop-lost", run_stop_lost },
	{ "device-lost", run_device_lost },
};

static bool open_end(struct end *end)
{
	struct ib_cq_init_attr cq = { .cqe = 2 * MAX_DEPTH };

	end->buf = dma_alloc_coherent(end->ibdev->dma_device, BYTES, &end->bus, GFP_KERNEL);
	end->pd = ib_alloc_pd(end->ibdev, 0);
	end->send_cq = ib_create_cq(end->ibdev, NULL, NULL, NULL, &cq);
	end->recv_cq = ib_create_cq(end->ibdev, NULL, NULL, NULL, &cq);
	if (!EXPECT(end->buf && !IS_ERR(end->pd) && !IS_ERR(end->send_cq) && !IS_ERR(end->recv_cq)))
		return false;

	get_random_bytes(end->buf, SLOT);
	end->ah = address_of(near.ibdev, end->pd);
	return EXPECT(!IS_ERR(end->ah)) && EXPECT(create(end, usual(end)) == 0);
}

static void close_end(struct end *end)
{
	destroy(end);
	if (!IS_ERR_OR_NULL(end->ah))
		rdma_destroy_ah(end->ah, RDMA_DESTROY_AH_SLEEPABLE);
	if (!IS_ERR_OR_NULL(end->recv_cq))
		ib_destroy_cq(end->recv_cq);
	if (!IS_ERR_OR_NULL(end->send_cq))
		ib_destroy_cq(end->send_cq);
	if (!IS_ERR_OR_NULL(end->pd))
		ib_dealloc_pd(end->pd);
	if (end->buf)
		dma_free_coherent(end->ibdev->dma_device, BYTES, end->buf, end->bus);
}

/* Runs the scenario when the core offers the second device. */
static int add_device(struct ib_device *ibdev)
{
	struct end *end = strcmp(dev_name(&ibdev->dev), device) ? &far : &near;

	end->ibdev = ibdev;
	for (int i = 0; near.ibdev && far.ibdev && i < ARRAY_SIZE(scenarios); i++) {
		if (strcmp(scenarios[i].name, scenario))
			continue;
		result = 0;
		if (open_end(&near) && open_end(&far))
			scenarios[i].run();
		close_end(&far);
		close_end(&near);
	}
	return 0;
}

static struct ib_client client = { .name = KBUILD_MODNAME, .add = add_device };

static int __init qp1_alone_init(void)
{
	int err = ib_register_client(&client);

	if (err)
		return err;
	ib_unregister_client(&client);
	return result;
}

static void __exit qp1_alone_exit(void)
{
}

module_init(qp1_alone_init);
module_exit(qp1_alone_exit);
MODULE_DESCRIPTION("Tests of a QP1 that the MAD layer does not own");
MODULE_LICENSE("GPL");
