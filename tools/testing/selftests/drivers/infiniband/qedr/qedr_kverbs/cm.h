/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The steps of a connection through RDMA CM. They return an errno and use
 * nothing else of this module, so that another module can be built with them.
 */
#ifndef QEDR_KVERBS_CM_H
#define QEDR_KVERBS_CM_H

#include <linux/in.h>
#include <rdma/rdma_cm.h>

/* One end. The caller makes its QP at any time before it requests or accepts. */
struct kv_cm {
	struct net *net;
	long patience;			/* for each event, in jiffies */
	struct rdma_cm_id *id;
	wait_queue_head_t wait;
	unsigned long events;		/* a bit for each enum rdma_cm_event_type seen */
};

void kv_cm_init(struct kv_cm *cm, struct net *net, long patience);
/* Destroys the id, if there is one. @cm can then connect again. */
void kv_cm_close(struct kv_cm *cm);
int kv_cm_await(struct kv_cm *cm, enum rdma_cm_event_type type);

int kv_cm_bind(struct kv_cm *cm, struct sockaddr_in address);
/* Its first request becomes @passive's id. The caller destroys the listener. */
struct rdma_cm_id *kv_cm_listen(struct kv_cm *passive, struct sockaddr_in address);
/* @active is bound. */
int kv_cm_resolve(struct kv_cm *active, struct rdma_cm_id *listener);
int kv_cm_request(struct kv_cm *active, struct kv_cm *passive, struct rdma_conn_param *param);
int kv_cm_accept(struct kv_cm *active, struct kv_cm *passive, struct rdma_conn_param *param);

#endif
