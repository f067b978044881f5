/* SPDX-License-Identifier: GPL-2.0 */
/* Ends that use ibv_wr_*(), an extended CQ and domains, if the provider has them. */
#ifndef QEDR_LIB_EX_H
#define QEDR_LIB_EX_H

#include "qedr_lib_batch.h"
#include "qedr_lib_rc.h"

enum extension { WITH_LOCKS, IN_THREAD_DOMAIN };

bool has_domains(struct ibv_context *context);
/* All that ibv_wr_*() can post on the device */
uint64_t send_ops_of(struct ibv_context *context);

/* These return NULL with errno, as the verbs do. A CQ's @parent may be NULL. */
struct ibv_cq *create_extended_cq(const struct end *end, struct ibv_pd *parent);
struct ibv_qp *create_extended_qp(const struct end *end, struct ibv_pd *pd);

/*
 * Gives an end that is not yet connected a new CQ, SRQ and QP, on a parent domain.
 * The library then posts to it in batches, and polls it through the iterator.
 */
void end_extend(struct end *end, enum extension how);

#endif
