/* SPDX-License-Identifier: GPL-2.0 */
/* Connected queue pairs on either protocol, and checked ways to use them. */
#ifndef QEDR_LIB_RC_H
#define QEDR_LIB_RC_H

#include <rdma/rdma_cma.h>

#include "qedr_lib.h"

#define MAX_SGE		4
#define READ_DEPTH	4
#define ACCESS_RW	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)
#define ACCESS_ALL	(ACCESS_RW | IBV_ACCESS_REMOTE_ATOMIC)
/* What every byte of a buffer holds until something writes it. */
#define UNTOUCHED	0xee

/* Zero gives the default. */
struct end_config {
	size_t size;		/* of the buffer: 16 KiB */
	unsigned int depth;	/* of each queue: 16 */
	unsigned int cqe;	/* enough for both queues */
	unsigned int max_inline;
	int vector;
	bool srq;
	bool signal_all;
};

/* One QP with all that it needs. Both of its queues complete into @cq. */
struct end {
	struct end_config config;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_pd *parent;		/* these two after end_extend() */
	struct ibv_td *td;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	struct rdma_cm_id *id;		/* iWARP only */
	uint8_t *buf;
};

/* @a is on the device under test and connects; @b is on the peer and accepts. */
struct pair {
	struct end a, b;
};

/* One context per device and process: doorbell windows are scarce. */
struct ibv_context *context_of(struct ibv_device *device);
struct ibv_device_attr device_limits(void);
/* The GID that connections use: RoCE v2 over IPv4 if the port has one. */
struct ibv_gid_entry best_gid(struct ibv_context *context);
/* The IPv4 address of the device's netdev, in the current namespace. Skips without one. */
struct sockaddr_in device_address(struct ibv_context *context, unsigned int *ifindex);

void end_open(struct end *end, struct ibv_device *device, const struct end_config *config);
struct ibv_qp_init_attr end_qp_attr(const struct end *end);
void end_close(struct end *end);

/* Attributes and mask of a move to @state; @peer is needed for RTR alone. */
int qp_attr_for(struct ibv_qp_attr *attr, struct ibv_qp *qp, enum ibv_qp_state state,
		struct ibv_qp *peer);
int qp_move(struct ibv_qp *qp, enum ibv_qp_state state, struct ibv_qp *peer);
/* RoCE: from RESET through each state up to @state, which is RTS at most. */
void qp_bring_to(struct ibv_qp *qp, enum ibv_qp_state state, struct ibv_qp *peer);
enum ibv_qp_state qp_state(struct ibv_qp *qp);
void expect_state(struct ibv_qp *qp, enum ibv_qp_state state);

/* qedr_lib_pair.c */
void connect_ends(struct end *active, struct end *passive);
/* Both ends get @config, which may be NULL; but only @b gets an SRQ. */
void pair_create(struct pair *pair, const struct end_config *config);
void pair_open(struct pair *pair, const struct end_config *config);
void pair_close(struct pair *pair);

/* qedr_lib_data.c */
void fill(uint8_t *buf, size_t length, unsigned int seed);
void expect_filled(const uint8_t *buf, size_t length, unsigned int seed);
void expect_untouched(const uint8_t *buf, size_t length);
/* The buffer holds the pattern at @offset and is untouched everywhere else. Wipes it. */
void expect_only(struct end *end, size_t offset, size_t length, unsigned int seed);

struct ibv_sge sge_at(const struct end *end, size_t offset, size_t length);
/* A signalled request; reads and writes address @remote's buffer at @offset. */
struct ibv_send_wr make_wr(enum ibv_wr_opcode opcode, uint64_t id, struct ibv_sge *sge,
			   const struct end *remote, size_t offset);
void post_wr(struct end *end, struct ibv_send_wr *wr);
void post_send(struct end *end, uint64_t id, size_t offset, size_t length);
/* These post to the SRQ if the end has one. */
void post_recv_sges(struct end *end, uint64_t id, struct ibv_sge *sges, int count);
void post_recv(struct end *end, uint64_t id, size_t offset, size_t length);

struct ibv_wc next_wc(struct ibv_cq *cq);
struct ibv_wc expect_status(struct end *end, uint64_t id, enum ibv_wc_status status);
struct ibv_wc expect_wc(struct end *end, uint64_t id, enum ibv_wc_opcode opcode);
void expect_no_wc(struct end *end);
/* Sends a fresh pattern and checks both completions and every byte. */
void exchange(struct end *from, struct end *to, size_t length);

void expect_cq_event(struct end *end);
/* Waits for @type on @object (a QP, CQ or SRQ), passing over other events. */
void expect_async(struct ibv_context *context, enum ibv_event_type type, const void *object);
/* Takes and acknowledges one event; @object is NULL for the port's and the device's. */
bool next_async(struct ibv_context *context, int ms, enum ibv_event_type *type, void **object);

#endif
