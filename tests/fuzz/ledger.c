// SPDX-License-Identifier: GPL-2.0
/* An account of requests, apart from the product's. A wr_id is a queue above a serial number. */
#include <stdbool.h>

#include "fuzz.h"

/* More than the longest input can post */
#define LEDGER_REQUESTS	65536

enum state { SILENT, SIGNALLED, COMPLETED };

static struct ledger {
	enum ledger_order order;
	unsigned int posted;
	unsigned int oldest;	/* that may still complete */
	unsigned int owed;
	unsigned char states[LEDGER_REQUESTS];
} ledgers[LEDGER_QUEUES];

void ledger_open(unsigned int queue, enum ledger_order order)
{
	ledgers[queue].order = order;
	ledgers[queue].posted = 0;
	ledger_forget(queue);
}

unsigned long long ledger_id(unsigned int queue)
{
	return (queue + 1ULL) << 32 | ledgers[queue].posted;
}

void ledger_post(unsigned int queue, bool signalled)
{
	struct ledger *ledger = &ledgers[queue];

	expect(ledger->posted < LEDGER_REQUESTS);
	ledger->states[ledger->posted++] = signalled ? SIGNALLED : SILENT;
	ledger->owed += signalled;
}

unsigned int ledger_complete(unsigned long long wr_id)
{
	unsigned int queue = (wr_id >> 32) - 1, serial = wr_id;
	struct ledger *ledger;

	expect(queue < LEDGER_QUEUES);
	ledger = &ledgers[queue];
	expect(serial < ledger->posted);
	expect(serial >= ledger->oldest && ledger->states[serial] != COMPLETED);

	for (; ledger->order == IN_ORDER && ledger->oldest < serial; ledger->oldest++)
		expect(ledger->states[ledger->oldest] != SIGNALLED);
	ledger->owed -= ledger->states[serial] == SIGNALLED;
	ledger->states[serial] = COMPLETED;
	return queue;
}

void ledger_forget(unsigned int queue)
{
	ledgers[queue].oldest = ledgers[queue].posted;
	ledgers[queue].owed = 0;
}

unsigned int ledger_owed(unsigned int queue)
{
	return ledgers[queue].owed;
}
