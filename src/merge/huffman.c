#include "merge/huffman.h"

#include <string.h>

/* A leaf is its symbol's count above the symbol. */
enum { SYMBOL_BITS = 9, SYMBOL_MASK = (1 << SYMBOL_BITS) - 1 };

/* Shell's sort, since qsort would take as long as all the rest of a block. */
static void sort(uint32_t *leaves, size_t count)
{
    static const size_t gaps[] = {57, 23, 10, 4, 1};
    for (const size_t *gap = gaps; gap < gaps + sizeof gaps / sizeof *gaps; gap++) {
        for (size_t next = *gap; next < count; next++) {
            uint32_t leaf = leaves[next];
            size_t at = next;
            for (; at >= *gap && leaves[at - *gap] > leaf; at -= *gap)
                leaves[at] = leaves[at - *gap];
            leaves[at] = leaf;
        }
    }
}

/* The nodes are the sorted leaves and then their joins, which are born in order of weight too. So
 * the lightest is at the head of one or the other. The counts are taken `flattening` bits smaller.
 * The first leaf is the deepest. */
static void find_depths(const uint32_t *leaves, size_t count, unsigned flattening, uint16_t *depths)
{
    uint32_t weights[2 * HUFFMAN_MAX_SYMBOLS];
    uint16_t parents[2 * HUFFMAN_MAX_SYMBOLS];
    size_t root = 2 * count - 2;
    for (size_t leaf = 0; leaf < count; leaf++)
        weights[leaf] = (leaves[leaf] >> SYMBOL_BITS >> flattening) + (flattening > 0);
    for (size_t leaf = 0, join = count, node = count; node <= root; node++) {
        weights[node] = 0;
        for (int child = 0; child < 2; child++) {
            size_t lightest =
                leaf < count && (join == node || weights[leaf] <= weights[join]) ? leaf++ : join++;
            weights[node] += weights[lightest];
            parents[lightest] = (uint16_t)node;
        }
    }
    depths[root] = 0;
    for (size_t node = root; node-- > 0;)
        depths[node] = depths[parents[node]] + 1;
}

static uint16_t reversed(unsigned bits, unsigned length)
{
    bits = (bits & 0x5555) << 1 | (bits >> 1 & 0x5555);
    bits = (bits & 0x3333) << 2 | (bits >> 2 & 0x3333);
    bits = (bits & 0x0f0f) << 4 | (bits >> 4 & 0x0f0f);
    return (uint16_t)(__builtin_bswap16((uint16_t)bits) >> (16 - length));
}

/* Shorter codes come first, and those of one length in the order of their symbols. */
static void assign_bits(struct code *codes, size_t symbols, const unsigned *of_length)
{
    unsigned next[HUFFMAN_MAX_BITS + 1] = {0};
    for (unsigned length = 1; length < HUFFMAN_MAX_BITS; length++)
        next[length + 1] = (next[length] + of_length[length]) << 1;
    for (struct code *code = codes; code < codes + symbols; code++)
        if (code->length)
            code->bits = reversed(next[code->length]++, code->length);
}

void huffman_codes(const uint32_t *counts, size_t symbols, unsigned max_bits, struct code *codes)
{
    uint32_t leaves[HUFFMAN_MAX_SYMBOLS];
    size_t count = 0;
    for (uint32_t symbol = 0; symbol < symbols; symbol++)
        if (counts[symbol])
            leaves[count++] = counts[symbol] << SYMBOL_BITS | symbol;
    for (uint32_t symbol = 0; count < 2; symbol++)
        if (!counts[symbol])
            leaves[count++] = symbol;
    sort(leaves, count);

    uint16_t depths[2 * HUFFMAN_MAX_SYMBOLS];
    unsigned flattening = 0;
    do
        find_depths(leaves, count, flattening++, depths);
    while (depths[0] > max_bits);

    unsigned of_length[HUFFMAN_MAX_BITS + 1] = {0};
    memset(codes, 0, symbols * sizeof *codes);
    for (size_t leaf = 0; leaf < count; leaf++) {
        codes[leaves[leaf] & SYMBOL_MASK].length = depths[leaf];
        of_length[depths[leaf]]++;
    }
    assign_bits(codes, symbols, of_length);
}
