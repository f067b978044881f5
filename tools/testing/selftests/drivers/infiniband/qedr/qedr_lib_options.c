// SPDX-License-Identifier: GPL-2.0
/* Options and case selection. */
#include <fnmatch.h>

#include "qedr_lib_options.h"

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

static unsigned int parse_count(const char *text)
{
	char *end;
	unsigned long value = strtoul(text, &end, 0);

	if (end == text || *end || value > INT32_MAX)
		refuse("not a number", text);
	return value;
}

bool parse_options(int argc, char **argv)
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
			opt.time_limit = parse_count(optarg);
			break;
		case 'l':
			return true;
		default:
			show_help(c == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
		}
	}
	use_devices(device && *device ? device : NULL, peer);
	return false;
}

const char *unmet_need(unsigned int needs)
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

bool pattern_matches(const char *pattern, const char *name)
{
	return !fnmatch(pattern + (*pattern == '^'), name, 0);
}

bool case_is_selected(const char *name, unsigned int needs, char **patterns)
{
	bool limited = false, matched = false;

	for (; *patterns; patterns++) {
		if (**patterns == '^') {
			if (pattern_matches(*patterns, name))
				return false;
			continue;
		}
		if (!strcmp(*patterns, name))
			return true;
		limited = true;
		matched |= pattern_matches(*patterns, name);
	}
	return (matched || !limited) && !unmet_need(needs);
}
