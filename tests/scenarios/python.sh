#!/bin/sh
# CPython runs threads, and process pools by each way of starting them.
set -eu
cat >pools.py <<END
import concurrent.futures, hashlib, json, multiprocessing

def digest(number):
    return hashlib.sha256(json.dumps(list(range(number * 100))).encode()).hexdigest()[:4]

if __name__ == "__main__":
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        print(*threads.map(digest, range(20)))
    for method in ("fork", "spawn", "forkserver"):
        pool = multiprocessing.get_context(method).Pool(2)
        print(*pool.map(digest, range(20)))
        pool.close()
        pool.join()
END
./checked /usr/bin/python3 pools.py
