# SPDX-License-Identifier: GPL-2.0
# A CQ's count is listed without the lock under which the poller raises it.
# file: restrack.c
# symptom: qedr_fill_cq|qedr_read_locked
/guard\(spinlock_irq\)\(lock\);/d
