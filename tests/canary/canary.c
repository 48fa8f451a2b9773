/* Faults made on purpose; see CMakeLists.txt. */
#include <criterion/criterion.h>
#include <limits.h>
#include <stdlib.h>

static void *volatile block;
static volatile int number = INT_MAX;

/* Many blocks, since a stale pointer on the stack can hide one. */
Test(canary, leak) {
    for (int i = 0; i < 100; i++) block = malloc(64);
    cr_assert_not_null(block);
}

Test(canary, overflow) {
    number = number + 1;
    cr_assert_neq(number, 0);
}
