# libzcache, the CLI's own library, and `make install`.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
OBJCOPY ?= objcopy

SONAME := libzcache.so.0
LIBRARY_OBJECTS := $(call objects_in,client/src/*)

.PHONY: library install uninstall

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

install: all ## install the programs and the library under DESTDIR and PREFIX
	install -D -m 755 -t '$(DESTDIR)$(BINDIR)' $(OUT)/zcached $(OUT)/zcache
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)' client/include/zcache.h
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(OUT)/libzcache.a $(OUT)/$(SONAME)
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libzcache.so'
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|; s|@LIBS@|$(filter-out -luv,$(LIBRARY_LIBS))|' client/zcache.pc.in \
		| install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/zcache.pc'

uninstall: ## remove what `make install` put in place
	rm -f $(foreach name,zcached zcache,'$(DESTDIR)$(BINDIR)/$(name)') \
		'$(DESTDIR)$(INCLUDEDIR)/zcache.h' \
		$(foreach name,libzcache.a libzcache.so $(SONAME) pkgconfig/zcache.pc,'$(DESTDIR)$(LIBDIR)/$(name)')
