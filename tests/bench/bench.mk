BENCH_DRIVERS := $(addprefix $(OUT)/tests/bench/,\
	cacheload batchload featureload watchload caller stampede nearload tour)
TEST_PROGRAMS += $(BENCH_DRIVERS)

$(BENCH_DRIVERS): LIBS += -lhiredis
$(OUT)/tests/bench/cacheload: $(OUT)/obj/tests/bench/template.o $(OUT)/obj/tests/bench/dialect.o
$(BENCH_DRIVERS): $(OUT)/tests/bench/%: $(OUT)/obj/tests/bench/%.o $(OUT)/obj/tests/bench/driver.o \
		$(OUT)/obj/client/cli/bench/latency.o $(OUT)/core.a
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) $(OUT)/core.a $(LIBS) -o $@

BENCH_PYTHON = ZCACHE_BUILD=$(OUT) PYTHONPATH=tests/system:tests/faults /usr/bin/python3 -B

.PHONY: bench bench-drivers
bench-drivers: $(BENCH_DRIVERS) $(OUT)/tests/history/judge $(OUT)/tests/history/workload

bench: ## measure every target beside Valkey; ONLY=name,... ROUNDS=3 PAGE=file.md VALKEY=path TRACES=folder
	@$(INSTALL_PACKAGES) build run test faults bench
	+@$(PARALLEL_MAKE) $(OUT)/zcached $(OUT)/zcache bench-drivers
	@[ -z '$(TRACES)' ] && [ '$(ONLY)' != traces ] || $(BENCH_PYTHON) tests/bench/traces.py '$(TRACES)'
	@[ '$(ONLY)' = traces ] || $(BENCH_PYTHON) tests/bench/main.py \
		--only '$(ONLY)' --page '$(PAGE)' --valkey '$(VALKEY)' $(if $(ROUNDS),--rounds '$(ROUNDS)')
