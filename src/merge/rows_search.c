#include "merge/rows_search.h"

static int64_t key_at(const struct rows_search *search, int64_t index)
{
    return row_value(rows_at(search->rows, index), search->key_offset);
}

int64_t rows_search_above(struct rows_search *search, int64_t key)
{
    int64_t first = search->first;
    int64_t end = search->rows ? search->rows->count : first;
    if (end == first)
        return end;
    int64_t low = search->near > first ? search->near : first;
    int64_t high = low + 1;
    for (int64_t step = 1; low > first && key_at(search, low) > key; step *= 2) {
        high = low;
        low = low - step > first ? low - step : first;
    }
    for (int64_t step = 1; high < end && key_at(search, high) <= key; step *= 2) {
        low = high;
        high = high + step < end ? high + step : end;
    }
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(key_at(search, middle) <= key ? &low : &high) = middle;
    }
    search->near = low;
    return low + (key_at(search, low) <= key);
}

int64_t rows_search(struct rows_search *search, int64_t key)
{
    int64_t last = rows_search_above(search, key) - 1;
    return last >= search->first && key_at(search, last) == key ? last : -1;
}
