// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One RDMA function, from allocation through its start-up stages and back. */
#include <linux/etherdevice.h>
#include <linux/iopoll.h>
#include <rdma/qedr-abi.h>

#include "cmd.h"
#include "verbs.h"
#include "wq.h"

/* How long consumers may take to disconnect when the device is removed */
#define QEDR_DISCONNECT_TIME	(5 * HZ)
#define QEDR_DISCONNECT_LIMIT	(60 * HZ)

/* Longer than firmware takes to give up on a silent peer, which is about 45 s */
#define QEDR_STOP_TIMEOUT	(60 * HZ)
/* qed can log 256 lines for each attempt, so the pauses grow. */
#define QEDR_STOP_MIN_PAUSE_MS	125
#define QEDR_STOP_MAX_PAUSE_MS	2000

static ssize_t hw_rev_show(struct device *device, struct device_attribute *attr,
			   char *buf)
{
	const struct ib_device *ibdev = rdma_device_to_ibdev(device);

	return sysfs_emit(buf, "0x%x\n", ibdev->attrs.hw_ver);
}
static DEVICE_ATTR_RO(hw_rev);

static ssize_t hca_type_show(struct device *device,
			     struct device_attribute *attr, char *buf)
{
	const struct ib_device *ibdev = rdma_device_to_ibdev(device);

	return sysfs_emit(buf, "FastLinQ QL%x %s\n", ibdev->attrs.vendor_part_id,
			  ibdev->node_type == RDMA_NODE_RNIC ? "iWARP" : "RoCE");
}
static DEVICE_ATTR_RO(hca_type);

/* The card's maker gives each model of board its own subsystem id. */
static ssize_t board_id_show(struct device *device,
			     struct device_attribute *attr, char *buf)
{
	const struct pci_dev *pdev = to_qedr_dev(rdma_device_to_ibdev(device))->pdev;

	return sysfs_emit(buf, "%04x:%04x\n", pdev->subsystem_vendor,
			  pdev->subsystem_device);
}
static DEVICE_ATTR_RO(board_id);

static struct attribute *qedr_attrs[] = {
	&dev_attr_board_id.attr,
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	NULL
};

static const struct attribute_group qedr_group = { .attrs = qedr_attrs };

static const struct ib_device_ops qedr_common_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_QEDR,
	.uverbs_robust_udata = true,
	.uverbs_abi_ver = QEDR_ABI_VERSION,
	.device_group = &qedr_group,

	.query_device = qedr_query_device,
	.query_port = qedr_query_port,
	.get_link_layer = qedr_get_link_layer,
	.get_dev_fw_str = qedr_get_dev_fw_str,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, qedr_ucontext, ibucontext),
	.alloc_ucontext = qedr_alloc_ucontext,
	.query_ucontext = qedr_query_ucontext,
	.dealloc_ucontext = qedr_dealloc_ucontext,
	.disassociate_ucontext = qedr_disassociate_ucontext,
	.mmap = qedr_mmap,
	.mmap_free = qedr_mmap_free,

	INIT_RDMA_OBJ_SIZE(ib_pd, qedr_pd, ibpd),
	.alloc_pd = qedr_alloc_pd,
	.dealloc_pd = qedr_dealloc_pd,

	.get_dma_mr = qedr_get_dma_mr,
	.reg_user_mr = qedr_reg_user_mr,
	.reg_user_mr_dmabuf = qedr_reg_user_mr_dmabuf,
	.rereg_user_mr = qedr_rereg_user_mr,
	.alloc_mr = qedr_alloc_mr,
	.map_mr_sg = qedr_map_mr_sg,
	.dereg_mr = qedr_dereg_mr,

	INIT_RDMA_OBJ_SIZE(ib_cq, qedr_cq, ibcq),
	.create_cq = qedr_create_cq,
	.create_user_cq = qedr_create_user_cq,
	.resize_user_cq = qedr_resize_user_cq,
	.poll_cq = qedr_poll_cq,
	.req_notify_cq = qedr_req_notify_cq,
	.pre_destroy_cq = qedr_pre_destroy_cq,
	.destroy_cq = qedr_destroy_cq,

	INIT_RDMA_OBJ_SIZE(ib_srq, qedr_srq, ibsrq),
	.create_srq = qedr_create_srq,
	.modify_srq = qedr_modify_srq,
	.query_srq = qedr_query_srq,
	.post_srq_recv = qedr_post_srq_recv,
	.destroy_srq = qedr_destroy_srq,

	INIT_RDMA_OBJ_SIZE(ib_qp, qedr_qp, ibqp),
	.create_qp = qedr_create_qp,
	.modify_qp = qedr_modify_qp,
	.query_qp = qedr_query_qp,
	.post_send = qedr_post_send,
	.post_recv = qedr_post_recv,
	.destroy_qp = qedr_destroy_qp,
};

static const struct ib_device_ops qedr_window_ops = {
	INIT_RDMA_OBJ_SIZE(ib_mw, qedr_mw, ibmw),
	.alloc_mw = qedr_alloc_mw,
	.dealloc_mw = qedr_dealloc_mw,
};

/* Slow commands are not the consumers' fault, and do not use up their time. */
static bool qedr_consumers_are_disconnecting(struct qedr_dev *dev)
{
	return time_is_after_jiffies64(READ_ONCE(dev->abort_deadline)) &&
	       !qedr_is_dead(dev) && netif_carrier_ok(dev->ndev) &&
	       qedr_cmd_was_busy(dev, QEDR_DISCONNECT_TIME);
}

/* We cannot tell whether firmware still answers, so this is safe either way. */
static void qedr_abort_work(struct work_struct *work)
{
	struct qedr_dev *dev = container_of(work, struct qedr_dev,
					    abort_work.work);

	if (qedr_consumers_are_disconnecting(dev)) {
		queue_delayed_work(dev->wq, &dev->abort_work, HZ);
		return;
	}

	disable_delayed_work(&dev->abort_work);
	cmpxchg(&dev->state, QEDR_RUNNING, QEDR_ABORTED);
	qedr_event_abort(dev);
	dev->transport->abort(dev);
}

static int qedr_workqueue_init(struct qedr_dev *dev)
{
	dev->wq = alloc_workqueue("qedr-%s", WQ_UNBOUND | WQ_MEM_RECLAIM,
				  WQ_UNBOUND_MAX_ACTIVE, pci_name(dev->pdev));
	return dev->wq ? 0 : -ENOMEM;
}

static void qedr_workqueue_cleanup(struct qedr_dev *dev)
{
	destroy_workqueue(dev->wq);
}

static bool qedr_needs_affinity(const struct qedr_dev *dev)
{
	return dev->iwarp && dev->info.common.num_hwfns > 1;
}

/* With two engines, TCP must arrive at the one that runs iWARP. */
static int qedr_affinity_init(struct qedr_dev *dev)
{
	struct qedr_cmd cmd;

	if (!qedr_needs_affinity(dev))
		return 0;

	cmd = qedr_cmd_begin(dev, "set_engine");
	if (!cmd.err)
		cmd.err = dev->ops->iwarp_set_engine_affin(dev->cdev, false);
	if (cmd.err == -EINVAL)
		dev_err(&dev->pdev->dev,
			"iWARP would confine Ethernet to one engine; set the devlink parameter iwarp_cmt to allow it\n");
	/* Until now qed has answered with the first engine's context. */
	dev->rdma_ctx = dev->ops->rdma_get_rdma_ctx(dev->cdev);
	return qedr_cmd_end(&cmd);
}

static void qedr_affinity_cleanup(struct qedr_dev *dev)
{
	struct qedr_cmd cmd;

	if (!qedr_needs_affinity(dev))
		return;

	cmd = qedr_cmd_begin_final(dev, "reset_engine");
	cmd.err = dev->ops->iwarp_set_engine_affin(dev->cdev, true);
	if (qedr_cmd_end(&cmd))
		dev_warn(&dev->pdev->dev,
			 "Ethernet stays on one engine; was iwarp_cmt cleared?\n");
}

static void qedr_read_limits(struct qedr_dev *dev)
{
	const struct qed_rdma_device *caps = &dev->caps;
	struct qedr_quota *quota = dev->quota;

	dev->caps = *dev->ops->rdma_query_device(dev->rdma_ctx);
	qedr_derive_limits(&dev->limits, caps, dev->iwarp, PAGE_SIZE);

	quota[QEDR_RES_QP].limit = caps->max_qp;
	quota[QEDR_RES_CQ].limit = caps->max_cq;
	quota[QEDR_RES_SRQ].limit = caps->max_srq;
	quota[QEDR_RES_MR].limit = caps->max_mr;
	quota[QEDR_RES_PD].limit = caps->max_pd;
	quota[QEDR_RES_DPI].limit = qedr_quirk_count_dpis(dev);
	if (!dev->iwarp) {
		quota[QEDR_RES_XRC_SRQ].limit = RDMA_MAX_XRC_SRQS;
		quota[QEDR_RES_XRCD].limit = RDMA_MAX_XRC_SRQS;
		dev->qed_keeps_qp_ids = qedr_quirk_keeps_qp_ids(dev);
	}
}

/* The notification rings must exist, and stay until qedr_firmware_stop(). */
static int qedr_firmware_init(struct qedr_dev *dev)
{
	struct qed_rdma_events events = {
		.affiliated_event = qedr_event_from_firmware,
		.context = dev,
	};
	struct qed_rdma_start_in_params *params;
	struct qedr_cmd cmd;
	int err;

	ether_addr_copy(dev->started_mac, dev->mac);
	WRITE_ONCE(dev->mtu, READ_ONCE(dev->ndev->mtu));

	params = kzalloc_obj(*params);
	if (!params)
		return -ENOMEM;

	params->events = &events;
	params->cq_mode = QED_RDMA_CQ_MODE_32_BITS;
	params->max_mtu = dev->mtu;
	ether_addr_copy(params->mac_addr, dev->mac);
	params->desired_cnq = dev->ibdev.num_comp_vectors;
	for (int i = 0; i < params->desired_cnq; i++) {
		const struct qedr_ring *ring = &dev->cnqs[i].ring;

		params->cnq_pbl_list[i].pbl_ptr = ring->mem.pbl.root.bus;
		params->cnq_pbl_list[i].num_pbl_pages = qedr_ring_hw_pages(ring);
	}

	cmd = qedr_cmd_begin(dev, "start");
	if (!cmd.err)
		cmd.err = dev->ops->rdma_init(dev->cdev, params);
	err = qedr_cmd_end(&cmd);
	kfree(params);

	dev->fw_owned = !err || err == -ETIMEDOUT;
	if (err)
		qedr_quirk_note_failed_start(dev);
	/* A restart changes no limit, and consumers may be reading them. */
	if (!err && !dev->caps.max_qp)
		qedr_read_limits(dev);
	return err;
}

/*
 * Clears dev->fw_owned if firmware, or a recovery, has ended all DMA. After
 * -EBUSY qed is still running, and only then may this be called again.
 */
static int qedr_firmware_stop(struct qedr_dev *dev)
{
	struct qedr_cmd cmd = qedr_cmd_begin_final(dev, "stop");
	int err;

	cmd.err = dev->ops->rdma_stop(dev->rdma_ctx);
	/* qed waits for as long as connections keep ending: that is no time-out. */
	if (cmd.err == -EBUSY && qedr_quirk_iwarp_is_running(dev))
		cmd.start = ktime_get();
	err = qedr_cmd_end(&cmd);
	dev->fw_owned = err != 0;
	return err;
}

static bool qedr_firmware_refuses_stop(struct qedr_dev *dev)
{
	if (dev->transport->quiesce)
		dev->transport->quiesce(dev);
	/* A restart has no objects, and must not bring a dead device back. */
	if (dev->presence == QEDR_DETACHED)
		qedr_objects_retry(dev);
	return qedr_firmware_stop(dev) == -EBUSY && !qedr_is_dead(dev);
}

/*
 * qed refuses to stop while firmware has a connection: one that is closing, or
 * one from a peer that has not yet sent its MPA request. We can drop neither.
 */
static void qedr_firmware_repeat_stop(struct qedr_dev *dev)
{
	unsigned long deadline = jiffies + QEDR_STOP_TIMEOUT;
	unsigned int pause = QEDR_STOP_MIN_PAUSE_MS;

	dev_info(&dev->pdev->dev,
		 "waiting up to %u s for firmware's last connections to end\n",
		 QEDR_STOP_TIMEOUT / HZ);
	do {
		msleep(pause);
		pause = min(2 * pause, QEDR_STOP_MAX_PAUSE_MS);
	} while (qedr_firmware_refuses_stop(dev) && time_before(jiffies, deadline));
}

static void qedr_firmware_cleanup(struct qedr_dev *dev)
{
	/* No peer gets to hold up a shutdown. */
	if (qedr_firmware_refuses_stop(dev) && system_state <= SYSTEM_RUNNING)
		qedr_firmware_repeat_stop(dev);
	if (dev->transport->stopped)
		dev->transport->stopped(dev);
}

static int qedr_dpi_init(struct qedr_dev *dev)
{
	return qedr_dpi_alloc(dev, &dev->dpi);
}

static void qedr_dpi_cleanup(struct qedr_dev *dev)
{
	qedr_dpi_free(&dev->dpi);
}

static int qedr_transport_init(struct qedr_dev *dev)
{
	return dev->transport->start(dev);
}

static void qedr_transport_cleanup(struct qedr_dev *dev)
{
	if (dev->transport->stop)
		dev->transport->stop(dev);
}

/* There is nothing to abort until all the other stages are up. */
static int qedr_abort_init(struct qedr_dev *dev)
{
	enable_delayed_work(&dev->abort_work);
	return 0;
}

static int qedr_ibdev_init(struct qedr_dev *dev)
{
	struct ib_device *ibdev = &dev->ibdev;

	dev->limits.atomics =
		!pci_enable_atomic_ops_to_root(dev->pdev,
					       PCI_EXP_DEVCAP2_ATOMIC_COMP64);
	dma_set_max_seg_size(&dev->pdev->dev, UINT_MAX);

	/* qed builds the GUID in network order. */
	memcpy(&ibdev->node_guid, &dev->caps.node_guid, sizeof(ibdev->node_guid));
	strscpy(ibdev->node_desc, "QLogic 579xx RoCE HCA");
	ibdev->local_dma_lkey = dev->caps.reserved_lkey;
	ibdev->phys_port_cnt = 1;
	ibdev->dev.parent = &dev->pdev->dev;
	ibdev->driver_def = qedr_uapi;
	ib_set_device_ops(ibdev, &qedr_common_ops);
	if (qedr_unproven)
		ib_set_device_ops(ibdev, &qedr_window_ops);
	ib_set_device_ops(ibdev, &qedr_stats_ops);
	ib_set_device_ops(ibdev, &qedr_restrack_ops);
	dev->transport->set_ops(dev);

	return ib_device_set_netdev(ibdev, dev->ndev, QEDR_PORT);
}

static void qedr_ibdev_cleanup(struct qedr_dev *dev)
{
	/* A cancelled registration may outlast the netdev. */
	ib_device_set_netdev(&dev->ibdev, NULL, QEDR_PORT);
}

/* qed would free an earlier start's state under its running queues. */
static int qedr_finish_earlier_stop(struct qedr_dev *dev)
{
	if (qedr_quirk_start_has_failed(dev)) {
		dev_err(&dev->pdev->dev,
			"cannot start RDMA: an earlier start failed; recover the adapter, or reboot\n");
		return -EIO;
	}
	if (!qedr_quirk_iwarp_is_running(dev) || !qedr_firmware_stop(dev))
		return 0;

	dev_err(&dev->pdev->dev,
		"cannot start RDMA: it never stopped; reload qedr later, or unbind the function from qede and bind it again\n");
	/* Nothing that still runs knows of this device. */
	dev->fw_owned = false;
	return -EBUSY;
}

/* A stage that fails has undone itself. */
static const struct qedr_stage {
	const char *name;
	int (*init)(struct qedr_dev *dev);
	void (*cleanup)(struct qedr_dev *dev);
	bool ends_with_firmware;
} qedr_stages[] = {
	{ "workqueue", qedr_workqueue_init, qedr_workqueue_cleanup },
	{ "engine", qedr_affinity_init, qedr_affinity_cleanup },
	{ "earlier stop", qedr_finish_earlier_stop, NULL, true },
	{ "interrupts", qedr_cnq_alloc_all, qedr_cnq_free_all },
	{ "firmware", qedr_firmware_init, qedr_firmware_cleanup, true },
	{ "doorbells", qedr_dpi_init, qedr_dpi_cleanup, true },
	{ "transport", qedr_transport_init, qedr_transport_cleanup, true },
	/* The core may read these until the device is freed. */
	{ "counters", qedr_stats_init },
	{ "verbs", qedr_ibdev_init, qedr_ibdev_cleanup },
	{ "abort", qedr_abort_init },
};

struct qedr_dev *qedr_device_alloc(struct qed_dev *cdev, struct pci_dev *pdev,
				   struct net_device *ndev)
{
	struct qedr_dev *dev = ib_alloc_device(qedr_dev, ibdev);

	if (!dev)
		return NULL;

	dev->pdev = pci_dev_get(pdev);
	dev->ndev = ndev;
	dev->cdev = cdev;
	dev->ops = qed_get_rdma_ops();
	dev->rdma_ctx = dev->ops->rdma_get_rdma_ctx(cdev);
	dev->ops->fill_dev_info(cdev, &dev->info);
	dev->iwarp = dev->info.rdma_type == QED_RDMA_TYPE_IWARP;
	ether_addr_copy(dev->mac, ndev->dev_addr);
	dev->qp_ids_settled = jiffies;

	spin_lock_init(&dev->port_lock);
	init_rwsem(&dev->qed_sem);
	sema_init(&dev->command_slots, QEDR_COMMAND_SLOTS);
	mutex_init(&dev->qp_id_lock);
	mutex_init(&dev->held_lock);
	INIT_LIST_HEAD(&dev->held_objects);
	xa_init_flags(&dev->qp_numbers, XA_FLAGS_LOCK_IRQ);
	qedr_event_init(dev);

	INIT_DELAYED_WORK(&dev->abort_work, qedr_abort_work);
	disable_delayed_work(&dev->abort_work);
	return dev;
}

/* Starts each stage that is down. Even if it fails, qedr_device_stop() follows. */
int qedr_device_start(struct qedr_dev *dev)
{
	for (int i = 0; i < ARRAY_SIZE(qedr_stages); i++) {
		const struct qedr_stage *stage = &qedr_stages[i];
		int err = test_bit(i, &dev->stages) ? 0 : stage->init(dev);

		if (err) {
			dev_err(&dev->pdev->dev, "cannot start RDMA: %s: %pe\n",
				stage->name, ERR_PTR(err));
			return err;
		}
		__set_bit(i, &dev->stages);
	}
	return 0;
}

static void qedr_stage_stop(struct qedr_dev *dev, int i)
{
	if (__test_and_clear_bit(i, &dev->stages) && qedr_stages[i].cleanup)
		qedr_stages[i].cleanup(dev);
}

/* The device must have no objects. Clears dev->fw_owned if it worked. */
void qedr_device_stop_firmware(struct qedr_dev *dev)
{
	for (int i = ARRAY_SIZE(qedr_stages) - 1; i >= 0; i--)
		if (qedr_stages[i].ends_with_firmware)
			qedr_stage_stop(dev, i);
}

/*
 * A consumer that is being removed may ignore errors: nvme-rdma then lets each
 * command time out. So consumers get to see their flushes first.
 */
static void qedr_device_abort_and_wait(struct qedr_dev *dev)
{
	bool pending;

	mod_delayed_work(dev->wq, &dev->abort_work, 0);
	flush_delayed_work(&dev->abort_work);
	read_poll_timeout(qedr_event_work_outstanding, pending, !pending,
			  USEC_PER_MSEC,
			  jiffies_to_usecs(QEDR_FLUSH_GRACE + QEDR_DISCONNECT_TIME),
			  false, dev);
	/* A softirq that has polled the last one may still be acting on it. */
	synchronize_rcu();
}

/*
 * Consumers wait for their work to complete, and in a recovery firmware will
 * complete none. qede gives no word of one, but it does drop the carrier, and
 * without a carrier no orderly disconnect could reach a peer.
 */
void qedr_device_unregister(struct qedr_dev *dev)
{
	if (netif_carrier_ok(dev->ndev)) {
		WRITE_ONCE(dev->abort_deadline, get_jiffies_64() + QEDR_DISCONNECT_LIMIT);
		queue_delayed_work(dev->wq, &dev->abort_work, QEDR_DISCONNECT_TIME);
	} else {
		qedr_device_abort_and_wait(dev);
	}
	ib_unregister_device(&dev->ibdev);
}

/* Makes the last call to qed. */
void qedr_device_stop(struct qedr_dev *dev)
{
	disable_delayed_work_sync(&dev->abort_work);
	scoped_guard(rwsem_write, &dev->qed_sem)
		dev->presence = QEDR_DETACHED;

	for (int i = ARRAY_SIZE(qedr_stages) - 1; i >= 0; i--)
		qedr_stage_stop(dev, i);

	if (!dev->fw_owned)
		qedr_objects_forget(dev);
	else
		dev_err(&dev->pdev->dev,
			"firmware did not stop RDMA; abandoning %lld bytes that it may still use\n",
			atomic64_read(&dev->counters.held_back_bytes));
}

void qedr_device_free(struct qedr_dev *dev)
{
	struct pci_dev *pdev = dev->pdev;

	qedr_stats_cleanup(dev);
	/* If firmware is still running, qed may still call back with @dev. */
	if (dev->fw_owned)
		get_device(&dev->ibdev.dev);
	mutex_destroy(&dev->held_lock);
	ib_dealloc_device(&dev->ibdev);
	pci_dev_put(pdev);
}
