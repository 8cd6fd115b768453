/* The files that a node finds for the inputs' names, and which of them other nodes see too. */
#ifndef H5CONCAT_IO_SIGHTINGS_H
#define H5CONCAT_IO_SIGHTINGS_H

#include "util/buffer.h"
#include "util/memory.h"

struct sighting {
    struct sighting_facts {
        uint64_t name;       /* which of the names or patterns found it */
        uint64_t rank;       /* or NO_RANK */
        uint64_t node;       /* the first that sees it */
        uint64_t node_count; /* how many do */
        uint64_t disk;       /* tells file systems of one machine apart; 0 for a network's */
        uint64_t inode, size, modified_ns;
        uint64_t head;    /* a hash of its first bytes */
        uint64_t failure; /* the errno of opening it */
    } facts;
    char *path, *absolute_path;
    char *output;
    char *family; /* the pattern that it fits, if that was guessed */
};
typedef VEC(struct sighting) sighting_list;

struct search {
    const char *output;
    const char *folder;    /* of relative names, or NULL */
    uint64_t not_before_s; /* older files do not count */
    bool is_literal;       /* names are never patterns */
};

/* Each looks on this node alone. */
void sightings_of_name(sighting_list *list, const struct search *search, const char *name,
                       uint64_t index);
void sightings_of_all(sighting_list *list,
                      const struct search *search); /* the numbered HDF5 files */

/* Collective: all get all nodes' sightings, with one for each file. */
void sightings_share(sighting_list *list);

/* Whether two sightings are of one file, under whatever names. */
bool sightings_coincide(const struct sighting *a, const struct sighting *b);

void sightings_free(sighting_list *list);
#define AUTO_SIGHTINGS __attribute__((cleanup(sightings_free)))

#endif
