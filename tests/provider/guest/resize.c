// SPDX-License-Identifier: GPL-2.0
/* ibv_resize_cq() where the kernel cannot grow a CQ. The selftests' qedr_verbs has the rest. */
#include "common.h"

TEST_F(qedr, resize_by_default)
{
	struct pair p;
	int size;

	pair_open(&p, NULL);
	size = p.a.cq->cqe;
	send_unpolled(&p.a, &p.b, 1);
	ASSERT_EQ(0, ibv_resize_cq(p.a.cq, 1));
	ASSERT_EQ(0, ibv_resize_cq(p.a.cq, size));
	ASSERT_EQ(EOPNOTSUPP, ibv_resize_cq(p.a.cq, size + 1));
	ASSERT_EQ(EINVAL, ibv_resize_cq(p.a.cq, 0));
	ASSERT_EQ(size, p.a.cq->cqe);
	expect_wc(&p.a, 1, IBV_WC_SEND);
	exchange(&p.a, &p.b, 100);
}
