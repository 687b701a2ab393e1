// The destructor of a program's global may launch a kernel, and a worker may still be running at exit. So no static of
// this library is ever destroyed, whether it is ours or LLVM's: the linker sends their registrations here.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's --wrap gives these names.
extern "C" {

extern void* __dso_handle;

int __real___cxa_atexit(void (*function)(void*), void* argument, void* library);

int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) { return 0; }

/// `atexit` is built on the same call, and its handlers must still run. Given no library, the thread sanitizer's
/// version of that call would drop the argument.
int __wrap_atexit(void (*handler)()) {
    const auto call = [](void* function) { reinterpret_cast<void (*)()>(function)(); };
    return __real___cxa_atexit(call, reinterpret_cast<void*>(handler), static_cast<void*>(&__dso_handle));
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
