// SPDX-License-Identifier: GPL-2.0
/* What the tests observe outside the verbs: clock, /proc, sysfs, the log, the injector. */
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdarg.h>
#include <syslog.h>
#include <time.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "qedr_lib.h"

long long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

bool keep_waiting(long long start)
{
	if (now_ms() - start > WAIT_MS)
		return false;
	usleep(200);
	return true;
}

bool wait_readable(int fd, int ms)
{
	struct pollfd request = { .fd = fd, .events = POLLIN };

	return poll(&request, 1, ms) == 1;
}

void *map_pages(size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (pages == MAP_FAILED)
		FAIL("mmap of %zu bytes: %s", size, strerror(errno));
	return pages;
}

/* Shared, since the core of 6.1 forces its way into a private page that it only reads. */
void forbid_page(void *page)
{
	if (mmap(page, 1, PROT_NONE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page)
		FAIL("mmap at %p: %s", page, strerror(errno));
}

bool read_file(const char *path, char *text, size_t size)
{
	FILE *file = fopen(path, "r");
	bool good;

	if (!file)
		return false;
	text[fread(text, 1, size - 1, file)] = '\0';
	good = !ferror(file);
	fclose(file);
	return good;
}

bool write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);
	bool written;

	if (fd < 0)
		return false;
	written = write(fd, text, strlen(text)) == strlen(text);
	close(fd);
	return written;
}

long pinned_kib(void)
{
	char status[4096];

	CHECK(read_file("/proc/self/status", status, sizeof(status)));
	return atol((char *)MUST(strstr(status, "VmPin:")) + strlen("VmPin:"));
}

static void counter_path(char *path, size_t size, const char *name)
{
	snprintf(path, size, "%s/ports/1/hw_counters/%s", opt.device->ibdev_path, name);
}

static void await_tick(void)
{
	struct timespec start, now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &start);
	do {
		usleep(500);
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	} while (now.tv_nsec == start.tv_nsec);
}

/*
 * Even with no lifespan, the core serves the counters from its cache until jiffies
 * moves. The coarse clock follows that, so its first tick may be for an earlier move.
 */
static void expire_counters(void)
{
	char path[512];

	counter_path(path, sizeof(path), "lifespan");
	if (!opt.exclusive || !write_file(path, "0"))
		return;
	await_tick();
	await_tick();
}

static long long read_counter(const char *name)
{
	char path[512], text[32];

	counter_path(path, sizeof(path), name);
	return read_file(path, text, sizeof(text)) ? atoll(text) : -1;
}

long long hw_counter(const char *name)
{
	expire_counters();
	return read_counter(name);
}

long module_parameter(const char *name)
{
	char path[128], text[32];

	snprintf(path, sizeof(path), "/sys/module/qedr/parameters/%s", name);
	if (!read_file(path, text, sizeof(text)))
		skip("the driver has no parameter %s", name);
	return text[0] == 'Y' ? 1 : atol(text);
}

static const char * const object_counters[] = {
	"active_qps", "active_cqs", "active_srqs", "active_mrs", "active_pds",
	"active_doorbell_windows",
};

struct usage device_usage(void)
{
	struct usage usage = { .held_back = hw_counter("held_back_bytes") };

	for (int i = 0; i < ARRAY_SIZE(usage.objects); i++)
		usage.objects[i] = read_counter(object_counters[i]);
	return usage;
}

static bool usage_within(const struct usage *before, bool explain)
{
	struct usage now = device_usage();
	bool within = now.held_back <= before->held_back;

	if (!within && explain)
		note("%lld more bytes are held back", now.held_back - before->held_back);
	for (int i = 0; i < ARRAY_SIZE(now.objects); i++) {
		if (now.objects[i] <= before->objects[i])
			continue;
		within = false;
		if (explain)
			note("%s rose from %lld to %lld", object_counters[i], before->objects[i],
			     now.objects[i]);
	}
	return within;
}

bool usage_returns_to(const struct usage *before)
{
	long long start = now_ms();

	while (!usage_within(before, false))
		if (!keep_waiting(start))
			return usage_within(before, true);
	return true;
}

/* Returns the program's process, with its output on @fd. */
static pid_t start_injector(char *words, int fd)
{
	char *argv[16] = { (char *)opt.injector, (char *)ibv_get_device_name(opt.device) };
	posix_spawn_file_actions_t actions;
	pid_t pid;

	for (int i = 2; words && i < ARRAY_SIZE(argv) - 1; i++)
		argv[i] = strsep(&words, " ");
	CHECK_OK(posix_spawn_file_actions_init(&actions));
	CHECK_OK(posix_spawn_file_actions_adddup2(&actions, fd, STDOUT_FILENO));
	CHECK_OK(posix_spawnp(&pid, opt.injector, &actions, NULL, argv, environ));
	posix_spawn_file_actions_destroy(&actions);
	return pid;
}

const char *inject(const char *format, ...)
{
	static char reply[2048];
	int output[2], status;
	char words[256];
	va_list args;
	pid_t pid;

	va_start(args, format);
	vsnprintf(words, sizeof(words), format, args);
	va_end(args);
	CHECK_OK(pipe2(output, O_CLOEXEC));
	pid = start_injector(strdupa(words), output[1]);
	close(output[1]);
	CHECK_EQ(waitpid(pid, &status, 0), pid);
	memset(reply, 0, sizeof(reply));
	CHECK(read(output[0], reply, sizeof(reply) - 1) >= 0);
	close(output[0]);
	reply[strcspn(reply, "\n")] = '\0';
	if (status)
		FAIL("injector refused '%s': %s", words, reply);
	return reply;
}

/* A busy machine logs other things, such as a late timer, at any time. */
static bool is_about_rdma(const char *record)
{
	return strstr(record, "qed") || strstr(record, "infiniband") || strstr(record, "rdma") ||
	       strstr(record, "ib_") || strstr(record, "WARNING");
}

int new_log_lines(void)
{
	static int fd = -1;
	char record[2048];
	int lines = 0;
	ssize_t length;

	if (fd < 0) {
		fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
		return fd < 0 || lseek(fd, 0, SEEK_END) < 0 ? -1 : 0;
	}
	while ((length = read(fd, record, sizeof(record) - 1)) > 0) {
		record[length] = '\0';
		if (atoi(record) >= LOG_DEBUG || !is_about_rdma(record))
			continue;
		record[strcspn(record, "\n")] = '\0';
		if (++lines <= 3)
			note("kernel: %s", strchrnul(record, ';'));
	}
	return lines;
}
