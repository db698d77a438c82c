"""STCT (Wang, Ouyang, Wang and Lu, CVPR 2016). docs/stct.md lists the departures from it."""
