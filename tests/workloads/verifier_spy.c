/*
 * Preloaded into stepscope, appends to the file $VERIFIER_ROWS a line of JSON for each program of
 * each BPF object that it loads: whether it was loaded, and what it took of the verifier's limits.
 * It also loads the program that $VERIFIER_ALSO names, for one that is meant for other kernels.
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition))

#define LOG_STATISTICS 4
#define LOG_BYTES 32768
#define MAX_FUNCTIONS 256
/* Linux 6.1 rounds each frame up to this. Later kernels take 16, so what fits here fits there. */
#define FRAME_UNIT 32
/* What the kernel adds to a frame when it inlines bpf_loop(), which is after it has checked. */
#define LOOP_BYTES 24

/* As the kernel has it after removing dead code, with the number of its target in each call. */
struct program {
	struct bpf_prog_info info;
	struct bpf_insn *code;
	struct btf *types;
	struct bpf_func_info functions[MAX_FUNCTIONS];
	unsigned long frame_bytes[MAX_FUNCTIONS];
};

struct chain {
	unsigned long bytes, frames;
	char text[256]; /* the functions that take those bytes */
};

static _Noreturn void give_up(const char *condition)
{
	fprintf(stderr, "verifier_spy: not true: %s\n", condition);
	_Exit(99);
}

static void read_code(struct program *program, int fd)
{
	struct bpf_prog_info sizes = { 0 };
	__u32 size = sizeof(sizes);

	REQUIRE(bpf_obj_get_info_by_fd(fd, &sizes, &size) == 0);
	REQUIRE(sizes.xlated_prog_len && (program->code = malloc(sizes.xlated_prog_len)));
	program->info = (struct bpf_prog_info){
		.xlated_prog_len = sizes.xlated_prog_len,
		.xlated_prog_insns = (uintptr_t)program->code,
		.nr_func_info = MAX_FUNCTIONS,
		.func_info_rec_size = sizeof(*program->functions),
		.func_info = (uintptr_t)program->functions,
	};
	REQUIRE(bpf_obj_get_info_by_fd(fd, &program->info, &size) == 0);
	REQUIRE(program->info.xlated_prog_insns && program->info.nr_func_info);
	REQUIRE(program->types = btf__load_from_kernel_by_id(program->info.btf_id));
}

/* Newer kernels give each function a line "subprog 1 (name) ... stack 112". */
static void read_frame_lines(struct program *program, char *at)
{
	for (__u32 i = 0; i < program->info.nr_func_info; i++) {
		REQUIRE((at = strstr(at, "\nsubprog ")) && (at = strstr(at, " stack ")));
		program->frame_bytes[i] = strtoul(at + strlen(" stack "), &at, 10);
	}
	REQUIRE(!strstr(at, "\nsubprog "));
}

/* The log has "stack depth 24+0+112", with a number for each function. */
static void read_frames(struct program *program, char *log)
{
	char *at = strstr(log, "stack depth ");

	REQUIRE(at);
	if (strstr(at, "\nsubprog ")) {
		read_frame_lines(program, at);
		return;
	}
	at += strlen("stack depth");
	for (__u32 i = 0; i < program->info.nr_func_info; i++) {
		REQUIRE(*at == (i ? '+' : ' '));
		program->frame_bytes[i] = strtoul(at + 1, &at, 10);
	}
	REQUIRE(*at != '+');
}

static __u32 called_by(const struct bpf_insn *at)
{
	return at->code == (BPF_JMP | BPF_CALL) && at->src_reg == BPF_PSEUDO_CALL ? at->imm : 0;
}

static __u32 callback_of(const struct bpf_insn *at)
{
	return at->code == (BPF_LD | BPF_DW) && at->src_reg == BPF_PSEUDO_FUNC ? at[1].imm : 0;
}

/* An inlined loop calls its callback directly. */
static bool has_inlined_loop(const struct bpf_insn *start, const struct bpf_insn *end)
{
	for (const struct bpf_insn *at = start; at < end; at++)
		for (const struct bpf_insn *call = start; callback_of(at) && call < end; call++)
			if (called_by(call) == callback_of(at))
				return true;
	return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): the verifier has bounded the depth */
static struct chain deepest_from(const struct program *program, __u32 index)
{
	const struct bpf_func_info *function = &program->functions[index];
	const struct bpf_insn *start = program->code + function->insn_off;
	const struct bpf_insn *end =
		program->code + (index + 1 < program->info.nr_func_info
					 ? function[1].insn_off
					 : program->info.xlated_prog_len / sizeof(*end));
	struct chain deepest = { 0 }, whole = { .frames = 1 };

	for (const struct bpf_insn *at = start; at < end; at++) {
		__u32 callee = called_by(at) | callback_of(at);

		REQUIRE(callee < program->info.nr_func_info);
		if (!callee)
			continue;

		struct chain chain = deepest_from(program, callee);

		if (chain.bytes > deepest.bytes)
			deepest = chain;
		if (chain.frames >= whole.frames)
			whole.frames = chain.frames + 1;
	}

	unsigned long own = program->frame_bytes[index] - has_inlined_loop(start, end) * LOOP_BYTES;
	__u32 name = btf__type_by_id(program->types, function->type_id)->name_off;

	whole.bytes =
		deepest.bytes + (own ? own + FRAME_UNIT - 1 : FRAME_UNIT) / FRAME_UNIT * FRAME_UNIT;
	snprintf(whole.text, sizeof(whole.text), "%.30s %lu%s%.200s",
		 btf__name_by_offset(program->types, name), own, deepest.bytes ? ", " : "",
		 deepest.text);
	return whole;
}

static void print_costs(FILE *rows, int fd, char *log)
{
	struct program program;

	read_code(&program, fd);
	read_frames(&program, log);

	struct chain chain = deepest_from(&program, 0);

	fprintf(rows, ",\"verified_insns\":%u,\"stack_bytes\":%lu,\"frames\":%lu,\"chain\":\"%s\"",
		program.info.verified_insns, chain.bytes, chain.frames, chain.text);
	btf__free(program.types);
	free(program.code);
}

int bpf_object__load_skeleton(struct bpf_object_skeleton *skeleton)
{
	int (*load)(struct bpf_object_skeleton *) = dlsym(RTLD_NEXT, __func__);
	char(*logs)[LOG_BYTES] = calloc(skeleton->prog_cnt, LOG_BYTES);
	const char *path = getenv("VERIFIER_ROWS"), *also = getenv("VERIFIER_ALSO");

	REQUIRE(load && logs && path);
	for (int i = 0; i < skeleton->prog_cnt; i++) {
		if (also && strcmp(also, skeleton->progs[i].name) == 0)
			REQUIRE(!bpf_program__set_autoload(*skeleton->progs[i].prog, true));
		REQUIRE(!bpf_program__set_log_level(*skeleton->progs[i].prog, LOG_STATISTICS));
		REQUIRE(!bpf_program__set_log_buf(*skeleton->progs[i].prog, logs[i], LOG_BYTES));
	}

	int error = load(skeleton);
	FILE *rows = fopen(path, "ae");

	REQUIRE(rows && setvbuf(rows, NULL, _IOLBF, 0) == 0);
	for (int i = 0; i < skeleton->prog_cnt; i++) {
		int fd = error ? -1 : bpf_program__fd(*skeleton->progs[i].prog);

		fprintf(rows, "{\"object\":\"%s\",\"program\":\"%s\",\"error\":%d", skeleton->name,
			skeleton->progs[i].name, -error);
		if (fd >= 0)
			print_costs(rows, fd, logs[i]);
		fprintf(rows, "}\n");
	}
	REQUIRE(fclose(rows) == 0);
	free(logs);
	return error;
}
