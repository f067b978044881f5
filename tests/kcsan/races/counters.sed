# SPDX-License-Identifier: GPL-2.0
# The performance agent samples the counters without their mutex.
# file: stats.c
# symptom: qedr_stats_sample|qedr_process_mad|qedr_gsi_read_counters|qedr_mad_update_totals
/^static int qedr_process_mad/,/^}/{/guard\(mutex\)/d}
