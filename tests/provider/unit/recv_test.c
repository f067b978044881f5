// SPDX-License-Identifier: GPL-2.0
/* Posting to RQs and SRQs. The literal descriptors are those of the kernel's wqe_kunit.c. */
#include "rig.h"

static const uint8_t first_of_four[] = {
	0x08, 0x07, 0x06, 0x05, 0x04, 0x03, 0x02, 0x01,
	0x00, 0x10, 0, 0, 0xff, 0xff, 0xff, 0x13,
};

/* The key's top bits must not spill into the count. */
static struct ibv_sge sges[5] = {
	[0 ... 4] = { 0x0102030405060708, 0x1000, 0xffffffff },
};

static struct ibv_recv_wr *bad;

static struct ibv_recv_wr *make_chain(struct ibv_recv_wr *wrs, int count)
{
	for (int i = 0; i < count; i++)
		wrs[i] = (struct ibv_recv_wr) { i, i + 1 < count ? &wrs[i + 1] : NULL, sges, 1 };
	return wrs;
}

TEST_EACH_WAY(receive_descriptors)
{
	static const uint8_t empty[16] = { [15] = 0x04 };
	struct ibv_recv_wr wr = { 1, NULL, sges, 4 };
	const uint8_t *ring;
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 4, 1, 4));
	ring = rig_hw(qp)->rq.base;
	assert_int_equal(ibv_post_recv(qp, &wr, &bad), 0);
	assert_memory_equal(ring, first_of_four, 16);
	assert_memory_equal(ring + 48, first_of_four, 15);
	assert_int_equal(ring[63], 0x03);

	wr.num_sge = 0;
	assert_int_equal(ibv_post_recv(qp, &wr, &bad), 0);
	assert_memory_equal(ring + 64, empty, 16);

	wr.num_sge = 1;
	assert_int_equal(ibv_post_recv(qp, &wr, &bad), 0);
	assert_memory_equal(ring + 80, first_of_four, 15);
	assert_int_equal(ring[95], 0x07);
	assert_int_equal(ring[96], 0xee);
}

TEST_EACH_WAY(receive_chain_rings_once_for_what_it_took)
{
	struct ibv_recv_wr wrs[6];
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 5, 1, 2));
	make_chain(wrs, 6)[2].num_sge = 3;
	assert_int_equal(ibv_post_recv(qp, wrs, &bad), EINVAL);
	assert_ptr_equal(bad, &wrs[2]);
	assert_bus("| 2c8=00020004 |");
	wrs[2].num_sge = -1;
	assert_int_equal(ibv_post_recv(qp, bad, &bad), EINVAL);
	assert_bus("");

	wrs[2].num_sge = 2;
	assert_int_equal(ibv_post_recv(qp, bad, &bad), ENOMEM);
	assert_ptr_equal(bad, &wrs[5]);
	assert_int_equal(rig_recv(qp, 9), ENOMEM);
	assert_bus("| 2c8=00050004 |");
	assert_int_equal(fake_record(rig.context, &rig_hw(qp)->rq), 0x00050004);

	for (int i = 0; i < 5; i++)
		rig_finish_recv(qp, 0, 0);
	assert_polls("0 1 2 3 4");
}

TEST_EACH_WAY(iwarp_receives_ring_the_flags_too)
{
	struct ibv_recv_wr wrs[16];
	struct ibv_qp *qp;

	IWARP();
	qp = rig_new_qp(CAPS(1, 32));
	assert_int_equal(rig_recv(qp, 1), 0);
	assert_bus("| 2d8=00010004 | 358=00020004 |");
	assert_int_equal(ibv_post_recv(qp, make_chain(wrs, 16), &bad), 0);
	assert_bus("| 2d8=00110004 | 358=00020004 |");
}

TEST_EACH_WAY(early_receives_are_rung_at_rtr)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_new_qp(CAPS(4, 4));
	assert_int_equal(rig_recv(qp, 1), EINVAL);
	assert_int_equal(fake_move(qp, IBV_QPS_INIT), 0);
	assert_int_equal(rig_recv(qp, 1) | rig_recv(qp, 2), 0);
	assert_bus("");
	assert_int_equal(fake_move(qp, IBV_QPS_RTR), 0);
	assert_int_equal(rig_send(qp, 1, 0), EINVAL);
	assert_int_equal(fake_move(qp, IBV_QPS_RTS), 0);
	assert_bus("| 2c8=00020004 |");
}

/* Follows the ring as firmware would, through many laps and the 16-bit wrap. */
TEST_EACH_WAY(random_receives_round_the_ring)
{
	uint32_t posted = 0, read = 0, at = 0;
	unsigned int seed = 1;
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 100, 1, 2));
	while (read < 70000) {
		int count = 1 + rand_r(&seed) % 8, room = 100 - (posted - read);
		struct ibv_sge lists[8][2];
		struct ibv_recv_wr wrs[8];

		make_chain(wrs, count);
		for (int i = 0; i < count; i++) {
			lists[i][0] = (struct ibv_sge) { .length = posted + i };
			lists[i][1] = lists[i][0];
			wrs[i].wr_id = posted + i;
			wrs[i].sg_list = lists[i];
			wrs[i].num_sge = (posted + i) % 7 ? 1 : 2;
		}
		assert_int_equal(ibv_post_recv(qp, wrs, &bad), count > room ? ENOMEM : 0);
		posted += count > room ? room : count;

		for (int n = count > room ? rand_r(&seed) % 100 : 0; n--; read++) {
			for (int i = read % 7 ? 1 : 2; i--; at = (at + 16) % rig_hw(qp)->rq.bytes)
				assert_memory_equal(rig_hw(qp)->rq.base + at + 8, &read, 4);
			rig_finish_recv(qp, 0, 0);
			assert_int_equal(rig_poll_cq(rig.cq, 2, rig.wc), 1);
			assert_int_equal(rig.wc->wr_id, read);
		}
	}
}

TEST_EACH_WAY(srq_descriptors_and_producers)
{
	static const uint8_t head[] = { 0x05, 0, 0, 0, 0x03, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0 };
	struct ibv_recv_wr wr = { 0x300000005, NULL, sges, 4 };
	struct fake_object *hw;
	struct ibv_srq *srq;

	ROCE();
	srq = rig_new_srq(2, 4, false);
	hw = fake_object(srq->handle);
	assert_int_equal(ibv_post_srq_recv(srq, &wr, &bad), 0);
	assert_memory_equal(hw->ring.base, head, 16);
	assert_memory_equal(hw->ring.base + 64, first_of_four, 15);
	assert_int_equal(hw->ring.base[79], 0xff);
	assert_memory_equal(hw->producers, "\5\0\0\0\1\0\0", 8);

	wr.num_sge = 5;
	assert_int_equal(ibv_post_srq_recv(srq, &wr, &bad), EINVAL);
	assert_ptr_equal(bad, &wr);
	assert_int_equal(rig_srq_recv(srq, 2), 0);
	assert_int_equal(rig_srq_recv(srq, 3), ENOMEM);
	assert_memory_equal(hw->producers, "\7\0\0\0\2\0\0", 8);
	assert_bus("");
}

TEST_EACH_WAY(srq_wraps_inside_a_request)
{
	struct ibv_recv_wr wr = { 0, NULL, sges, 2 };
	struct fake_object *hw;
	struct ibv_srq *srq;
	struct ibv_qp *qp;

	ROCE();
	srq = rig_new_srq(1, 2, false);
	hw = fake_object(srq->handle);
	qp = rig_connected((struct ibv_qp_init_attr) { .srq = srq });
	assert_int_equal(rig_recv(qp, 1), EINVAL);

	for (size_t at = 0; wr.wr_id < 300; wr.wr_id++, at += 48) {
		assert_int_equal(ibv_post_srq_recv(srq, &wr, &bad), 0);
		assert_memory_equal(hw->ring.base + at % hw->ring.bytes, &wr.wr_id, 8);
		assert_memory_equal(hw->ring.base + (at + 32) % hw->ring.bytes, sges, 16);
		rig_finish_shared(qp, wr.wr_id);
		assert_int_equal(rig_poll_cq(rig.cq, 2, rig.wc), 1);
		assert_int_equal(rig.wc->wr_id, wr.wr_id);
		assert_int_equal(rig.wc->qp_num, qp->qp_num);
	}
}

TEST_EACH_WAY(empty_chain_rings_nothing)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 1));
	assert_int_equal(ibv_post_recv(qp, NULL, &bad), 0);
	assert_bus("");
}

TEST_EACH_WAY(lone_receives_round_the_ring)
{
	struct ibv_qp *qp;

	IWARP();
	qp = rig_connected(CAPS(1, 3));
	for (uint32_t i = 0; i < 600; i++) {
		rig.sges->length = i;
		assert_int_equal(rig_recv(qp, i), 0);
		assert_non_null(strstr(bus_take(), "358="));
		assert_memory_equal(rig_hw(qp)->rq.base + i * 16 % rig_hw(qp)->rq.bytes + 8, &i, 4);
		rig_finish_recv(qp, 0, 0);
		assert_int_equal(rig_poll_cq(rig.cq, 2, rig.wc), 1);
		assert_int_equal(rig.wc->wr_id, i);
	}
	assert_int_equal(ibv_post_recv(qp, &(struct ibv_recv_wr) {}, &bad), 0);
	assert_bus("| 2d8=02590004 | 358=00020004 |");
}
