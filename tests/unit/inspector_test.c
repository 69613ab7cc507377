/* Tests the inspector on files that the compiler and objcopy make, and on a child that fails. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "probe/confine.h"
#include "probe/inspector.h"
#include "probe/inspector_protocol.h"
#include "probe/packet.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* In the scratch folder, which is the working one; `root` stands for a container's. */
#define LIBRARY "root/lib/job.so"
#define BY_ID "root/usr/lib/debug/.build-id/01/23456789abcdef.debug"
#define FORGED_REPLY "forged-reply"

static char scratch[] = "/tmp/inspector-XXXXXX";
static struct inspector *inspector;
static struct inspected_file file;

static const char fixtures[] =
	"cat >job.c <<END\n"
	"long table[5] = { 1 }; static int secret = 7;\n"
	"static int hidden(int x) { return x + secret++; }\n"
	"int shown(int x) { return hidden(x) + EXTRA; }\n"
	"void stub(void) __asm__(\"_ZN2ns4axpyEPfi\"); void stub(void) { secret = 0; }\n"
	"static void *choose(void) { return shown; }\n"
	"int chosen(int) __attribute__((ifunc(\"choose\")));\n"
	"END\n"
	"build() { cc -g -shared -fPIC -Wl,-soname,libjob.so.1,-Ttext-segment=0x200000 job.c "
	"  -DEXTRA=$2 -Wl,--build-id=$3 -o $1.so && objcopy --only-keep-debug $1.so $1.debug && "
	"  cp $1.debug job.debug && objcopy -S --add-gnu-debuglink=job.debug $1.so $1.stripped; }\n"
	"build id 1 0x0123456789abcdef; build other-id 2 0x0123456789abcdee\n"
	"build crc 1 none; build other-crc 'x*x*x' none";

/* Returns the number, in hex, that the script prints first. */
static uint64_t shell(const char *script)
{
	char *command = alloc_printf("set -e; umask 022; %s", script);
	FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c): the test's own command */
	char line[256] = "";

	assert_non_null(output);
	fread(line, 1, sizeof(line) - 1, output);
	if (pclose(output) != 0)
		fail_msg("failed: %s", script);
	free(command);
	return strtoull(line, NULL, 16);
}

static void use(const char *real_path, const char *path)
{
	close(file.fd);
	file.fd = open(real_path, O_RDONLY | O_CLOEXEC);
	file.path = path;
	assert_return_code(file.fd, errno);
}

/* Makes a fresh root with `library` in it, and lets the script add to it. */
static void arrange(const char *library, const char *script)
{
	char *all = alloc_printf("rm -rf root; mkdir -p root/lib/.debug root/usr/lib/debug/lib "
				 "$(dirname " BY_ID "); cp %s " LIBRARY "; %s",
				 library, script);

	shell(all);
	free(all);
	close(file.root_fd);
	file.root_fd = open("root", O_PATH | O_CLOEXEC);
	use(LIBRARY, "/lib/job.so");
}

/* `warning` is a part of the one expected, or NULL. Returns the first match's offset. */
static uint64_t expect(const char *symbol, size_t matches, const char *warning)
{
	struct inspection result;
	uint64_t offset;

	inspector_find(inspector, &file, &(struct query){ symbol, false }, 1, &result);
	if (warning ? !result.warning || !strstr(result.warning, warning) : !!result.warning)
		fail_msg("expected '%s', got '%s'", warning ?: "", result.warning ?: "");
	if (result.warning)
		assert_non_null(strstr(result.warning, file.path));
	assert_int_equal(result.timed_out, warning && strstr(warning, "more than"));
	assert_int_equal(result.count, matches);
	offset = result.count ? result.matches[0].sites.entry_offset : 0;
	inspection_clear(&result);
	return offset;
}

static uint64_t by_nm(const char *symbol)
{
	char *command = alloc_printf("nm id.so | grep ' %s$'", symbol);
	uint64_t address = shell(command);

	free(command);
	return address;
}

static uint64_t offset_of(const char *symbol)
{
	return by_nm(symbol) - 0x200000;
}

static void expect_text(char *text, const char *wanted)
{
	assert_string_equal(text ?: "(none)", wanted);
	free(text);
}

TEST(answers_in_the_order_of_the_queries)
{
	const struct query queries[] = {
		{ "ns::axpy", false }, { "absent", false }, { "chosen", false }, { "hidden", true }
	};
	struct near_names near = { 0 };
	struct inspection result;

	arrange("id.so", "");
	inspector_find(inspector, &file, queries, ARRAY_SIZE(queries), &result);
	assert_int_equal(result.count, 2);
	assert_string_equal(result.soname, "libjob.so.1");
	assert_string_equal(result.matches[0].name, "ns::axpy");
	assert_int_equal(result.matches[0].sites.refusal, SITES_NOT_ASKED);
	assert_int_equal(result.matches[1].query, 3);
	assert_int_not_equal(result.matches[1].sites.refusal, SITES_NOT_ASKED);
	assert_true(result.indirect[2] && !result.indirect[1]);
	inspection_clear(&result);

	inspector_near(inspector, &file, "hiden", &near);
	assert_string_equal(near.names[0], "hidden");
	near_names_clear(&near);
}

TEST(debug_files_are_found_in_each_place)
{
	static const char *const cases[][2] = {
		{ "id.stripped", "cp id.debug " BY_ID },
		{ "id.stripped", "cp id.debug root/elsewhere; ln -s /elsewhere " BY_ID },
		{ "id.stripped", "cp id.debug root/lib/job.debug; mkfifo " BY_ID },
		{ "crc.stripped", "cp crc.debug root/lib/job.debug" },
		{ "crc.stripped", "cp crc.debug root/lib/.debug/job.debug" },
		{ "crc.stripped", "cp crc.debug root/usr/lib/debug/lib/job.debug" },
		{ "id.stripped", "objcopy -g id.debug mini; xz -f mini; "
				 "objcopy --add-section .gnu_debugdata=mini.xz " LIBRARY },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t offset;

		arrange(cases[i][0][0] == 'i' ? "id.so" : "crc.so", "");
		offset = expect("hidden", 1, NULL);
		arrange(cases[i][0], cases[i][1]);
		assert_int_equal(expect("hidden", 1, NULL), offset);
		expect("shown", 1, NULL);
	}
}

TEST(the_host_gives_only_what_all_may_read)
{
	char *path = alloc_printf("%s/host/job.so", scratch);

	arrange("crc.stripped", "mkdir host; cp crc.debug host/job.debug");
	file.path = path;
	expect("hidden", 1, NULL);
	shell("chmod 600 host/job.debug");
	expect("hidden", 0, "not readable by all");
	free(path);
}

TEST(a_bad_debug_file_costs_one_warning)
{
	static const char *const cases[][3] = {
		{ "id.stripped", "", NULL },
		{ "id.stripped", "rm -r root/usr; mkdir root/opt; ln -s opt root/usr", NULL },
		{ "id.stripped", "cp id.stripped root/lib/job.debug", NULL },
		{ "id.stripped", "mkfifo " BY_ID " root/lib/job.debug", "not a regular file" },
		{ "id.stripped", "mkdir " BY_ID, "not a regular file" },
		{ "id.stripped", "ln -s $PWD/id.debug " BY_ID, "out of the job's root" },
		{ "id.stripped", "ln -s ../../id.debug root/lib/job.debug",
		  "out of the job's root" },
		{ "id.stripped", "ln -s job.debug root/lib/job.debug", "broken" },
		{ "other-crc.stripped", "rmdir root/lib/.debug; ln -s $PWD root/lib/.debug",
		  "out of the job's root" },
		{ "id.stripped", "cp other-id.debug " BY_ID, "another build" },
		{ "id.stripped", "cp crc.debug " BY_ID, "another build" },
		{ "crc.stripped", "cp other-crc.debug root/lib/job.debug", "another build" },
		{ "id.stripped", "head -c 2000 id.debug >" BY_ID, "is corrupt" },
		{ "id.stripped", "touch " BY_ID, "is corrupt" },
		{ "id.stripped", "objcopy --add-section .gnu_debugdata=job.c " LIBRARY, NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		arrange(cases[i][0], cases[i][1]);
		expect("hidden", 0, cases[i][2]);
		expect("shown", 1, cases[i][2]);
	}
}

TEST(names_offsets_and_variables)
{
	uint64_t stub = offset_of("_ZN2ns4axpyEPfi"), hidden = offset_of("hidden");
	struct data_symbol data;

	arrange("id.stripped", "cp id.debug " BY_ID);
	expect_text(inspector_name_at(inspector, &file, stub), "ns::axpy(float*,int)");
	expect_text(inspector_name_at(inspector, &file, hidden + 5), "hidden");
	expect_text(inspector_name_at(inspector, &file, 0), "(none)");
	expect_text(inspector_name_at(inspector, &file, UINT64_MAX), "(none)");

	assert_true(inspector_data_symbol(inspector, &file, "table", &data));
	assert_int_equal(data.address, by_nm("table"));
	assert_int_equal(data.size, 5 * sizeof(long));
	assert_int_equal(data.load_address, 0x200000);
	assert_true(inspector_data_symbol(inspector, &file, "secret", &data));
	assert_false(inspector_data_symbol(inspector, &file, "shown", &data));

	/* More files than the child may keep open. */
	for (int i = 0; i < 40; i++) {
		arrange(i % 2 ? "id.so" : "id.stripped", "");
		expect_text(inspector_name_at(inspector, &file, hidden),
			    i % 2 ? "hidden" : "(none)");
	}

	expect_text(inspector_demangle(inspector, "_Z4gemmIfEvPT_"), "gemm<float>(float*)");
	expect_text(inspector_demangle(inspector, "_Z99"), "_Z99");
	expect_text(inspector_demangle(inspector, "triton_poi@0"), "triton_poi@0");
}

TEST(damage_never_leads_outside_the_file)
{
	const struct query queries[] = { { "shown", true }, { "hidden", true } };
	unsigned int seed = 1;

	arrange("job.c", "");
	expect("shown", 0, NULL);
	arrange("id.so", "truncate -s 5000 " LIBRARY);
	expect("shown", 0, "it is corrupt");

	arrange("id.stripped", "cp id.debug " BY_ID);
	for (int round = 0; round < 4000; round++) {
		int fd = open(round % 2 ? LIBRARY : BY_ID, O_RDWR);
		off_t size = lseek(fd, 0, SEEK_END), at = rand_r(&seed) % 2048;
		uint32_t kept, noise = rand_r(&seed);
		struct inspection result;

		/* The headers and tables are at the two ends. */
		at = round % 4 < 2 ? at : size - (off_t)sizeof(kept) - at;
		assert_int_equal(pread(fd, &kept, sizeof(kept), at), sizeof(kept));
		assert_int_equal(pwrite(fd, &noise, sizeof(noise), at), sizeof(noise));
		inspector_find(inspector, &file, queries, ARRAY_SIZE(queries), &result);
		if (result.warning && strstr(result.warning, "its parser"))
			fail_msg("round %d: %s", round, result.warning);
		inspection_clear(&result);
		assert_int_equal(pwrite(fd, &kept, sizeof(kept), at), sizeof(kept));
		close(fd);
	}
}

static void *truncate_repeatedly(void *stop)
{
	int fd = open(LIBRARY, O_RDWR);
	static char image[1 << 20];
	ssize_t size = read(fd, image, sizeof(image));

	while (!*(_Atomic bool *)stop && ftruncate(fd, 0) == 0 &&
	       pwrite(fd, image, size, 0) == size)
		sleep_ns(20000);
	close(fd);
	return NULL;
}

TEST(survives_a_file_that_shrinks_while_it_is_read)
{
	int64_t deadline = monotonic_ns() + 2 * NS_PER_S;
	_Atomic bool stop = false;
	pthread_t thread;

	arrange("id.so", "");
	pthread_create(&thread, NULL, truncate_repeatedly, &stop);
	while (!stop) {
		struct inspection result;

		inspector_find(inspector, &file, &(struct query){ "shown", true }, 1, &result);
		stop = (result.warning && strstr(result.warning, "cut short")) ||
		       monotonic_ns() > deadline;
		inspection_clear(&result);
	}
	pthread_join(thread, NULL);
	expect("shown", 1, NULL);
}

static pid_t signal_child(int signal)
{
	pid_t child = inspector_pid(inspector);
	siginfo_t info;

	assert_true(child > 0);
	kill(child, signal);
	assert_return_code(waitid(P_PID, child, &info, WEXITED | WSTOPPED | WNOWAIT), errno);
	return child;
}

static void *kill_soon(void *child)
{
	sleep_ns(200 * NS_PER_MS);
	kill(*(pid_t *)child, SIGKILL);
	return NULL;
}

TEST(a_killed_or_stopped_child_is_replaced)
{
	pthread_t thread;
	pid_t child;

	arrange("id.so", "");
	expect("shown", 1, NULL);
	signal_child(SIGKILL);
	expect("shown", 1, NULL);

	child = signal_child(SIGSTOP);
	pthread_create(&thread, NULL, kill_soon, &child);
	expect("shown", 0, "its parser");
	pthread_join(thread, NULL);
	expect("shown", 1, NULL);

	child = signal_child(SIGSTOP);
	inspector_set_time_limit(inspector, NS_PER_S / 10);
	expect("shown", 0, "more than 0.1 s");
	assert_int_equal(waitpid(child, NULL, WNOHANG), -1);
	inspector_set_time_limit(inspector, 10 * NS_PER_S);
	expect("shown", 1, NULL);
}

/* Stands in for a child that a file has taken over. */
static int send_forged_reply(int fd)
{
	struct packet request = { 0 };
	char bytes[256];
	ssize_t size = read(fd, bytes, sizeof(bytes));

	while (packet_receive(STDIN_FILENO, &request, NULL, PACKET_NO_DEADLINE) == 0)
		send(STDIN_FILENO, bytes, size, 0);
	_exit(0);
}

static void forge(const struct packet *reply, uint64_t size)
{
	FILE *output = fopen(FORGED_REPLY, "w");

	fwrite(&size, sizeof(size), 1, output);
	fwrite(reply->bytes, 1, reply->size, output);
	fclose(output);
	inspector_free(inspector);
	inspector = inspector_new();
}

TEST(replies_are_not_trusted)
{
	/* Entry, stack, repeats, misread, refusal, exit count, an exit's offset and kind, end of
	 * the matches. */
	static const uint64_t replies[][9] = {
		{ 64, 0, 0, 0, 0, 1, 64, 0, 0 },
		{ 1 << 30, 0, 0, 0, 0, 1, 64, 0, 0 },
		{ 64, 0, 0, 0, SITES_REFUSAL_COUNT, 1, 64, 0, 0 },
		{ 64, 0, 0, 0, 0, UINT64_MAX, 64, 0, 0 },
		{ 64, 0, 0, 0, 0, 0, 0, 0, 0 },
		{ 64, 0, 0, 0, 0, 1, 1 << 30, 0, 0 },
		{ 64, 0, 0, 0, 0, 1, 64, 99, 0 },
		{ 64, 0, 0, 0, 0, 1, 64, 0, 1 },
	};
	struct packet reply = { 0 };

	arrange("id.so", "");
	for (size_t i = 0; i < ARRAY_SIZE(replies); i++) {
		packet_put(&reply, REPLY_DONE);
		packet_put(&reply, false);
		packet_put_string(&reply, "soname");
		packet_put(&reply, false);
		packet_put(&reply, true);
		packet_put_string(&reply, "shown");
		for (size_t j = 0; j < ARRAY_SIZE(replies[i]); j++)
			packet_put(&reply, replies[i][j]);
		forge(&reply, reply.size);
		expect("shown", i == 0, i == 0 ? NULL : "senseless");
		packet_clear(&reply);
	}
	packet_put(&reply, REPLY_WANT_DEBUG);
	packet_put_string(&reply, "../../id");
	packet_put_string(&reply, "../id.debug");
	forge(&reply, reply.size);
	expect("shown", 0, "senseless");
	forge(&reply, UINT64_MAX);
	expect("shown", 0, "senseless");
	packet_clear(&reply);
}

static int stop_forging(void **state __attribute__((unused)))
{
	inspector_free(inspector);
	inspector = inspector_new();
	return unlink(FORGED_REPLY);
}

static void expect_of_child(const char *script)
{
	char *all = alloc_printf("cd /proc/%d; %s", inspector_pid(inspector), script);

	shell(all);
	free(all);
}

TEST(the_child_has_nothing_of_the_parent)
{
	int leak = dup(STDERR_FILENO);
	sigset_t blocked, before;

	sigfillset(&blocked);
	sigprocmask(SIG_BLOCK, &blocked, &before);
	inspector_free(inspector);
	inspector = inspector_new();
	free(inspector_demangle(inspector, "_Z1fv"));
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(leak);

	assert_int_equal(getpgid(inspector_pid(inspector)), inspector_pid(inspector));
	expect_of_child("test $(grep -cE '^(Cap(Inh|Prm|Eff|Amb)|SigBlk):.0+$' status) = 5");
	expect_of_child("grep -q '^NoNewPrivs:.1' status; grep -q '^Seccomp:.2' status");
	expect_of_child("grep -qE 'cpu time +120 +120' limits; grep -qE 'files +32 +32' limits");
	expect_of_child("test $(grep -cE '(file size|processes) +0 +0' limits) = 3");
#ifndef __SANITIZE_ADDRESS__
	expect_of_child("grep -qE 'data size +1073741824 +1073741824' limits");
#endif
	/* The kernel gives the entries of a process that is not dumpable to root. */
	expect_of_child("test $(stat -c %u environ) = 0");
	if (geteuid() != 0)
		return;
	expect_of_child("test $(grep -cE '^[UG]id:(.65534){4}$' status) = 2");
	expect_of_child("grep -qE '^Groups:\\s*$' status; grep -qE '^CapBnd:.0+$' status");
	expect_of_child("test \"$(echo $(ls fd))\" = '0 1 2'");
	expect_of_child("! grep -zqv ^LD_LIBRARY_PATH= environ");
}

TEST(the_child_ends_with_its_parent)
{
	int channel[2], status;
	pid_t parent, child;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	assert_return_code(pipe2(channel, O_CLOEXEC), errno);
	parent = fork();
	if (parent == 0) {
		inspector = inspector_new();
		free(inspector_demangle(inspector, "_Z1fv"));
		child = inspector_pid(inspector);
		_exit(write(channel[1], &child, sizeof(child)) < 0);
	}
	close(channel[1]);
	assert_int_equal(read(channel[0], &child, sizeof(child)), sizeof(child));
	close(channel[0]);
	assert_int_equal(waitpid(parent, NULL, 0), parent);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

TEST(a_confined_process_opens_nothing)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		_exit(!confine_self() || open("/", O_RDONLY) >= 0 ||
		      socket(AF_UNIX, SOCK_STREAM, 0) >= 0 || kill(getpid(), 0) == 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

/* Names of all lengths, so that the one pass is compared with the dynamic loader at each stride. */
TEST(many_queries_agree_with_the_loader)
{
	static const char *const names[] = { "pthread_mutex_lock",
					     "getaddrinfo",
					     "setrlimit",
					     "opendir",
					     "fclose",
					     "qsort",
					     "puts",
					     "abs" };
	struct query queries[ARRAY_SIZE(names)];
	Dl_info libc;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
	use(libc.dli_fname, libc.dli_fname);
	for (size_t count = 1; count <= ARRAY_SIZE(names); count++) {
		void *handle = dlopen(libc.dli_fname, RTLD_NOW);
		struct inspection result;
		size_t agreeing = 0;

		queries[count - 1] = (struct query){ names[count - 1], false };
		inspector_find(inspector, &file, queries, count, &result);
		for (size_t i = 0; i < result.count; i++) {
			const struct match *match = &result.matches[i];
			char *entry = dlsym(handle, names[match->query]);
			char *site = (char *)libc.dli_fbase + match->sites.entry_offset;

			agreeing |= (size_t)(site >= entry && site < entry + 64) << match->query;
		}
		assert_int_equal(agreeing, (1U << count) - 1);
		inspection_clear(&result);
		dlclose(handle);
	}
}

static int set_up(void **state __attribute__((unused)))
{
	if (!mkdtemp(scratch) || chdir(scratch) != 0)
		return -1;
	shell(fixtures);
	file = (struct inspected_file){ .fd = -1, .root_fd = -1 };
	inspector = inspector_new();
	return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
	char *command = alloc_printf("rm -rf %s", scratch);

	inspector_free(inspector);
	shell(command);
	free(command);
	return 0;
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(answers_in_the_order_of_the_queries),
		cmocka_unit_test(debug_files_are_found_in_each_place),
		cmocka_unit_test(the_host_gives_only_what_all_may_read),
		cmocka_unit_test(a_bad_debug_file_costs_one_warning),
		cmocka_unit_test(names_offsets_and_variables),
		cmocka_unit_test(damage_never_leads_outside_the_file),
		cmocka_unit_test(survives_a_file_that_shrinks_while_it_is_read),
		cmocka_unit_test(a_killed_or_stopped_child_is_replaced),
		cmocka_unit_test_teardown(replies_are_not_trusted, stop_forging),
		cmocka_unit_test(the_child_has_nothing_of_the_parent),
		cmocka_unit_test(the_child_ends_with_its_parent),
		cmocka_unit_test(a_confined_process_opens_nothing),
		cmocka_unit_test(many_queries_agree_with_the_loader),
	};

	if (argc > 1 && strcmp(argv[1], INSPECTOR_VERB) == 0) {
		int forged = open(FORGED_REPLY, O_RDONLY);

		return forged >= 0 ? send_forged_reply(forged) : inspector_main(argc - 1, argv + 1);
	}
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
