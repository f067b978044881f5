/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The verbs, as device.c hands them to the RDMA core. */
#ifndef QEDR_VERBS_H
#define QEDR_VERBS_H

#include "qedr.h"

/* verbs.c */
int qedr_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
		      struct ib_udata *udata);
int qedr_query_port(struct ib_device *ibdev, u32 port,
		    struct ib_port_attr *attr);
int qedr_get_port_immutable(struct ib_device *ibdev, u32 port,
			    struct ib_port_immutable *immutable);
enum rdma_link_layer qedr_get_link_layer(struct ib_device *ibdev, u32 port);
void qedr_get_dev_fw_str(struct ib_device *ibdev, char *str);
int qedr_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey);
int qedr_query_gid(struct ib_device *ibdev, u32 port, int index,
		   union ib_gid *gid);
int qedr_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata);
void qedr_dealloc_ucontext(struct ib_ucontext *ibucontext);
void qedr_disassociate_ucontext(struct ib_ucontext *ibucontext);
int qedr_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
int qedr_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
int qedr_alloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata);
int qedr_dealloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata);
int qedr_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
		   struct ib_udata *udata);
int qedr_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr);
int qedr_destroy_ah(struct ib_ah *ibah, u32 flags);

/* verbs_mr.c */
struct ib_mr *qedr_get_dma_mr(struct ib_pd *ibpd, int access);
struct ib_mr *qedr_reg_user_mr(struct ib_pd *ibpd, u64 addr, u64 length,
			       u64 iova, int access, struct ib_dmah *dmah,
			       struct ib_udata *udata);
struct ib_mr *qedr_alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type,
			    u32 max_pages);
int qedr_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count,
		   unsigned int *offset);
int qedr_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);

/* verbs_cq.c */
int qedr_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *init,
		   struct uverbs_attr_bundle *attrs);
int qedr_create_user_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *init,
			struct uverbs_attr_bundle *attrs);
int qedr_pre_destroy_cq(struct ib_cq *ibcq);
int qedr_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);
int qedr_cq_suspend(struct qedr_cq *cq);
int qedr_cq_resume(struct qedr_cq *cq);

/* verbs_srq.c */
int qedr_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
		    struct ib_udata *udata);
int qedr_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
		    enum ib_srq_attr_mask mask, struct ib_udata *udata);
int qedr_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
int qedr_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata);

/* verbs_qp.c */
int qedr_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
		   struct ib_udata *udata);
int qedr_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		   struct ib_udata *udata);
int qedr_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		  struct ib_qp_init_attr *init);
int qedr_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);

/* verbs_post.c */
int qedr_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		   const struct ib_send_wr **bad_wr);
int qedr_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		   const struct ib_recv_wr **bad_wr);
int qedr_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr);

/* verbs_poll.c */
int qedr_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc);
int qedr_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);

#endif
