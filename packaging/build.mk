# Installs stepscope, and packs it as a Debian package and as a tarball.

PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
BASH_COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
ZSH_COMPLETIONDIR ?= $(PREFIX)/share/zsh/site-functions
# The manual pages and the completions come from --help, so a cross build names another binary.
STEPSCOPE_FOR_BUILD ?= $(BUILD)/stepscope
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || stat -c %Y Makefile)
OBJCOPY ?= objcopy

INSTALLED_PROGRAM := $(BUILD)/stepscope
ROOT = $(DESTDIR)$(PREFIX)
DOCS = $(ROOT)/share/doc/stepscope

.PHONY: install uninstall check-prefix deb tarball pack-deb pack-tarball

# The loader could not preload the library from such a path, and systemd would misread it.
check-prefix:
	@case '$(PREFIX)' in /*[!A-Za-z0-9/._+@-]* | [!/]*) \
		echo "PREFIX is '$(PREFIX)'; give an absolute path of letters, digits and /._+@-" >&2; exit 1 ;; esac

# stepscope finds the library at ../lib/stepscope, and the docs link to ../deploy. install(1)
# replaces a file and never writes into it, so running jobs keep the library that they have.
install: check-prefix all
	packaging/manuals '$(STEPSCOPE_FOR_BUILD)' $(SOURCE_DATE_EPOCH) '$(PREFIX)' '$(ROOT)/share/man/man1' \
		'$(DESTDIR)$(BASH_COMPLETIONDIR)/stepscope' '$(DESTDIR)$(ZSH_COMPLETIONDIR)/_stepscope'
	install -D $(INSTALLED_PROGRAM) '$(ROOT)/bin/stepscope'
	install -Dm 644 -t '$(ROOT)/lib/stepscope' $(BUILD)/libstepscope.so
	install -Dm 644 -t '$(ROOT)/include' include/stepscope.h
	install -Dm 644 -t '$(ROOT)/share/stepscope/python' python/stepscope.py
	install -Dm 644 -t '$(DOCS)' README.md LICENSE
	install -Dm 644 -t '$(DOCS)/docs' docs/*.md
	install -Dm 644 -t '$(DOCS)/docs/images' docs/images/*
	install -Dm 644 -t '$(DOCS)/deploy' deploy/*
	sed -i 's|^ExecStart=/usr/local/|ExecStart=$(PREFIX)/|' '$(DOCS)/deploy/stepscope.service'
	install -Dm 644 -t '$(DESTDIR)$(UNITDIR)' '$(DOCS)/deploy/stepscope.service'

uninstall: check-prefix
	rm -f '$(ROOT)/bin/stepscope' '$(ROOT)/include/stepscope.h' '$(DESTDIR)$(UNITDIR)/stepscope.service' \
		'$(DESTDIR)$(BASH_COMPLETIONDIR)/stepscope' '$(DESTDIR)$(ZSH_COMPLETIONDIR)/_stepscope'
	grep -lsZ '^\.\\" Made from stepscope --help' '$(ROOT)'/share/man/man1/stepscope*.1 | xargs -0 rm -f
	rm -rf '$(ROOT)/lib/stepscope' '$(ROOT)/share/stepscope' '$(DOCS)'

# The packages have a build of their own, which is hardened and names no folder of this machine.
DIST ?= $(BUILD)/dist
deb tarball: %: $(BUILD)/hardened/stepscope
	$(MAKE) $(HARDENED) DIST='$(DIST)' pack-$@

HARDENED = BUILD=$(BUILD)/hardened CPPFLAGS='$(CPPFLAGS) -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2' \
	CFLAGS='$(CFLAGS) -fstack-protector-strong -fstack-clash-protection -ffile-prefix-map=$(CURDIR)=.' \
	LDFLAGS='$(LDFLAGS) -Wl,-z,relro,-z,now'
$(BUILD)/hardened/stepscope: FORCE
	$(MAKE) $(HARDENED) all

# glibc stays shared, since a static one cannot load the vendors' libraries.
$(BUILD)/stepscope-static: $(BUILD)/user/main.o $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -Wl,-Map,$@.map -o $@ $^ -Wl,-Bstatic,--start-group $(LIBPERF_LIBS) -liberty \
		$(filter-out -lpthread -ldl -lm,$(shell $(PKG_CONFIG) --static --libs $(PACKAGES))) \
		-Wl,--end-group,-Bdynamic -lm $(LDLIBS)

PACK = VERSION=$(VERSION) SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) CC='$(CC)' OBJCOPY='$(OBJCOPY)' \
	LIBPERF_LIBS='$(LIBPERF_LIBS)'

pack-deb: all
	+$(PACK) packaging/deb '$(DIST)' $(MAKE) install PREFIX=/usr UNITDIR=/lib/systemd/system \
		ZSH_COMPLETIONDIR=/usr/share/zsh/vendor-completions

pack-tarball: all $(BUILD)/stepscope-static
	+$(PACK) packaging/tarball '$(DIST)' $(BUILD)/stepscope-static.map $(MAKE) install PREFIX=/usr/local \
		INSTALLED_PROGRAM=$(BUILD)/stepscope-static
