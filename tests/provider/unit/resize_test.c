// SPDX-License-Identifier: GPL-2.0
/* Resizing a CQ, under each reading of firmware's hand-over and with entries at each moment. */
#include <stdio.h>
#include <sys/mman.h>

#include "cpu.h"
#include "locks.h"
#include "qedr.h"
#include "rig.h"

enum reading {
	INDEX_CONTINUES = 1 << 0,
	COUNT_CONTINUES = 1 << 1,
	REPLIES_INDICES = 1 << 2,
	READINGS = 1 << 3,
};

static struct firmware {
	unsigned int reading;
	uint32_t produced, consumed;
	unsigned int moves, events;
	unsigned int entries_in_move;	/* that are written just before each */
	int errors[4];			/* of each command in turn */
	unsigned int commands;
	int asked_for;
} firmware;

static struct ibv_qp *qp;
static uint64_t written, taken;

static uint32_t ring_entries(void)
{
	return fake_object(rig.cq->handle)->ring.bytes / 32;
}

/* Takes the CQ's doorbells since the last call, and returns their arm flags. */
static uint32_t take_doorbells(void)
{
	uint32_t arm = 0;

	for (const char *at = bus_take(); (at = strstr(at, "260=")); at++) {
		uint64_t value = strtoull(at + 4, NULL, 16);

		assert_in_range((uint32_t)(value >> 32) - firmware.consumed, 0,
				firmware.produced - firmware.consumed);
		firmware.consumed = value >> 32;
		arm |= value & (QEDR_DB_CQ_ARM_ANY | QEDR_DB_CQ_ARM_SOLICITED);
	}
	return arm;
}

static void write_entry(struct ibv_qp *receiver)
{
	assert_in_range(firmware.produced++ - firmware.consumed, 0, ring_entries() - 2);
	rig_finish_recv(receiver, 0, 0);
}

static void complete(unsigned int count)
{
	while (count--) {
		assert_int_equal(rig_recv(qp, written++), 0);
		take_doorbells();
		write_entry(qp);
	}
}

int ibv_cmd_resize_cq(struct ibv_cq *ibcq, int cqe, struct ibv_resize_cq *cmd, size_t cmd_size,
		      struct ib_uverbs_resize_cq_resp *resp, size_t resp_size)
{
	const struct qedr_resize_cq_ureq *req = (void *)(cmd + 1);
	struct qedr_resize_cq_uresp *reply = (void *)(resp + 1);
	struct fake_object *cq = fake_object(ibcq->handle);
	uint32_t entries = ring_entries();

	firmware.asked_for = cqe;
	if (!(fake.config.extensions & QEDR_EXT_RESIZE_CQ))
		return EOPNOTSUPP;
	assert_ptr_equal(ibcq->context, rig.context);
	if (req->flags) {
		assert_int_equal(req->flags, QEDR_RESIZE_CQ_ONLY_NOTIFY);
		firmware.events++;
		return fake_command();
	}
	assert_int_equal(cqe, req->len / 32 - 1);
	/* A replay now could not know which ring's count it gives. */
	assert_int_equal(fake_record(rig.context, &cq->ring), 0);
	take_doorbells();
	complete(firmware.entries_in_move);
	if (firmware.commands++ < ARRAY_SIZE(firmware.errors) &&
	    firmware.errors[firmware.commands - 1])
		return firmware.errors[firmware.commands - 1];

	*reply = (struct qedr_resize_cq_uresp) { firmware.consumed, firmware.produced };
	if (firmware.reading & REPLIES_INDICES) {
		reply->produced = cq->written % entries;
		reply->consumed = (reply->produced + entries - firmware.produced +
				   firmware.consumed) % entries;
	}
	cq->ring.base = (void *)(uintptr_t)req->addr;
	cq->ring.bytes = req->len;
	cq->written = firmware.reading & INDEX_CONTINUES ? firmware.produced : 0;
	if (!(firmware.reading & COUNT_CONTINUES)) {
		firmware.produced = 0;
		firmware.consumed = 0;
	}
	firmware.moves++;
	ibcq->cqe = req->len / 32 - 1;
	return 0;
}

static void open_with(unsigned int reading, uint8_t extensions)
{
	rig_close(NULL);
	rig_open((struct fake_config) { .extensions = ALL_EXTENSIONS | extensions });
	qp = rig_connected(CAPS(1, 4000, 1, 1));
	firmware = (struct firmware) { .reading = reading };
	written = 0;
	taken = 0;
}

/* In polls as full as can be, since a program may stop at a short one. */
static void take(unsigned int count)
{
	while (count) {
		int budget = min(count, 7U);

		assert_int_equal(ibv_poll_cq(rig.cq, budget, rig.wc), budget);
		for (int i = 0; i < budget; i++) {
			assert_int_equal(rig.wc[i].status, IBV_WC_SUCCESS);
			assert_int_equal(rig.wc[i].wr_id, taken++);
		}
		take_doorbells();
		count -= budget;
	}
}

static void drain(void)
{
	take(written - taken);
	assert_polls("");
	assert_int_equal(rig_corrupt_cqes(), 0);
}

/* The CQ holds what it says it does, lap after lap, and is back on the fast path. */
static void expect_working(void)
{
	for (int i = 0; i < 4; i++) {
		complete(rig.cq->cqe - min_t(uint64_t, written - taken, rig.cq->cqe));
		drain();
	}
	assert_false(to_qedr_cq(rig.cq)->handover.active);
}

static int resize(int cqe)
{
	return fake.ops.resize_cq(rig.cq, cqe);
}

static uint32_t grow(void)
{
	int wanted = rig.cq->cqe + 1;

	assert_int_equal(resize(wanted), 0);
	assert_in_range(rig.cq->cqe, wanted, 3 * wanted);
	return take_doorbells();
}

static void pass(unsigned int count)
{
	while (count--) {
		complete(1);
		take(1);
	}
}

TEST(resize_within_the_ring_needs_no_kernel)
{
	open_with(0, 0);
	complete(5);
	assert_int_equal(resize(1), 0);
	assert_int_equal(resize(127), 0);
	assert_int_equal(firmware.asked_for, 0);
	assert_int_equal(resize(128), EOPNOTSUPP);
	assert_int_equal(firmware.asked_for, 128);
	assert_logged("CQ 2 stays at 127 entries");
	assert_int_equal(resize(FAKE_MAX_CQE), EOPNOTSUPP);
	assert_int_equal(resize(0), EINVAL);
	assert_int_equal(resize(FAKE_MAX_CQE + 1), EINVAL);
	assert_int_equal(rig.cq->cqe, 127);
	assert_bus("");
	expect_working();
}

/* The counts are around the ends of both rings, in both phases. */
TEST(resize_keeps_entries_in_order)
{
	static const unsigned int passed[] = { 0, 1, 250, 256, 375, 384, 760, 768 };

	for (unsigned int reading = 0; reading < READINGS; reading++) {
		for (unsigned int i = 0; i < 4 * ARRAY_SIZE(passed); i++) {
			open_with(reading, QEDR_EXT_RESIZE_CQ);
			pass(passed[i / 4]);
			complete(i & 1 ? 9 : 0);
			firmware.entries_in_move = i & 2 ? 5 : 0;
			/* The one case in which the provider must be told, as below */
			if (reading & REPLIES_INDICES && firmware.produced == firmware.consumed &&
			    !firmware.entries_in_move)
				to_qedr_context(rig.context)->resize_count =
					reading & COUNT_CONTINUES ? QEDR_COUNT_CONTINUES :
								    QEDR_COUNT_RESTARTS;
			grow();
			expect_working();
		}
	}
}

TEST(resize_again_before_the_first_is_over)
{
	for (unsigned int reading = 0; reading < READINGS; reading++) {
		open_with(reading, QEDR_EXT_RESIZE_CQ);
		pass(380);
		for (unsigned int i = 0; i < 5; i++) {
			complete(i % 3 * 10);
			take(i == 3 ? written - taken : i);
			grow();
		}
		/* The count was learnt once. */
		assert_int_equal(firmware.moves, 6);
		expect_working();
	}
}

/* With no entry waiting for a doorbell, indices say nothing of the count. */
TEST(resize_after_a_doorbell_for_all)
{
	for (unsigned int reading = 0; reading < READINGS; reading++) {
		if (reading & REPLIES_INDICES)
			setenv("QEDR_RESIZE_DOORBELL",
			       reading & COUNT_CONTINUES ? "continue" : "restart", 1);
		open_with(reading, QEDR_EXT_RESIZE_CQ);
		unsetenv("QEDR_RESIZE_DOORBELL");
		pass(20);
		assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
		assert_int_equal(grow(), QEDR_DB_CQ_ARM_ANY);
		assert_int_equal(firmware.moves, reading & REPLIES_INDICES ? 1 : 2);
		assert_int_equal(firmware.events, 0);
		expect_working();
	}
}

TEST(resize_guesses_that_the_count_restarts_and_does_not_keep_the_guess)
{
	open_with(REPLIES_INDICES, QEDR_EXT_RESIZE_CQ);
	for (unsigned int moves = 2; moves <= 4; moves += 2) {
		pass(ring_entries() + 20);
		assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
		grow();
		assert_int_equal(firmware.moves, moves);
	}
	expect_working();
}

TEST(resize_raises_the_events_that_firmware_cannot)
{
	open_with(0, QEDR_EXT_RESIZE_CQ);
	pass(1);
	assert_int_equal(ibv_req_notify_cq(rig.cq, 1), 0);
	firmware.entries_in_move = 1;
	assert_int_equal(grow(), QEDR_DB_CQ_ARM_SOLICITED);
	/* For the entry between the two moves */
	assert_int_equal(firmware.events, 1);
	fake.ops.cq_event(rig.cq);
	drain();

	assert_int_equal(grow(), 0);
	assert_int_equal(firmware.events, 1);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
		assert_int_equal(take_doorbells(), QEDR_DB_CQ_ARM_ANY);
		assert_int_equal(firmware.events, 2);
	}
	expect_working();
}

TEST(resize_fails_and_the_cq_works)
{
	for (unsigned int reading = 0; reading < READINGS; reading++) {
		/* Each of the two moves has a ring, a record of the old one, and a command. */
		for (unsigned int nth = 0; nth < 6; nth++) {
			open_with(reading, QEDR_EXT_RESIZE_CQ);
			pass(300);
			complete(3);
			firmware.entries_in_move = 2;
			if (nth < 2)
				firmware.errors[nth] = EIO;
			else
				rig.allocation_fails_in = nth - 1;
			assert_int_equal(resize(1000), nth < 2 ? EIO : ENOMEM);
			assert_int_equal(rig.cq->cqe, 127);
			expect_working();
			grow();
			expect_working();
		}
	}
}

static void open_with_errors(unsigned int reading, int first, int second, int back)
{
	open_with(reading, QEDR_EXT_RESIZE_CQ);
	pass(300);
	complete(3);
	memcpy(firmware.errors, (int[]) { first, second, back }, 3 * sizeof(int));
}

static void expect_time_out(int first, int second, int back, unsigned int commands)
{
	open_with_errors(COUNT_CONTINUES, first, second, back);
	errno = 0;
	assert_int_equal(resize(1000), ETIMEDOUT);
	assert_int_equal(errno, ETIMEDOUT);
	assert_int_equal(firmware.commands, commands);
	assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
	assert_null(strstr(bus_take(), "260="));
	drain();
	assert_int_equal(fake_record(rig.context, &fake_object(rig.cq->handle)->ring), 0);
}

TEST(resize_rings_no_more_after_the_first_move_times_out)
{
	expect_time_out(ETIMEDOUT, 0, 0, 1);
}

TEST(resize_rings_no_more_after_the_second_move_times_out)
{
	expect_time_out(0, ETIMEDOUT, EIO, 2);
}

TEST(resize_rings_no_more_after_the_move_back_times_out)
{
	expect_time_out(0, ENOMEM, ETIMEDOUT, 3);
}

TEST(resize_that_cannot_move_back_takes_the_count_to_restart)
{
	open_with_errors(0, 0, ENOMEM, EIO);
	assert_int_equal(resize(1000), ENOMEM);
	assert_bus("260=0000000003000002 |");
	assert_true(rig.cq->cqe >= 1000);
	expect_working();

	/* A guess is not kept. */
	grow();
	assert_int_equal(firmware.moves, 3);
}

TEST(resize_asks_once_more_after_a_fault)
{
	open_with_errors(0, EFAULT, 0, 0);
	grow();
	assert_int_equal(firmware.commands, 3);
	expect_working();

	open_with_errors(0, EFAULT, EFAULT, 0);
	assert_int_equal(resize(1000), EFAULT);
	assert_int_equal(firmware.commands, 2);
	expect_working();
}

TEST(resize_then_purge_on_every_ring)
{
	for (unsigned int reading = 0; reading < READINGS; reading++) {
		struct ibv_qp *doomed;

		open_with(reading, QEDR_EXT_RESIZE_CQ);
		doomed = rig_connected(CAPS(1, 8, 1, 1));
		pass(400);
		for (int i = 0; i < 3; i++) {
			assert_int_equal(rig_recv(doomed, 9999) | rig_recv(doomed, 9999), 0);
			complete(!i);
			write_entry(doomed);
			complete(1);
			write_entry(doomed);
			if (i < 2)
				grow();
		}
		rig_destroy(doomed);
		expect_working();
	}
}

TEST(resize_lets_no_flush_overtake)
{
	open_with(0, QEDR_EXT_RESIZE_CQ);
	grow();
	assert_polls("");
	complete(1);
	assert_int_equal(rig_recv(qp, 1), 0);
	assert_int_equal(fake_move(qp, IBV_QPS_ERR), 0);
	rig.now_ms += 6000;
	assert_polls("0");
	assert_polls("1:flushed");
}

TEST(resize_under_the_extended_cq)
{
	for (int unlocked = 0; unlocked < 2; unlocked++) {
		struct ibv_cq_init_attr_ex init = {
			.cqe = 64, .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
			.flags = unlocked ? IBV_CREATE_CQ_ATTR_SINGLE_THREADED : 0,
		};
		struct ibv_poll_cq_attr attr = {};
		struct ibv_cq_ex *cq;

		open_with(INDEX_CONTINUES | COUNT_CONTINUES, QEDR_EXT_RESIZE_CQ);
		cq = fake.ops.create_cq_ex(rig.context, &init);
		rig.cq = ibv_cq_ex_to_cq(cq);
		qp = rig_connected(CAPS(1, 4000, 1, 1));
		pass(400);
		complete(2);
		grow();
		for (int i = 0; i < 300; i++) {
			complete(i ? 3 : 1);
			assert_int_equal(ibv_start_poll(cq, &attr), 0);
			do {
				assert_int_equal(cq->wr_id, taken++);
			} while (!ibv_next_poll(cq));
			ibv_end_poll(cq);
			assert_int_equal(taken, written);
			assert_int_equal(ibv_start_poll(cq, &attr), ENOENT);
		}
		rig_destroy(qp);
		assert_int_equal(fake.ops.destroy_cq(rig.cq), 0);
	}
}

static void allow_2047(struct qedr_alloc_ucontext_resp *reply)
{
	reply->max_cqes = 2047;
}

TEST(resize_grows_by_half_or_to_the_limit)
{
	rig_open((struct fake_config) { .extensions = QEDR_EXT_RESIZE_CQ, .amend = allow_2047 });
	firmware = (struct firmware) {};
	assert_int_equal(resize(1000), 0);
	assert_int_equal(rig.cq->cqe, 1023);
	assert_int_equal(resize(1024), 0);
	assert_int_equal(rig.cq->cqe, 1535);
	assert_int_equal(resize(1536), 0);
	assert_int_equal(rig.cq->cqe, 2047);

	/* A count of 0 is right either way. */
	assert_int_equal(firmware.moves, 3);
	qp = rig_connected(CAPS(1, 4000, 1, 1));
	written = 0;
	taken = 0;
	expect_working();
}

TEST(resize_gives_an_old_rings_pages_back_with_its_last_entry)
{
	const uint8_t *old;

	open_with(0, QEDR_EXT_RESIZE_CQ);
	old = fake_object(rig.cq->handle)->ring.base;
	complete(2);
	grow();
	take(1);
	assert_int_not_equal(old[30], 0);
	take(1);
	assert_int_equal(old[30], 0);
}

TEST(destroy_frees_an_old_ring_that_was_never_read)
{
	open_with(0, QEDR_EXT_RESIZE_CQ);
	rig_destroy(qp);
	fake_write_cqe(rig.cq, &(struct fake_cqe) { 1, ~0ULL });
	firmware.produced++;
	grow();
	rig_destroy(rig.cq);
	assert_int_equal(rig.mapped_bytes, FAKE_DPI_BYTES);
}

static int rings_out;

static void *allocate(struct ibv_pd *pd, void *context, size_t size, size_t alignment,
		      uint64_t type)
{
	assert_int_equal((uint32_t)type, 1);
	rings_out++;
	return __real_mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void release(struct ibv_pd *pd, void *context, void *memory, uint64_t type)
{
	rings_out--;
}

TEST(resize_keeps_from_an_allocator_what_firmware_may_write_to)
{
	struct ibv_parent_domain_init_attr domain = { NULL, NULL, 1, allocate, release };
	struct ibv_cq_init_attr_ex init = { .cqe = 1, .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD };
	const uint8_t *old;

	open_with(0, QEDR_EXT_RESIZE_CQ);
	domain.pd = rig.pd;
	init.parent_domain = fake.ops.alloc_parent_domain(rig.context, &domain);
	rig.cq = ibv_cq_ex_to_cq(fake.ops.create_cq_ex(rig.context, &init));
	qp = rig_connected(CAPS(1, 1));
	old = fake_object(rig.cq->handle)->ring.base;
	pass(1);
	grow();
	assert_int_not_equal(old[30], 0);
	assert_int_equal(rings_out, 3);

	firmware.errors[2] = EIO;
	firmware.errors[3] = ETIMEDOUT;
	assert_int_equal(resize(1000), EIO);
	assert_int_equal(rings_out, 3);
	assert_int_equal(resize(1000), ETIMEDOUT);
	rig_destroy(qp);
	assert_int_equal(fake.ops.destroy_cq(rig.cq) | fake.ops.dealloc_pd(init.parent_domain), 0);
	assert_int_equal(rings_out, 1);
}

TEST(resize_owes_an_event_only_for_old_entries_and_an_arming_for_any)
{
	open_with(0, QEDR_EXT_RESIZE_CQ);
	grow();
	assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
	fake.ops.cq_event(rig.cq);
	complete(1);
	grow();
	assert_int_equal(ibv_req_notify_cq(rig.cq, 1), 0);
	assert_int_equal(firmware.events, 0);

	/* A command that fails is sent again. */
	fake.fail_in = 1;
	for (int i = 0; i < 3; i++)
		assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
	assert_int_equal(firmware.events, 2);
	expect_working();
}

TEST(resize_of_an_armed_cq_owes_nothing_for_entries_that_firmware_saw)
{
	open_with(0, QEDR_EXT_RESIZE_CQ);
	assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
	complete(1);
	grow();
	assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
	assert_int_equal(firmware.events, 0);
}

/* Firmware's start is not the ring's, so the hand-over lasts for a lap. */
TEST(handover_rings_as_seldom_as_ever_and_keeps_the_cq_armed)
{
	open_with(INDEX_CONTINUES | COUNT_CONTINUES, QEDR_EXT_RESIZE_CQ);
	pass(5);
	grow();
	assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
	take_doorbells();
	for (unsigned int i = 1; i < ring_entries(); i++) {
		assert_int_equal(locks_free_polls(), 0);
		complete(1);
		assert_int_equal(ibv_poll_cq(rig.cq, 0, NULL), 0);
		assert_int_equal(ibv_poll_cq(rig.cq, 1, rig.wc), 1);
		assert_int_equal(take_doorbells(), i % 129 ? 0 : QEDR_DB_CQ_ARM_ANY);
	}
	taken = written;
	pass(1);
	assert_polls("");
	assert_true(locks_free_polls() > 0);
}

TEST(handover_ends_with_a_first_entry_at_the_rings_start)
{
	open_with(0, QEDR_EXT_RESIZE_CQ);
	grow();
	pass(1);
	assert_polls("");
	assert_true(locks_free_polls() > 0);
}

TEST(handover_survives_a_ring_that_firmware_has_overfilled)
{
	open_with(0, QEDR_EXT_RESIZE_CQ);
	grow();
	for (uint32_t i = 0; i <= ring_entries(); i++)
		rig_finish_recv(qp, 0, 0);
	rig_destroy(qp);
	assert_polls("");
}

TEST(handover_reads_an_entry_only_after_its_phase)
{
	open_with(INDEX_CONTINUES | COUNT_CONTINUES, QEDR_EXT_RESIZE_CQ);
	cpu_start_reordering();
	pass(5);
	complete(3);
	grow();
	expect_working();
}
