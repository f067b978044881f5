/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Asynchronous events, and the tables that turn their handles into objects. */
#ifndef QEDR_EVENT_H
#define QEDR_EVENT_H

#include "qedr.h"

/*
 * Firmware is never given a pointer. A handle is an index into a table and a
 * serial number, so one that outlives its object matches nothing.
 */
#define QEDR_HANDLE_INDEX	GENMASK_ULL(23, 0)
#define QEDR_HANDLE_VECTOR	GENMASK_ULL(31, 24)	/* CQs only */
#define QEDR_HANDLE_SERIAL	GENMASK_ULL(63, 32)

u64 qedr_new_handle(struct qedr_dev *dev, u32 index);

void qedr_event_init(struct qedr_dev *dev);
void qedr_event_from_firmware(void *context, u8 code, void *handle);
void qedr_event_deliver(struct qedr_dev *dev, struct ib_event *event, u32 object,
			void (*handler)(struct ib_event *, void *),
			void *context);

int qedr_event_add_qp(struct qedr_qp *qp);
void qedr_event_publish_qp(struct qedr_qp *qp);
void qedr_event_sync_qp(struct qedr_qp *qp);
void qedr_event_remove_qp(struct qedr_qp *qp);
int qedr_event_add_srq(struct qedr_srq *srq);
void qedr_event_remove_srq(struct qedr_srq *srq);

/*
 * Delivers an event to the QP's consumer, unless the QP is being destroyed.
 * Not from inside a verb, and with no CQ or queue lock held.
 */
void qedr_event_raise_qp(struct qedr_qp *qp, enum ib_event_type type);

void qedr_event_abort(struct qedr_dev *dev);
bool qedr_event_work_outstanding(struct qedr_dev *dev);

void qedr_qp_fail(struct qedr_qp *qp);

#endif
