"""Other tools at per-pixel texture features and segmentation, file to file on one thread. Training is never timed."""

import os

# Thread pools read these when they load.
for _library in ("MKL", "OMP", "OPENBLAS"):
    os.environ[f"{_library}_NUM_THREADS"] = "1"
os.environ["ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
