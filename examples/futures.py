"""Function calls in worker processes, one of which is stopped at its time limit."""

import math
from concurrent.futures import as_completed

from stagecue import Executor


def is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, math.isqrt(number) + 1))


with Executor(time_limit=2) as executor:
    numbers = {executor.submit(is_prime, 2**power - 1): 2**power - 1 for power in (29, 31, 89)}
    for future in as_completed(numbers):
        try:
            print(numbers[future], "is prime" if future.result() else "is not prime")
        except TimeoutError:
            print(numbers[future], "takes too long")
