// SPDX-License-Identifier: GPL-2.0
/* Creating, changing and destroying SRQs. recv_test.c and poll_test.c use them. */
#include <unistd.h>

#include "rig.h"

#define XRC_MASK	(IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD | \
			 IBV_SRQ_INIT_ATTR_CQ)

static uint32_t limit;

int ibv_cmd_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask,
		       struct ibv_modify_srq *cmd, size_t cmd_size)
{
	if (mask == IBV_SRQ_LIMIT)
		limit = attr->srq_limit;
	return fake_command();
}

/* The stock driver gives the device's limits as the sizes. */
int ibv_cmd_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, struct ibv_query_srq *cmd,
		      size_t cmd_size)
{
	*attr = (struct ibv_srq_attr) { FAKE_MAX_WR, 4, limit };
	return fake_command();
}

TEST(srq_reports_its_own_sizes_and_the_kernels_limit)
{
	struct ibv_srq_init_attr init = { .attr = { 7, 0 } };
	struct ibv_srq_attr attr = { .srq_limit = 3 };
	struct ibv_srq *srq;
	uint32_t number;

	ROCE();
	srq = fake.ops.create_srq(rig.pd, &init);
	assert_true(init.attr.max_wr == 7 && init.attr.max_sge == 1);
	assert_int_equal(fake.ops.modify_srq(srq, &attr, IBV_SRQ_LIMIT), 0);
	assert_int_equal(fake.ops.query_srq(srq, memset(&attr, 0, sizeof(attr))), 0);
	assert_true(attr.max_wr == 7 && attr.max_sge == 1 && attr.srq_limit == 3);
	assert_int_equal(fake.ops.get_srq_num(srq, &number), EOPNOTSUPP);

	fake.error = EIO;
	assert_int_equal(fake.ops.modify_srq(srq, &attr, IBV_SRQ_LIMIT), EIO);
	assert_int_equal(fake.ops.query_srq(srq, &attr), EIO);
	assert_int_equal(fake.ops.destroy_srq(srq), EIO);
	fake.error = 0;
	assert_int_equal(rig_srq_recv(srq, 1) | fake.ops.destroy_srq(srq), 0);
}

/* Both drivers size the ring so, whatever the SGEs. */
TEST(srq_has_five_elements_a_request_and_then_a_page_for_its_producers)
{
	struct fake_object *hw;
	size_t mapped;

	ROCE();
	mapped = rig.mapped_bytes;
	hw = fake_object(rig_new_srq(4096, 1, false)->handle);
	assert_int_equal(hw->ring.bytes, 4096 * 80);
	assert_ptr_equal(hw->producers, hw->ring.base + hw->ring.bytes);
	assert_int_equal(rig.mapped_bytes - mapped, hw->ring.bytes + getpagesize());
}

/* Gives an errno, or what ibv_get_srq_num() does, negated. */
static int try_extended(uint32_t comp_mask, enum ibv_srq_type type)
{
	struct ibv_srq *srq = fake.ops.create_srq_ex(rig.context, &(struct ibv_srq_init_attr_ex) {
		.attr = { 1, 1 }, .comp_mask = comp_mask, .srq_type = type, .pd = rig.pd,
		.cq = rig.cq,
	});
	uint32_t number;
	int err;

	if (!srq)
		return errno;
	err = fake.ops.get_srq_num(srq, &number);
	assert_int_equal(fake.ops.destroy_srq(srq), 0);
	return -err;
}

TEST(extended_srq_is_basic_or_has_all_that_xrc_needs)
{
	const int basic = -EOPNOTSUPP;

	ROCE();
	assert_int_equal(try_extended(XRC_MASK, IBV_SRQT_XRC), 0);
	assert_int_equal(try_extended(XRC_MASK, IBV_SRQT_BASIC), basic);
	assert_int_equal(try_extended(IBV_SRQ_INIT_ATTR_PD, IBV_SRQT_TM), basic);
	assert_int_equal(try_extended(XRC_MASK, IBV_SRQT_TM), EOPNOTSUPP);
	assert_int_equal(try_extended(XRC_MASK | IBV_SRQ_INIT_ATTR_TM, IBV_SRQT_XRC), EOPNOTSUPP);
	assert_int_equal(try_extended(IBV_SRQ_INIT_ATTR_TYPE, IBV_SRQT_BASIC), EINVAL);
	for (uint32_t bit = IBV_SRQ_INIT_ATTR_PD; bit <= IBV_SRQ_INIT_ATTR_CQ; bit <<= 1)
		assert_int_equal(try_extended(XRC_MASK & ~bit, IBV_SRQT_XRC), EINVAL);
}

static void *make_srq(void)
{
	return fake.ops.create_srq(rig.pd, &(struct ibv_srq_init_attr) { .attr = { 1, 1 } });
}

TEST_EACH_WAY(failed_srq_leaves_nothing)
{
	ROCE();
	assert_false(fake.ops.destroy_srq(rig_sweep(make_srq, &rig.allocation_fails_in, 2)));
	assert_false(fake.ops.destroy_srq(rig_sweep(make_srq, &fake.fail_in, 1)));
}

static void finish_xrc(uint32_t number, uint64_t wr_id)
{
	fake_write_cqe(rig.cq, &(struct fake_cqe) { wr_id, 9, 0, 0, number, FAKE_CQE_XRC });
}

TEST_EACH_WAY(xrc_srq_completes_no_more_than_was_posted)
{
	struct ibv_srq *srq;

	ROCE();
	srq = rig_new_srq(4, 1, true);
	for (int i = 1; i <= 4; i++) {
		assert_int_equal(i < 4 ? rig_srq_recv(srq, i) : 0, 0);
		finish_xrc(srq->handle, i);
	}
	assert_polls("1 2 3");
	assert_int_equal(rig_corrupt_cqes(), 1);
}

TEST_EACH_WAY(xrc_srqs_of_any_number_share_a_cq)
{
	struct ibv_srq *srqs[20];

	ROCE();
	for (size_t i = 0; i < ARRAY_SIZE(srqs); i++)
		srqs[i] = rig_new_srq(1, 1, true);
	for (size_t i = 0; i < ARRAY_SIZE(srqs); i++) {
		assert_int_equal(rig_srq_recv(srqs[i], 1), 0);
		finish_xrc(srqs[i]->handle, 1);
		assert_polls("1");
	}
}

/* The entry that the successor passes over is not a stranger's excuse as well. */
TEST_EACH_WAY(destroyed_xrc_srq_excuses_its_entry_once)
{
	struct ibv_srq *srq;
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 1));
	srq = rig_new_srq(1, 1, true);
	assert_int_equal(rig_recv(qp, 1) | rig_srq_recv(srq, 2), 0);
	rig_finish_recv(qp, 0, 0);
	finish_xrc(srq->handle, 2);
	rig_destroy(srq);
	rig_new_srq(1, 1, true);
	fake_write_cqe(rig.cq, &(struct fake_cqe) { 1, ~0ULL });
	assert_polls("1");
	assert_int_equal(rig_corrupt_cqes(), 1);
}

TEST_EACH_WAY(entry_for_a_destroyed_xrc_srq_is_corrupt)
{
	struct ibv_srq *srq;
	uint32_t number;

	ROCE();
	srq = rig_new_srq(1, 1, true);
	number = srq->handle;
	assert_int_equal(rig_srq_recv(srq, 1), 0);
	rig_destroy(srq);
	finish_xrc(number, 1);
	assert_polls("");
	assert_int_equal(rig_corrupt_cqes(), 1);
}
