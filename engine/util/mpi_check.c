#include "util/mpi_check.h"

#include <string.h>

#include "util/text.h"

/* Under another MPI's mpiexec each rank takes itself for the only one, and prints the version. */
bool mpi_check_two_ranks(const char *engine, mpiexec_runner *run, const void *context)
{
    AUTO_FREE char *quoted = text_quote(engine);
    AUTO_FREE char *arguments = text_format("--oversubscribe -n 2 %s --version", quoted);
    AUTO_FREE char *output = run(context, arguments);
    const char *first = output ? strstr(output, PACKAGE_NAME " ") : NULL;
    return first && !strstr(first + 1, PACKAGE_NAME " ");
}
