#include "unit.h"

#include "core/options.h"
#include "core/output_path.h"

#include <stdio.h>

static struct options options;

static bool parse(const char *name, const char *value)
{
    return option_parse(option_named(name, strlen(name)), value, &options);
}

TEST(sizes_and_times_take_units_in_any_case)
{
    static const struct {
        const char *text;
        int64_t value;
    } sizes[] = {{"0", 0},          {"512", 512},  {" 4k ", 4096}, {"1.5 MiB", 3 << 19},
                 {"2gb", 2L << 30}, {"", 8L << 30}},
      times[] = {{"3", 3000000000},  {"250MS", 250000000},    {".5s", 500000000},
                 {"7\u00b5s", 7000}, {"2 min", 120000000000}, {"1h", 3600000000000}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_true(parse("max-spool", sizes[i].text) && parse("GPU_WAIT", times[i].text));
        assert_int_equal(options.max_spool, sizes[i].value);
        assert_int_equal(options.gpu_wait, times[i].value);
    }
}

TEST(a_bad_value_names_what_would_do_and_changes_nothing)
{
    static const char *const bad[] = {"-1", "1,5G", "G", "1e9", "4 parsecs", "1.2.3", "99999999T"};
    assert_true(parse("max-spool", "7"));
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_false(parse("max-spool", bad[i]));
        assert_failure_names("512MiB");
        assert_int_equal(options.max_spool, 7);
    }
    assert_false(parse("clock", "on"));
    assert_failure_names("auto|tsc|monotonic");
}

TEST(switches_and_choices_take_the_usual_words)
{
    static const char *const words[] = {"OFF", "on", "0", "1", "No", "yes\n", "false", " True"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        assert_true(parse("gpu", words[i]) && parse("pc-sampling", words[i]));
        assert_int_equal(options.gpu, i % 2);
        assert_int_equal(options.pc_sampling, i % 2 ? PC_SAMPLING_CONTINUOUS : PC_SAMPLING_OFF);
    }
    assert_true(parse("pc-sampling", "Serialized") && parse("output", " My Trace.h5 "));
    assert_int_equal(options.pc_sampling, PC_SAMPLING_SERIALIZED);
    assert_string_equal(options.output, "My Trace.h5");
}

TEST(every_default_is_valid)
{
    for (const struct option_definition *option = option_definitions; option->name; option++)
        assert_true(option_parse(option, "", &options));
}

TEST(a_misspelt_name_gets_a_suggestion_and_a_strange_one_none)
{
    assert_null(option_named("ouptut", 6));
    assert_string_equal(option_nearest("ouptut", 6)->name, "output");
    assert_string_equal(option_nearest("MAXSPOOL", 8)->name, "max_spool");
    assert_null(option_nearest("banana", 6));
}

TEST(an_output_pattern_is_filled_in_once)
{
    static char path[PATH_MAX];
    static char endless[PATH_MAX];
    struct output_names names = {"42", "a%j", "node", 0};
    assert_true(output_expand("%h/%p-%j.%r.%%j%x%", &names, path));
    assert_string_equal(path, "node/a%j-42.0.%j%x%");
    memset(endless, 'x', sizeof endless - 1);
    names.job = endless;
    assert_false(output_expand("%j%j", &names, path));
    assert_failure_names("more than");
}

RUN(CASE(sizes_and_times_take_units_in_any_case),
    CASE(a_bad_value_names_what_would_do_and_changes_nothing),
    CASE(switches_and_choices_take_the_usual_words), CASE(every_default_is_valid),
    CASE(a_misspelt_name_gets_a_suggestion_and_a_strange_one_none),
    CASE(an_output_pattern_is_filled_in_once))
