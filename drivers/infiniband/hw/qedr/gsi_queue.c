// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * QP1's data path: posting to qed's LL2 queue, and completing in software.
 *
 * All requests and header buffers exist from the creation of the QP, and
 * qed's rings have room for all of them. A post therefore allocates nothing,
 * and fails for lack of space only when the consumer exceeds its own depth.
 */

#include <linux/etherdevice.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>

#include "cq.h"
#include "gsi_hdr.h"
#include "gsi_queue.h"
#include "params.h"

#define CREATE_TRACE_POINTS
#include "gsi_trace.h"
#include "object.h"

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
	if (ether_addr_equal(dgram->dmac, dgram->smac) ||
	    ether_addr_equal(dgram->dmac, gsi->dev->ndev->dev_addr))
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

struct qed_ll2_cbs qedr_gsi_queues_callbacks(struct qedr_gsi *gsi)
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
void qedr_gsi_queues_set_mode(struct qedr_gsi *gsi, enum qedr_gsi_mode mode)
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

int qedr_gsi_queues_alloc(struct qedr_gsi *gsi, struct qedr_cq *send_cq,
			  struct qedr_cq *recv_cq)
{
	u32 sends = gsi->cap.max_send_wr;
	int err;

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

void qedr_gsi_queues_free(struct qedr_gsi *gsi)
{
	qedr_mem_release(gsi->dev, &gsi->headers, gsi->stuck);
	qedr_gsi_queue_free(&gsi->rq);
	qedr_gsi_queue_free(&gsi->sq);
}
