/* SPDX-License-Identifier: GPL-2.0 */
/* What every fuzzer has. It includes nothing, to suit both the kernel's headers and libc's. */
#ifndef FUZZ_H
#define FUZZ_H

/* Each fuzzer defines this, to run one input. */
void fuzz(void);

__attribute__((noreturn)) void fuzz_fail(const char *file, int line, const char *what);

#define expect(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

/* input.c: once the input has run out, these give zeroes. */
_Bool input_left(void);
void input_bytes(void *to, unsigned long size);
unsigned long long input_number(unsigned int bytes);
/* @count is 256 at most. */
unsigned int input_below(unsigned int count);
/* Most often @usual itself, else a number near it, else any of that many bytes */
unsigned long long input_near(unsigned long long usual, unsigned int bytes);

/* ledger.c: a request completes only if it was posted, only once, and in its queue's order. */
#define LEDGER_QUEUES	16

enum ledger_order { IN_ORDER, ANY_ORDER };

void ledger_open(unsigned int queue, enum ledger_order order);
/* The wr_id for the queue's next request */
unsigned long long ledger_id(unsigned int queue);
void ledger_post(unsigned int queue, _Bool signalled);
/* Returns the request's queue. */
unsigned int ledger_complete(unsigned long long wr_id);
/* After a reset: what is outstanding must never complete. */
void ledger_forget(unsigned int queue);
/* How many signalled requests have not completed */
unsigned int ledger_owed(unsigned int queue);

#endif
