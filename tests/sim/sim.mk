# The deterministic simulator: the real cluster, front and client logic under seeded faults.
SIM := $(OUT)/tests/sim/sim
SEEDS ?= 1-20000

TEST_PROGRAMS += $(SIM)
TEST_TARGETS += test-sim

.PHONY: sim sim-mutants test-sim

# judges/ledger.c says why log_trim is wrapped, which LTO would undo.
$(SIM): $(call objects_in,tests/sim tests/sim/*) $(HISTORY_OBJECTS) $(OUT)/core.a
	@mkdir -p $(@D)
	$(LINK) -fno-lto -Wl,--wrap=log_trim $^ $(LIBS) -o $@

$(OUT)/tests/unit/disk/crash_test $(OUT)/tests/unit/disk/warmth_test: \
	$(OUT)/obj/tests/sim/node/memory_folder.o

sim: $(SIM) ## simulate SEEDS=FIRST-LAST; SEEDS=N SIM_FLAGS=--trace shows one run
	@$(FIXED_ADDRESSES) $(SIM) $(SIM_FLAGS) $(SEEDS)

test-sim: $(SIM)
	@$(FIXED_ADDRESSES) $(SIM) 1-5000

sim-mutants: ## break rules one at a time, and see the simulator catch each
	@/usr/bin/python3 -B tests/sim/mutate.py $(BUILD)/mutants $(SEEDS) $(MUTANTS)
