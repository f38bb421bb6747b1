# `make help` lists the targets. VARIANT picks the flags: release, asan (with UBSan) or tsan.
VERSION := 0.1.0
VARIANT ?= release
BUILD ?= build
OUT := $(BUILD)$(if $(filter-out release,$(VARIANT)),/$(VARIANT))
GENERATED := $(BUILD)/generated

CFLAGS_release := -O2 -g -flto=auto -ffat-lto-objects -fstack-protector-strong
CFLAGS_asan := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
CFLAGS_tsan := -O1 -g -fsanitize=thread
CFLAGS ?= $(CFLAGS_$(VARIANT))
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Werror
PROJECT_FLAGS := -std=c17 -D_GNU_SOURCE -DTHREADED -DZCACHE_VERSION='"$(VERSION)"' -pthread \
	-I. -Iclient/include -isystem $(GENERATED)
COMPILE = $(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -fPIC -fvisibility=hidden -MD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed

LIBRARY_LIBS := -luv -lzookeeper_mt -lprotobuf-c -lnettle
LIBS := $(LIBRARY_LIBS) -lyajl -lm

PROTOS := $(wildcard proto/*.proto)
PROTO_HEADERS := $(PROTOS:%.proto=$(GENERATED)/%.pb-c.h)
objects_in = $(patsubst %.c,$(OUT)/obj/%.o,$(wildcard $(addsuffix /*.c,$1)))

LIBRARY_DIRS := proto proto/base election client/src
CORE_DIRS := $(LIBRARY_DIRS) proto/json $(filter-out server/io,$(wildcard server/*))
PROTO_OBJECTS := $(PROTOS:%.proto=$(OUT)/obj/%.pb-c.o)

.PHONY: all clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(OUT)/zcached $(OUT)/zcache ## build the server, the CLI and the library

$(GENERATED)/%.pb-c.c $(GENERATED)/%.pb-c.h: %.proto
	@mkdir -p $(GENERATED)
	protoc-c --c_out=$(GENERATED) $<

$(OUT)/obj/%.pb-c.o: $(GENERATED)/%.pb-c.c | $(PROTO_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(OUT)/obj/%.o: %.c | $(PROTO_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) $(WARNINGS) -c $< -o $@

# Everything but the programs' own files. Tests link it too.
$(OUT)/core.a: $(call objects_in,$(CORE_DIRS)) $(PROTO_OBJECTS)
	@rm -f $@
	$(AR) qcs $@ $^

$(OUT)/zcached: $(call objects_in,server/io) $(OUT)/core.a
	$(LINK) $^ $(LIBS) -o $@

$(OUT)/zcache: $(call objects_in,client/cli) $(OUT)/core.a
	$(LINK) $^ $(LIBS) -o $@

# One program for each tests/unit/**/NAME_test.c.
UNIT_TESTS := $(patsubst %.c,$(OUT)/%,$(shell find tests/unit -name '*_test.c'))
$(OUT)/obj/tests/%.o: WARNINGS := -Wall -Wextra -Werror
$(OUT)/tests/%_test: $(OUT)/obj/tests/%_test.o $(OUT)/obj/tests/unit/main.o $(OUT)/core.a
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) $(OUT)/core.a $(LIBS) $(shell pkg-config --libs check) -o $@

clean: ## remove all that was built
	rm -rf $(BUILD)

include $(wildcard client/*.mk tests/*.mk tests/*/*.mk docker/*.mk)
-include $(shell find $(OUT)/obj -name '*.d' 2>/dev/null)
