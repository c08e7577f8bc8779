"""The real `dls_servo`, whose feedback raises from the moment that it gets SIGUSR1."""

import signal
import sys

from ros_dls_ik.nodes.servo.feedback_output import FeedbackOutput
from ros_dls_ik.nodes.servo.node import main

signal.signal(signal.SIGUSR1, lambda *_: setattr(FeedbackOutput, "publish", lambda *_: 1 / 0))
sys.exit(main())
