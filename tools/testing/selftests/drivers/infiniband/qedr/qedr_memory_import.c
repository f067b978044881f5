// SPDX-License-Identifier: GPL-2.0
/* Importing a context, a PD and an MR. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "qedr_harness.h"
#include "qedr_memory.h"

/* A connection whose near end has its own queues, and all else from @owner's. */
static struct pair import_pair(const struct pair *owner)
{
	struct pair p = *owner;

	p.a.context = MUST(import_context(owner->a.context));
	p.a.pd = MUST(ibv_import_pd(p.a.context, owner->a.pd->handle));
	p.a.mr = MUST(ibv_import_mr(p.a.pd, owner->a.mr->handle));
	ASSERT_EQ(owner->a.mr->lkey, p.a.mr->lkey);
	ASSERT_EQ(owner->a.mr->rkey, p.a.mr->rkey);
	ASSERT_EQ(owner->a.mr->length, p.a.mr->length);
	return pair_sibling(&p);
}

TEST_F(qedr, import_beside_the_owner)
{
	struct pair owner, p;
	long long dpis;

	open_for(&owner, VERB_IMPORT);
	dpis = hw_counter("active_doorbell_windows");
	p = import_pair(&owner);
	if (opt.exclusive)
		ASSERT_EQ(dpis, hw_counter("active_doorbell_windows"));
	for (int i = 0; i < 3; i++) {
		exchange(&p.a, &p.b, 5000);
		exchange(&owner.a, &owner.b, 50);
		exchange(&p.b, &p.a, 50);
	}

	ASSERT_EQ(0, ibv_req_notify_cq(p.a.cq, 0));
	exchange(&p.b, &p.a, 0);
	expect_cq_event(&p.a);
	/* The event for this must come to the importer. */
	expect_refused(&p, READ, target_at(p.a.mr->rkey, p.a.buf + p.a.config.size, 8));

	ibv_unimport_mr(p.a.mr);
	ibv_unimport_pd(p.a.pd);
	ASSERT_EQ(0, ibv_close_device(p.a.context));
	exchange(&owner.a, &owner.b, 5000);
}

static long long bursts(void)
{
	return atoll((char *)MUST(strstr(inject("stats"), "dpm_bursts=")) + strlen("dpm_bursts="));
}

/* The owner's locks on the DPM slots would not keep an importer's bursts out. */
TEST_F_NEEDS(qedr, import_sends_no_burst, INJECT | EXCLUSIVE)
{
	struct pair owner, p;
	long long before;

	open_for(&owner, VERB_IMPORT);
	p = import_pair(&owner);
	before = bursts();
	exchange(&p.a, &p.b, 8);
	ASSERT_EQ(before, bursts());
	exchange(&owner.a, &owner.b, 8);
	ASSERT_EQ(before + 1, bursts());
}

static void share_buffer(struct end *end)
{
	end->buf = mmap(NULL, end->config.size, PROT_READ | PROT_WRITE,
			MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(MAP_FAILED, end->buf);
	memset(end->buf, UNTOUCHED, end->config.size);
	end->mr = MUST(ibv_reg_mr(end->pd, end->buf, end->config.size, ACCESS_RW));
}

/* What the owner leaves for another process */
struct legacy {
	uint32_t pd, mr;
};

static noreturn void own_and_exit(struct end *end, struct legacy *legacy)
{
	end->pd = MUST(ibv_alloc_pd(end->context));
	end->mr = MUST(ibv_reg_mr(end->pd, end->buf, end->config.size, ACCESS_RW));
	*legacy = (struct legacy){ end->pd->handle, end->mr->handle };
	_exit(0);
}

/* The objects last as long as the context has a descriptor, and any user may destroy them. */
TEST_F(qedr, import_from_another_process)
{
	struct pair p, heir;
	struct legacy *legacy;
	int status;

	open_for(&p, VERB_IMPORT);
	share_buffer(&p.a);
	legacy = mmap(NULL, sizeof(*legacy), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	ASSERT_NE(MAP_FAILED, legacy);
	if (!fork()) {
		p.a.context = MUST(import_context(p.a.context));
		own_and_exit(&p.a, legacy);
	}
	ASSERT_GT(wait(&status), 0);
	ASSERT_EQ(0, status);

	p.a.pd = MUST(ibv_import_pd(p.a.context, legacy->pd));
	p.a.mr = MUST(ibv_import_mr(p.a.pd, legacy->mr));
	heir = pair_sibling(&p);
	exchange(&heir.a, &heir.b, 5000);
	expect_reached(&heir, target_at(p.a.mr->rkey, p.a.buf, 5000), p.a.buf);

	ASSERT_EQ(0, ibv_dereg_mr(p.a.mr));
	ASSERT_EQ(ENOENT, ERRNO_OF(ibv_import_mr(p.a.pd, legacy->mr)));
}

TEST_F(qedr, import_outlives_the_opener)
{
	struct ibv_context *opener;
	struct pair p, heir;

	open_for(&p, VERB_IMPORT);
	opener = MUST(ibv_open_device(opt.device));
	p.a.context = MUST(import_context(opener));
	ASSERT_EQ(0, ibv_close_device(opener));
	p.a.pd = MUST(ibv_alloc_pd(p.a.context));
	p.a.mr = MUST(ibv_reg_mr(p.a.pd, p.a.buf, p.a.config.size, ACCESS_RW));
	heir = pair_sibling(&p);
	exchange(&heir.a, &heir.b, 5000);
	exchange(&heir.b, &heir.a, 5000);
}

/* The core leaves the length of these MRs to the driver. */
TEST_F(qedr, import_other_kinds_of_mr)
{
	struct ibv_mr *mrs[2], *imported;
	struct end end;
	uint8_t *buf;

	need_verb(VERB_IMPORT);
	end_open(&end, opt.device, NULL);
	mrs[0] = end.mr;
	ASSERT_EQ(0, rereg(end.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0));
	mrs[1] = MUST(ibv_reg_dmabuf_mr(end.pd, 0, 100, 0, open_dmabuf(getpagesize(), &buf), 0));
	for (int i = 0; i < ARRAY_SIZE(mrs); i++) {
		imported = MUST(ibv_import_mr(end.pd, mrs[i]->handle));
		ASSERT_EQ(mrs[i]->length, imported->length);
		ASSERT_EQ(mrs[i]->rkey, imported->rkey);
	}
}

TEST_F(qedr, import_bad_input)
{
	char path[128];
	struct end end;
	int fd;

	need_verb(VERB_IMPORT);
	end_open(&end, opt.device, NULL);
	ASSERT_EQ(ENOENT, ERRNO_OF(ibv_import_pd(end.context, 1 << 20)));
	ASSERT_EQ(ENOENT, ERRNO_OF(ibv_import_mr(end.pd, 1 << 20)));
	ASSERT_EQ(EINVAL, ERRNO_OF(ibv_import_pd(end.context, end.mr->handle)));
	ASSERT_EQ(EINVAL, ERRNO_OF(ibv_import_mr(end.pd, end.pd->handle)));

	/* Nobody has made a context on this one. */
	snprintf(path, sizeof(path), "/dev/infiniband/%s", opt.device->dev_name);
	fd = open(path, O_RDWR);
	ASSERT_EQ(EINVAL, ERRNO_OF(ibv_import_device(fd)));
	ASSERT_EQ(0, close(fd));
}
