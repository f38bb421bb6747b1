# libzcache, and what the CLI links.
OBJCOPY ?= objcopy

SONAME := libzcache.so.0
LIBRARY_OBJECTS := $(call objects_in,client/src/*)

.PHONY: library

all: library

$(OUT)/zcache: LIBS += -lcsv -ledit

library: $(OUT)/libzcache.a $(OUT)/libzcache.so ## build libzcache, static and shared

# An archive, so that the library takes only the parts that it uses.
$(OUT)/obj/library_parts.a: $(call objects_in,$(filter-out client/%,$(LIBRARY_DIRS))) $(PROTO_OBJECTS)
	@rm -f $@
	$(AR) qcs $@ $^

# One object of plain machine code, in which only the zc_ names are global.
$(OUT)/libzcache.a: $(LIBRARY_OBJECTS) $(OUT)/obj/library_parts.a
	$(LD) -r --force-group-allocation $^ -o $(OUT)/obj/libzcache.o
	$(OBJCOPY) --wildcard --keep-global-symbol='zc_*' \
		--remove-section='.gnu.lto_*' --remove-section='.gnu.debuglto_*' $(OUT)/obj/libzcache.o
	@rm -f $@
	$(AR) qcs $@ $(OUT)/obj/libzcache.o

# nodelete: a name lookup that was given up on may outlive dlclose.
$(OUT)/$(SONAME): $(LIBRARY_OBJECTS) $(OUT)/obj/library_parts.a
	$(LINK) -shared -Wl,-soname,$(SONAME),-z,nodelete,--exclude-libs,ALL $^ $(LIBRARY_LIBS) -o $@

$(OUT)/libzcache.so: $(OUT)/$(SONAME)
	ln -sf $(SONAME) $@
