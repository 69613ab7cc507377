/* The values of options: counts, sizes, durations, times, lists, addresses and file names. */
#include "cmd/listen_address.h"
#include "cmd/output_name.h"
#include "cmd/quantities.h"
#include "cmd/start_time.h"
#include "fuzz.h"
#include "model/number_list.h"
#include "model/text.h"
#include "model/timestamp.h"

#define NOW_NS 1767323045000000000

static void check_times(const char *text)
{
	char again[TIMESTAMP_SIZE];
	int64_t ns, same_ns;

	if (parse_duration(text, &ns))
		REQUIRE(ns >= 0);
	if (start_time_parse(text, NOW_NS, &ns))
		free(start_time_describe(ns, NOW_NS));
	if (timestamp_parse(text, &ns)) {
		timestamp_format(again, ns);
		/* An offset can lead out of the years that are read. */
		REQUIRE(!timestamp_parse(again, &same_ns) || same_ns == ns);
	}
}

static void check_list(const char *text)
{
	uint64_t mask[4] = { 0 }, same[ARRAY_SIZE(mask)] = { 0 };

	number_list_to_mask(text, mask, ARRAY_SIZE(mask));

	char *again = number_list_from_mask(mask, ARRAY_SIZE(mask));

	number_list_to_mask(again, same, ARRAY_SIZE(same));
	REQUIRE(!memcmp(mask, same, sizeof(mask)));
	free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size), *safe = text_for_terminal(text);
	struct listen_address address;
	uint64_t count, bytes;

	if (parse_size(text, &bytes) && parse_count(text, &count))
		REQUIRE(bytes == count);
	check_times(text);
	check_list(text);
	if (listen_address_parse(&address, text))
		free(listen_address_text(&address));
	free(output_name(text, "host", NOW_NS));
	for (const char *at = safe; *at; at++)
		REQUIRE((uint8_t)*at >= ' ');
	free(safe);
	free(text);
	return 0;
}
