/* Makes a call of an accelerator's runtime, and prints the row that a recording must have for it.
 */
#pragma once

#include <cstdio>
#include <string>

#include "../workload.h"

/* What the expectations below take every launch to have. */
#define GRID 2, 3, 4
#define BLOCK 5, 6, 7
#define SHAPE "\"grid\":[2,3,4],\"block\":[5,6,7],"

#define TO_DEVICE "host_to_device"
#define TO_HOST "device_to_host"
#define WITHIN "device_to_device"
#define UNKNOWN (-1)

inline std::string text(const char *field, const char *value)
{
	return value ? std::string("\"") + field + "\":\"" + value + "\"," : "";
}

inline std::string sized(long bytes)
{
	return bytes == UNKNOWN ? "" : "\"bytes\":" + std::to_string(bytes) + ",";
}

inline std::string on(const void *stream)
{
	char digits[24];

	snprintf(digits, sizeof(digits), "0x%lx", (unsigned long)stream);
	return text("stream", digits);
}

inline void expect(const char *kind, const char *api, const std::string &fields)
{
	printf("{%s%s\"kind\":\"%s\"}\n", text("api", api).c_str(), fields.c_str(), kind);
}

/* The headers rename a function to its variant by a macro, which is expanded on the way here. */
#define CALL(kind, fields, function, ...) \
	((void)function(__VA_ARGS__), expect(kind, #function, fields))

#define LAUNCH(name, ...) CALL("launch", text("name", name) + SHAPE + on(stream), __VA_ARGS__)
#define LAUNCH_GRAPH(...) CALL("launch", "\"graph\":true," + on(stream), __VA_ARGS__)
#define COPY(way, bytes, ...) CALL("copy", text("direction", way) + sized(bytes), __VA_ARGS__)
#define COPY_ON_STREAM(way, bytes, ...) \
	CALL("copy", text("direction", way) + sized(bytes) + on(stream), __VA_ARGS__)
#define ALLOCATE(bytes, ...) \
	CALL("device_memory", text("op", "allocate") + sized(bytes), __VA_ARGS__)
#define FREE(...) CALL("device_memory", text("op", "free"), __VA_ARGS__)
#define SYNC(...) CALL("sync", "", __VA_ARGS__)
#define SYNC_STREAM(...) CALL("sync", on(stream), __VA_ARGS__)
