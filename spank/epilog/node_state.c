#include "spank/epilog/node_state.h"

#include <string.h>

#include "spank/common/job_files.h"
#include "spank/epilog/stage_out.h"
#include "util/fs.h"
#include "util/id_table.h"
#include "util/paths.h"

void member_describe_self(const struct job *job, const char *host, bool is_keeper,
                          struct buffer *letter)
{
    AUTO_BUFFER struct buffer outcome = {0};
    AUTO_BUFFER struct buffer encoded_names = {0};
    AUTO_STRINGS strings names = {0};
    if (is_keeper) {
        AUTO_FREE char *path = path_join(job->folder, FOLDER_OUTCOME);
        file_read(path, &outcome);
        stage_out_list(job, &names);
    }
    vec_each (name, &names)
        put_string(&encoded_names, *name);
    put_string(letter, host);
    put_u64(letter, (uint64_t)job->run);
    put_u64(letter, is_keeper);
    put_bytes(letter, buffer_bytes(&job->record));
    put_bytes(letter, buffer_bytes(&outcome));
    put_bytes(letter, buffer_bytes(&encoded_names));
}

void member_open(struct member *member)
{
    struct bytes rest = buffer_bytes(&member->letter);
    member->host = get_string(&rest);
    member->run = (int64_t)get_u64(&rest);
    member->is_keeper = get_u64(&rest);
    member->record = get_bytes(&rest);
    member->outcome = get_bytes(&rest);
    member->names = get_bytes(&rest);
}

void members_mark_those_behind(member_list *members)
{
    int64_t latest = 0;
    vec_each (member, members)
        latest = member->run > latest ? member->run : latest;
    vec_each (member, members) {
        member->is_behind = member->run < latest;
        if (member->is_behind)
            member->names.size = 0;
    }
}

bool members_have_files(const member_list *members)
{
    vec_each (member, members) {
        if (member->names.size)
            return true;
    }
    return false;
}

bool members_have_namesakes(const member_list *members)
{
    struct id_table names = {0};
    size_t count = 0;
    vec_each (member, members) {
        for (struct bytes rest = member->names; rest.size; count++) {
            struct bytes name = get_bytes(&rest);
            id_table_add(&names, name.data, name.size);
        }
    }
    bool found = names.keys.count < count;
    id_table_free(&names);
    return found;
}
