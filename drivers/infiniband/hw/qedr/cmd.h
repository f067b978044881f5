/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The way to firmware: exact errnos, timing, tracing and the dead state. */
#ifndef QEDR_CMD_H
#define QEDR_CMD_H

#include "qedr.h"

/*
 * A command that is stuck for 5 s takes one of qed's eight register windows to
 * ask for a NIG drain, and stock qed corrupts its lists if it gets none.
 * Ethernet and management firmware need the other two.
 */
#define QEDR_COMMAND_SLOTS	6

/*
 * Every call into qed that can fail has this shape:
 *
 *	struct qedr_cmd cmd = qedr_cmd_begin(dev, "name");
 *
 *	if (!cmd.err)
 *		cmd.err = dev->ops->name(...);
 *	return qedr_cmd_end(&cmd);
 *
 * A dead device gives -EIO without calling qed. A command that times out gives
 * -ETIMEDOUT and makes the device dead. qedr_cmd_begin() waits for a slot.
 * qedr_cmd_begin_local(), for a call that does not wait for firmware, never sleeps.
 */
struct qedr_cmd {
	struct qedr_dev *dev;
	const char *name;
	ktime_t start;
	int err;
	bool has_slot;
	bool was_dead;
};

struct qedr_cmd qedr_cmd_begin(struct qedr_dev *dev, const char *name);
struct qedr_cmd qedr_cmd_begin_local(struct qedr_dev *dev, const char *name);
struct qedr_cmd qedr_cmd_begin_final(struct qedr_dev *dev, const char *name);
int qedr_cmd_end(struct qedr_cmd *cmd);
int qedr_cmd_end_as(struct qedr_cmd *cmd, int einval_means);
bool qedr_cmd_was_busy(struct qedr_dev *dev, unsigned long time);

void qedr_cmd_module_init(void);
void qedr_cmd_module_exit(void);

bool qedr_cmd_enter(struct qedr_dev *dev);
void qedr_cmd_leave(struct qedr_dev *dev);

int qedr_cmd_start(struct qedr_dev *dev, struct qed_rdma_events *events);
int qedr_cmd_stop(struct qedr_dev *dev);
bool qedr_cmd_iwarp_is_running(struct qedr_dev *dev);

int qedr_cmd_alloc_window(struct qedr_dev *dev, struct qedr_window *window);
int qedr_cmd_alloc_pd(struct qedr_dev *dev, u16 *id);
int qedr_cmd_alloc_xrcd(struct qedr_dev *dev, u16 *id);
int qedr_cmd_create_mr(struct qedr_dev *dev,
		       struct qed_rdma_register_tid_in_params *params);
int qedr_cmd_create_cq(struct qedr_dev *dev,
		       struct qed_rdma_create_cq_in_params *params, u16 *id);
int qedr_cmd_create_srq(struct qedr_dev *dev,
			struct qed_rdma_create_srq_in_params *params, u16 *id);
int qedr_cmd_arm_srq(struct qedr_dev *dev, u16 id, bool xrc, u32 limit);

struct qed_rdma_qp *
qedr_cmd_create_qp(struct qedr_dev *dev,
		   struct qed_rdma_create_qp_in_params *params,
		   struct qed_rdma_create_qp_out_params *result);
int qedr_cmd_modify_qp(struct qedr_dev *dev, struct qed_rdma_qp *qp,
		       struct qed_rdma_modify_qp_in_params *params, bool awaits_id);
int qedr_cmd_set_qp_state(struct qedr_dev *dev, struct qed_rdma_qp *qp,
			  enum qed_roce_qp_state state);
void qedr_cmd_discard_qp(struct qedr_dev *dev, struct qed_rdma_qp *qp);
int qedr_cmd_query_qp(struct qedr_dev *dev, struct qed_rdma_qp *qp,
		      struct qed_rdma_query_qp_out_params *result);

/* After an error, firmware still has the object. */
int qedr_cmd_destroy(struct qedr_dev *dev, enum qedr_resource kind, u32 id);
int qedr_cmd_destroy_qp(struct qedr_dev *dev, struct qed_rdma_qp **qp,
			bool errored, bool connected);

#endif
