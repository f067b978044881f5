/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Firmware's side of a verbs object, which may outlive the verbs side. */
#ifndef QEDR_OBJECT_H
#define QEDR_OBJECT_H

#include "qedr.h"

enum qedr_object_state {
	QEDR_OBJECT_ABSENT,	/* firmware does not have it */
	QEDR_OBJECT_LIVE,	/* firmware has it, and can be told to destroy it */
	QEDR_OBJECT_LOST,	/* firmware may have it until RDMA stops */
};

/**
 * struct qedr_object - an id in firmware, with all that firmware reaches by it
 * @dev: the device
 * @refs: the owner's, each child's, and that of a connection that has not closed
 * @kind: the quota that it counts against
 * @state: what firmware has
 * @id: qed's id, or for a QP that of its overdue connection
 * @qp: qed's QP, once the owner has let go
 * @errored: qed has @qp in the error state
 * @connected: qed is still waiting for @qp's connection to close
 * @parents: the objects that it names, whose ids must not be reused before it ends
 * @mem: its memory, once the owner has let go
 * @held_bytes: its share of the held_back_bytes counter
 * @link: in the list of overdue connections, or of what firmware would not destroy
 * @work: destroys it where the caller cannot sleep
 */
struct qedr_object {
	struct qedr_dev *dev;
	refcount_t refs;
	enum qedr_resource kind;
	enum qedr_object_state state;
	u32 id;
	struct qed_rdma_qp *qp;
	bool errored;
	bool connected;
	struct qedr_object *parents[4];
	struct qedr_mem mem[2];
	size_t held_bytes;
	struct list_head link;
	struct work_struct work;
};

struct qedr_object *qedr_object_alloc(struct qedr_dev *dev,
				      enum qedr_resource kind);
void qedr_object_refer(struct qedr_object *object, struct qedr_object *parent);
int qedr_object_created(struct qedr_object *object, u32 id, int err);
int qedr_object_evict(struct qedr_object *object);
void qedr_object_release(struct qedr_object *object, struct qedr_mem *first,
			 struct qedr_mem *second);

struct qedr_object *qedr_object_connection_get(struct qedr_object *object);
void qedr_object_connection_put(struct qedr_object *object, bool closed);

void qedr_mem_release(struct qedr_dev *dev, struct qedr_mem *mem, bool fw_owned);

void qedr_objects_retry(struct qedr_dev *dev);
void qedr_objects_forget(struct qedr_dev *dev);

#endif
