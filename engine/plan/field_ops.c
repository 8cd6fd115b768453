#include "plan/field_ops.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "hdf5/packed_values.h"
#include "hdf5/type_promote.h"

/* An index must stay exact in a float; a sum may round. */
static bool fits(const struct field_op *op, long double value)
{
    if (op->field.kind == NUMBER_REAL) {
        long double limit = op->field.size == 4 ? FLT_MAX : DBL_MAX;
        if (op->kind == RULE_OFFSET)
            limit = ldexpl(1, op->field.size == 4 ? FLT_MANT_DIG : DBL_MANT_DIG);
        return !isfinite(value) || fabsl(value) <= limit;
    }
    long double end = ldexpl(1, (int)(8 * op->field.size) - (op->field.kind == NUMBER_SIGNED));
    return value == floorl(value) && value < end &&
           value >= (op->field.kind == NUMBER_SIGNED ? -end : 0);
}

static bool store(const struct field_op *op, unsigned char *element, long double value,
                  struct error *error)
{
    if (!fits(op, value))
        return fail(error, "%s gives %.20Lg, which is beyond its %u-bit type; use another rule",
                    rule_kind_text(op->kind), value, 8 * op->field.size);
    numeric_field_store(&op->field, element, value);
    return true;
}

void field_ops_set(field_op_list *ops, struct field_op op)
{
    size_t kept = 0;
    vec_each (old, ops) {
        if (old->member != op.member || (op.column != EVERY_COLUMN && old->column != op.column))
            ops->at[kept++] = *old;
    }
    ops->count = kept;
    vec_append(ops, op);
}

static hid_t member_type(hid_t type, int member)
{
    return member == WHOLE_ELEMENT ? H5Tcopy(type) : H5Tget_member_type(type, (unsigned)member);
}

void field_ops_bind(field_op_list *ops, hid_t type)
{
    vec_each (op, ops) {
        AUTO_H5 hid_t own = member_type(type, op->member);
        size_t offset =
            op->member == WHOLE_ELEMENT ? 0 : H5Tget_member_offset(type, (unsigned)op->member);
        numeric_field_of(own, offset, &op->field);
        op->is_number = op->field.is_plain && H5Tget_class(own) != H5T_BITFIELD;
    }
}

bool field_op_computes(const struct field_op *op)
{
    return op->kind >= RULE_SUM && op->kind <= RULE_OFFSET;
}

bool field_op_may_widen(const struct field_op *op)
{
    return (op->kind == RULE_SUM || op->kind == RULE_OFFSET) && op->field.size < 8;
}

/* Whether element `index` of an array that holds `box` belongs to `op`. */
static bool op_covers(const field_op_list *ops, const struct field_op *op, const struct box *box,
                      uint64_t index)
{
    if (ops->count == 1 || box->rank == 0)
        return true;
    int last = box->rank - 1;
    int64_t column = (int64_t)(box->start[last] + index % box->count[last]);
    if (op->column != EVERY_COLUMN)
        return op->column == column;
    vec_each (other, ops) {
        if (other->member == op->member && other->column == column)
            return false;
    }
    return true;
}

void field_ops_survey(const field_op_list *ops, const struct box *box, const void *values,
                      size_t element_size, struct field_stats *stats)
{
    uint64_t count = box_volume(box);
    vec_each (op, ops) {
        struct field_stats *own = &stats[op - ops->at];
        for (uint64_t i = 0; field_op_may_widen(op) && i < count; i++) {
            double value = (double)numeric_field_load(&op->field, (const unsigned char *)values +
                                                                      i * element_size);
            if (isfinite(value) && op_covers(ops, op, box, i)) {
                own->least = fmin(own->least, value);
                own->most = fmax(own->most, value);
            }
        }
    }
}

void field_op_extend_range(const struct field_op *op, const struct field_stats *stats,
                           struct value_range *range)
{
    if (op->kind == RULE_SET) {
        *range = (struct value_range){.least = op->value, .most = op->value};
    } else if (field_op_may_widen(op) && op->kind == RULE_SUM) {
        range->least += stats->least;
        range->most += stats->most;
    } else if (field_op_may_widen(op)) {
        range->most = fmaxl(range->most, (long double)stats->most + stats->rows_before);
    }
}

static hid_t widen(struct field_op op, hid_t type, struct value_range range)
{
    if (!field_op_computes(&op) || (fits(&op, range.least) && fits(&op, range.most)))
        return H5Tcopy(type);
    if (op.field.kind == NUMBER_REAL || range.most != floorl(range.most))
        return H5Tcopy(H5T_NATIVE_DOUBLE);
    if (range.least < 0)
        op.field.kind = NUMBER_SIGNED;
    while (op.field.size < 8 && !(fits(&op, range.least) && fits(&op, range.most)))
        op.field.size *= 2;
    AUTO_H5 hid_t wider =
        H5Tcopy(op.field.kind == NUMBER_SIGNED ? H5T_NATIVE_INT8 : H5T_NATIVE_UINT8);
    H5Tset_precision(wider, 8 * (size_t)op.field.size);
    hid_t common = type_common(type, wider);
    return common < 0 ? H5Tcopy(type) : common;
}

/* The type for the ops of one member. */
static hid_t widen_member(const field_op_list *ops, hid_t type, int member,
                          const struct value_range *ranges)
{
    AUTO_H5 hid_t own = member_type(type, member);
    hid_t widest = H5Tcopy(own);
    vec_each (op, ops) {
        if (op->member != member)
            continue;
        AUTO_H5 hid_t wider = widen(*op, own, ranges[op - ops->at]);
        hid_t common = type_common(widest, wider);
        if (common >= 0) {
            h5_release(&widest);
            widest = common;
        }
    }
    return widest;
}

hid_t field_ops_widen(const field_op_list *ops, hid_t type, const struct value_range *ranges)
{
    if (H5Tget_class(type) != H5T_COMPOUND)
        return widen_member(ops, type, WHOLE_ELEMENT, ranges);
    int count = H5Tget_nmembers(type);
    AUTO_FREE hid_t *members = xcalloc((size_t)count, sizeof *members);
    for (int member = 0; member < count; member++)
        members[member] = widen_member(ops, type, member, ranges);
    AUTO_H5 hid_t widened = type_with_members(type, members);
    for (int member = 0; member < count; member++)
        h5_release(&members[member]);
    return type_common(type, widened); /* which keeps the layout if nothing grew */
}

bool field_ops_apply(const field_op_list *ops, const struct box *box, void *values,
                     size_t element_size, const struct field_stats *stats, struct error *error)
{
    uint64_t count = box_volume(box);
    vec_each (op, ops) {
        const struct field_stats *own = &stats[op - ops->at];
        if (op->kind != RULE_SET && (op->kind != RULE_OFFSET || own->rows_before == 0))
            continue;
        for (uint64_t i = 0; i < count; i++) {
            if (!op_covers(ops, op, box, i))
                continue;
            unsigned char *element = (unsigned char *)values + i * element_size;
            long double value = op->value;
            if (op->kind == RULE_OFFSET) {
                /* A negative index means "none", and must go on meaning that. */
                value = numeric_field_load(&op->field, element);
                if (value < 0 || (op->is_key && value >= own->rows))
                    continue;
                value += own->rows_before;
            }
            if (!store(op, element, value, error))
                return false;
        }
    }
    return true;
}

bool field_ops_apply_packed(const field_op_list *ops, const struct box *box, struct buffer *packed,
                            struct bytes type, const struct field_stats *stats, struct error *error)
{
    if (!ops->count)
        return true;
    AUTO_H5 hid_t decoded = type_decode(type);
    size_t size = H5Tget_size(decoded);
    if (!type_has_pointers(decoded))
        return field_ops_apply(ops, box, packed->data, size, stats, error);
    AUTO_FREE unsigned char *values = xcalloc(box_volume(box), size);
    packed_copy_own_bytes(decoded, box_volume(box), packed, values, false);
    if (!field_ops_apply(ops, box, values, size, stats, error))
        return false;
    packed_copy_own_bytes(decoded, box_volume(box), packed, values, true);
    return true;
}

void field_ops_unshift(const field_op_list *ops, const uint64_t *amounts, const struct box *box,
                       void *values, size_t element_size)
{
    uint64_t count = box_volume(box);
    vec_each (op, ops) {
        uint64_t amount = amounts[op - ops->at];
        for (uint64_t i = 0; amount && op->is_number && i < count; i++) {
            unsigned char *element = (unsigned char *)values + i * element_size;
            long double value = numeric_field_load(&op->field, element);
            if (value >= amount && op_covers(ops, op, box, i))
                numeric_field_store(&op->field, element, value - amount);
        }
    }
}

/* Under offset's by=, all inputs but an element's owner bring zero. */
static bool adds_up(const struct field_op *op)
{
    return op->kind == RULE_SUM || op->kind == RULE_OFFSET;
}

/* NaN wins, as in NumPy. */
static bool replaces(const struct field_op *op, const unsigned char *element,
                     const unsigned char *so_far)
{
    long double value = numeric_field_load(&op->field, element),
                old = numeric_field_load(&op->field, so_far);
    return isnan(value) || (op->kind == RULE_MIN ? value < old : value > old);
}

bool reduction_add(struct reduction *reduction, const field_op_list *ops, const struct box *box,
                   const void *values, size_t element_size, struct error *error)
{
    uint64_t count = box_volume(box);
    size_t totals_size = count * ops->count * sizeof(long double);
    if (reduction->inputs++ == 0) {
        memcpy(buffer_resize(&reduction->result, count * element_size), values,
               count * element_size);
        memset(buffer_resize(&reduction->totals, totals_size), 0, totals_size);
    }
    long double *total = (long double *)reduction->totals.data;
    vec_each (op, ops) {
        for (uint64_t i = 0; i < count; i++, total++) {
            const unsigned char *element = (const unsigned char *)values + i * element_size;
            unsigned char *so_far = reduction->result.data + i * element_size;
            if (!op_covers(ops, op, box, i))
                continue;
            if (adds_up(op)) {
                *total += numeric_field_load(&op->field, element);
            } else if (op->kind == RULE_MIN || op->kind == RULE_MAX) {
                if (replaces(op, element, so_far))
                    memcpy(so_far + op->field.offset, element + op->field.offset, op->field.size);
            } else if (op->kind == RULE_SAME &&
                       memcmp(so_far + op->field.offset, element + op->field.offset,
                              op->field.size) != 0) {
                return fail(error, "a column that must be the same differs from the first input's; "
                                   "give that column a rule such as first or sum");
            }
        }
    }
    return true;
}

bool reduction_finish(struct reduction *reduction, const field_op_list *ops, const struct box *box,
                      size_t element_size, struct error *error)
{
    uint64_t count = box_volume(box);
    const long double *total = (const long double *)reduction->totals.data;
    reduction->inputs = 0;
    vec_each (op, ops) {
        for (uint64_t i = 0; i < count; i++, total++) {
            if (adds_up(op) && op_covers(ops, op, box, i) &&
                !store(op, reduction->result.data + i * element_size, *total, error))
                return false;
        }
    }
    return true;
}

void reduction_free(struct reduction *reduction)
{
    buffer_free(&reduction->result);
    buffer_free(&reduction->totals);
}
