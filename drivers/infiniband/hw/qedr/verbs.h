/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the device, each kind of object and the events offer the files above them. */
#ifndef QEDR_VERBS_H
#define QEDR_VERBS_H

#include <rdma/ib_mad.h>

#include "qedr.h"
#include "trace.h"

extern const struct qedr_transport qedr_roce_transport;
extern const struct qedr_transport qedr_iwarp_transport;

/* roce.c */
int qedr_dealloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata);

/* device.c */
struct qedr_dev *qedr_device_alloc(struct qed_dev *cdev, struct pci_dev *pdev,
				   struct net_device *ndev);
int qedr_device_start(struct qedr_dev *dev);
void qedr_device_stop_firmware(struct qedr_dev *dev);
void qedr_device_unregister(struct qedr_dev *dev);
void qedr_device_stop(struct qedr_dev *dev);
void qedr_device_free(struct qedr_dev *dev);

/* stats.c and restrack.c */
int qedr_stats_init(struct qedr_dev *dev);
void qedr_stats_cleanup(struct qedr_dev *dev);
void qedr_stats_carry_over(struct qedr_dev *dev);
extern const struct ib_device_ops qedr_stats_ops;
extern const struct ib_device_ops qedr_restrack_ops;

/* mad_pma.c */

/* The port counters that have a source on this adapter. The rest read 0. */
enum qedr_pma_counter {
	QEDR_PMA_LINK_DOWNED,
	QEDR_PMA_RCV_ERRORS,
	QEDR_PMA_XMIT_WORDS,
	QEDR_PMA_RCV_WORDS,
	QEDR_PMA_XMIT_PACKETS,
	QEDR_PMA_RCV_PACKETS,
	QEDR_PMA_COUNTERS
};

#define QEDR_PMA_BASIC_FIELDS		6
#define QEDR_PMA_EXTENDED_FIELDS	6

/**
 * struct qedr_pma - state of a port's performance management agent
 * @total: what the port has counted so far; the caller keeps this current
 * @basic_zero: for each field of PortCounters, its total when last reset
 * @extended_zero: the same for PortCountersExtended
 *
 * The totals never go back. Resetting a field only moves its zero, so that
 * no other view of the same counter is disturbed.
 */
struct qedr_pma {
	u64 total[QEDR_PMA_COUNTERS];
	u64 basic_zero[QEDR_PMA_BASIC_FIELDS];
	u64 extended_zero[QEDR_PMA_EXTENDED_FIELDS];
};

bool qedr_pma_answers(const struct ib_mad_hdr *hdr);
void qedr_pma_answer(struct qedr_pma *pma, const struct ib_mad *request,
		     struct ib_mad *response);

/* stats_fw.c */
enum qedr_fw_counter {
	QEDR_FW_TX_BYTES,
	QEDR_FW_TX_PKTS,
	QEDR_FW_RX_BYTES,
	QEDR_FW_RX_PKTS,
	QEDR_FW_RETRANSMITS,
	QEDR_FW_ACK_TIMEOUTS,
	QEDR_FW_SEQ_NAKS_RECEIVED,
	QEDR_FW_IMPLIED_NAKS,
	QEDR_FW_RNR_NAKS_RECEIVED,
	QEDR_FW_RNR_NAKS_SENT,
	QEDR_FW_OUT_OF_SEQUENCE,
	QEDR_FW_DUPLICATES,
	QEDR_FW_ICRC_ERRORS,
	QEDR_FW_SILENT_DROPS,
	QEDR_FW_REQ_ERRORS,
	QEDR_FW_REQ_ACCESS_ERRORS,
	QEDR_FW_REQ_INVALID,
	QEDR_FW_RESP_ERRORS,
	QEDR_FW_RESP_LENGTH_ERRORS,
	QEDR_FW_RESP_ACCESS_ERRORS,
	QEDR_FW_ECN_MARKED,
	QEDR_FW_CNPS_SENT,
	QEDR_FW_CNPS_HANDLED,
	QEDR_FW_CNPS_IGNORED,
	QEDR_FW_TCP_SLOW_STARTS,
	QEDR_FW_TCP_FAST_RETRANSMITS,
	QEDR_FW_COUNTERS
};

bool qedr_fw_has_stats(const struct qedr_dev *dev);
void qedr_fw_update_stats(struct qedr_dev *dev, u64 total[QEDR_FW_COUNTERS]);

/* verbs.c */
int qedr_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
		      struct ib_udata *udata);
int qedr_query_port(struct ib_device *ibdev, u32 port,
		    struct ib_port_attr *attr);
enum rdma_link_layer qedr_get_link_layer(struct ib_device *ibdev, u32 port);
void qedr_get_dev_fw_str(struct ib_device *ibdev, char *str);
int qedr_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata);
int qedr_query_ucontext(struct ib_ucontext *ibucontext, struct uverbs_attr_bundle *attrs);
void qedr_dealloc_ucontext(struct ib_ucontext *ibucontext);
void qedr_disassociate_ucontext(struct ib_ucontext *ibucontext);
int qedr_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
int qedr_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
extern const struct uapi_definition qedr_uapi[];

/* mr.c */
struct ib_mr *qedr_get_dma_mr(struct ib_pd *ibpd, int access);
struct ib_mr *qedr_reg_user_mr(struct ib_pd *ibpd, u64 addr, u64 length,
			       u64 iova, int access, struct ib_dmah *dmah,
			       struct ib_udata *udata);
struct ib_mr *qedr_reg_user_mr_dmabuf(struct ib_pd *ibpd, u64 offset, u64 length,
				      u64 iova, int fd, int access, struct ib_dmah *dmah,
				      struct uverbs_attr_bundle *attrs);
struct ib_mr *qedr_alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type,
			    u32 max_pages);
int qedr_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count,
		   unsigned int *offset);
struct ib_mr *qedr_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 addr, u64 length,
				 u64 iova, int access, struct ib_pd *ibpd,
				 struct ib_udata *udata);
int qedr_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);
int qedr_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata);
int qedr_dealloc_mw(struct ib_mw *ibmw);

/* cq.c */
int qedr_cq_check_ring(const struct qedr_dev *dev, u64 addr, u64 bytes, u32 depth);
int qedr_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *init,
		   struct uverbs_attr_bundle *attrs);
int qedr_create_user_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *init,
			struct uverbs_attr_bundle *attrs);
int qedr_pre_destroy_cq(struct ib_cq *ibcq);
int qedr_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);
int qedr_cq_suspend(struct qedr_cq *cq);
int qedr_cq_resume(struct qedr_cq *cq);

/* cq_resize.c */
bool qedr_can_resize_cq(const struct qedr_dev *dev);
int qedr_resize_user_cq(struct ib_cq *ibcq, unsigned int cqe, struct ib_udata *udata);

/* srq.c */
unsigned int qedr_advertised_srqs(const struct qedr_dev *dev);
int qedr_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
		    struct ib_udata *udata);
int qedr_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
		    enum ib_srq_attr_mask mask, struct ib_udata *udata);
int qedr_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
int qedr_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata);

/* qp.c */
int qedr_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
		   struct ib_udata *udata);
int qedr_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		   struct ib_udata *udata);
int qedr_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		  struct ib_qp_init_attr *init);
int qedr_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);

/* For the transports */
int qedr_qp_take_id(struct qedr_qp *qp, enum qed_rdma_qp_type type, qedr_claim_fn *claim);
int qedr_qp_reclaim_id(struct qedr_qp *qp, enum qed_rdma_qp_type type);
int qedr_qp_drop_id(struct qedr_qp *qp);
int qedr_qp_add_doorbells(struct qedr_qp *qp);
void qedr_qp_remove_doorbells(struct qedr_qp *qp);
void qedr_qp_mute(struct qedr_qp *qp);
int qedr_qp_reset(struct qedr_qp *qp);

/*
 * A QP's state changes only here. What cannot take the mutex, as firmware's
 * reports cannot, leaves a note for a worker or the next verb to follow.
 */
static inline void qedr_qp_set_state(struct qedr_qp *qp, enum ib_qp_state state)
{
	lockdep_assert_held(&qp->mutex);
	if (state != qp->state)
		trace_qedr_qp_state(qp, state);
	WRITE_ONCE(qp->state, state);
}

/* post.c */
int qedr_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		   const struct ib_send_wr **bad_wr);
int qedr_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		   const struct ib_recv_wr **bad_wr);
int qedr_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr);

/* poll.c */
int qedr_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc);
int qedr_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);

/* event.c */
int qedr_cnq_alloc_all(struct qedr_dev *dev);
int qedr_cnq_restart(struct qedr_cnq *cnq);
void qedr_cnq_free_all(struct qedr_dev *dev);
int qedr_cnq_add_cq(struct qedr_cq *cq);
void qedr_cnq_remove_cq(struct qedr_cq *cq);

void qedr_event_init(struct qedr_dev *dev);
void qedr_event_from_firmware(void *context, u8 code, void *handle);

int qedr_event_add_qp(struct qedr_qp *qp);
void qedr_event_publish_qp(struct qedr_qp *qp);
void qedr_event_sync_qp(struct qedr_qp *qp);
void qedr_event_remove_qp(struct qedr_qp *qp);
int qedr_event_add_srq(struct qedr_srq *srq);
void qedr_event_remove_srq(struct qedr_srq *srq);

/*
 * Delivers an event to the QP's consumer, unless the QP is being destroyed.
 * Not from inside a verb, and with no CQ or queue lock held.
 */
void qedr_event_raise_qp(struct qedr_qp *qp, enum ib_event_type type);

void qedr_event_abort(struct qedr_dev *dev);
bool qedr_event_work_outstanding(struct qedr_dev *dev);

void qedr_qp_fail(struct qedr_qp *qp);

#endif
