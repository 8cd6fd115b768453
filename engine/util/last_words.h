/*
 * Lines that are held back for now, but must be said if the process ends first: an output may be
 * published by then, and its inputs gone.
 */
#pragma once

/* For the main thread. A line has its own end. */
void last_words_add(const char *line);
void last_words_forget(void);

/* Safe in a signal handler. */
void last_words_say(int fd);
