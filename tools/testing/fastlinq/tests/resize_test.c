// SPDX-License-Identifier: GPL-2.0
/* RESIZE_CQ, under each reading of what firmware does with it. */
#include "rig.h"
#include "test.h"

#define REFUSED	RDMA_RETURN_RESIZE_CQ_ERR
#define ARM_ANY	0x10

/* The latest resize, and the ring that it offers. */
static struct rdma_resize_cq_ramrod_data request;
static struct rig_ring fresh;

static int send_request(void)
{
	return rig_ramrod(near, RDMA_RAMROD_RESIZE_CQ, RIG_CQ, &request, sizeof(request));
}

static int resize(unsigned int pages, bool toggle)
{
	request = rig_describe_resize(near, pages, toggle, &fresh);
	return send_request();
}

static void complete(unsigned int count)
{
	while (count--)
		post(near, RDMA_SQ_REQ_TYPE_RDMA_WR, RIG_SIGNAL, 0, 8);
}

static void ring_consumer(u32 count, u8 arm)
{
	near->cq.elements = count;
	rig_ring_cq(near, arm);
}

/* Takes a new CQ through @count completions, all consumed. */
static void connect_and_consume(unsigned int count)
{
	rig_connect();
	for (u32 i = 1; i <= count; i++) {
		complete(1);
		ring_consumer(i, 0);
	}
}

static void expect_reply(u32 consumer, u32 producer)
{
	const u32 *words = fake_ptr(near->f, regpair_get(request.output_params_addr));

	assert_int_equal(words[0], consumer);
	assert_int_equal(words[1], producer);
}

/* @wqes is 0 for a slot that was never written. */
static void expect_slot(const struct rig_ring *ring, u32 slot, u16 wqes, bool toggle)
{
	const union rdma_cqe *cqes = fake_ptr(near->f, ring->base);

	assert_int_equal(cqes[slot].req.sq_cons, wqes);
	assert_int_equal(cqes[slot].cmn.flags & 1, toggle);
}

static void the_new_ring_starts_afresh(void **state)
{
	connect_and_consume(130);
	complete(3);
	assert_int_equal(resize(3, 1), 0);
	expect_reply(130, 133);

	complete(383);
	expect_slot(&near->cq, 4, 133, 0);
	expect_slot(&near->cq, 5, 6, 1);
	expect_slot(&fresh, 0, 134, 1);
	expect_slot(&fresh, 382, 516, 1);
	ring_consumer(2, 0);
	complete(2);
	expect_slot(&fresh, 0, 518, 0);
	assert_causes("cq-overflow", complete(1));
}

static void the_index_may_continue(void **state)
{
	rig_control("set resize-index continue");
	connect_and_consume(510);
	assert_int_equal(resize(2, 1), 0);
	complete(3);
	expect_slot(&fresh, 253, 0, 0);
	expect_slot(&fresh, 254, 511, 0);
	expect_slot(&fresh, 0, 513, 1);
}

static void an_old_count_is_wrong_after_a_restart(void **state)
{
	connect_and_consume(5);
	assert_int_equal(resize(1, 1), 0);
	assert_causes("cq-consumer", ring_consumer(5, 0));
}

static void the_count_may_continue(void **state)
{
	rig_control("set resize-doorbell continue");
	connect_and_consume(5);
	complete(10);
	assert_int_equal(resize(2, 1), 0);
	assert_causes("cq-consumer", ring_consumer(0, 0));
	ring_consumer(6, ARM_ANY);
	assert_int_equal(rig_notifications(near), 1);
	complete(255 - 9);
	expect_slot(&fresh, 0, 16, 1);
	assert_causes("cq-overflow", complete(1));
}

static void the_reply_may_hold_indices(void **state)
{
	rig_control("set resize-reply indices");
	connect_and_consume(250);
	complete(10);
	assert_int_equal(resize(2, 1), 0);
	expect_reply(122, 4);
}

static void an_arm_is_lost_or_kept(void **state)
{
	rig_connect();
	ring_consumer(0, ARM_ANY);
	assert_int_equal(resize(2, 1), 0);
	complete(1);
	assert_int_equal(rig_notifications(near), 0);

	rig_control("set resize-arm kept");
	ring_consumer(1, ARM_ANY);
	assert_int_equal(resize(1, 0), 0);
	assert_int_equal(rig_notifications(near), 0);
	complete(1);
	assert_int_equal(rig_notifications(near), 1);
}

static void traffic_goes_on_meanwhile(void **state)
{
	struct event_ring_entry entry;

	rig_connect();
	rig_control("ramrod 1 resize_cq stall");
	assert_int_equal(resize(2, 1), -1);
	complete(2);
	rig_control("cqe 1 delay 5");
	complete(1);
	rig_control("ramrod 1 release");
	assert_true(fake_completion(near->f, &entry));
	assert_int_equal(entry.fw_return_code, 0);
	expect_reply(0, 2);

	fake_advance(5 * NSEC_PER_MSEC);
	expect_slot(&near->cq, 1, 2, 1);
	expect_slot(&near->cq, 2, 0, 0);
	expect_slot(&fresh, 0, 3, 1);
}

static void a_refusal_changes_nothing(void **state)
{
	struct rig_ring large;

	rig_connect();
	assert_int_equal(resize(2, 1), 0);
	large = fresh;
	complete(128);
	assert_int_equal(resize(1, 0), REFUSED);
	expect_reply(0, 0);
	complete(1);
	expect_slot(&large, 128, 129, 1);
	ring_consumer(2, 0);
	assert_int_equal(resize(1, 0), 0);
	expect_reply(2, 129);

	assert_causes("cq-overflow", complete(128));
	assert_int_equal(resize(2, 1), REFUSED);
	assert_non_null(strstr(rig_control("stats 1"), " resizes=2 refused_resizes=2"));
}

static void a_refusal_may_spend_the_toggle(void **state)
{
	rig_control("set resize-refusal spends-toggle");
	rig_connect();
	assert_int_equal(resize(2, 1), 0);
	complete(128);
	assert_int_equal(resize(1, 0), REFUSED);
	assert_causes("cq-toggle", resize(3, 0));
	assert_int_equal(resize(3, 1), 0);
}

#define expect_mistake(name, change) ({					\
	request = rig_describe_resize(near, 2, 1, &fresh);		\
	change;								\
	assert_causes(name, assert_int_equal(send_request(), REFUSED));	\
})

static void set_second_page(u64 addr)
{
	((u64 *)fake_ptr(near->f, fresh.pbl))[1] = addr;
}

static void mistakes_are_violations(void **state)
{
	rig_connect();
	expect_mistake("cq-toggle", request.flags = 0);
	expect_mistake("not-modelled", request.flags |= 2);
	expect_mistake("not-modelled", request.pbl_log_page_size = -12);
	expect_mistake("cq-size", request.max_cqes++);
	expect_mistake("ring-empty", request.pbl_addr = regpair_of(0));
	expect_mistake("ring-page", set_second_page(0));
	expect_mistake("cq-ring-reused", set_second_page(near->cq.base));
	expect_mistake("dma-unmapped", request.output_params_addr = regpair_of(0));
	assert_causes("cq-unknown", rig_ramrod(near, RDMA_RAMROD_RESIZE_CQ, RIG_CQ + 1, &request,
					       sizeof(request)));
	complete(1);
	rig_expect_sent(near, 1, 0);
}

int main(void)
{
	const struct cmocka_case tests[] = {
		rig_test(the_new_ring_starts_afresh),
		rig_test(the_index_may_continue),
		rig_test(an_old_count_is_wrong_after_a_restart),
		rig_test(the_count_may_continue),
		rig_test(the_reply_may_hold_indices),
		rig_test(an_arm_is_lost_or_kept),
		rig_test(traffic_goes_on_meanwhile),
		rig_test(a_refusal_changes_nothing),
		rig_test(a_refusal_may_spend_the_toggle),
		rig_test(mistakes_are_violations),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
