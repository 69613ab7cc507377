/*
 * Uses all of NVTX's marks and ranges with the library as its tool. With an argument, it makes its
 * handles and opens two ranges before the first gate.
 */
#include <cstdlib>
#include <nvtx3/nvToolsExt.h>

#include "../devices/stopwatch.h"

#define ROUNDS 5
#define THREADS 4
#define TURNS 50

static bool has_tool;
static nvtxDomainHandle_t solver, wide_domain;
static nvtxStringHandle_t registered, wide_registered;

static nvtxEventAttributes_t attributes(nvtxMessageType_t type, const void *message)
{
	nvtxEventAttributes_t event = {};

	event.version = NVTX_VERSION;
	event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
	event.messageType = type;
	event.message.ascii = (const char *)message;
	return event;
}

static void make_handles()
{
	solver = nvtxDomainCreateA("solver");
	wide_domain = nvtxDomainCreateW(L"größe");
	registered = nvtxDomainRegisterStringA(solver, "registered");
	wide_registered = nvtxDomainRegisterStringW(wide_domain, L"registered 波");
}

static void expect_many(const char *name, const char *domain, int calls, uint64_t at_most_ns)
{
	expect("range", nullptr,
	       text("name", name) + text("domain", domain) + "\"calls\":" + std::to_string(calls) +
		       ",\"within_ns\":[1," + std::to_string(at_most_ns) + "],");
}

static void rounds()
{
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

	for (int round = 0; round < ROUNDS; round++) {
		nvtxRangePushA("round");
		nvtxRangePop();
	}
	expect_many("round", nullptr, ROUNDS, clock_ns(CLOCK_MONOTONIC) - start_ns);
}

#define LEVEL(level, call) REQUIRE((call) == (level) || !has_tool)

static void nested()
{
	auto inner = attributes(NVTX_MESSAGE_TYPE_ASCII, "inner");
	auto by_handle = attributes(NVTX_MESSAGE_TYPE_REGISTERED, registered);
	stopwatch one, two, three, four;

	BEGIN(one, LEVEL(0, nvtxRangePushA("outer")));
	BEGIN(four, LEVEL(0, nvtxDomainRangePushEx(solver, &by_handle)));
	BEGIN(two, LEVEL(1, nvtxRangePushEx(&inner)));
	BEGIN(three, LEVEL(2, nvtxRangePushW(L"wide é 波 😀")));
	END(four, "registered", "solver", LEVEL(0, nvtxDomainRangePop(solver)));
	END(three, "wide é 波 😀", nullptr, LEVEL(2, nvtxRangePop()));
	END(two, "inner", nullptr, LEVEL(1, nvtxRangePop()));
	END(one, "outer", nullptr, LEVEL(0, nvtxRangePop()));
	REQUIRE(nvtxRangePop() < 0);
}

static void *end_range(void *id)
{
	nvtxRangeEnd(*(nvtxRangeId_t *)id);
	return nullptr;
}

static void overlapping()
{
	auto wide = attributes(NVTX_MESSAGE_TYPE_UNICODE, L"third");
	auto by_handle = attributes(NVTX_MESSAGE_TYPE_REGISTERED, wide_registered);
	nvtxRangeId_t ids[4];
	stopwatch watches[4];

	BEGIN(watches[0], ids[0] = nvtxRangeStartA("first"));
	BEGIN(watches[1], ids[1] = nvtxRangeStartW(L"second"));
	BEGIN(watches[2], ids[2] = nvtxRangeStartEx(&wide));
	BEGIN(watches[3], ids[3] = nvtxDomainRangeStartEx(wide_domain, &by_handle));
	END(watches[0], "first", nullptr, join_thread(start_thread(end_range, ids)));
	END(watches[2], "third", nullptr, nvtxRangeEnd(ids[2]));
	END(watches[1], "second", nullptr, nvtxRangeEnd(ids[1]));
	END(watches[3], "registered 波", "größe", nvtxDomainRangeEnd(wide_domain, ids[3]));
}

static void marks()
{
	auto moment = attributes(NVTX_MESSAGE_TYPE_ASCII, "moment");
	auto forged = attributes(NVTX_MESSAGE_TYPE_REGISTERED, (void *)8);

	nvtxMarkA("plain");
	nvtxMarkW(L"plain");
	nvtxMarkEx(&moment);
	nvtxDomainMarkEx(solver, &moment);
	nvtxDomainMarkEx((nvtxDomainHandle_t)8, &forged);
	nvtxMarkEx(nullptr);
	expect("mark", "nvtxMark", text("name", "plain") + "\"calls\":2,");
	expect("mark", "nvtxMark", text("name", "moment"));
	expect("mark", "nvtxMark", text("name", "moment") + text("domain", "solver"));
	expect("mark", "nvtxMark", "\"calls\":2,");
}

static void *take_turns(void *)
{
	for (int turn = 0; turn < TURNS; turn++) {
		nvtxDomainHandle_t domain = nvtxDomainCreateA("shared");
		auto event = attributes(NVTX_MESSAGE_TYPE_REGISTERED,
					nvtxDomainRegisterStringA(domain, "turn"));

		LEVEL(0, nvtxDomainRangePushEx(domain, &event));
		LEVEL(0, nvtxDomainRangePop(domain));
	}
	return nullptr;
}

static void in_threads()
{
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
	pthread_t threads[THREADS];

	for (pthread_t &thread : threads)
		thread = start_thread(take_turns, nullptr);
	for (pthread_t thread : threads)
		join_thread(thread);
	expect_many("turn", "shared", THREADS * TURNS,
		    THREADS * (clock_ns(CLOCK_MONOTONIC) - start_ns));
}

/* More handles than the library keeps leave the earlier ones as they were. */
static void exhaust()
{
	for (int i = 0; i < 1100; i++)
		nvtxDomainCreateA(std::to_string(i).c_str());
	for (int i = 0; i < 70000; i++)
		nvtxDomainRegisterStringA(solver, std::to_string(i).c_str());
	REQUIRE(!nvtxDomainRegisterStringA(solver, "one too many"));
	REQUIRE(nvtxDomainRegisterStringA(solver, "registered") == registered);
	REQUIRE(nvtxDomainCreateA("solver") == solver);
}

int main(int argc, char **)
{
	bool is_early = argc > 1;
	nvtxRangeId_t earlier = 0;

	has_tool = getenv("NVTX_INJECTION64_PATH");
	if (is_early) {
		make_handles();
		nvtxRangePushA("earlier");
		earlier = nvtxRangeStartA("earlier");
	}
	gate("ready");
	rounds();
	if (is_early) {
		LEVEL(0, nvtxRangePop());
		nvtxRangeEnd(earlier);
	} else {
		make_handles();
	}
	nested();
	overlapping();
	marks();
	in_threads();
	gate("done");
	if (is_early)
		exhaust();
}
