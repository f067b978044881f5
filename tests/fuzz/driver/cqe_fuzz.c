// SPDX-License-Identifier: GPL-2.0
/* Any CQE, anywhere in a kernel CQ's ring, while its queues come, go, fail and are reset. */
#include "rig.h"

/* Enough for the CQ to hash its members */
#define QPS		6
#define SRQ_DEPTH	8
#define BURST		16

/* The ledger's queues: two for each QP, and then the SRQs */
#define SENDS(slot)	(2 * (slot))
#define RECEIVES(slot)	(2 * (slot) + 1)
#define SHARED(xrc)	(2 * QPS + (xrc))

static struct ib_xrcd *xrcd;
static struct ib_cq *cq;
static struct ib_srq *srqs[2];	/* ordinary and XRC */
static struct ib_qp *qps[QPS];
/* Each slot's last QP is still named after it has gone. */
static u64 handles[QPS];
/* Steps mostly stay with one QP, or few CQEs would meet a request. */
static unsigned int last_slot;
static unsigned int unpolled;
static u32 written;

static void create_srq(bool xrc)
{
	struct ib_srq_init_attr init = {
		.srq_type = xrc ? IB_SRQT_XRC : IB_SRQT_BASIC,
		.attr = { .max_wr = SRQ_DEPTH, .max_sge = 1 },
		.ext = { .cq = cq, .xrc.xrcd = xrcd },
	};

	srqs[xrc] = rig_new_srq(&init);
	expect(!qedr_create_srq(srqs[xrc], &init, NULL));
}

static void forget(unsigned int slot)
{
	ledger_forget(SENDS(slot));
	ledger_forget(RECEIVES(slot));
}

static void move(unsigned int slot, enum ib_qp_state state)
{
	if (!rig_move(qps[slot], state) && state == IB_QPS_RESET)
		forget(slot);
}

/* No input is long enough to make a queue's counts wrap by posting. */
static void age(struct qedr_wq *wq, u32 count)
{
	wq->posted = count;
	wq->rung = count;
	wq->done = count;
}

static void create_qp(unsigned int slot)
{
	static const enum ib_qp_type types[] = {
		IB_QPT_RC, IB_QPT_RC, IB_QPT_RC, IB_QPT_XRC_INI, IB_QPT_XRC_TGT,
	};
	unsigned int kind = input_below(ARRAY_SIZE(types));
	struct ib_qp_init_attr init = {
		.qp_type = types[kind], .send_cq = cq, .recv_cq = cq, .xrcd = xrcd,
		.srq = kind == 1 ? srqs[0] : NULL, .sq_sig_type = IB_SIGNAL_REQ_WR,
	};
	struct qedr_qp *qp;

	init.cap.max_send_wr = input_below(2 * BURST);
	init.cap.max_recv_wr = input_below(2 * BURST);
	qps[slot] = rig_new_qp(&init);
	expect(!qedr_create_qp(qps[slot], &init, NULL));

	qp = to_qedr_qp(qps[slot]);
	handles[slot] = qp->xrcd ? qp->ibqp.qp_num : qp->handle;
	age(&qp->sq, input_near(0, 4));
	age(&qp->rq, input_near(0, 4));
	for (int state = IB_QPS_INIT; state <= IB_QPS_RTS; state++)
		expect(!rig_move(qps[slot], state));
}

static void destroy_qp(unsigned int slot)
{
	rig_destroy_qp(qps[slot]);
	qps[slot] = NULL;
	forget(slot);
}

static void post_sends(unsigned int slot)
{
	unsigned int count = input_below(BURST), silent = input_near(0, 2);
	const struct ib_send_wr *bad;

	for (; count--; silent >>= 1) {
		struct ib_send_wr wr = {
			.wr_id = ledger_id(SENDS(slot)), .opcode = IB_WR_SEND,
			.send_flags = silent & 1 ? 0 : IB_SEND_SIGNALED,
		};

		if (!qedr_post_send(qps[slot], &wr, &bad))
			ledger_post(SENDS(slot), wr.send_flags);
	}
}

/* To @srq, or without one to the QP in @slot */
static void post_receives(unsigned int slot, struct ib_srq *srq)
{
	unsigned int queue = srq ? SHARED(srq == srqs[1]) : RECEIVES(slot);
	struct ib_recv_wr wr = { .sg_list = &(struct ib_sge) {}, .num_sge = 1 };
	const struct ib_recv_wr *bad;

	for (unsigned int count = input_below(BURST); count--;) {
		wr.wr_id = ledger_id(queue);
		if (!(srq ? qedr_post_srq_recv(srq, &wr, &bad) :
			    qedr_post_recv(qps[slot], &wr, &bad)))
			ledger_post(queue, true);
	}
}

static void create_busy_qp(unsigned int slot)
{
	create_qp(slot);
	post_sends(slot);
	post_receives(slot, qps[slot]->srq);
}

static struct qedr_cqe *entry_at(u32 count, u8 *phase)
{
	const struct qedr_mem *mem = &to_qedr_cq(cq)->ring.mem;
	size_t bytes = mem->page_count * PAGE_SIZE, at = count * sizeof(struct qedr_cqe);

	*phase = !(at / bytes % 2);
	return mem->pages[at % bytes / PAGE_SIZE].cpu + at % PAGE_SIZE;
}

static void take(const struct ib_wc *wc)
{
	unsigned int queue = ledger_complete(wc->wr_id), slot = 0;

	while (slot < QPS && qps[slot] != wc->qp)
		slot++;
	expect(wc->qp && slot < QPS);
	expect(wc->status <= IB_WC_GENERAL_ERR);
	if (wc->opcode == IB_WC_SEND)
		expect(queue == SENDS(slot));
	else if (wc->qp->qp_type == IB_QPT_XRC_TGT)
		expect(queue == SHARED(true));
	else
		expect(queue == (wc->qp->srq ? SHARED(false) : RECEIVES(slot)));
}

/* Each field starts from what firmware might say next of the QP in @slot. */
static struct qedr_cqe read_cqe(unsigned int slot)
{
	struct qedr_qp *qp = qps[slot] ? to_qedr_qp(qps[slot]) : NULL;
	struct qedr_cqe cqe = { .flags = input_number(1) & ~QEDR_CQE_PHASE };
	unsigned int type = FIELD_GET(QEDR_CQE_TYPE, cqe.flags);
	struct qedr_srq *srq = to_qedr_srq(srqs[type == QEDR_CQE_XRC_SRQ]);

	cqe.status = input_below(2) ? input_near(input_below(16), 1) : 0;
	cqe.handle = cpu_to_le64(input_near(handles[slot], 8));
	cqe.length = cpu_to_le32(input_near(0, 4));
	if (type == QEDR_CQE_SQ) {
		cqe.sq_done = cpu_to_le16(input_near(qp ? qp->sq.done + 1 : 0, 2));
	} else if (type == QEDR_CQE_RQ) {
		cqe.rq_done = cpu_to_le16(input_near(qp ? qp->rq.done + 1 : 0, 2));
	} else {
		u64 tag = input_below(SRQ_DEPTH);

		tag |= (u64)srq->slots[tag].generation << 32;
		cqe.srq_tag = cpu_to_le64(input_near(tag, 8));
		cqe.xrc_srq = cpu_to_le16(input_near(srq->id, 2));
	}
	return cqe;
}

/* Goes round the ring as firmware does. After an overflow little is read, so that is rare. */
static void write_cqes(unsigned int slot)
{
	struct qedr_cqe cqe = read_cqe(slot), *entry;
	u8 count = input_near(1, 1), stride = input_below(4), phase;

	if (unpolled + count > cq->cqe && input_below(8)) {
		while (rig_poll(cq, BURST, take))
			;
		unpolled = 0;
	}
	for (unpolled += count; count--;) {
		entry = entry_at(written++, &phase);
		*entry = cqe;
		entry->flags |= phase;
		le16_add_cpu(&cqe.sq_done, stride);
	}
}

static void scribble(void)
{
	u8 phase;

	input_bytes(entry_at(to_qedr_cq(cq)->consumed + input_number(1), &phase),
		    sizeof(struct qedr_cqe));
}

static void step_on_qp(unsigned int slot)
{
	switch (input_below(8)) {
	case 0 ... 2:
		post_sends(slot);
		break;
	case 3 ... 5:
		post_receives(slot, NULL);
		break;
	case 6:
		move(slot, input_below(IB_QPS_ERR + 1));
		break;
	default:
		destroy_qp(slot);
	}
}

static void step(void)
{
	unsigned int slot = input_below(4) ? last_slot : input_below(QPS);

	last_slot = slot;
	switch (input_below(16)) {
	case 0 ... 3:
		if (qps[slot])
			step_on_qp(slot);
		else
			create_busy_qp(slot);
		break;
	case 4 ... 7:
		write_cqes(slot);
		break;
	case 8 ... 10:
		rig_poll(cq, input_below(BURST), take);
		break;
	case 11:
		post_receives(slot, srqs[slot % 2]);
		break;
	case 12:
		rig_destroy_srq(srqs[1]);
		ledger_forget(SHARED(true));
		create_srq(true);
		break;
	case 13:
		qedr_req_notify_cq(cq, input_below(8));
		break;
	case 14:
		kernel_run_work();
		break;
	default:
		scribble();
	}
}

/* Whatever firmware has said, a drain returns every request of a QP's own queues. */
static void drain(void)
{
	for (int slot = 0; slot < QPS; slot++)
		if (qps[slot])
			expect(!rig_move(qps[slot], IB_QPS_ERR));
	while (kernel_run_work() || rig_poll(cq, BURST, take))
		;
	for (int slot = 0; slot < QPS; slot++)
		expect(!ledger_owed(SENDS(slot)) && !ledger_owed(RECEIVES(slot)));
}

void fuzz(void)
{
	rig_open(false);
	rig.dev->qed_keeps_qp_ids = input_below(2);
	for (int queue = 0; queue <= SHARED(true); queue++)
		ledger_open(queue, queue < SHARED(false) ? IN_ORDER : ANY_ORDER);
	memset(handles, 0, sizeof(handles));
	last_slot = 0;
	unpolled = 0;
	written = 0;
	xrcd = rig_create_xrcd();
	cq = rig_create_cq(1);
	create_srq(false);
	create_srq(true);

	while (input_left())
		step();
	drain();

	for (int slot = 0; slot < QPS; slot++)
		destroy_qp(slot);
	rig_destroy_srq(srqs[0]);
	rig_destroy_srq(srqs[1]);
	rig_destroy_cq(cq);
	rig_destroy_xrcd(xrcd);
	rig_close();
}
