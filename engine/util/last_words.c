#include "util/last_words.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"

/* Replaced whole, so that a signal never finds it half made. */
static char *_Atomic words;

void last_words_add(const char *line)
{
    const char *before = words;
    free(atomic_exchange(&words, text_format("%s%s", before ? before : "", line)));
}

void last_words_forget(void)
{
    free(atomic_exchange(&words, NULL));
}

void last_words_say(int fd)
{
    const char *text = atomic_exchange(&words, NULL);
    if (text)
        (void)!write(fd, text, strlen(text));
}
