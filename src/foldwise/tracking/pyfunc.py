"""Write a model as a folder that plain MLflow can load anywhere."""

import json
import platform
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foldwise.runtime.model import Model

PACKAGE = Path(__file__).parents[1]
LOADER = "foldwise_model"
STORED = Path("data", "model")


def save_pyfunc(
    model: "Model", folder: Path, run_id: str | None = None, model_id: str | None = None
) -> Path:
    """`mlflow.pyfunc.save_model` would copy every file again, and read the file list of every
    installed package to check requirements that were just taken from them."""
    import mlflow.pyfunc
    from mlflow.models import Model as Description

    from foldwise.runtime.storage import requirements, save_model

    save_model(model, folder / STORED)
    _write_code(folder / "code")
    _write_environment(folder, [f"mlflow=={mlflow.__version__}", *requirements(model)])
    description = Description(run_id=run_id, model_id=model_id, signature=_signature(model))
    mlflow.pyfunc.add_to_model(
        description,
        loader_module=LOADER,
        data=STORED.as_posix(),
        code="code",
        conda_env="conda.yaml",
        python_env="python_env.yaml",
    )
    description.save(folder / "MLmodel")
    return folder


def _write_code(folder: Path) -> None:
    shipped = folder / "shipped" / "foldwise"
    # The estimators are small, and a model may hold one at any depth, so they always go along.
    for part in ("runtime", "estimators"):
        (shipped / part).mkdir(parents=True)
        # Not copytree: it would pass on the modes of a read-only installation.
        for source in (PACKAGE / part).glob("*.py"):
            shutil.copyfile(source, shipped / part / source.name)
    (shipped / "__init__.py").touch()
    shutil.copyfile(PACKAGE / "tracking" / "pyfunc_loader.py", folder / f"{LOADER}.py")


def _write_environment(folder: Path, packages: list[str]) -> None:
    python = platform.python_version()
    environments = {
        "python_env.yaml": {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": ["-r requirements.txt"],
        },
        "conda.yaml": {
            "name": "mlflow-env",
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": packages}],
        },
    }
    for name, environment in environments.items():
        (folder / name).write_text(json.dumps(environment, indent=2))  # JSON is YAML
    (folder / "requirements.txt").write_text("".join(f"{package}\n" for package in packages))


def _signature(model: "Model") -> Any:
    """MLflow enforces it before the model sees a cell, so it leaves the types to the model, and
    lets a column whose header was tidied come under either name."""
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, ColSpec, Schema

    written_as = model.layout.get("written_as", {})
    columns: list[Any] = []
    for column in model.columns:
        names = dict.fromkeys([column.name, written_as.get(column.name) or column.name])
        columns += [ColSpec(AnyType(), name, required=len(names) == 1) for name in names]
    return ModelSignature(Schema(columns))
