"""What depended on what in a run: the model behind wait states, the critical path and idle GPUs.

Rows are dicts of equally long arrays, with text as row numbers of `Job.texts`. A *lane* is a thread
or a stream, and a *key* is a lane and a time in one integer, so that one sort or one search serves
all lanes at once.
"""
