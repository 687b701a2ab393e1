"""Runs a Lambent kernel in place on a PyTorch tensor, and takes a tensor from Lambent, both through DLPack."""

import argparse
import ctypes
import sys
from ctypes import byref, c_char_p, c_int, c_void_p, py_object

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("library", help="the path of libpytorch_kernels.so")
parser.add_argument("--device", choices=["cpu", "cuda"], help="default: cuda, if there is a GPU")
arguments = parser.parse_args()

try:
    import torch
except ImportError:
    print("skipped: this example needs PyTorch (pip install torch)")
    sys.exit(77)

device = arguments.device or ("cuda" if torch.cuda.is_available() else "cpu")
kernels = ctypes.CDLL(arguments.library)


def bind(library, name, result, *parameters):
    function = getattr(library, name)
    function.restype, function.argtypes = result, parameters
    return function


# In Python a DLPack tensor travels in a capsule, which whoever takes the tensor renames.
UNUSED, USED = b"dltensor", b"used_dltensor"
open_capsule = bind(ctypes.pythonapi, "PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
rename_capsule = bind(ctypes.pythonapi, "PyCapsule_SetName", c_int, py_object, c_char_p)
make_capsule = bind(ctypes.pythonapi, "PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
mish = bind(kernels, "mish", c_char_p, c_void_p, c_void_p)
hilbert = bind(kernels, "hilbert", c_char_p, c_char_p, c_int, c_void_p, c_void_p)


def stream():
    return torch.cuda.current_stream().cuda_stream if device == "cuda" else None


def mish_in_place(tensor):
    capsule = torch.utils.dlpack.to_dlpack(tensor)
    if error := mish(open_capsule(capsule, UNUSED), stream()):
        raise RuntimeError(error.decode())
    rename_capsule(capsule, USED)


def hilbert_matrix(n):
    tensor = c_void_p()
    if error := hilbert(device.encode(), n, stream(), byref(tensor)):
        raise RuntimeError(error.decode())
    return torch.utils.dlpack.from_dlpack(make_capsule(tensor, UNUSED, None))


def check(holds, claim):
    print("ok:" if holds else "FAILED:", claim)
    if not holds:
        sys.exit(1)


print("on", torch.cuda.get_device_name() if device == "cuda" else "cpu", "with PyTorch", torch.__version__)

x = torch.randn(1000, 3000, device=device)
expected = x.clone()
expected[:, 1::2] = torch.nn.functional.mish(x[:, 1::2])
mish_in_place(x[:, 1::2].T)
check(torch.allclose(x, expected, atol=1e-6), "a strided view changed in place, and the columns between did not")

try:
    mish_in_place(x.double())
    check(False, "a tensor of another type is refused")
except RuntimeError as refusal:
    check("float64" in str(refusal), f"a tensor of another type is refused: {refusal}")

steps = torch.arange(500, dtype=torch.float64, device=device)
check(torch.equal(hilbert_matrix(500), 1 / (steps[:, None] + steps + 1)), "PyTorch reads a matrix that Lambent made")
