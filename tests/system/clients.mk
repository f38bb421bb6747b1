TEST_PROGRAMS += $(OUT)/tests/system/clients/hiredis_client

$(OUT)/tests/system/clients/hiredis_client: $(OUT)/obj/tests/system/clients/hiredis_client.o
	@mkdir -p $(@D)
	$(LINK) $^ -lhiredis -o $@
