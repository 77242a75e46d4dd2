/* IPC links of generated jobs. Each job is merged twice, by one member and by one for each rank,
 * and both must give the same rows. */
#include "generated_job.h"
#include "unit.h"

static struct trace merged;

static void merge_both_ways(int ranks, void (*script)(int rank))
{
    static struct trace alone;
    struct members one = {.count = 1};
    struct members all = {.count = ranks};
    merge_by(&one, ranks, script, &alone);
    merge_by(&all, ranks, script, &merged);
    assert_false(one.failed[0] || all.failed[0]);
    assert_memory_equal(&merged, &alone, sizeof alone);
}

/* Calls are told by their rank and their time. */
static void assert_call(int64_t call, int rank, int64_t time)
{
    assert_int_equal(call < 0 ? NEVER : merged.calls[call].start, time);
    if (call >= 0)
        assert_int_equal(merged.calls[call].rank, rank);
}

static void assert_link(int64_t row, int rank, int exporter, int64_t got_at, int state)
{
    const struct cuda_ipc_links_row *link = &merged.links[row];
    assert_in_range(row, 0, merged.counts[TABLE_cuda_ipc_links] - 1);
    assert_int_equal(link->rank, rank);
    assert_int_equal(link->exporter, exporter);
    assert_call(link->export < 0 ? link->export : merged.ipc[link->export].call, exporter, got_at);
    assert_int_equal(link->state, state);
}

static void one_exporter(int rank)
{
    if (rank == 1)
        free_at(900, export_at(100, 7, 4096));
    else if (rank != 2)
        close_at(500 + rank, 7, open_at(200 + rank, 7));
}

TEST(each_importer_gets_the_size_and_the_lifetime_of_the_exporters_memory)
{
    merge_both_ways(4, one_exporter);
    assert_int_equal(merged.counts[TABLE_cuda_ipc_links], 2);
    assert_memory_equal(merged.first_links, ((int64_t[]){0, 1, 1, 1}), 4 * sizeof(int64_t));
    for (int row = 0, rank = 0; row < 2; row++, rank += 3) {
        const struct cuda_ipc_links_row *link = &merged.links[row];
        assert_link(row, rank, 1, 100, CLOSED);
        assert_call(link->call, rank, 200 + rank);
        assert_call(link->close_call, rank, 500 + rank);
        assert_int_equal(link->handle, 7);
        assert_int_equal(link->bytes, 4096);
        assert_int_equal(link->allocated_at, 80);
        assert_int_equal(link->opened_at, 200 + rank + LENGTH);
        assert_int_equal(link->closed_at, 500 + rank);
        assert_int_equal(link->freed_at, 900 + LENGTH);
    }
}

static const struct fate {
    int64_t freed, closed, lost_from;
    int state;
} fates[] = {
    {NEVER, NEVER, NEVER, HELD},
    {NEVER, 500, NEVER, CLOSED},
    {500 + LENGTH, 500, NEVER, CLOSED},
    {500 + LENGTH - 1, 500, NEVER, PERHAPS},
    {500 - LENGTH - 2 * ERROR, 500, NEVER, PERHAPS},
    {500 - LENGTH - 2 * ERROR - 1, 500, NEVER, FREED},
    {500, NEVER, NEVER, FREED},
    {UNTIL - LENGTH - 2 * ERROR, NEVER, NEVER, PERHAPS},
    {UNTIL, NEVER, NEVER, HELD},
    {500, NEVER, 400, PERHAPS},
    {500, NEVER, 600, FREED},
    {500, 700, 400, FREED},
};
static const struct fate *fate;

static void meet_fate(int rank)
{
    int64_t allocation = rank ? export_at(100, 7, 64) : open_at(200, 7);
    if (rank == 1 && fate->freed != NEVER)
        free_at(fate->freed, allocation);
    if (rank == 0 && fate->closed != NEVER)
        close_at(fate->closed, 7, allocation);
    if (rank == 0 && fate->lost_from != NEVER)
        lose_calls_from(fate->lost_from);
}

TEST(memory_is_called_freed_while_imported_only_if_that_is_certain)
{
    for (fate = fates; fate < fates + COUNT_OF(fates); fate++) {
        merge_both_ways(2, meet_fate);
        assert_link(0, 0, 1, 100, fate->state);
        assert_int_equal(merged.links[0].closed_at, fate->closed);
    }
}

/* One import ends with its context, and one by a call that the user has excluded. */
static void no_close_rows(int rank)
{
    if (rank == 0)
        free_at(900, export_at(100, 7, 64));
    else
        free_at(rank == 1 ? 500 : NEVER, open_at(200, 7));
}

TEST(an_import_may_end_without_a_close_of_its_own)
{
    merge_both_ways(3, no_close_rows);
    assert_link(0, 1, 0, 100, CLOSED);
    assert_call(merged.links[0].close_call, 1, 500);
    assert_link(1, 2, 0, 100, CLOSED);
    assert_call(merged.links[1].close_call, 2, NEVER);
}

static void reuse(int rank)
{
    if (rank == 0) {
        int64_t first = export_at(100, 7, 64);
        ipc(call_at(300), "get", 7, 64, first, -1);
        free_at(600, first);
        export_at(700, 7, 128);
        return;
    }
    int64_t import = open_at(200, 7);
    ipc(call_at(400), "open", 7, -1, import, -1);
    ipc(call_at(450), "close", 7, -1, import, -1);
    close_at(500, 7, import);
    open_at(800, 7);
}

TEST(a_handle_may_be_got_again_opened_twice_and_reused_after_a_free)
{
    merge_both_ways(2, reuse);
    assert_link(0, 1, 0, 100, CLOSED);
    assert_link(1, 1, 0, 300, CLOSED);
    assert_link(2, 1, 0, 700, HELD);
    assert_int_equal(merged.links[0].closed_at, 500);
    assert_int_equal(merged.links[1].closed_at, 450);
    assert_int_equal(merged.links[1].bytes, 64);
    assert_int_equal(merged.links[2].bytes, 128);
}

/* Nobody gets handle 1, and an event has the number 2. Memory that is older than the open gets
 * handle 3 later, and handle 4 is that of newer memory. */
static void late_or_never(int rank)
{
    if (rank == 0) {
        event_at(50, "get", 2, 0);
        ipc(call_at(500), "get", 3, 64, allocate_at(100), -1);
        export_at(600, 4, 64);
        return;
    }
    ipc(call_at(150), "close", -1, -1, -1, -1);
    for (int64_t handle = 1; handle <= 4; handle++)
        open_at(200 + 20 * handle, handle);
}

TEST(an_exporter_that_cannot_be_known_is_not_guessed)
{
    merge_both_ways(2, late_or_never);
    assert_link(0, 1, -1, NEVER, HELD);
    assert_link(1, 1, -1, NEVER, HELD);
    assert_link(2, 1, 0, 500, HELD);
    assert_link(3, 1, -1, NEVER, HELD);
    assert_int_equal(merged.links[0].bytes, -1);
    assert_int_equal(merged.links[0].allocated_at, -1);
}

static void twin_hosts(int rank)
{
    on_host((const char *[]){"a", "a", "b", "b", "a container"}[rank]);
    if (rank == 0 || rank == 2)
        export_at(100 + rank, 7, 64);
    else
        open_at(200, 7);
}

TEST(equal_handles_of_two_hosts_are_kept_apart)
{
    merge_both_ways(5, twin_hosts);
    assert_link(0, 1, 0, 100, HELD);
    assert_link(1, 3, 2, 102, HELD);
    assert_link(2, 4, 2, 102, HELD);
}

static void copying(int rank)
{
    if (rank != 1) {
        int64_t exported = export_at(100, rank, 64);
        ask_copy(call_at(300), 8, exported, exported);
        return;
    }
    int64_t own = allocate_at(150);
    int64_t left = open_at(200, 0);
    int64_t right = open_at(220, 2);
    int64_t foreign = open_at(240, 99);
    int64_t single = call_at(300);
    int64_t captured = call_at(320);
    int64_t batch = call_at(340);
    int64_t graph = call_at(360);
    ask_copy(single, 8, left, right);
    ask_copy(captured, 8, own, left);
    ask_copy(batch, 10, left, own);
    ask_copy(batch, 20, right, own);
    ask_copy(batch, 30, left, right);
    ask_copy(batch, 30, foreign, right);
    run_copy(graph, captured, 8);
    run_copy(batch, -1, 20);
    run_copy(single, -1, 4);
    run_copy(batch, -1, 10);
    run_copy(batch, -1, 30);
    run_copy(batch, -1, 90);
    run_copy(graph, -1, 8);
    run_copy(-1, -1, 8);
}

TEST(copies_name_the_owners_of_imported_memory)
{
    static const int asked[][2] = {{-1, -1}, {0, 2}, {-1, 0}, {0, -1},
                                   {2, -1},  {0, 2}, {-1, 2}, {-1, -1}};
    static const int done[][2] = {{-1, 0}, {2, -1},  {0, 2},   {0, -1},
                                  {-1, 2}, {-1, -1}, {-1, -1}, {-1, -1}};
    merge_both_ways(3, copying);
    for (size_t i = 0; i < COUNT_OF(asked); i++) {
        assert_int_equal(merged.asked[i].source_owner, asked[i][0]);
        assert_int_equal(merged.asked[i].destination_owner, asked[i][1]);
        assert_int_equal(merged.copies[i].source_owner, done[i][0]);
        assert_int_equal(merged.copies[i].destination_owner, done[i][1]);
    }
}

static void assert_wait(int64_t row, int by, int64_t recorded_at)
{
    int64_t record = merged.waits[row].record;
    assert_int_equal(merged.waits[row].recorded_by, by);
    assert_call(record < 0 ? record : merged.records[record].call, by, recorded_at);
}

/* Rank 1 exports its event 5. Event 0 of each rank is its own, and no rank exports handle 8. */
static void signalling(int rank)
{
    int64_t shared = rank == 1 ? 5 : 3;
    int64_t own = record_at(10 + rank, 0, false);
    event_at(rank == 1 ? 50 : 100, rank == 1 ? "get" : "open", 7, shared);
    if (rank == 0) {
        event_at(120, "open", 8, 4);
        wait_at(150, shared, -1);
        wait_at(250, shared, -1);
        wait_at(260, 0, own);
        wait_at(400, shared, -1);
        wait_at(600, 4, -1);
        event_at(700, "close", 7, shared);
    } else if (rank == 1) {
        record_at(200, shared, false);
        record_at(230, shared, true);
        wait_at(350, shared, own + 1);
        record_at(401, shared, false);
    } else {
        event_at(120, "open", 8, 1);
        record_at(300, shared, false);
        record_at(500, 1, false);
    }
}

TEST(a_wait_on_a_shared_event_names_the_latest_record_of_any_holder)
{
    merge_both_ways(3, signalling);
    assert_wait(0, -1, NEVER);
    assert_wait(1, 1, 200);
    assert_wait(2, 0, 10);
    assert_wait(3, 2, 300);
    assert_wait(4, 2, 500);
    assert_wait(5, 2, 300);
    assert_link(0, 0, 1, 50, CLOSED);
    assert_call(merged.links[0].close_call, 0, 700);
    assert_link(1, 0, -1, NEVER, HELD);
    assert_link(2, 2, 1, 50, HELD);
}

/* At each turn one rank records or waits for one event. Rank r exports event r, every rank opens
 * the others, and each numbers them in its own way. */
enum { TURNS = 3000, FIRST_TURN = 2000, TURN = 20 };
static struct {
    int ranks;
    struct turn {
        int rank, event;
        bool waits;
    } turns[TURNS];
} game;

static void play(int rank)
{
    event_at(10, "get", rank, 2 * rank % game.ranks);
    for (int event = 0; event < game.ranks; event++)
        if (event != rank)
            event_at(100 + TURN * event, "open", event, (event + rank) % game.ranks);
    for (int64_t i = 0; i < TURNS; i++) {
        const struct turn *turn = &game.turns[i];
        if (turn->rank == rank && turn->waits)
            wait_at(FIRST_TURN + TURN * i, (turn->event + rank) % game.ranks, -1);
        else if (turn->rank == rank)
            record_at(FIRST_TURN + TURN * i, (turn->event + rank) % game.ranks, false);
    }
}

static void deal(int ranks)
{
    game.ranks = ranks;
    for (int i = 0; i < TURNS; i++)
        game.turns[i] =
            (struct turn){(int)random_below(ranks), (int)random_below(ranks), random_below(2)};
}

TEST(random_records_and_waits_are_tied_as_they_were_played)
{
    for (int ranks = 2; ranks <= 23; ranks += 3) {
        deal(ranks);
        merge_both_ways(ranks, play);
        assert_int_equal(merged.counts[TABLE_cuda_ipc_links], ranks * (ranks - 1));
        for (int row = 0; row < ranks * (ranks - 1); row++)
            assert_link(row, row / (ranks - 1), (int)merged.links[row].handle, 10, HELD);
        assert_in_range(merged.counts[TABLE_cuda_waits], TURNS / 3, TURNS);
        for (int64_t row = 0; row < merged.counts[TABLE_cuda_waits]; row++) {
            int64_t i = (merged.calls[merged.waits[row].call].start - FIRST_TURN) / TURN;
            int event = game.turns[i].event;
            while (i >= 0 && (game.turns[i].waits || game.turns[i].event != event))
                i--;
            assert_wait(row, i < 0 ? -1 : game.turns[i].rank,
                        i < 0 ? NEVER : FIRST_TURN + TURN * i);
        }
    }
}

TEST(a_member_that_fails_at_any_point_fails_all_and_hangs_none)
{
    enum { RANKS = 5, FAILING = 2, OF_AGREEING = 3 };
    struct members sound = {.count = RANKS};
    deal(RANKS);
    merge_by(&sound, RANKS, play, &merged);
    assert_true(sound.messages[FAILING] > 20);
    for (int at = 1; at <= sound.messages[FAILING] - OF_AGREEING; at++) {
        struct members members = {.count = RANKS, .failing = FAILING, .failing_at = at};
        merge_by(&members, RANKS, play, &merged);
        for (int i = 0; i < RANKS; i++)
            assert_true(members.failed[i]);
    }
}

RUN(CASE(each_importer_gets_the_size_and_the_lifetime_of_the_exporters_memory),
    CASE(memory_is_called_freed_while_imported_only_if_that_is_certain),
    CASE(an_import_may_end_without_a_close_of_its_own),
    CASE(a_handle_may_be_got_again_opened_twice_and_reused_after_a_free),
    CASE(an_exporter_that_cannot_be_known_is_not_guessed),
    CASE(equal_handles_of_two_hosts_are_kept_apart),
    CASE(copies_name_the_owners_of_imported_memory),
    CASE(a_wait_on_a_shared_event_names_the_latest_record_of_any_holder),
    CASE(random_records_and_waits_are_tied_as_they_were_played),
    CASE(a_member_that_fails_at_any_point_fails_all_and_hangs_none))
