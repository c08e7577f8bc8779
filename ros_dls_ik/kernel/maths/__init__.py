"""Linear algebra, poses, the SVD, the kinematic tree and the QP. None of it knows of a servo."""
