# SPDX-License-Identifier: GPL-2.0
KDIR ?= $(or $(O),$(abspath ../../../../../../..))

# A tree that has not been built cannot build modules; the tests then skip.
all clean:
ifneq ($(wildcard $(KDIR)/Module.symvers),)
	$(MAKE) -C $(KDIR) M=$(CURDIR) $(if $(filter all,$@),modules,clean)
endif
