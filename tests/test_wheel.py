import os
import subprocess
import sys
from pathlib import Path

CHECK = """
import sys, extract, jax._src.xla_bridge as bridge
assert "/installed/" in extract.__file__
assert not bridge.backends_are_initialized()
params = extract.load_params()
assert not sys.modules.keys() & {"grain", "orbax", "launch", "huggingface_hub"}
import launch.evaluate, launch.export, launch.predict, launch.train, skimage.data
assert all("/installed/" in sys.modules[name].__file__ for name in ("launch", "glance_jax.labels"))
assert len(extract.params.load_parts("accurate")) == 3
assert extract.detect_shadows(params, skimage.data.coffee()).mask.any()
sys.argv = ["predict"]
import runpy
runpy.run_module("launch.predict", run_name="__main__")
"""


def test_the_wheel_works_outside_the_checkout_with_no_network(tmp_path):
    def run(*words, **variables):
        options = {"cwd": tmp_path, "env": os.environ | variables, "text": True}
        return subprocess.check_output([sys.executable, *words], **options)

    pip = ["-m", "pip", "-q", "--disable-pip-version-check"]
    run(*pip, "wheel", "--no-index", "--no-deps", "--no-build-isolation", Path(__file__).parents[1])
    run(*pip, "install", "--no-index", "--no-deps", "--target=installed", *tmp_path.glob("*.whl"))
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    assert "cat 0." in run("-c", CHECK, PYTHONPATH=str(tmp_path / "installed"), **offline)
