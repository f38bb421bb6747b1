.PHONY: test-faults

test-faults: all $(OUT)/tests/history/judge $(OUT)/tests/history/workload ## run every fault test on real processes; partitions need root
	ZCACHE_BUILD=$(OUT) /usr/bin/python3 -m pytest tests/system/test_failover.py
	ZCACHE_BUILD=$(OUT) /usr/bin/python3 -m pytest tests/faults
