// SPDX-License-Identifier: GPL-2.0
/*
 * Any CQE, anywhere in the ring of a CQ of the provider's, polled in each of the
 * rig's ways. Meanwhile queues come, go, fail and are reset, and the CQ grows.
 */
#include "fuzz.h"
#include "qedr.h"
#include "rig.h"
#include "wq.h"

/* Enough for the CQ's tables to grow */
#define QPS		6
#define SRQ_DEPTH	8
#define BURST		16
#define CQE_BYTES	32
#define MAX_CQE		1024

#define SENDS(slot)	(2 * (slot))
#define RECEIVES(slot)	(2 * (slot) + 1)

/* Longer than any grace */
#define LONG_MS		200000

/*
 * An SRQ's wr_id travels in the CQE, so the provider cannot check it, and nor can
 * the ledger. These CQEs have this one.
 */
#define SHARED_ID	0

static struct ibv_srq *srqs[2];	/* on RoCE the second is XRC */
static unsigned int shared_owed;
static struct ibv_qp *qps[QPS];
/* Each slot's last QP is still named after it has gone. */
static uint64_t handles[QPS];
/* Steps mostly stay with one QP, or few CQEs would meet a request. */
static unsigned int last_slot;
static unsigned int unpolled;

/* Firmware says anything of the old ring, and starts anywhere on the new one. */
int ibv_cmd_resize_cq(struct ibv_cq *cq, int cqe, struct ibv_resize_cq *cmd, size_t cmd_size,
		      struct ib_uverbs_resize_cq_resp *resp, size_t resp_size)
{
	static const int errors[] = { 0, 0, 0, 0, 0, ENOMEM, EFAULT, ETIMEDOUT };
	const struct qedr_resize_cq_ureq *req = (void *)(cmd + 1);
	struct qedr_resize_cq_uresp *reply = (void *)(resp + 1);
	int err = errors[input_below(ARRAY_SIZE(errors))];
	struct fake_object *hw = fake_object(cq->handle);

	if (err || req->flags)
		return err;
	reply->produced = input_near(hw->written, 4);
	reply->consumed = input_near(hw->written, 4);
	hw->ring.base = (void *)(uintptr_t)req->addr;
	hw->ring.bytes = req->len;
	hw->written = input_near(input_below(2) ? hw->written : 0, 2);
	return 0;
}

static void forget(unsigned int slot)
{
	ledger_forget(SENDS(slot));
	ledger_forget(RECEIVES(slot));
}

/* As the kernel would, this allows only the next state, RESET and ERR. */
static void move(unsigned int slot, enum ibv_qp_state state)
{
	bool next = state == rig_hw(qps[slot])->state + 1 && state <= IBV_QPS_RTS;

	if (next || state == IBV_QPS_RESET || state == IBV_QPS_ERR)
		expect(!fake_move(qps[slot], state));
	if (state == IBV_QPS_RESET)
		forget(slot);
}

/* No input is long enough to make a queue's counts wrap by posting. */
static void age(struct qedr_wq *wq, uint32_t count)
{
	if (!wq->depth)
		return;
	qedr_store(&wq->posted, count);
	qedr_store(&wq->done, count);
}

static void create_qp(unsigned int slot)
{
	struct ibv_qp_init_attr init = { .srq = input_below(2) ? srqs[0] : NULL };

	init.cap.max_send_wr = 1 + input_below(2 * BURST);
	init.cap.max_recv_wr = 1 + input_below(2 * BURST);
	init.cap.max_send_sge = 1;
	init.cap.max_recv_sge = 1;
	qps[slot] = rig_connected(init);
	handles[slot] = rig_hw(qps[slot])->handle;
	age(&to_qedr_qp(qps[slot])->sq.wq, input_near(0, 4));
	age(&to_qedr_qp(qps[slot])->rq, input_near(0, 4));
}

static void post_sends(unsigned int slot)
{
	unsigned int count = input_below(BURST), silent = input_near(0, 2);

	for (; count--; silent >>= 1) {
		unsigned int flags = silent & 1 ? 0 : IBV_SEND_SIGNALED;

		if (!rig_send(qps[slot], ledger_id(SENDS(slot)), flags))
			ledger_post(SENDS(slot), flags);
	}
}

static void post_receives(unsigned int slot)
{
	for (unsigned int count = input_below(BURST); count--;)
		if (!rig_recv(qps[slot], ledger_id(RECEIVES(slot))))
			ledger_post(RECEIVES(slot), true);
}

static void post_shared(struct ibv_srq *srq)
{
	for (unsigned int count = input_below(BURST); count--;)
		shared_owed += !rig_srq_recv(srq, SHARED_ID);
}

static void create_busy_qp(unsigned int slot)
{
	create_qp(slot);
	post_sends(slot);
	post_receives(slot);
}

static void take(const struct ibv_wc *wc)
{
	unsigned int queue;

	expect(wc->status <= IBV_WC_GENERAL_ERR);
	if (wc->wr_id == SHARED_ID) {
		expect(shared_owed && wc->opcode & IBV_WC_RECV);
		shared_owed--;
		return;
	}
	queue = ledger_complete(wc->wr_id);
	expect(wc->qp_num == qps[queue / 2]->qp_num);
	expect(queue == (wc->opcode & IBV_WC_RECV ? RECEIVES(queue / 2) : SENDS(queue / 2)));
}

static int poll_cq(int budget)
{
	/* On the heap, for ASan to see a completion too many */
	struct ibv_wc *wc = malloc(budget * sizeof(*wc));
	int count = rig_poll_cq(rig.cq, budget, wc);

	expect(count >= 0 && count <= budget);
	for (int i = 0; i < count; i++)
		take(&wc[i]);
	free(wc);
	return count;
}

/* Each field starts from what firmware might say next of the QP in @slot. */
static struct fake_cqe read_cqe(unsigned int slot)
{
	struct qedr_qp *qp = qps[slot] ? to_qedr_qp(qps[slot]) : NULL;
	struct fake_cqe cqe = { .flags = input_number(1) & ~QEDR_CQE_PHASE };

	cqe.status = input_below(2) ? input_near(input_below(16), 1) : 0;
	cqe.handle = input_near(handles[slot], 8);
	cqe.length = input_near(0, 4);
	if ((cqe.flags & QEDR_CQE_TYPE) == FAKE_CQE_SQ)
		cqe.index_or_tag = input_near(qp ? qedr_load(&qp->sq.wq.done) + 1 : 0, 2);
	else if ((cqe.flags & QEDR_CQE_TYPE) == FAKE_CQE_RQ)
		cqe.rq_index_or_srq = input_near(qp ? qedr_load(&qp->rq.done) + 1 : 0, 2);
	else
		cqe.rq_index_or_srq = input_near(srqs[1]->handle, 2);
	return cqe;
}

/* Goes round the ring as firmware does. After an overflow little is read, so that is rare. */
static void write_cqes(unsigned int slot)
{
	struct fake_cqe cqe = read_cqe(slot);
	uint8_t count = input_near(1, 1), stride = input_below(4);

	if (unpolled + count > rig.cq->cqe && input_below(8)) {
		while (poll_cq(BURST))
			;
		unpolled = 0;
	}
	for (unpolled += count; count--;) {
		fake_write_cqe(rig.cq, &cqe);
		if ((cqe.flags & QEDR_CQE_TYPE) == FAKE_CQE_SQ)
			cqe.index_or_tag += stride;
	}
}

static void scribble(void)
{
	const struct fake_object *hw = fake_object(rig.cq->handle);
	size_t index = hw->written + (int8_t)input_number(1);
	struct qedr_cqe *cqe = (void *)(hw->ring.base + index * CQE_BYTES % hw->ring.bytes);

	input_bytes(cqe, CQE_BYTES);
	if ((le16toh(cqe->info) & QEDR_CQE_TYPE) >= FAKE_CQE_SRQ)
		cqe->srq_tag = SHARED_ID;
}

/* A ring is mapped, so ASan would not see the cursor leave it. */
static void check_cursor(void)
{
	struct qedr_cq *cq = to_qedr_cq(rig.cq);
	const struct qedr_cqe *next = (void *)(qedr_load(&cq->cursor) & ~(uintptr_t)QEDR_CQE_PHASE);

	if (cq->handover.active)
		expect(next == cq->last);
	else
		expect(next >= cq->ring && next <= cq->last && cq->last < cq->ring + cq->entries);
}

static void step_on_qp(unsigned int slot)
{
	switch (input_below(8)) {
	case 0 ... 2:
		post_sends(slot);
		break;
	case 3 ... 5:
		post_receives(slot);
		break;
	case 6:
		move(slot, input_below(IBV_QPS_ERR + 1));
		break;
	default:
		rig_destroy(qps[slot]);
		qps[slot] = NULL;
		forget(slot);
	}
}

static void step_on_cq(void)
{
	switch (input_below(8)) {
	case 0 ... 2:
		if (rig.cq->cqe < MAX_CQE)
			fake.ops.resize_cq(rig.cq, rig.cq->cqe + input_near(1, 1));
		break;
	case 3:
		ibv_req_notify_cq(rig.cq, input_below(2));
		break;
	case 4:
		fake.ops.cq_event(rig.cq);
		break;
	case 5:
		rig.now_ms += input_number(1) << input_below(12);
		break;
	case 6:
		rig_destroy(srqs[1]);
		srqs[1] = rig_new_srq(SRQ_DEPTH, 1, !fake.config.iwarp);
		break;
	default:
		qedr_context_lost(to_qedr_context(rig.context));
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
		poll_cq(input_below(BURST));
		break;
	case 11:
		post_shared(srqs[slot % 2]);
		break;
	case 12 ... 14:
		step_on_cq();
		break;
	default:
		scribble();
	}
	check_cursor();
}

static unsigned int owed(void)
{
	unsigned int total = 0;

	for (int slot = 0; slot < QPS; slot++)
		total += ledger_owed(SENDS(slot)) + ledger_owed(RECEIVES(slot));
	return total;
}

/* Whatever firmware has said, a drain returns every request of a QP's own queues. */
static void drain(void)
{
	for (int slot = 0; slot < QPS; slot++)
		if (qps[slot])
			move(slot, IBV_QPS_ERR);

	/* A poll that only passes over bad entries returns nothing, and is not the end. */
	for (int round = 0; round < 4; round++) {
		rig.now_ms += LONG_MS;
		while (poll_cq(BURST))
			check_cursor();
	}
	expect(!owed());
}

void fuzz(void)
{
	struct fake_config config = { .extensions = ALL_EXTENSIONS | QEDR_EXT_RESIZE_CQ };

	rig.way = input_below(RIG_WAYS);
	config.iwarp = input_below(2);
	/* Mapping them would take most of the time. */
	config.no_records = true;
	rig_open(config);
	for (int queue = 0; queue < 2 * QPS; queue++)
		ledger_open(queue, IN_ORDER);
	memset(qps, 0, sizeof(qps));
	memset(handles, 0, sizeof(handles));
	last_slot = 0;
	unpolled = 0;
	shared_owed = 0;
	srqs[0] = rig_new_srq(SRQ_DEPTH, 1, false);
	srqs[1] = rig_new_srq(SRQ_DEPTH, 1, !fake.config.iwarp);

	while (input_left())
		step();
	drain();
	rig_close(NULL);
}
