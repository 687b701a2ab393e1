#pragma once

// The short spellings. `$` in a name is an extension of g++ and clang; define LAMBENT_NO_DOLLAR to do without it.

#ifndef LAMBENT_NO_DOLLAR
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wdollar-in-identifier-extension"
#endif

// With __COUNTER__, another extension, two of these on one line do not set off -Wshadow.
#define LAMBENT_DETAIL_COUNTED_SCOPE(number) LAMBENT_DETAIL_JOIN(lambent_counted_scope_, number)
#define $if(...) LAMBENT_DETAIL_IF(LAMBENT_DETAIL_COUNTED_SCOPE(__COUNTER__), __VA_ARGS__)
#define $while(...) LAMBENT_DETAIL_FOR(LAMBENT_DETAIL_COUNTED_SCOPE(__COUNTER__), , (__VA_ARGS__), )
#define $for(...) LAMBENT_DETAIL_FOR(LAMBENT_DETAIL_COUNTED_SCOPE(__COUNTER__), __VA_ARGS__)
#define $break LAMBENT_BREAK
#define $continue LAMBENT_CONTINUE
#define $exit LAMBENT_EXIT
#define $return LAMBENT_RETURN
#define $assert LAMBENT_ASSERT

#ifdef __clang__
#pragma clang diagnostic pop
#endif
#endif
