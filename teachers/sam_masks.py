"""Has SAM 2.1 draw a mask in each VOC training box, and writes a model-labelled COCO folder.

It needs PyTorch, so it has an environment of its own: see `make teacher-masks`.
"""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import torch
from PIL import Image
from pycocotools import mask as rle
from tqdm import tqdm
from transformers import Sam2Config, Sam2Model

MODEL = "facebook/sam2.1-hiera-tiny"
SIDE = 512  # Half of SAM's own input: over four times faster, and no VOC photo is larger.
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
MIN_SIDE = 32
MAX_PER_CLASS = 2  # In one photo, so that crowds of people do not fill the set.
MIN_CONFIDENCE = 0.75
MIN_BOX_IOU = 0.8  # Between the prompt and the mask's own box: rejects masks of a part.


def load_model() -> Sam2Model:
    """SAM 2.1, set up for an input of `SIDE`."""
    config = Sam2Config.from_pretrained(MODEL)
    config.prompt_encoder_config.image_size = SIDE
    config.vision_config.backbone_feature_sizes = [[SIDE // s] * 2 for s in (4, 8, 16)]
    return Sam2Model.from_pretrained(MODEL, config=config).eval()


def prompts(xml: Path) -> list[tuple[str, list[float]]]:
    """The class and xyxy box of each object that is worth a mask."""
    found: list[tuple[str, list[float]]] = []
    for item in ElementTree.parse(xml).findall("object"):
        name = item.findtext("name", "")
        x0, y0, x1, y1 = (
            float(item.findtext(f"bndbox/{k}", "")) for k in ("xmin", "ymin", "xmax", "ymax")
        )
        clear = item.findtext("difficult") != "1" and (x1 - x0) * (y1 - y0) >= MIN_SIDE**2
        if clear and sum(other == name for other, _ in found) < MAX_PER_CLASS:
            found.append((name, [x0 - 1, y0 - 1, x1, y1]))
    return found


@torch.inference_mode()
def segment(model: Sam2Model, photo: Image.Image, boxes: np.ndarray) -> tuple[Any, Any]:
    """A mask and SAM's own estimate of its IoU, for each box."""
    pixels = (np.float32(photo.resize((SIDE, SIDE), Image.Resampling.BICUBIC)) / 255 - MEAN) / STD
    out = model(
        pixel_values=torch.from_numpy(pixels).permute(2, 0, 1)[None],
        input_boxes=torch.tensor(boxes * SIDE / np.tile(photo.size, 2)).float()[None],
        multimask_output=False,
    )
    logits = torch.nn.functional.interpolate(out.pred_masks[0], photo.size[::-1], mode="bilinear")
    return (logits[:, 0] > 0).numpy(), out.iou_scores[0, :, 0].numpy()


def main() -> None:
    """Labels the photos."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voc", type=Path, help="a year's folder, such as data/voc/VOC2007")
    parser.add_argument("out", type=Path)
    parser.add_argument("--photos", type=int, default=1800, help="the first so many of train.txt")
    args = parser.parse_args()

    (args.out / "images").mkdir(parents=True)
    model = load_model()
    stems = (args.voc / "ImageSets/Main/train.txt").read_text().split()[: args.photos]
    images, annotations = [], []
    classes: dict[str, int] = {}
    for number, stem in enumerate(tqdm(stems), 1):
        if not (objects := prompts(args.voc / f"Annotations/{stem}.xml")):
            continue
        path = Path(shutil.copy(args.voc / f"JPEGImages/{stem}.jpg", args.out / "images"))
        photo = Image.open(path).convert("RGB")
        images.append(
            {"id": number, "file_name": path.name, "width": photo.width, "height": photo.height}
        )
        masks, confidences = segment(model, photo, np.array([box for _, box in objects]))
        for (name, (x0, y0, x1, y1)), mask, confidence in zip(
            objects, masks, confidences, strict=True
        ):
            coded = rle.encode(np.asfortranarray(mask, np.uint8))
            bbox = rle.toBbox(coded).tolist()
            agreement = rle.iou([bbox], [[x0, y0, x1 - x0, y1 - y0]], [0]).item()
            if confidence >= MIN_CONFIDENCE and agreement >= MIN_BOX_IOU:
                annotations.append(
                    {
                        "id": len(annotations) + 1,
                        "image_id": number,
                        "category_id": classes.setdefault(name, len(classes) + 1),
                        "bbox": bbox,
                        "area": int(mask.sum()),
                        "iscrowd": 0,
                        "segmentation": {**coded, "counts": coded["counts"].decode()},
                    }
                )
    labels = {
        "info": {"description": f"PASCAL VOC photos and boxes; masks model-labelled by {MODEL}"},
        "images": images,
        "annotations": annotations,
        "categories": [{"id": index, "name": name} for name, index in classes.items()],
    }
    (args.out / "annotations.json").write_text(json.dumps(labels))


if __name__ == "__main__":
    main()
