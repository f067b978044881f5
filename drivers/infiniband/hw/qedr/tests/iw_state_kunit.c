// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The endpoint table: every cell, then every path through it against the
 * rules of iw_cm and qed. Also the device's own states.
 */

#include <kunit/test.h>
#include <linux/string.h>

#include "../iwarp.h"

#define NR_CELLS (QEDR_EP_NR_STATES * QEDR_EP_NR_EVENTS)
#define FROM_PEER (BIT(QEDR_EP_ON_REQUEST) | BIT(QEDR_EP_ON_SUCCESS) | \
		   BIT(QEDR_EP_ON_FAILURE))

/* One letter a state and one an action, in the order of their enums. */
static const char state_letters[] = "NCcRAaETLBX";
static const char action_letters[] = "trycadQPEDC";

/*
 * A row is an event, and its words are the states in order. A word is the next
 * state and the actions; a dot means that nothing happens.
 *
 * States:  New, Connecting (c: cancelled), Requested, Accepting (a: cancelled),
 *          Established, Terminating, cLosing, aBandoned, X closed
 * Actions: rTr, Refuse, readY, Close, Abort, Down, in lower case
 * Upcalls: reQuest, rePly, Established, Disconnect, Close
 */
static const struct {
	const char *event;
	const char *words;
} expected[] = {
	/*                N    C      c      R   A       a       E     T     L      B   X */
	{ "connect",     "C    .      .      .   .       .       .     .     .      .   ." },
	{ "accept",      ".    .      .      A   .       .       .     .     .      .   ." },
	{ "reject",      ".    .      .      X   .       .       .     .     .      .   ." },
	{ "qp_close",    ".    .      .      .   .       .       L:c   L:a   .      .   ." },
	{ "qp_abort",    ".    c      .      .   a       .       L:a   L:a   L:a    .   ." },
	{ "request",     "R:Q  .      .      .   .       .       .     .     .      .   ." },
	{ "reply",       ".    C:t    c:t    .   .       .       .     .     .      .   ." },
	{ "success",     ".    E:yP   L:aP   .   E:yE    L:aE    .     .     .      .   ." },
	{ "failure",     ".    X:adP  X:adP  X   X:adEC  X:adEC  .     .     .      X:d ." },
	{ "fin",         ".    c      .      .   a       .       L:cD  L:cD  .      .   ." },
	{ "reset",       ".    c      .      .   a       .       L:aD  L:aD  L:a    .   ." },
	{ "exception",   ".    c      .      .   a       .       T     .     .      .   ." },
	{ "closed",      ".    X:dP   X:dP   .   X:dEC   X:dEC   X:dC  X:dC  X:dC   X:d ." },
	{ "call_failed", ".    X      X:ad   X:r X:r     X:rad   .     .     .      .   ." },
	{ "call_stuck",  ".    .      .      .   B:d     B:d     .     .     .      .   ." },
	{ "undelivered", ".    .      .      X:r .       .       B:adP .     B:dP   .   X:P" },
	{ "deadline",    ".    B:adP  B:adP  X:r B:adEC  B:adEC  .     L:aD  B:adC  .   ." },
	{ "device_lost", ".    B:adP  B:adP  X:r B:adEC  B:adEC  B:adC B:adC B:adC  B:d ." },
};

static_assert(ARRAY_SIZE(expected) == QEDR_EP_NR_EVENTS);

static void spell_step(char *word, unsigned int state, struct qedr_ep_step step)
{
	unsigned int i;

	*word++ = step.next == state && !step.actions ? '.' :
							state_letters[step.next];
	if (step.actions)
		*word++ = ':';
	for (i = 0; action_letters[i]; i++)
		if (step.actions & BIT(i))
			*word++ = action_letters[i];
	*word = '\0';
}

static void cm_state_test_every_cell(struct kunit *test)
{
	unsigned int event, state;
	char want[16], got[16];

	for (event = 0; event < QEDR_EP_NR_EVENTS; event++) {
		const char *words = expected[event].words;

		KUNIT_EXPECT_STREQ(test, qedr_ep_event_names[event],
				   expected[event].event);
		for (state = 0; state < QEDR_EP_NR_STATES; state++) {
			size_t len = strcspn(words, " ");

			strscpy(want, words, len + 1);
			words = skip_spaces(words + len);
			spell_step(got, state, qedr_ep_step(state, event));
			KUNIT_EXPECT_STREQ_MSG(test, got, want, "%s in %s",
					       expected[event].event,
					       qedr_ep_state_names[state]);
		}
	}
}

/* What iw_cm expects next for the connection's cm_id. */
enum owed {
	OWED_NOTHING,
	OWED_REPLY,
	OWED_ESTABLISHED,
	OWED_DISCONNECT_OR_CLOSE,
	OWED_CLOSE,
};

/* An endpoint, as iw_cm and qed see it. */
struct world {
	unsigned int state;
	enum owed owed;
	bool unanswered;
	bool ready;
};

static void check_upcalls(struct kunit *test, struct world *w,
			  unsigned int actions, bool success)
{
	if (actions & QEDR_EP_UP_REPLY) {
		KUNIT_ASSERT_EQ(test, w->owed, OWED_REPLY);
		w->owed = success ? OWED_DISCONNECT_OR_CLOSE : OWED_NOTHING;
	}
	if (actions & QEDR_EP_UP_ESTABLISHED) {
		KUNIT_ASSERT_EQ(test, w->owed, OWED_ESTABLISHED);
		w->owed = OWED_DISCONNECT_OR_CLOSE;
	}
	if (actions & QEDR_EP_UP_DISCONNECT) {
		KUNIT_ASSERT_EQ(test, w->owed, OWED_DISCONNECT_OR_CLOSE);
		w->owed = OWED_CLOSE;
	}
	if (actions & QEDR_EP_UP_CLOSE) {
		KUNIT_ASSERT_GE(test, w->owed, OWED_DISCONNECT_OR_CLOSE);
		w->owed = OWED_NOTHING;
	}
}

/* What the calls into the driver promise, given that they moved the endpoint. */
static void note_call(struct world *w, unsigned int event)
{
	switch (event) {
	case QEDR_EP_ON_CONNECT:
		w->owed = OWED_REPLY;
		break;
	case QEDR_EP_ON_REQUEST:
		w->unanswered = true;
		break;
	case QEDR_EP_ON_ACCEPT:
		w->owed = OWED_ESTABLISHED;
		w->unanswered = false;
		break;
	case QEDR_EP_ON_CALL_FAILED:
		w->unanswered |= w->owed == OWED_ESTABLISHED;
		w->owed = OWED_NOTHING;
		break;
	case QEDR_EP_ON_CALL_STUCK:
		/* qed has given the request to the QP: it is not ours to refuse. */
		w->owed = OWED_NOTHING;
		break;
	case QEDR_EP_ON_REJECT:
	case QEDR_EP_ON_FAILURE:
		w->unanswered = false;
		break;
	}
}

static struct world take_step(struct kunit *test, struct world w,
			      unsigned int event, bool lose_upcall)
{
	struct qedr_ep_step step = qedr_ep_step(w.state, event);

	if (step.next != w.state)
		note_call(&w, event);
	w.state = step.next;

	if (step.actions & QEDR_EP_REFUSE) {
		KUNIT_ASSERT_TRUE(test, w.unanswered);
		w.unanswered = false;
	}
	if (step.actions & QEDR_EP_QP_READY) {
		KUNIT_ASSERT_FALSE(test, w.ready);
		w.ready = true;
	}
	if (step.actions & QEDR_EP_QP_CLOSE)
		KUNIT_ASSERT_TRUE(test, w.ready);

	/* Only an upcall that can carry the peer's private data can fail. */
	if (lose_upcall && BIT(event) & FROM_PEER &&
	    step.actions & (QEDR_EP_UP_REQUEST | QEDR_EP_UP_REPLY))
		return take_step(test, w, QEDR_EP_ON_UNDELIVERED, false);

	check_upcalls(test, &w, step.actions, event == QEDR_EP_ON_SUCCESS);
	return w;
}

static bool same_world(const struct world *a, const struct world *b)
{
	return a->state == b->state && a->owed == b->owed &&
	       a->unanswered == b->unanswered && a->ready == b->ready;
}

static void cm_state_test_every_path(struct kunit *test)
{
	unsigned int done, found = 1, reached = 0, choice, i;
	struct world *worlds, w;

	worlds = kunit_kcalloc(test, NR_CELLS, sizeof(*worlds), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, worlds);

	for (done = 0; done < found; done++) {
		reached |= BIT(worlds[done].state);
		if (worlds[done].state >= QEDR_EP_ABANDONED) {
			KUNIT_EXPECT_EQ(test, worlds[done].owed, OWED_NOTHING);
			KUNIT_EXPECT_FALSE(test, worlds[done].unanswered);
		}

		for (choice = 0; choice < 2 * QEDR_EP_NR_EVENTS; choice++) {
			if (choice / 2 == QEDR_EP_ON_UNDELIVERED)
				continue;
			w = take_step(test, worlds[done], choice / 2, choice & 1);
			for (i = 0; i < found; i++)
				if (same_world(&worlds[i], &w))
					break;
			KUNIT_ASSERT_LT(test, i, NR_CELLS);
			if (i == found)
				worlds[found++] = w;
		}
	}
	KUNIT_EXPECT_EQ(test, reached, BIT(QEDR_EP_NR_STATES) - 1);
}

/* Destroying a QP waits for its endpoint, so silence must end that wait. */
static void cm_state_test_silence_ends(struct kunit *test)
{
	unsigned int from, state, seconds;

	for (from = QEDR_EP_CONNECTING; from < QEDR_EP_ABANDONED; from++) {
		state = qedr_ep_step(from, QEDR_EP_ON_QP_ABORT).next;
		for (seconds = 0; state < QEDR_EP_ABANDONED && seconds < 120;) {
			KUNIT_ASSERT_GT_MSG(test, qedr_ep_time_limit(state), 0,
					    "%s", qedr_ep_state_names[state]);
			seconds += qedr_ep_time_limit(state);
			state = qedr_ep_step(state, QEDR_EP_ON_DEADLINE).next;
		}
		/* The hung-task detector's default. */
		KUNIT_EXPECT_LT_MSG(test, seconds, 120, "%s",
				    qedr_ep_state_names[from]);
	}
	KUNIT_EXPECT_EQ(test, qedr_ep_time_limit(QEDR_EP_ESTABLISHED), 0);
}

/* Firmware has been known to spend 45 s on a peer that does not answer. */
static void cm_state_test_outwaits_firmware(struct kunit *test)
{
	unsigned int state;

	for (state = 0; state < QEDR_EP_ABANDONED; state++)
		if (qedr_ep_step(state, QEDR_EP_ON_DEADLINE).next == QEDR_EP_ABANDONED)
			KUNIT_EXPECT_GT_MSG(test, qedr_ep_time_limit(state), 45,
					    "%s", qedr_ep_state_names[state]);
}

/* An abandoned endpoint has no time limit, so a drain must not wait for its end. */
static void cm_state_test_abandoning_flushes(struct kunit *test)
{
	for (int state = 0; state < QEDR_EP_ABANDONED; state++) {
		for (int event = 0; event < QEDR_EP_NR_EVENTS; event++) {
			struct qedr_ep_step step = qedr_ep_step(state, event);

			if (step.next == QEDR_EP_ABANDONED)
				KUNIT_EXPECT_TRUE_MSG(test, step.actions & QEDR_EP_QP_DOWN,
						      "%s in %s", qedr_ep_event_names[event],
						      qedr_ep_state_names[state]);
		}
	}
}

static struct kunit_case cm_state_cases[] = {
	KUNIT_CASE(cm_state_test_every_cell),
	KUNIT_CASE(cm_state_test_every_path),
	KUNIT_CASE(cm_state_test_silence_ends),
	KUNIT_CASE(cm_state_test_outwaits_firmware),
	KUNIT_CASE(cm_state_test_abandoning_flushes),
	{}
};

static struct kunit_suite cm_state_suite = {
	.name = "qedr_cm_state",
	.test_cases = cm_state_cases,
};

static enum qedr_state after_death(enum qedr_state state)
{
	qedr_state_die(&state);
	return state;
}

static void device_state_test_death_revives_nothing(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, after_death(QEDR_RUNNING), QEDR_TIMED_OUT);
	KUNIT_EXPECT_EQ(test, after_death(QEDR_ABORTED), QEDR_TIMED_OUT);
	KUNIT_EXPECT_EQ(test, after_death(QEDR_TIMED_OUT), QEDR_TIMED_OUT);
	KUNIT_EXPECT_EQ(test, after_death(QEDR_UNRESPONSIVE), QEDR_UNRESPONSIVE);
}

static struct kunit_case device_state_cases[] = {
	KUNIT_CASE(device_state_test_death_revives_nothing),
	{}
};

static struct kunit_suite device_state_suite = {
	.name = "qedr_device_state",
	.test_cases = device_state_cases,
};

kunit_test_suites(&cm_state_suite, &device_state_suite);
