/* Sets NVTX's marks and ranges. Handles and ids are real only where a tool is loaded. */
#include <cstdlib>
#include <nvtx3/nvToolsExt.h>

#include "stopwatch.h"

static nvtxEventAttributes_t attributes(const char *text, nvtxStringHandle_t string = nullptr)
{
	nvtxEventAttributes_t event = {};

	event.version = NVTX_VERSION;
	event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
	event.messageType = text ? NVTX_MESSAGE_TYPE_ASCII : NVTX_MESSAGE_TYPE_REGISTERED;
	if (text)
		event.message.ascii = text;
	else
		event.message.registered = string;
	return event;
}

static void without_domains(bool has_tool)
{
	auto inner = attributes("inner"), moment = attributes("moment");
	stopwatch one, two, three;
	nvtxRangeId_t first, second;

	BEGIN(one, nvtxRangePushA("outer"));
	BEGIN(two, nvtxRangePushEx(&inner));
	BEGIN(three, nvtxRangePushW(L"wide"));
	END(three, nullptr, nullptr, nvtxRangePop());
	END(two, "inner", nullptr, nvtxRangePop());
	END(one, "outer", nullptr, nvtxRangePop());
	MARK("plain", nullptr, nvtxMarkA, "plain");
	MARK("moment", nullptr, nvtxMarkEx, &moment);

	BEGIN(one, first = nvtxRangeStartA("alone"));
	END(one, "alone", nullptr, nvtxRangeEnd(first));
	BEGIN(one, first = nvtxRangeStartA("first"));
	BEGIN(two, second = nvtxRangeStartA("second"));
	REQUIRE((first != second) == has_tool);
	if (has_tool) {
		END(one, "first", nullptr, nvtxRangeEnd(first));
		END(two, "second", nullptr, nvtxRangeEnd(second));
		return;
	}
	nvtxRangeEnd(first);
	nvtxRangeEnd(second);
	expect("range", nullptr, text("name", "first"));
	expect("range", nullptr, text("name", "second"));
}

static void with_domains(bool has_tool)
{
	nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
	auto registered = attributes(nullptr, nvtxDomainRegisterStringA(domain, "registered"));
	auto sweep = attributes("sweep");
	const char *named = has_tool ? "solver" : nullptr;
	stopwatch one, two;
	nvtxRangeId_t id;

	MARK(has_tool ? "registered" : nullptr, named, nvtxDomainMarkEx, domain, &registered);
	BEGIN(one, id = nvtxDomainRangeStartEx(domain, &sweep));
	END(one, "sweep", named, nvtxDomainRangeEnd(domain, id));
	if (!has_tool)
		return;
	BEGIN(one, nvtxDomainRangePushEx(domain, &registered));
	BEGIN(two, nvtxRangePushA("crossing"));
	END(one, "registered", named, nvtxDomainRangePop(domain));
	END(two, "crossing", nullptr, nvtxRangePop());
}

int main()
{
	bool has_tool = getenv("NVTX_INJECTION64_PATH");

	gate("ready");
	without_domains(has_tool);
	with_domains(has_tool);
	gate("done");
}
