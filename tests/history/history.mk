# The linearizability checker, and the programs that record and judge histories of real clusters.
HISTORY_OBJECTS := $(patsubst %,$(OUT)/obj/tests/history/%.o,history search text)
HISTORY_PROGRAMS := $(OUT)/tests/history/judge $(OUT)/tests/history/workload

UNIT_TESTS += $(OUT)/tests/history/history_test
$(OUT)/tests/history/history_test: $(HISTORY_OBJECTS)

$(OUT)/tests/history/workload: $(OUT)/obj/tests/history/performer.o
$(HISTORY_PROGRAMS): $(OUT)/%: $(OUT)/obj/%.o $(HISTORY_OBJECTS) $(OUT)/core.a
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) $(OUT)/core.a $(LIBS) -lhiredis -o $@
