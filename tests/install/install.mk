# Checks of the packages, of installing, and of other compilers and processors.
.PHONY: test-deb test-install test-clang test-clang-warnings check-syntax test-arm64 test-arm64-store

test-deb: deb ## check the packages with lintian, and how far the service is confined
	@$(INSTALL_PACKAGES) deb-test
	lintian --fail-on error $(DEBS)/*.deb
	systemd-analyze security --offline=true --threshold=15 packaging/debian/zcache.service \
		>$(DEBS)/exposure || { cat $(DEBS)/exposure; exit 1; }

test-install: deb ## in new containers, install from the packages and from a clone; ALSO=test
	tests/install/fresh-debian.sh packages $(DEBS)/*.deb
	tests/install/fresh-debian.sh service $(DEBS)/*.deb
	tests/install/fresh-debian.sh source $(ALSO)

test-clang: ## build with clang, and run the unit tests
	@$(INSTALL_PACKAGES) build run test clang
	+@$(PARALLEL_MAKE) BUILD=$(BUILD)/clang CC=clang all test-unit

test-clang-warnings:
	+@$(SUBMAKE) CC=clang check-syntax

check-syntax: $(PROTO_HEADERS)
	$(CC) -fsyntax-only $(PROJECT_FLAGS) $(WARNINGS) $$(find client election proto server -name '*.c')

ARM64_ROOT := $(abspath $(BUILD))/arm64/root
$(ARM64_ROOT)/unpacked: tests/tools/packages.txt
	rm -rf $(@D)
	tests/install/arm64-root.sh $(@D)
	@touch $@

ARM64_MAKE = $(PARALLEL_MAKE) BUILD=$(BUILD)/arm64 CFLAGS=-O2 AR=aarch64-linux-gnu-ar \
	CC='aarch64-linux-gnu-gcc --sysroot=$(ARM64_ROOT)' EMULATOR='qemu-aarch64 -L $(ARM64_ROOT)'

test-arm64: ## build the unit tests for arm64, and run them under qemu
test-arm64 test-arm64-store:
	@$(INSTALL_PACKAGES) build run test arm64
	+@$(SUBMAKE) $(ARM64_ROOT)/unpacked
	+@$(ARM64_MAKE) $(ARM64_PART) test-unit

# The store has the vector code, and builds with little else.
test-arm64-store: ARM64_PART = CORE_DIRS='proto/base server/store' PROTO_OBJECTS= \
	UNIT_TESTS='$(patsubst %.c,$(BUILD)/arm64/%,$(wildcard tests/unit/store/*_test.c))'
