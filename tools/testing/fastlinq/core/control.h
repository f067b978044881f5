/* SPDX-License-Identifier: GPL-2.0 */
/* The control language: one line in, "ok [key=value...]" or "error CAUSE" out. */
#ifndef FASTLINQ_CONTROL_H
#define FASTLINQ_CONTROL_H

#include "lib/base.h"

#define CONTROL_MAX_WORDS 32
#define CONTROL_MAX_LINE 8192

struct request {
	struct adapter *adapter;	/* for a per-adapter command */
	/* The words after the name, the adapter's number and the verb. */
	int argc;
	char **argv;
	bool failed;
	size_t len;
	char reply[CONTROL_MAX_LINE];
};

/*
 * "NAME [N] [VERB] ARGUMENT... key=value...". Engines share a name by giving
 * verbs: { "event", "qp", true } is "event N qp ...". The line is refused
 * before run() if it has a key that @usage does not show as "key=".
 */
struct command {
	const char *name;
	const char *verb;
	bool per_adapter;
	const char *usage;	/* of the arguments */
	void (*run)(struct request *req);
};

/* A firmware behaviour that is only assumed: "set NAME VALUE", for all adapters. */
struct behaviour {
	const char *name;
	const char *values;	/* "first|second|...": the first is the default */
	int *value;		/* the index of the value in force */
};

/* Adds " TEXT" to the reply. */
void reply(struct request *req, const char *format, ...) __printf(2, 3);
/* Makes the reply "error TEXT"; the first error stands. Returns false. */
bool reply_error(struct request *req, const char *format, ...) __printf(2, 3);

/* These give the error reply themselves, and then return false or -1. */
bool arg_number(struct request *req, int index, u64 limit, u64 *value);
int arg_choice(struct request *req, int index, const char *choices);
/* These leave *@value alone if there is no key=NUMBER. */
bool option_number(struct request *req, const char *key, u64 limit, u64 *value);
bool option_real(struct request *req, const char *key, double limit, double *value);
/* Handles "FILE|off": @open gets NULL for off, and returns 0 or a negative errno. */
void arg_output(struct request *req, int (*open)(const char *path));

/* The text after "key=", or NULL. */
const char *option_text(struct request *req, const char *key);

/* Runs one line. The reply, without a newline, is valid until the next call. */
const char *control_run(const char *line);
void control_reset_behaviours(void);

#endif
