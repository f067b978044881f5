// SPDX-License-Identifier: GPL-2.0
/* Full queues, bad requests and the advertised limits. */
#include <linux/mm.h>

#include "kverbs.h"

/* Fills the queue, twice, and wants each accepted request back once and in order. */
static void receive_depth(struct kv_target *target, bool srq)
{
	struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .srq = srq });
	u32 depth = srq ? p.b->srq_depth : p.b->granted.max_recv_wr;

	for (int round = 0; round < 2; round++) {
		int taken = 0, err;

		while (!(err = kv_try_recv(p.b, taken, 0, 64)) && taken < SZ_64K)
			taken++;
		KV_EQ(taken, depth);
		KV_EQ(err, -ENOMEM);
		for (int i = 0; i < taken; i++) {
			KV_OK(kv_try_send(p.a, i, 0, 8));
			kv_expect_wc(p.a, i, IB_WC_SEND);
			kv_expect_wc(p.b, i, IB_WC_RECV);
		}
	}
}

KV_CASE(full_receive_queue)
{
	receive_depth(target, false);
}

KV_CASE(full_srq)
{
	receive_depth(target, true);
}

/* The granted depth holds even if every request is of the largest kind. */
KV_CASE(full_send_queue)
{
	struct kv_config config = { .depth = 29, .max_inline = target->iwarp ? 128 : 256 };
	struct kv_pair p = kv_pair_open(target, &config);
	struct ib_mr *remote = kv_expose(p.b, 0, 512, KV_ACCESS);
	struct ib_sge sge = { (uintptr_t)p.a->buf, p.a->granted.max_inline_data };
	u32 depth = p.a->granted.max_send_wr;
	struct ib_rdma_wr *wrs = kv_alloc((depth + 1) * sizeof(*wrs));
	const struct ib_send_wr *bad = NULL;

	for (int i = 0; i <= depth; i++) {
		wrs[i].wr = kv_wr(p.a, IB_WR_RDMA_WRITE, i, &sge);
		wrs[i].wr.send_flags |= IB_SEND_INLINE;
		wrs[i].wr.next = i < depth ? &wrs[i + 1].wr : NULL;
		wrs[i].remote_addr = remote->iova;
		wrs[i].rkey = remote->rkey;
	}
	for (int round = 0; round < 3; round++) {
		kv_fill(p.a->buf, sge.length, round);
		KV_EQ(ib_post_send(p.a->qp, &wrs[0].wr, &bad), -ENOMEM);
		KV_CHECK(bad == &wrs[depth].wr);
		for (int i = 0; i < depth; i++)
			kv_expect_wc(p.a, i, IB_WC_RDMA_WRITE);
		kv_exchange(p.a, p.b, 0);
		kv_expect_only(p.b, 0, sge.length, round);
	}
}

/* An iSER target posts more than it asked for, and relies on three times as much. */
KV_CASE(rdma_rw_has_room)
{
	enum { DEPTH = 16, CONTEXTS = 4, ROOM = 3 * (DEPTH + CONTEXTS) };
	struct kv_config config = { .depth = DEPTH, .rw_contexts = CONTEXTS };
	struct kv_pair p = kv_pair_open(target, &config);
	struct ib_mr *remote = kv_expose(p.b, 0, 512, KV_ACCESS);
	struct ib_rdma_wr *wrs = kv_alloc(ROOM * sizeof(*wrs));
	struct ib_sge sge = kv_sge(p.a, 0, 512);

	kv_fill(p.a->buf, sge.length, 1);
	for (int i = 0; i < ROOM; i++) {
		wrs[i].wr = kv_wr(p.a, IB_WR_RDMA_WRITE, i, &sge);
		wrs[i].wr.next = i + 1 < ROOM ? &wrs[i + 1].wr : NULL;
		wrs[i].remote_addr = remote->iova;
		wrs[i].rkey = remote->rkey;
	}
	KV_OK(ib_post_send(p.a->qp, &wrs[0].wr, NULL));
	for (int i = 0; i < ROOM; i++)
		kv_expect_wc(p.a, i, IB_WC_RDMA_WRITE);
	kv_exchange(p.a, p.b, 0);
	kv_expect_only(p.b, 0, sge.length, 1);
}

/* Posts @wrong between two good sends: the first goes out, the last does not. */
static void refuse(struct kv_pair p, const char *what, struct ib_send_wr *wrong)
{
	struct ib_send_wr before = kv_wr(p.a, IB_WR_SEND, 1, NULL);
	struct ib_send_wr after = kv_wr(p.a, IB_WR_SEND, 3, NULL);
	const struct ib_send_wr *bad = NULL;
	int err;

	KV_STEP("%s", what);
	before.next = wrong;
	wrong->next = &after;
	KV_OK(kv_try_recv(p.b, 1, 0, 0));
	err = ib_post_send(p.a->qp, &before, &bad);
	KV_REQUIRE(err == -EINVAL || err == -EOPNOTSUPP, "the post gave %d", err);
	KV_CHECK(bad == wrong);
	kv_expect_wc(p.a, 1, IB_WC_SEND);
	kv_expect_wc(p.b, 1, IB_WC_RECV);
	for (int i = 0; i < (p.a->target->full ? 400 : 70); i++)
		kv_exchange(p.a, p.b, 100 + i);
}

/* The old driver destroys a QP that has seen an error completion only after this. */
static void stop_qp(void *qp)
{
	ib_modify_qp(qp, &(struct ib_qp_attr){ .qp_state = IB_QPS_ERR }, IB_QP_STATE);
}

KV_CASE(refused_sends_leave_no_trace)
{
	struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .max_inline = 64 });
	struct ib_sge sges[KV_SGES + 1];
	struct ib_atomic_wr wr = {};

	kv_defer(stop_qp, p.a->qp);
	for (int i = 0; i < ARRAY_SIZE(sges); i++)
		sges[i] = kv_sge(p.a, 0, 8);
	for (int i = 0; i < 50; i++)
		kv_exchange(p.a, p.b, 8);

	wr.wr = kv_wr(p.a, IB_WR_LSO, 2, sges);
	refuse(p, "an opcode of another transport", &wr.wr);
	wr.wr.opcode = IB_WR_RESERVED10;
	refuse(p, "an opcode beyond any table", &wr.wr);
	wr.wr = kv_wr(p.a, IB_WR_SEND, 2, sges);
	wr.wr.num_sge = p.a->granted.max_send_sge + 1;
	refuse(p, "too many SGEs", &wr.wr);
	wr.wr.opcode = target->iwarp ? IB_WR_SEND_WITH_IMM : IB_WR_ATOMIC_FETCH_AND_ADD;
	wr.wr.num_sge = 2;
	refuse(p, target->iwarp ? "immediate data" : "an atomic with two SGEs", &wr.wr);
	if (target->iwarp) {
		wr.wr = kv_wr(p.a, IB_WR_ATOMIC_FETCH_AND_ADD, 2, sges);
		refuse(p, "an atomic", &wr.wr);
	}
	sges[0] = (struct ib_sge){ (uintptr_t)p.a->buf, p.a->granted.max_inline_data + 1 };
	wr.wr = kv_wr(p.a, IB_WR_SEND, 2, sges);
	wr.wr.send_flags |= IB_SEND_INLINE;
	refuse(p, "too much inline data", &wr.wr);
}

/* Near a page's end a request is built elsewhere. A plain send takes 48 bytes. */
KV_CASE(refused_all_along_a_page)
{
	struct kv_pair p = kv_pair_open(target, NULL);
	struct ib_sge sges[2] = { kv_sge(p.a, 0, 1), kv_sge(p.a, 0, SZ_2G) };
	struct ib_send_wr too_long = kv_wr(p.a, IB_WR_SEND, 1, sges);

	too_long.num_sge = ARRAY_SIZE(sges);
	for (int i = 0; i <= PAGE_SIZE / 48; i++) {
		KV_EQ(ib_post_send(p.a->qp, &too_long, NULL), -EINVAL);
		kv_exchange(p.a, p.b, 8);
	}
}

KV_CASE(empty_chains_post_nothing)
{
	struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .srq = true });

	KV_OK(ib_post_send(p.a->qp, NULL, NULL));
	KV_OK(ib_post_recv(p.a->qp, NULL, NULL));
	KV_OK(ib_post_srq_recv(p.b->srq, NULL, NULL));
	kv_exchange(p.a, p.b, 8);
	kv_exchange(p.b, p.a, 8);
}

KV_CASE(refused_posts)
{
	struct kv_end *plain = kv_end_open(target, NULL);
	struct kv_end *shared = kv_end_open(target, &(struct kv_config){ .srq = true });
	struct ib_sge sges[KV_SGES + 1] = {};
	struct ib_recv_wr wr = { .sg_list = sges };
	const struct ib_recv_wr *bad = NULL;

	if (!target->iwarp)
		KV_EQ(kv_try_recv(plain, 1, 0, 8), -EINVAL);
	kv_bring_to(plain, IB_QPS_INIT, plain);
	kv_bring_to(shared, IB_QPS_INIT, shared);
	if (!target->iwarp)
		KV_EQ(kv_try_send(plain, 1, 0, 8), -EINVAL);
	KV_EQ(ib_post_recv(shared->qp, &wr, &bad), -EINVAL);
	KV_CHECK(bad == &wr);
	wr.num_sge = ARRAY_SIZE(sges);
	KV_EQ(ib_post_recv(plain->qp, &wr, NULL), -EINVAL);
	KV_EQ(ib_post_srq_recv(shared->srq, &wr, NULL), -EINVAL);
}

/* A ring has room for the SGEs that were granted, which may be fewer than the device's. */
KV_CASE(granted_sges_are_the_limit)
{
	struct kv_end *a = kv_end_open(target, NULL), *b = kv_end_open(target, NULL);
	struct ib_qp_init_attr attr = kv_qp_attr(a);
	struct ib_sge sges[KV_SGES + 1];
	struct ib_recv_wr recv = { .sg_list = sges };
	struct ib_send_wr send;

	for (int i = 0; i < ARRAY_SIZE(sges); i++)
		sges[i] = kv_sge(a, 8 * i, 8);
	kv_destroy_qp(a);
	attr.cap.max_send_sge = 2;
	attr.cap.max_recv_sge = 3;
	a->qp = KV_MUST(ib_create_qp(a->pd, &attr));
	kv_connect(a, b);

	send = kv_wr(a, IB_WR_SEND, 1, sges);
	send.num_sge = attr.cap.max_send_sge + 1;
	KV_OK(kv_try_recv(b, 2, 0, 64));
	KV_EQ(ib_post_send(a->qp, &send, NULL), -EINVAL);
	send.num_sge--;
	kv_post(a, &send);
	kv_expect_wc(a, 1, IB_WC_SEND);
	KV_EQ(kv_expect_wc(b, 2, IB_WC_RECV).byte_len, 8 * send.num_sge);

	recv.num_sge = attr.cap.max_recv_sge + 1;
	KV_EQ(ib_post_recv(a->qp, &recv, NULL), -EINVAL);
	recv.num_sge--;
	KV_OK(ib_post_recv(a->qp, &recv, NULL));
	KV_OK(kv_try_send(b, 3, 0, 8 * recv.num_sge));
	KV_EQ(kv_expect_wc(a, 0, IB_WC_RECV).byte_len, 8 * recv.num_sge);
}

static int try_qp(struct kv_end *end, struct ib_qp_init_attr attr)
{
	struct ib_qp *qp = ib_create_qp(end->pd, &attr);

	return IS_ERR(qp) ? PTR_ERR(qp) : ib_destroy_qp(qp);
}

static int try_cq(struct kv_end *end, u32 entries, u32 vector, u32 flags)
{
	struct ib_cq_init_attr attr = { .cqe = entries, .comp_vector = vector, .flags = flags };
	struct ib_cq *cq = ib_create_cq(end->pd->device, NULL, NULL, NULL, &attr);

	return IS_ERR(cq) ? PTR_ERR(cq) : ib_destroy_cq_user(cq, NULL);
}

static int try_srq(struct kv_end *end, u32 depth, u32 sges)
{
	struct ib_srq_init_attr attr = { .attr = { depth, sges } };
	struct ib_srq *srq = ib_create_srq(end->pd, &attr);

	return IS_ERR(srq) ? PTR_ERR(srq) : ib_destroy_srq_user(srq, NULL);
}

static int try_mr(struct kv_end *end, enum ib_mr_type type, u32 pages)
{
	struct ib_mr *mr = ib_alloc_mr(end->pd, type, pages);

	return IS_ERR(mr) ? PTR_ERR(mr) : ib_dereg_mr(mr);
}

KV_CASE(limits_plus_one)
{
	const struct ib_device_attr *max = &target->device->attrs;
	struct kv_end *end = kv_end_open(target, NULL);
	struct ib_qp_init_attr attr = kv_qp_attr(end);
	const struct {
		u32 *field;
		u32 limit;
	} caps[] = {
		{ &attr.cap.max_send_wr, max->max_qp_wr },
		{ &attr.cap.max_recv_wr, max->max_qp_wr },
		{ &attr.cap.max_send_sge, max->max_send_sge },
		{ &attr.cap.max_recv_sge, max->max_recv_sge },
		{ &attr.cap.max_inline_data, target->iwarp ? 128 : 256 },
	};

	for (int i = 0; i < ARRAY_SIZE(caps); i++) {
		KV_STEP("QP capability %d", i);
		attr = kv_qp_attr(end);
		*caps[i].field = caps[i].limit + 1;
		KV_EQ(try_qp(end, attr), -EINVAL);
		*caps[i].field = U32_MAX;
		KV_EQ(try_qp(end, attr), -EINVAL);
	}
	KV_EQ(try_cq(end, max->max_cqe + 1, 0, 0), -EINVAL);
	KV_EQ(try_cq(end, 1, target->device->num_comp_vectors, 0), -EINVAL);
	KV_EQ(try_srq(end, max->max_srq_wr + 1, 1), -EINVAL);
	KV_EQ(try_srq(end, 1, max->max_srq_sge + 1), -EINVAL);
	KV_EQ(try_srq(end, 0, 1), -EINVAL);
	KV_EQ(try_mr(end, IB_MR_TYPE_MEM_REG, max->max_fast_reg_page_list_len + 1), -EINVAL);
	KV_EQ(try_mr(end, IB_MR_TYPE_MEM_REG, 0), -EINVAL);
}

KV_CASE(limits_work)
{
	const struct ib_device_attr *max = &target->device->attrs;
	struct kv_config config = { .depth = max->max_qp_wr, .max_inline = 128 };
	struct kv_end *a = kv_end_open(target, &config), *b;
	struct ib_qp_init_attr attr;

	config = (struct kv_config){ .depth = min(max->max_srq_wr, max->max_qp_wr), .srq = true };
	b = kv_end_open(target, &config);
	KV_EQ(a->granted.max_send_wr, max->max_qp_wr);
	KV_EQ(a->granted.max_recv_wr, max->max_qp_wr);
	kv_connect(a, b);
	kv_exchange(a, b, 100);
	kv_exchange(b, a, 100);
	KV_OK(try_srq(a, max->max_srq_wr, max->max_srq_sge));

	KV_STEP("with an SRQ, a QP's own receive sizes are ignored");
	attr = kv_qp_attr(b);
	attr.cap.max_recv_wr = max->max_qp_wr + 1;
	attr.cap.max_recv_sge = max->max_recv_sge + 1;
	KV_OK(try_qp(b, attr));
}

static void destroy_listener(void *id)
{
	rdma_destroy_id(id);
}

/* librdmacm checks these itself, so only a kernel consumer can ask for more. */
KV_CASE(limits_of_read_depths)
{
	struct kv_end *a = kv_end_open(target, NULL), *b = kv_end_open(target, NULL);
	struct rdma_conn_param most = {
		.initiator_depth = target->device->attrs.max_qp_init_rd_atom,
		.responder_resources = target->device->attrs.max_qp_rd_atom,
		.qp_num = a->qp->qp_num,
	}, param;
	struct rdma_cm_id *listener = KV_MUST(kv_cm_listen(&b->cm, target->address));

	kv_defer(destroy_listener, listener);
	kv_bring_to(a, IB_QPS_INIT, b);
	kv_bring_to(b, IB_QPS_INIT, a);
	KV_OK(kv_cm_bind(&a->cm, target->address));
	KV_OK(kv_cm_resolve(&a->cm, listener));
	param = most;
	param.initiator_depth++;
	KV_EQ(rdma_connect(a->cm.id, &param), -EINVAL);
	param = most;
	param.responder_resources++;
	KV_EQ(rdma_connect(a->cm.id, &param), -EINVAL);

	KV_OK(kv_cm_request(&a->cm, &b->cm, &most));
	most.qp_num = b->qp->qp_num;
	KV_OK(kv_cm_accept(&a->cm, &b->cm, &most));
	kv_exchange(a, b, 100);
}

static int granted_cqes(struct kv_target *target, u32 entries)
{
	struct ib_cq_init_attr attr = { .cqe = entries };
	struct ib_cq *cq = KV_MUST(ib_create_cq(target->device, NULL, NULL, NULL, &attr));
	int granted = cq->cqe;

	ib_destroy_cq(cq);
	return granted;
}

/* A ring is whole pages of 32-byte entries, of which one stays unused. */
KV_CASE(cq_sizes)
{
	int page = PAGE_SIZE / 32;

	KV_EQ(granted_cqes(target, 1), page - 1);
	KV_EQ(granted_cqes(target, page - 1), page - 1);
	KV_EQ(granted_cqes(target, page), 2 * page - 1);
}

static int try_limit(struct kv_end *end, u32 limit, int mask)
{
	struct ib_srq_attr attr = { .max_wr = 2 * end->srq_depth, .srq_limit = limit };

	return ib_modify_srq(end->srq, &attr, mask);
}

KV_CASE(srq_modify_edges)
{
	struct kv_end *end = kv_end_open(target, &(struct kv_config){ .srq = true });
	struct ib_srq_attr attr;

	KV_OK(try_limit(end, end->srq_depth - 1, IB_SRQ_LIMIT));
	KV_EQ(try_limit(end, end->srq_depth, IB_SRQ_LIMIT), -EINVAL);
	KV_EQ(try_limit(end, 1, IB_SRQ_LIMIT | IB_SRQ_MAX_WR), -EINVAL);
	KV_EQ(try_limit(end, 1, IB_SRQ_LIMIT | BIT(2)), -EOPNOTSUPP);
	KV_OK(try_limit(end, 1, 0));
	KV_OK(ib_query_srq(end->srq, &attr));
	KV_EQ(attr.srq_limit, end->srq_depth - 1);
	KV_EQ(attr.max_wr, end->srq_depth);
}

KV_CASE(qp_needs_its_cqs)
{
	struct kv_end *end = kv_end_open(target, NULL);
	struct ib_qp_init_attr attr = kv_qp_attr(end);

	attr.recv_cq = NULL;
	KV_EQ(try_qp(end, attr), -EINVAL);
	swap(attr.send_cq, attr.recv_cq);
	KV_EQ(try_qp(end, attr), -EINVAL);
}

static long available_kib(void)
{
	return si_mem_available() << (PAGE_SHIFT - 10);
}

/* Each loop takes 32 MiB in all, which is far more than the rest of the system moves. */
KV_CASE(rings_and_page_lists_are_freed)
{
	struct kv_end *end = kv_end_open(target, NULL);
	long before = available_kib();

	for (int i = 0; i < 32; i++)
		KV_OK(try_cq(end, SZ_1M / 32, 0, 0));
	KV_REQUIRE(before - available_kib() < SZ_16K, "rings are not freed");

	before = available_kib();
	for (int i = 0; i < 512; i++)
		KV_OK(try_mr(end, IB_MR_TYPE_MEM_REG, SZ_64K / sizeof(u64)));
	KV_REQUIRE(before - available_kib() < SZ_16K, "page lists are not freed");
}

KV_CASE(no_send_queue)
{
	struct kv_end *a = kv_end_open(target, NULL), *b = kv_end_open(target, NULL);
	struct ib_qp_init_attr attr = kv_qp_attr(b);

	kv_destroy_qp(b);
	attr.cap.max_send_wr = 0;
	b->qp = KV_MUST(ib_create_qp(b->pd, &attr));
	kv_connect(a, b);
	kv_exchange(a, b, 100);
	if (attr.cap.max_send_wr)
		kv_exchange(b, a, 100);
	else
		KV_EQ(kv_try_send(b, 1, 0, 8), -ENOMEM);
}

KV_CASE(unsupported_is_refused)
{
	static const enum ib_qp_type types[] = { IB_QPT_UD, IB_QPT_UC, IB_QPT_RAW_PACKET };
	struct kv_end *end = kv_end_open(target, NULL);
	struct ib_qp_init_attr attr = kv_qp_attr(end);
	struct ib_srq_init_attr tagged = {
		.srq_type = IB_SRQT_TM,
		.attr = { 1, 1 },
		.ext.cq = end->cq,
	};
	union ib_gid group = { .raw = { 0xff, 0x0e } };

	attr.create_flags = IB_QP_CREATE_INTEGRITY_EN;
	KV_EQ(try_qp(end, attr), -EOPNOTSUPP);
	attr.create_flags = 0;
	attr.rwq_ind_tbl = kv_alloc(sizeof(*attr.rwq_ind_tbl));
	KV_EQ(try_qp(end, attr), -EOPNOTSUPP);
	attr.rwq_ind_tbl = NULL;
	if (target->iwarp) {
		attr.qp_type = IB_QPT_GSI;
		KV_EQ(try_qp(end, attr), -EOPNOTSUPP);
	}
	KV_EQ(PTR_ERR(ib_create_srq(end->pd, &tagged)), -EOPNOTSUPP);
	for (int i = 0; i < ARRAY_SIZE(types); i++) {
		attr.qp_type = types[i];
		KV_EQ(try_qp(end, attr), -EOPNOTSUPP);
	}
	KV_EQ(try_cq(end, 1, 0, IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION), -EOPNOTSUPP);
	KV_EQ(try_mr(end, IB_MR_TYPE_SG_GAPS, 1), -EOPNOTSUPP);
	KV_EQ(ib_attach_mcast(end->qp, &group, 0), -EOPNOTSUPP);
}
