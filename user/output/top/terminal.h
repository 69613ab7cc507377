/* top's screen on standard output, through ncurses. Any of this may block on a stalled terminal. */
#pragma once

#include "output/top/frame.h"

struct terminal;

/*
 * Returns NULL where plain text has to do, with a message if that is a surprise. Call it before
 * other threads start: it sets the locale, and blocks SIGWINCH, SIGTSTP and SIGCONT, which are the
 * caller's to read. The terminal is left as it is until terminal_enter().
 */
struct terminal *terminal_new(void);
void terminal_free(struct terminal *terminal);

/* Takes the screen unless stepscope is in the background, and returns whether it has it. */
bool terminal_enter(struct terminal *terminal);
void terminal_leave(struct terminal *terminal);

/* Leaves, and stops the program as Ctrl-Z does. */
void terminal_suspend(struct terminal *terminal);

/* The rest needs the screen. This sets the frame's width and height. */
void terminal_measure(struct terminal *terminal, struct top_frame *frame);
void terminal_draw(struct terminal *terminal, const struct top_frame *frame);

/* Where keys arrive; negative if nowhere. */
int terminal_key_fd(const struct terminal *terminal);
/* A character or a top_key. */
int terminal_key(struct terminal *terminal);

/* The next drawing assumes nothing about what the screen holds. */
void terminal_repaint(struct terminal *terminal);
