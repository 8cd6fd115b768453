#include "comm/signals.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "util/log.h"
#include "util/memory.h"
#include "util/mpi_library.h"

static const struct cleanup_files *_Atomic files_to_remove;
static const char *_Atomic current_file;
static pthread_t main_thread;
static int hydra_socket = -1;
static atomic_bool is_root, is_alone, is_held, is_pending;

/* False if another rank was first. */
static bool remove_cleanup_files(const struct cleanup_files *cleanup_files)
{
    if (unlink(cleanup_files->temp_file) != 0)
        return errno != ENOENT || is_alone;
    vec_each (other, &cleanup_files->others)
        unlink(*other);
    if (cleanup_files->folder)
        rmdir(cleanup_files->folder);
    return true;
}

/*
 * Once Hydra has passed a signal on, it may ignore the ranks' statuses and end with 0. This is what
 * MPI_Abort, which no handler may call, would tell it.
 */
static void abort_under_hydra(void)
{
    static const char line[] = "cmd=abort exitcode=1\n";
    poll(NULL, 0, 200); /* for our message to reach it first */
    if (write(hydra_socket, line, sizeof line - 1) > 0)
        sleep(1);
}

/*
 * Safe in a signal handler. The rank that removes the temp file prints the message; while there is
 * no such file, `prints` decides.
 */
static _Noreturn void exit_with_error(bool prints, enum error_code code, const char *subject,
                                      const char *message)
{
    static atomic_flag is_exiting = ATOMIC_FLAG_INIT;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    while (atomic_flag_test_and_set(&is_exiting))
        pause();

    log_last_words();
    const struct cleanup_files *cleanup_files = files_to_remove;
    if (cleanup_files)
        prints = remove_cleanup_files(cleanup_files);
    if (prints)
        log_fatal(code, subject, message);
    else
        sleep(1); /* a launcher kills all ranks once one has ended, even the one that cleans up */
    if (is_pending && hydra_socket >= 0)
        abort_under_hydra();
    _exit(EXIT_FAILURE);
}

static void on_stop_request(int signal_number)
{
    /* The main thread must handle it, or it could call signals_hold while another thread exits. */
    if (!pthread_equal(pthread_self(), main_thread)) {
        pthread_kill(main_thread, signal_number);
        return;
    }
    is_pending = true;
    if (!is_held)
        exit_with_error(is_root, ERROR_INTERRUPTED, "",
                        "interrupted; nothing is lost, so run it again");
}

static void on_crash(int signal_number)
{
    (void)signal_number;
    const char *file = current_file;
    if (file)
        exit_with_error(true, ERROR_DAMAGED_INPUT, file,
                        ": reading it crashed HDF5, so it is probably damaged; leave it out");
    exit_with_error(true, ERROR_INTERNAL_FAULT, "",
                    "internal fault; nothing is lost, but please report this");
}

static void on_exhaustion(void)
{
    const char *file = current_file;
    exit_with_error(
        true, ERROR_OTHER, file ? file : "",
        file ? ": out of memory while reading it; lower -b, or give the merge more memory"
             : "out of memory; lower -b, or give the merge more memory");
}

static void handle(int signal_number, void (*handler)(int), int flags)
{
    sigaction(signal_number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

void signals_start(bool is_root_rank, bool has_peers)
{
    static char crash_stack[64 * KIB];
    main_thread = pthread_self();
    is_root = is_root_rank;
    is_alone = !has_peers;
    hydra_socket = mpi_library_hydra_socket();
    memory_on_exhaustion(on_exhaustion);

    /* These would kill us in mid-merge; ignored, they make a write fail instead. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);

    static const int stop_requests[] = {SIGTERM, SIGINT, SIGHUP, SIGXCPU};
    for (size_t i = 0; i < COUNT_OF(stop_requests); i++) {
        struct sigaction old;
        sigaction(stop_requests[i], NULL, &old);
        if (stop_requests[i] != SIGHUP || old.sa_handler != SIG_IGN) /* as nohup leaves it */
            handle(stop_requests[i], on_stop_request, SA_RESTART);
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
    files_to_remove = cleanup_files;
}

void signals_set_current_file(const char *label)
{
    current_file = label;
}

void signals_hold(bool hold)
{
    is_held = hold;
    if (!hold && is_pending)
        on_stop_request(SIGTERM);
}
