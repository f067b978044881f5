// SPDX-License-Identifier: GPL-2.0
/* Failures while the module loads. These cases unload qedr, for every adapter. */
#include <fcntl.h>
#include <glob.h>
#include <linux/module.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "qedr_harness.h"
#include "qedr_sweep.h"

#define MANY 1000000
/* No function has this name, which leaves the calls into qed as all that can fail. */
#define NO_ALLOCATION "-"

/* The device starts in the thread that loads the module, and is registered in a worker. */
enum phase { START, REGISTRATION };

static char device_name[IBV_SYSFS_NAME_MAX];

/* Gives every unbound worker a new count, and returns the lowest that any had left. */
static unsigned int count_in_workers(unsigned int nth)
{
	unsigned int lowest = MANY;
	static glob_t armed;
	char text[32];

	if (nth)
		ASSERT_EQ(0, glob("/proc/[0-9]*/fail-nth", 0, NULL, &armed));
	for (size_t i = 0; i < armed.gl_pathc; i++) {
		char *path = armed.gl_pathv[i], name[64];

		snprintf(name, sizeof(name), "%.*scomm", (int)(basename(path) - path), path);
		if (nth && (!read_file(name, text, sizeof(text)) || strncmp(text, "kworker/u", 9)))
			path[0] = '\0';
		if (!read_file(path, text, sizeof(text)))
			continue;
		lowest = atoi(text) < lowest ? atoi(text) : lowest;
		snprintf(text, sizeof(text), "%u", nth);
		write_file(path, text);
	}
	if (!nth)
		globfree(&armed);
	return lowest;
}

/* Leaves in countdown what is left of @nth. */
static int load(enum phase phase, unsigned int nth)
{
	static char path[512];
	int fd, error;

	if (!path[0]) {
		FILE *output = MUST(popen("modinfo -n qedr", "r"));

		ASSERT_EQ(1, fscanf(output, "%511s", path));
		pclose(output);
	}
	fd = open(path, O_RDONLY);
	ASSERT_GE(fd, 0);
	countdown = nth;
	if (phase == START)
		start_failing();
	else
		count_in_workers(nth);
	error = syscall(SYS_finit_module, fd, "",
			strstr(path, ".ko.") ? MODULE_INIT_COMPRESSED_FILE : 0) ? errno : 0;
	if (phase == START)
		stop_failing();
	else
		countdown = count_in_workers(0);
	close(fd);
	return error;
}

static void unload(void)
{
	countdown = 0;
	ASSERT_EQ(0, syscall(SYS_delete_module, "qedr", O_NONBLOCK));
}

static void check_every_vector(void)
{
	for (int vector = 0; vector < context_of(opt.device)->num_comp_vectors; vector++) {
		struct end end;

		/* A QP connected to nothing but itself, flushed, needs no address and no link. */
		end_open(&end, opt.device, &(struct end_config){ .vector = vector });
		qp_bring_to(end.qp, opt.iwarp ? IBV_QPS_INIT : IBV_QPS_RTS, end.qp);
		post_recv(&end, 1, 0, 8);
		ASSERT_EQ(0, ibv_req_notify_cq(end.cq, 0));
		ASSERT_EQ(0, qp_move(end.qp, IBV_QPS_ERR, NULL));
		expect_cq_event(&end);
	}
}

/* Returns false if there is no device. Its own process keeps this one free of contexts. */
static bool device_works(void)
{
	enum { ABSENT = 9 };
	pid_t child = fork();
	int status;

	ASSERT_GE(child, 0);
	if (!child) {
		struct ibv_device **device = ibv_get_device_list(NULL);

		while (device && *device && strcmp(ibv_get_device_name(*device), device_name))
			device++;
		if (!device || !*device)
			_exit(ABSENT);
		opt.device = *device;
		check_every_vector();
		_exit(EXIT_SUCCESS);
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	ASSERT_TRUE(WIFEXITED(status));
	ASSERT_TRUE(!WEXITSTATUS(status) || WEXITSTATUS(status) == ABSENT);
	return !WEXITSTATUS(status);
}

/* Returns whether the load left a device. */
static bool load_failing(enum phase phase, unsigned int nth, unsigned int *missed)
{
	bool present = false;
	int error;

	step("failure %u", nth);
	error = load(phase, nth);
	*missed += !!countdown;
	if (!error) {
		countdown = 0;
		present = device_works();
		unload();
	}
	return present;
}

/*
 * Lets allocations fail @within that code but @outside this, and calls into qed. Returns how
 * many of them a load makes, and leaves the module unloaded.
 */
static unsigned int choose_points(enum phase phase, const char *within, const char *outside)
{
	unsigned int points;

	strcpy(device_name, ibv_get_device_name(opt.device));
	prepare_sweep();
	fail_only(within, outside);
	unload();
	ASSERT_EQ(0, load(phase, MANY));
	points = MANY - countdown;
	ASSERT_TRUE(points);
	unload();
	return points;
}

static void finish_sweep(unsigned int points, unsigned int tried, unsigned int absent,
			 unsigned int missed)
{
	step("the load after the last failure");
	ASSERT_EQ(0, load(START, 0));
	ASSERT_TRUE(device_works());
	note("tried %u of %u points of failure; %u left no device, %u were not reached",
	     tried, points, absent, missed);
}

/* Most points are in loops over buffers, with the steps that differ at either end. */
static unsigned int pick_point(unsigned int tried, unsigned int points, unsigned int ends)
{
	if (tried >= ends)
		return 1 + random() % points;
	return tried % 2 ? points - tried / 2 : 1 + tried / 2;
}

/*
 * If the points are @ours the full form tries each. qed and the RDMA core have thousands, so
 * it tries both ends of qed's, and the seed picks the rest.
 */
static void sweep_load(enum phase phase, const char *within, const char *outside, bool ours)
{
	unsigned int points = choose_points(phase, within, outside);
	unsigned int tried = 0, missed = 0, absent = 0;
	unsigned int ends = opt.full && phase == START ? 48 : 0;
	bool each = opt.full && (ours || points <= 64);
	long long end = now_ms() + opt.seconds * 1000LL;

	srandom(opt.seed);
	do {
		unsigned int nth = each ? tried + 1 : pick_point(tried, points, ends);

		absent += !load_failing(phase, nth, &missed);
		tried++;
	} while (each ? tried < points :
		 tried < ends || (phase == START && !absent && tried < points) || now_ms() < end);

	finish_sweep(points, tried, absent, missed);
	/* The core registers a device even if a client, such as QP1's owner, cannot start. */
	ASSERT_TRUE(phase == START ? absent : missed < tried);
}

TEST_F_NEEDS(qedr, load_commands, EXCLUSIVE | LONG | KEEPS)
{
	sweep_load(START, NO_ALLOCATION, NULL, true);
}

TEST_F_NEEDS(qedr, load_allocations, EXCLUSIVE | LONG | KEEPS)
{
	sweep_load(START, "do_one_initcall", "[qed]", true);
}

static bool log_has(int kmsg, const char *text)
{
	char record[2048];
	bool found = false;
	ssize_t length;

	while ((length = read(kmsg, record, sizeof(record))) > 0)
		found |= !!memmem(record, length, text, strlen(text));
	return found;
}

/* Most of those are for the interrupts' rings. The protocols differ only in what follows. */
TEST_F_NEEDS(qedr, load_after_interrupts, EXCLUSIVE | LONG | KEEPS)
{
	unsigned int points = choose_points(START, "do_one_initcall", "[qed]");
	unsigned int tried = 0, missed = 0, absent = 0;
	int kmsg = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);

	ASSERT_GE(kmsg, 0);
	ASSERT_GE(lseek(kmsg, 0, SEEK_END), 0);
	do {
		ASSERT_LT(tried, points);
		absent += !load_failing(START, points - tried++, &missed);
	} while (!log_has(kmsg, "cannot start RDMA: interrupts"));
	finish_sweep(points, tried, absent, missed);
	ASSERT_GT(absent, 1);
}

/* With the calls into qed that all of registration makes. */
TEST_F_NEEDS(qedr, load_qp1, EXCLUSIVE | LONG | KEEPS | ROCE)
{
	sweep_load(REGISTRATION, "ib_create_qp_kernel", NULL, true);
}

TEST_F_NEEDS(qedr, load_inside_qed, EXCLUSIVE | LONG | KEEPS)
{
	sweep_load(START, "[qed]", NULL, false);
}

TEST_F_NEEDS(qedr, load_inside_the_core, EXCLUSIVE | LONG | KEEPS)
{
	sweep_load(REGISTRATION, "ib_register_device", NULL, false);
}
