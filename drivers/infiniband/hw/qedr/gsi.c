// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * QP1.
 *
 * Firmware has no UD QPs. It sends and receives QP1's packets through a "light
 * L2" (LL2) connection of qed's instead, and the driver makes that look like a
 * QP. The connection starts when the QP leaves RESET and ends when it enters
 * ERR or RESET, since only ending it takes buffers back from firmware.
 *
 * All requests and header buffers exist from the creation of the QP, and
 * qed's rings have room for all of them. A post therefore allocates nothing,
 * and fails for lack of space only when the consumer exceeds its own depth.
 */
#include <linux/etherdevice.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>

#include "cmd.h"
#include "gsi.h"
#include "trace.h"
#include "verbs.h"
#include "wq.h"

/* The largest RDMA MTU that an Ethernet frame of standard size can carry */
#define QEDR_GSI_MAX_PAYLOAD	1024

#define QEDR_GSI_MAX_DEPTH	4096
#define QEDR_GSI_PSN_MASK	GENMASK(23, 0)

#define QEDR_GSI_HEADER_SLOT	128
/* A send with this bit in its Q_Key asks for the QP's own. */
#define QEDR_GSI_QKEY_FROM_QP	BIT(31)

static_assert(QEDR_GSI_HDR_MAX <= QEDR_GSI_HEADER_SLOT);

/**
 * struct qedr_gsi_request - one work request
 * @link: in one of its queue's lists
 * @wc: its completion, filled in as it goes along
 * @buffer: a send's header slot, or the bus address of a receive's buffer
 * @length: the size of a receive's buffer
 * @signaled: a send completes even if it succeeds
 */
struct qedr_gsi_request {
	struct list_head link;
	struct ib_wc wc;
	struct qedr_dma buffer;
	u16 length;
	bool signaled;
};

static bool qedr_gsi_ready(struct qedr_soft_source *source)
{
	struct qedr_gsi_queue *queue = container_of(source, typeof(*queue), source);

	guard(spinlock_irqsave)(&queue->gsi->lock);
	return !list_empty(&queue->done);
}

static int qedr_gsi_poll(struct qedr_soft_source *source, struct ib_wc *wc,
			 int budget)
{
	struct qedr_gsi_queue *queue = container_of(source, typeof(*queue), source);
	struct qedr_gsi_request *req;
	int polled = 0;

	guard(spinlock_irqsave)(&queue->gsi->lock);
	while (polled < budget && !list_empty(&queue->done)) {
		req = list_first_entry(&queue->done, typeof(*req), link);
		wc[polled++] = req->wc;
		list_move(&req->link, &queue->free);
	}
	return polled;
}

/* Returns true if the CQ has to be told. */
static bool qedr_gsi_flush_if_due(struct qedr_gsi_queue *queue)
{
	struct qedr_gsi_request *req;

	lockdep_assert_held(&queue->gsi->lock);
	if (queue->gsi->mode != QEDR_GSI_FLUSHING || list_empty(&queue->posted))
		return false;

	list_for_each_entry(req, &queue->posted, link)
		req->wc.status = IB_WC_WR_FLUSH_ERR;
	list_splice_tail_init(&queue->posted, &queue->done);
	return true;
}

/* Finds a request for a post. It stays free until the post has succeeded. */
static struct qedr_gsi_request *
qedr_gsi_next_request(struct qedr_gsi_queue *queue, u64 wr_id,
		      enum ib_wc_opcode opcode)
{
	struct qedr_gsi_request *req;

	lockdep_assert_held(&queue->gsi->lock);
	req = list_first_entry_or_null(&queue->free, typeof(*req), link);
	if (req)
		req->wc = (struct ib_wc){
			.wr_id = wr_id,
			.opcode = opcode,
			.qp = &queue->gsi->qp->ibqp,
			.port_num = QEDR_PORT,
		};
	return req;
}

static int qedr_gsi_describe(struct qedr_gsi *gsi, const struct ib_ud_wr *wr,
			     struct qedr_gsi_datagram *dgram)
{
	const struct rdma_ah_attr *ah = &to_qedr_ah(wr->ah)->attr;
	const struct ib_gid_attr *source = wr->ah->sgid_attr;
	u64 length = 0;

	for (int i = 0; i < wr->wr.num_sge; i++)
		length += wr->wr.sg_list[i].length;
	if (length > QEDR_GSI_MAX_PAYLOAD)
		return -EINVAL;

	*dgram = (struct qedr_gsi_datagram){
		.network = rdma_gid_attr_network_type(source),
		.sl = rdma_ah_get_sl(ah),
		.sgid = &source->gid,
		.route = rdma_ah_read_grh(ah),
		.dest_qpn = wr->remote_qpn,
		.qkey = wr->remote_qkey & QEDR_GSI_QKEY_FROM_QP ?
			gsi->qkey : wr->remote_qkey,
		.psn = gsi->psn,
		.length = length,
		.solicited = wr->wr.send_flags & IB_SEND_SOLICITED,
		.flow_port = qedr_unproven,
	};
	memcpy(dgram->dmac, ah->roce.dmac, ETH_ALEN);
	return rdma_read_gid_l2_fields(source, &dgram->vlan_id, dgram->smac);
}

/* No switch sends a frame back to the port that it came from. */
static enum qed_ll2_tx_dest
qedr_gsi_destination(struct qedr_gsi *gsi, const struct qedr_gsi_datagram *dgram)
{
	/* A change of address may send one datagram astray, as it may on the wire. */
	bool own = data_race(ether_addr_equal(dgram->dmac, gsi->dev->ndev->dev_addr));

	if (own || ether_addr_equal(dgram->dmac, dgram->smac))
		return QED_LL2_TX_DEST_LB;
	return QED_LL2_TX_DEST_NW;
}

static int qedr_gsi_transmit(struct qedr_gsi *gsi, struct qedr_gsi_request *req,
			     const struct ib_send_wr *wr)
{
	struct qedr_dev *dev = gsi->dev;
	struct qed_ll2_tx_pkt_info packet;
	struct qedr_gsi_datagram dgram;
	int header_len, err;

	lockdep_assert_held(&gsi->lock);
	err = qedr_gsi_describe(gsi, ud_wr(wr), &dgram);
	if (err)
		return err;
	header_len = qedr_gsi_hdr_build(&dgram, req->buffer.cpu);
	if (header_len < 0)
		return header_len;

	packet = (struct qed_ll2_tx_pkt_info){
		.cookie = req,
		.first_frag = req->buffer.bus,
		.first_frag_len = header_len,
		.num_of_bds = 1,
		.tx_dest = qedr_gsi_destination(gsi, &dgram),
		.qed_roce_flavor = dgram.network == RDMA_NETWORK_ROCE_V1 ?
				   QED_LL2_ROCE : QED_LL2_RROCE,
		.enable_ip_cksum = dgram.network == RDMA_NETWORK_IPV4,
	};
	for (int i = 0; i < wr->num_sge; i++)
		packet.num_of_bds += !!wr->sg_list[i].length;

	/*
	 * qed can ring its doorbell only as part of a packet, so each packet
	 * rings: the next one in the chain might be refused.
	 */
	if (dev->ops->ll2_prepare_tx_packet(dev->rdma_ctx, gsi->handle, &packet, true))
		return -EIO;

	/* These fill descriptors that are reserved already, and cannot fail. */
	for (int i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length)
			dev->ops->ll2_set_fragment_of_tx_packet(dev->rdma_ctx, gsi->handle,
								sge->addr, sge->length);
	}

	trace_qedr_qp1_send(dev, &dgram);
	gsi->psn++;
	return 0;
}

static int qedr_gsi_send_one(struct qedr_gsi *gsi, const struct ib_send_wr *wr)
{
	struct qedr_gsi_request *req;
	int err;

	if (gsi->mode == QEDR_GSI_CLOSED)
		return -EINVAL;
	req = qedr_gsi_next_request(&gsi->sq, wr->wr_id, IB_WC_SEND);
	if (!req)
		return -ENOMEM;

	/* Anything can be flushed: a drain posts an RDMA write. */
	if (gsi->mode == QEDR_GSI_LIVE) {
		if (READ_ONCE(gsi->qp->state) != IB_QPS_RTS ||
		    wr->opcode != IB_WR_SEND || wr->send_flags & IB_SEND_INLINE ||
		    (u32)wr->num_sge > gsi->cap.max_send_sge)
			return -EINVAL;
		err = qedr_gsi_transmit(gsi, req, wr);
		if (err)
			return err;
	}

	req->signaled = gsi->signal_all || wr->send_flags & IB_SEND_SIGNALED;
	list_move_tail(&req->link, &gsi->sq.posted);
	return 0;
}

int qedr_gsi_post_send(struct qedr_qp *qp, const struct ib_send_wr *wr,
		       const struct ib_send_wr **bad_wr)
{
	struct qedr_gsi *gsi = to_qedr_dev(qp->ibqp.device)->gsi;
	unsigned long flags;
	bool flushed;
	int err = 0;

	spin_lock_irqsave(&gsi->lock, flags);
	for (; wr; wr = wr->next) {
		err = qedr_gsi_send_one(gsi, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	flushed = qedr_gsi_flush_if_due(&gsi->sq);
	spin_unlock_irqrestore(&gsi->lock, flags);

	if (flushed)
		qedr_cq_kick(gsi->sq.cq, &gsi->sq.source);
	return err;
}

static int qedr_gsi_lend_buffer(struct qedr_gsi *gsi, struct qedr_gsi_request *req)
{
	struct qedr_dev *dev = gsi->dev;

	lockdep_assert_held(&gsi->lock);
	if (dev->ops->ll2_post_rx_buffer(dev->rdma_ctx, gsi->handle,
					 req->buffer.bus, req->length, req, true))
		return -EIO;
	return 0;
}

static int qedr_gsi_recv_one(struct qedr_gsi *gsi, const struct ib_recv_wr *wr)
{
	struct qedr_gsi_request *req;
	int err;

	if (gsi->mode == QEDR_GSI_CLOSED)
		return -EINVAL;
	req = qedr_gsi_next_request(&gsi->rq, wr->wr_id, IB_WC_RECV);
	if (!req)
		return -ENOMEM;

	if (gsi->mode == QEDR_GSI_LIVE) {
		if (wr->num_sge != 1 || wr->sg_list->length < IB_GRH_BYTES)
			return -EINVAL;
		req->buffer.bus = wr->sg_list->addr;
		req->length = min_t(u32, wr->sg_list->length, U16_MAX);
		err = qedr_gsi_lend_buffer(gsi, req);
		if (err)
			return err;
	}

	list_move_tail(&req->link, &gsi->rq.posted);
	return 0;
}

int qedr_gsi_post_recv(struct qedr_qp *qp, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr)
{
	struct qedr_gsi *gsi = to_qedr_dev(qp->ibqp.device)->gsi;
	unsigned long flags;
	bool flushed;
	int err = 0;

	spin_lock_irqsave(&gsi->lock, flags);
	for (; wr; wr = wr->next) {
		err = qedr_gsi_recv_one(gsi, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	flushed = qedr_gsi_flush_if_due(&gsi->rq);
	spin_unlock_irqrestore(&gsi->lock, flags);

	if (flushed)
		qedr_cq_kick(gsi->rq.cq, &gsi->rq.source);
	return err;
}

/* Called from qed's tasklet. Firmware reports no send errors. */
static void qedr_gsi_sent(void *context, u8 handle, void *cookie,
			  dma_addr_t header, bool last_fragment, bool last_packet)
{
	struct qedr_gsi_request *req = cookie;
	struct qedr_gsi *gsi = context;

	scoped_guard(spinlock_irqsave, &gsi->lock) {
		if (gsi->mode != QEDR_GSI_LIVE)
			return;

		gsi->counters.tx_pkts++;
		if (!req->signaled) {
			list_move(&req->link, &gsi->sq.free);
			return;
		}
		list_move_tail(&req->link, &gsi->sq.done);
	}
	qedr_cq_kick(gsi->sq.cq, &gsi->sq.source);
}

/*
 * The MAD layer never replaces a buffer that completes with an error, so a
 * peer could use them all up. A bad packet is dropped instead, and its buffer
 * goes to the back of the queue, into the place that it has just vacated.
 */
static void qedr_gsi_drop(struct qedr_gsi *gsi, struct qedr_gsi_request *req)
{
	list_move_tail(&req->link, &gsi->rq.posted);
	if (qedr_gsi_lend_buffer(gsi, req))
		ibdev_err_ratelimited(&gsi->dev->ibdev, "QP1 lost a receive buffer\n");
}

/* Called from qed's tasklet. */
static void qedr_gsi_received(void *context, struct qed_ll2_comp_rx_data *rx)
{
	struct qedr_gsi_request *req = rx->cookie;
	struct qedr_gsi *gsi = context;

	scoped_guard(spinlock_irqsave, &gsi->lock) {
		if (gsi->mode != QEDR_GSI_LIVE)
			return;

		/* The MAD layer would take a short one for whole, and act on it. */
		if (rx->u.data_length_error ||
		    rx->length.data_length < IB_MGMT_MAD_SIZE) {
			gsi->counters.rx_length_errors++;
			qedr_gsi_drop(gsi, req);
			return;
		}
		/* Buffers may be posted in INIT, but nothing is received. */
		if (READ_ONCE(gsi->qp->state) < IB_QPS_RTR) {
			qedr_gsi_drop(gsi, req);
			return;
		}

		qedr_gsi_hdr_to_wc(rx, req->length, &req->wc);
		trace_qedr_qp1_recv(gsi->dev, &req->wc);
		gsi->counters.rx_pkts++;
		list_move_tail(&req->link, &gsi->rq.done);
	}
	qedr_cq_kick(gsi->rq.cq, &gsi->rq.source);
}

/*
 * qed insists on a way to return what is outstanding when a connection ends.
 * We flush from our own lists, which also works when it cannot be ended.
 */
static void qedr_gsi_send_returned(void *context, u8 handle, void *cookie,
				   dma_addr_t header, bool last_fragment,
				   bool last_packet)
{
}

static void qedr_gsi_recv_returned(void *context, u8 handle, void *cookie,
				   dma_addr_t buffer, bool last_packet)
{
}

static struct qed_ll2_cbs qedr_gsi_queues_callbacks(struct qedr_gsi *gsi)
{
	return (struct qed_ll2_cbs){
		.cookie = gsi,
		.tx_comp_cb = qedr_gsi_sent,
		.rx_comp_cb = qedr_gsi_received,
		.tx_release_cb = qedr_gsi_send_returned,
		.rx_release_cb = qedr_gsi_recv_returned,
	};
}

static void qedr_gsi_queue_apply_mode(struct qedr_gsi_queue *queue)
{
	bool flushed;

	spin_lock_irq(&queue->gsi->lock);
	flushed = qedr_gsi_flush_if_due(queue);
	if (queue->gsi->mode == QEDR_GSI_CLOSED) {
		list_splice_init(&queue->posted, &queue->free);
		list_splice_init(&queue->done, &queue->free);
	}
	spin_unlock_irq(&queue->gsi->lock);

	if (flushed)
		qedr_cq_kick(queue->cq, &queue->source);
}

/* Closing discards what is outstanding, and flushing completes it. */
static void qedr_gsi_queues_set_mode(struct qedr_gsi *gsi, enum qedr_gsi_mode mode)
{
	lockdep_assert_held(&gsi->mutex);
	scoped_guard(spinlock_irq, &gsi->lock)
		gsi->mode = mode;

	qedr_gsi_queue_apply_mode(&gsi->sq);
	qedr_gsi_queue_apply_mode(&gsi->rq);
}

static int qedr_gsi_queue_alloc(struct qedr_gsi *gsi, struct qedr_gsi_queue *queue,
				struct qedr_cq *cq, u32 depth)
{
	queue->requests = kvzalloc_objs(*queue->requests, depth);
	if (!queue->requests)
		return -ENOMEM;

	queue->gsi = gsi;
	queue->cq = cq;
	queue->source.ready = qedr_gsi_ready;
	queue->source.poll = qedr_gsi_poll;
	INIT_LIST_HEAD(&queue->source.link);
	INIT_LIST_HEAD(&queue->free);
	INIT_LIST_HEAD(&queue->posted);
	INIT_LIST_HEAD(&queue->done);
	for (u32 i = 0; i < depth; i++)
		list_add_tail(&queue->requests[i].link, &queue->free);
	return 0;
}

static void qedr_gsi_queue_free(struct qedr_gsi_queue *queue)
{
	qedr_cq_forget(queue->cq, &queue->source);
	kvfree(queue->requests);
}

static int qedr_gsi_queues_alloc(struct qedr_gsi *gsi, struct qedr_cq *send_cq,
				 struct qedr_cq *recv_cq)
{
	u32 sends = gsi->cap.max_send_wr;
	int err;

	lockdep_assert_held(&gsi->mutex);
	err = qedr_gsi_queue_alloc(gsi, &gsi->sq, send_cq, sends);
	if (err)
		return err;
	err = qedr_gsi_queue_alloc(gsi, &gsi->rq, recv_cq, gsi->cap.max_recv_wr);
	if (err)
		goto err_free_sq;
	err = qedr_mem_alloc(gsi->dev, &gsi->headers,
			     PAGE_ALIGN(sends * QEDR_GSI_HEADER_SLOT));
	if (err)
		goto err_free_rq;

	for (u32 i = 0; i < sends; i++) {
		size_t at = i * QEDR_GSI_HEADER_SLOT;
		const struct qedr_dma *page = &gsi->headers.pages[at / PAGE_SIZE];

		gsi->sq.requests[i].buffer = (struct qedr_dma){
			.cpu = page->cpu + offset_in_page(at),
			.bus = page->bus + offset_in_page(at),
		};
	}
	return 0;

err_free_rq:
	qedr_gsi_queue_free(&gsi->rq);
err_free_sq:
	qedr_gsi_queue_free(&gsi->sq);
	return err;
}

static void qedr_gsi_queues_free(struct qedr_gsi *gsi)
{
	qedr_mem_release(gsi->dev, &gsi->headers, gsi->fw_owned);
	qedr_gsi_queue_free(&gsi->rq);
	qedr_gsi_queue_free(&gsi->sq);
}

/* Firmware's counters are never cleared, so only their growth is ours. */
static void qedr_gsi_sample(struct qedr_gsi *gsi, bool count)
{
	const struct qed_ll2_stats *seen = &gsi->ll2_seen;
	struct qedr_gsi_counters *total = &gsi->counters;
	struct qedr_dev *dev = gsi->dev;
	struct qed_ll2_stats now;

	lockdep_assert_held(&gsi->mutex);
	if (dev->ops->ll2_get_stats(dev->rdma_ctx, gsi->handle, &now))
		return;

	guard(spinlock_irq)(&gsi->lock);
	if (count) {
		total->rx_no_buffer += now.no_buff_discard - seen->no_buff_discard;
		total->rx_length_errors +=
			now.packet_too_big_discard - seen->packet_too_big_discard +
			now.gsi_invalid_pkt_length - seen->gsi_invalid_pkt_length;
		total->rx_header_errors +=
			now.gsi_invalid_hdr - seen->gsi_invalid_hdr +
			now.gsi_unsupported_pkt_typ - seen->gsi_unsupported_pkt_typ;
		total->rx_icrc_errors += now.gsi_crcchksm_error - seen->gsi_crcchksm_error;
	}
	gsi->ll2_seen = now;
}

void qedr_gsi_read_counters(struct qedr_dev *dev,
			    struct qedr_gsi_counters *counters)
{
	struct qedr_gsi *gsi = dev->gsi;

	guard(mutex)(&gsi->mutex);
	if (gsi->mode == QEDR_GSI_LIVE)
		qedr_gsi_sample(gsi, true);

	guard(spinlock_irq)(&gsi->lock);
	*counters = gsi->counters;
}

static int qedr_gsi_terminate(struct qedr_gsi *gsi)
{
	struct qedr_dev *dev = gsi->dev;
	struct qedr_cmd cmd = qedr_cmd_begin_final(dev, "ll2_terminate");

	cmd.err = dev->ops->ll2_terminate_connection(dev->rdma_ctx, gsi->handle);
	return qedr_cmd_end(&cmd);
}

static void qedr_gsi_disconnect(struct qedr_gsi *gsi)
{
	struct qedr_dev *dev = gsi->dev;
	int err;

	lockdep_assert_held(&gsi->mutex);
	if (!gsi->connected)
		return;
	gsi->connected = false;

	err = qedr_gsi_terminate(gsi);
	if (err) {
		/*
		 * qed gives up at the first direction that fails and skips it
		 * the next time. Receiving, which writes to memory, is second.
		 */
		qedr_gsi_terminate(gsi);
		ibdev_err(&dev->ibdev, "cannot stop QP1: %pe\n", ERR_PTR(err));
		gsi->fw_owned = true;
	}

	/* In recovery qed has not waited for its tasklet, which calls us. */
	synchronize_rcu();
	if (!gsi->fw_owned)
		dev->ops->ll2_release_connection(dev->rdma_ctx, gsi->handle);
}

static int qedr_gsi_establish(struct qedr_gsi *gsi)
{
	struct qed_ll2_cbs callbacks = qedr_gsi_queues_callbacks(gsi);
	u8 fragments = 1 + gsi->cap.max_send_sge;
	struct qed_ll2_acquire_data request = {
		.input = {
			.conn_type = QED_LL2_TYPE_ROCE,
			.gsi_enable = true,
			/* Not the netdev's: this one cannot change later. */
			.mtu = ETH_DATA_LEN,
			.rx_num_desc = gsi->cap.max_recv_wr,
			.rx_drop_ttl0_flg = true,
			.ai_err_packet_too_big = QED_LL2_DROP_PACKET,
			.ai_err_no_buf = QED_LL2_DROP_PACKET,
			.tx_num_desc = gsi->cap.max_send_wr * fragments,
			.tx_max_bds_per_packet = fragments,
			.tx_dest = QED_LL2_TX_DEST_NW,
		},
		.cbs = &callbacks,
		.p_connection_handle = &gsi->handle,
	};
	struct qedr_dev *dev = gsi->dev;
	int err;

	/* Here -EBUSY means that all connections are taken, not a time-out. */
	err = dev->ops->ll2_acquire_connection(dev->rdma_ctx, &request);
	if (err)
		return err == -EBUSY ? -ENOSPC : err;

	/*
	 * After -EAGAIN qed has not set up what terminating would walk. After
	 * any other error, firmware may have started a direction.
	 */
	err = dev->ops->ll2_establish_connection(dev->rdma_ctx, gsi->handle);
	if (err == -EAGAIN)
		dev->ops->ll2_release_connection(dev->rdma_ctx, gsi->handle);
	else
		gsi->connected = true;
	return err;
}

static int qedr_gsi_start(struct qedr_gsi *gsi)
{
	struct qedr_cmd cmd;
	int err;

	lockdep_assert_held(&gsi->mutex);
	if (qedr_is_aborted(gsi->dev) || gsi->fw_owned || gsi->connected)
		return -EIO;

	cmd = qedr_cmd_begin(gsi->dev, "ll2_establish");
	if (!cmd.err)
		cmd.err = qedr_gsi_establish(gsi);
	err = qedr_cmd_end(&cmd);
	if (err) {
		qedr_gsi_disconnect(gsi);
		return err;
	}

	qedr_gsi_sample(gsi, false);
	qedr_gsi_queues_set_mode(gsi, QEDR_GSI_LIVE);
	return 0;
}

/*
 * A buffer goes back to its owner only after firmware has let go of it. On a
 * dead device that could take long, and waits until the QP is destroyed.
 */
static void qedr_gsi_stop(struct qedr_gsi *gsi, enum qedr_gsi_mode mode)
{
	if (gsi->mode == QEDR_GSI_LIVE)
		qedr_gsi_queues_set_mode(gsi, QEDR_GSI_STOPPING);
	if (!qedr_is_dead(gsi->dev))
		qedr_gsi_disconnect(gsi);
	qedr_gsi_queues_set_mode(gsi, mode);
}

/* An abort stops the queues without the QP's mutex. */
static void qedr_gsi_follow_abort(struct qedr_gsi *gsi)
{
	lockdep_assert_held(&gsi->qp->mutex);
	lockdep_assert_held(&gsi->mutex);
	if (gsi->mode == QEDR_GSI_FLUSHING)
		qedr_qp_set_state(gsi->qp, IB_QPS_ERR);
}

/* qedr_attr_check() has accepted @attr. */
int qedr_gsi_modify_qp(struct qedr_qp *qp, struct ib_qp_attr *attr, int mask)
{
	struct qedr_gsi *gsi = to_qedr_dev(qp->ibqp.device)->gsi;
	enum ib_qp_state next;
	int err;

	guard(mutex)(&qp->mutex);
	guard(mutex)(&gsi->mutex);
	qedr_gsi_follow_abort(gsi);
	next = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	if (next == IB_QPS_SQD)
		return -EOPNOTSUPP;
	if (!ib_modify_qp_is_ok(qp->state, next, IB_QPT_GSI, mask) ||
	    (mask & IB_QP_CUR_STATE && attr->cur_qp_state != qp->state))
		return -EINVAL;

	if (next == IB_QPS_RESET || next == IB_QPS_ERR) {
		qedr_gsi_stop(gsi, next == IB_QPS_ERR ? QEDR_GSI_FLUSHING : QEDR_GSI_CLOSED);
		qedr_qp_set_state(qp, next);
		return 0;
	}
	if (qp->state == IB_QPS_RESET) {
		err = qedr_gsi_start(gsi);
		if (err)
			return err;
	}

	guard(spinlock_irq)(&gsi->lock);
	if (mask & IB_QP_QKEY)
		gsi->qkey = attr->qkey;
	if (mask & IB_QP_SQ_PSN)
		gsi->psn = attr->sq_psn;
	qedr_qp_set_state(qp, next);
	return 0;
}

int qedr_gsi_query_qp(struct qedr_qp *qp, struct ib_qp_attr *attr,
		      struct ib_qp_init_attr *init)
{
	struct qedr_gsi *gsi = to_qedr_dev(qp->ibqp.device)->gsi;

	guard(mutex)(&qp->mutex);
	guard(mutex)(&gsi->mutex);
	qedr_gsi_follow_abort(gsi);
	init->cap = gsi->cap;
	init->sq_sig_type = gsi->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR;

	guard(spinlock_irq)(&gsi->lock);
	*attr = (struct ib_qp_attr){
		.qp_state = qp->state,
		.cur_qp_state = qp->state,
		.path_mtu = ib_mtu_int_to_enum(QEDR_GSI_MAX_PAYLOAD),
		.qkey = gsi->qkey,
		.sq_psn = gsi->psn & QEDR_GSI_PSN_MASK,
		.cap = gsi->cap,
		.port_num = QEDR_PORT,
	};
	return 0;
}

int qedr_gsi_create_qp(struct qedr_qp *qp, struct ib_qp_init_attr *init)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	struct ib_qp_cap *cap = &init->cap;
	struct qedr_gsi *gsi = dev->gsi;
	int err;

	if (init->create_flags || init->srq)
		return -EOPNOTSUPP;
	err = qedr_check_range(&dev->ibdev, "ib_core.send_queue_size", cap->max_send_wr,
			       1, QEDR_GSI_MAX_DEPTH) ?:
	      qedr_check_range(&dev->ibdev, "ib_core.recv_queue_size", cap->max_recv_wr,
			       1, QEDR_GSI_MAX_DEPTH);
	if (err)
		return err;
	if (cap->max_send_sge > dev->limits.sge || cap->max_recv_sge > 1 ||
	    cap->max_inline_data)
		return -EINVAL;

	guard(mutex)(&gsi->mutex);
	if (gsi->qp)
		return -EBUSY;

	cap->max_recv_sge = 1;
	gsi->cap = *cap;
	gsi->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	err = qedr_gsi_queues_alloc(gsi, to_qedr_cq(init->send_cq),
				    to_qedr_cq(init->recv_cq));
	if (err)
		return err;

	qp->ibqp.qp_num = 1;
	gsi->qp = qp;
	return 0;
}

void qedr_gsi_destroy_qp(struct qedr_qp *qp)
{
	struct qedr_gsi *gsi = to_qedr_dev(qp->ibqp.device)->gsi;

	guard(mutex)(&qp->mutex);
	guard(mutex)(&gsi->mutex);
	qedr_gsi_follow_abort(gsi);
	qedr_gsi_queues_set_mode(gsi, QEDR_GSI_CLOSED);
	qedr_gsi_disconnect(gsi);
	qedr_gsi_queues_free(gsi);
	gsi->qp = NULL;
}

/* The MAD layer cannot close until each of its sends has completed. */
void qedr_gsi_abort(struct qedr_dev *dev)
{
	struct qedr_gsi *gsi = dev->gsi;

	guard(mutex)(&gsi->mutex);
	if (gsi->mode == QEDR_GSI_LIVE)
		qedr_gsi_stop(gsi, QEDR_GSI_FLUSHING);
}

/* On a port that functions share, a filter steers RoCE frames to this one. */
static void qedr_gsi_remove_filter(struct qedr_gsi *gsi)
{
	if (!is_zero_ether_addr(gsi->mac))
		gsi->dev->ops->ll2_set_mac_filter(gsi->dev->cdev, gsi->mac, NULL);
	eth_zero_addr(gsi->mac);
}

static int qedr_gsi_add_filter(struct qedr_gsi *gsi)
{
	struct qedr_dev *dev = gsi->dev;
	struct qedr_cmd cmd = qedr_cmd_begin_local(dev, "ll2_set_mac_filter");

	ether_addr_copy(gsi->mac, dev->mac);
	/* Only registers are written, so no error here means a dead device. */
	if (!cmd.err && dev->ops->ll2_set_mac_filter(dev->cdev, NULL, gsi->mac))
		cmd.err = -ENOSPC;
	if (cmd.err)
		eth_zero_addr(gsi->mac);
	return qedr_cmd_end(&cmd);
}

void qedr_gsi_mac_changed(struct qedr_dev *dev)
{
	struct qedr_gsi *gsi = dev->gsi;
	int err;

	guard(mutex)(&gsi->mutex);
	qedr_gsi_remove_filter(gsi);
	err = qedr_gsi_add_filter(gsi);
	if (err)
		ibdev_err(&dev->ibdev, "cannot receive on the new MAC address: %pe\n",
			  ERR_PTR(err));
}

int qedr_gsi_init(struct qedr_dev *dev)
{
	struct qedr_gsi *gsi = kzalloc_obj(*gsi);
	int err;

	if (!gsi)
		return -ENOMEM;

	gsi->dev = dev;
	mutex_init(&gsi->mutex);
	spin_lock_init(&gsi->lock);
	err = qedr_gsi_add_filter(gsi);
	if (err) {
		kfree(gsi);
		return err;
	}
	dev->gsi = gsi;
	return 0;
}

void qedr_gsi_cleanup(struct qedr_dev *dev)
{
	struct qedr_gsi *gsi = dev->gsi;

	qedr_gsi_remove_filter(gsi);
	dev->gsi = NULL;

	/* qed passes @gsi to the callbacks of a connection that never ended. */
	if (!gsi->fw_owned)
		kfree(gsi);
}
