#pragma once
#include <cstdlib>
#include <string>
namespace lambent::backends::cuda {
inline int knob(const char* name, int usual) {
    const char* text = std::getenv((std::string("K_") + name).c_str());
    return text ? std::atoi(text) : usual;
}
}
