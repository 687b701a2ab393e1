#pragma once

#include <cstdint>

// The IR's one table of operations: X(name, operand count, typing rule, effect).
// The typing rules and effects are explained in jit/src/ir.hpp. Every operation is total: none traps, and none gives
// an undefined value unless its row says so.
// clang-format off
#define LAMBENT_DETAIL_OPS(X)                                                                                          \
    X(constant,                0, special,  none)     /* immediate: the bits, zero-extended */                         \
    X(parameter,               0, special,  none)     /* immediate: index into Kernel::parameters */                   \
    X(item_index,              0, special,  none)     /* immediate: axis. i64, or i32 in a small extent */             \
    X(thread_index,            0, special,  none)     /* immediate: axis, 0 for x. i32 */                              \
    X(block_index,             0, special,  none)     /* likewise */                                                   \
    X(grid_size,               0, special,  none)     /* likewise; counts blocks */                                    \
                                                                                                                       \
    X(add,                     2, number,   none)     /* integers wrap */                                              \
    X(subtract,                2, number,   none)                                                                      \
    X(multiply,                2, number,   none)                                                                      \
    X(divide,                  2, number,   none)     /* integers: x / 0 is 0, MIN / -1 is MIN */                      \
    X(modulo,                  2, integer,  none)     /* x % 0 is x, MIN % -1 is 0 */                                  \
    X(divide_with_rest,        2, several,  none)     /* x / y and x % y, where x >= 0 and y > 0 */                    \
    X(result,                  1, special,  none)     /* immediate: which of its operand's results */                  \
    X(negate,                  1, number,   none)                                                                      \
    X(abs,                     1, number,   none)                                                                      \
    X(min,                     2, number,   none)     /* ignores a single NaN, quiet or signalling */                  \
    X(max,                     2, number,   none)                                                                      \
    X(bit_and,                 2, bits,     none)                                                                      \
    X(bit_or,                  2, bits,     none)                                                                      \
    X(bit_xor,                 2, bits,     none)                                                                      \
    X(bit_not,                 1, bits,     none)                                                                      \
    X(shift_left,              2, integer,  none)     /* the count is taken modulo the width */                        \
    X(shift_right,             2, integer,  none)     /* likewise; arithmetic for a signed type */                     \
    X(popcount,                1, integer,  none)                                                                      \
    X(leading_zeros,           1, integer,  none)     /* the width, for 0 */                                           \
    X(trailing_zeros,          1, integer,  none)     /* likewise */                                                   \
    X(equal,                   2, compare,  none)                                                                      \
    X(not_equal,               2, compare,  none)     /* true for a NaN; the other three are false */                  \
    X(less,                    2, compare,  none)                                                                      \
    X(less_equal,              2, compare,  none)                                                                      \
    X(select,                  3, special,  none)     /* (boolean, then, otherwise), of any type */                    \
    X(cast,                    1, special,  none)     /* as in C++; real to integer saturates, and NaN gives 0 */      \
    X(bit_cast,                1, special,  none)     /* between types of one size, not boolean */                     \
    X(from_half,               1, special,  none)     /* u16 bits to f32 */                                            \
    X(to_half,                 1, special,  none)     /* f32 to u16 bits, to nearest even */                           \
    X(to_bfloat16,             1, special,  none)     /* likewise; a NaN stays a NaN */                                \
                                                                                                                       \
    X(fma,                     3, real,     none)                                                                      \
    X(sqrt,                    1, real,     none)                                                                      \
    X(floor,                   1, real,     none)                                                                      \
    X(ceil,                    1, real,     none)                                                                      \
    X(trunc,                   1, real,     none)                                                                      \
    X(round,                   1, real,     none)     /* halves away from zero */                                      \
    X(rint,                    1, real,     none)     /* halves to even */                                             \
    X(copysign,                2, real,     none)                                                                      \
    X(fmod,                    2, real,     none)                                                                      \
    X(remainder,               2, real,     none)                                                                      \
                                                                                                                       \
    X(rsqrt,                   1, inexact,  none)                                                                      \
    X(cbrt,                    1, inexact,  none)                                                                      \
    X(hypot,                   2, inexact,  none)                                                                      \
    X(pow,                     2, inexact,  none)                                                                      \
    X(exp,                     1, inexact,  none)                                                                      \
    X(exp2,                    1, inexact,  none)                                                                      \
    X(expm1,                   1, inexact,  none)                                                                      \
    X(log,                     1, inexact,  none)                                                                      \
    X(log2,                    1, inexact,  none)                                                                      \
    X(log10,                   1, inexact,  none)                                                                      \
    X(log1p,                   1, inexact,  none)                                                                      \
    X(sin,                     1, inexact,  none)                                                                      \
    X(cos,                     1, inexact,  none)                                                                      \
    X(tan,                     1, inexact,  none)                                                                      \
    X(asin,                    1, inexact,  none)                                                                      \
    X(acos,                    1, inexact,  none)                                                                      \
    X(atan,                    1, inexact,  none)                                                                      \
    X(atan2,                   2, inexact,  none)                                                                      \
    X(sinh,                    1, inexact,  none)                                                                      \
    X(cosh,                    1, inexact,  none)                                                                      \
    X(tanh,                    1, inexact,  none)                                                                      \
    X(asinh,                   1, inexact,  none)                                                                      \
    X(acosh,                   1, inexact,  none)                                                                      \
    X(atanh,                   1, inexact,  none)                                                                      \
    X(erf,                     1, inexact,  none)                                                                      \
    X(erfc,                    1, inexact,  none)                                                                      \
    X(tgamma,                  1, inexact,  none)                                                                      \
    X(lgamma,                  1, inexact,  none)                                                                      \
                                                                                                                       \
    X(load,                    1, memory,   reads)    /* (index) */                                                    \
    X(store,                   2, memory,   writes)   /* (index, value) */                                             \
    X(atomic_load,             1, memory,   reads)    /* never merged with another, nor moved out of a loop */         \
    X(atomic_store,            2, memory,   writes)   /* atomics: 32 or 64 bits, relaxed, device-wide */               \
    X(atomic_add,              2, memory,   writes)   /* this and the next seven give the old value */                 \
    X(atomic_min,              2, memory,   writes)                                                                    \
    X(atomic_max,              2, memory,   writes)                                                                    \
    X(atomic_and,              2, memory,   writes)   /* integers only, like the next two */                           \
    X(atomic_or,               2, memory,   writes)                                                                    \
    X(atomic_xor,              2, memory,   writes)                                                                    \
    X(atomic_exchange,         2, memory,   writes)   /* integers only */                                              \
    X(atomic_compare_exchange, 3, memory,   writes)   /* (index, expected, desired); integers only */                  \
    X(forget,                  0, special,  writes)   /* the local buffer access.buffer is undefined from here */      \
    X(fence,                   0, special,  syncs)    /* sequentially consistent, device-wide */                       \
    X(barrier,                 0, special,  syncs)    /* orders shared and global memory within the block */           \
    X(warp_barrier,            0, special,  syncs)                                                                     \
    X(ballot,                  1, special,  gathers)  /* boolean to u32; absent and exited lanes give 0 */             \
    X(shuffle,                 2, shuffle,  gathers)  /* (value, i32 lane in 0..31); undefined from a dead lane */     \
    X(shuffle_xor,             2, shuffle,  gathers)  /* from lane ^ operand, which is in 0..31; likewise */           \
    X(shuffle_up,              2, shuffle,  gathers)  /* from lane - operand; the caller's own value below 0 */        \
    X(shuffle_down,            2, shuffle,  gathers)  /* from lane + operand; the caller's own value past 31 */        \
                                                                                                                       \
    X(begin_if,                1, special,  control)  /* (boolean) */                                                  \
    X(begin_else,              0, special,  control)  /* optional */                                                   \
    X(begin_loop,              0, special,  control)  /* repeats until it is left */                                   \
    X(begin_block,             0, special,  control)  /* runs once; something to leave */                              \
    X(end,                     0, special,  control)                                                                   \
    X(leave,                   1, special,  control)  /* (an enclosing loop or block): go on after its end */          \
    X(exit,                    0, special,  control)  /* ends the item or thread */                                    \
    X(feed,                    1, special,  control)  /* immediate: slot. Sets what that slot's phi will give */       \
    X(phi,                     0, special,  control)  /* immediate: slot */                                            \
                                                                                                                       \
    /* The rest come from the front end only; no back end sees them. */                                                \
    X(subscript,               4, special,  none)     /* (base, index, stride, extent): base + index * stride, i64 */  \
    X(checked_index,           3, special,  writes)   /* (index, extent, value): value, or the item ends */            \
    X(checked_place,           3, special,  writes)   /* likewise, or the next store is skipped. immediate: message */ \
    X(all_live,                0, special,  gathers)  /* true only if no thread can have exited before this point */   \
    X(report_value,            1, special,  writes)   /* a value for the next report */                                \
    X(report,                  0, special,  writes)   /* immediate: index into Source::messages */                       \
    X(vary,                    2, real,     writes)   /* (x, direction): x, as an input of a derivative */             \
    X(slope,                   1, real,     writes)   /* its operand's change along those directions */                \
    X(slope_by,                2, special,  writes)   /* (y, an input): the derivative of y by it */                   \
    X(stand_in,                2, real,     none)     /* the first operand, with the derivatives of the second */      \
    X(with_slope,              3, real,     none)     /* (y, x, slope): y, which also changes by slope with x */       \
    X(weigh,                   3, real,     none)     /* a * b + c, or c if a is zero, whatever b is */                \
                                                                                                                       \
    /* Tiles, as in jit/src/passes/tiles/tiles.hpp. Each back end expands them. */                                     \
    X(tile_index,              0, special,  gathers)  /* i32: an element's place along one axis */                     \
    X(tile_axis,               3, special,  gathers)  /* (origin, the view's extent, its stride), all i64 */           \
    X(tile_load,               3, special,  gathers)  /* (index, rows, columns), of which two are a tile_axis */       \
    X(tile_store,              4, special,  syncs)    /* (index, rows, columns, value) */                              \
    X(tile_transpose,          1, special,  gathers)  /* the element at the mirrored place */                          \
    X(tile_reduce,             1, special,  gathers)  /* the sum or extreme of each line */                            \
    X(tile_product,            3, special,  gathers)  /* (c, a, b): c + a b */                                         \
                                                                                                                       \
    /* Only a back end makes these, for an instruction that its target alone has. */                                   \
    X(machine_operand,         1, special,  writes)   /* a value for the next machine */                               \
    X(machine,                 0, special,  syncs)    /* immediate: which, in the back end's own list */               \
    X(machine_result,          0, special,  writes)   /* immediate: which result of the last machine */
// clang-format on

namespace lambent::detail {

/// The type of a value in the IR. `Half` and `BFloat16` travel as their bits, in a `u16`.
enum class Type : std::uint8_t { none, boolean, i8, u8, i16, u16, i32, u32, i64, u64, f32, f64 };

/// An operation of the IR.
enum class Op : std::uint8_t {
#define LAMBENT_DETAIL_OP_NAME(name, operands, typing, effect) name,
    LAMBENT_DETAIL_OPS(LAMBENT_DETAIL_OP_NAME)
#undef LAMBENT_DETAIL_OP_NAME
};

/// The most axes that an array or a launch can have.
inline constexpr int max_rank = 6;

} // namespace lambent::detail
