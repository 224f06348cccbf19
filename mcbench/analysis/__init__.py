"""What is worked out from users' tracks.

`diffusion/`, `states/` and `conditions/` serve `estimate`, `classify` and `compare`. In each, `analysis.py` has the
fits, `report.py` lists the report's sections, and each section has a file. The modules beside them are shared.
"""
