/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The way to firmware: commands, what they create, and qed's quirks. */
#ifndef QEDR_CMD_H
#define QEDR_CMD_H

#include "qedr.h"

/*
 * A command that is stuck for 5 s takes one of qed's eight register windows to
 * ask for a NIG drain, and stock qed corrupts its lists if it gets none.
 * Ethernet and management firmware need the other two.
 */
#define QEDR_COMMAND_SLOTS	6

/* Giving things back needs memory in qed, and a shortage may pass. */
#define QEDR_TEARDOWN_TRIES	3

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

/* cmd.c */
extern bool qedr_unproven;

struct qedr_cmd qedr_cmd_begin(struct qedr_dev *dev, const char *name);
struct qedr_cmd qedr_cmd_begin_local(struct qedr_dev *dev, const char *name);
struct qedr_cmd qedr_cmd_begin_final(struct qedr_dev *dev, const char *name);
int qedr_cmd_end(struct qedr_cmd *cmd);
int qedr_cmd_end_as(struct qedr_cmd *cmd, int einval_means);
s64 qedr_cmd_usecs(const struct qedr_cmd *cmd);
void qedr_cmd_log_held(struct qedr_dev *dev, const char *name, int err);
bool qedr_cmd_was_busy(struct qedr_dev *dev, unsigned long time);

void qedr_cmd_module_init(void);
void qedr_cmd_module_exit(void);

bool qedr_qed_get(struct qedr_dev *dev);
void qedr_qed_put(struct qedr_dev *dev);

int qedr_cmd_alloc_dpi(struct qedr_dev *dev, struct qedr_dpi *dpi);
int qedr_cmd_alloc_pd(struct qedr_dev *dev, u16 *id);
int qedr_cmd_alloc_xrcd(struct qedr_dev *dev, u16 *id);
int qedr_cmd_create_mr(struct qedr_dev *dev,
		       struct qed_rdma_register_tid_in_params *params);
int qedr_cmd_register_mr(struct qedr_dev *dev,
			 struct qed_rdma_register_tid_in_params *params);
void qedr_cmd_free_mr_id(struct qedr_dev *dev, u32 id);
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
struct qed_rdma_modify_qp_in_params qedr_state_params(enum qed_roce_qp_state state);
int qedr_cmd_set_qp_state(struct qedr_dev *dev, struct qed_rdma_qp *qp,
			  enum qed_roce_qp_state state);
void qedr_cmd_discard_qp(struct qedr_dev *dev, struct qed_rdma_qp *qp);
int qedr_cmd_query_qp(struct qedr_dev *dev, struct qed_rdma_qp *qp,
		      struct qed_rdma_query_qp_out_params *result);

/* After an error, firmware still has the object. */
int qedr_cmd_destroy(struct qedr_dev *dev, enum qedr_resource kind, u32 id);
int qedr_cmd_destroy_qp(struct qedr_dev *dev, struct qed_rdma_qp **qp,
			bool errored, bool connected);

/* qed_quirks.c */
int qedr_quirk_count_dpis(struct qedr_dev *dev);
bool qedr_quirk_keeps_qp_ids(struct qedr_dev *dev);
bool qedr_quirk_iwarp_is_running(struct qedr_dev *dev);
void qedr_quirk_note_failed_start(struct qedr_dev *dev);
bool qedr_quirk_start_has_failed(struct qedr_dev *dev);
int qedr_quirk_destroy_mr(struct qedr_object *mr, bool may_be_bound);

void qedr_quirk_qp_ids_unsettle(struct qedr_dev *dev);
enum qed_rdma_qp_type qedr_quirk_idle_type(const struct qedr_dev *dev,
					   enum qed_rdma_qp_type type);
struct qed_rdma_qp *
qedr_quirk_create_qp(struct qedr_dev *dev, struct qed_rdma_create_qp_in_params *params,
		     struct qed_rdma_create_qp_out_params *result, qedr_claim_fn *claim);
struct qed_rdma_qp *
qedr_quirk_reclaim_qp(struct qedr_dev *dev, struct qed_rdma_create_qp_in_params *params,
		      struct qed_rdma_create_qp_out_params *result, u16 id);

int qedr_quirk_iwarp_close(struct qedr_dev *dev, struct qed_rdma_qp *qp, bool graceful);
void qedr_quirk_limit_depths(const struct qed_iwarp_cm_info *info, u8 *ord, u8 *ird);

enum qedr_object_state {
	QEDR_OBJECT_ABSENT,	/* firmware does not have it */
	QEDR_OBJECT_LIVE,	/* firmware has it, and can be told to destroy it */
	QEDR_OBJECT_REVOKED,	/* firmware has let go of this MR, but the id is ours */
	QEDR_OBJECT_FW_OWNED,	/* firmware may have it until RDMA stops */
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
 * @unconfirmed: qed has reported this MR gone, but may be wrong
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
	bool unconfirmed;
	struct qedr_object *parents[4];
	struct qedr_mem mem[2];
	size_t held_bytes;
	struct list_head link;
	struct work_struct work;
};

/* object.c */
struct qedr_object *qedr_object_alloc(struct qedr_dev *dev,
				      enum qedr_resource kind);
void qedr_object_refer(struct qedr_object *object, struct qedr_object *parent);
int qedr_object_created(struct qedr_object *object, u32 id, int err);
int qedr_object_evict(struct qedr_object *object);
int qedr_object_revoke_mr(struct qedr_object *object, bool may_be_bound);
bool qedr_object_inherit_mr_id(struct qedr_object *heir, struct qedr_object *revoked,
			       struct qed_rdma_register_tid_in_params *params);
void qedr_object_release(struct qedr_object *object, struct qedr_mem *first,
			 struct qedr_mem *second);

struct qedr_object *qedr_object_connection_get(struct qedr_object *object);
void qedr_object_connection_put(struct qedr_object *object, bool closed);

void qedr_mem_release(struct qedr_dev *dev, struct qedr_mem *mem, bool fw_owned);

void qedr_objects_retry(struct qedr_dev *dev);
void qedr_objects_retry_mrs(struct qedr_object *pd);
void qedr_objects_forget(struct qedr_dev *dev);

#endif
