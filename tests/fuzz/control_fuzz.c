/* A request on the daemon's control socket. */
#include "control/request.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct request request, again;

	if (request_parse(&request, (const char *)data, size))
		return 0;

	char *bytes = request_format(&request, &size);

	REQUIRE(!request_parse(&again, bytes, size));
	REQUIRE(again.verb == request.verb && again.trace == request.trace &&
		again.argument_count == request.argument_count &&
		!strcmp(again.path, request.path));
	/* The daemon would run what follows "--" as root. */
	for (size_t i = 0; i < request.argument_count; i++)
		REQUIRE(strcmp(request.arguments[i], "--") != 0 &&
			!strcmp(request.arguments[i], again.arguments[i]));
	free(bytes);
	return 0;
}
