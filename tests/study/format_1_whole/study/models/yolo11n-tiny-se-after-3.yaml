# yolo11n-tiny with se, written by yoloinject.
# base: "yolo11n-tiny.yaml"
# policy: --insert after:3
# again: yoloinject yaml --base yolo11n-tiny.yaml --module se --insert after:3

nc: 80
scales:
  n: [1.0, 0.25, 1024]
  s: [1.0, 0.5, 1024]
backbone:
  - [-1, 1, Conv, [32, 3, 2]]
  - [-1, 1, Conv, [32, 3, 2]]
  - [-1, 1, Conv, [64, 3, 2]]
  - [-1, 1, C2f, [64, True]]
  - [-1, 1, SE, []] # 4
  - [-1, 1, Conv, [64, 3, 2]]
  - [-1, 1, C2f, [64, True]]
head:
  - [-1, 1, nn.Identity, []]
  - [-1, 1, nn.Identity, []]
  - [-1, 1, nn.Identity, []]
  - [-1, 1, nn.Identity, []]
  - [-1, 1, nn.Identity, []]
  - [-1, 1, nn.Identity, []]
  - [-1, 1, nn.Identity, []]
  - [-1, 1, nn.Identity, []]
  - [-1, 1, nn.Identity, []]
  - [-1, 1, nn.Identity, []]
  - [-1, 1, nn.Identity, []]
  - [-1, 1, nn.Identity, []]
  - [-1, 1, nn.Identity, []]
  - [-1, 1, nn.Identity, []]
  - [-1, 1, nn.Identity, []]
  - [-1, 1, nn.Identity, []]
  - [-1, 1, nn.Identity, []]
  - [[4, 23], 1, Detect, [nc]]
