#include "io/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/memory.h"

static const char *_Atomic leftovers[LEFTOVER_COUNT];
static const char *_Atomic suspect;
static atomic_bool is_speaker, is_held, is_pending;

static void remove_leftovers(void)
{
    for (int i = 0; i < LEFTOVER_COUNT; i++) {
        const char *path = leftovers[i];
        if (path)
            unlink(path);
    }
}

static _Noreturn void leave(const char *subject, const char *message)
{
    remove_leftovers();
    const char *const texts[] = {"h5concat: error: ", subject, message};
    struct iovec line[COUNT_OF(texts)];
    for (size_t i = 0; message && i < COUNT_OF(texts); i++)
        line[i] = (struct iovec){(char *)texts[i], strlen(texts[i])};
    if (message)
        (void)!writev(STDERR_FILENO, line, COUNT_OF(line));
    _exit(EXIT_FAILURE);
}

static void on_request(int signal_number)
{
    (void)signal_number;
    is_pending = true;
    if (!is_held)
        leave("", is_speaker ? "interrupted; nothing is lost, so run the merge again\n" : NULL);
}

static void on_crash(int signal_number)
{
    (void)signal_number;
    const char *file = suspect;
    if (file)
        leave(file, ": reading it crashed HDF5, so it is probably damaged; leave it out\n");
    leave("", "internal fault; nothing is lost, but please report this\n");
}

void interrupt_start(bool speaks)
{
    static char crash_stack[64 * KIB];
    is_speaker = speaks;
    memory_on_exhaustion(remove_leftovers);

    /* These would kill us in mid-merge; ignored, they make a write fail instead. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);

    static const int requests[] = {SIGTERM, SIGINT, SIGHUP, SIGXCPU};
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct sigaction old;
        sigaction(requests[i], NULL, &old);
        if (requests[i] != SIGHUP || old.sa_handler != SIG_IGN) /* as nohup leaves it */
            sigaction(requests[i],
                      &(struct sigaction){.sa_handler = on_request, .sa_flags = SA_RESTART}, NULL);
    }

#ifdef __SANITIZE_ADDRESS__
    (void)crash_stack, (void)on_crash; /* the sanitizer's report says more */
#else
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
    sigaltstack(&(stack_t){.ss_sp = crash_stack, .ss_size = sizeof crash_stack}, NULL);
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_ONSTACK},
                  NULL);
#endif
}

void interrupt_removes(enum leftover which, const char *path)
{
    leftovers[which] = path;
}

void interrupt_suspect(const char *label)
{
    suspect = label;
}

void interrupt_hold(bool hold)
{
    is_held = hold;
    if (!hold && is_pending)
        on_request(SIGTERM);
}
