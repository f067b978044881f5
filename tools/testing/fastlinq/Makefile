# SPDX-License-Identifier: GPL-2.0
# make O=DIR KSRC=KERNEL_TREE [all|test|test-NAME|fuzz|fuzz-NAME|clean]

O ?= build
CFLAGS ?= -O2 -g
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 30
LDLIBS += -lisal

QED := $(KSRC)/drivers/net/ethernet/qlogic/qed
# The stock driver, which the patch series moves to qedr_old.
QEDR_HSI := $(firstword $(wildcard $(KSRC)/drivers/infiniband/hw/qedr_old/qedr_hsi_rdma.h) \
	$(KSRC)/drivers/infiniband/hw/qedr/qedr_hsi_rdma.h)
COMMON := $(addprefix $(KSRC)/include/linux/qed/,common_hsi.h eth_common.h \
	tcp_common.h rdma_common.h roce_common.h iwarp_common.h)
DESCRIBED := $(COMMON) $(QED)/qed_hsi.h $(QEDR_HSI)
STORAGE := $(addprefix $(KSRC)/include/linux/qed/,storage_common.h fcoe_common.h iscsi_common.h)
EMPTIED := bitops.h delay.h io.h list.h slab.h qed/nvmetcp_common.h qed/qed_fcoe_if.h

ifneq ($(MAKECMDGOALS),clean)
ifneq ($(wildcard $(DESCRIBED)),$(DESCRIBED))
$(error KSRC='$(KSRC)' lacks the firmware headers: name a kernel source tree with stock qed and qedr)
endif
endif

GEN := $(O)/gen
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. -Itests -isystem $(GEN) -MMD -MP \
	-fno-strict-aliasing -Wall -Wextra -Wshadow -Wmissing-prototypes \
	-Wno-unused-parameter -Wno-missing-field-initializers -Wno-sign-compare
# cmocka's name for a test case is one that checkpatch refuses.
BASE_FLAGS += -Dcmocka_case=CMUnitTest
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

FOLDERS := lib core chip net rdma roce iwarp host
MAIN := host/main.c
LIBRARY := $(filter-out $(MAIN),$(wildcard $(addsuffix /*.c,$(FOLDERS)))) layouts.c
SUPPORT := $(filter-out %_test.c,$(wildcard tests/*.c))
TESTS := $(patsubst tests/%_test.c,%,$(wildcard tests/*_test.c))
FUZZERS := $(patsubst fuzz/%_fuzz.c,%,$(wildcard fuzz/*_fuzz.c))

.PHONY: all test fuzz clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(O)/fastlinq
test: $(addprefix test-,$(TESTS))
fuzz: $(addprefix fuzz-,$(FUZZERS))

test-%: $(O)/%_test
	@$<

fuzz-%: $(O)/%_fuzz
	@mkdir -p $(O)/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -close_fd_mask=2 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=$(O)/$*- $(O)/corpus/$*

clean:
	$(RM) -r $(addprefix $(O)/,gen plain asan fuzzer corpus fastlinq *_test *_fuzz)

# Only the firmware headers are reachable, not the rest of the kernel's.
$(GEN)/layouts.h: gen-layouts.py $(DESCRIBED)
	@mkdir -p $(GEN)/linux/qed $(GEN)/qed $(GEN)/qedr
	@touch $(addprefix $(GEN)/linux/,$(EMPTIED))
	@ln -sf $(abspath $(COMMON) $(STORAGE)) $(GEN)/linux/qed/
	@ln -sf $(abspath $(addprefix $(QED)/qed_,hsi.h mfw_hsi.h reg_addr.h)) $(GEN)/qed/
	@ln -sf $(abspath $(QEDR_HSI)) $(GEN)/qedr/
	@python3 gen-layouts.py $(GEN) $(DESCRIBED)

# flavour(directory, compiler and flags)
define flavour
$(O)/$1/%.o: %.c $(GEN)/layouts.h
	@mkdir -p $$(@D)
	@echo "  CC      $1/$$*.o"
	@$2 $(BASE_FLAGS) $(CPPFLAGS) -c -o $$@ $$<
$(O)/$1/layouts.o: $(GEN)/layouts.h
	@mkdir -p $$(@D)
	@$(CC) $(BASE_FLAGS) $(CPPFLAGS) -c -o $$@ $(GEN)/layouts.c
endef
$(eval $(call flavour,plain,$(CC) $(CFLAGS)))
$(eval $(call flavour,asan,$(CC) $(SANITIZE)))
$(eval $(call flavour,fuzzer,$(FUZZ_CC) $(SANITIZE) -fsanitize=fuzzer-no-link))

objects = $(patsubst %.c,$(O)/$1/%.o,$2)

$(O)/fastlinq: $(call objects,plain,$(MAIN) $(LIBRARY))
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(O)/%_test: $(call objects,asan,tests/%_test.c $(LIBRARY) $(SUPPORT))
	@$(CC) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

$(O)/%_fuzz: $(call objects,fuzzer,fuzz/%_fuzz.c $(LIBRARY) $(SUPPORT))
	@$(FUZZ_CC) $(SANITIZE) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

-include $(wildcard $(O)/*/*.d $(O)/*/*/*.d)
