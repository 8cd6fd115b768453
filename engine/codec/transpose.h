/*
 * The vector part of the byte shuffle. byte_shuffle.c includes it once for each instruction set,
 * with:
 *
 *   TRANSPOSE, TARGET     the name of the function to define, and its attribute
 *   VECTOR                a register, of one or more lanes of 16 bytes
 *   ZIP_LOW, ZIP_HIGH     interleave the bytes of half of each lane of two registers
 *   LOAD, STORE           move a register whose lanes lie `gap` bytes apart in memory
 *
 * Sixteen elements fill `width` lanes, where a byte's position has the bits (element, byte).
 * Interleaving the two halves rotates those bits left by one. Four times makes it (byte, element),
 * and log2(width) times brings it back. Elements of another size than 2, 4 and 8 are taken through
 * a window of 16 bytes at a time, which for a short one reaches into those after it.
 */

/* The window at byte `first`, of the elements from `done` on. */
static ALWAYS_INLINE TARGET void NAMED(TRANSPOSE, _block)(struct shuffling job, size_t done,
                                                          size_t first, size_t width)
{
    size_t step = width == LANE_BYTES ? job.size : LANE_BYTES, gap = LANE_BYTES * job.size;
    size_t in_elements = done * job.size + first, in_planes = first * job.count + done;
    int turns = __builtin_ctzl(job.to_planes ? LANE_BYTES : width);
    VECTOR now[LANE_BYTES], next[LANE_BYTES];
#pragma GCC unroll 16
    for (size_t i = 0; i < width; i++)
        now[i] = job.to_planes
                     ? LOAD(job.from + in_elements + i * step, gap)
                     : LOAD(job.from + in_planes + (i < job.size ? i : 0) * job.count, LANE_BYTES);
#pragma GCC unroll 4
    for (int turn = 0; turn < turns; turn++) {
#pragma GCC unroll 8
        for (size_t i = 0; i < width / 2; i++) {
            next[2 * i] = ZIP_LOW(now[i], now[i + width / 2]);
            next[2 * i + 1] = ZIP_HIGH(now[i], now[i + width / 2]);
        }
#pragma GCC unroll 16
        for (size_t i = 0; i < width; i++)
            now[i] = next[i];
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < width; i++) {
        if (!job.to_planes)
            STORE(job.to + in_elements + i * step, gap, now[i]);
        else if (i < job.size)
            STORE(job.to + in_planes + i * job.count, LANE_BYTES, now[i]);
    }
}

static ALWAYS_INLINE TARGET size_t NAMED(TRANSPOSE, _all)(struct shuffling job, size_t width)
{
    job.size = width == LANE_BYTES ? job.size : width;
    size_t done = 0, reach = job.size < width ? LANE_BYTES / job.size : 0;
    /* What one lane stores beyond its elements would spoil the next lane's. */
    if (reach && !job.to_planes && sizeof(VECTOR) > LANE_BYTES)
        return 0;
    for (; done + sizeof(VECTOR) + reach <= job.count; done += sizeof(VECTOR)) {
        for (size_t first = 0; first < job.size; first += width)
            NAMED(TRANSPOSE, _block)
        (job, done, first ? min_u64(first, job.size - width) : 0, width);
    }
    return done;
}

static ALWAYS_INLINE TARGET size_t NAMED(TRANSPOSE, _any_size)(struct shuffling job, bool to_planes)
{
    job.to_planes = to_planes;
    return job.size == 2   ? NAMED(TRANSPOSE, _all)(job, 2)
           : job.size == 4 ? NAMED(TRANSPOSE, _all)(job, 4)
           : job.size == 8 ? NAMED(TRANSPOSE, _all)(job, 8)
                           : NAMED(TRANSPOSE, _all)(job, LANE_BYTES);
}

/* Returns how many elements it has done. */
static TARGET size_t TRANSPOSE(struct shuffling job)
{
    return job.to_planes ? NAMED(TRANSPOSE, _any_size)(job, true)
                         : NAMED(TRANSPOSE, _any_size)(job, false);
}

#undef TRANSPOSE
#undef TARGET
#undef VECTOR
#undef ZIP_LOW
#undef ZIP_HIGH
#undef LOAD
#undef STORE
