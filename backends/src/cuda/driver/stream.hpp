#pragma once

#include "backends/src/cuda/driver/program.hpp"

#include <optional>

namespace lambent::backends::cuda {

class CudaStream final : public Stream {
public:
    /// A new stream, which never synchronises with CUDA's default one.
    explicit CudaStream(Context& context);
    /// Adds to the user's own stream, which may be null for the default one. Throws Error if it has another context.
    CudaStream(Context& context, StreamHandle borrowed);

    void launch(const Launch& launch) override;
    void zero(Pointer to, std::int64_t bytes) override;
    void copy(Pointer to, Pointer from, std::int64_t bytes) override;
    void upload(Pointer to, const void* from, std::int64_t bytes) override;
    void download(void* to, Pointer from, std::int64_t bytes) override;
    bool copy_from_peer(Pointer to, Driver& peer, Pointer from, std::int64_t bytes) override;
    void replay(const Replay& work) override;
    std::shared_ptr<Marker> record() override;
    bool can_be_timed() override;
    void wait(const std::shared_ptr<Marker>& marker) override;
    void finish() override;
    void raise() override { context_->handle(); }
    void* native() override { return handle_; }

    /// Records what `work` adds as a CUDA graph. Null if a launch needs a table, which a graph would not keep.
    std::unique_ptr<Replay> capture(const std::function<void(Stream&)>& work);

private:
    void make_room(std::size_t word_count);

    Context* context_;
    Owned<StreamHandle, &Api::destroy_stream> own_;
    StreamHandle handle_ = nullptr;
    bool capturing_ = false;
    bool capture_is_whole_ = true;
    std::vector<std::uint64_t> words_;   ///< The arguments of the launch in hand.
    std::optional<ArgumentTable> table_; ///< As large as `words_`, once they pass most_direct_words.
};

} // namespace lambent::backends::cuda
