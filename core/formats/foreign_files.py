"""Other programs' model files: which they are, and how to make ONNX of them. None is unpickled."""

import re
from pathlib import Path
from types import ModuleType

from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import as_typed

# What each is, its suffixes, how its content starts, and the line that converts it.
_KINDS = (
    (
        "a TensorFlow Lite model",
        (".tflite",),
        rb"....TFL3",
        "python -m tf2onnx.convert --tflite {quoted} --output net.onnx",
    ),
    (
        "a Keras model",
        (".keras", ".h5"),
        rb"\x89HDF|PK\x03\x04.{26}metadata\.json",
        'keras.saving.load_model({name!r}).export("net.onnx", format="onnx")',
    ),
    (
        "a PyTorch file",
        (".pt", ".pth", ".pt2", ".ckpt", ".safetensors"),
        rb"PK\x03\x04.{26,200}/data\.pkl",
        'torch.onnx.export(net.eval(), (torch.zeros(1, INPUTS),), "net.onnx")',
    ),
    (
        "a pickle, which we never open since it can run any code",
        (".pkl", ".pickle", ".joblib"),
        rb"\x80[\x02-\x05]",
        'open("net.onnx", "wb")'
        '.write(skl2onnx.to_onnx(estimator, X[:1].astype("f")).SerializeToString())',
    ),
)


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx" and not path.is_dir()


def refuse_unconverted(path: Path, content: bytes = b"") -> None:
    """If its suffix or its content shows another program's model, say how to convert it."""
    for kind, suffixes, start, line in _KINDS:
        if re.match(start, content, re.S) or (path.suffix.lower() in suffixes and path.is_file()):
            line = line.format(name=str(path), quoted=as_typed(path))
            raise PerceptuiError(
                f"{path} is {kind}. Convert it to ONNX where it was trained, and import that:\n"
                f"  {line}\n  perceptui import net.onnx --data ROWS --out model.json"
            )


def require_onnx() -> ModuleType:
    try:
        import onnx
    except ImportError as error:
        raise PerceptuiError(
            "ONNX files need the onnx package. Add it with `pip install onnx`, or "
            "`pipx inject perceptui onnx`."
        ) from error
    return onnx
