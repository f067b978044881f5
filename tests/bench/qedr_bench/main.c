// SPDX-License-Identifier: GPL-2.0
/*
 * Measures an RDMA driver through the kernel's verbs. Writing "STEP NUMBER" to
 * the parameter "step" runs that step; reading it gives the step's figures.
 */
#include <linux/module.h>
#include <linux/seq_buf.h>

#include "bench.h"

#define CALIBRATION_NOPS 1000

u64 bench_overhead;

static char figures_text[512];
static struct seq_buf figures;

static const struct {
	const char *name;
	int (*run)(unsigned int arg);
	bool connected;
	unsigned int min, max;
} steps[] = {
	{ "connect", bench_connect, false, 1, U16_MAX },
	{ "disconnect", bench_disconnect, true },
	{ "floor", bench_floor, true, 1, BENCH_CHAIN },
	{ "post_send", bench_post_send, true, 1, BENCH_CHAIN },
	{ "post_recv", bench_post_recv, true, 1, BENCH_CHAIN },
	{ "poll_send", bench_poll_send, true, 1, BENCH_CHAIN },
	{ "poll_recv", bench_poll_recv, true, 1, BENCH_CHAIN },
	{ "poll_empty", bench_poll_empty, true },
	{ "nvme_io", bench_nvme_io, true, 1, BENCH_BATCH },
	{ "notify", bench_notify, true, 1, BENCH_BATCH },
	{ "shared_lines", bench_shared_lines, true },
	{ "footprint", bench_footprint, false, 1, BENCH_BATCH },
	{ "scale", bench_scale, false, 1000, 8000 },
};

void bench_figure(const char *name, unsigned int arg, u64 total, u64 count)
{
	u64 tenths = DIV_ROUND_CLOSEST_ULL(10 * total, count);

	seq_buf_printf(&figures, "%s", name);
	if (arg)
		seq_buf_printf(&figures, ".%u", arg);
	seq_buf_printf(&figures, " %llu.%llu\n", tenths / 10, tenths % 10);
}

static int run_step(const char *line, const struct kernel_param *param)
{
	unsigned int arg = 0;
	char name[16];

	if (sscanf(line, "%15s %u", name, &arg) < 1)
		return -EINVAL;
	seq_buf_init(&figures, figures_text, sizeof(figures_text));
	for (int i = 0; i < ARRAY_SIZE(steps); i++) {
		if (strcmp(name, steps[i].name))
			continue;
		if (arg < steps[i].min || arg > steps[i].max)
			return -ERANGE;
		if (steps[i].connected != !!bench_near.qp)
			return bench_near.qp ? -EISCONN : -ENOTCONN;
		return steps[i].run(arg);
	}
	return -ENOENT;
}

static int show_figures(char *buffer, const struct kernel_param *param)
{
	return strscpy(buffer, seq_buf_str(&figures), PAGE_SIZE);
}

static const struct kernel_param_ops step_ops = { .set = run_step, .get = show_figures };
module_param_cb(step, &step_ops, NULL, 0600);

static int __init bench_init(void)
{
	u64 empty = 0, nops = 0;

	seq_buf_init(&figures, figures_text, sizeof(figures_text));
	bench_count(&empty, barrier());
	bench_overhead = empty;
	bench_count(&nops, asm volatile(".fill %c0, 1, 0x90" : : "i" (CALIBRATION_NOPS)));
	if (abs((s64)nops - CALIBRATION_NOPS) > 2) {
		pr_err("qedr_bench: %d nops took %llu cycles: run under QEMU's -icount shift=0\n",
		       CALIBRATION_NOPS, nops);
		return -ENODEV;
	}
	return 0;
}

static void __exit bench_exit(void)
{
	bench_disconnect(0);
}

module_init(bench_init);
module_exit(bench_exit);
MODULE_DESCRIPTION("Instruction counts of an RDMA driver's kernel verbs");
MODULE_LICENSE("GPL");
