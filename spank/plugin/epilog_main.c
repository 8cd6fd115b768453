/* For Epilog= in slurm.conf, where PrologFlags=RunInJob keeps the plugin's epilog from running. */
#include <syslog.h>

#include "spank/plugin/prolog_epilog.h"
#include "util/log.h"

int main(int argc, char **argv)
{
    struct error error;
    if (!prolog_epilog_end_job(EPILOG_SCRIPT, argc - 1, argv + 1, &error)) {
        log_error("%s", error.text);
        openlog("h5concat", 0, LOG_DAEMON);
        syslog(LOG_ERR, "%s", error.text);
    }
    return EXIT_SUCCESS; /* anything else drains the node */
}
