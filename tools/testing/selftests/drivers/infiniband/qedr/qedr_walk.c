// SPDX-License-Identifier: GPL-2.0
/*
 * A random walk of verbs from several threads of several processes, some of
 * which are killed midway. The seed fixes each thread's choices, though not
 * how the threads interleave.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "qedr_harness.h"
#include "qedr_lib_rc.h"

enum { PROCESSES = 3, THREADS = 2, SLOTS = 3, SPARE_MRS = 3 };

/* The threads of a process take turns at its connections. */
static struct slot {
	pthread_mutex_t lock;
	bool open;
	struct pair pair;
	struct ibv_mr *mrs[SPARE_MRS];
} slots[SLOTS];

static atomic_long *steps_taken;
static __thread unsigned int dice;

static unsigned int roll(unsigned int sides)
{
	return rand_r(&dice) % sides;
}

static size_t roll_length(const struct end *end)
{
	return roll(4) ? roll(300) : roll(end->config.size + 1);
}

static void open_slot(struct slot *slot)
{
	struct end_config config = {
		.depth = 4 << roll(7),
		.srq = !roll(3),
		.signal_all = roll(2),
		.vector = roll(context_of(opt.device)->num_comp_vectors),
	};

	pair_open(&slot->pair, &config);
	slot->open = true;
}

static void close_slot(struct slot *slot)
{
	for (int i = 0; i < SPARE_MRS; i++)
		if (slot->mrs[i])
			ASSERT_EQ(0, ibv_dereg_mr(slot->mrs[i]));
	memset(slot->mrs, 0, sizeof(slot->mrs));
	end_close(roll(2) ? &slot->pair.a : &slot->pair.b);
	end_close(slot->pair.a.qp ? &slot->pair.a : &slot->pair.b);
	slot->open = false;
}

static void send_both_ways(struct slot *slot)
{
	struct pair *p = &slot->pair;

	exchange(&p->a, &p->b, roll_length(&p->a));
	exchange(&p->b, &p->a, roll_length(&p->b));
}

static void write_and_read_back(struct slot *slot)
{
	struct pair *p = &slot->pair;
	struct ibv_sge sge = sge_at(&p->a, 0, roll_length(&p->a));
	struct ibv_send_wr wr = make_wr(IBV_WR_RDMA_WRITE, 1, &sge, &p->b, 0);
	unsigned int seed = roll(1000);

	fill(p->a.buf, sge.length, seed);
	post_wr(&p->a, &wr);
	expect_wc(&p->a, 1, IBV_WC_RDMA_WRITE);
	memset(p->a.buf, 0, sge.length);
	wr.opcode = IBV_WR_RDMA_READ;
	post_wr(&p->a, &wr);
	expect_wc(&p->a, 1, IBV_WC_RDMA_READ);
	expect_filled(p->a.buf, sge.length, seed);
}

static void wait_for_event(struct slot *slot)
{
	struct pair *p = &slot->pair;

	ASSERT_EQ(0, ibv_req_notify_cq(p->b.cq, 0));
	post_recv(&p->b, 1, 0, 0);
	post_send(&p->a, 2, 0, 0);
	expect_cq_event(&p->b);
	expect_wc(&p->b, 1, IBV_WC_RECV);
	expect_wc(&p->a, 2, IBV_WC_SEND);
}

static void replace_mr(struct slot *slot)
{
	struct ibv_mr **mr = &slot->mrs[roll(SPARE_MRS)];
	struct end *end = &slot->pair.b;
	size_t offset = roll(end->config.size);

	if (*mr)
		ASSERT_EQ(0, ibv_dereg_mr(*mr));
	*mr = MUST(ibv_reg_mr(end->pd, end->buf + offset, 1 + roll(end->config.size - offset),
			      ACCESS_RW));
}

static void query(struct slot *slot)
{
	ASSERT_EQ(IBV_QPS_RTS, qp_state(roll(2) ? slot->pair.a.qp : slot->pair.b.qp));
}

/* Flushes, and on RoCE brings the same QPs up again. */
static void break_connection(struct slot *slot)
{
	struct pair *p = &slot->pair;

	for (int i = 0; i < 3; i++)
		post_recv(&p->a, i, 0, 8);
	ASSERT_EQ(0, qp_move(p->a.qp, IBV_QPS_ERR, NULL));
	for (int i = 0; i < 3; i++)
		expect_status(&p->a, i, IBV_WC_WR_FLUSH_ERR);
	if (opt.iwarp || p->b.srq) {
		close_slot(slot);
		return;
	}
	ASSERT_EQ(0, qp_move(p->b.qp, IBV_QPS_ERR, NULL));
	ASSERT_EQ(0, qp_move(p->a.qp, IBV_QPS_RESET, NULL));
	ASSERT_EQ(0, qp_move(p->b.qp, IBV_QPS_RESET, NULL));
	/* libqedr cannot discard the flush completions of empty queues, only poll them. */
	expect_no_wc(&p->a);
	expect_no_wc(&p->b);
	connect_ends(&p->a, &p->b);
}

static void close_under_traffic(struct slot *slot)
{
	struct pair *p = &slot->pair;

	ASSERT_EQ(0, ibv_req_notify_cq(p->b.cq, 0));
	for (int i = 0; i < 3; i++) {
		post_recv(&p->b, i, 0, p->b.config.size);
		post_send(&p->a, i, 0, p->a.config.size);
	}
	close_slot(slot);
}

static void (* const moves[])(struct slot *slot) = {
	send_both_ways, send_both_ways, send_both_ways, write_and_read_back, write_and_read_back,
	wait_for_event, wait_for_event, replace_mr, replace_mr, query, break_connection,
	close_under_traffic, close_slot,
};

static void *walk(void *seed)
{
	dice = (uintptr_t)seed;
	for (;;) {
		struct slot *slot = &slots[roll(SLOTS)];
		unsigned int move = roll(ARRAY_SIZE(moves));

		pthread_mutex_lock(&slot->lock);
		if (slot->open)
			moves[move](slot);
		else
			open_slot(slot);
		pthread_mutex_unlock(&slot->lock);
		++*steps_taken;
	}
	return NULL;
}

static pid_t start_walker(void)
{
	uintptr_t seed = rand_r(&dice);
	pid_t pid = fork();
	pthread_t thread;

	ASSERT_GE(pid, 0);
	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	context_of(opt.device);
	context_of(opt.peer);
	for (int i = 0; i < SLOTS; i++)
		pthread_mutex_init(&slots[i].lock, NULL);
	for (int i = 1; i < THREADS; i++) {
		ASSERT_EQ(0, pthread_create(&thread, NULL, walk, (void *)(seed + i)))
			TH_LOG("in round %d", i);
	}
	walk((void *)seed);
	return 0;
}

static void kill_walker(pid_t pid)
{
	int status;

	kill(pid, SIGKILL);
	ASSERT_EQ(pid, waitpid(pid, &status, 0));
	ASSERT_TRUE(WIFSIGNALED(status));
	ASSERT_EQ(SIGKILL, WTERMSIG(status));
}

/* Returns once the walkers have taken @count more steps. */
static void let_walk(long count)
{
	long seen = *steps_taken, goal = seen + count;
	long long since = now_ms();

	while (seen < goal) {
		ASSERT_EQ(0, waitpid(-1, NULL, WNOHANG));
		usleep(20000);
		if (seen != *steps_taken)
			since = now_ms();
		seen = *steps_taken;
		ASSERT_LE(now_ms() - since, 3 * WAIT_MS)
			TH_LOG("every walker is stuck");
	}
}

TEST_F(qedr, random_walk)
{
	long long end = now_ms() + opt.seconds * 1000LL;
	pid_t walkers[PROCESSES];
	int kills = 0;

	step("seed %u", opt.seed);
	dice = opt.seed;
	steps_taken = mmap(NULL, sizeof(*steps_taken), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(MAP_FAILED, steps_taken);
	for (int i = 0; i < PROCESSES; i++)
		walkers[i] = start_walker();
	do {
		pid_t *victim = &walkers[roll(PROCESSES)];

		let_walk(1 + roll(80));
		kill_walker(*victim);
		*victim = start_walker();
		kills++;
	} while (now_ms() < end);
	for (int i = 0; i < PROCESSES; i++)
		kill_walker(walkers[i]);
	note("seed %u: %ld steps, %d processes killed", opt.seed, (long)*steps_taken, kills);
}
