# Libraries whose stacks are known, as each compiler and each form of debug information has them.

RUSTC ?= /usr/bin/rustc
FRAMES := $(BUILD)/tests/fixtures
FRAMES_FLAGS = -O3 -g -fomit-frame-pointer -fPIC -shared -fno-semantic-interposition $(VARIANT) -o $@ $<
FRAMES_BUILDS := $(addprefix frames-c-,gcc clang lto dwarf4 zlib openmp split dwz dwo symbols stripped stale) \
	$(addprefix frames-cpp-,gcc clang lto) $(addprefix frames-fortran-,gcc lto) \
	$(addprefix frames-rust-,lto v0) $(addprefix shapes-,gcc clang debug-frame split)
FRAMES_CC = $(if $(findstring -clang,$(@F)),$(CLANG),gcc)

$(FRAMES)/frames-c-lto.so $(FRAMES)/frames-cpp-lto.so $(FRAMES)/frames-fortran-lto.so: VARIANT := -flto
$(FRAMES)/%-dwarf4.so: VARIANT := -gdwarf-4
$(FRAMES)/%-zlib.so: VARIANT := -gz
$(FRAMES)/%-openmp.so: VARIANT := -fopenmp
$(FRAMES)/%-dwo.so: VARIANT := -gsplit-dwarf
$(FRAMES)/%-symbols.so: VARIANT := -g0
$(FRAMES)/%-stripped.so: VARIANT := -s
$(FRAMES)/shapes-debug-frame.so $(FRAMES)/shapes-split.so: VARIANT := -fno-asynchronous-unwind-tables -fno-unwind-tables
$(FRAMES)/frames-rust-lto.so: VARIANT := -C lto
$(FRAMES)/frames-rust-v0.so: VARIANT := -C symbol-mangling-version=v0

FRAMES_SPLIT = objcopy --only-keep-debug $@ $@.debug && objcopy -S --add-gnu-debuglink=$@.debug $@
$(FRAMES)/%-split.so: FINISH = $(FRAMES_SPLIT)
$(FRAMES)/%-stale.so: FINISH = $(FRAMES_SPLIT) && gcc -g -shared -fPIC -o $@.debug $<
$(FRAMES)/%-dwz.so: FINISH = cp $@ $@.twin && dwz -m $@.shared -M $(@F).shared $@ $@.twin

$(FRAMES)/frames-c-%.so: tests/unit/fixtures/frames.c
	@mkdir -p $(@D)
	$(FRAMES_CC) $(FRAMES_FLAGS)
	$(FINISH)

$(FRAMES)/shapes-%.so: tests/unit/fixtures/shapes.c
	@mkdir -p $(@D)
	$(FRAMES_CC) $(FRAMES_FLAGS) -Wl,-z,lazy
	$(FINISH)

$(FRAMES)/frames-cpp-%.so: tests/unit/fixtures/frames.cpp
	@mkdir -p $(@D)
	$(FRAMES_CC) -fno-exceptions $(FRAMES_FLAGS)

$(FRAMES)/frames-fortran-%.so: tests/unit/fixtures/frames.f90
	@mkdir -p $@.modules
	gfortran -J $@.modules $(FRAMES_FLAGS)

$(FRAMES)/frames-rust-%.so: tests/unit/fixtures/frames.rs
	@mkdir -p $(@D)
	$(RUSTC) --crate-type cdylib -C opt-level=3 -g $(VARIANT) -o $@ $<

$(BUILD)/tests/unwinder_test $(BUILD)/tests/namer_test: | $(FRAMES_BUILDS:%=$(FRAMES)/%.so)
