// SPDX-License-Identifier: GPL-2.0
/* Usage: register DEVICE huge|small. Registers 1 GiB of such pages, once. */
#include <err.h>
#include <infiniband/verbs.h>
#include <string.h>
#include <sys/mman.h>

#define SIZE (1024UL << 20)

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **device = ibv_get_device_list(NULL);

	while (device && *device && strcmp(ibv_get_device_name(*device), name))
		device++;
	if (!device || !*device)
		errx(1, "there is no RDMA device %s", name);
	return ibv_open_device(*device);
}

int main(int argc, char **argv)
{
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	void *memory;
	int huge;

	if (argc != 3 || (strcmp(argv[2], "huge") && strcmp(argv[2], "small")))
		errx(2, "usage: register DEVICE huge|small");
	huge = !strcmp(argv[2], "huge");
	context = open_device(argv[1]);
	pd = context ? ibv_alloc_pd(context) : NULL;
	if (!pd)
		err(1, "cannot open %s", argv[1]);

	memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | (huge ? MAP_HUGETLB : 0), -1, 0);
	if (memory == MAP_FAILED || (!huge && madvise(memory, SIZE, MADV_NOHUGEPAGE)))
		err(1, "cannot map 1 GiB of %s pages", argv[2]);
	mr = ibv_reg_mr(pd, memory, SIZE, IBV_ACCESS_LOCAL_WRITE);
	if (!mr || ibv_dereg_mr(mr))
		err(1, "cannot register and deregister");
	return 0;
}
