# SPDX-License-Identifier: GPL-2.0
#
# The qedr selftests. This directory's Makefile includes this file before
# ../lib.mk. It also builds alone: make -f qedr.mk [OUTPUT=DIR]
#
# A program qedr_NAME is made of qedr_NAME.c and every qedr_NAME_*.c.

QEDR_SRC := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))
QEDR_OUT := $(or $(OUTPUT),$(CURDIR))
QEDR_ALONE := $(filter 1,$(words $(MAKEFILE_LIST)))

qedr_sources = $(wildcard $(QEDR_SRC)/$(1).c $(QEDR_SRC)/$(1)_*.c)
qedr_objects = $(patsubst $(QEDR_SRC)/%.c,$(QEDR_OUT)/%.o,$(call qedr_sources,$(1)))

QEDR_NAMES := qedr_abi qedr_cm qedr_input qedr_kernel qedr_probe qedr_sweep qedr_verbs qedr_walk
QEDR_PROGS := $(foreach p,$(QEDR_NAMES),$(if $(call qedr_sources,$(p)),$(p)))
QEDR_HEADERS := $(wildcard $(QEDR_SRC)/qedr_*.h $(QEDR_SRC)/qedr_kverbs/cases.h)
QEDR_CFLAGS := -O2 -g -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare -D_GNU_SOURCE= -pthread
QEDR_LDLIBS := -lrdmacm -libverbs -pthread

ifdef QEDR_ALONE
KHDR_INCLUDES := -I$(QEDR_SRC)/../../../../include/uapi

Q := $(if $(V),,@)

all: $(addprefix $(QEDR_OUT)/,$(QEDR_PROGS))

$(QEDR_OUT):
	mkdir -p $@
else ifeq ($(shell pkg-config --exists libibverbs librdmacm && echo y),y)
TEST_GEN_PROGS += $(QEDR_PROGS)
TEST_PROGS_EXTENDED += $(wildcard qedr_*.sh)
# Without a built RDMA CM there is no module, and installing none would fail.
QEDR_KDIR := $(or $(KDIR),$(O),$(abspath $(QEDR_SRC)/../../../..))
ifneq ($(shell grep -sw rdma_listen $(QEDR_KDIR)/Module.symvers),)
TEST_GEN_MODS_DIR ?= $(wildcard qedr_kverbs)
endif
EXTRA_CLEAN += $(QEDR_OUT)/qedr_*.o $(QEDR_OUT)/qedr_lib.a
.DEFAULT_GOAL := all
else
$(warning libibverbs or librdmacm headers are missing: not building the qedr tests)
endif

$(QEDR_OUT)/qedr_%.o: $(QEDR_SRC)/qedr_%.c $(QEDR_HEADERS) | $(QEDR_OUT)
	$(Q)$(CC) $(QEDR_CFLAGS) $(KHDR_INCLUDES) $(CFLAGS) -c -o $@ $<

$(QEDR_OUT)/qedr_lib.a: $(call qedr_objects,qedr_lib)
	$(Q)$(AR) rcs $@ $^

define qedr_program
$(QEDR_OUT)/$(1): $(call qedr_objects,$(1)) $(QEDR_OUT)/qedr_lib.a
	$$(Q)$$(CC) $$(LDFLAGS) -o $$@ $$^ $(QEDR_LDLIBS)
endef
$(foreach p,$(QEDR_PROGS),$(eval $(call qedr_program,$(p))))
