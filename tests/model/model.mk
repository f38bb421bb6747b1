# The spin models of the failover rules. SWITCHES go to spin; each model lists its own.
.PHONY: model
model: SWITCHES ?= -DN=2 -DWIPES=1
model: ## check the failover rules with spin; SWITCHES="-DN=3" sets bounds, or breaks a rule
	@$(INSTALL_PACKAGES) build model
	@tests/model/check.sh $(BUILD)/model $(SWITCHES)
