# `make test`. A fragment tests/FOLDER/NAME.mk joins in by adding to these lists with +=:
#
#   UNIT_TESTS      programs under $(OUT) to run, from the root, in the asan variant
#   THREADED_TESTS  those to run in the tsan variant too
#   TEST_PROGRAMS   programs under $(OUT) that tests start: built in the asan variant, but not run
#   TEST_TARGETS    phony targets that run tests of their own, made with VARIANT=asan and at low
#                   priority. They run side by side, so what they need belongs in TEST_PROGRAMS.
#
# Each NAME_test.c under tests/unit or tests/system is found by itself. All get ZCACHED, the path of
# their variant's server. One part alone: `make VARIANT=asan test-unit`, test-library or
# test-system.
tests_in = $(patsubst %.c,$(OUT)/%,$(shell find $1 -name '*_test.c' 2>/dev/null | sort))
UNIT_TESTS += $(call tests_in,tests/unit)
SYSTEM_TESTS := $(call tests_in,tests/system)
THREADED_TESTS += $(call tests_in,tests/unit/election tests/unit/client) $(SYSTEM_TESTS)
TEST_PROGRAMS += $(HISTORY_PROGRAMS)

.PHONY: test test-build test-programs test-unit test-library test-system test-threaded
.SECONDARY: $(patsubst %.c,$(OUT)/obj/%.o,$(shell find tests -name '*.c'))

$(OUT)/obj/tests/%.o: WARNINGS := -Wall -Wextra -Werror $(WARNINGS_OFF)
$(OUT)/tests/%_test: $(OUT)/obj/tests/%_test.o $(OUT)/obj/tests/unit/main.o $(OUT)/core.a
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) $(OUT)/core.a $(LIBS) $(shell pkg-config --libs check) -o $@

$(OUT)/tests/unit/election/zookeeper_test: $(OUT)/obj/tests/unit/election/private_zookeeper.o
$(OUT)/tests/unit/ops/scripts_test: $(patsubst %,$(OUT)/obj/server/io/%.o,watchdog clock log)

# Debian's redis-py is too old for a client-side cache.
REDIS_PY_VERSION := 5.2.1
CLIENTS_VENV := $(BUILD)/clients-redis-$(REDIS_PY_VERSION)
$(CLIENTS_VENV)/installed:
	/usr/bin/python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check redis==$(REDIS_PY_VERSION)
	ln -sfn $(notdir $(@D)) $(BUILD)/clients
	@touch $@

test-build:
	@$(INSTALL_PACKAGES) build run test
	@echo "Building the tests in $(BUILD)"
	+@$(PARALLEL_MAKE) VARIANT=release all $(CLIENTS_VENV)/installed
	+@$(PARALLEL_MAKE) VARIANT=asan test-programs
	+@$(PARALLEL_MAKE) VARIANT=tsan test-programs

# The parts run side by side, each to its end. Those that only compute give way to the others.
PLAIN_MAKE = $(MAKE) -sk -j$(JOBS)
test: test-build ## install what is missing, build with sanitizers, and run the tests; VALKEY=path
	@tests/tools/side-by-side.sh \
		'$(PLAIN_MAKE) VARIANT=asan test-system' \
		'$(PLAIN_MAKE) -O VARIANT=asan test-unit test-library' \
		'$(PLAIN_MAKE) -O VARIANT=tsan test-threaded' \
		$(TEST_TARGETS:%='nice $(PLAIN_MAKE) VARIANT=asan %')
	@echo "All tests passed."

test-programs: $(OUT)/zcached $(if $(filter tsan,$(VARIANT)),$(THREADED_TESTS), \
	$(OUT)/zcache $(UNIT_TESTS) $(SYSTEM_TESTS) $(TEST_PROGRAMS))

test-unit: $(UNIT_TESTS:%=%.run)
test-library: $(SYSTEM_TESTS:%=%.run)
test-threaded: $(THREADED_TESTS:%=%.run)

# One of these tests runs `make install`, which must not inherit the variant. They mostly wait, so
# there are more workers than cores. A file stays with one worker, as its tests share fixtures.
test-system: $(OUT)/zcached $(OUT)/zcache $(TEST_PROGRAMS) $(CLIENTS_VENV)/installed
	env -u MAKEFLAGS -u VARIANT ZCACHE_BUILD=$(abspath $(OUT)) \
		ZCACHE_CLIENTS=$(abspath $(CLIENTS_VENV)) \
		/usr/bin/python3 -B -m pytest -q tests/system \
		--numprocesses $$((2 * $(JOBS))) --maxprocesses 12 --dist loadfile --durations 10

# gcc 12's sanitizers crash at random under the wider address randomization of newer kernels. Some
# containers forbid turning it off.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)

$(SYSTEM_TESTS:%=%.run): $(OUT)/zcached
$(OUT)/%.run: $(OUT)/%
	ZCACHED=$(abspath $(OUT))/zcached TSAN_OPTIONS=suppressions=$(CURDIR)/tests/tools/tsan.supp \
		$(FIXED_ADDRESSES) $(EMULATOR) $<
