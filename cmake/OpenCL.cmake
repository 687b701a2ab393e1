# The two optional parts of the opencl back end. Each has a file that stands in for it, and says so at run time.
# The library needs only OpenCL's headers, because it finds the loader at run time.
option(LAMBENT_OPENCL "Run on OpenCL devices, if OpenCL's headers are found" ON)

if(LAMBENT_OPENCL)
    find_path(OpenCL_INCLUDE_DIR CL/cl.h)
endif()
if(LAMBENT_OPENCL AND OpenCL_INCLUDE_DIR)
    set(lambent_opencl_headers ${OpenCL_INCLUDE_DIR})
    set(lambent_opencl_unbuilt driver_absent)
else()
    message(STATUS "Lambent: no OpenCL devices. They take LAMBENT_OPENCL=ON and the package opencl-c-headers")
    set(lambent_opencl_unbuilt driver/)
endif()

if(LLVM_VERSION_MAJOR GREATER_EQUAL 22 AND "SPIRV" IN_LIST LLVM_TARGETS_TO_BUILD)
    set(lambent_has_spirv ON)
    list(APPEND lambent_llvm_libraries LLVMSPIRVCodeGen)
    string(APPEND lambent_opencl_unbuilt "|compiler/spirv_absent")
else()
    message(STATUS "Lambent: no SPIR-V output. It takes LLVM 22 with its SPIR-V back end")
    string(APPEND lambent_opencl_unbuilt "|compiler/spirv[.]cpp")
endif()
