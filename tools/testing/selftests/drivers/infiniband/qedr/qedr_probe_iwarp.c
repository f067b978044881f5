// SPDX-License-Identifier: GPL-2.0
/* Probes of how firmware opens and closes iWARP connections. */
#include <sys/stat.h>
#include <sys/wait.h>

#include "qedr_harness.h"
#include "qedr_lib_cm.h"
#include "qedr_probe.h"

#define TRACE "/sys/kernel/tracing/instances/qedr_probe"

static void ignore_failure(void)
{
}

/* The attempt has a process of its own, since its failure is an answer too. */
TEST_F_NEEDS(qedr, iwarp_loopback, IWARP)
{
	pid_t child = fork();
	struct pair p;
	int status;

	ASSERT_GE(child, 0);
	if (!child) {
		reporter.failed = ignore_failure;
		opt.peer = opt.device;
		pair_open(&p, NULL);
		_exit(EXIT_SUCCESS);
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	ASSERT_TRUE(WIFEXITED(status));
	ASSERT_LE(WEXITSTATUS(status), EXIT_FAILURE);
	conclude("iwarp-loopback", WEXITSTATUS(status) ? "off" : "on");
}

/* Offered all three, which message does the connecting side send to say that it is ready? */
TEST_F_NEEDS(qedr, iwarp_rtr, IWARP)
{
	static const char * const opcodes[16] = { [0] = "write", [1] = "read", [3] = "send" };
	struct link link;
	uint8_t fpdu[4];
	int fd;

	link_open(&link, AS_CLIENT);
	fd = mpa_answer(&link);
	ASSERT_TRUE(wait_readable(fd, WAIT_MS));
	ASSERT_EQ(sizeof(fpdu), recv(fd, fpdu, sizeof(fpdu), MSG_WAITALL));
	mpa_reset(fd);
	/* The length, then DDP's control byte, then RDMAP's. */
	ASSERT_NE(NULL, opcodes[fpdu[3] & 15]);
	conclude("iwarp-rtr", opcodes[fpdu[3] & 15]);
}

/* Does an accept complete although the peer holds that message back? */
TEST_F_NEEDS(qedr, iwarp_passive_complete, IWARP)
{
	struct link link;
	bool early;
	int fd;

	link_open(&link, AS_SERVER);
	fd = mpa_dial(&link, MPA_V2_WITH_RTR, 0);
	link_take_request(&link);
	ASSERT_EQ(0, link_accept(&link, NULL));
	early = wait_readable(link.server.events->fd, PATIENCE_MS);
	if (early)
		ASSERT_EQ(0, expect_event(&link.server, RDMA_CM_EVENT_ESTABLISHED).cm.status);
	ASSERT_TRUE(mpa_accepted(fd));
	conclude("iwarp-passive-complete", early ? "after-reply" : "after-rtr");
}

/* After a protocol error the driver waits a second, so an earlier flush is firmware's own. */
TEST_F_NEEDS(qedr, iwarp_error_close, IWARP)
{
	bool by_itself = false;
	struct link link;

	link_open(&link, AS_SERVER);
	for (int i = 0; i < 3 && !by_itself; i++) {
		struct end *client = &link.client.end, *server = &link.server.end;
		struct ibv_sge sge = sge_at(client, 0, 8);
		struct ibv_send_wr wr = make_wr(IBV_WR_RDMA_WRITE, 1, &sge, server,
						server->config.size);
		long long start;

		link_establish(&link);
		post_recv(server, 2, 0, 8);
		start = now_ms();
		post_wr(client, &wr);
		expect_status(server, 2, IBV_WC_WR_FLUSH_ERR);
		by_itself = now_ms() - start < 900;
		link_renew(&link);
	}
	conclude("iwarp-error-close", by_itself ? "mixed or firmware" : "driver");
}

/* Is the peer's FIN reported to the side that closed first? Only the driver's trace tells. */
TEST_F_NEEDS(qedr, iwarp_closing_disconnect, IWARP)
{
	static char trace[64 * KIB];
	struct link link;

	link_open(&link, AS_CLIENT);
	link_establish(&link);
	rmdir(TRACE);
	if (mkdir(TRACE, 0700) || !write_file(TRACE "/events/qedr/qedr_endpoint/enable", "1")) {
		rmdir(TRACE);
		SKIP(return, "needs root and tracefs");
	}
	ASSERT_EQ(0, rdma_disconnect(link.client.id));
	expect_event(&link.client, RDMA_CM_EVENT_DISCONNECTED);
	ASSERT_TRUE(read_file(TRACE "/trace", trace, sizeof(trace)));
	ASSERT_EQ(0, rmdir(TRACE));

	ASSERT_NE(NULL, strstr(trace, "closing -> closed"));
	conclude("iwarp-closing-disconnect",
		 strstr(trace, "closing -> closing on fin") ? "on" : "off");
}
