#pragma once

// The calls of MPI behind <lambent/mpi.hpp>. They are inline, so that they are built against the user's own MPI.

#include <lambent/detail/parcel.hpp>

#include <mpi.h>
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <string>
#include <vector>

namespace lambent::detail {

/// One of the user's calls, on one communicator. It checks its arguments itself, because by default MPI ends the job
/// over a bad one.
class Messenger {
public:
    Messenger(MPI_Comm communicator, HostCall call) : communicator_(communicator), call_(call) {
        int started = 0, ended = 0;
        MPI_Initialized(&started);
        MPI_Finalized(&ended);
        if (started == 0 || ended != 0) fail_message(call_, "needs to come between MPI_Init and MPI_Finalize");
        if (communicator_ == MPI_COMM_NULL) fail_message(call_, "needs a communicator, but got MPI_COMM_NULL");
        check(MPI_Comm_test_inter(communicator_, &has_two_groups_));
        check(has_two_groups_ != 0 ? MPI_Comm_remote_size(communicator_, &ranks_)
                                   : MPI_Comm_size(communicator_, &ranks_));
    }

    /// MPI reads a parcel until its send has finished, even if an exception is on its way.
    ~Messenger() {
        for (Sent& sent : sent_) MPI_Wait(&sent.request, MPI_STATUS_IGNORE);
    }

    Messenger(const Messenger&) = delete;
    Messenger& operator=(const Messenger&) = delete;

    void require_rank(int rank) const {
        if (rank == MPI_PROC_NULL || (rank >= 0 && rank < ranks_)) return;
        fail_message(call_, "needs a rank from 0 to " + std::to_string(ranks_ - 1) + " or MPI_PROC_NULL, but got " +
                                std::to_string(rank));
    }

    int rank_in_node() const {
        require_one_group();
        MPI_Comm node = MPI_COMM_NULL;
        int rank = 0;
        check(MPI_Comm_split_type(communicator_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
        check(MPI_Comm_rank(node, &rank));
        check(MPI_Comm_free(&node));
        return rank;
    }

    void start_send(const Strided& array, int to, int tag) {
        require_rank(to);
        require_tag(tag);
        if (to == MPI_PROC_NULL) return;
        Sent& sent = sent_.emplace_back(Sent{Parcel(array, Access::read, reaches_cuda(), call_), MPI_REQUEST_NULL});
        const Bytes bytes(bytes_of(array));
        check(MPI_Isend(sent.parcel.data(), bytes.count, bytes.type, to, tag, communicator_, &sent.request));
    }

    void finish() {
        for (Sent& sent : sent_) check(MPI_Wait(&sent.request, MPI_STATUS_IGNORE));
        if (!mismatch_.empty()) fail_message(call_, mismatch_);
    }

    /// A message of another size is taken and dropped, so that its sender goes on, and `finish` throws.
    void receive(const Strided& array, int from, int tag) {
        if (from != MPI_ANY_SOURCE) require_rank(from);
        if (tag != MPI_ANY_TAG) require_tag(tag);
        if (from == MPI_PROC_NULL) return;
        const Parcel parcel(array, Access::write, reaches_cuda(), call_);
        MPI_Message message = MPI_MESSAGE_NULL;
        MPI_Status status{};
        MPI_Count size = 0;
        check(MPI_Mprobe(from, tag, communicator_, &message, &status));
        check(MPI_Get_elements_x(&status, MPI_BYTE, &size));
        const bool fits = size == bytes_of(array);
        std::vector<char> dropped(fits ? 0 : static_cast<std::size_t>(size));
        const Bytes bytes(size);
        check(MPI_Mrecv(fits ? parcel.data() : dropped.data(), bytes.count, bytes.type, &message, MPI_STATUS_IGNORE));
        if (fits) return parcel.deliver();
        mismatch_ = "needs a message of " + std::to_string(bytes_of(array)) + " bytes, but rank " +
                    std::to_string(status.MPI_SOURCE) + " sent " + std::to_string(size);
    }

    void all_reduce(const Strided& array, Scalar element, MPI_Datatype type, MPI_Op op) const {
        require_one_group();
        // MPI would hang or overrun if the ranks disagreed. Once they agree, all of them refuse a bad operation.
        const std::int64_t count = element_count(array.layout);
        const auto kind = static_cast<std::int64_t>(element.type);
        const auto number = static_cast<std::int64_t>(operation_of(op));
        std::int64_t most[] = {count, -count, kind, -kind, number, -number};
        check(MPI_Allreduce(MPI_IN_PLACE, most, 6, MPI_INT64_T, MPI_MAX, communicator_));
        if (most[0] != -most[1]) {
            fail_message(call_, "needs arrays of one size on all ranks, but got from " + std::to_string(-most[1]) +
                                    " to " + std::to_string(most[0]) + " elements");
        }
        if (most[2] != -most[3]) fail_message(call_, "needs elements of one type on all ranks");
        if (most[4] != -most[5]) fail_message(call_, "needs the same operation on all ranks");
        op = suited(op, element.type);
        const Parcel parcel(array, Access::read_write, reaches_cuda(), call_);
        for (std::int64_t first = 0; first < count; first += piece) {
            void* elements = static_cast<char*>(parcel.data()) + (first * array.layout.element_bytes);
            const int size = static_cast<int>(count - first < piece ? count - first : piece);
            check(MPI_Allreduce(MPI_IN_PLACE, elements, size, type, op, communicator_));
        }
        parcel.deliver();
    }

private:
    /// MPI counts in `int`.
    static constexpr int piece = 1 << 30;

    /// Any number of bytes, as a count and a type. MPI keeps a freed type for the sends that use it.
    struct Bytes {
        explicit Bytes(std::int64_t size) : count(size > piece ? 1 : static_cast<int>(size)) {
            if (size <= piece) return;
            MPI_Datatype parts[] = {MPI_DATATYPE_NULL, MPI_BYTE};
            const int counts[] = {static_cast<int>(size / piece), static_cast<int>(size % piece)};
            const MPI_Aint starts[] = {0, size - counts[1]};
            MPI_Type_contiguous(piece, MPI_BYTE, parts);
            MPI_Type_create_struct(2, counts, starts, parts, &type);
            MPI_Type_commit(&type);
            MPI_Type_free(parts);
        }
        ~Bytes() {
            if (type != MPI_BYTE) MPI_Type_free(&type);
        }
        Bytes(const Bytes&) = delete;
        Bytes& operator=(const Bytes&) = delete;

        int count;
        MPI_Datatype type = MPI_BYTE;
    };

    struct Sent {
        Parcel parcel;
        MPI_Request request;
    };

    enum class Operation : std::uint8_t { sum, max, any, bit_or, product, min, all, bit_and, odd, bit_xor, unfit, own };

    static Operation operation_of(MPI_Op op) {
        const MPI_Op known[] = {MPI_SUM, MPI_MAX,  MPI_LOR,  MPI_BOR,  MPI_PROD,
                                MPI_MIN, MPI_LAND, MPI_BAND, MPI_LXOR, MPI_BXOR};
        for (std::size_t k = 0; k < std::size(known); ++k) {
            if (op == known[k]) return static_cast<Operation>(k);
        }
        const bool is_unfit =
            op == MPI_OP_NULL || op == MPI_MINLOC || op == MPI_MAXLOC || op == MPI_REPLACE || op == MPI_NO_OP;
        return is_unfit ? Operation::unfit : Operation::own;
    }

    /// MPI has only logical operations for `bool`. As in NumPy, a sum of them is their `||`, and a product their `&&`.
    MPI_Op suited(MPI_Op op, Type type) const {
        const Operation operation = operation_of(op);
        if (operation == Operation::own) return op;
        if (operation == Operation::unfit) {
            fail_message(call_, "needs an operation that combines two numbers, such as MPI_SUM or MPI_MAX");
        }
        if (type == Type::boolean) {
            return operation < Operation::product ? MPI_LOR : operation < Operation::odd ? MPI_LAND : MPI_LXOR;
        }
        const bool takes_reals = op == MPI_SUM || op == MPI_PROD || op == MPI_MIN || op == MPI_MAX;
        if ((type == Type::f32 || type == Type::f64) && !takes_reals) {
            fail_message(call_, "needs MPI_SUM, MPI_PROD, MPI_MIN or MPI_MAX for real numbers");
        }
        return op;
    }

    void require_one_group() const {
        if (has_two_groups_ != 0) fail_message(call_, "needs a communicator of one group; use MPI_Intercomm_merge");
    }

    void require_tag(int tag) const {
        const int* highest = nullptr;
        int found = 0;
        check(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&highest), &found));
        const int limit = found != 0 ? *highest : 32767; // the least that MPI allows
        if (tag >= 0 && tag <= limit) return;
        fail_message(call_, "needs a tag from 0 to " + std::to_string(limit) + ", but got " + std::to_string(tag));
    }

    static std::int64_t bytes_of(const Strided& array) {
        return element_count(array.layout) * array.layout.element_bytes;
    }

    static bool reaches_cuda() {
#if (defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
        return MPIX_Query_cuda_support() == 1;
#else
        return false;
#endif
    }

    void check(int result) const {
        if (result == MPI_SUCCESS) return;
        char text[MPI_MAX_ERROR_STRING] = {};
        int length = 0;
        MPI_Error_string(result, text, &length);
        fail_message(call_, std::string("failed in MPI: ") + text);
    }

    MPI_Comm communicator_;
    HostCall call_;
    int has_two_groups_ = 0;
    int ranks_ = 0; ///< That messages can go to.
    std::vector<Sent> sent_;
    std::string mismatch_;
};

template <class T>
MPI_Datatype mpi_type() {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8,
                  "lambent: all_reduce needs bool, integers, float or double; view Vecs through as<T>()");
    if (std::is_same_v<T, bool>) return MPI_CXX_BOOL;
    if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? MPI_FLOAT : MPI_DOUBLE;
    if (sizeof(T) == 1) return std::is_signed_v<T> ? MPI_INT8_T : MPI_UINT8_T;
    if (sizeof(T) == 2) return std::is_signed_v<T> ? MPI_INT16_T : MPI_UINT16_T;
    if (sizeof(T) == 4) return std::is_signed_v<T> ? MPI_INT32_T : MPI_UINT32_T;
    return std::is_signed_v<T> ? MPI_INT64_T : MPI_UINT64_T;
}

} // namespace lambent::detail
