/* SPDX-License-Identifier: GPL-2.0 */
#ifndef QEDR_MEMORY_H
#define QEDR_MEMORY_H

#include "qedr_lib_memory.h"

#define READ	IBV_WR_RDMA_READ
#define WRITE	IBV_WR_RDMA_WRITE

/* Skips without @verb. The memory under test is @a's, and @b may post at once. */
void open_for(struct pair *pair, enum optional_verb verb);
struct remote target_at(uint32_t rkey, const void *addr, size_t length);
/* On a connection of its own, so that @pair lives on. Nothing of @a's buffer changes. */
void expect_refused_aside(const struct pair *pair, enum ibv_wr_opcode opcode, struct remote target);

#endif
