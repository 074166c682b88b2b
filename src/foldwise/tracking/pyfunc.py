"""Write a model as a folder that plain MLflow can load anywhere."""

import shutil
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile

if TYPE_CHECKING:
    from foldwise.runtime.model import Model

PACKAGE = Path(__file__).parents[1]
LOADER = "foldwise_model"
STORED = Path("data", "model")
# MLflow's names for NumPy's kinds. Any other is a string.
COLUMN_TYPES = {"f": "double", "i": "long", "u": "long", "b": "boolean", "M": "datetime"}


def save_pyfunc(
    model: Model, folder: Path, run_id: str | None = None, model_id: str | None = None
) -> Path:
    """`folder` is empty or absent, and its parent exists."""
    import mlflow.pyfunc
    from mlflow.models import Model as Description

    from foldwise.runtime.storage import requirements, save_model

    with TemporaryDirectory(dir=folder.parent) as name, warnings.catch_warnings():
        # MLflow asks for an input example, which would put a user's row in the model.
        warnings.filterwarnings("ignore", ".*input example")
        parts = Path(name)
        save_model(model, parts / STORED.name)
        mlflow.pyfunc.save_model(
            folder,
            loader_module=LOADER,
            data_path=parts / STORED.name,
            code_paths=_gather_code(parts),
            mlflow_model=Description(run_id=run_id, model_id=model_id),
            signature=_signature(model),
            pip_requirements=[f"mlflow=={mlflow.__version__}", *requirements(model)],
        )
    return folder


def _gather_code(folder: Path) -> list[str]:
    """One archive, because a server or a bucket takes a request for each file."""
    shipped = folder / "shipped.zip"
    with ZipFile(shipped, "w") as archive:
        archive.writestr("foldwise/__init__.py", "")
        # The estimators are small, and a model may hold one at any depth, so they always go along.
        for source in [*PACKAGE.glob("runtime/**/*.py"), *PACKAGE.glob("estimators/**/*.py")]:
            archive.writestr(f"foldwise/{source.relative_to(PACKAGE)}", source.read_bytes())
    loader = shutil.copyfile(PACKAGE / "tracking" / "pyfunc_loader.py", folder / f"{LOADER}.py")
    return [str(shipped), str(loader)]


def _signature(model: Model) -> Any:
    """The columns in and out. MLflow enforces the inputs before the model sees a cell, so their
    types are left to the model, and a column whose header was tidied may come under either name.
    """
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, ColSpec, Schema

    written_as = model.layout.get("written_as", {})
    inputs: list[Any] = []
    for column in model.columns:
        names = dict.fromkeys([column.name, written_as.get(column.name) or column.name])
        is_required = len(names) == 1 and model.independent_rows
        inputs += [ColSpec(AnyType(), name, required=is_required) for name in names]
    added = model.empty_output()
    outputs: list[Any] = [
        ColSpec(COLUMN_TYPES.get(dtype.kind, "string"), name)
        for name, dtype in added.dtypes.items()
    ]
    return ModelSignature(Schema(inputs), Schema(outputs))
