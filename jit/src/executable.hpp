#pragma once

// A compiled kernel as plain data. It is all that passes from a compiler to a driver, which needs no IR to run it.

#include "jit/src/conditions.hpp"
#include "jit/src/schedule.hpp"
#include "jit/src/source.hpp"

namespace lambent::jit {

/// The most axes along which a device numbers its threads.
inline constexpr int padded_rank = 3;

/// How a device's threads cover the items of an extent.
enum class Cover : std::uint8_t {
    exact,  ///< There is one thread for each item.
    padded, ///< There may be more, which exit.
    runs,   ///< Each thread loops over neighbouring items of the fastest axis. A last parameter says how many.
};

/// How the work of a launch is laid over threads.
struct Geometry {
    int rank = 0;              ///< Of the extent, or 0 for a Grid.
    bool small_extent = false; ///< As in Kernel.
    /// For a Grid, the threads that run a block. For an extent, the shape to aim for, whose product is the most
    /// allowed.
    std::array<int, 3> block{1, 1, 1};
    Cover cover = Cover::exact;
    int packet_items = 1; ///< One thread runs this many neighbouring items of an extent together.
    int packet_axis = 0;  ///< The axis along which they are neighbours.
};

/// One argument of the code, as a driver passes it.
struct Argument {
    enum class Kind : std::uint8_t {
        memory,    ///< The launch's buffer `index`; or with an `offset`, the allocation that holds it.
        offset,    ///< Where in its allocation that buffer starts, in bytes.
        parameter, ///< The launch's parameter `index`.
        extent,    ///< The launch's size along axis `index`, with a packet as one.
        first,     ///< Where this part of a large launch starts along one axis of the threads.
        run,       ///< How many items each thread takes, with Cover::runs.
        packets,   ///< How many threads along the packet axis run a packet. Each later one runs one item.
        zero,      ///< A zero that the driver's compiler cannot see.
        table,     ///< The contents of constant buffer `index`, which does not fit in constant memory.
        words,     ///< A buffer with a u64 for each of Executable::words.
        literal,   ///< The number `index` itself.
    };

    Kind kind = Kind::memory;
    std::uint32_t index = 0;
    Type type = Type::none;  ///< Of a number; none for a pointer.
    std::uint32_t place = 0; ///< The parameter or buffer of the compiled kernel that it supplies.

    bool is_pointer() const { return type == Type::none; }
};

/// Lists the parameters that a pass has just added to a kernel, as arguments of one kind that count from 0. `numbers`
/// holds the earlier ones.
void name_new_parameters(const Kernel& kernel, Argument::Kind kind, std::vector<Argument>& numbers);

/// Where a parameter's value comes from at each launch.
struct Binding {
    enum class From : std::uint8_t { launch_extent, serial, number, extent, stride, misalignment };

    From from = From::number;
    std::uint32_t axis = 0;
    std::uint32_t index = 0; ///< Of the number or the array.
};

/// What the code does with one of a launch's buffers.
struct BufferUse {
    bool is_global = false;
    std::uint32_t source = 0; ///< As in Buffer.
    bool reads = false, writes = false;
    std::string contents{}; ///< Of an Argument::Kind::table.
};

struct Executable {
    Executable() = default;
    /// The code of a kernel, with the name, geometry and buffers that it had when a compiler was given it.
    Executable(const Kernel& kernel, std::string compiled);

    /// Throws DeviceError if there is no such figure.
    std::int64_t figure(const std::string& name) const;

    std::string code;
    std::string symbol;  ///< Of its entry.
    std::string prelude; ///< Declarations that let a driver's compiler skip its own.
    Geometry geometry;
    std::vector<Argument> arguments; ///< Empty where the code takes a launch's own lists.
    std::vector<Argument> words;     ///< The numbers, if they are too many to be arguments.
    std::vector<BufferUse> buffers;
    std::vector<Binding> parameters;
    Conditions conditions;       ///< On which its indices are in bounds.
    std::vector<Binding> tested; ///< Their inputs.
    Source source;
    /// Its schedule, what one back end needs besides, and what is worth showing, such as "registers" and "spill_bytes".
    Figures figures;
};

/// A kernel under its first guess, and under the schedules that have won for classes of launch size.
struct Tuned {
    Executable guess;
    std::map<int, Executable> winners{}; ///< Only code and what runs it; and no code where the first guess won.
};

/// As bytes, which only this build of Lambent can read.
std::string encode(const Tuned& kernel);
/// Throws DeviceError if the bytes are cut short or too long.
Tuned decode(std::string_view bytes);

} // namespace lambent::jit
