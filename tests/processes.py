"""Real processes that start at once, because they fork from one that has imported everything."""

import multiprocessing

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["tests.warm"])


def start(work, *arguments):
    process = CONTEXT.Process(target=work, args=arguments, daemon=True)
    process.start()
    return process


def exit_codes(*processes):
    for process in processes:
        process.join(200)
        process.kill()
    return [process.exitcode for process in processes]
