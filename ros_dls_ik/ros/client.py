"""The name by which the viewer and the planner import `CommandSender`. The public client is `ros_dls_ik.client`."""

from .command_sender import CommandSender as ServoClient

__all__ = ["ServoClient"]
