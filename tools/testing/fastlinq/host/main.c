// SPDX-License-Identifier: GPL-2.0
/* fastlinq: a PCI-level model of QLogic FastLinQ adapters, served over vfio-user. */
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <netinet/ether.h>
#include <time.h>
#include <unistd.h>

#include "core/adapter.h"
#include "core/control.h"
#include "core/trace.h"
#include "host/serve.h"
#include "host/stream.h"
#include "net/pcap.h"

static const char usage[] =
	"Usage: fastlinq --adapter roce|iwarp,socket=PATH[,SETTING...]... [OPTION...]\n"
	"\n"
	"  --adapter SPEC       add an adapter, for one vfio-user client\n"
	"      mac=MAC          its address\n"
	"      function=K       1 is a card's second port; up to npar - 1\n"
	"      npar=4|8|16      the card is partitioned into so many functions\n"
	"      cnqs=1..4        completion vectors (default: 4, or 2 with npar)\n"
	"      engines=2        a 100G 45000\n"
	"      affinity=0|1     the engine for RDMA (default: 1)\n"
	"  --wire PATH          accept peers on the wire; frames have a 4-byte length\n"
	"  --wire-connect PATH  join the wire of another model, or a QEMU stream netdev\n"
	"  --control PATH       accept control lines; 'help' lists the commands\n"
	"  --set LINE           run a control line at the start\n"
	"  --pcap FILE          capture the wire\n"
	"  --trace FILE         decode commands, descriptors and doorbells\n"
	"  --ready-fd N         write a newline to N and close it once all sockets listen\n"
	"\n"
	"The model ends when its last client leaves, or on SIGINT or SIGTERM.\n"
	"Exit status: 0, 1 after an unexpected violation, 2 after any other error.\n";

static const struct option options[] = {
	{ "adapter", required_argument, NULL, 'a' },
	{ "wire", required_argument, NULL, 'w' },
	{ "wire-connect", required_argument, NULL, 'W' },
	{ "control", required_argument, NULL, 'c' },
	{ "set", required_argument, NULL, 's' },
	{ "pcap", required_argument, NULL, 'p' },
	{ "trace", required_argument, NULL, 't' },
	{ "ready-fd", required_argument, NULL, 'r' },
	{ "help", no_argument, NULL, 'h' },
	{}
};

static sig_atomic_t stop_requested;

static void request_stop(int signal)
{
	stop_requested = 1;
}

static void add_adapter(char *spec)
{
	const char *kind = strsep(&spec, ","), *path = NULL, *complaint;
	char *word, *settings[16];
	struct ether_addr address;
	const u8 *mac = NULL;
	struct shape shape;
	struct adapter *a;
	size_t count = 0;

	if (strcmp(kind, "roce") && strcmp(kind, "iwarp"))
		die("--adapter: '%s' is neither roce nor iwarp", kind);

	while ((word = strsep(&spec, ","))) {
		if (!strncmp(word, "socket=", strlen("socket="))) {
			path = word + strlen("socket=");
		} else if (!strncmp(word, "mac=", strlen("mac="))) {
			mac = address.ether_addr_octet;
			if (!ether_aton_r(word + strlen("mac="), &address) || mac[0] & 1 ||
			    !(get_be16(mac) | get_be32(mac + 2)))
				die("--adapter: %s is not a unicast address", word);
		} else if (count < ARRAY_SIZE(settings)) {
			settings[count++] = word;
		} else {
			die("--adapter: too many settings");
		}
	}
	complaint = shape_parse(&shape, settings, count);
	if (complaint)
		die("--adapter: %s", complaint);
	if (!path)
		die("--adapter %s needs ,socket=PATH", kind);

	a = serve_adapter(path, strcmp(kind, "roce") ? PROTOCOLID_IWARP : PROTOCOLID_ROCE, mac,
			  &shape);
	for (unsigned int other = 1; other < a->number; other++)
		if (!memcmp(adapter_find(other)->mac, a->mac, ETH_ALEN))
			die("adapters %u and %u have the same address", other, a->number);
}

static void open_output(int (*open_file)(const char *path), const char *path)
{
	int err = open_file(path);

	if (err)
		die("cannot create %s: %s", path, strerror(-err));
}

static int parse_fd(const char *text)
{
	char *end;
	long fd = strtol(text, &end, 10);

	if (end == text || *end || fd < 0 || fd > INT_MAX || fcntl(fd, F_GETFD) < 0)
		die("--ready-fd: '%s' is not an open descriptor", text);
	return fd;
}

/* First what needs no socket, so that --ready-fd cannot name one of the model's own. */
static int check_options(int argc, char **argv)
{
	int option, ready_fd = -1;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(usage, stdout);
			exit(0);
		}
		if (option == ':')
			die("%s needs an argument", argv[optind - 1]);
		if (option == '?')
			die("unknown option %s: see --help", argv[optind - 1]);
		if (option == 'r')
			ready_fd = parse_fd(optarg);
	}
	if (optind < argc)
		die("unexpected argument '%s': see --help", argv[optind]);
	return ready_fd;
}

static void apply_option(int option, char *argument)
{
	const char *answer;

	switch (option) {
	case 'a':
		add_adapter(argument);
		break;
	case 'w':
		serve_wire(argument);
		break;
	case 'W':
		serve_wire_connect(argument);
		break;
	case 'c':
		serve_control(argument);
		break;
	case 'p':
		open_output(pcap_open, argument);
		break;
	case 't':
		open_output(trace_open, argument);
		break;
	case 's':
		answer = control_run(argument);
		if (strncmp(answer, "ok", strlen("ok")))
			die("--set '%s': %s", argument, answer);
		break;
	}
}

static void apply_options(int argc, char **argv, const char *which)
{
	int option;

	for (optind = 0; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;)
		if (strchr(which, option))
			apply_option(option, optarg);
}

static void read_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	loop_set_clock(now.tv_sec * NSEC_PER_SEC + now.tv_nsec);
}

/* Signals arrive only during the wait, so that none is missed. */
static void catch_signals(sigset_t *while_waiting)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
	sigset_t blocked;

	sigemptyset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		sigaddset(&blocked, signals[i]);
		signal(signals[i], request_stop);
	}
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	sigemptyset(while_waiting);
	signal(SIGPIPE, SIG_IGN);
}

int main(int argc, char **argv)
{
	int ready_fd = check_options(argc, argv);
	sigset_t mask;

	catch_signals(&mask);
	atexit(streams_close);
	read_clock();
	apply_options(argc, argv, "awWcpt");
	apply_options(argc, argv, "s");
	if (ready_fd >= 0 && (write(ready_fd, "\n", 1) < 0 || close(ready_fd)))
		die("--ready-fd %d: %m", ready_fd);

	/* A write is answered after the turn, so the guest finds its ramrod done. */
	while (!stop_requested && !serve_is_over()) {
		streams_wait(loop_next(), &mask);
		read_clock();
		streams_serve();
		loop_turn();
		streams_flush();
	}

	serve_end();
	trace_open(NULL);
	pcap_open(NULL);
	if (report_unexpected())
		fprintf(stderr, "fastlinq: %u unexpected violations\n", report_unexpected());
	return !!report_unexpected();
}
