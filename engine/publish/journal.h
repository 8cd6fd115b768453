/*
 * The commit protocol: gives a merge's temp files their final names, all or none, even if the merge
 * is killed on the way. One rank does it all, while it holds the lock.
 *
 * The temp files and their manifests are complete and synced beforehand. journal_commit then takes
 * these steps, and syncs so that a crash cannot reorder them:
 *
 *   1. Record   Write into the lock file the id of each new file, and a hash of the command line.
 *   2. Back up  Rename the files that are to be replaced to hidden names, the last first.
 *   3. Rename   Give the new files their names, in order. The last rename is the commit point.
 *   4. Finish   Mark the record as final, and delete the backups.
 *
 * The next merge to the same names calls journal_recover, which compares the files that stand with
 * the record. Before the commit point it undoes: it deletes the new files, the last first, and puts
 * the backups back. After that point it takes step 4. Both can be killed and repeated. No input is
 * removed before step 4 is done, and a final record is never undone.
 *
 * Backups keep old and new parts from standing together. Each manifest is renamed before its part,
 * since the manifest is what tells a file pattern that a part is no input.
 *
 * One file needs no backup: a single rename replaces the old file, so the name is never vacant and
 * there is never anything to undo. Its old manifest must stay as long as the old file does, so the
 * new one is left out of the record, and step 4 is to rename it and to sync both. An undo file
 * waits beside that manifest, and is renamed just before it.
 *
 * The record outlives the commit, until the last input is removed. A rerun would otherwise replace
 * a complete output with the inputs that happen to be left. By the hash, the same command knows to
 * go on removing them, and any other knows to check that none is gone.
 *
 * A merge may be killed under one release and rerun under another, so the text must not change:
 *
 *   one file   "INODE SIZE MODIFIED_NS HASH\n"
 *   parts      "HASH COUNT\n", COUNT times "INODE SIZE MODIFIED_NS \n", and from step 4 "final"
 *   splits     the same, with " NAMES" after COUNT, since the next merge may have other splits
 *
 * HASH is 16 hexadecimal digits, and the rest is decimal. COUNT is twice the number of parts. NAMES
 * is what output_names_relative gives, in hexadecimal.
 */
#pragma once

#include "publish/locked_file.h"

/* In every state but the first, the lock file must stay. */
enum journal_state {
    JOURNAL_EMPTY,           /* it holds nothing that a later merge needs */
    JOURNAL_UNSETTLED,       /* a step failed, and left work for the next journal_recover */
    JOURNAL_COMMITTED,       /* this command's output stands, and its inputs may be removed */
    JOURNAL_OTHER_COMMITTED, /* another command's stands, and some of its inputs may be gone */
};

struct journal {
    const char *output; /* with {part}, if it has parts */
    bool has_parts;
    const locked_file_list *files;
    uint64_t command_hash;
    int fd; /* of the lock file */
    enum journal_state state;
};

/* Finishes or undoes the commit that the lock file records, however many parts that had. */
bool journal_recover(struct journal *journal, struct error *error);

/* After a failure that leaves the journal empty, all names are as they were. */
bool journal_commit(struct journal *journal, struct error *error);
