/* SPDX-License-Identifier: GPL-2.0 */
/* Firmware's RDMA statistics, which drivers read from storm RAM. */
#ifndef FASTLINQ_RDMA_STATS_H
#define FASTLINQ_RDMA_STATS_H

#include "chip/grc.h"
#include "core/adapter.h"

/* PF 0's structures; the offsets are those of qed's IRO table. */
#define STAT_IN(base, tag, member)	((base) + offsetof(struct tag, member))
#define ROCE_EVENT_STAT(member)		STAT_IN(TSTORM_RAM + 0xd748, roce_events_stats, member)
#define ROCE_ERROR_STAT(member)		STAT_IN(YSTORM_RAM + 0x9fe8, roce_error_stats, member)
#define ROCE_CQE_STAT(member)		STAT_IN(USTORM_RAM + 0x12f18, roce_cqe_stats, member)
#define IWARP_RXMIT_STAT(member)	STAT_IN(XSTORM_RAM + 0xaf08, iwarp_rxmit_stats_drv, member)

/* Adds one to a 32-bit ROCE_ statistic. The IWARP_ ones have 64 bits: use grc_count(). */
void rdma_stat_inc(struct adapter *a, u32 stat);

/* Whether a ramrod may name this counter set; reports the violation if not. */
bool rdma_stat_check(struct adapter *a, u8 counter_id);
/* One frame, of @bytes from its Ethernet header on. */
void rdma_stat_sent(struct adapter *a, u8 counter_id, size_t bytes);
void rdma_stat_received(struct adapter *a, u8 counter_id, size_t bytes);

#endif
