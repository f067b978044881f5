// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Destroying a verbs object cannot fail, but firmware may be late, or refuse.
 * So the id, the memory and the quota belong to a counted object, which goes
 * when firmware has let go of it and of everything that names it.
 */
#include "cmd.h"

static void qedr_object_put(struct qedr_object *object, bool stopped);

static const char *const qedr_resource_names[QEDR_RES_COUNT] = {
	[QEDR_RES_QP] = "QPs",
	[QEDR_RES_CQ] = "CQs",
	[QEDR_RES_SRQ] = "SRQs",
	[QEDR_RES_XRC_SRQ] = "XRC SRQs",
	[QEDR_RES_MR] = "MRs",
	[QEDR_RES_PD] = "PDs",
	[QEDR_RES_XRCD] = "XRC domains",
	[QEDR_RES_DPI] = "doorbell windows",
};

static int qedr_quota_get(struct qedr_quota *quota)
{
	int used = atomic_read(&quota->used);

	do {
		if (used >= READ_ONCE(quota->limit))
			return -ENOMEM;
	} while (!atomic_try_cmpxchg(&quota->used, &used, used + 1));
	return 0;
}

/* @stopped says that RDMA has stopped, which has ended the parents too. */
static void qedr_object_free(struct qedr_object *object, bool stopped)
{
	struct qedr_dev *dev = object->dev;

	for (int i = 0; i < ARRAY_SIZE(object->mem); i++)
		qedr_mem_free(dev, &object->mem[i]);
	atomic64_sub(object->held_bytes, &dev->counters.held_back_bytes);
	if (object->kind != QEDR_RES_NONE)
		atomic_dec(&dev->quota[object->kind].used);

	for (int i = 0; i < ARRAY_SIZE(object->parents) && object->parents[i]; i++)
		qedr_object_put(object->parents[i], stopped);
	kfree(object);
}

static void qedr_object_count_held(struct qedr_object *object)
{
	if (object->held_bytes)
		return;
	for (int i = 0; i < ARRAY_SIZE(object->mem); i++)
		object->held_bytes += qedr_mem_bytes(&object->mem[i]) +
				      qedr_pbl_bytes(&object->mem[i].pbl);
	atomic64_add(object->held_bytes, &object->dev->counters.held_back_bytes);
}

static int qedr_object_command(struct qedr_object *object)
{
	int err;

	if (object->kind == QEDR_RES_MR) {
		err = qedr_quirk_destroy_mr(object, false);
		if (!err)
			qedr_cmd_free_mr_id(object->dev, object->id);
		qedr_cmd_log_held(object->dev, "destroy_mr", err);
		return err;
	}
	if (object->kind != QEDR_RES_QP)
		return qedr_cmd_destroy(object->dev, object->kind, object->id);

	err = qedr_cmd_destroy_qp(object->dev, &object->qp, object->errored,
				  object->connected);
	if (!object->qp)
		object->state = QEDR_OBJECT_FW_OWNED;
	return err;
}

static void qedr_object_destroy(struct qedr_object *object)
{
	struct qedr_dev *dev = object->dev;

	if (object->state == QEDR_OBJECT_REVOKED) {
		qedr_cmd_free_mr_id(dev, object->id);
		object->state = QEDR_OBJECT_ABSENT;
	}
	if (object->state == QEDR_OBJECT_LIVE && !qedr_object_command(object))
		object->state = QEDR_OBJECT_ABSENT;
	if (object->state == QEDR_OBJECT_ABSENT) {
		qedr_object_free(object, false);
		return;
	}

	qedr_object_count_held(object);
	guard(mutex)(&dev->held_lock);
	list_add_tail(&object->link, &dev->held_objects);
}

static void qedr_object_work(struct work_struct *work)
{
	qedr_object_destroy(container_of(work, struct qedr_object, work));
}

static void qedr_object_put(struct qedr_object *object, bool stopped)
{
	if (!refcount_dec_and_test(&object->refs))
		return;
	if (stopped)
		qedr_object_free(object, true);
	else
		qedr_object_destroy(object);
}

static void qedr_object_init(struct qedr_object *object, struct qedr_dev *dev,
			     enum qedr_resource kind)
{
	object->dev = dev;
	object->kind = kind;
	refcount_set(&object->refs, 1);
	INIT_WORK(&object->work, qedr_object_work);
}

/* The first step of every create, so that a refusal has pinned nothing. */
struct qedr_object *qedr_object_alloc(struct qedr_dev *dev,
				      enum qedr_resource kind)
{
	struct qedr_object *object;

	if (qedr_is_aborted(dev))
		return ERR_PTR(-EIO);

	object = kzalloc_obj(*object, GFP_KERNEL_ACCOUNT);
	if (!object)
		return ERR_PTR(-ENOMEM);
	if (qedr_quota_get(&dev->quota[kind])) {
		kfree(object);
		return qedr_refuse(&dev->ibdev, ERR_PTR(-ENOMEM), "all %d %s are in use",
				   READ_ONCE(dev->quota[kind].limit), qedr_resource_names[kind]);
	}
	qedr_object_init(object, dev, kind);
	return object;
}

void qedr_object_refer(struct qedr_object *object, struct qedr_object *parent)
{
	int i = 0;

	while (object->parents[i])
		i++;
	refcount_inc(&parent->refs);
	object->parents[i] = parent;
}

/* Records the outcome of the command that creates @object, and returns @err. */
int qedr_object_created(struct qedr_object *object, u32 id, int err)
{
	object->id = id;
	if (!err)
		object->state = QEDR_OBJECT_LIVE;
	else if (err == -ETIMEDOUT)
		object->state = QEDR_OBJECT_FW_OWNED;
	return err;
}

/**
 * qedr_object_release() - let go of an object, whether or not it was created
 * @object: the object
 * @first: memory that firmware reaches through it, or NULL; empty on return
 * @second: likewise
 */
void qedr_object_release(struct qedr_object *object, struct qedr_mem *first,
			 struct qedr_mem *second)
{
	if (first)
		swap(object->mem[0], *first);
	if (second)
		swap(object->mem[1], *second);
	if (refcount_read(&object->refs) > 1)
		qedr_object_count_held(object);
	qedr_object_put(object, false);
}

/* Takes @object out of firmware, to be created again. Its memory and quota stay. */
int qedr_object_evict(struct qedr_object *object)
{
	int err = qedr_object_command(object);

	if (err)
		return err;
	object->state = QEDR_OBJECT_ABSENT;
	for (int i = 0; i < ARRAY_SIZE(object->parents) && object->parents[i]; i++) {
		qedr_object_put(object->parents[i], false);
		object->parents[i] = NULL;
	}
	return 0;
}

/* Takes an MR out of firmware now, while its owner can still be told of a failure. */
int qedr_object_revoke_mr(struct qedr_object *object, bool may_be_bound)
{
	int err = qedr_quirk_destroy_mr(object, may_be_bound);

	if (!err)
		object->state = QEDR_OBJECT_REVOKED;
	return err;
}

/*
 * Registers @heir, which @params describe, once more under @revoked's id. The two
 * then trade ids, so that @revoked's end is that of the spare registration.
 * After a failure @heir simply keeps its own, and the result is false.
 */
bool qedr_object_inherit_mr_id(struct qedr_object *heir, struct qedr_object *revoked,
			       struct qed_rdma_register_tid_in_params *params)
{
	int err;

	params->itid = revoked->id;
	err = qedr_cmd_register_mr(heir->dev, params);

	/* As at a create, an id that firmware has refused is not given back. */
	if (err == -EIO)
		revoked->state = QEDR_OBJECT_ABSENT;
	if (!err || err == -ETIMEDOUT)
		qedr_object_refer(revoked, heir);
	if (!qedr_object_created(revoked, revoked->id, err))
		swap(heir->id, revoked->id);
	return !err;
}

/* Keeps a QP in firmware until its overdue connection has closed. */
struct qedr_object *qedr_object_connection_get(struct qedr_object *object)
{
	WRITE_ONCE(object->connected, true);
	refcount_inc(&object->refs);
	return object;
}

/* Any context. Without @closed, qed will itself wait for the connection. */
void qedr_object_connection_put(struct qedr_object *object, bool closed)
{
	WRITE_ONCE(object->connected, !closed);
	if (refcount_dec_and_test(&object->refs))
		queue_work(object->dev->wq, &object->work);
}

/* For memory of the function itself. If @fw_owned, it stays until RDMA stops. */
void qedr_mem_release(struct qedr_dev *dev, struct qedr_mem *mem, bool fw_owned)
{
	struct qedr_object *object;

	if (!fw_owned) {
		qedr_mem_free(dev, mem);
		return;
	}

	/* Stopping cannot fail, and this is small and rare. */
	object = kzalloc_obj(*object, GFP_KERNEL | __GFP_NOFAIL);
	qedr_object_init(object, dev, QEDR_RES_NONE);
	object->state = QEDR_OBJECT_FW_OWNED;
	qedr_object_release(object, mem, NULL);
}

static void qedr_object_retry(struct qedr_object *object)
{
	lockdep_assert_held(&object->dev->held_lock);
	list_del(&object->link);
	queue_work(object->dev->wq, &object->work);
}

/*
 * Comes before qed's stop. In a recovery qed now completes commands without
 * firmware, so a dead device gets one more chance. If it is still stuck, the
 * first time-out ends that.
 */
void qedr_objects_retry(struct qedr_dev *dev)
{
	struct qedr_object *object, *next;

	flush_workqueue(dev->wq);
	if (qedr_is_dead(dev))
		WRITE_ONCE(dev->state, QEDR_ABORTED);

	/* qed waits 20 s for each open iWARP connection: wait for all at once. */
	scoped_guard(mutex, &dev->held_lock) {
		list_for_each_entry_safe(object, next, &dev->held_objects, link)
			qedr_object_retry(object);
	}
	flush_workqueue(dev->wq);
}

/* For the MRs of @pd that a window may have kept in firmware */
void qedr_objects_retry_mrs(struct qedr_object *pd)
{
	struct qedr_object *object, *next;

	guard(mutex)(&pd->dev->held_lock);
	list_for_each_entry_safe(object, next, &pd->dev->held_objects, link) {
		if (object->kind == QEDR_RES_MR && object->parents[0] == pd)
			qedr_object_retry(object);
	}
}

/* Only after firmware, or a recovery, has ended all DMA. */
void qedr_objects_forget(struct qedr_dev *dev)
{
	struct qedr_object *object, *next;

	guard(mutex)(&dev->held_lock);
	list_for_each_entry_safe(object, next, &dev->held_objects, link) {
		list_del(&object->link);
		qedr_object_free(object, true);
	}
}
