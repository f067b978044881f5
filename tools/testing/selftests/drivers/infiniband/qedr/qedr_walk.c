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
#include "qedr_lib_ex.h"
#include "qedr_lib_memory.h"

enum { PROCESSES = 3, THREADS = 2, SLOTS = 3, SPARE_MRS = 3 };

/* The threads of a process take turns at its connections. */
static struct slot {
	pthread_mutex_t lock;
	bool open;
	struct pair pair;
	struct ibv_mr *mrs[SPARE_MRS];
	struct ibv_mr *parent;
	struct ibv_mw *mw;
} slots[SLOTS];

static atomic_long *steps_taken;
static bool can_extend;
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

	pair_create(&slot->pair, &config);
	if (can_extend && roll(2))
		end_extend(&slot->pair.a, roll(2) ? IN_THREAD_DOMAIN : WITH_LOCKS);
	if (can_extend && roll(2))
		end_extend(&slot->pair.b, roll(2) ? IN_THREAD_DOMAIN : WITH_LOCKS);
	connect_ends(&slot->pair.a, &slot->pair.b);
	slot->open = true;
}

static void free_window(struct slot *slot)
{
	if (!slot->mw)
		return;
	ASSERT_EQ(0, ibv_dealloc_mw(slot->mw));
	ASSERT_EQ(0, ibv_dereg_mr(slot->parent));
	slot->mw = NULL;
}

static void close_slot(struct slot *slot)
{
	free_window(slot);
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

/* Had the send been posted, it would take the exchange's receive. */
static void abort_batch(struct slot *slot)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(slot->pair.a.qp);
	struct ibv_send_wr wr = make_wr(IBV_WR_SEND, 9, NULL, NULL, 0);

	if (!qp)
		return;
	ibv_wr_start(qp);
	for (int i = roll(4); i >= 0; i--)
		batch_add(qp, &wr);
	ibv_wr_abort(qp);
	send_both_ways(slot);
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

/* While a message is on its way. Few kernels and providers can grow a CQ. */
static void resize_cq(struct slot *slot)
{
	struct pair *p = &slot->pair;
	struct ibv_cq *cq = roll(2) ? p->a.cq : p->b.cq;
	int wanted = 1 + roll(4000), error;

	post_recv(&p->b, 1, 0, 0);
	post_send(&p->a, 2, 0, 0);
	error = ibv_resize_cq(cq, wanted);
	ASSERT_TRUE(error ? error == EOPNOTSUPP : cq->cqe >= wanted);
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

/* The peer writes and reads some of the near end's buffer, whose iova is its address. */
static void reach(struct pair *p, uint32_t rkey, uint8_t *start, size_t most)
{
	expect_reached(p, (struct remote){ rkey, (uintptr_t)start, 1 + roll(most) }, start);
}

static void make_ah(struct slot *slot)
{
	struct ibv_ah_attr path = path_to_self(slot->pair.a.context);

	ASSERT_EQ(0, ibv_destroy_ah(MUST(ibv_create_ah(slot->pair.a.pd, &path))));
}

static void register_again(struct slot *slot)
{
	int flags = IBV_REREG_MR_CHANGE_ACCESS | (roll(2) ? IBV_REREG_MR_CHANGE_TRANSLATION : 0);
	struct end *end = &slot->pair.a;

	ASSERT_EQ(0, rereg(end->mr, flags, NULL, end->buf, end->config.size,
			   roll(2) ? ACCESS_RW : ACCESS_ALL));
	reach(&slot->pair, end->mr->rkey, end->buf, end->config.size);
}

static void use_dmabuf(struct slot *slot)
{
	size_t size = 64 * KIB, offset = roll(size - 300);
	struct ibv_mr *mr;
	uint8_t *buf;
	int fd = open_dmabuf(size, &buf);

	mr = MUST(ibv_reg_dmabuf_mr(slot->pair.a.pd, offset, size - offset,
				    (uintptr_t)buf + offset, fd, ACCESS_RW));
	close(fd);
	reach(&slot->pair, mr->rkey, buf + offset, 300);
	ASSERT_EQ(0, ibv_dereg_mr(mr));
	munmap(buf, size);
}

/* An importer registers an MR, which the opener imports in turn and destroys. */
static void use_import(struct slot *slot)
{
	struct end *end = &slot->pair.a;
	struct ibv_context *context = MUST(import_context(end->context));
	struct ibv_pd *pd = MUST(ibv_import_pd(context, end->pd->handle));
	struct ibv_mr *made = MUST(ibv_reg_mr(pd, end->buf, end->config.size, ACCESS_RW));
	struct ibv_mr *mr = MUST(ibv_import_mr(end->pd, made->handle));

	ibv_unimport_mr(made);
	ibv_unimport_pd(pd);
	ASSERT_EQ(0, ibv_close_device(context));
	reach(&slot->pair, mr->rkey, end->buf, end->config.size);
	ASSERT_EQ(0, ibv_dereg_mr(mr));
}

/* The window stays bound, through resets and until its slot or its process ends. */
static void move_window(struct slot *slot)
{
	struct pair *p = &slot->pair;
	size_t offset = roll(p->a.config.size), length = p->a.config.size - offset;

	if (!slot->mw) {
		slot->mw = MUST(ibv_alloc_mw(p->a.pd, IBV_MW_TYPE_2));
		slot->parent = MUST(ibv_reg_mr(p->a.pd, p->a.buf, p->a.config.size, ACCESS_PARENT));
	} else if (roll(2)) {
		ASSERT_EQ(IBV_WC_SUCCESS, try_invalidate(&p->a, slot->mw->rkey));
	} else {
		invalidate_remotely(&p->b, &p->a, slot->mw->rkey);
	}
	bind_window(&p->a, slot->mw, (struct ibv_mw_bind_info) {
		slot->parent, (uintptr_t)p->a.buf + offset, length, ACCESS_REMOTE
	});
	if (!roll(4))
		ASSERT_EQ(EBUSY, ibv_dereg_mr(slot->parent));
	reach(p, slot->mw->rkey, p->a.buf + offset, length);
}

typedef void move_fn(struct slot *slot);

static move_fn * const basic_moves[] = {
	send_both_ways, send_both_ways, send_both_ways, write_and_read_back, write_and_read_back,
	wait_for_event, wait_for_event, replace_mr, replace_mr, query, break_connection,
	close_under_traffic, close_slot, resize_cq,
};

static move_fn * const optional_moves[OPTIONAL_VERBS] = {
	[VERB_AH] = make_ah,
	[VERB_REREG] = register_again,
	[VERB_DMABUF] = use_dmabuf,
	[VERB_IMPORT] = use_import,
	[VERB_WINDOW] = move_window,
};

static move_fn *moves[ARRAY_SIZE(basic_moves) + OPTIONAL_VERBS + 1];
static unsigned int move_count;

static void choose_moves(void)
{
	memcpy(moves, basic_moves, sizeof(basic_moves));
	move_count = ARRAY_SIZE(basic_moves);
	can_extend = has_domains(context_of(opt.device)) && has_domains(context_of(opt.peer));
	if (can_extend)
		moves[move_count++] = abort_batch;
	for (int verb = 0; verb < OPTIONAL_VERBS; verb++)
		if (has_verb(verb) && (verb != VERB_DMABUF || has_udmabuf()))
			moves[move_count++] = optional_moves[verb];
}

static void *walk(void *seed)
{
	dice = (uintptr_t)seed;
	for (;;) {
		struct slot *slot = &slots[roll(SLOTS)];
		unsigned int move = roll(move_count);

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
	choose_moves();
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
