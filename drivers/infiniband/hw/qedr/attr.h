/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Verbs attributes and events, to and from qed's. Pure. */
#ifndef QEDR_ATTR_H
#define QEDR_ATTR_H

#include <linux/qed/qed_rdma_if.h>
#include <rdma/ib_verbs.h>

#include "queue.h"

#define QEDR_PKEY	0xffff
#define QEDR_NO_VLAN	0xffff

/* The QP attributes that the adapter has */
struct qedr_qp_attr {
	u32 access;
	u32 rq_psn;
	u32 sq_psn;
	u32 dest_qpn;
	u8 path_mtu;
	u8 max_rd_atomic;
	u8 max_dest_rd_atomic;
	u8 min_rnr_timer;
	u8 timeout;
	u8 retry_cnt;
	u8 rnr_retry;
	bool notify_drained;
};

/* An address vector with its source GID looked up */
struct qedr_path {
	union ib_gid sgid;
	union ib_gid dgid;
	u8 smac[ETH_ALEN];
	u8 dmac[ETH_ALEN];
	u32 flow_label;
	u16 vlan;
	u8 network;
	u8 sgid_index;
	u8 hop_limit;
	u8 traffic_class;
	u8 sl;
};

/* The kinds of object that an event's handle can name */
enum qedr_event_target {
	QEDR_EVENT_ON_QP = BIT(0),
	QEDR_EVENT_ON_CQ = BIT(1),
	QEDR_EVENT_ON_SRQ = BIT(2),
};

/**
 * struct qedr_event_info - what one of firmware's event codes means
 * @targets: see enum qedr_event_target; none for an unknown code
 * @qp_event: what a QP's consumer is told; a CQ's is always told of an error
 * @fatal: firmware has put the QP in the error state
 * @srq_limit: the SRQ reached its limit, and did not merely run empty
 */
struct qedr_event_info {
	u8 targets;
	u8 qp_event;
	bool fatal;
	bool srq_limit;
};

/* Gives @err, and tells dynamic debug why. Not for posting or polling. */
#define qedr_refuse(ibdev, err, why, ...) \
	({ ibdev_dbg(ibdev, "refused: " why "\n", ##__VA_ARGS__); (err); })

/* These give 0, or refuse: with -EINVAL, and for unknown flags -EOPNOTSUPP. */
int qedr_check_range(const struct ib_device *ibdev, const char *name, u64 value,
		     u64 least, u64 most);
int qedr_check_flags(const struct ib_device *ibdev, const char *name, u32 flags,
		     u32 supported);
int qedr_refuse_ring(const struct ib_device *ibdev, const char *name, u64 addr,
		     u64 bytes, u32 depth);

int qedr_attr_check(const struct ib_device *ibdev, const struct ib_qp_attr *attr,
		    int mask, const struct qedr_limits *limits);
void qedr_attr_merge(struct qedr_qp_attr *to, const struct ib_qp_attr *attr,
		     int mask, enum ib_mtu port_mtu);
void qedr_attr_to_qed(struct qed_rdma_modify_qp_in_params *params, int mask,
		      enum ib_qp_state state, const struct qedr_qp_attr *attr,
		      const struct qedr_path *path, u32 qpn);
void qedr_attr_to_ib(struct ib_qp_attr *to, const struct qedr_qp_attr *attr,
		     const struct qedr_path *path);

struct qedr_event_info qedr_event_decode(u8 code, bool iwarp);
void qedr_link_rate(u32 mbps, u16 *speed, u8 *width);

#endif
