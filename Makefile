# Builds build/stepscope and build/libstepscope.so. Needs no network, no root and no BTF;
# tools/setup installs the packages.

VERSION := 0.1.0
BUILD ?= build
CLANG ?= clang
LLVM_STRIP ?= llvm-strip
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
PROTOC_C ?= protoc-c
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

# A cross build names its compiler in CC, and in SYSROOT the folder with that machine's libraries.
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
MULTIARCH := $(shell $(CC) -print-multiarch 2>/dev/null)
CROSS := $(filter-out $(shell uname -m),$(MACHINE))
ifneq ($(SYSROOT),)
override CC += --sysroot=$(SYSROOT)
endif
ifneq ($(CROSS)$(SYSROOT),)
PKG_CONFIG_PLACES := $(addprefix $(SYSROOT)/usr/,$(addsuffix /pkgconfig,lib/$(MULTIARCH) lib64 lib share))
override PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(subst $() ,:,$(PKG_CONFIG_PLACES)) $(PKG_CONFIG)
endif

# libperf is optional: the system's own, or else the one that tools/setup has built.
LIBPERF_PREFIX ?= $(SYSROOT)/var/cache/stepscope/libperf$(CROSS:%=-%)
ifeq ($(LIBPERF),0)
LIBPERF_ABSENT := LIBPERF=0
else ifeq ($(shell $(PKG_CONFIG) --exists libperf && echo yes),yes)
LIBPERF_FLAGS := -DHAVE_LIBPERF $(shell $(PKG_CONFIG) --cflags libperf)
LIBPERF_LIBS := $(shell $(PKG_CONFIG) --libs libperf)
else ifneq ($(wildcard $(LIBPERF_PREFIX)/lib/libperf.a),)
LIBPERF_FLAGS := -DHAVE_LIBPERF -isystem $(LIBPERF_PREFIX)/include
LIBPERF_LIBS := $(LIBPERF_PREFIX)/lib/libperf.a $(LIBPERF_PREFIX)/lib/libapi.a
else
LIBPERF_ABSENT := $(if $(CROSS),LIBPERF_PREFIX names one for $(CROSS),sudo tools/setup provides it)
endif

PACKAGES := libbpf libelf libdw capstone jansson libprotobuf-c zlib libzstd
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes $(if $(WERROR),-Werror)
ALL_CPPFLAGS := -D_GNU_SOURCE -DSTEPSCOPE_VERSION='"$(VERSION)"' -Iuser -I. -isystem $(BUILD) \
	$(shell $(PKG_CONFIG) --cflags $(PACKAGES)) $(LIBPERF_FLAGS) $(CPPFLAGS)
ALL_CFLAGS := -std=c11 -pthread $(WARNINGS) $(CFLAGS)
LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) $(LIBPERF_LIBS) -liberty -lm $(LDLIBS)

BPF_ARCH := $(patsubst aarch64,arm64,$(patsubst x86_64,x86,$(MACHINE)))
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g -D__TARGET_ARCH_$(BPF_ARCH) -I. -Iuser \
	$(SYSROOT:%=--sysroot=%) -idirafter $(SYSROOT)/usr/include/$(MULTIARCH) \
	-Wall -Wextra -Wno-unused-parameter $(if $(WERROR),-Werror)

SKELETONS := $(patsubst %.bpf.c,$(BUILD)/%.skel.h,$(wildcard bpf/*.bpf.c))
ALL_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard user/*.c user/*/*.c user/*/*/*.c))
INJECT_OBJECTS := $(filter $(BUILD)/user/inject/%,$(ALL_OBJECTS))
OBJECTS := $(filter-out $(INJECT_OBJECTS),$(ALL_OBJECTS))
PPROF := $(BUILD)/proto/pprof.pb-c
LIBRARY := $(BUILD)/libinternal.a

.PHONY: FORCE all clean skeletons print-flags print-bpf-flags
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/stepscope $(BUILD)/libstepscope.so

$(BUILD)/stepscope: $(BUILD)/user/main.o $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# Everything but main(), so that unit tests link only what they use.
$(LIBRARY): $(filter-out $(BUILD)/user/main.o,$(OBJECTS)) $(PPROF).o
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/user/%.o: user/%.c | $(SKELETONS)
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MD -MP -c -o $@ $<

# It runs inside jobs, so it needs libc alone, and no sanitizer's runtime. Binding at load keeps the
# loader out of malloc.
INJECT_CFLAGS := $(filter-out -fsanitize% -fno-sanitize% --coverage,$(ALL_CFLAGS)) -fPIC \
	-fvisibility=hidden -ftls-model=initial-exec -fasynchronous-unwind-tables
$(BUILD)/libstepscope.so: $(INJECT_OBJECTS)
	$(CC) $(INJECT_CFLAGS) $(filter-out -fsanitize% --coverage,$(LDFLAGS)) -shared -static-libgcc \
		-Wl,-soname,$(@F),-z,defs,-z,now,-z,nodelete,--as-needed -o $@ $^ -ldl

$(BUILD)/user/inject/heap/%.o: INJECT_CFLAGS += -fno-builtin
$(INJECT_OBJECTS): $(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Iuser -I. $(CPPFLAGS) $(INJECT_CFLAGS) -MD -MP -c -o $@ $<

# Only its header is needed: the daemon loads the library for --listen.
$(BUILD)/user/cmd/http_server.o: ALL_CPPFLAGS += $(shell $(PKG_CONFIG) --cflags libmicrohttpd)

$(PPROF).c: user/output/pprof.proto
	@mkdir -p $(@D)
	$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

$(PPROF).o: $(PPROF).c
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<

$(BUILD)/user/output/pprof.o: $(PPROF).c

PERFETTO := $(BUILD)/proto/perfetto.pb-c
$(LIBRARY): $(PERFETTO).o
$(filter $(BUILD)/user/output/perfetto/%,$(OBJECTS)): $(PERFETTO).c
$(PERFETTO).c: user/output/perfetto/perfetto.proto
	@mkdir -p $(@D)
	$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<
$(PERFETTO).o: $(PERFETTO).c
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<

# Included by the assembler, which the compiler does not report.
$(BUILD)/user/output/chart/svg.o: user/output/chart/chart.css

# The HTML report has one style sheet and one script, which its policy admits by their digests.
HTML := $(BUILD)/html
html_parts = user/output/html/page.$1 $(filter-out %/page.$1,$(sort $(wildcard user/output/html/*.$1)))
$(BUILD)/user/output/html/report.o: ALL_CFLAGS += -Wa,-I$(HTML)
$(BUILD)/user/output/html/report.o: $(addprefix $(HTML)/all.,css css.sha256 js js.sha256)
$(HTML)/all.css: user/output/chart/chart.css $(call html_parts,css)
$(HTML)/all.js: $(call html_parts,js)
$(HTML)/all.css $(HTML)/all.js: user/output/html
	@mkdir -p $(@D)
	cat $(filter-out user/output/html,$^) >$@

$(HTML)/%.sha256: $(HTML)/%
	env printf "$$(sha256sum <$< | sed 's/ .*//; s/../\\x&/g')" | base64 -w 0 >$@

# Rewritten only when the choice changes, which rebuilds the one file that depends on it.
$(BUILD)/user/source/counters/perf_counter.o: $(BUILD)/libperf.choice
$(BUILD)/libperf.choice: FORCE
	@mkdir -p $(@D)
	@echo '$(LIBPERF_LIBS)' | cmp -s - $@ || { echo '$(LIBPERF_LIBS)' >$@; $(if $(LIBPERF_ABSENT), \
		echo 'Building without libperf ($(LIBPERF_ABSENT)): the counters source will be off.' >&2;) }

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<
	$(LLVM_STRIP) -g $@

$(BUILD)/bpf/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(BPFTOOL) gen skeleton $< name $*_bpf >$@

# The generated headers, for tools that read the sources.
skeletons: $(SKELETONS) $(PPROF).c

print-flags:
	@echo $(ALL_CPPFLAGS) $(ALL_CFLAGS)

print-bpf-flags:
	@echo $(BPF_FLAGS)

clean:
	rm -rf $(BUILD)

include packaging/build.mk
-include tests/build.mk
-include $(ALL_OBJECTS:.o=.d) $(SKELETONS:.skel.h=.bpf.d)
