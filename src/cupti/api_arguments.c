#include "cupti/api_arguments.h"

#include "core/array.h"

#include <assert.h>
#include <string.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "short parameters fill the low bytes");

static bool place_of(const char *name, size_t length, uint16_t *offset)
{
    static const struct {
        const char *name;
        uint16_t offset;
    } places[] = {
#define A(name) {#name, offsetof(struct api_arguments, name)},
        API_ARGUMENTS(A)
#undef A
    };
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (strlen(places[i].name) == length && strncmp(places[i].name, name, length) == 0) {
            *offset = places[i].offset;
            return true;
        }
    }
    return false;
}

static void insert(struct api_layout *layout, struct api_parameter parameter)
{
    bool wide = !parameter.access && parameter.size == sizeof(int64_t);
    bool plain = wide || (!parameter.access && parameter.size == sizeof(uint32_t));
    size_t at = wide ? layout->wide : plain ? layout->plain : layout->count;
    memmove(&layout->parameters[at + 1], &layout->parameters[at],
            (layout->count - at) * sizeof parameter);
    layout->parameters[at] = parameter;
    layout->wide += wide;
    layout->plain += plain;
    layout->count++;
}

static bool add_word(const char *word, size_t *end, struct api_layout *layout)
{
    struct api_parameter parameter = {.size = sizeof(int64_t)};
    if (*word == '*' || *word == '&')
        parameter.access = *word++;
    size_t length = strcspn(word, ": ");
    if (word[length] == ':')
        parameter.size = (uint8_t)strtol(word + length + 1, NULL, 10);
    size_t alignment = parameter.access == '&' ? 1 : parameter.size;
    parameter.from = (uint16_t)((*end + alignment - 1) / alignment * alignment);
    *end = (size_t)parameter.from + parameter.size;
    if (*word == '_')
        return true;
    if (layout->count == API_MAX_PARAMETERS || !place_of(word, length, &parameter.to))
        return false;
    layout->has_stream |= parameter.to == offsetof(struct api_arguments, stream);
    insert(layout, parameter);
    return true;
}

bool api_layout_parse(const char *words, bool then_stream, struct api_layout *layout)
{
    *layout = (struct api_layout){0};
    size_t end = 0;
    for (; *(words += strspn(words, " ")); words += strcspn(words, " "))
        if (!add_word(words, &end, layout))
            return false;
    return !then_stream || add_word("stream", &end, layout);
}

int api_layout_place(const struct api_layout *layout, size_t argument)
{
    for (int i = 0; i < layout->count; i++)
        if (layout->parameters[i].to == argument)
            return layout->parameters[i].from;
    return -1;
}

static int64_t value_of(const struct api_parameter *parameter, const uint8_t *at, bool succeeded)
{
    int64_t value = 0;
    if (parameter->access == '&')
        return (int64_t)at;
    memcpy(&value, at, parameter->size);
    if (parameter->access != '*')
        return value;
    const void *written = (const void *)value;
    value = 0;
    if (succeeded && written)
        memcpy(&value, written, sizeof value);
    return value;
}

void api_arguments_read(const struct api_layout *layout, const void *parameters, int kind,
                        bool succeeded, struct api_arguments *arguments)
{
    static const struct api_arguments absent = {.device = -1,
                                                .width = -1,
                                                .height = 1,
                                                .depth = 1,
                                                .levels = 1,
                                                .element_bytes = 1,
                                                .count = 1};
    /* One by one, since the string instruction that would copy the whole is slow to start. */
#define A(name) arguments->name = absent.name;
    API_ARGUMENTS(A)
#undef A
    arguments->kind = kind;
    arguments->has_stream = layout->has_stream;
    arguments->succeeded = succeeded;
    if (!parameters)
        return;
    const uint8_t *from = parameters;
    uint8_t *to = (uint8_t *)arguments;
    const struct api_parameter *next = layout->parameters;
    const struct api_parameter *wide_end = next + layout->wide;
    const struct api_parameter *plain_end = next + layout->plain;
    for (; next < wide_end; next++)
        *(int64_t *)(to + next->to) = *(const int64_t *)(from + next->from);
    for (; next < plain_end; next++)
        *(int64_t *)(to + next->to) = *(const uint32_t *)(from + next->from);
    for (; next < layout->parameters + layout->count; next++)
        *(int64_t *)(to + next->to) = value_of(next, from + next->from, succeeded);
}

int64_t api_volume(const struct api_arguments *arguments, int64_t unit)
{
    const int64_t factors[] = {arguments->width, arguments->height, arguments->depth, unit};
    int64_t volume = 1;
    for (size_t i = 0; i < COUNT_OF(factors); i++)
        if (factors[i] < 0 || __builtin_mul_overflow(volume, factors[i], &volume))
            return -1;
    return volume;
}
