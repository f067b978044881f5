// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>

#include "core/adapter.h"
#include "core/engine.h"

static __printf(2, 0) void append(struct request *req, const char *format, va_list args)
{
	size_t room = sizeof(req->reply) - req->len;
	size_t len;

	if (room < 2)
		return;
	req->reply[req->len++] = ' ';
	len = vsnprintf(req->reply + req->len, --room, format, args);
	req->len += min(len, room - 1);
}

void reply(struct request *req, const char *format, ...)
{
	va_list args;

	if (req->failed)
		return;
	va_start(args, format);
	append(req, format, args);
	va_end(args);
}

bool reply_error(struct request *req, const char *format, ...)
{
	va_list args;

	if (req->failed)
		return false;
	req->failed = true;
	req->len = sprintf(req->reply, "error");
	va_start(args, format);
	append(req, format, args);
	va_end(args);
	return false;
}

static bool parse_number(struct request *req, const char *text, u64 limit, u64 *value)
{
	char *end;
	u64 number;

	errno = 0;
	number = strtoull(text, &end, 0);
	if (!isdigit((u8)*text) || *end || errno || number > limit)
		return reply_error(req, "'%s' is not a number from 0 to %llu", text, limit);
	*value = number;
	return true;
}

bool arg_number(struct request *req, int index, u64 limit, u64 *value)
{
	if (index >= req->argc)
		return reply_error(req, "a number is missing");
	return parse_number(req, req->argv[index], limit, value);
}

/* Finds the @index'th of "a|b|c". Returns its length, or 0 past the last. */
static size_t choice_at(const char **choices, int index)
{
	for (; index; index--) {
		*choices = strchr(*choices, '|');
		if (!*choices)
			return 0;
		++*choices;
	}
	return strcspn(*choices, "|");
}

int arg_choice(struct request *req, int index, const char *choices)
{
	const char *word = index < req->argc ? req->argv[index] : "";

	for (int i = 0;; i++) {
		const char *choice = choices;
		size_t len = choice_at(&choice, i);

		if (!len)
			break;
		if (strlen(word) == len && !strncmp(word, choice, len))
			return i;
	}
	reply_error(req, "'%s' is not one of %s", word, choices);
	return -1;
}

void arg_output(struct request *req, int (*open)(const char *path))
{
	int err;

	if (req->argc != 1) {
		reply_error(req, "name one file, or off");
		return;
	}
	err = open(strcmp(req->argv[0], "off") ? req->argv[0] : NULL);
	if (err)
		reply_error(req, "cannot create %s: %s", req->argv[0], strerror(-err));
}

const char *option_text(struct request *req, const char *key)
{
	size_t len = strlen(key);

	for (int i = 0; i < req->argc; i++)
		if (!strncmp(req->argv[i], key, len) && req->argv[i][len] == '=')
			return req->argv[i] + len + 1;
	return NULL;
}

bool option_number(struct request *req, const char *key, u64 limit, u64 *value)
{
	const char *text = option_text(req, key);

	return !text || parse_number(req, text, limit, value);
}

bool option_real(struct request *req, const char *key, double limit, double *value)
{
	const char *text = option_text(req, key);
	double number;
	char *end;

	if (!text)
		return true;
	number = strtod(text, &end);
	if (end == text || *end || !(number >= 0 && number <= limit))
		return reply_error(req, "%s must be a number from 0 to %g", key, limit);
	*value = number;
	return true;
}

/* Walks one kind of table through all engines. */
struct walk {
	const struct adapter *adapter;
	size_t cursor;
	const struct command *command;
	const struct behaviour *behaviour;
};

static const struct command *next_command(struct walk *walk)
{
	while (!walk->command || !walk->command->name) {
		const struct engine *engine = engine_next(walk->adapter, &walk->cursor);

		if (!engine)
			return NULL;
		walk->command = engine->commands;
	}
	return walk->command++;
}

static const struct behaviour *next_behaviour(struct walk *walk)
{
	while (!walk->behaviour || !walk->behaviour->name) {
		const struct engine *engine = engine_next(NULL, &walk->cursor);

		if (!engine)
			return NULL;
		walk->behaviour = engine->behaviours;
	}
	return walk->behaviour++;
}

static void set_command(struct request *req)
{
	const struct behaviour *behaviour;
	struct walk walk = {};

	while ((behaviour = next_behaviour(&walk))) {
		const char *text = behaviour->values;
		int len = choice_at(&text, *behaviour->value);
		int value;

		if (req->argc && strcmp(req->argv[0], behaviour->name))
			continue;
		if (req->argc < 2) {
			reply(req, "%s=%.*s", behaviour->name, len, text);
		} else {
			value = arg_choice(req, 1, behaviour->values);
			if (value >= 0)
				*behaviour->value = value;
		}
		if (req->argc)
			return;
	}
	if (req->argc)
		reply_error(req, "no switch '%s': 'switches' lists them", req->argv[0]);
}

static void switches_command(struct request *req)
{
	const struct behaviour *behaviour;
	struct walk walk = {};

	while ((behaviour = next_behaviour(&walk)))
		reply(req, "%s=%s", behaviour->name, behaviour->values);
}

void control_reset_behaviours(void)
{
	const struct behaviour *behaviour;
	struct walk walk = {};

	while ((behaviour = next_behaviour(&walk)))
		*behaviour->value = 0;
}

static void reply_usages(struct request *req, const char *name)
{
	const struct command *command;
	struct walk walk = {};

	while ((command = next_command(&walk)))
		if (!name || !strcmp(name, command->name))
			reply(req, "%s%s%s%s%s%s;", command->name, command->per_adapter ? " N" : "",
			      command->verb ? " " : "", command->verb ?: "",
			      *command->usage ? " " : "", command->usage);
}

static void help_command(struct request *req)
{
	size_t before = req->len;

	reply_usages(req, req->argc ? req->argv[0] : NULL);
	if (req->len == before)
		reply_error(req, "no command '%s'", req->argv[0]);
}

static void stats_command(struct request *req)
{
	const struct engine *engine;

	for (size_t cursor = 0; (engine = engine_next(req->adapter, &cursor));)
		if (engine->stats)
			engine->stats(req->adapter, req);
}

static const struct engine control_engine = {
	.commands = (const struct command[]){
		{ "help", NULL, false, "[COMMAND]", help_command },
		{ "set", NULL, false, "[SWITCH [VALUE]]", set_command },
		{ "switches", NULL, false, "", switches_command },
		{ "stats", NULL, true, "", stats_command },
		{}
	},
};

ENGINE(control_engine);

/* How many of the words name @command; 0 if they do not. */
static int match(const struct command *command, const struct request *req)
{
	int used = 1 + command->per_adapter;

	if (strcmp(command->name, req->argv[0]) || (command->per_adapter && !req->adapter))
		return 0;
	if (!command->verb)
		return used;
	return used < req->argc && !strcmp(command->verb, req->argv[used]) ? used + 1 : 0;
}

static bool usage_has_key(const char *usage, const char *word, size_t len)
{
	for (const char *at = usage; *at; at++)
		if ((at == usage || strchr(" [|", at[-1])) && !strncmp(at, word, len))
			return true;
	return false;
}

static bool check_words(struct request *req, const char *usage)
{
	if (req->argc && !*usage)
		return reply_error(req, "unexpected '%s'", req->argv[0]);
	if (strstr(usage, "TEXT") || strstr(usage, "FILE"))
		return true;

	for (int i = 0; i < req->argc; i++) {
		const char *word = req->argv[i], *equals = strchr(word, '=');

		if (equals && !usage_has_key(usage, word, equals + 1 - word))
			return reply_error(req, "unknown option '%s': the arguments are %s", word,
					   usage);
	}
	return true;
}

static void refuse(struct request *req)
{
	const char *name = req->argv[0];
	size_t before;

	reply_error(req, "usage:");
	before = req->len;
	req->failed = false;
	reply_usages(req, name);
	if (req->len == before)
		reply_error(req, "no command '%s': 'help' lists them", name);
}

static void dispatch(struct request *req)
{
	const struct command *command, *best = NULL;
	struct walk walk = {};
	int most = 0;
	u64 number;

	if (req->argc > 1 && isdigit((u8)*req->argv[1]) && strcmp(req->argv[0], "mark")) {
		char *end;

		number = strtoull(req->argv[1], &end, 10);
		req->adapter = *end || number > MAX_ADAPTERS ? NULL : adapter_find(number);
		if (!*end && !req->adapter) {
			reply_error(req, "no adapter %s", req->argv[1]);
			return;
		}
	}

	walk.adapter = req->adapter;
	while ((command = next_command(&walk))) {
		int used = match(command, req);

		if (used > most) {
			most = used;
			best = command;
		}
	}
	if (!best) {
		refuse(req);
		return;
	}

	req->argc -= most;
	req->argv += most;
	if (check_words(req, best->usage))
		best->run(req);
}

const char *control_run(const char *line)
{
	static struct request req;
	char *words[CONTROL_MAX_WORDS + 1] = {};
	char *copy = xmemdup(line, strlen(line) + 1), *rest = copy, *word;

	req = (struct request){ .argv = words, .reply = "ok", .len = 2 };
	while ((word = strsep(&rest, " \t\r\n")) && !req.failed) {
		if (*word && req.argc == CONTROL_MAX_WORDS)
			reply_error(&req, "more than %d words", CONTROL_MAX_WORDS);
		else if (*word)
			words[req.argc++] = word;
	}
	if (!req.argc)
		reply_error(&req, "empty line: 'help' lists the commands");
	if (!req.failed)
		dispatch(&req);

	req.argv = NULL;
	free(copy);
	return req.reply;
}
