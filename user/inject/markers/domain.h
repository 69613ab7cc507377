/* The library hands a domain to the tracer as this many bytes: its name, padded with zeroes. */
#pragma once

#define DOMAIN_BYTES 64
