// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <kunit/visibility.h>
#include <linux/if_vlan.h>
#include <linux/qed/roce_common.h>
#include <linux/unaligned.h>

#include "attr.h"

#define QEDR_QP_ATTRS	(IB_QP_ATTR_STANDARD_BITS & ~(IB_QP_ALT_PATH | IB_QP_CAP))
/* Programs allow flushes without asking whether the adapter has them. That changes nothing. */
#define QEDR_QP_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | \
			 IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC | \
			 IB_ACCESS_MW_BIND | IB_ACCESS_OPTIONAL | \
			 IB_ACCESS_FLUSH_GLOBAL | IB_ACCESS_FLUSH_PERSISTENT)
#define QEDR_MAX_TIMER	31
#define QEDR_MAX_RETRY	7
#define QEDR_MAX_QPN	0xffffff

int qedr_check_range(const struct ib_device *ibdev, const char *name, u64 value,
		     u64 least, u64 most)
{
	if (value >= least && value <= most)
		return 0;
	return qedr_refuse(ibdev, -EINVAL, "%s is %llu; the range is %llu to %llu",
			   name, value, least, most);
}

int qedr_check_flags(const struct ib_device *ibdev, const char *name, u32 flags,
		     u32 supported)
{
	if (!(flags & ~supported))
		return 0;
	return qedr_refuse(ibdev, -EOPNOTSUPP, "%s is %#x; the supported bits are %#x",
			   name, flags, supported);
}

/* For a ring that qedr_user_ring_ok() does not accept */
int qedr_refuse_ring(const struct ib_device *ibdev, const char *name, u64 addr,
		     u64 bytes, u32 depth)
{
	return qedr_refuse(ibdev, -EINVAL,
			   "the %s has %llu bytes at %#llx; it must be whole pages, for a depth of %u",
			   name, bytes, addr, depth);
}

/* qed would cut these short without a word. */
int qedr_attr_check(const struct ib_device *ibdev, const struct ib_qp_attr *attr,
		    int mask, const struct qedr_limits *limits)
{
	const struct {
		int mask;
		const char *name;
		u32 value, least, most;
	} ranges[] = {
		{ IB_QP_STATE, "qp_state", attr->qp_state, IB_QPS_RESET, IB_QPS_ERR },
		{ IB_QP_PKEY_INDEX, "pkey_index", attr->pkey_index, 0, 0 },
		{ IB_QP_PORT, "port_num", attr->port_num, 1, 1 },
		{ IB_QP_PATH_MTU, "path_mtu", attr->path_mtu, IB_MTU_256, IB_MTU_4096 },
		{ IB_QP_DEST_QPN, "dest_qp_num", attr->dest_qp_num, 0, QEDR_MAX_QPN },
		{ IB_QP_TIMEOUT, "timeout", attr->timeout, 0, QEDR_MAX_TIMER },
		{ IB_QP_MIN_RNR_TIMER, "min_rnr_timer", attr->min_rnr_timer, 0, QEDR_MAX_TIMER },
		{ IB_QP_RETRY_CNT, "retry_cnt", attr->retry_cnt, 0, QEDR_MAX_RETRY },
		{ IB_QP_RNR_RETRY, "rnr_retry", attr->rnr_retry, 0, QEDR_MAX_RETRY },
		{ IB_QP_MAX_QP_RD_ATOMIC, "max_rd_atomic", attr->max_rd_atomic,
		  0, limits->rd_atomic },
		{ IB_QP_MAX_DEST_RD_ATOMIC, "max_dest_rd_atomic", attr->max_dest_rd_atomic,
		  0, limits->rd_atomic },
	};
	int err = qedr_check_flags(ibdev, "attr_mask", mask, QEDR_QP_ATTRS);

	if (!err && mask & IB_QP_ACCESS_FLAGS)
		err = qedr_check_flags(ibdev, "qp_access_flags", attr->qp_access_flags,
				       QEDR_QP_ACCESS);
	for (int i = 0; !err && i < ARRAY_SIZE(ranges); i++)
		if (mask & ranges[i].mask)
			err = qedr_check_range(ibdev, ranges[i].name, ranges[i].value,
					       ranges[i].least, ranges[i].most);
	return err;
}
EXPORT_SYMBOL_IF_KUNIT(qedr_attr_check);

void qedr_attr_merge(struct qedr_qp_attr *to, const struct ib_qp_attr *attr,
		     int mask, enum ib_mtu port_mtu)
{
	if (mask & IB_QP_ACCESS_FLAGS)
		to->access = attr->qp_access_flags;
	if (mask & IB_QP_RQ_PSN)
		to->rq_psn = attr->rq_psn;
	if (mask & IB_QP_SQ_PSN)
		to->sq_psn = attr->sq_psn;
	if (mask & IB_QP_DEST_QPN)
		to->dest_qpn = attr->dest_qp_num;
	/* Programs ask for more than the link carries, and expect it to work. */
	if (mask & IB_QP_PATH_MTU)
		to->path_mtu = min(attr->path_mtu, port_mtu);
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		to->max_rd_atomic = attr->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		to->max_dest_rd_atomic = attr->max_dest_rd_atomic;
	if (mask & IB_QP_MIN_RNR_TIMER)
		to->min_rnr_timer = attr->min_rnr_timer;
	if (mask & IB_QP_TIMEOUT)
		to->timeout = attr->timeout;
	if (mask & IB_QP_RETRY_CNT)
		to->retry_cnt = attr->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		to->rnr_retry = attr->rnr_retry;
	to->notify_drained = mask & IB_QP_EN_SQD_ASYNC_NOTIFY &&
			     attr->en_sqd_async_notify;
}
EXPORT_SYMBOL_IF_KUNIT(qedr_attr_merge);

static const u8 qedr_qed_states[] = {
	[IB_QPS_RESET]	= QED_ROCE_QP_STATE_RESET,
	[IB_QPS_INIT]	= QED_ROCE_QP_STATE_INIT,
	[IB_QPS_RTR]	= QED_ROCE_QP_STATE_RTR,
	[IB_QPS_RTS]	= QED_ROCE_QP_STATE_RTS,
	[IB_QPS_SQD]	= QED_ROCE_QP_STATE_SQD,
	[IB_QPS_SQE]	= QED_ROCE_QP_STATE_SQE,
	[IB_QPS_ERR]	= QED_ROCE_QP_STATE_ERR,
};

/* Which of qed's "valid" bits each attribute sets */
static const struct {
	int mask;
	u8 shift;
} qedr_valid_bits[] = {
	{ IB_QP_STATE, QED_RDMA_MODIFY_QP_VALID_NEW_STATE_SHIFT },
	{ IB_QP_PKEY_INDEX, QED_ROCE_MODIFY_QP_VALID_PKEY_SHIFT },
	{ IB_QP_ACCESS_FLAGS, QED_RDMA_MODIFY_QP_VALID_RDMA_OPS_EN_SHIFT },
	{ IB_QP_DEST_QPN, QED_ROCE_MODIFY_QP_VALID_DEST_QP_SHIFT },
	{ IB_QP_AV, QED_ROCE_MODIFY_QP_VALID_ADDRESS_VECTOR_SHIFT },
	{ IB_QP_AV, QED_ROCE_MODIFY_QP_VALID_ROCE_MODE_SHIFT },
	{ IB_QP_RQ_PSN, QED_ROCE_MODIFY_QP_VALID_RQ_PSN_SHIFT },
	{ IB_QP_SQ_PSN, QED_ROCE_MODIFY_QP_VALID_SQ_PSN_SHIFT },
	{ IB_QP_MAX_QP_RD_ATOMIC,
	  QED_RDMA_MODIFY_QP_VALID_MAX_RD_ATOMIC_REQ_SHIFT },
	{ IB_QP_MAX_DEST_RD_ATOMIC,
	  QED_RDMA_MODIFY_QP_VALID_MAX_RD_ATOMIC_RESP_SHIFT },
	{ IB_QP_TIMEOUT, QED_ROCE_MODIFY_QP_VALID_ACK_TIMEOUT_SHIFT },
	{ IB_QP_RETRY_CNT, QED_ROCE_MODIFY_QP_VALID_RETRY_CNT_SHIFT },
	{ IB_QP_RNR_RETRY, QED_ROCE_MODIFY_QP_VALID_RNR_RETRY_CNT_SHIFT },
	{ IB_QP_MIN_RNR_TIMER, QED_ROCE_MODIFY_QP_VALID_MIN_RNR_NAK_TIMER_SHIFT },
};

/* qed wants words in host order, and an IPv4 address alone in the first. */
static void qedr_gid_to_qed(union qed_gid *to, const union ib_gid *gid,
			    bool ipv4)
{
	if (ipv4) {
		to->ipv4_addr = get_unaligned_be32(&gid->raw[12]);
		return;
	}
	for (int i = 0; i < ARRAY_SIZE(to->dwords); i++)
		to->dwords[i] = get_unaligned_be32(&gid->raw[i * sizeof(u32)]);
}

static void qedr_path_to_qed(struct qed_rdma_modify_qp_in_params *params,
			     const struct qedr_path *path, u32 qpn, u32 dest_qpn)
{
	bool ipv4 = path->network == RDMA_NETWORK_IPV4;

	if (path->network == RDMA_NETWORK_ROCE_V1) {
		params->roce_mode = ROCE_V1;
	} else {
		params->roce_mode = ipv4 ? ROCE_V2_IPV4 : ROCE_V2_IPV6;
		params->udp_src_port = rdma_get_udp_sport(path->flow_label, qpn,
							  dest_qpn);
	}

	/* This is the whole tag; qed picks the traffic class by its priority. */
	if (path->vlan != QEDR_NO_VLAN)
		params->vlan_id = path->vlan |
				  (path->sl << VLAN_PRIO_SHIFT & VLAN_PRIO_MASK);

	qedr_gid_to_qed(&params->sgid, &path->sgid, ipv4);
	qedr_gid_to_qed(&params->dgid, &path->dgid, ipv4);
	memcpy(params->local_mac_addr, path->smac, ETH_ALEN);
	memcpy(params->remote_mac_addr, path->dmac, ETH_ALEN);
	params->use_local_mac = true;
	params->flow_label = path->flow_label;
	params->hop_limit_ttl = path->hop_limit;
	params->traffic_class_tos = path->traffic_class;
}

/* Verbs count in 4.096 us << n and firmware in ms; for both, 0 is never. */
static u32 qedr_timeout_ms(u8 timeout)
{
	return timeout ? max(BIT(timeout) >> 8, 1UL) : 0;
}

void qedr_attr_to_qed(struct qed_rdma_modify_qp_in_params *params, int mask,
		      enum ib_qp_state state, const struct qedr_qp_attr *attr,
		      const struct qedr_path *path, u32 qpn)
{
	*params = (struct qed_rdma_modify_qp_in_params) {
		.new_state = qedr_qed_states[state],
		.pkey = QEDR_PKEY,
		.incoming_rdma_read_en = attr->access & IB_ACCESS_REMOTE_READ,
		.incoming_rdma_write_en = attr->access & IB_ACCESS_REMOTE_WRITE,
		.incoming_atomic_en = attr->access & IB_ACCESS_REMOTE_ATOMIC,
		.dest_qp = attr->dest_qpn,
		.rq_psn = attr->rq_psn,
		.sq_psn = attr->sq_psn,
		.max_rd_atomic_req = attr->max_rd_atomic,
		.max_rd_atomic_resp = attr->max_dest_rd_atomic,
		.ack_timeout = qedr_timeout_ms(attr->timeout),
		.retry_cnt = attr->retry_cnt,
		.rnr_retry_cnt = attr->rnr_retry,
		.min_rnr_nak_timer = attr->min_rnr_timer,
		.sqd_async = attr->notify_drained,
	};

	for (int i = 0; i < ARRAY_SIZE(qedr_valid_bits); i++)
		if (mask & qedr_valid_bits[i].mask)
			params->modify_flags |= BIT(qedr_valid_bits[i].shift);

	if (mask & IB_QP_AV) {
		params->mtu = ib_mtu_enum_to_int(attr->path_mtu);
		qedr_path_to_qed(params, path, qpn, attr->dest_qpn);
	}
}
EXPORT_SYMBOL_IF_KUNIT(qedr_attr_to_qed);

/* @path is NULL while the QP has none. */
void qedr_attr_to_ib(struct ib_qp_attr *to, const struct qedr_qp_attr *attr,
		     const struct qedr_path *path)
{
	struct rdma_ah_attr *ah = &to->ah_attr;

	to->port_num = 1;
	to->path_mig_state = IB_MIG_MIGRATED;
	to->qp_access_flags = attr->access;
	to->rq_psn = attr->rq_psn;
	to->sq_psn = attr->sq_psn;
	to->dest_qp_num = attr->dest_qpn;
	to->path_mtu = attr->path_mtu ?: IB_MTU_256;
	to->max_rd_atomic = attr->max_rd_atomic;
	to->max_dest_rd_atomic = attr->max_dest_rd_atomic;
	to->min_rnr_timer = attr->min_rnr_timer;
	to->timeout = attr->timeout;
	to->retry_cnt = attr->retry_cnt;
	to->rnr_retry = attr->rnr_retry;
	to->en_sqd_async_notify = attr->notify_drained;
	if (!path)
		return;

	ah->type = RDMA_AH_ATTR_TYPE_ROCE;
	rdma_ah_set_port_num(ah, 1);
	rdma_ah_set_sl(ah, path->sl);
	rdma_ah_set_grh(ah, NULL, path->flow_label, path->sgid_index,
			path->hop_limit, path->traffic_class);
	ah->grh.dgid = path->dgid;
	memcpy(ah->roce.dmac, path->dmac, ETH_ALEN);
}
EXPORT_SYMBOL_IF_KUNIT(qedr_attr_to_ib);

#define QEDR_QP_NEWS(type) \
	{ .targets = QEDR_EVENT_ON_QP, .qp_event = (type) }
#define QEDR_QP_ERROR(type) \
	{ .targets = QEDR_EVENT_ON_QP, .qp_event = (type), .fatal = true }

/* Nothing says which handle comes with these errors, so either will do. */
#define QEDR_CQ_OR_QP_ERROR \
	{ .targets = QEDR_EVENT_ON_CQ | QEDR_EVENT_ON_QP, \
	  .qp_event = IB_EVENT_QP_FATAL, .fatal = true }

static const struct qedr_event_info qedr_roce_events[] = {
	[ROCE_ASYNC_EVENT_COMM_EST] = QEDR_QP_NEWS(IB_EVENT_COMM_EST),
	[ROCE_ASYNC_EVENT_SQ_DRAINED] = QEDR_QP_NEWS(IB_EVENT_SQ_DRAINED),
	[ROCE_ASYNC_EVENT_LAST_WQE_REACHED] =
		QEDR_QP_NEWS(IB_EVENT_QP_LAST_WQE_REACHED),
	[ROCE_ASYNC_EVENT_LOCAL_INVALID_REQUEST_ERR] =
		QEDR_QP_ERROR(IB_EVENT_QP_REQ_ERR),
	[ROCE_ASYNC_EVENT_LOCAL_ACCESS_ERR] =
		QEDR_QP_ERROR(IB_EVENT_QP_ACCESS_ERR),
	[ROCE_ASYNC_EVENT_XRC_DOMAIN_ERR] = QEDR_QP_ERROR(IB_EVENT_QP_ACCESS_ERR),
	[ROCE_ASYNC_EVENT_INVALID_XRCETH_ERR] =
		QEDR_QP_ERROR(IB_EVENT_QP_ACCESS_ERR),
	[ROCE_ASYNC_EVENT_QP_CATASTROPHIC_ERR] = QEDR_QP_ERROR(IB_EVENT_QP_FATAL),
	[ROCE_ASYNC_EVENT_LOCAL_CATASTROPHIC_ERR] = QEDR_CQ_OR_QP_ERROR,
	[ROCE_ASYNC_EVENT_CQ_ERR] = QEDR_CQ_OR_QP_ERROR,
	[ROCE_ASYNC_EVENT_XRC_SRQ_CATASTROPHIC_ERR] = QEDR_CQ_OR_QP_ERROR,
	[ROCE_ASYNC_EVENT_CQ_OVERFLOW_ERR] = { .targets = QEDR_EVENT_ON_CQ },
	[ROCE_ASYNC_EVENT_SRQ_EMPTY] = { .targets = QEDR_EVENT_ON_SRQ },
	[ROCE_ASYNC_EVENT_SRQ_LIMIT] = { .targets = QEDR_EVENT_ON_SRQ,
					 .srq_limit = true },
};

/* iWARP's QP events belong to a connection, and arrive in iw_cm.c. */
static const struct qedr_event_info qedr_iwarp_events[] = {
	[QED_IWARP_EVENT_CQ_OVERFLOW] = { .targets = QEDR_EVENT_ON_CQ },
	[QED_IWARP_EVENT_SRQ_EMPTY] = { .targets = QEDR_EVENT_ON_SRQ },
	[QED_IWARP_EVENT_SRQ_LIMIT] = { .targets = QEDR_EVENT_ON_SRQ,
					.srq_limit = true },
};

struct qedr_event_info qedr_event_decode(u8 code, bool iwarp)
{
	if (iwarp && code < ARRAY_SIZE(qedr_iwarp_events))
		return qedr_iwarp_events[code];
	if (!iwarp && code < ARRAY_SIZE(qedr_roce_events))
		return qedr_roce_events[code];
	return (struct qedr_event_info) {};
}
EXPORT_SYMBOL_IF_KUNIT(qedr_event_decode);

/* The core's ib_get_eth_speed() takes RTNL, which a port query must not. */
void qedr_link_rate(u32 mbps, u16 *speed, u8 *width)
{
	static const struct {
		u32 mbps;
		u16 speed;
		u8 width;
	} rates[] = {
		{ SPEED_100000, IB_SPEED_EDR, IB_WIDTH_4X },
		{ SPEED_50000, IB_SPEED_HDR, IB_WIDTH_1X },
		{ SPEED_40000, IB_SPEED_QDR, IB_WIDTH_4X },
		{ SPEED_25000, IB_SPEED_EDR, IB_WIDTH_1X },
		{ SPEED_20000, IB_SPEED_DDR, IB_WIDTH_4X },
		{ SPEED_10000, IB_SPEED_QDR, IB_WIDTH_1X },
		{ 0, IB_SPEED_SDR, IB_WIDTH_1X },
	};
	int i = 0;

	while (mbps < rates[i].mbps)
		i++;
	*speed = rates[i].speed;
	*width = rates[i].width;
}
EXPORT_SYMBOL_IF_KUNIT(qedr_link_rate);
