#include "comm/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "util/error.h"
#include "util/memory.h"
#include "util/text.h"

static const struct cleanup_files *_Atomic unfinished;
static const char *_Atomic current_file;
static atomic_bool is_root, is_alone, is_held, is_pending;

/* False if another rank was first. */
static bool remove_cleanup_files(const struct cleanup_files *cleanup_files)
{
    if (unlink(cleanup_files->temp_file) != 0)
        return errno != ENOENT || is_alone;
    vec_each (other, &cleanup_files->others)
        unlink(*other);
    return true;
}

static void say(const char *subject, const char *message)
{
    static char line[sizeof(struct error)];
    char *end = stpcpy(line, "h5concat: error: ");
    end += text_escape(subject, end, sizeof line / 2);
    end = stpcpy(stpcpy(end, message), "\n");
    (void)!write(STDERR_FILENO, line, (size_t)(end - line));
}

/* Safe in a signal handler. `speaks` decides where there is no draft to decide by. */
static _Noreturn void leave(bool speaks, const char *subject, const char *message)
{
    static atomic_flag is_leaving = ATOMIC_FLAG_INIT;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    while (atomic_flag_test_and_set(&is_leaving))
        pause();

    const struct cleanup_files *cleanup_files = unfinished;
    if (cleanup_files ? remove_cleanup_files(cleanup_files) : speaks)
        say(subject, message);
    else
        sleep(1); /* a launcher kills all ranks once one has ended, even the one that clears up */
    _exit(EXIT_FAILURE);
}

static void on_request(int signal_number)
{
    /* Only if the main thread stands still can it not begin a step that must be taken whole. */
    if (gettid() != getpid()) {
        tgkill(getpid(), getpid(), signal_number);
        return;
    }
    is_pending = true;
    if (!is_held)
        leave(is_root, "", "interrupted; nothing is lost, so run the merge again");
}

static void on_crash(int signal_number)
{
    (void)signal_number;
    const char *file = current_file;
    if (file)
        leave(true, file, ": reading it crashed HDF5, so it is probably damaged; leave it out");
    leave(true, "", "internal fault; nothing is lost, but please report this");
}

static void on_exhaustion(void)
{
    const char *file = current_file;
    leave(true, file ? file : "",
          file ? ": out of memory while reading it; lower -b, or give the merge more memory"
               : "out of memory; lower -b, or give the merge more memory");
}

static void handle(int signal_number, void (*handler)(int), int flags)
{
    sigaction(signal_number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

void signals_start(bool leads, bool has_peers)
{
    static char crash_stack[64 * KIB];
    is_root = leads;
    is_alone = !has_peers;
    memory_on_exhaustion(on_exhaustion);

    /* These would kill us in mid-merge; ignored, they make a write fail instead. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);

    static const int requests[] = {SIGTERM, SIGINT, SIGHUP, SIGXCPU};
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct sigaction old;
        sigaction(requests[i], NULL, &old);
        if (requests[i] != SIGHUP || old.sa_handler != SIG_IGN) /* as nohup leaves it */
            handle(requests[i], on_request, SA_RESTART);
    }

#ifdef __SANITIZE_ADDRESS__
    (void)crash_stack, (void)on_crash; /* the sanitizer's report says more */
#else
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    sigaltstack(&(stack_t){.ss_sp = crash_stack, .ss_size = sizeof crash_stack}, NULL);
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        handle(crashes[i], on_crash, SA_ONSTACK);
#endif
}

void signals_set_cleanup_files(const struct cleanup_files *cleanup_files)
{
    unfinished = cleanup_files;
}

void signals_set_current_file(const char *label)
{
    current_file = label;
}

void signals_hold(bool hold)
{
    is_held = hold;
    if (!hold && is_pending)
        on_request(SIGTERM);
}
