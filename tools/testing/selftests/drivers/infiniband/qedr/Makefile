# SPDX-License-Identifier: GPL-2.0

# The folder of lib.mk and the harness
SELFTESTS ?= ../../..
# The built kernel that qedr_kverbs is for
KERNEL := $(or $(KDIR),$(O),$(SELFTESTS)/../../..)

CFLAGS += -O2 -g -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare -pthread $(KHDR_INCLUDES)

VERBS_SOURCES := qedr_cm.c qedr_input.c qedr_kernel.c qedr_memory.c qedr_probe.c qedr_sweep.c \
		 qedr_verbs.c qedr_walk.c
LIB_SOURCES := $(wildcard qedr_lib*.c)
# qedr_NAME.c includes each qedr_NAME_*.c.
LOCAL_HDRS += $(wildcard *.h qedr_kverbs/cases.h $(VERBS_SOURCES:.c=_*.c))

ifeq ($(shell pkg-config --exists libibverbs librdmacm && echo y),y)
VERBS_PROGS := $(basename $(wildcard $(VERBS_SOURCES)))
else
$(warning libibverbs or librdmacm headers are missing: building only qedr_abi)
endif

TEST_GEN_PROGS := qedr_abi $(VERBS_PROGS)
TEST_PROGS_EXTENDED := $(wildcard *.sh)
# Without a built RDMA CM there is no module, and installing none would fail.
ifneq ($(shell grep -sw rdma_listen $(KERNEL)/Module.symvers),)
TEST_GEN_MODS_DIR := $(wildcard qedr_kverbs)
endif
EXTRA_CLEAN = $(LIB_OBJECTS)

include $(SELFTESTS)/lib.mk

LIB_OBJECTS := $(LIB_SOURCES:%.c=$(OUTPUT)/%.o)

$(LIB_OBJECTS): $(OUTPUT)/%.o: %.c $(wildcard qedr_lib*.h)
	$(call msg,CC,,$@)
	$(Q)$(COMPILE.c) $< -o $@

$(addprefix $(OUTPUT)/,$(VERBS_PROGS)): $(LIB_OBJECTS)
$(addprefix $(OUTPUT)/,$(VERBS_PROGS)): LDLIBS += -lrdmacm -libverbs
