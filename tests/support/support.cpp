#include "tests/support/support.hpp"

#include <unistd.h>

#include <cstring>

namespace lambent::test {

std::string line(int offset, const char* file, int number) {
    const char* slash = std::strrchr(file, '/');
    return std::string(slash != nullptr ? slash + 1 : file) + ":" + std::to_string(number + offset);
}

std::string output_of(std::FILE* stream, const std::function<void()>& action) {
    const std::unique_ptr<std::FILE, void (*)(std::FILE*)> file(std::tmpfile(), [](std::FILE* f) { std::fclose(f); });
    {
        const struct Redirection {
            std::FILE* stream;
            int saved;
            ~Redirection() {
                std::fflush(stream);
                dup2(saved, fileno(stream));
                close(saved);
            }
        } redirection{stream, dup(fileno(stream))};
        std::fflush(stream);
        dup2(fileno(file.get()), fileno(stream));
        action();
    }
    std::string text(static_cast<std::size_t>(lseek(fileno(file.get()), 0, SEEK_END)), '\0');
    REQUIRE(pread(fileno(file.get()), text.data(), text.size(), 0) == std::ssize(text));
    return text;
}

} // namespace lambent::test
