#pragma once

#include <stdexcept>
#include <string>

namespace lambent {

/// The base of everything that Lambent throws. `what()` starts with "lambent: ".
class Error : public std::runtime_error {
public:
    explicit Error(const std::string& message);
};

/// A kernel's body broke a rule of the language while it was being recorded.
class TraceError : public Error {
public:
    using Error::Error;
};

/// A launch cannot run as asked: its size, its arrays or the device's limits forbid it.
class LaunchError : public Error {
public:
    using Error::Error;
};

/// A kernel went wrong while it ran (bounds, race, assertion). Thrown by the next wait or read.
class KernelError : public Error {
public:
    using Error::Error;
};

/// A device is missing, lacks a feature, or has failed.
class DeviceError : public Error {
public:
    using Error::Error;
};

/// A device has too little free memory, even after the pool has given its own back.
class OutOfMemory : public Error {
public:
    using Error::Error;
};

/// A bug in Lambent, never in the program that uses it.
class InternalError : public Error {
public:
    using Error::Error;
};

} // namespace lambent
