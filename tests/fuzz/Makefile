# SPDX-License-Identifier: GPL-2.0
# Called by run.sh, with O, KSRC, KDIR, RDMA_INCLUDE and LIBIBVERBS.

TOP := $(abspath ../..)
DRIVER := $(TOP)/drivers/infiniband/hw/qedr
UNIT := $(TOP)/tests/provider/unit
SELFTESTS := $(TOP)/tools/testing/selftests/drivers/infiniband/qedr

CC := clang
CFLAGS := -std=gnu11 -O1 -g -gdwarf-4 -MMD -MP -fno-pie -ftrivial-auto-var-init=pattern \
	-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
	-fsanitize-coverage-allowlist=guided.txt
LDFLAGS := -no-pie -fsanitize=address,undefined,fuzzer

COMMON := $(addprefix $(O)/user/tests/fuzz/,input.o ledger.o)

.SECONDARY:
.DELETE_ON_ERROR:

$(O)/seeds/list: seeds.py
	python3 $< $(@D)

# The driver, against the kernel's own headers

KERNEL_INCLUDES := $(O)/include $(TOP)/include/uapi $(DRIVER) \
	$(foreach part,arch/x86/include include arch/x86/include/uapi include/uapi,$(KSRC)/$(part)) \
	$(addprefix $(KDIR)/,include include/generated/uapi arch/x86/include/generated \
		arch/x86/include/generated/uapi)
KERNEL_CFLAGS := $(CFLAGS) -nostdinc $(addprefix -I,$(KERNEL_INCLUDES)) -idirafter $(KSRC)/drivers \
	-D__KERNEL__ -DMODULE -DCC_USING_FENTRY -D__DISABLE_EXPORTS -DKBUILD_MODNAME='"qedr"' -DKBUILD_BASENAME='"qedr"' -fms-extensions \
	-funsigned-char -fshort-wchar -fno-strict-aliasing -fno-strict-overflow \
	-fno-delete-null-pointer-checks -mno-red-zone -fno-sanitize=alignment \
	-Wall -Wno-gnu -Wno-microsoft-anon-tag \
	-Wno-pointer-sign -Wno-address-of-packed-member -Wno-duplicate-decl-specifier

DRIVER_FILES := attr cmd cq cq_resize doorbell event gsi gsi_hdr iwarp mad_pma object poll post \
	qed_quirks qp queue roce sizes srq stats stats_fw verbs wq wqe
KERNEL_FILES := lib/xarray $(addprefix drivers/infiniband/core/,ib_core_uverbs iter packer ud_header)
DRIVER_OBJECTS := $(DRIVER_FILES:%=$(O)/qedr/%.o) $(KERNEL_FILES:%=$(O)/linux/%.o)

# qed's interface as our patches extend it
$(O)/include/linux/qed/qed_rdma_if.h: $(shell find $(TOP)/patches -name '????-qed-*')
	$(TOP)/scripts/stage-driver $(O)/staged
	install -D -m 644 $(KSRC)/include/linux/qed/qed_rdma_if.h $@
	patch -s $@ $(O)/staged/compat/qed_rdma_if.diff

$(O)/kernel.pch: driver/prefix.h Makefile | $(O)/include/linux/qed/qed_rdma_if.h
	$(CC) $(KERNEL_CFLAGS) -x c-header -o $@ $<

define compile_for_kernel
mkdir -p $(@D)
$(CC) $(KERNEL_CFLAGS) -include-pch $(O)/kernel.pch -c -o $@ $<
endef

$(O)/qedr/%.o: $(DRIVER)/%.c $(O)/kernel.pch
	$(compile_for_kernel)
$(O)/linux/%.o: $(KSRC)/%.c $(O)/kernel.pch
	$(compile_for_kernel)
$(O)/driver/%.o: driver/%.c $(O)/kernel.pch
	$(compile_for_kernel)

# Only what is reached needs a stand-in. All else is a weak symbol that traps under its own name.
$(O)/traps.s: $(DRIVER_OBJECTS)
	nm -uj $^ | sort -u | grep -Ev '^__(asan|ubsan|sancov|sanitizer|start|stop)_' | \
		sed -En 's/^\w+$$/.weak &; &: .cfi_startproc; ud2; .cfi_endproc/p' >$@

$(O)/%_fuzz: $(O)/driver/%_fuzz.o $(O)/driver/kernel.o $(O)/driver/rig.o $(DRIVER_OBJECTS) \
	     $(COMMON) $(O)/traps.s
	$(CC) $(LDFLAGS) -Wl,-z,noexecstack -o $@ $^

# The provider, on the rig of its unit tests

# rdma-core takes offsets from NULL, and the provider adds 0 to it for a queue that has no ring.
# ASan still sees any access there, or past an object.
USER_CFLAGS := $(CFLAGS) -fno-sanitize=null,object-size -fno-delete-null-pointer-checks \
	-Wall -Wno-gnu -D_GNU_SOURCE \
	$(addprefix -I,$(UNIT) $(UNIT)/shim $(TOP)/providers/qedr $(TOP)/include/uapi \
		$(RDMA_INCLUDE) $(SELFTESTS))
PROVIDER_SOURCES := $(wildcard $(TOP)/providers/qedr/*.c) $(SELFTESTS)/qedr_lib_batch.c \
	$(addprefix $(UNIT)/,bus.c fake_kernel.c rig.c) $(CURDIR)/provider_fuzz.c

# libFuzzer brings main(), and needs the real clock to see a loop.
$(O)/user/%.o: $(TOP)/%.c Makefile
	mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) -Dmain=rig_main -Dclock_gettime=__wrap_clock_gettime -c -o $@ $<

$(O)/provider_fuzz: $(PROVIDER_SOURCES:$(TOP)/%.c=$(O)/user/%.o) $(COMMON)
	$(CC) $(LDFLAGS) -Wl,--wrap=calloc,--wrap=posix_memalign,--wrap=mmap,--wrap=munmap \
		-o $@ $^ -lcmocka $(LIBIBVERBS)

-include $(shell find $(O) -name '*.d')
