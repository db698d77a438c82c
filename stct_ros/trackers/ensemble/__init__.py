"""STCT's sequentially trained ensemble (Wang, Ouyang, Wang and Lu, CVPR 2016, section 3)."""
