// SPDX-License-Identifier: GPL-2.0
/* Failures while the module loads. These cases unload qedr, for every adapter. */
#include <fcntl.h>
#include <linux/module.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "qedr_sweep.h"

#define MANY 1000000

static char device_name[IBV_SYSFS_NAME_MAX];

static int load(unsigned int nth)
{
	static char path[512];
	int fd, error;

	if (!path[0]) {
		FILE *output = MUST(popen("modinfo -n qedr", "r"));

		CHECK_EQ(fscanf(output, "%511s", path), 1);
		pclose(output);
	}
	fd = open(path, O_RDONLY);
	CHECK(fd >= 0);
	countdown = nth;
	start_failing();
	error = syscall(SYS_finit_module, fd, "",
			strstr(path, ".ko.") ? MODULE_INIT_COMPRESSED_FILE : 0) ? errno : 0;
	stop_failing();
	close(fd);
	return error;
}

static void unload(void)
{
	countdown = 0;
	CHECK_OK(syscall(SYS_delete_module, "qedr", O_NONBLOCK));
}

static void check_every_vector(void)
{
	for (int vector = 0; vector < context_of(opt.device)->num_comp_vectors; vector++) {
		struct end end;

		/* A QP connected to nothing but itself, flushed, needs no address and no link. */
		end_open(&end, opt.device, &(struct end_config){ .vector = vector });
		qp_bring_to(end.qp, opt.iwarp ? IBV_QPS_INIT : IBV_QPS_RTS, end.qp);
		post_recv(&end, 1, 0, 8);
		CHECK_OK(ibv_req_notify_cq(end.cq, 0));
		CHECK_OK(qp_move(end.qp, IBV_QPS_ERR, NULL));
		expect_cq_event(&end);
	}
}

/* Returns false if there is no device. Its own process keeps this one free of contexts. */
static bool device_works(void)
{
	enum { ABSENT = 9 };
	pid_t child = fork();
	int status;

	CHECK(child >= 0);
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
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK(WIFEXITED(status) && (!WEXITSTATUS(status) || WEXITSTATUS(status) == ABSENT));
	return !WEXITSTATUS(status);
}

/* Tries about @samples points, evenly spread from one that the seed picks; or all, given 0. */
static void sweep_load(unsigned int samples)
{
	unsigned int points, stride, tried = 0, absent = 0;

	strcpy(device_name, ibv_get_device_name(opt.device));
	unload();
	CHECK_OK(load(MANY));
	points = MANY - countdown;
	stride = samples ? points / samples + 1 : 1;
	unload();
	for (unsigned int nth = 1 + opt.seed % stride; nth <= points; nth += stride, tried++) {
		step("failure %u of %u", nth, points);
		if (load(nth)) {
			absent++;
			continue;
		}
		absent += !device_works();
		unload();
	}
	step("the load after the last failure");
	CHECK_OK(load(0));
	CHECK(device_works());
	note("tried %u of %u points of failure; %u left no device", tried, points, absent);
	CHECK(absent);
}

TEST(load_commands, EXCLUSIVE | LONG | KEEPS)
{
	prepare_sweep();
	spare_allocations();
	sweep_load(opt.full ? 0 : 4);
}

TEST(load_allocations, EXCLUSIVE | LONG | KEEPS)
{
	prepare_sweep();
	sweep_load(opt.full ? 0 : opt.seconds);
}
