name: d4r
display_name: d4r
contributions:
  commands:
    - id: d4r.restore
      title: Denoise, upscale or deblur a layer
      python_name: d4r._napari:RestoreWidget
  widgets:
    - command: d4r.restore
      display_name: Restore
