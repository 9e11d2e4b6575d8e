"""Downloads all-MiniLM-L6-v2 (90 MB) as model.onnx, beside this file."""

import shutil
from pathlib import Path

from huggingface_hub import hf_hub_download

if __name__ == "__main__":
    cached = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    print(shutil.copyfile(cached, Path(__file__).with_name("model.onnx")))
