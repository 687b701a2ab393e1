#pragma once

// The short spellings. `$` in a name is an extension of g++ and clang; define LAMBENT_NO_DOLLAR to do without it.

#ifndef LAMBENT_NO_DOLLAR
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wdollar-in-identifier-extension"
#endif

#define $if LAMBENT_IF
#define $while LAMBENT_WHILE
#define $for LAMBENT_FOR
#define $break LAMBENT_BREAK
#define $continue LAMBENT_CONTINUE
#define $exit LAMBENT_EXIT
#define $return LAMBENT_RETURN
#define $assert LAMBENT_ASSERT

#ifdef __clang__
#pragma clang diagnostic pop
#endif
#endif
