"""A video file or frame folder to upright, timestamped RGB frames, and frames to a video file."""

from signscribe.media.frame import Frame
from signscribe.media.reading import read_frames
from signscribe.media.stills import frame_files, read_picture
from signscribe.media.writing import write_video

__all__ = ["Frame", "frame_files", "read_frames", "read_picture", "write_video"]
