// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The driver's part of "rdma -dd res show".
 *
 * Anyone may ask, so nothing here gives away a memory key or an address. The
 * core may ask while an object is being destroyed, so no pointer is followed.
 */

#include <linux/inet.h>
#include <net/ipv6.h>
#include <net/netlink.h>
#include <rdma/restrack.h>

#include "verbs.h"

struct qedr_detail {
	const char *name;
	u32 value;
	bool hidden;
};

static int qedr_put_details(struct sk_buff *msg, const char *peer,
			    const struct qedr_detail *details, size_t count)
{
	struct nlattr *table = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_DRIVER);

	if (!table)
		return -EMSGSIZE;

	if (peer && rdma_nl_put_driver_string(msg, "peer", peer))
		goto err_cancel;
	for (size_t i = 0; i < count; i++)
		if (!details[i].hidden &&
		    rdma_nl_put_driver_u32(msg, details[i].name, details[i].value))
			goto err_cancel;

	nla_nest_end(msg, table);
	return 0;

err_cancel:
	nla_nest_cancel(msg, table);
	return -EMSGSIZE;
}

/* Returns NULL for a QP that has had no peer. */
static const char *qedr_format_peer(const struct qedr_qp *qp,
				    char text[INET6_ADDRSTRLEN])
{
	const struct in6_addr *peer = (const struct in6_addr *)&qp->peer;

	lockdep_assert_held(&qp->mutex);
	if (ipv6_addr_any(peer))
		return NULL;
	if (ipv6_addr_v4mapped(peer))
		snprintf(text, INET6_ADDRSTRLEN, "%pI4", &peer->s6_addr32[3]);
	else
		snprintf(text, INET6_ADDRSTRLEN, "%pI6c", peer);
	return text;
}

/* The queues' counts are read on the move, and may disagree by a little. */
static int qedr_put_qp(struct sk_buff *msg, const struct qedr_qp *qp)
{
	char text[INET6_ADDRSTRLEN];
	const char *peer = qedr_format_peer(qp, text);
	bool iwarp = to_qedr_dev(qp->ibqp.device)->iwarp;
	bool no_counts = !qedr_qp_is_kernel(qp);
	bool no_rq = !qedr_qp_has_rq(qp);
	bool no_path = iwarp || !peer;
	const struct qedr_detail details[] = {
		{ "peer_port", qp->peer_port, !iwarp || !peer },
		{ "fw_id", qp->id },
		{ "fw_error", test_bit(QEDR_QP_FAILED, &qp->flags) },
		{ "sq_depth", qp->sq.depth, !qedr_qp_has_sq(qp) },
		{ "sq_posted", READ_ONCE(qp->sq.posted), no_counts },
		{ "sq_completed", READ_ONCE(qp->sq.done), no_counts },
		{ "rq_depth", qp->rq.depth, no_rq },
		{ "rq_posted", READ_ONCE(qp->rq.posted), no_counts || no_rq },
		{ "rq_completed", READ_ONCE(qp->rq.done), no_counts || no_rq },
		{ "mtu", ib_mtu_enum_to_int(qp->attr.path_mtu), no_path },
		{ "vlan", qp->path.vlan, no_path || qp->path.vlan == QEDR_NO_VLAN },
		{ "sl", qp->path.sl, no_path },
		{ "traffic_class", qp->path.traffic_class, no_path },
		{ "flow_label", qp->path.flow_label, no_path },
		{ "hop_limit", qp->path.hop_limit, no_path },
		{ "ack_timeout", qp->attr.timeout, no_path },
		{ "retry_count", qp->attr.retry_cnt, no_path },
		{ "rnr_retry", qp->attr.rnr_retry, no_path },
	};

	return qedr_put_details(msg, peer, details, ARRAY_SIZE(details));
}

static int qedr_fill_qp(struct sk_buff *msg, struct ib_qp *ibqp)
{
	struct qedr_qp *qp = to_qedr_qp(ibqp);

	/* QP1 has no peer or rings. Its figures are among the port's counters. */
	if (ibqp->qp_type == IB_QPT_GSI)
		return 0;

	guard(mutex)(&qp->mutex);
	return qedr_put_qp(msg, qp);
}

/* The data path need not mark its writes for the sake of a listing. */
static u32 qedr_read_locked(const u32 *count, spinlock_t *lock)
{
	guard(spinlock_irq)(lock);
	return *count;
}

static int qedr_fill_cq(struct sk_buff *msg, struct ib_cq *ibcq)
{
	struct qedr_cq *cq = to_qedr_cq(ibcq);
	const struct qedr_detail details[] = {
		{ "fw_id", READ_ONCE(cq->id) },
		{ "vector", cq->vector },
		{ "polled", qedr_read_locked(&cq->consumed, &cq->lock),
		  !rdma_is_kernel_res(&ibcq->res) },
	};

	return qedr_put_details(msg, NULL, details, ARRAY_SIZE(details));
}

static int qedr_fill_mr(struct sk_buff *msg, struct ib_mr *ibmr)
{
	const struct qedr_mr *mr = to_qedr_mr(ibmr);
	/* A re-registration takes the list away under no lock of ours. This is only shown. */
	u32 leaves = data_race(READ_ONCE(mr->mem.pbl.shape.leaves));
	/* Likewise, while the owner maps pages. */
	u32 pages = data_race(READ_ONCE(mr->pages));
	bool unpaged = !pages && !mr->max_pages;
	const struct qedr_detail details[] = {
		{ "pages", pages },
		{ "max_pages", mr->max_pages, !mr->max_pages },
		{ "page_shift", mr->page_shift, !mr->page_shift },
		{ "list_levels", leaves ? 2 : 1, unpaged },
	};

	return qedr_put_details(msg, NULL, details, ARRAY_SIZE(details));
}

static int qedr_fill_srq(struct sk_buff *msg, struct ib_srq *ibsrq)
{
	struct qedr_srq *srq = to_qedr_srq(ibsrq);
	const struct qedr_detail details[] = {
		{ "fw_id", srq->id },
		{ "depth", srq->depth },
		{ "max_sge", srq->max_sge },
		{ "limit", READ_ONCE(srq->limit) },
		{ "posted", qedr_read_locked(&srq->requests_posted, &srq->lock),
		  !rdma_is_kernel_res(&ibsrq->res) },
	};

	return qedr_put_details(msg, NULL, details, ARRAY_SIZE(details));
}

const struct ib_device_ops qedr_restrack_ops = {
	.fill_res_cq_entry = qedr_fill_cq,
	.fill_res_mr_entry = qedr_fill_mr,
	.fill_res_qp_entry = qedr_fill_qp,
	.fill_res_srq_entry = qedr_fill_srq,
};
