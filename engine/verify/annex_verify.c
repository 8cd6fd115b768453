#include "verify/annex_verify.h"

bool verify_origins(const char *path, const char *name, const struct manifest *manifest,
                    struct error *error)
{
    return annex_check(path, &manifest->origins, -1, 0, error) ||
           fail(error,
                "%s: the record of its rows' origins cannot be read back: %s; check its storage",
                name, error->text);
}

bool verify_undo(const char *undo_path, const char *name, const struct manifest *manifest,
                 struct error *error)
{
    return annex_check(undo_path, &manifest->undo, -1, 0, error) ||
           fail(error, "%s.undo: %s, so the merge cannot be undone; restore a copy, or merge again",
                name, error->text);
}
