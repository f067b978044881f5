// SPDX-License-Identifier: GPL-2.0
/* Preloaded in guests: the selftests end each case with _exit(), which would lose the counts. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

void _exit(int status)
{
	void *provider = dlopen(LIBQEDR, RTLD_NOW | RTLD_NOLOAD);

	/* It is held by libibverbs and now by us; its destructor saves the counts. */
	if (provider && !dlclose(provider))
		dlclose(provider);
	syscall(SYS_exit_group, status);
	abort();
}
