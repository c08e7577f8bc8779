"""From a depth camera's clouds to obstacles. Points are columns here, 3 x N, as NumPy is far quicker that way."""
