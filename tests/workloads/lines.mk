# One program in each language, with all optimisations and without frame pointers.

LINES_FLAGS = -O3 -g -fomit-frame-pointer $(if $(findstring -lto,$(@F)),-flto) -o $@ $<

workloads: $(foreach language,c cpp fortran rust,$(addprefix $(WORKLOADS)/lines-$(language)-,O3 lto))

$(WORKLOADS)/lines-c-%: tests/workloads/lines.c
	@mkdir -p $(@D)
	gcc $(LINES_FLAGS)

$(WORKLOADS)/lines-cpp-%: tests/workloads/lines.cpp
	@mkdir -p $(@D)
	g++ $(LINES_FLAGS)

$(WORKLOADS)/lines-fortran-%: tests/workloads/lines.f90
	@mkdir -p $@.modules
	gfortran -J $@.modules $(LINES_FLAGS)

$(WORKLOADS)/lines-rust-%: tests/workloads/lines.rs
	@mkdir -p $(@D)
	$(RUSTC) -C opt-level=3 -g $(if $(filter lto,$*),-C lto) -o $@ $<
