/* Shows top's pictures and messages from a thread, so that a stalled reader never holds the trace.
 */
#pragma once

#include "output/top/view.h"

struct top_display;

/*
 * Before other threads start. Plain text goes to `fd`; a screen is taken if it `may_draw` and
 * standard output allows. Prints the cause and returns NULL on failure.
 */
struct top_display *top_display_new(const struct top_view *view, int fd, bool may_draw);
void top_display_free(struct top_display *display);

/*
 * Starts showing, and takes over message(). The display asks for the end, at q or on a closed pipe,
 * by SIGTERM, which must be blocked. Prints the cause and returns false on failure.
 */
bool top_display_start(struct top_display *display);

/* Takes the picture. One that has not been shown yet is dropped. */
void top_display_offer(struct top_display *display, struct live_picture *picture);

/* A note that was not printed. Any thread may call this. */
void top_display_note(struct top_display *display, const char *text);

/*
 * Shows what is left, gives the terminal back and prints the messages that were held. Unless it
 * `is_patient`, it gives up on a stalled reader. Returns false if the output could not be written.
 */
bool top_display_stop(struct top_display *display, bool is_patient);
