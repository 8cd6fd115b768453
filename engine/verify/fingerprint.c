#include "verify/fingerprint.h"

#include <fcntl.h>
#include <string.h>
#include <xxhash.h>

#include "util/arith.h"
#include "util/fs.h"

enum {
    SAMPLE_BYTES = 8 * KIB,
    SAMPLES = 32,
};

bool fingerprint_take(int fd, uint64_t size, uint64_t *fingerprint)
{
    size_t sampled = min_u64(size, (uint64_t)SAMPLES * SAMPLE_BYTES);
    size_t length = sampled == size ? sampled : SAMPLE_BYTES;
    AUTO_FREE unsigned char *bytes = xmalloc(sampled);
    for (uint64_t i = 0; i * length < sampled; i++) {
        if (!read_at(fd, bytes + i * length, length, (size - length) * i / (SAMPLES - 1)))
            return false;
    }
    *fingerprint = XXH3_64bits_withSeed(bytes, sampled, size);
    return true;
}

bool fingerprint_of_path(const char *path, uint64_t size, uint64_t *fingerprint)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd >= 0 && fingerprint_take(fd, size, fingerprint);
}

bool files_are_seen_to_differ(const char *a, const char *b, uint64_t size)
{
    AUTO_CLOSE int one = open(a, O_RDONLY | O_CLOEXEC), other = open(b, O_RDONLY | O_CLOEXEC);
    AUTO_FREE unsigned char *bytes = xmalloc(2 * MIB);
    for (uint64_t offset = 0; offset < size; offset += MIB) {
        size_t length = min_u64(MIB, size - offset);
        if (!read_at(one, bytes, length, offset) || !read_at(other, bytes + MIB, length, offset))
            return false;
        if (memcmp(bytes, bytes + MIB, length) != 0)
            return true;
    }
    return false;
}
