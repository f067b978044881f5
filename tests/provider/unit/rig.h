/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests share: a context with a CQ, short forms of the verbs, and a clock. */
#ifndef RIG_H
#define RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#include <ccan/array_size.h>
#include <cmocka.h>
#include <rdma/qedr-abi.h>
#include <rdma/qedr-abi-ext.h>

#include "bus.h"
#include "fake_kernel.h"
#include "qedr_lib_batch.h"

#define PEER_GID	2
#define ALL_EXTENSIONS	(QEDR_EXT_COMPACT_RINGS | QEDR_EXT_IWARP_RENEWAL)
#define ROCE_DPM	(QEDR_DPM_TYPE_ROCE_ENHANCED | QEDR_DPM_TYPE_ROCE_LEGACY | \
			 QEDR_DPM_TYPE_ROCE_EDPM_MODE)

/* Firmware's statuses for a flush */
#define SEND_FLUSHED	11
#define RECV_FLUSHED	7

/* How the rig makes its objects and polls them */
enum rig_way {
	OLD_VERBS,
	ITERATOR,
	OLD_VERBS_IN_TD,
	ITERATOR_IN_TD,
	RIG_WAYS,
};

extern struct rig {
	enum rig_way way;
	struct ibv_td *td;
	struct ibv_context *context;
	struct ibv_pd *pd;		/* with @td, a parent domain */
	struct ibv_pd *plain_pd;
	struct ibv_cq *cq;		/* its id is 2 */
	struct ibv_sge sges[5];
	uint8_t data[260];
	atomic_ullong now_ms;
	int allocation_fails_in;	/* the one after this many fails */
	size_t mapped_bytes;
	struct ibv_wc wc[64];		/* from the last poll */
} rig;

void rig_open(struct fake_config config);
/* Runs after each test by itself. */
int rig_close(void **state);

#define ROCE(...)	rig_open((struct fake_config) { .extensions = ALL_EXTENSIONS, __VA_ARGS__ })
#define IWARP(...)	ROCE(.iwarp = true, __VA_ARGS__)

/* Objects made here are destroyed when the test ends. The first one's ids are 4 and 5. */
struct ibv_qp *rig_new_qp(struct ibv_qp_init_attr init);
struct ibv_qp *rig_connected(struct ibv_qp_init_attr init);
/* A connected QP for ibv_wr_*() */
struct ibv_qp_ex *rig_extended(struct ibv_qp_init_attr init);
struct ibv_cq *rig_new_cq(int entries);
struct ibv_srq *rig_new_srq(uint32_t depth, uint32_t max_sge, bool xrc);
void rig_destroy(void *object);

#define CAPS(...)	((struct ibv_qp_init_attr) { .cap = { __VA_ARGS__ } })

struct ibv_qp_cap rig_granted(struct ibv_qp *qp);
struct fake_object *rig_hw(struct ibv_qp *qp);

/* These return the errno, and check bad_wr. */
int rig_post(struct ibv_qp *qp, struct ibv_send_wr wr);
int rig_send(struct ibv_qp *qp, uint64_t wr_id, unsigned int flags);
int rig_recv(struct ibv_qp *qp, uint64_t wr_id);
int rig_srq_recv(struct ibv_srq *srq, uint64_t wr_id);

void rig_finish_sends(struct ibv_qp *qp, uint16_t index, uint8_t status);
void rig_finish_recv(struct ibv_qp *qp, uint16_t index, uint8_t status);
void rig_finish_shared(struct ibv_qp *qp, uint64_t wr_id);

int rig_poll_cq(struct ibv_cq *cq, int budget, struct ibv_wc *wc);
/* Polls once, and gives each completion's wr_id, with ":flushed" or ":failed" if so. */
const char *rig_poll(int budget);
uint64_t rig_corrupt_cqes(void);
void rig_lose_device(void);

/* Fails each step in turn, and returns the object once none is left to fail. */
void *rig_sweep(void *(*make)(void), int *fails_in, int least_steps);

/* Tells TSan that firmware reuses entries only after the doorbell that freed them. */
void rig_adapter_sees_doorbell(struct ibv_cq *cq);

#define assert_polls(text)	assert_string_equal(rig_poll(ARRAY_SIZE(rig.wc)), text)
#define assert_bus(text)	assert_string_equal(bus_take(), text)
#define assert_logged(text)	assert_non_null(strstr(fake.log, text))

/* For a verb that returns a pointer */
#define ERRNO_OF(call)		(errno = 0, (call) ? 0 : errno ?: -1)

/* libc's own, past the wrappers in rig.c */
void *__real_calloc(size_t count, size_t size);
int __real_posix_memalign(void **object, size_t alignment, size_t size);
void *__real_mmap(void *addr, size_t size, int prot, int flags, int fd, off_t offset);
int __real_munmap(void *addr, size_t size);

void rig_add_test(const char *name, CMUnitTestFunction function, enum rig_way way);

#define TEST(name)		RIG_TEST(name, 1)
/* For what must be the same with the extended CQ, and in a thread domain */
#define TEST_EACH_WAY(name)	RIG_TEST(name, RIG_WAYS)

#define RIG_TEST(name, ways)						\
	static void test_##name(void **state);				\
	static __attribute__((constructor)) void add_##name(void)	\
	{								\
		for (int way = 0; way < (ways); way++)			\
			rig_add_test(#name, test_##name, way);		\
	}								\
	static void test_##name(void **state)

#endif
