"""Notice an installation of Paddle that cannot do what the user expects, and say how to mend it."""

import importlib.metadata
import sys
import warnings

from packaging.version import Version

from paddle_course.errors import CourseError

OLDEST, TOO_NEW = "3.2.2", "3.4"  # as in pyproject.toml
SUPPORTED = f">={OLDEST},<{TOO_NEW}"
GPU_INDEX = "https://www.paddlepaddle.org.cn/packages/stable/cu126/"


def check_version(installed: str) -> None:
    """Refuse Paddle 1 and 2. Any other unsupported version may work, so it gets a warning."""
    version = Version(installed)
    if Version(OLDEST) <= version < Version(TOO_NEW):
        return
    advice = _reinstall_advice(gpu=_has_gpu_package())
    message = f"Paddle {installed} is installed, but paddle_course needs {SUPPORTED}. {advice}"
    if version.major in (1, 2):  # a build from source calls itself 0.0.0
        raise CourseError(message)
    warnings.warn(message, stacklevel=2)


def check_missing_gpu(choice: str, built_with_cuda: bool) -> None:
    """Paddle sees no GPU. That is an error for --device gpu, and may be a surprise for auto."""
    was_replaced = not built_with_cuda and _has_gpu_package()
    if built_with_cuda:
        advice = "See what `nvidia-smi` says about the driver, or use --device cpu."
    elif was_replaced:
        advice = "paddlepaddle, the CPU build, was installed over paddlepaddle-gpu. "
        advice += _reinstall_advice(gpu=True)
    else:
        advice = "It is the CPU build. Use --device cpu, or install the GPU build. "
        advice += _reinstall_advice(gpu=True)

    if choice == "gpu":
        raise CourseError(f"--device gpu: the installed Paddle sees no GPU. {advice}")
    if choice == "auto" and was_replaced:
        warnings.warn(f"The GPU is not used: {advice}", stacklevel=2)


def _reinstall_advice(gpu: bool) -> str:
    # Both builds write to one folder, so removing only one of them breaks the other.
    pip = "%pip" if "ipykernel" in sys.modules else "python -m pip"
    if gpu:
        install = f'"paddlepaddle-gpu{SUPPORTED}" -i {GPU_INDEX}'
        remark = "\ncu126 stands for CUDA 12.6. For an older driver, write cu118."
    else:
        install, remark = f'"paddlepaddle{SUPPORTED}"', ""
    return (
        "Run these commands, and then restart Python or the notebook's kernel:\n"
        f"  {pip} uninstall -y paddlepaddle paddlepaddle-gpu\n"
        f"  {pip} install {install}{remark}"
    )


def _has_gpu_package() -> bool:
    return any(importlib.metadata.distributions(name="paddlepaddle-gpu"))
