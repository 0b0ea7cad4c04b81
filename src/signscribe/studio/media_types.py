"""The MIME types of the files that the studio serves."""

import mimetypes

_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".png": "image/png",
    ".mp4": "video/mp4",
    ".m4v": "video/mp4",
    ".mov": "video/quicktime",
    ".webm": "video/webm",
    ".mkv": "video/matroska",
}


def register_media_types() -> None:
    """Override the system's table, from which Starlette's `FileResponse` takes `Content-Type`.

    The Windows registry can map `.js` to `text/plain`, and browsers do not run such a script.
    """
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
