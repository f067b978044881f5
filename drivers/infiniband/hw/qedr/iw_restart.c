// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Only a restart gives qed's iWARP another MAC address, and it ends every
 * object that qed has. So it is done only while there is none but listeners and
 * the core's pool of CQs, which are made again. An op that makes a first object
 * waits for it. Listens and rejects come under the core's global locks, and so
 * do not wait.
 */
#include "iwarp.h"
#include "verbs.h"

/* What it takes to make a listener again */
struct qedr_listen {
	struct list_head link;
	struct iw_cm_id *cm_id;
	int backlog;
	u16 vlan;
	bool in_qed;
};

static int qedr_restart_alloc_ucontext(struct ib_ucontext *ucontext,
				       struct ib_udata *udata)
{
	struct qedr_dev *dev = to_qedr_dev(ucontext->device);

	/* A server that is started again must not put off a pending restart. */
	flush_delayed_work(&dev->netdev_work);

	guard(rwsem_read)(&dev->restart.sem);
	return dev->restart.alloc_ucontext(ucontext, udata);
}

static int qedr_restart_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	struct qedr_restart *restart = &to_qedr_dev(pd->device)->restart;

	guard(rwsem_read)(&restart->sem);
	return restart->alloc_pd(pd, udata);
}

static int qedr_restart_create_cq(struct ib_cq *cq,
				  const struct ib_cq_init_attr *init,
				  struct uverbs_attr_bundle *attrs)
{
	struct qedr_restart *restart = &to_qedr_dev(cq->device)->restart;

	guard(rwsem_read)(&restart->sem);
	return restart->create_cq(cq, init, attrs);
}

/* A restart refuses every request that is open. */
static int qedr_restart_reject(struct iw_cm_id *cm_id, const void *data, u8 length)
{
	struct qedr_restart *restart = &to_qedr_dev(cm_id->device)->restart;

	guard(rwsem_read)(&restart->cm_sem);
	return restart->cm_is_down ? 0 : qedr_listen_reject(cm_id, data, length);
}

static int qedr_listen_enter(struct qedr_listen *listen)
{
	int err = qedr_listen_create(listen->cm_id, listen->backlog, listen->vlan);

	listen->in_qed = !err;
	return err;
}

static void qedr_listen_leave(struct qedr_listen *listen)
{
	if (listen->in_qed)
		qedr_listen_destroy(listen->cm_id);
	listen->in_qed = false;
}

static int qedr_restart_create_listen(struct iw_cm_id *cm_id, int backlog)
{
	struct qedr_listen *listen = kzalloc_obj(*listen, GFP_KERNEL_ACCOUNT);
	struct qedr_dev *dev = to_qedr_dev(cm_id->device);
	int err = 0;

	if (!listen)
		return -ENOMEM;
	listen->cm_id = cm_id;
	listen->backlog = backlog;
	/* By the time of a restart, the address may be away. */
	listen->vlan = qedr_iwarp_vlan(dev, (void *)&cm_id->m_local_addr);

	guard(rwsem_read)(&dev->restart.cm_sem);
	if (!dev->restart.cm_is_down)
		err = qedr_listen_enter(listen);
	else if (qedr_is_dead(dev))
		err = -EIO;
	if (err) {
		kfree(listen);
		return err;
	}

	guard(mutex)(&dev->restart.listens_lock);
	list_add_tail(&listen->link, &dev->restart.listens);
	return 0;
}

static int qedr_restart_destroy_listen(struct iw_cm_id *cm_id)
{
	struct qedr_restart *restart = &to_qedr_dev(cm_id->device)->restart;
	struct qedr_listen *listen;

	guard(rwsem_read)(&restart->cm_sem);
	guard(mutex)(&restart->listens_lock);
	list_for_each_entry(listen, &restart->listens, link) {
		if (listen->cm_id == cm_id) {
			qedr_listen_leave(listen);
			list_del(&listen->link);
			kfree(listen);
			break;
		}
	}
	return 0;
}

void qedr_restart_init(struct qedr_dev *dev)
{
	struct qedr_restart *restart = &dev->restart;
	typeof(dev->ibdev.ops) *ops = &dev->ibdev.ops;

	init_rwsem(&restart->sem);
	init_rwsem(&restart->cm_sem);
	mutex_init(&restart->listens_lock);
	INIT_LIST_HEAD(&restart->listens);

	restart->alloc_ucontext = ops->alloc_ucontext;
	restart->alloc_pd = ops->alloc_pd;
	restart->create_cq = ops->create_cq;

	ops->alloc_ucontext = qedr_restart_alloc_ucontext;
	ops->alloc_pd = qedr_restart_alloc_pd;
	ops->create_cq = qedr_restart_create_cq;
	ops->iw_create_listen = qedr_restart_create_listen;
	ops->iw_destroy_listen = qedr_restart_destroy_listen;
	ops->iw_reject = qedr_restart_reject;
}

/* The core keeps these until the device goes, whether or not they are in use. */
static int qedr_count_pooled_cqs(struct qedr_dev *dev)
{
	unsigned long index;
	struct qedr_cq *cq;
	int count = 0;

	for (int i = 0; i < dev->ibdev.num_comp_vectors; i++) {
		xa_lock_irq(&dev->cnqs[i].cqs);
		xa_for_each(&dev->cnqs[i].cqs, index, cq) {
			/* The core marks a new CQ later. Missing that only puts the restart off. */
			count += data_race((bool)cq->ibcq.shared);
		}
		xa_unlock_irq(&dev->cnqs[i].cqs);
	}
	return count;
}

/* In a restart all CQs are pooled, so none can go. */
static int qedr_each_cq(struct qedr_dev *dev, int (*step)(struct qedr_cq *cq))
{
	unsigned long index;
	struct qedr_cq *cq;
	int err = 0;

	for (int i = 0; i < dev->ibdev.num_comp_vectors; i++)
		xa_for_each(&dev->cnqs[i].cqs, index, cq)
			err = err ?: step(cq);
	return err;
}

/* An object that is held back still counts. The kernel has one DPI. */
static bool qedr_restart_is_possible(struct qedr_dev *dev)
{
	for (int kind = 0; kind < QEDR_RES_COUNT; kind++) {
		int idle = kind == QEDR_RES_CQ ? qedr_count_pooled_cqs(dev) :
						 kind == QEDR_RES_DPI;

		if (atomic_read(&dev->quota[kind].used) > idle)
			return false;
	}
	return !qedr_is_aborted(dev);
}

static int qedr_restart_firmware(struct qedr_dev *dev)
{
	u32 next_ep_id = dev->cm->next_id;
	int err;

	err = qedr_each_cq(dev, qedr_cq_suspend);
	if (err)
		return err;

	qedr_device_stop_firmware(dev);
	if (dev->fw_owned)
		return -EBUSY;

	for (int i = 0; i < dev->ibdev.num_comp_vectors && !err; i++)
		err = qedr_cnq_restart(&dev->cnqs[i]);
	err = err ?: qedr_device_start(dev) ?: qedr_each_cq(dev, qedr_cq_resume);

	/* A consumer may yet answer a request that the restart has refused. */
	if (dev->cm)
		dev->cm->next_id = next_ep_id;
	return err;
}

static int qedr_restart_unused(struct qedr_dev *dev)
{
	struct qedr_restart *restart = &dev->restart;
	struct qedr_listen *listen;
	int err;

	lockdep_assert_held_write(&restart->sem);

	scoped_guard(rwsem_write, &restart->cm_sem) {
		restart->cm_is_down = true;
		list_for_each_entry(listen, &restart->listens, link)
			qedr_listen_leave(listen);
	}

	scoped_guard(rwsem_write, &dev->qed_sem)
		dev->presence = QEDR_RESTARTING;
	qedr_stats_carry_over(dev);
	err = qedr_restart_firmware(dev);
	if (err)
		return err;
	scoped_guard(rwsem_write, &dev->qed_sem)
		dev->presence = QEDR_PRESENT;

	guard(rwsem_write)(&restart->cm_sem);
	restart->cm_is_down = false;
	list_for_each_entry(listen, &restart->listens, link)
		err = err ?: qedr_listen_enter(listen);
	return err;
}

/*
 * Returns -EAGAIN, having done nothing, if the device is in use. After any
 * other error the device is dead, and must be removed.
 */
int qedr_restart(struct qedr_dev *dev)
{
	int err;

	/* While the device is in use, asking makes nobody wait. */
	if (!qedr_restart_is_possible(dev))
		return -EAGAIN;

	guard(rwsem_write)(&dev->restart.sem);
	if (!qedr_restart_is_possible(dev))
		return -EAGAIN;

	err = qedr_restart_unused(dev);
	if (!err)
		return 0;

	qedr_state_die(&dev->state);
	ibdev_err(&dev->ibdev,
		  "cannot restart iWARP for the new MAC address (%pe); removing the device and its listeners\n",
		  ERR_PTR(err));
	return -ENODEV;
}
