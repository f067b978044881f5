# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: help demo test check soak bench modules deb deb-qed deb-provider rpm apply patches clean
.NOTPARALLEL:

help:
	@echo 'make demo              move RDMA traffic through the driver and the provider, in a guest'
	@echo 'make test [ONLY=...]   static checks and every quick suite, or some plans or jobs'
	@echo 'make check             static checks alone'
	@echo 'make soak [AFRESH=1]   long suites; goes on where it was stopped, or starts afresh'
	@echo 'make bench             benchmarks'
	@echo 'make modules [KDIR=]   qedr.ko for a kernel, by default the running one'
	@echo 'make deb               a DKMS package'
	@echo 'make deb-qed           a DKMS package of qed and qede with our patches'
	@echo 'make deb-provider      a package of the user-space provider'
	@echo 'make rpm               the two DKMS packages as RPMs'
	@echo 'make apply KSRC=       apply the patch series to a kernel git tree'
	@echo 'make patches           refresh the series from the tree'
	@echo 'make clean             remove build/; the cache stays'

demo:
	@scripts/enter --minimal scripts/vm --provider new -- scripts/guest/demo

test soak bench:
	@set -f; scripts/run-tests $(if $(AFRESH),--afresh) $@ $(ONLY)

check:
	@scripts/run-tests test checks

modules:
	@test -f '$(KDIR)/Module.symvers' || { echo "no kernel build tree in $(KDIR):" \
		"install that kernel's headers, or set KDIR" >&2; exit 2; }
	@scripts/stage-driver build/modules
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)/build/modules' modules
	@echo 'Built build/modules/qedr.ko'

deb:
	@scripts/enter scripts/build-deb build

deb-qed:
	@scripts/enter --with qed-sources scripts/build-deb build qed

deb-provider:
	@scripts/enter scripts/build-deb build provider

rpm:
	@scripts/enter --with qed-sources --with rpm scripts/build-rpm build

apply:
	@scripts/apply-series '$(KSRC)' $(WITH)

patches:
	@scripts/enter scripts/refresh-series

clean:
	rm -rf build
