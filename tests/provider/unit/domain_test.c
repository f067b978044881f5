// SPDX-License-Identifier: GPL-2.0
/* Thread and parent domains, allocators, and what only the extended CQ has. */
#include <errno.h>
#include <unistd.h>

#include "cq.h"
#include "rig.h"

static struct ibv_td *new_td(void)
{
	return fake.ops.alloc_td(rig.context, &(struct ibv_td_init_attr) {});
}

#define NEW_PARENT(...) \
	fake.ops.alloc_parent_domain(rig.context, \
				     &(struct ibv_parent_domain_init_attr) { __VA_ARGS__ })
#define NEW_CQ(...) \
	fake.ops.create_cq_ex(rig.context, &(struct ibv_cq_init_attr_ex) { .cqe = 1, __VA_ARGS__ })

TEST(bad_domains_and_extended_cqs)
{
	struct ibv_td stranger = {};
	struct ibv_cq_ex *cq;
	struct ibv_pd *parent;

	ROCE();
	assert_int_equal(ERRNO_OF(fake.ops.alloc_td(rig.context, &(struct ibv_td_init_attr) { 1 })),
			 EOPNOTSUPP);
	assert_int_equal(ERRNO_OF(NEW_PARENT(rig.pd, .comp_mask = 4)), EOPNOTSUPP);
	assert_int_equal(ERRNO_OF(NEW_PARENT(NULL)), EINVAL);
	assert_int_equal(ERRNO_OF(NEW_PARENT(rig.pd, &stranger)), EINVAL);
	assert_int_equal(ERRNO_OF(NEW_PARENT(rig.pd, .comp_mask = 1)), EINVAL);
	parent = NEW_PARENT(rig.pd);
	assert_int_equal(ERRNO_OF(NEW_PARENT(parent)), EINVAL);
	assert_int_equal(fake.ops.dealloc_pd(parent), 0);

	for (int bit = 7; bit < 64; bit++)
		assert_int_equal(ERRNO_OF(NEW_CQ(.wc_flags = 1ULL << bit)), EOPNOTSUPP);
	for (int bit = 1; bit < 32; bit++)
		assert_int_equal(ERRNO_OF(NEW_CQ(.comp_mask = 1, .flags = 1U << bit)), EOPNOTSUPP);
	assert_int_equal(ERRNO_OF(NEW_CQ(.comp_mask = 4)), EOPNOTSUPP);
	assert_int_equal(ERRNO_OF(NEW_CQ(.comp_mask = 2)), EINVAL);
	assert_int_equal(ERRNO_OF(NEW_CQ(.comp_mask = 2, .parent_domain = rig.pd)), EINVAL);

	for (uint32_t flags = 0; flags <= IBV_CREATE_CQ_ATTR_SINGLE_THREADED; flags++) {
		cq = NEW_CQ(.comp_mask = 1, .flags = flags);
		assert_int_equal(to_qedr_cq(ibv_cq_ex_to_cq(cq))->unlocked, flags);
		assert_int_equal(ibv_start_poll(cq, &(struct ibv_poll_cq_attr) { 1 }), EOPNOTSUPP);
		assert_int_equal(ibv_start_poll(cq, &(struct ibv_poll_cq_attr) {}), ENOENT);
		assert_int_equal(fake.ops.destroy_cq(ibv_cq_ex_to_cq(cq)), 0);
	}
}

TEST(domains_in_use_are_busy)
{
	void *objects[3];

	rig.way = OLD_VERBS_IN_TD;
	ROCE();
	assert_int_equal(fake.ops.dealloc_pd(rig.plain_pd), EBUSY);
	assert_int_equal(fake.ops.dealloc_td(rig.td), EBUSY);
	rig_destroy(rig.cq);

	rig.td = NULL;
	rig.cq = rig_new_cq(1);
	rig.td = &to_qedr_pd(rig.pd)->td->ibtd;
	for (int i = 0; i < 3; i++) {
		objects[i] = i == 0 ? (void *)rig_new_cq(1) :
			     i == 1 ? (void *)rig_new_srq(1, 1, false) : rig_new_qp(CAPS(1, 1));
		assert_int_equal(fake.ops.dealloc_pd(rig.pd), EBUSY);
		rig_destroy(objects[i]);
	}
}

/* ASan sees a domain that is freed too soon, and the thread domain one that never is. */
TEST(unimported_domain_lasts_while_it_is_used)
{
	struct ibv_pd *plain, *parent;
	struct ibv_cq_ex *cq;
	struct ibv_td *td;
	uint32_t handle;

	ROCE();
	td = new_td();
	plain = fake.ops.alloc_pd(rig.context);
	handle = plain->handle;
	parent = NEW_PARENT(plain, td);
	cq = NEW_CQ(.comp_mask = 2, .parent_domain = parent);
	fake.ops.unimport_pd(plain);
	fake.ops.unimport_pd(parent);
	assert_int_equal(fake.ops.dealloc_td(td), EBUSY);
	assert_int_equal(fake.ops.destroy_cq(ibv_cq_ex_to_cq(cq)), 0);
	assert_int_equal(fake.ops.dealloc_td(td), 0);
	assert_int_equal(ibv_cmd_dealloc_pd(&(struct ibv_pd) { .handle = handle }), 0);
}

static struct allocator {
	enum { GOOD, DEFAULT, NOTHING, UNALIGNED } answer;
	int live;
	uint64_t type;
	uint8_t *last;
} allocator;

static void *allocate(struct ibv_pd *pd, void *context, size_t size, size_t alignment,
		      uint64_t type)
{
	assert_ptr_equal(pd, rig.pd);
	assert_ptr_equal(context, &allocator);
	assert_int_equal(alignment, getpagesize());
	allocator.type = type;
	if (allocator.answer == DEFAULT || allocator.answer == NOTHING)
		return allocator.answer == DEFAULT ? IBV_ALLOCATOR_USE_DEFAULT : NULL;

	allocator.live++;
	allocator.last = memset(aligned_alloc(alignment, size), 0xff, size);
	return allocator.last + (allocator.answer == UNALIGNED);
}

static void release(struct ibv_pd *pd, void *context, void *memory, uint64_t type)
{
	assert_ptr_equal(pd, rig.pd);
	assert_ptr_equal(context, &allocator);
	assert_int_equal(type, allocator.type);
	allocator.live--;
	free(memory - (allocator.answer == UNALIGNED));
}

/* Makes and destroys a CQ, QP or SRQ, and returns 0 or an errno. */
static int try_resource(int resource)
{
	struct ibv_qp_init_attr qp = { NULL, rig.cq, rig.cq, .qp_type = IBV_QPT_RC };
	struct ibv_srq_init_attr srq = { .attr = { 1, 1 } };
	uint32_t handle;
	void *object;

	object = resource == 1 ? (void *)NEW_CQ(.comp_mask = 2, .parent_domain = rig.pd) :
		 resource == 2 ? (void *)fake.ops.create_qp(rig.pd, &qp) :
				 (void *)fake.ops.create_srq(rig.pd, &srq);
	if (!object)
		return errno;

	handle = resource == 1 ? ((struct ibv_cq *)object)->handle :
		 resource == 2 ? ((struct ibv_qp *)object)->handle :
				 ((struct ibv_srq *)object)->handle;
	assert_int_equal(allocator.live, allocator.answer == GOOD);
	if (allocator.answer == GOOD)
		assert_ptr_equal(fake_object(handle)->ring.base, allocator.last);
	assert_int_equal(fake_object(handle)->ring.base[30], 0);
	return resource == 1 ? fake.ops.destroy_cq(object) :
	       resource == 2 ? fake.ops.destroy_qp(object) : fake.ops.destroy_srq(object);
}

TEST(rings_come_from_the_allocator)
{
	static const int errors[] = { [NOTHING] = ENOMEM, [UNALIGNED] = EINVAL };
	struct ibv_pd *plain;

	ROCE();
	plain = rig.pd;
	rig.pd = NEW_PARENT(plain, NULL, 3, allocate, release, &allocator);
	for (int resource = 1; resource <= 3; resource++) {
		for (allocator.answer = GOOD; allocator.answer <= UNALIGNED; allocator.answer++) {
			assert_int_equal(try_resource(resource), errors[allocator.answer]);
			assert_int_equal(allocator.type,
					 (uint64_t)RDMA_DRIVER_QEDR << 32 | resource);
			assert_int_equal(allocator.live, 0);
		}

		allocator.answer = GOOD;
		fake.fail_in = 1;
		assert_int_equal(try_resource(resource), ENOMEM);
		for (int nth = 1, err = ENOMEM; err; nth++) {
			assert_int_equal(err, ENOMEM);
			assert_int_equal(allocator.live, 0);
			rig.allocation_fails_in = nth;
			err = try_resource(resource);
		}
		rig.allocation_fails_in = 0;
	}
	assert_int_equal(fake.ops.dealloc_pd(rig.pd), 0);
	rig.pd = plain;
}

/* With every lock held by somebody else, anything that took one would hang. */
TEST(thread_domain_takes_no_lock)
{
	struct ibv_send_wr wr = { 1, NULL, rig.sges, 1, IBV_WR_SEND, IBV_SEND_SIGNALED };
	struct ibv_qp *qp, *shared;
	struct ibv_srq *srq;
	struct qedr_cq *cq;

	rig.way = ITERATOR_IN_TD;
	ROCE(.dpm_flags = ROCE_DPM);
	cq = to_qedr_cq(rig.cq);
	srq = rig_new_srq(1, 1, false);
	shared = rig_connected((struct ibv_qp_init_attr) { .srq = srq });
	qp = &rig_extended(CAPS(4, 4))->qp_base;

	alarm(60);
	qedr_lock(&cq->lock);
	qedr_lock(&cq->iterator);
	qedr_lock(&to_qedr_srq(srq)->lock);
	qedr_lock(&to_qedr_qp(qp)->rq.lock);
	assert_int_equal(rig_recv(qp, 3) | rig_srq_recv(srq, 4), 0);
	qedr_lock(&to_qedr_qp(qp)->sq.wq.lock);
	assert_int_equal(batch_post(qp, &wr), 0);
	assert_int_equal(bus_bursts, 1);
	assert_false(qedr_trylock(&to_qedr_qp(qp)->sq.wq.lock));
	assert_int_equal(rig_send(qp, 2, IBV_SEND_SIGNALED), 0);

	rig_finish_sends(qp, 2, 0);
	rig_finish_recv(qp, 0, 0);
	rig_finish_shared(shared, 4);
	assert_int_equal(ibv_poll_cq(rig.cq, 1, rig.wc), 1);
	assert_polls("2 3 4");
	assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
	fake.ops.cq_event(rig.cq);
	alarm(0);

	/* Another thread's flush may be relying on it. */
	assert_false(qedr_trylock(&cq->lock));
	qedr_unlock(&cq->lock);
}

static const char *first_doorbell(struct ibv_pd *pd, struct ibv_qp **qp)
{
	static char start[8];
	struct ibv_pd *usual = rig.pd;
	const char *bus;

	rig.pd = pd;
	*qp = rig_connected(CAPS(4, 4));
	rig.pd = usual;
	assert_int_equal(rig_send(*qp, 1, 0), 0);
	bus = bus_take();
	memset(start, 0, sizeof(start));
	return memcpy(start, bus, strcspn(bus, "="));
}

TEST(thread_domain_has_a_dpm_slot_to_itself_or_none)
{
	struct ibv_pd *parents[2];
	struct ibv_td *tds[2];
	struct ibv_qp *qp;

	ROCE(.dpm_flags = ROCE_DPM, .dpm_slots = 2);
	assert_string_equal(first_doorbell(rig.pd, &qp), "0");
	for (int i = 0; i < 2; i++) {
		tds[i] = new_td();
		parents[i] = NEW_PARENT(rig.pd, tds[i]);
	}
	for (int i = 0; i < 2; i++)
		assert_string_equal(first_doorbell(rig.pd, &qp), "0");

	/* With no locked instruction before it, the burst needs a fence. */
	assert_string_equal(first_doorbell(parents[0], &qp), "| 400");
	rig_destroy(qp);
	assert_string_equal(first_doorbell(parents[1], &qp), "| 210");
	rig_destroy(qp);

	for (int i = 0; i < 2; i++)
		assert_int_equal(fake.ops.dealloc_pd(parents[i]) | fake.ops.dealloc_td(tds[i]), 0);
	assert_string_equal(first_doorbell(rig.pd, &qp), "400");
	rig_destroy(qp);
	tds[0] = new_td();
	assert_non_null(container_of(tds[0], struct qedr_td, ibtd)->slot);
	assert_int_equal(fake.ops.dealloc_td(tds[0]), 0);
}

TEST(qp_keeps_out_of_a_thread_domains_slot)
{
	struct ibv_qp *qp;

	rig.way = OLD_VERBS_IN_TD;
	ROCE(.dpm_flags = ROCE_DPM);
	assert_string_equal(first_doorbell(rig.pd, &qp), "| 0");
	assert_string_equal(first_doorbell(rig.plain_pd, &qp), "| 210");
}

/* A poster that read the queue as live publishes its request only after the flush has looked. */
TEST(post_that_missed_the_failure_is_flushed)
{
	struct ibv_qp *qp;
	int count = 0;

	rig.way = ITERATOR_IN_TD;
	ROCE();
	qp = rig_connected(CAPS(4, 4));
	assert_int_equal(fake_move(qp, IBV_QPS_ERR), 0);
	assert_polls("");
	to_qedr_qp(qp)->sq.wq.live_depth = 4;
	assert_int_equal(rig_send(qp, 1, 0), 0);

	for (int ms = 0; !count && ms < 8000; ms++, rig.now_ms++)
		count = rig_poll_cq(rig.cq, 1, rig.wc);
	assert_int_equal(count, 1);
	assert_int_equal(rig.wc->status, IBV_WC_WR_FLUSH_ERR);
}

TEST(iterator_forgets_a_destroyed_qp)
{
	struct ibv_qp *qp;

	rig.way = ITERATOR_IN_TD;
	ROCE();
	qp = rig_connected(CAPS(4, 4));
	assert_int_equal(rig_send(qp, 1, IBV_SEND_SIGNALED), 0);
	rig_finish_sends(qp, 1, 0);
	assert_polls("1");
	assert_ptr_equal(to_qedr_cq(rig.cq)->sender, &to_qedr_qp(qp)->sq.wq);
	rig_destroy(qp);
	assert_ptr_equal(to_qedr_cq(rig.cq)->sender, &qedr_vacant);
}

TEST(verbs_may_be_called_while_iterating)
{
	struct ibv_cq_ex *cq;
	struct ibv_qp *qp;

	rig.way = ITERATOR;
	ROCE();
	cq = (struct ibv_cq_ex *)rig.cq;
	qp = rig_connected(CAPS(4, 4));
	assert_int_equal(rig_recv(qp, 1) | rig_recv(qp, 2), 0);
	rig_finish_recv(qp, 0, 0);
	rig_finish_recv(qp, 0, 0);

	alarm(60);
	assert_int_equal(ibv_start_poll(cq, &(struct ibv_poll_cq_attr) {}), 0);
	assert_int_equal(ibv_req_notify_cq(rig.cq, 0) | fake_move(qp, IBV_QPS_ERR), 0);
	assert_int_equal(rig_recv(qp, 3), 0);
	rig_destroy(qp);
	assert_int_equal(cq->wr_id, 1);
	assert_int_equal(ibv_wc_read_byte_len(cq), 9);
	assert_int_equal(ibv_next_poll(cq), ENOENT);
	ibv_end_poll(cq);
	alarm(0);
}

static void *make_pd(void)
{
	return fake.ops.alloc_pd(rig.context);
}

static void *make_td(void)
{
	return new_td();
}

static void *make_parent(void)
{
	return NEW_PARENT(rig.pd);
}

TEST(failed_domains_leave_nothing)
{
	struct ibv_pd *pd;

	ROCE();
	assert_false(fake.ops.dealloc_pd(rig_sweep(make_parent, &rig.allocation_fails_in, 1)));
	assert_false(fake.ops.dealloc_td(rig_sweep(make_td, &rig.allocation_fails_in, 1)));
	assert_false(fake.ops.dealloc_pd(rig_sweep(make_pd, &rig.allocation_fails_in, 1)));
	pd = rig_sweep(make_pd, &fake.fail_in, 1);
	fake.destroy_error = EBUSY;
	assert_int_equal(fake.ops.dealloc_pd(pd), EBUSY);
	fake.destroy_error = 0;
	assert_int_equal(fake.ops.dealloc_pd(pd), 0);
}

TEST(parent_domain_must_be_whole_and_of_the_context)
{
	struct qedr_pd stranger = { .protection = &stranger }, plain = {};

	ROCE();
	assert_int_equal(ERRNO_OF(NEW_PARENT(&plain.ibpd)), EINVAL);
	assert_int_equal(ERRNO_OF(NEW_PARENT(rig.pd, NULL, 1, allocate)), EINVAL);
	assert_int_equal(ERRNO_OF(NEW_PARENT(rig.pd, NULL, 1, NULL, release)), EINVAL);
	assert_int_equal(ERRNO_OF(NEW_CQ(.comp_mask = 2, .parent_domain = &stranger.ibpd)), EINVAL);
}

static void *allocate_without_context(struct ibv_pd *pd, void *context, size_t size,
				      size_t alignment, uint64_t type)
{
	assert_null(context);
	return NULL;
}

TEST(members_count_only_with_their_bit_in_the_mask)
{
	struct ibv_pd *parent;
	struct ibv_cq_ex *cq;

	ROCE();
	for (uint32_t mask = 0; mask <= IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS; mask++) {
		parent = NEW_PARENT(rig.pd, NULL, mask, allocate_without_context, release, &mask);
		assert_int_equal(parent->handle, rig.pd->handle);
		cq = NEW_CQ(.comp_mask = 2, .parent_domain = parent);
		assert_int_equal(!cq, mask);
		assert_false(cq && fake.ops.destroy_cq(ibv_cq_ex_to_cq(cq)));

		cq = NEW_CQ(.parent_domain = parent, .flags = ~0U);
		assert_int_equal(fake.ops.dealloc_pd(parent), 0);
		assert_int_equal(ibv_start_poll(cq, NULL), ENOENT);
		assert_int_equal(fake.ops.destroy_cq(ibv_cq_ex_to_cq(cq)), 0);
	}
}

TEST(single_threaded_cq_takes_no_lock_through_either_interface)
{
	struct ibv_cq *locked;
	struct ibv_qp *qp;

	ROCE();
	locked = rig.cq;
	rig.cq = ibv_cq_ex_to_cq(NEW_CQ(.comp_mask = 1, .flags = 1));
	qp = rig_connected(CAPS(4, 4));
	assert_int_equal(rig_recv(qp, 1) | rig_recv(qp, 2), 0);
	rig_finish_recv(qp, 0, 0);
	rig_finish_recv(qp, 0, 0);

	qedr_lock(&to_qedr_cq(rig.cq)->lock);
	assert_string_equal(rig_poll(1), "1");
	assert_int_equal(ibv_start_poll((struct ibv_cq_ex *)rig.cq, NULL), 0);
	ibv_end_poll((struct ibv_cq_ex *)rig.cq);
	qedr_unlock(&to_qedr_cq(rig.cq)->lock);

	rig_destroy(qp);
	assert_int_equal(fake.ops.destroy_cq(rig.cq), 0);
	rig.cq = locked;
}

TEST(qps_share_the_slots_that_thread_domains_leave)
{
	static const char *const slots[] = { "0", "400", "0", "0", "0", "400" };
	struct ibv_td *tds[2];
	struct ibv_qp *qp;

	ROCE(.dpm_flags = ROCE_DPM, .dpm_slots = 4);
	tds[0] = new_td();
	tds[1] = new_td();
	for (size_t i = 0; i < ARRAY_SIZE(slots); i++)
		assert_string_equal(first_doorbell(rig.pd, &qp), slots[i]);
	assert_int_equal(fake.ops.dealloc_td(tds[0]) | fake.ops.dealloc_td(tds[1]), 0);
}

TEST(slot_is_free_again_when_its_qps_and_its_thread_domain_have_gone)
{
	struct ibv_qp *qp;

	ROCE(.dpm_flags = ROCE_DPM);
	for (int round = 0; round < 2; round++) {
		struct ibv_td *td = new_td();
		struct ibv_pd *parent = NEW_PARENT(rig.pd, td);

		assert_string_equal(first_doorbell(parent, &qp), "| 0");
		rig_destroy(qp);
		assert_int_equal(fake.ops.dealloc_pd(parent) | fake.ops.dealloc_td(td), 0);
		assert_string_equal(first_doorbell(rig.pd, &qp), "0");
		rig_destroy(qp);
	}
}

TEST(thread_domain_without_a_slot_rings_for_inline_data)
{
	struct ibv_sge sge = { (uintptr_t)rig.data, 8 };
	struct ibv_td *td;
	struct ibv_qp *qp;

	ROCE(.dpm_flags = ROCE_DPM);
	rig_new_qp(CAPS(1, 1));
	td = new_td();
	rig.pd = NEW_PARENT(rig.pd, td);
	qp = rig_connected(CAPS(1, 1));
	assert_int_equal(rig_post(qp, (struct ibv_send_wr) {
		1, NULL, &sge, 1, IBV_WR_SEND, IBV_SEND_INLINE }), 0);
	assert_bus("| 210=00010007 |");
	rig.td = td;
}
