#pragma once
#include <cstdlib>
#include <string>
namespace lambent::backends::cuda {
inline thread_local std::string knob_text;
inline int knob(const char* name, int usual) {
    const auto at = knob_text.find(std::string(" ") + name + "=");
    if (at != std::string::npos) return std::atoi(knob_text.c_str() + knob_text.find('=', at) + 1);
    const char* text = std::getenv((std::string("K_") + name).c_str());
    return text ? std::atoi(text) : usual;
}
}
