# Fuzzing with libFuzzer, which needs clang. docs/testing.md says how to use it.
FUZZ_TARGETS := resp native peer sql snapshot journal definitions
FUZZ_OBJECTS := $(filter-out %/fuzzer.o %_test.o,$(call objects_in,tests/fuzz)) \
	$(OUT)/obj/tests/sim/node/memory_folder.o
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_CC ?= clang
FUZZ_CFLAGS := -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
	-fno-omit-frame-pointer
SECONDS ?= 600

UNIT_TESTS += $(OUT)/tests/fuzz/corpus_test
$(OUT)/tests/fuzz/corpus_test: $(FUZZ_OBJECTS)

.PHONY: fuzz fuzzer

$(OUT)/fuzzer: $(OUT)/obj/tests/fuzz/fuzzer.o $(FUZZ_OBJECTS) $(OUT)/core.a
	$(LINK) -fsanitize=fuzzer $^ $(LIBS) -o $@

fuzzer:
	@$(INSTALL_PACKAGES) build test fuzz
	+@$(PARALLEL_MAKE) VARIANT=release BUILD=$(FUZZ_BUILD) CC='$(FUZZ_CC)' \
		CFLAGS='$(FUZZ_CFLAGS)' WARNINGS= $(FUZZ_BUILD)/fuzzer

fuzz: fuzzer ## fuzz each parser, or those in ONLY, for SECONDS
	+@$(PARALLEL_MAKE) --keep-going $(addprefix fuzz-,$(or $(ONLY),$(FUZZ_TARGETS)))

fuzz-%:
	@$(FIXED_ADDRESSES) tests/fuzz/run.sh $(FUZZ_BUILD) $* $(SECONDS)
