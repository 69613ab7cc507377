/* Messages of numbers and strings, with at most one descriptor, over a stream socket. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PACKET_SIZE_LIMIT (32 << 20)
#define PACKET_STRING_LIMIT (64 << 10)
#define PACKET_NO_DEADLINE INT64_MAX

/* Start from zeroes. */
struct packet {
	char *bytes;
	size_t size, capacity, read;
	bool bad; /* a read failed; that one and all later ones gave 0 or "" */
};

void packet_clear(struct packet *packet);

void packet_put(struct packet *packet, uint64_t number);
/* Cuts the text at PACKET_STRING_LIMIT. NULL is sent as "". */
void packet_put_string(struct packet *packet, const char *text);
void packet_append(struct packet *packet, const struct packet *more);

uint64_t packet_get(struct packet *packet);
uint64_t packet_get_below(struct packet *packet, uint64_t limit);
/* The text lives in the packet. */
const char *packet_get_string(struct packet *packet);

/*
 * Both return 0, -ETIMEDOUT at `deadline` (of monotonic_ns()), -EMSGSIZE, or -EPIPE when the other
 * side is gone. -1 stands for no descriptor; a receiver whose `fd` is NULL accepts none.
 */
int packet_send(int socket, const struct packet *packet, int fd, int64_t deadline);
int packet_receive(int socket, struct packet *packet, int *fd, int64_t deadline);
