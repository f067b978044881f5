// SPDX-License-Identifier: GPL-2.0
/* The choice of devices, and how the library reports. */
#include <limits.h>
#include <stdarg.h>

#include "qedr_lib.h"

static char last_step[STEP_SIZE];

static void print_step(void)
{
	if (last_step[0])
		note("while at: %s", last_step);
}

static void print_skip(const char *reason)
{
	note("SKIP %s", reason);
}

struct reporter reporter = { print_step, print_skip, last_step };
struct test_options opt = { .seed = 1, .seconds = 5 };

void note(const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	printf("# %s\n", text);
	fflush(stdout);
}

void step(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(reporter.step, STEP_SIZE, format, args);
	va_end(args);
}

void skip(const char *format, ...)
{
	char reason[160];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	reporter.skipped(reason);
	_exit(EXIT_SKIP);
}

void fail_at(const char *file, int line, const char *format, ...)
{
	char text[400];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	note("%s:%d: %s", basename(file), line, text);
	reporter.failed();
	_exit(EXIT_FAILURE);
}

void check_at(const char *file, int line, const char *text, bool good)
{
	if (!good)
		fail_at(file, line, "expected %s", text);
}

void check_eq_at(const char *file, int line, const char *text, long long got, long long want)
{
	if (got != want)
		fail_at(file, line, "%s is %lld (%#llx), expected %lld (%#llx)",
			text, got, got, want, want);
}

void *must_at(const char *file, int line, const char *text, void *object)
{
	if (!object)
		fail_at(file, line, "%s: %s", text, strerror(errno));
	return object;
}

void refuse(const char *problem, const char *word)
{
	fprintf(stderr, "%s: %s: %s\n", program_invocation_short_name, problem, word);
	exit(EXIT_USAGE);
}

static struct ibv_device **all_devices(void)
{
	static struct ibv_device **list, *none;

	if (!list)
		list = ibv_get_device_list(NULL);
	return list ?: &none;
}

static struct ibv_device *find_device(const char *name)
{
	for (struct ibv_device **device = all_devices(); *device; device++)
		if (!strcmp(ibv_get_device_name(*device), name))
			return *device;
	refuse("no such RDMA device", name);
}

/* udev renames devices, so only the driver of the PCI function tells. */
static struct ibv_device *first_qedr(void)
{
	for (struct ibv_device **device = all_devices(); *device; device++) {
		char link[PATH_MAX], driver[PATH_MAX];

		snprintf(link, sizeof(link), "%s/device/driver", (*device)->ibdev_path);
		if (realpath(link, driver) && !strcmp(basename(driver), "qede"))
			return *device;
	}
	return NULL;
}

void use_devices(const char *device, const char *peer)
{
	opt.device = device ? find_device(device) : first_qedr();
	if (!opt.device)
		return;
	opt.peer = peer ? find_device(peer) : opt.device;
	opt.iwarp = opt.device->transport_type == IBV_TRANSPORT_IWARP;
}
