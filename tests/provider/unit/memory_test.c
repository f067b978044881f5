// SPDX-License-Identifier: GPL-2.0
/* Regions, windows, address handles and imports: verbs that are little more than a command. */
#include <infiniband/cmd_ioctl.h>
#include <rdma/ib_user_ioctl_cmds.h>

#include "rig.h"

#define REMOTE_ACCESS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | \
			 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

/* What the last command was given. All are words, so that they compare as memory. */
static struct given {
	uint64_t pd, start, length, iova, access, other;
} given;

#define expect_given(...) \
	assert_memory_equal(&given, (&(struct given) { (uintptr_t)rig.pd, __VA_ARGS__ }), \
			    sizeof(given))

int ibv_cmd_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access,
		   struct verbs_mr *mr, struct ibv_reg_mr *cmd, size_t cmd_size,
		   struct ib_uverbs_reg_mr_resp *resp, size_t size)
{
	given = (struct given) { (uintptr_t)pd, (uintptr_t)addr, length, iova, access };
	mr->ibv_mr.context = pd->context;
	mr->access = access;
	return fake_create(&mr->ibv_mr.handle);
}

int ibv_cmd_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova, int fd,
			  int access, struct verbs_mr *mr, struct ibv_command_buffer *driver)
{
	given = (struct given) { (uintptr_t)pd, offset, length, iova, access, fd };
	return fake_create(&mr->ibv_mr.handle);
}

int ibv_cmd_rereg_mr(struct verbs_mr *mr, uint32_t flags, void *addr, size_t length, uint64_t iova,
		     int access, struct ibv_pd *pd, struct ibv_rereg_mr *cmd, size_t cmd_size,
		     struct ib_uverbs_rereg_mr_resp *resp, size_t size)
{
	given = (struct given) { (uintptr_t)pd, (uintptr_t)addr, length, iova, access, flags };
	return fake_command();
}

int ibv_cmd_query_mr(struct ibv_pd *pd, struct verbs_mr *mr, uint32_t handle)
{
	given = (struct given) { (uintptr_t)pd };
	mr->ibv_mr.handle = handle;
	return fake_command();
}

int ibv_cmd_dereg_mr(struct verbs_mr *mr)
{
	return fake_destroy(mr->ibv_mr.handle);
}

int ibv_cmd_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type, struct ibv_mw *mw,
		     struct ibv_alloc_mw *cmd, size_t cmd_size,
		     struct ib_uverbs_alloc_mw_resp *resp, size_t size)
{
	given = (struct given) { (uintptr_t)pd, .other = type };
	return fake_create(&mw->handle);
}

int ibv_cmd_dealloc_mw(struct ibv_mw *mw)
{
	return fake_destroy(mw->handle);
}

int ibv_cmd_create_ah(struct ibv_pd *pd, struct ibv_ah *ah, struct ibv_ah_attr *attr,
		      struct ib_uverbs_create_ah_resp *resp, size_t size)
{
	given = (struct given) { (uintptr_t)pd, .other = attr->port_num };
	return fake_create(&ah->handle);
}

int ibv_cmd_destroy_ah(struct ibv_ah *ah)
{
	return fake_destroy(ah->handle);
}

int execute_ioctl(struct ibv_context *context, struct ibv_command_buffer *cmd)
{
	const struct ib_uverbs_attr *attr = cmd->hdr.attrs;

	assert_int_equal(cmd->hdr.object_id, UVERBS_OBJECT_PD);
	assert_int_equal(cmd->hdr.method_id, QEDR_METHOD_CHECK_PD);
	assert_ptr_equal(cmd->next_attr, attr + 1);
	assert_int_equal(attr->attr_id, QEDR_ATTR_CHECK_PD_HANDLE);
	return fake_command() ?: fake_object(attr->data)->live ? 0 : ENOENT;
}

/* Makes an object twice, with each allocation and then each command failing first. */
static void *sweep_both(void *(*make)(void), int (*destroy)(void *object))
{
	assert_int_equal(destroy(rig_sweep(make, &rig.allocation_fails_in, 1)), 0);
	return rig_sweep(make, &fake.fail_in, 1);
}

/* ASan sees an object that a failed destroy has freed, or a good one has not. */
static void live_and_die(void *(*make)(void), int (*destroy)(void *object))
{
	void *object = sweep_both(make, destroy);

	fake.destroy_error = EBUSY;
	assert_int_equal(destroy(object), EBUSY);
	fake.destroy_error = 0;
	assert_int_equal(destroy(object), 0);
}

static void *make_mr(void)
{
	return fake.ops.reg_mr(rig.pd, rig.data, 100, 0x1234567890, IBV_ACCESS_LOCAL_WRITE);
}

static int destroy_mr(void *mr)
{
	return fake.ops.dereg_mr(verbs_get_mr(mr));
}

TEST(region)
{
	ROCE();
	live_and_die(make_mr, destroy_mr);
	expect_given((uintptr_t)rig.data, 100, 0x1234567890, IBV_ACCESS_LOCAL_WRITE);
}

static void *make_dmabuf_mr(void)
{
	return fake.ops.reg_dmabuf_mr(rig.pd, 8, 100, 0x1234567890, 5,
				      REMOTE_ACCESS | IBV_ACCESS_RELAXED_ORDERING);
}

TEST(dmabuf_region)
{
	ROCE();
	live_and_die(make_dmabuf_mr, destroy_mr);
	expect_given(8, 100, 0x1234567890, REMOTE_ACCESS, 5);

	for (int flag = IBV_ACCESS_MW_BIND; flag < IBV_ACCESS_OPTIONAL_FIRST; flag <<= 1)
		assert_int_equal(ERRNO_OF(fake.ops.reg_dmabuf_mr(rig.pd, 0, 1, 0, 5, flag)),
				 EOPNOTSUPP);
	fake.error = EPROTONOSUPPORT;
	assert_int_equal(ERRNO_OF(make_dmabuf_mr()), EOPNOTSUPP);
}

/* libibverbs drops the result, so it must be in errno too. */
static int reregister(struct verbs_mr *mr, int flags, struct ibv_pd *pd, int access)
{
	int err;

	errno = 0;
	err = fake.ops.rereg_mr(mr, flags, pd, rig.data + 1, 50, access);
	assert_int_equal(errno, err);
	return err;
}

TEST(reregistration)
{
	const int known = REMOTE_ACCESS | IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED |
			  IBV_ACCESS_HUGETLB, all = IBV_REREG_MR_FLAGS_SUPPORTED;
	struct ibv_pd stranger = {};
	struct verbs_mr *mr;

	ROCE();
	mr = verbs_get_mr(make_mr());
	assert_int_equal(reregister(mr, IBV_REREG_MR_CHANGE_PD, NULL, 0), EINVAL);
	assert_int_equal(reregister(mr, IBV_REREG_MR_CHANGE_PD, &stranger, 0), EINVAL);
	assert_int_equal(reregister(mr, all, rig.pd, IBV_ACCESS_ON_DEMAND), EOPNOTSUPP);
	assert_int_equal(reregister(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, 0), 0);
	fake.fail_in = 1;
	assert_int_equal(reregister(mr, all, rig.pd, known), ENOMEM);
	assert_int_equal(mr->access, IBV_ACCESS_LOCAL_WRITE);

	assert_int_equal(reregister(mr, all, rig.pd, known | IBV_ACCESS_RELAXED_ORDERING), 0);
	expect_given((uintptr_t)rig.data + 1, 50, (uintptr_t)rig.data + 1, known, all);
	assert_int_equal(mr->access, known);
	assert_int_equal(destroy_mr(mr), 0);
}

static void *make_mw(void)
{
	return fake.ops.alloc_mw(rig.pd, IBV_MW_TYPE_2);
}

static int destroy_mw(void *mw)
{
	return fake.ops.dealloc_mw(mw);
}

TEST(window)
{
	ROCE();
	live_and_die(make_mw, destroy_mw);
	expect_given(.other = IBV_MW_TYPE_2);
}

static void *make_ah(void)
{
	return fake.ops.create_ah(rig.pd, &(struct ibv_ah_attr) { .port_num = 1 });
}

static int destroy_ah(void *ah)
{
	return fake.ops.destroy_ah(ah);
}

TEST(address_handle)
{
	ROCE();
	live_and_die(make_ah, destroy_ah);
	expect_given(.other = 1);
}

static struct ibv_pd *original;

static void *import_pd(void)
{
	return fake.ops.import_pd(rig.context, original->handle);
}

static int unimport_pd(void *pd)
{
	fake.ops.unimport_pd(pd);
	return 0;
}

TEST(imported_pd_is_the_kernels_and_stays_there)
{
	struct ibv_pd *pd;

	ROCE();
	original = fake.ops.alloc_pd(rig.context);
	pd = sweep_both(import_pd, unimport_pd);
	assert_ptr_equal(pd->context, rig.context);
	assert_int_equal(pd->handle, original->handle);
	unimport_pd(pd);

	assert_int_equal(ERRNO_OF(fake.ops.import_pd(rig.context, 99)), ENOENT);
	fake.error = EPROTONOSUPPORT;
	assert_int_equal(ERRNO_OF(import_pd()), EOPNOTSUPP);
	fake.error = 0;
	assert_int_equal(fake.ops.dealloc_pd(original), 0);
}

static void *import_mr(void)
{
	return fake.ops.import_mr(rig.pd, 7);
}

static int unimport_mr(void *mr)
{
	fake.ops.unimport_mr(mr);
	return 0;
}

TEST(imported_region)
{
	struct ibv_mr *mr;

	ROCE();
	mr = sweep_both(import_mr, unimport_mr);
	expect_given();
	assert_int_equal(mr->handle, 7);
	unimport_mr(mr);
	fake.error = EPROTONOSUPPORT;
	assert_int_equal(ERRNO_OF(import_mr()), EOPNOTSUPP);
}
