# `make help` lists the targets. VARIANT picks the flags: release, asan (with UBSan) or tsan.
VERSION := 0.1.0
VARIANT ?= release
BUILD ?= build
OUT := $(BUILD)$(if $(filter-out release,$(VARIANT)),/$(VARIANT))
GENERATED := $(BUILD)/generated

# Stripped programs need neither of these, which take long to compile.
RELEASE_EXTRAS := -g -ffat-lto-objects
CFLAGS_release := -O2 -flto=auto $(RELEASE_EXTRAS) -fstack-protector-strong
ifneq ($(findstring clang,$(shell $(CC) --version 2>/dev/null)),)
# With link-time optimization, clang 14's objects hold no machine code for the static library.
CFLAGS_release := $(filter-out -flto% -ffat-lto-objects,$(CFLAGS_release))
# Rows of tables leave out their last fields, which only clang objects to.
WARNINGS_OFF := -Wno-missing-field-initializers
endif
CFLAGS_asan := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
CFLAGS_tsan := -O1 -g -fsanitize=thread
ifeq ($(VARIANT),release)
CFLAGS ?= $(CFLAGS_release)
else
override CFLAGS := $(or $(CFLAGS_$(VARIANT)),$(error VARIANT is release, asan or tsan))
endif
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Werror $(WARNINGS_OFF)
PROJECT_FLAGS := -std=c17 -D_GNU_SOURCE -DTHREADED -DZCACHE_VERSION='"$(VERSION)"' -pthread \
	-I. -Iclient/include -isystem $(GENERATED) -isystem /usr/include/lua5.4
COMPILE = $(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -fPIC -fvisibility=hidden -MD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed,-z,relro,-z,now

LIBRARY_LIBS := -luv -lzookeeper_mt -lprotobuf-c -lnettle -lgnutls -lunistring
LIBS := $(LIBRARY_LIBS) -lyajl -llua5.4 -lmicrohttpd -lm

PROTOS := $(wildcard proto/*.proto)
PROTO_HEADERS := $(PROTOS:%.proto=$(GENERATED)/%.pb-c.h)
objects_in = $(patsubst %.c,$(OUT)/obj/%.o,$(wildcard $(addsuffix /*.c,$1)))

LIBRARY_DIRS := proto proto/base proto/tls election $(wildcard client/src/*)
SERVER_DIRS := $(sort $(patsubst %/,%,$(dir $(wildcard server/*/*.c server/*/*/*.c))))
CORE_DIRS := $(LIBRARY_DIRS) proto/json $(filter-out server/io,$(SERVER_DIRS))
PROTO_OBJECTS := $(PROTOS:%.proto=$(OUT)/obj/%.pb-c.o)

JOBS ?= $(shell nproc)
SUBMAKE = $(MAKE) --no-print-directory --silent
PARALLEL_MAKE = $(SUBMAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS)) --output-sync
INSTALL_PACKAGES := tests/tools/packages.sh

.PHONY: all run help clean
.SUFFIXES:
.SECONDARY: $(PROTO_HEADERS) $(PROTO_HEADERS:.h=.c)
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

# What EMBED puts in an object.
$(OUT)/obj/server/http/node.o: server/http/openapi.json
$(OUT)/obj/server/http/console.o: $(wildcard server/console/*)

# Everything but the programs' own files, for tests to link.
$(OUT)/core.a: $(call objects_in,$(CORE_DIRS)) $(PROTO_OBJECTS)
	@rm -f $@
	$(AR) qcs $@ $^

$(OUT)/zcached: $(call objects_in,server/io $(filter-out client/%,$(CORE_DIRS))) $(PROTO_OBJECTS)
	$(LINK) $^ $(LIBS) -o $@

$(OUT)/zcache: $(call objects_in,client/cli client/cli/* $(filter-out server/%,$(CORE_DIRS))) $(PROTO_OBJECTS)
	$(LINK) $^ $(LIBS) -o $@

# Each target that installs packages builds in a second make, which starts once they are there.
run: ## install what is missing, build, and run ZooKeeper and three nodes until Ctrl-C
	@$(INSTALL_PACKAGES) build run
	@echo "Building in $(OUT)"
	+@$(PARALLEL_MAKE) all
	@exec setpriv --pdeathsig TERM tests/tools/run-cluster.sh $(OUT)

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s%s\n", $$1, $$2 }' \
		$(filter-out %.d,$(MAKEFILE_LIST))

clean: ## remove all that was built
	rm -rf $(BUILD)

# tests/tests.mk is last, as the others add to its lists.
include $(wildcard client/*.mk docker/*.mk packaging/*.mk tests/*/*.mk tests/tests.mk)
-include $(shell find $(OUT)/obj -name '*.d' 2>/dev/null)
