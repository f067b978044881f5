// SPDX-License-Identifier: GPL-2.0
/* Usage: units [PATTERN]. The linker sends the provider's calls of libc to the wrappers here. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#include "qedr.h"
#include "rig.h"

enum kind { QP, SRQ, CQ };

struct rig rig;

static struct CMUnitTest tests[1024];
static size_t test_count;

static struct owned {
	enum kind kind;
	void *object;
} owned[8192];
static size_t owned_count;

static bool allocation_fails(void)
{
	if (!rig.allocation_fails_in || --rig.allocation_fails_in)
		return false;
	errno = ENOMEM;
	return true;
}

void *__wrap_calloc(size_t count, size_t size)
{
	return allocation_fails() ? NULL : __real_calloc(count, size);
}

int __wrap_posix_memalign(void **object, size_t alignment, size_t size)
{
	return allocation_fails() ? ENOMEM : __real_posix_memalign(object, alignment, size);
}

void *__wrap_mmap(void *addr, size_t size, int prot, int flags, int fd, off_t offset)
{
	if (allocation_fails())
		return MAP_FAILED;
	rig.mapped_bytes += size;
	return __real_mmap(addr, size, prot, flags, fd, offset);
}

int __wrap_munmap(void *addr, size_t size)
{
	rig.mapped_bytes -= size;
	return __real_munmap(addr, size);
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
	uint64_t now = rig.now_ms;

	*time = (struct timespec) { now / 1000, now % 1000 * 1000000 };
	return 0;
}

void rig_open(struct fake_config config)
{
	/* The provider's milliseconds wrap in the first second. */
	rig.now_ms = UINT32_MAX - 500;
	for (size_t i = 0; i < ARRAY_SIZE(rig.sges); i++)
		rig.sges[i] = (struct ibv_sge) { 0x1122334455667700 + i, 0x100 + i, 0xabcd00 + i };
	for (size_t i = 0; i < sizeof(rig.data); i++)
		rig.data[i] = i + 1;

	rig.context = fake_open(&config);
	assert_non_null(rig.context);
	bus_attach(to_qedr_context(rig.context)->dpi);
	bus_sink = &to_qedr_context(rig.context)->no_record;
	rig.pd = fake.ops.alloc_pd(rig.context);
	rig.plain_pd = rig.pd;
	assert_non_null(rig.pd);
	if (rig.way >= OLD_VERBS_IN_TD) {
		struct ibv_parent_domain_init_attr init = { .pd = rig.pd };

		rig.td = fake.ops.alloc_td(rig.context, &(struct ibv_td_init_attr) {});
		init.td = rig.td;
		rig.pd = fake.ops.alloc_parent_domain(rig.context, &init);
		assert_true(rig.td && rig.pd);
	}
	rig.cq = rig_new_cq(64);
}

static void *own(enum kind kind, void *object)
{
	assert_non_null(object);
	owned[owned_count++] = (struct owned) { kind, object };
	return object;
}

void rig_destroy(void *object)
{
	struct owned *entry = &owned[owned_count - 1];

	while (entry->object != object)
		entry--;
	assert_int_equal(entry->kind == QP ? fake.ops.destroy_qp(object) :
			 entry->kind == SRQ ? fake.ops.destroy_srq(object) :
					      fake.ops.destroy_cq(object), 0);
	memmove(entry, entry + 1, (&owned[--owned_count] - entry) * sizeof(*entry));
}

static int rig_choose_way(void **state)
{
	rig.way = (uintptr_t)*state;
	return 0;
}

/* Every test also shows that all it made is given back. */
int rig_close(void **state)
{
	fake.error = 0;
	fake.destroy_error = 0;
	fake.fail_in = 0;
	fake.fail_with = 0;
	fake.after_cqe = NULL;
	rig.allocation_fails_in = 0;
	if (!rig.context)
		return 0;
	while (owned_count)
		rig_destroy(owned[owned_count - 1].object);
	if (rig.td) {
		struct ibv_pd *parent = rig.pd;

		rig.pd = rig.plain_pd;
		assert_int_equal(fake.ops.dealloc_pd(parent) | fake.ops.dealloc_td(rig.td), 0);
		rig.td = NULL;
	}
	assert_int_equal(fake.ops.dealloc_pd(rig.pd), 0);
	fake_close(rig.context);
	rig.context = NULL;
	assert_int_equal(fake.live_objects, 0);
	assert_int_equal(fake.kept_from_fork, 0);
	assert_int_equal(fake.bytes_kept_from_fork, 0);
	assert_int_equal(rig.mapped_bytes, 0);
	return 0;
}

struct ibv_cq *rig_new_cq(int entries)
{
	struct ibv_cq_init_attr_ex init = {
		.cqe = entries, .wc_flags = IBV_WC_STANDARD_FLAGS, .parent_domain = rig.pd,
		.comp_mask = rig.td ? IBV_CQ_INIT_ATTR_MASK_PD : 0,
	};

	if (rig.way == OLD_VERBS)
		return own(CQ, fake.ops.create_cq(rig.context, entries, NULL, 0));
	return own(CQ, fake.ops.create_cq_ex(rig.context, &init));
}

static struct ibv_qp *new_qp(struct ibv_qp_init_attr init, bool extended)
{
	struct ibv_qp_init_attr_ex full = {
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = rig.pd, .send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct ibv_qp *qp;

	init.qp_type = init.qp_type ?: IBV_QPT_RC;
	init.send_cq = init.send_cq ?: rig.cq;
	init.recv_cq = init.recv_cq ?: rig.cq;
	memcpy(&full, &init, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	qp = own(QP, extended ? fake.ops.create_qp_ex(rig.context, &full) :
				fake.ops.create_qp(rig.pd, &init));

	/* A ring holds old requests, so nothing may rely on zeroes. */
	memset(rig_hw(qp)->ring.base, 0xee, rig_hw(qp)->ring.bytes);
	if (rig_hw(qp)->rq.base)
		memset(rig_hw(qp)->rq.base, 0xee, rig_hw(qp)->rq.bytes);
	return qp;
}

struct ibv_qp *rig_new_qp(struct ibv_qp_init_attr init)
{
	return new_qp(init, false);
}

struct ibv_qp_ex *rig_extended(struct ibv_qp_init_attr init)
{
	struct ibv_qp *qp = new_qp(init, true);

	assert_int_equal(fake_connect(qp, PEER_GID), 0);
	bus_take();
	assert_non_null(ibv_qp_to_qp_ex(qp));
	return ibv_qp_to_qp_ex(qp);
}

struct ibv_qp *rig_connected(struct ibv_qp_init_attr init)
{
	struct ibv_qp *qp = rig_new_qp(init);

	assert_int_equal(fake_connect(qp, PEER_GID), 0);
	bus_take();
	return qp;
}

struct ibv_srq *rig_new_srq(uint32_t depth, uint32_t max_sge, bool xrc)
{
	struct ibv_srq_init_attr plain = { .attr = { depth, max_sge } };
	struct ibv_srq_init_attr_ex init = {
		.attr = plain.attr, .srq_type = IBV_SRQT_XRC, .pd = rig.pd, .cq = rig.cq,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
	};

	return own(SRQ, xrc ? fake.ops.create_srq_ex(rig.context, &init) :
			      fake.ops.create_srq(rig.pd, &plain));
}

struct ibv_qp_cap rig_granted(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	assert_int_equal(fake.ops.query_qp(qp, &attr, IBV_QP_CAP, &init), 0);
	return attr.cap;
}

struct fake_object *rig_hw(struct ibv_qp *qp)
{
	return fake_object(qp->handle);
}

int rig_post(struct ibv_qp *qp, struct ibv_send_wr wr)
{
	struct ibv_send_wr *bad = &wr;
	int err = ibv_post_send(qp, &wr, &bad);

	assert_ptr_equal(bad, err ? &wr : NULL);
	return err;
}

int rig_send(struct ibv_qp *qp, uint64_t wr_id, unsigned int flags)
{
	return rig_post(qp, (struct ibv_send_wr) { wr_id, NULL, rig.sges, 1, IBV_WR_SEND, flags });
}

int rig_recv(struct ibv_qp *qp, uint64_t wr_id)
{
	struct ibv_recv_wr wr = { wr_id, NULL, rig.sges, 1 }, *bad = NULL;
	int err = ibv_post_recv(qp, &wr, &bad);

	assert_ptr_equal(bad, err ? &wr : NULL);
	return err;
}

int rig_srq_recv(struct ibv_srq *srq, uint64_t wr_id)
{
	struct ibv_recv_wr wr = { wr_id, NULL, rig.sges, 1 }, *bad = NULL;
	int err = ibv_post_srq_recv(srq, &wr, &bad);

	assert_ptr_equal(bad, err ? &wr : NULL);
	return err;
}

void rig_finish_sends(struct ibv_qp *qp, uint16_t index, uint8_t status)
{
	fake_write_cqe(qp->send_cq, &(struct fake_cqe) {
		.flags = FAKE_CQE_SQ, .handle = rig_hw(qp)->handle, .index_or_tag = index,
		.status = status,
	});
}

void rig_finish_recv(struct ibv_qp *qp, uint16_t index, uint8_t status)
{
	fake_write_cqe(qp->recv_cq, &(struct fake_cqe) {
		.flags = FAKE_CQE_RQ, .handle = rig_hw(qp)->handle, .rq_index_or_srq = index,
		.status = status, .length = 9,
	});
}

void rig_finish_shared(struct ibv_qp *qp, uint64_t wr_id)
{
	fake_write_cqe(qp->recv_cq, &(struct fake_cqe) {
		.flags = FAKE_CQE_SRQ, .handle = rig_hw(qp)->handle, .index_or_tag = wr_id,
	});
}

int rig_poll_cq(struct ibv_cq *cq, int budget, struct ibv_wc *wc)
{
	if (rig.way == ITERATOR || rig.way == ITERATOR_IN_TD)
		return iterate_cq(cq, budget, wc);
	return ibv_poll_cq(cq, budget, wc);
}

const char *rig_poll(int budget)
{
	static char text[ARRAY_SIZE(rig.wc) * 32];
	/* On the heap, for ASan to see a completion too many */
	struct ibv_wc *wc = malloc(budget * sizeof(*wc));
	size_t length = 0;
	int count;

	memset(wc, 0xee, budget * sizeof(*wc));
	count = rig_poll_cq(rig.cq, budget, wc);
	assert_in_range(count, 0, budget);
	memcpy(rig.wc, wc, count * sizeof(*wc));
	free(wc);

	text[0] = 0;
	for (int i = 0; i < count; i++) {
		length += sprintf(text + length, "%s%" PRIu64, i ? " " : "",
				  (uint64_t)rig.wc[i].wr_id);
		if (rig.wc[i].status == IBV_WC_WR_FLUSH_ERR)
			length += sprintf(text + length, ":flushed");
		else if (rig.wc[i].status)
			length += sprintf(text + length, ":failed");
	}
	return text;
}

void *rig_sweep(void *(*make)(void), int *fails_in, int least_steps)
{
	int live = fake.live_objects, kept = fake.kept_from_fork;
	size_t mapped = rig.mapped_bytes;

	for (int step = 1;; step++) {
		void *object;

		*fails_in = step;
		errno = 0;
		object = make();
		if (object) {
			assert_true(*fails_in && step > least_steps);
			*fails_in = 0;
			return object;
		}
		assert_int_equal(errno, ENOMEM);
		assert_int_equal(fake.live_objects, live);
		assert_int_equal(fake.kept_from_fork, kept);
		assert_int_equal(rig.mapped_bytes, mapped);
	}
}

void rig_lose_device(void)
{
	fake.ops.async_event(rig.context,
			     &(struct ibv_async_event) { .event_type = IBV_EVENT_DEVICE_FATAL });
}

uint64_t rig_corrupt_cqes(void)
{
	return to_qedr_cq(rig.cq)->corrupt_cqes;
}

void rig_adapter_sees_doorbell(struct ibv_cq *cq)
{
	__atomic_load_n((uint64_t *)to_qedr_cq(cq)->db.record, __ATOMIC_ACQUIRE);
}

void rig_add_test(const char *name, CMUnitTestFunction function, enum rig_way way)
{
	static const char *const ways[] = { "", "/iterator", "/td", "/td-iterator" };
	static char names[ARRAY_SIZE(tests)][96];

	if (test_count == ARRAY_SIZE(tests))
		abort();
	snprintf(names[test_count], sizeof(*names), "%s%s", name, ways[way]);
	tests[test_count] = (struct CMUnitTest) {
		names[test_count], function, rig_choose_way, rig_close, (void *)(uintptr_t)way
	};
	test_count++;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return _cmocka_run_group_tests("provider", tests, test_count, NULL, NULL);
}
