// SPDX-License-Identifier: GPL-2.0
/* Takes the place of the driver's file, since a released kernel's qed lacks the op. */
#include "../verbs.h"

#ifdef QED_RDMA_DEV_CAP_STATS_MASK
#include "../stats_fw.c"
#else
bool qedr_fw_has_stats(const struct qedr_dev *dev)
{
	return false;
}

void qedr_fw_update_stats(struct qedr_dev *dev, u64 total[QEDR_FW_COUNTERS])
{
}
#endif
