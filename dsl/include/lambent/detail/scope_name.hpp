#pragma once

// So that a pedantic build does not object to __COUNTER__, which every compiler has.
#pragma GCC system_header

#define LAMBENT_DETAIL_JOIN(a, b) a##b
#define LAMBENT_DETAIL_NAME(number) LAMBENT_DETAIL_JOIN(lambent_scope_, number)

/// A name that shadows no other, even on one line.
#define LAMBENT_DETAIL_SCOPE LAMBENT_DETAIL_NAME(__COUNTER__)
