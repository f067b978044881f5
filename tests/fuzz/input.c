// SPDX-License-Identifier: GPL-2.0
/* Takes an input from libFuzzer, and deals it out. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

static const uint8_t *next, *end;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	next = data;
	end = data + size;
	fuzz();
	return 0;
}

void fuzz_fail(const char *file, int line, const char *what)
{
	fprintf(stderr, "%s:%d: expected %s\n", file, line, what);
	abort();
}

bool input_left(void)
{
	return next != end;
}

void input_bytes(void *to, unsigned long size)
{
	size_t taken = size < end - next ? size : end - next;

	memset(to, 0, size);
	memcpy(to, next, taken);
	next += taken;
}

unsigned long long input_number(unsigned int bytes)
{
	unsigned long long number = 0;

	input_bytes(&number, bytes);
	return number;
}

unsigned int input_below(unsigned int count)
{
	return input_left() ? *next++ % count : 0;
}

unsigned long long input_near(unsigned long long usual, unsigned int bytes)
{
	unsigned int choice = input_below(256);

	if (choice < 192)
		return usual;
	if (choice < 240)
		return usual + choice - 216;
	return input_number(bytes);
}
