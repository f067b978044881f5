# SPDX-License-Identifier: GPL-2.0

.PHONY: apply patches

apply:
	@scripts/apply-series '$(KSRC)' $(WITH)

patches:
	@scripts/enter scripts/refresh-series
