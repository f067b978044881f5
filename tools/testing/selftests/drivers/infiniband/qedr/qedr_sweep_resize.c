// SPDX-License-Identifier: GPL-2.0
/* Whichever step of a resize fails, the CQ works, and keeps its size and its arming. */
#include "qedr_harness.h"
#include "qedr_lib_resize.h"
#include "qedr_sweep.h"

TEST_F_NEEDS(qedr, resize_cq, EXCLUSIVE)
{
	unsigned int nth = 0, refusals = 0;
	bool reached;

	if (!cqs_grow())
		SKIP(return, "needs unproven=1, and a qed and a provider that can resize a CQ");
	prepare_sweep();
	do {
		long pinned, without = pinned_kib();
		int size, error;
		struct pair p;

		step("failure %u", ++nth);
		pair_open(&p, NULL);
		exchange(&p.b, &p.a, 0);
		ASSERT_EQ(0, ibv_req_notify_cq(p.a.cq, 0));
		size = p.a.cq->cqe;
		pinned = pinned_kib();

		countdown = nth;
		error = ibv_resize_cq(p.a.cq, size + 1);
		reached = disarm();
		if (error) {
			ASSERT_TRUE(reached);
			ASSERT_EQ(size, p.a.cq->cqe);
			ASSERT_EQ(pinned, pinned_kib());
			refusals++;
		}
		exchange(&p.b, &p.a, 100);
		expect_cq_event(&p.a);
		pair_close(&p);
		ASSERT_EQ(without, pinned_kib());
	} while (reached);
	note("%u points of failure, %u refusals", nth - 1, refusals);
	ASSERT_TRUE(refusals);
}
