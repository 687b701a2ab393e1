// Every rank runs every case, and the ranks form a ring.

#define DOCTEST_CONFIG_IMPLEMENT
#include "tests/algorithms/support.hpp"

#include <lambent/mpi.hpp>

#include <dlfcn.h>
#include <thread>

namespace lambent::test {
namespace {

using Ints = std::vector<int>;

struct Ring {
    Ring() {
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    }

    int before() const { return (rank + ranks - 1) % ranks; }
    int after() const { return (rank + 1) % ranks; }

    /// The elements count up from 1000 times the rank.
    Array<int, 2> numbered(int rows, int columns) const {
        return iota<int, 2>({rows, columns}, device) + (1000 * rank);
    }

    int rank = 0, ranks = 0;
    Device device = mpi::local_device();
};

TEST_CASE_FIXTURE(Ring, "arrays and views arrive in row-major order") {
    const Array<int, 2> m = numbered(2, 3);
    if (rank == 0) {
        mpi::send(m.transposed(), 1);
        mpi::send(Array<const int>(m.row(1)), 1, 5);
        mpi::send(Array<int>(), 1);
        mpi::send(m, MPI_PROC_NULL);
    } else if (rank == 1) {
        mpi::receive(m, 0);
        CHECK_ELEMENTS(m, Ints{0, 3, 1, 4, 2, 5});
        const auto stale = m + 1;
        mpi::receive(m.row(0).slice({{}, {}, -1}), MPI_ANY_SOURCE, 5);
        mpi::receive(Array<int>(), 0);
        mpi::receive(m, MPI_PROC_NULL);
        CHECK_ELEMENTS(m, Ints{5, 4, 3, 4, 2, 5});
        CHECK_THROWS_AS(sum(stale), LaunchError);
    }
}

TEST_CASE_FIXTURE(Ring, "a message of the wrong size is an error that changes nothing") {
    const Array<int> kept(Ints{1, 2}, device);
    for (const int size : {1, 100'000}) {
        if (rank == 0) mpi::send(Array<int>(size, device), 1);
        if (rank != 1) continue;
        CHECK_EQ(refusal<Error>([&] { mpi::receive(kept, 0); }),
                 "mpi::receive() needs a message of 8 bytes, but rank 0 sent " + std::to_string(4 * size));
    }
    CHECK_EQ(refusal<Error>([&] { mpi::all_reduce(kept.slice({0, rank == 0 ? 1 : 2})); }),
             "mpi::all_reduce() needs arrays of one size on all ranks, but got from 1 to 2 elements");
    CHECK_ELEMENTS(kept, Ints{1, 2});
}

TEST_CASE_FIXTURE(Ring, "bad arguments are refused before anything is sent") {
    const Array<int, 2> m({5, 6}, device);
    CHECK_EQ(refusal<Error>([&] { mpi::exchange_halos(m, {.before = before(), .after = 99}); }),
             "mpi::exchange_halos() needs a rank from 0 to " + std::to_string(ranks - 1) +
                 " or MPI_PROC_NULL, but got 99");
    CHECK_EQ(refusal<Error>([&] { mpi::exchange_halos(m, {.axis = 2}); }),
             "mpi::exchange_halos() needs an axis from -2 to 1 for the shape (5, 6), but got 2");
    CHECK_EQ(refusal<Error>([&] { mpi::exchange_halos(m, {.width = 2}); }),
             "mpi::exchange_halos() needs a width from 0 to 1, a third of axis 0 of the shape (5, 6), but got 2");
}

TEST_CASE_FIXTURE(Ring, "a bad tag or communicator is an error, not the end of the job") {
    const Array<int> a(6, device);
    const auto refuses = [](const std::string& need, const std::function<void()>& call) {
        CHECK_THROWS_WITH_AS(call(), doctest::Contains(need.c_str()), Error);
    };
    refuses("needs a tag from 0 to",
            [&] { mpi::exchange_halos(a, {.before = before(), .after = after(), .tag = -1}); });
    refuses("needs a tag from 0 to", [&] { mpi::send(a, after(), MPI_ANY_TAG); });
    refuses("needs a tag from 0 to", [&] { mpi::receive(a, before(), -7); });
    refuses("needs a rank from 0 to", [&] { mpi::exchange_halos(a, {.before = MPI_ANY_SOURCE}); });
    refuses("got MPI_COMM_NULL", [&] { mpi::all_reduce(a, MPI_SUM, MPI_COMM_NULL); });

    // Rank 0 is one group, and the rest are the other.
    MPI_Comm group = MPI_COMM_NULL, between = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, int{rank > 0}, 0, &group);
    MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, int{rank == 0}, 0, &between);
    refuses("of one group", [&] { mpi::all_reduce(a, MPI_SUM, between); });
    refuses("of one group", [&] { mpi::local_device(between); });
    if (rank > 0) refuses("needs a rank from 0 to 0", [&] { mpi::send(a, 1, 0, between); });
    if (rank == 0) mpi::send(numbered(1, 6), ranks - 2, 0, between);
    if (rank == ranks - 1) {
        mpi::receive(a, 0, MPI_ANY_TAG, between);
        CHECK_EQ(a.read(5), 5);
    }
    MPI_Comm_free(&between);
    MPI_Comm_free(&group);
}

TEST_CASE_FIXTURE(Ring, "all_reduce takes bool with any operation, and refuses what MPI cannot do") {
    const auto combined = [&](MPI_Op op) {
        const Array<bool> flags(std::vector<bool>{false, rank == 1, rank < 2, true}, device);
        mpi::all_reduce(flags, op);
        return flags.to_vector();
    };
    for (MPI_Op op : {MPI_SUM, MPI_MAX, MPI_LOR, MPI_BOR}) CHECK(combined(op) == std::vector{false, true, true, true});
    for (MPI_Op op : {MPI_PROD, MPI_MIN, MPI_LAND, MPI_BAND}) {
        CHECK(combined(op) == std::vector{false, false, ranks == 2, true});
    }
    for (MPI_Op op : {MPI_LXOR, MPI_BXOR}) CHECK(combined(op) == std::vector{false, true, false, ranks % 2 == 1});

    const Array<float> reals(std::vector{1.0F, 2.0F}, device);
    const auto refused = [&](const auto& array, MPI_Op op) {
        return refusal<Error>([&] { mpi::all_reduce(array, op); });
    };
    CHECK_EQ(refused(reals, MPI_LOR), "mpi::all_reduce() needs MPI_SUM, MPI_PROD, MPI_MIN or MPI_MAX for real numbers");
    for (MPI_Op op : {MPI_MAXLOC, MPI_MINLOC, MPI_REPLACE, MPI_NO_OP, MPI_OP_NULL}) {
        CHECK_EQ(refused(reals.as<int>(), op),
                 "mpi::all_reduce() needs an operation that combines two numbers, such as MPI_SUM or MPI_MAX");
    }
    CHECK_EQ(refused(reals, rank == 0 ? MPI_BOR : MPI_SUM), "mpi::all_reduce() needs the same operation on all ranks");
    CHECK_EQ(rank == 0 ? refused(Array<double>(2, device), MPI_SUM) : refused(reals, MPI_SUM),
             "mpi::all_reduce() needs elements of one type on all ranks");
    CHECK_ELEMENTS(reals, std::vector{1.0F, 2.0F});
}

TEST_CASE_FIXTURE(Ring, "a halo exchange uses only its own tag") {
    const int* highest = nullptr;
    int found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&highest), &found);
    const Array<int, 2> strip = numbered(4, 1), note = numbered(1, 1) - 1;
    const Ints expected{(1000 * before()) + 2, (1000 * rank) + 1, (1000 * rank) + 2, (1000 * after()) + 1};
    const int sent = -5;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(&sent, 1, MPI_INT, after(), 1, MPI_COMM_WORLD, &request);
    for (const int tag : {0, *highest}) {
        mpi::exchange_halos(strip, {.before = before(), .after = after(), .tag = tag});
        CHECK_ELEMENTS(strip, expected);
    }
    mpi::receive(note, before(), 1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_ELEMENTS(note, Ints{sent});
}

// The MPI at hand need not be CUDA-aware, so this makes the parcel that one would be given.
TEST_CASE_FIXTURE(Ring, "a context is current while MPI has an address on a CUDA device") {
    if (!device.name().starts_with("cuda")) {
        MESSAGE("skipped: it takes a CUDA device");
        return;
    }
    void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    REQUIRE(driver != nullptr);
    const auto current = [get = reinterpret_cast<int (*)(void**)>(dlsym(driver, "cuCtxGetCurrent"))] {
        void* context = nullptr;
        get(&context);
        return context;
    };
    const Array<int, 2> m = numbered(2, 2);
    std::thread([&] {
        for (const Array<int, 2>& view : {m, m.transposed()}) {
            CHECK(current() == nullptr);
            const detail::Parcel parcel(detail::Inside::of(view), Access::read_write, true, {"test", detail::here()});
            CHECK(current() != nullptr);
            parcel.deliver();
            CHECK(current() != nullptr);
        }
    }).join();
    dlclose(driver);
}

TEST_CASE_FIXTURE(Ring, "all_reduce combines each element of a view") {
    const Array<int, 2> m = numbered(2, 2);
    mpi::all_reduce(m.transposed().row(1));
    const int thousands = 500 * ranks * (ranks - 1);
    CHECK_ELEMENTS(m, Ints{1000 * rank, thousands + ranks, (1000 * rank) + 2, thousands + (3 * ranks)});

    const Array<double> highest(std::vector<double>{0.5 * rank, 1.0 - rank}, device);
    mpi::all_reduce(highest, MPI_MAX);
    CHECK_ELEMENTS(highest, std::vector<double>{0.5 * (ranks - 1), 1});
}

TEST_CASE_FIXTURE(Ring, "halos are exchanged along any axis") {
    const int low = 1000 * before(), own = 1000 * rank, high = 1000 * after();
    const Array<int, 2> wide = numbered(2, 7);
    mpi::exchange_halos(wide, {.before = before(), .after = after(), .axis = -1, .width = 2});
    CHECK_ELEMENTS(wide.row(1), Ints{low + 10, low + 11, own + 9, own + 10, own + 11, high + 9, high + 10});

    // These rows are too long for MPI to send before they are received.
    const int length = 50'000;
    const Array<int, 2> tall = numbered(4, length);
    mpi::exchange_halos(tall, {.before = before(), .after = after()});
    CHECK_ELEMENTS(tall.slice({}, {-1}), Ints{low + (3 * length) - 1, own + (2 * length) - 1, own + (3 * length) - 1,
                                              high + (2 * length) - 1});

    const Array<int, 2> alone = numbered(4, 1);
    mpi::exchange_halos(alone, {.before = 0, .after = 0}, MPI_COMM_SELF);
    CHECK_ELEMENTS(alone, Ints{own + 2, own + 1, own + 2, own + 1});
}

// It takes 4 GB, so it runs only with --no-skip.
TEST_CASE_FIXTURE(Ring, "a message may have more bytes than an int counts" * doctest::skip()) {
    if (rank > 1) return;
    const int64_t size = (int64_t{1} << 31) + 5;
    const Array<std::uint8_t> bytes(size, device);
    if (rank == 0) {
        bytes.assign(iota<int64_t>(size) % 251);
        mpi::send(bytes, 1);
    } else {
        mpi::receive(bytes, 0);
        CHECK_EQ(sum(bytes != iota<int64_t>(size) % 251), 0);
    }
}

} // namespace
} // namespace lambent::test

int main(int argc, char** argv) {
    using namespace lambent;
    try {
        Device::preferred();
    } catch (const DeviceError& error) {
        std::printf("skipped: %s\n", error.what());
        return 77;
    }
    const bool is_refused = test::refusal<Error>([] { mpi::local_device(); }) ==
                            "mpi::local_device() needs to come between MPI_Init and MPI_Finalize";
    if (!is_refused) std::puts("FAILED: a call before MPI_Init was not refused");
    int threading = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    const int result = doctest::Context(argc, argv).run();
    MPI_Finalize();
    return is_refused ? result : 1;
}
