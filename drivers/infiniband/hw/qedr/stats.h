/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What an administrator sees: counters, the management agent, object details. */
#ifndef QEDR_STATS_H
#define QEDR_STATS_H

#include "gsi.h"
#include "mad_pma.h"
#include "stats_fw.h"

/**
 * struct qedr_stats - what the counter interfaces remember between reads
 * @mutex: protects @fw to @sysfs_pma; taken outside dev->qed_sem
 * @fw: firmware's totals at the last sample
 * @fw_run: the part of those since firmware last started
 * @qp1: QP1's totals at the last sample
 * @link_downs: how often the link has gone down since the device started
 * @wire_pma: the performance agent that answers MADs
 * @sysfs_pma: the one behind the port's "counters"
 * @earlier_link_downs: the netdev's own count when the device started
 * @count: the number of @descs
 * @descs: the files in hw_counters that this device has
 */
struct qedr_stats {
	struct mutex mutex; /* see above */
	u64 fw[QEDR_FW_COUNTERS];
	u64 fw_run[QEDR_FW_COUNTERS];
	struct qedr_gsi_counters qp1;
	u32 link_downs;
	struct qedr_pma wire_pma;
	struct qedr_pma sysfs_pma;

	u32 earlier_link_downs;
	unsigned int count;
	struct rdma_stat_desc descs[];
};

/* A start-up stage. Installs the ops of stats.c, mad.c and restrack.c. */
int qedr_stats_init(struct qedr_dev *dev);

/* Not before the device is freed: sysfs can outlast a cancelled registration. */
void qedr_stats_cleanup(struct qedr_dev *dev);

void qedr_stats_sample(struct qedr_dev *dev);
void qedr_stats_carry_over(struct qedr_dev *dev);

extern const struct ib_device_ops qedr_mad_ops;
extern const struct ib_device_ops qedr_restrack_ops;

#endif
