// SPDX-License-Identifier: GPL-2.0
/*
 * Appends the driver's arc counts to a file and clears them, whenever the module
 * goes away or its parameter "save_counts" is written. Each object gives its
 * name, a NUL, a 32-bit length and that much of gcov's format.
 */
#include <linux/fs.h>
#include <linux/module.h>

/* The kernel's own reader of what the compiler records. */
#include "gcc_4_7.c"
#include "save.h"

#define COUNTS_FILE "/run/coverage/driver"

/* Linked first, so each object's entry follows it. */
static struct gcov_info *const qedr_gcov_begin __used __section("qedr_gcov");

/* The compiler only takes its address, to mark the kinds of counter in use. */
void __gcov_merge_add(gcov_type *counters, unsigned int n)
{
}

size_t store_gcov_u32(void *buffer, size_t off, u32 v)
{
	if (buffer)
		memcpy(buffer + off, &v, sizeof(v));
	return sizeof(v);
}

size_t store_gcov_u64(void *buffer, size_t off, u64 v)
{
	if (buffer)
		memcpy(buffer + off, &v, sizeof(v));
	return sizeof(v);
}

static void append(struct file *file, const void *data, size_t size)
{
	WARN_ON(kernel_write(file, data, size, &file->f_pos) != size);
}

static void save_counts(void)
{
	struct gcov_info *const *entry = &qedr_gcov_begin;
	static char gcda[SZ_128K];
	struct file *file;

	file = filp_open(COUNTS_FILE, O_WRONLY | O_CREAT | O_APPEND, 0644);
	if (WARN_ON(IS_ERR(file)))
		return;

	OPTIMIZER_HIDE_VAR(entry);
	while (*++entry) {
		const char *name = gcov_info_filename(*entry);
		u32 size = convert_to_gcda(NULL, *entry);

		if (WARN_ON(size > sizeof(gcda)))
			break;
		convert_to_gcda(gcda, *entry);
		gcov_info_reset(*entry);
		append(file, name, strlen(name) + 1);
		append(file, &size, sizeof(size));
		append(file, gcda, size);
	}
	filp_close(file, NULL);
}

static int set_save_counts(const char *value, const struct kernel_param *param)
{
	save_counts();
	return 0;
}

module_param_call(save_counts, set_save_counts, NULL, NULL, 0200);

static int __init counting_init(void)
{
	int err = qedr_counted_init();

	if (err)
		save_counts();
	return err;
}

static void __exit counting_exit(void)
{
	qedr_counted_exit();
	save_counts();
}

module_init(counting_init);
module_exit(counting_exit);
