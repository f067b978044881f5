// SPDX-License-Identifier: GPL-2.0
/* Firmware's RDMA statistics, which drivers read from storm RAM. */
#include "core/share.h"
#include "rdma/rdma.h"
#include "rdma/rdma_stats.h"

#define SENT_STAT(id, member)	STAT_IN(PSTORM_RAM + 0x46d0 + 0x80 * (id), rdma_sent_stats, member)
#define RCV_STAT(id, member)	STAT_IN(TSTORM_RAM + 0x3618 + 0x10 * (id), rdma_rcv_stats, member)

u32 rdma_stat_address(const struct adapter *a, struct function_stat stat)
{
	return stat.first + a->shape.function * stat.stride;
}

u32 rdma_stat_get(const struct adapter *a, struct function_stat stat)
{
	return grc_get(a, rdma_stat_address(a, stat));
}

void rdma_stat_inc(struct adapter *a, struct function_stat stat)
{
	grc_set(a, rdma_stat_address(a, stat), rdma_stat_get(a, stat) + 1);
}

bool rdma_stat_check(struct adapter *a, u8 counter_id)
{
	if (counter_id < RDMA_NUM_STATISTIC_COUNTERS_K2)
		return share_check(a, SHARE_RDMA_COUNTERS, counter_id);
	violation(a, "stats-counter", "there is no counter set %u", counter_id);
	return false;
}

static void tally_foreign(const struct adapter *a, struct tally *tally, u8 counter_id, size_t bytes)
{
	if (counter_id >= share_first(a, SHARE_RDMA_COUNTERS))
		return;
	tally->packets++;
	tally->bytes += bytes;
}

void rdma_stat_sent(struct adapter *a, u8 counter_id, size_t bytes)
{
	grc_count(a, SENT_STAT(counter_id, sent_bytes), bytes);
	grc_count(a, SENT_STAT(counter_id, sent_pkts), 1);
	tally_foreign(a, &a->rdma->foreign_sent, counter_id, bytes);
}

void rdma_stat_received(struct adapter *a, u8 counter_id, size_t bytes)
{
	grc_count(a, RCV_STAT(counter_id, rcv_bytes), bytes);
	grc_count(a, RCV_STAT(counter_id, rcv_pkts), 1);
	tally_foreign(a, &a->rdma->foreign_received, counter_id, bytes);
}
