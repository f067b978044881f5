/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* QP1, which carries RoCE's management traffic over one of qed's LL2 queues. */
#ifndef QEDR_GSI_H
#define QEDR_GSI_H

#include <linux/if_ether.h>
#include <rdma/ib_pack.h>

#include "qedr.h"

/* The longest header is that of RoCE v2 over IPv6 on a VLAN. */
#define QEDR_GSI_HDR_MAX	(IB_ETH_BYTES + IB_VLAN_BYTES + IB_GRH_BYTES + \
				 IB_UDP_BYTES + IB_BTH_BYTES + IB_DETH_BYTES)

/**
 * struct qedr_gsi_datagram - what the headers of one QP1 packet say
 * @network: RoCE v1, or v2 over IPv4 or IPv6
 * @smac: source MAC address
 * @dmac: destination MAC address
 * @vlan_id: VLAN, or 0xffff for an untagged frame
 * @sl: service level, sent as the VLAN priority
 * @sgid: source GID
 * @route: destination GID, traffic class, flow label and hop limit
 * @dest_qpn: destination QP
 * @qkey: destination QP's Q_Key
 * @psn: packet sequence number; the low 24 bits are sent
 * @length: payload bytes, a multiple of four
 * @solicited: ask the receiver for a solicited event
 * @flow_port: send from the flow's UDP port, and not from port 0
 */
struct qedr_gsi_datagram {
	enum rdma_network_type network;
	u8 smac[ETH_ALEN] __aligned(2);
	u8 dmac[ETH_ALEN] __aligned(2);
	u16 vlan_id;
	u8 sl;
	const union ib_gid *sgid;
	const struct ib_global_route *route;
	u32 dest_qpn;
	u32 qkey;
	u32 psn;
	u16 length;
	bool solicited;
	bool flow_port;
};

int qedr_gsi_hdr_build(const struct qedr_gsi_datagram *dgram,
		       u8 buf[QEDR_GSI_HDR_MAX]);
void qedr_gsi_hdr_to_wc(const struct qed_ll2_comp_rx_data *rx, u32 buf_len,
			struct ib_wc *wc);

/* Packets that QP1 carried, and those that it dropped, by cause */
struct qedr_gsi_counters {
	u64 tx_pkts;
	u64 rx_pkts;
	u64 rx_no_buffer;
	u64 rx_length_errors;
	u64 rx_header_errors;
	u64 rx_icrc_errors;
};

enum qedr_gsi_mode {
	QEDR_GSI_CLOSED,	/* posts are refused, callbacks ignored */
	QEDR_GSI_LIVE,		/* posts go to qed */
	QEDR_GSI_STOPPING,	/* posts wait: firmware may still use earlier ones */
	QEDR_GSI_FLUSHING,	/* posts are flushed at once */
};

/**
 * struct qedr_gsi_queue - QP1's send or receive queue
 * @gsi: the owner
 * @cq: where completions go
 * @source: how @cq collects them
 * @requests: every request that the queue can hold; each is on one list
 * @free: not in use
 * @posted: accepted and not yet complete
 * @done: complete and not yet polled
 */
struct qedr_gsi_queue {
	struct qedr_gsi *gsi;
	struct qedr_cq *cq;
	struct qedr_soft_source source;
	struct qedr_gsi_request *requests;
	struct list_head free;
	struct list_head posted;
	struct list_head done;
};

/**
 * struct qedr_gsi - QP1, and the LL2 connection behind it
 * @dev: the device
 * @mutex: protects all up to @lock; nests inside dev->qed_sem
 * @qp: QP1, while it exists
 * @cap: its sizes
 * @signal_all: every send completes
 * @headers: one slot of packet headers for each send request
 * @mac: the address in the port's filter, or zero
 * @handle: qed's name for the connection
 * @connected: @handle is valid
 * @fw_owned: firmware failed to stop a connection, which qed therefore keeps
 * @ll2_seen: firmware's counters when they were last added to @counters
 * @lock: protects all below; nests inside a CQ's lock and outside qed's
 * @mode: what happens to a post; changes under both locks
 * @qkey: the QP's Q_Key
 * @psn: sequence number of the next packet
 * @sq: the send queue
 * @rq: the receive queue
 * @counters: totals since the device started
 */
struct qedr_gsi {
	struct qedr_dev *dev;

	struct mutex mutex; /* for all up to @lock */
	struct qedr_qp *qp;
	struct ib_qp_cap cap;
	bool signal_all;
	struct qedr_mem headers;
	u8 mac[ETH_ALEN] __aligned(2);
	u8 handle;
	bool connected;
	bool fw_owned;
	struct qed_ll2_stats ll2_seen;

	spinlock_t lock; /* for all below */
	enum qedr_gsi_mode mode;
	u32 qkey;
	u32 psn;
	struct qedr_gsi_queue sq;
	struct qedr_gsi_queue rq;
	struct qedr_gsi_counters counters;
};

/* A start-up stage on RoCE: after qed's RDMA start, before registration. */
int qedr_gsi_init(struct qedr_dev *dev);
void qedr_gsi_cleanup(struct qedr_dev *dev);

/* These sleep. After an abort, everything completes in software. */
void qedr_gsi_abort(struct qedr_dev *dev);
void qedr_gsi_mac_changed(struct qedr_dev *dev);
void qedr_gsi_read_counters(struct qedr_dev *dev,
			    struct qedr_gsi_counters *counters);

/* Each verb hands a QP of type IB_QPT_GSI over before it touches it. */
int qedr_gsi_create_qp(struct qedr_qp *qp, struct ib_qp_init_attr *init);
int qedr_gsi_modify_qp(struct qedr_qp *qp, struct ib_qp_attr *attr, int mask);
int qedr_gsi_query_qp(struct qedr_qp *qp, struct ib_qp_attr *attr,
		      struct ib_qp_init_attr *init);
void qedr_gsi_destroy_qp(struct qedr_qp *qp);
int qedr_gsi_post_send(struct qedr_qp *qp, const struct ib_send_wr *wr,
		       const struct ib_send_wr **bad_wr);
int qedr_gsi_post_recv(struct qedr_qp *qp, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr);

#endif
