/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Counters, the management agent and resource details. */
#ifndef QEDR_STATS_H
#define QEDR_STATS_H

#include "qedr.h"

/* The last start-up stage. Also installs its own ops on dev->ibdev. */
int qedr_stats_init(struct qedr_dev *dev);
void qedr_stats_cleanup(struct qedr_dev *dev);

#endif
