# `make lint` and its parts, each of which can be made alone.
RUFF_VERSION := 0.6.9
RUFF := $(BUILD)/ruff-$(RUFF_VERSION)/bin/ruff
LINT_PARTS := lint-format lint-shell lint-python lint-includes lint-no-io lint-tidy

sources_named = $(shell find client docker election packaging proto server tests -name '$1' 2>/dev/null | sort)
C_SOURCES := $(call sources_named,*.c)
C_HEADERS := $(call sources_named,*.h)

.PHONY: lint format $(LINT_PARTS)

# In the asan variant, so that `make test` reuses the objects.
lint: ## check the format, lint C, shell and Python, and check which folder uses which
	@$(INSTALL_PACKAGES) build test lint
	+@$(PARALLEL_MAKE) --keep-going VARIANT=asan $(LINT_PARTS)
	@echo "Lint passed."

format: $(RUFF) ## format the C and Python sources
	clang-format -i $(C_SOURCES) $(C_HEADERS)
	$(RUFF) format --no-cache tests

lint-format:
	clang-format --dry-run -Werror $(C_SOURCES) $(C_HEADERS)

lint-shell:
	shellcheck .ci/run packaging/completion.bash packaging/debian/*.postrm $(call sources_named,*.sh)

$(RUFF):
	/usr/bin/python3 -m venv $(BUILD)/ruff-$(RUFF_VERSION)
	$(@D)/pip install --quiet --disable-pip-version-check ruff==$(RUFF_VERSION)

lint-python: $(RUFF)
	$(RUFF) check --no-cache --quiet tests
	$(RUFF) format --no-cache --quiet --check tests

lint-includes:
	awk -f tests/tools/includes.awk $(C_SOURCES) $(C_HEADERS)

# These folders are given the time and their bytes, which is what lets the simulator run them.
IO_FREE_DIRS := $(filter-out server/io,$(SERVER_DIRS))
CLOCK_CALLS := clock(_gettime)?|gettimeofday|time|timespec_get|(nano|u)?sleep|timerfd_.*
SOCKET_CALLS := socket|connect|accept4?|bind|listen|getaddrinfo|(send|recv)(to|from|msg)?
WAITING_CALLS := (read|write)v?|p?poll|select|epoll_.*|uv_.*|zoo(keeper)?_.*
lint-no-io: $(call objects_in,$(IO_FREE_DIRS))
	nm -A -u $^ >$(OUT)/undefined-symbols
	! grep -E ' U ($(CLOCK_CALLS)|$(SOCKET_CALLS)|$(WAITING_CALLS))$$' $(OUT)/undefined-symbols

# The analyzer's default budget for each function is too slow for two cores.
TIDY_FLAGS := -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=30000
lint-tidy: $(C_SOURCES:%=$(BUILD)/tidy/%.passed)
$(BUILD)/tidy/%.passed: % $(C_HEADERS) .clang-tidy | $(PROTO_HEADERS)
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(PROJECT_FLAGS) $(TIDY_FLAGS)
	@touch $@
