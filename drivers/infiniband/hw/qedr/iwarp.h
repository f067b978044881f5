/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* iWARP offload: next hops, qed's connection calls and QP references. */
#ifndef QEDR_IWARP_H
#define QEDR_IWARP_H

#include <linux/in.h>
#include <linux/in6.h>
#include <rdma/iw_cm.h>

#include "qedr.h"

/* qed's buffer; MPA v2 takes four bytes of it for IRD and ORD. */
#define QEDR_IWARP_MPA_DATA	512
#define QEDR_IWARP_PRIVATE_DATA	(QEDR_IWARP_MPA_DATA - 4)

/* qed has this many passive endpoints, so no more requests can be open. */
#define QEDR_IWARP_REQUESTS	256

/* The port is in the same place for both families. */
union qedr_sockaddr {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* What firmware, which has no routes and no ARP, needs to reach a peer */
struct qedr_next_hop {
	u8 mac[ETH_ALEN] __aligned(2);
	u16 vlan;
	unsigned int mtu;
};

/* Where qed reports on a connection */
struct qedr_iwarp_callback {
	iwarp_event_handler handler;
	void *context;
};

void qedr_iwarp_addresses(const struct qed_iwarp_cm_info *info,
			  union qedr_sockaddr *local,
			  union qedr_sockaddr *remote);
void qedr_iwarp_set_scope(struct qedr_dev *dev, u16 vlan,
			  union qedr_sockaddr *addr);
void qedr_iwarp_limit_depths(const struct qed_iwarp_cm_info *info, u8 *ord,
			     u8 *ird);
u16 qedr_iwarp_vlan(struct qedr_dev *dev, const union qedr_sockaddr *local);
int qedr_iwarp_resolve(struct qedr_dev *dev, const union qedr_sockaddr *local,
		       const union qedr_sockaddr *remote,
		       struct qedr_next_hop *hop);

int qedr_iwarp_listen(struct qedr_dev *dev, const union qedr_sockaddr *local,
		      u16 vlan, int backlog, struct qedr_iwarp_callback callback,
		      void **listener);
void qedr_iwarp_unlisten(struct qedr_dev *dev, void *listener);

int qedr_iwarp_connect(struct qedr_qp *qp, const union qedr_sockaddr *local,
		       const union qedr_sockaddr *remote,
		       const struct qedr_next_hop *hop,
		       const struct iw_cm_conn_param *param,
		       struct qedr_iwarp_callback callback);
int qedr_iwarp_accept(struct qedr_qp *qp, void *request,
		      const struct iw_cm_conn_param *param, void *context,
		      bool *tied);
int qedr_iwarp_reject(struct qedr_dev *dev, void *request, const void *data,
		      u8 length, void *context);
int qedr_iwarp_send_rtr(struct qedr_dev *dev, void *connection);
int qedr_iwarp_close(struct qedr_qp *qp, bool graceful);

struct qedr_qp *qedr_iwarp_get_qp(struct qedr_dev *dev, u32 qpn);

#endif
