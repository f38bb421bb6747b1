.PHONY: test-faults fault-programs
fault-programs: all $(OUT)/tests/history/judge $(OUT)/tests/history/workload

test-faults: ## run every fault test on real processes; partitions need root
	@$(INSTALL_PACKAGES) build run test faults
	+@$(PARALLEL_MAKE) fault-programs
	ZCACHE_BUILD=$(OUT) /usr/bin/python3 -B -m pytest tests/system/test_failover.py
	ZCACHE_BUILD=$(OUT) /usr/bin/python3 -B -m pytest tests/faults
