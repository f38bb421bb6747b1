# `make install` and `make deb`.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions

PROGRAMS := zcached zcache
DEBS := $(BUILD)/deb
INSTALL_DATA := install -D -m 644

.PHONY: install uninstall deb

# After `make`, this writes nothing in the build folder, where root's files would be in the way.
install: ## install what is missing, build, and install under DESTDIR and PREFIX
	@$(INSTALL_PACKAGES) build
	+@$(PARALLEL_MAKE) all
	install -D -m 755 -t '$(DESTDIR)$(BINDIR)' $(PROGRAMS:%=$(OUT)/%)
	for name in $(PROGRAMS); do page='$(DESTDIR)$(MANDIR)'/man1/$$name.1; \
		$(INSTALL_DATA) /dev/null "$$page" && packaging/manual-page.sh $(OUT)/$$name >"$$page" || exit; done
	$(INSTALL_DATA) packaging/completion.bash '$(DESTDIR)$(COMPLETIONDIR)/zcache'
	ln -sf zcache '$(DESTDIR)$(COMPLETIONDIR)/zcached'
	$(INSTALL_DATA) -t '$(DESTDIR)$(INCLUDEDIR)' client/include/zcache.h
	$(INSTALL_DATA) -t '$(DESTDIR)$(LIBDIR)' $(OUT)/libzcache.a $(OUT)/$(SONAME)
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libzcache.so'
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|; s|@LIBS@|$(filter-out -luv,$(LIBRARY_LIBS))|' client/zcache.pc.in \
		| $(INSTALL_DATA) /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/zcache.pc'
	if [ -z '$(DESTDIR)' ] && [ "$$(id -u)" = 0 ]; then /sbin/ldconfig; fi

uninstall: ## remove what `make install` put in place
	rm -f $(foreach name,$(PROGRAMS),'$(DESTDIR)$(BINDIR)/$(name)' \
			'$(DESTDIR)$(MANDIR)/man1/$(name).1' '$(DESTDIR)$(COMPLETIONDIR)/$(name)') \
		'$(DESTDIR)$(INCLUDEDIR)/zcache.h' \
		$(foreach name,libzcache.a libzcache.so $(SONAME) pkgconfig/zcache.pc,'$(DESTDIR)$(LIBDIR)/$(name)')

# debhelper works in a folder of its own, and packs what `make install` stages there.
deb: ## build Debian packages in build/deb
	@$(INSTALL_PACKAGES) build deb
	rm -rf $(DEBS)
	+@$(SUBMAKE) install DESTDIR=$(abspath $(DEBS))/work/staged PREFIX=/usr \
		LIBDIR=/usr/lib/$$(dpkg-architecture --query DEB_HOST_MULTIARCH)
	cp -r packaging/debian docs client/examples $(DEBS)/work
	sed -i "s/@VERSION@/$(VERSION)/; s/@DATE@/$$(date -R -d @$${SOURCE_DATE_EPOCH:-$$(date +%s)})/" \
		$(DEBS)/work/debian/changelog
	cd $(DEBS)/work && env -u MAKEFLAGS dpkg-buildpackage --build=binary --no-sign >../log 2>&1 \
		|| { cat ../log; exit 1; }
	@ls $(DEBS)/*.deb
