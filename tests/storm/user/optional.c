// SPDX-License-Identifier: GPL-2.0
/* The verbs that libqedr or the stock driver lacks. What says EOPNOTSUPP is left out. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "user.h"

#define BUFFER_SIZE	(2 * SLOT_SIZE)
#define DMABUF_SIZE	65536
#define ACCESS		(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

#define offered(ok)	is_offered(!!(ok), #ok)

static bool is_offered(bool ok, const char *what)
{
	check(ok || errno == EOPNOTSUPP, VERB_FAILED, what);
	return ok;
}

void path_check(struct ibv_pd *pd, struct ibv_ah_attr *path)
{
	struct ibv_ah *ah = ibv_create_ah(pd, path);

	if (offered(ah))
		verb(!ibv_destroy_ah(ah));
}

static void verify_with(struct client client, struct link *link, struct ibv_mr *mr, void *buffer)
{
	client.mr = mr;
	client.buffer = buffer;
	link_verify(&client, link);
}

static void use_rereg(struct client *client, struct link *link)
{
	int flags = random() % 2 ? IBV_REREG_MR_CHANGE_TRANSLATION : 0;
	struct ibv_mr *mr;

	verb(mr = ibv_reg_mr(client->pd, client->buffer, BUFFER_SIZE, IBV_ACCESS_LOCAL_WRITE));
	if (offered(!ibv_rereg_mr(mr, flags | IBV_REREG_MR_CHANGE_ACCESS, NULL, client->buffer,
				  BUFFER_SIZE, ACCESS)))
		verify_with(*client, link, mr, client->buffer);
	verb(!ibv_dereg_mr(mr));
}

static void use_dmabuf(struct client *client, struct link *link)
{
	struct udmabuf_create request = { .size = DMABUF_SIZE };
	int device = open("/dev/udmabuf", O_RDWR), fd;
	struct ibv_mr *mr;
	void *buffer;

	if (device < 0)
		return;
	request.memfd = memfd_create("storm", MFD_ALLOW_SEALING);
	verb(!ftruncate(request.memfd, DMABUF_SIZE) &&
	     !fcntl(request.memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	buffer = mmap(NULL, DMABUF_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, request.memfd, 0);
	fd = ioctl(device, UDMABUF_CREATE, &request);
	verb(buffer != MAP_FAILED && fd >= 0);

	mr = ibv_reg_dmabuf_mr(client->pd, 0, BUFFER_SIZE, (uintptr_t)buffer, fd, ACCESS);
	if (offered(mr)) {
		verify_with(*client, link, mr, buffer);
		verb(!ibv_dereg_mr(mr));
	}
	munmap(buffer, DMABUF_SIZE);
	close(fd);
	close(request.memfd);
	close(device);
}

static void use_import(struct client *client, struct link *link)
{
	int fd = dup(client->pd->context->cmd_fd);
	struct ibv_context *context = ibv_import_device(fd);
	struct ibv_pd *pd;
	struct ibv_mr *mr;

	if (!offered(context)) {
		close(fd);
		return;
	}
	verb(pd = ibv_import_pd(context, client->pd->handle));
	verb(mr = ibv_import_mr(pd, client->mr->handle));
	verify_with(*client, link, mr, client->buffer);
	ibv_unimport_mr(mr);
	ibv_unimport_pd(pd);
	verb(!ibv_close_device(context));
}

static void run_request(struct client *client, struct link *link, struct ibv_send_wr wr)
{
	struct ibv_send_wr *bad;

	wr.wr_id = 1;
	wr.send_flags = IBV_SEND_SIGNALED;
	connection(!ibv_post_send(link->qp, &wr, &bad));
	connection(client_poll(client) == IBV_WC_SUCCESS);
}

static void use_window(struct client *client, struct link *link)
{
	struct ibv_mw *mw = ibv_alloc_mw(client->pd, IBV_MW_TYPE_2);
	struct ibv_mr *parent;
	__u32 rkey;

	if (!offered(mw))
		return;
	verb(parent = ibv_reg_mr(client->pd, client->buffer, BUFFER_SIZE,
				 ACCESS | IBV_ACCESS_MW_BIND));
	rkey = ibv_inc_rkey(mw->rkey);
	run_request(client, link, (struct ibv_send_wr){
		.opcode = IBV_WR_BIND_MW,
		.bind_mw = { mw, rkey, { parent, (uintptr_t)client->buffer, SLOT_SIZE,
					 IBV_ACCESS_REMOTE_READ } },
	});
	verb(ibv_dereg_mr(parent) == EBUSY);
	verify_with(*client, link, parent, client->buffer);
	if (random() % 2)
		run_request(client, link, (struct ibv_send_wr){
			.opcode = IBV_WR_LOCAL_INV, .invalidate_rkey = rkey,
		});
	verb(!ibv_dealloc_mw(mw));
	verb(!ibv_dereg_mr(parent));
}

/* With a write on its way */
static void use_resize(struct client *client, struct link *link)
{
	link_post(client, link, IBV_WR_RDMA_WRITE, SLOT_SIZE);
	errno = ibv_resize_cq(client->cq, 1 + random() % (2 * client->cq->cqe) % 50000);
	offered(!errno);
	connection(client_poll(client) == IBV_WC_SUCCESS);
	link_verify(client, link);
}

void link_use_optional_verb(struct client *client, struct link *link)
{
	enum { USES = 5 };
	static void (* const uses[USES])(struct client *client, struct link *link) = {
		use_rereg, use_dmabuf, use_import, use_window, use_resize,
	};

	/* These take a buffer's address for its iova. */
	if (!client->zero_based)
		uses[random() % USES](client, link);
}
