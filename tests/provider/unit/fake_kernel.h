/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stands in for libibverbs' commands and the kernel, so that a provider runs on
 * plain memory. It knows only the ABI, and so serves libqedr too.
 */
#ifndef FAKE_KERNEL_H
#define FAKE_KERNEL_H

#include <infiniband/driver.h>
#include <rdma/qedr-abi.h>

#define FAKE_DPI_BYTES	4096
#define FAKE_MAX_WR	32767
#define FAKE_MAX_CQE	1048575
#define FAKE_OWN_GID	1	/* the last byte; the others are 0 */

enum fake_doorbell {
	FAKE_DB_SQ = 0x210,
	FAKE_DB_CQ = 0x260,
	FAKE_DB_ROCE_RQ = 0x2c8,
	FAKE_DB_IWARP_RQ = 0x2d8,
	FAKE_DB_IWARP_FLAGS = 0x358,
};

struct fake_config {
	bool iwarp;
	bool no_atomics;
	bool no_records;
	bool windows;
	uint8_t dpm_flags;
	uint8_t extensions;
	uint16_t dpm_slots;
	/* Has the last word on the reply to a new context. */
	void (*amend)(struct qedr_alloc_ucontext_resp *reply);
};

struct fake_ring {
	uint8_t *base;
	size_t bytes;
	uint16_t id;
	off_t record;
};

/* A CQ, QP or SRQ, as firmware knows it */
struct fake_object {
	bool live;
	struct fake_ring ring;	/* of a QP, the SQ */
	struct fake_ring rq;
	uint64_t handle;
	uint8_t *producers;
	uint32_t written;	/* CQEs */
	enum ibv_qp_state state;
	unsigned int errors;	/* moves to ERR */
	unsigned int queries;
};

/* One finished request, or a run of them */
struct fake_cqe {
	uint64_t index_or_tag;
	uint64_t handle;
	uint32_t imm_or_key;
	uint32_t length;
	uint16_t rq_index_or_srq;
	uint8_t flags;		/* without the phase */
	uint8_t status;
};

enum { FAKE_CQE_SQ = 0, FAKE_CQE_RQ = 2, FAKE_CQE_SRQ = 4, FAKE_CQE_XRC = 6 };

extern struct fake_kernel {
	struct fake_config config;
	struct verbs_context_ops ops;	/* the open context's */
	int live_objects;
	int kept_from_fork;		/* ranges */
	size_t bytes_kept_from_fork;
	int error;			/* of every command */
	int fail_in;			/* the command after this many fails, */
	int fail_with;			/* with this or else ENOMEM */
	int pd_error;
	int destroy_error;
	int fork_error;
	int gid_error;
	bool port_down;
	unsigned int port_queries;
	void (*after_cqe)(uint8_t *cqe);

	/* What the provider last gave */
	uint32_t driver_id;
	struct qedr_alloc_ucontext_req context_req;
	struct ibv_cq_init_attr_ex cq_init;
	struct ibv_qp_init_attr_ex qp_init;
	uint8_t gid_port;
	int gid_index;
	bool closed_fd;
	uint32_t log_level;
	char log[256];
} fake;

extern const struct verbs_device_ops *fake_driver;

/* The provider must have registered. One context is open at a time. */
struct ibv_context *fake_open(const struct fake_config *config);
struct ibv_context *fake_import(const struct fake_config *config);
void fake_close(struct ibv_context *context);

/* For the commands that a test supplies. They return 0 or an errno. */
int fake_command(void);
int fake_create(uint32_t *handle);
int fake_destroy(uint32_t handle);

struct fake_object *fake_object(uint32_t handle);
uint64_t fake_record(struct ibv_context *context, const struct fake_ring *ring);
void fake_write_cqe(struct ibv_cq *cq, const struct fake_cqe *entry);

/* Each is one verb, or those that lead to the state. They return 0 or an errno. */
int fake_move(struct ibv_qp *qp, enum ibv_qp_state state);
int fake_connect(struct ibv_qp *qp, uint8_t peer_gid);

#endif
