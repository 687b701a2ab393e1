// Adds two vectors on a queue: two uploads, a launch and a read, each timed by the device's own clock.

#include "example.hpp"

using namespace lambent;

int main(int argc, char** argv) {
    const int n = example::start(argc, argv, "Adds two vectors of random ints.", {"Elements", 11'444'777});

    // A queue copies from pinned memory without making the host wait.
    const Pinned<int> host_a = pinned<int>(n), host_b = pinned<int>(n);
    std::mt19937 random;
    for (int& value : host_a) value = static_cast<int>(random());
    for (int& value : host_b) value = static_cast<int>(random());

    Array<int> a(n), b(n), c(n);
    std::vector<int> result(n);
    Queue queue;
    for (const char* round : {"with compiling", "again"}) {
        const Event started = queue.record();
        queue.copy(a, host_a);
        queue.copy(b, host_b);
        const Event uploaded = queue.record();
        queue.launch(n, [&](Index i) { c[i] = a[i] + b[i]; });
        const Event added = queue.record();
        queue.copy(result, c); // A vector is not pinned, so this waits.
        const Event read = queue.record();

        std::printf("%s: upload %.3f ms, add %.3f ms, read %.3f ms\n", round, 1e3 * elapsed(started, uploaded).count(),
                    1e3 * elapsed(uploaded, added).count(), 1e3 * elapsed(added, read).count());
    }

    // Signed sums wrap in a kernel. On the host only unsigned ones do.
    bool right = true;
    for (int i = 0; i < n; ++i) right &= result[i] == static_cast<int>(0u + host_a[i] + host_b[i]);
    example::check(right, "every sum is the host's");
}
