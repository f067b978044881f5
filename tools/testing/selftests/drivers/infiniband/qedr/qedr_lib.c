// SPDX-License-Identifier: GPL-2.0
/* Options, case selection, checks and KTAP output. */
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "qedr_lib.h"

enum { EXIT_USAGE = 2, EXIT_SKIP = 4 };

#define CASE_SECONDS		120
#define LONG_CASE_SECONDS	(4 * 3600)

struct test_options opt = { .seed = 1, .seconds = 5 };

static struct test_case *cases, **last_case = &cases;
static unsigned int case_seconds;

/* Shared with the case's process, so that it survives a crash or a hang. */
static struct {
	char step[160];
	char skip_reason[160];
} *shared;

void test_register(struct test_case *test)
{
	*last_case = test;
	last_case = &test->next;
}

void note(const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	printf("# %s\n", text);
}

void step(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(shared->step, sizeof(shared->step), format, args);
	va_end(args);
}

void skip(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(shared->skip_reason, sizeof(shared->skip_reason), format, args);
	va_end(args);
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

static noreturn void show_help(int status)
{
	fprintf(status ? stderr : stdout,
		"usage: %s [OPTION...] [CASE...]\n"
		"  CASE        a name or shell pattern; ^CASE leaves cases out\n"
		"  -d DEVICE   the RDMA device to test (default: $QEDR_DEVICE, or the first qedr)\n"
		"  -p DEVICE   the far end of connections (default: the same device)\n"
		"  -n NETNS    the network namespace of the far end\n"
		"  -x          nothing else uses the device: exhaust it and check for leaks\n"
		"  -f          run the full forms, which take minutes\n"
		"  -i PROGRAM  makes a simulated adapter misbehave on request\n"
		"  -s SEED     for random cases\n"
		"  -t SECONDS  the length of random cases\n"
		"  -T SECONDS  give up on a case after this long\n"
		"  -l          list the cases\n", program_invocation_short_name);
	exit(status);
}

static noreturn void refuse(const char *problem, const char *word)
{
	fprintf(stderr, "%s: %s: %s\n", program_invocation_short_name, problem, word);
	exit(EXIT_USAGE);
}

static unsigned int parse_count(const char *text)
{
	char *end;
	unsigned long value = strtoul(text, &end, 0);

	if (end == text || *end || value > INT32_MAX)
		refuse("not a number", text);
	return value;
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

/* Returns whether only a listing is wanted. */
static bool parse_options(int argc, char **argv)
{
	const char *device = getenv("QEDR_DEVICE"), *peer = NULL;
	int c;

	while ((c = getopt(argc, argv, "d:p:n:xfi:s:t:T:lh")) != -1) {
		switch (c) {
		case 'd':
			device = optarg;
			break;
		case 'p':
			peer = optarg;
			break;
		case 'n':
			opt.peer_netns = optarg;
			break;
		case 'x':
			opt.exclusive = true;
			break;
		case 'f':
			opt.full = true;
			break;
		case 'i':
			opt.injector = optarg;
			break;
		case 's':
			opt.seed = parse_count(optarg);
			break;
		case 't':
			opt.seconds = parse_count(optarg);
			break;
		case 'T':
			case_seconds = parse_count(optarg);
			break;
		case 'l':
			return true;
		default:
			show_help(c == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
		}
	}
	opt.device = device && *device ? find_device(device) : first_qedr();
	if (opt.device) {
		opt.peer = peer ? find_device(peer) : opt.device;
		opt.iwarp = opt.device->transport_type == IBV_TRANSPORT_IWARP;
	}
	return false;
}

static void require_matches(char **patterns)
{
	for (; *patterns; patterns++) {
		const char *pattern = *patterns + (**patterns == '^');
		const struct test_case *test = cases;

		while (test && fnmatch(pattern, test->name, 0))
			test = test->next;
		if (!test)
			refuse("no such case (-l lists them)", pattern);
	}
}

static const char *unmet_need(unsigned int needs)
{
	if ((needs & ROCE) && opt.iwarp)
		return "RoCE only";
	if ((needs & IWARP) && !opt.iwarp)
		return "iWARP only";
	if ((needs & EXCLUSIVE) && !opt.exclusive)
		return "needs the device to itself (-x)";
	if ((needs & INJECT) && !opt.injector)
		return "needs a simulated adapter (-i)";
	if ((needs & LONG) && !opt.full)
		return "takes minutes (-f)";
	return NULL;
}

/* Cases that do not apply are left out, unless asked for by their exact name. */
static bool selected(const struct test_case *test, char **patterns)
{
	bool limited = false, matched = false;

	for (; *patterns; patterns++) {
		if (**patterns == '^') {
			if (!fnmatch(*patterns + 1, test->name, 0))
				return false;
			continue;
		}
		if (!strcmp(*patterns, test->name))
			return true;
		limited = true;
		matched |= !fnmatch(*patterns, test->name, 0);
	}
	return (matched || !limited) && !unmet_need(test->needs);
}

static bool child_ends(pid_t child, unsigned int seconds, int *status)
{
	struct timespec limit = { .tv_sec = seconds };
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	while (waitpid(child, status, WNOHANG) != child)
		if (sigtimedwait(&signals, NULL, &limit) < 0 && errno == EAGAIN)
			return false;
	return true;
}

static int run_in_child(const struct test_case *test)
{
	unsigned int seconds = opt.full || (test->needs & LONG) ? LONG_CASE_SECONDS : CASE_SECONDS;
	int status;
	pid_t child;

	seconds = case_seconds ?: seconds + opt.seconds;
	child = fork();
	if (child < 0) {
		note("fork: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	if (!child) {
		opt.name = test->name;
		test->run();
		_exit(EXIT_SUCCESS);
	}
	if (!child_ends(child, seconds, &status)) {
		kill(child, SIGKILL);
		note("no result after %u s%s", seconds,
		     child_ends(child, 2, &status) ? "" : ", and the process cannot be killed");
		return EXIT_FAILURE;
	}
	if (WIFSIGNALED(status)) {
		note("ended by signal: %s", strsignal(WTERMSIG(status)));
		return EXIT_FAILURE;
	}
	return WEXITSTATUS(status);
}

static bool run_case(const struct test_case *test, int index)
{
	const char *unmet = unmet_need(test->needs & ~LONG);
	bool count = opt.exclusive && !(test->needs & KEEPS);
	struct usage before;
	int result;

	if (unmet) {
		printf("ok %d %s # SKIP %s\n", index, test->name, unmet);
		return true;
	}
	memset(shared, 0, sizeof(*shared));
	if (count)
		before = device_usage();
	result = run_in_child(test);
	if (result == EXIT_SKIP) {
		printf("ok %d %s # SKIP %s\n", index, test->name, shared->skip_reason);
		return true;
	}
	if (result && shared->step[0])
		note("while at: %s", shared->step);
	if (!result && count && !usage_returns_to(&before))
		result = EXIT_FAILURE;
	printf("%s %d %s\n", result ? "not ok" : "ok", index, test->name);
	return !result;
}

int main(int argc, char **argv)
{
	bool list = parse_options(argc, argv), good = true;
	const struct test_case *test;
	int planned = 0, index = 0;
	sigset_t signals;

	setlinebuf(stdout);
	if (list) {
		for (test = cases; test; test = test->next)
			puts(test->name);
		return EXIT_SUCCESS;
	}
	if (!opt.device) {
		puts("KTAP version 1\n1..0 # SKIP no qedr device");
		return EXIT_SKIP;
	}
	require_matches(argv + optind);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		refuse("mmap", strerror(errno));
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);

	for (test = cases; test; test = test->next)
		planned += selected(test, argv + optind);
	printf("KTAP version 1\n1..%d%s\n", planned, planned ? "" : " # SKIP no case applies");
	for (test = cases; test; test = test->next)
		if (selected(test, argv + optind))
			good &= run_case(test, ++index);
	if (!planned)
		return EXIT_SKIP;
	return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
