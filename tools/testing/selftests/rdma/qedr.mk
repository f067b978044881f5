# SPDX-License-Identifier: GPL-2.0
#
# Builds the selftests outside a kernel tree: make -f qedr.mk [KSRC=DIR] [OUTPUT=DIR]
# This folder is not part of the patch series.

here := $(dir $(abspath $(lastword $(MAKEFILE_LIST))))
KSRC ?= $(shell $(here)../../../../scripts/kernel-source)
OUTPUT ?= .

all clean:
	$(MAKE) -C $(here)../drivers/infiniband/qedr $@ OUTPUT=$(abspath $(OUTPUT)) \
		SELFTESTS=$(abspath $(or $(KSRC),$(error no kernel source: set KSRC)))/tools/testing/selftests
