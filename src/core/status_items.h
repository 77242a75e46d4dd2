/* What a rank answers to a command, in words (words.h). Every answer begins with
 *
 *     rank, the parts that are on, those asked for, whether it is finishing,
 *     whether CUPTI is detached
 *
 * and that to `status` goes on with items: each is its number here, then the words beside it. Ranks
 * are the job's. */
#ifndef RANKTRACE_CORE_STATUS_ITEMS_H
#define RANKTRACE_CORE_STATUS_ITEMS_H

enum status_item {
    ITEM_END,
    /* tid, whether it is the main one, enum thread_state, whether the call is MPI's, nanoseconds;
     * its name, the call, the CUDA call inside that */
    ITEM_THREAD,
    /* These four belong to the thread before them. */
    ITEM_ADDRESS, /* enum place_use, offset; module, build id. Innermost first */
    ITEM_PYTHON,  /* line; function, file */
    ITEM_WAIT,  /* enum wait_object, communicator, peer or -1, tag or -1 or a collective's number */
    ITEM_NEEDS, /* enum wait_needs */
    /* Of each communicator. */
    ITEM_COLLECTIVES, /* communicator, how many the rank has entered */
    /* Of those that a wait names. */
    ITEM_MEMBERS /* communicator, count of struct rank_run, their fields; name */
};

enum thread_state { THREAD_NO_CALL, THREAD_AFTER_CALL, THREAD_IN_CALL, THREAD_POLLING };

/* Where the call was made, and where a thread is that has left it. */
enum place_use { PLACE_OF_CALL, PLACE_NOW, PLACE_USES };

enum wait_object {
    WAIT_FOR_UNKNOWN,
    WAIT_FOR_RECEIVE,
    WAIT_FOR_SEND,
    WAIT_FOR_COLLECTIVE,
    WAIT_FOR_FINALIZE,
    WAIT_OBJECTS
};

/* NEEDS_SOME: all of them, but some may be over already. */
enum wait_needs { NEEDS_ALL, NEEDS_ANY, NEEDS_SOME };

#endif
