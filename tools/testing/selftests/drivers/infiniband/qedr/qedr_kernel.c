// SPDX-License-Identifier: GPL-2.0
/*
 * Kernel verbs: runs the cases of the qedr_kverbs module, which must be loaded
 * or known to modprobe, and relays what they say.
 */
#include <assert.h>
#include <fcntl.h>
#include <signal.h>
#include <arpa/inet.h>
#include <sys/wait.h>

#include "qedr_harness.h"
#include "qedr_lib_rc.h"

#define CONTROL "/sys/kernel/debug/qedr_kverbs"
#define NAME_SIZE 48
/* More QPs than there are free ids below the one that a case is after */
#define CROWD 8

static int open_control(void)
{
	int fd = open(CONTROL, O_RDWR);

	if (fd < 0 && errno == ENOENT && !system("modprobe -q qedr_kverbs"))
		fd = open(CONTROL, O_RDWR);
	if (fd < 0)
		skip("needs root, debugfs and the qedr_kverbs module");
	return fd;
}

static struct ibv_qp *another_qp(struct end *end)
{
	struct ibv_qp_init_attr attr = end_qp_attr(end);

	return MUST(ibv_create_qp(end->pd, &attr));
}

/* The QP is left without its id, by ending the process that waits for that. Nobody may take it. */
static void try_displaced_qp(void)
{
	struct ibv_qp *qp;
	struct end end;
	long long start;
	pid_t child;

	end_open(&end, opt.device, NULL);
	qp = end.qp;
	for (int i = 0; i < CROWD && qp->qp_num <= UINT16_MAX; i++)
		qp = another_qp(&end);
	ASSERT_GT(qp->qp_num, UINT16_MAX);
	ASSERT_EQ(0, qp_move(qp, IBV_QPS_INIT, NULL));
	ASSERT_EQ(0, qp_move(qp, IBV_QPS_ERR, NULL));
	ASSERT_EQ(0, qp_move(qp, IBV_QPS_RESET, NULL));

	inject("iwarp hold cid-cleaned");
	child = fork();
	ASSERT_GE(child, 0);
	if (!child)
		_exit(qp_move(qp, IBV_QPS_INIT, NULL));
	for (start = now_ms(); strstr(inject("iwarp status"), " held=0");)
		ASSERT_TRUE(keep_waiting(start));
	ASSERT_EQ(0, kill(child, SIGKILL));
	ASSERT_EQ(child, waitpid(child, NULL, 0));
	inject("iwarp clear");

	for (int i = 0; i < CROWD; i++)
		another_qp(&end);
	step("the QP gets its id back");
	ASSERT_EQ(0, qp_move(qp, IBV_QPS_INIT, NULL));
}

static void run_in_kernel(const char *name)
{
	struct ibv_context *context = context_of(opt.device);
	unsigned int ifindex;
	struct sockaddr_in address = device_address(context, &ifindex);
	int fd = open_control();
	FILE *replies = MUST(fdopen(fd, "r"));
	char line[512];

	if (!strncmp(name, "sweep_", strlen("sweep_")))
		prepare_fail_nth();
	snprintf(line, sizeof(line), "%s %u %s %u %d", name, ifindex,
		 inet_ntoa(address.sin_addr), best_gid(context).gid_index, opt.full);
	ASSERT_EQ(strlen(line), write(fd, line, strlen(line)));

	while (fgets(line, sizeof(line), replies)) {
		char *text = line, *word = strsep(&text, " ");

		text[strcspn(text, "\n")] = '\0';
		if (!strcmp(word, "pass"))
			return;
		ASSERT_STRNE("fail", word);
		if (!strcmp(word, "skip"))
			SKIP(return, "%s", text);
		if (!strcmp(word, "step")) {
			step("%s", text);
		} else if (!strcmp(word, "inject")) {
			inject("%s", text);
			ASSERT_EQ(1, write(fd, "\n", 1));
		} else if (!strcmp(word, "displaced")) {
			try_displaced_qp();
			ASSERT_EQ(1, write(fd, "\n", 1));
		} else {
			note("%s", text);
		}
	}
	ASSERT_TRUE(false)
		TH_LOG("the module gave no result: %s", strerror(errno));
}

#define KV_LISTED(name, needs)			\
	TEST_F_NEEDS(qedr, name, needs)		\
	{					\
		run_in_kernel(#name);		\
	}					\
	static_assert(sizeof(#name) <= NAME_SIZE, "the module cannot read this name")

#include "qedr_kverbs/cases.h"
