"""Drawing: the canvas of the views, the look of the charts, and video."""
