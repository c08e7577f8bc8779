"""MuJoCo's MJCF, turned into the URDF that Pinocchio and the other nodes are given. It needs no MuJoCo.

Pinocchio's own MJCF reader (3.9, 4.1) cannot serve, as it misreads without a word. It keeps only the first body, so a
scene has no joints; it takes a slide's range for degrees, and gets `ref`, `limited`, `axisangle` and `eulerseq` wrong.
"""
