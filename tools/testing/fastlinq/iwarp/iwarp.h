/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The iWARP personality. A connection begins on a CID of its own, with
 * TCP_OFFLOAD, and moves to a QP with MPA_OFFLOAD. Whatever happens to it, a
 * frame, a doorbell or a ramrod, schedules its work, which does the rest.
 */
#ifndef FASTLINQ_IWARP_H
#define FASTLINQ_IWARP_H

#include "iwarp/ddp.h"
#include "iwarp/iwarp_event.h"
#include "iwarp/mpa.h"
#include "iwarp/tcp.h"
#include "rdma/wq.h"

enum iwarp_timeout { TIMEOUT_CONNECT, TIMEOUT_MPA, TIMEOUT_CLOSE, TIMEOUT_RETRANSMIT, TIMEOUTS };
enum iwarp_error_close { ERROR_CLOSE_MIXED, ERROR_CLOSE_FIRMWARE, ERROR_CLOSE_DRIVER };

/* Assumed behaviours; 0 is each one's default. */
extern struct iwarp_switches {
	int no_loopback;
	int rtr;
	int request_v1;
	int complete_after_reply;
	int error_close;
	int closing_disconnect;
	int busy_close_aborts;
	int destroy_keeps_events;
	int accept_v1_reply;
} iwarp_switches;
extern const struct behaviour iwarp_behaviours[];

struct iwarp {
	struct adapter *a;
	struct tcp_stack tcp;
	struct iwarp_events events;
	u64 timeouts[TIMEOUTS];
	/* Steps of the set-up that a test wants to fail, by the event that ends them. */
	struct iwarp_sabotage {
		u8 code;
		unsigned int count;
	} sabotage[EVENT_KINDS];

	struct iwarp_qp *qps[RDMA_IDS];
	struct iwarp_conn *by_tcp_cid[RDMA_IDS];
	LIST_HEAD(, iwarp_conn) conns;
	unsigned int qp_count;
	u64 streams;
};

struct iwarp_qp {
	u16 cid;
	u16 sq_pages, rq_pages;
	bool in_error;
	bool rtr_awaited;	/* the driver was told of a reply and owes SEND_RTR */
	struct iwarp_conn *conn;
	u64 stream;		/* of its latest connection */
	struct rdma_sq sq;
	struct rdma_rq rq;
	struct work rung;
};

enum iwarp_state {
	CONN_CONNECTING,
	CONN_AWAIT_REQUEST,
	CONN_AWAIT_OFFLOAD,
	CONN_AWAIT_REPLY,
	CONN_AWAIT_SEND_RTR,
	CONN_RTR_SETTLING,
	CONN_AWAIT_RTR,
	CONN_ESTABLISHED,
	CONN_CLOSING,
	CONN_BROKEN,		/* the driver knows, and has to move the QP */
	CONN_DONE,
};

STAILQ_HEAD(iwarp_op_list, iwarp_op);
STAILQ_HEAD(iwarp_response_list, iwarp_response);

struct iwarp_tx {
	struct iwarp_op_list ops;		/* fetched and not yet completed */
	struct iwarp_op_list reads;		/* those that wait for a response */
	struct iwarp_op *current;		/* not yet wholly sent */
	struct iwarp_response_list responses;
	unsigned int read_count, response_count;
	u32 msn[DDP_QUEUES];			/* the last one used */
	bool rtr_read;				/* the oldest read is the RTR */
	u16 last_wqe;				/* while closing: later ones are flushed */
	bool shut;
};

struct iwarp_rx {
	u32 msn[DDP_QUEUES];			/* the last one complete */
	u32 send_offset;
	bool heard;				/* an FPDU has come */
	bool starved;
	struct timer grace;
};

struct iwarp_conn {
	LIST_ENTRY(iwarp_conn) link;
	struct iwarp *iw;
	enum iwarp_state state;
	u64 stream;
	struct tcp_conn *tcp;	/* NULL from CONN_BROKEN on */
	struct iwarp_qp *qp;	/* from MPA_OFFLOAD on */
	struct work work;
	struct timer deadline;
	struct hold cut_off;	/* closing, as if the peer were unreachable */

	u16 tcp_cid;
	bool passive;
	bool rejecting;
	u64 handle;
	u64 output;
	struct mpa_ulp_buffer incoming;

	u8 revision;
	bool enhanced;
	bool plays_v1;
	bool crc;
	u16 ird, ord;
	u8 rtr;			/* the types still possible; 0 once that is over */
	unsigned int rtr_repeats;
	struct timer rtr_timer;
	bool close_reported;

	struct iwarp_tx tx;
	struct iwarp_rx rx;
};

/* Why a stream must end. */
struct iwarp_fault {
	u8 exception;		/* IWARP_EXCEPTION_DETECTED_; 0 for no fault */
	enum term_cause cause;	/* TERM_NONE: no Terminate */
	const struct mpa_fpdu *culprit;
};

/* iwarp_qp.c */
int iwarp_create_qp(struct adapter *a, const struct ramrod *ramrod);
int iwarp_modify_qp(struct adapter *a, const struct ramrod *ramrod);
int iwarp_query_qp(struct adapter *a, const struct ramrod *ramrod);
int iwarp_destroy_qp(struct adapter *a, const struct ramrod *ramrod);
/* Both report a violation if they fail. */
bool iwarp_cid_is_free(struct adapter *a, u32 cid, const char *ramrod);
struct iwarp_qp *iwarp_find_qp(struct adapter *a, u32 cid, const char *ramrod);
void iwarp_qp_free(struct iwarp *iw, struct iwarp_qp *qp);

/* iwarp_offload.c */
int iwarp_tcp_offload(struct adapter *a, const struct ramrod *ramrod);
int iwarp_abort_tcp_offload(struct adapter *a, const struct ramrod *ramrod);
int iwarp_mpa_offload(struct adapter *a, const struct ramrod *ramrod);
int iwarp_send_rtr(struct adapter *a, const struct ramrod *ramrod);

/* iwarp_run.c */
struct iwarp_conn *iwarp_conn_create(struct iwarp *iw, u16 tcp_cid);
/* For a reset: tells nobody, and leaves TCP to tcp_stack_clear(). */
void iwarp_conn_free(struct iwarp_conn *conn);

/* iwarp_setup.c */
void iwarp_setup_run(struct iwarp_conn *conn);
/* Sends the request or the reply. */
void iwarp_setup_offer(struct iwarp_conn *conn, const u8 *private_data, size_t len);
void iwarp_setup_send_rtr(struct iwarp_conn *conn);
void iwarp_setup_repeat_rtr(struct timer *timer);
void iwarp_setup_complete(struct iwarp_conn *conn);

/* iwarp_conn.c */
void iwarp_conn_enter(struct iwarp_conn *conn, enum iwarp_state state);
void iwarp_conn_report(struct iwarp_conn *conn, enum iwarp_event_kind kind, u8 code);
/* Gives up TCP: in good order, after what is queued, or with a reset. */
void iwarp_conn_hang_up(struct iwarp_conn *conn, bool gracefully);
/* Returns whether the connection still had its own CID. */
bool iwarp_conn_detach(struct iwarp_conn *conn);
/* Leaves the QP, resets TCP if it is still there, and is freed in a later turn. */
void iwarp_conn_finish(struct iwarp_conn *conn);
/* Ends a handshake, and reports @code with the event that the driver waits for. */
void iwarp_conn_fail(struct iwarp_conn *conn, u8 code);
/* Ends an established connection, and puts its QP in the error state. */
void iwarp_conn_end(struct iwarp_conn *conn, u8 code);
void iwarp_conn_close(struct iwarp_conn *conn);
void iwarp_conn_abort(struct iwarp_conn *conn);
void iwarp_conn_break(struct iwarp_conn *conn, struct iwarp_fault fault);
void iwarp_conn_peer_closed(struct iwarp_conn *conn);
void iwarp_qp_flush(struct iwarp_qp *qp);
struct iwarp_fault iwarp_access_fault(enum mr_fault fault, bool placing);

static inline bool iwarp_conn_streams(const struct iwarp_conn *conn)
{
	return conn->state >= CONN_RTR_SETTLING && conn->state <= CONN_CLOSING;
}

/* iwarp_tx.c */
void iwarp_tx_init(struct iwarp_tx *tx);
void iwarp_tx_free(struct iwarp_tx *tx);
void iwarp_tx_run(struct iwarp_conn *conn);
void iwarp_tx_retire(struct iwarp_conn *conn);
bool iwarp_tx_drained(const struct iwarp_conn *conn);
bool iwarp_tx_between_messages(const struct iwarp_conn *conn);
void iwarp_tx_rtr(struct iwarp_conn *conn, enum mpa_rtr type);
void iwarp_tx_respond(struct iwarp_conn *conn, const struct rdmap_read *read);
struct iwarp_fault iwarp_tx_take_response(struct iwarp_conn *conn, const struct ddp_segment *seg);
/* Fails the WQE that a Terminate names, unless it has completed. */
void iwarp_tx_blame(struct iwarp_conn *conn, const struct rdmap_terminate *term);

/* iwarp_rx.c: false while a whole FPDU has to wait. */
bool iwarp_rx_run(struct iwarp_conn *conn);

/* iwarp_control.c */
extern const struct command iwarp_commands[];
void iwarp_stats(struct adapter *a, struct request *req);

#endif
