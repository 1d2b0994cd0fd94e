"""Image files in the form that a model takes."""

import base64
import io
from pathlib import Path

from jupyter_orion.errors import ToolError

# Providers scale down to about this themselves, and refuse files of more than a few megabytes.
_LONGEST_SIDE = 1568
_LARGEST_PNG = 2_000_000


def is_image(name: str) -> bool:
    return Path(name).suffix.lower() in (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")


def image_url(path: Path) -> str:
    """The image as a data URL, upright and no larger than a model reads. Raises ToolError if it is no image."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as opened:
            is_ready = opened.format in ("PNG", "JPEG") and max(opened.size) <= _LONGEST_SIDE and not opened.getexif()
            opened.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
            image = ImageOps.exif_transpose(opened).convert("RGBA")
            kind = "jpeg" if opened.format == "JPEG" or path.stat().st_size > _LARGEST_PNG else "png"
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ToolError(f"{path.name} cannot be read as an image: {error}") from None
    if is_ready and path.stat().st_size <= _LARGEST_PNG:
        return f"data:image/{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    on_white.convert("RGB").save(encoded := io.BytesIO(), kind)
    return f"data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}"
