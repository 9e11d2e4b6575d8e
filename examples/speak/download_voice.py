"""Downloads Piper's LJ Speech voice (64 MB) as model.onnx, beside this file."""

import shutil
from pathlib import Path

from huggingface_hub import hf_hub_download

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"

if __name__ == "__main__":
    cached = hf_hub_download("rhasspy/piper-voices", VOICE)
    print(shutil.copyfile(cached, Path(__file__).with_name("model.onnx")))
