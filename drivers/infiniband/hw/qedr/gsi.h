/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* QP1, which carries RoCE's management traffic over one of qed's LL2 queues. */
#ifndef QEDR_GSI_H
#define QEDR_GSI_H

#include "qedr.h"

/* Packets that QP1 carried, and those that it dropped, by cause */
struct qedr_gsi_counters {
	u64 tx_pkts;
	u64 rx_pkts;
	u64 rx_no_buffer;
	u64 rx_length_errors;
	u64 rx_header_errors;
	u64 rx_icrc_errors;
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
