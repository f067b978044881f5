// SPDX-License-Identifier: GPL-2.0
/*
 * Fails each allocation and each firmware command in turn, with the kernel's
 * fail-nth, through every create, modify and destroy.
 */
#include <fcntl.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "qedr_harness.h"
#include "qedr_sweep.h"

static int fail_nth_fd = -1;
unsigned int countdown;

void start_failing(void)
{
	char text[16];
	int length = snprintf(text, sizeof(text), "%u", countdown);

	ASSERT_EQ(length, pwrite(fail_nth_fd, text, length, 0));
}

void stop_failing(void)
{
	char text[16] = "";
	int saved = errno;

	/* These two copy to and from user space, so the failure can still hit one of them. */
	if (pread(fail_nth_fd, text, sizeof(text) - 1, 0) < 0)
		strcpy(text, "1");
	if (pwrite(fail_nth_fd, "0", 1, 0) < 0)
		ASSERT_EQ(EFAULT, errno);
	countdown = atoi(text);
	errno = saved;
}

/*
 * Takes the place of the C library's, so that failures land in the verbs' system calls alone.
 * libqedr leaks objects when its own mmap() calls fail.
 */
int ioctl(int fd, unsigned long request, ...)
{
	bool armed = countdown;
	va_list args;
	int result;

	va_start(args, request);
	if (armed)
		start_failing();
	result = syscall(SYS_ioctl, fd, request, va_arg(args, void *));
	if (armed)
		stop_failing();
	va_end(args);
	return result;
}

/* Returns whether the failure has happened. */
static bool disarm(void)
{
	bool reached = !countdown;

	countdown = 0;
	return reached;
}

void prepare_sweep(void)
{
	prepare_fail_nth();
	fail_nth_fd = open("/proc/thread-self/fail-nth", O_RDWR);
	ASSERT_GE(fail_nth_fd, 0);
}

/* With sleeping allocations exempt, the calls into qed are nearly all that is left. */
static void spare_allocations(void)
{
	ASSERT_TRUE(write_file("/sys/kernel/debug/failslab/ignore-gfp-wait", "Y"));
	write_file("/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait", "Y");
}

struct subject {
	/* Returns an object or NULL, and puts the object to use in @end if it can. */
	void *(*create)(struct end *end);
	int (*destroy)(void *object);
};

static void *create_context(struct end *end)
{
	return ibv_open_device(opt.device);
}

static int destroy_context(void *context)
{
	return ibv_close_device(context);
}

static void *create_pd(struct end *end)
{
	return ibv_alloc_pd(end->context);
}

static int destroy_pd(void *pd)
{
	return ibv_dealloc_pd(pd);
}

static void *create_cq(struct end *end)
{
	end->cq = ibv_create_cq(end->context, 300, NULL, NULL, 0);
	return end->cq;
}

static int destroy_cq(void *cq)
{
	return ibv_destroy_cq(cq);
}

static void *create_mr(struct end *end)
{
	end->mr = ibv_reg_mr(end->pd, end->buf, end->config.size, ACCESS_RW);
	return end->mr;
}

static void *create_large_mr(struct end *end)
{
	static uint8_t *pages;

	if (!pages) {
		pages = map_pages(33 * MIB);
		madvise(pages, 33 * MIB, MADV_NOHUGEPAGE);
		memset(pages, UNTOUCHED, 33 * MIB);
	}
	end->buf = pages + 33 * MIB - end->config.size;
	end->mr = ibv_reg_mr(end->pd, pages, 33 * MIB, ACCESS_RW);
	return end->mr;
}

static int destroy_mr(void *mr)
{
	return ibv_dereg_mr(mr);
}

static void *create_srq(struct end *end)
{
	end->srq = ibv_create_srq(end->pd, &(struct ibv_srq_init_attr){ .attr = { 100, 1, 0 } });
	return end->srq;
}

static int destroy_srq(void *srq)
{
	return ibv_destroy_srq(srq);
}

static void *create_qp(struct end *end)
{
	struct ibv_qp_init_attr attr = end_qp_attr(end);

	end->qp = ibv_create_qp(end->pd, &attr);
	return end->qp;
}

static void *create_live_qp(struct end *end)
{
	ASSERT_NE(NULL, create_qp(end));
	qp_bring_to(end->qp, opt.iwarp ? IBV_QPS_INIT : IBV_QPS_RTS, end->qp);
	return end->qp;
}

static int destroy_qp(void *qp)
{
	return ibv_destroy_qp(qp);
}

static void *create_xrc_target(struct end *end)
{
	static struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
	};
	struct ibv_xrcd_init_attr domain = {
		IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT
	};

	if (!attr.xrcd)
		attr.xrcd = ibv_open_xrcd(end->context, &domain);
	return attr.xrcd ? ibv_create_qp_ex(end->context, &attr) : NULL;
}

/* An end whose QP is still to be made. */
static struct end bare_end(void)
{
	struct end end;

	end_open(&end, opt.device, NULL);
	ASSERT_EQ(0, ibv_destroy_qp(end.qp));
	end.qp = NULL;
	return end;
}

static void pass_traffic(struct end end)
{
	struct ibv_qp *given = end.qp;
	struct end peer;

	ASSERT_NE(NULL, given ?: create_qp(&end));
	end_open(&peer, opt.device, NULL);
	connect_ends(&peer, &end);
	exchange(&peer, &end, 5000);
	if (!given)
		ASSERT_EQ(0, ibv_destroy_qp(end.qp));
	end_close(&peer);
}

static void sweep_create(struct subject subject)
{
	struct end base = bare_end();
	unsigned int nth = 0, refusals = 0, invalid = 0, leaks = 0;
	long pinned = pinned_kib();
	bool reached;

	prepare_sweep();
	/* The RDMA core leaks the domain if it cannot allocate its own record of a target. */
	if (subject.create == create_xrc_target)
		spare_allocations();
	do {
		struct end end = base;
		void *object;

		step("failure %u", ++nth);
		countdown = nth;
		object = subject.create(&end);
		reached = disarm();
		if (object) {
			if (memcmp(&end, &base, sizeof(end)))
				pass_traffic(end);
			ASSERT_EQ(0, subject.destroy(object));
		} else {
			ASSERT_TRUE(reached);
			invalid += errno == EINVAL;
			refusals++;
		}
		/* The sweep goes on, since worse may follow. */
		if (pinned_kib() != pinned) {
			note("failure %u left %ld KiB pinned", nth, pinned_kib() - pinned);
			pinned = pinned_kib();
			leaks++;
		}
	} while (reached);
	note("%u points of failure, %u refusals", nth - 1, refusals);
	ASSERT_TRUE(refusals);
	ASSERT_EQ(0, leaks);
	ASSERT_EQ(0, invalid);
}

TEST_F_NEEDS(qedr, create_context, EXCLUSIVE)
{
	sweep_create((struct subject){ create_context, destroy_context });
}

TEST_F_NEEDS(qedr, create_pd, EXCLUSIVE)
{
	sweep_create((struct subject){ create_pd, destroy_pd });
}

TEST_F_NEEDS(qedr, create_cq, EXCLUSIVE)
{
	sweep_create((struct subject){ create_cq, destroy_cq });
}

static uint32_t lowest_free_key(struct end end)
{
	uint32_t key = ((struct ibv_mr *)MUST(create_mr(&end)))->lkey;

	ASSERT_EQ(0, destroy_mr(end.mr));
	return key;
}

/* Ids are given out from the lowest, so one that is lost moves the next up. */
TEST_F_NEEDS(qedr, create_mr, EXCLUSIVE)
{
	struct end end = bare_end(), spacer = end;
	uint32_t key;

	/* In place of the one region that the sweep leaves */
	ASSERT_NE(NULL, create_mr(&spacer));
	key = lowest_free_key(end);
	ASSERT_EQ(0, destroy_mr(spacer.mr));
	sweep_create((struct subject){ create_mr, destroy_mr });
	ASSERT_EQ(key, lowest_free_key(end));
}

TEST_F_NEEDS(qedr, create_mr_two_levels, EXCLUSIVE | LONG)
{
	sweep_create((struct subject){ create_large_mr, destroy_mr });
}

TEST_F_NEEDS(qedr, create_srq, EXCLUSIVE)
{
	sweep_create((struct subject){ create_srq, destroy_srq });
}

TEST_F_NEEDS(qedr, create_qp, EXCLUSIVE)
{
	sweep_create((struct subject){ create_qp, destroy_qp });
}

TEST_F_NEEDS(qedr, create_xrc_target, EXCLUSIVE | ROCE)
{
	sweep_create((struct subject){ create_xrc_target, destroy_qp });
}

/* After a failed move the QP is where it was, and can try again, or else in ERR. */
static void sweep_move(enum ibv_qp_state from, enum ibv_qp_state to)
{
	struct end end = bare_end(), peer = bare_end();
	unsigned int nth = 0;
	bool reached;

	do {
		struct ibv_qp_attr attr;
		int mask, error;

		step("state %d to %d, failure %u", from, to, ++nth);
		qp_bring_to(MUST(create_qp(&end)), from, MUST(create_qp(&peer)));
		mask = qp_attr_for(&attr, end.qp, to, peer.qp);
		countdown = nth;
		error = ibv_modify_qp(end.qp, &attr, mask);
		reached = disarm();
		ASSERT_TRUE(reached || !error);
		if (error && qp_state(end.qp) != IBV_QPS_ERR) {
			ASSERT_EQ(from, qp_state(end.qp));
			error = ibv_modify_qp(end.qp, &attr, mask);
			ASSERT_EQ(0, error);
		}
		if (!error)
			ASSERT_EQ(to, qp_state(end.qp));
		if (!error && (to == IBV_QPS_RTR || to == IBV_QPS_RTS)) {
			qp_bring_to(peer.qp, IBV_QPS_RTS, end.qp);
			exchange(to == IBV_QPS_RTS ? &end : &peer, to == IBV_QPS_RTS ? &peer : &end,
				 100);
		}
		ASSERT_EQ(0, ibv_destroy_qp(end.qp));
		ASSERT_EQ(0, ibv_destroy_qp(peer.qp));
		/* libqedr would follow a leftover CQE to the freed QP. */
		ASSERT_NE(NULL, create_cq(&end));
		ASSERT_NE(NULL, create_cq(&peer));
	} while (reached);
	note("state %d to %d: %u points of failure", from, to, nth - 1);
	ASSERT_GT(nth, 1);
}

TEST_F_NEEDS(qedr, modify_qp, EXCLUSIVE)
{
	prepare_sweep();
	sweep_move(IBV_QPS_RESET, IBV_QPS_INIT);
	if (opt.iwarp)
		return;
	sweep_move(IBV_QPS_INIT, IBV_QPS_RTR);
	sweep_move(IBV_QPS_RTR, IBV_QPS_RTS);
}

TEST_F_NEEDS(qedr, modify_qp_to_error, EXCLUSIVE | KEEPS)
{
	prepare_sweep();
	sweep_move(opt.iwarp ? IBV_QPS_INIT : IBV_QPS_RTS, IBV_QPS_ERR);
}

static int restart_qp(struct ibv_qp *qp)
{
	return qp_move(qp, IBV_QPS_RESET, NULL) ?: qp_move(qp, IBV_QPS_INIT, NULL);
}

/*
 * The QP may have to get its id back, past a lower one that is free. qed is spared,
 * since it forgets a QP that it has failed to destroy.
 */
TEST_F_NEEDS(qedr, restart_qp, EXCLUSIVE | LONG)
{
	struct end end = bare_end();
	unsigned int nth = 0, refusals = 0;
	bool reached;

	prepare_sweep();
	fail_only(NULL, "[qed]");
	do {
		struct ibv_qp *older = MUST(create_qp(&end));
		int error;

		step("failure %u", ++nth);
		qp_bring_to(MUST(create_qp(&end)), IBV_QPS_INIT, NULL);
		ASSERT_EQ(0, qp_move(end.qp, IBV_QPS_ERR, NULL));
		ASSERT_EQ(0, ibv_destroy_qp(older));
		countdown = nth;
		error = restart_qp(end.qp);
		reached = disarm();
		ASSERT_TRUE(reached || !error);
		refusals += !!error;
		if (error)
			ASSERT_EQ(0, restart_qp(end.qp));
		pass_traffic(end);
		ASSERT_EQ(0, ibv_destroy_qp(end.qp));
		/* libqedr would follow a leftover CQE to the freed QP. */
		ASSERT_NE(NULL, create_cq(&end));
	} while (reached);
	fail_only(NULL, NULL);
	note("%u points of failure, %u refusals", nth - 1, refusals);
	ASSERT_GT(nth, 1);
}

TEST_F_NEEDS(qedr, modify_srq, EXCLUSIVE)
{
	struct end end = bare_end();
	struct ibv_srq_attr attr;
	unsigned int nth = 0;
	int error;

	prepare_sweep();
	ASSERT_NE(NULL, create_srq(&end));
	do {
		attr.srq_limit = 7;
		countdown = ++nth;
		error = ibv_modify_srq(end.srq, &attr, IBV_SRQ_LIMIT);
		ASSERT_TRUE(disarm() || !error);
		ASSERT_EQ(0, ibv_query_srq(end.srq, &attr));
		ASSERT_EQ(error ? 0 : 7, attr.srq_limit);
	} while (error);
	ASSERT_GT(nth, 1);
}

/* A single failure is overcome, by the driver or by calling again. */
static void sweep_destroy(struct subject subject)
{
	struct end base = bare_end();
	unsigned int nth = 0;
	bool reached;

	prepare_sweep();
	do {
		struct usage before = device_usage();
		long pinned = pinned_kib();
		struct end end = base;
		void *object = MUST(subject.create(&end));
		int error;

		step("failure %u", ++nth);
		countdown = nth;
		error = subject.destroy(object);
		reached = disarm();
		/* If only the reply was lost, the object is gone already. */
		if (error)
			error = subject.destroy(object);
		ASSERT_TRUE(!error || error == ENOENT);
		/* qed forgets a QP that it has failed to destroy, so there is no second try. */
		if (subject.destroy == destroy_qp && device_usage().held_back > before.held_back) {
			ASSERT_TRUE(reached);
			ASSERT_GT(pinned_kib(), pinned);
			note("failure %u held memory back", nth);
			continue;
		}
		ASSERT_EQ(pinned, pinned_kib());
		ASSERT_TRUE(usage_returns_to(&before));
	} while (reached);
	note("%u points of failure", nth - 1);
	ASSERT_GT(nth, 1);
}

TEST_F_NEEDS(qedr, destroy_cq, EXCLUSIVE)
{
	sweep_destroy((struct subject){ create_cq, destroy_cq });
}

TEST_F_NEEDS(qedr, destroy_mr, EXCLUSIVE)
{
	sweep_destroy((struct subject){ create_mr, destroy_mr });
}

TEST_F_NEEDS(qedr, destroy_srq, EXCLUSIVE)
{
	sweep_destroy((struct subject){ create_srq, destroy_srq });
}

TEST_F_NEEDS(qedr, destroy_qp, EXCLUSIVE | KEEPS)
{
	sweep_destroy((struct subject){ create_live_qp, destroy_qp });
}

static void fail_every_command(bool on)
{
	if (!write_file("/sys/kernel/debug/qedr/fail_command/times", "-1") ||
	    !write_file("/sys/kernel/debug/qedr/fail_command/probability", on ? "100" : "0"))
		skip("the driver has no fail_command in debugfs");
}

/* A single failure is overcome while ids are being freed, and so a sweep may see no refusal. */
TEST_F_NEEDS(qedr, create_qp_without_commands, EXCLUSIVE | LONG)
{
	struct end end = bare_end();
	long pinned = pinned_kib();
	int error;

	prepare_sweep();
	fail_every_command(true);
	error = ERRNO_OF(create_qp(&end));
	fail_every_command(false);
	ASSERT_EQ(ENOMEM, error);
	ASSERT_EQ(pinned, pinned_kib());
	pass_traffic(end);
}

/* qed keeps the QP, so a later reset works. */
TEST_F_NEEDS(qedr, restart_qp_without_commands, EXCLUSIVE | LONG)
{
	struct end end = bare_end();
	int error;

	prepare_sweep();
	ASSERT_NE(NULL, create_live_qp(&end));
	ASSERT_EQ(0, qp_move(end.qp, IBV_QPS_ERR, NULL));
	fail_every_command(true);
	error = restart_qp(end.qp);
	fail_every_command(false);
	ASSERT_EQ(ENOMEM, error);
	ASSERT_EQ(0, restart_qp(end.qp));
	pass_traffic(end);
}

/* What firmware may still use stays pinned, and counted, until the driver is reloaded. */
TEST_F_NEEDS(qedr, held_back_after_failed_destroy, EXCLUSIVE | KEEPS)
{
	static const struct subject subjects[] = {
		{ create_mr, destroy_mr }, { create_cq, destroy_cq },
		{ create_srq, destroy_srq }, { create_live_qp, destroy_qp },
	};

	prepare_sweep();
	for (int i = 0; i < ARRAY_SIZE(subjects); i++) {
		struct end end = bare_end();
		long long held = device_usage().held_back;
		long without = pinned_kib();
		void *object = MUST(subjects[i].create(&end));
		long with = pinned_kib();
		int error;

		step("object %d", i);
		fail_every_command(true);
		error = subjects[i].destroy(object);
		fail_every_command(false);
		ASSERT_EQ(0, error);
		ASSERT_EQ(with, pinned_kib());
		ASSERT_GE(device_usage().held_back - held, (with - without) * KIB);
	}
	pass_traffic(bare_end());
}

/* Whoever got the window next could ring the doorbell of the CQ that is held back. */
TEST_F_NEEDS(qedr, held_back_doorbell_window, EXCLUSIVE | KEEPS)
{
	struct ibv_context *context;
	long long windows;
	struct ibv_cq *cq;
	int error;

	prepare_sweep();
	context = MUST(ibv_open_device(opt.device));
	cq = MUST(ibv_create_cq(context, 1, NULL, NULL, 0));
	windows = hw_counter("active_doorbell_windows");
	fail_every_command(true);
	error = ibv_destroy_cq(cq);
	fail_every_command(false);
	ASSERT_EQ(0, error);
	ASSERT_EQ(0, ibv_close_device(context));
	ASSERT_EQ(windows, hw_counter("active_doorbell_windows"));
}

TEST_F_NEEDS(qedr, firmware_refuses, EXCLUSIVE | INJECT | KEEPS)
{
	struct end end = bare_end();
	long pinned = pinned_kib();
	long long held = device_usage().held_back;
	struct end other = end;

	inject("ramrod register_mr fail");
	ASSERT_NULL(create_mr(&other));
	ASSERT_EQ(pinned, pinned_kib());
	ASSERT_EQ(held, device_usage().held_back);

	ASSERT_NE(NULL, create_mr(&other));
	pinned = pinned_kib();
	/* This is the only refusal that qed passes on. */
	inject("ramrod deregister_mr fail code=2 count=1000");
	ASSERT_EQ(0, destroy_mr(other.mr));
	inject("ramrod clear");
	ASSERT_EQ(pinned, pinned_kib());
	/* The region, and one table that lists it */
	ASSERT_EQ(held + end.config.size + 4 * KIB, device_usage().held_back);
	pass_traffic(end);
}

/* qed waits about 5 s before it asks for a drain, and as long again after. */
TEST_F_NEEDS(qedr, firmware_is_slow, INJECT)
{
	struct end end = bare_end();

	inject("ramrod register_mr stall ms=%d", opt.full ? 7000 : 200);
	ASSERT_NE(NULL, create_mr(&end));
	pass_traffic(end);
}

/* This leaves the device dead. */
TEST_F_NEEDS(qedr, firmware_never_answers, EXCLUSIVE | INJECT | LONG | KEEPS)
{
	struct end end = bare_end();
	long long timeouts = hw_counter("no_completion_cmds");
	long pinned = pinned_kib();
	struct ibv_port_attr port;

	inject("ramrod register_mr mute");
	ASSERT_EQ(ETIMEDOUT, ERRNO_OF(create_mr(&end)));
	ASSERT_EQ(pinned + end.config.size / KIB, pinned_kib());
	ASSERT_GE(device_usage().held_back, (long long)end.config.size);
	expect_async(end.context, IBV_EVENT_DEVICE_FATAL, NULL);
	ASSERT_EQ(EIO, ERRNO_OF(create_qp(&end)));
	ASSERT_EQ(0, ibv_destroy_cq(end.cq));
	ASSERT_EQ(timeouts + 1, hw_counter("no_completion_cmds"));
	ASSERT_EQ(0, ibv_query_port(end.context, 1, &port));
	ASSERT_EQ(IBV_PORT_DOWN, port.state);
}

/* qed gives no reason here, so only the time tells. This leaves the device dead. */
TEST_F_NEEDS(qedr, firmware_never_makes_a_qp, IWARP | EXCLUSIVE | INJECT | LONG | KEEPS)
{
	struct end end = bare_end();
	long long held = device_usage().held_back;
	long pinned = pinned_kib();

	inject("ramrod create_qp mute");
	ASSERT_EQ(ETIMEDOUT, ERRNO_OF(create_qp(&end)));
	ASSERT_GT(pinned_kib(), pinned);
	ASSERT_EQ(held + (pinned_kib() - pinned) * KIB, device_usage().held_back);
	expect_async(end.context, IBV_EVENT_DEVICE_FATAL, NULL);
}

/* The harness finds only the cases of one translation unit. */
#include "qedr_sweep_extended.c"
#include "qedr_sweep_load.c"
#include "qedr_sweep_memory.c"
#include "qedr_sweep_resize.c"
#include "qedr_sweep_roce.c"
