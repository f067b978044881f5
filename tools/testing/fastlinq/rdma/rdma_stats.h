/* SPDX-License-Identifier: GPL-2.0 */
/* Firmware's RDMA statistics, which drivers read from storm RAM. */
#ifndef FASTLINQ_RDMA_STATS_H
#define FASTLINQ_RDMA_STATS_H

#include "chip/grc.h"
#include "core/adapter.h"

/* A counter of which each function has its own. */
struct function_stat {
	u32 first, stride;
};

/* The offsets are those of qed's IRO table. */
#define STAT_IN(base, tag, member)	((base) + offsetof(struct tag, member))
#define FUNCTION_STAT(base, stride, tag, member) \
	((struct function_stat) { STAT_IN(base, tag, member), stride })
#define ROCE_EVENT_STAT(member)	FUNCTION_STAT(TSTORM_RAM + 0xd748, 0x28, roce_events_stats, member)
#define ROCE_ERROR_STAT(member)	FUNCTION_STAT(YSTORM_RAM + 0x9fe8, 0x08, roce_error_stats, member)
#define ROCE_CQE_STAT(member)	FUNCTION_STAT(USTORM_RAM + 0x12f18, 0x18, roce_cqe_stats, member)
#define IWARP_RXMIT_STAT(member) \
	FUNCTION_STAT(XSTORM_RAM + 0xaf08, 0x30, iwarp_rxmit_stats_drv, member)

u32 rdma_stat_address(const struct adapter *a, struct function_stat stat);
/* For the ROCE_ statistics, of 32 bits. The IWARP_ ones have 64: use grc_count(). */
u32 rdma_stat_get(const struct adapter *a, struct function_stat stat);
void rdma_stat_inc(struct adapter *a, struct function_stat stat);

/* Whether a ramrod may name this counter set; reports the violation if not. */
bool rdma_stat_check(struct adapter *a, u8 counter_id);
/* One frame, of @bytes from its Ethernet header on. */
void rdma_stat_sent(struct adapter *a, u8 counter_id, size_t bytes);
void rdma_stat_received(struct adapter *a, u8 counter_id, size_t bytes);

#endif
