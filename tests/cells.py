"""A folder of classes made of real pictures: blood cells cut out of BCCD by their boxes."""

from collections import Counter
from xml.etree import ElementTree

from PIL import Image


def crop_cells(bccd, folder, per_class):
    """folder/train has `per_class` of each, from BCCD's training slides; folder/test has 200."""
    for split, most in (("train", per_class), ("test", 200)):
        counts = Counter()
        for stem in (bccd / f"ImageSets/Main/{split}.txt").read_text().split():
            with Image.open(bccd / f"JPEGImages/{stem}.jpg") as slide:
                for cell in ElementTree.parse(bccd / f"Annotations/{stem}.xml").iter("object"):
                    name = cell.findtext("name")
                    box = [
                        int(cell.findtext(f"bndbox/{t}")) for t in ("xmin", "ymin", "xmax", "ymax")
                    ]
                    if counts[name] < most and box[2] > box[0]:
                        counts[name] += 1
                        (folder / split / name).mkdir(parents=True, exist_ok=True)
                        slide.crop(box).save(folder / split / name / f"{counts[name]}.png")
    return folder
