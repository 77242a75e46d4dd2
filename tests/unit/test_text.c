#include "unit.h"

#include "core/dictionary.h"
#include "core/text.h"
#include "stack/demangle.h"

static void assert_cleaned(const char *text, size_t size, enum text_use use, const char *expected)
{
    struct bytes out = {0};
    assert_true(text_append_clean(&out, text, size, use));
    assert_string_equal(out.at, expected);
    assert_int_equal(out.count, strlen(expected));
    ARRAY_FREE(&out);
}

#define CLEANS(text, use, expected) assert_cleaned(text, sizeof(text) - 1, use, expected)

TEST(what_is_not_utf8_is_escaped)
{
    CLEANS("a\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80\n", TEXT_FOR_TRACE,
           "a\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80\n");
    CLEANS("\xff\0\xc3", TEXT_FOR_TRACE, "\\xff\\x00\\xc3");
    CLEANS("\xc0\xaf", TEXT_FOR_TRACE, "\\xc0\\xaf");                   /* overlong */
    CLEANS("\xed\xa0\x80", TEXT_FOR_TRACE, "\\xed\\xa0\\x80");          /* a surrogate */
    CLEANS("\xf4\x90\x80\x80", TEXT_FOR_TRACE, "\\xf4\\x90\\x80\\x80"); /* past U+10FFFF */
    CLEANS("", TEXT_FOR_TRACE, "");
}

TEST(a_terminal_gets_no_control_characters)
{
    CLEANS("\x1b[2J\n\xc2\x9b\xc3\xa9", TEXT_FOR_TERMINAL, "\\x1b[2J\\x0a\\xc2\\x9b\xc3\xa9");
}

TEST(a_shell_word_is_quoted_only_if_it_must_be)
{
    static const char *const cases[][2] = {
        {"/a/b-1.h5", "/a/b-1.h5"}, {"", "''"}, {"it's $x", "'it'\\''s $x'"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bytes out = {0};
        assert_true(text_append_quoted(&out, cases[i][0]));
        assert_string_equal(out.at, cases[i][1]);
        ARRAY_FREE(&out);
    }
}

TEST(only_mangled_names_are_demangled)
{
    char *name = demangle("_ZN6shapes5tiledIfLi64EEEvPT_");
    assert_string_equal(name, "void shapes::tiled<float, 64>(float*)");
    free(name);
    assert_null(demangle("f"));
    assert_null(demangle("_Z"));
}

TEST(a_dictionary_numbers_keys_in_order_of_arrival)
{
    struct dictionary keys = {0};
    assert_int_equal(dictionary_find(&keys, "", 0), -1);
    for (int round = 0; round < 2; round++)
        for (int32_t i = 0; i < 50000; i++)
            assert_int_equal(dictionary_add(&keys, (int32_t[]){i, 0}, 4 + (size_t)i % 5), i);
    assert_int_equal(dictionary_add(&keys, "", 0), 50000);
    assert_int_equal(dictionary_find(&keys, (int32_t[]){777, 0}, 6), 777);
    assert_int_equal(dictionary_find(&keys, (int32_t[]){777, 0}, 7), -1);
    assert_int_equal(*(const int32_t *)dictionary_key(&keys, 4321), 4321);
    dictionary_free(&keys);
}

RUN(CASE(what_is_not_utf8_is_escaped), CASE(a_terminal_gets_no_control_characters),
    CASE(a_shell_word_is_quoted_only_if_it_must_be), CASE(only_mangled_names_are_demangled),
    CASE(a_dictionary_numbers_keys_in_order_of_arrival))
