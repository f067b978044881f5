/* SPDX-License-Identifier: GPL-2.0 */
/* Events about verbs objects and their ids, which the unkind profile can make late. */
#ifndef FASTLINQ_RDMA_EVENT_H
#define FASTLINQ_RDMA_EVENT_H

#include "rdma/rdma.h"

/* @handle names a QP, CQ or SRQ. The events of one handle keep their order. */
void rdma_affiliated_event(struct adapter *a, u8 opcode, u64 handle);
/* Raises whichever of the two events belongs to the adapter's protocol. */
void rdma_event(struct adapter *a, u8 roce_opcode, u8 iwarp_opcode, u64 handle);
/* The object is being destroyed, and no event may follow that. */
void rdma_events_deliver(struct adapter *a, u64 handle);
/* iWARP's CID_CLEANED. */
void rdma_cid_cleaned(struct adapter *a, u16 cid);
void rdma_events_drop_all(struct adapter *a);

#endif
