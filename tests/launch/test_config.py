import pytest

from launch.config import preset
from vision_jax.errors import InputError


def test_overrides_take_their_fields_types():
    config = preset("glance_fast", ["steps=7", "learning_rate=1e-4", "model.classes=cat, dog"])
    assert (config.steps, config.learning_rate, config.model.classes) == (7, 1e-4, ("cat", "dog"))


@pytest.mark.parametrize(
    ("name", "override", "cause"),
    [
        ("glance", "steps=1", "Unknown preset 'glance'.*glance_fast, extract_fast"),
        ("glance_fast", "stepz=1", "Unknown config field 'stepz'.*steps.*model.size"),
        ("glance_fast", "steps=many", "takes one int, not 'many'"),
        ("glance_fast", "steps=0", "steps must be positive"),
        ("extract_fast", "model.size=100", "multiple of 32"),
    ],
)
def test_a_bad_setting_is_refused_with_the_cause(name, override, cause):
    with pytest.raises(InputError, match=cause):
        preset(name, [override])


def test_switches_and_lists_of_numbers_are_parsed():
    model = preset("cpnet_sbu", ["model.unet=True", "model.scales=192, 256"]).model
    assert (model.unet, model.scales) == (True, (192, 256))
    assert not preset("cpnet_sbu", ["augment=false"]).augment
