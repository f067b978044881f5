// SPDX-License-Identifier: GPL-2.0
/*
 * Cache lines that both a QP's sender and its receiver write. Each posts and
 * polls its own CQ. A line counts as written if it holds a lock that is taken,
 * or if it is part of the QP and changes.
 */
#include <linux/kprobes.h>
#include <linux/slab.h>

#include "bench.h"

#define MAX_LINES 64
#define ROUNDS 4

struct lines {
	unsigned int count;
	unsigned long line[MAX_LINES];
};

static struct lines *recording;

static bool has_line(const struct lines *lines, unsigned long line)
{
	for (unsigned int i = 0; i < lines->count; i++)
		if (lines->line[i] == line)
			return true;
	return false;
}

static void add_line(struct lines *lines, const void *address)
{
	unsigned long line = (unsigned long)address / L1_CACHE_BYTES;

	if (lines->count < MAX_LINES && !has_line(lines, line))
		lines->line[lines->count++] = line;
}

static int lock_taken(struct kprobe *probe, struct pt_regs *regs)
{
	if (recording)
		add_line(recording, (void *)regs_get_kernel_argument(regs, 0));
	return 0;
}

/* Posts one request, or polls for one completion. Returns how many it handled. */
static int operate(bool sender, bool post)
{
	struct bench_end *near = &bench_near;
	struct ib_wc wc;

	if (post)
		return (sender ? bench_send(near, 1) : bench_receive(near, 1)) ?: 1;
	return ib_poll_cq(sender ? near->send_cq : near->recv_cq, 1, &wc);
}

static int record(struct lines *lines, u8 *before, size_t size, bool sender, bool post)
{
	unsigned long deadline = jiffies + BENCH_TIMEOUT;
	const u8 *qp = (const u8 *)bench_near.qp;
	int done = 0;

	while (!done && time_before(jiffies, deadline)) {
		cond_resched();
		guard(irqsave)();
		memcpy(before, qp, size);
		WRITE_ONCE(recording, lines);
		done = operate(sender, post);
		WRITE_ONCE(recording, NULL);
		for (size_t i = 0; i < size; i++)
			if (before[i] != qp[i])
				add_line(lines, qp + i);
	}
	return done == 1 ? 0 : -EIO;
}

static int record_round(struct lines *sender, struct lines *receiver, u8 *before, size_t size)
{
	struct bench_end *far = &bench_far;

	return bench_receive(far, 1) ?:
	       record(sender, before, size, true, true) ?:
	       record(sender, before, size, true, false) ?:
	       record(receiver, before, size, false, true) ?:
	       bench_send(far, 1) ?:
	       record(receiver, before, size, false, false) ?:
	       bench_reap(far->send_cq, 1) ?: bench_reap(far->recv_cq, 1);
}

int bench_shared_lines(unsigned int unused)
{
	struct kprobe probe = {
		.symbol_name = "_raw_spin_lock_irqsave",
		.pre_handler = lock_taken,
	};
	size_t size = bench_near.qp->device->ops.size_ib_qp;
	static struct lines sender, receiver;
	unsigned int shared = 0;
	int err;

	u8 *before __free(kfree) = kmalloc(size, GFP_KERNEL);

	if (!before)
		return -ENOMEM;
	err = register_kprobe(&probe);
	if (err)
		return err;
	sender.count = 0;
	receiver.count = 0;
	for (int round = 0; round < ROUNDS && !err; round++)
		err = record_round(&sender, &receiver, before, size);
	unregister_kprobe(&probe);

	for (unsigned int i = 0; i < sender.count; i++)
		shared += has_line(&receiver, sender.line[i]);
	bench_figure("written_lines", 0, sender.count + receiver.count - shared, 1);
	bench_figure("shared_lines", 0, shared, 1);
	return err;
}
